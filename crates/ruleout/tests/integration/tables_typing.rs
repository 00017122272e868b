//! A value has one meaning: in inference, in a saved model, in a resumed space and in later rows.

use ruleout::Result;
use ruleout::logic::{Attribute, DateResolution, Definition, Relation, Scale, compare};
use ruleout::model::{Answer, Model};
use ruleout::space::{Space, SpaceInput};
use ruleout::table::{Examples, RawTable, TableOptions};

/// A table of the column `name` and a label, from `(cell, is_positive)` pairs.
fn build_table(name: &str, rows: impl IntoIterator<Item = (impl ToString, bool)>) -> RawTable {
    let records = rows.into_iter().map(|(cell, is_positive)| vec![cell.to_string(), is_positive.to_string()]);
    RawTable::from_records(vec![name.into(), "label".into()], records.collect())
}

/// The examples of the `|`-separated `cells`, repeated `repeat_count` times, with only the first cell positive.
fn read_cells(name: &str, cells: &str, repeat_count: usize) -> Result<Examples> {
    let rows =
        (0..repeat_count).flat_map(|_| cells.split('|').zip(0..).map(|(cell, index)| (cell, index == 0)));
    build_table(name, rows).examples(&TableOptions::default())
}

#[track_caller]
fn infer_scale(name: &str, cells: &str) -> Scale {
    read_cells(name, cells, 2).unwrap().schema().columns[0].scale.clone()
}

/// The model of `formula` on `examples`, after a round trip through its file format.
#[track_caller]
fn save_model(examples: &Examples, formula: &str) -> Model {
    let definition = Definition::parse(formula, examples.schema()).unwrap();
    Model::from_json(Model::of_definition(examples, &definition).to_json()).unwrap()
}

/// `y` or `n` for each of the `|`-separated `cells` of the column `x`.
fn predict_cells(model: &Model, cells: &str) -> Result<String> {
    let table = build_table("x", cells.split('|').map(|cell| (cell, true)));
    let answers = model.predict(&table, &Default::default())?.predictions;
    Ok(answers.iter().map(|answer| if *answer == Answer::Yes { 'y' } else { 'n' }).collect())
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, phrase: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(phrase), "{message}");
}

#[test]
fn a_name_only_breaks_a_tie_between_versions_and_decimals() {
    assert_eq!(infer_scale("heat_release", "4.9|4.51|3.2"), Scale::Number);
    assert_eq!(infer_scale("version", "4.9|4.506|3.2"), Scale::Number);
    assert_eq!(infer_scale("node", "4.9|4.05"), Scale::Number);
    assert_eq!(infer_scale("rust", "1.9|1.75|1.100"), Scale::Version);
    assert_eq!(infer_scale("price", "1.10|1.9"), Scale::Number);
    assert_refused(read_cells("dose", "1.10|1.2|1.11|1.5", 2), "--numeric dose or --versions dose");
}

#[test]
fn dotted_dates_are_not_versions() {
    assert_eq!(infer_scale("x", "15.03.24|01.12.23"), Scale::Date { day_first: true });
    assert_eq!(infer_scale("x", "1.2.10|1.2.9|1.3.11"), Scale::Version);
    assert_eq!(infer_scale("firmware", "15.03.24|01.12.23"), Scale::Version);
    assert_refused(read_cells("x", "15.3.24|1.12.23", 2), "--day-first");
    assert_refused(read_cells("x", "15.03.24|01.12.23|31.02.24", 2), "is not a date");
}

#[test]
fn zero_padded_digits_are_numbers_unless_the_name_or_the_labels_say_otherwise() {
    assert_eq!(infer_scale("balance", "00280|00043|00000"), Scale::Number);
    assert_eq!(infer_scale("hour", "11|06|6"), Scale::Number);
    assert_eq!(infer_scale("postcode", "02134|10001"), Scale::Text);
    assert_eq!(infer_scale("agent", "007|7|12"), Scale::Text);
}

#[test]
fn stray_words_get_the_same_decision_at_any_frequency() {
    for word_count in [1, 3, 300] {
        let read = |numbers: std::ops::Range<u32>, word: &str| {
            let numbers = numbers.cycle().take(60).map(|number| number.to_string());
            let cells = std::iter::repeat_n(word.to_owned(), word_count).chain(numbers);
            build_table("x", cells.zip([true, false].into_iter().cycle())).examples(&TableOptions::default())
        };
        assert_eq!(read(0..3, "some").unwrap().schema().columns[0].scale, Scale::Text);
        assert_refused(read(0..60, "some"), "--blank some");
        assert_refused(read(0..60, "-"), "--blank");
        assert_refused(read(1..6, "#DIV/0!"), "is not a number");
    }
}

#[test]
fn spellings_stay_distinct_only_if_the_labels_separate_them() {
    let model = save_model(&read_cells("x", "aa|AA|Aa", 2).unwrap(), "x = aa");
    assert_eq!(predict_cells(&model, "AA|Aa| aa").unwrap(), "nny");
    let mut rng = fastrand::Rng::with_seed(1);
    for (rates, expected_count) in [([0.1, 0.6, 0.3], 3), ([0.4, 0.4, 0.9], 2)] {
        let rows = (0..300).map(|row| (["mW", "MW", "kW"][row % 3], rng.f64() < rates[row % 3]));
        let examples = build_table("unit", rows).examples(&TableOptions::default()).unwrap();
        assert_eq!(examples.table().columns()[0].distinct_count(), expected_count);
    }
}

#[test]
fn a_unique_column_is_kept_if_it_may_be_data() {
    let is_kept = |name, to_cell: fn(i64) -> i64, is_positive: fn(i64) -> bool| {
        let table = build_table(name, (0..100).map(|row| (to_cell(row), is_positive(row))));
        let examples = table.examples(&TableOptions::default()).unwrap();
        examples.schema().columns.first().is_some_and(|column| column.scale == Scale::Number)
    };
    assert!(is_kept("day", |row| row, |row| row > 60));
    assert!(is_kept("day", |row| row, |row| row > 60 && row % 5 == 1));
    assert!(is_kept("build_no", |row| row, |row| (30..50).contains(&row)));
    assert!(is_kept("index", |row| row * 37 % 100, |row| row * 37 % 100 > 60));
    assert!(is_kept("ts", |row| 1_700_000_000_000_000_001 + row * 1_000_000_007, |row| row > 60));
    assert!(!is_kept("run", |row| row, |row| row % 2 == 0));
    assert!(!is_kept("index", |row| row, |row| row > 60) && !is_kept("id", |row| row, |row| row > 60));
}

#[test]
fn later_rows_are_read_by_value() {
    for (training_cells, formula, new_cells, expected) in [
        ("True|False", "x = True", "1.0|0.0||yes|1", "ynnyy"),
        ("TRUE|FALSE|NA", "x != FALSE", "1|yes|0|NA", "yynn"),
        ("1|0", "x = 1", "True|false|", "ynn"),
        ("06|07|23", "x = 6", "6|06|6.0|7", "yyyn"),
        ("2|3|more", "x = 2", "2.0|02|2.5|more", "yynn"),
        ("2.0|3.0|more", "x = 2.0", "2|3", "yn"),
        ("5 min|90 min", "x > 60", "2 h|00:30:00|61 min", "yny"),
        ("1 day|2 days|36 h", "x > '1 day'", "P1DT1S|24:00:00|-2 days +23:00:00|1h 30m", "ynnn"),
        ("09:30|17:00", "x < 12:00", "9:30 am|1:00 pm|11:59:59.5", "yny"),
    ] {
        let model = save_model(&read_cells("x", training_cells, 2).unwrap(), formula);
        assert_eq!(predict_cells(&model, new_cells).unwrap(), expected, "{training_cells}");
    }
}

#[test]
fn durations_print_in_a_form_that_parses_back() {
    let examples =
        read_cells("x", "-1 days +23:00:00|0 days 00:00:00|PT0.5S|90 min|1 day, 2:00:01|1.5 weeks", 2);
    let list_values = |examples: Examples| {
        Vec::from_iter(examples.table().columns()[0].values().map(|value| value.text().into_owned()))
            .join("|")
    };
    let printed = list_values(examples.unwrap());
    assert_eq!(printed, "-1 h|0 s|0.5 s|1 h 30 min|1 day 2 h 1 s|10 days 12 h");
    assert_eq!(list_values(read_cells("x", &printed, 2).unwrap()), printed);
    assert_eq!(infer_scale("decade", "70s|80s|90s"), Scale::Text);
}

#[test]
fn units_are_checked_on_both_sides() {
    let predict = |training_cells, new_cells| {
        predict_cells(&save_model(&read_cells("x", training_cells, 2).unwrap(), "x > 4"), new_cells)
    };
    assert_refused(predict("0.05|0.5", "5%"), "had no unit");
    assert_refused(predict("5%|50%", "0|0.05"), "has no unit");
    assert_refused(predict("5 kg|9 kg", "5 lb"), "\"kg\"");
    assert_eq!(predict("$3|$9", "5|3").unwrap(), "yn");
    assert_eq!(predict("5%|50%", "0|").unwrap(), "nn");
}

#[test]
fn a_date_without_a_time_is_its_whole_day() {
    let moments = "2024-01-30 23:59|2024-01-31|2024-01-31 10:00|2024-02-01";
    for training_cells in ["2024-01-31|2024-02-05", "2024-01-31|2024-02-05 08:00"] {
        let examples = read_cells("x", training_cells, 2).unwrap();
        for (operator, expected) in
            [("<=", "yyyn"), ("<", "ynnn"), ("=", "nyyn"), ("!=", "ynny"), (">", "nnny"), (">=", "nyyy")]
        {
            let model = save_model(&examples, &format!("x {operator} 2024-01-31"));
            assert_eq!(predict_cells(&model, moments).unwrap(), expected, "{operator}");
        }
        let is_equivalent = |formulas: [&str; 2]| {
            let [left, right] =
                formulas.map(|formula| Definition::parse(formula, examples.schema()).unwrap());
            compare(&left, &right, examples.schema()).unwrap().relation == Relation::Equivalent
        };
        assert!(is_equivalent(["x <= 2024-01-31", "x < 2024-02-01"]));
        assert!(is_equivalent(["x <= 2024-01-31", "x < '2024-02-01 00:00'"]));
        assert!(!is_equivalent(["x <= 2024-01-31", "x <= '2024-01-31 10:00'"]));
    }
}

#[test]
fn a_format_1_date_remains_its_midnight() {
    let examples = read_cells("x", "2024-01-31|2024-02-05", 2).unwrap();
    let mut file: serde_json::Value =
        serde_json::from_str(&save_model(&examples, "x <= 2024-01-31").to_json()).unwrap();
    file["format"] = 1.into();
    file["schema"]["columns"][0] = serde_json::json!({"name": "x", "scale": {"date": {"day_first": false}}});
    let model = Model::from_json(file.to_string()).unwrap();
    assert_eq!(predict_cells(&model, "2024-01-31|2024-01-31 10:00").unwrap(), "yn");
}

#[test]
fn frequent_unseen_values_get_a_warning() {
    let model = save_model(&read_cells("x", "gold|silver|basic", 2).unwrap(), "x = gold");
    assert!(!model.to_json().contains("silver"));
    let list_warnings = |cells: &str| {
        let table = build_table("x", cells.split('|').map(|cell| (cell, true)));
        table.apply_schema(&model.schema).unwrap().find_unseen_value_warnings()
    };
    assert!(list_warnings("Gold|SILVER|basic||bronze").is_empty());
    let warning = list_warnings("tier 1|tier 2|tier 2|gold")[0].to_string();
    assert!(warning.contains("3 of 4 rows") && warning.contains("tier 2"), "{warning}");
}

/// The first column's attribute, when `second_csv` follows the saved space of `first_csv`.
fn resume_space(first_csv: &str, second_csv: &str) -> Result<Attribute> {
    let space = Space::new(&Examples::from_csv(first_csv)?, &Default::default())?;
    let inputs = vec![SpaceInput::Saved(space), SpaceInput::Table(RawTable::from_csv(second_csv)?)];
    match &SpaceInput::encode_tables(inputs, &TableOptions::default())?[1] {
        SpaceInput::Table(examples) => Ok(examples.schema().columns[0].clone()),
        SpaceInput::Saved(_) => unreachable!("the second input is a table"),
    }
}

#[test]
fn a_resumed_space_has_the_types_of_the_whole_table() {
    let day =
        resume_space("day,k,label\n1,p,yes\n2,p,yes\n3,q,no\n", "day,k,label\n3,p,no\n1,p,yes\n").unwrap();
    assert_eq!((day.name.as_str(), day.scale), ("day", Scale::Number));
    let date = resume_space("at,label\n2024-01-01,yes\n2024-01-03,no\n", "at,label\n2024-01-01 10:00,no\n");
    assert_eq!(date.unwrap().resolution, Some(DateResolution::Instant));
    assert_refused(resume_space("id,k,label\n1,p,yes\n2,q,no\n", "id,k,label\n3,p,no\n3,q,no\n"), "--use id");
}

#[test]
fn type_witnesses_include_each_rare_form() {
    for (common_cell, rare_cell) in [
        ((|row| format!("{}", 100 + row)) as fn(usize) -> String, "007"),
        (|row| format!("{:02}/{:02}/{}", 1 + row % 12, 1 + row % 11, 1900 + row / 12), "13/01/2024"),
        (|row| format!("{}-01-01", 1000 + row), "2024-01-01 10:00"),
    ] {
        let rows = (0..1000).map(|row| (if row == 900 { rare_cell.into() } else { common_cell(row) }, true));
        let witnesses = build_table("x", rows).find_type_witnesses();
        assert!(witnesses.contains(&900) && witnesses.len() < 200, "{rare_cell}");
    }
}
