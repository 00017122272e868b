"""`scorecard` as scikit-learn estimators."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from . import _native
from ._estimator import TableEstimator
from ._options import FilePath, Names, build_settings, check_integer, get_option
from ._scorecard import Scorecard
from ._tables import build_source


class _ScorecardEstimator(TableEstimator):
    """The parameters are the keywords of `ruleout.scorecard`.

    Attributes:
        intercept_: The score of a row that no term covers.
        terms_: Each rule, as a dict with its `formula` and `weight`.
        result_: The whole result of `scorecard`, which exports, saves and shows the report.
    """

    def __init__(
        self,
        *,
        conditions: str | Iterable[str] | None = None,
        max_rules: int | None = None,
        max_conditions: int | None = None,
        size: int | None = None,
        min_rows: int = 0,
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
        self.conditions = conditions
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.size = size
        self.min_rows = min_rows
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

    def _fit_scorecard(self, X: Any, label: str, labels: NDArray[Any], weights: Any, **options: Any) -> Self:
        table, table_options = self._build_training_table(X, label, labels, weights)
        options = {**self.get_params(), **table_options, **options}
        size, min_rows = options.pop("size"), check_integer("min_rows", options.pop("min_rows"))
        examples = _native.Examples(build_source(table), build_settings(options))
        # The library reads a label of two numbers as classes.
        examples = examples if "positive" in options else examples.to_numeric_label()
        max_size = None if size is None else check_integer("size", size)
        self.result_ = Scorecard(examples.learn_scorecard(max_size, min_rows, False))
        self.intercept_, self.terms_ = self.result_.intercept, self.result_.terms
        return self

    def _predict_values(self, X: Any) -> NDArray[np.float64]:
        return np.frombuffer(self._predict_natively(X).get_values(), dtype=np.float64).copy()


class ScorecardClassifier(ClassifierMixin, _ScorecardEstimator):  # type: ignore[misc]
    """A two-class estimator whose rules each add a weight to the log odds of `classes_[1]`.

    It takes text, numbers, dates and missing values as they are. After `fit`, `intercept_` and `terms_` hold
    the model, and `result_` is the whole result of `ruleout.scorecard`, whose keywords are the parameters.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the scorecard. A row counts as `sample_weight` rows."""
        X, label, y, weights = self._validate_training_data(X, y, sample_weight)
        self.classes_, codes = self._encode_labels(y)
        if len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported, and y has {len(self.classes_)} classes. "
                "RuleClassifier takes any number."
            )
        return self._fit_scorecard(X, label, codes == 1, weights, positive="true")

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each of `classes_`."""
        probabilities = self._predict_values(X)
        if len(self.classes_) == 1:
            return np.ones((len(probabilities), 1))
        return np.column_stack([1 - probabilities, probabilities])

    def predict(self, X: Any) -> NDArray[Any]:
        """The more probable class of each row."""
        class_indices = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[class_indices])


class ScorecardRegressor(RegressorMixin, _ScorecardEstimator):  # type: ignore[misc]
    """A regressor whose rules each add a weight to the prediction.

    It takes text, numbers, dates and missing values as they are. After `fit`, `intercept_` and `terms_` hold
    the model, and `result_` is the whole result of `ruleout.scorecard`, whose keywords are the parameters.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the scorecard. A row counts as `sample_weight` rows."""
        X, label, y, weights = self._validate_training_data(X, y, sample_weight)
        numeric = [*(get_option(self.get_params(), "numeric") or ()), label]
        return self._fit_scorecard(X, label, y.astype(np.float64), weights, numeric=numeric)

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The predicted number for each row."""
        return self._predict_values(X)
