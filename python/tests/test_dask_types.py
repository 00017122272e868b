"""A value in a late partition affects a column's type as it does in pandas."""

import json

import dask
import dask.dataframe as dd
import pandas as pd
import pytest
import ruleout
import ruleout.dask


@pytest.mark.parametrize(
    ("format_cell", "rare_cell"),
    [
        (lambda row: str(100 + row), "007"),
        (lambda row: f"{1 + row % 12:02}/{1 + row % 11:02}/{1000 + row // 12}", "13/01/2024"),
        (lambda row: pd.Timestamp("2000-01-01") + pd.Timedelta(days=row), pd.Timestamp("2024-01-01 10:00")),
    ],
)
def test_a_rare_late_value_gives_the_type_that_pandas_gives(format_cell, rare_cell):
    cells = [rare_cell if row == 8501 else format_cell(row // 2) for row in range(9000)]
    frame = pd.DataFrame({"x": cells, "label": [row % 2 == 0 for row in range(9000)]})

    def get_type(space):
        column = json.loads(space._model.to_json())["schema"]["columns"][0]
        return column["scale"], column.get("resolution")

    with dask.config.set(scheduler="synchronous"):
        partitioned = ruleout.dask.space(dd.from_pandas(frame, npartitions=3))
    assert get_type(partitioned) == get_type(ruleout.space(frame))
