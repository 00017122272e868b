//! Reads the Arrow IPC file format (Feather version 2) and stream format.

use std::io::Cursor;

use arrow_ipc::reader::{FileReader, StreamReader};

use super::read_batches;
use crate::Result;
use crate::table::read::stream::to_read_error;
use crate::table::{RawTable, ReadOptions};

pub(crate) fn read_ipc(contents: &[u8], options: &ReadOptions) -> Result<RawTable> {
    let cursor = Cursor::new(contents);
    if contents.starts_with(b"ARROW1") {
        read_batches(&mut FileReader::try_new(cursor, None).map_err(to_read_error)?, options.max_values)
    } else {
        read_batches(&mut StreamReader::try_new(cursor, None).map_err(to_read_error)?, options.max_values)
    }
}
