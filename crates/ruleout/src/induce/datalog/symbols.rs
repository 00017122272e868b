//! Interned constants. Each is stored as its canonical Prolog text, so equal texts are equal terms.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

pub(crate) type Symbol = u32;

const PREFIX_LENGTH: usize = 8;

/// A symbol with its hash and first bytes, so that growth and the lookup of a short text cause no further cache miss.
#[derive(Clone)]
struct Slot {
    prefix: u64,
    hash: u32,
    symbol: Symbol,
}

#[derive(Clone)]
pub(crate) struct SymbolTable {
    text: String,
    /// The start of each symbol in `text`, and the end of the last.
    offsets: Vec<usize>,
    /// The numeric value of each symbol, or NaN.
    numbers: Vec<f64>,
    table: HashTable<Slot>,
    hasher: RandomState,
}

impl Default for SymbolTable {
    fn default() -> Self {
        let (table, hasher) = (HashTable::new(), RandomState::default());
        Self { text: String::new(), offsets: vec![0], numbers: Vec::new(), table, hasher }
    }
}

fn widen_hash(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl SymbolTable {
    pub fn intern(&mut self, canonical_text: &str) -> Symbol {
        let Self { text, offsets, numbers, table, hasher } = self;
        let hash = hasher.hash_one(canonical_text.as_bytes()) as u32;
        let bytes = canonical_text.as_bytes();
        // Canonical text has no NUL, so the prefix identifies a shorter text.
        let prefix = bytes.iter().take(PREFIX_LENGTH).fold(0, |prefix, &byte| prefix << 8 | u64::from(byte));
        let is_match = |slot: &Slot| {
            let get_bytes =
                || &text.as_bytes()[offsets[slot.symbol as usize]..offsets[slot.symbol as usize + 1]];
            (slot.hash, slot.prefix) == (hash, prefix)
                && (bytes.len() < PREFIX_LENGTH || get_bytes() == bytes)
        };
        match table.entry(widen_hash(hash), is_match, |slot| widen_hash(slot.hash)) {
            Entry::Occupied(entry) => entry.get().symbol,
            Entry::Vacant(entry) => {
                let symbol = numbers.len() as Symbol;
                entry.insert(Slot { prefix, hash, symbol });
                text.push_str(canonical_text);
                offsets.push(text.len());
                let is_number = matches!(canonical_text.as_bytes(), [b'0'..=b'9' | b'-', ..]);
                numbers.push(if is_number { canonical_text.parse().unwrap_or(f64::NAN) } else { f64::NAN });
                symbol
            }
        }
    }

    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    pub fn get_text(&self, symbol: Symbol) -> &str {
        &self.text[self.offsets[symbol as usize]..self.offsets[symbol as usize + 1]]
    }

    /// The numeric value of `symbol`, or NaN, which fails every comparison.
    #[inline(always)]
    pub fn get_number(&self, symbol: Symbol) -> f64 {
        self.numbers[symbol as usize]
    }
}
