//! The counting and enumeration kernels, at every SIMD level, against scalar references.

use fastrand::Rng;
use num_bigint::BigUint;

use super::*;
use crate::bits::for_each_simd_level;

fn build_boolean_cnf(variable_count: usize, sets: impl Iterator<Item = Vec<usize>>) -> MonotoneCnf {
    let to_clause = |set: Vec<usize>| set.into_iter().map(OrdinalLiteral::from_boolean).collect();
    MonotoneCnf {
        variables: vec![OrdinalVariable { domain_size: 2, parent: None }; variable_count],
        clauses: sets.filter(|set| !set.is_empty()).map(to_clause).collect(),
    }
}

/// Each clause contains each variable with probability `density`.
fn generate_random_cnf(seed: u64, variable_count: usize, clause_count: usize, density: f64) -> MonotoneCnf {
    let mut rng = Rng::with_seed(seed);
    let sets = (0..clause_count).map(|_| (0..variable_count).filter(|_| rng.f64() < density).collect());
    build_boolean_cnf(variable_count, sets)
}

/// The reference count, by dynamic programming over the variables. A state is the set of unsatisfied clauses.
fn count_by_dynamic_programming(cnf: &MonotoneCnf) -> BigUint {
    let select_clauses = |predicate: &dyn Fn(&Clause) -> bool| {
        cnf.clauses.iter().fold(0u128, |mask, clause| mask << 1 | u128::from(predicate(clause)))
    };
    let mut counts = foldhash::HashMap::from_iter([(select_clauses(&|_| true), BigUint::from(1u8))]);
    for (index, variable) in cnf.variables.iter().enumerate() {
        let fully_assigned = select_clauses(&|clause| clause.iter().all(|literal| literal.variable <= index));
        let mut next_counts = foldhash::HashMap::<u128, BigUint>::default();
        for value in 0..variable.domain_size {
            let satisfied = select_clauses(&|clause| {
                clause.iter().any(|literal| literal.variable == index && literal.min_value <= value)
            });
            for (unsatisfied, count) in &counts {
                if unsatisfied & !satisfied & fully_assigned == 0 {
                    *next_counts.entry(unsatisfied & !satisfied).or_default() += count;
                }
            }
        }
        counts = next_counts;
    }
    counts.into_values().sum()
}

fn assert_count_matches_reference(cnf: &MonotoneCnf) {
    let expected = Ok(count_by_dynamic_programming(cnf));
    for_each_simd_level(|level| {
        assert_eq!(count_solutions(cnf.clone(), &Budget::default()), expected, "{level:?}: {cnf:?}");
    });
}

#[test]
fn solution_counts_of_random_formulas_match_the_reference() {
    let parameters = [
        (8, 6, 0.3),
        (14, 40, 0.3),
        (21, 100, 0.35),
        (26, 40, 0.15),
        (40, 13, 0.3),
        (63, 12, 0.5),
        (64, 12, 0.5),
        (100, 12, 0.4),
        (127, 11, 0.7),
        (128, 11, 0.7),
        (70, 14, 0.05),
        (300, 13, 0.05),
        (1100, 11, 0.3),
    ];
    for (variable_count, clause_count, density) in parameters {
        for seed in 0..3 {
            assert_count_matches_reference(&generate_random_cnf(seed, variable_count, clause_count, density));
        }
    }
}

#[test]
fn solution_counts_of_banded_and_ordinal_formulas_match_the_reference() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let variable_count = rng.usize(30..200);
        let bands = (0..60).map(|index| {
            (index * variable_count / 70..variable_count).take(7).filter(|_| rng.bool()).collect()
        });
        let mut cnf = build_boolean_cnf(variable_count, bands);
        if seed % 2 == 1 {
            cnf.variables.iter_mut().for_each(|variable| variable.domain_size = 5);
            cnf.clauses.iter_mut().flatten().for_each(|literal| literal.min_value = rng.u64(1..5));
        }
        assert_count_matches_reference(&cnf);
    }
}

fn collect_sorted(solutions: &mut dyn SolutionIterator) -> Vec<Vec<OrdinalLiteral>> {
    let mut collected = Vec::from_iter(std::iter::from_fn(|| solutions.next().unwrap().map(<[_]>::to_vec)));
    collected.sort();
    collected
}

/// The reference is `MinimalSolutions`, which has no SIMD code.
#[test]
fn minimal_hitting_sets_match_the_scalar_search() {
    const MAX_LISTED_COUNT: u64 = 20_000;
    let budget = Budget::default();
    let parameters = [
        (6, 5, 0.4),
        (20, 150, 0.3),
        (24, 400, 0.4),
        (30, 30, 0.12),
        (36, 40, 0.4),
        (70, 12, 0.6),
        (140, 14, 0.8),
        (300, 9, 0.85),
        (45, 50, 0.05),
        (700, 5, 0.97),
        (1100, 6, 0.985),
        (4200, 5, 0.996),
    ];
    for (variable_count, clause_count, density) in parameters {
        for seed in 0..3 {
            let cnf = generate_random_cnf(seed, variable_count, clause_count, density);
            let expected_count = MinimalSolutions::new(&cnf, None, &budget).count().unwrap();
            let expected_solutions = (expected_count < MAX_LISTED_COUNT)
                .then(|| collect_sorted(&mut MinimalSolutions::new(&cnf, None, &budget)));
            for_each_simd_level(|level| {
                let context = format!("{level:?}, {variable_count} variables, seed {seed}");
                assert_eq!(count_minimal_solutions(&cnf, &budget), Ok(expected_count.into()), "{context}");
                if let Some(expected) = &expected_solutions {
                    let mut solutions = list_minimal_hitting_sets(&cnf, &budget).unwrap().unwrap();
                    assert_eq!(collect_sorted(&mut *solutions), *expected, "{context}");
                }
            });
        }
    }
}

#[test]
fn a_count_under_a_work_limit_is_exact_or_an_error() {
    for cnf in [generate_random_cnf(1, 28, 200, 0.3), generate_random_cnf(1, 90, 40, 0.05)] {
        let expected = count_solutions(cnf.clone(), &Budget::default());
        let results =
            Vec::from_iter((0..14).map(|step| {
                count_solutions(cnf.clone(), &Budget::default().with_work_limit(100 << (2 * step)))
            }));
        assert!(results.iter().all(|result| *result == expected || *result == Err(StopReason::WorkLimit)));
        assert!(results[0].is_err() && results[13].is_ok());
    }
}
