"""Finding the cause of a failure, with a Python function as the experiment."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Unpack

from . import _native
from ._options import SearchOptions, build_settings, check_integer, get_option
from ._results import Asked, Row
from ._tables import Table, build_source


def ask(
    table: Table | None = None,
    run: Callable[[Any], bool | None] | None = None,
    *,
    items: Iterable[str] | str | os.PathLike[str] | None = None,
    pool: Table | None = None,
    spot_checks: int | None = None,
    max_runs: int | None = None,
    jobs: int = 1,
    **options: Unpack[SearchOptions],
) -> Asked:
    """Run experiments until the cause of a failure is settled or, without `run`, suggest the `next` one.

    Args:
        table: The runs so far, if any. If it is a path, each new result is appended to that file at once,
            so that an interrupted search can resume. A frame is not modified.
        run: Takes a dict with a value for each option or, with `items`, the list of the chosen ones. Returns
            True if that fails, False if it works, or None if it cannot be tested. It may be flaky. An
            exception ends the search.
        items: Strings such as flags or tests, or the path of a file with one on each line, instead of
            `knowledge`. The search finds those that cause the failure, and keeps their order.
        pool: A table whose rows are the only experiments to choose from.
        spot_checks: Extra runs that try to refute the answer. By default there are 8 to 40.
        max_runs: Stop after this many new runs, by default 1,000.
        jobs: Run up to this many experiments at once, on threads.
        options: `knowledge`, which declares each option's values, and the rest of `SearchOptions`.
    """
    if callable(table) and run is None:
        table, run = None, table
    if run is not None and not callable(run):
        raise TypeError(f"run must be a function, not {type(run).__name__}")
    if pool is not None and _get_table_identity(pool) == _get_table_identity(table):
        raise ValueError("the pool cannot be the table itself, in which a row with no label was skipped")
    if items is not None and (pool is not None or options.get("knowledge") is not None):
        raise ValueError("items cannot be used with pool or knowledge")
    item_list = None if items is None or isinstance(items, str | os.PathLike) else list(items)
    if item_list is not None and not all(isinstance(item, str) for item in item_list):
        raise TypeError("each of items must be a str")
    settings = build_settings(options)
    is_file = isinstance(table, str | os.PathLike)
    is_new = table is None or is_file and (not os.path.exists(table) or os.path.getsize(table) == 0)
    booleans = _get_declared_booleans(get_option(options, "knowledge"))

    def restore_booleans(configuration: Row) -> Row:
        return {name: booleans.get((name, value), value) for name, value in configuration.items()}

    def run_experiment(experiment: dict[str, Any]) -> bool | None:
        assert run is not None
        has_failed = run(
            restore_booleans(experiment["configuration"]) if items is None else experiment["items"]
        )
        if has_failed not in (True, False, None):
            raise TypeError(
                f"run must return True (it fails), False (it works) or None (skip), not {has_failed!r}"
            )
        return None if has_failed is None else bool(has_failed)

    def run_batch(batch: str) -> Iterator[bool | None]:
        if jobs == 1:
            return map(run_experiment, json.loads(batch))
        return _run_concurrently(run_experiment, json.loads(batch))

    request = {
        "table": None if is_new else build_source(table),
        "pool": None if pool is None else build_source(pool),
        "items": item_list,
        "items_path": items if item_list is None else None,
        "log_path": table if is_file else None,
        "run_batch": None if run is None else run_batch,
        "spot_checks": None if spot_checks is None else check_integer("spot_checks", spot_checks),
        "max_runs": None if max_runs is None else check_integer("max_runs", max_runs),
        "jobs": check_integer("jobs", jobs, 1, 256),
    }
    result = Asked(_native.ask(request, settings))
    result.next = result.next and restore_booleans(result.next)
    for cause in result.causes:
        cause["example"] = restore_booleans(cause["example"])
    return result


def _get_table_identity(table: Table) -> object:
    return os.path.realpath(table) if isinstance(table, str | os.PathLike) else id(table)


def _run_concurrently(
    run_experiment: Callable[[dict[str, Any]], bool | None], batch: list[dict[str, Any]]
) -> Iterator[bool | None]:
    from concurrent.futures import ThreadPoolExecutor

    executor = ThreadPoolExecutor(len(batch))
    outcomes = executor.map(run_experiment, batch)
    executor.shutdown(wait=False)
    return outcomes


def _get_declared_booleans(knowledge: Mapping[str, Any] | None) -> dict[tuple[str, object], bool]:
    """Map (column, the library's text for a boolean) to each boolean that `knowledge` declares."""
    import tomllib

    if knowledge is None:
        return {}
    if "path" in knowledge:
        with open(knowledge["path"], encoding="utf-8-sig") as file:
            knowledge = {"text": file.read()}
    tables = tomllib.loads(knowledge["text"]) if "text" in knowledge else knowledge["tables"]
    return {
        (name, str(value).lower()): value
        for name, column in tables.get("columns", {}).items()
        for value in (*column.get("values", ()), *column.get("order", ()))
        if isinstance(value, bool)
    }
