"""A frame's partitions, and the one way in which all of them are read."""

import copy
import itertools
import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import dask
import numpy as np
import pandas as pd
from dask.dataframe.dispatch import concat
from numpy.typing import NDArray

from .. import _native
from .._options import build_settings, get_option
from .._tables import build_source, flatten_index, is_optional_instance

Frame: TypeAlias = Any
Delayed: TypeAlias = Any

# A type sample holds the leading rows, evenly spaced rows, two rows for each of a column's first values,
# and the rows that the library selects for each form of value.
_LEADING_ROW_COUNT = 100
_STRIDED_ROW_COUNT = 1000
_MAX_SAMPLED_VALUES = 64
_MAX_LABEL_VALUES = 10_000
_FAN_IN = 8
_HASHES_PER_TASK = 2_000_000


@dataclass(frozen=True)
class ReadPlan:
    """The schema, target and options with which every partition is read."""

    schema: str
    summary: dict[str, Any]
    options: dict[str, Any]

    def read(self, frame: Frame) -> _native.Examples:
        target = json.dumps(self.summary)
        return _native.Examples.read_with_schema(
            build_source(frame), build_settings(self.options), self.schema, target
        )


class Partitions:
    """A Dask frame with the statistics of one pass over its partitions.

    Attributes:
        partitions: The partitions, each a lazy pandas frame.
        type_sample: A few labelled rows that show each column's type.
        row_offsets: The number of rows before each partition.
        class_counts: The number of examples by partition and class. With two classes, 1 is positive.
    """

    def __init__(self, frame: Frame, options: Mapping[str, Any], *formulas: str | None) -> None:
        build_settings(options)  # Validate the keywords before the first pass.
        self.partitions: list[Delayed] = list_partitions(frame)
        self.header = reset_index(frame._meta)
        label = None
        if options.get("label_formula") is None:
            label_options = build_settings(
                {keyword: options.get(keyword) for keyword in ("label", "ignore", "weight")}
            )
            label = _get_summary(_native.Examples(build_source(self.header), label_options))["label"]

        surveys = [dask.delayed(_survey_partition, nout=3)(partition, label) for partition in self.partitions]
        type_samples, sizes, labels = zip(*surveys, strict=True)
        type_sample = reduce_tree(
            lambda *frames: _select_type_sample(concatenate_frames(frames), label), type_samples
        )
        self.type_sample, sizes, labels = dask.compute(type_sample, sizes, labels)
        self.row_offsets = [0, *itertools.accumulate(sizes)][:-1]

        examples = self._infer_types(options, formulas)
        left_out = [entry["column"] for entry in _get_summary(examples)["left_out"]]
        if kept := self._find_non_unique_columns(left_out, label, sum(sizes)):
            options = {**options, "use": [*(get_option(options, "use") or ()), *kept]}
            examples = self._infer_types(options, formulas)
        summary = _get_summary(examples)

        # The knowledge is in the schema, and its file may not be on the workers.
        self.read_plan = ReadPlan(examples.serialize_schema(), summary, {**options, "knowledge": None})

        if label is None or "weight" in summary or not summary.keys() & {"positive", "classes"}:
            counts, weights = zip(*self.map(_count_classes), strict=True)
        else:
            values = _get_column(self.type_sample, label)
            class_values = [
                {*values.iloc[np.array(examples.get_row_numbers(index), int) - 1]}
                for index in range(len(summary.get("classes", ())) or 2)
            ]
            counts = weights = tuple(
                [sum(partition[value] for value in values) for values in class_values] for partition in labels
            )
        self.class_counts: NDArray[np.int64] = np.array(counts, np.int64)
        class_weights = np.sum(weights, axis=0, dtype=float).tolist()
        if options.get("positive") is None and "negative" in summary and all(class_weights):
            # The minority class depends on the counts of the whole table.
            value_counts = list(zip((summary["negative"], summary["positive"]), class_weights, strict=True))
            if _native.choose_classes(summary["label"], value_counts)[0] == summary["negative"]:
                summary.update(positive=summary["negative"], negative=summary["positive"])
                self.class_counts = self.class_counts[:, ::-1]

    def _infer_types(self, options: Mapping[str, Any], formulas: Sequence[str | None]) -> _native.Examples:
        try:
            return _native.Examples(build_source(self.type_sample), build_settings(options), *formulas)
        except ValueError as error:
            # The type sample's row numbers would mislead.
            raise ValueError(
                re.sub(r"^row \d+: (row \d+ )?", lambda offset: "a row " * bool(offset[1]), str(error))
            ) from None

    def defer(self, index: int, task: Callable[..., Any], *arguments: Any) -> Delayed:
        """Return the delayed call `task(frame, examples, *arguments)` on partition `index`."""
        return dask.delayed(_run_on_partition)(
            self.partitions[index], index, self.read_plan, task, *arguments
        )

    def map(self, task: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Compute `task(frame, examples, row_offset, *arguments)` on every partition."""
        tasks = (
            self.defer(index, task, row_offset, *arguments)
            for index, row_offset in enumerate(self.row_offsets)
        )
        return list(dask.compute(*tasks))

    def split(self, fold: int, fold_count: int) -> tuple["Partitions", "Partitions"]:
        """The rows outside a random fold, and those in it. Both keep the counts of the whole."""
        outside, inside = copy.copy(self), copy.copy(self)
        for side in outside, inside:
            side.partitions = [
                dask.delayed(_select_fold)(partition, row_offset, fold, fold_count, side is inside)
                for partition, row_offset in zip(self.partitions, self.row_offsets, strict=True)
            ]
        return outside, inside

    def _find_non_unique_columns(self, columns: list[str], label: str | None, rows: int) -> list[str]:
        """Return those of `columns` that have a missing or duplicate value, and so are not identifiers."""
        columns = [column for column in columns if not column.startswith("__index_level_")]
        if not columns:
            return []
        bucket_count = 1 + rows * len(columns) // _HASHES_PER_TASK
        hashes = [
            dask.delayed(_hash_columns, nout=bucket_count)(partition, columns, label, bucket_count)
            for partition in self.partitions
        ]
        found = dask.compute(
            *(dask.delayed(_find_duplicate_columns)(*bucket) for bucket in zip(*hashes, strict=True))
        )
        return [column for column in columns if any(column in repeats for repeats in found)]


def list_partitions(frame: Frame) -> list[Delayed]:
    """The partitions of `frame`, each a lazy pandas frame."""
    if not is_optional_instance(frame, "dask.dataframe", "DataFrame"):
        raise TypeError(f"expected a Dask data frame, not {type(frame).__name__}")
    return list(frame.to_delayed())


def _count_classes(_: Frame, examples: _native.Examples, row_offset: int) -> tuple[list[int], list[float]]:
    return examples.count_classes()


def _find_labelled_rows(frame: Frame, label: str | None) -> Any:
    """A mask of the rows with a label. With a label formula, `label` is None and every row has one."""
    return np.ones(len(frame), bool) if label is None else _get_column(frame, label).notna().to_numpy()


def _get_summary(examples: _native.Examples) -> dict[str, Any]:
    return dict(json.loads(examples.serialize_summary()))


def reset_index(frame: Frame) -> Frame:
    """Return `frame` with its index moved to columns."""
    return flatten_index(frame).reset_index(drop=True)


def _get_column(frame: Frame, name: str) -> Any:
    """The column that the library calls by this name."""
    names = [
        str(column_name).strip() or f"column{position}"
        for position, column_name in enumerate(frame.columns, 1)
    ]
    return frame.iloc[:, names.index(name)]


def concatenate_frames(frames: Sequence[Frame]) -> Frame:
    """Concatenate `frames`. Empty frames are dropped, so that they do not affect the dtypes."""
    non_empty = [frame for frame in frames if len(frame)] or list(frames[:1])
    return concat(non_empty, uniform=True, ignore_index=True).reset_index(drop=True)


def reduce_tree(combine: Callable[..., Any], items: Sequence[Delayed]) -> Delayed:
    """Reduce `items` in order, `_FAN_IN` at a time."""
    while len(items) > 1:
        items = [
            dask.delayed(combine)(*items[offset : offset + _FAN_IN])
            for offset in range(0, len(items), _FAN_IN)
        ]
    return items[0]


def _run_on_partition(
    frame: Frame, index: int, read_plan: ReadPlan, task: Callable[..., Any], *arguments: Any
) -> Any:
    frame = reset_index(frame)
    try:
        examples = read_plan.read(frame)
    except ValueError as error:
        raise ValueError(f"partition {index}: {error}") from None
    return task(frame, examples, *arguments)


def _select_fold(frame: Frame, row_offset: int, fold: int, fold_count: int, inside: bool) -> Frame:
    positions = row_offset + np.random.default_rng([row_offset, fold_count]).permutation(len(frame))
    return frame[(positions % fold_count == fold) == inside]


def _survey_partition(frame: Frame, label: str | None) -> tuple[Frame, int, Counter[Any]]:
    """Return a partition's type sample, row count and label counts."""
    frame = reset_index(frame)
    counts = (
        {} if label is None else _get_column(frame, label).value_counts().head(_MAX_LABEL_VALUES).to_dict()
    )
    return _select_type_sample(frame, label), len(frame), Counter(counts)


def _select_type_sample(frame: Frame, label: str | None) -> Frame:
    """Select enough labelled rows to show each column's values, missing values and duplicates."""
    label_name = None if label is None else _get_column(frame, label).name
    frame = frame[_find_labelled_rows(frame, label)]
    kept = np.arange(len(frame)) < _LEADING_ROW_COUNT
    kept[:: 1 + len(frame) // _STRIDED_ROW_COUNT] = True
    kept[_native.Examples.find_type_witnesses(build_source(frame))] = True
    for name, column in frame.items():
        if column.dtype.kind in "iufMm" and name != label_name and len(frame):
            # Numbers and times have a type already.
            is_missing = column.isna().to_numpy()
            kept[[is_missing.argmin(), is_missing.argmax()]] = True
            continue
        try:
            codes = pd.factorize(column)[0]
        except (TypeError, NotImplementedError):
            codes = pd.factorize(column.astype(str))[0]
        # Values are coded in the order in which they first occur, and a missing value is -1.
        is_repeat = codes <= np.maximum.accumulate(np.append(-1, codes))[:-1]
        is_early = codes < (_MAX_LABEL_VALUES if name == label_name else _MAX_SAMPLED_VALUES)
        kept |= is_early & ~is_repeat
        repeats = np.flatnonzero(is_early & is_repeat)
        kept[repeats[~pd.Index(codes[repeats]).duplicated()]] = True
    return frame[kept]


def _hash_columns(
    frame: Frame, columns: list[str], label: str | None, bucket_count: int
) -> list[dict[str, Any]]:
    """Hash each column's labelled cells into buckets. A missing value counts as a duplicate."""
    frame = reset_index(frame)
    is_labelled = _find_labelled_rows(frame, label)
    hashes = {}
    for name in columns:
        cells = _get_column(frame, name)[is_labelled]
        hashes[name] = pd.util.hash_pandas_object(cells, index=False, categorize=False).to_numpy()
        if cells.hasnans:
            hashes[name] = np.zeros(2, np.uint64)
    return [
        {
            name: column_hashes[column_hashes % bucket_count == offset]
            for name, column_hashes in hashes.items()
        }
        for offset in range(bucket_count)
    ]


def _find_duplicate_columns(*partitions: dict[str, Any]) -> set[str]:
    ordered = (
        (name, np.sort(np.concatenate([partition[name] for partition in partitions])))
        for name in partitions[0]
    )
    return {name for name, hashes in ordered if (hashes[1:] == hashes[:-1]).any()}
