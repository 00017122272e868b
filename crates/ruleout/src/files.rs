//! Output files. Each replaces only an earlier output of its own kind, and does so atomically.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use serde::Deserialize;

use crate::{Error, Result};

/// A kind of file that ruleout writes and recognises by its contents.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OutputKind {
    /// A model file, valid or damaged.
    Model,
    /// An HTML report.
    Page,
    /// An SVG drawing.
    Picture,
}

impl OutputKind {
    /// The kind of the regular file at `path`. A pipe is not opened, since that would consume its contents.
    pub fn detect_file(path: &Path) -> Option<Self> {
        Self::detect(BufReader::new(path.is_file().then(|| File::open(path))?.ok()?))
    }

    fn detect(mut reader: impl BufRead) -> Option<Self> {
        let (kind, marker) = match reader.fill_buf().ok()? {
            start if start.starts_with(b"<!DOCTYPE html>") => (Self::Page, "<p>Made by ruleout "),
            start if start.starts_with(b"<svg ") => (Self::Picture, "text.code, text.small-code {"),
            _ => return is_model_json(reader).then_some(Self::Model),
        };
        io::read_to_string(reader).ok()?.contains(marker).then_some(kind)
    }

    /// Fails if `path` is a non-empty file of any other kind.
    pub fn check_replaceable(self, path: &Path) -> Result<()> {
        let description = match self {
            Self::Model => "a model",
            Self::Page => "a report by ruleout",
            Self::Picture => "a picture by ruleout",
        };
        check_replaceable(path, description, || Self::detect_file(path) == Some(self))
    }
}

/// Whether `reader` holds one JSON object with the keys of a model, or invalid JSON that starts as a model does.
fn is_model_json(mut reader: impl BufRead) -> bool {
    #[derive(Deserialize)]
    struct ModelHeader {
        #[serde(rename = "format")]
        _format: u64,
        #[serde(rename = "model")]
        _model: String,
    }
    const MODEL_START: &[u8] = b"{\"format\":";
    let characters = reader.fill_buf().unwrap_or_default().iter().filter(|byte| !byte.is_ascii_whitespace());
    let start: Vec<u8> = characters.take(MODEL_START.len()).copied().collect();
    let mut objects = serde_json::Deserializer::from_reader(reader).into_iter::<ModelHeader>();
    start.starts_with(b"{")
        && match objects.next() {
            Some(Err(cause)) => !cause.is_data() && start == MODEL_START,
            first => first.is_some() && objects.next().is_none(),
        }
}

/// Fails if `path` is a non-empty file for which `is_own_output` is false. `description` names that output.
pub(crate) fn check_replaceable(
    path: &Path,
    description: &str,
    is_own_output: impl FnOnce() -> bool,
) -> Result<()> {
    if path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) && !is_own_output() {
        let message = format!("this would overwrite {}, which is not {description}", path.display());
        return Err(Error::input(message).hint("choose another name, or delete the file first"));
    }
    Ok(())
}

/// Writes `contents` to `path`, so that after a full disk or a killed process the previous file is intact.
///
/// If `contents` are of an [`OutputKind`], they replace only a file of that kind.
pub fn write_atomically(path: &Path, contents: &[u8]) -> Result<()> {
    OutputKind::detect(contents).map_or(Ok(()), |kind| kind.check_replaceable(path))?;
    replace_file(path, |file| file.write_all(contents))
}

/// Calls `write` on a temporary file and renames that to `path`. Follows symbolic links and keeps permissions.
pub(crate) fn replace_file(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let replace = || {
        let existing_metadata = fs::metadata(path).ok();
        // A device or a pipe must be written to, not replaced.
        if existing_metadata.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return ignore_closed_pipe(write(&mut File::create(path)?));
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let directory = path.parent().unwrap_or(&path);
        let mut temporary_file =
            tempfile::Builder::new().prefix(".ruleout-").make_in(directory, |path| File::create_new(path))?;
        if let Some(metadata) = existing_metadata {
            temporary_file.as_file().set_permissions(metadata.permissions())?;
        }
        write(temporary_file.as_file_mut())?;
        temporary_file.as_file().sync_all()?;
        temporary_file.persist(&path)?;
        Ok(())
    };
    replace().map_err(|cause| Error::io("write", path, &cause))
}

/// Treats a write to a closed pipe as a success: its reader, such as `head`, has all that it needs.
pub fn ignore_closed_pipe(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|cause| if cause.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(cause) })
}
