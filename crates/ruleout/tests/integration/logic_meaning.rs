//! Parsing, comparison and simplification, checked by brute force over every row of a small schema.

use fastrand::Rng;
use ruleout::bits::BitSet;
use ruleout::logic::{Attribute, Definition, Relation, Row, Scale, Schema, Value, compare};
use ruleout::table::{Knowledge, RawTable, Table, TableOptions};

const KNOWLEDGE: &str = r#"
impossible = ["os = mac and n > 2"]
columns.color.kinds = { Warm = ["red", "Pale"], Pale = ["pink"] }
columns.os.values = ["linux", "mac"]
columns.size.order = ["S", "M", "L"]
columns.n.range = [1, 3]
define = { Odd = "Big and not on or n = 1", Big = "size >= M or x > 1" }
"#;

/// One row for each combination of values that the generated conditions can distinguish.
fn enumerate_rows() -> Table {
    let csv = "color,os,size,n,x,on,q\nred,mac,S,1,0.5,yes,yes\nred,mac,S,1,1,no,no\n";
    let options = TableOptions { knowledge: Knowledge::parse(KNOWLEDGE).unwrap(), ..Default::default() };
    let schema = RawTable::from_csv(csv).unwrap().examples(&options).unwrap().schema().clone();
    let cells = [
        ("color", "red pink blue unseen ?"),
        ("os", "linux mac"),
        ("size", "S M L"),
        ("n", "1 2 3"),
        ("x", "0 1 1.2 1.5 9 ?"),
        ("on", "yes no ?"),
    ];
    let mut rows = vec![Row::new()];
    for (column, values) in cells {
        let extend_row = |row: &Row, value: &str| {
            row.clone()
                .into_iter()
                .chain([(column.to_owned(), (value != "?").then(|| value.into()))])
                .collect()
        };
        rows =
            rows.iter().flat_map(|row| values.split(' ').map(move |value| extend_row(row, value))).collect();
    }
    rows.retain(|row| row["os"] != Some("mac".into()) || row["n"] != Some("3".into()));
    Table::from_rows(&schema, &rows).unwrap()
}

fn generate_condition(rng: &mut Rng) -> String {
    let columns = [
        ("color", "red pink blue", false),
        ("os", "linux mac", false),
        ("size", "S M L", true),
        ("n", "0 1 1.5 2 3", true),
        ("x", "1 1.5", true),
        ("on", "yes no", false),
        ("Big", "yes no", false),
        ("Odd", "yes no", false),
    ];
    let (column, values, is_ordered) = columns[rng.usize(..columns.len())];
    let values: Vec<&str> = values.split(' ').collect();
    let (left, right) = (values[rng.usize(..values.len())], values[rng.usize(..values.len())]);
    match rng.usize(..if is_ordered { 14 } else { 9 }) {
        0..3 => format!("{column} = {left}"),
        3 => format!("{column} != {left}"),
        4 => format!("{column} in {{{left}, {right}}}"),
        5 => format!("{column} not in {{{left}, {right}}}"),
        6 => format!("{column} is missing"),
        7 => format!("{column} is known"),
        8 => format!("color is {}", ["Warm", "Pale"][rng.usize(..2)]),
        operator => format!("{column} {} {left}", ["<", "<=", ">", ">=", ">="][operator - 9]),
    }
}

/// A random nested formula, and its rows computed by set operations on those of its conditions.
fn generate_formula(rng: &mut Rng, depth: usize, all_rows: &Table) -> (String, BitSet) {
    if depth == 0 {
        let text = generate_condition(rng);
        let rows =
            all_rows.evaluate_definition(&Definition::parse(&text, all_rows.schema()).unwrap()).unwrap();
        return (text, rows);
    }
    let ((left, left_rows), choice) = (generate_formula(rng, depth - 1, all_rows), rng.usize(..6));
    let (right, right_rows) = generate_formula(rng, depth - 1, all_rows);
    match choice {
        0 => (left, left_rows),
        1 => (format!("not ({left})"), !left_rows),
        2 | 3 => (format!("({left}) and ({right})"), &left_rows & &right_rows),
        _ => (format!("{left} or {right}"), &left_rows | &right_rows),
    }
}

#[test]
fn parsing_and_simplification_preserve_semantics() {
    let (all_rows, mut rng) = (enumerate_rows(), Rng::with_seed(1));
    let mut removed_condition_count = 0;
    for _ in 0..1500 {
        let (text, rows) = generate_formula(&mut rng, 4, &all_rows);
        let definition = Definition::parse(&text, all_rows.schema()).unwrap();
        assert_eq!(all_rows.evaluate_definition(&definition).unwrap(), rows, "{text}");
        let simplified = definition.simplified(all_rows.schema()).unwrap();
        assert_eq!(
            all_rows.evaluate_definition(&simplified).unwrap(),
            rows,
            "{definition} became {simplified}"
        );
        assert!(simplified.size() <= definition.size(), "{definition} became {simplified}");
        removed_condition_count += definition.size() - simplified.size();
    }
    assert!(removed_condition_count > 0);
}

#[test]
fn comparison_agrees_with_brute_force() {
    let (all_rows, mut rng) = (enumerate_rows(), Rng::with_seed(2));
    let schema = all_rows.schema();
    let mut seen_relations = Vec::new();
    for iteration in 0..3000 {
        let [(left, left_rows), (right, right_rows)] =
            [(); 2].map(|()| generate_formula(&mut rng, iteration % 4, &all_rows));
        let [left, right] = [left, right].map(|text| Definition::parse(&text, schema).unwrap());
        let expected = match (left_rows.is_subset(&right_rows), right_rows.is_subset(&left_rows)) {
            (true, true) => Relation::Equivalent,
            (false, true) => Relation::MoreGeneral,
            (true, false) => Relation::MoreSpecific,
            (false, false) => Relation::Incomparable,
        };
        let comparison = compare(&left, &right, schema).unwrap();
        assert_eq!(comparison.relation, expected, "{left} against {right}");
        assert_eq!(comparison.witness.is_none(), expected == Relation::Equivalent);
        if let Some(row) = comparison.witness {
            let covered = [&left, &right, &schema.impossible]
                .map(|definition| definition.covers(schema, &row).unwrap());
            let is_first = expected != Relation::MoreSpecific;
            assert_eq!(covered, [is_first, !is_first, false], "{left} against {right} on {row:?}");
        }
        seen_relations.extend((!seen_relations.contains(&expected)).then_some(expected));
    }
    assert_eq!(seen_relations.len(), 4);
}

fn build_schema(names: impl IntoIterator<Item = String>, scale: &Scale) -> Schema {
    Schema {
        columns: names.into_iter().map(|name| Attribute::new(name, scale.clone())).collect(),
        ..Schema::default()
    }
}

#[test]
fn witnesses_exist_below_between_and_above_constants() {
    for (scale, low, high) in [
        (Scale::Date { day_first: true }, "31/01/2024", "2024-02-02"),
        (Scale::Date { day_first: true }, "31/01/2024T00:00", "2024-02-01"),
        (Scale::Duration, "-1s", "1ms"),
        (Scale::TimeOfDay, "00:01", "23:59"),
        (Scale::Version, "3.9", "3.9.1"),
        (Scale::Version, "3.10-rc1", "3.10"),
        (Scale::Number, "1e300", "1.1e300"),
        (Scale::Number, "-0.2", "-0.1"),
    ] {
        let schema = build_schema(["v".to_owned()], &scale);
        for text in [format!("v < {low}"), format!("{low} < v < {high}"), format!("v > {high}")] {
            let definition = Definition::parse(&text, &schema).unwrap();
            let witness = compare(&definition, &Definition::default(), &schema).unwrap().witness;
            assert!(definition.covers(&schema, &witness.expect(&text)).unwrap(), "{text}");
        }
    }
}

#[test]
fn restarts_isolate_an_unsatisfiable_core() {
    let mut schema = build_schema((0..84).map(|column| format!("c{column}")), &Scale::Number);
    schema.columns.iter_mut().for_each(|column| column.range = Some((0, 1)));
    let format_pair = |left: usize, value| format!("c{left} = {value} and c{} = {value}", left + 1);
    let pairs = (0..40).flat_map(|pair| [format_pair(2 * pair, 0), format_pair(2 * pair, 1)]);
    let format_minterm = |bits: usize| {
        (0..4).map(|bit| format!("c{} = {}", 80 + bit, bits >> bit & 1)).collect::<Vec<_>>().join(" and ")
    };
    let text = pairs.chain((0..16).map(format_minterm)).collect::<Vec<_>>().join(" or ");
    let [tautology, original] = ["true", &text].map(|text| Definition::parse(text, &schema).unwrap());
    assert_eq!(compare(&tautology, &original, &schema).unwrap().relation, Relation::Equivalent);
}

#[test]
fn simplification_merges_and_removes_redundancy() {
    let all_rows = enumerate_rows();
    for (original, simplified) in [
        ("x > 0 and x <= 9 and x > 1", "1 < x <= 9"),
        ("x <= 1 and on or 1 < x < 5 and on", "x < 5 and on = yes"),
        ("x <= 1 and on or x > 1 and on", "x is known and on = yes"),
        ("color = red and on or color = blue and on", "color in {blue, red} and on = yes"),
        ("color = red or color = red and on", "color = red"),
        ("os = mac or os = linux and on", "os = mac or on = yes"),
        ("size = S or size = M", "size != L"),
        ("x < 1 and x > 2", "false"),
        ("x is known or x is missing", "true"),
    ] {
        let definition = Definition::parse(original, all_rows.schema()).unwrap();
        assert_eq!(definition.simplified(all_rows.schema()).unwrap().to_string(), simplified, "{original}");
    }
}

#[test]
fn thousands_of_adjacent_rules_merge_into_one() {
    let schema = build_schema(["a", "b"].map(String::from), &Scale::Text);
    let rules: Vec<String> =
        (0..5000).map(|index| format!("a = v{} and b = w{}", index / 100, index % 100)).collect();
    let simplified = Definition::parse(&rules.join(" or "), &schema).unwrap().simplified(&schema).unwrap();
    assert_eq!((simplified.rules.len(), simplified.size()), (1, 150));
    assert!(simplified.conditions().any(|condition| condition.test.values().contains(&Value::from("w99"))));
}

#[test]
fn row_and_table_evaluation_agree_on_derived_columns() {
    let all_rows = enumerate_rows();
    let schema = all_rows.schema();
    for name in ["Big", "Odd"] {
        let definition = Definition::parse(name, schema).unwrap();
        let covered = all_rows.evaluate_definition(&definition).unwrap();
        for index in 0..all_rows.row_count() {
            assert_eq!(
                definition.covers(schema, &all_rows.row(index)),
                Ok(covered.contains(index)),
                "{name}"
            );
        }
    }
}

#[test]
fn a_derived_column_keeps_its_format_1_json() {
    let json = r#"{"name":"Big","scale":{"yes_no":{"yes":"yes","no":"no"}},"defined_as":[[{"column":"x","op":">","value":1}]]}"#;
    let attribute: Attribute = serde_json::from_str(json).unwrap();
    assert_eq!(attribute.defined_as.as_ref().unwrap().to_string(), "x > 1");
    assert_eq!(serde_json::to_string(&attribute).unwrap(), json);
}
