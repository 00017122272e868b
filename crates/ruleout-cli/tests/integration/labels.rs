//! Classes, weights and label formulas, from the table to saved models, `predict` and `check --model`.

use serde_json::{Value, json};

use crate::common::{TempDirectory, run_ruleout, run_ruleout_with_input};

fn run_json(arguments: &[&str], table: &str) -> Value {
    run_ruleout_with_input(&[arguments, &["--json"]].concat(), table).parse_json()
}

fn build_table(header: &str, row_count: usize, format_row: impl Fn(usize) -> String) -> String {
    (0..row_count).fold(format!("{header}\n"), |table, row| table + &format_row(row) + "\n")
}

/// Three classes by `size`, with the label in the first column.
fn build_class_table() -> String {
    build_table("kind,size", 90, |row| {
        format!("{},{}", ["ant", "\"big, cat\"", "whale"][row % 30 / 10], row % 30)
    })
}

/// 30 % of the windows rows fail, and no other row.
fn build_segment_table() -> String {
    build_table("os,failed", 400, |row| {
        let has_failed = row % 2 == 0 && row / 2 % 10 < 3;
        format!("{},{}", ["windows", "linux"][row % 2], if has_failed { "yes" } else { "no" })
    })
}

/// A frequency table with its `count_name` column, and the same table with one row for each case.
fn build_count_tables(count_name: &str) -> (String, String) {
    let (mut counts, mut expanded) =
        (format!("channel,plan,{count_name},pet\n"), "channel,plan,pet\n".to_owned());
    for cell in 0..18 {
        let (channel, plan, is_cat) =
            (["web", "app", "shop"][cell / 6], ["basic", "plus", "gold"][cell / 2 % 3], cell % 2 == 0);
        let count = if is_cat == (channel == "app" && plan != "gold") { 40 + cell } else { 1 + cell % 4 };
        let pet = if is_cat { "cat" } else { "dog" };
        counts += &format!("{channel},{plan},{count},{pet}\n");
        expanded += &format!("{channel},{plan},{pet}\n").repeat(count);
    }
    (counts, expanded)
}

#[test]
fn a_multiclass_model_predicts_the_values_of_the_label() {
    let scratch = TempDirectory::new();
    let model = scratch.get_path("model.json");
    let learned = run_json(&["learn", "-", "--label", "kind", "--save", &model], &build_class_table());
    let saved: Value = serde_json::from_slice(&std::fs::read(&model).unwrap()).unwrap();
    assert_eq!((&saved["format"], &saved["rule_list"]), (&json!(2), &learned["rule_list"]));

    let predicted = run_json(&["predict", &model, "-"], "size\n25\n3\n15\n");
    assert_eq!(predicted["predictions"], json!(["whale", "ant", "big, cat"]));
    assert_eq!(predicted["classes"], json!(["ant", "big, cat", "whale"]));
    for (row, class) in [(0, 2), (1, 0), (2, 1)] {
        let probabilities: Vec<f64> =
            serde_json::from_value(predicted["probabilities"][row].clone()).unwrap();
        assert!((probabilities.iter().sum::<f64>() - 1.0).abs() < 1e-12 && probabilities[class] > 0.9);
    }
    let csv = run_ruleout_with_input(&["predict", &model, "-"], "size\n15\n").stdout;
    assert!(csv.starts_with("size,prediction,rule,probability\n15,\"big, cat\","), "{csv}");
}

#[test]
fn checking_a_model_uses_its_label_and_counts_a_new_class_as_wrong() {
    let scratch = TempDirectory::new();
    let model = scratch.get_path("model.json");
    run_json(&["learn", "-", "--label", "kind", "--save", &model], &build_class_table());
    assert_eq!(run_ruleout_with_input(&["check", "-", "--model", &model], build_class_table()).status, 0);

    let checked =
        run_json(&["check", "-", "--model", &model], "kind,size\nwhale,25\nNA,4\nyak,25\nAnt,1\nant,28\n");
    assert_eq!((&checked["misclassified_rows"], &checked["unlabelled"]), (&json!([3, 5]), &json!(1)));
    let metrics = &checked["metrics"];
    assert_eq!((&metrics["accuracy"], &metrics["r2"]), (&json!(0.5), &Value::Null));
    assert_eq!(
        metrics["confusion_matrix"]["counts"],
        json!([[1, 0, 1, 0], [0, 0, 0, 0], [0, 0, 1, 0], [0, 0, 1, 0]])
    );
    run_ruleout_with_input(&["check", "-", "--model", &model], "kind,size\n1,25\n2,4\n")
        .assert_refused(&["line 2", "whale"]);
}

#[test]
fn a_segment_is_saved_with_its_probability() {
    let scratch = TempDirectory::new();
    let model = scratch.get_path("model.json");
    let learned = run_json(&["learn", "-", "--save", &model], &build_segment_table());
    let predicted = run_json(&["predict", &model, "-"], "os\nwindows\nlinux\n");
    assert_eq!(predicted["predictions"], json!(["no", "no"]));
    let get_probability = |row: usize| predicted["probabilities"][row].as_f64().unwrap();
    assert!((get_probability(0) - 0.3).abs() < 0.01 && get_probability(1) < 0.01);

    let checked = run_json(&["check", "-", "--model", &model], &build_segment_table());
    assert_eq!((&checked["metrics"], &checked["rule_list"]), (&learned["metrics"], &learned["rule_list"]));
    // All 60 positives outrank the 200 linux rows, and tie with the other 140 windows rows.
    assert!((checked["metrics"]["auc"].as_f64().unwrap() - 270.0 / 340.0).abs() < 1e-12);
}

#[test]
fn a_corrupt_rule_list_is_refused() {
    let scratch = TempDirectory::new();
    let model = scratch.get_path("model.json");
    run_json(&["learn", "-", "--save", &model], &build_segment_table());
    let saved: Value = serde_json::from_slice(&std::fs::read(&model).unwrap()).unwrap();
    for (pointer, value) in [
        ("/rule_list", json!([])),
        ("/rule_list/0/prediction", json!("maybe")),
        ("/rule_list/1/prediction", json!("yes")),
        ("/rule_list/0/counts/yes", json!(-1)),
        ("/rule_list/0/counts", json!({})),
        ("/rule_list/0/conditions/0/column", json!("arch")),
        ("/rule_list/1/conditions", saved["rule_list"][0]["conditions"].clone()),
        ("/positive", json!("")),
    ] {
        let mut corrupt = saved.clone();
        *corrupt.pointer_mut(pointer).unwrap() = value;
        let path = scratch.write_file("corrupt.json", corrupt.to_string());
        run_ruleout_with_input(&["predict", &path, "-"], "os\nlinux\n").assert_refused(&["damaged"]);
    }
}

#[test]
fn two_class_commands_refuse_other_labels() {
    for command in [&["tree"][..], &["space"], &["revise"], &["revise", "--from", "size > 3"]] {
        run_ruleout_with_input(&[command, &["-", "--label", "kind"]].concat(), build_class_table())
            .assert_refused(&["third value", "--positive"]);
    }
    let prices = build_table("size,price", 60, |row| format!("{},{}.5", row % 7, row));
    run_ruleout_with_input(&["learn", "-"], prices).assert_refused(&[
        "price",
        "scorecard",
        "--label-formula",
    ]);
}

#[test]
fn a_missing_token_in_the_label_is_a_missing_label() {
    let count_unlabelled = |labels: [&str; 3], flags: &[&str]| {
        let table = build_table("x,y", 30, |row| format!("{},{}", row % 3, labels[row % 3]));
        run_json(&[&["learn", "-"], flags].concat(), &table)["unlabelled"].as_u64().unwrap()
    };
    assert_eq!(count_unlabelled(["yes", "no", "NA"], &["--positive", "yes"]), 10);
    assert_eq!(count_unlabelled(["spam", "ham", "null"], &[]), 10);
    assert_eq!(count_unlabelled(["YES", "NO", "NA"], &[]), 10);
    assert_eq!(count_unlabelled(["EU", "APAC", "NA"], &[]), 0);
    assert_eq!(count_unlabelled(["spam", "ham", "NA"], &["--positive", "NA"]), 0);
    assert_eq!(count_unlabelled(["spam", "ham", "NA"], &["--nominal", "y"]), 0);
}

#[test]
fn a_table_of_counts_needs_a_weight_or_an_explicit_use() {
    for name in ["Freq", "customers"] {
        let (counts, _) = build_count_tables(name);
        run_ruleout_with_input(&["learn", "-"], &counts).assert_refused(&[&format!("--weight {name}")]);
        assert_eq!(run_ruleout_with_input(&["tree", "-", "--use", name], &counts).status, 0);
    }
    // Here rows repeat once `count` is removed, so it is no frequency.
    let table =
        build_table("a,b,count,ok", 60, |row| format!("{},{},{},{}", row % 2, row % 3, row / 6, row / 6 > 4));
    assert_eq!(run_json(&["tree", "-"], &table)["formula"], "count >= 5");
}

#[test]
fn integer_weights_give_the_answer_of_the_expanded_table() {
    let (counts, expanded) = build_count_tables("n");
    for (command, keys) in [
        (&["learn", "-"][..], &["positive", "rule_list", "metrics"][..]),
        (&["tree", "-"], &["positive", "formula"]),
        (&["revise", "-", "--from", "channel = app"], &["formula", "distance"]),
        (&["check", "-", "channel = app"], &["metrics"]),
    ] {
        let (weighted, plain) =
            (run_json(&[command, &["--weight", "n"]].concat(), &counts), run_json(command, &expanded));
        for key in keys {
            assert!(!plain[key].is_null());
            assert_eq!(weighted[key], plain[key], "{command:?} {key}");
        }
    }
}

#[test]
fn a_model_is_checked_with_its_weight_column_if_the_table_has_it() {
    let (scratch, (counts, expanded)) = (TempDirectory::new(), build_count_tables("n"));
    let model = scratch.get_path("model.json");
    let learned = run_json(&["learn", "-", "--weight", "n", "--save", &model], &counts);
    for table in [counts, expanded] {
        assert_eq!(run_json(&["check", "-", "--model", &model], &table)["metrics"], learned["metrics"]);
    }
}

#[test]
fn a_zero_weight_removes_a_row_and_an_invalid_weight_is_refused() {
    let table = "sky,w,play\nsun,2,yes\nsun,0,no\nrain,0.5,no\nrain,,\n";
    assert_eq!(run_json(&["space", "-", "--weight", "w"], table)["rows"], 2);
    assert_eq!(run_json(&["revise", "-", "--weight", "w"], table)["false_positives"], json!([]));
    for weight in ["-1", "", "heavy", "1e300"] {
        let table = format!("sky,w,play\nsun,2,yes\nrain,{weight},no\n");
        run_ruleout_with_input(&["learn", "-", "--weight", "w"], table).assert_refused(&["line 3", "w"]);
    }
    run_ruleout_with_input(&["learn", "-", "--weight", "w"], "sky,w,play\nsun,0,yes\n")
        .assert_refused(&["zero"]);
}

#[test]
fn a_label_formula_leaves_out_its_columns_and_is_saved() {
    let scratch = TempDirectory::new();
    let model = scratch.get_path("model.json");
    let table = scratch.write_file(
        "table.csv",
        build_table("delay,carrier,day_part", 60, |row| {
            format!(
                "{},{},{}",
                if row % 3 == 0 { 40 + row } else { row % 9 },
                ["x", "y", "z"][row % 3],
                row % 2
            )
        }),
    );
    let learned =
        run_ruleout(&["learn", &table, "--label-formula", "delay > 30", "--save", &model, "--json"])
            .parse_json();
    assert_eq!((&learned["formula"], &learned["ignored"]), (&json!("carrier = x"), &json!(["delay"])));
    let checked = run_json(&["check", "-", "--model", &model], "carrier,delay\nx,50\nx,3\ny,3\n");
    assert_eq!(checked["false_positives"], json!([2]));
    run_ruleout(&["learn", &table, "--label-formula", "dleay > 30"])
        .assert_refused(&["label formula", "\"delay\""]);
}
