"""How a plot differs from the expected one, in what a reader would see of its data."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from grader.values.alignment import aligned
from grader.values.compare import Tolerance, difference
from grader.values.curves import corners_of, same_line
from grader.values.plots import Bars, Plot, Series

LABELS = {"title": "title", "xlabel": "x label", "ylabel": "y label", "legend": "legend"}
_TURNED = {"bars": "horizontal bars", "horizontal bars": "bars"}


def faults(actual: Plot, expected: Plot, labels: Collection[str], within: Tolerance) -> list[str]:
    """Each way in which the plot differs, completing "The plot ...". None tells of `expected`."""
    expected = _with_levels(expected, expected, any_length=True)
    found = min((_of_data(one, expected, within) for one in _readings(actual, expected)), key=len)
    if not found and "legend" in labels and _mixes_up_labels(actual, expected, within):
        found.append("has a label of its legend on the wrong data")
    if actual.bars and expected.bars and _is_stacked(actual) != _is_stacked(expected):
        found.append(f"has bars that should {'not ' * _is_stacked(actual)}be stacked")
    for axis in "xy":
        if getattr(actual, f"{axis}scale") != getattr(expected, f"{axis}scale"):
            found.append(f"has the wrong scale on its {axis} axis")
    for name in labels:
        got, wanted = _label(actual, name), _label(expected, name)
        if wanted and got != wanted:
            found.append(f"has the wrong {LABELS[name]}" if got else f"has no {LABELS[name]}")
    return found


def contents(plot: Plot) -> dict[str, Any]:
    """What is compared of each kind of thing in the plot, by its name in a report."""
    upright, lying = ([bars for bars in plot.bars if bars.horizontal is it] for it in (False, True))
    found: dict[str, Any] = {
        "lines": plot.lines,
        # However they are split into series, since seaborn and matplotlib differ in that.
        "points": np.concatenate([np.empty((0, 2)), *map(corners_of, plot.points)]),
        "bars": [bar for bars in upright for bar in _bars_of(bars, plot.xticks)],
        "horizontal bars": [bar for bars in lying for bar in _bars_of(bars, plot.yticks)],
        "filled areas": [(series.x, series.y) for series in plot.areas],
        "images": plot.images,
        "wedges": plot.wedges,
        "horizontal lines": plot.hlines,
        "vertical lines": plot.vlines,
    }
    return {name: items for name, items in found.items() if len(items)}


def _readings(actual: Plot, expected: Plot) -> Iterator[Plot]:
    """The ways to read the plot, any of which may agree. A fault is told of the first."""
    yield (plot := _with_levels(actual, expected, any_length=False))
    if expected.points and (marked := [line for line in plot.lines if line.has_markers]):
        yield replace(plot, points=[*plot.points, *marked])
    if expected.bars and (plot.xticks or plot.yticks):
        yield replace(plot, xticks={}, yticks={})  # ticks such as "10k" under a histogram


def _with_levels(plot: Plot, expected: Plot, *, any_length: bool) -> Plot:
    """A level line counts as one that `axhline` or `axvline` draws."""
    lines, levels = [], ([*plot.vlines], [*plot.hlines])
    wanted = expected.vlines, expected.hlines
    for line in plot.lines:
        corners = corners_of(line)
        for axis in (1, 0):
            counts = any_length or wanted[axis] or len(corners) == 2
            if counts and len(corners) and not np.ptp(corners[:, axis]):
                levels[axis].append(float(corners[0, axis]))
                break
        else:
            lines.append(line)
    # A line at zero is only an axis, unless it is asked for.
    vlines, hlines = (
        [level for level in ours if level or any_length or 0 in theirs]
        for ours, theirs in zip(levels, wanted, strict=True)
    )
    return replace(plot, lines=lines, vlines=vlines, hlines=hlines)


def _of_data(actual: Plot, expected: Plot, within: Tolerance) -> list[str]:
    found, ours = [], contents(actual)
    for name, want in contents(expected).items():
        agree = _AGREE.get(name, _agree_in_any_order)
        if name not in ours and _TURNED.get(name) in ours:
            found.append("has bars along the wrong axis")
        elif name not in ours:
            found.append(f"has no {name}")
        elif len(ours[name]) != len(want):
            found.append(f"has too {'few' if len(ours[name]) < len(want) else 'many'} {name}")
        elif not agree(ours[name], want, within):
            found.append(f"has {name} with wrong values")
    return found


def _lines_agree(actual: list[Series], expected: list[Series], within: Tolerance) -> bool:
    def height(line: Series) -> float:
        return float(corners_of(line)[:, 1].sum()) / len(line.y) if len(line.y) else 0

    # Sorted, so that a partner is found at once even among a thousand lines.
    left = sorted(actual, key=height)
    for want in sorted(expected, key=height):
        partner = next((at for at, got in enumerate(left) if same_line(got, want, within)), None)
        if partner is None:
            return False
        del left[partner]
    return True


def _agree_in_any_order(actual: Any, expected: Any, within: Tolerance) -> bool:
    if not difference(actual, expected, within):
        return True
    return len(actual) > 1 and not difference(*aligned(actual, expected, ["order"]), within)


def _points_agree(actual: np.ndarray, expected: np.ndarray, within: Tolerance) -> bool:
    """Sorting decides at once, unless rounding has changed the order of equal x values."""
    if difference(np.sort(actual, axis=0), np.sort(expected, axis=0), within):
        return False
    got, want = (points[np.lexsort(points.T[::-1])] for points in (actual, expected))
    return _agree_in_any_order(got, want, within)


def _layers_agree(actual: list[np.ndarray], expected: list[np.ndarray], within: Tolerance) -> bool:
    return not difference(actual, expected, within)  # in order, since one covers the other


_AGREE: dict[str, Any] = {"lines": _lines_agree, "points": _points_agree, "images": _layers_agree}


def _mixes_up_labels(actual: Plot, expected: Plot, within: Tolerance) -> bool:
    def part(plot: Plot, label: str) -> Plot:
        kept: dict[str, Any] = {
            kind: [one for one in getattr(plot, kind) if _wording(one.label) == label]
            for kind in ("lines", "points", "areas", "bars")
        }
        return replace(plot, **kept, images=[], wedges=[], hlines=[], vlines=[])

    pairs = ((part(actual, label), part(expected, label)) for label in _label(expected, "legend"))
    return any(
        contents(got).keys() == contents(want).keys()
        and all(_of_data(one, want, within) for one in _readings(got, want))
        for got, want in pairs
    )


def _is_stacked(plot: Plot) -> bool:
    return any((np.nan_to_num(bars.bottoms * bars.heights) != 0).any() for bars in plot.bars)


def _bars_of(bars: Bars, ticks: dict[float, str]) -> Iterator[tuple[Any, float]]:
    """Each bar's height, after its category or else its position. Libraries omit empty bars."""
    names = {place: _number_or_text(label) for place, label in ticks.items()}
    if all(isinstance(name, float) and np.isclose(name, at, 0.05) for at, name in names.items()):
        names = {}  # they only number the axis
    places = np.array([*names])
    for position, height in zip(bars.positions.tolist(), bars.heights.tolist(), strict=True):
        if abs(height) > 0:
            # The bars of a group stand around their category's tick.
            yield names[places[abs(places - position).argmin()]] if names else position, height


def _number_or_text(label: str) -> float | str:
    """pandas labels the bar for 2020 with a text, where matplotlib puts it at that number."""
    try:
        return float(label.replace("\u2212", "-"))
    except ValueError:
        return _wording(label)


def _label(plot: Plot, name: str) -> Any:
    if name == "legend":
        return sorted(map(_wording, plot.legend))
    return _wording(getattr(plot, name) or (plot.figure_title if name == "title" else ""))


def _wording(text: str) -> str:
    return " ".join(text.casefold().split())
