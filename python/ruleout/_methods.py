"""The learners, and loading what they saved."""

import os
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, Unpack

from . import _native
from ._induce import Program
from ._options import FilePath, ReadOptions, SearchOptions, TableOptions, build_settings, check_integer
from ._results import Checked, Format, Learned, Model, Revised, Rule, Tree
from ._space import Space, build_space_inputs
from ._tables import Table, build_source

Formula: TypeAlias = str | os.PathLike[str] | Model | Rule
_TYPE_KEYWORDS = ("nominal", "numeric", "versions", "knowledge", "label_formula")


def read_formula_text(formula: Formula) -> str:
    """A formula given as text, as a result, or as a file: a path object or "@name"."""
    if isinstance(formula, Model | Rule):
        return formula.formula
    if not isinstance(formula, str | os.PathLike):
        raise TypeError(f"a formula must be text, a path or a result, not {type(formula).__name__}")
    if isinstance(formula, str) and not formula.startswith("@"):
        return formula
    with open(formula[1:] if isinstance(formula, str) else formula, encoding="utf-8") as file:
        return file.read()


def add_target_options(formula: Formula, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return `options` with the label and positive value of `formula`, if it is a model and they set none."""
    if not isinstance(formula, Model) or any(
        options.get(key) is not None for key in ("label", "label_formula")
    ):
        return dict(options)
    if formula._target.get("label_is_formula"):
        return {**options, "label_formula": formula.label}
    positive = options.get("positive")
    return {**options, "label": formula.label, "positive": formula.positive if positive is None else positive}


def choose_check_subject(
    formula: Formula | None,
    model: Model | FilePath | None,
    against: Formula | None,
    options: Mapping[str, Any],
) -> tuple[Formula, _native.Model | None]:
    """Return what `check` evaluates, and its native model if it is evaluated as a model and not as text."""
    if model is not None and formula is None and against is None:
        subject = model if isinstance(model, Model) else load(model)
        if not isinstance(subject, Model):
            raise TypeError("check takes a model of a table, not a program from induce")
        return subject, subject._model
    if model is not None or formula is None:
        raise TypeError("check takes either a formula, with or without against, or a model")
    # These keywords change how the table is typed, which a model determines itself.
    is_retyped = any(options.get(keyword) is not None for keyword in _TYPE_KEYWORDS)
    if isinstance(formula, Model) and against is None and not is_retyped:
        return formula, formula._model
    return formula, None


def learn(
    table: Table,
    *,
    exact: bool = False,
    size: int | None = None,
    min_rows: int = 0,
    miss_cost: float = 1.0,
    validate: bool = False,
    **options: Unpack[SearchOptions],
) -> Learned:
    """Find the rule list behind a label: a definition, segments whose rate differs, or rules for classes.

    Args:
        table: A path, a data frame, a dict of columns, a list of dicts or an array.
        exact: Make no errors, and prove the definition smallest.
        size: The maximum number of conditions in the whole list.
        min_rows: The minimum number of rows that a rule covers.
        miss_cost: The cost of a false negative, relative to a false positive.
        validate: Also measure the metrics on held-out rows.
        options: `label`, `positive`, `ignore`, `max_rules` and the rest of `SearchOptions`.
    """
    max_size = None if size is None else check_integer("size", size)
    examples = _native.Examples(build_source(table), build_settings(options))
    return Learned(examples.learn(exact, max_size, check_integer("min_rows", min_rows), miss_cost, validate))


def space(
    *tables: Table | Space,
    trace: bool = False,
    method: Literal["evidence", "list"] = "evidence",
    **options: Unpack[SearchOptions],
) -> Space:
    """Find every conjunction that fits the examples. A collapse is a `state`, and no exception.

    Args:
        tables: Tables, spaces and saved spaces, in order.
        trace: Record S, G and the size after each row, in `steps`.
        method: With "list", filter the list of every hypothesis, as the textbook does.
        options: `label`, `positive`, `conditions` and the rest of `SearchOptions`.
    """
    if method not in ("evidence", "list"):
        raise ValueError(f'method must be "evidence" or "list", not {method!r}')
    result = _native.search_space(
        build_space_inputs(tables), build_settings(options), method == "list", trace
    )
    version_space = Space(result.model, options)
    version_space._result = result
    return version_space


def revise(
    table: Table,
    from_: Formula | None = None,
    *,
    start: Formula | None = None,
    trace: bool = False,
    **options: Unpack[SearchOptions],
) -> Revised:
    """Fit the rows by current-best search, or repair a formula with the fewest edits.

    Args:
        table: A path, a data frame, a dict of columns, a list of dicts or an array.
        from_: The formula to repair.
        start: The first hypothesis of the search. By default it is `true`.
        trace: Record every step of the search, in `steps` and for the report.
        options: `label`, `positive`, `max_rules` and the rest of `SearchOptions`.
    """
    if from_ is None:
        formula = "true" if start is None else read_formula_text(start)
        return Revised(
            _native.Examples(build_source(table), build_settings(options), formula).revise(formula, trace)
        )
    if start is not None:
        raise ValueError("a repair starts from from_: leave out from_ or start")
    if trace:
        raise ValueError("a repair has no trace: leave out from_ or trace")
    formula = read_formula_text(from_)
    settings = build_settings(add_target_options(from_, options))
    return Revised(_native.Examples(build_source(table), settings, formula).repair(formula))


def tree(table: Table, **options: Unpack[SearchOptions]) -> Tree:
    """Grow a decision tree by information gain, and give its yes branches as a formula.

    Args:
        table: A path, a data frame, a dict of columns, a list of dicts or an array.
        options: `label`, `positive`, `max_conditions` (the depth) and the rest of `SearchOptions`.
    """
    return Tree(_native.Examples(build_source(table), build_settings(options)).tree())


def check(
    table: Table,
    formula: Formula | None = None,
    *,
    model: Model | FilePath | None = None,
    against: Formula | None = None,
    **options: Unpack[TableOptions],
) -> Checked:
    """Find the rows that a formula or a model gets wrong, and measure its `metrics`.

    Args:
        table: A path, a data frame, a dict of columns, a list of dicts or an array.
        formula: Text in either spelling, a file, or an earlier result, which brings its own label.
        model: Instead of `formula`, a result or the path of a saved model.
        against: Another formula, to compare it with by meaning over all possible rows.
        options: `label`, `positive`, `weight`, `knowledge` and the rest of `TableOptions`.
    """
    subject, native_model = choose_check_subject(formula, model, against, options)
    if native_model is not None:
        examples = native_model.read_examples(build_source(table), build_settings(options, TableOptions))
        return Checked(examples.check_model(native_model))
    text, against_text = read_formula_text(subject), None if against is None else read_formula_text(against)
    settings = build_settings(add_target_options(subject, options), TableOptions)
    examples = _native.Examples(build_source(table), settings, text, against_text)
    return Checked(examples.check(text, against_text, True))


def export(table: Table, to: Format, *, for_: Model | None = None, **options: Unpack[TableOptions]) -> str:
    """A table's examples as "prolog", "tptp" or "logic" sentences. A result has an `export` of its own.

    With `for_`, the rows have that model's columns and no labels, so that it can derive them.
    """
    if for_ is None:
        return _native.Examples(build_source(table), build_settings(options, TableOptions)).export(to)
    if not isinstance(for_, Model):
        raise TypeError(f"for_ must be a result or a loaded model, not {type(for_).__name__}")
    return for_._model.export_descriptions(build_source(table), build_settings(options, ReadOptions), to)


def load(path: FilePath) -> Model | Program:
    """Read a model file from `save` or from the command line. That of a space gives a `Space`."""
    if program := _native.Program.read(path):
        return Program(program)
    model = _native.Model.read(path)
    return Space(model, {}) if model.is_space else Model(model)
