//! What a knowledge file declares, with and without a table.

use ruleout::Result;
use ruleout::logic::{Attribute, Scale, Value};
use ruleout::table::{Examples, Knowledge, RawTable, TableOptions};

fn load_examples(csv: &str, knowledge: &str, ignore: &[&str]) -> Result<Examples> {
    let ignore = ignore.iter().map(|name| name.to_string()).collect();
    RawTable::from_csv(csv)?.examples(&TableOptions {
        knowledge: Knowledge::parse(knowledge)?,
        ignore,
        ..Default::default()
    })
}

fn join_values(values: &[Value]) -> String {
    values.iter().map(Value::text).collect::<Vec<_>>().join(" ")
}

fn get_declared_domain(attribute: &Attribute) -> (Scale, String) {
    (attribute.scale.clone(), join_values(attribute.declared.as_ref().unwrap()))
}

#[test]
fn values_may_be_text_numbers_or_booleans() {
    let boolean = Scale::YesNo { yes: "true".into(), no: "false".into() };
    for (declaration, scale, values) in [
        ("values = [4, 1, 0.5]", Scale::Number, "4 1 0.5"),
        ("order = [1, 2, 1_000]", Scale::Number, "1 2 1000"),
        ("order = [8, 4]", Scale::Ranked, "8 4"),
        ("values = [3.9, 3.10]", Scale::Text, "3.9 3.10"),
        ("values = [1, 'auto']", Scale::Text, "1 auto"),
        ("values = [false, true]", boolean, "false true"),
        ("values = ['a', 'A']", Scale::Text, "a A"),
    ] {
        let schema = Knowledge::parse(&format!("columns.c.{declaration}")).unwrap().schema().unwrap();
        assert_eq!(get_declared_domain(&schema.columns[0]), (scale, values.to_owned()), "{declaration}");
    }
}

#[test]
fn declared_values_are_reconciled_with_the_column_type() {
    let boolean = Scale::YesNo { yes: "Yes".into(), no: "No".into() };
    for (cells, values, scale, expected_values) in [
        (["1.0", "2"], "[1, 2, 3]", Scale::Number, "1 2 3"),
        (["1", "2"], "['1', '2', 'auto']", Scale::Text, "1 2 auto"),
        (["3.9", "3.9"], "['3.9', '3.10']", Scale::Text, "3.9 3.10"),
        (["Yes", "No"], "[true, false]", boolean, "Yes No"),
        (["1", "0"], "[true, false]", Scale::Number, "1 0"),
        (["y", "n"], "['y', 'n', 'w']", Scale::Text, "y n w"),
    ] {
        let csv = format!("c,q\n{},yes\n{},no\n", cells[0], cells[1]);
        let examples = load_examples(&csv, &format!("columns.C.values = {values}"), &[]).unwrap();
        assert_eq!(
            get_declared_domain(&examples.schema().columns[0]),
            (scale, expected_values.to_owned()),
            "{values}"
        );
    }
}

#[test]
fn columns_keep_file_order_and_derived_columns_follow_their_inputs() {
    let text =
        "[define]\nB = 'T and z = 1'\nT = 'a > 1'\n[columns.z]\nvalues = [1]\n[columns.a]\nrange = [1, 3]";
    let schema = Knowledge::parse(text).unwrap().schema().unwrap();
    assert_eq!(
        schema.columns.iter().map(|column| column.name.as_str()).collect::<Vec<_>>(),
        ["z", "a", "T", "B"]
    );
}

#[test]
fn kinds_nest_by_name_or_by_table() {
    for kinds in [
        "{ Polygon = ['Triangle', 'Quad'], Quad = ['Square', 'Kite'] }",
        "{ Polygon = ['Triangle', { Quad = ['Square', 'Kite'] }] }",
        "{ Polygon = ['Triangle', 'Square', 'Kite'], Quad = ['Square', 'Kite'] }",
    ] {
        let schema = Knowledge::parse(&format!("columns.s.kinds = {kinds}")).unwrap().schema().unwrap();
        let descriptions: Vec<_> = schema.columns[0]
            .kinds
            .iter()
            .map(|kind| format!("{}: {}", kind.name, join_values(&kind.members)))
            .collect();
        assert_eq!(descriptions, ["Quad: Square Kite", "Polygon: Triangle Square Kite"], "{kinds}");
    }
}

const BUILDS: &str = "os,jobs,fails\nmac,1,yes\nlinux,8,no\n";

#[test]
fn invalid_knowledge_errors_name_the_cause() {
    for (knowledge, phrases) in [
        ("[colums.os]", &["line 1", "did you mean \"columns\""][..]),
        ("[columns.os]\nvalue = ['mac']", &["line 2", "did you mean \"values\""]),
        ("[columns.os]\nvalues = ['mac'", &["line 2", "not valid TOML"]),
        ("[define]\nimpossible = ['os = mac']", &["top of the file"]),
        ("columns.job.range = [1, 8]", &["did you mean \"jobs\""]),
        ("columns.jobs.range = [8, 1]", &["[least, greatest]"]),
        ("columns.jobs.range = [1, 4]", &["line 3", "from 1 to 4"]),
        ("columns.os.values = ['mac']", &["line 3", "linux"]),
        ("columns.os.order = ['mac', ' mac']", &["listed twice"]),
        ("columns.os.kinds = { A = ['a', 'b'], B = ['b', 'c'] }", &["overlap"]),
        ("columns.os.kinds = { A = ['B'], B = ['A'] }", &["circular"]),
        (
            "columns.os = { values = ['mac', 'linux'], kinds = { Unix = ['linx'] } }",
            &["did you mean \"linux\""],
        ),
        ("define = { A = 'B', B = 'not A' }", &["circular"]),
        ("define.os = 'jobs > 1'", &["already taken"]),
        ("define.Many = 'job > 1'", &["Many", "did you mean \"jobs\""]),
        ("define.Bad = 'fails = yes'", &["the label or is left out"]),
        ("impossible = ['os = linux and jobs > 4']", &["line 3", "impossible"]),
    ] {
        let error = load_examples(BUILDS, knowledge, &[]).unwrap_err().to_string();
        assert!(phrases.iter().all(|phrase| error.contains(phrase)), "{knowledge}: {error}");
    }
}

#[test]
fn constraints_on_an_ignored_column_are_dropped() {
    let knowledge = "impossible = ['os = mac and jobs > 4', 'os = dos']\ncolumns.jobs.range = [1, 8]";
    assert_eq!(
        load_examples(BUILDS, knowledge, &["jobs"]).unwrap().schema().impossible.to_string(),
        "os = dos"
    );
}
