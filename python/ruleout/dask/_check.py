"""Checking a formula on every partition, and summing the results."""

import json
from collections.abc import Sequence
from typing import Any, Unpack

import dask
import numpy as np

from .. import _native
from .._methods import Formula, add_target_options, choose_check_subject, read_formula_text
from .._options import FilePath, TableOptions, build_settings
from .._results import Checked, Model
from .._tables import build_source
from .._warnings import warn
from ._partitions import Frame, Partitions, list_partitions, reset_index

_MAX_DESCRIBED_ERRORS = 10
_ROW_NUMBER_KEYS = {"false_positives", "false_negatives", "covered", "misclassified_rows"}


def check(
    frame: Frame,
    formula: Formula | None = None,
    *,
    model: Model | FilePath | None = None,
    against: Formula | None = None,
    **options: Unpack[TableOptions],
) -> Checked:
    """Find the rows that a formula or a model gets wrong. Nothing but row numbers and counts is gathered.

    Args:
        frame: A Dask data frame.
        formula: Text in either spelling, a file, or an earlier result, which brings its own label.
        model: Instead of `formula`, a result or the path of a saved model.
        against: Another formula, to compare it with by meaning over all possible rows.
        options: `label`, `positive`, `weight`, `knowledge` and the rest of `TableOptions`.
    """
    build_settings(options, TableOptions)
    subject, native_model = choose_check_subject(formula, model, against, options)
    if native_model is not None:
        return _check_model(frame, native_model, dict(options))
    text, against_text = read_formula_text(subject), None if against is None else read_formula_text(against)
    table = Partitions(frame, add_target_options(subject, options), text, against_text)
    result = table.read_plan.read(table.type_sample).check(text, against_text, False)
    sample = json.loads(result.to_json())
    partition_results = table.map(_check_partition, text, against_text)

    # "No row has this value" holds only if every partition reports it. The hint after it may differ.
    warnings_by_partition = [
        {_strip_hint(warning) for warning in partition["warnings"]}
        for partition in partition_results
        if partition["rows"]
    ]
    warnings = [
        warning
        for warning in sample["warnings"]
        if all(_strip_hint(warning) in entry for entry in warnings_by_partition)
    ]
    for warning in warnings:
        warn(warning)
    witnesses = [
        (partition["witness_row"], partition["witness"])
        for partition in partition_results
        if partition.get("witness_row")
    ]
    totals = {
        **sum_partition_results(table.read_plan.summary, partition_results),
        "warnings": warnings,
        "rows_differing": sum(partition.get("rows_differing", 0) for partition in partition_results),
        "witness": witnesses[0] if witnesses else None,
    }
    return Checked(result.with_totals(json.dumps(totals)))


def _check_model(frame: Frame, model: _native.Model, options: dict[str, Any]) -> Checked:
    """A model has its own types, so one pass over the partitions suffices."""
    empty_result = _read_partition(frame._meta, 0, model, options).check_model(model)
    if model.is_scorecard:
        summary, counts = count_patterns(frame, model, options)
        return Checked(empty_result.with_patterns(counts, json.dumps(summary)))
    tasks = [
        dask.delayed(_read_and_check_partition)(part, index, model, options)
        for index, part in enumerate(list_partitions(frame))
    ]
    partition_results, row_offset = [], 0
    for row_count, checked in dask.compute(*tasks):
        partition_results.append(offset_row_numbers(checked, row_offset))
        row_offset += row_count
    totals = sum_partition_results(partition_results[0], partition_results)
    return Checked(empty_result.with_totals(json.dumps(totals)))


def count_patterns(
    frame: Frame, model: _native.Model, options: dict[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """The table's summary, and each partition's label sums for each combination of a scorecard's terms."""
    tasks = (
        dask.delayed(_count_partition_patterns)(part, index, model, options)
        for index, part in enumerate(list_partitions(frame))
    )
    summaries, counts = zip(*dask.compute(*tasks), strict=True)
    return _sum_summaries(summaries[0], summaries), list(counts)


def _count_partition_patterns(
    frame: Frame, index: int, model: _native.Model, options: dict[str, Any]
) -> tuple[dict[str, Any], str]:
    examples = _read_partition(frame, index, model, options)
    return json.loads(examples.serialize_summary()), examples.count_patterns(model)


def _sum_summaries(summary: dict[str, Any], parts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return summary | {key: sum(part[key] for part in parts) for key in ("rows", "positives", "unlabelled")}


def _read_partition(
    frame: Frame, index: int, model: _native.Model, options: dict[str, Any]
) -> _native.Examples:
    try:
        return model.read_examples(build_source(reset_index(frame)), build_settings(options))
    except ValueError as error:
        raise ValueError(f"partition {index}: {error}") from None


def _read_and_check_partition(
    frame: Frame, index: int, model: _native.Model, options: dict[str, Any]
) -> tuple[int, dict[str, Any]]:
    return len(frame), json.loads(_read_partition(frame, index, model, options).check_model(model).to_json())


def check_partition_model(
    _: Frame, examples: _native.Examples, row_offset: int, model: _native.Model
) -> dict[str, Any]:
    """Check `model` on one partition, without the numbers of the covered rows."""
    checked = json.loads(examples.check_model(model).to_json())
    checked.pop("covered", None)
    return offset_row_numbers(checked, row_offset)


def _strip_hint(warning: str) -> str:
    return warning.partition(";")[0].lower()


def _check_partition(
    _: Frame, examples: _native.Examples, row_offset: int, text: str, against_text: str | None
) -> dict[str, Any]:
    return offset_row_numbers(json.loads(examples.check(text, against_text, False).to_json()), row_offset)


def offset_row_numbers(fit: dict[str, Any], row_offset: int) -> dict[str, Any]:
    """Add `row_offset` to every row number in one partition's result."""
    for key in fit.keys() & _ROW_NUMBER_KEYS:
        fit[key] = [row_offset + row for row in fit[key]]
    for mistake in fit.get("mistakes", ()):
        mistake["row"] += row_offset
    if fit.get("witness_row"):
        fit["witness_row"] += row_offset
    return fit


def sum_partition_results(summary: dict[str, Any], results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Return `summary` with the counts and row numbers of the whole table, from each partition's check."""
    first, totals = results[0], _sum_summaries(summary, results)
    totals.update(
        {key: [row for result in results for row in result[key]] for key in first.keys() & _ROW_NUMBER_KEYS}
    )
    if "classes" in first:
        # A partition adds a class for each label that the model lacks.
        totals["classes"] = list(dict.fromkeys(name for result in results for name in result["classes"]))
    if "rule_list" in first:
        classes = totals.get("classes", ["no", "yes"])
        counts = [
            [[rule["counts"].get(name, 0) for name in classes] for rule in result["rule_list"]]
            for result in results
        ]
        totals["counts"] = np.sum(counts, axis=0, dtype=float).tolist()
    else:
        matrices = [result["metrics"]["confusion_matrix"]["counts"] for result in results]
        totals["counts"] = np.sum(matrices, axis=0, dtype=float).T.tolist()
    if "definition" in first:
        by_rule = zip(*(result["coverage"] for result in results), strict=True)
        totals.update(
            definition=first["definition"],
            formula=first["formula"],
            coverage=[{key: sum(entry[key] for entry in counts) for key in counts[0]} for counts in by_rule],
            mistakes=[mistake for result in results for mistake in result["mistakes"]][
                :_MAX_DESCRIBED_ERRORS
            ],
        )
    return totals
