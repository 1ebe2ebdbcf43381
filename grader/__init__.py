"""The names that course authors and notebooks import."""

from collections.abc import Callable
from typing import TypeVar

from grader.results import Curve, Curves, Grid, Grids, Point, Span, Strip

__all__ = ["Curve", "Curves", "Grid", "Grids", "Point", "Span", "Strip", "mistake"]

_T = TypeVar("_T")


def mistake(function: str, *, hint: str = "", name: str = "") -> Callable[[_T], _T]:
    """Declare a small wrong implementation of `function`. Its docstring is the headline."""
    return lambda implementation: implementation
