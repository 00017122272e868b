//! Runs experiments as a shell command, and maps its exit status to an outcome.

use std::collections::HashMap;
use std::io::{self, Write};
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use ruleout::ask::{Experiment, Outcome, Session, format_variable_name};
use ruleout::search::Budget;
use ruleout::{Error, Result};
use signal_hook::consts::{SIGINT, SIGTERM};

use tempfile::TempPath;

use super::process::{self, ShellProcess};
use super::{build_io_error, print_status};

/// The interval between polls of the running commands is an eighth of the elapsed time, within these bounds.
const MIN_POLL_INTERVAL: Duration = Duration::from_micros(500);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(25);

pub struct CommandRunner<'a> {
    command: &'a str,
    timeout: Option<Duration>,
    /// Further exit statuses that mean a failure.
    failure_statuses: &'a [u8],
    /// The number of the SIGINT or SIGTERM that was received, or 0.
    signal: Arc<AtomicUsize>,
}

struct ActiveRun {
    process: ShellProcess,
    start_time: Instant,
    experiment: Experiment,
    /// The file that `RULEOUT_ITEMS` names. It is deleted when this is dropped.
    _items_file: Option<TempPath>,
}

impl<'a> CommandRunner<'a> {
    pub fn new(
        command: &'a str,
        timeout: Option<Duration>,
        failure_statuses: &'a [u8],
        session: &Session,
    ) -> Result<Self> {
        if command.trim().is_empty() {
            return Err(Error::input("the --run command is empty"));
        }
        if timeout.is_some_and(|timeout| timeout.is_zero()) {
            return Err(Error::input("with a --run-timeout of 0, every run would fail"));
        }
        #[cfg(unix)]
        super::syntax::check_command(command)?;
        let mut column_by_variable = HashMap::new();
        for column in session.column_names().into_iter().filter(|_| session.items().is_none()) {
            if let Some(other) = column_by_variable.insert(format_variable_name(column), column) {
                let collision = format!(
                    "{other:?} and {column:?} would both reach the command as {}",
                    format_variable_name(column)
                );
                return Err(Error::input(collision).hint("rename one of them"));
            }
        }
        let signal = Arc::new(AtomicUsize::new(0));
        for number in [SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(number, signal.clone(), number as usize)
                .map_err(|cause| build_io_error("register a signal handler", &cause))?;
        }
        Ok(Self { command, timeout, failure_statuses, signal })
    }

    /// Runs `batch` in parallel, and calls `record_outcome` as each run exits. Interrupted runs are not recorded.
    pub fn run_batch(
        &self,
        batch: Vec<Experiment>,
        budget: &Budget,
        mut record_outcome: impl FnMut(Experiment, Outcome) -> Result<()>,
    ) -> Result<()> {
        let has_signal = || self.signal.load(Relaxed) != 0;
        let is_stopped = || has_signal() || budget.spend(0).is_err();
        let runs =
            batch.into_iter().take_while(|_| !is_stopped()).map(|experiment| self.start_run(experiment));
        let mut active_runs = runs
            .collect::<io::Result<Vec<_>>>()
            .map_err(|cause| build_io_error("start the command", &cause))?;
        let (start, mut error) = (Instant::now(), None);
        while !active_runs.is_empty() {
            let is_final_poll = is_stopped();
            for mut run in std::mem::take(&mut active_runs) {
                let outcome = match run
                    .process
                    .poll_status()
                    .map_err(|cause| build_io_error("wait for the command", &cause))?
                {
                    // At a terminal, Ctrl-C also reaches the command, whose exit status is then no outcome.
                    _ if has_signal() => None,
                    Some(status) => Some(self.classify_exit_status(status)),
                    None if self.timeout.is_some_and(|timeout| run.start_time.elapsed() >= timeout) => {
                        print_status("The run exceeded --run-timeout, which counts as a failure.");
                        Some(Ok(Outcome::Yes))
                    }
                    None => None,
                };
                match outcome {
                    Some(Ok(outcome)) => {
                        drop(run.process);
                        record_outcome(run.experiment, outcome)?;
                    }
                    Some(Err(cause)) => error = Some(cause),
                    None => active_runs.push(run),
                }
            }
            if is_final_poll || error.is_some() {
                break;
            }
            if !active_runs.is_empty() {
                std::thread::sleep((start.elapsed() / 8).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL));
            }
        }
        active_runs.iter_mut().for_each(|run| run.process.request_termination());
        error.map_or(Ok(()), Err)
    }

    fn start_run(&self, experiment: Experiment) -> io::Result<ActiveRun> {
        let items_file = experiment.items.as_deref().map(write_items_file).transpose()?;
        let environment = match &items_file {
            Some(path) => vec![(format_variable_name("items"), path.as_os_str().to_owned())],
            None => Vec::from_iter(experiment.configuration.iter().map(|(column, value)| {
                (
                    format_variable_name(column),
                    value.as_ref().map(|value| value.text().into_owned()).unwrap_or_default().into(),
                )
            })),
        };
        let process = ShellProcess::spawn(self.command, environment)?;
        Ok(ActiveRun { process, start_time: Instant::now(), experiment, _items_file: items_file })
    }

    fn classify_exit_status(&self, status: ExitStatus) -> Result<Outcome> {
        let build_error = |reason: &str, hint: &str| {
            Err(Error::input(format!("the command {reason} ({status})")).hint(hint))
        };
        match process::get_shell_status(status) {
            Some(code) if self.failure_statuses.iter().any(|&failure| i32::from(failure) == code) => {
                Ok(Outcome::Yes)
            }
            Some(0) => Ok(Outcome::No),
            #[cfg(unix)]
            Some(2) => super::syntax::check_script(self.command).map(|()| Outcome::Yes),
            Some(1..=124) => Ok(Outcome::Yes),
            Some(125) => Ok(Outcome::Skip),
            Some(126) => build_error("could not be executed", "check its permissions, as with chmod +x"),
            Some(127) => build_error(
                "was not found",
                "check its spelling; a script in the current directory is ./NAME",
            ),
            _ if process::is_crash(status) => Ok(Outcome::Yes),
            code => build_error(
                "gave no answer",
                &format!(
                    "it should exit with 0 if it passes, 1 to 124 if it fails, or 125 to skip; \
                     if this is the failure, add --fail-on {}; finished runs are kept",
                    code.unwrap_or_default()
                ),
            ),
        }
    }

    /// If a signal stopped the search, terminates this process with it, so that a calling script stops too.
    pub fn reraise_signal(&self) {
        if let signal @ 1.. = self.signal.load(Relaxed) {
            signal_hook::low_level::emulate_default_handler(signal as i32).ok();
        }
    }
}

fn write_items_file(items: &[String]) -> io::Result<TempPath> {
    let mut file = tempfile::Builder::new().prefix("ruleout-items-").suffix(".txt").tempfile()?;
    file.write_all(String::from_iter(items.iter().flat_map(|item| [item, "\n"])).as_bytes())?;
    Ok(file.into_temp_path())
}
