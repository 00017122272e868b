"""Scorecards, checked against scikit-learn's regressions and DuckDB."""

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import ruleout
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.utils.estimator_checks import check_estimator
from support import run_json_command

PLANTED_WEIGHTS = {"overtime = yes": 1.5, "age < 30": 0.9, "team = sales and tenure < 5": 1.2}


def generate_staff(row_count, seed, is_numeric=False):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "overtime": rng.choice(["yes", "no"], row_count, p=[0.3, 0.7]),
            "age": rng.integers(18, 66, row_count),
            "team": rng.choice(["sales", "support", "research", "finance"], row_count),
            "tenure": rng.integers(0, 15, row_count),
            "noise": rng.normal(size=row_count).round(3),
        }
    )
    rules = [frame.overtime == "yes", frame.age < 30, (frame.team == "sales") & (frame.tenure < 5)]
    scores = -2 + np.column_stack(rules) @ list(PLANTED_WEIGHTS.values())
    if is_numeric:
        return frame.assign(y=(scores + rng.normal(size=row_count)).round(3))
    return frame.assign(y=np.where(rng.random(row_count) < 1 / (1 + np.exp(-scores)), "yes", "no"))


def build_design(frame, result):
    design = np.zeros((len(frame), len(result.terms)))
    labelled = frame.assign(y=np.arange(len(frame)) % 2)
    for index, term in enumerate(result.terms):
        design[np.array(ruleout.check(labelled, term["formula"]).covered) - 1, index] = 1
    return design


@pytest.mark.parametrize("is_numeric", [False, True])
def test_planted_weights_agree_with_an_unpenalised_regression(is_numeric):
    frame = generate_staff(12_000, 1, is_numeric)
    result = ruleout.scorecard(frame)
    weights = {term["formula"].replace("<= 4", "< 5"): term["weight"] for term in result.terms}
    assert weights == pytest.approx(PLANTED_WEIGHTS, abs=0.2)
    regression = LinearRegression() if is_numeric else LogisticRegression(C=np.inf, tol=1e-10)
    regression.fit(build_design(frame, result), frame.y)
    expected = [*np.ravel(regression.intercept_), *np.ravel(regression.coef_)]
    assert [result.intercept, *weights.values()] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("is_numeric", [False, True])
def test_the_command_saved_models_and_exports_agree(is_numeric, tmp_path):
    frame = generate_staff(3000, 2, is_numeric)
    frame.loc[::17, "age"] = np.nan
    frame.to_csv(tmp_path / "staff.csv", index=False)
    result = ruleout.scorecard(tmp_path / "staff.csv", size=5, validate=True)
    assert result.to_dict() == run_json_command(
        "scorecard", tmp_path / "staff.csv", "--size", 5, "--validate"
    )
    result.save(tmp_path / "card.json")
    predicted = ruleout.load(tmp_path / "card.json").predict(frame)
    values = list(predicted) if is_numeric else predicted.probabilities
    scores = result.intercept + build_design(frame, result) @ [term["weight"] for term in result.terms]
    assert values == pytest.approx(scores if is_numeric else 1 / (1 + np.exp(-scores)))
    assert ruleout.check(frame, result).metrics["auc"] == pytest.approx(result.metrics["auc"])

    for probability, expected in [(not is_numeric, values), (False, [value == "yes" for value in predicted])][
        : 2 - is_numeric
    ]:
        sql = result.export("sql", probability=probability)
        assert [value for (value,) in duckdb.execute(f"select {sql} from frame").fetchall()] == pytest.approx(
            expected
        )
        for library, table in [("pandas", frame), ("polars", pl.from_pandas(frame))]:
            namespace = {}
            exec(result.export(library, probability=probability), namespace)
            assert list(namespace["predict"](table)) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", ["ScorecardClassifier", "ScorecardRegressor"])
def test_check_estimator(name):
    check_estimator(getattr(ruleout, name)())


@pytest.mark.parametrize("is_numeric", [False, True])
def test_dask_takes_the_weights_from_all_partitions(is_numeric):
    frame = generate_staff(20_000, 3, is_numeric)
    result = ruleout.dask.scorecard(dd.from_pandas(frame, npartitions=5), sample_rows=4000)
    design = build_design(frame, result)
    assert (result.rows, [term["rows"] for term in result.terms]) == (20_000, design.sum(axis=0).tolist())
    regression = LinearRegression() if is_numeric else LogisticRegression(C=np.inf, tol=1e-10)
    expected = np.ravel(regression.fit(design, frame.y).coef_)
    assert len(expected) >= 3 and [term["weight"] for term in result.terms] == pytest.approx(
        expected, abs=0.01
    )
