//! What an output may replace, and the exit status when its pipe is closed.

use crate::common::{TempDirectory, build_command, run_ruleout};

const TABLE: &str = "x,ok\n1,no\n2,no\n3,yes\n4,yes\n";

#[test]
fn an_output_replaces_only_its_own_kind_of_file() {
    let scratch = TempDirectory::new();
    let table = scratch.write_file("table.csv", TABLE);
    for (flag, name, contents) in [
        ("--save", "data.json", r#"[{"x": 1, "ok": true}]"#),
        ("--save", "data.json", r#"{"model": ["a", "b"], "format": [1, 2]}"#),
        ("--save", "data.json", "{\"format\": 1, \"model\": \"a\"}\n{\"format\": 2, \"model\": \"b\"}\n"),
        ("--save", "data.json", r#"{"x": NaN}"#),
        ("--save", "Makefile", "all:\n"),
        ("--report", "index.html", "<!DOCTYPE html><p>My page</p>"),
        ("--report", "notes", "notes"),
        ("--picture", "logo.svg", r#"<svg xmlns="http://www.w3.org/2000/svg"/>"#),
    ] {
        let path = scratch.write_file(name, contents);
        run_ruleout(&["tree", &table, flag, &path]).assert_refused(&["overwrite", name]);
        assert_eq!(std::fs::read_to_string(&path).unwrap(), contents);
        // The first run replaces an empty file, and the second the output of the first.
        scratch.write_file(name, "");
        for _ in 0..2 {
            assert_eq!(run_ruleout(&["tree", &table, flag, &path]).status, 0, "{name}");
        }
    }
    let truncated_model = scratch.write_file("model.json", "{\n  \"format\": 1,\n  \"model\": \"defin");
    assert_eq!(run_ruleout(&["tree", &table, "--save", &truncated_model]).status, 0);
}

#[test]
fn a_closed_pipe_keeps_the_exit_status() {
    let scratch = TempDirectory::new();
    let table = scratch.write_file("table.csv", TABLE);
    for (formula, expected_status) in [("x >= 3", 0), ("x >= 2", 1)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = build_command(&["check", &table, formula, "--json"]).stdout(writer).output().unwrap();
        assert_eq!((run.status.code(), run.stderr), (Some(expected_status), Vec::new()));
    }
}

#[test]
fn predict_keeps_cells_exact_on_request() {
    let scratch = TempDirectory::new();
    let (table, model) = (scratch.write_file("table.csv", TABLE), scratch.get_path("model.json"));
    run_ruleout(&["tree", &table, "--save", &model]);
    let rows = scratch.write_file("rows.csv", "x,phone,code\n12,+44-20-7946,007\n");
    assert!(run_ruleout(&["predict", &model, &rows]).stdout.contains("12,'+44-20-7946,007,yes"));
    assert!(run_ruleout(&["predict", &model, &rows, "--verbatim"]).stdout.contains("12,+44-20-7946,007,yes"));
    for name in ["answers.csv", "answers.parquet"] {
        let output = scratch.write_file(name, "x,prediction\n1,mine\n");
        let arguments = ["predict", &model, &rows, "--verbatim", "--output", &output];
        run_ruleout(&arguments).assert_refused(&["overwrite", name]);
        std::fs::remove_file(&output).unwrap();
        for _ in 0..2 {
            assert_eq!(run_ruleout(&arguments).status, 0);
        }
        let second_pass = run_ruleout(&["predict", &model, &output, "--verbatim"]).stdout;
        assert!(second_pass.contains("new_prediction") && second_pass.contains("12,+44-20-7946,007,yes"));
        run_ruleout(&["predict", &model, &output, "--output", &output]).assert_refused(&["the input"]);
    }
    run_ruleout(&["predict", &model, &rows, "--output", &scratch.get_path("a.xlsx")])
        .assert_refused(&[".parquet or .csv"]);
}
