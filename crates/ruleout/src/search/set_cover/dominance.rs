//! Presolve by column dominance.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::CoverCandidate;
use crate::bits::BitSet;
use crate::search::{Budget, StopReason};

/// Removes each candidate that covers nothing, or a subset of what another covers at no greater cost.
/// The result is sorted by cost, then by descending coverage, then by payload.
pub fn remove_dominated<T: Ord + Clone>(
    element_count: usize,
    candidates: impl ExactSizeIterator<Item = CoverCandidate<T>>,
    budget: &Budget,
) -> Result<Vec<CoverCandidate<T>>, StopReason> {
    let word_count = element_count.div_ceil(64);
    budget.spend((candidates.len() * (200 + 8 * word_count)) as u64)?;
    let mut best_by_coverage: HashMap<BitSet, (usize, T)> = HashMap::default();
    for CoverCandidate { payload, cost, covered } in candidates {
        if best_by_coverage.get(&covered).is_none_or(|&(best_cost, _)| cost < best_cost) {
            best_by_coverage.insert(covered, (cost, payload));
        }
    }
    let mut sorted =
        Vec::from_iter(best_by_coverage.into_iter().map(|(covered, (cost, payload))| CoverCandidate {
            payload,
            cost,
            covered,
        }));
    // `covered` breaks the remaining ties, so that the order does not depend on the hasher.
    sorted.sort_unstable_by(|left, right| left.covered.cmp(&right.covered));
    sorted.sort_by_cached_key(|candidate| {
        (candidate.cost, Reverse(candidate.covered.count()), candidate.payload.clone())
    });

    let mut kept: Vec<CoverCandidate<T>> = Vec::new();
    let mut kept_by_element = vec![Vec::<u32>::new(); element_count];
    for candidate in sorted {
        // A dominating candidate covers each of these elements, so the shortest list suffices.
        let index_lists = candidate.covered.iter().map(|element| &kept_by_element[element]);
        let Some(indices) = index_lists.min_by_key(|indices| indices.len()) else { continue };
        budget.spend((2 * indices.len() + 32 * word_count) as u64)?;
        if !indices.iter().any(|&index| candidate.covered.is_subset(&kept[index as usize].covered)) {
            candidate.covered.iter().for_each(|element| kept_by_element[element].push(kept.len() as u32));
            kept.push(candidate);
        }
    }
    Ok(kept)
}
