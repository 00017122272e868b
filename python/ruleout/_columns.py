"""Encoding of lists and NumPy arrays as typed buffers, without the need for PyArrow."""

import array
import datetime
import decimal
import math
import numbers
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

EncodedColumn: TypeAlias = list[str] | tuple[str, bytes]
"""Strings, or a type code and the bytes of an array."""

# NumPy's NaT, which marks a missing value in every 64-bit integer buffer.
_NULL_INTEGER = -(2**63)
_MICROSECOND = datetime.timedelta(microseconds=1)
_EPOCH = datetime.datetime(1970, 1, 1)

# The NumPy dtypes that are passed as bytes, and the dtype that each is converted to.
_TRANSFER_DTYPES = {
    **dict.fromkeys(["i1", "i2", "i4", "i8", "u1", "u2", "u4"], "i8"),
    **{"f2": "f4", "f4": "f4", "f8": "f8", "b1": "b1", "M8[ns]": "M8[ns]", "m8[ns]": "m8[ns]"},
    **{"M": "M8[us]", "m": "m8[us]"},
}


def is_optional_instance(value: object, module: str, name: str) -> bool:
    """Whether `value` is an instance of `module.name`. The optional package `module` is not imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def list_series_cells(series: Any) -> list[Any]:
    """The cells of a pandas series, with `None` for each missing value."""
    return [cell if is_known else None for cell, is_known in zip(series, series.notna(), strict=True)]


def encode_column(name: str, values: Any) -> Iterator[tuple[str, EncodedColumn]]:
    """Yield `name` and the encoded `values`, or one such pair for each key if they are mappings."""
    if is_optional_instance(values, "pandas", "Series"):
        is_plain = is_optional_instance(values.dtype, "numpy", "dtype") and values.dtype.kind != "O"
        values = values.to_numpy() if is_plain else list_series_cells(values)
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"column {name!r} must be a list of cells, not {type(values).__name__}")
    if is_optional_instance(values, "numpy", "ndarray"):
        ndarray: Any = values
        if ndarray.ndim != 1:
            raise ValueError(f"column {name!r} has {ndarray.ndim} dimensions")
        dtype = _TRANSFER_DTYPES.get(ndarray.dtype.str[1:]) or _TRANSFER_DTYPES.get(ndarray.dtype.kind)
        is_masked = is_optional_instance(ndarray, "numpy.ma", "MaskedArray")
        if dtype and not is_masked:
            yield name, (dtype, ndarray.astype(dtype, copy=False).tobytes())
            return
        values = (ndarray.astype(_TRANSFER_DTYPES.get(ndarray.dtype.kind, ndarray.dtype))).tolist()
    elif hasattr(values, "to_pylist"):
        values = values.to_pylist()
    cells: list[Any] = [cell if type(cell) is str else _normalize_cell(cell) for cell in values]
    types = set(map(type, cells)) - {type(None)}
    if types and all(issubclass(cell_type, Mapping) for cell_type in types):
        for key in dict.fromkeys(key for cell in cells for key in cell or ()):
            yield from encode_column(f"{name}.{key}", [(cell or {}).get(key) for cell in cells])
    else:
        yield name, _encode_typed_cells(cells, types) or [format_cell(cell) for cell in cells]


def _normalize_cell(cell: Any) -> Any:
    """`cell` as a standard-library value, or `None` if it is missing."""
    if is_optional_instance(cell, "numpy", "generic"):
        kind = cell.dtype.kind
        # The text of a 32-bit float is its shortest decimal.
        cell = float(str(cell)) if kind == "f" else cell.astype(_TRANSFER_DTYPES.get(kind, cell.dtype)).item()
    if isinstance(cell, float) and math.isnan(cell) or type(cell).__name__ in ("NAType", "NaTType"):
        return None
    return cell.start_time if is_optional_instance(cell, "pandas", "Period") else cell


def _encode_typed_cells(cells: list[Any], types: set[type]) -> EncodedColumn | None:
    """The buffer of `cells`, whose types are `types`, or `None` if no buffer holds them all."""
    if not types or bool in types:
        return None
    for base_types, code, convert in _INTEGER_ENCODINGS:
        if all(issubclass(cell_type, base_types) for cell_type in types):
            try:
                integers = array.array(
                    "q", [_NULL_INTEGER if cell is None else convert(cell) for cell in cells]
                )
            except OverflowError:
                return None
            return code, integers.tobytes()
    if all(issubclass(cell_type, numbers.Real | decimal.Decimal) for cell_type in types):
        return "f8", array.array("d", [math.nan if cell is None else float(cell) for cell in cells]).tobytes()
    return None


def _convert_date(date: datetime.date) -> int:
    """Microseconds since 1970 in UTC."""
    if not isinstance(date, datetime.datetime):
        date = datetime.datetime.combine(date, datetime.time())
    local_time = datetime.datetime.combine(date.date(), date.time())
    return (local_time - _EPOCH - (date.utcoffset() or datetime.timedelta())) // _MICROSECOND


_INTEGER_ENCODINGS: list[tuple[type, str, Callable[[Any], int]]] = [
    (int, "i8", int),
    (datetime.date, "M8[us]", _convert_date),
    (datetime.timedelta, "m8[us]", lambda duration: duration // _MICROSECOND),
    (datetime.time, "time[us]", lambda time: _convert_date(datetime.datetime.combine(_EPOCH, time, None))),
]


def format_cell(cell: Any) -> str:
    """Format `cell` as the library formats the same value from an Arrow table."""
    if type(cell) is str:
        return cell
    cell = _normalize_cell(cell)
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, bytes):
        try:
            return cell.decode()
        except UnicodeDecodeError:
            return cell.hex()
    return str(cell).removesuffix(" 00:00:00") if hasattr(cell, "hour") else str(cell)
