//! The set cover solver against enumeration of every subset of the candidates.

use fastrand::Rng;

use super::*;

/// A random instance. Each candidate's payload is its index.
struct CoverInstance {
    element_count: usize,
    candidates: Vec<CoverCandidate<usize>>,
    limits: CoverLimits,
}

impl CoverInstance {
    fn generate(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let (element_count, density) =
            (if seed.is_multiple_of(8) { 70 } else { rng.usize(..14) }, rng.u8(2..6));
        let mut candidates = Vec::new();
        for payload in 0..rng.usize(..=12) {
            let covered = (0..element_count).map(|_| rng.u8(..10) < density).collect();
            candidates.push(CoverCandidate { payload, cost: rng.usize(1..=4), covered });
        }
        let max_count = (rng.u8(..3) == 0).then(|| rng.usize(..6));
        Self { element_count, candidates, limits: CoverLimits { max_cost: rng.usize(..25), max_count } }
    }

    /// The cost of the candidates at `indices`, if they are a cover within the limits.
    fn compute_cover_cost(&self, indices: &[usize]) -> Option<usize> {
        let selected = indices.iter().map(|&index| &self.candidates[index]);
        let cost = selected.clone().map(|candidate| candidate.cost).sum();
        let is_cover = (0..self.element_count)
            .all(|element| selected.clone().any(|candidate| candidate.covered.contains(element)));
        let is_within_count = self.limits.max_count.is_none_or(|max_count| indices.len() <= max_count);
        (is_cover && is_within_count && cost <= self.limits.max_cost).then_some(cost)
    }

    fn list_subsets(&self) -> impl Iterator<Item = Vec<usize>> {
        (0..1u64 << self.candidates.len()).map(|mask| crate::bits::iter_ones(mask).collect())
    }

    fn find_min_cost(&self) -> Option<usize> {
        self.list_subsets().filter_map(|indices| self.compute_cover_cost(&indices)).min()
    }

    fn solve(&self, candidates: Vec<CoverCandidate<usize>>, budget: &Budget) -> CoverOutcome<usize> {
        SetCover::new(self.element_count, self.limits.max_cost, candidates).minimize(self.limits, 0, budget)
    }

    #[track_caller]
    fn assert_sound(&self, outcome: &CoverOutcome<usize>, expected: Option<usize>, seed: u64) {
        match outcome {
            CoverOutcome::Optimal(cover) => {
                assert_eq!(
                    [self.compute_cover_cost(&cover.selected), Some(cover.cost)],
                    [expected; 2],
                    "seed {seed}"
                );
            }
            CoverOutcome::Infeasible => assert_eq!(expected, None, "seed {seed}"),
            CoverOutcome::BestFound { best, lower_bound, .. } => {
                assert!(expected.is_none_or(|cost| *lower_bound <= cost), "seed {seed}");
                if let Some(cover) = best {
                    assert_eq!(self.compute_cover_cost(&cover.selected), Some(cover.cost), "seed {seed}");
                }
            }
        }
    }
}

#[test]
fn optimum_matches_brute_force_with_and_without_presolve() {
    let mut feasible_count = 0;
    for seed in 0..600 {
        let (instance, budget) = (CoverInstance::generate(seed), Budget::default());
        let expected = instance.find_min_cost();
        let presolved =
            remove_dominated(instance.element_count, instance.candidates.iter().cloned(), &budget);
        for candidates in [instance.candidates.clone(), presolved.unwrap()] {
            let outcome = instance.solve(candidates, &budget);
            assert!(!matches!(outcome, CoverOutcome::BestFound { .. }), "seed {seed}");
            instance.assert_sound(&outcome, expected, seed);
        }
        feasible_count += usize::from(expected.is_some());
    }
    assert!((150..450).contains(&feasible_count), "{feasible_count} of 600 instances are feasible");
}

#[test]
fn a_stopped_search_reports_a_valid_cover_and_lower_bound() {
    let (mut bound_count, mut cover_count) = (0, 0);
    for seed in 0..100 {
        let instance = CoverInstance::generate(seed);
        let expected = instance.find_min_cost();
        for work in (0..).step_by(150) {
            let outcome =
                instance.solve(instance.candidates.clone(), &Budget::default().with_work_limit(work));
            instance.assert_sound(&outcome, expected, seed);
            let CoverOutcome::BestFound { best, lower_bound, .. } = outcome else { break };
            bound_count += usize::from(expected.is_some() && lower_bound > 1);
            cover_count += usize::from(best.is_some());
        }
    }
    assert!(bound_count > 50 && cover_count > 50, "{bound_count} bounds and {cover_count} covers");
}

#[test]
fn unit_cost_singletons_minimise_cost_plus_uncovered_elements() {
    for seed in 0..100 {
        let mut instance = CoverInstance::generate(seed);
        let element_count = instance.element_count;
        let compute_objective = |indices: Vec<usize>| {
            let selected = indices.iter().map(|&index| &instance.candidates[index]);
            let covered = BitSet::from_indices(
                element_count,
                selected.clone().flat_map(|candidate| candidate.covered.iter()),
            );
            selected.map(|candidate| candidate.cost).sum::<usize>() + element_count - covered.count()
        };
        let expected = instance.list_subsets().map(compute_objective).min();
        instance.limits = CoverLimits { max_cost: element_count, max_count: None };
        for element in 0..element_count {
            let (payload, covered) =
                (instance.candidates.len(), BitSet::from_indices(element_count, [element]));
            instance.candidates.push(CoverCandidate { payload, cost: 1, covered });
        }
        let outcome = instance.solve(instance.candidates.clone(), &Budget::default());
        assert!(matches!(outcome, CoverOutcome::Optimal(_)), "seed {seed}");
        instance.assert_sound(&outcome, expected, seed);
    }
}

#[test]
fn column_generation_reaches_the_lp_optimum_of_an_odd_cycle() {
    // Covering a 5-cycle's vertices with its edges has LP optimum 2.5, with every dual value 0.5.
    let build_edge = |vertex| CoverCandidate {
        payload: vertex,
        cost: 1,
        covered: BitSet::from_indices(5, [vertex, (vertex + 1) % 5]),
    };
    let (limits, budget) = (CoverLimits { max_cost: 5, max_count: None }, Budget::default());
    let mut master = SetCover::new(5, limits.max_cost, Vec::new());
    let duals = loop {
        let relaxed = master.solve_relaxation(limits, &budget).unwrap();
        match (0..5).map(build_edge).find(|edge| relaxed.duals.compute_gain(edge) > 0) {
            Some(edge) => master.add_candidate(edge),
            None if master.add_violated_constraints(&relaxed, &BitSet::full(5), &budget).unwrap() => {}
            None => break relaxed.duals,
        }
    };
    assert!((duals.compute_objective(limits) as f64 / COST_SCALE as f64 - 2.5).abs() < 1e-3);
}
