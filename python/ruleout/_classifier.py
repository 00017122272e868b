"""`learn` as a scikit-learn estimator."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from . import _native
from ._estimator import TableEstimator
from ._methods import learn
from ._options import FilePath, Names, get_option


class RuleClassifier(ClassifierMixin, TableEstimator):  # type: ignore[misc]
    """An estimator whose model is a short list of rules, each with its class probabilities.

    It takes text, numbers, dates and missing values as they are, so it needs no encoder, scaler or imputer.
    An array's columns are called x0, x1, ... The parameters are the keywords of `ruleout.learn`.

    Attributes:
        classes_: The class labels, sorted.
        positive_: With two classes, the one that the formula describes.
        formula_: The definition as text or, with more classes, the whole list.
        definition_: The rules of the positive class or, with more classes, all but the default rule.
        rule_list_: Every rule, as a dict of `conditions`, `formula`, `prediction`, `rows` and `counts`.
        result_: The whole result of `learn`, which exports, saves and shows the report.
    """

    def __init__(
        self,
        *,
        positive: object = None,
        conditions: str | Iterable[str] | None = None,
        max_rules: int | None = None,
        max_conditions: int | None = None,
        size: int | None = None,
        min_rows: int = 0,
        exact: bool = False,
        miss_cost: float = 1.0,
        ignore: Names | None = None,
        use: Names | None = None,
        nominal: Names | None = None,
        numeric: Names | None = None,
        versions: Names | None = None,
        blank: object = None,
        decimal: str | None = None,
        day_first: bool | None = None,
        knowledge: FilePath | Mapping[str, Any] | None = None,
        threads: int | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.positive = positive
        self.conditions = conditions
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.size = size
        self.min_rows = min_rows
        self.exact = exact
        self.miss_cost = miss_cost
        self.ignore = ignore
        self.use = use
        self.nominal = nominal
        self.numeric = numeric
        self.versions = versions
        self.blank = blank
        self.decimal = decimal
        self.day_first = day_first
        self.knowledge = knowledge
        self.threads = threads
        self.time_limit = time_limit

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the rule list. A row counts as `sample_weight` rows."""
        X, label, y, weights = self._validate_training_data(X, y, sample_weight)
        self.classes_, codes = self._encode_labels(y)
        class_names, options = self._encode_classes(label, np.bincount(codes, weights).tolist())
        table, table_options = self._build_training_table(
            X, label, np.array(class_names, dtype=object)[codes], weights
        )
        self.result_ = learn(table, **{**self.get_params(), **options, **table_options})
        self.formula_, self.definition_ = self.result_.formula, self.result_.definition
        self.rule_list_ = self.result_.rule_list
        return self

    def _encode_classes(self, label: str, counts: list[float]) -> tuple[list[str], dict[str, Any]]:
        """Return the class names and the keywords of `learn`. Set `_class_indices` and `positive_`."""
        classes, class_names = self.classes_.tolist(), [str(name) for name in self.classes_]
        # The library would read "?" as a missing value, and merge "Ab" with "ab".
        indices = _find_class_indices(label, class_names, counts)
        if indices is None:
            class_names = [f"class {index}" for index in range(len(classes))]
            indices = _find_class_indices(label, class_names, counts)
        if indices is None:
            raise ValueError(f"y has {len(classes)} classes, which is above the limit")
        if len(classes) > 2:
            if self.positive is not None:
                raise ValueError(
                    f"positive needs two classes, and y has {len(classes)}: fit on y == positive"
                )
            self._class_indices, self.positive_ = indices, None
            return class_names, {"nominal": [*(get_option(self.get_params(), "nominal") or ()), label]}
        if self.positive is not None:
            if self.positive not in classes and len(classes) == 2:
                raise ValueError(f"positive={self.positive!r} is not one of the classes {classes}")
            indices = [int(value == self.positive) for value in classes]
        self._class_indices = indices
        if 1 not in indices:
            self.positive_ = self.positive
            return class_names, {"positive": f"not {class_names[0]}"}
        self.positive_ = self.classes_[indices.index(1)]
        return class_names, {"positive": class_names[indices.index(1)]}

    def _predict_rules(self, X: Any) -> tuple[NDArray[np.int32], list[int], list[list[float]]]:
        """Return each row's rule (-1 for the default rule), and each rule's class and probabilities."""
        predicted = self._predict_natively(X)
        return np.frombuffer(predicted.get_fired_rules(), dtype=np.int32), *predicted.get_rule_outputs()

    def apply(self, X: Any) -> NDArray[np.int32]:
        """For each row, the index in `definition_` of the first rule that covers it, or -1."""
        rules = self._predict_rules(X)[0]
        return np.where(rules < len(self.definition_), rules, np.int32(-1))

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row or, with `miss_cost`, the one with the least expected cost."""
        rules, rule_classes, _ = self._predict_rules(X)
        positions = {index: position for position, index in enumerate(self._class_indices)}
        return np.asarray(self.classes_[[positions.get(index, 0) for index in rule_classes]][rules])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The smoothed class frequencies in the training rows of each row's rule, whatever `miss_cost` is."""
        rules, _, rule_probabilities = self._predict_rules(X)
        probabilities = np.array(rule_probabilities)[:, self._class_indices]
        return np.asarray((probabilities / probabilities.sum(axis=1, keepdims=True))[rules])


def _find_class_indices(label: str, class_names: list[str], counts: list[float]) -> list[int] | None:
    """The library's index for each of `class_names`, or None unless it reads each as a class of its own."""
    try:
        _, indices = _native.choose_classes(label, list(zip(class_names, counts, strict=True)))
    except ValueError:
        return None
    known_indices = [index for index in indices if index is not None]
    return known_indices if len(set(known_indices)) == len(class_names) else None
