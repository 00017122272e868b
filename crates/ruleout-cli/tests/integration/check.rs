//! `ruleout check`

use crate::common::{TempDirectory, find_public_data, run_ruleout};
use serde_json::json;

const SHAPES: &str = "examples/shapes-current-best.csv";

#[test]
fn reports_the_misclassified_rows() {
    let run = run_ruleout(&["check", SHAPES, "color = red and Size = Large or Shape = Triangle", "--json"]);
    let result = run.parse_json();
    assert_eq!(run.status, 1);
    assert_eq!(result["formula"], "Color = Red and Size = Large or Shape = Triangle");
    assert_eq!(
        [&result["covered"], &result["false_positives"], &result["false_negatives"]],
        [&json!([1, 4]), &json!([4]), &json!([5])]
    );
    assert!(result.get("relation").is_none());

    let run = run_ruleout(&["check", SHAPES, "∀x Q(x) ⇔ Color(x,Red) ∧ Shape(x,Circle)"]);
    assert_eq!((run.status, run.stderr.as_str()), (0, ""));
    assert!(run.stdout.contains("Covers rows 1, 5. Fits all 5 rows."), "{}", run.stdout);
}

#[test]
fn compares_over_all_possible_rows() {
    let compare_formulas = |first, other| {
        run_ruleout(&["check", "examples/enjoysport.csv", first, "--against", other, "--json"])
    };
    let run = compare_formulas("Wind = Strong", "true");
    let result = run.parse_json();
    assert_eq!(
        (run.status, &result["relation"], &result["rows_differing"]),
        (1, &json!("more_specific"), &json!(0))
    );
    assert_eq!((&result["witness"]["Wind"], &result["witness"]["Sky"]), (&json!("other"), &json!("Sunny")));

    let result = compare_formulas("Sky = Sunny", "Water = Warm").parse_json();
    assert_eq!((&result["relation"], &result["witness_row"]), (&json!("incomparable"), &json!(4)));

    let run = compare_formulas("not (Water = Warm)", "Water != Warm or Water is missing");
    assert_eq!(
        (run.status, &run.parse_json()["relation"], &run.parse_json()["witness"]),
        (0, &json!("equivalent"), &json!(null))
    );
}

#[test]
fn comparison_uses_background_knowledge() {
    let run = run_ruleout(&[
        "check",
        "examples/kinds.csv",
        "--knowledge",
        "examples/kinds.toml",
        "∀x Q(x) ⇔ Polygon(x) ∧ Size(x) < Huge",
        "--against",
        "Shape in {Triangle, Square, Pentagon} and Size != Huge",
    ]);
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
    assert!(run.stdout.contains("Equivalent to") && run.stdout.contains("Fits all 4 rows"));
}

#[test]
fn reads_a_formula_file_that_references_an_identifier_column() {
    let scratch = TempDirectory::new();
    let file = format!("@{}", scratch.write_file("rule.txt", "# The two circles\nExample in {X1, X5}\n"));
    assert_eq!(run_ruleout(&["check", SHAPES, &file]).status, 0);
    run_ruleout(&["check", SHAPES, "@absent.txt"]).assert_refused(&["absent.txt"]);
}

#[test]
fn reports_probable_mistakes() {
    let run = run_ruleout(&["check", SHAPES, "Shape = Circel"]);
    assert_eq!(
        (run.status, run.stderr.as_str()),
        (1, "warning: no row has Shape = Circel; did you mean Circle?\n")
    );
    assert!(
        run_ruleout(&["check", SHAPES, "Q(x,no) <=> Shape(x,Circle)"])
            .stderr
            .contains("defines Q = no, not Q = yes")
    );
    run_ruleout(&["check", SHAPES, "Q = yes"]).assert_refused(&["is the label"]);
    run_ruleout(&["check", SHAPES, "Size = Small", "--ignore", "Size"]).assert_refused(&["is left out"]);
    run_ruleout(&["check", SHAPES, "Colour = Red"]).assert_refused(&["^^^^^^", "did you mean \"Color\""]);
    run_ruleout(&["check", SHAPES, "true", "--against", "Size ="]).assert_refused(&["the other formula"]);
}

#[test]
fn omitted_rules_are_counted() {
    let rules = Vec::from_iter((0..250).map(|age| format!("age = {age}"))).join(" or ");
    assert!(run_ruleout(&["check", "examples/members.csv", &rules]).stdout.contains("and 150 more; --json"));
}

#[test]
fn a_column_of_ones_and_zeros_is_a_predicate() {
    let scratch = TempDirectory::new();
    let table =
        scratch.write_file("flags.csv", "Hungry,Fri,age,q\n1,0,30,yes\n1,1,31,no\n0,0,32,no\n1,,30,yes\n");
    assert_eq!(run_ruleout(&["check", &table, "Hungry(x) ∧ ¬Fri(x)"]).status, 0);
    run_ruleout(&["check", &table, "age(x)"]).assert_refused(&["not a yes/no column"]);
}

#[test]
fn the_hand_drawn_restaurant_tree_misses_row_4() {
    let Some(table) = find_public_data("uci/restaurant.csv") else { return };
    let hand_drawn = r#"Pat = Some or Pat = Full and (Est = "0-10" or Est = "30-60" and (Alt = Yes and Fri = Yes
        or Alt = No and (Res = Yes or Bar = Yes)) or Est = "10-30" and (Hun = No or Alt = No or Rain = Yes))"#;
    let induced = "WillWait(r) ⇔ Pat(r,Some) ∨ Pat(r,Full) ∧ Hun(r) ∧ Type(r,French) \
        ∨ Pat(r,Full) ∧ Hun(r) ∧ Type(r,Thai) ∧ Fri(r) ∨ Pat(r,Full) ∧ Hun(r) ∧ Type(r,Burger)";
    let result = run_ruleout(&["check", &table, hand_drawn, "--against", induced, "--json"]).parse_json();
    assert_eq!([&result["false_positives"], &result["false_negatives"]], [&json!([]), &json!([4])]);
    assert_eq!(result["relation"], "incomparable");
}

#[test]
fn the_published_mushroom_rules_leave_the_published_errors() {
    let Some(table) = find_public_data("uci/mushroom.csv") else { return };
    let rules = [
        "odor not in {a, l, n}",
        "spore-print-color = r",
        "odor = n and stalk-surface-below-ring = y and stalk-color-above-ring != n",
        "habitat = l and cap-color = w",
    ];
    for (count, errors) in (1..).zip([120, 48, 8, 0]) {
        let result =
            run_ruleout(&["check", &table, &rules[..count].join(" or "), "--positive", "p", "--json"])
                .parse_json();
        assert_eq!(
            (result["false_negatives"].as_array().unwrap().len(), &result["false_positives"]),
            (errors, &json!([]))
        );
    }
}

#[test]
fn a_witness_prefers_values_from_the_table() {
    let scratch = TempDirectory::new();
    let table = scratch.write_file("t.csv", "age,plan,ok\n30,gold,no\n64.5,basic,no\n70,gold,yes\n");
    let run = run_ruleout(&[
        "check",
        &table,
        "age > 60 and plan = gold",
        "--against",
        "age > 65 and plan = gold",
        "--json",
    ]);
    assert_eq!(run.parse_json()["witness"], json!({"age": 64.5, "plan": "gold"}));
}

#[test]
fn a_date_bound_covers_its_whole_day() {
    let scratch = TempDirectory::new();
    let table = scratch
        .write_file("t.csv", "at,ok\n2024-01-30 00:00,yes\n2024-01-31 09:30,yes\n2024-02-01 08:00,no\n");
    let count_errors = |formula| {
        run_ruleout(&["check", &table, formula, "--json"]).parse_json()["mistakes"].as_array().unwrap().len()
    };
    for (formula, expected) in [
        ("at <= 2024-01-31", 0),
        ("at = 2024-01-31", 1),
        ("at > 2024-01-31", 3),
        ("at <= '2024-01-31 00:00'", 1),
    ] {
        assert_eq!(count_errors(formula), expected, "{formula}");
    }
}

#[test]
fn unreferenced_columns_do_not_affect_the_result() {
    let scratch = TempDirectory::new();
    let table =
        scratch.write_file("t.csv", "id,age,home town,plan,ok\n1,30,a,x,no\n2,64,b,x,no\n3,70,a,y,yes\n");
    let check =
        |formula, flags: &[&str]| run_ruleout(&[&["check", &table, formula, "--json"], flags].concat());
    assert_eq!(
        check("age > 60", &[]).parse_json(),
        check("age > 60", &["--save", &scratch.get_path("m.json")]).parse_json()
    );
    check("plna = x", &[]).assert_refused(&["did you mean \"plan\""]);
    check("home town = a", &[]).assert_refused(&["`home town`"]);
}
