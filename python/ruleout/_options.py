"""The keywords that the functions share, and their validation."""

import json
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, TypedDict

from . import _native

FilePath: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | int | Iterable[str | int]


class ReadOptions(TypedDict, total=False):
    """How to read a table, and the resource limits of a call. An omitted option is inferred from the table.

    Attributes:
        input_format: csv, json, jsonl, arff, xlsx, parquet, arrow, logic or pl.
        encoding: A text encoding other than UTF-8, such as windows-1252.
        delimiter: The character between cells.
        skip: The number of lines above the table.
        header: Whether the first row holds the column names.
        sheet: The sheet of a workbook.
        range: The cells of the sheet that hold the table, such as A2:E16.
        decimal: The decimal mark.
        day_first: Whether 01/02/2024 is in February.
        blank: More words or numbers that mean a missing value.
        max_values: The maximum number of distinct values, summed over the columns.
        notation: How to print formulas: plain, as in `Color = Red`, or logic, as in `Color(x,Red)`.
        threads: The number of threads. By default there is one for each core.
        time_limit: Seconds after which a search stops, and says so in `stopped`.
    """

    input_format: str | None
    encoding: str | None
    delimiter: str | None
    skip: int | None
    header: bool | None
    sheet: str | None
    range: str | None
    decimal: str | None
    day_first: bool | None
    blank: object
    max_values: int | None
    notation: str | None
    threads: int | None
    time_limit: float | None


class TableOptions(ReadOptions, total=False):
    """How to turn a table into examples.

    Attributes:
        label: The column to explain. By default it is one named class, label or target, else the last.
        positive: Its yes value. By default it is the one that means yes, else the rarer.
        label_formula: Instead of `label`, a formula that holds in the yes rows. Its columns are left out.
        weight: The column with the number of rows that each row counts as.
        ignore: Columns to leave out.
        use: Columns to keep although they look like row identifiers.
        nominal: Columns whose values are names, whatever they look like.
        numeric: Columns of numbers.
        versions: Columns of versions.
        knowledge: Background knowledge: the path of a TOML file, its text, or the same as a dict.
    """

    label: str | int | None
    positive: object
    label_formula: str | None
    weight: str | int | None
    ignore: Names | None
    use: Names | None
    nominal: Names | None
    numeric: Names | None
    versions: Names | None
    knowledge: FilePath | Mapping[str, Any] | None


class SearchOptions(TableOptions, total=False):
    """The language bias: which definitions may be considered.

    Attributes:
        conditions: The kinds of condition to use, of equal, not-equal, one-of, range and missing, and of the
            expressions compare, calendar, text and count.
        max_rules: The maximum number of rules in the result.
        max_conditions: The maximum number of conditions in a rule.
    """

    conditions: str | Iterable[str] | None
    max_rules: int | None
    max_conditions: int | None


def check_integer(name: str, value: Any, minimum: int = 0, maximum: int = 2**63) -> int:
    """Return `value` as an integer from `minimum` to `maximum`, or raise an error that names the keyword."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    number = operator.index(value)
    if number < minimum:
        raise ValueError(f"{name} must be at least {minimum}")
    if number > maximum:
        raise ValueError(f"{name} must be at most {maximum}")
    return number


def _check_seconds(name: str, value: Any) -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number of seconds, not {value!r}")
    if not value >= 0:
        raise ValueError(f"{name} must be at least 0")
    return min(float(value), 1e12)


def _check_character(name: str, value: Any) -> str:
    character = {"tab": "\t", "space": " "}.get(value, str(value))
    if len(character) != 1:
        raise ValueError(f"{name} must be one character, not {value!r}")
    return character


def _check_boolean(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def _to_text(_: str, value: Any) -> str:
    return str(value)


def _to_text_list(_: str, value: Any) -> list[str]:
    is_collection = isinstance(value, Iterable) and not isinstance(value, str)
    return [str(item) for item in value] if is_collection else [str(value)]


def _to_name_list(name: str, value: Any) -> list[str]:
    return value.split(",") if isinstance(value, str) else _to_text_list(name, value)


def _to_knowledge_source(name: str, value: Any) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return {"tables": value}
    if isinstance(value, str) and ("\n" in value or "=" in value and not value.endswith(".toml")):
        return {"path": value} if os.path.exists(value) else {"text": value}
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"{name} must be a path, TOML text or a dict, not {type(value).__name__}")
    return {"path": os.fspath(value)}


# For each keyword, its path in the library's options and the function that converts its value.
_CONVERTERS: dict[str, tuple[str, Callable[[str, Any], object]]] = {
    "input_format": ("reading.format", _to_text),
    "encoding": ("reading.encoding", _to_text),
    "delimiter": ("reading.delimiter", _check_character),
    "skip": ("reading.skip", check_integer),
    "header": ("reading.header", _check_boolean),
    "sheet": ("reading.sheet", _to_text),
    "range": ("reading.range", _to_text),
    "decimal": ("reading.decimal", _check_character),
    "day_first": ("reading.day_first", _check_boolean),
    "blank": ("reading.blank", _to_text_list),
    "max_values": ("reading.max_values", check_integer),
    "label": ("columns.label", _to_text),
    "positive": ("columns.positive", _to_text),
    "label_formula": ("columns.label_formula", _to_text),
    "weight": ("columns.weight", _to_text),
    "ignore": ("columns.ignore", _to_name_list),
    "use": ("columns.keep", _to_name_list),
    "nominal": ("columns.nominal", _to_name_list),
    "numeric": ("columns.numeric", _to_name_list),
    "versions": ("columns.versions", _to_name_list),
    "knowledge": ("knowledge", _to_knowledge_source),
    "conditions": ("conditions", lambda name, value: ",".join(_to_name_list(name, value))),
    "max_rules": ("max_rules", check_integer),
    "max_conditions": ("max_conditions", check_integer),
    "notation": ("notation", _to_text),
    "threads": ("threads", lambda name, value: check_integer(name, value, 1, 1024)),
    "time_limit": ("time_limit", _check_seconds),
}


def get_option(options: Mapping[str, Any], keyword: str) -> Any:
    """Return the value of `keyword` converted for the library, or None."""
    value = options.get(keyword)
    return None if value is None else _CONVERTERS[keyword][1](keyword, value)


def build_settings(options: Mapping[str, Any], allowed_keywords: Any = SearchOptions) -> _native.Settings:
    """Convert `options`, whose keys must all be in the TypedDict `allowed_keywords`."""
    groups: dict[str, Any] = {}
    for keyword in options:
        if keyword not in allowed_keywords.__annotations__:
            raise TypeError(f"unexpected keyword argument {keyword!r}")
        if (value := get_option(options, keyword)) is not None:
            group, _, key = _CONVERTERS[keyword][0].rpartition(".")
            (groups.setdefault(group, {}) if group else groups)[key] = value
    return _native.Settings(json.dumps(groups, default=_to_json_value))


def _to_json_value(value: Any) -> Any:
    """Convert a NumPy value, a range or a date in `knowledge` to a type that JSON supports."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, Iterable) else str(value)
