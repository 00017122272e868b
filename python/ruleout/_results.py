"""The result classes."""

import html
import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Literal, TypeAlias, Unpack

from . import _native
from ._options import FilePath, ReadOptions, build_settings
from ._tables import Table, build_source

Format: TypeAlias = Literal["sql", "pandas", "polars", "prolog", "tptp", "logic", "latex", "text"]
Dialect: TypeAlias = Literal["sqlite", "duckdb", "postgresql", "mysql", "spark"]
Row: TypeAlias = dict[str, Any]


class Rule(list[dict[str, Any]]):
    """Conditions joined by `and`, each a dict of `column`, `op` and `value`. It prints as its formula."""

    def __init__(self, conditions: Iterable[dict[str, Any]] = (), formula: str = "true") -> None:
        super().__init__(conditions)
        self.formula = formula

    def __repr__(self) -> str:
        return self.formula


class Predictions(list[Any]):
    """For each row "yes", "no" or "undecided" or, with several classes, the label's own value; or a number.

    Comparing it with one value gives a Boolean mask, so `frame[predictions == "yes"]` selects rows.
    """

    probabilities: list[float] | list[list[float]] | None
    """For each row the probability of yes or, with several classes, of each of `classes`."""
    classes: list[str] | None
    """With several classes, their order in `probabilities`."""
    votes: list[float | None] | None
    """For a space, the share of its hypotheses that say yes to each row, where that was counted."""
    rules: list[str] | None
    """The rules as text, segments included."""
    fired: list[int | None] | None
    """The index in `rules` of the first rule that covers each row."""
    terms: list[list[int]] | None
    """For a scorecard, the indices in `rules` of the terms that cover each row."""
    rivals_disagree: list[bool] | None
    """For a definition with rivals, whether any of them answers otherwise on each row."""
    stopped: str | None
    """Why some votes were not counted."""

    def __init__(self, predictions: _native.Predictions) -> None:
        super().__init__(predictions.get_answers())
        self._predictions = predictions

    def __eq__(self, other: object) -> Any:
        return self._build_mask(other, True) if isinstance(other, str | Real) else super().__eq__(other)

    def __ne__(self, other: object) -> Any:
        return self._build_mask(other, False) if isinstance(other, str | Real) else super().__ne__(other)

    def _build_mask(self, value: str | Real, is_equal: bool) -> Any:
        """A NumPy array or, without NumPy, a list. A number or a Boolean is compared by its text."""
        texts = {str(value)} if isinstance(value, str) else {str(value), str(value).removesuffix(".0")}
        if isinstance(value, bool):
            texts.add("yes" if value else "no")
        mask = [(prediction in texts) is is_equal for prediction in self]
        try:
            import numpy
        except ImportError:
            return mask
        return numpy.array(mask, dtype=bool)

    @cached_property
    def _details(self) -> dict[str, Any]:
        return dict(json.loads(self._predictions.to_json()))

    def __getattr__(self, name: str) -> Any:
        if name not in ("predictions", *Predictions.__annotations__):
            raise AttributeError(f"Predictions has no attribute {name!r}")
        return self._details.get(name)

    def __getstate__(self) -> dict[str, Any]:
        return {"_details": self._details}


class Model:
    """Rules for new rows. It prints as its formula or, if that is constant while rates vary, as its list."""

    def __init__(self, model: _native.Model) -> None:
        self._model = model

    @cached_property
    def _definition_parts(self) -> tuple[str, list[tuple[str, str]]]:
        return self._model.get_definition()

    @cached_property
    def _target(self) -> dict[str, Any]:
        return dict(json.loads(self._model.serialize_target()))

    @property
    def formula(self) -> str:
        """The definition as text or, with several classes, the whole list."""
        return self._definition_parts[0]

    @property
    def definition(self) -> list[Rule]:
        """The rules that predict yes, joined by `or`. With several classes, all but the default rule."""
        return [Rule(json.loads(conditions), formula) for formula, conditions in self._definition_parts[1]]

    @property
    def label(self) -> str:
        """The label column, or the label formula."""
        return str(self._target["label"])

    @property
    def positive(self) -> str | None:
        """Its yes value, unless there are several classes."""
        return self._target.get("positive")

    @property
    def classes(self) -> list[str] | None:
        """The label's values, if there are more than two classes."""
        return self._target.get("classes")

    def predict(
        self,
        table: Table,
        *,
        output: FilePath | None = None,
        verbatim: bool = False,
        **options: Unpack[ReadOptions],
    ) -> Predictions:
        """Answer for each row. Columns are matched by name, and only those in use must be there.

        Args:
            output: A `.parquet` or `.csv` file to write the table to, with the predictions as new columns.
            verbatim: Keep CSV cells exact, even those that a spreadsheet would run as formulas.
        """
        settings = build_settings(options, ReadOptions)
        return Predictions(self._model.predict(build_source(table), settings, output, verbatim))

    def export(self, to: Format, *, dialect: Dialect | None = None, probability: bool = False) -> str:
        """The prediction, or the `probability` of yes, in another language. `dialect` applies to SQL."""
        return self._model.export(to, dialect, probability, general=False).removesuffix("\n")

    def save(self, path: FilePath) -> None:
        """Write a model file, which `ruleout.load` and the command line both read."""
        self._model.save(path)

    def __str__(self) -> str:
        is_constant = not self.definition or not all(self.definition)
        return (self._model.format_rule_list() if is_constant else None) or self.formula

    def __repr__(self) -> str:
        target = self.label if self.positive is None else f"{self.label} = {self.positive}"
        rule_list = self._model.format_rule_list()
        return f"{target}:\n{rule_list}" if rule_list else f"{target}  if  {self.formula}"


@dataclass(frozen=True)
class _Pickled:
    """The JSON, text and HTML of a result, which a pickle stores instead of the table."""

    data: str
    words: str
    page: str

    def to_json(self) -> str:
        return self.data

    def render_text(self) -> str:
        return self.words

    def render_html(self, include_rows: bool) -> str:
        return self.page

    def render_picture(self) -> str:
        raise ValueError("a picture must be drawn before the result is pickled; report() still has it")


class Result(Model):
    """A model with the evidence for it. Each key of the command's JSON output is an attribute."""

    rows: int
    """The number of labelled rows."""
    positives: int
    """The number of positive examples."""
    unlabelled: int
    """The number of rows with a missing label."""
    ignored: list[str]
    """The columns that were left out."""

    def __init__(self, result: _native.MethodResult) -> None:
        super().__init__(result.model)
        self._result: _native.MethodResult | _Pickled = result

    @cached_property
    def _data(self) -> dict[str, Any]:
        return self.to_dict()

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        return dict(json.loads(self._result.to_json()))

    def report(self, path: FilePath | None = None) -> str:
        """The web page of the answer and its evidence, with rows of the table. It is written to `path`."""
        return _write_optional_file(self._result.render_html(True), path)

    def picture(self, path: FilePath | None = None) -> str:
        """The main drawing alone, as SVG. It is written to `path`."""
        return _write_optional_file(self._result.render_picture(), path)

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_"):
            if name in self._data:
                return self._data[name]
            # The output leaves out a key that does not apply, such as `steps` without a trace.
            if any(name in getattr(base_class, "__annotations__", ()) for base_class in type(self).__mro__):
                return None
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._data})

    def __repr__(self) -> str:
        return self._result.render_text().rstrip()

    def _repr_html_(self) -> str:
        page = html.escape(self.report())
        # The frame keeps the page's style and script apart from the notebook's.
        return (
            f'<iframe sandbox="allow-scripts" title="ruleout report" srcdoc="{page}" '
            'style="width:100%;height:40rem;border:0;resize:vertical"></iframe>'
        )

    def __getstate__(self) -> dict[str, Any]:
        result = self._result
        return {
            "_model": self._model,
            "_result": _Pickled(result.to_json(), result.render_text(), result.render_html(False)),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles from 0.1 have the key "_finding".
        vars(self).update({"_result" if key == "_finding" else key: value for key, value in state.items()})


def _write_optional_file(text: str, path: FilePath | None) -> str:
    if path is not None:
        _native.write_file(path, text)
    return text


class Fit(Result):
    """A definition with its misclassified rows. Rows are numbered from 1, labelled or not."""

    false_positives: list[int]
    """The row numbers of the negative examples that it covers."""
    false_negatives: list[int]
    """The row numbers of the positive examples that it does not cover."""
    coverage: list[dict[str, int]]
    """For each rule the `rows` that it covers, the `positives` among them, and those it covers `alone`."""


class Learned(Fit):
    """The result of `learn`."""

    rule_list: list[dict[str, Any]]
    """Every rule in order: `conditions`, `formula`, `prediction`, `rows`, and `counts` for each class."""
    size: int
    """The number of conditions in the whole list."""
    metrics: dict[str, Any]
    """`accuracy`, `precision`, `recall`, `auc`, `log_loss` and `confusion_matrix` on the training rows."""
    smallest: bool
    """True only if it is proved that nothing smaller makes as few errors."""
    supported: bool
    """False if chance could explain the fit."""
    rivals: list[dict[str, Any]]
    """Others that fit about as well: `definition`, `formula`, `errors`, and a `witness` row."""
    frontier: list[dict[str, Any]]
    """The best found of each size: `definition`, `formula`, `size` and `errors`."""
    validation: dict[str, Any] | None
    """With `validate`, the `accuracy` and the other `metrics` on held-out rows."""
    no_exact: dict[str, Any] | None
    """With `exact`, set if it is proved that no definition fits every row. It has the `cause`."""
    stopped: str | None
    """Why the search was cut short, if it was."""


class Revised(Fit):
    """The result of `revise`."""

    outcome: str | None
    """How the search ended. If "impossible", nothing fits and the formula is only the last one tried."""
    steps: list[dict[str, Any]] | None
    """With `trace`, each step: `row`, `status`, `action` and `hypothesis`."""
    edits: list[dict[str, Any]] | None
    """With `from_`, one entry for each condition added, dropped or changed."""


class Tree(Fit):
    """The result of `tree`. Its definition has one rule for each yes branch."""

    nodes: list[dict[str, Any]]
    """The root first, and each node before its branches."""
    shorter: list[list[dict[str, Any]]] | None
    """A definition that means the same with fewer conditions, if one was found."""


class Checked(Fit):
    """The result of `check`."""

    metrics: dict[str, Any]
    """`accuracy`, `baseline_accuracy`, `precision`, `recall`, `auc`, `log_loss` and `confusion_matrix`."""
    rule_list: list[dict[str, Any]] | None
    """For a model, its rules with the `rows` and `counts` of this table."""
    misclassified_rows: list[int] | None
    """For a model, the numbers of the rows that it gets wrong."""
    covered: list[int]
    """The numbers of the rows that the formula covers."""
    relation: Literal["equivalent", "more_general", "more_specific", "incomparable"] | None
    """With `against`, how the formula compares with that one over all possible rows."""
    witness: Row | None
    """With `against`, a row on which the two differ."""


class Asked(Fit):
    """The result of `ask`."""

    state: Literal["open", "settled", "no_failure", "stuck"]
    """How far the search has come. While it is open, the formula is only a guess."""
    next: Row | None
    """The configuration to try next, unless the search is over."""
    causes: list[dict[str, Any]]
    """Each cause, with its `formula`, its `failure_rate` and an `example` that was seen to fail."""
    item_causes: list[dict[str, list[str]]]
    """With `items`, those that must be `present` and `absent` for each cause."""
    confidence: float
    """The posterior probability of the formula."""
    beyond_limits: list[list[dict[str, Any]]]
    """The causes that the formula leaves out, as they break `conditions`, `max_rules` or `max_conditions`."""
    runs: int
    """The number of experiments that this call ran."""
    steps: list[dict[str, Any]]
    """Every run, with its `configuration` and `outcome`."""
