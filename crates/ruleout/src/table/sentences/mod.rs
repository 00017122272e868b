//! Reads tables that are written as ground facts about named examples.

mod facts;
mod logic;
mod prolog;

pub(crate) use logic::read_logic;
pub(crate) use prolog::read_prolog;
