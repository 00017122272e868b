//! Integration tests of the command, linked as one binary.

mod ask;
mod ask_run;
mod check;
mod common;
mod docs;
mod exact;
mod export;
mod export_systems;
mod formats;
mod induce;
mod labels;
mod learn;
mod models;
mod outputs;
mod repair;
mod report;
mod revise;
mod space;
mod tables;
mod tree;
