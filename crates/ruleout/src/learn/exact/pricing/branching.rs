//! The branching heuristic of the pricing search: the most constrained negative example first.

use crate::bits::vectorized;
use crate::learn::exact::sample::{BLOCK_WORD_COUNT, LiteralSample};

/// The width of each row's counter. The top bit saturates, so large counts are approximate.
const COUNTER_BIT_COUNT: usize = 5;

/// The negative example in `rows` that the fewest of `literals` exclude, or `None` if no literal excludes
/// one of them.
#[allow(clippy::needless_range_loop, reason = "iterator adapters are not inlined into vector code")]
pub(super) fn select_most_constrained_row(
    sample: &LiteralSample,
    rows: &[u64],
    literals: &[usize],
) -> Option<usize> {
    let (mut min_count, mut best_row) = (usize::MAX, 0);
    for (block, rows) in rows
        .as_chunks::<BLOCK_WORD_COUNT>()
        .0
        .iter()
        .enumerate()
        .filter(|(_, rows)| **rows != [0; BLOCK_WORD_COUNT])
    {
        // Bit-sliced counters: plane `i` holds bit `i` of each row's count.
        let bit_planes = vectorized!({
            let mut bit_planes = [[0u64; BLOCK_WORD_COUNT]; COUNTER_BIT_COUNT];
            for &literal in literals {
                let covered = &sample.get_negatives(literal).as_chunks::<BLOCK_WORD_COUNT>().0[block];
                for lane in 0..BLOCK_WORD_COUNT {
                    let mut carry = !covered[lane];
                    for plane in 0..COUNTER_BIT_COUNT - 1 {
                        (bit_planes[plane][lane], carry) =
                            (bit_planes[plane][lane] ^ carry, bit_planes[plane][lane] & carry);
                    }
                    bit_planes[COUNTER_BIT_COUNT - 1][lane] |= carry;
                }
            }
            bit_planes
        });
        for (lane, mut rows) in rows.iter().copied().enumerate().filter(|&(_, rows)| rows != 0) {
            let mut excluding_count = 0;
            for plane in bit_planes.iter().rev() {
                let rows_with_zero_bit = rows & !plane[lane];
                excluding_count = 2 * excluding_count + usize::from(rows_with_zero_bit == 0);
                rows = if rows_with_zero_bit == 0 { rows } else { rows_with_zero_bit };
            }
            if excluding_count == 0 {
                return None;
            } else if excluding_count < min_count {
                (min_count, best_row) = (
                    excluding_count,
                    64 * (BLOCK_WORD_COUNT * block + lane) + rows.trailing_zeros() as usize,
                );
            }
        }
    }
    Some(best_row)
}
