//! Splits a stream into blocks of complete lines, so that a file is never entirely in memory.

use std::io::Read;

use super::stream::{InputStream, to_read_error};
use crate::table::limits;
use crate::{Error, Flag, Result, message};

/// The default block size: a block and its cell offsets fit in a core's L2 cache.
pub(super) const BLOCK_BYTES: usize = 128 << 10;

/// The number of bytes that follow a block's text during a SIMD scan, so that the last vector load is in bounds.
pub(super) const PADDING_BYTES: usize = 128;

/// The number of bytes in a batch of blocks, for each thread.
const BATCH_BYTES_PER_THREAD: usize = 1 << 20;

pub(super) struct BlockReader<'a> {
    stream: InputStream<'a>,
    /// The bytes that were read after the last line ending of the previous block.
    partial_line: Vec<u8>,
    /// The buffers of processed blocks, for reuse.
    free_buffers: Vec<Vec<u8>>,
}

impl<'a> BlockReader<'a> {
    pub fn new(stream: InputStream<'a>) -> Self {
        Self { stream, partial_line: Vec::new(), free_buffers: Vec::new() }
    }

    /// Calls `process_batch` on `first_block` and all remaining blocks, reading each batch during the previous call.
    pub fn for_each_block_batch(
        mut self,
        first_block: Vec<u8>,
        block_bytes: usize,
        mut process_batch: impl FnMut(&mut [Vec<u8>]) -> Result<()> + Send,
    ) -> Result<()> {
        let blocks_per_batch =
            rayon::current_num_threads().min(16) * BATCH_BYTES_PER_THREAD.div_ceil(block_bytes);
        let read_batch = |reader: &mut Self| -> Result<Vec<Vec<u8>>> {
            std::iter::from_fn(|| reader.read_block(block_bytes).transpose()).take(blocks_per_batch).collect()
        };
        let mut batch = read_batch(&mut self)?;
        batch.insert(0, first_block);
        while !batch.is_empty() {
            let (result, next_batch) = rayon::join(|| process_batch(&mut batch), || read_batch(&mut self));
            result?;
            self.free_buffers.append(&mut batch);
            batch = next_batch?;
        }
        Ok(())
    }

    /// Reads about `block_bytes` bytes, up to a line ending. Returns `None` at the end of the stream.
    pub fn read_block(&mut self, block_bytes: usize) -> Result<Option<Vec<u8>>> {
        let mut block = self.free_buffers.pop().unwrap_or_default();
        block.clear();
        block.append(&mut self.partial_line);
        loop {
            let start = block.len();
            block.reserve(block_bytes + PADDING_BYTES);
            let bytes_read =
                self.stream.take(block_bytes as u64).read_to_end(&mut block).map_err(to_read_error)?;
            if bytes_read < block_bytes {
                if block.last().is_some_and(|&last_byte| last_byte != b'\n') {
                    block.push(b'\n');
                }
                return Ok(Some(block).filter(|block| !block.is_empty()));
            }
            // A trailing CR is excluded, because it could be the first byte of a CRLF.
            let new_bytes = &block[start..block.len() - usize::from(block.ends_with(b"\r"))];
            if let Some(line_end) = memchr::memrchr2(b'\n', b'\r', new_bytes) {
                self.partial_line.extend(block.drain(start + line_end + 1..));
                return Ok(Some(block));
            }
            limits::check_row_length(block.len())?;
        }
    }
}

/// An error whose line is known only relative to its block.
pub(super) struct BlockError {
    /// The zero-based index of the line within the block.
    pub line_index: usize,
    pub error: Error,
}

impl BlockError {
    /// The error, prefixed with its line number in a file that has `preceding_line_count` lines before the block.
    pub fn into_error(self, preceding_line_count: usize) -> Error {
        self.error.at(format_args!("line {}", preceding_line_count + self.line_index + 1))
    }
}

pub(super) fn decode_utf8(bytes: &[u8]) -> Result<&str, BlockError> {
    str::from_utf8(bytes).map_err(|cause| BlockError {
        line_index: find_line_endings(&bytes[..cause.valid_up_to()]).count(),
        error: Error::input("the text is not UTF-8")
            .hint(message!["name its encoding, as in ", Flag::new("encoding").with_text("windows-1252")]),
    })
}

/// The offset of the last byte of each LF, CRLF or CR in `text`.
pub(super) fn find_line_endings(text: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr2_iter(b'\n', b'\r', text).filter(|&offset| !text[offset..].starts_with(b"\r\n"))
}
