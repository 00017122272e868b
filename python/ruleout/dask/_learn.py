"""Learning on a sample, with the counts of all partitions."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Unpack

from .. import _native
from .._options import SearchOptions, check_integer, get_option
from .._results import Learned
from ._check import check_partition_model, sum_partition_results
from ._partitions import Frame, Partitions
from ._sample import Sample

_MAX_ROUND_COUNT = 12
# The search ends after this many rounds in a row that improve nothing.
_MAX_STALLED_ROUNDS = 2
_FOLD_COUNT = 5
# A label follows a rule if the first answer leaves at most this fraction of the constant prediction's errors.
_MAX_NOISE_FRACTION = 0.1


@dataclass(frozen=True)
class _Limits:
    """The keywords of `learn` that one round passes to the library."""

    exact: bool
    size: int | None
    min_rows: int
    miss_cost: float
    deadline: float | None


@dataclass(frozen=True)
class _Round:
    """A rule list that was learned on the sample and counted on the whole table."""

    result: _native.MethodResult
    totals: dict[str, Any]
    # The description length in bits or, for an exact search, the error count with ties going to the smaller.
    cost: float
    # The size of a shorter definition on the frontier that costs less on the whole table.
    better_size: int | None

    def apply_totals(self, **overrides: object) -> _native.MethodResult:
        return self.result.with_totals(json.dumps({**self.totals, **overrides}))


def learn(
    frame: Frame,
    *,
    exact: bool = False,
    size: int | None = None,
    min_rows: int = 0,
    miss_cost: float = 1.0,
    validate: bool = False,
    sample_rows: int = 50_000,
    **options: Unpack[SearchOptions],
) -> Learned:
    """Find the rule list behind a label.

    It searches a sample that keeps the rows of rare classes. Where the label follows a rule, it adds the rows
    that are wrong elsewhere and searches again. Counts, probabilities and row numbers are the whole table's.

    Args:
        frame: A Dask data frame.
        exact: Make no errors, and prove the definition smallest.
        size: The maximum number of conditions in the whole list.
        min_rows: The minimum number of rows that a rule covers.
        miss_cost: The cost of a false negative, relative to a false positive.
        validate: Also measure the metrics on held-out rows, by searching five more times.
        sample_rows: The rows in the first sample. Each round adds up to a tenth as many.
        options: `label`, `positive`, `max_rules` and the rest of `SearchOptions`.
    """
    size = None if size is None else check_integer("size", size)
    sample_rows, min_rows = check_integer("sample_rows", sample_rows, 10), check_integer("min_rows", min_rows)
    table = Partitions(frame, options)
    limit = get_option(options, "time_limit")
    limits = _Limits(exact, size, min_rows, miss_cost, None if limit is None else time.monotonic() + limit)

    def search(training_table: Partitions) -> _Round:
        return _search_in_rounds(Sample(training_table, sample_rows), limits)

    best = search(table)
    validation = _cross_validate(table, search, miss_cost) if validate else None
    errors = []
    if "classes" in best.totals:
        # The totals may change a rule's prediction, and so which rows are wrong.
        errors = [error for part in table.map(_describe_errors, best.apply_totals().model) for error in part]
    return Learned(best.apply_totals(validation=validation, error_descriptions=errors))


def _describe_errors(
    _: Frame, examples: _native.Examples, row_offset: int, model: _native.Model
) -> list[tuple[Any, ...]]:
    return [(row_offset + row, *details) for row, *details in examples.describe_errors(model)]


def _search_in_rounds(sample: Sample, limits: _Limits) -> _Round:
    """Return the best round. Its totals hold the stop reason, if the rounds stopped early."""
    sample_size, latest = len(sample.row_numbers), _run_round(sample, limits)
    if not limits.exact and not _follows_rule(latest.result):
        # Misclassified rows would bias the rates. Oversampling a rare class shifts the decision threshold.
        if len(sample.rates) == 2 and sample.rates[0] != sample.rates[1]:
            sample.reset()
            return _run_round(sample, limits, sample.rates[0] / sample.rates[1])
        return latest

    best, stalled_rounds, stopped = None, 0, None
    for round_number in range(1, _MAX_ROUND_COUNT + 1):
        if best is None or latest.cost < best.cost:
            best, stalled_rounds = latest, 0
            if latest.better_size is not None:
                shorter = _run_round(sample, replace(limits, size=latest.better_size))
                best = shorter if shorter.cost < best.cost else best
        else:
            stalled_rounds += 1
        is_infeasible = limits.exact and latest.totals["no_exact"] is not None
        is_stalled = stalled_rounds == _MAX_STALLED_ROUNDS and not limits.exact
        if len(sample.row_numbers) == sample_size or is_infeasible or is_stalled:
            # The last round has the largest sample, so its proofs are the strongest.
            best = latest if is_infeasible or latest.cost <= best.cost else best
            break
        if limits.deadline is not None and time.monotonic() >= limits.deadline:
            stopped = "time_limit"
            break
        if round_number == _MAX_ROUND_COUNT:
            stopped = "work_limit"
            break
        sample_size, latest = len(sample.row_numbers), _run_round(sample, limits)
    assert best is not None
    return replace(best, totals={**best.totals, "stopped": stopped})


def _follows_rule(result: _native.MethodResult) -> bool:
    metrics = json.loads(result.to_json())["metrics"]
    return bool(1 - metrics["accuracy"] <= _MAX_NOISE_FRACTION * (1 - metrics["baseline_accuracy"]))


def _run_round(sample: Sample, limits: _Limits, miss_cost_factor: float = 1.0) -> _Round:
    """Search the sample, count the answer on every partition, and add some misclassified rows."""
    seconds = None if limits.deadline is None else max(0.0, limits.deadline - time.monotonic())
    examples, sampled_numbers = sample.read_examples(seconds), sample.row_numbers.tolist()
    # The limit is scaled to the sample, and raised until every rule meets it on the whole table.
    min_rows = math.ceil(limits.min_rows * max(sample.rates))
    while True:
        result = examples.learn(
            limits.exact, limits.size, min_rows, limits.miss_cost * miss_cost_factor, False
        )
        answer = json.loads(result.to_json())
        alternatives = [entry["definition"] for entry in (*answer["frontier"], *answer["rivals"])]
        checks, errors = sample.evaluate(result.model, alternatives)
        totals = sum_partition_results(sample.table.read_plan.summary, checks)
        if min_rows >= limits.min_rows or all(
            sum(counts) >= limits.min_rows for counts in totals["counts"][:-1]
        ):
            break
        min_rows = min(limits.min_rows, math.ceil(1.25 * min_rows))
    totals.update(
        errors=[sum(pair) for pair in errors],
        sampled=sampled_numbers,
        no_exact=answer["no_exact"],
        miss_cost=limits.miss_cost,
    )
    if limits.exact:
        return _Round(result, totals, len(totals["misclassified_rows"]) + 1e-6 * answer["size"], None)
    cost = sample.first_examples.compute_list_length(result.model, totals["counts"])
    return _Round(result, totals, cost, _find_better_size(sample, answer, totals, errors, limits.miss_cost))


def _find_better_size(
    sample: Sample, answer: dict[str, Any], totals: dict[str, Any], errors: list[list[int]], miss_cost: float
) -> int | None:
    """The size of a shorter definition on the frontier that costs fewer bits on the whole table."""
    frontier = [point for point in answer["frontier"] if point["size"] < answer["size"]]
    if not frontier or "weight" in totals:
        return None
    positives, negatives = totals["positives"], totals["rows"] - totals["positives"]
    own_errors = [len(totals["false_positives"]), len(totals["false_negatives"])]
    counts = [
        [positives - false_negatives, false_positives, false_negatives, negatives - false_positives]
        for false_positives, false_negatives in (*errors[: len(frontier)], own_errors)
    ]
    definitions = json.dumps([entry["definition"] for entry in (*frontier, answer)])
    costs = sample.first_examples.compute_description_lengths(definitions, counts, miss_cost)
    best_index = costs.index(min(costs))
    return int(frontier[best_index]["size"]) if best_index < len(frontier) else None


def _cross_validate(
    table: Partitions, search: Callable[[Partitions], _Round], miss_cost: float
) -> dict[str, Any] | None:
    """The metrics on each fold of a search on the others. Too few rows, or a time limit, leave no result."""
    if table.class_counts.sum() < _FOLD_COUNT:
        return None
    folds = []
    for fold in range(_FOLD_COUNT):
        training, held_out = table.split(fold, _FOLD_COUNT)
        result = search(training).apply_totals()
        if json.loads(result.to_json())["stopped"] == "time_limit":
            return None
        totals = sum_partition_results({}, held_out.map(check_partition_model, result.model))
        folds.append((result.model, totals["counts"]))
    return dict(json.loads(_native.summarize_folds(folds, miss_cost)))
