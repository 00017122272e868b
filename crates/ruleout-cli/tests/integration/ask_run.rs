//! `ruleout ask --run`: the command's environment, exit statuses and processes.

#![cfg(unix)]

mod terminal;

use std::fs::read_to_string;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::common::{CommandOutput, TempDirectory, build_command, report_skip, run_ruleout};

const OPTIONS: &str = "\
[columns]
os.values = ['linux', 'mac', 'windows']
'link time'.values = ['off', 'on']
threads.range = [1, 64]
";
const TEST_COMMAND: &str = r#"[ "$RULEOUT_LINK_TIME" = off ] || [ "$RULEOUT_THREADS" -lt 17 ]"#;
const EXPECTED_CAUSE: &str = "`link time` = on and threads >= 17";

struct SearchFixture {
    scratch: TempDirectory,
    table: String,
    knowledge: String,
}

impl SearchFixture {
    fn new(options: &str) -> Self {
        let scratch = TempDirectory::new();
        Self {
            table: scratch.get_path("runs.csv"),
            knowledge: scratch.write_file("options.toml", options),
            scratch,
        }
    }

    fn build_arguments<'a>(&'a self, test: &'a str, extra_arguments: &[&'a str]) -> Vec<&'a str> {
        [&["ask", &self.table, "--knowledge", &self.knowledge, "--json", "--run", test], extra_arguments]
            .concat()
    }

    fn run(&self, test: &str, extra_arguments: &[&str]) -> CommandOutput {
        run_ruleout(&self.build_arguments(test, extra_arguments))
    }

    fn read_table(&self) -> String {
        read_to_string(&self.table).unwrap()
    }
}

fn wait_until(description: &str, condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(30), "timed out waiting for {description}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Whether the process whose ID is in `pid_file` has exited. A zombie process counts as exited.
fn has_exited(pid_file: &str) -> bool {
    let pid = read_to_string(pid_file).unwrap();
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    matches!(state.trim_ascii(), [] | [b'Z', ..])
}

#[test]
fn search_finds_the_cause_and_resuming_runs_nothing() {
    for jobs in ["1", "4"] {
        let search = SearchFixture::new(OPTIONS);
        let model = search.scratch.get_path("model.json");
        let result = search
            .run(&format!("echo noise; {TEST_COMMAND}"), &["--jobs", jobs, "--save", &model])
            .parse_json();
        assert_eq!((&result["formula"], result["next"].is_null()), (&EXPECTED_CAUSE.into(), true));
        assert_eq!(result["runs"], search.read_table().lines().count() - 1);
        assert!(search.read_table().starts_with("os,link time,threads,fails\n"));
        assert_eq!(run_ruleout(&["export", &model, "--to", "text"]).status, 0);
        assert_eq!(search.run("exit 127", &[]).parse_json()["runs"], 0);
    }
}

#[test]
fn exit_statuses_follow_git_bisect() {
    for (test, label) in [
        ("exit 0", "no"),
        ("exit 1", "yes"),
        ("exit 124", "yes"),
        ("exit 125", ""),
        ("ulimit -c 0; kill -s SEGV $$", "yes"),
        ("ulimit -c 0; sh -c 'kill -s ABRT $$'; exit $?", "yes"),
    ] {
        let search = SearchFixture::new(OPTIONS);
        let result = search.run(test, &["--max-runs", "1"]).parse_json();
        assert_eq!((&result["runs"], &result["state"]), (&1.into(), &"open".into()));
        assert!(search.read_table().ends_with(&format!(",{label}\n")), "{test}: {}", search.read_table());
    }
    for (test, expected_message) in [
        ("./no-such-command", "not found"),
        ("/dev/null", "could not be executed"),
        ("kill -s KILL $$", "gave no answer"),
        ("exit 143", "gave no answer"),
        ("exit 255", "gave no answer"),
    ] {
        let search = SearchFixture::new(OPTIONS);
        search.run(test, &[]).assert_refused(&[expected_message]);
        assert_eq!(search.read_table().lines().count(), 1);
    }
}

#[test]
fn values_reach_the_command_and_the_table_as_text() {
    let scratch = TempDirectory::new();
    let (marker, received) = (scratch.get_path("marker"), scratch.get_path("seen"));
    let values = [&format!("$(touch {marker})"), "a,\"b\"; c", "two\nlines", "007", "=1+1", "é*"];
    let search = SearchFixture::new(&format!("columns.value.values = {values:?}"));
    let test = format!(r#"printf '<%s>' "$RULEOUT_VALUE" >> {received}; [ "$RULEOUT_VALUE" != 007 ]"#);
    for _ in values {
        let run = search.run(&test, &["--max-runs", "1", "--spot-checks", "0"]);
        assert_eq!(run.parse_json()["runs"], 1, "{}", search.read_table());
    }
    assert_eq!(search.run(&test, &[]).parse_json()["formula"], "value = 007");
    let received = read_to_string(received).unwrap();
    assert!(values.iter().all(|value| received.contains(&format!("<{value}>"))), "{received}");
    assert!(!std::path::Path::new(&marker).exists());
}

#[test]
fn colliding_environment_variables_are_rejected() {
    let search = SearchFixture::new("columns.a-b.values = [0, 1]\ncolumns.a_b.values = [0, 1]");
    search.run("exit 0", &[]).assert_refused(&["a-b", "a_b", "RULEOUT_A_B"]);
}

const ONE_FLAG_OPTIONS: &str = "columns.a.values = [0, 1]";
const ONE_FLAG_COMMAND: &str = "[ $RULEOUT_A = 0 ]";

#[test]
fn positive_label_that_may_denote_a_pass_is_rejected() {
    for (rows, flags) in [
        ("a,passed\n0,yes\n", ""),
        ("a,compiles\n0,yes\n", "--label compiles --positive yes"),
        ("a,testsOk\n1,0\n", "--positive 1"),
        ("a,links\n0,true\n", ""),
        ("a,result\n0,1\n", "--label result"),
        ("a,error_free\n0,yes\n", ""),
        ("a,result\n0,pass\n1,fail\n", "--positive pass"),
        ("a,fails\n0,no\n", "--positive no"),
        ("a,result\n", "--positive ok"),
    ] {
        let search = SearchFixture::new(ONE_FLAG_OPTIONS);
        search.scratch.write_file("runs.csv", rows);
        search
            .run(ONE_FLAG_COMMAND, &Vec::from_iter(flags.split_whitespace()))
            .assert_refused(&["--positive"]);
        assert_eq!(search.read_table(), rows);
    }
}

#[test]
fn outcomes_are_recorded_with_the_labels_of_the_table() {
    for (initial_contents, flags, expected_suffix) in [
        ("a,passed\n0,yes\n", "--positive no", "1,no\n"),
        ("a,links\n1,false\n", "--positive false", "0,true\n"),
        ("a,build_failed\n0,0\n", "", "1,1\n"),
        ("a,result\n0,ok\n", "", "1,error\n"),
        ("a,result\n0,1\n", "--positive 0", "1,0\n"),
        ("a,compiles\n", "", "1,fail\n0,pass\n"),
        ("", "--label outcome", "a,outcome\n1,fail\n0,pass\n"),
    ] {
        let search = SearchFixture::new(ONE_FLAG_OPTIONS);
        search.scratch.write_file("runs.csv", initial_contents);
        for _resumed in 0..2 {
            let result = search.run(ONE_FLAG_COMMAND, &Vec::from_iter(flags.split_whitespace())).parse_json();
            let table = search.read_table();
            let repeats = table.strip_prefix(&format!("{initial_contents}{expected_suffix}")).expect(&table);
            let first_rows = Vec::from_iter(table.lines().take(3));
            assert!(repeats.lines().all(|row| first_rows.contains(&row)), "{table}");
            assert_eq!(result["formula"], "a = 1");
        }
    }
}

#[test]
fn command_that_always_fails_causes_a_warning() {
    let SearchFixture { table, knowledge, scratch: _scratch } = SearchFixture::new(OPTIONS);
    let stdout = run_ruleout(&["ask", &table, "--knowledge", &knowledge, "--run", "exit 1"]).stdout;
    assert!(stdout.contains("Every run failed"), "{stdout}");
}

#[test]
fn cause_outside_the_language_bias_exits_with_status_1() {
    let search = SearchFixture::new(OPTIONS);
    let model = search.scratch.get_path("model.json");
    let run = search.run(TEST_COMMAND, &["--max-conditions", "1", "--save", &model]);
    assert_eq!((run.status, &run.parse_json()["formula"]), (1, &"false".into()));
    assert_eq!(run.parse_json()["beyond_limits"][0].as_array().unwrap().len(), 2);
    assert!(!std::path::Path::new(&model).exists());
    let run = search.run(TEST_COMMAND, &["--max-conditions", "2", "--max-rules", "1"]);
    assert_eq!((run.status, &run.parse_json()["formula"]), (0, &EXPECTED_CAUSE.into()));
}

#[test]
fn timeout_counts_as_failure_and_kills_child_processes() {
    let search = SearchFixture::new(OPTIONS);
    let child = search.scratch.get_path("child");
    let test = format!("trap '' TERM; sleep 100 & echo $! > {child}; wait");
    assert_eq!(search.run(&test, &["--run-timeout", "1", "--max-runs", "1"]).parse_json()["positives"], 1);
    wait_until("the child to exit", || has_exited(&child));
}

#[test]
fn killed_search_kills_child_processes_and_resumes() {
    let uninterrupted = SearchFixture::new(OPTIONS);
    uninterrupted.run(TEST_COMMAND, &[]);
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGKILL] {
        let search = SearchFixture::new(OPTIONS);
        let (table, child) = (&search.table, search.scratch.get_path("child"));
        let test = format!(
            "if [ $(wc -l < {table}) -gt 5 ]; then sleep 100 & echo $! > {child}; wait; fi; {TEST_COMMAND}"
        );
        let mut process = build_command(&search.build_arguments(&test, &[]))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        wait_until("the sixth run", || read_to_string(&child).is_ok_and(|pid| pid.ends_with('\n')));
        search.run(TEST_COMMAND, &[]).assert_refused(&["another search"]);
        // SAFETY: the process is this test's own child, and has not been waited for.
        unsafe { libc::kill(process.id() as i32, signal) };
        assert!(!process.wait().unwrap().success());
        wait_until("the child to exit", || has_exited(&child));
        assert_eq!(search.read_table().lines().count(), 6);
        search.run(TEST_COMMAND, &[]);
        assert_eq!(search.read_table(), uninterrupted.read_table());
    }
}

#[test]
fn short_cause_in_a_pool_is_not_merged_into_another() {
    let Some(pool) = crate::common::find_public_data("uci/mushroom.csv") else { return };
    let scratch = TempDirectory::new();
    let test = "case $RULEOUT_ODOR in a|l|n) [ $RULEOUT_SPORE_PRINT_COLOR != r ];; *) false;; esac";
    let flags = ["--pool", &pool, "--ignore", "class", "--json", "--run", test];
    let result = run_ruleout(&[&["ask", &scratch.get_path("labels.csv")][..], &flags].concat()).parse_json();
    assert_eq!(result["formula"], "odor not in {a, l, n} or spore-print-color = r");
}

#[test]
fn gcc_example_finds_the_flags_that_break_summation() {
    let version = Command::new("gcc").arg("--version").output();
    if !version
        .is_ok_and(|version| String::from_utf8_lossy(&version.stdout).contains("Free Software Foundation"))
    {
        assert!(std::env::var_os("RULEOUT_REQUIRE_TOOLS").is_none(), "gcc is required");
        return report_skip("gcc is absent");
    }
    let search = SearchFixture::new(
        &read_to_string(crate::common::get_repository_root().join("examples/gcc-flags/flags.toml")).unwrap(),
    );
    let result = search.run("examples/gcc-flags/try.sh", &[]).parse_json();
    assert_eq!(
        result["formula"],
        "O >= 1 and associative-math = on and signed-zeros = off and trapping-math = off"
    );
}

#[test]
fn fail_on_adds_failure_statuses() {
    for test in ["exit 255", "exit 137", "kill -s KILL $$"] {
        let search = SearchFixture::new(ONE_FLAG_OPTIONS);
        search.run(test, &[]).assert_refused(&["--fail-on"]);
        assert_eq!(
            search.run(test, &["--fail-on", "137,255", "--max-runs", "1"]).parse_json()["positives"],
            1
        );
    }
}

#[test]
fn shell_syntax_error_is_not_a_failure() {
    let search = SearchFixture::new(ONE_FLAG_OPTIONS);
    search.run("if then", &[]).assert_refused(&["syntax error"]);
    let script = search.scratch.write_file("test.sh", "true\nif then\n");
    search.run(&format!("sh {script}"), &[]).assert_refused(&["test.sh", "syntax error"]);
    assert_eq!(search.read_table(), "a,fails\n");
    search.scratch.write_file("test.sh", "exit 2\n");
    assert_eq!(search.run(&format!("sh {script}"), &["--max-runs", "1"]).parse_json()["positives"], 1);
}

#[test]
#[cfg(target_os = "linux")]
fn timeout_ends_descendants_that_left_the_process_group() {
    for template in ["timeout 100 PROGRAM; true", "(setsid PROGRAM &); sleep 100"] {
        let search = SearchFixture::new(ONE_FLAG_OPTIONS);
        let child = search.scratch.get_path("child");
        let test = template
            .replace("PROGRAM", &format!("sh -c 'trap \"\" TERM; echo $$ > {child}; exec sleep 100'"));
        assert_eq!(
            search.run(&test, &["--run-timeout", "1", "--max-runs", "1"]).parse_json()["positives"],
            1
        );
        wait_until("the descendant to exit", || has_exited(&child));
    }
}

#[test]
fn time_limit_ends_the_command_and_records_nothing() {
    let search = SearchFixture::new(ONE_FLAG_OPTIONS);
    let result = search.run("trap '' TERM; sleep 100", &["--time-limit", "0.5", "--jobs", "2"]).parse_json();
    assert_eq!((&result["stopped"], &result["runs"]), (&"time_limit".into(), &0.into()));
}

#[test]
fn items_with_any_characters_reach_the_command_and_resume() {
    let items = [
        "#1",
        "test_b[a+b]",
        "test_b[a-b]",
        "-O2",
        "-o2",
        " a,\"b\";\t`c` ",
        "7",
        "fails",
        "$(é)*\\",
        "-O2",
        "=1+1",
        "NA",
    ];
    let scratch = TempDirectory::new();
    let (table, first_list) = (scratch.get_path("runs.csv"), scratch.get_path("first"));
    let list = scratch.write_file("items.txt", format!("\u{feff}{}\r\n\r\n", items.join("\r\n")));
    let test = format!(
        r#"[ -e {first_list} ] || cp "$RULEOUT_ITEMS" {first_list}
        has() {{ grep -qxF -- "$1" "$RULEOUT_ITEMS"; }}; ! has 'test_b[a-b]' || ! has 7 || has -o2"#
    );
    let arguments = ["ask", &table, "--items", &list, "--json", "--run", &test];
    assert_eq!(run_ruleout(&[&arguments[..], &["--max-runs", "3"]].concat()).parse_json()["state"], "open");
    let cause = &run_ruleout(&arguments).parse_json()["item_causes"][0];
    assert_eq!(
        (&cause["present"], &cause["absent"]),
        (&serde_json::json!(["test_b[a-b]", "7"]), &serde_json::json!(["-o2"]))
    );
    assert_eq!(read_to_string(first_list).unwrap(), items.join("\n") + "\n");
    scratch.write_file("items.txt", "other\n");
    run_ruleout(&arguments).assert_refused(&["no column for the item"]);
}

#[test]
fn empty_list_that_runs_every_item_is_disregarded() {
    let scratch = TempDirectory::new();
    let list = scratch.write_file("items.txt", "a\nb\nc\nd\ne\n");
    let test = r#"[ -s "$RULEOUT_ITEMS" ] && ! grep -q c "$RULEOUT_ITEMS""#;
    let stdout = run_ruleout(&["ask", &scratch.get_path("runs.csv"), "--items", &list, "--run", test]).stdout;
    assert!(
        stdout.starts_with("fails = yes  if   c = present ") && stdout.contains("disregarded"),
        "{stdout}"
    );
    assert!(stdout.contains("To reproduce it:\n  c\n"), "{stdout}");
}

#[test]
fn table_written_by_version_0_1_resumes() {
    const RELEASED_TABLE: &str = "\
os,compiler,lto,threads,fails
windows,msvc,on,64,yes
windows,msvc,off,64,no
windows,msvc,on,1,
windows,clang,on,64,yes
windows,gcc,on,1,
linux,clang,on,63,yes
mac,gcc,on,31,yes
mac,gcc,on,15,no
mac,gcc,on,23,yes
";
    let search = SearchFixture::new(
        &read_to_string(crate::common::get_repository_root().join("examples/builds.toml")).unwrap(),
    );
    search.scratch.write_file("runs.csv", RELEASED_TABLE);
    let result = search.run("test $RULEOUT_LTO = off -o $RULEOUT_THREADS -lt 17", &[]).parse_json();
    assert_eq!(
        (&result["formula"], &result["state"]),
        (&"lto = on and threads >= 17".into(), &"settled".into())
    );
    assert!(search.read_table().starts_with(RELEASED_TABLE));
    assert_eq!(result["runs"], search.read_table().lines().count() - RELEASED_TABLE.lines().count());
}

#[test]
fn rare_second_rule_in_a_pool_is_found() {
    let Some(path) = crate::common::find_public_data("uci/mushroom.csv") else { return };
    let scratch = TempDirectory::new();
    let lines =
        String::from_iter(read_to_string(path).unwrap().lines().step_by(40).flat_map(|line| [line, "\n"]));
    let pool = scratch.write_file("pool.csv", lines);
    let test = "case $RULEOUT_CAP_COLOR$RULEOUT_HABITAT,$RULEOUT_ODOR in yg,*|*,c) false;; esac";
    let labels = scratch.get_path("labels.csv");
    let result =
        run_ruleout(&["ask", &labels, "--pool", &pool, "--ignore", "class", "--json", "--run", test])
            .parse_json();
    let mut rules = Vec::from_iter(result["formula"].as_str().unwrap().split(" or "));
    rules.sort_unstable();
    assert_eq!(rules, ["cap-color = y and habitat = g", "odor = c"]);
}
