//! `ruleout space`

use std::io::Write;
use std::path::{Path, PathBuf};

use ruleout::model::{Content, Model};
use ruleout::search::{Budget, StopReason};
use ruleout::space::{Part, Space, SpaceInput, SpaceMethod, SpaceOptions, State, space};
use ruleout::table::RawTable;
use ruleout::{Error, Result};

use crate::Status;
use crate::input::TableArgs;
use crate::limits::LanguageArgs;
use crate::output::{print_json, warn_all, write_stdout};
use crate::shared::SharedArgs;

#[derive(clap::Args)]
#[command(after_help = "\
S is the most specific conjunction that fits every row, and G holds the most general ones.
The conditions are equal,range unless --conditions says otherwise.

Examples:
  ruleout space enjoysport.csv --trace
  ruleout space monday.csv --save space.json
  ruleout space space.json tuesday.csv --save space.json
  ruleout space wide.csv --list general | head

Exit status: 0 some conjunction fits; 1 none does; 2 bad usage or bad input.")]
pub struct Args {
    /// Tables and saved spaces, in order; - is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Show S, G and the size after each row
    #[arg(long)]
    trace: bool,
    /// Print just the number of hypotheses, however long it takes
    #[arg(long, value_name = "PART", conflicts_with_all = ["trace", "list"])]
    count: Option<PartArg>,
    /// Stream the hypotheses, one formula a line
    #[arg(long, value_name = "PART", conflicts_with_all = ["trace", "json"])]
    list: Option<PartArg>,
    /// The algorithm
    #[arg(long, default_value = "evidence")]
    method: MethodArg,
    #[command(flatten)]
    shared: SharedArgs,
    #[command(flatten)]
    language: LanguageArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum PartArg {
    /// The most general hypotheses: G
    General,
    /// Every hypothesis that fits
    All,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum MethodArg {
    /// From the nearest rows, without storing G
    Evidence,
    /// The textbook's filter over all hypotheses, for small tables
    List,
}

pub fn run(args: Args) -> Result<Status> {
    let SharedArgs { input, time, output, save } = &args.shared;
    args.shared.check_output_paths(&args.inputs)?;
    let inputs = args.inputs.iter().map(|path| read_input(path, input)).collect::<Result<_>>()?;
    let inputs = SpaceInput::encode_tables(inputs, &input.to_table_options()?)?;
    for input in &inputs {
        if let SpaceInput::Table(examples) = input {
            warn_all(&examples.warnings());
        }
    }
    let method = match args.method {
        MethodArg::Evidence => SpaceMethod::Evidence,
        MethodArg::List => SpaceMethod::List,
    };
    let options = SpaceOptions { language: args.language.to_language(), method, trace: args.trace };
    let part = args.count.or(args.list).map(|part| match part {
        PartArg::General => Part::General,
        PartArg::All => Part::All,
    });
    // `--count` and `--list` skip the full result, unless the list method computes them or a report needs it.
    let (space, result) = if part.is_none() || method == SpaceMethod::List || save.has_report() {
        time.run_search(|budget| space(&inputs, &options, budget))
            .map(|(space, result)| (space, Some(result)))?
    } else {
        (Space::from_inputs(&inputs, &options.language)?, None)
    };
    if let Some(result) = result.as_ref().filter(|_| save.has_report()) {
        let examples = if let [SpaceInput::Table(only)] = &inputs[..] { Some(only) } else { None };
        save.write_reports(&space.compute_history(&inputs, result.clone())?, examples)?;
    }
    drop(inputs);
    save.save_model(|| Model::of_space(space.clone()))?;
    match part {
        None => result.iter().try_for_each(|result| output.print(result))?,
        Some(part) if args.list.is_some() => {
            time.run_search(|budget| print_hypotheses(&space, part, budget))?
        }
        Some(part) => {
            let known =
                result.and_then(|found| if part == Part::All { found.size } else { found.general_size });
            let count = known
                .map_or_else(|| time.run_search(|budget| space.count(part, budget)), Ok)
                .map_err(describe_stop)?;
            match output.json {
                true => print_json(&space.build_count_result(part, count))?,
                false => write_stdout(|out| writeln!(out, "{count}"))?,
            }
        }
    }
    Ok(Status::from_has_answer(space.state() != State::Collapsed))
}

fn print_hypotheses(space: &Space, part: Part, budget: &Budget) -> Result<()> {
    let (members, mut stop) = (space.members(part, budget).map_err(describe_stop)?, None);
    write_stdout(|out| members.write_to(out).map(|stopped| stop = stopped))?;
    stop.map(describe_stop).map_or(Ok(()), Err)
}

fn read_input(path: &Path, arguments: &TableArgs) -> Result<SpaceInput<RawTable>> {
    if !Model::is_model_file(path) {
        return arguments.file.read(path).map(SpaceInput::Table);
    }
    match Model::read(path)?.content {
        Content::Space(space) => Ok(SpaceInput::Saved(space)),
        _ => {
            let error = Error::input("this model is a definition, not a space");
            Err(error.at(path.display()).hint("save one with `ruleout space TABLE --save MODEL`"))
        }
    }
}

fn describe_stop(stop: StopReason) -> Error {
    match stop {
        StopReason::WorkLimit => {
            Error::limit("the rows are too many and too unlike one another to go through in memory")
                .hint("add positive examples, or leave out columns with --ignore")
        }
        _ => Error::limit(format!("stopped by {stop} before the end")),
    }
}
