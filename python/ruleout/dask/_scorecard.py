"""A scorecard whose rules come from a sample, and whose weights come from all partitions."""

import json
import math
from typing import Unpack

from .._options import ReadOptions, SearchOptions, check_integer, get_option
from .._scorecard import Scorecard
from ._check import count_patterns
from ._partitions import Frame, Partitions
from ._sample import Sample


def scorecard(
    frame: Frame,
    *,
    size: int | None = None,
    min_rows: int = 0,
    sample_rows: int = 50_000,
    **options: Unpack[SearchOptions],
) -> Scorecard:
    """Learn weighted rules. Only the sample, and label sums for each combination of rules, are gathered.

    Args:
        frame: A Dask data frame.
        size: Use up to this many conditions in all. By default, as many as the data supports.
        min_rows: The minimum number of rows that a rule covers, as estimated from the sample.
        sample_rows: The rows from which the rules are chosen.
        options: `label`, `positive`, `weight`, `max_rules` and the rest of `SearchOptions`.
    """
    max_size = None if size is None else check_integer("size", size)
    table = Partitions(frame, options)
    sample = Sample(table, check_integer("sample_rows", sample_rows, 10))
    sampled_min_rows = math.ceil(check_integer("min_rows", min_rows) * max(sample.rates))
    examples = sample.read_examples(get_option(options, "time_limit"))
    result = examples.learn_scorecard(max_size, sampled_min_rows, False)
    read_options = {key: value for key, value in options.items() if key in ReadOptions.__annotations__}
    summary, counts = count_patterns(frame, result.model, read_options)
    summary |= {key: table.read_plan.summary[key] for key in ("ignored", "left_out")}
    return Scorecard(result.with_patterns(counts, json.dumps(summary)))
