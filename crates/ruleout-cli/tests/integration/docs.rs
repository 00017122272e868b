//! Every `console` block in the README and the manual shows what the command really prints.
//!
//! A line of `...` stands for any lines. With RULEOUT_REWRITE_DOCS set, stale output is replaced.

#![cfg(unix)]

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::common::{TempDirectory, get_repository_root};

fn matches_output(expected: &[&str], actual: &[&str]) -> bool {
    match expected {
        [] => actual.is_empty(),
        ["...", rest @ ..] => (0..=actual.len()).any(|skipped| matches_output(rest, &actual[skipped..])),
        [line, rest @ ..] => {
            actual.first().is_some_and(|first| first == line) && matches_output(rest, &actual[1..])
        }
    }
}

fn run_shell_command(command: &str, directory: &Path) -> String {
    let binaries = Path::new(env!("CARGO_BIN_EXE_ruleout")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let output = Command::new("sh")
        .args(["-c", &format!("exec 2>&1; {command}")])
        .current_dir(directory)
        .env("PATH", path)
        .env("NO_COLOR", "1")
        .output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

/// The page with the true output under each command, and the number of commands.
fn refresh_page(page: &str) -> (String, usize) {
    let scratch = TempDirectory::new();
    std::os::unix::fs::symlink(get_repository_root().join("examples"), scratch.get_path("examples")).unwrap();
    let (mut refreshed_page, mut command_count, mut in_console) = (String::new(), 0, false);
    let mut lines = page.lines().peekable();
    while let Some(line) = lines.next() {
        refreshed_page += &format!("{line}\n");
        if line.starts_with("```") {
            in_console = line == "```console";
        }
        let Some(command) = line.strip_prefix("$ ").filter(|_| in_console) else { continue };
        let expected: Vec<&str> =
            std::iter::from_fn(|| lines.next_if(|line| !line.starts_with("$ ") && *line != "```")).collect();
        let output = run_shell_command(command, Path::new(&scratch.get_path("")));
        let actual: Vec<&str> = output.lines().map(str::trim_end).collect();
        refreshed_page.extend(
            if matches_output(&expected, &actual) { expected } else { actual }
                .iter()
                .map(|line| format!("{line}\n")),
        );
        command_count += 1;
    }
    (refreshed_page, command_count)
}

#[test]
fn the_output_shown_is_the_output_printed() {
    let pages = fs::read_dir(get_repository_root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut command_count = 0;
    for path in pages
        .chain([get_repository_root().join("README.md")])
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
    {
        let page = fs::read_to_string(&path).unwrap();
        let (refreshed_page, count) = refresh_page(&page);
        command_count += count;
        if std::env::var_os("RULEOUT_REWRITE_DOCS").is_some() {
            fs::write(&path, refreshed_page).unwrap();
        } else {
            assert!(page == refreshed_page, "{} should read:\n{refreshed_page}", path.display());
        }
    }
    assert!(command_count >= 10, "only {command_count} commands were found");
}
