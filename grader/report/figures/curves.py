"""Curves fitted into a frame. A position runs from 0 to 1, rightwards and upwards."""

from collections.abc import Iterable
from itertools import groupby
from math import ceil, floor, isfinite, log10
from typing import NamedTuple

from grader.figures import Curve, Curves, Shape
from grader.report.figures.cropping import shorten

MOST_CURVES = 10
MOST_POINTS = 6
MOST_CORNERS = 400
# How many of its own heights the frame may grow, each way, beyond the expected curve.
HEADROOM = 2
# Values are clamped to this, which is far beyond any frame and cannot overflow.
HUGE = 1e100

Position = tuple[float, float]


class Axis(NamedTuple):
    low: float
    high: float

    def place(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The places and labels of a few round values."""
        rough = (self.high - self.low) / 6
        power = 10.0 ** floor(log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
        values = [step * i for i in range(ceil(self.low / step), floor(self.high / step) + 1)]
        return [(self.place(value), f"{value:.6g}") for value in values]


class Line(NamedTuple):
    label: str
    role: str
    # Stretches between the gaps, each cut off at the frame.
    runs: list[list[Position]]


class Dot(NamedTuple):
    label: str
    x: float
    y: float


class Layout(NamedTuple):
    x: Axis
    y: Axis
    # In the order of drawing: parts, expected, yours.
    lines: list[Line]
    dots: list[Dot]
    remarks: list[str]


def lay_out(figure: Curves) -> Layout:
    curves = sorted(figure.curves, key=lambda curve: curve.role == "part")[:MOST_CURVES]
    curves.sort(key=lambda curve: ("part", "expected", "yours").index(curve.role))
    runs = [runs_of(curve) for curve in curves]
    points = [point for point in figure.points[:MOST_POINTS] if _is_finite((point.x, point.y))]
    marks = [_clamped((point.x, point.y)) for point in points]
    everything = [position for curve in runs for run in curve for position in run] + marks
    expected = [
        position
        for curve, curve_runs in zip(curves, runs, strict=True)
        if curve.role == "expected"
        for run in curve_runs
        for position in run
    ]
    x = axis_for(
        [position[0] for position in everything],
        [position[0] for position in expected],
        margin=0.02,
    )
    y = axis_for(
        [position[1] for position in everything],
        [position[1] for position in expected],
        margin=0.06,
    )

    placed = [[[(x.place(a), y.place(b)) for a, b in run] for run in curve] for curve in runs]
    lines = [
        Line(
            shorten(curve.label, 40), curve.role, [part for run in stretches for part in _clip(run)]
        )
        for curve, stretches in zip(curves, placed, strict=True)
    ]
    dots = [
        Dot(shorten(point.label, 52), _within(x.place(a)), _within(y.place(b)))
        for point, (a, b) in zip(points, marks, strict=True)
    ]
    remarks = []
    if any(not (x.low <= a <= x.high and y.low <= b <= y.high) for a, b in everything):
        remarks.append("Some values lie beyond the frame.")
    return Layout(x, y, lines, dots, remarks + _omissions(figure, curves))


def _omissions(figure: Curves, curves: list[Curve]) -> list[str]:
    remarks = []
    if any(value is None or not isfinite(value) for curve in curves for value in curve.y):
        remarks.append("A curve has a gap where it is NaN or infinite.")
    if any(len(curve.x) > MOST_CORNERS for curve in curves):
        remarks.append("Long curves are drawn through a sample of their points.")
    if len(curves) < len(figure.curves):
        remarks.append(f"Showing {len(curves)} of {len(figure.curves)} curves.")
    if len(figure.points) > MOST_POINTS:
        remarks.append(f"Showing {MOST_POINTS} of {len(figure.points)} points.")
    return remarks


def _is_finite(pair: tuple[float | None, float | None]) -> bool:
    x, y = pair
    return x is not None and y is not None and isfinite(x) and isfinite(y)


def _clamped(position: Position) -> Position:
    x, y = position
    if abs(x) + abs(y) < HUGE:
        return position
    return max(-HUGE, min(x, HUGE)), max(-HUGE, min(y, HUGE))


def runs_of(curve: Curve | Shape, most: int = MOST_CORNERS) -> list[list[Position]]:
    pairs = list(zip(curve.x, curve.y, strict=False))
    if len(pairs) > most:
        pairs = [*pairs[: -1 : ceil(len(pairs) / most)], pairs[-1]]
    groups = groupby(pairs, _is_finite)
    return [list(map(_clamped, run)) for is_finite, run in groups if is_finite]  # type: ignore[arg-type]


def axis_for(values: list[float], expected: list[float], margin: float) -> Axis:
    """Wide enough for all values, unless wild ones would flatten the expected curve."""
    low, high = min(values, default=0.0), max(values, default=1.0)
    if expected:
        least, most = min(expected), max(expected)
        room = HEADROOM * (most - least or max(abs(most), 1))
        low, high = max(low, least - room), min(high, most + room)
    extra = (high - low) * margin
    size = max(abs(low), abs(high))
    if high - low <= max(size * 1e-4, 1 / HUGE):  # the ticks would all read the same
        extra = size / 10 if size > 1 / HUGE else 1
    return Axis(low - extra, high + extra)


def _within(place: float) -> float:
    return max(0.0, min(place, 1.0))


def _clip(run: list[Position]) -> Iterable[list[Position]]:
    """The stretches of a polyline that lie inside the frame."""
    if all(0 <= x <= 1 and 0 <= y <= 1 for x, y in run):
        return [run]
    stretches: list[list[Position]] = []
    for (x, y), (next_x, next_y) in zip(run, run[1:], strict=False):  # noqa: RUF007
        enter, leave = 0.0, 1.0
        for start, change in ((x, next_x - x), (y, next_y - y)):
            if change:
                first, last = sorted((-start / change, (1 - start) / change))
                enter, leave = max(enter, first), min(leave, last)
            elif not 0 <= start <= 1:
                leave = -1
        if enter <= leave:
            ends = [
                (_within(x + (next_x - x) * share), _within(y + (next_y - y) * share))
                for share in (enter, leave)
            ]
            if stretches and enter == 0:
                stretches[-1].append(ends[1])
            else:
                stretches.append(ends)
    return stretches
