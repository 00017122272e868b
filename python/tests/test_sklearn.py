"""The estimator, and trees as definitions."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import ruleout
from ruleout import RuleClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier
from sklearn.utils.estimator_checks import check_estimator


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_check_estimator() -> None:
    check_estimator(RuleClassifier())


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_gives_the_formula_of_learn(members: Path, frame: Any) -> None:
    columns = pl.read_csv(members).to_dict(as_series=False)
    y = np.array(columns.pop("eligible"))
    fitted = pickle.loads(pickle.dumps(RuleClassifier().fit(frame(columns), y)))
    learned = ruleout.learn(members)
    assert (fitted.formula_, fitted.positive_) == (learned.formula, "yes")
    assert fitted.predict(frame(columns)).tolist() == learned.predict(members)


def test_a_grid_search_over_a_pipeline(members: Path) -> None:
    frame = pd.read_csv(members)
    X, y = frame[["age", "tenure", "income"]].to_numpy(), (frame.age >= 65) | (frame.tenure < 3)
    pipeline = make_pipeline(SimpleImputer(), RuleClassifier())
    search = GridSearchCV(pipeline, {"ruleclassifier__max_rules": [1, 2]}, cv=3, scoring="roc_auc").fit(X, y)
    assert search.best_score_ == 1
    assert search.best_estimator_[-1].formula_ in ("x0 >= 65 or x1 < 3", "x0 >= 65 or x1 <= 2")


@pytest.mark.parametrize(
    ("common", "rare", "positive"),
    [
        (1, 0, 1),
        ("ham", "spam", "spam"),
        ("well", "ill", "ill"),
        ("Ab", "ab", "ab"),
        ("?", "", ""),
        (3.0, 2.0, 2.0),
    ],
)
def test_any_two_classes(common: object, rare: object, positive: object) -> None:
    X, y = [[row] for row in range(9)], [rare] * 3 + [common] * 6
    fitted = RuleClassifier().fit(X, y)
    assert (fitted.predict(X).tolist(), fitted.positive_) == (y, positive)
    assert RuleClassifier(positive=rare).fit(X, y).apply(X).tolist() == [0] * 3 + [-1] * 6
    assert RuleClassifier().fit(X, [common] * 9).predict(X).tolist() == [common] * 9


@pytest.mark.parametrize("seed", range(8))
def test_a_definition_agrees_with_its_tree_at_every_edge(seed: int) -> None:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(150, 3)) * [1, 1e6, 1e-3]
    y = (X[:, 0] * X[:, 1] > 0).astype(int) + (X[:, 2] > 1e-3)
    if seed % 2:
        X[rng.random(X.shape) < 0.15] = np.nan
        y[np.isnan(X[:, 2])] = 1
    tree = (DecisionTreeClassifier if seed < 6 else ExtraTreeClassifier)(max_depth=5, random_state=0).fit(
        X, y
    )

    def get_boundary_values(column: int) -> Any:
        split_points = tree.tree_.threshold[
            (tree.tree_.feature == column) & np.isfinite(tree.tree_.threshold)
        ]
        near = split_points.astype(np.float32)
        ties = [(near.astype(float) + np.nextafter(near, np.float32(side))) / 2 for side in (-np.inf, np.inf)]
        points = np.concatenate([split_points, near, *ties, X[:10, column]])
        return np.concatenate(
            [points, np.nextafter(points, np.inf), np.nextafter(points, -np.inf), [np.nan] * 30]
        )

    probes = np.column_stack([rng.choice(get_boundary_values(column), 20_000) for column in range(3)])
    expected = np.where(tree.predict(probes) == 1, "yes", "no").tolist()
    assert ruleout.from_sklearn(tree, positive=1).predict(probes) == expected
    assert ruleout.from_sklearn(tree, positive=1, rounded=True).predict(probes.astype(np.float32)) == expected


def test_a_definition_is_shorter_than_its_tree() -> None:
    grid = pd.DataFrame([(a, b) for a in range(10) for b in range(10)], columns=["a", "b"])
    tree = DecisionTreeClassifier().fit(grid, (grid.a > 6) | (grid.b > 7))
    assert sorted(map(str, ruleout.from_sklearn(tree, rounded=True).definition)) == ["a > 6.5", "b > 7.5"]
    with pytest.raises(TypeError, match="decision tree classifier"):
        ruleout.from_sklearn(DecisionTreeRegressor().fit(grid, grid.a))
