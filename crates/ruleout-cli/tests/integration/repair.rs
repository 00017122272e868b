//! `revise --from` on a table with a known rule and a few wrong labels.

use crate::common::{TempDirectory, run_ruleout, run_ruleout_with_input};
use serde_json::{Value, json};

const TABLE: &str = "examples/members.csv";
const OTHER_RULES: &str = "income < 24000 and region in {east, north} or plan = gold and tenure >= 10";

fn run_repair(from: &str, flags: &[&str]) -> Value {
    let run = run_ruleout(&[&["revise", TABLE, "--json", "--from", from], flags].concat());
    assert_eq!(run.status, 0, "{}", run.stderr);
    run.parse_json()
}

fn list_actions(repaired: &Value) -> Vec<&str> {
    repaired["edits"].as_array().unwrap().iter().map(|edit| edit["action"].as_str().unwrap()).collect()
}

#[test]
fn does_not_edit_a_rule_whose_errors_are_label_noise() {
    let repaired = run_repair(&format!("age >= 65 or {OTHER_RULES}"), &[]);
    assert_eq!(repaired["edits"], json!([]));
    assert_ne!(repaired["original_errors"], 0);
}

#[test]
fn moves_one_threshold() {
    let repaired = run_repair(&format!("age >= 60 or {OTHER_RULES}"), &[]);
    assert_eq!(repaired["formula"], format!("age >= 65 or {OTHER_RULES}"));
    assert_eq!(list_actions(&repaired), ["change"]);
    assert_eq!(repaired["edits"][0]["to"], json!({"column": "age", "op": ">=", "value": 65}));
    assert_eq!(repaired["fewest"], true);
}

#[test]
fn drops_a_spurious_rule_rather_than_disabling_it() {
    let repaired =
        run_repair(&format!("age >= 65 or {OTHER_RULES} or channel = web and region = south"), &[]);
    assert_eq!(repaired["formula"], format!("age >= 65 or {OTHER_RULES}"));
    assert_eq!(list_actions(&repaired), ["drop", "drop"]);
}

#[test]
fn widens_a_set_and_adds_a_condition() {
    let repaired = run_repair("age >= 65 or income < 24000 and region = east or plan = gold", &[]);
    assert_eq!(repaired["formula"], format!("age >= 65 or {OTHER_RULES}"));
    assert_eq!(list_actions(&repaired), ["change", "add"]);
}

#[test]
fn keeps_within_the_limits() {
    let repaired = run_repair(&format!("age >= 65 or {OTHER_RULES}"), &["--max-rules", "2"]);
    assert_eq!(repaired["formula"], "age >= 65 or plan = gold and tenure >= 10");
}

#[test]
fn reads_the_formula_from_a_file_and_prints_a_diff() {
    let scratch = TempDirectory::new();
    let from = format!("@{}", scratch.write_file("rule.txt", "size > 1\n"));
    let run =
        run_ruleout_with_input(&["revise", "-", "--from", &from], "size,big\n1,no\n7,no\n12,yes\n30,yes\n");
    assert!(run.stdout.contains("- size > 1\n+ size >= 10\n    mends row 2\n"), "{}", run.stdout);
}

#[test]
fn refuses_an_unknown_column() {
    run_ruleout(&["revise", TABLE, "--from", "agee > 3"]).assert_refused(&["agee", "age"]);
}

#[test]
fn each_language_flag_edits_a_rule_that_already_fits() {
    let table = "a,b,q\nx,u,yes\nz,v,yes\nw,u,no\nw,v,no\nx,u,yes\n";
    let repair_formula = |original: &str, flags: &[&str]| {
        let arguments = [&["revise", "-", "--json", "--from", original], flags].concat();
        run_ruleout_with_input(&arguments, table).parse_json()["formula"].clone()
    };
    assert_eq!(repair_formula("a = x or a = z", &[]), "a = x or a = z");
    assert_eq!(
        repair_formula("a = x or a = z", &["--max-rules", "1", "--conditions", "equal,not-equal"]),
        "a != w"
    );
    assert_eq!(repair_formula("a in {x, z}", &[]), "a in {x, z}");
    assert_eq!(repair_formula("a in {x, z}", &["--max-conditions", "1"]), "a != w");
    assert_eq!(repair_formula("a in {x, z}", &["--conditions", "not-equal"]), "a != w");
}

#[test]
fn refuses_trace_and_reports_a_time_limit() {
    run_ruleout(&["revise", TABLE, "--from", "age > 3", "--trace"]).assert_refused(&["--from", "--trace"]);
    assert_eq!(run_repair("age > 3", &["--time-limit", "0"])["stopped"], "time_limit");
}
