//! The lattice of conjunctions over a table's values, encoded as ordinal variables.
//!
//! Each semantically distinct conjunction is exactly one assignment to the variables, and a greater value
//! is a more specific condition.

use std::borrow::Borrow;
use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use super::columns::{find_code, get_value_codes};
use crate::logic::{Attribute, OperatorSet, Value};
use crate::search::{Clause, OrdinalLiteral, OrdinalVariable};
use crate::table::{Levels, MISSING_CODE, Table};

/// The form of the condition that a hypothesis may put on a column's non-missing values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ConditionForm {
    Unconstrained,
    /// One value, or one declared value group.
    Equality,
    /// Any set of values.
    ValueSet,
    /// A lower and an upper bound.
    Range,
}

impl ConditionForm {
    pub fn new(attribute: &Attribute, operators: OperatorSet) -> Self {
        match operators.for_attribute(attribute) {
            OperatorSet { range: true, .. } if attribute.is_ordered() => Self::Range,
            OperatorSet { one_of: true, .. } => Self::ValueSet,
            OperatorSet { equal: true, .. } => Self::Equality,
            _ => Self::Unconstrained,
        }
    }
}

/// What a nonzero value of a variable requires of its column.
///
/// A `Literal` is one condition on codes. A bound variable is a whole chain of conditions, on ranks that
/// need not have a code.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ConstraintType {
    Missing,
    NotMissing,
    /// One of the observed or declared values.
    InDictionary,
    /// A member of the declared value group with this index, whose members have these sorted codes.
    InGroup(usize, Arc<[u32]>),
    Equal(u32),
    NotEqual(u32),
    /// The variable's value `k` excludes the `k` lowest values of the column.
    LowerBound,
    /// The variable's value `k` excludes the `k` highest values of the column.
    UpperBound,
}

/// The meaning of one variable.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct VariableConstraint {
    pub column: usize,
    pub constraint_type: ConstraintType,
}

/// How one column is encoded.
pub(super) struct ColumnEncoding {
    pub form: ConditionForm,
    /// The indices of the column's variables.
    pub variables: Range<usize>,
    /// The column's values have the ranks `0..value_count`.
    pub value_count: u64,
    /// The integer of rank 0, if the values are a declared integer range.
    declared_min: Option<i64>,
}

/// The hypotheses that cover some given positive examples. With no positives, that is every hypothesis
/// except `false`, and only then can two literals contradict each other.
pub(super) struct HypothesisLattice<T = Arc<Table>> {
    table: T,
    pub operators: OperatorSet,
    pub has_positives: bool,
    /// One for each column.
    pub encodings: Vec<ColumnEncoding>,
    pub variables: Vec<OrdinalVariable>,
    /// One for each variable.
    pub constraints: Vec<VariableConstraint>,
}

/// The number of possible values of a column whose values are all declared.
pub(super) fn count_declared_values(attribute: &Attribute) -> Option<usize> {
    attribute.declared.as_ref().map(Vec::len).or(attribute
        .defined_as
        .as_ref()
        .filter(|expression| expression.is_boolean())
        .map(|_| 2))
}

/// Whether a column may hold values that are neither observed nor declared.
pub(super) fn has_open_domain(attribute: &Attribute) -> bool {
    count_declared_values(attribute).is_none() && !attribute.is_closed()
}

impl<T: Borrow<Table>> HypothesisLattice<T> {
    /// `positives` are the indices of the rows of `table` that every hypothesis must cover.
    pub fn new(table: T, operators: OperatorSet, positives: &[usize]) -> Self {
        let mut lattice = Self {
            table,
            operators,
            has_positives: !positives.is_empty(),
            encodings: Vec::new(),
            variables: Vec::new(),
            constraints: Vec::new(),
        };
        for column in 0..lattice.table().columns.len() {
            let mut codes: Vec<u32> = positives.iter().map(|&row| lattice.get_code(column, row)).collect();
            codes.sort_unstable();
            codes.dedup();
            lattice.encode_column(column, &codes);
        }
        lattice
    }

    pub fn table(&self) -> &Table {
        self.table.borrow()
    }

    pub fn get_attribute(&self, column: usize) -> &Attribute {
        &self.table().schema.columns[column]
    }

    #[inline]
    pub fn get_code(&self, column: usize, row: usize) -> u32 {
        self.table().columns[column].codes.get(row)
    }

    #[inline]
    pub fn get_constraint_type(&self, variable: usize) -> &ConstraintType {
        &self.constraints[variable].constraint_type
    }

    /// The indices of the columns that have at least one variable.
    pub fn iter_constrained_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.encodings.len()).filter(|&column| !self.encodings[column].variables.is_empty())
    }

    /// Adds the variables of `column`. `positive_codes` are its distinct codes in the positives, ascending.
    fn encode_column(&mut self, column: usize, positive_codes: &[u32]) {
        let attribute = self.get_attribute(column);
        let form = ConditionForm::new(attribute, self.operators);
        let declared_range = attribute.range.filter(|_| form == ConditionForm::Range);
        let dictionary_size = self.table().columns[column].distinct_count() as u64;
        let value_count =
            declared_range.map_or(dictionary_size, |(min, max)| max.abs_diff(min).saturating_add(1));
        // Ranges that cover the same observed cells are equivalent, so a missing value counts only if observed.
        let can_be_missing =
            if form == ConditionForm::Range { attribute.has_blanks } else { attribute.is_nullable() };
        let allows_missing = self.operators.for_attribute(attribute).missing;
        let is_open = has_open_domain(attribute);
        let start = self.variables.len();
        let declared_min = declared_range.map(|(min, _)| min);
        self.encodings.push(ColumnEncoding { form, variables: start..start, value_count, declared_min });
        if allows_missing && can_be_missing && positive_codes.iter().all(|&code| code == MISSING_CODE) {
            self.add_variable(column, ConstraintType::Missing, 2, None);
        }
        if value_count > 0 && positive_codes.first() != Some(&MISSING_CODE) {
            let needs_not_missing = can_be_missing && (allows_missing || form == ConditionForm::Range);
            let mut parent = needs_not_missing
                .then(|| self.add_variable(column, ConstraintType::NotMissing, 2, None))
                .flatten();
            match form {
                ConditionForm::Unconstrained => {}
                ConditionForm::Equality => self.add_taxonomy_variables(column, positive_codes, parent),
                ConditionForm::ValueSet => {
                    if is_open || can_be_missing && parent.is_none() {
                        parent = self.add_variable(column, ConstraintType::InDictionary, 2, parent);
                    }
                    let is_excludable =
                        |code: &u32| value_count > 1 && positive_codes.binary_search(code).is_err();
                    for code in (1..=value_count as u32).filter(is_excludable) {
                        self.add_variable(column, ConstraintType::NotEqual(code), 2, parent);
                    }
                }
                ConditionForm::Range => {
                    let lower_domain_size =
                        positive_codes.first().map_or(value_count, |&min| self.get_rank(column, min) + 1);
                    let upper_domain_size = positive_codes
                        .last()
                        .map_or(value_count, |&max| value_count - self.get_rank(column, max));
                    self.add_variable(column, ConstraintType::LowerBound, lower_domain_size, parent);
                    self.add_variable(column, ConstraintType::UpperBound, upper_domain_size, parent);
                }
            }
        }
        self.encodings[column].variables.end = self.variables.len();
    }

    /// Returns the index of the new variable. With a `domain_size` below 2, none is added.
    fn add_variable(
        &mut self,
        column: usize,
        constraint_type: ConstraintType,
        domain_size: u64,
        parent: Option<usize>,
    ) -> Option<usize> {
        (domain_size > 1).then(|| {
            self.variables.push(OrdinalVariable { domain_size, parent });
            self.constraints.push(VariableConstraint { column, constraint_type });
            self.variables.len() - 1
        })
    }

    /// Adds, under `root`, a Boolean variable for each node of the taxonomy of value groups and values that
    /// contains all `positive_codes`.
    fn add_taxonomy_variables(&mut self, column: usize, positive_codes: &[u32], root: Option<usize>) {
        let (attribute, cells) = (self.get_attribute(column), &self.table().columns[column]);
        // Each group with its size, largest first.
        let mut groups: Vec<(usize, ConstraintType)> = Vec::new();
        for (index, group) in attribute.kinds.iter().enumerate().filter(|(_, group)| group.members.len() > 1)
        {
            let find_member_code =
                |member| find_code(cells, attribute, &attribute.compute_key(member).ok()?).ok();
            let mut codes: Vec<u32> = group.members.iter().filter_map(find_member_code).collect();
            codes.sort_unstable();
            groups.push((group.members.len(), ConstraintType::InGroup(index, codes.into())));
        }
        groups.sort_by_key(|(size, _)| Reverse(*size));
        let root_size =
            count_declared_values(attribute).filter(|_| root.is_some() || !attribute.is_nullable());
        // The path from the root to a value. A node as large as its parent is equivalent to it, and is skipped.
        let build_path = |code: u32| {
            let contains_code = |(_, group): &&(usize, ConstraintType)| matches!(group, ConstraintType::InGroup(_, codes) if codes.binary_search(&code).is_ok());
            let mut parent_size = root_size.unwrap_or(usize::MAX);
            let nodes =
                groups.iter().filter(contains_code).cloned().chain([(1, ConstraintType::Equal(code))]);
            let distinct_nodes = nodes.filter(|(size, _)| *size < std::mem::replace(&mut parent_size, *size));
            Vec::from_iter(distinct_nodes.map(|(_, node)| node))
        };
        let count_common_prefix = |left: &[ConstraintType], right: &[ConstraintType]| {
            left.iter().zip(right).take_while(|(left, right)| left == right).count()
        };
        let common_path = positive_codes.iter().map(|&code| build_path(code)).reduce(|mut common, path| {
            common.truncate(count_common_prefix(&common, &path));
            common
        });
        let mut paths =
            common_path.map_or_else(|| get_value_codes(cells).map(build_path).collect(), |path| vec![path]);
        paths.sort_unstable();
        let (mut previous_path, mut ancestors) = (Vec::new(), vec![root]);
        for path in paths {
            ancestors.truncate(1 + count_common_prefix(&previous_path, &path));
            for node in &path[ancestors.len() - 1..] {
                ancestors.push(self.add_variable(column, node.clone(), 2, ancestors[ancestors.len() - 1]));
            }
            previous_path = path;
        }
    }

    /// The 0-based rank, among the values of `column`, of the non-missing value with this `code`.
    #[inline]
    pub fn get_rank(&self, column: usize, code: u32) -> u64 {
        match (self.encodings[column].declared_min, &self.table().columns[column].levels) {
            (Some(min), Levels::Numbers(numbers)) => {
                let offset = (numbers[code as usize - 1] as i64).max(min).abs_diff(min);
                offset.min(self.encodings[column].value_count - 1)
            }
            _ => u64::from(code) - 1,
        }
    }

    pub fn get_value_at_rank(&self, column: usize, rank: u64) -> Value {
        match self.encodings[column].declared_min {
            Some(min) => Value::Number(min.saturating_add_unsigned(rank) as f64),
            None => self.table().columns[column].value(rank as u32 + 1),
        }
    }

    /// The maximum value of `variable` at which it still covers a cell of its column with this `code`.
    #[inline]
    pub fn get_max_covering_value(&self, variable: usize, code: u32) -> u64 {
        let VariableConstraint { column, constraint_type } = &self.constraints[variable];
        match constraint_type {
            ConstraintType::Missing => u64::from(code == MISSING_CODE),
            _ if code == MISSING_CODE => 0,
            ConstraintType::NotMissing | ConstraintType::InDictionary => 1,
            ConstraintType::InGroup(_, codes) => u64::from(codes.binary_search(&code).is_ok()),
            ConstraintType::Equal(required_code) => u64::from(code == *required_code),
            ConstraintType::NotEqual(excluded_code) => u64::from(code != *excluded_code),
            ConstraintType::LowerBound => self.get_rank(*column, code),
            ConstraintType::UpperBound => {
                self.encodings[*column].value_count - 1 - self.get_rank(*column, code)
            }
        }
    }

    #[inline]
    pub fn literal_covers(&self, literal: OrdinalLiteral, row: usize) -> bool {
        let code = self.get_code(self.constraints[literal.variable].column, row);
        literal.min_value <= self.get_max_covering_value(literal.variable, code)
    }

    /// Whether every literal of `hypothesis` covers `row`.
    pub fn covers(&self, hypothesis: &[OrdinalLiteral], row: usize) -> bool {
        hypothesis.iter().all(|&literal| self.literal_covers(literal, row))
    }

    /// The weakest literals that exclude `row`, sorted by variable: the clause of a negative example.
    pub fn iter_excluding_literals(&self, row: usize) -> impl Iterator<Item = OrdinalLiteral> {
        self.iter_constrained_columns()
            .flat_map(move |column| self.iter_literals_excluding_code(column, self.get_code(column, row)))
    }

    /// The clause of each of `rows`. It reads column by column, which is much faster for many rows.
    pub fn build_clauses(&self, rows: &[usize]) -> Vec<Clause> {
        let mut clauses = vec![Vec::new(); rows.len()];
        for column in self.iter_constrained_columns() {
            for (clause, &row) in clauses.iter_mut().zip(rows) {
                self.iter_literals_excluding_code(column, self.get_code(column, row))
                    .for_each(|literal| clause.push(literal));
            }
        }
        clauses
    }

    #[inline]
    fn iter_literals_excluding_code(&self, column: usize, code: u32) -> impl Iterator<Item = OrdinalLiteral> {
        let (mut variables, mut not_equal_variable) = (self.encodings[column].variables.clone(), None);
        if self.encodings[column].form == ConditionForm::ValueSet {
            // Each value has a `NotEqual` variable, and only the one for `code` can exclude the cell.
            let constraints = &self.constraints[variables.clone()];
            let not_equal = VariableConstraint { column, constraint_type: ConstraintType::NotEqual(code) };
            not_equal_variable =
                constraints.binary_search(&not_equal).ok().map(|index| variables.start + index);
            variables.end = variables.start
                + constraints
                    .partition_point(|constraint| constraint.constraint_type < ConstraintType::NotEqual(0));
        }
        variables.chain(not_equal_variable).filter_map(move |variable| {
            let OrdinalVariable { domain_size, parent } = self.variables[variable];
            let min_value = self.get_max_covering_value(variable, code) + 1;
            (min_value < domain_size
                && parent.is_none_or(|parent| self.get_max_covering_value(parent, code) == 1))
            .then_some(OrdinalLiteral { variable, min_value })
        })
    }

    /// Every variable at its maximum: the least general generalisation of the positives.
    pub fn build_most_specific(&self) -> Vec<OrdinalLiteral> {
        let domain_sizes = self.variables.iter().map(|variable| variable.domain_size);
        domain_sizes
            .enumerate()
            .map(|(variable, size)| OrdinalLiteral { variable, min_value: size - 1 })
            .collect()
    }

    /// `variable`, its parent, and so on up to the root.
    pub fn iter_ancestors(&self, variable: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(variable), |&variable| self.variables[variable].parent)
    }

    /// Whether some cell satisfies `literal` together with `chosen`, which must be satisfiable.
    pub fn is_compatible(&self, chosen: &[OrdinalLiteral], literal: OrdinalLiteral) -> bool {
        use ConstraintType::{LowerBound, NotEqual, UpperBound};
        let VariableConstraint { column, constraint_type } = &self.constraints[literal.variable];
        let encoding = &self.encodings[*column];
        let mut excluded_count = 1;
        let mut same_column = chosen.iter().filter(|other| {
            other.variable != literal.variable && encoding.variables.contains(&other.variable)
        });
        same_column.all(|other| match (self.get_constraint_type(other.variable), constraint_type) {
            (LowerBound, UpperBound) | (UpperBound, LowerBound) => {
                other.min_value < encoding.value_count - literal.min_value
            }
            (NotEqual(_), NotEqual(_)) => {
                excluded_count += 1;
                excluded_count < encoding.value_count
            }
            _ => self
                .iter_ancestors(other.variable.max(literal.variable))
                .any(|ancestor| ancestor == other.variable.min(literal.variable)),
        })
    }
}
