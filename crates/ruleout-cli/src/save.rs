//! The files that a learner writes beside its output, none of which may replace an input or another of them.

use std::path::{Path, PathBuf};

use ruleout::files::{OutputKind, write_atomically};
use ruleout::model::Model;
use ruleout::report::Page;
use ruleout::table::Examples;
use ruleout::{Error, Result};

use crate::Status;
use crate::output::warn;

/// The files to write.
#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct SaveArgs {
    /// Save the model, for predict and export
    #[arg(long, value_name = "MODEL")]
    save: Option<PathBuf>,
    /// Write a web page that shows the answer and its evidence, rows of the table included
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Write the main drawing alone, for slides
    #[arg(long, value_name = "FILE.svg")]
    picture: Option<PathBuf>,
}

impl SaveArgs {
    /// Whether any file is to be written.
    pub fn has_output_file(&self) -> bool {
        self.save.is_some() || self.report.is_some() || self.picture.is_some()
    }

    /// Refuses, before any work is done, to replace a file of another kind, or an input other than a model.
    pub fn check_output_paths<'a>(&self, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
        let stdin =
            |input: &'a PathBuf| if input == Path::new("-") { Path::new("/dev/stdin") } else { input };
        let inputs: Vec<PathBuf> = inputs.into_iter().map(stdin).map(resolve_path).collect();
        let outputs: [(_, _, _, &[&str]); 3] = [
            ("--save", &self.save, OutputKind::Model, &[]),
            ("--report", &self.report, OutputKind::Page, &["html", "htm"]),
            ("--picture", &self.picture, OutputKind::Picture, &["svg"]),
        ];
        let mut earlier_outputs: Vec<(&str, PathBuf)> = Vec::new();
        for (flag, output, kind, extensions) in outputs {
            let Some(output) = output else { continue };
            let (resolved_path, name) = (resolve_path(output), output.display());
            let refuse = |cause: String| Err(Error::input(cause).hint("choose another name"));
            if inputs.contains(&resolved_path) && OutputKind::detect_file(output) != Some(kind) {
                return refuse(format!("{flag} would overwrite {name}, which is an input"));
            }
            if let Some((other, _)) = earlier_outputs.iter().find(|(_, earlier)| *earlier == resolved_path) {
                return refuse(format!("{flag} would overwrite {name}, which {other} writes"));
            }
            // If its path is omitted, as in `--report a.csv b.csv`, the flag would take an input's path.
            if let (Some(extension), [expected, ..]) = (output.extension(), extensions)
                && !extensions.iter().any(|known| extension.eq_ignore_ascii_case(known))
            {
                return refuse(format!("{flag} writes an .{expected} file, which {name} is not"));
            }
            kind.check_replaceable(output).map_err(|error| error.at(flag))?;
            if let Some(Err(cause)) = resolved_path.parent().map(Path::metadata) {
                return Err(Error::io("write", output, &cause));
            }
            earlier_outputs.push((flag, resolved_path));
        }
        Ok(())
    }

    /// Writes each file that was asked for. With no model the answer is "none", which is not saved.
    pub fn write_all(&self, result: &impl Page, examples: &Examples, model: Option<Model>) -> Result<Status> {
        let status = self.save_answer(model, |model, path| model.save(path))?;
        self.write_reports(result, Some(examples))?;
        Ok(status)
    }

    /// Writes `model` with `save`, if that was asked for and there is one.
    pub fn save_answer<T>(
        &self,
        model: Option<T>,
        save: impl FnOnce(T, &Path) -> Result<()>,
    ) -> Result<Status> {
        let status = Status::from_has_answer(model.is_some());
        match (model, &self.save) {
            (Some(model), Some(path)) => save(model, path)?,
            (None, Some(path)) => {
                warn(&format!("{} was not written, as there is no answer to save", path.display()))
            }
            (_, None) => {}
        }
        Ok(status)
    }

    pub fn save_model(&self, model: impl FnOnce() -> Model) -> Result<()> {
        self.save.as_ref().map_or(Ok(()), |path| model().save(path))
    }

    /// Whether a page or a picture is requested.
    pub fn has_report(&self) -> bool {
        self.report.is_some() || self.picture.is_some()
    }

    pub fn write_reports(&self, result: &impl Page, examples: Option<&Examples>) -> Result<()> {
        if let Some(path) = &self.report {
            write_atomically(path, result.html(examples)?.as_bytes())?;
        }
        if let Some(path) = &self.picture {
            write_atomically(path, result.picture(examples)?.as_bytes())?;
        }
        Ok(())
    }
}

/// The canonical path of a file, which need not exist yet.
pub fn resolve_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolve_parent = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(resolve_parent).unwrap_or(path)
}
