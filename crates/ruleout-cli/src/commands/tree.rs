//! `ruleout tree`

use std::path::PathBuf;

use ruleout::model::Model;
use ruleout::tree::{TreeOptions, tree};

use crate::Status;
use crate::limits::LanguageArgs;
use crate::shared::SharedArgs;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ruleout tree restaurant.csv
  ruleout tree members.csv --max-conditions 3 --save tree.json")]
pub struct Args {
    /// The table, or - for standard input
    table: PathBuf,
    #[command(flatten)]
    shared: SharedArgs,
    #[command(flatten)]
    language: LanguageArgs,
}

pub fn run(Args { table, shared, language }: Args) -> ruleout::Result<Status> {
    let examples = shared.read_examples(&table)?;
    let options = TreeOptions { language: language.to_language() };
    let tree = shared.time.run_search(|budget| tree(&examples, &options, budget))?;
    shared.emit_result(&tree, &examples, Some(Model::of_definition(&examples, &tree.fit.definition)))
}
