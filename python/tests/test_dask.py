"""Partitions give what the whole table gives, in one process and on a cluster."""

import os
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import ruleout
from distributed import Client, LocalCluster
from support import ELIGIBLE

WORKER_MEGABYTES = 400


def split_frame(frame: Any, *split_points: int) -> Any:
    spans = list(zip((0, *split_points), (*split_points, len(frame)), strict=True))
    return dd.from_map(lambda span: frame.iloc[span[0] : span[1]], spans, meta=frame.iloc[:0])


def generate_uneven_frame(seed: int) -> Any:
    """Row ranges with only negatives or only missing values, an id, and the minority class first."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "order_id": range(900),
            "box_id": [*range(899), 450],
            "size": rng.integers(0, 30, 900),
            "code": [str(code) for code in rng.integers(0, 9, 600)] + list(rng.choice(list("aAbc"), 300)),
            "note": [None] * 450 + list(rng.choice(["1.5", "2.5"], 450)),
            "shade": rng.choice(["red", "blue"], 900),
        }
    )
    frame.loc[:299, "shade"] = "green"
    frame["kind"] = np.where((frame.shade == "red") & (frame["size"] > 8), "cat", "dog")
    if seed % 2:
        frame.loc[frame.kind.eq("cat").idxmax() + 200, "kind"] = "cat"
    frame.loc[rng.choice(900, 40), "kind"] = None
    return frame


@pytest.mark.parametrize("seed", range(4))
def test_partitions_share_one_schema(seed: int) -> None:
    frame = generate_uneven_frame(seed)
    parts = split_frame(frame, 0, 100, 300, 300, 301, 450, 600)
    assert ruleout.dask.space(parts).to_dict() == ruleout.space(frame).to_dict()
    formulas = {
        "formula": "code = A or note > 2 and order_id > 500",
        "against": "code = A",
        "numeric": "note",
    }
    assert ruleout.dask.check(parts, **formulas).to_dict() == ruleout.check(frame, **formulas).to_dict()


def test_the_minority_class_is_that_of_the_whole_table() -> None:
    frame = pd.DataFrame({"n": [1, 2] * 500, "kind": ["cat"] * 300 + ["dog"] * 700})
    assert ruleout.dask.space(split_frame(frame, 990)).positive == "cat"


def test_errors_name_the_partition() -> None:
    frame = pd.DataFrame({"n": [*range(500)] * 8 + [0, 999], "ok": [0, 1] * 2001})
    with pytest.raises(ValueError, match="partition 1: .*999"):
        ruleout.dask.space(split_frame(frame, 100), knowledge={"columns": {"n": {"range": [0, 500]}}})


def test_learn_keeps_rare_positives_and_feeds_back_errors() -> None:
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"a": rng.integers(0, 1000, 60_000), "b": rng.integers(0, 20, 60_000)})
    frame["bad"] = (frame.a >= 993) & (frame.b == 7)
    learned = ruleout.dask.learn(split_frame(frame, 0, 20_000, 41_000), sample_rows=500)
    assert (learned.rows, learned.positives) == (60_000, frame.bad.sum())
    assert learned.false_positives == learned.false_negatives == []
    assert sum(map(len, learned.definition)) == 2


def test_learn_reports_on_the_whole_table(members: Path) -> None:
    frame = pd.read_csv(members, index_col="member_id")
    learned = ruleout.dask.learn(split_frame(frame, 400, 900), sample_rows=700)
    checked = ruleout.check(frame, learned.formula)
    for key in ("rows", "left_out", "false_positives", "false_negatives", "coverage", "mistakes"):
        assert getattr(learned, key) == getattr(checked, key)
    for other in learned.frontier + learned.rivals:
        fit = ruleout.check(frame, other["formula"])
        assert other["errors"] == len(fit.false_positives + fit.false_negatives)
    assert "1,500" in repr(learned) and "1,500" in learned.report()


def test_validation_holds_rows_out() -> None:
    frame = pd.DataFrame({"a": np.arange(1000) % 10, "b": np.arange(1000) % 7})
    frame["bad"] = (frame.a > 6) ^ frame.index.isin([8, 500, 901])
    results = ruleout.dask.learn(split_frame(frame, 0, 300, 301), validate=True).validation
    expected = ruleout.learn(frame, validate=True).validation
    # The folds differ, and with them the probabilities, but not the predictions.
    for validation in results, expected:
        del validation["metrics"]["auc"], validation["metrics"]["log_loss"]
    assert results == expected
    assert results and (results["false_positives"], results["false_negatives"]) == (1, 2)

    # An exact fit of labels that alternate is right on every row that it saw, and on few of the others.
    noise = pd.DataFrame({"a": range(20), "bad": [True, False] * 10})
    learned = ruleout.dask.learn(split_frame(noise, 7), exact=True, validate=True)
    assert learned.false_positives == learned.false_negatives == []
    assert learned.validation and learned.validation["accuracy"] < 0.75


@pytest.fixture(scope="module")
def cluster() -> Iterator[Any]:
    limits = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": f"{WORKER_MEGABYTES}MB"}
    with (
        dask.config.set({"distributed.scheduler.http.routes": []}),
        LocalCluster(host="127.0.0.1", dashboard_address=None, **limits) as workers,
        Client(workers) as client,
    ):
        yield client


def test_a_cluster_gives_the_same_space_although_a_worker_is_killed(cluster: Any, tmp_path: Path) -> None:
    frame, client, reads = generate_uneven_frame(0), os.getpid(), tmp_path / "reads"
    assert ruleout.dask.space(split_frame(frame, 200, 400, 700)).to_dict() == ruleout.space(frame).to_dict()

    def read(start: int) -> Any:
        # The third pass builds the spaces.
        if start == 600 and os.getpid() != client:
            with reads.open("a") as log:
                print(os.getpid(), file=log)
            if len(reads.read_text().split()) == 3:
                os.kill(os.getpid(), signal.SIGKILL)
        return frame.iloc[start : start + 150]

    space = ruleout.dask.space(dd.from_map(read, range(0, 900, 150), meta=frame.iloc[:0]))
    readers = reads.read_text().split()
    assert len(readers) > 3 and readers[2] != readers[3]
    assert space.to_dict() == ruleout.space(frame).to_dict()


def test_a_cluster_learns_from_more_than_it_can_hold(cluster: Any) -> None:
    def members(part: int, rows: int = 100_000) -> Any:
        rng = np.random.default_rng(part)

        def names(*values: str) -> Any:
            return pd.Categorical.from_codes(rng.integers(0, len(values), rows), values)

        frame = pd.DataFrame(
            {
                "member_id": np.arange(rows) + part * rows,
                "age": rng.integers(18, 91, rows),
                "income": np.where(rng.random(rows) < 0.03, np.nan, rng.integers(160, 3000, rows) * 50),
                "region": names("north", "east", "south", "west", "centre"),
                "plan": names("basic", "silver", "gold"),
                "tenure": rng.integers(0, 26, rows),
                # Wide rows pass the memory limit with less work than many would.
                **{f"spare{column}": np.zeros(rows) for column in range(30)},
            }
        )
        has_low_income = (frame.income < 24_000) & frame.region.isin(["north", "east"])
        eligible = (frame.age >= 65) | has_low_income | (frame.plan == "gold") & (frame.tenure >= 10)
        return frame.assign(eligible=eligible ^ (np.arange(rows) % 10_000 == 0))

    parts = 30
    assert parts * members(0).memory_usage().sum() > 2 * WORKER_MEGABYTES * 1e6
    cluster.wait_for_workers(2)
    workers = set(cluster.nthreads())
    learned = ruleout.dask.learn(dd.from_map(members, range(parts), meta=members(0, 0)))
    assert sorted(learned.false_positives + learned.false_negatives) == list(
        range(1, parts * 100_000, 10_000)
    )
    assert ruleout.check(members(0, 1000), learned, against=ELIGIBLE).relation == "equivalent"
    assert set(cluster.nthreads()) == workers, "a worker ran out of memory"
