//! The Python exports in pandas and Polars.

use ruleout::export::Format;

use super::fixture::{COLUMNS, FIXTURE, assert_all_agree};
use super::{capture_stdout, is_installed};
use crate::common::TempDirectory;

/// Runs each exported module on the new rows: as text, and as typed columns in three time zones.
const PROGRAM: &str = r#"
import csv, datetime, json, sys
import pyarrow as pa

library, modules, types = sys.argv[1], json.load(open(sys.argv[2])), json.loads(sys.argv[3])
names, *rows = csv.reader(open(sys.argv[4], newline=""))

def parse_duration(cell):
    hours, minutes, seconds = map(float, cell.split(":"))
    return datetime.timedelta(hours=hours, minutes=minutes, seconds=seconds)

def build_array(cells, kind, zone):
    if zone is None or kind == "Text":
        return pa.array([cell or None for cell in cells], pa.string())
    parse, arrow_type = {
        "Boolean": ("yes".__eq__, pa.bool_()),
        "Double": (float, pa.float64()),
        "Single": (float, pa.float32()),
        "Integer": (int, pa.int64()),
        "Date": (datetime.date.fromisoformat, pa.date32()),
        "Timestamp": (datetime.datetime.fromisoformat, pa.timestamp("ms")),
        "ZonedTimestamp": (datetime.datetime.fromisoformat, pa.timestamp("ns", zone)),
        "Time": (datetime.time.fromisoformat, pa.time64("us")),
        "Duration": (parse_duration, pa.duration("us")),
    }[kind]
    return pa.array([None if cell in ("", "NA", "?") else parse(cell) for cell in cells], arrow_type)

for zone in [None, "UTC", "America/New_York", "Asia/Kolkata"]:
    table = pa.table([build_array(cells, kind, zone) for cells, kind in zip(zip(*rows), types)], names)
    if library == "polars":
        import polars
        frame = polars.from_arrow(table)
    else:
        import pandas
        frame = table.to_pandas(types_mapper=pandas.ArrowDtype if zone == "UTC" else None)
        frame.index = [7] * len(frame)
    for module in modules:
        namespace = {}
        exec(module, namespace)
        print(*namespace["predict"](frame).to_list(), sep="\n")
"#;

fn assert_library_agrees(format: Format, library: &str) {
    if !is_installed(&["python3", "-c", &format!("import {library}, pyarrow")]) {
        return;
    }
    let scratch = TempDirectory::new();
    let modules =
        Vec::from_iter(FIXTURE.cases.iter().map(|case| case.export(format, Default::default()).unwrap()));
    let modules = scratch.write_file("modules.json", serde_json::to_string(&modules).unwrap());
    let types =
        serde_json::to_string(&COLUMNS.map(|(_, column_type, _)| format!("{column_type:?}"))).unwrap();
    let rows = scratch.write_file("new.csv", &FIXTURE.new_csv);
    let output = capture_stdout(&["python3", "-c", PROGRAM, library, &modules, &types, &rows]);
    assert_all_agree(&Vec::from_iter(&FIXTURE.cases).repeat(4), &output, library);
}

#[test]
fn pandas_agrees_with_predict() {
    assert_library_agrees(Format::Pandas, "pandas");
}

#[test]
fn polars_agrees_with_predict() {
    assert_library_agrees(Format::Polars, "polars");
}
