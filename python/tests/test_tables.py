"""The same data gives the same answer by every route."""

import datetime
import io
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
import ruleout
from support import ELIGIBLE, run_json_command

ROUTES: dict[str, Callable[[Path], Any]] = {
    "path": lambda path: path,
    "name": str,
    "file": lambda path: io.StringIO(path.read_text()),
    "pandas": pd.read_csv,
    "nullable": lambda path: pd.read_csv(path).convert_dtypes(),
    "objects": lambda path: pd.read_csv(path).astype(object),
    "categories": lambda path: pd.read_csv(path, dtype={"plan": "category", "eligible": "category"}),
    "index": lambda path: pd.read_csv(path, index_col="member_id"),
    "numbered": lambda path: pd.read_csv(path).rename(index=lambda row: 7 * row % 1500),
    "polars": pl.read_csv,
    "lazy": pl.scan_csv,
    "arrow": pyarrow.csv.read_csv,
    "batches": lambda path: pyarrow.csv.read_csv(path).to_reader(100),
    "duckdb": lambda path: duckdb.connect().read_csv(str(path), dtype={"eligible": "VARCHAR"}),
    "lists": lambda path: pd.read_csv(path).to_dict("list"),
    "series": lambda path: dict(pd.read_csv(path).items()),
    "records": lambda path: pl.read_csv(path).to_dicts(),
    "structured": lambda path: pd.read_csv(path).to_records(index=False),
}


@pytest.fixture(scope="module")
def expected(members: Path) -> list[dict[str, Any]]:
    return [
        run_json_command("learn", members),
        run_json_command("space", members),
        run_json_command("check", members, ELIGIBLE),
    ]


@pytest.mark.parametrize("route", ROUTES)
def test_every_route_gives_what_the_command_prints(route: str, members: Path, expected: list[Any]) -> None:
    read = ROUTES[route]
    results = [
        ruleout.learn(read(members)),
        ruleout.space(read(members)),
        ruleout.check(read(members), ELIGIBLE),
    ]
    assert [result.to_dict() for result in results] == expected


def build_typed_columns() -> dict[str, list[Any]]:
    days = [datetime.date(2024, 1, 1 + row % 20) for row in range(120)]
    flags = [None if row % 7 == 0 else row % 3 > 0 for row in range(120)]
    late = [day.day > 10 and flag is True for day, flag in zip(days, flags, strict=True)]
    return {"shipped": days, "rush": flags, "late": late}


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_dates_booleans_and_nulls_are_kept(frame: Callable[[Any], Any]) -> None:
    space = ruleout.space(frame(build_typed_columns()), positive=True)
    assert str(space) == '"2024-01-11" <= shipped <= "2024-01-20" and rush = "true"'
    assert len(ruleout.check(frame(build_typed_columns()), "rush is missing").covered) == 18


def test_categories_of_numbers_are_names() -> None:
    stores = [1, 2, 3, 4, 5, 6] * 10
    frame = pd.DataFrame({"store": pd.Categorical(stores), "shut": [store > 4 for store in stores]})
    assert str(ruleout.learn(frame)) == "store in {5, 6}"


def test_ordered_categories_allow_ranges() -> None:
    sizes = pd.Categorical(["S", "M", "L", "XL"] * 10, categories=["S", "M", "L", "XL"], ordered=True)
    frame = pd.DataFrame({"size": sizes, "fits": sizes <= "M"})
    assert ruleout.check(frame, "size <= M").covered[:4] == [1, 2, 5, 6]


def test_odd_pandas_frames() -> None:
    frame = pd.DataFrame({0: [1, "two", 3.5, None] * 3, ("a", 1): [[1], {}, 5, "x"] * 3, 2: [0, 1, 0, 0] * 3})
    frame.insert(1, "month", pd.period_range("2024-01", periods=12, freq="M"))
    frame.insert(1, "wait", pd.to_timedelta(range(12), unit="m"))
    assert ruleout.check(frame, "`0` = two", label=2).covered == [2, 6, 10]
    assert ruleout.check(frame, 'month = "2024-03"').covered == [3]
    assert ruleout.check(frame, 'wait > "10 min"').covered == [12]
    twice = pd.DataFrame([[1, 5, "y"], [1, 6, "n"]], columns=["a", "a", "ok"])
    assert str(ruleout.learn(twice)).startswith("a_2 ")


def test_an_unnamed_index_of_text_names_rows() -> None:
    frame = pd.DataFrame({"hot": ["y", "n", "y"], "ok": [1, 0, 0]}, index=["ann", "bob", "cy"])
    assert ruleout.check(frame, "hot = y").mistakes[0]["name"] == "cy"


def test_arrays_have_numbered_columns() -> None:
    array = np.array([[0.1, 1], [0.2, 1], [0.3, 0], [np.nan, 0]], dtype=np.float32)
    assert str(ruleout.space(array)) == "0.1 <= x0 <= 0.2"
    assert ruleout.check(
        {"n": np.ma.array([1, 2], mask=[False, True]), "y": [1, 0]}, "n is missing"
    ).covered == [2]


def test_pandas_works_without_pyarrow(members: Path, expected: list[Any]) -> None:
    script = f"""if True:
        import sys
        sys.modules["pyarrow"] = None
        import pandas, ruleout
        print(ruleout.learn(pandas.read_csv({str(members)!r})))"""
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True).strip() == expected[0]["formula"]
    )


@pytest.mark.parametrize(
    ("table", "error_type", "expected_message"),
    [
        ("absent.csv", FileNotFoundError, "absent.csv"),
        (42, TypeError, "cannot read int"),
        (pl.Series([1, 2]), TypeError, "not a table"),
        ({"a": 1}, TypeError, "list of cells"),
        ({"a": [1], "b": [1, 2]}, ValueError, "same length"),
        (np.zeros(3), ValueError, "2 dimensions"),
        (pd.DataFrame(), ValueError, "column"),
        ({"class": [0, 1], "ok": ["y", "n"]}, ValueError, 'add label="class" or label="ok"'),
    ],
)
def test_bad_tables_raise_ordinary_exceptions(
    table: Any, error_type: type[Exception], expected_message: str
) -> None:
    with pytest.raises(error_type, match=expected_message):
        ruleout.learn(table)


def test_a_stream_that_fails_midway_raises() -> None:
    batch = pa.record_batch({"a": [1, 2], "y": [0, 1]})

    def batches() -> Any:
        yield batch
        raise OSError("the disk went away")

    with pytest.raises(ValueError, match="the disk went away"):
        ruleout.learn(pa.RecordBatchReader.from_batches(batch.schema, batches()))
