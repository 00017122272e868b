//! `ruleout ask`

#[cfg(unix)]
mod descendants;
mod process;
mod prompt;
mod runner;
#[cfg(unix)]
mod syntax;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use ruleout::ask::{AskOptions, AskResult, Journal, Session, State, ask_in_batches, read_items};
use ruleout::model::Model;
use ruleout::search::Budget;
use ruleout::{Error, Result};

use crate::Status;
use crate::limits::{LanguageArgs, parse_seconds};
use crate::output::{detect_style, warn_all};
use crate::save::{SaveArgs, resolve_path};
use crate::shared::SharedArgs;
use runner::CommandRunner;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ruleout ask runs.csv --knowledge options.toml --run './test.sh \"$RULEOUT_OS\"'
  ruleout ask runs.csv --knowledge options.toml           answer fail, pass, skip or undo
  ruleout ask runs.csv --knowledge options.toml --json    only suggest the next experiment
  ruleout ask runs.csv --items flags.txt --run 'cc $(cat \"$RULEOUT_ITEMS\") main.c && ./a.out'
  ruleout ask labelled.csv --pool unlabelled.csv

CMD gets each option as an environment variable, such as RULEOUT_OS. Its exit status is the answer:
0 it works; 1 to 124, a crash or a timeout: it fails; 125 skip; anything else stops the search.
A failure that shows only in some runs is detected, and its rate is reported.
A new table's label column is called fails. In a table of your own, --positive names the value for a failure.")]
pub struct Args {
    /// The runs so far. Each new result is appended; the file is created if absent
    table: PathBuf,
    /// Run each experiment with this shell command, until the cause is settled
    #[arg(long, value_name = "CMD")]
    run: Option<String>,
    /// Find which lines of this file cause the failure. CMD gets the chosen ones in the file $RULEOUT_ITEMS
    #[arg(long, value_name = "FILE", conflicts_with_all = ["pool", "knowledge"])]
    items: Option<PathBuf>,
    /// Further exit statuses that mean a failure, such as 137 or 255
    #[arg(long, value_name = "STATUS,...", value_delimiter = ',', requires = "run")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..))]
    fail_on: Vec<u8>,
    /// Choose among the rows of this table
    #[arg(long, value_name = "TABLE")]
    pool: Option<PathBuf>,
    /// Extra runs that try to refute the answer [default: 8 to 40, as needed to try every pair of settings]
    #[arg(long, value_name = "N")]
    spot_checks: Option<usize>,
    /// Stop after this many new runs
    #[arg(long, value_name = "N", default_value_t = AskOptions::default().max_runs)]
    max_runs: usize,
    /// End a run that takes longer, and count it as a failure
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, requires = "run")]
    run_timeout: Option<Duration>,
    /// Run up to this many experiments at once
    #[arg(long, short, value_name = "N", default_value_t = 1, requires = "run")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=256))]
    jobs: usize,
    #[command(flatten)]
    shared: SharedArgs,
    #[command(flatten)]
    language: LanguageArgs,
}

pub fn run(args: Args) -> Result<Status> {
    let SharedArgs { input, time, output, save } = &args.shared;
    args.shared.check_output_paths(args.pool.iter().chain(&args.items).chain([&args.table]))?;
    if args.items.as_deref().map(resolve_path) == Some(resolve_path(&args.table)) {
        return Err(Error::input("the list of items is the table itself")
            .hint("name a new file for the runs, such as runs.csv"));
    }
    if args.pool.as_deref().map(resolve_path) == Some(resolve_path(&args.table)) {
        return Err(Error::input(
            "the pool is the table itself, in which a row with no label is one that was skipped",
        )
        .hint("keep the unlabelled rows in a separate file"));
    }
    let table = may_have_rows(&args.table).then(|| input.file.read(&args.table)).transpose()?;
    let pool = args.pool.as_deref().map(|pool| input.file.read(pool)).transpose()?;
    let mut session = match &args.items {
        Some(path) => Session::open_items(read_items(path)?, table.as_ref(), &input.to_table_options()?)?,
        None => Session::open(table.as_ref(), pool.as_ref(), &input.to_table_options()?)?,
    };
    warn_all(session.warnings());
    let open_journal = |session: &Session| Journal::open(&args.table, &input.file.to_read_options(), session);
    let Args { spot_checks, max_runs, jobs, .. } = args;
    let options = AskOptions { spot_checks, max_runs, jobs, language: args.language.to_language() };

    let runner = args
        .run
        .as_ref()
        .map(|command| CommandRunner::new(command, args.run_timeout, &args.fail_on, &session))
        .transpose()?;
    let is_interactive = runner.is_none() && !output.json && args.table != Path::new("-");
    let (result, status) = if is_interactive {
        let result = prompt::run_prompt_loop(&mut session, &options, open_journal)?;
        let status = write_files(save, &mut session, &result)?;
        (result, status)
    } else {
        time.run_search(|budget| {
            session.with_budget(budget, |session| {
                let result = match &runner {
                    Some(runner) => {
                        session.require_failure_labels()?;
                        let journal = open_journal(session)?;
                        run_experiments(session, &options, budget, runner, journal)?
                    }
                    None => session.finding(&options)?,
                };
                write_files(save, session, &result).map(|status| (result, status))
            })
        })?
    };
    if !is_interactive {
        output.print(&result)?;
    }
    runner.iter().for_each(CommandRunner::reraise_signal);
    Ok(status)
}

fn run_experiments(
    session: &mut Session,
    options: &AskOptions,
    budget: &Budget,
    runner: &CommandRunner,
    mut journal: Journal,
) -> Result<AskResult> {
    ask_in_batches(session, options, budget, |session, batch| {
        runner.run_batch(batch, budget, |experiment, outcome| {
            journal.append(&experiment.configuration, outcome)?;
            print_status(&session.answer(experiment, outcome)?.text(detect_style(&std::io::stderr())));
            Ok(())
        })
    })
}

fn write_files(save: &SaveArgs, session: &mut Session, result: &AskResult) -> Result<Status> {
    let examples = session.to_examples()?;
    let has_answer = result.state != State::Settled || result.beyond_limits.is_false();
    let model = has_answer.then(|| Model::of_definition(&examples, &result.fit.definition));
    // Only a report or a figure shows the progress after rows that were read from the table.
    let replayed =
        save.has_report().then(|| AskResult { steps: session.replay().to_vec(), ..result.clone() });
    save.write_all(replayed.as_ref().unwrap_or(result), &examples, model)
}

/// False for an absent or empty file, which starts a new search.
fn may_have_rows(table: &Path) -> bool {
    match table.metadata() {
        Ok(metadata) => !metadata.is_file() || metadata.len() > 0,
        Err(cause) => table == Path::new("-") || cause.kind() != std::io::ErrorKind::NotFound,
    }
}

/// Writes `line` to standard error. A write error is ignored, so that a closed stream does not stop the search.
fn print_status(line: &str) {
    writeln!(std::io::stderr(), "{line}").ok();
}

fn build_io_error(action: &str, cause: &std::io::Error) -> Error {
    Error::input(format!("cannot {action}: {cause}"))
}
