//! The predicates, facts, rules and examples that source files state.

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::{Clause, MAX_ARITY, Relation, Symbol, SymbolTable};
use crate::logic::prolog::format_atom;
use crate::{Error, Result};

const MAX_FACT_COUNT: usize = 50_000_000;
const MAX_PREDICATE_COUNT: usize = 10_000;

pub(crate) type PredicateId = usize;
/// The relation of each predicate.
pub(crate) type Relations = Vec<Arc<Relation>>;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Predicate {
    /// The name, without quotes.
    pub name: String,
    pub arity: usize,
}

impl Predicate {
    pub fn format_atom(&self, arguments: impl Iterator<Item = String>) -> String {
        let name = format_atom(&self.name);
        if self.arity == 0 { name } else { format!("{name}({})", Vec::from_iter(arguments).join(",")) }
    }
}

impl fmt::Display for Predicate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", format_atom(&self.name), self.arity)
    }
}

#[derive(Clone)]
pub(crate) struct Database {
    pub symbols: Arc<SymbolTable>,
    pub predicates: Vec<Predicate>,
    pub relations: Relations,
    pub rules: Vec<Clause>,
}

impl Database {
    pub fn find_predicate(&self, predicate: &Predicate) -> Option<PredicateId> {
        self.predicates.iter().position(|known| known == predicate)
    }

    pub fn format_fact(&self, predicate: PredicateId, tuple: &[Symbol]) -> String {
        self.predicates[predicate]
            .format_atom(tuple.iter().map(|&symbol| self.symbols.get_text(symbol).to_owned()))
    }
}

/// Rows that may repeat.
#[derive(Default)]
pub(crate) struct RowBuffer {
    cells: Vec<Symbol>,
    row_count: usize,
}

impl RowBuffer {
    pub fn push(&mut self, tuple: &[Symbol]) {
        self.cells.extend_from_slice(tuple);
        self.row_count += 1;
    }

    pub fn append(&mut self, other: Self) {
        self.cells.extend(other.cells);
        self.row_count += other.row_count;
    }

    pub fn is_empty(&self) -> bool {
        self.row_count == 0
    }

    pub fn into_relation(self, arity: usize) -> Relation {
        Relation::from_repeated_rows(arity, self.row_count, self.cells)
    }
}

/// The ground statements about one predicate.
#[derive(Default)]
pub(crate) struct Statements {
    pub facts: RowBuffer,
    /// The arguments of `pos(...)`.
    pub positives: RowBuffer,
    /// The arguments of `neg(...)`.
    pub negatives: RowBuffer,
    /// Whether a `dynamic` directive or the head of a rule names the predicate.
    pub is_declared: bool,
}

#[derive(Default)]
pub(crate) struct DatabaseBuilder {
    pub symbols: SymbolTable,
    pub predicates: Vec<Predicate>,
    pub statements: Vec<Statements>,
    pub rules: Vec<Clause>,
    /// The file and line of each rule.
    pub rule_locations: Vec<String>,
    ids_by_name: HashMap<String, Vec<PredicateId>>,
    fact_count: usize,
}

impl DatabaseBuilder {
    pub fn intern_predicate(&mut self, name: &str, arity: usize) -> Result<PredicateId> {
        let mut ids = self.ids_by_name.get(name).into_iter().flatten();
        if let Some(&id) = ids.find(|&&id| self.predicates[id].arity == arity) {
            return Ok(id);
        }
        let predicate = Predicate { name: name.to_owned(), arity };
        if arity > MAX_ARITY {
            let error = Error::limit(format!("{predicate} has more than the limit of {MAX_ARITY} arguments"));
            return Err(error.hint("split it into predicates that share a key"));
        } else if self.predicates.len() == MAX_PREDICATE_COUNT {
            return Err(Error::limit(format!(
                "there are more than the limit of {MAX_PREDICATE_COUNT} predicates"
            )));
        }
        self.ids_by_name.entry(name.to_owned()).or_default().push(self.predicates.len());
        self.predicates.push(predicate);
        self.statements.push(Statements::default());
        Ok(self.predicates.len() - 1)
    }

    pub fn count_fact(&mut self) -> Result<()> {
        self.fact_count += 1;
        if self.fact_count > MAX_FACT_COUNT {
            return Err(Error::limit(format!("there are more than the limit of {MAX_FACT_COUNT} facts")));
        }
        Ok(())
    }

    /// Fails if a rule calls a predicate that has no clause or declaration: a typo, or a Prolog built-in.
    pub fn check_calls(&self) -> Result<()> {
        for (rule, location) in self.rules.iter().zip(&self.rule_locations) {
            let is_undefined =
                |&id: &PredicateId| self.statements[id].facts.is_empty() && !self.statements[id].is_declared;
            if let Some(id) = rule.body_atoms().map(|atom| atom.predicate).find(is_undefined) {
                let predicate = &self.predicates[id];
                let error = Error::input(format!("{predicate} has no facts or rules"));
                let hint = format!(
                    "the only built-ins are comparisons; if it is empty, add `:- dynamic {predicate}.`"
                );
                return Err(error.hint(hint).at(location));
            }
        }
        Ok(())
    }

    /// The database of the facts and rules. The rules are not evaluated.
    pub fn build(self) -> Database {
        let relations = (self.statements.into_par_iter().zip(&self.predicates))
            .map(|(statements, predicate)| Arc::new(statements.facts.into_relation(predicate.arity)))
            .collect();
        Database {
            symbols: Arc::new(self.symbols),
            predicates: self.predicates,
            relations,
            rules: self.rules,
        }
    }
}
