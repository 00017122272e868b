"""`space`, `check`, `learn` and `scorecard` on a Dask data frame, which is never gathered in one place.

They run on the current Dask scheduler, and go through the frame several times. Rows are numbered from 1
across all partitions, which share one choice of label, yes value, columns and types.
"""

from ._check import check
from ._learn import learn
from ._scorecard import scorecard
from ._space import space

__all__ = ["check", "learn", "scorecard", "space"]
