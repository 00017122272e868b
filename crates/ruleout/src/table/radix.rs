//! Most-significant-digit radix sort on 64-bit keys. Every pass but the first stays in the cache.

const MAX_INSERTION_SORT_LENGTH: usize = 24;
/// Longer slices are split between threads.
const MAX_SEQUENTIAL_LENGTH: usize = 1 << 16;
/// The first pass scatters over all of memory, so it has fewer buckets than the later ones.
const FIRST_PASS_BITS: u32 = 14;
const LATER_PASS_BITS: u32 = 16;

/// A key, and the index of the item that has it. Packed, because a column can have millions.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub(super) struct KeyedIndex {
    pub key: u64,
    pub index: u32,
}

/// Collects `items` in ascending order of key.
pub(super) fn collect_sorted(items: impl Iterator<Item = KeyedIndex> + Clone) -> Vec<KeyedIndex> {
    let mut sorted = vec![KeyedIndex::default(); items.clone().count()];
    let bucket_ends = distribute_items(items, &mut sorted, FIRST_PASS_BITS);
    sort_buckets(&mut sorted, 0, &bucket_ends, &mut Vec::new());
    sorted
}

/// Sorts `items` in ascending order of key.
pub(super) fn sort(items: &mut [KeyedIndex]) {
    sort_buckets(items, 0, &[items.len() as u32], &mut Vec::new());
}

/// One counting-sort pass from `items` to `output`, with at most `2^max_bits` buckets of equal key width.
///
/// Returns the end index of each bucket, or an empty list if `output` is fully sorted.
fn distribute_items(
    items: impl Iterator<Item = KeyedIndex> + Clone,
    output: &mut [KeyedIndex],
    max_bits: u32,
) -> Vec<u32> {
    let (min_key, max_key) =
        items.clone().fold((u64::MAX, 0), |(min, max), item| (min.min(item.key), max.max(item.key)));
    let key_range = max_key.saturating_sub(min_key);
    let bit_width = |number: u64| u64::BITS - number.leading_zeros();
    let shift = bit_width(key_range).saturating_sub(bit_width(output.len() as u64).min(max_bits));
    let get_bucket = |item: KeyedIndex| ((item.key - min_key) >> shift) as usize;
    // Holds each bucket's size, then its start, and after the scatter its end.
    let mut offsets = vec![0; (key_range >> shift) as usize + 1];
    items.clone().for_each(|item| offsets[get_bucket(item)] += 1);
    offsets.iter_mut().fold(0, |start, offset| start + std::mem::replace(offset, start));
    items.for_each(|item| {
        let offset = &mut offsets[get_bucket(item)];
        output[*offset as usize] = item;
        *offset += 1;
    });
    if shift == 0 { Vec::new() } else { offsets }
}

/// Sorts within each bucket. A bucket ends at `items[end - offset]`, for each `end` in `bucket_ends`.
fn sort_buckets(items: &mut [KeyedIndex], offset: u32, bucket_ends: &[u32], scratch: &mut Vec<KeyedIndex>) {
    if items.len() > MAX_SEQUENTIAL_LENGTH && bucket_ends.len() > 1 {
        let (left_ends, right_ends) = bucket_ends.split_at(bucket_ends.len() / 2);
        let middle = left_ends[left_ends.len() - 1];
        let (left, right) = items.split_at_mut((middle - offset) as usize);
        rayon::join(
            || sort_buckets(left, offset, left_ends, scratch),
            || sort_buckets(right, middle, right_ends, &mut Vec::new()),
        );
        return;
    }
    // Adjacent small buckets form one nearly sorted run, which takes one insertion sort.
    let (mut run_start, mut start) = (0, 0);
    for end in bucket_ends.iter().map(|end| (end - offset) as usize) {
        if end - start > MAX_INSERTION_SORT_LENGTH {
            insertion_sort(&mut items[std::mem::replace(&mut run_start, end)..start]);
            let bucket = &mut items[start..end];
            if !bucket.is_sorted_by_key(|item| item.key) {
                bucket.clone_into(scratch);
                let inner_ends = distribute_items(scratch.iter().copied(), bucket, LATER_PASS_BITS);
                sort_buckets(bucket, 0, &inner_ends, scratch);
            }
        }
        start = end;
    }
    insertion_sort(&mut items[run_start..start]);
}

fn insertion_sort(items: &mut [KeyedIndex]) {
    for sorted_length in 1..items.len() {
        let (item, mut index) = (items[sorted_length], sorted_length);
        while index > 0 && items[index - 1].key > item.key {
            items[index] = items[index - 1];
            index -= 1;
        }
        items[index] = item;
    }
}
