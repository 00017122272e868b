//! Order-preserving encoding: maps each dictionary entry of a raw column to the rank of its typed value.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use foldhash::HashMap;

use super::column::OrderedTexts;
use super::column_view::RawColumnView;
use super::keywords::is_missing_ordered_cell;
use super::parse::ParsedValues;
use super::rank::{rank_dates, rank_keys, rank_numbers, rank_texts};
use super::raw_column::{Dictionary, TextList, remap_codes};
use super::{Codes, Column, Levels, MISSING_CODE};
use crate::logic::version::Version;
use crate::logic::{Attribute, DateResolution, Scale, TimeKind, ValueKey, date, parse_boolean};
use crate::{Error, Result};

/// A column's distinct values in ascending order, and the code of each dictionary entry.
pub(super) struct ColumnEncoding {
    levels: Levels,
    entry_codes: Vec<u32>,
}

impl ColumnEncoding {
    /// Encodes `column` with the type of `attribute`. `values` are reused if they are of that type.
    pub fn new(column: RawColumnView, attribute: &Attribute, values: ParsedValues) -> Result<Self> {
        let values = match (values, &attribute.scale) {
            (values @ ParsedValues::Numbers(..), Scale::Number) => values,
            (values @ ParsedValues::Times(kind, ..), scale) if TimeKind::from_scale(scale) == Some(kind) => {
                values
            }
            (_, scale) => column.parse_values(scale, &attribute.format)?,
        };
        let encoding = match (values, &attribute.scale) {
            (ParsedValues::Numbers(numbers, _), _) => {
                let (levels, entry_codes) = rank_numbers(&numbers);
                Self { levels: Levels::Numbers(levels), entry_codes }
            }
            (ParsedValues::Times(TimeKind::Date, dates, day_first), scale) => {
                // The stored text must parse back with the attribute's date order, and be a whole day only if
                // the attribute's values are.
                let has_same_order = day_first.is_none_or(|day_first| *scale == Scale::Date { day_first });
                let format_entry = |entry: usize| {
                    let (text, date) = (column.get_text(entry)?, dates[entry]?);
                    let formatted = match (attribute.resolution, date::has_time_of_day(&text)) {
                        (None, _)
                        | (Some(DateResolution::Day), false)
                        | (Some(DateResolution::Instant), true)
                            if has_same_order =>
                        {
                            return Some(text);
                        }
                        (Some(DateResolution::Instant), _) => date::format_instant(date),
                        _ => date::format_iso(date),
                    };
                    formatted.map(Cow::Owned)
                };
                Self::from_ranks(column, rank_dates(&dates), format_entry)
            }
            (ParsedValues::Times(kind, times, _), _) => {
                Self::from_ranks(column, rank_dates(&times), |entry| {
                    kind.format(times[entry]?).map(Cow::Owned)
                })
            }
            (_, Scale::Version) => {
                let versions = column.require_valid(column.parse_entries(Version::parse), "a version")?;
                Self::from_ranks(column, rank_keys(versions), |entry| column.get_text(entry))
            }
            (_, Scale::Ranked) => Self::encode_ordinal(column, attribute)?,
            _ => Self::encode_nominal(column, attribute),
        };
        encoding.check_domain(column, attribute)?;
        Ok(encoding)
    }

    /// Ranks the entries by their index in `attribute.declared`.
    fn encode_ordinal(column: RawColumnView, attribute: &Attribute) -> Result<Self> {
        let declared = attribute.declared.iter().flatten().enumerate();
        let indices: HashMap<String, usize> =
            declared.map(|(index, value)| (attribute.normalize_text(&value.text()), index)).collect();
        let find_index = |entry| {
            let Some(text) = column.get_text(entry) else { return Ok(None) };
            match indices.get(&attribute.normalize_text(&text)) {
                None if !is_missing_ordered_cell(&text) => Err(build_domain_error(column, entry, attribute)),
                index => Ok(index),
            }
        };
        let keys = (0..column.entry_count()).map(find_index).collect::<Result<Vec<_>>>()?;
        Ok(Self::from_ranks(column, rank_keys(keys), |entry| column.get_text(entry)))
    }

    /// Ranks the entries by their case-folded text.
    fn encode_nominal(column: RawColumnView, attribute: &Attribute) -> Self {
        let format_entry = |entry| respell_nominal(column.get_text(entry)?, attribute);
        let mut folded_texts = TextList::default();
        for text in (0..column.entry_count()).map(|entry| format_entry(entry).unwrap_or_default()) {
            // Equivalent to `Attribute::normalize_text`, without an allocation for each value.
            if text.len() > 1 && text.is_ascii() && !attribute.case_sensitive {
                folded_texts.push_lowercase(&text)
            } else {
                folded_texts.push(&attribute.normalize_text(&text))
            }
        }
        Self::from_ranks(column, rank_texts(&folded_texts), format_entry)
    }

    /// The encoding with these `entry_codes`. Each value's text is `format_entry` of its most frequent entry.
    fn from_ranks<'a>(
        column: RawColumnView,
        entry_codes: Vec<u32>,
        format_entry: impl Fn(usize) -> Option<Cow<'a, str>>,
    ) -> Self {
        const UNSET: u32 = u32::MAX;
        let entries = || 0..entry_codes.len();
        let is_unchanged =
            |texts: &TextList, entry| format_entry(entry).is_none_or(|text| text == texts.get(entry));
        let texts = match &column.cells.dictionary {
            Dictionary::Texts(texts) if entries().all(|entry| is_unchanged(texts, entry)) => texts.clone(),
            _ => Arc::new(entries().map(|entry| format_entry(entry).unwrap_or_default()).collect()),
        };
        // The entry that represents each code.
        let mut order = vec![UNSET; entry_codes.iter().max().map_or(0, |&max_code| max_code as usize)];
        // The entries of each code whose texts are not all equal.
        let mut variants: HashMap<u32, Vec<usize>> = HashMap::default();
        let non_missing =
            || entry_codes.iter().copied().enumerate().filter(|&(_, code)| code != MISSING_CODE);
        for (entry, code) in non_missing() {
            match &mut order[code as usize - 1] {
                first @ &mut UNSET => *first = entry as u32,
                first if texts.get(*first as usize) != texts.get(entry) => {
                    drop(variants.insert(code, Vec::new()))
                }
                _ => {}
            }
        }
        for (entry, code) in non_missing() {
            if let Some(entries) = variants.get_mut(&code) {
                entries.push(entry);
            }
        }
        let row_counts = OnceCell::new();
        for (code, entries) in variants {
            order[code as usize - 1] = column.find_most_frequent_entry(&entries, &row_counts) as u32;
        }
        Self { levels: Levels::Texts(OrderedTexts { texts, order }), entry_codes }
    }

    /// Fails if a value is outside the declared values or range of `attribute`.
    fn check_domain(&self, column: RawColumnView, attribute: &Attribute) -> Result<()> {
        if !attribute.is_closed() {
            return Ok(());
        }
        let declared_values = attribute.declared.iter().flatten();
        let mut declared_keys =
            declared_values.map(|value| attribute.compute_key(value)).collect::<Result<Vec<_>>>()?;
        declared_keys.sort_unstable();
        let is_in_domain = |key: ValueKey| match (&key, attribute.range) {
            (ValueKey::Number(number), Some((min, max))) => {
                number.fract() == 0.0 && (min as f64..=max as f64).contains(number)
            }
            _ => declared_keys.binary_search(&key).is_ok(),
        };
        let is_valid_level: Vec<bool> = match &self.levels {
            Levels::Numbers(numbers) => {
                numbers.iter().map(|&number| is_in_domain(ValueKey::Number(number))).collect()
            }
            Levels::Texts(texts) => {
                texts.iter().map(|text| attribute.parse_key(text).is_ok_and(is_in_domain)).collect()
            }
        };
        let invalid_entry = self
            .entry_codes
            .iter()
            .position(|&code| code != MISSING_CODE && !is_valid_level[code as usize - 1]);
        invalid_entry.map_or(Ok(()), |entry| Err(build_domain_error(column, entry, attribute)))
    }

    /// The typed column. `row_entries` has the dictionary entry of each row, or is `None` for plain encoding.
    pub fn into_column(self, row_entries: Option<Cow<'_, Codes>>) -> Column {
        let max_code = self.levels.len();
        Column { levels: self.levels, codes: remap_codes(row_entries, self.entry_codes, max_code) }
    }
}

fn build_domain_error(column: RawColumnView, entry: usize, attribute: &Attribute) -> Error {
    attribute
        .build_undeclared_value_error(&column.get_text(entry).unwrap_or_default())
        .at(column.locate_entry(entry))
}

/// `text` as `attribute` spells the same truth value or number. `None` for a missing value.
fn respell_nominal<'a>(text: Cow<'a, str>, attribute: &'a Attribute) -> Option<Cow<'a, str>> {
    let respelled = match (&attribute.scale, attribute.format.number_spelling) {
        (Scale::YesNo { .. }, _) if is_missing_ordered_cell(&text) => return None,
        (Scale::YesNo { yes, no }, _) => {
            parse_boolean(&text).map(|is_true| if is_true { yes } else { no }.into())
        }
        (_, Some(spelling)) if !attribute.is_closed() => spelling.respell(&text).map(Cow::Owned),
        _ => None,
    };
    Some(respelled.unwrap_or(text))
}
