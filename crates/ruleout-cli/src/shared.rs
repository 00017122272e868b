//! The flags and the first and last steps that every command with a result shares.

use std::path::{Path, PathBuf};

use ruleout::check::CheckOptions;
use ruleout::model::Model;
use ruleout::report::Page;
use ruleout::report::text::Text;
use ruleout::table::{Examples, RawTable, TableOptions};
use ruleout::{Error, Result};
use serde::Serialize;

use crate::Status;
use crate::input::TableArgs;
use crate::limits::TimeArgs;
use crate::output::{OutputArgs, warn_all};
use crate::save::SaveArgs;

#[derive(clap::Args)]
pub struct SharedArgs {
    #[command(flatten)]
    pub input: TableArgs,
    #[command(flatten)]
    pub time: TimeArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    pub save: SaveArgs,
}

impl SharedArgs {
    /// Refuses an output that would replace one of these files, or the knowledge.
    pub fn check_output_paths<'a>(&'a self, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
        self.save.check_output_paths(inputs.into_iter().chain(&self.input.knowledge))
    }

    pub fn read_examples(&self, table: &Path) -> Result<Examples> {
        self.check_output_paths([&table.to_owned()])?;
        self.input.read_examples(table)
    }

    /// The formulas, each given as text or as `@FILE`, and the examples that `prepare` makes for them.
    pub fn read_formulas_and_examples(
        &self,
        table: &Path,
        formula: &str,
        against: Option<&str>,
        prepare: fn(&CheckOptions, RawTable, TableOptions) -> Result<Examples>,
    ) -> Result<(CheckOptions, Examples)> {
        let file = |argument: &str| argument.strip_prefix('@').map(PathBuf::from);
        let text = |argument: &str| match file(argument) {
            Some(path) => std::fs::read_to_string(&path).map_err(|cause| Error::io("read", &path, &cause)),
            None => Ok(argument.to_owned()),
        };
        let files = against.into_iter().chain([formula]).filter_map(file);
        self.check_output_paths(&Vec::from_iter(files.chain([table.to_owned()])))?;
        let formulas = CheckOptions { formula: text(formula)?, against: against.map(text).transpose()? };
        let examples = prepare(&formulas, self.input.file.read(table)?, self.input.to_table_options()?)?;
        warn_all(&examples.warnings());
        Ok((formulas, examples))
    }

    /// Writes the files and prints the result. It has a model unless the answer is "none".
    pub fn emit_result(
        &self,
        result: &(impl Text + Page + Serialize),
        examples: &Examples,
        model: Option<Model>,
    ) -> Result<Status> {
        let status = self.save.write_all(result, examples, model)?;
        self.output.print(result)?;
        Ok(status)
    }
}
