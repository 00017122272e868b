//! Dictionary-encodes the Arrow arrays of one column.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, GenericStringArray, OffsetSizeTrait};
use arrow_schema::{DataType, Field};

use super::format::{get_string, write_value};
use super::period::Frequency;
use super::words::{WordEncoder, WordType, decode_words, select_encoding};
use crate::logic::{Attribute, Scale};
use crate::table::block_dictionary::{
    MAX_INLINE_KEY_BYTES, compute_span_key, compute_text_key, encode_block, pack_inline_key,
};
use crate::table::infer::build_closed_attribute;
use crate::table::intern::Interner;
use crate::table::raw_column::RawColumn;
use crate::table::read::stated_types::{convert_number_literals, declare_string_column};
use crate::{Error, Result};

/// The number of rows converted at a time, so that the intermediate buffers stay in the CPU cache.
pub(super) const SLICE_ROW_COUNT: usize = 8192;

/// A finished column.
pub(super) struct ArrowColumn {
    pub name: String,
    pub cells: RawColumn,
    pub declared_attribute: Option<Attribute>,
}

/// Accumulates the arrays of one column.
pub(super) struct ArrowColumnBuilder<'a> {
    field: &'a Field,
    values: ValueInterner,
    /// The longest dictionary of the arrays so far, if the column is categorical.
    categories: Option<ArrayRef>,
}

enum ValueInterner {
    Words { interner: Interner<Vec<u64>>, word_type: WordType, encode: WordEncoder },
    Strings(Interner),
}

impl<'a> ArrowColumnBuilder<'a> {
    pub fn new(field: &'a Field, expected_row_count: usize) -> Self {
        let values = match select_encoding(field.data_type()) {
            Some((word_type, encode)) => ValueInterner::Words {
                interner: Interner::new(expected_row_count),
                word_type: Frequency::from_field(field).map_or(word_type, WordType::Period),
                encode,
            },
            None => ValueInterner::Strings(Interner::new(expected_row_count)),
        };
        Self { field, values, categories: None }
    }

    /// The number of stored values, and the total bytes of their text.
    pub fn get_stored_size(&self) -> (usize, usize) {
        match &self.values {
            ValueInterner::Words { interner, .. } => (interner.stored_items().len(), 0),
            ValueInterner::Strings(interner) => interner.get_stored_size(),
        }
    }

    pub fn append_array(&mut self, array: &dyn Array) -> Result<()> {
        let categories = array.as_any_dictionary_opt().map(|dictionary| dictionary.values());
        if categories.map(|new| new.len()) > self.categories.as_ref().map(|old| old.len()) {
            self.categories = categories.cloned();
        }
        // Each slice encodes the whole dictionary again, so no slice is shorter than the dictionary.
        let slice_length = match (&self.values, categories) {
            (ValueInterner::Words { .. }, Some(categories)) => SLICE_ROW_COUNT.max(categories.len()),
            _ => SLICE_ROW_COUNT,
        };
        for start in (0..array.len()).step_by(slice_length) {
            let slice = array.slice(start, slice_length.min(array.len() - start));
            match &mut self.values {
                ValueInterner::Words { interner, encode, .. } => intern_words(interner, &encode(&slice)),
                ValueInterner::Strings(interner) => intern_as_strings(interner, &slice)?,
            }
        }
        Ok(())
    }

    pub fn finish(self) -> ArrowColumn {
        let name = self.field.name().clone();
        let mut declared_attribute = self.build_categorical_attribute();
        let cells = match self.values {
            ValueInterner::Words { interner, word_type, .. } => {
                let (words, codes) = interner.into_parts();
                RawColumn { dictionary: decode_words(words, word_type), codes }
            }
            ValueInterner::Strings(interner) if get_value_type(self.field.data_type()).is_numeric() => {
                convert_number_literals(interner.finish())
            }
            ValueInterner::Strings(interner) => {
                let cells = interner.finish();
                declared_attribute = declared_attribute.or_else(|| declare_string_column(&name, &cells));
                cells
            }
        };
        ArrowColumn { name, cells, declared_attribute }
    }

    /// The attribute of a categorical column whose type cannot be inferred: unordered numbers, or ordered strings.
    fn build_categorical_attribute(&self) -> Option<Attribute> {
        let (field, values) = (self.field, self.categories.as_ref()?);
        // Polars marks every enum as ordered.
        let is_ordered = field.dict_is_ordered() == Some(true)
            && !field.metadata().keys().any(|key| key.starts_with("_PL_ENUM"));
        if !is_ordered {
            return values.data_type().is_numeric().then(|| Attribute::new(field.name(), Scale::Text));
        }
        values.data_type().is_string().then(|| {
            let valid_indices = (0..values.len()).filter(|&index| values.is_valid(index));
            let categories: Vec<&str> = valid_indices.map(|index| get_string(values, index)).collect();
            Attribute { scale: Scale::Ranked, ..build_closed_attribute(field.name(), &categories) }
        })
    }
}

/// The type of the values of an array that may be dictionary-encoded or run-end encoded.
fn get_value_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, value_type) => value_type,
        DataType::RunEndEncoded(_, values) => values.data_type(),
        _ => data_type,
    }
}

fn intern_words(interner: &mut Interner<Vec<u64>>, words: &[u64]) {
    match encode_block(words.len(), |row| words[row], |_, _| true) {
        Some(dictionary) => {
            let distinct_words = Vec::from_iter(dictionary.first_rows.iter().map(|&row| words[row as usize]));
            interner.push_encoded_block(&distinct_words, &dictionary.codes);
        }
        None => words.iter().for_each(|word| interner.push(word)),
    }
}

fn intern_as_strings(interner: &mut Interner, array: &dyn Array) -> Result<()> {
    match array.data_type() {
        DataType::Utf8 => intern_string_array(interner, array.as_string::<i32>()),
        DataType::LargeUtf8 => intern_string_array(interner, array.as_string::<i64>()),
        DataType::Utf8View => {
            let array = array.as_string_view();
            // The low 32 bits of a view are the length. A short string follows inline.
            let get_key = |row: usize| match array.views()[row] {
                view if view as u32 as usize <= MAX_INLINE_KEY_BYTES => {
                    pack_inline_key((view >> 32) as u64, view as u32 as usize)
                }
                _ => compute_text_key(array.value(row).as_bytes()),
            };
            intern_with_keys(interner, array, get_key, |row| array.value(row));
        }
        DataType::Dictionary(_, value_type)
            if value_type.is_string() && !array.as_any_dictionary().values().is_empty() =>
        {
            let dictionary = array.as_any_dictionary();
            let (keys, values) = (dictionary.normalized_keys(), dictionary.values());
            let get_text =
                |row: usize| if values.is_null(keys[row]) { "" } else { get_string(values, keys[row]) };
            intern_with_keys(interner, array, |row| keys[row] as u64 + 1, get_text);
        }
        data_type => {
            let mut text = String::new();
            for row in 0..array.len() {
                text.clear();
                write_value(&mut text, array, row)
                    .map_err(|_| Error::input(format!("a value of type {data_type} is out of range")))?;
                interner.push(&text);
            }
        }
    }
    Ok(())
}

fn intern_string_array<Offset: OffsetSizeTrait>(interner: &mut Interner, array: &GenericStringArray<Offset>) {
    let (bytes, offsets) = (array.value_data(), array.value_offsets());
    let get_key = |row: usize| compute_span_key(bytes, offsets[row].as_usize()..offsets[row + 1].as_usize());
    intern_with_keys(interner, array, get_key, |row| array.value(row));
}

/// Interns `get_text(row)` under the hash key `get_key(row)`. A null is the empty string, whose key is 0.
#[inline(always)]
fn intern_with_keys<'a>(
    interner: &mut Interner,
    array: &dyn Array,
    get_key: impl Fn(usize) -> u64,
    get_text: impl Fn(usize) -> &'a str,
) {
    let validity = array.nulls();
    let is_null = |row| validity.is_some_and(|validity| validity.is_null(row));
    interner.push_block(
        array.len(),
        |row| if is_null(row) { 0 } else { get_key(row) },
        |row| if is_null(row) { "" } else { get_text(row) },
    );
}
