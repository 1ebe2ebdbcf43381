"""The names that course authors and notebooks import."""

import importlib
from collections.abc import Callable
from typing import TypeVar

from grader.figures import Curve, Curves, Grid, Grids, Point, Span, Strip

__all__ = ["Curve", "Curves", "Grid", "Grids", "Point", "Span", "Strip", "check", "hint", "mistake"]

_T = TypeVar("_T")


def mistake(function: str, *, hint: str = "", name: str = "") -> Callable[[_T], _T]:
    """Declare a small wrong implementation of `function`. Its docstring is the headline."""
    return lambda implementation: implementation


def check(exercise: str, cell: str = "") -> None:
    """In a notebook, test the exercise's functions as they now stand, and show the findings."""
    # Every guest and every pytest run imports this file, and none of them needs that module.
    importlib.import_module("grader.student.notebook").check(exercise, cell)


def hint(name: str | None = None) -> None:
    """In a notebook, show one more hint on this function, or else on the next one to fix."""
    importlib.import_module("grader.student.notebook").hint(name)
