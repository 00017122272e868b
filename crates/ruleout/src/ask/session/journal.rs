//! The file that holds the table of runs. Each outcome is appended as soon as it is known.

use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use super::Session;
use crate::ask::Outcome;
use crate::ask::runs::{LabelColumn, eq_ignore_case};
use crate::logic::{Row, find_by_name};
use crate::table::{Dialect, RawTable, ReadOptions};
use crate::{Error, Flag, Result, message};

/// The extensions of files that are not read as delimited text.
const NON_DELIMITED_EXTENSIONS: [&str; 12] =
    ["gz", "xlsx", "xlsm", "xls", "ods", "parquet", "arff", "json", "jsonl", "ndjson", "logic", "pl"];

/// The maximum number of rows in the round-trip check.
const MAX_ROUND_TRIP_ROW_COUNT: u64 = 200;

/// A session's table of runs, exclusively locked and open for appending in its own dialect.
#[derive(Debug)]
pub struct Journal {
    path: PathBuf,
    file: File,
    format: RecordFormat,
    /// The byte offset of each appended row.
    row_offsets: Vec<u64>,
}

#[derive(Debug)]
struct RecordFormat {
    column_names: Vec<String>,
    label_column: LabelColumn,
    dialect: Dialect,
    line_terminator: csv::Terminator,
}

impl Journal {
    /// Opens or creates `path`, from which `session` was read with `read_options`.
    ///
    /// Returns an error, and does not change the file, if appended rows would be parsed differently than written.
    pub fn open(path: &Path, read_options: &ReadOptions, session: &Session) -> Result<Self> {
        let build_append_error = |reason: &str| {
            Error::input(format!("cannot append to {}: {reason}", path.display()))
                .hint("keep the runs in a plain UTF-8 CSV file with a header line")
        };
        let build_format_error = || build_append_error("it is not a file of delimited text");
        let build_io_error = |cause| Error::io("write", path, &cause);
        let extension =
            path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).unwrap_or_default();
        if path == Path::new("-")
            || NON_DELIMITED_EXTENSIONS.contains(&extension.as_str())
            || path.exists() && !path.is_file()
        {
            return Err(build_format_error());
        }
        let label_column = session.label_column.clone();
        if label_column.is_positive_guessed {
            return Err(Error::input(format!(
                "it is not clear which value of {:?} is yes",
                label_column.target.label
            ))
            .hint(message!["name the value for a failure with ", Flag::new("positive")]));
        }
        let mut file =
            File::options().read(true).append(true).create(true).open(path).map_err(build_io_error)?;
        // Other errors mean that the file system has no locks; the search then runs without one.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::input(format!("another search is writing to {}", path.display())));
        }
        let mut contents = Vec::new();
        file.read_to_end(&mut contents).map_err(build_io_error)?;
        let text = std::str::from_utf8(&contents).map_err(|_| build_append_error("it is not UTF-8 text"))?;

        let (column_names, dialect) = if text.trim().is_empty() {
            let names = session.column_names().into_iter().chain([&*label_column.target.label]);
            let names = Vec::from_iter(names.map(str::to_owned));
            let requested_delimiter =
                read_options.delimiter.and_then(|delimiter| u8::try_from(delimiter).ok());
            let delimiter = requested_delimiter.unwrap_or(if extension == "tsv" { b'\t' } else { b',' });
            let dialect =
                Dialect { delimiter, field_count: names.len(), field_indices: (0..names.len()).collect() };
            (names, dialect)
        } else {
            let table = RawTable::from_bytes(&contents, read_options)?;
            (table.names().to_vec(), table.dialect().ok_or_else(build_format_error)?.clone())
        };
        let line_terminator = match text.rfind(['\n', '\r']).map(|end| &text[..=end]) {
            Some(lines) if lines.ends_with("\r\n") => csv::Terminator::CRLF,
            Some(lines) if lines.ends_with('\r') => csv::Terminator::Any(b'\r'),
            _ => csv::Terminator::Any(b'\n'),
        };
        let format = RecordFormat { column_names, label_column, dialect, line_terminator };
        let preamble = format.encode_preamble(text);
        if !format.is_round_trip_safe([&contents[..], &preamble].concat(), read_options, session) {
            return Err(build_append_error("new rows would not read back as they were written"));
        }
        file.write_all(&preamble).map_err(build_io_error)?;
        Ok(Self { path: path.to_owned(), file, format, row_offsets: Vec::new() })
    }

    /// Appends a row in one write, so that a killed process leaves no partial row. A skip has an empty label.
    pub fn append(&mut self, configuration: &Row, outcome: Outcome) -> Result<()> {
        let record = self.format.encode_run(configuration, outcome);
        let build_io_error = |cause| Error::io("write", &self.path, &cause);
        let offset = self.file.metadata().map_err(build_io_error)?.len();
        if let Err(cause) = self.file.write_all(&record) {
            // Removes the partial row that a full disk can leave.
            self.file.set_len(offset).ok();
            return Err(build_io_error(cause));
        }
        self.row_offsets.push(offset);
        Ok(())
    }

    /// Removes the last row that this journal appended. Returns `false` if there is none.
    pub fn undo(&mut self) -> Result<bool> {
        let Some(offset) = self.row_offsets.pop() else { return Ok(false) };
        self.file.set_len(offset).map_err(|cause| Error::io("write", &self.path, &cause))?;
        Ok(true)
    }
}

impl RecordFormat {
    fn encode_record(&self, fields: &[String]) -> Vec<u8> {
        // Unquoted, another delimiter in the header would change the delimiter that the reader detects.
        let is_ambiguous =
            fields == self.column_names && fields.iter().any(|name| name.contains([';', '|', '\t']));
        let mut builder = csv::WriterBuilder::new();
        let mut writer = builder
            .quote_style(if is_ambiguous { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary })
            .delimiter(self.dialect.delimiter)
            .terminator(self.line_terminator)
            .from_writer(Vec::new());
        writer.write_record(fields).expect("writing to a Vec cannot fail");
        writer.into_inner().expect("flushing to a Vec cannot fail")
    }

    /// The bytes to write between `existing_text` and the first new row: the header or a missing line terminator.
    fn encode_preamble(&self, existing_text: &str) -> Vec<u8> {
        match self.line_terminator {
            _ if existing_text.trim().is_empty() => self.encode_record(&self.column_names),
            _ if existing_text.ends_with(['\n', '\r']) => Vec::new(),
            csv::Terminator::Any(byte) => vec![byte],
            _ => b"\r\n".to_vec(),
        }
    }

    fn encode_run(&self, configuration: &Row, outcome: Outcome) -> Vec<u8> {
        let mut fields = vec![String::new(); self.dialect.field_count];
        let values = configuration.iter().filter_map(|(name, value)| Some((name, value.as_ref()?.text())));
        let label = (&self.label_column.target.label, self.label_column.format_outcome(outcome).into());
        let column_by_name = foldhash::HashMap::from_iter(self.column_names.iter().zip(0..));
        for (name, text) in values.chain([label]) {
            let find_ignoring_case = || find_by_name(&self.column_names, name, |name| name, "column").ok();
            if let Some(column) = column_by_name.get(name).copied().or_else(find_ignoring_case) {
                fields[self.dialect.field_indices[column]] = text.into_owned();
            }
        }
        self.encode_record(&fields)
    }

    /// Appends rows that cycle through the levels and outcomes to `contents`, and checks that they parse unchanged.
    fn is_round_trip_safe(
        &self,
        mut contents: Vec<u8>,
        read_options: &ReadOptions,
        session: &Session,
    ) -> bool {
        let domain = &session.domain;
        let max_level_count = domain.factors.iter().map(|factor| factor.level_count).max().unwrap_or(1);
        let configurations = (0..max_level_count.clamp(3, MAX_ROUND_TRIP_ROW_COUNT))
            .map(|row| Vec::from_iter(domain.factors.iter().map(|factor| row % factor.level_count)));
        let runs = Vec::from_iter(
            configurations.zip([Outcome::Skip, Outcome::Yes, Outcome::No].into_iter().cycle()),
        );
        for (configuration, outcome) in &runs {
            contents.extend(self.encode_run(&domain.decode_configuration(configuration), *outcome));
        }
        let Ok(raw_table) = RawTable::from_bytes(&contents, read_options) else { return false };
        let Ok(table) = raw_table.apply_schema(&domain.schema) else { return false };
        let label_index =
            raw_table.names().iter().position(|name| eq_ignore_case(name, &self.label_column.target.label));
        raw_table.row_count() == session.row_count() + runs.len()
            && runs.iter().zip(session.row_count()..).all(|((expected, outcome), row)| {
                domain.encode_row(&table.row(row)).is_ok_and(|actual| actual.as_ref() == Some(expected))
                    && label_index.is_some_and(|column| {
                        raw_table.cell(row, column) == self.label_column.format_outcome(*outcome)
                    })
            })
    }
}
