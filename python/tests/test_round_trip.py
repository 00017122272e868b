"""One seeded, typed table in every format and frame library: any of them learns and predicts as any other."""

import csv
import datetime
import json
import random

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import ruleout

ROW_COUNT = 120
START = datetime.datetime(2024, 1, 1)

# For each type, the function that maps an integer from 0 to 19 to a value, preserving their order.
VALUE_TYPES = {
    "count": lambda rank: rank * 7 - 30,
    "heat_release": lambda rank: round(3.95 + rank * 0.105, 3),
    "shipped": lambda rank: START.date() + datetime.timedelta(days=11 * rank),
    "seen": lambda rank: START + datetime.timedelta(minutes=413 * rank + 1),
    "wait": lambda rank: datetime.timedelta(minutes=190 * rank - 600),
    "opens": lambda rank: datetime.time(rank + 2, 3 * rank),
    "plan": lambda rank: ["basic", "gold, plus", "größe", "pro"][rank // 5],
    "rush": lambda rank: rank >= 10,
}


def generate_columns(seed, rule_names):
    """Columns with missing values, and a label that holds where both of `rule_names` have a high rank."""
    generator = random.Random(seed)
    ranks = {name: generator.choices([None, *range(20)], k=ROW_COUNT) for name in VALUE_TYPES}
    columns = {
        name: [None if rank is None else VALUE_TYPES[name](rank) for rank in ranks[name]] for name in ranks
    }
    labels = [all((ranks[name][row] or 0) >= 10 for name in rule_names) for row in range(ROW_COUNT)]
    return {**columns, "late": ["yes" if label else "no" for label in labels]}


def list_rows(columns):
    return list(zip(*columns.values(), strict=True))


def format_value(value):
    if isinstance(value, datetime.timedelta):
        return f"{'-' * (value.days < 0)}PT{abs(value.total_seconds()):.0f}S"
    return str(value).lower() if isinstance(value, bool) else str(value)


def write_csv(columns, path):
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [["" if cell is None else format_value(cell) for cell in row] for row in list_rows(columns)]
        csv.writer(file).writerows([columns, *rows])


def write_json_lines(columns, path):
    rows = [dict(zip(columns, row, strict=True)) for row in list_rows(columns)]
    path.write_text("\n".join(json.dumps(row, default=format_value) for row in rows))


def write_workbook(columns, path):
    workbook = openpyxl.Workbook()
    for row in [list(columns), *list_rows(columns)]:
        workbook.active.append(row)
    workbook.save(path)


def write_parts(columns, path):
    path.mkdir()
    for index in range(12):
        pq.write_table(pa.table(columns).slice(10 * index, 10), path / f"part.{index}.parquet")


def write_arrow_stream(columns, path):
    table = pa.table(columns)
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=50)


def write_feather(compression):
    return lambda columns, path: pyarrow.feather.write_feather(
        pa.table(columns), path, compression=compression
    )


def build_arrays(columns):
    dtypes = {"count": float, "heat_release": float, "shipped": "M8[D]", "seen": "M8[ns]", "wait": "m8[s]"}
    return {name: np.array(cells, dtype=dtypes.get(name, object)) for name, cells in columns.items()}


WRITERS = {
    "table.csv": write_csv,
    "table.jsonl": write_json_lines,
    "table.json": lambda columns, path: path.write_text(json.dumps(columns, default=format_value)),
    "table.xlsx": write_workbook,
    "arrow.parquet": lambda columns, path: pq.write_table(pa.table(columns), path),
    "pandas.parquet": lambda columns, path: pd.DataFrame(columns).to_parquet(path),
    "polars.parquet": lambda columns, path: pl.DataFrame(columns).write_parquet(path),
    "parts": write_parts,
    "plain.feather": write_feather("uncompressed"),
    "lz4.feather": write_feather("lz4"),
    "zstd.feather": write_feather("zstd"),
    "polars.arrow": lambda columns, path: pl.DataFrame(columns).write_ipc(path),
    "table.arrows": write_arrow_stream,
}
FRAME_BUILDERS = {
    "lists": dict,
    "records": lambda columns: pa.table(columns).to_pylist(),
    "numpy": build_arrays,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "duckdb": lambda columns: duckdb.connect().from_arrow(pa.table(columns)),
}


def build_sources(columns, directory):
    directory.mkdir()
    for name, write in WRITERS.items():
        write(columns, directory / name)
    frames = {name: build(columns) for name, build in FRAME_BUILDERS.items()}
    return {**{name: directory / name for name in WRITERS}, **frames}


@pytest.mark.parametrize(
    ("seed", "rule_names"),
    [(0, ("count", "wait")), (1, ("heat_release", "opens")), (2, ("shipped", "plan")), (3, ("seen", "rush"))],
)
def test_every_source_learns_and_predicts_as_every_other(tmp_path, seed, rule_names):
    columns = generate_columns(seed, rule_names)
    sources = build_sources(columns, tmp_path / "tables")
    models = {name: ruleout.learn(source) for name, source in sources.items()}
    new_sources = build_sources(generate_columns(seed + 100, rule_names), tmp_path / "new-tables")
    expected = list(models["arrow"].predict(new_sources["arrow"]))
    assert set(expected) == {"yes", "no"}
    for model_name, model in models.items():
        assert list(model.predict(columns)) == columns["late"], model_name
        for source_name, source in new_sources.items():
            assert list(model.predict(source)) == expected, (model_name, source_name)


@pytest.mark.parametrize("source_name", ["arrow.parquet", "table.xlsx", "polars"])
def test_parquet_output_keeps_types_and_values(tmp_path, source_name):
    columns = generate_columns(4, ("count", "wait"))
    source = build_sources(columns, tmp_path / "tables")[source_name]
    ruleout.learn(source).predict(source, output=tmp_path / "answers.parquet")
    written = pq.read_table(tmp_path / "answers.parquet")
    assert written.select(list(columns)).to_pydict() == columns
    assert written["prediction"].to_pylist() == columns["late"]
    assert [written[name].type for name in ("count", "probability")] == [pa.int64(), pa.float64()]
