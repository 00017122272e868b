//! `ruleout export`

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use ruleout::export::{self, Dialect, Format, Options};
use ruleout::induce::Program;
use ruleout::model::{Content, Model};
use ruleout::report::text::escape_control_characters;
use ruleout::search::Budget;
use ruleout::space::State;
use ruleout::{Error, Result};

use crate::Status;
use crate::input::TableArgs;
use crate::output::{warn, write_stdout};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ruleout learn members.csv --save rule.json
  ruleout export rule.json --to sql
  ruleout export rule.json --to sql --dialect postgresql --probability
  ruleout export rule.json --to pandas > rule.py
  ruleout export rule.json --to prolog > rule.pl
  ruleout export applicants.csv --to prolog --for rule.json > applicants.pl
  ruleout export shapes.csv --to logic")]
pub struct Args {
    /// A model written by --save, or a table
    #[arg(value_name = "MODEL|TABLE")]
    input: PathBuf,
    /// sql, pandas, polars, prolog, tptp, logic, latex or text; for a table, prolog, tptp or logic
    #[arg(long, value_name = "FORMAT")]
    to: Format,
    /// The database: sqlite, duckdb, postgresql, mysql or spark [default: both SQLite and DuckDB]
    #[arg(long, value_name = "NAME", conflicts_with = "for_model")]
    dialect: Option<Dialect>,
    /// Compute the probability of yes instead of the prediction
    #[arg(long, conflicts_with_all = ["for_model", "general"])]
    probability: bool,
    /// Describe the table's rows with this model's columns, and leave their labels for it to derive
    #[arg(long = "for", value_name = "MODEL")]
    for_model: Option<PathBuf>,
    /// For a saved space, export G (false only for a sure no) instead of S (true only for a sure yes)
    #[arg(long, conflicts_with = "for_model")]
    general: bool,
    #[command(flatten)]
    columns: TableArgs,
}

pub fn run(args: Args) -> Result<Status> {
    if let Some(path) = &args.for_model {
        let model = Model::read(path)?;
        let table = args.columns.file.read(&args.input)?.apply_schema(&model.schema)?;
        print(export::descriptions(&table, &model.target, args.to)?)
    } else if Model::is_model_file(&args.input)
        && let Some(program) = Program::read(&args.input)?
    {
        if args.probability || !matches!(args.dialect, None | Some(Dialect::Sqlite | Dialect::DuckDb)) {
            return Err(Error::input(
                "a first-order program has no probability, and its SQL is for SQLite and DuckDB",
            ));
        }
        print(program.export(args.to)?)
    } else if args.general || args.probability || args.dialect.is_some() || Model::is_model_file(&args.input)
    {
        let model = Model::read(&args.input)?;
        let mut options = Options::from(args.to);
        options.dialect = args.dialect.unwrap_or_default();
        (options.probability, options.general) = (args.probability, args.general);
        let text = export::model_with_options(&model, options, &Budget::default())?;
        if let Content::Space(space) = &model.content {
            match space.state() {
                State::Collapsed => warn("the space has collapsed: no conjunction fits, so this is false"),
                State::Open if !args.general => warn(
                    "the space is open, so this is S, which is false of undecided rows; --general gives G",
                ),
                _ => {}
            }
        }
        // An SQL identifier has no escapes, so the control characters in a column name would reach the terminal.
        let escape_character = |character: char| {
            if character.is_whitespace() && character != '\r' {
                character.into()
            } else {
                escape_control_characters(&character.to_string())
            }
        };
        print(if std::io::stdout().is_terminal() {
            text.chars().map(escape_character).collect()
        } else {
            text
        })
    } else {
        print(export::examples(&args.columns.read_examples(&args.input)?, args.to)?)
    }
}

fn print(text: impl Display) -> Result<Status> {
    write_stdout(|out| write!(out, "{text}")).map(|()| Status::Answer)
}
