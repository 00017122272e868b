"""First-order rules from Prolog facts."""

import json
from typing import Any, Literal

from . import _native
from ._options import FilePath


class Program:
    """A Datalog program for one predicate. It prints as its rules."""

    def __init__(self, program: _native.Program) -> None:
        self._program = program

    def predict(self, *inputs: FilePath, text: str | None = None) -> list[str]:
        """The atoms of the target that follow from the facts in `inputs` and in `text`."""
        return self._program.predict(list(inputs), _name_texts(text=text))

    def export(self, to: Literal["prolog", "sql", "logic", "text"]) -> str:
        """The program in another language, with the background rules that it uses."""
        return self._program.export(to)

    def save(self, path: FilePath) -> None:
        """Write a model file, which `ruleout.load` and the command line read."""
        _native.write_file(path, self._program.to_json())

    def __repr__(self) -> str:
        return self.export("text").rstrip()

    def __reduce__(self) -> tuple[Any, ...]:
        return parse_program, (self._program.to_json().encode(),)


def parse_program(model_file: bytes) -> Program | None:
    """The program in the contents of a model file, or None if it holds a model of a table."""
    program = _native.Program.from_json(model_file)
    return program and Program(program)


class Induced:
    """The result of `induce`. Each key of `to_dict()` is also an attribute."""

    model: Program | None
    """The program, or None if there is no answer."""

    def __init__(self, renderings: list[str], model_file: str | None) -> None:
        self._json, self._text, self._page, self._picture = renderings
        self.model = parse_program(model_file.encode()) if model_file else None

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return dict(json.loads(self._json))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in (fields := self.to_dict()):
            raise AttributeError(f"Induced has no attribute {name!r}")
        return fields[name]

    def _get_model(self) -> Program:
        if self.model is None:
            raise ValueError(f"there is no program:\n{self._text}")
        return self.model

    def predict(self, *inputs: FilePath, text: str | None = None) -> list[str]:
        """The atoms of the target that follow from the facts in `inputs` and in `text`."""
        return self._get_model().predict(*inputs, text=text)

    def export(self, to: Literal["prolog", "sql", "logic", "text"]) -> str:
        """The program in another language."""
        return self._get_model().export(to)

    def save(self, path: FilePath) -> None:
        """Write a model file."""
        self._get_model().save(path)

    def report(self, path: FilePath) -> None:
        """Write a web page with a derivation for each rule."""
        _native.write_file(path, self._page)

    def picture(self, path: FilePath) -> None:
        """Write the rules as an SVG file."""
        _native.write_file(path, self._picture)

    def __repr__(self) -> str:
        return self._text.rstrip()


def _name_texts(text: str | None, bias: str | None = None) -> list[tuple[str, str]]:
    return [(name, source) for name, source in [("text", text), ("bias.pl", bias)] if source is not None]


def induce(
    *inputs: FilePath,
    text: str | None = None,
    bias: str | None = None,
    target: str | None = None,
    exact: bool = False,
    max_vars: int | None = None,
    max_body: int | None = None,
    max_clauses: int | None = None,
    notation: Literal["plain", "logic"] = "plain",
    time_limit: float | None = None,
    threads: int = 0,
) -> Induced:
    """Learn the smallest Datalog program for a predicate.

    `inputs` are Prolog files or Popper task directories. `text` is Prolog, and `bias` a bias file's text.

    >>> facts = "parent(a,b). parent(b,c). parent(c,d). grandparent(a,c). grandparent(b,d)."
    >>> induce(text=facts, target="grandparent/2").model
    grandparent(A,B) :- parent(A,C), parent(C,B).
    """
    request = {
        "target": target,
        "exact": exact,
        "max_vars": max_vars,
        "max_body": max_body,
        "max_clauses": max_clauses,
        "notation": notation,
        "time_limit": time_limit,
        "threads": threads,
    }
    return Induced(*_native.induce_program(list(inputs), _name_texts(text, bias), json.dumps(request)))
