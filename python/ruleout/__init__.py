"""Find the rule behind a label.

>>> import ruleout
>>> table = {"age": [71, 66, 58, 30], "retired": [True, True, False, False]}
>>> print(ruleout.learn(table))
age >= 60

A table is a path, a pandas, Polars, DuckDB or Arrow table, a dict of columns, a list of dicts or a NumPy
array. The estimators need scikit-learn, and `ruleout.dask` needs Dask.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ._ask import ask
from ._induce import Induced, Program, induce
from ._methods import check, export, learn, load, revise, space, tree
from ._native import VERSION
from ._options import ReadOptions, SearchOptions, TableOptions
from ._results import Asked, Checked, Fit, Learned, Model, Predictions, Result, Revised, Rule, Tree
from ._scorecard import Scorecard, scorecard
from ._space import Hypotheses, Space

if TYPE_CHECKING:
    from . import dask as dask
    from ._classifier import RuleClassifier as RuleClassifier
    from ._from_sklearn import from_sklearn as from_sklearn
    from ._scorecard_estimators import ScorecardClassifier as ScorecardClassifier
    from ._scorecard_estimators import ScorecardRegressor as ScorecardRegressor

__version__ = VERSION
__all__ = [
    "Asked",
    "Checked",
    "Fit",
    "Hypotheses",
    "Induced",
    "Learned",
    "Model",
    "Predictions",
    "Program",
    "ReadOptions",
    "Result",
    "Revised",
    "Rule",
    "Scorecard",
    "SearchOptions",
    "Space",
    "TableOptions",
    "Tree",
    "ask",
    "check",
    "export",
    "induce",
    "learn",
    "load",
    "revise",
    "scorecard",
    "space",
    "tree",
]

# These import packages that are optional and slow to load.
_LAZY_MODULES = {
    "RuleClassifier": "._classifier",
    "ScorecardClassifier": "._scorecard_estimators",
    "ScorecardRegressor": "._scorecard_estimators",
    "from_sklearn": "._from_sklearn",
    "dask": ".dask",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module 'ruleout' has no attribute {name!r}")
        module = importlib.import_module(_LAZY_MODULES[name], __name__)
        return module if name == "dask" else getattr(module, name)
