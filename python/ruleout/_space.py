"""Version spaces."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Literal, TypeAlias, Unpack, overload

from . import _native
from ._options import ReadOptions, build_settings
from ._results import Dialect, Format, Result, Rule, _Pickled
from ._tables import Table, build_source

Part: TypeAlias = Literal["general", "all"]

_MAX_BATCH_SIZE = 1024
_REPR_RULE_COUNT = 10


class Space(Result):
    """Every conjunction that fits the examples. It prints as S, the most specific of them."""

    state: Literal["open", "converged", "collapsed"]
    """Whether many, one or no hypotheses fit."""
    conflict: list[int]
    """After a collapse, the numbers of rows that no conjunction fits, a minimal such set."""
    steps: list[dict[str, Any]] | None
    """With `trace`, the `row`, `specific`, `general` and `size` after each row."""

    def __init__(self, model: _native.Model, options: Mapping[str, Any]) -> None:
        self._model = model
        self._limits = {keyword: options.get(keyword) for keyword in ("threads", "time_limit")}

    @cached_property
    def _result(self) -> _native.MethodResult | _Pickled:  # type: ignore[override]
        """Computed lazily, so that a sequence of updates searches for G at most once."""
        return _native.search_space([self._model], build_settings(self._limits), False, False)

    @property
    def specific(self) -> list[Rule]:
        """S: one rule, or none before the first positive example and after a collapse."""
        return self.definition

    @property
    def general(self) -> "Hypotheses":
        """G, the most general rules that fit. They are found as they are asked for."""
        return Hypotheses(self)

    @cached_property
    def size(self) -> int | None:
        """The exact number of hypotheses that fit. It is None only if a limit cut the count short."""
        size = self._data["size"]
        return self.count() if size is None else _parse_big_integer(size)

    def count(self, part: Part = "all") -> int | None:
        """The exact number of hypotheses, or of members of G, unless a limit cuts the count short."""
        digits = self._model.count_hypotheses(part, build_settings(self._limits))
        return None if digits is None else int.from_bytes(digits)

    def members(self, part: Part = "all") -> Iterator[Rule | None]:
        """The hypotheses one at a time. None is `false`, which fits until there is a positive example."""
        members = self._model.iterate_hypotheses(part, build_settings(self._limits))
        batch_size = 16
        while batch := members.take(batch_size):
            yield from (member and Rule(json.loads(member[1]), member[0]) for member in batch)
            batch_size = min(2 * batch_size, _MAX_BATCH_SIZE)

    def export(
        self, to: Format, *, dialect: Dialect | None = None, probability: bool = False, general: bool = False
    ) -> str:
        """S in another language, which is true only for a sure yes; or G, false only for a sure no."""
        return self._model.export(to, dialect, probability, general).removesuffix("\n")

    def update(self, table: Table, **options: Unpack[ReadOptions]) -> "Space":
        """A new space with more rows, read with this one's label, columns and types."""
        merged_options = {**self._limits, **options}
        return Space(
            _native.build_space(
                build_space_inputs([self, table]), build_settings(merged_options, ReadOptions)
            ),
            merged_options,
        )

    def merge(self, *others: "Space") -> "Space":
        """A new space of this one's rows and then the others', numbered on from them."""
        return Space(
            _native.build_space(build_space_inputs([self, *others]), build_settings(self._limits)),
            self._limits,
        )

    def __getstate__(self) -> dict[str, Any]:
        # Everything except a trace can be recomputed from the model.
        is_traced = "_result" in vars(self) and self.steps is not None
        return {
            **(super().__getstate__() if is_traced else {}),
            "_model": self._model,
            "_limits": self._limits,
        }


def _parse_big_integer(digits: str) -> int:
    """Unlike `int`, this takes any number of digits."""
    import decimal

    return int(decimal.Decimal(digits))


class Hypotheses:
    """G as a lazy list of rules, which may be far too long to hold. A small G comes shortest first."""

    def __init__(self, space: Space) -> None:
        self._space = space

    def __iter__(self) -> Iterator[Rule]:
        return (rule for rule in self._space.members("general") if rule is not None)

    def __bool__(self) -> bool:
        return bool(self[:1])

    def __len__(self) -> int:
        member_count = self._space.count("general") if self else 0
        if member_count is None:
            raise ValueError("a limit stopped the count of G")
        return member_count

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> list[Rule]: ...
    def __getitem__(self, index: int | slice) -> Rule | list[Rule]:
        if isinstance(index, slice):
            return list(itertools.islice(self, index.start, index.stop, index.step))
        for rule in itertools.islice(self, index if index >= 0 else len(self) + index, None):
            return rule
        raise IndexError("G has no such member")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | Hypotheses):
            return NotImplemented
        return all(left == right for left, right in itertools.zip_longest(self, other))

    def __repr__(self) -> str:
        first = [str(rule) for rule in self[: _REPR_RULE_COUNT + 1]]
        return f"[{', '.join(first[:_REPR_RULE_COUNT])}{', ...' if len(first) > _REPR_RULE_COUNT else ''}]"


def build_space_inputs(tables: Iterable[Table | Space]) -> list[_native.Source | _native.Model]:
    """Convert tables, spaces and the paths of either for the library."""

    def build_input(item: Table | Space) -> _native.Source | _native.Model:
        if isinstance(item, str | os.PathLike) and _native.Model.is_model_file(item):
            return _native.Model.read(item)
        return item._model if isinstance(item, Space) else build_source(item)

    return [build_input(item) for item in tables]
