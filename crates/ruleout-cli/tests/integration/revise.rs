//! `ruleout revise` on worked and published tables.

use crate::common::{find_public_data, run_ruleout, run_ruleout_with_input};
use ruleout::logic::Definition;
use serde_json::{Value, json};

fn format_definition(definition: &Value) -> String {
    serde_json::from_value::<Definition>(definition.clone()).unwrap().to_string()
}

#[test]
fn the_trace_matches_the_worked_example() {
    let result =
        run_ruleout(&["revise", "examples/shapes-current-best.csv", "--trace", "--json"]).parse_json();
    let steps = result["steps"].as_array().unwrap();
    let describe_step = |step: &Value| {
        let others = step["other_choices"].as_array().unwrap().iter();
        let others: Vec<Value> =
            others.map(|other| json!([format_definition(&other["hypothesis"]), other["tried"]])).collect();
        json!([
            step["row"],
            step["status"],
            step["action"],
            format_definition(&step["hypothesis"]),
            step["parent"],
            others
        ])
    };
    let (large, circle) = ("Color = Red and Size = Large", "Color = Red and Shape = Circle");
    let expected = [
        json!([1, "ok", "keep", "true", null, []]),
        json!([2, "false_positive", "specialise", "Color = Red", 0, [["Shape = Circle", false]]]),
        json!([3, "false_positive", "specialise", large, 1, [[circle, true]]]),
        json!([4, "ok", "keep", large, 2, []]),
        json!([5, "false_negative", "backtrack", circle, 1, []]),
        json!([4, "ok", "keep", circle, 4, []]),
        json!([5, "ok", "keep", circle, 5, []]),
    ];
    assert_eq!(steps.iter().map(describe_step).collect::<Vec<_>>(), expected);
    assert_eq!(result["formula"], circle);
}

#[test]
fn fits_every_row_of_the_published_tables() {
    for (name, positive) in
        [("mushroom", "p"), ("kr-vs-kp", "won"), ("votes", "republican"), ("restaurant", "Yes")]
    {
        let Some(table) = find_public_data(&format!("uci/{name}.csv")) else { return };
        let result = run_ruleout(&["revise", &table, "--positive", positive, "--json"]).parse_json();
        assert_eq!(
            (&result["false_positives"], &result["false_negatives"]),
            (&json!([]), &json!([])),
            "{name}"
        );
        assert!(result["conjunctions_fail_at"].is_u64(), "{name}");
    }
}

#[test]
fn reports_a_disjunction_and_fails_under_max_rules_1() {
    let table = "a,b,q\nx,u,yes\nz,v,yes\nx,v,no\n";
    assert!(run_ruleout_with_input(&["revise", "-"], table).stdout.contains("`or` was allowed"));
    let single_rule = run_ruleout_with_input(&["revise", "-", "--max-rules", "1", "--json"], table);
    assert_eq!((single_rule.status, &single_rule.parse_json()["outcome"]), (1, &json!("impossible")));
}

#[test]
fn a_time_limit_is_reported() {
    let result =
        run_ruleout(&["revise", "examples/enjoysport.csv", "--time-limit", "0", "--json"]).parse_json();
    assert_eq!((&result["outcome"], &result["stopped"]), (&json!("stopped"), &json!("time_limit")));
}

#[test]
fn each_language_flag_changes_the_hypothesis() {
    let table = "a,b,q\nx,u,yes\nz,u,yes\nw,u,no\nx,v,no\n";
    let run_revise = |flags: &[&str]| {
        run_ruleout_with_input(&[&["revise", "-", "--json"], flags].concat(), table).parse_json()
    };
    assert_eq!(run_revise(&["--conditions", "not-equal"])["formula"], "a != w and b != v");
    assert_eq!(run_revise(&["--conditions", "equal,one-of"])["formula"], "a in {x, z} and b = u");
    assert_eq!(run_revise(&[])["outcome"], "fits");
    assert_eq!(run_revise(&["--max-conditions", "1"])["outcome"], "impossible");
}
