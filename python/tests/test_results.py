"""Keywords, results, spaces and experiments."""

import copy
import doctest
import html
import inspect
import itertools
import pickle
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import pytest
import ruleout
from support import COMMAND, EXAMPLES, ROOT, run_json_command

ENJOYSPORT, NEW_DAYS = EXAMPLES / "enjoysport.csv", EXAMPLES / "enjoysport-new.csv"
OPTIONS = {
    "columns": {
        "os": {"values": ["linux", "mac"]},
        "lto": {"values": [True, False]},
        "jobs": {"range": [1, 64]},
    }
}


@pytest.mark.parametrize(
    ("method", "keywords", "flags"),
    [
        ("learn", {"max_rules": 1, "ignore": ["age", "score"]}, "--max-rules 1 --ignore age,score"),
        ("learn", {"conditions": ["equal"], "nominal": "tenure"}, "--conditions equal --nominal tenure"),
        ("learn", {"miss_cost": 9, "validate": True, "size": 2}, "--miss-cost 9 --validate --size 2"),
        ("learn", {"label": "plan", "positive": "gold", "threads": 1}, "--label plan --positive gold"),
        ("tree", {"max_conditions": 2, "blank": 65}, "--max-conditions 2 --blank 65"),
        ("revise", {"from_": "age>=60"}, "--from age>=60"),
        ("check", {"formula": "age>60", "against": "age>70"}, "age>60 --against age>70"),
    ],
)
def test_keywords_are_the_flags(members: Path, method: str, keywords: dict[str, Any], flags: str) -> None:
    result, printed = (
        getattr(ruleout, method)(members, **keywords),
        run_json_command(method, members, *flags.split()),
    )
    assert {key: getattr(result, key) for key in printed} == printed
    assert str(result) == printed["formula"]


# The flags that are a method of the result, another keyword, or of no use to a Python function.
NON_KEYWORD_FLAGS = {"help", "json", "save", "report", "picture", "count", "list", "general"}
NON_KEYWORD_FLAGS |= {"no_header", "month_first", "run_timeout", "fail_on"}
# These are keywords of a model's `export`, and do not apply to a table.
NON_KEYWORD_FLAGS |= {"dialect", "probability"}


@pytest.mark.parametrize("method", ["learn", "space", "revise", "tree", "check", "ask", "export", "predict"])
def test_every_flag_is_a_keyword(method: str) -> None:
    usage = subprocess.check_output([*COMMAND, method, "--help"], text=True)
    flags = {flag.replace("-", "_") for flag in re.findall(r"(?m)^ {2}(?:-\w,| {3}) --([a-z-]+)", usage)}
    parameters = inspect.signature(
        getattr(ruleout.Model if method == "predict" else ruleout, method)
    ).parameters
    shared = parameters["options"].annotation.__args__[0].__annotations__
    assert "sheet" in flags
    assert flags - NON_KEYWORD_FLAGS - {name.rstrip("_") for name in [*parameters, *shared]} == set()


@pytest.mark.parametrize("method", ["space", "revise"])
def test_traces(method: str) -> None:
    assert (
        getattr(ruleout, method)(ENJOYSPORT, trace=True).steps
        == run_json_command(method, ENJOYSPORT, "--trace")["steps"]
    )
    assert getattr(ruleout, method)(ENJOYSPORT).steps is None


@pytest.mark.parametrize(
    ("keywords", "error_type", "expected_message"),
    [
        ({"lable": "x"}, TypeError, "unexpected keyword argument 'lable'"),
        ({"label": "Skye"}, ValueError, 'did you mean "Sky"'),
        ({"max_rules": -1}, ValueError, "max_rules must be at least 0"),
        ({"max_rules": "2"}, TypeError, "max_rules must be an integer"),
        ({"threads": 0}, ValueError, "threads must be at least 1"),
        ({"time_limit": float("nan")}, ValueError, "time_limit"),
        ({"conditions": "equals"}, ValueError, 'did you mean "equal"'),
        ({"exact": True, "size": 1}, ValueError, "drop exact=True or size="),
        ({"knowledge": "absent.toml"}, FileNotFoundError, "absent.toml"),
    ],
)
def test_bad_keywords(keywords: dict[str, Any], error_type: type[Exception], expected_message: str) -> None:
    with pytest.raises(error_type, match=expected_message):
        ruleout.learn(ENJOYSPORT, **keywords)


def test_a_likely_typo_warns_at_the_callers_line() -> None:
    with pytest.warns(UserWarning, match="did you mean Sunny") as caught:
        ruleout.check(ENJOYSPORT, "Sky = Suny")
    assert caught[0].filename == __file__


@pytest.mark.parametrize("method", ["learn", "space", "revise", "tree", "ask"])
def test_values_that_look_alike_warn(method: str) -> None:
    with pytest.warns(UserWarning, match="look alike"):
        getattr(ruleout, method)({"bar": ["Full", "Full.", "Some"], "wait": ["yes", "yes", "no"]})


def test_rows_are_exported_for_a_model(tmp_path: Path) -> None:
    learned = ruleout.learn(ENJOYSPORT)
    learned.save(tmp_path / "rule.json")
    flags = ["export", str(NEW_DAYS), "--to", "prolog", "--for", str(tmp_path / "rule.json")]
    assert ruleout.export(NEW_DAYS, "prolog", for_=learned) == subprocess.check_output(
        [*COMMAND, *flags], text=True
    )


def test_models_are_shared_with_the_command_line(members: Path, tmp_path: Path) -> None:
    learned = ruleout.learn(members)
    learned.save(tmp_path / "ours.json")
    run_json_command("learn", members, "--save", tmp_path / "theirs.json")
    assert (tmp_path / "ours.json").read_text() == (tmp_path / "theirs.json").read_text()

    frame = pd.read_csv(members)
    predicted = ruleout.load(tmp_path / "theirs.json").predict(frame.drop(columns="eligible"))
    printed = run_json_command("predict", tmp_path / "ours.json", members)
    assert (predicted, predicted.fired) == (printed["predictions"], printed["fired"])
    by_sql = duckdb.execute(f"select {learned.export('sql')} from frame").fetchall()
    assert [answer for (answer,) in by_sql] == [answer == "yes" for answer in predicted]
    by_sql = duckdb.execute(f"select {learned.export('sql', dialect='duckdb', probability=True)} from frame")
    assert [float(value) for (value,) in by_sql.fetchall()] == pytest.approx(predicted.probabilities)
    module = {}
    exec(learned.export("pandas"), module)
    assert list(module["predict"](frame)) == [answer == "yes" for answer in predicted]


@pytest.mark.parametrize("method", ["learn", "space", "revise", "tree", "check"])
def test_results_pickle_and_show_in_a_notebook(method: str) -> None:
    table = {"<b>sky": ["<script>a", "b", "b"], "wind": ["x", "x", "z"], "play": ["y", "n", "n"]}
    result = getattr(ruleout, method)(table, *(['`<b>sky` = "<script>a"'] if method == "check" else []))
    for restored in pickle.loads(pickle.dumps(result)), copy.deepcopy(result):
        assert (restored.to_dict(), repr(restored), restored.definition) == (
            result.to_dict(),
            repr(result),
            result.definition,
        )
        assert pickle.loads(pickle.dumps(restored.predict(table))) == ["yes", "no", "no"]
        assert "<script>a" not in restored.report() and "&lt;script&gt;a" in restored.report()
    frame = re.fullmatch(r'<iframe [^<>]*srcdoc="([^"<>]*)"[^<>]*></iframe>', result._repr_html_())
    assert frame and html.unescape(frame[1]) == result.report()
    assert result.picture().startswith("<svg")


def test_the_textbook_space(tmp_path: Path) -> None:
    space = ruleout.space(ENJOYSPORT)
    assert (space.state, space.size, len(space.general)) == ("open", 6, 2)
    assert [str(rule) for rule in space.general] == ["Sky = Sunny", "AirTemp = Warm"]
    assert (space.general, space.specific) == tuple(
        run_json_command("space", ENJOYSPORT)[key] for key in ("general", "specific")
    )
    assert len(list(space.members())) == 6
    assert space.export("text", general=True) == "Sky = Sunny or AirTemp = Warm"
    predicted = space.predict(NEW_DAYS)
    assert predicted == ["yes", "no", "undecided", "undecided"]
    assert predicted.votes == pytest.approx([1, 0, 3 / 6, 2 / 6])

    days = pd.read_csv(ENJOYSPORT)
    early = ruleout.space(days[:2])
    early.save(tmp_path / "early.json")
    for whole in (
        early.update(days[2:]),
        early.merge(ruleout.space(days[2:])),
        ruleout.space(tmp_path / "early.json", days[2:]),
        ruleout.space(days[:1], days[1:]),
    ):
        assert (whole.size, whole.specific, whole.general) == (6, space.specific, space.general)
    loaded = ruleout.load(tmp_path / "early.json")
    assert isinstance(loaded, ruleout.Space) and loaded.size == early.size == 32


def test_a_collapse_is_a_state() -> None:
    space = ruleout.space({"a": ["x", "x"], "ok": [True, False]})
    assert (space.state, space.size, space.conflict, space.specific) == ("collapsed", 0, [1, 2], [])
    assert list(space.general) == [] and len(space.general) == 0


def test_a_huge_general_boundary_is_lazy() -> None:
    pairs = 70
    negative_rows = [
        ["b" if column // 2 == pair else "a" for column in range(2 * pairs)] + ["no"] for pair in range(pairs)
    ]
    space = ruleout.space(pd.DataFrame([["a"] * (2 * pairs) + ["yes"], *negative_rows]).add_prefix("c"))
    assert (space.size, space.count("general")) == (3**pairs, 2**pairs)
    assert len({str(rule) for rule in itertools.islice(space.general, 100)}) == 100
    assert len(space.general[5]) == pairs and repr(space.general).endswith(", ...]")


def has_failure(build: dict[str, Any]) -> bool:
    return bool(build["lto"] is True and build["jobs"] > 16)


@pytest.mark.parametrize("jobs", [1, 3])
def test_ask_finds_the_cause(jobs: int) -> None:
    asked = ruleout.ask(run=has_failure, knowledge=OPTIONS, jobs=jobs)
    assert (str(asked), asked.state, asked.next) == ('lto = "true" and jobs >= 17', "settled", None)


def test_an_exception_ends_the_search_and_the_file_resumes_it(tmp_path: Path) -> None:
    runs = itertools.count()

    def run_with_outage(build: dict[str, Any]) -> bool:
        if next(runs) == 5:
            raise ConnectionError("the rig is down")
        return has_failure(build)

    with pytest.raises(ConnectionError, match="the rig is down"):
        ruleout.ask(tmp_path / "runs.csv", run_with_outage, knowledge=OPTIONS)
    suggestion = ruleout.ask(pd.read_csv(tmp_path / "runs.csv"), knowledge=OPTIONS)
    assert suggestion.rows == 5 and suggestion.next and isinstance(suggestion.next["lto"], bool)
    resumed, whole = (
        ruleout.ask(table, has_failure, knowledge=OPTIONS) for table in (tmp_path / "runs.csv", None)
    )
    assert (str(resumed), resumed.runs + 5) == (str(whole), whole.runs)


def test_failures_are_not_recorded_as_successes(tmp_path: Path) -> None:
    runs = tmp_path / "runs.csv"
    runs.write_text(before := "os,lto,jobs,compiles\nmac,true,40,no\n")
    with pytest.raises(ValueError, match="a failure with positive="):
        ruleout.ask(runs, has_failure, knowledge=OPTIONS)
    assert runs.read_text() == before
    assert (
        str(ruleout.ask(runs, has_failure, knowledge=OPTIONS, positive="no")) == 'lto = "true" and jobs >= 17'
    )


def test_an_experiment_must_answer_yes_no_or_skip() -> None:
    with pytest.raises(TypeError, match="must return True"):
        ruleout.ask(run=lambda build: "no", knowledge=OPTIONS)
    skipping = ruleout.ask(run=lambda build: None, knowledge=OPTIONS, max_runs=3)
    assert [step["outcome"] for step in skipping.steps] == ["skip"] * 3


def test_the_examples_in_the_manual(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / "python.md").read_text(encoding="utf-8").replace("```\n", "\n")
    page = doctest.DocTestParser().get_doctest(text, {}, "python.md", "python.md", 0)
    for outcome in doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(page), doctest.testmod(ruleout):
        assert outcome.attempted and not outcome.failed
