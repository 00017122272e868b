//! Interning: builds a column in which each distinct value is stored, and later parsed, only once.
//!
//! A column with few repeated values switches to plain encoding, which stores one item for each row.

use std::borrow::Borrow;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::block_dictionary::{HASHED_KEY_BIT, compute_text_key, encode_block};
use super::radix::KeyedIndex;
use super::raw_column::{Dictionary, RawColumn, TextList, remap_bytes};
use super::{Codes, with_codes};

/// The list in which an [`Interner`] stores its items.
pub(super) trait ItemStore: Default {
    type Item: ?Sized;

    /// A key that equal items share.
    fn key(item: &Self::Item) -> u64;
    /// Whether the item at `index` equals `item`, given that both have `key`.
    fn holds(&self, index: usize, key: u64, item: &Self::Item) -> bool;
    fn item(&self, index: usize) -> &Self::Item;
    fn add(&mut self, item: &Self::Item);
    fn count(&self) -> usize;
}

impl ItemStore for TextList {
    type Item = str;

    #[inline(always)]
    fn key(text: &str) -> u64 {
        compute_text_key(text.as_bytes())
    }

    #[inline(always)]
    fn holds(&self, index: usize, key: u64, text: &str) -> bool {
        key & HASHED_KEY_BIT == 0 || self.get(index) == text
    }

    fn item(&self, index: usize) -> &str {
        self.get(index)
    }

    #[inline(always)]
    fn add(&mut self, text: &str) {
        self.push(text);
    }

    #[inline(always)]
    fn count(&self) -> usize {
        self.len()
    }
}

impl ItemStore for Vec<u64> {
    type Item = u64;

    #[inline(always)]
    fn key(word: &u64) -> u64 {
        *word
    }

    #[inline(always)]
    fn holds(&self, _: usize, _: u64, _: &u64) -> bool {
        true
    }

    fn item(&self, index: usize) -> &u64 {
        &self[index]
    }

    #[inline(always)]
    fn add(&mut self, word: &u64) {
        self.push(*word);
    }

    #[inline(always)]
    fn count(&self) -> usize {
        self.len()
    }
}

/// Grows `codes` by a factor of 1.25, because doubling every column at once could exceed a memory limit.
#[inline(always)]
fn reserve_codes<T>(codes: &mut Vec<T>, additional: usize) {
    if codes.capacity() - codes.len() < additional {
        codes.reserve_exact(additional + 64 + codes.len() / 4);
    }
}

/// Builds a column row by row.
pub(super) struct Interner<S = TextList> {
    items: S,
    /// Maps a key to an index into `items`. `None` in plain encoding.
    hash_index: Option<HashTable<KeyedIndex>>,
    hasher: RandomState,
    codes: Codes,
    expected_row_count: usize,
    /// The item count at which [`Self::choose_encoding`] next runs.
    next_checkpoint: usize,
}

impl<S: ItemStore> Interner<S> {
    /// `expected_row_count` is an estimate, which affects only speed and memory.
    pub fn new(expected_row_count: usize) -> Self {
        Self {
            items: S::default(),
            hash_index: Some(HashTable::new()),
            hasher: RandomState::default(),
            codes: Codes::U8(Vec::new()),
            expected_row_count,
            next_checkpoint: 128,
        }
    }

    /// The stored items.
    #[cfg(feature = "arrow")]
    pub fn stored_items(&self) -> &S {
        &self.items
    }

    /// The code of `item`, which is stored if it is new. Widens `codes` if that code needs it.
    #[inline(always)]
    fn intern(&mut self, item: &S::Item) -> u32 {
        let (key, next_code) = (S::key(item), self.items.count() as u32);
        if let Some(hash_index) = &mut self.hash_index {
            let hash = self.hasher.hash_one(key);
            let is_match =
                |&entry: &KeyedIndex| entry.key == key && self.items.holds(entry.index as usize, key, item);
            if let Some(entry) = hash_index.find(hash, is_match) {
                return entry.index;
            }
            let entry = KeyedIndex { key, index: next_code };
            hash_index.insert_unique(hash, entry, |entry| self.hasher.hash_one(entry.key));
            if next_code == 0x100 || next_code == 0x1_0000 {
                self.codes = with_codes!(&self.codes, |codes| {
                    Codes::new(next_code as usize, codes.iter().map(|&code| u32::from(code)))
                });
            }
        }
        self.items.add(item);
        next_code
    }

    /// Adds a row.
    #[inline(always)]
    pub fn push(&mut self, item: &S::Item) {
        if self.hash_index.is_some() {
            let code = self.intern(item);
            with_codes!(&mut self.codes, |codes| {
                reserve_codes(codes, 1);
                codes.push(code as _)
            });
        } else {
            self.items.add(item);
        }
        if self.items.count() >= self.next_checkpoint {
            self.choose_encoding();
        }
    }

    /// Adds a row for each of `block_codes`, which are indices into `values`. Each value must occur in some row.
    pub fn push_encoded_block<T: Borrow<S::Item>>(&mut self, values: &[T], block_codes: &[u8]) {
        if self.hash_index.is_none() {
            return block_codes.iter().for_each(|&code| self.push(values[usize::from(code)].borrow()));
        }
        let value_codes: Vec<u32> = values.iter().map(|value| self.intern(value.borrow())).collect();
        with_codes!(&mut self.codes, |codes| reserve_codes(codes, block_codes.len()));
        if let Codes::U8(codes) = &mut self.codes {
            let start = codes.len();
            codes.extend_from_slice(block_codes);
            return remap_bytes(&mut codes[start..], &value_codes);
        }
        let row_codes = block_codes.iter().map(|&code| value_codes[usize::from(code)]);
        with_codes!(&mut self.codes, |codes| row_codes.for_each(|code| codes.push(code as _)));
    }

    /// Switches to plain encoding if few values repeat, or back to dictionary encoding if many now do.
    #[cold]
    fn choose_encoding(&mut self) {
        let item_count = self.items.count();
        self.next_checkpoint = 2 * item_count;
        let row_count = self.expected_row_count.max(item_count);
        // Birthday estimate: n draws from v values give about n²/2v repeats. A dictionary gains if v < row_count / 4.
        let is_low_cardinality = |draw_count: usize, repeat_count: usize| {
            (repeat_count + 1) as u128 * row_count as u128 > 2 * (draw_count as u128).pow(2)
        };
        if self.hash_index.is_some() {
            let repeat_count = self.codes.len() - item_count;
            if !is_low_cardinality(item_count, repeat_count) && repeat_count < item_count {
                let mut items = S::default();
                (0..self.codes.len())
                    .for_each(|row| items.add(self.items.item(self.codes.get(row) as usize)));
                let next_checkpoint = 4 * self.next_checkpoint;
                *self = Self { items, hash_index: None, next_checkpoint, ..Self::new(row_count) };
            }
        } else if item_count >= 1 << 18 {
            let (sample_size, mut rng) = (8 * row_count.isqrt(), fastrand::Rng::with_seed(0));
            let stride = (item_count / sample_size).max(1);
            let sample_key =
                |start: usize| S::key(self.items.item(rng.usize(start..item_count.min(start + stride))));
            let mut keys: Vec<u64> = (0..item_count).step_by(stride).map(sample_key).collect();
            keys.sort_unstable();
            // Each repeated key counts once, so that one frequent value, such as the missing value, does not decide.
            let repeat_count = keys.chunk_by(|a, b| a == b).filter(|equal_keys| equal_keys.len() > 1).count();
            if is_low_cardinality(keys.len(), repeat_count) {
                let plain =
                    std::mem::replace(self, Self { next_checkpoint: usize::MAX, ..Self::new(row_count) });
                (0..item_count).for_each(|row| self.push(plain.items.item(row)));
            }
        }
    }

    /// The items, and each row's index into them. The indices are `None` in plain encoding.
    pub fn into_parts(mut self) -> (S, Option<Codes>) {
        with_codes!(&mut self.codes, |codes| codes.shrink_to_fit());
        (self.items, self.hash_index.map(|_| self.codes))
    }
}

impl Interner {
    /// Adds a row for each of `texts`.
    pub fn push_all(&mut self, texts: &TextList) {
        if self.hash_index.is_some() {
            return texts.iter().for_each(|text| self.push(text));
        }
        self.items.append(texts);
        if self.items.len() >= self.next_checkpoint {
            self.choose_encoding();
        }
    }

    /// Adds a block of `row_count` rows. `get_key(row)` must be the text key of `get_text(row)`.
    #[inline(always)]
    pub fn push_block<'a>(
        &mut self,
        row_count: usize,
        get_key: impl Fn(usize) -> u64,
        get_text: impl Fn(usize) -> &'a str,
    ) {
        match encode_block(row_count, get_key, |a, b| get_text(a) == get_text(b)) {
            Some(block) => {
                let values = Vec::from_iter(block.first_rows.iter().map(|&row| get_text(row as usize)));
                self.push_encoded_block(&values, &block.codes);
            }
            None => (0..row_count).for_each(|row| self.push(get_text(row))),
        }
    }

    /// The number of stored values, and their total length in bytes.
    pub fn get_stored_size(&self) -> (usize, usize) {
        (self.items.len(), self.items.byte_count())
    }

    pub fn finish(self) -> RawColumn {
        let (texts, codes) = self.into_parts();
        RawColumn { dictionary: Dictionary::Texts(texts.into()), codes }
    }
}

impl RawColumn {
    /// A column with one row for each of `numbers`. NaN is a missing value.
    pub fn from_numbers(expected_row_count: usize, numbers: impl Iterator<Item = f64>) -> Self {
        let mut interner = Interner::<Vec<u64>>::new(expected_row_count);
        numbers.for_each(|number| interner.push(&number.to_bits()));
        let (words, codes) = interner.into_parts();
        Self { dictionary: Dictionary::Numbers(words.into_iter().map(f64::from_bits).collect()), codes }
    }

    /// A column with one row for each of `cells`.
    pub fn from_cells(cells: impl ExactSizeIterator<Item = impl AsRef<str>>) -> Self {
        let mut interner: Interner = Interner::new(cells.len());
        cells.for_each(|cell| interner.push(cell.as_ref()));
        interner.finish()
    }
}
