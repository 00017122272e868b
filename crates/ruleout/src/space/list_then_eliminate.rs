//! The list-then-eliminate algorithm (Mitchell, *Machine Learning*, table 2.4).

use super::decode::BoundStyle;
use super::hypothesis::{Boundaries, build_stop_error};
use super::problem::ConsistencyProblem;
use super::result::{HypothesisCount, SpaceResult};
use super::version_space::Space;
use crate::bits::BitSet;
use crate::search::{Budget, SolutionIterator, WorkMeter, multiply_all};
use crate::{Error, Flag, Result, message};

const MAX_HYPOTHESIS_COUNT: u32 = 5_000_000;

/// Returns the boundaries and the size of the version space. `unconstrained` is the problem with no
/// examples, and `labels` holds the positive rows of its table.
fn list_then_eliminate(
    unconstrained: &ConsistencyProblem,
    labels: &BitSet,
    budget: &Budget,
) -> Result<(Boundaries, usize)> {
    let (row_count, has_positives) = (labels.universe_size(), !labels.is_empty());
    let mut meter = WorkMeter::new(budget);
    let mut boundaries = Boundaries { specific: None, general: Vec::new() };
    // `false` is not listed, and is consistent exactly if no example is positive.
    let mut size = usize::from(!has_positives);

    budget.report_progress("testing every hypothesis", None);
    // List every hypothesis, each after all that are more general.
    let mut hypotheses = unconstrained.list_consistent(budget).map_err(build_stop_error)?;
    while let Some(hypothesis) = hypotheses.next().map_err(build_stop_error)? {
        // Eliminate it if it misclassifies any example.
        let misclassified_row =
            (0..row_count).find(|&row| unconstrained.lattice.covers(hypothesis, row) != labels.contains(row));
        meter.spend(misclassified_row.unwrap_or(row_count)).map_err(build_stop_error)?;
        if misclassified_row.is_some() {
            continue;
        }
        // The others form the version space, and the last of them is S.
        size += 1;
        boundaries.specific = has_positives.then(|| hypothesis.to_vec());
        boundaries.insert_if_maximally_general(hypothesis)?;
    }
    Ok((boundaries, size))
}

/// Fills in S, G and the sizes of `partial_result`, by testing each hypothesis on all rows of `unreduced`.
pub(super) fn complete_result(
    unreduced: &Space,
    partial_result: SpaceResult,
    budget: &Budget,
) -> Result<SpaceResult> {
    let unconstrained = unreduced.build_prefix_problem(0);
    let lattice = &unconstrained.lattice;
    let condition_counts = (0..lattice.encodings.len()).map(|column| lattice.count_column_conditions(column));
    if multiply_all(condition_counts.collect()) > MAX_HYPOTHESIS_COUNT.into() {
        let flag = Flag::new("method").with_text("list");
        return Err(Error::limit(format!("there are over {MAX_HYPOTHESIS_COUNT} hypotheses to list"))
            .hint(message!["leave out ", flag, ": the default method gives the same answer"]));
    }
    let (Boundaries { specific, mut general }, size) =
        list_then_eliminate(&unconstrained, &unreduced.labels, budget)?;
    Ok(SpaceResult {
        specific: specific.iter().map(|specific| lattice.decode_rule(specific, BoundStyle::Tight)).collect(),
        general: unconstrained.sort_and_decode_general(&mut general),
        general_size: Some(HypothesisCount(general.len().max(size.min(1)).into())),
        size: Some(HypothesisCount(size.into())),
        ..partial_result
    })
}
