//! Computes the state, boundaries and size of a space, with bounded work however large G is.

use super::general_boundary::MAX_BUFFERED_MEMBERS;
use super::lattice::{ConditionForm, ConstraintType};
use super::problem::ConsistencyProblem;
use super::result::{BoundGap, HypothesisCount, LabelledRow, SpaceResult, State};
use super::version_space::Space;
use crate::logic::Rule;
use crate::search::{Budget, StopReason};

// The work limits for the clauses, the size and the size of G. On two threads they total about a second.
const MAX_CLAUSE_WORK: u64 = 200_000_000;
pub(super) const MAX_SIZE_WORK: u64 = 1_000_000_000;
const MAX_GENERAL_SIZE_WORK: u64 = 400_000_000;

impl Space {
    /// Whether many, one or no hypotheses are consistent. This needs no search.
    pub fn state(&self) -> State {
        self.build_problem().compute_state()
    }

    /// S, unless it is `false` or the space has collapsed.
    pub fn specific(&self) -> Option<Rule> {
        let problem = self.build_problem();
        problem.decode_specific().filter(|_| problem.compute_state() != State::Collapsed)
    }

    /// The boundaries and the size. A part that exceeds its work limit is omitted, and `stopped` is set.
    pub fn describe(&self, budget: &Budget) -> SpaceResult {
        let problem = self.build_problem();
        let mut result = self.describe_without_search(&problem);
        if result.state == State::Collapsed {
            return result;
        }
        budget.report_progress("counting the hypotheses", None);
        // Both tasks use the cached clauses, and each reports the error if building them failed.
        problem.get_or_build_cnf(&budget.with_work_limit(MAX_CLAUSE_WORK)).ok();
        let compute_size = || match result.state {
            State::Converged => Ok(1u8.into()),
            _ => problem.count_consistent(&budget.with_work_limit(MAX_SIZE_WORK)),
        };
        let compute_general = || {
            let general = problem.find_shortest_general(result.state, budget);
            let general_size = match general.is_complete {
                true => Ok(general.members.len().max(1).into()),
                false => problem.count_general(&budget.with_work_limit(MAX_GENERAL_SIZE_WORK)),
            };
            (general, general_size)
        };
        let (size, (mut general, general_size)) = rayon::join(compute_size, compute_general);
        let stop_reasons = [size.as_ref().err(), general.stop_reason.as_ref(), general_size.as_ref().err()];
        result.stopped =
            stop_reasons.into_iter().flatten().copied().max_by_key(|&reason| reason != StopReason::WorkLimit);
        result.size = size.ok().map(HypothesisCount);
        result.general_size = general_size.ok().map(HypothesisCount);
        result.general = problem.sort_and_decode_general(&mut general.members);
        result.general.truncate(MAX_BUFFERED_MEMBERS);
        result.general_complete = general.is_complete;
        result.general_shortest =
            general.stop_reason.is_none() && (general.is_complete || !self.operators.one_of);
        result
    }

    /// The fields of the result that need no search. G and the sizes are those of a collapsed space.
    pub(super) fn describe_without_search(&self, problem: &ConsistencyProblem) -> SpaceResult {
        let state = problem.compute_state();
        let is_collapsed = state == State::Collapsed;
        // A collapsed space stores only the rows of its conflict.
        let conflict_rows = 0..if is_collapsed { self.table.rows } else { 0 };
        let has_gaps = state == State::Converged && problem.lattice.has_positives;
        SpaceResult {
            summary: self.summary.clone(),
            state,
            specific: Vec::from_iter(problem.decode_specific().filter(|_| !is_collapsed)),
            general: Vec::new(),
            general_complete: true,
            general_shortest: true,
            general_size: Some(HypothesisCount(0u8.into())),
            size: Some(HypothesisCount(0u8.into())),
            stopped: None,
            conflict: self.row_numbers[conflict_rows.clone()].to_vec(),
            conflict_rows: conflict_rows.map(|row| self.get_example(row)).collect(),
            conflict_rule: problem.decode_specific().filter(|_| is_collapsed),
            gaps: if has_gaps { problem.find_bound_gaps() } else { Vec::new() },
            counts_observed_ranges: self.schema().columns.iter().zip(&self.table.columns).any(
                |(attribute, column)| {
                    ConditionForm::new(attribute, self.operators) == ConditionForm::Range
                        && !attribute.is_closed()
                        && column.distinct_count() > 1
                },
            ),
            converges_without_ranges: false,
            steps: None,
        }
    }

    /// The stored row with the index `row`.
    pub(super) fn get_example(&self, row: usize) -> LabelledRow {
        let row_number = self.row_numbers[row];
        LabelledRow {
            row: row_number,
            name: self.row_names.get(&row_number).cloned(),
            positive: self.labels.contains(row),
            cells: self.table.row(row),
        }
    }
}

impl ConsistencyProblem {
    /// For both bounds of each range in S, the outermost covered value and the nearest excluded one.
    fn find_bound_gaps(&self) -> Vec<BoundGap> {
        let lattice = &self.lattice;
        let mut gaps = Vec::new();
        for (column, encoding) in lattice.encodings.iter().enumerate() {
            let attribute = lattice.get_attribute(column);
            let get_max_value = |constraint_type| {
                let mut variables = encoding.variables.clone();
                variables
                    .find(|&variable| *lattice.get_constraint_type(variable) == constraint_type)
                    .map_or(0, |variable| lattice.variables[variable].domain_size - 1)
            };
            if encoding.form != ConditionForm::Range
                || attribute.is_closed()
                || attribute.has_blanks && get_max_value(ConstraintType::NotMissing) == 0
            {
                continue;
            }
            let low_rank = get_max_value(ConstraintType::LowerBound);
            let high_rank = encoding.value_count - 1 - get_max_value(ConstraintType::UpperBound);
            for (upper, inside_rank, outside_rank) in
                [(false, low_rank, low_rank.checked_sub(1)), (true, high_rank, Some(high_rank + 1))]
            {
                let get_value = |rank| lattice.get_value_at_rank(column, rank);
                gaps.push(BoundGap {
                    column: attribute.name.clone(),
                    upper,
                    inside: get_value(inside_rank),
                    outside: outside_rank.filter(|&rank| rank < encoding.value_count).map(get_value),
                });
            }
        }
        gaps
    }
}
