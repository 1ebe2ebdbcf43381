"""A student's plot fitted into a frame. Positions are as in curves.py."""

from typing import NamedTuple

from grader.figures import Chart
from grader.report.figures.cropping import shorten
from grader.report.figures.curves import Axis, Position, axis_for, runs_of

MOST_SHAPES = 8
MOST_CORNERS = 600
# The labels of all named ticks along the x axis share this many characters.
TICK_CHARACTERS = 44
Ticks = list[tuple[float, str]]


class Drawn(NamedTuple):
    kind: str
    label: str
    # Of points, each is a run of its own.
    runs: list[list[Position]]


class Layout(NamedTuple):
    shapes: list[Drawn]
    xticks: Ticks
    yticks: Ticks
    # For each brightness, an SVG path over the image's cells that have it.
    image_paths: list[str]


def lay_out(chart: Chart) -> Layout:
    shapes = chart.shapes[:MOST_SHAPES]
    runs = [runs_of(shape, MOST_CORNERS) for shape in shapes]
    corners = [corner for of_shape in runs for run in of_shape for corner in run]
    x = axis_for([corner[0] for corner in corners], [], margin=0.04)
    y = axis_for([corner[1] for corner in corners], [], margin=0.04)
    drawn = []
    for shape, of_shape in zip(shapes, runs, strict=True):
        placed = [[(x.place(a), y.place(b)) for a, b in run] for run in of_shape]
        if shape.kind == "points":
            placed = [[corner] for run in placed for corner in run]
        elif shape.kind == "area":
            placed = [[*run, run[0]] for run in placed]
        drawn.append(Drawn(shape.kind, shorten(shape.label, 30), placed))
    if not chart.has_axes:
        return Layout(drawn, [], [], _image_paths(chart.image))
    room = max(TICK_CHARACTERS // (len(chart.xticks) or 1), 4)
    return Layout(drawn, _ticks(x, chart.xticks, room), _ticks(y, chart.yticks, 8), [])


def _ticks(axis: Axis, named: Ticks, room: int) -> Ticks:
    placed = [(axis.place(value), shorten(label, room)) for value, label in named]
    return [tick for tick in placed if 0 <= tick[0] <= 1] or axis.ticks


def _image_paths(image: list[list[int]]) -> list[str]:
    paths = [""] * 10
    for y, row in enumerate(image):
        for x, level in enumerate(row):
            paths[level % 10] += f"M{x} {y}h1v1h-1z"
    return paths
