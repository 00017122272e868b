//! Integration tests of the library, linked as one binary.

mod ask;
mod ask_support;
mod exact;
mod expression_discovery;
mod expressions;
mod induce;
mod learn;
mod logic_knowledge;
mod logic_meaning;
mod logic_syntax;
mod readers;
mod readers_mutated;
mod repair;
mod revise_and_tree;
mod scorecard;
mod slow_paths;
mod small_tables;
mod space;
mod tables_arrow;
mod tables_meaning;
mod tables_scanner;
mod tables_typing;
