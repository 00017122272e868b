//! `ruleout learn` as users run it.

use crate::common::{CommandOutput, TempDirectory, find_public_data, run_ruleout, run_ruleout_with_input};
use ruleout::learn::LearnOptions;
use ruleout::search::Budget;
use ruleout::table::{RawTable, TableOptions};
use serde_json::{Value, json};

fn run_learn(table: &str, flags: &[&str]) -> CommandOutput {
    run_ruleout_with_input(&[&["learn", "-"], flags].concat(), table)
}

fn count_conditions(result: &Value) -> usize {
    let conditions =
        result["definition"].as_array().unwrap().iter().flat_map(|rule| rule.as_array().unwrap());
    conditions.map(|condition| condition["value"].as_array().map_or(1, Vec::len)).sum()
}

fn count_errors(result: &Value) -> usize {
    ["false_positives", "false_negatives"].map(|key| result[key].as_array().unwrap().len()).iter().sum()
}

#[test]
fn recovers_the_published_concepts() {
    let error_free_cases = [
        ("mushroom", "p", 8),
        ("tic-tac-toe", "positive", 24),
        ("monk1-train", "1", 2),
        ("restaurant", "Yes", 4),
    ];
    for (name, positive, expected_size) in error_free_cases {
        let Some(table) = find_public_data(&format!("uci/{name}.csv")) else { return };
        let result = run_ruleout(&["learn", &table, "--positive", positive, "--json"]).parse_json();
        assert_eq!(
            (count_errors(&result), count_conditions(&result)),
            (0, expected_size),
            "{}",
            result["formula"]
        );
    }
    for (name, max_size, max_errors) in [("monk1", 2, 0), ("monk2", 1, 0), ("monk3", 4, 12)] {
        let [training, test] =
            ["train", "test"].map(|part| find_public_data(&format!("uci/{name}-{part}.csv")).unwrap());
        let result = run_ruleout(&["learn", &training, "--json"]).parse_json();
        let checked =
            run_ruleout(&["check", &test, result["formula"].as_str().unwrap(), "--json"]).parse_json();
        assert!(
            count_conditions(&result) <= max_size && count_errors(&checked) <= max_errors,
            "{}",
            result["formula"]
        );
    }
}

/// Pins the tuning constants: a change in size, accuracy or work on these tables must be deliberate.
#[test]
fn size_errors_and_work_are_pinned_on_public_tables() {
    const WORK_UNIT: u64 = 100_000;
    const BUDGET_UNITS: u64 = 50_000;
    // The table, its positive class, and the expected size, error count and work in `WORK_UNIT`s.
    let cases = [
        ("kr-vs-kp", "won", 37, 8, 1934),
        ("monk1-train", "1", 2, 0, 13),
        ("monk2-train", "1", 6, 0, 28),
        ("monk3-train", "1", 2, 8, 87),
        ("mushroom", "p", 8, 0, 159),
        ("restaurant", "Yes", 4, 0, 75),
        ("tic-tac-toe", "positive", 24, 0, 357),
        ("votes", "republican", 1, 19, 187),
    ];
    let mut mismatches = Vec::new();
    for (name, positive, expected_size, expected_errors, expected_work) in cases {
        let Some(path) = find_public_data(&format!("uci/{name}.csv")) else { return };
        let table = RawTable::from_csv(&std::fs::read_to_string(path).unwrap()).unwrap();
        let examples =
            table.examples(&TableOptions { positive: Some(positive.into()), ..Default::default() }).unwrap();
        let budget = Budget::default().with_work_limit(BUDGET_UNITS * WORK_UNIT);
        let result = ruleout::learn::learn(&examples, &LearnOptions::default(), &budget).unwrap();
        let unspent_units = (0..).take_while(|_| budget.spend(WORK_UNIT).is_ok()).count() as u64;
        let (size, error_count, work) =
            (result.fit.definition.size(), result.fit.errors(), BUDGET_UNITS - unspent_units);
        if (size, error_count) != (expected_size, expected_errors)
            || work.abs_diff(expected_work) > 1 + expected_work / 20
        {
            mismatches.push(format!("({name:?}, {positive:?}, {size}, {error_count}, {work}),"));
        }
    }
    assert!(mismatches.is_empty(), "measured:\n{}", mismatches.join("\n"));
}

/// No quantile of income separates the positive from the negative examples of this table.
#[test]
fn a_rule_is_not_split_to_compensate_for_a_coarse_threshold() {
    assert_eq!(
        run_ruleout(&["learn", "examples/members.csv", "--json"]).parse_json()["formula"],
        "age >= 65 or plan = gold and tenure >= 10 or income < 24000 and region in {east, north}"
    );
}

#[test]
fn a_tiny_table_is_fitted_exactly_but_is_not_significant() {
    let result = run_ruleout(&["learn", "examples/enjoysport.csv", "--json"]).parse_json();
    assert_eq!(result["definition"], json!([[{"column": "Sky", "op": "=", "value": "Sunny"}]]));
    assert_eq!((&result["smallest"], &result["supported"]), (&json!(true), &json!(false)));
    let rival = &result["rivals"][0];
    assert_eq!((&rival["formula"], &rival["errors"]), (&json!("AirTemp = Warm"), &json!(0)));
    assert_ne!(rival["witness"]["Sky"] == "Sunny", rival["witness"]["AirTemp"] == "Warm");

    let text = run_ruleout(&["learn", "examples/enjoysport.csv"]).stdout;
    let first = text.lines().next().unwrap();
    assert!(first.starts_with("No support") && first.contains("EnjoySport = yes"), "{text}");
}

#[test]
fn a_single_class_gives_a_constant_definition() {
    for (label, definition) in [("yes", json!([[]])), ("no", json!([]))] {
        let run = run_learn(&format!("sky,play\nsun,{label}\nrain,{label}\n"), &["--json", "--validate"]);
        assert_eq!((run.status, &run.parse_json()["definition"]), (0, &definition));
        assert_eq!(run.parse_json()["supported"], false);
    }
}

#[test]
fn uses_dates_versions_missing_values_and_knowledge() {
    let learn_formula = |table: &str, flags: &[&str]| {
        run_learn(table, &[flags, &["--json"]].concat()).parse_json()["formula"].clone()
    };
    let build_table = |cells: &str| {
        let rows =
            cells.split(' ').enumerate().map(|(row, cell)| format!("{cell},{}\n", ["no", "yes"][row / 3]));
        format!("x,label\n{}", String::from_iter(rows))
    };
    assert_eq!(learn_formula(&build_table("3.1.0 3.2.0 3.9.0 3.10.0 3.11.0 4.0.0"), &[]), r#"x >= "3.10.0""#);
    let dates = "2023-12-30 2024-01-05 2024-02-11 2024-03-02 2024-04-09 2025-01-01";
    assert_eq!(learn_formula(&build_table(dates), &[]), r#"x >= "2024-03-02""#);
    assert_eq!(learn_formula(&build_table("1 5 9 ? ? ?"), &[]), "x is missing");

    let scratch = TempDirectory::new();
    let learn_with_knowledge = |toml: &str| {
        learn_formula(&build_table("f b d a c e"), &["--knowledge", &scratch.write_file("known.toml", toml)])
    };
    assert_eq!(learn_with_knowledge("[columns.x]\norder = ['b', 'd', 'f', 'e', 'c', 'a']"), "x >= e");
    assert_eq!(learn_with_knowledge("[columns.x]\nkinds = { Odd = ['a', 'c', 'e'] }"), "x is Odd");
    assert_eq!(learn_with_knowledge("[define]\nOdd = 'x in {a, c, e}'"), "Odd = yes");
}

#[test]
fn exact_reports_contradictory_rows() {
    let table = "sky,wind,play\nsun,weak,yes\nrain,weak,no\nsun,strong,yes\nrain,weak,yes\n";
    let run = run_learn(table, &["--exact", "--json"]);
    assert_eq!((run.status, &run.parse_json()["no_exact"]["groups"]), (1, &json!([{"yes": [4], "no": [2]}])));
    assert!(run_learn(table, &["--exact"]).stdout.contains("yes in row 4; no in row 2"));
    assert_eq!(run_learn(table, &[]).status, 0);
}

#[test]
fn exact_fails_within_limits_that_are_too_tight() {
    let parity = "a,b,label\nx,x,no\nx,y,yes\ny,x,yes\ny,y,no\n";
    for limit in ["--max-rules", "--max-conditions"] {
        let run = run_learn(parity, &["--exact", limit, "1"]);
        assert!(run.status == 1 && run.stdout.contains(limit), "{}", run.stdout);
    }
    let result = run_learn(parity, &["--exact", "--json"]).parse_json();
    assert_eq!((count_conditions(&result), count_errors(&result), &result["smallest"]), (4, 0, &json!(true)));
}

#[test]
fn reports_target_leakage() {
    let format_row = |i: usize| {
        let churned = i.is_multiple_of(3);
        format!(
            "{},{},{}\n",
            i % 7,
            ["open", "closed"][usize::from(churned != (i == 50))],
            ["no", "yes"][usize::from(churned)]
        )
    };
    let table = format!("visits,account,churned\n{}", String::from_iter((0..200).map(format_row)));
    assert_eq!(
        run_learn(&table, &["--json"]).parse_json()["restating"],
        json!({"column": "account", "errors": 1})
    );
    assert!(run_learn(&table, &[]).stdout.contains("account alone nearly restates the label"));
}

#[test]
fn size_selects_a_frontier_point() {
    let result = run_ruleout(&["learn", "examples/members.csv", "--json"]).parse_json();
    for point in result["frontier"].as_array().unwrap() {
        let selected =
            run_ruleout(&["learn", "examples/members.csv", "--json", "--size", &point["size"].to_string()])
                .parse_json();
        assert_eq!(
            (json!(count_conditions(&selected)), json!(count_errors(&selected))),
            (point["size"].clone(), point["errors"].clone())
        );
    }
}

#[test]
fn threads_do_not_change_the_output() {
    let run_with_threads =
        |threads| run_ruleout(&["learn", "examples/members.csv", "--json", "--threads", threads]).stdout;
    assert_eq!(run_with_threads("1"), run_with_threads("5"));
}

#[test]
fn reports_reaching_the_time_limit() {
    let run = run_ruleout(&["learn", "examples/members.csv", "--time-limit", "0"]);
    assert!(run.status == 0 && run.stdout.contains("stopped at the time limit"), "{}", run.stdout);
}

#[test]
fn refuses_bad_options() {
    let table = "sky,play\nsun,yes\nrain,no\n";
    for cost in ["0", "-1", "nan", "inf"] {
        run_learn(table, &["--miss-cost", cost]).assert_refused(&["miss cost"]);
    }
    run_learn(table, &["--exact", "--size", "3"]).assert_refused(&["--size"]);
}
