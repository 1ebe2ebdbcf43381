"""A plot's data as a chart, thinned out to what a small picture can show."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from grader.figures import Chart, Shape
from grader.text import clip
from grader.values.plots import Bars, Plot

_MOST_SHAPES = 8
_MOST_POINTS = 300
_MOST_BARS = 100
_MOST_TICKS = 8
_IMAGE_SIDE = 28
_LABEL_CHARACTERS = 60
Kind = Literal["line", "points", "area"]
Outline = tuple[Kind, str, np.ndarray, np.ndarray]


def chart_of(plot: Plot, heading: str) -> Chart:
    with np.errstate(all="ignore"):
        shapes = [
            Shape(kind, _short(label), _scaled(x, plot.xscale), _scaled(y, plot.yscale))
            for _, (kind, label, x, y) in zip(range(_MOST_SHAPES), _outlines(plot), strict=False)
        ]
        image = _brightness(plot.images[-1]) if plot.images and not shapes else []
    return Chart(
        heading,
        _short(plot.title or plot.figure_title),
        _axis_label(plot.xlabel, plot.xscale),
        _axis_label(plot.ylabel, plot.yscale),
        shapes,
        _ticks(plot.xticks, plot.xscale),
        _ticks(plot.yticks, plot.yscale),
        image,
        has_axes=not (image or plot.wedges),
    )


def _outlines(plot: Plot) -> Iterator[Outline]:
    yield from (("area", bars.label, *_corners(bars)) for bars in plot.bars)
    kinds: list[Kind] = ["area", "line", "points"]
    for kind, group in zip(kinds, (plot.areas, plot.lines, plot.points), strict=True):
        for series in group:
            kept = _spread(len(series.x), _MOST_POINTS)
            yield kind, series.label, series.x[kept], series.y[kept]
    yield from (("line", "", np.array(plot.xlim), np.array([y, y])) for y in plot.hlines)
    yield from (("line", "", np.array([x, x]), np.array(plot.ylim)) for x in plot.vlines)
    for stop, share in zip(np.cumsum(plot.wedges), plot.wedges, strict=True):
        angles = 2 * np.pi * np.linspace(stop - share, stop, 30)
        yield "area", f"{share:.0%}", np.append(np.cos(angles), 0), np.append(np.sin(angles), 0)


def _corners(bars: Bars) -> tuple[np.ndarray, np.ndarray]:
    kept = _spread(len(bars.positions), _MOST_BARS)
    middle, half, low = bars.positions[kept], bars.widths[kept] / 2, bars.bottoms[kept]
    high, gap = low + bars.heights[kept], np.full(len(kept), np.nan)
    across = np.column_stack([middle - half, middle - half, middle + half, middle + half, gap])
    along = np.column_stack([low, high, high, low, gap])
    return (along.ravel(), across.ravel()) if bars.horizontal else (across.ravel(), along.ravel())


def _spread(length: int, most: int) -> np.ndarray:
    return np.linspace(0, length - 1, min(length, most)).round().astype(int)


def _scaled(values: np.ndarray, scale: str) -> list[float | None]:
    if scale == "log":
        # A bar stands on 0, which lies infinitely far below.
        floor = values[values > 0].min(initial=np.inf) / 10
        values = np.log10(np.where(values == 0, floor, values))
    return [float(f"{value:.7g}") if np.isfinite(value) else None for value in values]


def _ticks(ticks: dict[float, str], scale: str) -> list[tuple[float, str]]:
    named = [] if scale == "log" else [tick for tick in ticks.items() if np.isfinite(tick[0])]
    return [(named[at][0], _short(named[at][1])) for at in _spread(len(named), _MOST_TICKS)]


def _axis_label(label: str, scale: str) -> str:
    return _short(label) + " (powers of 10)" * (scale == "log")


def _short(label: str) -> str:
    return clip(" ".join(label.split()), _LABEL_CHARACTERS)


def _brightness(image: np.ndarray) -> list[list[int]]:
    if not image.size:
        return []
    step = -(-max(image.shape[:2]) // _IMAGE_SIDE)
    cells = image[::step, ::step]
    cells = cells[:, :, :3].mean(axis=2) if cells.ndim == 3 else cells
    finite = cells[np.isfinite(cells)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
    shares = np.nan_to_num((cells - low) / ((high - low) or 1)).clip(0, 1)
    levels: list[list[int]] = (9 * shares).round().astype(int).tolist()
    return levels
