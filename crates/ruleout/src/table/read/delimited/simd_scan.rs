//! The fast path for delimited text: finds cell boundaries with SIMD bitmasks, 64 bytes at a time.
//!
//! Quoted regions are the prefix XOR of the quote mask, as in simdjson (Langdale and Lemire, 2019).

use fearless_simd::{dispatch, prelude::*, u8x64};

use crate::table::read::blocks::PADDING_BYTES;

/// The start offset of each cell, followed by the end of the text, if every line has `column_count` cells.
///
/// Cells include their quotes, and the last cell of a line includes the CR of a CRLF. Returns `None` for input that
/// needs the scalar parser: ragged or empty rows, a quote inside an unquoted cell, or a quoted line ending.
pub(super) fn find_cell_offsets(padded_text: &[u8], delimiter: u8, column_count: usize) -> Option<Vec<u32>> {
    let mut offsets = Vec::with_capacity(padded_text.len() / 2);
    offsets.push(0);
    let line_count = dispatch!(crate::bits::get_simd_level(), simd => scan_separators(simd, padded_text, delimiter, &mut offsets))?;
    let is_regular_row = |line_index: usize| {
        let start = offsets[line_index * column_count] as usize;
        let end = offsets[(line_index + 1) * column_count] as usize;
        let is_content = |&byte: &u8| byte > b' ' && byte != b'"' && byte != delimiter;
        padded_text[end - 1] != delimiter && padded_text[start..end - 1].iter().rev().any(is_content)
    };
    (offsets.len() == line_count * column_count + 1 && (0..line_count).all(is_regular_row)).then_some(offsets)
}

/// Appends the offset after each unquoted delimiter and line ending to `offsets`, and returns the number of lines.
#[inline(always)]
fn scan_separators<S: Simd>(
    simd: S,
    padded_text: &[u8],
    delimiter: u8,
    offsets: &mut Vec<u32>,
) -> Option<usize> {
    let mut line_count = 0;
    // Each carry describes the last byte of the previous vector.
    let (mut quoted_carry, mut structural_carry, mut closing_carry) = (0, 1, 0);
    for vector_start in (0..padded_text.len() - PADDING_BYTES).step_by(64) {
        let bytes = u8x64::from_slice(simd, &padded_text[vector_start..vector_start + 64]);
        let (delimiters, quotes) = (match_byte(bytes, delimiter), match_byte(bytes, b'"'));
        let (line_feeds, carriage_returns) = (match_byte(bytes, b'\n'), match_byte(bytes, b'\r'));
        let before_line_feed = line_feeds >> 1 | u64::from(padded_text[vector_start + 64] == b'\n') << 63;
        let line_endings = line_feeds | carriage_returns & !before_line_feed;
        let structural = delimiters | line_feeds | carriage_returns | quotes;
        let mut separators = delimiters | line_endings;
        if quotes | quoted_carry | closing_carry != 0 {
            let mut quoted = quotes;
            for shift in [1, 2, 4, 8, 16, 32] {
                quoted ^= quoted << shift;
            }
            quoted ^= quoted_carry;
            let (opening_quotes, closing_quotes) = (quotes & quoted, quotes & !quoted);
            // An opening quote must follow a structural character, and a closing quote must precede one.
            let irregular_quotes = opening_quotes & !(structural << 1 | structural_carry)
                | (closing_quotes << 1 | closing_carry) & !structural;
            if irregular_quotes | line_endings & quoted != 0 {
                return None;
            }
            separators &= !quoted;
            (quoted_carry, closing_carry) = (((quoted as i64) >> 63) as u64, closing_quotes >> 63);
        }
        structural_carry = structural >> 63;
        line_count += line_endings.count_ones() as usize;
        // Writing eight offsets at a time and truncating the excess avoids an unpredictable branch.
        let offset_count = offsets.len() + separators.count_ones() as usize;
        while separators != 0 {
            let mut offset_group = [0; 8];
            for offset in &mut offset_group {
                *offset = vector_start as u32 + 1 + separators.trailing_zeros();
                separators &= separators.wrapping_sub(1);
            }
            offsets.extend_from_slice(&offset_group);
        }
        offsets.truncate(offset_count);
    }
    Some(line_count)
}

/// The bitmask of the lanes of `bytes` that equal `byte`.
#[inline(always)]
fn match_byte<S: Simd>(bytes: u8x64<S>, byte: u8) -> u64 {
    bytes.simd_eq(u8x64::splat(bytes.simd, byte)).to_bitmask()
}
