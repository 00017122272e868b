//! The trace: S, G and the size after each example.

use super::candidate_elimination::CandidateElimination;
use super::decode::BoundStyle;
use super::describe::MAX_SIZE_WORK;
use super::result::{BoundaryStep, HypothesisCount};
use super::version_space::Space;
use crate::bits::BitSet;
use crate::logic::Rule;
use crate::search::Budget;
use crate::{Error, Flag, Result, message};

/// The maximum number of cells and conditions, summed over all steps.
const MAX_TRACE_SIZE: usize = 2_000_000;
/// The work limit for the boundaries of all steps, and separately for their sizes.
const MAX_TRACE_WORK: u64 = 5 * MAX_SIZE_WORK;

/// Runs candidate elimination on `unreduced` until it collapses, with a step for each row in `traced_rows`.
pub(super) fn record_steps(
    unreduced: &Space,
    traced_rows: &BitSet,
    budget: &Budget,
) -> Result<Vec<BoundaryStep>> {
    let unconstrained = unreduced.build_prefix_problem(0);
    let lattice = &*unconstrained.lattice;
    let mut elimination = CandidateElimination::new(lattice, &budget.with_work_limit(MAX_TRACE_WORK));
    let counting_budget = budget.with_work_limit(MAX_TRACE_WORK);
    let (mut steps, mut trace_size) = (Vec::<BoundaryStep>::new(), 0);
    let mut recorded_boundaries = None;
    for row in 0..unreduced.table.rows {
        budget.report_progress("tracing", Some(row as f64 / unreduced.table.rows as f64));
        elimination.process_example(row, unreduced.labels.contains(row))?;
        let is_collapsed = elimination.is_collapsed();
        if traced_rows.contains(row) {
            let (example, boundaries) = (unreduced.get_example(row), &mut elimination.boundaries);
            let step = match steps.last() {
                Some(last) if recorded_boundaries.as_ref() == Some(&*boundaries) => {
                    BoundaryStep { example, ..last.clone() }
                }
                _ => {
                    let specific = boundaries.specific.iter().filter(|_| !is_collapsed);
                    let specific =
                        specific.map(|specific| lattice.decode_rule(specific, BoundStyle::Tight)).collect();
                    let general = unconstrained.sort_and_decode_general(&mut boundaries.general);
                    let size = unreduced
                        .build_prefix_problem(row + 1)
                        .count_consistent(&counting_budget.with_work_limit(MAX_SIZE_WORK));
                    recorded_boundaries = Some(boundaries.clone());
                    BoundaryStep { example, specific, general, size: size.ok().map(HypothesisCount) }
                }
            };
            trace_size += step.example.cells.len()
                + step.specific.iter().chain(&step.general).map(Rule::size).sum::<usize>();
            if trace_size > MAX_TRACE_SIZE {
                let cause = format!(
                    "the trace exceeds {MAX_TRACE_SIZE} cells and conditions at row {}",
                    step.example.row
                );
                return Err(Error::limit(cause).hint(message![
                    "trace fewer rows: ",
                    Flag::new("save"),
                    " the space of the others and give that first"
                ]));
            }
            steps.push(step);
        }
        if is_collapsed {
            break;
        }
    }
    Ok(steps)
}
