//! Row selection and concatenation for columns whose dictionary may hold values that no row has.

use std::cmp::Ordering;
use std::ops::Range;

use crate::bits::BitSet;
use crate::logic::IntervalSet;
use crate::logic::{Attribute, ValueKey};
use crate::table::{Codes, Column, Levels, MISSING_CODE, with_codes};

/// The codes of all values in the dictionary of `column`, which exclude `MISSING_CODE`.
pub(super) fn get_value_codes(column: &Column) -> Range<u32> {
    1..column.distinct_count() as u32 + 1
}

/// The sort key of the non-missing value with this `code`.
pub(super) fn get_sort_key(column: &Column, attribute: &Attribute, code: u32) -> Option<ValueKey> {
    match &column.levels {
        Levels::Numbers(numbers) => Some(ValueKey::Number(numbers[code as usize - 1])),
        Levels::Texts(texts) => attribute.parse_key(texts.get(code as usize - 1)).ok(),
    }
}

/// `Ok` with the code of the value `key`, or `Err` with the code of the first greater value.
pub(super) fn find_code(column: &Column, attribute: &Attribute, key: &ValueKey) -> Result<u32, u32> {
    find_code_from(1, column, attribute, Some(key))
}

/// Exponential search from the code `low`, so that a run of ascending searches costs no more than a merge.
fn find_code_from(
    mut low: u32,
    column: &Column,
    attribute: &Attribute,
    key: Option<&ValueKey>,
) -> Result<u32, u32> {
    let (mut high, mut stride) = (get_value_codes(column).end, 0u32);
    while low < high {
        let probe = low + stride.min((high - low) / 2);
        match get_sort_key(column, attribute, probe).as_ref().cmp(&key) {
            Ordering::Less => low = probe + 1,
            Ordering::Equal => return Ok(probe),
            Ordering::Greater => high = probe,
        }
        stride = stride.saturating_mul(2) | 1;
    }
    Err(low)
}

/// A column of `rows`, whose dictionary holds their values and those of `extra_codes`.
pub(super) fn select_rows(column: &Column, rows: &[usize], extra_codes: &IntervalSet<u32>) -> Column {
    let extra_codes = extra_codes.iter().map(|code| code as usize);
    let mut used_codes = BitSet::from_indices(column.distinct_count() + 1, extra_codes);
    used_codes.insert(MISSING_CODE as usize);
    with_codes!(&column.codes, |codes| rows.iter().for_each(|&row| used_codes.insert(codes[row] as usize)));
    // A new code is the rank of the old one in `used_codes`.
    let mut used_count = 0;
    let word_ranks: Vec<u32> = used_codes
        .words()
        .iter()
        .map(|word| {
            used_count += word.count_ones();
            used_count - word.count_ones()
        })
        .collect();
    let remap_code = |code: usize| {
        word_ranks[code / 64] + (used_codes.words()[code / 64] & !(u64::MAX << (code % 64))).count_ones()
    };
    let value_codes = used_codes.iter().skip(1);
    let levels = match &column.levels {
        Levels::Numbers(numbers) => Levels::Numbers(value_codes.map(|code| numbers[code - 1]).collect()),
        Levels::Texts(texts) => Levels::Texts(value_codes.map(|code| texts.get(code - 1)).collect()),
    };
    let codes = with_codes!(&column.codes, |codes| Codes::new(
        used_count as usize - 1,
        rows.iter().map(|&row| remap_code(codes[row] as usize))
    ));
    Column { levels, codes }
}

/// The rows of `first` and then of `second`, with merged dictionaries. Equal values are spelt as in `first`.
pub(super) fn concat_columns(first: &Column, second: &Column, attribute: &Attribute) -> Column {
    // For each merged value, whether it comes from `first`, and its code there or in `second`.
    let mut sources: Vec<(bool, u32)> = Vec::with_capacity(first.distinct_count() + second.distinct_count());
    let (mut first_code_map, mut second_code_map) = (vec![MISSING_CODE], vec![MISSING_CODE]);
    let mut copy_first_until = |sources: &mut Vec<_>, end_code: u32| {
        for code in first_code_map.len() as u32..end_code {
            sources.push((true, code));
            first_code_map.push(sources.len() as u32);
        }
    };
    let mut next_code = 1;
    for code in get_value_codes(second) {
        let found =
            find_code_from(next_code, first, attribute, get_sort_key(second, attribute, code).as_ref());
        next_code = found.map_or_else(|greater| greater, |equal| equal + 1);
        copy_first_until(&mut sources, next_code);
        sources.extend(found.is_err().then_some((false, code)));
        second_code_map.push(sources.len() as u32);
    }
    copy_first_until(&mut sources, get_value_codes(first).end);
    let indices = sources.iter().map(|&(is_first, code)| (is_first, code as usize - 1));
    let levels = match (&first.levels, &second.levels) {
        (Levels::Numbers(first), Levels::Numbers(second)) => Levels::Numbers(
            indices.map(|(is_first, index)| if is_first { first[index] } else { second[index] }).collect(),
        ),
        (Levels::Texts(first), Levels::Texts(second)) => Levels::Texts(
            indices
                .map(|(is_first, index)| if is_first { first.get(index) } else { second.get(index) })
                .collect(),
        ),
        _ => unreachable!("both columns have the type of `attribute`"),
    };
    let first_codes = (0..first.codes.len()).map(|row| first_code_map[first.codes.get(row) as usize]);
    let second_codes = (0..second.codes.len()).map(|row| second_code_map[second.codes.get(row) as usize]);
    Column { levels, codes: Codes::new(sources.len(), first_codes.chain(second_codes)) }
}
