//! `ruleout revise`

use std::path::PathBuf;

use ruleout::Result;
use ruleout::check::{CheckOptions, read_formula};
use ruleout::model::Model;
use ruleout::revise::{ReviseOptions, ReviseOutcome, repair, revise_from_start};

use crate::Status;
use crate::limits::LanguageArgs;
use crate::output::warn_all;
use crate::shared::SharedArgs;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ruleout revise shapes.csv --trace
  ruleout revise shapes.csv --start 'Color(x,Red)' --trace --notation logic
  ruleout revise members.csv --from 'age >= 60 or plan = gold'")]
pub struct Args {
    /// The table, or - for standard input
    table: PathBuf,
    /// Repair this formula, or @FILE, with the fewest edits
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true, conflicts_with = "trace")]
    from: Option<String>,
    /// Start the search from this hypothesis, or @FILE [default: true]
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true, conflicts_with = "from")]
    start: Option<String>,
    /// Show every step of the search, with its dead ends and untried choices
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    shared: SharedArgs,
    #[command(flatten)]
    language: LanguageArgs,
}

pub fn run(Args { table, from, start, trace, shared, language }: Args) -> Result<Status> {
    let language = language.to_language();
    if let Some(from) = from {
        let (given, examples) =
            shared.read_formulas_and_examples(&table, &from, None, CheckOptions::examples)?;
        let (from, warnings) = read_formula(&given.formula, &examples)?;
        warn_all(&warnings);
        let repaired = shared.time.run_search(|budget| repair(&examples, &from, &language, budget))?;
        return shared.emit_result(
            &repaired,
            &examples,
            Some(Model::of_definition(&examples, &repaired.fit.definition)),
        );
    }
    let (given, examples) = shared.read_formulas_and_examples(
        &table,
        start.as_deref().unwrap_or("true"),
        None,
        CheckOptions::examples,
    )?;
    let (start, warnings) = read_formula(&given.formula, &examples)?;
    warn_all(&warnings);
    // A page draws the steps, whether or not they are printed.
    let options = ReviseOptions { language, trace: trace || shared.save.has_report() };
    let mut revised =
        shared.time.run_search(|budget| revise_from_start(&examples, &start, &options, budget))?;
    let model = (revised.outcome != ReviseOutcome::Impossible)
        .then(|| Model::of_definition(&examples, &revised.fit.definition));
    let status = shared.save.write_all(&revised, &examples, model)?;
    revised.steps.take_if(|_| !trace);
    shared.output.print(&revised)?;
    Ok(status)
}
