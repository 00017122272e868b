//! Datalog with stratified negation: syntax, storage, joins and bottom-up evaluation.

mod database;
mod evaluate;
mod join;
mod parser;
mod relation;
mod scanner;
mod symbols;
mod syntax;

pub(crate) use database::{Database, DatabaseBuilder, Predicate, PredicateId, Relations};
pub(crate) use evaluate::{CompiledClause, compute_fixpoint, evaluate_program, find_dependencies, stratify};
pub(crate) use join::{Binding, Join, JoinGoal, JoinMeter, MAX_SLOT_COUNT, STOP, collect_slots};
pub(crate) use parser::parse_source;
pub(crate) use relation::{MAX_ARITY, Relation};
pub(crate) use scanner::Scanner;
pub(crate) use symbols::{Symbol, SymbolTable};
pub(crate) use syntax::{Atom, Clause, Comparison, Goal, Term, format_number};
