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


class Table(Struct):
    """Texts, row by row. The first row labels the columns, and the first column the rows."""

    title: str
    cells: list[list[str]]
    marked: list[Cell] = []
    # Which part of the table this is, if not all.
    part: str = ""


class Tables(Struct, tag="tables"):
    """Labelled tables side by side."""

    tables: list[Table]
    caption: str = ""


class Line(Struct):
    """A line of text, counted from 1. `mark` is the slice in which it differs from its partner."""

    number: int
    text: str
    only_in: Literal["", "yours", "expected"] = ""
    mark: tuple[int, int] | None = None


class Diff(Struct, tag="diff"):
    """Two texts, merged line by line. None stands for lines that are left out."""

    lines: list[Line | None]
    caption: str = ""


class Shape(Struct):
    """Something drawn in a chart. None in `x` or `y` separates its pieces, such as bars."""

    kind: Literal["line", "points", "area"]
    label: str
    x: list[float | None]
    y: list[float | None]


class Chart(Struct):
    """One pair of axes, redrawn from its data. `heading` says whose it is."""

    heading: str
    title: str
    xlabel: str
    ylabel: str
    shapes: list[Shape]
    # Positions and their labels, where those are not simply numbers.
    xticks: list[tuple[float, str]] = []
    yticks: list[tuple[float, str]] = []
    # A picture in place of shapes: its brightness from 0 to 9, row by row.
    image: list[list[int]] = []
    has_axes: bool = True


class Charts(Struct, tag="charts"):
    """Plots side by side."""

    charts: list[Chart]
    caption: str = ""


Figure = Grids | Curves | Strip | Tables | Diff | Charts
