"""The version space of a Dask frame."""

import json
from typing import Unpack

from .. import _native
from .._options import SearchOptions, build_settings
from .._space import Space
from ._partitions import Frame, Partitions, reduce_tree


def space(frame: Frame, **options: Unpack[SearchOptions]) -> Space:
    """Build a space for each partition and merge them. The result is that of `ruleout.space` on the whole.

    Args:
        frame: A Dask data frame.
        options: `label`, `positive`, `conditions` and the rest of `SearchOptions`.
    """
    table = Partitions(frame, options)
    # A space with no positive example must store all its negatives. So such partitions are never merged
    # with each other, but one at a time into the nearest space that has a positive example.
    positive_partitions = [index for index, count in enumerate(table.class_counts[:, 1]) if count] or [0]
    groups = []
    for first_index, end in zip(
        positive_partitions, [*positive_partitions[1:], len(table.partitions)], strict=True
    ):
        group = table.defer(first_index, _merge_partition, [], [])
        for index in range(first_index - 1, -1, -1) if first_index == positive_partitions[0] else ():
            group = table.defer(index, _merge_partition, [], [group])
        for index in range(first_index + 1, end):
            group = table.defer(index, _merge_partition, [group], [])
        groups.append(group)
    # A merged space reports the ignored columns of its first input.
    empty_space = json.loads(table.read_plan.read(table.type_sample.iloc[:0]).build_space().to_json())
    empty_space["summary"].update({key: table.read_plan.summary[key] for key in ("ignored", "left_out")})
    merged = reduce_tree(_merge_spaces, groups).compute()
    limits = build_settings({keyword: options.get(keyword) for keyword in ("max_rules", "max_conditions")})
    return Space(_native.build_space([_native.Model(json.dumps(empty_space)), merged], limits), options)


def _merge_partition(
    _: Frame, examples: _native.Examples, before: list[_native.Model], after: list[_native.Model]
) -> _native.Model:
    return _merge_spaces(*before, examples.build_space(), *after)


def _merge_spaces(*spaces: _native.Model) -> _native.Model:
    return _native.build_space(list(spaces), build_settings({}))
