"""Read a matplotlib figure as plain data. values/plots.py says what each field means."""

from collections import defaultdict
from typing import Any

import numpy as np

Data = dict[str, Any]
# The lists of what one pair of axes holds, by field.
Drawn = defaultdict[str, list[Any]]


def figure_data(figure: Any) -> list[Data]:
    """Each pair of axes that has something on it. A colour bar is none."""
    title = figure.get_suptitle()
    found = []
    for axes in (axes for axes in figure.axes if not hasattr(axes, "_colorbar")):
        try:
            drawn = _drawn(axes)
        except Exception:  # one odd plot must not cost the others
            drawn = {"other": ["something unreadable"]}
        if drawn or axes.get_title() or axes.get_xlabel() or axes.get_ylabel():
            found.append({"figure_title": title, **_frame(axes), **drawn})
    return found


def _frame(axes: Any) -> Data:
    legends = [axes.get_legend()] if axes.get_legend() else axes.figure.legends
    return {
        "title": axes.get_title() or axes.get_title("left") or axes.get_title("right"),
        "xlabel": _axis_label(axes, "x"),
        "ylabel": _axis_label(axes, "y"),
        "legend": [text.get_text() for legend in legends for text in legend.get_texts()],
        "xscale": axes.get_xscale(),
        "yscale": axes.get_yscale(),
        "xlim": tuple(map(float, axes.get_xlim())),
        "ylim": tuple(map(float, axes.get_ylim())),
        "xticks": _named_ticks(axes.xaxis),
        "yticks": _named_ticks(axes.yaxis),
    }


def _axis_label(axes: Any, name: str) -> str:
    """Its own, or else that of a plot with which it shares the axis, or else the figure's."""
    sharing = getattr(axes, f"get_shared_{name}_axes")().get_siblings(axes)
    labels = [getattr(one, f"get_{name}label")() for one in (axes, *sharing)]
    return str(next(filter(None, labels), getattr(axes.figure, f"get_sup{name}label")()))


def _named_ticks(axis: Any) -> dict[float, str]:
    """Only those that the program has named. Working out the others would take a layout."""
    if type(axis.get_major_locator()).__name__ not in ("FixedLocator", "StrCategoryLocator"):
        return {}
    places = axis.get_majorticklocs()
    labels = axis.get_major_formatter().format_ticks(places)
    return {float(place): str(label) for place, label in zip(places, labels, strict=False) if label}


def _drawn(axes: Any) -> Data:
    if axes.name == "3d":
        return {"other": ["a 3D plot"]}
    drawn: Drawn = defaultdict(list)
    for line in axes.lines:
        _add_line(drawn, axes, line)
    for collection in axes.collections:
        _add_collection(drawn, collection)
    groups = [group for group in axes.containers if _is_a(group, "BarContainer") and len(group)]
    drawn["bars"] = list(map(_bars, groups))
    bars = {id(bar) for group in groups for bar in group}
    for patch in (patch for patch in axes.patches if id(patch) not in bars):
        _add_patch(drawn, patch)
    drawn["images"] += [_numbers(image.get_array()) for image in axes.images]
    return {field: items for field, items in drawn.items() if items}


def _add_line(drawn: Drawn, axes: Any, line: Any) -> None:
    points = _numbers(line.get_xydata())
    if not len(points):  # seaborn makes these for its legends
        return
    if line.get_transform() is axes.get_yaxis_transform():
        drawn["hlines"].append(float(points[0, 1]))
    elif line.get_transform() is axes.get_xaxis_transform():
        drawn["vlines"].append(float(points[0, 0]))
    else:
        period = 0
        if frequency := getattr(axes, "freq", None):  # pandas counts its own periods, not days
            points[:, 0], period = _days(points[:, 0], frequency)
        series = _series(line, points) | {"period": period}
        series["label"] = _legend_entry(axes, line) or series["label"]
        if line.get_linestyle() == "None" or len(points) == 1:
            drawn["points"].append(series)
        else:
            drawn["lines"].append(series | {"has_markers": line.get_marker() not in ("None", "")})


def _days(ordinals: np.ndarray, frequency: Any) -> tuple[np.ndarray, int]:
    """The periods' starts as matplotlib counts dates, and the whole days of the longest."""
    from pandas import PeriodDtype, arrays

    periods = arrays.PeriodArray(ordinals.astype(np.int64), dtype=PeriodDtype(frequency))
    starts = periods.start_time
    days = (starts.to_numpy() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    return days, int((periods.end_time - starts).days.max())


def _legend_entry(axes: Any, line: Any) -> str:
    """Found by the line's looks, since `legend(["a", "b"])` and seaborn give it no label."""

    def looks(one: Any) -> str:
        return str([one.get_color(), one.get_linestyle(), one.get_marker()])

    legend = axes.get_legend()
    entries = zip(legend.legend_handles, legend.get_texts(), strict=False) if legend else ()
    alike = [text for key, text in entries if _is_a(key, "Line2D") and looks(key) == looks(line)]
    return alike[0].get_text() if len(alike) == 1 else ""


def _add_collection(drawn: Drawn, collection: Any) -> None:
    if _is_a(collection, "PathCollection"):
        if len(points := _numbers(collection.get_offsets())):
            drawn["points"].append(_series(collection, points))
    elif _is_a(collection, "QuadMesh"):
        rows, columns, _ = collection.get_coordinates().shape
        cells = _numbers(collection.get_array())
        drawn["images"].append(cells.reshape(rows - 1, columns - 1) if cells.ndim == 1 else cells)
    elif _is_a(collection, "LineCollection"):
        drawn["lines"].append(_series(collection, _joined(collection.get_segments())))
    elif _is_a(collection, "PolyCollection") and len(collection.get_offsets()) <= 1:
        outlines = [path.vertices for path in collection.get_paths()]
        drawn["areas"].append(_series(collection, _joined(outlines)))
    else:
        drawn["other"].append(f"a {type(collection).__name__}")


def _add_patch(drawn: Drawn, patch: Any) -> None:
    if _is_a(patch, "Wedge"):
        drawn["wedges"].append(float(patch.theta2 - patch.theta1) / 360)
        return
    corners = _numbers(patch.get_patch_transform().transform(patch.get_path().vertices))
    if steps := _histogram(patch, corners):
        drawn["bars"].append(steps)
    elif len(corners) and np.ptp(corners, axis=0).any():  # else it is only there for a legend
        drawn["areas"].append(_series(patch, corners))


def _histogram(patch: Any, corners: np.ndarray) -> Data | None:
    """The bars under an outline such as `hist(histtype="step")` and `stairs` draw."""
    x, y = corners[np.logical_and.accumulate(np.diff(corners[:, 0], prepend=-np.inf) >= 0)].T
    while len(x) > 2 and y[-2] == 0 and x[-3] == x[-1]:  # a filled one repeats its last corner
        x, y = x[:-1], y[:-1]
    if len(x) < 6 or len(x) % 2 or y[0] or y[-1]:
        return None
    edges, heights = x[::2], y[1:-1:2]
    if (edges != x[1::2]).any() or (heights != y[2::2]).any():
        return None
    return {
        "label": _label(patch),
        "positions": edges[:-1] + np.diff(edges) / 2,
        "heights": heights,
        "widths": np.diff(edges),
        "bottoms": np.zeros(len(heights)),
        "horizontal": False,
    }


def _bars(group: Any) -> Data:
    boxes = _numbers([(*bar.get_xy(), bar.get_width(), bar.get_height()) for bar in group])
    is_horizontal = group.orientation == "horizontal"
    start, bottom, width, height = (boxes[:, [1, 0, 3, 2]] if is_horizontal else boxes).T
    return {
        # A histogram's label is on its first bar.
        "label": _label(group) or _label(group[0]),
        "positions": start + width / 2,
        "heights": height,
        "widths": width,
        "bottoms": bottom,
        "horizontal": is_horizontal,
    }


def _series(artist: Any, points: np.ndarray) -> Data:
    return {"label": _label(artist), "x": points[:, 0], "y": points[:, 1]}


def _label(artist: Any) -> str:
    label = str(artist.get_label() or "")
    return "" if label.startswith("_") else label


def _joined(pieces: list[Any]) -> np.ndarray:
    """The pieces' points in one array, with a point of NaN between two pieces."""
    gap = np.full((1, 2), np.nan)
    rows = [part for piece in pieces for part in (gap, _numbers(piece).reshape(-1, 2))]
    return np.concatenate(rows or [gap])[1:]


def _numbers(values: Any) -> np.ndarray:
    return np.array(np.ma.filled(np.ma.asarray(values, dtype=float), np.nan))


def _is_a(value: Any, class_name: str) -> bool:
    return any(kind.__name__ == class_name for kind in type(value).__mro__)
