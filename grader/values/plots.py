"""Plots as plain data, and how two of them differ."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from grader.values.alignment import aligned
from grader.values.compare import Tolerance, difference

LABELS = {"title": "title", "xlabel": "x label", "ylabel": "y label", "legend": "legend"}


@dataclass
class Series:
    """A line, a set of points or the outline of an area. NaN separates its pieces."""

    label: str
    x: np.ndarray
    y: np.ndarray


@dataclass
class Bars:
    """The bars of one call. `positions` are their middles, and `heights` their lengths."""

    label: str
    positions: np.ndarray
    heights: np.ndarray
    widths: np.ndarray
    bottoms: np.ndarray
    horizontal: bool


@dataclass
class Plot:
    """One pair of axes. docs/answers.md describes the fields."""

    figure: int
    figure_title: str
    title: str
    xlabel: str
    ylabel: str
    legend: list[str]
    xscale: str
    yscale: str
    xlim: tuple[float, float]
    ylim: tuple[float, float]
    xticks: dict[float, str]
    yticks: dict[float, str]
    lines: list[Series] = field(default_factory=list)
    points: list[Series] = field(default_factory=list)
    areas: list[Series] = field(default_factory=list)
    bars: list[Bars] = field(default_factory=list)
    images: list[np.ndarray] = field(default_factory=list)
    wedges: list[float] = field(default_factory=list)
    hlines: list[float] = field(default_factory=list)
    vlines: list[float] = field(default_factory=list)
    other: list[str] = field(default_factory=list)


def read_plots(data: Any) -> list[Plot]:
    """From what a guest sent. Raises ValueError unless every field is of its type."""
    try:
        return [Plot(**{name: _FIELDS[name](part) for name, part in plot.items()}) for plot in data]
    except (TypeError, AttributeError, LookupError, OverflowError) as fault:
        raise ValueError("not plots") from fault


def _columns(group: dict[str, Any], *names: str) -> list[np.ndarray]:
    """Flat arrays of numbers, of one length."""
    return list(np.stack([group[name].astype(float).ravel() for name in names]))


def _series(group: dict[str, Any]) -> Series:
    return Series(str(group["label"]), *_columns(group, "x", "y"))


def _bars(group: dict[str, Any]) -> Bars:
    positions, heights, widths, bottoms = _columns(
        group, "positions", "heights", "widths", "bottoms"
    )
    return Bars(
        str(group["label"]), positions, heights, widths, bottoms, group["horizontal"] is True
    )


def _image(cells: np.ndarray) -> np.ndarray:
    if cells.ndim not in (2, 3):
        raise ValueError("not an image")
    return cells.astype(float)


def _each(read: Any) -> Any:
    return lambda items: list(map(read, items))


_FIELDS: dict[str, Any] = {
    "figure": int,
    **dict.fromkeys(("figure_title", "title", "xlabel", "ylabel", "xscale", "yscale"), str),
    **dict.fromkeys(("legend", "other"), _each(str)),
    **dict.fromkeys(("xlim", "ylim"), lambda ends: (float(ends[0]), float(ends[1]))),
    **dict.fromkeys(
        ("xticks", "yticks"), lambda ticks: {float(at): str(text) for at, text in ticks.items()}
    ),
    **dict.fromkeys(("lines", "points", "areas"), _each(_series)),
    **dict.fromkeys(("wedges", "hlines", "vlines"), _each(float)),
    "bars": _each(_bars),
    "images": _each(_image),
}


def contents(plot: Plot) -> dict[str, Any]:
    """What is compared of each kind of thing in the plot, by its name in a report."""
    points = [np.column_stack([series.x, series.y]) for series in plot.points]
    found = {
        "lines": [(series.x, series.y) for series in plot.lines],
        # However they are split into series, since seaborn and matplotlib differ in that.
        "points": np.concatenate(points) if points else [],
        "bars": [bar for bars in plot.bars if not bars.horizontal for bar in _bars_of(bars, plot)],
        "horizontal bars": [
            bar for bars in plot.bars if bars.horizontal for bar in _bars_of(bars, plot)
        ],
        "filled areas": [(series.x, series.y) for series in plot.areas],
        "images": plot.images,
        "wedges": plot.wedges,
        "horizontal lines": plot.hlines,
        "vertical lines": plot.vlines,
    }
    return {name: items for name, items in found.items() if len(items)}


def _bars_of(bars: Bars, plot: Plot) -> Iterator[tuple[Any, float]]:
    """Each bar's height, after its category or else its position."""
    ticks = plot.yticks if bars.horizontal else plot.xticks
    names = {place: _number_or_text(label) for place, label in ticks.items()}
    if all(name == place for place, name in names.items()):
        names = {}  # they only number the axis
    for position, height in zip(bars.positions.tolist(), bars.heights.tolist(), strict=True):
        # The bars of a group stand around their category's whole number.
        yield names.get(position, names.get(np.round(position), position)), height


def _number_or_text(label: str) -> float | str:
    """pandas labels the bar for 2020 with a text, where matplotlib puts it at that number."""
    try:
        return float(label.replace("\u2212", "-"))
    except ValueError:
        return _wording(label)


def faults(actual: Plot, expected: Plot, labels: Collection[str], within: Tolerance) -> list[str]:
    """Each way in which the plot differs, completing "The plot ...". None tells of `expected`."""
    found, ours = [], contents(actual)
    for name, want in contents(expected).items():
        if name not in ours:
            found.append(f"has no {name}")
        elif len(ours[name]) != len(want):
            found.append(f"has too {'few' if len(ours[name]) < len(want) else 'many'} {name}")
        elif not _agree_in_any_order(ours[name], want, within):
            found.append(f"has {name} that show other values than they should")
    for axis in "xy":
        if getattr(actual, f"{axis}scale") != getattr(expected, f"{axis}scale"):
            found.append(f"has the wrong scale on its {axis} axis")
    for name in labels:
        got, wanted = _label(actual, name), _label(expected, name)
        if got != wanted:
            found.append(f"has the wrong {LABELS[name]}" if got else f"has no {LABELS[name]}")
    return found


def _agree_in_any_order(actual: Any, expected: Any, within: Tolerance) -> bool:
    if not difference(actual, expected, within):
        return True
    return len(actual) > 1 and not difference(*aligned(actual, expected, ["order"]), within)


def _label(plot: Plot, name: str) -> Any:
    if name == "legend":
        return sorted(map(_wording, plot.legend))
    return _wording(getattr(plot, name) or (plot.figure_title if name == "title" else ""))


def _wording(text: str) -> str:
    return " ".join(text.casefold().split())
