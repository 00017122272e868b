//! A rule during the bounded edit search, and the cost of its edits so far.

use crate::Result;
use crate::bits::words::{difference_with, intersect_with, union_with};
use crate::learn::exact::sample::LiteralSample;
use crate::logic::{Condition, Predicate, Rule, Value};
use crate::search::literal::{build_membership_predicate, build_rule};

/// A condition of the original rule, evaluated on the sample.
pub(super) struct OriginalCondition {
    pub condition: Condition,
    pub column: usize,
    rows: Vec<u64>,
    /// For an editable value list, the rows that have each value. Otherwise empty.
    pub value_rows: Vec<Vec<u64>>,
}

impl OriginalCondition {
    pub fn new(condition: &Condition, sample: &LiteralSample) -> Result<Self> {
        let select_covered = |condition: &Condition| {
            sample
                .table
                .evaluate_condition(condition)
                .map(|covered| sample.select_rows(|row| covered.contains(row)))
        };
        let is_set = matches!(condition.test, Predicate::Equal(_) | Predicate::In(_) | Predicate::NotIn(_));
        let is_editable = is_set && sample.operators.one_of && sample.operators.allows(&condition.test);
        let values = if is_editable { condition.test.values() } else { &[] };
        let select_value_rows =
            |value: &Value| select_covered(&condition.with_predicate(Predicate::Equal(value.clone())));
        Ok(Self {
            condition: condition.clone(),
            column: sample.table.schema().find_column(&condition.column)?,
            rows: select_covered(condition)?,
            value_rows: values.iter().map(select_value_rows).collect::<Result<_>>()?,
        })
    }

    /// Whether the condition lists the values that it covers (`=` or `in`), so that more can be added.
    pub fn is_inclusion_list(&self) -> bool {
        !self.value_rows.is_empty() && !matches!(self.condition.test, Predicate::NotIn(_))
    }
}

/// One condition of an edited rule. Literals and added values are indices into the sample's literals.
#[derive(Clone)]
pub(super) enum EditedCondition<'a> {
    /// An original condition. `removed_values` indexes its value list.
    Original {
        original: &'a OriginalCondition,
        removed_values: Vec<usize>,
        added_values: Vec<usize>,
    },
    Literal {
        chain_index: usize,
        literal: usize,
    },
    /// A new value set, whose size is at least 2.
    ValueSet {
        column: usize,
        values: Vec<usize>,
    },
}

impl EditedCondition<'_> {
    pub fn size(&self) -> usize {
        match self {
            Self::Original { original, removed_values, added_values } => {
                original.condition.size() + added_values.len() - removed_values.len()
            }
            Self::Literal { .. } => 1,
            Self::ValueSet { values, .. } => values.len().max(2),
        }
    }

    /// Whether this is an original condition with no edits.
    pub fn is_unedited(&self) -> bool {
        matches!(self, Self::Original { removed_values, added_values, .. } if removed_values.is_empty() && added_values.is_empty())
    }

    /// The sample bitset of the covered rows.
    pub fn compute_coverage(&self, sample: &LiteralSample) -> Vec<u64> {
        let add_value_rows = |mut rows: Vec<u64>, values: &[usize]| {
            values.iter().for_each(|&value| union_with(&mut rows, sample.get_covered(value)));
            rows
        };
        match self {
            Self::Original { original, removed_values, added_values } => {
                let (mut rows, apply_removal) = (
                    original.rows.clone(),
                    if original.is_inclusion_list() { difference_with } else { union_with },
                );
                removed_values
                    .iter()
                    .for_each(|&value| apply_removal(&mut rows, &original.value_rows[value]));
                add_value_rows(rows, added_values)
            }
            Self::Literal { literal, .. } => sample.get_covered(*literal).to_vec(),
            Self::ValueSet { values, .. } => add_value_rows(vec![0; sample.stride()], values),
        }
    }

    fn to_condition(&self, sample: &LiteralSample) -> Condition {
        let get_literal = |index: &usize| sample.literals[*index];
        match self {
            Self::Original { original, .. } if self.is_unedited() => original.condition.clone(),
            Self::Original { original, removed_values, added_values } => {
                let values = original.condition.test.values().iter().enumerate();
                let kept = values
                    .filter(|(index, _)| !removed_values.contains(index))
                    .map(|(_, value)| value.clone());
                let new_values = added_values
                    .iter()
                    .map(|&value| sample.table.columns[original.column].value(sample.get_code(value)));
                let test = build_membership_predicate(
                    kept.chain(new_values).collect(),
                    original.is_inclusion_list(),
                    sample.operators,
                );
                original.condition.with_predicate(test)
            }
            Self::Literal { literal, .. } => {
                get_literal(literal).to_condition(sample.table, sample.operators)
            }
            Self::ValueSet { values, .. } => {
                build_rule(values.iter().map(get_literal), sample.table, sample.operators)
                    .conditions
                    .remove(0)
            }
        }
    }
}

/// A rule, with the constraints that the branches taken so far impose on its final form.
#[derive(Clone)]
pub(super) struct EditedRule<'a> {
    pub conditions: Vec<EditedCondition<'a>>,
    /// The number of original conditions that have been removed.
    pub removed_count: usize,
    pub is_new: bool,
    /// If the whole rule is dropped, the number of edits that this counts as.
    pub drop_cost: Option<usize>,
    pub covered: Vec<u64>,
    /// The rows that the final rule must cover.
    pub required_rows: Vec<u64>,
    /// The rows that the final rule must exclude.
    pub forbidden_rows: Vec<u64>,
    /// For each chain, the index of the first forbidden literal. Empty if none is forbidden.
    pub chain_limits: Vec<u32>,
}

impl<'a> EditedRule<'a> {
    /// An unedited `original` rule, or an empty new rule for `None`.
    pub fn new(original: Option<&'a [OriginalCondition]>, sample: &LiteralSample) -> Self {
        let wrap_original = |original| EditedCondition::Original {
            original,
            removed_values: Vec::new(),
            added_values: Vec::new(),
        };
        let mut rule = Self {
            conditions: original.unwrap_or_default().iter().map(wrap_original).collect(),
            removed_count: 0,
            is_new: original.is_none(),
            drop_cost: None,
            covered: Vec::new(),
            required_rows: vec![0; sample.stride()],
            forbidden_rows: vec![0; sample.stride()],
            chain_limits: Vec::new(),
        };
        rule.update_coverage(sample);
        rule
    }

    /// Recomputes `covered` from `conditions`.
    pub fn update_coverage(&mut self, sample: &LiteralSample) {
        self.covered = sample.build_all_rows();
        self.conditions
            .iter()
            .for_each(|condition| intersect_with(&mut self.covered, &condition.compute_coverage(sample)));
    }

    pub fn size(&self) -> usize {
        self.conditions.iter().map(EditedCondition::size).sum()
    }

    /// The total size of the new conditions.
    pub fn added_size(&self) -> usize {
        self.conditions
            .iter()
            .filter(|condition| !matches!(condition, EditedCondition::Original { .. }))
            .map(EditedCondition::size)
            .sum()
    }

    /// The edit count after adding `added_count` conditions. A removal and an addition count as one change.
    pub fn compute_cost_with(&self, added_count: usize) -> usize {
        let value_edits = self.conditions.iter().map(|condition| match condition {
            EditedCondition::Original { removed_values, added_values, .. } => {
                removed_values.len() + added_values.len()
            }
            _ => 0,
        });
        let condition_edits =
            self.removed_count.max(self.added_size() + added_count).max(usize::from(self.is_new));
        self.drop_cost.unwrap_or(condition_edits + value_edits.sum::<usize>())
    }

    pub fn compute_cost(&self) -> usize {
        self.compute_cost_with(0)
    }

    /// Whether the rule could cover more rows at no extra cost, after adding `added_count` conditions.
    pub fn can_generalise_freely(&self, added_count: usize) -> bool {
        self.conditions.iter().any(|condition| match condition {
            EditedCondition::ValueSet { values, .. } => {
                values.len() < 2 || self.removed_count > self.added_size() + added_count
            }
            _ => {
                condition.is_unedited()
                    && self.drop_cost.is_none()
                    && self.removed_count < self.added_size() + added_count
            }
        })
    }

    pub fn to_rule(&self, sample: &LiteralSample) -> Option<Rule> {
        self.drop_cost
            .is_none()
            .then(|| self.conditions.iter().map(|condition| condition.to_condition(sample)).collect())
    }
}
