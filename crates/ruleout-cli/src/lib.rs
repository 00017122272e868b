//! The `ruleout` command line, as a function so that the Python package can include it.

mod commands;
mod input;
mod limits;
mod output;
mod save;
mod shared;

use std::ffi::OsString;
use std::io::Write;

use clap::Parser;
use ruleout::Error;
use ruleout::logic::Notation;
use ruleout::report::text::escape_control_characters;

const EXAMPLES: &str = "\
Examples:
  ruleout learn builds.csv --label failed
  ruleout space enjoysport.csv --trace
  ruleout check members.csv 'age >= 65 or plan = gold'
  ruleout ask runs.csv --knowledge options.toml --run ./test.sh

Exit status: 0 an answer; 1 the answer is \"none\" or \"no\"; 2 bad usage or bad input.";

/// Find the rule behind a yes/no column.
#[derive(Parser)]
#[command(name = "ruleout", bin_name = "ruleout", version, after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    /// Threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), display_order = 900)]
    threads: Option<u16>,
    /// How to print formulas: plain, as in Color = Red, or logic, as in Color(x,Red)
    #[arg(long, global = true, value_name = "NAME", default_value = "plain", display_order = 901)]
    notation: Notation,
}

/// The exit status of a command that ended without an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Status {
    /// There is an answer.
    Answer = 0,
    /// The answer is "none" or "no".
    No = 1,
}

impl Status {
    fn from_has_answer(has_answer: bool) -> Self {
        if has_answer { Self::Answer } else { Self::No }
    }
}

/// Runs a command line, whose first word is the program's name, and returns the exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(usage) => {
            usage.print().ok();
            return usage.exit_code() as u8;
        }
    };
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(cli.threads.map_or(0, usize::from))
        .use_current_thread()
        .build();
    let pool = pool
        .map_err(|cause| Error::input(format!("cannot start threads: {cause}")).hint("try fewer --threads"));
    match pool.and_then(|pool| pool.install(|| cli.notation.apply(|| cli.command.run()))) {
        Ok(status) => status as u8,
        Err(error) => {
            let lines: Vec<String> = error.to_string().lines().map(escape_control_characters).collect();
            let style = output::detect_style(&std::io::stderr());
            writeln!(std::io::stderr(), "{} {}", style.paint_error("error:"), lines.join("\n")).ok();
            2
        }
    }
}
