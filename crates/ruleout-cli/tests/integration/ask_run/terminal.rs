//! `ruleout ask` with a pseudo-terminal as its controlling terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ExitStatus};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use super::{ONE_FLAG_COMMAND, ONE_FLAG_OPTIONS, SearchFixture, has_exited, wait_until};
use crate::common::build_command;

struct TerminalSession {
    process: Mutex<Child>,
    master: File,
    output: Arc<Mutex<Vec<u8>>>,
}

impl TerminalSession {
    fn spawn(arguments: &[&str]) -> Self {
        let (mut master, mut slave) = (0, 0);
        // SAFETY: `openpty` writes two new descriptors, each of which gets one owner.
        let (master, slave) = unsafe {
            assert_eq!(libc::openpty(&mut master, &mut slave, null_mut(), null_mut(), null_mut()), 0);
            (File::from_raw_fd(master), File::from_raw_fd(slave))
        };
        let mut command = build_command(arguments);
        command.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave);
        // SAFETY: the closure makes only async-signal-safe system calls.
        unsafe {
            command.pre_exec(|| {
                libc::setsid();
                libc::ioctl(0, libc::TIOCSCTTY as _, 0);
                Ok(())
            });
        }
        let (mut reader, output) = (master.try_clone().unwrap(), Arc::new(Mutex::new(Vec::new())));
        let (shared_output, mut buffer) = (output.clone(), [0; 4096]);
        std::thread::spawn(move || {
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                shared_output.lock().unwrap().extend(&buffer[..length]);
            }
        });
        Self { process: Mutex::new(command.spawn().unwrap()), master, output }
    }

    fn wait_for_output(&self, expected: &str) {
        wait_until(expected, || String::from_utf8_lossy(&self.output.lock().unwrap()).contains(expected));
    }

    fn send_input(&self, text: &str) {
        (&self.master).write_all(text.as_bytes()).unwrap();
    }

    fn wait_for_exit(&self) -> ExitStatus {
        wait_until("ruleout to exit", || self.process.lock().unwrap().try_wait().unwrap().is_some());
        self.process.lock().unwrap().wait().unwrap()
    }
}

impl Drop for TerminalSession {
    fn drop(&mut self) {
        self.process.get_mut().unwrap().kill().ok();
    }
}

#[test]
fn command_can_configure_and_read_the_terminal() {
    let search = SearchFixture::new(ONE_FLAG_OPTIONS);
    let test = format!(
        "stty -echo < /dev/tty && stty echo && read -r line < /dev/tty && read -r line || exit 255; {ONE_FLAG_COMMAND}"
    );
    let terminal = TerminalSession::spawn(&search.build_arguments(&test, &["--max-runs", "2"]));
    terminal.send_input("1\n2\n3\n4\n");
    assert!(terminal.wait_for_exit().success());
    assert_eq!(search.read_table(), "a,fails\n1,yes\n0,no\n");
}

#[test]
fn ctrl_c_ends_the_command_and_records_nothing() {
    let search = SearchFixture::new(ONE_FLAG_OPTIONS);
    let child = search.scratch.get_path("child");
    let test = format!("trap 'exit 1' INT; sleep 100 & echo $! > {child}; echo started; wait");
    let terminal = TerminalSession::spawn(&search.build_arguments(&test, &[]));
    terminal.wait_for_output("started");
    terminal.send_input("\x03");
    assert_eq!(terminal.wait_for_exit().signal(), Some(libc::SIGINT));
    assert_eq!(search.read_table(), "a,fails\n");
    if cfg!(target_os = "linux") {
        wait_until("the child to exit", || has_exited(&child));
    }
}

#[test]
fn timeout_ends_descendants_and_restores_the_terminal() {
    let search = SearchFixture::new(ONE_FLAG_OPTIONS);
    let child = search.scratch.get_path("child");
    let test = format!(
        "if [ $RULEOUT_A = 1 ]; then stty -echo; sleep 100 & echo $! > {child}; wait; fi; ! stty -a | grep -qw -- -echo"
    );
    let terminal =
        TerminalSession::spawn(&search.build_arguments(&test, &["--run-timeout", "2", "--max-runs", "2"]));
    assert!(terminal.wait_for_exit().success());
    assert_eq!(search.read_table(), "a,fails\n1,yes\n0,no\n");
    wait_until("the child to exit", || has_exited(&child));
}

#[test]
fn prompt_takes_fail_and_pass_and_shows_changes() {
    let search = SearchFixture::new(&String::from_iter(
        (0..30).map(|flag| format!("columns.f{flag}.values = [0, 1]\n")),
    ));
    let terminal = TerminalSession::spawn(&["ask", &search.table, "--knowledge", &search.knowledge]);
    terminal.wait_for_output("[f]ail or [y]es, [p]ass or [n]o");
    terminal.send_input("fail\n");
    terminal.wait_for_output("As the last row, with");
    terminal.send_input("all\npass\nquit\n");
    assert!(terminal.wait_for_exit().success());
    let table = search.read_table();
    assert_eq!(
        Vec::from_iter(table.lines().flat_map(|line| line.rsplit(',').next())),
        ["fails", "yes", "no"]
    );
}
