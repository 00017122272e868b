//! Standard output, and warnings.

use std::io::{self, BufWriter, StdoutLock, Write};
use std::path::Path;

use ruleout::files::ignore_closed_pipe;
use ruleout::report::text::{Style, Text, escape_control_characters};
use ruleout::{Error, Result};
use serde::Serialize;

/// The format of standard output.
#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

impl OutputArgs {
    /// Prints a result as text or as JSON.
    pub fn print(&self, result: &(impl Text + Serialize)) -> Result<()> {
        if self.json {
            return print_json(result);
        }
        write_stdout(|out| out.write_all(result.text(detect_style(&io::stdout())).as_bytes()))
    }
}

/// Colour on a terminal, unless `NO_COLOR` or `CLICOLOR` disables it.
pub fn detect_style(stream: &impl anstream::stream::RawStream) -> Style {
    match anstream::AutoStream::choice(stream) {
        anstream::ColorChoice::Never => Style::Plain,
        _ => Style::Colour,
    }
}

/// Prints a warning on standard error.
pub fn warn(message: &str) {
    writeln!(
        io::stderr(),
        "{} {}",
        detect_style(&io::stderr()).paint_warning("warning:"),
        escape_control_characters(message)
    )
    .ok();
}

pub fn warn_all(messages: &[impl ToString]) {
    messages.iter().for_each(|message| warn(&message.to_string()));
}

pub fn print_json(result: &impl Serialize) -> Result<()> {
    write_stdout(|out| {
        serde_json::to_writer(&mut *out, result)?;
        writeln!(out)
    })
}

/// Writes to buffered standard output. A closed pipe ends `write`, and is not an error.
pub fn write_stdout(write: impl FnOnce(&mut BufWriter<StdoutLock<'_>>) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    ignore_closed_pipe(write(&mut out).and_then(|()| out.flush()))
        .map_err(|cause| Error::io("write", Path::new("standard output"), &cause))
}
