//! A typed column: its distinct values (levels) in ascending order, and an order-preserving code for each row.

use std::sync::Arc;

use super::raw_column::TextList;
use crate::Result;
use crate::bits::BitSet;
use crate::bits::words::retain_matching;
use crate::logic::value_set::ValueSet;
use crate::logic::{Attribute, IntervalSet, Scale, Value, ValueKey};

/// The code of a missing value. Values have the codes from 1 up, in the order of their keys.
pub(crate) const MISSING_CODE: u32 = 0;

/// A column's distinct values, strictly ascending by key.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Levels {
    Numbers(Vec<f64>),
    Texts(OrderedTexts),
}

impl Levels {
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Texts(texts) => texts.len(),
        }
    }
}

/// A sorted view of a list of texts, through a permutation, so that the texts are not copied.
#[derive(Debug, Clone)]
pub(crate) struct OrderedTexts {
    pub(super) texts: Arc<TextList>,
    /// Indices into `texts`, in ascending order of key.
    pub(super) order: Vec<u32>,
}

impl OrderedTexts {
    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn get(&self, index: usize) -> &str {
        self.texts.get(self.order[index] as usize)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|index| self.get(index))
    }

    fn partition_point(&self, predicate: impl Fn(&str) -> bool) -> usize {
        self.order.partition_point(|&index| predicate(self.texts.get(index as usize)))
    }
}

impl PartialEq for OrderedTexts {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<T: AsRef<str>> FromIterator<T> for OrderedTexts {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let texts = TextList::from_iter(items);
        Self { order: (0..texts.len() as u32).collect(), texts: texts.into() }
    }
}

/// A code for each row, in the narrowest type that holds them.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Codes {
    U8(Vec<u8>),
    U16(Vec<u16>),
    U32(Vec<u32>),
}

/// Compiles `$body` for each width of code, with `$slice` bound to the codes.
macro_rules! with_codes {
    ($codes:expr, |$slice:ident| $body:expr) => {
        match $codes {
            $crate::table::Codes::U8($slice) => $body,
            $crate::table::Codes::U16($slice) => $body,
            #[allow(clippy::useless_conversion, clippy::unnecessary_cast, reason = "narrower codes need it")]
            $crate::table::Codes::U32($slice) => $body,
        }
    };
}
pub(crate) use with_codes;

impl Codes {
    /// Stores `codes`, none of which exceeds `max_code`.
    pub fn new(max_code: usize, codes: impl Iterator<Item = u32>) -> Self {
        match max_code {
            ..0x100 => Self::U8(codes.map(|code| code as u8).collect()),
            0x100..0x1_0000 => Self::U16(codes.map(|code| code as u16).collect()),
            _ => Self::U32(codes.collect()),
        }
    }

    pub fn len(&self) -> usize {
        with_codes!(self, |codes| codes.len())
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> u32 {
        with_codes!(self, |codes| u32::from(codes[row]))
    }
}

/// A typed, dictionary-encoded column. Each of its values occurs in some row.
#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    pub(crate) levels: Levels,
    pub(crate) codes: Codes,
}

impl Column {
    /// Encodes `cells` with the type of `attribute`. Of equal values, the first one's text is kept.
    pub fn new(attribute: &Attribute, cells: &[Option<Value>]) -> Result<Self> {
        let non_missing = cells.iter().enumerate().filter_map(|(row, cell)| Some((row, cell.as_ref()?)));
        let mut keyed_cells = non_missing
            .map(|(row, value)| Ok((attribute.compute_key(value)?, row, value)))
            .collect::<Result<Vec<_>>>()?;
        keyed_cells.sort_by(|a, b| a.0.cmp(&b.0));
        let mut codes = vec![MISSING_CODE; cells.len()];
        let (mut numbers, mut texts, mut level_count) = (Vec::new(), Vec::new(), 0);
        for equal_cells in keyed_cells.chunk_by(|a, b| a.0 == b.0) {
            level_count += 1;
            equal_cells.iter().for_each(|&(_, row, _)| codes[row] = level_count);
            match &equal_cells[0] {
                (ValueKey::Number(number), ..) if attribute.scale == Scale::Number => numbers.push(*number),
                (.., value) => texts.push(value.text()),
            }
        }
        let levels = if attribute.scale == Scale::Number {
            Levels::Numbers(numbers)
        } else {
            Levels::Texts(texts.into_iter().collect())
        };
        Ok(Self { levels, codes: Codes::new(level_count as usize, codes.into_iter()) })
    }

    /// The number of distinct values, which is also the maximum code.
    pub fn distinct_count(&self) -> usize {
        self.levels.len()
    }

    /// The distinct values, in the column's order.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + '_ {
        (1..=self.distinct_count() as u32).map(|code| self.value(code))
    }

    /// The value in `row`. `None` is a missing value.
    pub fn cell(&self, row: usize) -> Option<Value> {
        Some(self.codes.get(row)).filter(|&code| code != MISSING_CODE).map(|code| self.value(code))
    }

    /// The value with `code`, which must not be [`MISSING_CODE`].
    pub(crate) fn value(&self, code: u32) -> Value {
        match &self.levels {
            Levels::Numbers(numbers) => Value::Number(numbers[code as usize - 1]),
            Levels::Texts(texts) => Value::Text(texts.get(code as usize - 1).to_owned()),
        }
    }

    /// The codes of the values in `value_set`.
    pub(crate) fn find_codes(&self, value_set: &ValueSet, attribute: &Attribute) -> IntervalSet<u32> {
        value_set.to_indices(1..self.distinct_count() as u32 + 1, Some(MISSING_CODE), |cut| {
            let preceding_count = match &self.levels {
                Levels::Numbers(numbers) => {
                    numbers.partition_point(|&number| !cut.precedes(&ValueKey::Number(number)))
                }
                Levels::Texts(texts) => texts
                    .partition_point(|text| !attribute.parse_key(text).is_ok_and(|key| cut.precedes(&key))),
            };
            preceding_count as u32 + 1
        })
    }

    /// The rows whose code is in `code_set`.
    pub(crate) fn find_rows_with_codes(&self, code_set: &IntervalSet<u32>) -> BitSet {
        let mut rows = BitSet::full(self.codes.len());
        self.filter_rows(&mut rows, code_set);
        rows
    }

    /// Removes from `rows` those whose code is not in `code_set`.
    pub(crate) fn filter_rows(&self, rows: &mut BitSet, code_set: &IntervalSet<u32>) {
        self.filter_row_words(rows.words_mut(), 0, code_set);
    }

    /// Filters `words`, the part of a row bitset that starts at `first_word`, to the codes in `code_set`.
    pub(crate) fn filter_row_words(&self, words: &mut [u64], first_word: usize, code_set: &IntervalSet<u32>) {
        let code_ranges = code_set.ranges();
        let start = self.codes.len().min(64 * first_word);
        if let [range] = code_ranges {
            return with_codes!(&self.codes, |codes| {
                let bounds = (range.start as _, (range.end - 1) as _);
                retain_matching(words, &codes[start..], |code| is_in_range(code, bounds))
            });
        }
        let mut range_iterator = code_ranges.iter();
        // Up to three ranges are compared at the codes' own width, which vectorises. More need a lookup table.
        if let [Some(a), b, c, None] = [(); 4].map(|()| range_iterator.next()) {
            let code_ranges = [a, b.unwrap_or(a), c.unwrap_or(a)];
            return with_codes!(&self.codes, |codes| {
                let [a, b, c] = code_ranges.map(|range| (range.start as _, (range.end - 1) as _));
                retain_matching(words, &codes[start..], |code| {
                    is_in_range(code, a) | is_in_range(code, b) | is_in_range(code, c)
                })
            });
        }
        let mut is_selected = vec![false; self.distinct_count() + 1];
        code_ranges.iter().for_each(|range| is_selected[range.start as usize..range.end as usize].fill(true));
        with_codes!(&self.codes, |codes| retain_matching(words, &codes[start..], |code| is_selected
            [code as usize]));
    }

    /// The column restricted to `rows`, in that order.
    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let mut is_used = vec![false; self.distinct_count() + 1];
        with_codes!(&self.codes, |codes| rows.iter().for_each(|&row| is_used[codes[row] as usize] = true));
        let used_levels: Vec<usize> = (0..self.distinct_count()).filter(|level| is_used[level + 1]).collect();
        let mut new_codes = vec![MISSING_CODE; is_used.len()];
        used_levels.iter().zip(1..).for_each(|(level, code)| new_codes[level + 1] = code);
        let levels = match &self.levels {
            Levels::Numbers(numbers) => {
                Levels::Numbers(used_levels.iter().map(|&level| numbers[level]).collect())
            }
            Levels::Texts(texts) => {
                Levels::Texts(used_levels.iter().map(|&level| texts.get(level)).collect())
            }
        };
        let codes = with_codes!(&self.codes, |codes| Codes::new(
            used_levels.len(),
            rows.iter().map(|&row| new_codes[codes[row] as usize])
        ));
        Self { levels, codes }
    }
}

#[inline(always)]
fn is_in_range<T: Ord>(code: T, (min, max): (T, T)) -> bool {
    (min <= code) & (code <= max)
}
