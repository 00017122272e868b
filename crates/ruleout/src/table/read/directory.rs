//! Reads a directory of Parquet parts, as Spark, Dask, DuckDB and Arrow write it, with its Hive partition columns.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::table::parallel::try_map;
use crate::table::raw_column::RawColumn;
use crate::table::{RawTable, ReadOptions, limits};
use crate::{Error, Result};

/// The value of a partition whose key is null.
const NULL_PARTITION_VALUES: [&str; 2] = ["__HIVE_DEFAULT_PARTITION__", "NULL"];
const PART_EXTENSIONS: [&str; 3] = ["parquet", "parq", "pq"];

/// Concatenates the parts under `directory`, in the natural order of their paths.
pub(super) fn read_directory(directory: &Path, options: &ReadOptions) -> Result<RawTable> {
    // These formats keep the files of deleted rows, and list the current files in a log.
    for (marker, format) in [("_delta_log", "Delta Lake"), (".hoodie", "Hudi"), ("metadata", "Iceberg")] {
        if directory.join(marker).is_dir() && (format != "Iceberg" || directory.join("data").is_dir()) {
            let error = Error::input(format!("this is a table in {format} format, which is not supported"));
            return Err(error.hint("export its current rows to Parquet").at(directory.display()));
        }
    }
    let mut paths = Vec::new();
    collect_part_paths(directory, &mut paths)?;
    if paths.is_empty() {
        let error = Error::input("this is a directory with no Parquet files");
        return Err(error.hint("give the path of a table").at(directory.display()));
    }
    let options = ReadOptions { format: Some("parquet".into()), ..options.clone() };
    let (mut parts, mut row_count, mut value_count) = (Vec::new(), 0, 0);
    for paths in paths.chunks(rayon::current_num_threads()) {
        for part in try_map(paths, |path| read_part(directory, path, &options))? {
            row_count += part.row_count;
            value_count += part.columns.iter().map(|column| column.dictionary.len()).sum::<usize>();
            parts.push(part);
        }
        limits::check_table_size(row_count, [(value_count, 0)].into_iter(), options.max_values)?;
    }
    // An empty part may lack the types and categories of the others.
    parts.retain(|part| part.row_count > 0 || row_count == 0);
    RawTable::concat(parts)
}

/// Appends the paths of the parts under `directory`. Names that start with `_` or `.` are a writer's own metadata.
fn collect_part_paths(directory: &Path, paths: &mut Vec<PathBuf>) -> Result<()> {
    let entries = directory.read_dir().and_then(|entries| entries.collect::<Result<Vec<_>, _>>());
    let mut entries = entries.map_err(|cause| Error::io("read", directory, &cause))?;
    entries.sort_by_cached_key(|entry| compute_natural_sort_key(&entry.file_name().to_string_lossy()));
    for entry in entries {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        if name.starts_with('.') || name.starts_with('_') && !name.contains('=') {
            continue;
        }
        if path.is_dir() {
            collect_part_paths(&path, paths)?;
        } else if is_part(&path) {
            paths.push(path);
        }
    }
    Ok(())
}

/// Whether `path` is named as a Parquet file or starts as one. Hive and Trino give their parts no extension.
fn is_part(path: &Path) -> bool {
    let mut signature = [0; 4];
    let read_signature = |mut file: File| file.read_exact(&mut signature);
    path.extension()
        .is_some_and(|extension| PART_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)))
        || path.is_file() && File::open(path).and_then(read_signature).is_ok() && signature == *b"PAR1"
}

/// A key that orders runs of digits by their value, so that `part.2` precedes `part.10`.
fn compute_natural_sort_key(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run.to_vec())).collect()
}

/// Reads one part. Each `key=value` directory above it adds a leading column, unless the file stores that column.
fn read_part(directory: &Path, path: &Path, options: &ReadOptions) -> Result<RawTable> {
    let mut table = RawTable::read(path, options)?;
    let partitions = path.strip_prefix(directory).ok().and_then(Path::parent);
    for partition in partitions.into_iter().flatten().rev().map(|name| name.to_string_lossy()) {
        let Some((key, value)) = partition.split_once('=') else { continue };
        let name = decode_percent_escapes(key);
        let value = if NULL_PARTITION_VALUES.contains(&value) {
            String::new()
        } else {
            decode_percent_escapes(value)
        };
        if !table.names.contains(&name) {
            table.columns.insert(0, RawColumn::from_cells(std::iter::repeat_n(&value, table.row_count)));
            table.names.insert(0, name);
            table.is_unnamed.insert(0, false);
            table.declared_attributes.insert(0, None);
        }
    }
    Ok(table)
}

fn decode_percent_escapes(text: &str) -> String {
    let mut segments = text.split('%');
    let mut bytes = Vec::from(segments.next().unwrap_or_default());
    for segment in segments {
        match segment.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(segment[2..].bytes())),
            None => bytes.extend("%".bytes().chain(segment.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
