"""What the scikit-learn estimators share: validating `X` and `y`, and converting them to a table."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse  # type: ignore[import-untyped]
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from . import _native
from ._options import build_settings
from ._tables import Table, build_source, get_array_column_names, is_optional_instance


class TableEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator that takes text, numbers, dates, missing values and sparse matrices as they are."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _validate_training_data(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Any, str, NDArray[Any], NDArray[np.float64] | None]:
        """Return `X`, an unused name for the label, `y` and the weights. Set `_column_names`."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        X = self._validate_features(X, reset=True)
        label = str(getattr(y, "name", None) or "y")
        y = column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        if y.dtype.kind == "f" and not np.isfinite(y).all():
            raise ValueError("y contains NaN or infinity")
        weights = (
            None
            if sample_weight is None
            else _check_sample_weight(sample_weight, y, ensure_non_negative=True)
        )
        frame_names = (
            X.column_names if is_optional_instance(X, "pyarrow", "Table") else getattr(X, "columns", None)
        )
        self._column_names = (
            get_array_column_names(X.shape[1]) if frame_names is None else list(map(str, frame_names))
        )
        return X, _choose_unused_name(label, self._column_names), y, weights

    def _encode_labels(self, y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """Return the sorted classes, and the index of each label among them."""
        check_classification_targets(y)
        return np.unique(y, return_inverse=True)

    def _build_training_table(
        self, X: Any, label: str, labels: NDArray[Any], weights: NDArray[np.float64] | None
    ) -> tuple[Table, dict[str, Any]]:
        """Return `X` with `labels` and `weights` as further columns, and the keywords that name those."""
        extra_columns, options = {label: labels}, {"label": label}
        if weights is not None:
            options["weight"] = _choose_unused_name("sample_weight", [*self._column_names, label])
            extra_columns[options["weight"]] = weights
        return _build_table(X, self._column_names, extra_columns), options

    def _validate_features(self, X: Any, *, reset: bool) -> Any:
        is_frame = (
            is_optional_instance(X, "pandas", "DataFrame")
            or is_optional_instance(X, "polars", "DataFrame")
            or is_optional_instance(X, "pyarrow", "Table")
        )
        if is_frame:
            return validate_data(self, X, reset=reset, skip_check_array=True)
        # NumPy would turn the numbers and missing values of a mixed list into text.
        X = np.array(X, dtype=object) if isinstance(X, list) else X
        return validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False, accept_sparse="csc")

    def _predict_natively(self, X: Any) -> _native.Predictions:
        check_is_fitted(self)
        X, names, model = self._validate_features(X, reset=False), self._column_names, self.result_._model
        if issparse(X):
            input_names = set(model.list_input_columns())
            used_indices = [index for index, name in enumerate(names) if name.strip() in input_names] or [0]
            X, names = X[:, used_indices], [names[index] for index in used_indices]
        predicted: _native.Predictions = model.predict(
            build_source(_build_table(X, names, {})), build_settings({"threads": self.threads})
        )
        return predicted


def _choose_unused_name(name: str, used_names: list[str]) -> str:
    folded_names = {used.strip().lower() for used in used_names}
    while name.strip().lower() in folded_names:
        name += "_"
    return name


class _SparseColumns(Mapping[str, NDArray[Any]]):
    """The columns of a CSC matrix, each made dense only while it is read, followed by `extra_columns`."""

    def __init__(self, matrix: Any, names: list[str], extra_columns: dict[str, NDArray[Any]]) -> None:
        self._matrix, self._extra_columns = matrix, extra_columns
        self._indices = {name: index for index, name in enumerate(names)}

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name in self._extra_columns:
            return self._extra_columns[name]
        matrix, index = self._matrix, self._indices[name]
        entries = slice(matrix.indptr[index], matrix.indptr[index + 1])
        column = np.zeros(matrix.shape[0], matrix.dtype)
        # A matrix may store several entries for one cell, which add up.
        np.add.at(column, matrix.indices[entries], matrix.data[entries])
        return column

    def __iter__(self) -> Iterator[str]:
        return iter([*self._indices, *self._extra_columns])

    def __len__(self) -> int:
        return len(self._indices) + len(self._extra_columns)


def _build_table(X: Any, names: list[str], extra_columns: dict[str, NDArray[Any]]) -> Table:
    """Return the columns of `X` renamed to `names`, followed by `extra_columns`."""
    if is_optional_instance(X, "pandas", "DataFrame"):
        return X.set_axis(names, axis=1).reset_index(drop=True).assign(**extra_columns)
    if is_optional_instance(X, "polars", "DataFrame"):
        import polars

        X = X.rename(dict(zip(X.columns, names, strict=True)))
        return X.with_columns(polars.Series(name, values.tolist()) for name, values in extra_columns.items())
    if is_optional_instance(X, "pyarrow", "Table"):
        X = X.rename_columns(names)
        for name, values in extra_columns.items():
            X = X.append_column(name, [values])
        return X
    if issparse(X):
        return _SparseColumns(X, names, extra_columns)
    return {**dict(zip(names, X.T, strict=True)), **extra_columns}
