//! Saving models, reading them back, and `ruleout predict`.

use crate::common::{TempDirectory, run_ruleout, run_ruleout_with_input};
use serde_json::json;

const TABLE: &str = "sky,wind,note,play\nsun,5,a,yes\nsun,30,a,no\nrain,5,a,no\nrain,5,a,no\nsun,5,a,yes\n";

fn save_tree_model(scratch: &TempDirectory) -> String {
    let model = scratch.get_path("model.json");
    assert_eq!(run_ruleout_with_input(&["tree", "-", "--save", &model], TABLE).status, 0);
    model
}

#[test]
fn predict_matches_columns_by_name_and_writes_the_table_back() {
    let scratch = TempDirectory::new();
    let rows = "Wind,prediction,sky\n7,=1+1, Sun\n?,-4,sun\n7,\"a,b\",snow\n";
    let run = run_ruleout_with_input(&["predict", &save_tree_model(&scratch), "-"], rows);
    let mut table =
        csv::ReaderBuilder::new().has_headers(false).trim(csv::Trim::All).from_reader(run.stdout.as_bytes());
    let cells: Vec<Vec<String>> = table.deserialize().map(Result::unwrap).collect();
    // The prior count of yes is 1/2 plus the smoothed base rate. The rule has 2 yes rows, and the rest 3 no rows.
    let prior = 0.5 + 2.5 / 6.0;
    let probabilities = [(2.0 + prior) / 4.0, prior / 5.0].map(|probability: f64| probability.to_string());
    let [covered, uncovered] = probabilities.each_ref().map(String::as_str);
    let expected = [
        ["Wind", "prediction", "sky", "new_prediction", "rule", "probability"],
        ["7", "'=1+1", "Sun", "yes", "sky = sun and wind < 30", covered],
        ["?", "-4", "sun", "no", "", uncovered],
        ["7", "a,b", "snow", "no", "", uncovered],
    ];
    assert_eq!(cells, expected);
}

#[test]
fn predict_writes_dictionary_and_plain_columns_identically() {
    let scratch = TempDirectory::new();
    let notes = ["", "=1", "say \"hi\"", "two\nlines", "fourteen bytes", "fifteen bytes .", "a,b", "é"];
    let build_row = |row: usize| {
        let note = notes[row % notes.len()];
        ["sun".to_owned(), (row % 50).to_string(), note.to_owned(), format!("{note}{row}")]
    };
    let mut table = csv::Writer::from_writer(b"sky,wind,repeated,unique\n".to_vec());
    (0..30_000).for_each(|index| table.write_record(build_row(index)).unwrap());
    let table = String::from_utf8(table.into_inner().unwrap()).unwrap();
    std::fs::write(scratch.get_path("rows.csv"), table).unwrap();
    let run = run_ruleout(&["predict", &save_tree_model(&scratch), &scratch.get_path("rows.csv")]);
    let written: Vec<Vec<String>> =
        csv::Reader::from_reader(run.stdout.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!(written.len(), 30_000);
    for (index, cells) in written.iter().enumerate() {
        assert_eq!(cells[..4], build_row(index).map(|cell| cell.replace('=', "'=")));
        assert_eq!(cells[4], if index % 50 < 30 { "yes" } else { "no" });
    }
}

#[test]
fn predict_names_a_column_that_is_absent_or_of_another_type() {
    let scratch = TempDirectory::new();
    let model = save_tree_model(&scratch);
    run_ruleout_with_input(&["predict", &model, "-"], "sky,note\nsun,a\n").assert_refused(&["wind"]);
    run_ruleout_with_input(&["predict", &model, "-"], "sky,wind\nsun,calm\n")
        .assert_refused(&["wind", "calm"]);
}

#[test]
fn a_corrupt_or_newer_model_is_refused() {
    let scratch = TempDirectory::new();
    let valid_json = std::fs::read_to_string(save_tree_model(&scratch)).unwrap();
    let predict = |model: &str| {
        run_ruleout_with_input(&["predict", &scratch.write_file("changed.json", model), "-"], TABLE)
    };
    assert_eq!(predict(&valid_json).status, 0);
    predict(&valid_json.replace("\"format\": 1", "\"format\": 3")).assert_refused(&["format 3", "upgrade"]);
    let corrupt_models = [
        &valid_json[..valid_json.len() / 2],
        "",
        "[1]",
        TABLE,
        &valid_json.replace("\"format\": 1,", ""),
        &valid_json.replace("\"op\": \"<\"", "\"op\": \"~\""),
        &valid_json.replace("\"column\": \"wind\"", "\"column\": \"gale\""),
        &valid_json.replace("\"value\": 30", "\"value\": \"calm\""),
    ];
    for model in corrupt_models {
        predict(model).assert_refused(&["changed.json", "damaged"]);
    }
}

#[test]
fn saving_never_replaces_an_input() {
    let scratch = TempDirectory::new();
    let table = scratch.write_file("table.csv", TABLE);
    for command in ["tree", "revise"] {
        run_ruleout(&[command, &table, "--save", &scratch.get_path("./table.csv")])
            .assert_refused(&["overwrite"]);
    }
    assert_eq!(std::fs::read_to_string(table).unwrap(), TABLE);
}

#[cfg(unix)]
#[test]
fn a_failed_write_leaves_the_previous_model_intact() {
    let scratch = TempDirectory::new();
    let (model, table) = (save_tree_model(&scratch), scratch.write_file("table.csv", TABLE));
    let previous = std::fs::read(&model).unwrap();
    // With the signal ignored, a file size limit of zero fails each write as a full disk does.
    let script = r#"trap '' XFSZ; ulimit -f 0; exec "$0" revise "$1" --save "$2""#;
    let run = std::process::Command::new("sh")
        .args(["-c", script, env!("CARGO_BIN_EXE_ruleout"), &table, &model])
        .output()
        .unwrap();
    assert_eq!(run.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&run.stderr).contains("cannot write"));
    assert_eq!(std::fs::read(&model).unwrap(), previous);
    assert_eq!(std::fs::read_dir(scratch.get_path("")).unwrap().count(), 2);
}

#[test]
fn a_closed_pipe_exits_zero_without_an_error() {
    let scratch = TempDirectory::new();
    let rows = scratch.write_file("rows.csv", format!("sky,wind\n{}", "sun,5\n".repeat(100_000)));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = crate::common::build_command(&["predict", &save_tree_model(&scratch), &rows])
        .stdout(writer)
        .output()
        .unwrap();
    assert_eq!((run.status.code(), run.stderr), (Some(0), Vec::new()));
}

#[test]
fn json_gives_predictions_and_fired_rules() {
    let scratch = TempDirectory::new();
    let result =
        run_ruleout_with_input(&["predict", &save_tree_model(&scratch), "-", "--json"], TABLE).parse_json();
    assert_eq!(result["predictions"], json!(["yes", "no", "no", "no", "yes"]));
    assert_eq!(result["fired"], json!([0, null, null, null, 0]));
}

/// The fixture was saved by the first release, and must never be regenerated.
#[test]
fn a_format_1_definition_still_predicts() {
    let rows = "age,plan,shape,since,build,paid\n70,basic,circle,2024-01-05,1.2.0,no\n30,gold,square,2024-03-01,1.10.0,yes\n\
                30,gold,square,2024-03-01,1.9.0,yes\n30,unknown,triangle,2020-01-01,1.0.0,no\n";
    let run = run_ruleout_with_input(
        &["predict", "crates/ruleout-cli/tests/integration/saved_models/definition-1.json", "-", "--json"],
        rows,
    );
    assert_eq!(run.parse_json()["fired"], json!([0, 1, null, 2]));
}
