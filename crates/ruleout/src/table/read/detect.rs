//! Identifies a file's format from its first bytes and its extension.

use std::path::Path;

use crate::{Error, Result};

pub(super) const FORMAT_NAMES: [&str; 9] =
    ["csv", "json", "jsonl", "arff", "xlsx", "parquet", "arrow", "logic", "pl"];

/// The binary format, one of [`FORMAT_NAMES`], whose signature starts `prefix`.
pub(super) fn detect_binary_format(prefix: &[u8]) -> Option<&'static str> {
    match prefix {
        [b'P', b'A', b'R', b'1', 0x15, ..] => Some("parquet"),
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, 0, ..] | [0xff, 0xff, 0xff, 0xff, ..] => Some("arrow"),
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => Some("xlsx"),
        _ => None,
    }
}

/// Fails if `prefix` has the signature of a compression or format that has no reader, and names it.
pub(super) fn reject_unsupported_format(prefix: &[u8]) -> Result<()> {
    const DECOMPRESS: &str = "decompress it first, or compress it with gzip";
    const EXTRACT: &str = "extract the table from it first";
    const CONVERT: &str = "convert it to Parquet or CSV";
    /// The offset and bytes of a signature, the description of the file, and the hint.
    const SIGNATURES: &[(usize, &[u8], &str, &str)] = &[
        (0, b"\x28\xb5\x2f\xfd", "compressed with Zstandard (zstd)", DECOMPRESS),
        (4, b"1AY&SY", "compressed with bzip2", DECOMPRESS),
        (0, b"\xfd7zXZ\0", "compressed with xz", DECOMPRESS),
        (0, b"\x5d\0\0", "compressed with LZMA", DECOMPRESS),
        (0, b"\x04\x22\x4d\x18", "compressed with LZ4", DECOMPRESS),
        (0, b"\xff\x06\0\0sNaPpY", "compressed with Snappy", DECOMPRESS),
        (0, b"\x1f\x9d", "compressed with compress (.Z)", DECOMPRESS),
        (0, b"\x1f\x8b", "compressed with gzip twice", DECOMPRESS),
        (0, b"7z\xbc\xaf\x27\x1c", "a 7z archive", EXTRACT),
        (0, b"Rar!\x1a\x07", "a RAR archive", EXTRACT),
        (257, b"ustar\0", "a tar archive", EXTRACT),
        (257, b"ustar  \0", "a tar archive", EXTRACT),
        (0, b"SQLite format 3\0", "an SQLite database", CONVERT),
        (8, b"DUCK", "a DuckDB database", CONVERT),
        (4, b"Standard Jet DB", "an Access database", CONVERT),
        (4, b"Standard ACE DB", "an Access database", CONVERT),
        (0, b"ORC", "an ORC file", CONVERT),
        (0, b"Obj\x01", "an Avro file", CONVERT),
        (0, b"FEA1", "a Feather version 1 file", CONVERT),
        (0, b"PARE", "an encrypted Parquet file", "decrypt it first"),
        (0, b"\x89HDF\r\n", "an HDF5 file", CONVERT),
        (0, b"\x93NUMPY", "a NumPy array file", CONVERT),
        (0, b"\x80\x04\x95", "a Python pickle", CONVERT),
        (0, b"\x80\x05\x95", "a Python pickle", CONVERT),
        (0, b"X\n\0\0\0", "an R data file (RDS)", CONVERT),
        (0, b"RDX", "an R data file (RData)", CONVERT),
        (0, b"$FL", "an SPSS file", CONVERT),
        (0, b"<stata_dta>", "a Stata file", CONVERT),
        (12, b"\xc2\xea\x81\x60", "a SAS file", CONVERT),
        (0, b"HEADER RECORD*******", "a SAS transport file", CONVERT),
        (0, b"MATLAB 5.0 MAT-file", "a MATLAB file", CONVERT),
        (0, b"%PDF-", "a PDF document", CONVERT),
        (0, b"<?xml", "an XML document", CONVERT),
        (0, b"<!DOCTYPE html", "an HTML page", CONVERT),
        (0, b"<!doctype html", "an HTML page", CONVERT),
        (0, b"<html", "an HTML page", CONVERT),
        (0, b"<table", "an HTML table", CONVERT),
        (0, b"version https://git-lfs.", "a Git LFS pointer", "run `git lfs pull` to get the file"),
    ];
    let is_binary = prefix.contains(&0);
    let matches_prefix = |&&(offset, signature, ..): &&(usize, &[u8], _, _)| {
        // Four printable characters could also be part of a header, as in `ORCID`.
        let is_distinctive = signature.len() > 4 || !signature.iter().all(u8::is_ascii_graphic);
        prefix.get(offset..).is_some_and(|bytes| bytes.starts_with(signature))
            && (is_distinctive || is_binary)
    };
    SIGNATURES.iter().find(matches_prefix).map_or(Ok(()), |&(.., description, hint)| {
        Err(Error::input(format!("this is {description}, which is not supported")).hint(hint))
    })
}

/// One of [`FORMAT_NAMES`], from the extension of `path` or else the first line that is not a `%` comment.
pub(super) fn detect_text_format(prefix: &[u8], path: &Path) -> &'static str {
    let mut lines = prefix.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
    let first_line = lines.find(|line| !line.is_empty() && !line.starts_with(b"%")).unwrap_or_default();
    let is_arff = first_line.get(..9).is_some_and(|keyword| keyword.eq_ignore_ascii_case(b"@relation"));
    let mut characters = prefix.iter().filter(|byte| !byte.is_ascii_whitespace());
    let is_json = matches!(first_line, b"[" | b"{" | b"[]" | b"{}")
        || matches!(
            (characters.next(), characters.next()),
            (Some(b'['), Some(b'{' | b'[')) | (Some(b'{'), Some(b'"'))
        );
    let is_prolog = first_line.starts_with(b":-")
        || first_line.ends_with(b").")
            && first_line.iter().find(|byte| b" ,;(".contains(byte)) == Some(&b'(');
    match path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref() {
        Some("logic") => "logic",
        Some("pl") => "pl",
        Some("arff") => "arff",
        Some("jsonl" | "ndjson") => "jsonl",
        Some("json") if first_line.starts_with(b"[") || first_line.starts_with(b"{") => "json",
        _ if is_arff => "arff",
        _ if is_json => "json",
        None if is_prolog => "pl",
        None if String::from_utf8_lossy(first_line).contains(") ∧") => "logic",
        _ => "csv",
    }
}
