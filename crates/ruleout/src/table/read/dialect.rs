//! The dialect of a delimited file, for appending records that parse like the existing ones.

/// The delimiter and record layout with which a table was parsed.
///
/// Line terminators are not part of it: the reader accepts any mix of LF, CRLF and CR.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Dialect {
    /// The field delimiter. A space stands for any run of spaces and tabs.
    pub delimiter: u8,
    /// The number of fields in a record, including the unnamed, empty ones that the reader drops.
    pub field_count: usize,
    /// For each column of the table, the index of its field in a record.
    pub field_indices: Vec<usize>,
}
