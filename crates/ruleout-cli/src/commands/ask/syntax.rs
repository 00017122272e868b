//! Detects shell syntax errors, whose exit status of 2 would otherwise count as a failure of the test.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use ruleout::{Error, Result};

const SHELL_NAMES: [&str; 3] = ["sh", "bash", "dash"];
const MAX_SCRIPT_LENGTH: u64 = 1 << 20;

/// Parses `command` without running it.
pub fn check_command(command: &str) -> Result<()> {
    check_syntax("/bin/sh", &["-c", "--", command], "the command")
}

/// If `command` starts by running a shell script, parses that script without running it.
pub fn check_script(command: &str) -> Result<()> {
    let is_shell = |word: &&str| {
        Path::new(word).file_name().is_some_and(|name| SHELL_NAMES.iter().any(|shell| name == *shell))
    };
    let mut words = command.split_whitespace().peekable();
    let explicit_shell = words.next_if(is_shell);
    let Some(path) = words.next().filter(|path| Path::new(path).is_file()) else { return Ok(()) };
    let mut script = String::new();
    std::fs::File::open(path).and_then(|file| file.take(MAX_SCRIPT_LENGTH).read_to_string(&mut script)).ok();
    let interpreter =
        script.lines().next().and_then(|line| line.strip_prefix("#!")?.split_whitespace().find(is_shell));
    // A script that enables `extglob` parses only when it is run.
    match explicit_shell.or(interpreter).filter(|_| !script.contains("extglob")) {
        Some(shell) => check_syntax(shell, &["--", path], path),
        None => Ok(()),
    }
}

fn check_syntax(shell: &str, arguments: &[&str], subject: &str) -> Result<()> {
    match Command::new(shell).arg("-n").args(arguments).stdin(Stdio::null()).output() {
        Ok(output) if !output.status.success() => {
            let diagnostic = String::from_utf8_lossy(&output.stderr);
            Err(Error::input(format!(
                "{subject} has a shell syntax error: {}",
                diagnostic.lines().next().unwrap_or_default()
            )))
        }
        _ => Ok(()),
    }
}
