//! The candidate elimination algorithm (Mitchell, *Machine Learning*, table 2.5).
//!
//! In a conjunctive language S has one member. It is never removed here: once it covers a negative example
//! no specialisation is more general than it, so G becomes empty, which marks the collapse.

use super::hypothesis::{Boundaries, Hypothesis, build_stop_error, is_at_least_as_general};
use super::lattice::HypothesisLattice;
use crate::Result;
use crate::search::{Budget, Clause, WorkMeter, sum_min_values};

/// The boundaries S and G, updated one example at a time.
pub(super) struct CandidateElimination<'a> {
    /// All hypotheses over the table's values.
    lattice: &'a HypothesisLattice,
    pub boundaries: Boundaries,
    meter: WorkMeter,
}

impl<'a> CandidateElimination<'a> {
    /// Initialises S to `{false}` and G to `{true}`.
    pub fn new(lattice: &'a HypothesisLattice, budget: &Budget) -> Self {
        let boundaries = Boundaries { specific: None, general: vec![Hypothesis::new()] };
        Self { lattice, boundaries, meter: WorkMeter::new(budget) }
    }

    /// Updates S and G for the example in `row`.
    pub fn process_example(&mut self, row: usize, is_positive: bool) -> Result<()> {
        let lattice = self.lattice;
        self.spend(lattice.variables.len() + 10 * self.boundaries.general.len())?;
        let Boundaries { specific, general } = &mut self.boundaries;
        if is_positive {
            // Remove from G every hypothesis that does not cover the example.
            general.retain(|hypothesis| lattice.covers(hypothesis, row));
            // Replace the member of S by its minimal generalisation that covers the example.
            *specific = Some(lattice.generalise_to_cover(specific.take(), row));
        } else {
            // Remove from G every hypothesis that covers the example.
            let removed =
                Vec::from_iter(general.extract_if(.., |hypothesis| lattice.covers(hypothesis, row)));
            // Add their minimal specialisations, except those that are less general than another member of G.
            for specialisation in self.list_minimal_specialisations(&removed, row)? {
                self.spend(8 * self.boundaries.general.len())?;
                self.boundaries.insert_if_maximally_general(&specialisation)?;
            }
        }
        Ok(())
    }

    /// Whether no hypothesis, not even `false`, is consistent with the examples so far.
    pub fn is_collapsed(&self) -> bool {
        self.boundaries.general.is_empty() && self.boundaries.specific.is_some()
    }

    /// The minimal specialisations of `hypotheses` that exclude `row` and are at least as general as S.
    /// Each comes after all that are more general.
    fn list_minimal_specialisations(
        &mut self,
        hypotheses: &[Hypothesis],
        row: usize,
    ) -> Result<Vec<Hypothesis>> {
        let excluding_literals: Clause = self.lattice.iter_excluding_literals(row).collect();
        let mut specialisations = Vec::new();
        for hypothesis in hypotheses {
            self.spend(excluding_literals.len() * (50 + hypothesis.len()))?;
            let specific = self.boundaries.specific.as_deref();
            specialisations.extend(
                excluding_literals
                    .iter()
                    .filter_map(|&literal| self.lattice.specialise_with(hypothesis, literal))
                    .filter(|candidate| {
                        specific.is_none_or(|specific| is_at_least_as_general(candidate, specific))
                    }),
            );
        }
        specialisations.sort_by_key(|specialisation| sum_min_values(specialisation));
        Ok(specialisations)
    }

    fn spend(&mut self, work: usize) -> Result<()> {
        self.meter.spend(work).map_err(build_stop_error)
    }
}
