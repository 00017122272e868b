//! PostgreSQL and MariaDB servers for one test. Each listens only on a Unix socket in a private temporary directory.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use super::{is_installed, run_command};
use crate::common::TempDirectory;

const STARTUP_TIMEOUT: Duration = Duration::from_secs(120);
/// PostgreSQL refuses to run as root.
const NOBODY_ID: u32 = 65534;

/// A running server, which is stopped on drop.
pub struct Server {
    process: Child,
    /// The client's command line, up to the SQL.
    client: Vec<String>,
    /// The client's command that runs a file.
    include_command: &'static str,
    directory: TempDirectory,
}

impl Server {
    /// `None` if the test is skipped.
    pub fn start_postgresql() -> Option<Self> {
        // Debian keeps the server's programs outside the search path.
        let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let prefix = versions
            .map(|version| version.path().join("bin/"))
            .filter(|bin| bin.join("postgres").exists())
            .max();
        let [initdb, postgres, psql] = ["initdb", "postgres", "psql"]
            .map(|program| prefix.clone().unwrap_or_default().join(program).to_str().unwrap().to_owned());
        is_installed(&[&postgres, "--version"]).then_some(())?;
        let directory = create_private_directory();
        let (socket, data) = (directory.get_path(""), directory.get_path("data"));
        let options = ["-D", &data, "-U", "test", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"];
        assert!(build_command(&initdb, &directory).args(options).status().unwrap().success());
        let options = ["-D", &data, "-k", &socket, "-p", "5432", "-c", "listen_addresses="];
        let process = build_command(&postgres, &directory).args(options).spawn().unwrap();
        let connection = format!("host={socket} port=5432 user=test dbname=postgres client_encoding=UTF8");
        let client =
            [&psql, "-XqAt", "-v", "ON_ERROR_STOP=1", "-d", &connection, "-c"].map(str::to_owned).into();
        Some(Self { process, client, include_command: "\\i", directory }.wait_until_ready())
    }

    /// `None` if the test is skipped.
    pub fn start_mariadb() -> Option<Self> {
        // A normal user's search path has no `sbin`.
        let mariadbd =
            if fs::exists("/usr/sbin/mariadbd").unwrap() { "/usr/sbin/mariadbd" } else { "mariadbd" };
        (is_installed(&[mariadbd, "--version"]) && is_installed(&["mariadb", "--version"])).then_some(())?;
        let directory = create_private_directory();
        let (socket, data) = (format!("--socket={}", directory.get_path("socket")), directory.get_path(""));
        let process = build_command(mariadbd, &directory)
            .args(["--no-defaults", &format!("--datadir={data}"), &format!("--tmpdir={data}"), &socket])
            .args([
                "--skip-networking",
                "--skip-grant-tables",
                "--skip-innodb",
                "--default-storage-engine=MyISAM",
            ])
            .spawn()
            .unwrap();
        let client = [
            "mariadb",
            "--no-defaults",
            "--protocol=socket",
            &socket,
            "--default-character-set=utf8mb4",
            "-rNBe",
        ];
        let client = client.map(str::to_owned).into();
        Some(Self { process, client, include_command: "source", directory }.wait_until_ready())
    }

    /// The output of `script`, or its error message.
    pub fn run_script(&self, script: &str) -> Result<String, String> {
        let include = format!("{} {}", self.include_command, self.directory.write_file("script.sql", script));
        run_command(&Vec::from_iter(self.client.iter().chain([&include]).map(String::as_str)))
    }

    fn wait_until_ready(mut self) -> Self {
        let start = Instant::now();
        while let Err(error) = self.run_script("SELECT 1;") {
            let is_running = self.process.try_wait().unwrap().is_none();
            let log = fs::read_to_string(self.directory.get_path("log")).unwrap();
            assert!(is_running && start.elapsed() < STARTUP_TIMEOUT, "{error}\n{log}");
            std::thread::sleep(Duration::from_millis(100));
        }
        self
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Ok(None) = self.process.try_wait() {
            // SAFETY: the child has not been reaped, so the process ID is still its own.
            unsafe { libc::kill(self.process.id().cast_signed(), libc::SIGTERM) };
            self.process.wait().ok();
        }
    }
}

/// A directory that only the server's user can enter, since the servers ask for no password.
fn create_private_directory() -> TempDirectory {
    let directory = TempDirectory::new();
    let path = directory.get_path("");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o700)).unwrap();
    if fs::metadata(&path).unwrap().uid() == 0 {
        std::os::unix::fs::chown(&path, Some(NOBODY_ID), Some(NOBODY_ID)).unwrap();
    }
    directory
}

/// A command that runs as the owner of `directory`, and logs its errors there.
fn build_command(program: &str, directory: &TempDirectory) -> Command {
    let (mut command, owner) = (Command::new(program), fs::metadata(directory.get_path("")).unwrap());
    let log = fs::File::create(directory.get_path("log")).unwrap();
    command.current_dir(directory.get_path("")).stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
    if owner.uid() == NOBODY_ID {
        command.uid(owner.uid()).gid(owner.gid());
    }
    command
}
