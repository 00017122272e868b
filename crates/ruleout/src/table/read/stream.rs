//! The input stream that every reader consumes.

use std::io::Read;

use crate::{Error, Result};

pub(super) type InputStream<'a> = &'a mut (dyn Read + Send);

/// The length of the prefix from which a file's format is detected.
const PREFIX_BYTES: usize = 64 << 10;

pub(super) fn read_prefix(stream: InputStream) -> Result<Vec<u8>> {
    read_to_end(&mut stream.take(PREFIX_BYTES as u64))
}

pub(super) fn read_to_end(stream: InputStream) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(PREFIX_BYTES);
    stream.read_to_end(&mut bytes).map_err(to_read_error)?;
    Ok(bytes)
}

/// Wraps an I/O or decoding failure. The caller prefixes the file name.
pub(super) fn to_read_error(cause: impl std::fmt::Display) -> Error {
    Error::input(format!("cannot be read: {cause}"))
}
