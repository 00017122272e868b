//! `ruleout scorecard`

use std::path::PathBuf;

use ruleout::model::Model;
use ruleout::scorecard::{ScorecardOptions, scorecard};

use crate::Status;
use crate::limits::LanguageArgs;
use crate::shared::SharedArgs;

#[derive(clap::Args)]
#[command(after_help = "\
The label has two classes, or is a number.

Examples:
  ruleout scorecard loans.csv --label default --validate
  ruleout scorecard houses.csv --label price --size 12 --save price.json --report price.html")]
pub struct Args {
    /// The table, or - for standard input
    table: PathBuf,
    /// Use up to N conditions in all [default: as many as the data supports]
    #[arg(long, value_name = "N")]
    size: Option<usize>,
    /// No rule covers fewer rows
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    min_rows: usize,
    /// Also measure the fit on held-out rows, by five-fold cross-validation
    #[arg(long)]
    validate: bool,
    #[command(flatten)]
    shared: SharedArgs,
    #[command(flatten)]
    language: LanguageArgs,
}

pub fn run(Args { table, size, min_rows, validate, shared, language }: Args) -> ruleout::Result<Status> {
    let examples = shared.read_examples(&table)?;
    let options = ScorecardOptions { language: language.to_language(), size, min_rows, validate };
    let result = shared.time.run_search(|budget| scorecard(&examples, &options, budget))?;
    shared.emit_result(&result, &examples, Some(Model::of_scorecard(&result)))
}
