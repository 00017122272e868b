//! `ruleout run_space`: published examples, saved spaces, and large boundaries.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::common::{TempDirectory, build_command, find_public_data, run_ruleout, run_ruleout_with_input};
use ruleout::logic::Rule;
use serde_json::{Value, json};

fn format_rules(list: &Value) -> Vec<String> {
    serde_json::from_value::<Vec<Rule>>(list.clone()).unwrap().iter().map(Rule::to_string).collect()
}

fn run_space(arguments: &[&str]) -> Value {
    run_ruleout(&[&["space", "--json"], arguments].concat()).parse_json()
}

fn get_step_sizes(result: &Value) -> Vec<&str> {
    result["steps"].as_array().unwrap().iter().map(|step| step["size"].as_str().unwrap()).collect()
}

/// One positive example, and `negative_count` negatives that differ from it in a random third of the columns.
fn generate_near_miss_table(column_count: usize, negative_count: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    let header = String::from_iter((0..column_count).map(|column| format!("c{column},")));
    let mut generate_negative =
        || String::from_iter((0..column_count).map(|_| if rng.u8(..3) == 0 { "b," } else { "a," })) + "no\n";
    format!(
        "{header}label\n{}yes\n{}",
        "a,".repeat(column_count),
        String::from_iter((0..negative_count).map(|_| generate_negative()))
    )
}

#[test]
fn the_shapes_trace_matches_the_published_boundaries() {
    let all = "Size = Large and Shape = Circle and Color = Red";
    let (both, circle, red) = ("Shape = Circle and Color = Red", "Shape = Circle", "Color = Red");
    let expected = [
        (all, vec!["true"]),
        (all, vec![circle, red]),
        (both, vec![circle, red]),
        (both, vec![red]),
        (both, vec![both]),
    ];
    for table in ["examples/shapes-version-space.csv", "examples/shapes-version-space.logic"] {
        let result = run_space(&[table, "--trace"]);
        assert_eq!(get_step_sizes(&result), ["8", "6", "3", "2", "1"]);
        for (index, (specific, general)) in expected.iter().enumerate() {
            let step = &result["steps"][index];
            assert_eq!(step["row"], index + 1);
            assert_eq!(format_rules(&step["specific"]), [*specific]);
            assert_eq!(format_rules(&step["general"]), *general);
        }
        assert_eq!(result["state"], "converged");
    }
    let result = run_space(&["examples/shapes-current-best.csv", "--trace"]);
    assert_eq!(get_step_sizes(&result), ["8", "6", "5", "5", "2"]);
    assert_eq!(format_rules(&result["specific"]), ["Color = Red and Shape = Circle"]);
    assert_eq!(format_rules(&result["general"]), [circle]);
}

#[test]
fn enjoysport_has_six_hypotheses_and_the_published_votes() {
    for method in ["evidence", "list"] {
        let result = run_space(&["examples/enjoysport.csv", "--trace", "--method", method]);
        assert_eq!(get_step_sizes(&result), ["64", "32", "28", "6"]);
        assert_eq!(format_rules(&result["specific"]), ["Sky = Sunny and AirTemp = Warm and Wind = Strong"]);
        assert_eq!(format_rules(&result["general"]), ["Sky = Sunny", "AirTemp = Warm"]);
        assert_eq!(
            run_ruleout(&["space", "examples/enjoysport.csv", "--count", "all", "--method", method]).stdout,
            "6\n"
        );
    }
    let scratch = TempDirectory::new();
    let saved_path = scratch.get_path("space.json");
    run_space(&["examples/enjoysport.csv", "--save", &saved_path]);
    for model in [&saved_path, "crates/ruleout-cli/tests/integration/saved_models/space-1.json"] {
        let predicted =
            run_ruleout(&["predict", model, "examples/enjoysport-new.csv", "--json"]).parse_json();
        assert_eq!(predicted["predictions"], json!(["yes", "no", "undecided", "undecided"]));
        assert_eq!(predicted["votes"], json!([1.0, 0.0, 0.5, 2.0 / 6.0]));
    }
    let used_columns_only = run_ruleout_with_input(
        &["predict", &saved_path, "-", "--json"],
        "Wind,Sky,AirTemp\nLight,Sunny,Warm\n",
    );
    assert_eq!(used_columns_only.parse_json()["votes"], json!([0.5]));
}

#[test]
fn enjoysport_has_973_hypotheses_before_any_example() {
    let scratch = TempDirectory::new();
    let binary_declarations = ["AirTemp", "Humidity", "Wind", "Water", "Forecast"]
        .map(|name| format!("{name}.values = ['a', 'b']\n"));
    let knowledge = scratch.write_file(
        "k.toml",
        format!("[columns]\nSky.values = ['a', 'b', 'c']\n{}", binary_declarations.concat()),
    );
    let table = scratch.write_file("empty.csv", "Sky,AirTemp,Humidity,Wind,Water,Forecast,EnjoySport\n");
    for method in ["evidence", "list"] {
        let result = run_space(&[&table, "--knowledge", &knowledge, "--method", method]);
        assert_eq!(
            (&result["size"], &result["specific"], &result["general"]),
            (&json!("973"), &json!([]), &json!([[]]))
        );
    }
}

#[test]
fn negative_examples_may_precede_the_first_positive() {
    let result = run_space(&["examples/negatives-first.csv", "--trace"]);
    assert_eq!(result["steps"][1]["specific"], json!([]));
    assert_eq!(
        format_rules(&result["steps"][1]["general"]),
        ["Color = blue", "Size = big and Shape = triangle", "Size = small and Shape = circle"]
    );
    assert_eq!(result["state"], "converged");
    assert_eq!(format_rules(&result["specific"]), ["Size = small and Shape = circle"]);
}

#[test]
fn value_groups_and_declared_orders_leave_two_hypotheses() {
    let result = run_space(&["examples/kinds.csv", "--knowledge", "examples/kinds.toml"]);
    assert_eq!(result["size"], "2");
    assert_eq!(format_rules(&result["specific"]), ["Shape is Polygon and Size <= Medium"]);
    assert_eq!(format_rules(&result["general"]), ["Shape is Polygon and Size <= Large"]);
}

#[test]
fn the_restaurant_collapses_at_row_four_and_is_still_saved() {
    let Some(table) = find_public_data("uci/restaurant.csv") else { return };
    let scratch = TempDirectory::new();
    let run = run_ruleout(&["space", &table, "--json", "--trace", "--save", &scratch.get_path("space.json")]);
    assert_eq!((run.status, get_step_sizes(&run.parse_json()).len()), (1, 4));
    for result in [run.parse_json(), run_space(&[&scratch.get_path("space.json")])] {
        assert_eq!((&result["state"], &result["size"]), (&json!("collapsed"), &json!("0")));
        assert_eq!((&result["specific"], &result["general"]), (&json!([]), &json!([])));
        assert_eq!(result["conflict"], json!([1, 2, 4]));
    }
    assert!(run_ruleout(&["space", &table]).stdout.contains("ruleout learn"));
}

#[test]
fn a_converged_range_reports_its_gaps_and_leaves_them_undecided() {
    let scratch = TempDirectory::new();
    let (table, model) = (
        scratch.write_file("t.csv", "age,fits\n10,no\n18,yes\n40,yes\n65,no\n70,no\n"),
        scratch.get_path("m.json"),
    );
    let result = run_space(&[&table, "--save", &model]);
    assert_eq!(
        (format_rules(&result["specific"]), format_rules(&result["general"])),
        (vec!["18 <= age <= 40".into()], vec!["10 < age < 65".into()])
    );
    assert_eq!(result["gaps"][1], json!({"column": "age", "upper": true, "inside": 40, "outside": 65}));
    let predicted =
        run_ruleout_with_input(&["predict", &model, "-", "--json"], "age\n25.5\n50\n65\n66\n").parse_json();
    assert_eq!(predicted["predictions"], json!(["yes", "undecided", "no", "no"]));
    assert_eq!(predicted["votes"], json!([1.0, 0.5, 0.0, 0.0]));
}

#[test]
fn rows_are_numbered_across_tables_and_saved_spaces() {
    let scratch = TempDirectory::new();
    let first = scratch.write_file("a.csv", "x,c,label\n1,p,yes\n2,q,\n5,p,no\n");
    let second = scratch.write_file("b.csv", "c,x,label\nq,3,no\np,9,yes\n");
    let (first_model, second_model) = (scratch.get_path("a.json"), scratch.get_path("b.json"));
    run_space(&[&first, "--save", &first_model]);
    run_space(&[&second, "--save", &second_model]);
    for inputs in
        [[&first, &second], [&first_model, &second], [&first, &second_model], [&first_model, &second_model]]
    {
        let result = run_space(&inputs.map(String::as_str));
        assert_eq!((&result["conflict"], &result["rows"]), (&json!([1, 3, 5]), &json!(4)), "{inputs:?}");
    }
    run_ruleout(&["space", &first_model, &second, "--label", "c"])
        .assert_refused(&["--label", "saved space"]);
    run_ruleout(&["space", &first_model, "--conditions", "equal"])
        .assert_refused(&["--conditions", "saved space"]);
    run_ruleout(&["space", &first, "--save", &first]).assert_refused(&["overwrite"]);
    let damaged = std::fs::read_to_string(&first_model).unwrap().replace(r#""1 2""#, r#""1 7""#);
    run_ruleout(&["space", &scratch.write_file("damaged.json", damaged)])
        .assert_refused(&["damaged", "is not an index into"]);
}

#[test]
fn an_all_missing_column_takes_its_type_from_later_rows() {
    let scratch = TempDirectory::new();
    let first = scratch.write_file("1.csv", "a,b,y\nr,,no\n");
    let second = scratch.write_file("2.csv", "a,b,y\nr,5,yes\nr,9,yes\nr,1,no\n");
    let saved = scratch.get_path("space.json");
    assert_eq!(run_space(&[&first, "--save", &saved])["state"], "open");
    for start in [&first, &saved] {
        assert_eq!(format_rules(&run_space(&[start, &second])["specific"]), ["a = r and 5 <= b <= 9"]);
    }
}

#[test]
fn unsupported_operators_and_size_limits_are_refused() {
    let run = |flags: &[&str]| run_ruleout(&[&["space", "examples/enjoysport.csv"], flags].concat());
    run(&["--conditions", "equal,not-equal"]).assert_refused(&["not-equal", "one-of"]);
    run(&["--max-conditions", "2"]).assert_refused(&["at most 2 conditions"]);
    assert_eq!(run(&["--max-conditions", "3"]).status, 0);
    for output_flags in [&[][..], &["--count", "all"], &["--list", "general"]] {
        let run_with_max_rules = |limit| run(&[output_flags, &["--max-rules", limit]].concat());
        run_with_max_rules("0").assert_refused(&["one rule", "--max-rules 0"]);
        run_with_max_rules("2").assert_refused(&["one rule", "--max-rules 2", "ruleout learn"]);
        let single_rule = run_with_max_rules("1");
        assert_eq!((single_rule.status, single_rule.stdout), (0, run(output_flags).stdout));
    }
    run_ruleout_with_input(&["space", "-", "--method", "list"], generate_near_miss_table(40, 30))
        .assert_refused(&["hypotheses to list"]);
}

#[test]
fn a_large_general_boundary_is_truncated_but_counted_and_listed_in_full() {
    let scratch = TempDirectory::new();
    let table = scratch.write_file("t.csv", generate_near_miss_table(24, 80));
    let result = run_space(&[&table]);
    assert_eq!((&result["general_complete"], &result["general_shortest"]), (&json!(false), &json!(true)));
    let listed = run_ruleout(&["space", &table, "--list", "general", "--threads", "1"]).stdout;
    assert_eq!(run_ruleout(&["space", &table, "--list", "general", "--threads", "3"]).stdout, listed);
    let members = BTreeSet::from_iter(listed.lines());
    assert_eq!(members.len(), listed.lines().count());
    assert_eq!(run_ruleout(&["space", &table, "--count", "general"]).stdout, format!("{}\n", members.len()));
    assert_eq!(result["general_size"], members.len().to_string());

    let count_conditions = |member: &str| member.matches('=').count();
    let mut lengths: Vec<usize> = members.iter().map(|member| count_conditions(member)).collect();
    lengths.sort_unstable();
    for (member, shortest) in format_rules(&result["general"]).iter().zip(lengths) {
        assert!(members.contains(&**member) && count_conditions(member) == shortest, "{member}");
    }
}

#[test]
fn a_huge_listing_exits_without_error_when_its_pipe_closes() {
    let scratch = TempDirectory::new();
    let table = scratch.write_file("t.csv", generate_near_miss_table(90, 200));
    for part in ["general", "all"] {
        let mut child = build_command(&["space", &table, "--list", part])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().take(5).count(), 5);
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    }
    run_ruleout(&["space", &table, "--count", "general", "--time-limit", "0.05"])
        .assert_refused(&["time limit"]);
}
