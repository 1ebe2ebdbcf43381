"""The kinds of figure that a finding can hold. They are data, which each view draws its own way."""

from typing import Literal

from msgspec import Struct

Cell = tuple[int, int]


class Grid(Struct):
    """A table of numbers, row by row. None stands for a value that is not finite."""

    title: str
    values: list[list[float | None]]
    marked: list[Cell] = []


class Grids(Struct, tag="grids"):
    """Tables side by side."""

    grids: list[Grid]
    caption: str = ""


class Curve(Struct):
    """Points joined by straight lines. A "part" is one term of a sum, drawn faintly."""

    label: str
    x: list[float | None]
    y: list[float | None]
    role: Literal["expected", "yours", "part"] = "part"


class Point(Struct):
    label: str
    x: float
    y: float


class Curves(Struct, tag="curves"):
    """Curves on one pair of axes, and points to draw the eye to."""

    curves: list[Curve]
    points: list[Point] = []
    caption: str = ""


class Span(Struct):
    """Cells `start` to `stop - 1` of a strip. It may overhang the strip's end."""

    label: str
    start: int
    stop: int
    marked: bool = False


class Strip(Struct, tag="strip"):
    """A row of labelled cells, with one span on each line below it."""

    cells: list[str]
    spans: list[Span]
    shaded: list[int] = []
    caption: str = ""


Figure = Grids | Curves | Strip
