//! `ruleout export`, and tables written as sentences.

use crate::common::{TempDirectory, run_ruleout};
use ruleout::export::{self, Format};
use ruleout::logic::Row;
use ruleout::table::{Examples, RawTable, TableOptions};
use serde_json::json;

fn run_export(arguments: &[&str]) -> String {
    let run = run_ruleout(&[&["export"], arguments].concat());
    assert_eq!(run.status, 0, "{}", run.stderr);
    run.stdout
}

fn save_model(scratch: &TempDirectory, table: &str, formula: &str) -> String {
    let model = scratch.get_path("model.json");
    assert!(run_ruleout(&["check", table, formula, "--save", &model]).status < 2);
    model
}

#[test]
fn the_textbook_table_exports_as_the_textbook_sentences() {
    let logic = std::fs::read_to_string(
        crate::common::get_repository_root().join("examples/shapes-version-space.logic"),
    )
    .unwrap();
    assert_eq!(run_export(&["examples/shapes-version-space.csv", "--to", "logic"]), logic);
    let space = |table| run_ruleout(&["space", table, "--json"]).parse_json();
    assert_eq!(space("examples/shapes-version-space.logic"), space("examples/shapes-version-space.csv"));
}

/// Each example's cells, in lower case, and its label.
fn normalize_examples(examples: &Examples) -> Vec<(String, bool)> {
    let cells = |row: Row| {
        let mut cells: Vec<String> = row.iter().map(|cell| format!("{cell:?}").to_lowercase()).collect();
        cells.sort();
        cells.concat()
    };
    (0..examples.row_count())
        .map(|row| (cells(examples.table().row(row)), examples.labels().contains(row)))
        .collect()
}

#[test]
fn an_exported_table_round_trips() {
    const NAMES: [&str; 12] =
        ["length", "length_", ":-", "it's", "Größe", "a b", "not", "example", "x\\", "%", "dynamic", "a\nb"];
    const CELLS: [&[&str]; 5] = [
        &["it's", "say \"hi\"", "a\\b", "名前", "x). evil(y", "% #", "a\nb", "\u{1b}[0m", "and", "∧"],
        &["-3", "0.25", "1e-9", "1e20", "65"],
        &["yes", "no"],
        &["a", "A", "007"],
        &["2024-01-30", "2023-12-01"],
    ];
    let (scratch, mut rng) = (TempDirectory::new(), fastrand::Rng::with_seed(6));
    for iteration in 0..60 {
        let mut names = NAMES.map(str::to_owned);
        rng.shuffle(&mut names);
        let labels = [["yes", "no"], ["p", "e"], ["no", "no"]][iteration % 3];
        let generate_record = |row: usize| {
            let mut cell = |cells: &[&str]| {
                if rng.usize(..5) == 0 { "" } else { cells[rng.usize(..cells.len())] }.to_owned()
            };
            let cells = CELLS.map(&mut cell);
            cells.into_iter().chain([labels[usize::from(row.is_multiple_of(4))].to_owned()]).collect()
        };
        let table = RawTable::from_records(names[..6].to_vec(), (0..30).map(generate_record).collect());
        let positive = (iteration % 3 == 1).then(|| "p".to_owned());
        let examples = table.examples(&TableOptions { positive, ..Default::default() }).unwrap();
        for (format, file) in [(Format::Logic, "table.logic"), (Format::Prolog, "table.pl")] {
            let text = export::examples(&examples, format).unwrap().to_string();
            assert!(!text.contains('\u{1b}'));
            let reloaded = Examples::read(scratch.write_file(file, &text), &TableOptions::default()).unwrap();
            assert_eq!(normalize_examples(&reloaded), normalize_examples(&examples), "{text}");
        }
    }
}

#[test]
fn an_absent_fact_is_false_in_prolog_and_missing_in_logic() {
    let scratch = TempDirectory::new();
    let facts =
        "% shapes\ncolor(x1, blue). /* no */\ncolor(x2, 'Red'). q(x2).\ncolor(x3, red).\nbig(x3).\nq(x3).\n";
    let result =
        run_ruleout(&["check", &scratch.write_file("t.pl", facts), "big = no", "--json"]).parse_json();
    assert_eq!(
        [&result["label"], &result["positives"], &result["covered"]],
        [&json!("q"), &json!(2), &json!([1, 2])]
    );

    let sentences =
        "Pat(X1,Some) & Q(X1)\r\n\r\nPat(X2,Full) ∧ ¬Bar(X2)\r\n¬Q(X2)\r\nPat(X3,Full) ∧ Bar(X3)\r\n";
    let result =
        run_ruleout(&["check", &scratch.write_file("t.logic", sentences), "Bar is missing", "--json"])
            .parse_json();
    assert_eq!(
        [&result["label"], &result["unlabelled"], &result["covered"]],
        [&json!("Q"), &json!(1), &json!([1])]
    );
}

#[test]
fn invalid_sentences_are_rejected_with_a_line_number() {
    let scratch = TempDirectory::new();
    for (file, text, phrase) in [
        ("t.pl", "q(x1).\ncolor(x1, Red).", "variable"),
        ("t.pl", "q(x1).\nq(x2) :- q(x1).", "facts, not rules"),
        ("t.pl", "c(x1, a).\nc(x1, b).", "both"),
        ("t.pl", "c(x1).\nc(x2, 'b", "never closed"),
        ("t.logic", "C(X1)\nC(X2,a)", "with and without a value"),
        ("t.logic", "C(X1,a)\n¬C(X2,b)", "which value"),
        ("t.logic", "Q(X1)\nC(X2,a) ∨ Q(X2)", "expected ∧"),
    ] {
        run_ruleout(&["check", &scratch.write_file(file, text), "true"]).assert_refused(&["line 2", phrase]);
    }
}

#[test]
fn random_sentences_cause_no_panic() {
    const FRAGMENTS: [&str; 22] = [
        "q", "(", ")", "x1", ",", ".", "\n", "q(x1)", "c(x1,é)", "'", "\\", "\\x", "\\u", "%", "/*", ":-",
        "dynamic ", "/2", "¬", "∧", "-1.", "É",
    ];
    let (scratch, mut rng) = (TempDirectory::new(), fastrand::Rng::with_seed(7));
    let mut accepted_count = 0;
    for iteration in 0..1000 {
        let text: String = (0..rng.usize(..7)).map(|_| FRAGMENTS[rng.usize(..FRAGMENTS.len())]).collect();
        let file = scratch.write_file(["t.pl", "t.logic"][iteration % 2], text);
        accepted_count += usize::from(Examples::read(file, &TableOptions::default()).is_ok());
    }
    assert!(accepted_count > 0);
}

#[test]
fn logic_and_text_read_back_and_latex_is_escaped() {
    let scratch = TempDirectory::new();
    let table =
        scratch.write_file("t.csv", "unit_price,Fri,age,class\n$$$,yes,3,p\n50% {off},no,4,e\n$,no,5,e\n");
    let formula = "unit_price in {$$$, \"50% {off}\"} and Fri = no or 3 <= age < 4.5 and Fri";
    let model = save_model(&scratch, &table, formula);
    for format in ["logic", "text"] {
        let run =
            run_ruleout(&["check", &table, &run_export(&[&model, "--to", format]), "--against", formula]);
        assert_eq!((run.status, run.stderr.as_str()), (0, ""));
    }
    assert_eq!(
        run_export(&[&model, "--to", "latex"]).trim_end(),
        r"\( \forall x\; \textit{class}(x,\textrm{p}) \Leftrightarrow \textit{unit\_price}(x) \in "
            .to_owned()
            + r"\{\textrm{\$\$\$}, \textrm{50\% \{off\}}\} \land \textit{Fri}(x,\textrm{no}) "
            + r"\lor 3 \leq \textit{age}(x) < 4.5 \land \textit{Fri}(x) \)"
    );
}

#[test]
fn inexpressible_exports_are_rejected() {
    let scratch = TempDirectory::new();
    let table = scratch.write_file("t.csv", "version,fails\n3.9,no\n3.10,yes\n");
    let model = save_model(&scratch, &table, "version >= 3.10");
    for format in ["sql", "prolog", "tptp"] {
        run_ruleout(&["export", &model, "--to", format]).assert_refused(&["version order"]);
    }
    run_ruleout(&["export", &model, "--to", "sqll"]).assert_refused(&["did you mean \"sql\""]);
    run_ruleout(&["export", &model, "--to", "sql", "--general"]).assert_refused(&["one definition"]);
    run_ruleout(&["export", &table, "--to", "sql"]).assert_refused(&["prolog, tptp or logic"]);
}

#[test]
fn the_boundaries_of_a_space_agree_with_predict() {
    let (scratch, mut rng) = (TempDirectory::new(), fastrand::Rng::with_seed(8));
    let mut seen = std::collections::BTreeSet::new();
    for iteration in 0..24 {
        // The rows to predict lie between and beyond the training rows, and have missing and unseen values.
        let mut generate_csv = |rows: usize, colours: &[&str], numbers: &[&str]| {
            let row = |_| {
                let [a, b] = [(); 2].map(|()| numbers[rng.usize(..numbers.len())]);
                let colour = colours[rng.usize(..colours.len())];
                let is_positive = colour == "red" && a < "5";
                format!("{colour},{a},{b},{}\n", if is_positive { "yes" } else { "no" })
            };
            "colour,a,b,q\n".to_owned() + &(0..rows).map(row).collect::<String>()
        };
        let training_path = scratch
            .write_file("old.csv", generate_csv(1 + iteration, &["red", "red", "blue"], &["2", "4", "6"]));
        let prediction_path = scratch.write_file(
            "new.csv",
            generate_csv(60, &["red", "red", "blue", "green", ""], &["1", "2", "3", "4", "5", "6", "7", ""]),
        );
        let model = scratch.get_path("space.json");
        run_ruleout(&["space", &training_path, "--save", &model]);
        if !std::fs::read_to_string(&training_path).unwrap().contains("yes") {
            run_ruleout(&["export", &model, "--to", "text", "--general"])
                .assert_refused(&["until a row is yes"]);
            continue;
        }
        let predicted = run_ruleout(&["predict", &model, &prediction_path, "--json"]).parse_json();
        let find_covered_rows = |flags: &[&str]| {
            let formula = run_export(&[&[&model, "--to", "text"], flags].concat());
            run_ruleout(&["check", &prediction_path, &formula, "--json"]).parse_json()["covered"]
                .as_array()
                .unwrap()
                .clone()
        };
        let (specific, general) = (find_covered_rows(&[]), find_covered_rows(&["--general"]));
        for (prediction, row) in predicted["predictions"].as_array().unwrap().iter().zip(1..) {
            let boundary_membership = (specific.contains(&json!(row)), general.contains(&json!(row)));
            assert_eq!(
                boundary_membership,
                (prediction == "yes", prediction != "no"),
                "round {iteration}, row {row}"
            );
            seen.insert(boundary_membership);
        }
    }
    assert_eq!(seen.len(), 3);
}

#[test]
fn a_rule_list_exports_as_text_and_as_a_sentence_for_each_class() {
    let scratch = TempDirectory::new();
    let rows = (0..90).map(|size| format!("{},{}\n", size % 30, ["low", "mid", "high"][size % 30 / 10]));
    let table = scratch.write_file("t.csv", "size,band\n".to_owned() + &rows.collect::<String>());
    let model = scratch.get_path("model.json");
    assert_eq!(run_ruleout(&["learn", &table, "--save", &model]).status, 0);
    let text = run_export(&[&model, "--to", "text"]);
    assert!(
        text.starts_with("if size ") && text.contains("\nelse if size ") && text.lines().count() == 3,
        "{text}"
    );
    let sentences = run_export(&[&model, "--to", "logic"]);
    for class in ["low", "mid", "high"] {
        let sentence = sentences.lines().find(|line| line.contains(&format!("band(x,{class})"))).unwrap();
        assert_eq!(run_ruleout(&["check", &table, sentence, "--positive", class]).status, 0, "{sentence}");
    }
    run_ruleout(&["export", &model, "--to", "sql", "--probability"])
        .assert_refused(&["3 classes", "--positive"]);
    run_ruleout(&["export", &table, "--to", "logic"]).assert_refused(&["--positive"]);
}

#[test]
fn the_dialect_and_probability_flags_are_checked() {
    let scratch = TempDirectory::new();
    let table = scratch.write_file("t.csv", "age,y\n70,yes\n40,no\n");
    let model = save_model(&scratch, &table, "age >= 65");
    let sql = run_export(&[&model, "--to", "sql", "--dialect", "mysql", "--probability"]);
    assert!(sql.contains("WHEN CAST(`age` AS DOUBLE) >= 65 THEN 6.6"), "{sql}");
    run_ruleout(&["export", &model, "--to", "sql", "--dialect", "postgres"]).assert_refused(&["postgresql"]);
    run_ruleout(&["export", &model, "--to", "pandas", "--dialect", "mysql"]).assert_refused(&["--dialect"]);
    run_ruleout(&["space", &table, "--save", &model]);
    run_ruleout(&["export", &model, "--to", "sql", "--probability"]).assert_refused(&["no class counts"]);
}

#[test]
fn latex_composes_accents_and_names_the_engine_for_other_scripts() {
    let scratch = TempDirectory::new();
    let table = scratch.write_file("t.csv", "city,y\nМ,yes\nLiège,no\nOslo,no\n");
    let export_city =
        |city| run_export(&[&save_model(&scratch, &table, &format!("city = {city}")), "--to", "latex"]);
    assert!(export_city("Liège").starts_with(r"\( ") && export_city("Liège").contains(r"Li\`{e}ge"));
    assert!(export_city("М").contains("LuaLaTeX") && export_city("М").contains(r"\else[U+041C]\fi"));
}
