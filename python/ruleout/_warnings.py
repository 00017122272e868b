"""Python warnings for the library's messages."""

import sys
import warnings


def warn(text: str) -> None:
    """Issue a warning that points at the line which called into this package."""
    frame, stack_level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__", "") in ("ruleout", "ruleout.dask"):
        frame, stack_level = frame.f_back, stack_level + 1
    warnings.warn(text, stacklevel=stack_level)
