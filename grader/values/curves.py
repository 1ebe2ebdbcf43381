"""Whether two drawn lines are the same, also where they were sampled at other points."""

import numpy as np

from grader.values.compare import Tolerance, difference
from grader.values.plots import Series

# A line of fewer points is its points, and no curve.
_LEAST_SAMPLES = 20
# A bend of over this share of a curve's height is a jump. A smooth curve has few.
_JUMP, _MOST_JUMPS = 0.05, 0.1
# A straight line may stop short of the expected one's ends by this share of its width.
_SHORTER = 0.1


def same_line(actual: Series, expected: Series, within: Tolerance) -> bool:
    got, want = corners_of(actual), corners_of(expected)
    if not (len(got) and len(want)):
        return len(got) == len(want)
    if len(got) == len(want):
        first, last = want[:, 0] - actual.period, want[:, 0] + expected.period
        heights = [
            y
            for x, y in (got.T, got[::-1].T)
            if ((first <= x) & (x <= last)).all() or not difference(x, want[:, 0], within)
        ]
        if heights:
            return not all(difference(y, want[:, 1], within) for y in heights)
    # A value for each year or step is data, of which none may be left out.
    if all(len(line) > 2 and not (line[:, 0] % 1).any() for line in (got, want)):
        return _same_straight_line(got, want, 0, within)
    return _same_straight_line(got, want, _SHORTER, within) or _same_curve(got, want, within)


def corners_of(series: Series) -> np.ndarray:
    """Without missing values, which matplotlib keeps and seaborn drops."""
    corners = np.column_stack([series.x, series.y])
    return corners.compress(np.isfinite(corners).all(axis=1), axis=0)


def _same_straight_line(
    got: np.ndarray, want: np.ndarray, shorter: float, within: Tolerance
) -> bool:
    (left, low), (right, high) = want[want[:, 0].argmin()], want[want[:, 0].argmax()]
    slack = shorter * (right - left)
    if left == right or got[:, 0].min() > left + slack or got[:, 0].max() < right - slack:
        return False
    slope = (high - low) / (right - left)
    return not any(difference(y, low + slope * (x - left), within) for x, y in (want.T, got.T))


def _same_curve(got: np.ndarray, want: np.ndarray, within: Tolerance) -> bool:
    """Whether both are smooth, span the same range, and part only as far as sampling explains."""
    got, want = (line if line[0, 0] < line[-1, 0] else line[::-1] for line in (got, want))
    if min(len(got), len(want)) < _LEAST_SAMPLES or not all(map(_is_smooth, (got, want))):
        return False
    for end, inner in ((0, 1), (-1, -2)):
        step = max(abs(line[end, 0] - line[inner, 0]) for line in (got, want))
        if abs(got[end, 0] - want[end, 0]) > 1.001 * step:
            return False
    x, y = got[(want[0, 0] <= got[:, 0]) & (got[:, 0] <= want[-1, 0])].T
    at = np.searchsorted(want[:, 0], x).clip(1, len(want) - 1)
    along = (x - want[at - 1, 0]) / (want[at, 0] - want[at - 1, 0])
    bends = np.pad(_bends(want), 1, mode="edge")
    bend = np.maximum(bends[at - 1], bends[at])
    slack = np.where(bend > _JUMP * np.ptp(want[:, 1]), bend, 2 * along * (1 - along) * bend)
    on_line = np.interp(x, *want.T)
    return not difference(y, y.clip(on_line - slack, on_line + slack), within)


def _is_smooth(line: np.ndarray) -> bool:
    if (np.diff(line[:, 0]) <= 0).any():
        return False
    return bool(np.mean(_bends(line) > _JUMP * np.ptp(line[:, 1])) <= _MOST_JUMPS)


def _bends(line: np.ndarray) -> np.ndarray:
    """At each inner point, the size of the second difference, also for uneven steps."""
    steps, rises = np.diff(line, axis=0).T
    bends: np.ndarray = abs(np.diff(rises / steps)) * np.maximum(steps[:-1], steps[1:])
    return bends
