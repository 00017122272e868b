//! Indexes from keys to rows, for joins. A key is a fixed-length tuple of dictionary codes.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

/// A direct-address table may be this large however few of its slots are used, if it has 1 row for each 32.
const MAX_SPARSE_SLOT_COUNT: u64 = 1 << 22;

/// A set of tuples of one length, numbered in insertion order.
#[derive(Clone, Default)]
pub(crate) struct TupleSet {
    arity: usize,
    codes: Vec<u32>,
    table: HashTable<u32>,
    hasher: RandomState,
}

#[inline(always)]
fn hash_tuple(hasher: &RandomState, tuple: &[u32]) -> u64 {
    let mut state = hasher.build_hasher();
    tuple.iter().for_each(|&code| state.write_u32(code));
    state.finish()
}

/// Slice equality without the call of `memcmp`, which is slower on short tuples.
#[inline(always)]
fn starts_with(codes: &[u32], tuple: &[u32]) -> bool {
    tuple.iter().zip(codes).all(|(left, right)| left == right)
}

impl TupleSet {
    pub fn new(arity: usize) -> Self {
        Self::with_capacity(arity, 0)
    }

    pub fn with_capacity(arity: usize, capacity: usize) -> Self {
        let codes = Vec::with_capacity(arity * capacity);
        Self { arity, codes, table: HashTable::with_capacity(capacity), hasher: RandomState::default() }
    }

    pub fn arity(&self) -> usize {
        self.arity
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &[u32] {
        &self.codes[index * self.arity..][..self.arity]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        (0..self.len()).map(|index| self.get(index))
    }

    #[inline(always)]
    pub fn find(&self, tuple: &[u32]) -> Option<usize> {
        let is_match = |&index: &u32| starts_with(&self.codes[index as usize * self.arity..], tuple);
        self.table.find(hash_tuple(&self.hasher, tuple), is_match).map(|&index| index as usize)
    }

    /// Returns the index of `tuple`, and whether it is new.
    #[inline]
    pub fn insert(&mut self, tuple: &[u32]) -> (usize, bool) {
        let Self { arity, codes, table, hasher } = self;
        let next_index = table.len();
        let get_tuple = |index: u32| &codes[index as usize * *arity..][..*arity];
        let is_match = |&index: &u32| starts_with(get_tuple(index), tuple);
        match table.entry(hash_tuple(hasher, tuple), is_match, |&index| hash_tuple(hasher, get_tuple(index)))
        {
            Entry::Occupied(entry) => (*entry.get() as usize, false),
            Entry::Vacant(entry) => {
                entry.insert(next_index as u32);
                codes.extend_from_slice(tuple);
                (next_index, true)
            }
        }
    }

    /// The tuples, concatenated.
    pub fn into_codes(self) -> Vec<u32> {
        self.codes
    }
}

/// The mapping from a key to its bucket.
enum Buckets {
    /// Mixed-radix addressing, with `(minimum, extent)` for each part of the key.
    Direct(Vec<(u32, u32)>),
    Hashed(TupleSet),
}

/// The rows that have each key, in compressed sparse row form.
pub(crate) struct KeyIndex {
    buckets: Buckets,
    offsets: Vec<u32>,
    rows: Vec<u32>,
    max_bucket_size: usize,
}

#[inline(always)]
fn compute_address(ranges: &[(u32, u32)], key: impl Fn(usize) -> u32) -> Option<usize> {
    let mut address = 0;
    for (part, &(minimum, extent)) in ranges.iter().enumerate() {
        let offset = key(part).wrapping_sub(minimum);
        if offset >= extent {
            return None;
        }
        address = address * extent as usize + offset as usize;
    }
    Some(address)
}

impl KeyIndex {
    /// Indexes `0..row_count` by the keys `get_code(row, 0..key_length)`.
    pub fn new(row_count: usize, key_length: usize, get_code: impl Fn(usize, usize) -> u32) -> Self {
        let find_range = |part| {
            let codes = (0..row_count).map(|row| get_code(row, part));
            let (minimum, maximum) =
                codes.fold((u32::MAX, 0), |(minimum, maximum), code| (code.min(minimum), code.max(maximum)));
            (minimum, maximum.saturating_sub(minimum).saturating_add(1))
        };
        let ranges: Vec<(u32, u32)> = (0..key_length).map(find_range).collect();
        let slot_count = ranges.iter().fold(1u64, |count, &(_, extent)| count.saturating_mul(extent.into()));
        let max_slot_count =
            (32 * row_count as u64 + 256).min(MAX_SPARSE_SLOT_COUNT).max(4 * row_count as u64);
        if slot_count <= max_slot_count && ranges.iter().all(|&(_, extent)| extent < u32::MAX) {
            let get_bucket = |row| compute_address(&ranges, |part| get_code(row, part)).unwrap_or(0) as u32;
            let row_buckets: Vec<u32> = (0..row_count).map(get_bucket).collect();
            return Self::group_rows(Buckets::Direct(ranges), slot_count as usize, &row_buckets);
        }
        let (mut keys, mut key) = (TupleSet::with_capacity(key_length, row_count), vec![0; key_length]);
        let get_bucket = |row| {
            key.iter_mut().enumerate().for_each(|(part, code)| *code = get_code(row, part));
            keys.insert(&key).0 as u32
        };
        let row_buckets: Vec<u32> = (0..row_count).map(get_bucket).collect();
        let bucket_count = keys.len();
        Self::group_rows(Buckets::Hashed(keys), bucket_count, &row_buckets)
    }

    /// A counting sort of the rows by bucket.
    fn group_rows(buckets: Buckets, bucket_count: usize, row_buckets: &[u32]) -> Self {
        let mut offsets = vec![0u32; bucket_count + 1];
        row_buckets.iter().for_each(|&bucket| offsets[bucket as usize] += 1);
        let (mut total, mut max_bucket_size) = (0, 0);
        for offset in &mut offsets {
            max_bucket_size = max_bucket_size.max(*offset as usize);
            total += *offset;
            *offset = total;
        }
        let mut rows = vec![0; row_buckets.len()];
        for (row, &bucket) in row_buckets.iter().enumerate().rev() {
            offsets[bucket as usize] -= 1;
            rows[offsets[bucket as usize] as usize] = row as u32;
        }
        Self { buckets, offsets, rows, max_bucket_size }
    }

    /// The rows that have `key`, ascending.
    #[inline(always)]
    pub fn find_rows(&self, key: &[u32]) -> &[u32] {
        let bucket = match &self.buckets {
            Buckets::Direct(ranges) => compute_address(ranges, |part| key[part]),
            Buckets::Hashed(keys) => keys.find(key),
        };
        bucket.map_or(&[], |bucket| {
            &self.rows[self.offsets[bucket] as usize..self.offsets[bucket + 1] as usize]
        })
    }

    /// The largest number of rows that share a key.
    pub fn max_bucket_size(&self) -> usize {
        self.max_bucket_size
    }
}
