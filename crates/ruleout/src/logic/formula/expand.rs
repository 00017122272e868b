//! Conversion of a formula's syntax tree to disjunctive normal form.

use std::collections::hash_map::Entry;
use std::rc::Rc;

use foldhash::HashMap;

use crate::logic::dnf::{self, Conjunction, ExpansionLimitExceeded};
use crate::logic::value_set::ValueSet;
use crate::logic::{Condition, Definition, Predicate, Rule, Scale, Schema};
use crate::{Error, Flag, Result, message};

/// The maximum number of conditions that expansion may build, including intermediate results.
const MAX_EXPANDED_CONDITIONS: usize = 2_000_000;
/// Longer terms are not checked for duplicate or contradictory conditions, which takes quadratic time.
const MAX_CHECKED_TERM_LENGTH: usize = 64;

/// A parsed formula.
pub(super) enum SyntaxTree {
    /// A column index and a predicate on that column.
    Predicate(usize, Predicate),
    Not(Box<SyntaxTree>),
    And(Vec<SyntaxTree>),
    Or(Vec<SyntaxTree>),
}

impl SyntaxTree {
    /// The column index, if the tree is one predicate.
    pub fn get_only_column(&self) -> Option<usize> {
        match self {
            Self::Predicate(column, _) => Some(*column),
            Self::And(operands) | Self::Or(operands) if operands.len() == 1 => operands[0].get_only_column(),
            _ => None,
        }
    }

    pub fn negate_if(self, is_negated: bool) -> Self {
        if is_negated { Self::Not(Box::new(self)) } else { self }
    }
}

/// A condition that is allocated once, so that equal conditions have equal addresses.
struct InternedCondition {
    column: usize,
    predicate: Predicate,
    values: ValueSet,
}

/// A conjunction of conditions, in source order.
#[derive(Default)]
struct DnfTerm(Vec<Rc<InternedCondition>>);

impl DnfTerm {
    /// The conditions that new ones are compared with: all, or none if the term is too long.
    fn get_checked_conditions(&self) -> &[Rc<InternedCondition>] {
        if self.0.len() <= MAX_CHECKED_TERM_LENGTH { &self.0 } else { &[] }
    }

    fn contains(&self, condition: &Rc<InternedCondition>) -> bool {
        self.get_checked_conditions().iter().any(|own| Rc::ptr_eq(own, condition))
    }

    fn contradicts(&self, condition: &InternedCondition) -> bool {
        (self.get_checked_conditions().iter())
            .any(|own| own.column == condition.column && !own.values.intersects(&condition.values))
    }
}

impl Conjunction for DnfTerm {
    fn conjoin(&self, other: &Self) -> Option<Self> {
        let added = other.0.iter().filter(|condition| !self.contains(condition));
        let is_contradictory = other.0.iter().any(|condition| self.contradicts(condition));
        (!is_contradictory).then(|| Self(self.0.iter().chain(added).cloned().collect()))
    }

    fn implies(&self, other: &Self) -> bool {
        other.0.iter().all(|condition| self.contains(condition))
    }

    fn size(&self) -> usize {
        self.0.iter().map(|condition| condition.predicate.values().len().max(1)).sum()
    }
}

pub(super) fn convert_to_dnf(tree: &SyntaxTree, schema: &Schema) -> Result<Definition> {
    let mut converter =
        DnfConverter { schema, conditions: HashMap::default(), remaining_work: MAX_EXPANDED_CONDITIONS };
    let build_condition = |condition: &Rc<InternedCondition>| {
        Condition::on_attribute(&schema.columns[condition.column], condition.predicate.clone())
    };
    let terms = converter.expand_tree(tree, false)?;
    Ok(terms.iter().map(|term| term.0.iter().map(build_condition).collect::<Rule>()).collect())
}

struct DnfConverter<'a> {
    schema: &'a Schema,
    /// Keyed by column index and printed predicate.
    conditions: HashMap<(usize, String), Rc<InternedCondition>>,
    remaining_work: usize,
}

impl DnfConverter<'_> {
    /// The DNF of `tree`, or of its negation by De Morgan's laws.
    fn expand_tree(&mut self, tree: &SyntaxTree, is_negated: bool) -> Result<Vec<DnfTerm>> {
        match (tree, is_negated) {
            (SyntaxTree::Predicate(column, predicate), _) => {
                let predicates = if is_negated {
                    self.negate_predicate(*column, predicate)?
                } else {
                    vec![(*column, predicate.clone())]
                };
                let build_term =
                    |(column, predicate)| Ok(DnfTerm(vec![self.intern_condition(column, predicate)?]));
                predicates.into_iter().map(build_term).collect()
            }
            (SyntaxTree::Not(operand), _) => self.expand_tree(operand, !is_negated),
            (SyntaxTree::And(operands) | SyntaxTree::Or(operands), _) if operands.len() == 1 => {
                self.expand_tree(&operands[0], is_negated)
            }
            (SyntaxTree::Or(operands), false) | (SyntaxTree::And(operands), true) => {
                let mut terms = Vec::new();
                for operand in operands {
                    terms.extend(self.expand_tree(operand, is_negated)?);
                }
                Ok(terms)
            }
            (SyntaxTree::And(operands), false) | (SyntaxTree::Or(operands), true) => {
                let mut terms = vec![DnfTerm::default()];
                for operand in operands {
                    let mut factor = self.expand_tree(operand, is_negated)?;
                    match (&mut terms[..], &mut factor[..]) {
                        // A formula that is already in DNF stays exactly as written.
                        ([term], [other]) => term.0.append(&mut other.0),
                        ([term], _) if term.0.is_empty() => terms = factor,
                        _ => {
                            terms = dnf::multiply(terms, &factor, &mut self.remaining_work)
                                .map_err(build_limit_error)?
                        }
                    }
                }
                Ok(terms)
            }
        }
    }

    fn intern_condition(&mut self, column: usize, predicate: Predicate) -> Result<Rc<InternedCondition>> {
        Ok(match self.conditions.entry((column, predicate.to_string())) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => {
                let values = ValueSet::from_predicate(&predicate, &self.schema.columns[column])?;
                entry.insert(Rc::new(InternedCondition { column, predicate, values })).clone()
            }
        })
    }

    /// Column indices and predicates whose disjunction is the negation of `predicate`.
    fn negate_predicate(&self, column: usize, predicate: &Predicate) -> Result<Vec<(usize, Predicate)>> {
        let attribute = &self.schema.columns[column];
        let complement = match (predicate.clone(), &attribute.scale) {
            (Predicate::Missing, _) => return Ok(vec![(column, Predicate::Known)]),
            (Predicate::Known, _) => return Ok(vec![(column, Predicate::Missing)]),
            (Predicate::Equal(value), Scale::YesNo { yes, no }) if attribute.is_derived() => {
                Predicate::Equal(if value.text() == *yes { no } else { yes }.as_str().into())
            }
            (Predicate::Equal(value), _) => Predicate::NotEqual(value),
            (Predicate::NotEqual(value), _) => Predicate::Equal(value),
            (Predicate::Below(value), _) => Predicate::AtLeast(value),
            (Predicate::AtMost(value), _) => Predicate::Above(value),
            (Predicate::Above(value), _) => Predicate::AtMost(value),
            (Predicate::AtLeast(value), _) => Predicate::Below(value),
            (Predicate::In(values), _) => Predicate::NotIn(values),
            (Predicate::NotIn(values), _) => Predicate::In(values),
            (Predicate::Is(kind), _) => Predicate::NotIn(attribute.find_kind(&kind)?.members.clone()),
        };
        // A closed column keeps the missing case too, because a later table may have missing values.
        let nullable_columns = match &attribute.defined_as {
            None => vec![column],
            Some(expression) => expression
                .list_operands()
                .iter()
                .map(|name| self.schema.find_column(name))
                .collect::<Result<_>>()?,
        };
        let missing_cases = nullable_columns.into_iter().map(|column| (column, Predicate::Missing));
        Ok([(column, complement)].into_iter().chain(missing_cases).collect())
    }
}

fn build_limit_error(_: ExpansionLimitExceeded) -> Error {
    Error::limit(format!(
        "expanding the formula into rules exceeds the limit of {MAX_EXPANDED_CONDITIONS} conditions"
    ))
    .hint(message![
        "use != and not in for `not`, sets for `or`, or name parts under [define] in a ",
        Flag::new("knowledge"),
        " file"
    ])
}
