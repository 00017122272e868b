//! 64-bit keys for strings, and dictionary encoding of a block of rows with at most 256 distinct values.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

/// The longest text that is packed into its key and not hashed.
pub(super) const MAX_INLINE_KEY_BYTES: usize = 7;
/// Set in a key that is a hash, for which equal keys do not imply equal texts.
pub(super) const HASHED_KEY_BIT: u64 = 1 << 63;

/// The key of the first `length` bytes of the little-endian `word`. `length` is at most 7.
#[inline(always)]
pub(super) fn pack_inline_key(word: u64, length: usize) -> u64 {
    word & ((1 << (8 * length)) - 1) | (length as u64) << 56
}

/// The key of `text`. Equal texts have equal keys.
#[inline(always)]
pub(super) fn compute_text_key(text: &[u8]) -> u64 {
    let word = match *text {
        [] => 0,
        [a] => u64::from(a),
        [a, b] => u64::from(u16::from_le_bytes([a, b])),
        [a, b, c] => u64::from(u32::from_le_bytes([a, b, c, 0])),
        [a, b, c, d, ..] if text.len() <= MAX_INLINE_KEY_BYTES => {
            let last_four = text.last_chunk().map_or(0, |&bytes| u32::from_le_bytes(bytes));
            u64::from(u32::from_le_bytes([a, b, c, d])) | u64::from(last_four) << (8 * (text.len() - 4))
        }
        _ => return FixedState::default().hash_one(text) | HASHED_KEY_BIT,
    };
    pack_inline_key(word, text.len())
}

/// The key of `buffer[span]`. An inline key takes one 8-byte load, with no branch on the exact length.
#[inline(always)]
pub(super) fn compute_span_key(buffer: &[u8], span: std::ops::Range<usize>) -> u64 {
    match (span.end - span.start, buffer.get(span.start..span.start + 8).and_then(<[u8]>::first_chunk)) {
        (length @ ..=MAX_INLINE_KEY_BYTES, Some(&word)) => pack_inline_key(u64::from_le_bytes(word), length),
        _ => compute_text_key(&buffer[span]),
    }
}

/// The dictionary encoding of one block of a column.
pub(super) struct BlockDictionary {
    /// The first row of each distinct value.
    pub first_rows: Vec<u32>,
    /// For each row, an index into `first_rows`.
    pub codes: Vec<u8>,
}

/// Below this many rows, initialising the hash table costs more than it saves.
const MIN_BLOCK_ROWS: usize = 32;

/// Dictionary-encodes `row_count` rows. `None` if they are too few, or have more than 256 distinct values.
///
/// `are_equal(a, b)` compares two rows with the same hashed key. Nearly every cell of a large table goes
/// through this loop, so the hash table fits the L1 cache and the common case is one comparison.
#[inline(always)]
pub(super) fn encode_block(
    row_count: usize,
    get_key: impl Fn(usize) -> u64,
    are_equal: impl Fn(usize, usize) -> bool,
) -> Option<BlockDictionary> {
    if row_count < MIN_BLOCK_ROWS {
        return None;
    }
    let mut table =
        LinearProbingTable { keys: [0; BUCKET_COUNT], codes: [VACANT; BUCKET_COUNT], first_rows: Vec::new() };
    // Key 0 hashes to bucket 0, and must not match it while it is vacant. Key 1 hashes to another bucket.
    table.keys[0] = 1;
    let mut codes = vec![0; row_count];
    for (row, code) in codes.iter_mut().enumerate() {
        let key = get_key(row);
        // Fibonacci hashing.
        let bucket = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - BUCKET_COUNT.ilog2())) as usize;
        *code = if table.keys[bucket] == key && key & HASHED_KEY_BIT == 0 {
            table.codes[bucket] as u8
        } else {
            table.find_or_insert(bucket, key, row, &are_equal)?
        };
    }
    Some(BlockDictionary { first_rows: table.first_rows, codes })
}

const BUCKET_COUNT: usize = 1024;
const VACANT: u16 = u16::MAX;

struct LinearProbingTable {
    keys: [u64; BUCKET_COUNT],
    codes: [u16; BUCKET_COUNT],
    first_rows: Vec<u32>,
}

impl LinearProbingTable {
    /// The code of the value in `row`, probing from `bucket`. `None` if a new code would not fit a byte.
    #[inline(never)]
    fn find_or_insert(
        &mut self,
        mut bucket: usize,
        key: u64,
        row: usize,
        are_equal: &impl Fn(usize, usize) -> bool,
    ) -> Option<u8> {
        while self.codes[bucket] != VACANT {
            let code = self.codes[bucket];
            if self.keys[bucket] == key
                && (key & HASHED_KEY_BIT == 0 || are_equal(self.first_rows[usize::from(code)] as usize, row))
            {
                return Some(code as u8);
            }
            bucket = (bucket + 1) % BUCKET_COUNT;
        }
        let code = u8::try_from(self.first_rows.len()).ok()?;
        (self.keys[bucket], self.codes[bucket]) = (key, code.into());
        self.first_rows.push(row as u32);
        Some(code)
    }
}
