//! The layouts and specifications of the text formats, and the errors for formats that have no reader.

use serde_json::{Value, json};

use crate::common::{TempDirectory, run_ruleout, run_ruleout_with_input};

/// The numbers of the rows of `table` that `formula` covers.
#[track_caller]
fn find_covered_rows(table: &str, formula: &str) -> Value {
    run_ruleout_with_input(&["check", "-", formula, "--json"], table).parse_json()["covered"].take()
}

#[test]
fn every_json_layout_gives_the_same_table() {
    let run_tree = |table: &str| run_ruleout_with_input(&["tree", "-", "--json"], table).parse_json();
    let expected = run_tree("model,x,y\na,1,no\na,2.5,no\na,,no\na,4,yes\n");
    let rows = [("1", "no"), ("2.5", "no"), ("null", "no"), ("4", "yes")];
    let objects = rows.map(|(x, y)| format!(r#"{{"model": "a", "x": {x}, "y": "{y}"}}"#));
    let arrays = rows.map(|(x, y)| format!(r#"["a", {x}, "{y}"]"#)).join(",");
    let records = objects.join(", ");
    let index_rows = |keys: [&str; 4]| {
        Vec::from_iter(keys.iter().zip(&objects).map(|(key, object)| format!("\"{key}\": {object}")))
            .join(",")
    };
    for layout in [
        format!("[ {records} ]"),
        objects.join("\n").replace("null", "NaN"),
        objects.join("\n").replace(", ", ",\n  "),
        format!(r#"{{"count": 4, "tags": ["a"], "results": [{records}]}}"#),
        format!(r#"{{"data": [{records}]}}"#),
        format!(r#"{{"schema": {{"fields": [{{"name": "x"}}]}}, "data": [{records}]}}"#),
        format!(r#"{{"columns": ["model", "x", "y"], "index": [0, 1, 2, 3], "data": [{arrays}]}}"#),
        format!(r#"[["model", "x", "y"], {arrays}]"#),
        format!("{{{}}}", index_rows(["0", "1", "2", "3"])),
        format!("{{{}}}", index_rows(["ann", "bob", "cy", "di"])),
        r#"{"model": ["a", "a", "a", "a"], "x": [1, 2.5, NaN, 4], "y": ["no", "no", "no", "yes"]}"#.into(),
        r#"{"model": {"0": "a", "1": "a", "2": "a", "3": "a"}, "x": {"0": 1, "1": 2.5, "3": 4},
            "y": {"0": "no", "1": "no", "2": "no", "3": "yes"}}"#
            .into(),
    ] {
        assert_eq!(run_tree(&layout), expected, "{layout}");
    }
    assert_eq!(find_covered_rows(r#"{"a": {"b": 1}, "y": true}"#, "a.b = 1"), json!([1]));
    run_ruleout_with_input(&["tree", "-"], format!(r#"{{"train": [{records}], "test": [{records}]}}"#))
        .assert_refused(&["several lists", "\"train\" and \"test\""]);
    run_ruleout_with_input(&["tree", "-"], r#"{"x": [1, 2], "y": [true]}"#)
        .assert_refused(&["different lengths"]);
}

#[test]
fn json_values_keep_their_types() {
    let table = r#"{"version": 1.10, "zip": "10", "loss": NaN, "note": "a \" loss: NaN", "y": true}
                   {"version": 1.9, "zip": "9", "loss": 2, "note": "ok", "y": false}"#;
    assert_eq!(find_covered_rows(table, "version > 1.5"), json!([2]));
    assert_eq!(find_covered_rows(table, r#"note = "a \" loss: NaN" and loss is missing"#), json!([1]));
    assert_eq!(run_ruleout_with_input(&["check", "-", "zip > 9"], table).status, 2);
    assert_eq!(find_covered_rows(r#"[{"x": "10", "y": true}, {"x": "9", "y": false}]"#, "x > 9"), json!([1]));
}

#[test]
fn an_infinity_is_beyond_every_threshold() {
    let rows = [("1", false), ("Infinity", true), ("-Infinity", false), ("2e3", true)];
    let table = rows.map(|(x, y)| format!("{{\"x\":{x},\"y\":{y}}}\n")).concat();
    assert_eq!(find_covered_rows(&table, "x > 5"), json!([2, 4]));
    assert!(run_ruleout_with_input(&["learn", "-"], &table).stdout.contains("Fits all 4 rows"));
}

#[test]
fn invalid_json_is_refused_with_its_line() {
    for value in ["1.2.3", "01", "-", "1e", "nul", "truex", "\"a", "1,", "1}"] {
        run_ruleout_with_input(&["tree", "-"], format!("{{\"x\":1}}\n{{\"x\":{value}}}\n"))
            .assert_refused(&["line 2", "JSON"]);
    }
}

#[test]
fn arff_is_read_as_weka_reads_it() {
    let build_table = |declaration: &str, rows: &str| {
        format!("@relation r\n@attribute x {declaration}\n@attribute y {{yes,no}}\n@data\n{rows}")
    };
    for (declaration, rows, formula) in [
        ("date \"yy/MM/dd\"", "23/12/05,no\n24/01/02,yes\n?,no", "x = \"2024-01-02\""),
        (
            "date \"dd.MM.yyyy 'at' hh:mm a\"",
            "'02.01.2024 at 01:30 AM',no\n'02.01.2024 at 01:30 PM',yes",
            "x > \"2024-01-02 12:00\"",
        ),
        ("date yyyyMMddHHmmXXX", "202401020000Z,no\n202401020000-02:00,yes", "x = \"2024-01-02 02:00\""),
        ("date", "2024-01-02T10:00:00,no\n2024-01-03T10:00:00,yes", "x > \"2024-01-03 00:01\""),
        ("{AA,Aa,aa}", "AA,no\naa,yes\nAa,no", "x = aa"),
        ("{'?','!'}", "'?',no\n?,yes\n'!',no", "x is missing"),
        ("string", "b\tno\n'x, y'\tyes\nc ,no", "x = \"x, y\""),
        ("string", "b,no\nNew York, yes", "x = \"New York\""),
    ] {
        assert_eq!(find_covered_rows(&build_table(declaration, rows), formula), json!([2]), "{declaration}");
    }
    run_ruleout_with_input(&["tree", "-"], build_table("date yy/MM/dd", "23/12/05,no\n23/13/05,yes"))
        .assert_refused(&["line 6", "yy/MM/dd"]);
}

#[test]
fn an_orange_header_states_types_and_roles() {
    let table =
        "ill\tage\tward\tleak\nd\tcontinuous\td\td\nclass\t\t\tmeta\n1\t70\t1\ta\n0\t30\t2\tb\n1\t60\t3\ta\n";
    let result = run_ruleout_with_input(&["check", "-", "age >= 55", "--json"], table).parse_json();
    assert_eq!((&result["label"], &result["covered"]), (&json!("ill"), &json!([1, 3])));
    for formula in ["ward > 1", "leak = a"] {
        assert_eq!(run_ruleout_with_input(&["check", "-", formula], table).status, 2, "{formula}");
    }
    assert_eq!(find_covered_rows("p\tq\tok\nc\td\tt\nc\tm\tf\n", "p = c"), json!([1, 2]));
}

#[test]
fn stray_quotes_do_not_join_rows() {
    for table in ["size,ok\ns,no\n\",no\n\",yes\n", "size,x,ok\ns,1,no\n\"big,2,no\ns,3,no\n12\",4,yes\n"] {
        run_ruleout_with_input(&["tree", "-"], table).assert_refused(&["line 3", "quote joins"]);
    }
    let addresses = "address,ok\n\"1 High St,\nBath\",yes\n\"\nnone\n\",no\n";
    assert_eq!(find_covered_rows(addresses, "address = none"), json!([2]));
}

#[test]
fn an_unsupported_format_is_named() {
    let signatures: [(&[u8], &str); 7] = [
        (b"\x28\xb5\x2f\xfd\x04", "zstd"),
        (b"BZh91AY&SY\x01", "bzip2"),
        (b"\xfd7zXZ\0\0", "xz"),
        (b"PK\x03\x04\x14\0", "ZIP archive"),
        (b"SQLite format 3\0", "SQLite"),
        (b"ORC\x0a\0", "ORC"),
        (b"<?xml version=\"1.0\"?>", "XML"),
    ];
    for (contents, name) in signatures {
        run_ruleout_with_input(&["tree", "-"], contents).assert_refused(&[name, "hint:"]);
    }
    assert_eq!(find_covered_rows("ORCID,ok\na,yes\n", "ORCID = a"), json!([1]));
    let scratch = TempDirectory::new();
    run_ruleout(&["tree", &scratch.get_path("")]).assert_refused(&["directory with no Parquet files"]);
}

#[test]
fn a_json_table_with_a_model_column_is_not_a_model() {
    let scratch = TempDirectory::new();
    let table = scratch.write_file("cars.json", r#"{"model": ["a", "b", "a"], "y": [true, false, true]}"#);
    assert_eq!(run_ruleout(&["space", &table, "--json"]).parse_json()["rows"], 3);
}
