//! Shortlists the pairs of columns to compare, in time that is linear in the column count.
//!
//! A pair can matter in three ways: one column has an effect of its own; the two are so correlated that only their
//! difference has one; or they are equal in one class. In a wide table, the last two are found by sorting the columns
//! by a signature and pairing neighbours (locality-sensitive hashing).

use std::hash::BuildHasher;

use rayon::prelude::*;

use super::sample::Sample;
use crate::logic::{Attribute, Scale, TimeKind, fold_text, parse_boolean};
use crate::table::Levels;

/// Up to this many columns, every pair is scored.
const MAX_EXHAUSTIVE_COLUMNS: usize = 40;
/// In a wider table, this many columns with the largest effects of their own are paired with every other.
const ANCHOR_COUNT: usize = 4;
/// The number of independent signatures.
const BAND_COUNT: usize = 16;
/// The number of pairs of each type that are evaluated exactly.
const SHORTLIST_LENGTH: usize = 4;
/// The independent partial sums of a dot product, so that it vectorises.
const LANE_COUNT: usize = 8;

type Pair = [usize; 2];

/// The pairs of columns whose order may explain the residuals: those that gain most, in a linear regression on both,
/// over the better of the two alone.
pub(super) fn shortlist_ordered_pairs(sample: &Sample) -> Vec<Pair> {
    let columns =
        sample.list_columns(|attribute, column| attribute.has_arithmetic() && column.distinct_count() > 2);
    let get_type = |index: usize| TimeKind::from_scale(&sample.get_attribute(columns[index]).scale);
    if columns.len() < 2 {
        return Vec::new();
    }
    let target = standardize(
        sample.residuals.values.iter().map(|&value| sample.residuals.compute_excess(value)).collect(),
    );
    let transform_column = |&column: &usize| {
        let numbers = sample.get_numbers(column).iter();
        standardize(if sample.is_number(column) {
            numbers.map(|&number| compress(number)).collect()
        } else {
            numbers.copied().collect()
        })
    };
    let vectors: Vec<Vec<f64>> = columns.par_iter().with_min_len(64).map(transform_column).collect();
    let effects = Vec::from_iter(vectors.iter().map(|vector| compute_dot_product(vector, &target)));
    let mut pairs = list_pairs(columns.len(), |index, band| {
        let rows = vectors[index].iter().skip(band).step_by((sample.row_count() / 64).max(1)).take(64);
        rows.fold(0, |signature, &value| signature << 1 | u64::from(value > 0.0))
    });
    if columns.len() > MAX_EXHAUSTIVE_COLUMNS {
        let anchors = select_best(
            (0..columns.len()).map(|index| (index, effects[index].abs())).collect(),
            ANCHOR_COUNT,
        );
        pairs.extend(
            anchors.iter().flat_map(|&anchor| {
                (0..columns.len()).map(move |other| [anchor.min(other), anchor.max(other)])
            }),
        );
        pairs.sort_unstable();
        pairs.dedup();
    }
    pairs.retain(|&[left, right]| left != right && get_type(left) == get_type(right));
    let score_pair = |&[left, right]: &Pair| {
        let correlation = compute_dot_product(&vectors[left], &vectors[right]);
        let [stronger, weaker] =
            if effects[left].abs() >= effects[right].abs() { [left, right] } else { [right, left] };
        let partial_effect = effects[weaker] - correlation * effects[stronger];
        // A comparison needs coefficients of opposite signs.
        let is_contrast = partial_effect * (effects[stronger] - correlation * effects[weaker]) < 0.0;
        let increment = partial_effect.powi(2) / (1.0 - correlation.powi(2)).max(1e-14);
        ([columns[left], columns[right]], if is_contrast { increment } else { 0.0 })
    };
    select_best(pairs.par_iter().with_min_len(1024).map(score_pair).collect(), SHORTLIST_LENGTH)
}

/// The pairs of columns whose equality best splits the residuals.
pub(super) fn shortlist_equal_pairs(sample: &Sample) -> Vec<Pair> {
    let columns = sample.list_columns(|_, column| column.distinct_count() > 1);
    let hashes: Vec<Vec<u32>> =
        columns.par_iter().with_min_len(64).map(|&column| hash_values(sample, column)).collect();
    // The rows are in order of class, so nearly every band is within one.
    let pairs = list_pairs(columns.len(), |index, band| {
        let rows = hashes[index].iter().skip(band * sample.row_count() / BAND_COUNT).take(16);
        rows.fold(0, |signature, &hash| signature << 4 | u64::from(hash >> 28))
    });
    let residuals = sample.residuals;
    let excesses =
        Vec::from_iter(residuals.values.iter().map(|&value| residuals.compute_excess(value) as f32));
    let score_pair = |&[left, right]: &Pair| {
        let (mut counts, mut sums) = ([0.0; LANE_COUNT], [0.0; LANE_COUNT]);
        let [left_chunks, right_chunks] =
            [left, right].map(|index| hashes[index].as_chunks::<LANE_COUNT>().0);
        for ((left, right), excesses) in
            left_chunks.iter().zip(right_chunks).zip(excesses.as_chunks::<LANE_COUNT>().0)
        {
            for lane in 0..LANE_COUNT {
                let is_equal = f32::from(u8::from(left[lane] == right[lane]));
                counts[lane] += is_equal;
                sums[lane] += is_equal * excesses[lane];
            }
        }
        for row in LANE_COUNT * left_chunks.len()..excesses.len() {
            let is_equal = f32::from(u8::from(hashes[left][row] == hashes[right][row]));
            counts[0] += is_equal;
            sums[0] += is_equal * excesses[row];
        }
        let (count, sum): (f32, f32) = (counts.iter().sum(), sums.iter().sum());
        let explained = f64::from(sum * sum / (count * (sample.row_count() as f32 - count)).max(1.0));
        ([left, right], explained)
    };
    let scores = pairs.par_iter().with_min_len(1024).map(score_pair).collect();
    let shortlist =
        select_best(scores, 8 * SHORTLIST_LENGTH).into_iter().map(|pair| pair.map(|index| columns[index]));
    // Equality with a nearly constant column is no more than a condition on the other.
    let rescore = |[left, right]: Pair| {
        let [left_hashes, right_hashes] =
            [left, right].map(|column| &hashes[columns.partition_point(|&other| other < column)]);
        let gain = residuals.compute_gain(residuals.sum_where(|row| left_hashes[row] == right_hashes[row]));
        ([left, right], gain - sample.estimate_plain_gain(&[left, right]))
    };
    select_best(shortlist.map(rescore).collect(), SHORTLIST_LENGTH)
}

/// A hash of each row's value that is equal for equal values of comparable columns. A missing value equals no other.
pub(super) fn hash_values(sample: &Sample, column: usize) -> Vec<u32> {
    let (attribute, hasher): (&Attribute, _) =
        (sample.get_attribute(column), foldhash::quality::FixedState::default());
    let missing = hasher.hash_one(("missing", column)) as u32;
    if attribute.has_arithmetic() {
        let hash_number =
            |number: &f64| if number.is_nan() { missing } else { hasher.hash_one(number.to_bits()) as u32 };
        return sample.get_numbers(column).iter().map(hash_number).collect();
    }
    let Levels::Texts(texts) = &sample.get_column(column).levels else {
        return vec![missing; sample.row_count()];
    };
    sample.map_codes(column, missing, |code| {
        let text = texts.get(code as usize - 1);
        match parse_boolean(text).filter(|_| matches!(attribute.scale, Scale::YesNo { .. })) {
            Some(truth) => hasher.hash_one(truth) as u32,
            None => hasher.hash_one(fold_text(text)) as u32,
        }
    })
}

/// Every pair of `count` items if there are few. Otherwise, those that are adjacent in index or in the order of
/// `compute_signature(item, band)` for some band.
fn list_pairs(count: usize, compute_signature: impl Fn(usize, usize) -> u64 + Sync) -> Vec<Pair> {
    if count <= MAX_EXHAUSTIVE_COLUMNS {
        return (0..count).flat_map(|left| (left + 1..count).map(move |right| [left, right])).collect();
    }
    let list_neighbors = |band: usize| {
        let mut order = Vec::from_iter(
            (0..count).map(|item| (if band < BAND_COUNT { compute_signature(item, band) } else { 0 }, item)),
        );
        order.sort_unstable();
        Vec::from_iter(
            order.array_windows().map(|&[(_, first), (_, second)]| [first.min(second), first.max(second)]),
        )
    };
    let mut pairs: Vec<Pair> = (0..=BAND_COUNT).into_par_iter().flat_map_iter(list_neighbors).collect();
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}

/// The at most `count` items with the highest positive scores, best first. Ties go to the earlier item.
pub(super) fn select_best<T>(mut scored: Vec<(T, f64)>, count: usize) -> Vec<T> {
    scored.retain(|(_, score)| *score > 0.0);
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    scored.into_iter().take(count).map(|(item, _)| item).collect()
}

/// About `sign(number) * log2(1 + |number|)`, from the bits of a float. It makes a ratio linear and bounds outliers.
fn compress(number: f64) -> f64 {
    let logarithm = ((1.0 + number.abs()).to_bits() - 1f64.to_bits()) as i64 as f64 / (1u64 << 52) as f64;
    if number.is_nan() { number } else { logarithm.copysign(number) }
}

/// `values` with mean 0 and norm 1. NaN becomes the mean.
fn standardize(mut values: Vec<f64>) -> Vec<f64> {
    let (sum, count) = values
        .iter()
        .filter(|value| !value.is_nan())
        .fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    let mean = sum / count;
    values.iter_mut().for_each(|value| *value = if value.is_nan() { 0.0 } else { *value - mean });
    let scale = compute_dot_product(&values, &values).sqrt().max(f64::MIN_POSITIVE).recip();
    values.iter_mut().for_each(|value| *value *= scale);
    values
}

fn compute_dot_product(left: &[f64], right: &[f64]) -> f64 {
    let ((left_chunks, left_rest), (right_chunks, right_rest)) =
        (left.as_chunks::<LANE_COUNT>(), right.as_chunks::<LANE_COUNT>());
    let mut sums = [0.0; LANE_COUNT];
    for (left, right) in left_chunks.iter().zip(right_chunks) {
        for lane in 0..LANE_COUNT {
            sums[lane] += left[lane] * right[lane];
        }
    }
    left_rest.iter().zip(right_rest).map(|(left, right)| left * right).chain(sums).sum()
}
