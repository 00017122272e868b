//! `ruleout induce`

use std::path::PathBuf;

use ruleout::induce::{InduceOptions, Source, Task, induce};

use crate::Status;
use crate::limits::TimeArgs;
use crate::output::{OutputArgs, warn_all};
use crate::save::SaveArgs;

#[derive(clap::Args)]
#[command(after_help = "\
The search stops after 60 seconds, unless --time-limit says otherwise.

Examples:
  ruleout induce family.pl --target grandparent/2
  ruleout induce trains/ --exact --save trains.json")]
pub struct Args {
    /// Prolog files, or a directory with exs.pl, bk.pl and optionally bias.pl
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The predicate to learn. Without neg(...) examples, its other tuples are negative
    #[arg(long, value_name = "NAME/ARITY")]
    target: Option<String>,
    /// Find the smallest program with no errors, rather than the least size plus errors
    #[arg(long)]
    exact: bool,
    /// The maximum number of variables in a rule
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_vars: Option<usize>,
    /// The maximum number of literals in the body of a rule
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_body: Option<usize>,
    /// The maximum number of rules in a program with recursion or invention; 1 allows neither
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_clauses: Option<usize>,
    #[command(flatten)]
    time: TimeArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    save: SaveArgs,
}

pub fn run(args: Args) -> ruleout::Result<Status> {
    let Args { exact, max_vars, max_body, max_clauses, .. } = args;
    args.save.check_output_paths(&Source::list_files(&args.inputs))?;
    let sources = Source::read_all(&args.inputs)?;
    let induced = args.time.run_search(|budget| {
        let task = Task::new(&sources, args.target.as_deref(), budget)?;
        drop(sources);
        warn_all(task.warnings());
        induce(&task, &InduceOptions { exact, max_vars, max_body, max_clauses }, budget)
    })?;
    let status = args.save.save_answer(induced.model(), |program, path| program.save(path))?;
    args.save.write_reports(&induced, None)?;
    args.output.print(&induced).map(|()| status)
}
