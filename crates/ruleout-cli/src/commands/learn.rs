//! `ruleout learn`

use std::path::PathBuf;

use ruleout::learn::{LearnOptions, learn};
use ruleout::model::Model;

use crate::Status;
use crate::limits::LanguageArgs;
use crate::shared::SharedArgs;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ruleout learn builds.csv --label failed
  ruleout learn members.csv --validate --save rule.json --report rule.html
  ruleout learn fraud.csv --miss-cost 20 --size 4
  ruleout learn restaurant.csv --exact --conditions equal,not-equal")]
pub struct Args {
    /// The table, or - for standard input
    table: PathBuf,
    /// Make no errors, and prove the definition smallest [default time limit: 60 s]
    #[arg(long)]
    exact: bool,
    /// Use at most N conditions in all, for the fewest errors
    #[arg(long, value_name = "N")]
    size: Option<usize>,
    /// No rule covers fewer than N rows
    #[arg(long, value_name = "N")]
    min_rows: Option<usize>,
    /// The cost of a false negative, relative to a false positive: say yes above a rate of 1 / (1 + RATIO)
    #[arg(long, value_name = "RATIO", default_value_t = 1.0, allow_negative_numbers = true)]
    miss_cost: f64,
    /// Also measure the metrics on held-out rows, by five-fold cross-validation
    #[arg(long)]
    validate: bool,
    #[command(flatten)]
    shared: SharedArgs,
    #[command(flatten)]
    language: LanguageArgs,
}

pub fn run(args: Args) -> ruleout::Result<Status> {
    let Args { table, exact, size, min_rows, miss_cost, validate, shared, language } = args;
    let examples = shared.read_examples(&table)?;
    let options = LearnOptions {
        language: language.to_language(),
        exact,
        miss_cost,
        size,
        min_rows: min_rows.unwrap_or(0),
        validate,
    };
    let learned = shared.time.run_search(|budget| learn(&examples, &options, budget))?;
    let model = learned.no_exact.is_none().then(|| Model::of_learned(&examples, &learned));
    shared.emit_result(&learned, &examples, model)
}
