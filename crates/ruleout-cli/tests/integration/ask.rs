//! `ruleout ask` without `--run`: suggestions, piped answers, pools, and appending to the table of runs.

use std::fs::read_to_string;

use crate::common::{TempDirectory, run_ruleout, run_ruleout_with_input};

const OPTIONS: &str = "\
[columns]
os.values = ['linux', 'mac', 'windows']
lto.values = ['off', 'on']
threads.range = [1, 64]
";

#[test]
fn json_suggestions_lead_a_script_to_the_cause() {
    let scratch = TempDirectory::new();
    let knowledge = scratch.write_file("options.toml", OPTIONS);
    let mut rows = "os,lto,threads,fails\nmac,on,40,yes\n".to_owned();
    let result = loop {
        let result = run_ruleout(&[
            "ask",
            &scratch.write_file("runs.csv", &rows),
            "--knowledge",
            &knowledge,
            "--json",
        ])
        .parse_json();
        let Some(next) = result["next"].as_object() else { break result };
        let (os, lto, threads) =
            (next["os"].as_str().unwrap(), next["lto"].as_str().unwrap(), &next["threads"]);
        let fails = os == "mac" && threads.as_i64().unwrap() > 16;
        rows += &format!("{os},{lto},{threads},{}\n", if fails { "yes" } else { "no" });
        assert!(rows.lines().count() < 40, "{rows}");
    };
    assert_eq!(result["formula"], "os = mac and threads >= 17");
    assert_eq!((&result["state"], &result["label"]), (&"settled".into(), &"fails".into()));
    assert_eq!(result["covered"]["pairs"]["untried"], 0);
}

#[test]
fn suggestion_explains_both_outcomes_and_creates_no_file() {
    let scratch = TempDirectory::new();
    let (table, knowledge) = (scratch.get_path("runs.csv"), scratch.write_file("options.toml", OPTIONS));
    let run = run_ruleout(&["ask", &table, "--knowledge", &knowledge]);
    assert_eq!(run.status, 0, "{}", run.stderr);
    assert!(run.stdout.starts_with("fails = yes: no cause is known.\n"), "{}", run.stdout);
    assert!(run.stdout.contains("Yes would") && run.stdout.contains("No would rule out"), "{}", run.stdout);
    assert!(!std::path::Path::new(&table).exists());
}

#[test]
fn piped_answers_are_appended_skipped_and_undone() {
    let scratch = TempDirectory::new();
    let knowledge = scratch.write_file("options.toml", OPTIONS);
    let run_with_answers = |table: &str, answers: &str| {
        let run =
            run_ruleout_with_input(&["ask", &scratch.get_path(table), "--knowledge", &knowledge], answers);
        assert_eq!(run.status, 0, "{}", run.stderr);
        read_to_string(scratch.get_path(table)).unwrap()
    };
    let rows = run_with_answers("direct.csv", "skip\nyes\nno\n");
    let labels: Vec<_> = rows.lines().map(|line| line.rsplit(',').next().unwrap()).collect();
    assert_eq!(labels, ["fails", "", "yes", "no"]);
    assert_eq!(run_with_answers("undone.csv", "undo\ns\nN\nundo\ny\r\nn\nquit\nyes\n"), rows);
    run_with_answers("resumed.csv", "skip\n");
    assert_eq!(run_with_answers("resumed.csv", "yes\nno"), rows);
    let arguments = ["ask", &scratch.get_path("typo.csv"), "--knowledge", &knowledge];
    run_ruleout_with_input(&arguments, "perhaps\n").assert_refused(&["perhaps", "yes, no, skip"]);
}

#[test]
fn option_names_may_contain_other_delimiters() {
    let scratch = TempDirectory::new();
    let knowledge = scratch.write_file("options.toml", "columns.'a;b;c'.values = [0, 1]");
    let arguments = ["ask", &scratch.get_path("runs.csv"), "--knowledge", &knowledge];
    assert_eq!(run_ruleout_with_input(&arguments, "yes\n").status, 0);
    assert_eq!(run_ruleout(&[&arguments[..], &["--json"]].concat()).parse_json()["rows"], 1);
}

#[test]
fn appended_rows_use_the_dialect_of_the_table() {
    let scratch = TempDirectory::new();
    let knowledge =
        scratch.write_file("options.toml", "columns.os.values = ['linux']\ncolumns.n.values = [1, 2]");
    for (initial_contents, expected_suffix) in [
        ("n,os,fails\n1,linux,yes", "\n2,linux,no\n"),
        ("run;Broken;n;os;note\r\n7;TRUE;1;linux;\"a;b\"\r\n", ";FALSE;2;linux;\r\n"),
        ("\u{feff}os\tn\tresult\nlinux\t1\tFAIL\n", "linux\t2\tPASS\n"),
        ("os,n,failed\nlinux,1,1\n", "linux,2,0\n"),
        ("os,n,fails\n", "linux,2,no\n"),
        ("os|n|fails|\rlinux|1|yes|\r", "linux|2|no|\r"),
        ("os,,n,fails,,\nlinux,,1,yes,,\n", "linux,,2,no,,\n"),
    ] {
        let table = scratch.write_file("runs.csv", initial_contents);
        let run = run_ruleout_with_input(&["ask", &table, "--knowledge", &knowledge], "no\n");
        assert_eq!(
            read_to_string(&table).unwrap(),
            format!("{initial_contents}{expected_suffix}"),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn unappendable_table_is_rejected_and_unchanged() {
    let scratch = TempDirectory::new();
    let knowledge = scratch.write_file("options.toml", "columns.os.values = ['linux', 'mac']");
    let utf16: Vec<u8> = "\u{feff}os,fails\nmac,yes\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, contents, expected_message) in [
        ("wide.csv", &utf16[..], "cannot append"),
        ("runs.jsonl", b"{\"os\": \"mac\", \"fails\": true}\n", "cannot append"),
        ("unclear.csv", b"os,colour\nmac,red\n", "--positive"),
        ("unlabelled.csv", b"os\nmac\n", "no column for the outcome"),
        ("undeclared.csv", b"os,fails\nbeos,yes\n", "beos"),
    ] {
        let table = scratch.write_file(name, contents);
        run_ruleout_with_input(&["ask", &table, "--knowledge", &knowledge], "no\n")
            .assert_refused(&[expected_message]);
        assert_eq!(std::fs::read(&table).unwrap(), contents);
    }
}

#[test]
fn missing_options_and_impossible_rows_are_rejected() {
    let scratch = TempDirectory::new();
    let table = scratch.get_path("runs.csv");
    run_ruleout(&["ask", &table]).assert_refused(&["no options", "--knowledge"]);
    let knowledge =
        scratch.write_file("options.toml", format!("impossible = ['os = mac and lto = on']\n{OPTIONS}"));
    let table = scratch.write_file("runs.csv", "os,lto,threads,fails\nlinux,on,1,no\nmac,on,1,yes\n");
    run_ruleout(&["ask", &table, "--knowledge", &knowledge]).assert_refused(&["row 2", "impossible"]);
}

#[test]
fn pool_with_typos_warns_and_pool_equal_to_table_is_rejected() {
    let scratch = TempDirectory::new();
    let pool = scratch.write_file("pool.csv", "bar,price\nFull,1\nFull.,2\nSome,1\n");
    let run = run_ruleout(&["ask", &scratch.get_path("labels.csv"), "--pool", &pool, "--json"]);
    assert!(run.status == 0 && run.stderr.contains("look alike"), "{}", run.stderr);
    run_ruleout(&["ask", &scratch.get_path("./pool.csv"), "--pool", &pool])
        .assert_refused(&["the table itself"]);
}

#[test]
fn a_pool_is_labelled_with_few_questions() {
    let scratch = TempDirectory::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let people: Vec<_> =
        (0..400).map(|_| (rng.u32(18..90), ["basic", "silver", "gold"][rng.usize(..3)])).collect();
    let format_row = |row: usize| format!("M{row:03},{},{}", people[row].0, people[row].1);
    let is_eligible = |row: usize| people[row].0 >= 60 && people[row].1 == "gold";
    let pool = String::from_iter((0..400).map(|row| format_row(row) + "\n"));
    let pool = scratch.write_file("pool.csv", format!("id,age,plan\n{pool}"));
    let mut rows = "id,age,plan,eligible\n".to_owned();
    let formula = loop {
        let result =
            run_ruleout(&["ask", &scratch.write_file("labels.csv", &rows), "--pool", &pool, "--json"])
                .parse_json();
        let Some(number) = result["experiment"]["pool_row"].as_u64() else {
            break result["formula"].clone();
        };
        let row = number as usize - 1;
        assert_eq!(
            result["next"],
            serde_json::json!({"id": format!("M{row:03}"), "age": people[row].0, "plan": people[row].1})
        );
        assert!(!rows.contains(&format_row(row)) && rows.lines().count() < 40, "{rows}");
        rows += &format!("{},{}\n", format_row(row), if is_eligible(row) { "yes" } else { "no" });
    };
    let min_eligible_age = (0..400).filter(|&row| is_eligible(row)).map(|row| people[row].0).min().unwrap();
    assert_eq!(formula, format!("age >= {min_eligible_age} and plan = gold"));
}
