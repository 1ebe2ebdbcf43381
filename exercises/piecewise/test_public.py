import numpy as np

from ..public_graphs import Polyline, draw_sum, gaps, network_graphs, read_network

# Wide enough for a network in float32.
TOLERANCE = {"rtol": 1e-4, "atol": 1e-3}


def zigzags(rng, size):
    """Up and down in uneven steps, starting neither at x = 0 nor at height 0."""
    segments = [2, 2, 3, 4, 3, 5, 7, 10][size]
    steps = np.resize(rng.permutation([1, 2] if size < 2 else [1, 2, 4]), segments)
    slopes = rng.integers(1, 4, segments) * np.resize([1, -1] if size != 1 else [-1, 1], segments)
    left = rng.integers(1, 3) if size < 2 else -rng.integers(1, 4)
    xs = np.cumsum([left, *steps], dtype=float)
    ys = np.cumsum([rng.integers(1, 4), *(steps * slopes)], dtype=float)
    if size >= 3:
        xs, ys = xs * 0.75, ys / 2 - 2.25
    return {"xs": xs, "ys": ys}


def graphs(result, xs):
    return network_graphs(read_network(result, most_neurons=len(xs) - 1), xs[0], xs[-1])


def heights(result, xs, ys):
    """The network's heights at `xs`. If these are right, it must not stray between them."""
    network, _ = graphs(result, xs)
    allowed = TOLERANCE["atol"] + TOLERANCE["rtol"] * np.abs(ys).max()
    if np.abs(network.at(xs) - ys).max() <= allowed:
        x, gap = gaps(Polyline(xs, ys), network)
        assert np.isfinite(gap).all(), "Your network's height is not a finite number everywhere."
        assert gap.max() <= allowed, (
            f"Your network meets every point, but leaves the line near x = {x[gap.argmax()]:.3g}."
        )
    return {"height at xs": network.at(xs).round(6)}


def draw(result, expected, xs, ys):
    return draw_sum(Polyline(xs, ys), *graphs(result, xs))


def test_polyline(student):
    """The network joins the points by straight lines"""
    student.fit_piecewise.agrees(
        on=zigzags, cases=12, meaning=heights, keeps_arguments=True, figure=draw, **TOLERANCE
    )
