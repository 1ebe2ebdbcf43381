"""The figure for a failing example: the author's own, or else its values side by side."""

from copy import deepcopy
from typing import Any

import msgspec
import numpy as np

from grader.figures import Figure, Grid, Grids
from grader.runner.comparison import CaseResult, once_per_result
from grader.runner.examples import is_withheld
from grader.values.compare import as_array, wrong_cells
from grader.values.copied_types import plain
from grader.values.figures.differences import difference_figure

_MOST_BYTES = 100_000
_MOST_CELLS = 1000
_MOST_SLICES = 3
_decode_figure = msgspec.json.Decoder(Figure | None).decode


@once_per_result
def figure_for(case_result: CaseResult) -> Figure | None:
    expected = None if is_withheld(case_result) else case_result.expected
    try:
        if case_result.options.figure:
            result, expected, arguments = deepcopy(
                (case_result.result, expected, case_result.arguments)
            )
            figure = case_result.options.figure(result, expected, **arguments)
        else:
            figure = _tables_or_texts(case_result) or _arrays_side_by_side(case_result)
        # Through JSON and back: arrays become lists, NaN becomes None, and the rest is checked.
        encoded = msgspec.json.encode(figure, enc_hook=_listed)
        return _decode_figure(encoded) if len(encoded) <= _MOST_BYTES else None
    except Exception:  # figure code meets whatever a wrong function returns
        return None


def _listed(value: Any) -> Any:
    array = np.asarray(value)
    return (array.astype(int) if array.dtype == bool else array).tolist()


def _tables_or_texts(case_result: CaseResult) -> Figure | None:
    if (found := case_result.difference) is None:
        return None
    is_secret = is_withheld(case_result)
    if is_secret and case_result.options.meaning:
        return None
    return difference_figure(case_result.actual, case_result.expected, found, reveal=not is_secret)


def _arrays_side_by_side(case_result: CaseResult) -> Grids | None:
    if (
        not case_result.options.compares_results
        or case_result.answer.raised
        or is_withheld(case_result)
    ):
        return None
    got, want = as_array(case_result.result), plain(case_result.expected)
    if not _is_drawable(want) or got is None or not _is_drawable(got):
        return None
    same_shape = got.shape == want.shape
    wrong = wrong_cells(got, want, case_result.options.tolerance) if same_shape else None
    # Of three axes, draw the first slice along the last that is wrong.
    depth = int(wrong.any(axis=(0, 1)).argmax()) if wrong is not None and want.ndim == 3 else 0
    grids = []
    for name, argument in case_result.arguments.items():
        value = plain(argument)
        if _is_drawable(value) and (value.ndim > 1 or want.ndim == 1):
            is_aligned = value.shape[2:] == want.shape[2:]
            slices = (
                [depth] if is_aligned or value.ndim < 3 else range(value.shape[2])[:_MOST_SLICES]
            )
            grids += [_grid(f"input {name}", value, at) for at in slices]
    grids += [_grid("expected result", want, depth, wrong), _grid("your result", got, depth, wrong)]
    if same_shape:
        grids.append(_grid("difference", got * 1 - want * 1, depth, wrong))
    return Grids(grids)


def _is_drawable(value: Any) -> bool:
    is_numeric = isinstance(value, np.ndarray) and value.dtype.kind in "biufc"
    return is_numeric and 1 <= value.ndim <= 3 and 0 < value.size <= _MOST_CELLS


def _grid(title: str, array: np.ndarray, depth: int, wrong: np.ndarray | None = None) -> Grid:
    def flat(cells: np.ndarray) -> np.ndarray:
        return cells[:, :, depth] if cells.ndim == 3 else np.atleast_2d(cells)

    marked = [] if wrong is None else [(int(i), int(j)) for i, j in np.argwhere(flat(wrong))]
    title += f" [:, :, {depth}]" if array.ndim == 3 else ""
    return Grid(title, flat(array).astype(float).tolist(), marked)
