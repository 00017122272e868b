"""Conversion of Python table types to the library's `Source`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from ._columns import encode_column, format_cell, is_optional_instance, list_series_cells
from ._native import Source

__all__ = ["Table", "build_source", "flatten_index", "get_array_column_names", "is_optional_instance"]

Table: TypeAlias = Any
"""A path, an open file, anything with `__arrow_c_stream__`, a dict of lists, a list of dicts or an array."""


def build_source(table: Table) -> Source:
    """Wrap `table` in a source that can be read once."""
    if isinstance(table, str | os.PathLike):
        return Source.from_path(table)
    if is_optional_instance(table, "pandas", "DataFrame"):
        return _build_pandas_source(flatten_index(table))
    if is_optional_instance(table, "dask.dataframe", "DataFrame"):
        raise TypeError("this is a Dask frame: use ruleout.dask, or map_partitions to predict")
    if is_optional_instance(table, "polars", "LazyFrame"):
        table = table.collect()
    if is_optional_instance(table, "polars", "DataFrame"):
        table = _cast_null_columns(table)
    if hasattr(table, "__arrow_c_stream__"):
        return Source.from_arrow_stream(table.__arrow_c_stream__())
    if isinstance(table, Mapping):
        return build_column_source(table.items())
    if is_optional_instance(table, "numpy", "ndarray"):
        return _build_array_source(table)
    if hasattr(table, "read"):
        contents = table.read()
        return Source.from_bytes(contents.encode() if isinstance(contents, str) else contents)
    if isinstance(table, Sequence) and all(isinstance(row, Mapping) for row in table):
        names = dict.fromkeys(name for row in table for name in row)
        return build_column_source((name, [row.get(name) for row in table]) for name in names)
    raise TypeError(
        f"cannot read {type(table).__name__} as a table: give a path, a pandas, Polars, DuckDB or Arrow "
        "table, a dict of columns, a list of dicts or a NumPy array"
    )


def get_array_column_names(column_count: int) -> list[str]:
    """The names of an array's columns, as scikit-learn gives them."""
    return [f"x{index}" for index in range(column_count)]


def _build_array_source(array: Any) -> Source:
    if array.dtype.names:
        return build_column_source((name, array[name]) for name in array.dtype.names)
    if array.ndim != 2:
        raise ValueError(f"a table has 2 dimensions, and this array has {array.ndim}")
    return build_column_source(zip(get_array_column_names(array.shape[1]), array.T, strict=True))


def build_column_source(columns: Iterable[tuple[object, Any]]) -> Source:
    """A table of named lists or arrays."""
    return Source.from_columns(
        [leaf for name, values in columns for leaf in encode_column(str(name), values)]
    )


def _cast_null_columns(frame: Any) -> Any:
    """`frame` with strings for Polars' `Null` type, whose export violates the Arrow C data interface."""
    import polars

    def replace_null_type(dtype: Any) -> Any:
        if isinstance(dtype, polars.Struct):
            return polars.Struct({field.name: replace_null_type(field.dtype) for field in dtype.fields})
        if isinstance(dtype, polars.List):
            return polars.List(replace_null_type(dtype.inner))
        return polars.String if dtype == polars.Null else dtype

    return frame.cast({name: replace_null_type(dtype) for name, dtype in frame.schema.items()})


def flatten_index(frame: Any) -> Any:
    """A pandas frame with its index as its first columns, unless that is an unnamed integer index."""
    index = frame.index
    names = {}
    for level, name in enumerate(index.names):
        if name is None and index.get_level_values(level).dtype.kind not in "iu" and len(index) > 0:
            names[level] = f"__index_level_{level}__"
        elif name is not None and name not in frame.columns:
            names[level] = name
    if not names:
        return frame
    frame = frame.reset_index(drop=True)
    for position, (level, name) in enumerate(names.items()):
        frame.insert(position, name, index.get_level_values(level), allow_duplicates=True)
    return frame


def _build_pandas_source(frame: Any) -> Source:
    try:
        import pyarrow
    except ImportError:
        return build_column_source(frame.items())

    def convert_column(column: Any) -> Any:
        categories = getattr(column.dtype, "categories", None)
        if categories is not None and categories.dtype.name.startswith(("interval", "period")):
            # A dictionary would lose their extension type. Their order is kept.
            column = column.cat.rename_categories(str)
        try:
            return pyarrow.array(column, from_pandas=True)
        except (pyarrow.ArrowException, OverflowError, TypeError):
            # Its objects are of several types, or it is sparse.
            cells = list_series_cells(column)
        try:
            return pyarrow.array(cells, from_pandas=True)
        except (pyarrow.ArrowException, OverflowError, TypeError):
            return pyarrow.array(map(format_cell, cells), pyarrow.large_string())

    arrays = [convert_column(column) for _, column in frame.items()]
    return Source.from_arrow_stream(
        pyarrow.table(arrays, names=list(map(str, frame.columns))).__arrow_c_stream__()
    )
