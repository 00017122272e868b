//! Type inference, missing values, labels and identifier columns.

use ruleout::Result;
use ruleout::logic::{Definition, Scale};
use ruleout::model::{Answer, Content, Model};
use ruleout::table::{
    Examples, Knowledge, RawTable, ReadOptions, TableOptions, choose_target, infer_attribute,
};

/// One column of `|`-separated `cells`, and a label. The tab delimiter leaves the decimal mark undetermined.
fn read_single_column(name: &str, cells: &str, options: &ReadOptions) -> Result<Examples> {
    let rows: String = cells.split('|').map(|cell| format!("{cell}\tyes\n")).collect();
    RawTable::from_bytes(format!("{name}\tok\n{rows}").as_bytes(), options)?
        .examples(&TableOptions::default())
}

#[track_caller]
fn assert_inferred(cells: &str, scale: Scale, values: &str) {
    let examples = read_single_column("x", cells, &ReadOptions::default()).unwrap();
    let read: Vec<String> =
        examples.table().columns()[0].values().map(|value| value.text().into_owned()).collect();
    assert_eq!((&examples.schema().columns[0].scale, read.join("|")), (&scale, values.to_owned()));
    let attribute = infer_attribute("x", &Vec::from_iter(cells.split('|'))).unwrap();
    assert_eq!(attribute, examples.schema().columns[0]);
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, phrases: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{message}");
}

fn read_labels(labels: &str, positive: Option<&str>) -> Result<Examples> {
    let records = labels.split('|').map(|label| vec!["a".to_owned(), label.to_owned()]).collect();
    let options = TableOptions { positive: positive.map(Into::into), ..TableOptions::default() };
    RawTable::from_records(vec!["x".into(), "y".into()], records).examples(&options)
}

#[test]
fn numbers_are_parsed_with_units_grouping_and_missing_tokens() {
    assert_inferred("10| 9 |NA|n/a|NaN|null|?||1e1|-0|0.0", Scale::Number, "0|9|10");
    assert_inferred("$1,200.50|($3)|7", Scale::Number, "-3|7|1200.5");
    assert_inferred("1.200,5|3,25|1.000", Scale::Number, "3.25|1000|1200.5");
    assert_inferred("5%|12.5 %|0", Scale::Number, "0|5|12.5");
    assert_inferred("1.5|1.50|2.75", Scale::Number, "1.5|2.75");
}

#[test]
fn inexact_integers_and_mixed_units_are_text() {
    assert_inferred(
        "9007199254740993|9007199254740992|1",
        Scale::Text,
        "1|9007199254740992|9007199254740993",
    );
    assert_inferred("2|3|5more|2|3|5more", Scale::Text, "2|3|5more");
    assert_inferred("5 kg|5 g|7 kg|7 g", Scale::Text, "5 g|5 kg|7 g|7 kg");
}

#[test]
fn nominal_values_ignore_padding_and_case() {
    assert_inferred("red| Red |Red|NA|None|?", Scale::Text, "NA|None|Red");
    assert_inferred("a|A|b", Scale::Text, "A|a|b");
    assert_inferred("caf\u{e9}|cafe\u{301}|caf\u{e9}", Scale::Text, "caf\u{e9}");
    assert_inferred(
        "TRUE|false|TRUE|true",
        Scale::YesNo { yes: "TRUE".into(), no: "false".into() },
        "false|TRUE",
    );
    assert_inferred("No|No", Scale::YesNo { yes: "Yes".into(), no: "No".into() }, "No");
}

#[test]
fn dates_and_versions_are_inferred_and_ordered() {
    assert_inferred("01/02/2024|31/01/2024", Scale::Date { day_first: true }, "31/01/2024|01/02/2024");
    assert_inferred("2/1/2024|1/31/2024", Scale::Date { day_first: false }, "1/31/2024|2/1/2024");
    assert_refused(read_single_column("x", "3.10|3.9|3.1|3.12", &ReadOptions::default()), &["--versions x"]);
    assert_inferred("1.10.0|1.2|1.9.3|v2.0", Scale::Version, "1.2|1.9.3|1.10.0|v2.0");
    let named = read_single_column("gcc_version", "9.4|9.12", &ReadOptions::default()).unwrap();
    assert_eq!(named.table().columns()[0].values().next(), Some("9.4".into()));
}

#[test]
fn ambiguous_values_fail_with_the_flag_that_resolves_them() {
    let defaults = ReadOptions::default();
    for (cells, phrases, resolving_options, expected_min) in [
        (
            "01/02/2024|02/01/2024",
            ["line 2", "--day-first"],
            ReadOptions { day_first: Some(true), ..defaults.clone() },
            "02/01/2024",
        ),
        (
            "12|1,234",
            ["line 3", "--decimal"],
            ReadOptions { decimal: Some(','), ..defaults.clone() },
            "1.234",
        ),
        (
            "4|5|lots|6",
            ["line 4", "--blank lots"],
            ReadOptions { blank: vec!["lots".into()], ..defaults.clone() },
            "4",
        ),
    ] {
        assert_refused(read_single_column("x", cells, &defaults), &phrases);
        let examples = read_single_column("x", cells, &resolving_options).unwrap();
        assert_eq!(examples.table().columns()[0].values().next().unwrap().text(), expected_min);
    }
}

#[test]
fn positive_value_is_inferred_or_requested() {
    for (labels, requested_positive, positive, positive_count) in [
        ("Y|N|y|Y", None, "Y", 3),
        ("P|N|P", None, "P", 2),
        ("-|+|+", None, "+", 2),
        ("1.0|0|1|NA", None, "1", 2),
        ("ham|spam|ham", None, "spam", 1),
        ("FALSE|FALSE", None, "TRUE", 0),
        ("yes|Y|no|yes|N", None, "yes", 3),
        ("TRUE|FALSE|FALSE", Some("no"), "FALSE", 2),
        ("a|b|c|b", Some("B"), "b", 2),
        ("-1|0|1|0", Some("0"), "0", 2),
    ] {
        let summary = read_labels(labels, requested_positive).unwrap().summary().clone();
        assert_eq!(
            (summary.target.positive.as_str(), summary.positives),
            (positive, positive_count),
            "{labels}"
        );
    }
    assert_refused(read_labels("yes|no|yes|no|yse", None), &["row 5", "\"yse\"", "--positive"]);
    assert_refused(read_labels("spam|ham", Some("spma")), &["did you mean \"spam\""]);
}

#[test]
fn label_column_is_chosen_by_name_unless_ambiguous() {
    let label = |text| Examples::from_csv(text).map(|examples| examples.summary().target.label.clone());
    assert_eq!(label("Class,size\np,3\ne,4\n").unwrap(), "Class");
    assert_refused(label("class,alive\n1st,yes\n2nd,no\n"), &["--label class", "--label alive"]);
}

#[test]
fn unlabelled_rows_keep_row_numbers_and_do_not_affect_inference() {
    let examples = Examples::from_csv("id,size,ok\n,kg,\nb7,2,1\nq1,3,0\nz2,4,1\nTotal,9,2\n").unwrap();
    assert_eq!((examples.row_count(), examples.summary().unlabelled), (3, 2));
    assert_eq!((examples.row_number(1), examples.row_name(1)), (3, Some("q1".into())));
    assert_eq!(
        examples.table().columns()[0].values().collect::<Vec<_>>(),
        [2.0.into(), 3.0.into(), 4.0.into()]
    );
}

#[test]
fn identifier_columns_are_detected() {
    let is_id = |name, cells: &str| {
        !read_single_column(name, cells, &ReadOptions::default()).unwrap().summary().left_out.is_empty()
    };
    let join_twenty_cells = |cell: fn(u8) -> String| (1..=20).map(cell).collect::<Vec<_>>().join("|");
    assert!(
        is_id("", "0|1|2") && is_id("memberID", "7|3|9") && is_id("Day", "Mon|Tue") && is_id("x", "X1|X2|X3")
    );
    assert!(is_id("x", &join_twenty_cells(|row| "ab".repeat(row.into()))));
    assert!(!is_id("id", "1|2|1") && !is_id("paid", "1|2|3") && !is_id("x", "red|green|blue"));
    assert!(
        !is_id("threads", &join_twenty_cells(|row| row.to_string()))
            && !is_id("x", &join_twenty_cells(|row| format!("2024-01-{row:02}")))
    );

    let table = RawTable::from_csv("run,ok\n1,yes\n2,no\n").unwrap();
    let knowledge = Knowledge::parse("columns.run.range = [1, 9]").unwrap();
    for options in [
        TableOptions { keep: vec!["run".into()], ..Default::default() },
        TableOptions { knowledge, ..Default::default() },
    ] {
        assert_eq!(table.clone().examples(&options).unwrap().schema().columns.len(), 1);
    }
}

#[test]
fn header_rows_are_detected_and_names_deduplicated() {
    for (text, names, rows) in [
        ("Report\n\na,b,a,,ok,\n1,2,3,4,yes,\n,,,,,\n", "a|b|a_2|column4|ok", 1),
        ("x,t,y\n1,5,y\n2,6,n\n", "x|t|y", 2),
        ("1,5,yes\n2,6,no\n3,7,no\n", "column1|column2|column3", 3),
        ("name,2019,2020,ok\nann,5,6,yes\nbob,7,8,no\n", "name|2019|2020|ok", 2),
        ("0,1,2\n5,6,1\n7,8,0\n", "0|1|2", 2),
        ("\"a\" \"ok\"\n\"1\" 5 TRUE\n\"2\" 6 FALSE\n\"3\" 7 TRUE\n", "column1|a|ok", 3),
    ] {
        let table = RawTable::from_csv(text).unwrap();
        assert_eq!((table.names().join("|").as_str(), table.row_count()), (names, rows), "{text}");
    }
}

#[test]
fn new_examples_are_encoded_with_an_existing_schema() {
    let first = Examples::from_csv("id,code,paid,ok\n1,a,31/01/2024,yes\n2,b,01/01/2024,no\n").unwrap();
    let read_with_schema = |rows: &str| {
        RawTable::from_csv(&format!("ok,paid,code,id\n{rows}"))?
            .examples_with_schema(first.schema(), &first.summary().target)
    };
    let new_examples = read_with_schema("TRUE,01/02/2024,a,8\n,,,9\nFALSE,02/01/2024,b,10\n").unwrap();
    assert_eq!(
        (new_examples.labels().iter().collect(), new_examples.row_name(1)),
        (vec![0], Some("10".into()))
    );
    let february = Definition::parse("paid >= \"2024-02-01\"", first.schema()).unwrap();
    assert_eq!(&new_examples.table().evaluate_definition(&february).unwrap(), new_examples.labels());
    let month_first = read_with_schema("yes,02/13/2024,a,1\nno,01/02/2024,a,2\n").unwrap();
    assert_eq!(&month_first.table().evaluate_definition(&february).unwrap(), month_first.labels());
    assert_eq!(read_with_schema("").unwrap().row_count(), 0);
    assert_refused(read_with_schema("no,,a,1\nmaybe,,a,2\n"), &["line 3", "\"maybe\" is new"]);
    assert_refused(read_with_schema("no,,a,1\nyes,,A,2\n"), &["differ only in case"]);
}

#[test]
fn concatenated_tables_equal_the_single_table() {
    let read = |text| RawTable::from_csv(text).unwrap();
    let concatenated =
        RawTable::concat([read("zip,kind\n12,ham\n34,ham\n"), read("kind,zip\nspam,007\n")]).unwrap();
    let (concatenated, expected) = (
        concatenated.examples(&TableOptions::default()).unwrap(),
        Examples::from_csv("zip,kind\n12,ham\n34,ham\n007,spam\n").unwrap(),
    );
    assert_eq!((concatenated.table(), concatenated.summary()), (expected.table(), expected.summary()));
    assert_refused(
        RawTable::concat([read("a,ok\n1,yes\n"), read("a,b,ok\n1,2,no\n")]),
        &["b is not in the first"],
    );
}

#[test]
fn a_label_named_after_its_value_is_still_a_header() {
    let named =
        RawTable::from_csv("words,sender,spam\nfew,known,ham\nmany,new,spam\nfew,new,spam\n").unwrap();
    assert_eq!((named.names().join(","), named.row_count()), ("words,sender,spam".to_owned(), 3));
    assert!(named.warnings()[0].to_string().contains("--no-header"));
    for headerless_csv in
        ["few,new,spam\nfew,known,ham\nmany,new,spam\n", "red,big,yes\nblue,small,no\ntan,tiny,yes\n"]
    {
        assert_eq!(RawTable::from_csv(headerless_csv).unwrap().row_count(), 3);
    }
}

#[test]
fn a_repeated_header_is_an_error() {
    assert_refused(Examples::from_csv("a,y\nr,yes\ng,no\na,y\nr,yes\n"), &["line 4", "repeats the header"]);
}

#[test]
fn a_row_called_total_is_an_example_unless_it_holds_sums() {
    let rows = |last: &str| {
        Examples::from_csv(&format!("scope,n,ok\nfile,1,1\ndir,2,0\nfile,1,0\n{last}\n")).unwrap().row_count()
    };
    assert_eq!([rows("total,9,1"), rows("total,4,1"), rows("total,,1")], [4, 3, 3]);
}

#[test]
fn a_column_named_after_a_tool_holds_versions() {
    let examples = read_single_column("Python", "3.8|3.11|3.9", &ReadOptions::default()).unwrap();
    assert_eq!(examples.table().columns()[0].values().last(), Some("3.11".into()));
}

#[test]
fn a_multiclass_label_error_suggests_the_fixing_flag() {
    let examples = read_labels("yes|unsure|no|unsure", None).unwrap();
    assert_refused(examples.require_two_classes(), &["\"unsure\" is a third value", "--blank unsure"]);
    let examples = Examples::from_csv("approved,income\nyes,10\nno,20\nno,30\n").unwrap();
    assert_refused(examples.require_two_classes(), &["--label approved"]);
}

#[test]
fn schema_keeps_missing_tokens_and_units() {
    let options = ReadOptions { blank: vec!["-999".into()], ..ReadOptions::default() };
    let first = read_single_column("w", "50 kg|-999|80 kg", &options).unwrap();
    let read_new =
        |cells: &str| RawTable::from_csv(&format!("w\n{cells}\n")).unwrap().apply_schema(first.schema());
    let table = read_new("55 kg\n-999\n85 kg").unwrap();
    let cells: Vec<_> = (0..3).map(|row| table.columns()[0].cell(row)).collect();
    assert_eq!(cells, [Some(55.0.into()), None, Some(85.0.into())]);
    assert_refused(read_new("120 lb\n130 lb"), &["line 2", "lb", "kg"]);
    assert_refused(read_new("3.9 kg\n3.10"), &["line 3"]);
}

#[test]
fn a_closed_column_takes_its_letter_case_from_what_is_declared() {
    let arff =
        b"@relation r\n@attribute kind {A, B, C}\n@attribute ok {yes, no}\n@data\na,yes\nA,yes\nB,no\n";
    let read = || RawTable::from_bytes(arff, &ReadOptions::default()).unwrap();
    let first = read().examples(&TableOptions::default()).unwrap();
    let reread = read().examples_with_schema(first.schema(), &first.summary().target).unwrap();
    assert_eq!((reread.table(), reread.table().columns()[0].distinct_count()), (first.table(), 2));
}

/// The distinct values of `new_cells`, encoded with the schema of `training_cells` after a JSON round trip.
fn read_with_saved_schema(
    name: &str,
    training_cells: &str,
    options: &ReadOptions,
    new_cells: &str,
) -> Result<String> {
    let saved = serde_json::to_string(read_single_column(name, training_cells, options)?.schema()).unwrap();
    let rows: String = new_cells.split('|').map(|cell| format!("{cell}\tx\n")).collect();
    let table = RawTable::from_csv(&format!("{name}\tother\n{rows}"))?
        .apply_schema(&serde_json::from_str(&saved).unwrap())?;
    Ok(Vec::from_iter(table.columns()[0].values().map(|value| value.text().into_owned())).join("|"))
}

#[test]
fn new_versions_are_not_read_as_decimals() {
    let read_new = |name, training_cells, new_cells| {
        read_with_saved_schema(name, training_cells, &ReadOptions::default(), new_cells)
    };
    assert_refused(read_new("lib", "3.8|3.9", "3.10"), &["--versions lib"]);
    assert_refused(read_new("lib", "3.10|3.11", "3.9"), &["--versions lib"]);
    for (name, training_cells) in
        [("x", "2.50|3.99"), ("x", "2.5|7"), ("x", "3|4"), ("unit price", "3.5|3.9")]
    {
        assert_eq!(read_new(name, training_cells, "3.10").unwrap(), "3.1", "{training_cells}");
    }
    assert_eq!(read_new("x", "2.50|3.99", "3.10|3.9").unwrap(), "3.1|3.9");
    assert_eq!(read_new("price", "3.10|3.9", "3.10|3.9").unwrap(), "3.1|3.9");

    let table = || RawTable::from_csv("x,ok\n3.9,yes\n3.10,no\n").unwrap();
    let numeric =
        table().examples(&TableOptions { numeric: vec!["x".into()], ..Default::default() }).unwrap();
    assert_eq!(&table().apply_schema(numeric.schema()).unwrap(), numeric.table());
}

#[test]
fn schema_keeps_date_order_and_decimal_mark() {
    let (defaults, ambiguous_dates) = (ReadOptions::default(), "02/01/2024|01/02/2024");
    let month_first = ReadOptions { day_first: Some(false), ..defaults.clone() };
    assert_eq!(
        read_with_saved_schema("x", ambiguous_dates, &month_first, ambiguous_dates).unwrap(),
        "01/02/2024|02/01/2024"
    );
    assert_eq!(
        read_with_saved_schema("x", "01/31/2024", &defaults, ambiguous_dates).unwrap(),
        "01/02/2024|02/01/2024"
    );
    assert_eq!(
        read_with_saved_schema("x", "31/01/2024", &defaults, ambiguous_dates).unwrap(),
        "02/01/2024|01/02/2024"
    );
    assert_refused(read_with_saved_schema("x", "2024-01-31", &defaults, ambiguous_dates), &["--month-first"]);
    assert_eq!(read_with_saved_schema("x", "1.200,5|3", &defaults, "1.500").unwrap(), "1500");
    assert_eq!(read_with_saved_schema("x", "1.200,5|3", &defaults, "1.500|2.25").unwrap(), "1.5|2.25");
}

#[test]
fn formula_values_use_the_column_format() {
    let read = |cells, formula| {
        let examples = read_single_column("x", cells, &ReadOptions::default())?;
        Definition::parse(formula, examples.schema()).map(|definition| definition.to_string())
    };
    assert_eq!(read("5%|50%", "x > 43%").unwrap(), "x > 43");
    assert_eq!(read("$5|$1,200.50", "$5 <= x < $100,000.50").unwrap(), "5 <= x < 100000.5");
    assert_eq!(read("1,5|2,25", "x > 1,75 or x < 1.25").unwrap(), "x > 1.75 or x < 1.25");
    assert_eq!(read("1|2", "x in {1,200,3} or x(y,1,000)").unwrap(), "x in {1, 200, 3} or x = 1000");
    assert_refused(read("0.05|0.5", "x > 43%"), &["has no unit"]);
    assert_refused(read("5 kg|7 kg", "x > '5 g'"), &["is in \"kg\""]);
    assert_refused(read("1|2", "x in {1,500, 2,500}"), &["within a number"]);
    assert_refused(read("1|2", "x in {1,000}"), &["within a number"]);
    assert_refused(read("2024-01-31", "x < 01/02/2024"), &["day or the month first"]);
    assert_eq!(read("01/31/2024", "x < 01/02/2024").unwrap(), "x < \"01/02/2024\"");
}

#[test]
fn empty_rows_are_not_examples_but_get_predictions() {
    let examples = Examples::from_csv("a,b,ok\n1,x,yes\n,,\n\n\"\",\"\",\"\"\n2,y,no\n").unwrap();
    assert_eq!((examples.summary().unlabelled, examples.row_number(1)), (0, 2));
    assert_eq!(RawTable::from_csv("a,b\n1,x\n\"\",\"\"\n2,y\n").unwrap().row_count(), 2);

    let definition = Definition::parse("a is missing", examples.schema()).unwrap();
    let model = Model::of_definition(&examples, &definition);
    let predict_csv = |text: &str| {
        let (table, mut written) = (RawTable::from_csv(text)?, Vec::new());
        model.predict(&table, &Default::default())?.write_csv(&table, |cell| cell, &mut written).unwrap();
        let written = String::from_utf8(written).unwrap();
        // The last two cells are the rule and the probability.
        let lines = written.lines().skip(1).filter_map(|line| line.rsplitn(3, ',').last());
        Result::Ok(Vec::from_iter(lines).join(" "))
    };
    assert_eq!(predict_csv("a,b\n,\n1,x\n\n,\n2,y\n,\n\n").unwrap(), ",,yes 1,x,no ,,yes 2,y,no ,,yes");
    assert_eq!(predict_csv("a\n1\n\n2\n\"\"\n\n\n").unwrap(), "1,no ,yes 2,no ,yes");
    assert_refused(predict_csv("a,b\n,\n1,x\n,\n,\nlots,y\n"), &["line 6"]);
}

#[test]
fn target_from_value_counts_matches_the_expanded_column() {
    for (value_counts, expected_positive) in [
        (&[("ham", 1), ("spam", 3)][..], "ham"),
        (&[("ham", 3), ("?", 5), ("spam", 1)], "spam"),
        (&[("cat", 2), ("dog", 3), ("cat", 2)], "dog"),
        (&[("no", 1), ("yes", 4), ("Y", 2)], "yes"),
    ] {
        let choice = choose_target("y", value_counts, None).unwrap();
        let cells = value_counts.iter().flat_map(|&(value, count)| std::iter::repeat_n(value, count));
        let examples = read_labels(&Vec::from_iter(cells).join("|"), None).unwrap();
        let count_rows = |class| -> usize {
            let classes = value_counts.iter().zip(&choice.is_positive);
            classes.filter(|&(_, &is_positive)| is_positive == class).map(|(&(_, count), _)| count).sum()
        };
        let summary = examples.summary();
        assert_eq!(choice.target.positive, expected_positive);
        assert_eq!((&choice.target, &choice.target.negative), (&summary.target, &summary.target.negative));
        assert_eq!((count_rows(Some(true)), count_rows(None)), (summary.positives, summary.unlabelled));
    }
    assert_refused(choose_target("y", &[("a", 1), ("b", 2), ("c", 3)], None), &["\"a\" is a third value"]);
}

#[test]
fn schema_is_inferred_with_or_without_the_label_column() {
    let labelled_csv = "id,size,ok\n1,5,yes\n2,7,no\n";
    let knowledge = Knowledge::parse("columns.ok.values = ['yes', 'no']\ndefine.Big = 'size > 6'").unwrap();
    let options = TableOptions { label: Some("ok".into()), knowledge, ..Default::default() };
    let expected = RawTable::from_csv(labelled_csv).unwrap().examples(&options).unwrap();
    for csv in [labelled_csv, "id,size\n1,5\n2,7\n"] {
        let inferred = RawTable::from_csv(csv).unwrap().infer_schema(&options).unwrap();
        assert_eq!(&inferred.schema, expected.schema());
        assert_eq!(inferred.ignored, ["id"]);
        assert_eq!(inferred.identifier_columns, expected.summary().left_out);
    }
}

#[test]
fn a_rival_is_skipped_only_if_the_table_lacks_its_column() {
    let examples = Examples::from_csv("a,b,c,ok\n1,1,1,yes\n0,0,0,no\n").unwrap();
    let [definition, rivals @ ..] =
        ["a > 0", "b > 0", "c > 0"].map(|formula| Definition::parse(formula, examples.schema()).unwrap());
    let mut model = Model::of_definition(&examples, &definition);
    model.content = Content::Definition { definition, rivals: rivals.into(), rule_list: None };
    let predict = |csv| model.predict(&RawTable::from_csv(csv)?, &Default::default());

    assert_eq!(predict("a,b,c\n1,1,1\n1,1,0\n").unwrap().rivals_disagree, Some(vec![false, true]));
    assert_eq!(predict("a,B\n1,0\n1,1\n").unwrap().rivals_disagree, Some(vec![true, false]));
    let without_rivals = predict("a\n1\n0\n").unwrap();
    assert_eq!(
        (without_rivals.predictions, without_rivals.rivals_disagree),
        (vec![Answer::Yes, Answer::No], None)
    );
    assert_refused(predict("a,b,c\n1,1,1\n1,0,many\n"), &["line 3", "\"many\" in column c"]);
}
