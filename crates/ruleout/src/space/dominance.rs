//! Finds the new rows that a stored negative dominates: those that every literal of its clause excludes.
//!
//! Rows are sorted into blocks of similar rows. A clause skips most blocks by its signature, and is tested on
//! the others with a few precomputed bit masks. Only the rows that pass both filters are tested exactly.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::HashMap;
use rayon::prelude::*;

use super::lattice::HypothesisLattice;
use super::predict::build_classification_error;
use crate::Result;
use crate::bits::BitSet;
use crate::bits::words::iter_set_bits;
use crate::logic::IntervalSet;
use crate::logic::value_set::ValueSet;
use crate::search::{Budget, OrdinalLiteral, StopReason, WorkMeter};
use crate::table::Table;

const WORDS_PER_BLOCK: usize = 8;
const ROWS_PER_BLOCK: usize = 64 * WORDS_PER_BLOCK;
/// The maximum number of a variable's literals that get a mask. The others use that of a stronger literal.
const MASKS_PER_VARIABLE: usize = 16;
/// The number of adjacent clauses that are skipped together, by the signature bits that they share.
const CLAUSES_PER_GROUP: usize = 32;
/// Negatives are indexed in batches of this many cells, which limits the memory.
const CELLS_PER_BATCH: usize = 1 << 22;

/// One bit for each row of a block.
type RowMask = [u64; WORDS_PER_BLOCK];

/// The clauses of a batch of negatives, over their distinct literals.
struct ClauseIndex {
    literals: Vec<OrdinalLiteral>,
    /// For each literal, the index in `masked_literals` of one that excludes at least the same rows.
    mask_indices: Vec<u32>,
    masked_literals: Vec<usize>,
    /// The strongest literal of each of the first 64 variables, with that variable's signature bit.
    signature_literals: Vec<(usize, u64)>,
    /// The literal indices of all clauses, concatenated.
    clause_literals: Vec<u32>,
    /// The signature and the range in `clause_literals` of each clause, sorted by signature.
    clauses: Vec<(u64, Range<usize>)>,
    /// For each group of clauses, the intersection of their signatures.
    group_signatures: Vec<u64>,
}

/// The column of a literal, and the codes that it covers in a table of new rows.
type EncodedLiteral = (usize, IntervalSet<u32>);

impl HypothesisLattice {
    /// Removes the `rows` of `table`, which has the lattice's columns, that any of `negatives` dominates.
    pub fn remove_rows_dominated_by(
        &self,
        negatives: &[usize],
        table: &Table,
        rows: &mut BitSet,
        budget: &Budget,
    ) -> Result<()> {
        let batches = negatives.chunks(1 + CELLS_PER_BATCH / self.encodings.len().max(1));
        let (batch_count, mut meter) = (batches.len(), WorkMeter::new(budget));
        for (batch_index, batch) in batches.enumerate() {
            if rows.is_empty() {
                break;
            }
            meter.spend(batch.len() * self.encodings.len()).map_err(build_classification_error)?;
            let index = ClauseIndex::new(self, batch);
            let sorted_rows = self.sort_by_signature(&index, table, rows)?;
            let sorted_table = table.select(&Vec::from_iter(sorted_rows.iter().map(|&(_, row)| row)));
            let encoded_literals: Vec<EncodedLiteral> = (index.literals.par_iter())
                .map(|&literal| self.encode_literal(literal, &sorted_table))
                .collect::<Result<_>>()?;
            let started_row_count = AtomicUsize::new(0);
            let test_block = |(block_index, block): (usize, &[(u64, usize)])| {
                let fraction =
                    started_row_count.fetch_add(block.len(), Relaxed) as f64 / sorted_rows.len() as f64;
                budget.report_progress(
                    "classifying",
                    Some((batch_index as f64 + fraction) / batch_count as f64),
                );
                index.find_dominated_rows(&sorted_table, &encoded_literals, block_index, block, budget)
            };
            let dominated: Result<Vec<RowMask>, StopReason> =
                sorted_rows.par_chunks(ROWS_PER_BLOCK).enumerate().map(test_block).collect();
            let dominated = dominated.map_err(build_classification_error)?;
            let dominated_rows =
                iter_set_bits(dominated.as_flattened()).map(|position| sorted_rows[position].1);
            *rows -= &BitSet::from_indices(table.rows, dominated_rows);
        }
        Ok(())
    }

    fn encode_literal(&self, literal: OrdinalLiteral, table: &Table) -> Result<EncodedLiteral> {
        let column = self.constraints[literal.variable].column;
        let attribute = &table.schema.columns[column];
        let values = ValueSet::from_predicate(&self.decode_loose_condition(literal).test, attribute)?;
        Ok((column, table.columns[column].find_codes(&values, attribute)))
    }

    /// Sorted `(signature, row)` pairs. A row's signature has the bit of each variable that can exclude it.
    fn sort_by_signature(
        &self,
        index: &ClauseIndex,
        table: &Table,
        rows: &BitSet,
    ) -> Result<Vec<(u64, usize)>> {
        let mut signatures = vec![0; table.rows];
        for &(literal_index, bit) in &index.signature_literals {
            let (column, codes) = self.encode_literal(index.literals[literal_index], table)?;
            (rows - &table.columns[column].find_rows_with_codes(&codes))
                .iter()
                .for_each(|row| signatures[row] |= bit);
        }
        let mut sorted_rows = Vec::from_iter(rows.iter().map(|row| (signatures[row], row)));
        sorted_rows.par_sort_unstable();
        Ok(sorted_rows)
    }
}

impl ClauseIndex {
    fn new(lattice: &HypothesisLattice, negatives: &[usize]) -> Self {
        let (mut literals, mut index_by_literal) = (Vec::new(), HashMap::default());
        let (mut clause_literals, mut clauses) = (Vec::new(), Vec::new());
        for &row in negatives {
            let start = clause_literals.len();
            lattice.iter_excluding_literals(row).for_each(|literal| {
                clause_literals.push(
                    *index_by_literal.entry((literal.variable, literal.min_value)).or_insert_with(|| {
                        literals.push(literal);
                        literals.len() as u32 - 1
                    }),
                );
            });
            clauses.push((0, start..clause_literals.len()));
        }
        let mut order = Vec::from_iter(0..literals.len());
        order.par_sort_unstable_by_key(|&index| (literals[index].variable, literals[index].min_value));
        let (mut mask_indices, mut masked_literals) = (vec![0; literals.len()], Vec::new());
        let (mut signature_bits, mut signature_literals) = (vec![0; literals.len()], Vec::new());
        let mut bit = 1u64 << 63;
        for chain in order.chunk_by(|&left, &right| literals[left].variable == literals[right].variable) {
            for bucket in chain.chunks(chain.len().div_ceil(MASKS_PER_VARIABLE)) {
                for &index in bucket {
                    (mask_indices[index], signature_bits[index]) = (masked_literals.len() as u32, bit);
                }
                masked_literals.push(bucket[bucket.len() - 1]);
            }
            signature_literals.extend((bit != 0).then_some((chain[chain.len() - 1], bit)));
            bit >>= 1;
        }
        for (signature, range) in &mut clauses {
            *signature =
                clause_literals[range.clone()].iter().map(|&index| signature_bits[index as usize]).sum();
        }
        clauses.par_sort_unstable_by_key(|(signature, range)| (*signature, range.start));
        // Stored in the order in which every block reads them.
        let mut sorted_literals = Vec::with_capacity(clause_literals.len());
        for (_, range) in &mut clauses {
            let start = sorted_literals.len();
            sorted_literals.extend_from_slice(&clause_literals[range.clone()]);
            *range = start..sorted_literals.len();
        }
        let group_signatures = (clauses.chunks(CLAUSES_PER_GROUP))
            .map(|group| group.iter().fold(u64::MAX, |shared, (signature, _)| shared & signature))
            .collect();
        Self {
            literals,
            mask_indices,
            masked_literals,
            signature_literals,
            clause_literals: sorted_literals,
            clauses,
            group_signatures,
        }
    }

    /// The dominated rows of block `block_index` of `sorted_table`. `block` has their signatures.
    fn find_dominated_rows(
        &self,
        sorted_table: &Table,
        encoded_literals: &[EncodedLiteral],
        block_index: usize,
        block: &[(u64, usize)],
        budget: &Budget,
    ) -> Result<RowMask, StopReason> {
        let mut meter = WorkMeter::new(budget);
        meter.spend(self.clauses.len() + self.masked_literals.len() * WORDS_PER_BLOCK)?;
        let compute_covered_mask = |&literal_index: &usize| {
            let ((column, codes), mut mask) = (&encoded_literals[literal_index], [u64::MAX; WORDS_PER_BLOCK]);
            sorted_table.columns[*column].filter_row_words(&mut mask, block_index * WORDS_PER_BLOCK, codes);
            mask
        };
        let covered_masks: Vec<RowMask> = self.masked_literals.iter().map(compute_covered_mask).collect();
        let absent_bits = !block.iter().fold(0, |union, (signature, _)| union | signature);
        let groups = self.clauses.chunks(CLAUSES_PER_GROUP).zip(&self.group_signatures);
        let clauses = groups.filter(|(_, shared)| *shared & absent_bits == 0).flat_map(|(group, _)| group);
        let (mut remaining, mut dominated) = ([0; WORDS_PER_BLOCK], [0; WORDS_PER_BLOCK]);
        (0..block.len()).for_each(|row| remaining[row / 64] |= 1u64 << (row % 64));
        for (_, range) in clauses.filter(|(signature, _)| signature & absent_bits == 0) {
            // The rows of a block agree on the first variables, so the last ones reject the most.
            let literal_indices =
                self.clause_literals[range.clone()].iter().rev().map(|&index| index as usize);
            let mut candidates = remaining;
            let has_candidates = literal_indices.clone().all(|index| {
                let covered = &covered_masks[self.mask_indices[index] as usize];
                candidates = std::array::from_fn(|word| candidates[word] & !covered[word]);
                candidates.iter().fold(0, |union, word| union | word) != 0
            });
            if !has_candidates {
                continue;
            }
            for row in iter_set_bits(&candidates) {
                meter.spend(range.len())?;
                let is_excluded = |index: usize| {
                    let (column, codes) = &encoded_literals[index];
                    !codes
                        .contains(sorted_table.columns[*column].codes.get(block_index * ROWS_PER_BLOCK + row))
                };
                if literal_indices.clone().all(is_excluded) {
                    remaining[row / 64] ^= 1 << (row % 64);
                    dominated[row / 64] |= 1 << (row % 64);
                }
            }
            if remaining == [0; WORDS_PER_BLOCK] {
                break;
            }
        }
        Ok(dominated)
    }
}
