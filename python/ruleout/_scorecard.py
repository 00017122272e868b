"""Weighted rules."""

from typing import Any, Literal, Unpack

from . import _native
from ._options import SearchOptions, build_settings, check_integer
from ._results import Result
from ._tables import Table, build_source


class Scorecard(Result):
    """The result of `scorecard`. A row's score is `intercept` plus the weight of each term that covers it."""

    link: Literal["logit", "identity"]
    """Whether the score is the log odds of yes, or the predicted number."""
    intercept: float
    """The score of a row that no term covers."""
    terms: list[dict[str, Any]]
    """Strongest first: `conditions`, `formula`, `weight`, `standard_error`, `rows` and `mean`."""
    size: int
    """The number of conditions in all terms."""
    supported: bool
    """False if no rule's effect is larger than chance could explain."""
    metrics: dict[str, Any]
    """The fit to the training rows."""
    validation: dict[str, Any] | None
    """With `validate`, the `metrics` on held-out rows."""
    stopped: str | None
    """Why the search was cut short, if it was."""


def scorecard(
    table: Table,
    *,
    size: int | None = None,
    min_rows: int = 0,
    validate: bool = False,
    **options: Unpack[SearchOptions],
) -> Scorecard:
    """Learn rules that each add a weight to the log odds of a two-class label, or to a numeric label.

    Args:
        table: A path, a data frame, a dict of columns, a list of dicts or an array.
        size: Use up to this many conditions in all. By default, as many as the data supports.
        min_rows: The minimum number of rows that a rule covers.
        validate: Also measure the metrics on held-out rows.
        options: `label`, `positive`, `weight`, `max_rules` and the rest of `SearchOptions`.
    """
    max_size = None if size is None else check_integer("size", size)
    examples = _native.Examples(build_source(table), build_settings(options))
    return Scorecard(examples.learn_scorecard(max_size, check_integer("min_rows", min_rows), validate))
