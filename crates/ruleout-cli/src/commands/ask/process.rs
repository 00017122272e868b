//! A shell process that is terminated, together with its descendants, when it is dropped.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::process::{Child, Command, ExitStatus, Stdio};

#[cfg(unix)]
use unix::{ProcessTree, build_shell_command};
#[cfg(unix)]
pub use unix::{get_shell_status, is_crash};
#[cfg(not(unix))]
use windows::{ProcessTree, build_shell_command};
#[cfg(not(unix))]
pub use windows::{get_shell_status, is_crash};

pub struct ShellProcess {
    shell: Child,
    tree: ProcessTree,
}

impl ShellProcess {
    /// Runs `command`, with standard input only if that is a terminal. Its output goes to standard error, so that
    /// standard output holds only the result.
    pub fn spawn(command: &str, environment: Vec<(String, OsString)>) -> io::Result<Self> {
        let mut shell = build_shell_command(command);
        let input = if io::stdin().is_terminal() { Stdio::inherit() } else { Stdio::null() };
        shell.envs(environment).stdin(input).stdout(io::stderr());
        let tree = ProcessTree::new(&mut shell)?;
        Ok(Self { shell: shell.spawn()?, tree })
    }

    pub fn poll_status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.shell.try_wait()
    }

    /// Asks the command to exit, without waiting, so that several commands share one grace period.
    pub fn request_termination(&mut self) {
        self.tree.request_termination(&mut self.shell);
    }
}

impl Drop for ShellProcess {
    fn drop(&mut self) {
        if matches!(self.shell.try_wait(), Ok(None)) {
            self.request_termination();
        }
        self.tree.finish_termination(&mut self.shell);
        self.shell.kill().ok();
        self.shell.wait().ok();
    }
}

#[cfg(unix)]
mod unix {
    use std::fs::File;
    use std::os::fd::AsRawFd;
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    use std::time::{Duration, Instant};

    use super::{Child, Command, ExitStatus, Stdio, io};
    use crate::commands::ask::descendants::find_descendants;

    /// Identifies the processes of one run. No option can have this variable, as it lacks the prefix `RULEOUT_`.
    const MARKER_VARIABLE: &str = "_RULEOUT_RUN";

    /// The time between SIGTERM and SIGKILL.
    const TERMINATION_GRACE_PERIOD: Duration = Duration::from_millis(500);

    /// Kills its process group when its standard input closes, which happens however this process exits.
    const WATCHDOG_SCRIPT: &str =
        "trap '' TERM INT HUP; read -r line; kill -s TERM 0; sleep 1; kill -s KILL 0";

    pub fn build_shell_command(command: &str) -> Command {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "--", command]);
        shell
    }

    /// The status as a shell reports it: the exit code, or 128 plus the number of the terminating signal.
    pub fn get_shell_status(status: ExitStatus) -> Option<i32> {
        status.code().or(status.signal().map(|signal| 128 + signal))
    }

    pub fn is_crash(status: ExitStatus) -> bool {
        let signal = get_shell_status(status).map(|code| code - 128);
        matches!(signal, Some(libc::SIGSEGV | libc::SIGABRT | libc::SIGBUS | libc::SIGFPE | libc::SIGILL))
    }

    enum ProcessGroup {
        /// A new group, led by a watchdog.
        Separate(Child),
        /// This process's group, because only the foreground group may use the controlling terminal. Holds that
        /// terminal and its settings before the run.
        Shared(File, libc::termios),
    }

    pub struct ProcessTree {
        group: ProcessGroup,
        /// The `NAME=value` entry that the processes inherit.
        marker: String,
        /// The time of SIGTERM, and the processes that received it.
        termination: Option<(Instant, Vec<i32>)>,
    }

    impl ProcessTree {
        pub fn new(root: &mut Command) -> io::Result<Self> {
            static RUN_COUNT: AtomicU64 = AtomicU64::new(0);
            let start_time = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
            let run_id = format!("{}-{start_time}-{}", std::process::id(), RUN_COUNT.fetch_add(1, Relaxed));
            root.env(MARKER_VARIABLE, &run_id);
            let group = match open_terminal() {
                Some((terminal, settings)) => ProcessGroup::Shared(terminal, settings),
                None => {
                    let mut watchdog = build_shell_command(WATCHDOG_SCRIPT);
                    watchdog
                        .stdin(Stdio::piped())
                        .stdout(Stdio::null())
                        .stderr(Stdio::null())
                        .process_group(0);
                    let leader = watchdog.spawn()?;
                    root.process_group(leader.id() as i32);
                    ProcessGroup::Separate(leader)
                }
            };
            Ok(Self { group, marker: format!("{MARKER_VARIABLE}={run_id}"), termination: None })
        }

        fn find_process_ids(&self, root: &mut Child) -> Vec<i32> {
            // The ID of a reaped process may have been reused.
            let root_id = matches!(root.try_wait(), Ok(None)).then(|| root.id() as i32);
            find_descendants(root_id, &self.marker).iter().map(|process| process.id).collect()
        }

        pub fn request_termination(&mut self, root: &mut Child) {
            if self.termination.is_none() {
                let process_ids = self.find_process_ids(root);
                process_ids.iter().for_each(|&id| send_signal(id, libc::SIGTERM));
                self.termination = Some((Instant::now(), process_ids));
            }
        }

        /// After a request, kills every descendant. Otherwise kills only what is left in the group, so that a
        /// daemon such as a compiler cache survives.
        pub fn finish_termination(&mut self, root: &mut Child) {
            if let Some((start, mut process_ids)) = self.termination.take() {
                loop {
                    root.try_wait().ok();
                    // SAFETY: signal 0 only tests whether the process exists.
                    process_ids.retain(|&id| unsafe { libc::kill(id, 0) } == 0);
                    if process_ids.is_empty() || start.elapsed() >= TERMINATION_GRACE_PERIOD {
                        break;
                    }
                    std::thread::sleep(Duration::from_millis(2));
                }
                process_ids
                    .into_iter()
                    .chain(self.find_process_ids(root))
                    .for_each(|id| send_signal(id, libc::SIGKILL));
                if let ProcessGroup::Shared(terminal, settings) = &self.group {
                    restore_terminal(terminal, settings);
                }
            }
            match &mut self.group {
                ProcessGroup::Separate(leader) => {
                    send_signal(-(leader.id() as i32), libc::SIGKILL);
                    leader.wait().ok();
                }
                ProcessGroup::Shared(..) => {
                    // SAFETY: `getpgrp` has no arguments and cannot fail.
                    let group_id = unsafe { libc::getpgrp() };
                    let leftovers = find_descendants(None, &self.marker).into_iter();
                    leftovers
                        .filter(|process| process.group_id == group_id)
                        .for_each(|process| send_signal(process.id, libc::SIGKILL));
                }
            }
        }
    }

    /// The controlling terminal and its settings, if there is one.
    fn open_terminal() -> Option<(File, libc::termios)> {
        let (terminal, mut settings) = (File::open("/dev/tty").ok()?, std::mem::MaybeUninit::uninit());
        // SAFETY: `tcgetattr` initialises `settings` if it returns 0.
        let settings = unsafe {
            (libc::tcgetattr(terminal.as_raw_fd(), settings.as_mut_ptr()) == 0)
                .then(|| settings.assume_init())
        };
        Some((terminal, settings?))
    }

    /// A killed command may leave the terminal in raw mode. A background job must not change it.
    fn restore_terminal(terminal: &File, settings: &libc::termios) {
        // SAFETY: the descriptor is open, and `settings` came from `tcgetattr`.
        unsafe {
            if libc::tcgetpgrp(terminal.as_raw_fd()) == libc::getpgrp() {
                libc::tcsetattr(terminal.as_raw_fd(), libc::TCSANOW, settings);
            }
        }
    }

    /// A negative `id` denotes a process group.
    fn send_signal(id: i32, signal: i32) {
        // SAFETY: `kill` takes only integers and accesses no memory.
        unsafe { libc::kill(id, signal) };
    }
}

#[cfg(not(unix))]
mod windows {
    use super::{Child, Command, ExitStatus, Stdio, io};

    pub fn build_shell_command(command: &str) -> Command {
        let mut shell = Command::new("cmd");
        #[cfg(windows)]
        std::os::windows::process::CommandExt::raw_arg(&mut shell, format!("/S /C \"{command}\""));
        shell
    }

    pub fn get_shell_status(status: ExitStatus) -> Option<i32> {
        status.code()
    }

    /// An access violation, illegal instruction, division by zero, stack overflow or abort.
    pub fn is_crash(status: ExitStatus) -> bool {
        let code = status.code().map(|code| code as u32);
        matches!(code, Some(0xC000_0005 | 0xC000_001D | 0xC000_0094 | 0xC000_00FD | 0xC000_0409))
    }

    pub struct ProcessTree;

    impl ProcessTree {
        pub fn new(_member: &mut Command) -> io::Result<Self> {
            Ok(Self)
        }

        pub fn finish_termination(&mut self, _member: &mut Child) {}

        pub fn request_termination(&mut self, member: &mut Child) {
            if matches!(member.try_wait(), Ok(None)) {
                let mut taskkill = Command::new("taskkill");
                taskkill
                    .args(["/T", "/F", "/PID", &member.id().to_string()])
                    .stdout(Stdio::null())
                    .status()
                    .ok();
            }
        }
    }
}
