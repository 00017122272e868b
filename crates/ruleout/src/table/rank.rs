//! Dense ranking: ranks count from 1, equal values share a rank, and a missing value has rank 0.

use super::radix::{self, KeyedIndex};
use super::raw_column::TextList;

const SIGN_BIT: u64 = 1 << 63;

/// Ranks `keys` by comparison sort. `None` is a missing value.
pub(super) fn rank_keys<K: Ord>(keys: impl IntoIterator<Item = Option<K>>) -> Vec<u32> {
    let mut ranks = Vec::new();
    let mut indexed_keys: Vec<(K, usize)> = Vec::new();
    for key in keys {
        indexed_keys.extend(key.map(|key| (key, ranks.len())));
        ranks.push(0);
    }
    indexed_keys.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    for (ties, rank) in indexed_keys.chunk_by(|a, b| a.0 == b.0).zip(1..) {
        ties.iter().for_each(|&(_, index)| ranks[index] = rank);
    }
    ranks
}

/// Ranks `dates`, by radix sort if all fit an `i64`, as those within 292 years of 1970 do.
pub(super) fn rank_dates(dates: &[Option<i128>]) -> Vec<u32> {
    if dates.iter().flatten().any(|&date| i64::try_from(date).is_err()) {
        return rank_keys(dates.iter().copied());
    }
    rank_by_radix_key(dates, |date| date.map(|date| date as u64 ^ SIGN_BIT), |_| {})
}

/// Ranks `texts` in byte order. An empty text is a missing value.
///
/// Each pass radix-sorts the next seven bytes as an integer, so that no comparison dereferences a text.
pub(super) fn rank_texts(texts: &TextList) -> Vec<u32> {
    const BYTES_PER_PASS: usize = 7;
    let non_missing = (0..texts.len()).filter(|&index| !texts.get(index).is_empty());
    let mut items: Vec<KeyedIndex> =
        non_missing.map(|index| KeyedIndex { key: 0, index: index as u32 }).collect();
    let (mut ranks, mut rank) = (vec![0; texts.len()], 0);
    // Ranges of `items`, smallest on top, each with the length of its common prefix, or `None` if all are equal.
    let mut stack = vec![(0..items.len(), Some(0))];
    while let Some((range, prefix_length)) = stack.pop() {
        let (mut end, group) = (range.end, &mut items[range]);
        let Some(prefix_length) = prefix_length.filter(|_| group.len() > 1) else {
            rank += 1;
            group.iter().for_each(|item| ranks[item.index as usize] = rank);
            continue;
        };
        for item in group.iter_mut() {
            let suffix = &texts.get(item.index as usize).as_bytes()[prefix_length..];
            let pad_suffix = || std::array::from_fn(|index| suffix.get(index).copied().unwrap_or(0));
            let word = u64::from_be_bytes(suffix.first_chunk().copied().unwrap_or_else(pad_suffix));
            // The low byte holds the capped suffix length, which orders a text before its extensions.
            item.key = word & !0xff | suffix.len().min(BYTES_PER_PASS + 1) as u64;
        }
        radix::sort(group);
        for ties in group.chunk_by(|a, b| a.key == b.key).rev() {
            let has_more_bytes = usize::from(ties[0].key as u8) > BYTES_PER_PASS;
            stack.push((end - ties.len()..end, has_more_bytes.then_some(prefix_length + BYTES_PER_PASS)));
            end -= ties.len();
        }
    }
    ranks
}

/// The distinct numbers in ascending order, and the rank of each of `numbers`. NaN is a missing value.
pub(super) fn rank_numbers(numbers: &[f64]) -> (Vec<f64>, Vec<u32>) {
    // A float sorts as an unsigned integer once its sign bit is flipped, and its other bits too if it is negative.
    let flip_mask = |is_negative: bool| u64::from(is_negative).wrapping_neg() | SIGN_BIT;
    let to_key = |number: f64| (!number.is_nan()).then(|| number.to_bits() ^ flip_mask(number < 0.0));
    let mut levels = Vec::with_capacity(numbers.len());
    let ranks = rank_by_radix_key(
        numbers,
        // Adding 0.0 turns -0.0 into 0.0.
        |&number| to_key(number + 0.0),
        |key| levels.push(f64::from_bits(key ^ flip_mask(key < SIGN_BIT))),
    );
    levels.shrink_to_fit();
    (levels, ranks)
}

/// Ranks `values` by `to_key`, which is `None` for a missing value. Calls `on_distinct_key` in ascending order.
fn rank_by_radix_key<T>(
    values: &[T],
    to_key: impl Fn(&T) -> Option<u64>,
    mut on_distinct_key: impl FnMut(u64),
) -> Vec<u32> {
    let items = values
        .iter()
        .enumerate()
        .filter_map(|(index, value)| Some(KeyedIndex { key: to_key(value)?, index: index as u32 }));
    let (mut ranks, mut rank, mut previous_key) = (vec![0; values.len()], 0, None);
    for KeyedIndex { key, index } in radix::collect_sorted(items) {
        if previous_key.replace(key) != Some(key) {
            on_distinct_key(key);
            rank += 1;
        }
        ranks[index as usize] = rank;
    }
    ranks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_ranks_match_comparison_sort() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut generate_text = || {
            "x".repeat(rng.usize(..16))
                + &String::from_iter((0..rng.usize(..3)).filter_map(|_| rng.choice(['\0', 'x', 'é'])))
        };
        let texts: Vec<String> = (0..2000).map(|_| generate_text()).collect();
        let expected = rank_keys(texts.iter().map(|text| Some(text).filter(|text| !text.is_empty())));
        assert_eq!(rank_texts(&texts.iter().collect()), expected);
    }

    #[test]
    fn date_ranks_match_comparison_sort() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (start, step) in [(0, 1), (-5000, 1000), (9_100_000_000_000_000_000, 1000), (1 << 70, 1000)] {
            let dates: Vec<_> =
                (0..600).map(|_| rng.bool().then(|| start + step * rng.i128(0..99))).collect();
            assert_eq!(rank_dates(&dates), rank_keys(dates));
        }
    }

    #[test]
    fn number_ranks_match_comparison_sort() {
        let mut rng = fastrand::Rng::with_seed(1);
        for length in [0, 1, 2, 100, 5000, 200_000] {
            let generate_number = |_| match rng.u8(..5) {
                0 => f64::NAN,
                1 => f64::from(rng.i8(..)),
                2 => 1.0 + rng.f64() * 1e-12,
                _ => (rng.f64() - 0.5) * 10f64.powi(rng.i32(-300..300)),
            };
            let numbers: Vec<f64> = (0..length).map(generate_number).collect();
            let mut sorted: Vec<f64> = numbers.iter().copied().filter(|number| !number.is_nan()).collect();
            sorted.sort_by(f64::total_cmp);
            sorted.dedup();
            let expected_rank = |number: &f64| {
                sorted.binary_search_by(|level| level.total_cmp(number)).map_or(0, |index| index as u32 + 1)
            };
            assert_eq!(rank_numbers(&numbers), (sorted.clone(), numbers.iter().map(expected_rank).collect()));
        }
    }
}
