//! The interactive mode: outcomes are read from standard input, which is a terminal or a pipe.

use std::io::{self, IsTerminal, Write};

use ruleout::ask::{AskOptions, AskResult, Experiment, Journal, Outcome, Session};
use ruleout::report::text::{Text, escape_control_characters};
use ruleout::search::StopReason;
use ruleout::{Error, Result};

use super::{build_io_error, print_status};
use crate::output::{detect_style, write_stdout};

enum PromptReply {
    Answer(Outcome),
    Undo,
    /// Prints the whole configuration.
    ShowAll,
    Quit,
}

/// Prints the result and reads a reply, until the search finishes, the user quits or the input ends.
pub fn run_prompt_loop(
    session: &mut Session,
    options: &AskOptions,
    open_journal: impl Fn(&Session) -> Result<Journal>,
) -> Result<AskResult> {
    // Opened at the first outcome, so that printing a suggestion creates no file and needs no write access.
    let mut journal: Option<Journal> = None;
    loop {
        let mut result = session.finding(options)?;
        if result.next.is_some() && result.runs >= options.max_runs {
            result.stopped = Some(StopReason::WorkLimit);
        }
        write_stdout(|out| out.write_all(result.text(detect_style(&io::stdout())).as_bytes()))?;
        let Some(experiment) = result.experiment.clone().filter(|_| result.stopped.is_none()) else {
            return Ok(result);
        };
        let reply = loop {
            match read_reply(session, result.is_pool)? {
                PromptReply::ShowAll => {
                    let complete = Experiment { differs_from_last_row: None, ..experiment.clone() };
                    write_stdout(|out| out.write_all(complete.text(detect_style(&io::stdout())).as_bytes()))?;
                }
                reply => break reply,
            }
        };
        match reply {
            PromptReply::Quit | PromptReply::ShowAll => return Ok(result),
            PromptReply::Undo => match journal.as_mut().map(Journal::undo).transpose()? {
                Some(true) => drop(session.undo()),
                _ => print_status("Nothing to undo: earlier rows are changed by editing the table."),
            },
            PromptReply::Answer(outcome) => {
                let opened = journal.take().map_or_else(|| open_journal(session), Ok)?;
                journal.insert(opened).append(&experiment.configuration, outcome)?;
                session.answer(experiment, outcome)?;
            }
        }
        write_stdout(|out| writeln!(out))?;
    }
}

fn read_reply(session: &Session, is_pool: bool) -> Result<PromptReply> {
    // `pass` and `fail` are ambiguous unless it is known which of them the positive label denotes.
    let failure_outcome = session.find_failure_outcome();
    let choices = if failure_outcome == Some(Outcome::Yes) && !is_pool {
        "[f]ail or [y]es, [p]ass or [n]o"
    } else {
        "[y]es, [n]o"
    };
    let is_terminal = io::stdin().is_terminal();
    loop {
        if is_terminal {
            write!(
                io::stderr(),
                "\n{}? {choices}, [s]kip, [u]ndo, [q]uit: ",
                escape_control_characters(&session.target().to_string())
            )
            .ok();
        }
        let mut line = String::new();
        if io::stdin().read_line(&mut line).map_err(|cause| build_io_error("read an answer", &cause))? == 0 {
            return Ok(PromptReply::Quit);
        }
        match line.trim().to_lowercase().as_str() {
            "y" | "yes" => return Ok(PromptReply::Answer(Outcome::Yes)),
            "n" | "no" => return Ok(PromptReply::Answer(Outcome::No)),
            word @ ("f" | "fail" | "p" | "pass") if let Some(failure_outcome) = failure_outcome => {
                return Ok(PromptReply::Answer(
                    (word.starts_with('f') == (failure_outcome == Outcome::Yes)).into(),
                ));
            }
            "a" | "all" => return Ok(PromptReply::ShowAll),
            "s" | "skip" => return Ok(PromptReply::Answer(Outcome::Skip)),
            "u" | "undo" => return Ok(PromptReply::Undo),
            "q" | "quit" => return Ok(PromptReply::Quit),
            "" => {}
            other if is_terminal => {
                print_status(&format!("\"{}\" is not one of the answers.", escape_control_characters(other)))
            }
            // Continuing would record each later piped answer for the wrong experiment.
            other => {
                return Err(Error::input(format!("{other:?} is not an answer"))
                    .hint("use yes, no, skip, undo or quit"));
            }
        }
    }
}
