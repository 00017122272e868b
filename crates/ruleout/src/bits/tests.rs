//! The bitset kernels, and the searches that dispatch on the SIMD level, at every supported level.

use std::mem::discriminant;
use std::sync::{Mutex, OnceLock};

use fearless_simd::{Level, Simd, dispatch};

use super::*;
use crate::learn::{LearnOptions, learn};
use crate::table::Examples;

const LENGTHS: [usize; 8] = [0, 1, 63, 64, 65, 128, 700, 4099];

#[test]
fn every_thread_dispatches_on_the_selected_simd_level() {
    let tested_levels = Mutex::new(Vec::new());
    for_each_simd_level(|level| {
        for dispatched in rayon::broadcast(|_| dispatch!(get_simd_level(), simd => simd.level())) {
            // A level below the compilation target's baseline runs as that baseline.
            assert!(
                [level, Level::baseline()]
                    .iter()
                    .any(|expected| discriminant(expected) == discriminant(&dispatched))
            );
        }
        tested_levels.lock().unwrap().push(discriminant(&level));
    });
    let tested_levels = tested_levels.into_inner().unwrap();
    assert!(tested_levels.contains(&discriminant(&Level::baseline())));
    assert_eq!(tested_levels.last(), Some(&discriminant(&Level::new())));
}

#[test]
fn set_operations_match_boolean_lists() {
    for_each_simd_level(|level| {
        let mut rng = fastrand::Rng::with_seed(1);
        for length in LENGTHS {
            let flags: Vec<(bool, bool)> = (0..length).map(|_| (rng.bool(), rng.bool())).collect();
            let left = BitSet::from_predicate(&flags, |(left, _)| left);
            let right = BitSet::from_predicate(&flags, |(_, right)| right);
            let assert_matches = |actual: BitSet, predicate: fn((bool, bool)) -> bool| {
                let expected: Vec<usize> = (0..length).filter(|&index| predicate(flags[index])).collect();
                assert_eq!(Vec::from_iter(actual.iter()), expected, "{level:?}, length {length}");
                assert_eq!(actual.count(), expected.len(), "{level:?}, length {length}");
            };
            assert_matches(&left & &right, |(left, right)| left && right);
            assert_matches(&left | &right, |(left, right)| left || right);
            assert_matches(&left ^ &right, |(left, right)| left != right);
            assert_matches(&left - &right, |(left, right)| left && !right);
            let expected_count = flags.iter().filter(|&&(left, right)| left && right).count();
            assert_eq!(left.count_intersection(&right), expected_count, "{level:?}, length {length}");
            assert_matches(!left, |(left, _)| !left);
        }
    });
}

#[test]
fn retain_matching_matches_a_scalar_filter_for_each_code_width() {
    fn assert_filter_matches<T: Copy + PartialOrd>(items: &[T], threshold: T, level: Level) {
        // Every third word is zero, which the kernel skips.
        let mut actual = BitSet::from_indices(
            items.len(),
            (0..items.len()).filter(|index| index / 64 % 3 != 1 && index % 5 != 0),
        );
        let expected = Vec::from_iter(actual.iter().filter(|&index| items[index] >= threshold));
        words::retain_matching(actual.words_mut(), items, |item| item >= threshold);
        assert_eq!(Vec::from_iter(actual.iter()), expected, "{level:?}, length {}", items.len());
    }
    for_each_simd_level(|level| {
        let mut rng = fastrand::Rng::with_seed(2);
        for length in LENGTHS {
            assert_filter_matches(&Vec::from_iter((0..length).map(|_| rng.u8(..))), 150, level);
            assert_filter_matches(&Vec::from_iter((0..length).map(|_| rng.u16(..))), 40_000, level);
            assert_filter_matches(&Vec::from_iter((0..length).map(|_| rng.u32(..))), 3_000_000_000, level);
        }
    });
}

#[test]
fn a_prefix_mask_has_exactly_its_first_bits_set() {
    for bit_count in LENGTHS {
        for word_count in [bit_count.div_ceil(64), 70] {
            let mask = words::build_prefix_mask(bit_count, word_count);
            assert!(
                mask.len() == word_count && words::iter_set_bits(&mask).eq(0..bit_count),
                "{bit_count} bits"
            );
        }
    }
}

/// Runs the kernels of the local search and of the exact search, on labels that a known rule set generates.
#[test]
fn learn_finds_the_same_generating_rules_at_every_simd_level() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut csv = String::from("x,y,z,colour,label\n");
    for _ in 0..700 {
        let [x, y, z, colour] = [30, 30, 30, 4].map(|value_count| rng.u32(..value_count));
        let is_positive = x >= 20 && colour == 1 || y < 8 && z >= 15 || x < 5 && z < 10;
        csv += &format!("{x},{y},{z},c{colour},{}\n", if is_positive { "yes" } else { "no" });
    }
    for exact in [false, true] {
        let first_result = OnceLock::new();
        for_each_simd_level(|level| {
            let options = LearnOptions { exact, ..Default::default() };
            let result = learn(&Examples::from_csv(&csv).unwrap(), &options, &Default::default()).unwrap();
            assert_eq!((result.fit.errors(), result.fit.definition.size()), (0, 6), "{level:?}");
            let result = serde_json::to_string(&result).unwrap();
            assert_eq!(&result, first_result.get_or_init(|| result.clone()), "{level:?}");
        });
    }
}
