"""A stratified sample of a frame, which grows by the rows that a model gets wrong."""

import json
from dataclasses import replace
from typing import Any

import dask
import numpy as np
from numpy.typing import NDArray

from .. import _native
from ._check import check_partition_model
from ._partitions import Frame, Partitions, concatenate_frames

# The minimum fraction of the first sample for the minority class, and for each round's misclassified rows.
_MIN_MINORITY_FRACTION = 0.1


class Sample:
    """A stratified sample of a table, in table order.

    Attributes:
        rates: The probability with which a row of each class is in the first sample.
        row_numbers: The number in the whole table of each sampled row.
        first_examples: The first sample. Code lengths depend on the sample, so every round is compared on it.
    """

    def __init__(self, table: Partitions, row_count: int) -> None:
        self.table, self._rows_per_round = table, int(_MIN_MINORITY_FRACTION * row_count)
        class_totals = table.class_counts.sum(axis=0).tolist()
        class_quota = 2 * self._rows_per_round / len(class_totals)
        self.rates: list[float] = [
            min(1.0, max(row_count / max(sum(class_totals), 1), class_quota / max(total, 1)))
            for total in class_totals
        ]
        self._frame: Frame = table.type_sample.iloc[:0]
        self.row_numbers: NDArray[np.int64] = np.empty(0, np.int64)
        self._add_rows(table.map(_sample_partition, self.rates))
        self._first_sample = self._frame, self.row_numbers
        self.first_examples = self.read_examples(None)

    def reset(self) -> None:
        """Remove the misclassified rows that were added."""
        self._frame, self.row_numbers = self._first_sample

    def _add_rows(self, partitions: list[tuple[Frame, NDArray[np.int64]]]) -> None:
        row_numbers = np.concatenate([self.row_numbers, *(row_numbers for _, row_numbers in partitions)])
        self.row_numbers, order = np.unique(row_numbers, return_index=True)
        frame = concatenate_frames([self._frame, *(rows for rows, _ in partitions)])
        self._frame = frame.iloc[order].reset_index(drop=True)

    def read_examples(self, time_limit: float | None) -> _native.Examples:
        read_plan = self.table.read_plan
        return replace(read_plan, options={**read_plan.options, "time_limit": time_limit}).read(self._frame)

    def evaluate(
        self, model: _native.Model, alternatives: list[Any]
    ) -> tuple[list[dict[str, Any]], list[list[int]]]:
        """Check `model` on every partition, and add some misclassified rows to the sample.

        Returns each partition's result, and the false positives and negatives of each of `alternatives`.
        """
        table = self.table
        quota = -(-self._rows_per_round // int(table.class_counts.any(axis=1).sum()))
        sampled_numbers = np.split(
            self.row_numbers, np.searchsorted(self.row_numbers, table.row_offsets[1:], side="right")
        )
        tasks = (
            table.defer(
                index,
                _evaluate_partition,
                row_offset,
                model,
                json.dumps(alternatives),
                sampled_numbers[index],
                quota,
            )
            for index, row_offset in enumerate(table.row_offsets)
        )
        checks, errors, misclassified = zip(*dask.compute(*tasks), strict=True)
        self._add_rows(list(misclassified))
        return list(checks), np.sum(errors, axis=0, dtype=np.int64).reshape(-1, 2).tolist()


def _sample_partition(
    frame: Frame, examples: _native.Examples, row_offset: int, rates: list[float]
) -> tuple[Frame, NDArray[np.int64]]:
    """Draw a partition's part of the first sample. `rates` has the sampling rate of each class."""
    draws = np.random.default_rng(row_offset).random(len(frame))
    rows_by_class = [np.array(examples.get_row_numbers(index), np.int64) - 1 for index in range(len(rates))]
    rows = np.concatenate(
        [class_rows[draws[class_rows] < rate] for class_rows, rate in zip(rows_by_class, rates, strict=True)]
    )
    return frame.iloc[rows], row_offset + 1 + rows


def _evaluate_partition(
    frame: Frame,
    examples: _native.Examples,
    row_offset: int,
    model: _native.Model,
    alternatives: str,
    sampled_numbers: NDArray[np.int64],
    quota: int,
) -> tuple[dict[str, Any], list[tuple[int, int]], tuple[Frame, NDArray[np.int64]]]:
    """Evaluate `model` and `alternatives`, and pick misclassified rows that the sample lacks."""
    checked = check_partition_model(frame, examples, row_offset, model)
    misclassified = np.setdiff1d(np.array(checked["misclassified_rows"], np.int64), sampled_numbers)
    misclassified = np.random.default_rng(row_offset).permutation(misclassified)[:quota]
    return (
        checked,
        examples.count_errors(alternatives),
        (frame.iloc[misclassified - row_offset - 1], misclassified),
    )
