//! Literals: conditions of size one, expressed on a column's integer codes.

use crate::bits::BitSet;
use crate::logic::value_set::ValueSet;
use crate::logic::{Condition, IntervalSet, OperatorSet, Predicate, Rule, Value};
use crate::table::{MISSING_CODE, Table};

/// A predicate on a cell's code. Only `Missing` covers a missing value.
///
/// A rule prints the predicates of one column in the order of these variants.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum CodePredicate {
    Equal(u32),
    /// Membership in the value group with this index among those declared for the column.
    InGroup(u32),
    Missing,
    NotMissing,
    /// Strictly greater than this code.
    Above(u32),
    /// Strictly less than this code.
    Below(u32),
    NotEqual(u32),
}

/// A condition of size one. Several `Equal` or `NotEqual` literals on one column form a set condition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Literal {
    pub column: usize,
    pub predicate: CodePredicate,
}

impl Literal {
    /// The covered codes.
    pub fn to_code_set(self, table: &Table) -> IntervalSet<u32> {
        let (attribute, column) = (&table.schema.columns[self.column], &table.columns[self.column]);
        let end = column.distinct_count() as u32 + 1;
        match self.predicate {
            CodePredicate::Equal(code) => IntervalSet::singleton(code),
            CodePredicate::NotEqual(code) => IntervalSet::from_ranges([1..code, code + 1..end]),
            CodePredicate::Above(code) => IntervalSet::from_range(code + 1..end),
            CodePredicate::Below(code) => IntervalSet::from_range(1..code),
            CodePredicate::Missing => IntervalSet::singleton(MISSING_CODE),
            CodePredicate::NotMissing => IntervalSet::from_range(1..end),
            CodePredicate::InGroup(group) => ValueSet::from_predicate(
                &Predicate::Is(attribute.kinds[group as usize].name.clone()),
                attribute,
            )
            .map_or_else(|_| IntervalSet::default(), |values| column.find_codes(&values, attribute)),
        }
    }

    /// A closure that tests whether a code is covered, for use on many codes.
    pub fn to_code_filter(self, table: &Table) -> impl Fn(u32) -> bool + use<> {
        let code_set = self.to_code_set(table);
        move |code| code_set.contains(code)
    }

    /// The rows of `table` that the literal covers.
    pub fn find_covered_rows(self, table: &Table) -> BitSet {
        table.columns[self.column].find_rows_with_codes(&self.to_code_set(table))
    }

    /// The equivalent condition on values. A threshold is the outermost covered value, if there is one.
    pub fn to_condition(self, table: &Table, operators: OperatorSet) -> Condition {
        let (attribute, column) = (&table.schema.columns[self.column], &table.columns[self.column]);
        let operators = operators.for_attribute(attribute);
        let predicate = match self.predicate {
            CodePredicate::Equal(code) => {
                build_membership_predicate(vec![column.value(code)], true, operators)
            }
            CodePredicate::NotEqual(code) => Predicate::NotEqual(column.value(code)),
            CodePredicate::Above(code) if code as usize == column.distinct_count() => {
                Predicate::Above(column.value(code))
            }
            CodePredicate::Above(code) => Predicate::AtLeast(column.value(code + 1)),
            CodePredicate::Below(1) => Predicate::Below(column.value(1)),
            CodePredicate::Below(code) => Predicate::AtMost(column.value(code - 1)),
            CodePredicate::Missing => Predicate::Missing,
            CodePredicate::NotMissing => Predicate::Known,
            CodePredicate::InGroup(group) => Predicate::Is(attribute.kinds[group as usize].name.clone()),
        };
        Condition::on_attribute(attribute, predicate)
    }
}

/// The condition for one literal, or the set condition for several `Equal` or several `NotEqual`
/// literals on one column.
pub(crate) fn build_condition(literals: &[Literal], table: &Table, operators: OperatorSet) -> Condition {
    let first = literals[0].to_condition(table, operators);
    if literals.len() == 1 {
        return first;
    }
    let values =
        literals.iter().map(|literal| literal.to_condition(table, operators).test.values()[0].clone());
    let is_inclusion = matches!(literals[0].predicate, CodePredicate::Equal(_));
    Condition { test: build_membership_predicate(values.collect(), is_inclusion, operators), ..first }
}

/// The rule with these literals, in column order, with the values of one column merged into a set.
pub(crate) fn build_rule(
    literals: impl IntoIterator<Item = Literal>,
    table: &Table,
    operators: OperatorSet,
) -> Rule {
    let mut literals = Vec::from_iter(literals);
    literals.sort_unstable();
    let is_same_set = |a: &Literal, b: &Literal| match (a.predicate, b.predicate) {
        (CodePredicate::Equal(_), CodePredicate::Equal(_)) => a.column == b.column,
        (CodePredicate::NotEqual(_), CodePredicate::NotEqual(_)) => a.column == b.column && operators.one_of,
        _ => false,
    };
    literals.chunk_by(is_same_set).map(|set| build_condition(set, table, operators)).collect()
}

/// `=` or `in` for `values` if `is_inclusion`, otherwise `!=` or `not in`.
pub(crate) fn build_membership_predicate(
    mut values: Vec<Value>,
    is_inclusion: bool,
    operators: OperatorSet,
) -> Predicate {
    match (is_inclusion, values.len()) {
        (true, 1) if operators.equal => Predicate::Equal(values.remove(0)),
        (true, _) => Predicate::In(values),
        (false, 1) => Predicate::NotEqual(values.remove(0)),
        (false, _) => Predicate::NotIn(values),
    }
}

/// The `InGroup`, `Missing` and `NotMissing` literals of `column` that `operators` allows.
pub(crate) fn list_group_and_missing_literals(
    table: &Table,
    column: usize,
    operators: OperatorSet,
) -> impl Iterator<Item = Literal> {
    let attribute = &table.schema.columns[column];
    let operators = operators.for_attribute(attribute);
    let group_count = if operators.equal { attribute.kinds.len() as u32 } else { 0 };
    let missing_tests = (operators.missing && attribute.has_blanks)
        .then_some([CodePredicate::Missing, CodePredicate::NotMissing]);
    let predicates = (0..group_count).map(CodePredicate::InGroup).chain(missing_tests.into_iter().flatten());
    predicates.map(move |predicate| Literal { column, predicate })
}

/// Whether thresholds on `column` are allowed and express something that the other `operators` cannot.
pub(crate) fn needs_thresholds(table: &Table, column: usize, operators: OperatorSet) -> bool {
    let (attribute, distinct_count) = (&table.schema.columns[column], table.columns[column].distinct_count());
    let operators = operators.for_attribute(attribute);
    let is_redundant = distinct_count == 2 && operators.equal && (operators.missing || !attribute.has_blanks);
    operators.range && attribute.is_ordered() && distinct_count > 0 && !is_redundant
}
