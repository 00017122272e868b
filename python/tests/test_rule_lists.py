"""Rule lists: probabilities, classes, weights and metrics, in the functions, the estimator and Dask."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import ruleout
from scipy import sparse
from sklearn import metrics


def generate_segment_frame(seed, row_count=3000):
    """The rate of `churn` is 30 % on monthly plans and 2 % elsewhere. The label is not the last column."""
    rng = np.random.default_rng(seed)
    plan = rng.choice(["monthly", "yearly", "trial"], row_count)
    churn = rng.random(row_count) < np.where(plan == "monthly", 0.3, 0.02)
    return pd.DataFrame({"churn": churn, "plan": plan, "paid": rng.random(row_count) < 0.5})


def generate_class_frame(seed, row_count=600):
    rng = np.random.default_rng(seed)
    size = rng.integers(0, 30, row_count)
    kind = np.where(rng.random(row_count) < 0.2, rng.integers(0, 3, row_count), size // 10)
    return pd.DataFrame(
        {"size": size, "n": rng.integers(1, 4, row_count), "kind": np.array(["ant", "cat", "yak"])[kind]}
    )


def test_a_comparison_gives_a_mask_and_list_behaviour_is_kept():
    frame = pd.DataFrame({"age": [71, 66, 58, 30], "retired": [True, True, False, False]})
    predictions = ruleout.learn(frame).predict(frame)
    assert frame[predictions == "yes"].age.tolist() == [71, 66]
    assert (predictions != "yes").tolist() == [False, False, True, True]
    assert (predictions == ["yes", "yes", "no", "no"]) is True
    assert (predictions != ["yes"]) is True
    assert pickle.loads(pickle.dumps(predictions)).probabilities == predictions.probabilities


def test_a_result_is_checked_with_its_own_label(tmp_path):
    frame = pd.DataFrame({"churn": [0, 1] * 20, "calls": [1, 9] * 20, "paid": [0, 0, 1, 1] * 10})
    learned = ruleout.learn(frame, label="churn")
    learned.save(tmp_path / "model.json")
    for checked in (
        ruleout.check(frame, learned),
        ruleout.check(frame, model=tmp_path / "model.json"),
        ruleout.check(frame, learned, against="calls > 3"),
        ruleout.revise(frame, learned),
    ):
        assert (checked.label, checked.false_positives, checked.false_negatives) == ("churn", [], [])


def test_held_out_probabilities_match_the_observed_rates():
    learned, held_out = (
        ruleout.learn(generate_segment_frame(0), label="churn"),
        generate_segment_frame(1, 20_000),
    )
    assert "plan = monthly" in str(learned)
    rates = held_out.churn.groupby(np.array(learned.predict(held_out).probabilities)).mean()
    assert len(rates) == 2
    np.testing.assert_allclose(rates, rates.index, atol=0.04)


def test_weighted_metrics_agree_with_scikit_learn():
    learned, held_out = ruleout.learn(generate_class_frame(0), weight="n"), generate_class_frame(1)
    predictions, labels, options = learned.predict(held_out), held_out.kind, {"sample_weight": held_out.n}
    expected = {
        "accuracy": metrics.accuracy_score(labels, predictions, **options),
        "precision": metrics.precision_score(labels, predictions, average="macro", **options),
        "recall": metrics.recall_score(labels, predictions, average="macro", **options),
        "auc": metrics.roc_auc_score(labels, predictions.probabilities, multi_class="ovr", **options),
        "log_loss": metrics.log_loss(labels, predictions.probabilities, **options),
    }
    actual = ruleout.check(held_out, learned).metrics
    assert {name: actual[name] for name in expected} == pytest.approx(expected)
    assert (
        actual["confusion_matrix"]["counts"]
        == metrics.confusion_matrix(labels, predictions, **options).tolist()
    )


@pytest.mark.parametrize("classes", [[10, 2, 33], ["b", "NA", "a"], ["Ab", "ab", "?"], ["yes", "no", "y"]])
def test_the_estimator_keeps_the_order_of_its_classes(classes):
    X, y = np.arange(60).reshape(-1, 1) % 30, np.array(classes)[np.arange(60) % 30 // 10]
    fitted = pickle.loads(pickle.dumps(ruleout.RuleClassifier().fit(X, y)))
    assert fitted.predict(X).tolist() == y.tolist()
    assert fitted.classes_[fitted.predict_proba(X).argmax(axis=1)].tolist() == y.tolist()


def test_miss_cost_moves_the_prediction_and_not_the_probability():
    frame = generate_segment_frame(0)
    X, y = frame[["plan"]], frame.churn
    plain, costly = ruleout.RuleClassifier().fit(X, y), ruleout.RuleClassifier(miss_cost=5).fit(X, y)
    assert not plain.predict(X).any()
    assert costly.predict(X).tolist() == (frame.plan == "monthly").tolist()
    np.testing.assert_allclose(costly.predict_proba(X), plain.predict_proba(X))


def test_a_sparse_matrix_gives_the_model_of_the_dense_array():
    X = sparse.random_array((300, 40), density=0.3, format="csr", rng=0)
    y = X.toarray()[:, 17] > 0.2
    dense, fitted = ruleout.RuleClassifier().fit(X.toarray(), y), ruleout.RuleClassifier().fit(X, y)
    assert fitted.formula_ == dense.formula_
    assert fitted.predict(X).tolist() == y.tolist()


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (generate_segment_frame(0, 6000), {"label": "churn"}),
        (generate_segment_frame(0, 6000), {"label_formula": "churn = true", "miss_cost": 5}),
        (generate_class_frame(0, 3000), {"weight": "n", "min_rows": 500}),
    ],
)
def test_dask_counts_every_partition(frame, options):
    partitions = dd.from_pandas(frame, npartitions=3)
    learned = ruleout.dask.learn(partitions, sample_rows=1000, **options)
    checked = ruleout.check(frame, learned)
    assert learned.size > 0
    assert (learned.rows, learned.rule_list) == (len(frame), checked.rule_list)
    assert learned.metrics == checked.metrics
    assert min(rule["rows"] for rule in learned.rule_list[:-1]) >= options.get("min_rows", 0)
    assert ruleout.dask.check(partitions, learned).to_dict() == checked.to_dict()
    if learned.classes:
        assert [error["row"] for error in learned.misclassified] == checked.misclassified_rows


def test_dask_does_not_take_an_oversampled_rate_for_the_true_one():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": rng.integers(0, 50, 40_000).astype(str)})
    frame["fraud"] = rng.random(len(frame)) < np.where(frame.shop == "7", 0.3, 0.0005)
    learned = ruleout.dask.learn(dd.from_pandas(frame, npartitions=2), sample_rows=3000, nominal="shop")
    assert [rule["prediction"] for rule in learned.rule_list] == ["no", "no"]
    assert learned.rule_list[0]["counts"]["yes"] == frame.fraud[frame.shop == "7"].sum()
