//! `--report` and `--picture`. Behaviour in a browser is tested in tests/browser.

use std::fmt::Write;
use std::fs::read_to_string;

use ruleout::learn::{LearnOptions, learn};
use ruleout::logic::Language;
use ruleout::report::text::{Style, Text};
use ruleout::table::Examples;

use crate::common::{TempDirectory, run_ruleout};

/// Runs the command with `arguments`, and returns its HTML page and its SVG picture.
fn render_reports(arguments: &[&str]) -> (String, String) {
    let scratch = TempDirectory::new();
    let (page, picture) = (scratch.get_path("page.html"), scratch.get_path("picture.svg"));
    let run = run_ruleout(&[arguments, &["--report", &page, "--picture", &picture]].concat());
    assert!(run.status < 2, "{arguments:?}: {}", run.stderr);
    assert_eq!(
        run.stdout,
        run_ruleout(arguments).stdout,
        "--report or --picture changed the output of {arguments:?}"
    );
    (read_to_string(page).unwrap(), read_to_string(picture).unwrap())
}

/// Returns the text content of `markup`, without its tags.
fn extract_text(markup: &str) -> String {
    let text: String = markup.split('<').filter_map(|tag| Some(tag.split_once('>')?.1)).collect();
    text.replace("&lt;", "<").replace("&gt;", ">")
}

#[track_caller]
fn assert_contains_text(markup: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(extract_text(markup).contains(phrase), "the text does not contain {phrase:?}");
    }
}

#[test]
fn learn_page_has_the_rules_as_prose_and_the_misclassified_rows() {
    let (page, picture) = render_reports(&["learn", "examples/members.csv"]);
    assert_contains_text(
        &page,
        &["age is at least 65", "plan is gold and tenure is at least 10", "M0001941", "Showing all 3 rows"],
    );
    assert_contains_text(
        &picture,
        &["age >= 65", "707 rows: 535 alone, 172 shared", "Fits 1,997 of 2,000 rows"],
    );
}

#[test]
fn revise_picture_has_the_search_tree_without_the_trace_flag() {
    let (_, picture) = render_reports(&["revise", "examples/shapes-current-best.csv", "--json"]);
    assert_contains_text(&picture, &["X5: false negative", "dead end", "back to 2", "not tried"]);
}

#[test]
fn repair_picture_is_a_diff() {
    let original = "age >= 60 or plan = gold and tenure >= 10 or income < 24000 and region in {east, north}";
    let (page, picture) = render_reports(&["revise", "examples/members.csv", "--from", original]);
    assert_contains_text(&page, &["Rows that the edits mend"]);
    assert_contains_text(&picture, &["−age >= 60+age >= 65", "3 rows wrong"]);
}

#[test]
fn space_page_is_built_from_tables_or_a_saved_model() {
    let scratch = TempDirectory::new();
    let saved = scratch.get_path("space.json");
    let (page, _) = render_reports(&["space", "examples/enjoysport.csv", "--save", &saved]);
    assert_contains_text(
        &page,
        &["rules out 32 hypotheses that miss it by asking for Humidity = Normal", "leaves 28 hypotheses"],
    );
    let (_, picture) = render_reports(&["space", &saved]);
    assert_eq!(picture.matches("class=\"active-card\"").count(), 6);
    let extra_table = scratch.write_file(
        "more.csv",
        "Sky,AirTemp,Humidity,Wind,Water,Forecast,EnjoySport\nSunny,Cold,High,Strong,Warm,Same,no\n",
    );
    assert_contains_text(
        &render_reports(&["space", &saved, &extra_table]).0,
        &["Row 5 is no. It rules out 2 hypotheses that cover it"],
    );
    assert_contains_text(&render_reports(&["space", &saved, "--count", "all"]).0, &["6 hypotheses fit"]);
}

#[test]
fn every_command_draws_edge_case_tables() {
    let tables = [
        "a,q\nx,yes\n",
        "a,q\nx,no\ny,no\n",
        "a,q\nx,yes\nx,no\n",
        "a,b,q\n,,yes\n1,1,no\n,2,yes\n3,3,\n",
        "a,b,q\n-1.7e308,1e-300,yes\n1.7e308,2e-300,no\n1e308,3e-300,no\n",
        "a,v,q\n0001-01-01,1.2.3,no\n9999-12-31,1.10.0,yes\n",
        "\u{1},q\n\u{2}\u{ffff},yes\n\u{1b},no\n",
    ];
    let scratch = TempDirectory::new();
    for table in tables {
        let table = scratch.write_file("table.csv", table);
        for command in [
            &["learn"][..],
            &["learn", "--exact"],
            &["space"],
            &["revise"],
            &["revise", "--from", "true"],
            &["tree"],
        ] {
            let (_, picture) = render_reports(&[command, &[&table]].concat());
            let is_forbidden =
                |character: char| character.is_control() && character != '\n' || character == '\u{ffff}';
            assert!(!picture.contains(is_forbidden) && !picture.contains("NaN"), "{command:?}: {picture}");
        }
    }
}

#[test]
fn page_size_is_bounded_and_truncation_is_stated() {
    let (mut table, mut random_state) = (String::from("n,note,q\n"), 1u32);
    for _ in 0..4000 {
        random_state = random_state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let label = if random_state >> 31 == 1 { "yes" } else { "no" };
        writeln!(table, "{},{}{},{label}", random_state >> 8 & 1023, "<".repeat(900), random_state >> 20 & 7)
            .unwrap();
    }
    let scratch = TempDirectory::new();
    let table = scratch.write_file("table.csv", table);
    for command in ["learn", "space", "revise", "tree"] {
        let (page, _) = render_reports(&[command, &table]);
        assert!(page.len() < 2_000_000, "{command}: {}", page.len());
        assert_contains_text(&page, &["Showing "]);
    }
}

#[test]
fn swapped_model_and_table_arguments_are_rejected() {
    let scratch = TempDirectory::new();
    let (table, model) = (scratch.write_file("monday.csv", "a,q\nx,yes\n"), scratch.get_path("rule.model"));
    run_ruleout(&["space", "--save", &table, "examples/enjoysport.csv"]).assert_refused(&["is not a model"]);
    assert_eq!(std::fs::read_to_string(&table).unwrap(), "a,q\nx,yes\n");
    // The second run overwrites the first run's model.
    for _ in 0..2 {
        assert_eq!(run_ruleout(&["learn", &table, "--save", &model]).status, 0);
    }
    run_ruleout(&["predict", &table, &model]).assert_refused(&["give the model first"]);
    run_ruleout(&["learn", &model]).assert_refused(&["a model, not a table"]);
}

#[test]
fn an_infeasible_result_does_not_overwrite_a_model() {
    const EARLIER_MODEL: &str = r#"{"format": 1, "model": "definition"}"#;
    let scratch = TempDirectory::new();
    let table = scratch.write_file("contradictory.csv", "a,q\nx,yes\nx,no\n");
    for (command, is_saved) in [("learn --exact", false), ("revise", false), ("space", true), ("check", true)]
    {
        let model = scratch.write_file("model.json", EARLIER_MODEL);
        let formula = (command == "check").then_some("a = x");
        let run = run_ruleout(&Vec::from_iter(
            command.split(' ').chain([&*table, "--save", &model]).chain(formula),
        ));
        assert_eq!((run.status, run.stderr.contains("was not written")), (1, !is_saved), "{command}");
        assert_eq!(std::fs::read_to_string(model).unwrap() != EARLIER_MODEL, is_saved, "{command}");
    }
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let scratch = TempDirectory::new();
    let contents = "a,q\nx,yes\ny,no\n";
    let (table, formula) =
        (scratch.write_file("table.html", contents), scratch.write_file("rule.svg", "a = x"));
    let (other_table, output) = (scratch.write_file("other.csv", contents), scratch.get_path("out.html"));
    for command in ["learn", "space", "revise", "tree", "ask"] {
        run_ruleout(&[command, &table, "--report", &table]).assert_refused(&["--report", "is an input"]);
        run_ruleout(&[command, &table, "--knowledge", &formula, "--picture", &formula])
            .assert_refused(&["is an input"]);
    }
    run_ruleout(&["revise", &table, "--from", &format!("@{formula}"), "--picture", &formula])
        .assert_refused(&["is an input"]);
    run_ruleout(&["tree", &table, "--save", &output, "--report", &scratch.get_path("./out.html")])
        .assert_refused(&["which --save writes"]);
    run_ruleout(&["space", "--report", &other_table, &table]).assert_refused(&["an .html file"]);
    run_ruleout(&["tree", &table, "--report", &scratch.get_path("absent/out.html")])
        .assert_refused(&["cannot write"]);
    assert_eq!(
        [table, other_table, formula].map(|path| read_to_string(path).unwrap()),
        [contents, contents, "a = x"]
    );
}

#[test]
fn python_style_spells_options_as_keywords_and_keeps_user_text() {
    let examples = Examples::from_csv("a,b,--exact\nx,x,yes\nx,y,no\ny,x,no\ny,y,no\n").unwrap();
    let language = Language { max_conditions: Some(1), ..Default::default() };
    let options = LearnOptions { exact: true, language, ..Default::default() };
    let result = learn(&examples, &options, &Default::default()).unwrap();
    let plain_text = result.text(Style::Plain);
    assert!(
        plain_text.contains("--max-conditions is too low") && plain_text.contains("--exact"),
        "{plain_text}"
    );
    assert_eq!(result.text(Style::Python), plain_text.replace("--max-conditions", "max_conditions="));
}
