//! Proved reasons why no definition is consistent with the examples.

use foldhash::HashSet;
use rayon::prelude::*;
use serde::Serialize;

use crate::table::{Examples, with_codes};

/// Rows are hashed in blocks of this size, which stay in the cache from one column to the next.
const HASH_BLOCK_ROW_COUNT: usize = 4096;

/// Rows that are equal in every column but have different labels.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Contradiction {
    /// The row numbers of the positive examples.
    pub yes: Vec<usize>,
    /// The row numbers of the negative examples.
    pub no: Vec<usize>,
}

/// The proved reason why every definition misclassifies an example.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "cause", rename_all = "snake_case")]
pub enum InfeasibilityReason {
    /// Equal rows have opposite labels.
    Contradictions {
        /// All such groups, ordered by their first positive example.
        groups: Vec<Contradiction>,
    },
    /// Every allowed condition that covers one positive example also covers one negative example.
    Inseparable {
        /// The row number of the positive example.
        yes: usize,
        /// The row number of the negative example.
        no: usize,
    },
    /// Every rule within `max_conditions` that covers one of these positive examples also covers a negative
    /// example.
    RulesTooShort {
        /// Their row numbers. A large table may have more such rows.
        rows: Vec<usize>,
    },
    /// More than `max_rules` rules are needed.
    TooFewRules,
}

/// Finds the groups of equal rows that have both labels.
pub(crate) fn find_contradictions(examples: &Examples) -> Vec<Contradiction> {
    let (columns, labels) = (examples.table().columns(), examples.labels());
    let mut hashes = vec![0u64; examples.row_count()];
    hashes.par_chunks_mut(HASH_BLOCK_ROW_COUNT).enumerate().for_each(|(block, hashes)| {
        for column in columns {
            with_codes!(&column.codes, |codes| for (hash, &code) in
                hashes.iter_mut().zip(&codes[block * HASH_BLOCK_ROW_COUNT..])
            {
                *hash = (hash.rotate_left(23) ^ u64::from(code)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            });
        }
    });
    // Only the rows whose hash occurs with both labels are compared.
    let positive_hashes: HashSet<u64> = labels.iter().map(|row| hashes[row]).collect();
    let colliding_negatives = hashes
        .par_iter()
        .enumerate()
        .filter(|&(row, hash)| !labels.contains(row) && positive_hashes.contains(hash));
    let mixed_hashes: HashSet<u64> = colliding_negatives.map(|(_, &hash)| hash).collect();
    let mut hashed_rows: Vec<(u64, usize)> =
        hashes.into_iter().zip(0..).filter(|row| mixed_hashes.contains(&row.0)).collect();
    hashed_rows.par_sort_unstable();
    let get_codes = |row: usize| columns.iter().map(move |column| column.codes.get(row));
    let has_both_labels =
        |rows: &[(u64, usize)]| rows.iter().any(|row| labels.contains(row.1) != labels.contains(rows[0].1));
    let mut groups = Vec::new();
    for same_hash_rows in hashed_rows.chunk_by_mut(|left, right| left.0 == right.0) {
        same_hash_rows.sort_by(|left, right| get_codes(left.1).cmp(get_codes(right.1)));
        for equal_rows in same_hash_rows
            .chunk_by(|left, right| get_codes(left.1).eq(get_codes(right.1)))
            .filter(|equal_rows| has_both_labels(equal_rows))
        {
            let collect_row_numbers = |label: bool| {
                let rows = equal_rows.iter().filter(|row| labels.contains(row.1) == label);
                rows.map(|row| examples.row_number(row.1)).collect()
            };
            groups.push(Contradiction { yes: collect_row_numbers(true), no: collect_row_numbers(false) });
        }
    }
    groups.sort_by_key(|group| group.yes[0]);
    groups
}
