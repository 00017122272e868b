"""Files that other libraries write are read with the types and values that they state."""

import datetime
import zipfile

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ruleout
import sklearn.tree


def find_covered_rows(table, formula):
    return ruleout.check(table, formula).covered


def write_parquet(directory, column, **options):
    path = directory / "table.parquet"
    pq.write_table(pa.table({"x": column, "y": [row % 2 for row in range(len(column))]}), path, **options)
    return path


def write_workbook(directory, rows, merged_ranges=(), number_format=None):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for cell_range in merged_ranges:
        workbook.active.merge_cells(cell_range)
    for cell in workbook.active["A"] if number_format else ():
        cell.number_format = number_format
    workbook.save(directory / "table.xlsx")
    return directory / "table.xlsx"


def test_int96_timestamps_keep_distant_years(tmp_path):
    dates = [datetime.datetime(2020, 1, 1), datetime.datetime(9999, 12, 31), datetime.datetime(1500, 1, 1)]
    column = pa.array([{"at": date} for date in dates])
    path = write_parquet(tmp_path, column, use_deprecated_int96_timestamps=True)
    assert find_covered_rows(path, 'x.at in {"9999-12-31", "1500-01-01"}') == [2, 3]


def test_duckdb_infinite_dates_and_intervals_are_ordered(tmp_path):
    relation = duckdb.sql("""select * from (values
        (date '2020-01-01', interval 29 day, 0), (date 'infinity', interval 1 month, 1),
        (date '-infinity', interval 5 minute, 0)) as rows(due, wait, y)""")
    relation.write_parquet(str(tmp_path / "table.parquet"))
    for table in (relation, tmp_path / "table.parquet"):
        assert find_covered_rows(table, 'due > "2021-01-01"') == [2]
        assert find_covered_rows(table, 'wait > "29 days"') == [2]


@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-TUE", "D", "h", "min"])
def test_a_period_is_its_start(tmp_path, frequency):
    periods = pd.period_range("1969-11-03", periods=4, freq=frequency)
    frame = pd.DataFrame({"x": periods, "y": [0, 1, 0, 1]})
    frame.to_parquet(tmp_path / "table.parquet")
    for table in (frame, tmp_path / "table.parquet", frame.to_dict("list")):
        assert find_covered_rows(table, f'x = "{periods[2].start_time}"') == [3]


def test_ordered_categories_keep_their_order_across_row_groups(tmp_path):
    sizes = pd.Categorical(["XL", "S", "L", "S", "XL"], categories=["S", "M", "L", "XL"], ordered=True)
    assert find_covered_rows(write_parquet(tmp_path, pa.array(sizes), row_group_size=2), "x > M") == [1, 3, 5]


def test_structs_are_flattened(tmp_path):
    cells = [{"age": 70, "home": {"city": "Bath"}}, None, {"age": 80, "home": None}]
    columns = {"x": cells, "y": [0, 1, 0]}
    for table in (
        write_parquet(tmp_path, pa.array(cells)),
        columns,
        pl.DataFrame(columns),
        pd.DataFrame(columns),
    ):
        assert find_covered_rows(table, "x.age > 60 and x.home.city is missing") == [3]


def test_a_null_struct_may_have_a_field_of_nulls():
    assert find_covered_rows(pa.table({"x": [{"a": None}, None], "y": [0, 1]}), "x.a is missing") == [1, 2]


def test_digits_stored_as_strings_are_nominal_unless_the_source_has_no_types(tmp_path):
    with pytest.raises(ValueError, match="x"):
        ruleout.check(write_parquet(tmp_path, ["10", "9"]), "x > 9")
    assert find_covered_rows({"x": ["10", "9"], "y": ["yes", "no"]}, "x > 9") == [1]


def test_a_parquet_page_with_a_wrong_checksum_is_refused(tmp_path):
    options = {"compression": "none", "write_page_checksum": True, "write_statistics": False}
    path = write_parquet(tmp_path, ["north", "south"], **options)
    path.write_bytes(path.read_bytes().replace(b"south", b"mouth"))
    with pytest.raises(ValueError, match="checksum"):
        ruleout.learn(path)


def test_a_directory_is_read_in_part_order_with_its_partitions(tmp_path):
    for index in range(12):
        directory = tmp_path / ("city=New%20York" if index < 11 else "city=__HIVE_DEFAULT_PARTITION__")
        directory.mkdir(exist_ok=True)
        part = pa.table({"x": [index if index else None], "y": [index % 2]})
        pq.write_table(part, directory / f"part.{index}.parquet")
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "README.md").write_text("Notes")
    assert find_covered_rows(tmp_path, 'x >= 9 and city = "New York"') == [10, 11]
    assert find_covered_rows(tmp_path, "city is missing") == [12]
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(ValueError, match="Delta Lake"):
        ruleout.learn(tmp_path)


def test_a_polars_column_of_nulls_is_missing():
    frame = pl.DataFrame({"x": [None, None], "s": [{"a": None}] * 2, "l": [[], []], "y": [0, 1]})
    assert find_covered_rows(frame, "x is missing and s.a is missing") == [1, 2]


def test_a_tree_on_boolean_dummies_predicts():
    dummies = pd.get_dummies(pd.DataFrame({"plan": ["gold", "basic", "gold"]}))
    tree = sklearn.tree.DecisionTreeClassifier().fit(dummies, [1, 0, 1])
    assert list(ruleout.from_sklearn(tree).predict(dummies)) == ["yes", "no", "yes"]


def test_numpy_times_are_typed():
    waits = np.array([90, -5, "NaT"], dtype="timedelta64[m]")
    for column in (waits, waits.astype("timedelta64[ns]"), list(waits)):
        assert find_covered_rows({"x": column, "y": [0, 1, 0]}, 'x > "1 hour"') == [1]


@pytest.mark.parametrize(
    ("number_format", "values", "formula"),
    [
        ("0%", [0.07, 0.29], "x = 29"),
        ('0"%"', [7, 29], "x = 29"),
        ("h:mm", [-2 / 24, -1 / 24], 'x > "-90 minutes"'),
        ("[h]:mm", [1 / 24, 26 / 24], 'x = "26 hours"'),
        ("h:mm", [9 / 24, 17.5 / 24], 'x > "17:00"'),
        ("General", [1.9, 1.11], "x < 1.5"),
    ],
)
def test_a_cell_means_what_its_number_format_shows(tmp_path, number_format, values, formula):
    rows = [["x", "y"], [values[0], "no"], [values[1], "yes"]]
    assert find_covered_rows(write_workbook(tmp_path, rows, number_format=number_format), formula) == [2]


def test_an_empty_column_does_not_split_a_table(tmp_path):
    rows = [["x", "member", None, "z", "y"], *([row, "no", None, row % 2, row > 3] for row in range(6))]
    assert find_covered_rows(write_workbook(tmp_path, rows), "x > 3 and z = 1") == [6]


@pytest.mark.parametrize(("last_name", "formula"), [("rank", "math > 2"), ("math", "Score.math > 2")])
def test_a_merged_value_fills_its_range(tmp_path, last_name, formula):
    rows = [
        ["Results"],
        ["region", "Score", None, "Past", None, "y"],
        [None, "math", "art", "music", last_name, None],
        *([region, row, 0, 0, 0, row > 2] for row, region in enumerate(["north", None, "south", None, None])),
    ]
    path = write_workbook(tmp_path, rows, ["A1:F1", "A2:A3", "B2:C2", "D2:E2", "F2:F3", "A4:A5", "A6:A8"])
    result = ruleout.check(path, f"region = south and {formula}")
    assert (result.covered, result.to_dict()["label"]) == ([4, 5], "y")


def test_a_formula_with_no_stored_result_is_refused(tmp_path):
    with pytest.raises(ValueError, match="cell B2 has a formula"):
        ruleout.learn(
            write_workbook(tmp_path, [["x", "total", "y"], [1, "=2*A2", "no"], [2, "=2*A3", "yes"]])
        )


def test_a_workbook_with_a_wrong_checksum_is_refused(tmp_path):
    path = tmp_path / "stored.xlsx"
    source = write_workbook(tmp_path, [["x", "y"], [12345, "no"], [2, "yes"]])
    with zipfile.ZipFile(source) as compressed, zipfile.ZipFile(path, "w") as stored:
        for name in compressed.namelist():
            stored.writestr(name, compressed.read(name))
    assert find_covered_rows(path, "x = 12345") == [1]
    path.write_bytes(path.read_bytes().replace(b"12345", b"92345"))
    with pytest.raises(ValueError, match="checksum"):
        ruleout.learn(path)


def test_opendocument_percentages_and_merges_are_read(tmp_path):
    def format_string(text, attributes=""):
        return f'<table:table-cell office:value-type="string" office:string-value="{text}" {attributes}/>'

    percentage = '<table:table-cell office:value-type="percentage" office:value="{}"/>'.format
    rows = [
        format_string("region") + format_string("rate") + format_string("y"),
        format_string("north", 'table:number-rows-spanned="2"') + percentage(0.05) + format_string("no"),
        "<table:covered-table-cell/>" + percentage(0.45) + format_string("yes"),
    ]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "table.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Sheet1">{body}</table:table>')
    assert find_covered_rows(tmp_path / "table.ods", "region = north and rate = 45") == [2]
