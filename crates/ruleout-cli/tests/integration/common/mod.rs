//! Running the command in tests.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// A finished run.
pub struct CommandOutput {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl CommandOutput {
    /// The one JSON object on standard output.
    #[track_caller]
    pub fn parse_json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|cause| panic!("{cause}\n{}\n{}", self.stdout, self.stderr))
    }

    /// Asserts exit status 2 and a message with each of these phrases.
    #[track_caller]
    pub fn assert_refused(&self, phrases: &[&str]) {
        assert_eq!(self.status, 2, "{}{}", self.stdout, self.stderr);
        for phrase in phrases {
            assert!(self.stderr.contains(phrase), "no {phrase:?} in: {}", self.stderr);
        }
    }
}

/// The root of the repository, where commands run.
pub fn get_repository_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn build_command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ruleout"));
    command.args(arguments).current_dir(get_repository_root()).env("NO_COLOR", "1");
    command
}

pub fn run_ruleout(arguments: &[&str]) -> CommandOutput {
    run_ruleout_with_input(arguments, "")
}

pub fn run_ruleout_with_input(arguments: &[&str], input: impl AsRef<[u8]>) -> CommandOutput {
    let mut child = build_command(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
    // A command may end without reading its input.
    std::thread::spawn(move || stdin.write_all(&input).ok());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    CommandOutput {
        status: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

/// Reports a skipped test, bypassing the test runner's output capture.
#[allow(clippy::explicit_write, reason = "`eprintln` would be captured")]
pub fn report_skip(reason: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    writeln!(std::io::stderr(), "skipped {test}: {reason}").unwrap();
}

/// A public table such as `uci/mushroom.csv`. They are kept outside the repository, so may be absent.
pub fn find_public_data(name: &str) -> Option<String> {
    let path = get_repository_root().join("../shared/data").join(name);
    if !path.exists() {
        let is_required = std::env::var_os("RULEOUT_REQUIRE_DATA").is_some();
        assert!(!is_required, "RULEOUT_REQUIRE_DATA is set, and {} is absent", path.display());
        report_skip(&format!("the public table {name} is absent"));
        return None;
    }
    Some(path.to_str().unwrap().to_owned())
}

/// A directory that is removed when the test ends.
pub struct TempDirectory(tempfile::TempDir);

impl TempDirectory {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn get_path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    /// Writes a file and returns its path.
    pub fn write_file(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        std::fs::write(self.get_path(name), contents).unwrap();
        self.get_path(name)
    }
}
