//! Detects a file's compression, format and encoding, and calls the reader that turns it into a [`RawTable`].

mod arff;
#[cfg(feature = "arrow")]
mod arrow;
mod blocks;
mod delimited;
mod detect;
mod dialect;
mod directory;
#[cfg(feature = "excel")]
mod excel;
mod header;
mod json;
mod lines;
mod stated_types;
mod stream;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use super::raw_column::RawColumn;
use super::{Examples, RawTable, ReadOptions, TableOptions, sentences};
use crate::files::OutputKind;
use crate::{Error, Flag, Result, message};
use detect::{FORMAT_NAMES, detect_binary_format, detect_text_format, reject_unsupported_format};
pub(crate) use dialect::Dialect;
use stream::{InputStream, read_prefix, read_to_end};

/// The size hint, in bytes, for a stream of unknown length.
const DEFAULT_SIZE_HINT: usize = 256 << 20;
/// The factor by which gzip is assumed to have shrunk a file.
const ESTIMATED_COMPRESSION_RATIO: usize = 4;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

impl RawTable {
    /// Reads the file or the directory of Parquet parts at `path`, or standard input if `path` is `-`.
    pub fn read(path: &Path, options: &ReadOptions) -> Result<Self> {
        if path.is_dir() {
            return directory::read_directory(path, options);
        }
        if OutputKind::detect_file(path) == Some(OutputKind::Model) {
            return Err(Error::input("this is a model, not a table").at(path.display()));
        }
        let (source_name, table) = if path == Path::new("-") {
            (
                "standard input".to_owned(),
                read_stream(&mut std::io::stdin(), DEFAULT_SIZE_HINT, path, options),
            )
        } else {
            let mut file = File::open(path).map_err(|cause| Error::io("read", path, &cause))?;
            let metadata = file.metadata().ok().filter(|metadata| metadata.is_file());
            let size_hint = metadata.map_or(DEFAULT_SIZE_HINT, |metadata| metadata.len() as usize);
            (path.display().to_string(), read_stream(&mut file, size_hint, path, options))
        };
        let mut table = table.map_err(|error| error.at(&source_name))?;
        table.source_map.set_name(source_name);
        Ok(table)
    }

    /// Reads `bytes` as the contents of a file.
    pub fn from_bytes(mut bytes: &[u8], options: &ReadOptions) -> Result<Self> {
        let size_hint = bytes.len();
        read_stream(&mut bytes, size_hint, Path::new(""), options)
    }

    /// A table of named, untyped columns, whose types are inferred as those of delimited text are.
    pub fn from_text_columns<'a>(
        columns: impl IntoIterator<Item = (String, impl ExactSizeIterator<Item = &'a str>)>,
    ) -> Result<Self> {
        let (names, columns): (_, Vec<_>) =
            columns.into_iter().map(|(name, cells)| (name, RawColumn::from_cells(cells))).unzip();
        if columns.array_windows().any(|[left, right]| left.row_count() != right.row_count()) {
            return Err(Error::input("the columns are not all of the same length"));
        }
        Ok(Self::new(names, columns))
    }

    /// Reads delimited text.
    pub fn from_csv(text: &str) -> Result<Self> {
        Self::from_bytes(
            text.as_bytes(),
            &ReadOptions { format: Some("csv".into()), ..ReadOptions::default() },
        )
    }
}

impl Examples {
    /// Reads the file at `path` with the default [`ReadOptions`].
    pub fn read(path: impl AsRef<Path>, options: &TableOptions) -> Result<Self> {
        RawTable::read(path.as_ref(), &ReadOptions::default())?.examples(options)
    }

    /// Reads delimited text with the default options.
    pub fn from_csv(text: &str) -> Result<Self> {
        RawTable::from_csv(text)?.examples(&TableOptions::default())
    }
}

/// Reads a stream of about `size_hint` bytes, which may be gzipped. Only the extension of `path` is used.
fn read_stream(
    stream: InputStream,
    size_hint: usize,
    path: &Path,
    options: &ReadOptions,
) -> Result<RawTable> {
    let prefix = read_prefix(stream)?;
    let table = if prefix.starts_with(GZIP_MAGIC) {
        let mut decoder = flate2::read::MultiGzDecoder::new(prefix.as_slice().chain(stream));
        let has_gz_extension = path.extension().is_some_and(|extension| extension == "gz");
        let inner_path = if has_gz_extension { &path.with_extension("") } else { path };
        let size_hint = size_hint.saturating_mul(ESTIMATED_COMPRESSION_RATIO);
        read_uncompressed(&read_prefix(&mut decoder)?, &mut decoder, size_hint, inner_path, options)
    } else {
        read_uncompressed(&prefix, stream, size_hint, path, options)
    };
    table?.with_notation(options)
}

/// Reads the file that consists of `prefix` followed by `remainder`.
fn read_uncompressed(
    prefix: &[u8],
    remainder: InputStream,
    size_hint: usize,
    path: &Path,
    options: &ReadOptions,
) -> Result<RawTable> {
    let format = options.format.as_deref().or(detect_binary_format(prefix));
    if format.is_none() {
        reject_unsupported_format(prefix)?;
    }
    if format != Some("xlsx") && (options.sheet.is_some() || options.range.is_some()) {
        let hint = message!["leave out ", Flag::new("sheet"), " and ", Flag::new("range")];
        return Err(Error::input("this is not a workbook").hint(hint));
    }
    match format {
        #[cfg(feature = "parquet")]
        Some("parquet") => {
            return arrow::parquet::read_parquet(read_to_end(&mut prefix.chain(remainder))?, options);
        }
        #[cfg(feature = "arrow")]
        Some("arrow") => return arrow::ipc::read_ipc(&read_to_end(&mut prefix.chain(remainder))?, options),
        #[cfg(feature = "excel")]
        Some("xlsx") => return excel::read_workbook(&read_to_end(&mut prefix.chain(remainder))?, options),
        _ => {}
    }
    let requested_encoding = options.encoding.as_deref().map_or(Ok(UTF_8), find_encoding)?;
    let (encoding, bom_length) = Encoding::for_bom(prefix).unwrap_or((requested_encoding, 0));
    let prefix = &prefix[bom_length..];
    let mut stream = prefix.chain(remainder);
    if encoding == UTF_8 {
        let format = format.unwrap_or_else(|| detect_text_format(prefix, path));
        return read_text(format, &mut stream, size_hint, path, options);
    }
    let bytes = read_to_end(&mut stream)?;
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes).ok_or_else(|| {
        Error::input(format!("the text is not {}", encoding.name()))
            .hint(message!["name its encoding with ", Flag::new("encoding")])
    })?;
    let format = format.unwrap_or_else(|| detect_text_format(text.as_bytes(), path));
    read_text(format, &mut text.as_bytes(), text.len(), path, options)
}

fn find_encoding(name: &str) -> Result<&'static Encoding> {
    Encoding::for_label(name.replace("latin-1", "latin1").as_bytes()).ok_or_else(|| {
        Error::input(format!("there is no encoding called {name:?}")).hint("try windows-1252 or utf-16le")
    })
}

/// Reads a UTF-8 `stream` in the named `format`.
fn read_text(
    format: &str,
    stream: InputStream,
    size_hint: usize,
    path: &Path,
    options: &ReadOptions,
) -> Result<RawTable> {
    let parse_whole_stream = |stream, parse: &dyn Fn(&str) -> Result<RawTable>| {
        parse(blocks::decode_utf8(&read_to_end(stream)?).map_err(|error| error.into_error(0))?)
    };
    match format {
        "csv" => delimited::read_delimited(stream, size_hint, options),
        "json" | "jsonl" => json::read_json(stream, size_hint, format == "jsonl", options),
        "arff" => arff::read_arff(stream, size_hint, options),
        "logic" => parse_whole_stream(stream, &sentences::read_logic),
        "pl" => parse_whole_stream(stream, &|text| sentences::read_prolog(text, path)),
        _ if FORMAT_NAMES.contains(&format) => {
            Err(Error::input(format!("this build has no reader for {format} files")))
        }
        _ => Err(Error::unknown("format", format, FORMAT_NAMES)),
    }
}
