"""Plots as plain data."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass
class Series:
    """A line, a set of points or the outline of an area. NaN separates its pieces."""

    label: str
    x: np.ndarray
    y: np.ndarray
    # Of a line: whether its points are marked too.
    has_markers: bool = False
    # If pandas has put the dates at the start of their weeks or months: the longest, in days.
    period: float = 0.0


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
    x, y = _columns(group, "x", "y")
    return Series(
        str(group["label"]), x, y, group.get("has_markers") is True, float(group.get("period", 0))
    )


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
