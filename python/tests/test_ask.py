"""`ask` on lists of items and on flaky tests."""

import json
import random
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import ruleout

EXAMPLE = Path(__file__).parents[2] / "examples" / "pytest-order"


@pytest.mark.parametrize("jobs", [1, 3])
def test_items_keep_their_text_and_order(tmp_path, jobs):
    items = ["-O2", "-o2", "two\nlines", "", "7", "fails", "-g"]

    def has_failure(chosen):
        assert chosen == [item for item in items if item in chosen]
        return "two\nlines" in chosen and "-o2" not in chosen

    asked = ruleout.ask(tmp_path / "runs.csv", has_failure, items=iter(items), jobs=jobs)
    assert [(cause["present"], cause["absent"]) for cause in asked.item_causes] == [(["two\nlines"], ["-o2"])]
    assert ruleout.ask(tmp_path / "runs.csv", has_failure, items=items).runs == 0


def test_items_are_read_from_a_path(tmp_path):
    (tmp_path / "items.txt").write_text("a\nb\nc\n")
    asked = ruleout.ask(run=lambda chosen: "b" in chosen, items=tmp_path / "items.txt")
    assert asked.item_causes[0]["present"] == ["b"]


def test_invalid_items_are_rejected():
    with pytest.raises(TypeError, match="must be a str"):
        ruleout.ask(items=[1, 2])
    with pytest.raises(ValueError, match="pool or knowledge"):
        ruleout.ask(items=["a"], knowledge={"columns": {"a": {"values": [0, 1]}}})


def test_flaky_cause_has_a_rate_and_an_example():
    rng = random.Random(0)
    knowledge = {"columns": {name: {"values": [False, True]} for name in ("lto", "pic", "debug", "strip")}}
    asked = ruleout.ask(run=lambda build: build["lto"] and rng.random() < 0.6, knowledge=knowledge)
    [cause] = asked.causes
    assert (asked.state, str(asked)) == ("settled", 'lto = "true"')
    assert 0.3 < cause["failure_rate"] < 0.9 and cause["example"]["lto"] is True


def test_example_finds_the_polluting_test(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    command = f'PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -m pytest -q @"$RULEOUT_ITEMS"'
    arguments = ["ask", "runs.csv", "--items", "tests.txt", "--run", command, "--json"]
    output = subprocess.check_output([sys.executable, "-m", "ruleout", *arguments], cwd=tmp_path)
    [cause] = json.loads(output)["item_causes"]
    assert cause["present"] == [
        "test_prices.py::test_discount_rounds_down",
        "test_prices.py::test_tax_rounds_to_nearest",
    ]
    assert cause["absent"] == []
