//! File formats and dialects, and the errors for invalid files.

use crate::common::{CommandOutput, TempDirectory, find_public_data, run_ruleout, run_ruleout_with_input};
use serde_json::json;

fn run_tree_on(input: impl AsRef<[u8]>, flags: &[&str]) -> CommandOutput {
    run_ruleout_with_input(&[&["tree", "-", "--json"], flags].concat(), input)
}

#[test]
fn public_files_have_the_rows_that_their_sources_list() {
    let Some(sources) = find_public_data("as-saved/SOURCES.md") else { return };
    let text = std::fs::read_to_string(&sources).unwrap();
    let entries: Vec<Vec<&str>> = text
        .lines()
        .filter(|line| line.contains("| github.com/"))
        .map(|line| line.split('|').map(|cell| cell.trim().trim_matches('`')).collect())
        .collect();
    assert!(entries.len() > 20);
    for entry in entries {
        let [_, file, .., label, positive, rows, positives, id, _] = entry[..] else { panic!("{entry:?}") };
        let path = sources.replace("SOURCES.md", file);
        let label_flags =
            if positive == "democrat" { &["--label", label, "--positive", positive][..] } else { &[] };
        let result = run_ruleout(&[&["tree", &path, "--json"], label_flags].concat()).parse_json();
        let total_row_count = result["rows"].as_u64().unwrap() + result["unlabelled"].as_u64().unwrap();
        assert_eq!(
            [total_row_count.to_string(), result["positives"].to_string()],
            [rows, positives],
            "{file}"
        );
        assert_eq!(result["positive"], positive, "{file}");
        assert_eq!(result["ignored"], if id == "none" { json!([]) } else { json!([id]) }, "{file}");
        assert!(label.starts_with("last") || result["label"] == label, "{file}");
    }
}

#[test]
fn a_sheet_with_several_tables_gives_a_warning() {
    let Some(workbook) = find_public_data("as-saved/playtennis-five-tables.xlsx") else { return };
    assert!(run_ruleout(&["tree", &workbook]).stderr.contains("holds 5 tables (A2:E16, G2:K16"));
    let selected = run_ruleout(&["tree", &workbook, "--range", "G19:K30", "--json"]);
    assert_eq!((selected.parse_json()["rows"].as_u64(), selected.stderr.as_str()), (Some(11), ""));
    run_ruleout(&["tree", &workbook, "--sheet", "play"]).assert_refused(&["play_tennis"]);
}

#[test]
fn every_format_and_dialect_gives_the_same_result() {
    let clean = "größe,kind,ok\n1200.5,a b,yes\n80,c,no\n95.25,c,yes\n3,a b,no\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{}", clean.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1: Vec<u8> = clean.chars().map(|character| character as u8).collect();
    let mut gzip_encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut gzip_encoder, clean.as_bytes()).unwrap();
    let expected = run_tree_on(clean, &[]).parse_json();
    assert_eq!(run_tree_on(&latin1, &["--encoding", "latin1"]).parse_json(), expected);
    run_tree_on(&latin1, &[]).assert_refused(&["line 1", "--encoding"]);
    for encoded_table in [
        &utf16[..],
        &gzip_encoder.finish().unwrap(),
        clean.replace('\n', "\r").as_bytes(),
        "\u{feff}sep=;\r\nSizes;;\r\n\r\ngröße;kind;ok;\r\n1.200,5;a b;yes;\r\n80;c;no;\r\n;;;\r\n95,25;C ;yes;\r\n3;a b;no;".as_bytes(),
        "# exported\ngröße, kind, ok\n \"1,200.5\", \"a b\", yes\n80, c, no\n  \n95.25, c, yes\n3, a b, no\n".as_bytes(),
        "größe  kind  ok\n1200.5 \"a b\" yes\n    80 c     no\n 95.25 c     yes \n     3 \"a b\" no\n".as_bytes(),
        r#"{"größe":1200.5,"ok":"yes"}
           {"größe":80,"kind":"c","ok":"no"}
           {"ok":"yes","größe":95.25,"kind":"c"}
           {"größe":3,"kind":null,"ok":"no"}"#
            .as_bytes(),
        "@relation r\n@attribute größe real\n@attribute kind {'a b',c}\n@attribute ok {yes,no}\n@data\n{0 1200.5}\n80,c,no\n95.25,c,yes\n3,'a b',no".as_bytes(),
    ] {
        assert_eq!(run_tree_on(encoded_table, &[]).parse_json(), expected, "{}", String::from_utf8_lossy(encoded_table));
    }
}

#[test]
fn bad_input_is_refused_with_its_cause_and_line() {
    run_ruleout(&["tree", "absent.csv"]).assert_refused(&["absent.csv", "hint:"]);
    let scratch = TempDirectory::new();
    run_ruleout(&["tree", &scratch.write_file("r.csv", "a,b,ok\n1,2\n3,4\n")]).assert_refused(&[
        "r.csv: line 2",
        "2 cells",
        "hint:",
    ]);
    run_tree_on("a,ok\n1,yes\n", &["--label", "okk"]).assert_refused(&["did you mean \"ok\""]);
    run_tree_on("a,ok\n1,yes\n2,no,3\n", &[]).assert_refused(&["line 3", "3 cells"]);
    run_tree_on("a,ok\n1,x\n2,x\n3,y\n4,y\n5,z\n", &[]).assert_refused(&["line 6", "--positive"]);
    run_tree_on("a,ok\n1,yes\n\"2,no\n3,no\n", &[]).assert_refused(&["line 3", "quote"]);
    run_tree_on("a,ok\n\"1,yes\n2\" disk,no\n3,no\n", &[]).assert_refused(&["line 2", "quote"]);
    run_tree_on("", &[]).assert_refused(&["empty"]);
    run_tree_on("@relation r\n@attribute a {x,y}\n@attribute ok {yes,no}\n@data\nx,yes\nz,no\n", &[])
        .assert_refused(&["line 6", "declared"]);
}

#[test]
fn exceeded_limits_are_named_in_the_error() {
    run_tree_on("a,".repeat(100_001), &[]).assert_refused(&["limit of 100000 columns"]);
    run_tree_on(format!("a,ok\n1,no\n{},yes\n", "x".repeat(5 << 20)), &[])
        .assert_refused(&["line 3", "limit of 4 MB"]);
    run_tree_on("a,ok\n1,yes\n2,no\n3,no\n", &["--max-values", "3"])
        .assert_refused(&["limit of 3 distinct values"]);
}
