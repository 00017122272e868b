//! An untyped, dictionary-encoded column: the raw values that occur in it, and a code for each row.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{dispatch, prelude::*, u8x16};

use super::{Codes, with_codes};
use crate::logic::{TimeKind, Value};

/// A list of strings in one buffer.
#[derive(Debug, Clone, Default)]
pub(crate) struct TextList {
    buffer: String,
    end_offsets: Vec<usize>,
}

impl TextList {
    pub fn with_capacity(text_count: usize, byte_count: usize) -> Self {
        Self { buffer: String::with_capacity(byte_count), end_offsets: Vec::with_capacity(text_count) }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.end_offsets.len()
    }

    /// The total length of the texts.
    pub fn byte_count(&self) -> usize {
        self.buffer.len()
    }

    /// Whether any text contains `byte`.
    pub fn contains_byte(&self, byte: u8) -> bool {
        memchr::memchr(byte, self.buffer.as_bytes()).is_some()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &str {
        &self.buffer[self.get_span(index)]
    }

    #[inline(always)]
    fn get_span(&self, index: usize) -> Range<usize> {
        index.checked_sub(1).map_or(0, |previous| self.end_offsets[previous])..self.end_offsets[index]
    }

    /// The length of the text at `index`, and the `N` bytes at its start offset. `None` if the buffer ends sooner.
    #[inline(always)]
    pub fn get_window<const N: usize>(&self, index: usize) -> Option<(usize, &[u8; N])> {
        let span = self.get_span(index);
        Some((span.len(), self.buffer.as_bytes()[span.start..].first_chunk()?))
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Applies `format_item` to each of `items`, in parallel.
    #[cfg(feature = "arrow")]
    pub fn from_formatted<T: Sync>(items: &[T], format_item: impl Fn(&T) -> String + Sync + Send) -> Self {
        use rayon::prelude::*;
        let chunks: Vec<Self> =
            items.par_chunks(1 << 14).map(|items| items.iter().map(&format_item).collect()).collect();
        let mut texts = Self::with_capacity(items.len(), chunks.iter().map(|chunk| chunk.buffer.len()).sum());
        chunks.iter().for_each(|chunk| texts.append(chunk));
        texts
    }

    #[inline]
    pub fn push(&mut self, text: &str) {
        self.buffer.push_str(text);
        self.end_offsets.push(self.buffer.len());
    }

    pub fn append(&mut self, other: &Self) {
        let start = self.buffer.len();
        self.buffer.push_str(&other.buffer);
        self.end_offsets.extend(other.end_offsets.iter().map(|end| start + end));
    }

    /// Adds `text` with its ASCII letters in lower case.
    pub fn push_lowercase(&mut self, text: &str) {
        let start = self.buffer.len();
        self.push(text);
        self.buffer[start..].make_ascii_lowercase();
    }
}

impl<T: AsRef<str>> FromIterator<T> for TextList {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut texts = Self::default();
        items.into_iter().for_each(|item| texts.push(item.as_ref()));
        texts
    }
}

/// The raw values of a column. An index into a dictionary is called an entry.
///
/// The variant states the type: only `Texts` is subject to inference, and a reader can override that for a column
/// in `RawTable::declared_attributes`.
#[derive(Debug, Clone)]
pub(super) enum Dictionary {
    /// Shared with the typed column if encoding changes none of them.
    Texts(Arc<TextList>),
    /// From a typed source, such as Parquet. NaN is a missing value.
    Numbers(Vec<f64>),
    /// Nanoseconds from a typed source. Build it with [`Self::from_times`].
    Times(TimeKind, Vec<Option<i128>>),
}

impl Dictionary {
    fn from_texts(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::Texts(Arc::new(texts.into_iter().collect()))
    }

    /// Dates, times of day or durations, each clamped to the range of `kind`. `None` is a missing value.
    pub fn from_times(kind: TimeKind, nanoseconds: impl IntoIterator<Item = Option<i128>>) -> Self {
        Self::Times(kind, nanoseconds.into_iter().map(|value| Some(kind.clamp(value?))).collect())
    }

    /// Appends the entries of `parts`. The result is text unless all parts that have a value are of one type.
    fn concat<'a>(parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let is_empty = |part: &Self| part.iter().all(|cell| cell.is_empty());
        let concat_typed = || {
            let mut combined = parts.clone().find(|part| !is_empty(part))?.select_entries(0..0);
            for part in parts.clone() {
                match (&mut combined, part) {
                    (Self::Numbers(all), Self::Numbers(numbers)) => all.extend(numbers),
                    (Self::Times(kind, all), Self::Times(other, times)) if kind == other => all.extend(times),
                    (Self::Numbers(all), _) if is_empty(part) => all.resize(all.len() + part.len(), f64::NAN),
                    (Self::Times(_, all), _) if is_empty(part) => all.resize(all.len() + part.len(), None),
                    _ => return None,
                }
            }
            Some(combined)
        };
        concat_typed().unwrap_or_else(|| Self::from_texts(parts.flat_map(Self::iter)))
    }

    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Texts(texts) => texts.len(),
            Self::Numbers(numbers) => numbers.len(),
            Self::Times(_, times) => times.len(),
        }
    }

    #[inline(always)]
    pub fn get(&self, entry: usize) -> Cow<'_, str> {
        match self {
            Self::Texts(texts) => texts.get(entry).into(),
            Self::Numbers(numbers) if numbers[entry].is_nan() => "".into(),
            Self::Numbers(numbers) => Value::Number(numbers[entry]).text().into_owned().into(),
            Self::Times(kind, times) => {
                times[entry].and_then(|time| kind.format(time)).unwrap_or_default().into()
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Cow<'_, str>> + Clone {
        (0..self.len()).map(|entry| self.get(entry))
    }

    fn select_entries(&self, entries: impl Iterator<Item = usize>) -> Self {
        match self {
            Self::Texts(texts) => Self::from_texts(entries.map(|entry| texts.get(entry))),
            Self::Numbers(numbers) => Self::Numbers(entries.map(|entry| numbers[entry]).collect()),
            Self::Times(kind, times) => Self::from_times(*kind, entries.map(|entry| times[entry])),
        }
    }
}

/// The cells of one untyped column. Every dictionary entry occurs in some row, and two entries may be equal.
#[derive(Debug, Clone)]
pub(super) struct RawColumn {
    pub dictionary: Dictionary,
    /// The dictionary entry of each row. `None` for plain encoding, in which entry `i` belongs to row `i`.
    pub codes: Option<Codes>,
}

impl RawColumn {
    /// A column of one row.
    pub fn from_cell(cell: &str) -> Self {
        Self { dictionary: Dictionary::from_texts([cell]), codes: None }
    }

    pub fn row_count(&self) -> usize {
        self.codes.as_ref().map_or(self.dictionary.len(), Codes::len)
    }

    /// The dictionary entry of `row`.
    #[inline]
    pub fn get_entry(&self, row: usize) -> usize {
        self.codes.as_ref().map_or(row, |codes| codes.get(row) as usize)
    }

    #[inline]
    pub fn get(&self, row: usize) -> Cow<'_, str> {
        self.dictionary.get(self.get_entry(row))
    }

    pub fn find_first_row(&self, entry: usize) -> usize {
        (0..self.row_count()).find(|&row| self.get_entry(row) == entry).unwrap_or(0)
    }

    pub fn count_rows_per_entry(&self) -> Vec<u32> {
        let Some(codes) = &self.codes else { return vec![1; self.row_count()] };
        let mut row_counts = vec![0; self.dictionary.len()];
        with_codes!(codes, |codes| codes.iter().for_each(|&code| row_counts[code as usize] += 1));
        row_counts
    }

    /// The column restricted to `rows`, which are ascending. Unused entries are dropped.
    pub fn select_rows(&self, rows: &[u32]) -> Self {
        const UNASSIGNED: u32 = u32::MAX;
        let entries = rows.iter().map(|&row| self.get_entry(row as usize));
        if self.codes.is_none() {
            return Self { dictionary: self.dictionary.select_entries(entries), codes: None };
        }
        let (mut used_entries, mut new_codes) = (Vec::new(), vec![UNASSIGNED; self.dictionary.len()]);
        let assign_code = |entry: usize| {
            if new_codes[entry] == UNASSIGNED {
                new_codes[entry] = used_entries.len() as u32;
                used_entries.push(entry);
            }
            new_codes[entry]
        };
        let codes = Codes::new(self.dictionary.len().saturating_sub(1), entries.map(assign_code));
        Self { dictionary: self.dictionary.select_entries(used_entries.into_iter()), codes: Some(codes) }
    }

    /// Concatenates the rows of `parts`. Their dictionaries are appended without deduplication.
    pub fn concat(parts: &[Self]) -> Self {
        let dictionary = Dictionary::concat(parts.iter().map(|part| &part.dictionary));
        let mut entry_count = 0;
        let codes = parts.iter().flat_map(|part| {
            let offset = entry_count;
            entry_count += part.dictionary.len();
            (0..part.row_count()).map(move |row| (offset + part.get_entry(row)) as u32)
        });
        Self { codes: Some(Codes::new(dictionary.len().saturating_sub(1), codes)), dictionary }
    }

    /// The column with an empty cell inserted before each of the rows in `positions`, which are ascending.
    pub fn with_empty_rows(&self, positions: &[u32]) -> Self {
        let dictionary = Dictionary::concat([&self.dictionary, &Dictionary::from_texts([""])].into_iter());
        let (empty_code, mut start) = (dictionary.len() as u32 - 1, 0);
        let mut codes = Vec::with_capacity(self.row_count() + positions.len());
        for end in positions.iter().map(|&position| position as usize).chain([self.row_count()]) {
            codes.extend((std::mem::replace(&mut start, end)..end).map(|row| self.get_entry(row) as u32));
            codes.push(empty_code);
        }
        codes.pop();
        Self { codes: Some(Codes::new(empty_code as usize, codes.into_iter())), dictionary }
    }
}

/// Maps each row's entry to `new_codes[entry]`, which is at most `max_code`. Reuses owned memory where it can.
pub(super) fn remap_codes(
    row_entries: Option<Cow<'_, Codes>>,
    new_codes: Vec<u32>,
    max_code: usize,
) -> Codes {
    match row_entries {
        None if max_code > 0xffff => Codes::U32(new_codes),
        None => Codes::new(max_code, new_codes.into_iter()),
        Some(entries) if max_code <= 0xff && matches!(*entries, Codes::U8(_)) => {
            let mut codes = entries.into_owned();
            if let Codes::U8(bytes) = &mut codes {
                remap_bytes(bytes, &new_codes);
            }
            codes
        }
        Some(entries) => with_codes!(&*entries, |entries| {
            Codes::new(max_code, entries.iter().map(|&entry| new_codes[entry as usize]))
        }),
    }
}

/// Replaces each byte `b` by `new_codes[b]`, which must fit a byte. Up to 16 codes use a SIMD shuffle.
pub(super) fn remap_bytes(bytes: &mut [u8], new_codes: &[u32]) {
    let mut lookup_table = [0; 256];
    lookup_table.iter_mut().zip(new_codes).for_each(|(element, &code)| *element = code as u8);
    let (vectors, remainder) =
        if new_codes.len() <= 16 { bytes.as_chunks_mut::<16>() } else { (&mut [][..], bytes) };
    dispatch!(crate::bits::get_simd_level(), simd => {
        let lookup_vector = u8x16::from_slice(simd, &lookup_table[..16]);
        for vector in vectors {
            lookup_vector.swizzle_dyn(u8x16::from_slice(simd, vector)).store_slice(vector);
        }
    });
    remainder.iter_mut().for_each(|byte| *byte = lookup_table[usize::from(*byte)]);
}
