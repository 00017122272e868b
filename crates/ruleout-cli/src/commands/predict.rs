//! `ruleout predict`

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use ruleout::Error;
use ruleout::induce::{Program, Source};
use ruleout::model::{FormulaCells, Model, Predictions};
use ruleout::report::text::{escape_control_characters, format_count};

use crate::Status;
use crate::input::FileArgs;
use crate::limits::TimeArgs;
use crate::output::{OutputArgs, print_json, warn, warn_all, write_stdout};
use crate::save::resolve_path;

#[derive(clap::Args)]
#[command(after_help = "\
Prints the table as CSV with the new columns. Columns are matched by name. With a program from induce,
it reads Prolog facts and prints the atoms that follow.

Examples:
  ruleout learn members.csv --save rule.json
  ruleout predict rule.json applicants.csv > answers.csv
  ruleout predict rule.json applicants.csv --output answers.parquet")]
pub struct Args {
    /// A model written by --save
    model: PathBuf,
    /// The table, or - for standard input
    table: PathBuf,
    /// Write the table to a .parquet or .csv file, and not to standard output
    #[arg(long = "output", value_name = "FILE", conflicts_with = "json", help_heading = "Output")]
    output_path: Option<PathBuf>,
    /// Keep CSV cells exact, even those that a spreadsheet would run as formulas
    #[arg(long, conflicts_with = "json", help_heading = "Output")]
    verbatim: bool,
    #[command(flatten)]
    file: FileArgs,
    #[command(flatten)]
    time: TimeArgs,
    #[command(flatten)]
    output: OutputArgs,
}

fn predict_atoms(program: &Program, args: &Args) -> ruleout::Result<Status> {
    if args.output_path.is_some() {
        return Err(Error::input("--output writes a table, but a program gives atoms")
            .hint("redirect standard output"));
    }
    let sources = Source::read_all(&[&args.table])?;
    let consequences = args.time.run_search(|budget| program.predict(&sources, budget))?;
    warn_all(&consequences.warnings);
    if args.output.json {
        print_json(&consequences)?;
    } else {
        write_stdout(|out| consequences.atoms.iter().try_for_each(|atom| writeln!(out, "{atom}.")))?;
    }
    Ok(Status::Answer)
}

pub fn run(args: Args) -> ruleout::Result<Status> {
    if Model::is_model_file(&args.model)
        && let Some(program) = Program::read(&args.model)?
    {
        return predict_atoms(&program, &args);
    }
    let model = Model::read(&args.model).map_err(|error| match Model::is_model_file(&args.table) {
        true => error.hint("give the model first, and then the table"),
        false => error,
    })?;
    if args.output_path.as_ref().is_some_and(|path| resolve_path(path).starts_with(resolve_path(&args.table)))
    {
        let cause =
            format!("--output would overwrite or extend {}, which is the input", args.table.display());
        return Err(Error::input(cause).hint("choose another name"));
    }
    let table = args.file.read(&args.table)?;
    let predictions = args.time.run_search(|budget| model.predict(&table, budget))?;
    warn_all(&predictions.warnings);
    if let Some(stop) = predictions.stopped {
        let missing_vote_count = predictions.votes.iter().flatten().filter(|vote| vote.is_none()).count();
        warn(&format!("{stop} left {} without a vote", format_count(missing_vote_count, "row")));
    }
    let write_csv = if args.verbatim { Predictions::write_verbatim_csv } else { Predictions::write_csv };
    if let Some(path) = &args.output_path {
        predictions.save(
            &table,
            path,
            if args.verbatim { FormulaCells::Verbatim } else { FormulaCells::Escaped },
        )?;
    } else if args.output.json {
        print_json(&predictions)?;
    } else if std::io::stdout().is_terminal() {
        write_stdout(|out| {
            write_csv(&predictions, &table, |cell| escape_control_characters(&cell).into(), out)
        })?;
    } else {
        write_stdout(|out| write_csv(&predictions, &table, |cell| cell, out))?;
    }
    Ok(Status::Answer)
}
