//! Exports run in the real systems, and agree with `predict` on every row.

mod fixture;
mod frames;
mod provers;
mod servers;
mod sql;

use std::process::Command;

use crate::common::report_skip;

/// Whether the command works here. If not, the test is skipped, unless `RULEOUT_REQUIRE_TOOLS` is set.
fn is_installed(command: &[&str]) -> bool {
    let is_available =
        Command::new(command[0]).args(&command[1..]).output().is_ok_and(|output| output.status.success());
    if !is_available {
        assert!(std::env::var_os("RULEOUT_REQUIRE_TOOLS").is_none(), "`{}` does not work", command.join(" "));
        report_skip(&format!("`{}` does not work here", command.join(" ")));
    }
    is_available
}

/// The standard output of `command`, or its standard error if it writes any.
fn run_command(command: &[&str]) -> Result<String, String> {
    let output = Command::new(command[0]).args(&command[1..]).env("PYTHONUTF8", "1").output().unwrap();
    match output.stderr.is_empty() {
        true => Ok(String::from_utf8(output.stdout).unwrap()),
        false => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
    }
}

#[track_caller]
fn capture_stdout(command: &[&str]) -> String {
    run_command(command).unwrap_or_else(|stderr| panic!("{}: {stderr}", command[0]))
}
