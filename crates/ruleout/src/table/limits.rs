//! The documented limits on the size of a table.

use crate::{Error, Flag, Result, message};

const MAX_COLUMN_COUNT: usize = 100_000;
/// Row indices are 32 bits wide.
const MAX_ROW_COUNT: usize = 2_000_000_000;
/// For sparse formats, in which an omitted cell takes no space in the file.
const MAX_CELL_COUNT: usize = 1_000_000_000;
pub(super) const MAX_CELL_BYTES: usize = 4 << 20;
const MAX_ROW_BYTES: usize = 64 << 20;
/// The default limit on distinct values, summed over the columns.
const DEFAULT_MAX_VALUE_COUNT: usize = 30_000_000;
/// The limit on stored text is this many bytes for each allowed value.
const MAX_MEAN_VALUE_BYTES: usize = 32;

pub(super) fn check_column_count(column_count: usize) -> Result<()> {
    if column_count > MAX_COLUMN_COUNT {
        return Err(Error::limit(format!("the table has more than the limit of {MAX_COLUMN_COUNT} columns"))
            .hint("each row should be one example, and each column one of its attributes"));
    }
    Ok(())
}

pub(super) fn check_cell_count(row_count: usize, column_count: usize) -> Result<()> {
    if row_count.saturating_mul(column_count) > MAX_CELL_COUNT {
        let message = format!("the table has more than the limit of {MAX_CELL_COUNT} cells, blanks included");
        return Err(Error::limit(message).hint("take a sample of its rows or columns"));
    }
    Ok(())
}

pub(super) fn check_cell_length(byte_count: usize) -> Result<()> {
    if byte_count > MAX_CELL_BYTES {
        return Err(Error::limit(format!("a cell is longer than the limit of {} MB", MAX_CELL_BYTES >> 20))
            .hint("look for a quote that is never closed"));
    }
    Ok(())
}

pub(super) fn check_row_length(byte_count: usize) -> Result<()> {
    if byte_count > MAX_ROW_BYTES {
        return Err(Error::limit(format!("a row is longer than the limit of {} MB", MAX_ROW_BYTES >> 20))
            .hint("each row should be on a line of its own"));
    }
    Ok(())
}

/// Checks the rows read so far. `stored_sizes` has each column's number of stored values and their total bytes.
pub(super) fn check_table_size(
    row_count: usize,
    stored_sizes: impl Iterator<Item = (usize, usize)>,
    max_values: Option<usize>,
) -> Result<()> {
    if row_count > MAX_ROW_COUNT {
        return Err(Error::limit(format!("the table has more than the limit of {MAX_ROW_COUNT} rows")));
    }
    let (value_count, byte_count) = stored_sizes.fold((0, 0), |sum, size| (sum.0 + size.0, sum.1 + size.1));
    let max_value_count = max_values.unwrap_or(DEFAULT_MAX_VALUE_COUNT);
    let max_byte_count = max_value_count.max(DEFAULT_MAX_VALUE_COUNT).saturating_mul(MAX_MEAN_VALUE_BYTES);
    let exceeded_limit = if value_count > max_value_count {
        format!("{max_value_count} distinct values")
    } else if byte_count > max_byte_count {
        format!("{} MB of distinct text", max_byte_count / 1_000_000)
    } else {
        return check_memory(row_count, value_count, byte_count);
    };
    Err(Error::limit(format!("the table has more than the limit of {exceeded_limit}")).hint(message![
        "round its numbers or take a sample; if enough memory is free, raise ",
        Flag::new("max-values")
    ]))
}

/// Fails if the memory for encoding the table cannot be reserved, because a later failed allocation would abort.
fn check_memory(row_count: usize, value_count: usize, byte_count: usize) -> Result<()> {
    const MARGIN_BYTES: usize = 32 << 20;
    let required_bytes = 32 * row_count + 8 * value_count + byte_count;
    // The pages are never touched, so this costs only a system call.
    let mut probe = Vec::<u8>::new();
    if required_bytes < MARGIN_BYTES || probe.try_reserve_exact(required_bytes + MARGIN_BYTES).is_ok() {
        std::hint::black_box(probe);
        return Ok(());
    }
    Err(Error::limit(format!("after {row_count} rows, the table is past the limit on this process's memory"))
        .hint("round its numbers, take a sample, or allow more memory"))
}
