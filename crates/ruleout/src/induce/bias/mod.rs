//! The hypothesis language: which literals a rule may have, and the bounds on a program.

mod infer;
mod popper;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(super) use infer::{ColumnTypes, infer_language};
pub(super) use popper::PopperBias;

use super::datalog::{PredicateId, Relation, Symbol};

/// The largest `max_vars` and `max_body`.
pub(super) const MAX_BOUND: usize = 24;

pub(super) type TypeId = u32;
/// The type of an argument that the bias does not declare. It matches every type.
pub(super) const ANY_TYPE: TypeId = TypeId::MAX;

/// The bounds of the search. A proof holds within them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bounds {
    /// Whether the language was inferred from the facts, rather than read from a bias file.
    pub inferred: bool,
    /// The maximum number of variables in a rule.
    pub max_vars: usize,
    /// The maximum number of literals in the body of a rule.
    pub max_body: usize,
    /// Whether rules may be recursive.
    pub recursion: bool,
    /// Whether predicates may be invented.
    pub invention: bool,
    /// The maximum number of rules in a program with recursion or invention. Others have no limit.
    pub max_clauses: usize,
    /// What replaces `max_body` in a program with recursion or invention.
    pub max_recursive_body: usize,
}

/// The arguments of a head or a body literal.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Signature {
    pub types: Vec<TypeId>,
    /// The bit mask of the arguments whose direction is `in`.
    pub inputs: u32,
    /// The bit mask of the arguments that may be compared with a threshold.
    pub measures: u32,
}

/// A predicate that a body may use, with some arguments fixed to constants.
#[derive(Clone)]
pub(super) struct Mode {
    pub predicate: PredicateId,
    /// For each argument of the predicate, a constant, or `None` for a variable.
    pub constants: Vec<Option<Symbol>>,
    /// The facts that have those constants, projected on the variables.
    pub relation: Arc<Relation>,
    pub signature: Signature,
}

impl Mode {
    pub fn new(predicate: PredicateId, relation: Arc<Relation>, signature: Signature) -> Arc<Self> {
        Arc::new(Self { predicate, constants: vec![None; relation.arity()], relation, signature })
    }
}

#[derive(Clone)]
pub(super) struct Language {
    pub head: Signature,
    pub modes: Vec<Arc<Mode>>,
    /// Types that only the head's variables may have.
    pub unique_types: Vec<TypeId>,
    /// Whether the bias gives directions.
    pub has_directions: bool,
    pub bounds: Bounds,
}
