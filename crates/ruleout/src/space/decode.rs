//! Decoding of a hypothesis, given as literals on the lattice's variables, into a rule on column values.

use std::borrow::Borrow;

use super::columns::get_value_codes;
use super::lattice::{ConditionForm, ConstraintType, HypothesisLattice};
use crate::logic::{Condition, Predicate, Rule, Scale};
use crate::search::OrdinalLiteral;
use crate::search::literal::build_membership_predicate;
use crate::table::Table;

/// Selects one of the ranges that cover the same observed values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum BoundStyle {
    /// Both bounds, inclusive, at the minimum and maximum covered value.
    Tight,
    /// Like `Tight`, but without a bound that excludes no observed value.
    TightNonRedundant,
    /// Exclusive bounds at the nearest excluded values: the widest range.
    Loose,
}

impl<T: Borrow<Table>> HypothesisLattice<T> {
    /// The rule for `hypothesis`, whose literals are sorted by variable.
    pub fn decode_rule(&self, hypothesis: &[OrdinalLiteral], style: BoundStyle) -> Rule {
        let mut conditions = Vec::new();
        let mut add_column =
            |(column, literals)| conditions.extend(self.decode_conditions(column, literals, style));
        if style == BoundStyle::Tight {
            self.split_over_all_columns(hypothesis).for_each(&mut add_column);
        } else {
            self.group_by_column(hypothesis).for_each(&mut add_column);
        }
        Rule { conditions }
    }

    /// Each column that `hypothesis` constrains, with its literals.
    pub fn group_by_column<'a>(
        &self,
        hypothesis: &'a [OrdinalLiteral],
    ) -> impl Iterator<Item = (usize, &'a [OrdinalLiteral])> {
        let get_column = |literal: &OrdinalLiteral| self.constraints[literal.variable].column;
        hypothesis
            .chunk_by(move |left, right| get_column(left) == get_column(right))
            .map(move |literals| (get_column(&literals[0]), literals))
    }

    /// Every column, with its literals in `hypothesis`, which may be none.
    pub fn split_over_all_columns<'a>(
        &self,
        hypothesis: &'a [OrdinalLiteral],
    ) -> impl Iterator<Item = (usize, &'a [OrdinalLiteral])> {
        let mut groups = self.group_by_column(hypothesis).peekable();
        (0..self.encodings.len())
            .map(move |column| groups.next_if(|group| group.0 == column).unwrap_or((column, &[])))
    }

    /// The conditions for `literals`, which are all on `column`.
    pub fn decode_conditions(
        &self,
        column: usize,
        literals: &[OrdinalLiteral],
        style: BoundStyle,
    ) -> Vec<Condition> {
        let last = literals.last().map(|&literal| (self.get_constraint_type(literal.variable), literal));
        let predicates = match (self.encodings[column].form, last) {
            (_, Some((ConstraintType::Missing, _))) => vec![Predicate::Missing],
            (ConditionForm::Range, None) if self.get_attribute(column).has_blanks => Vec::new(),
            (ConditionForm::Range, _) => self.decode_range(column, literals, style),
            (_, Some((ConstraintType::InDictionary | ConstraintType::NotEqual(_), _))) => {
                vec![self.decode_value_set(column, literals)]
            }
            (_, Some((_, literal))) => vec![self.decode_loose_condition(literal).test],
            (_, None) => Vec::new(),
        };
        predicates
            .into_iter()
            .map(|predicate| Condition::on_attribute(self.get_attribute(column), predicate))
            .collect()
    }

    /// The most general condition that excludes the same observed values as `literal`.
    pub fn decode_loose_condition(&self, literal: OrdinalLiteral) -> Condition {
        let OrdinalLiteral { variable, min_value } = literal;
        let column = self.constraints[variable].column;
        let (attribute, cells) = (self.get_attribute(column), &self.table().columns[column]);
        let predicate = match self.get_constraint_type(variable) {
            ConstraintType::Missing => Predicate::Missing,
            ConstraintType::NotMissing | ConstraintType::InDictionary => Predicate::Known,
            ConstraintType::InGroup(group, _) => Predicate::Is(attribute.kinds[*group].name.clone()),
            ConstraintType::Equal(code) => Predicate::Equal(cells.value(*code)),
            ConstraintType::NotEqual(code) => Predicate::NotEqual(cells.value(*code)),
            ConstraintType::LowerBound => Predicate::Above(self.get_value_at_rank(column, min_value - 1)),
            ConstraintType::UpperBound => Predicate::Below(
                self.get_value_at_rank(column, self.encodings[column].value_count - min_value),
            ),
        };
        Condition::on_attribute(attribute, predicate)
    }

    fn decode_value_set(&self, column: usize, literals: &[OrdinalLiteral]) -> Predicate {
        let cells = &self.table().columns[column];
        let mut exclusions = literals
            .iter()
            .map(|literal| self.get_constraint_type(literal.variable))
            .filter(|constraint_type| matches!(constraint_type, ConstraintType::NotEqual(_)))
            .peekable();
        let codes = get_value_codes(cells)
            .filter(|&code| exclusions.next_if_eq(&&ConstraintType::NotEqual(code)).is_none());
        build_membership_predicate(codes.map(|code| cells.value(code)).collect(), true, self.operators)
    }

    fn decode_range(&self, column: usize, literals: &[OrdinalLiteral], style: BoundStyle) -> Vec<Predicate> {
        let attribute = self.get_attribute(column);
        let Some(max_rank) = self.encodings[column].value_count.checked_sub(1) else { return Vec::new() };
        let find_literal = |bound: ConstraintType| {
            literals.iter().copied().find(|literal| *self.get_constraint_type(literal.variable) == bound)
        };
        let (lower, upper) =
            (find_literal(ConstraintType::LowerBound), find_literal(ConstraintType::UpperBound));
        let low_rank = lower.map_or(0, |literal| literal.min_value);
        let high_rank = max_rank - upper.map_or(0, |literal| literal.min_value);
        let get_value = |rank| self.get_value_at_rank(column, rank);
        // No value lies outside a declared order, so a bound at either end of one is omitted.
        let needs_both = style == BoundStyle::Tight && attribute.scale != Scale::Ranked;
        let (has_lower, has_upper) = (needs_both || lower.is_some(), needs_both || upper.is_some());
        if !has_lower && !has_upper {
            let not_missing =
                if self.operators.missing { Predicate::Known } else { Predicate::AtLeast(get_value(0)) };
            return Vec::from_iter(attribute.has_blanks.then_some(not_missing));
        }
        if style == BoundStyle::Loose && !attribute.is_closed() {
            return lower
                .into_iter()
                .chain(upper)
                .map(|literal| self.decode_loose_condition(literal).test)
                .collect();
        }
        if low_rank == high_rank
            && self.operators.for_attribute(attribute).equal
            && (has_lower && has_upper || attribute.is_closed())
        {
            return vec![Predicate::Equal(get_value(low_rank))];
        }
        has_lower
            .then(|| Predicate::AtLeast(get_value(low_rank)))
            .into_iter()
            .chain(has_upper.then(|| Predicate::AtMost(get_value(high_rank))))
            .collect()
    }
}
