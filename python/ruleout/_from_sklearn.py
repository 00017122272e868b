"""A fitted scikit-learn decision tree as a definition."""

import itertools
import json
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._results import Model
from ._tables import get_array_column_names
from ._warnings import warn

Condition = dict[str, Any]

# A branch that accepts missing values in k columns needs 2^k rules.
_MAX_RULE_COUNT = 20_000


class _ValueRange(NamedTuple):
    """The values of one column that a branch covers: the interval (`low`, `high`], and optionally missing."""

    low: float = -math.inf
    high: float = math.inf
    includes_missing: bool = True


def from_sklearn(
    tree: Any,
    feature_names: Iterable[object] | None = None,
    *,
    positive: object = None,
    label: str = "y",
    missing: bool | None = None,
    rounded: bool = False,
) -> Model:
    """The simplified definition that says yes exactly where a fitted decision tree predicts `positive`.

    A tree rounds its input to 32 bits and routes missing values, even if it was fitted on none. The
    definition does the same, which shows in long thresholds and in `is missing`. For reading, pass
    `missing=False, rounded=True`.

    Args:
        tree: A `DecisionTreeClassifier` or `ExtraTreeClassifier` with one output.
        feature_names: By default those that it was fitted with, or else x0, x1, ...
        positive: The class to define, against all the rest. By default it is the second of two.
        label: The name of the yes/no column, for exports.
        missing: Whether to follow the tree on missing values. By default it does, unless that takes too
            many rules and nothing shows that the tree was fitted on any; then it warns.
        rounded: Use short thresholds, which agree with the tree on columns of type float32.
    """
    check_is_fitted(tree)
    if not hasattr(tree, "tree_") or not hasattr(tree, "classes_") or tree.n_outputs_ != 1:
        raise TypeError(f"expected a decision tree classifier with one output, not {tree!r}")
    classes = tree.classes_.tolist()
    if positive is None and len(classes) <= 2:
        positive = classes[-1]
    if positive not in classes:
        raise ValueError(f"positive= must name one of the classes {classes}")
    if feature_names is None:
        feature_names = getattr(tree, "feature_names_in_", get_array_column_names(tree.n_features_in_))
    names = [str(name).strip() for name in feature_names]
    if not len(names) == len(set(names)) == tree.n_features_in_:
        raise ValueError(f"the tree needs {tree.n_features_in_} different feature names")

    branches = list(_find_positive_branches(tree.tree_, classes.index(positive)))

    def expand_branches(keep_missing: bool) -> list[list[list[list[Condition]]]]:
        return [
            [
                _expand_range(names[column], value_range, keep_missing, rounded)
                for column, value_range in branch.items()
            ]
            for branch in branches
        ]

    alternatives = expand_branches(missing is not False)
    if missing is not False and sum(
        math.prod(map(len, branch)) for branch in alternatives
    ) > _MAX_RULE_COUNT + len(alternatives):
        cause = f"following this tree on missing values takes over {_MAX_RULE_COUNT:,} rules"
        if missing or _was_fitted_on_missing(tree.tree_):
            raise ValueError(f"{cause}; pass missing=False, or limit its depth")
        warn(f"{cause}, so the definition agrees with it only on rows with no missing value")
        alternatives = expand_branches(False)
    rules = [
        list(itertools.chain(*conjunctions))
        for branch in alternatives
        for conjunctions in itertools.product(*branch)
    ]
    return Model(_native.Model.from_definition(json.dumps(rules), names, label, str(positive)))


def _find_positive_branches(nodes: Any, positive: int) -> Iterator[dict[int, _ValueRange]]:
    """Yield the path to each maximal subtree that always predicts `positive`, as a range for each column."""
    left, right = nodes.children_left.tolist(), nodes.children_right.tolist()
    is_positive = (nodes.value[:, 0].argmax(axis=1) == positive).tolist()
    # A node's children come after it.
    for node in reversed(range(nodes.node_count)):
        if left[node] >= 0:
            is_positive[node] = is_positive[left[node]] and is_positive[right[node]]
    stack: list[tuple[int, dict[int, _ValueRange]]] = [(0, {})]
    while stack:
        node, path = stack.pop()
        if is_positive[node]:
            yield path
        elif left[node] >= 0:
            column, threshold = int(nodes.feature[node]), float(nodes.threshold[node])
            low, high, includes_missing = path.get(column, _ValueRange())
            missing_goes_left = bool(nodes.missing_go_to_left[node])
            above = _ValueRange(max(low, threshold), high, includes_missing and not missing_goes_left)
            below = _ValueRange(low, min(high, threshold), includes_missing and missing_goes_left)
            stack += [(right[node], {**path, column: above}), (left[node], {**path, column: below})]


def _was_fitted_on_missing(nodes: Any) -> bool:
    """A split that saw no missing value routes them to its larger child."""
    splits = nodes.children_left >= 0
    sizes = nodes.n_node_samples
    larger_left = sizes[nodes.children_left[splits]] > sizes[nodes.children_right[splits]]
    return bool((nodes.missing_go_to_left[splits] != larger_left).any() or np.isinf(nodes.threshold).any())


def _expand_range(
    column: str, value_range: _ValueRange, keep_missing: bool, rounded: bool
) -> list[list[Condition]]:
    """Return `value_range` in disjunctive normal form."""
    bounds = [
        _build_bound(column, threshold, is_upper, rounded)
        for threshold, is_upper in [(value_range.low, False), (value_range.high, True)]
        if math.isfinite(threshold)
    ]
    numbers = [bounds or [{"column": column, "op": "known"}]] if value_range.low < value_range.high else []
    return numbers + (
        [[{"column": column, "op": "missing"}]] if keep_missing and value_range.includes_missing else []
    )


def _build_bound(column: str, threshold: float, is_upper: bool, rounded: bool) -> Condition:
    """Return the condition on x that equals `float32(x) <= threshold`, or its negation unless `is_upper`."""
    below = np.float32(threshold)
    if float(below) > threshold:
        below = np.nextafter(below, np.float32(-np.inf))
    value, is_inclusive = float(str(below)), True
    if not rounded:
        # Rounding changes at the midpoint to the next float32, and a tie rounds to even.
        value = (float(below) + float(np.nextafter(below, np.float32(np.inf)))) / 2
        is_inclusive = bool(np.float32(value) == below)
    operators = ("<=", ">") if is_inclusive else ("<", ">=")
    return {"column": column, "op": operators[not is_upper], "value": value}
