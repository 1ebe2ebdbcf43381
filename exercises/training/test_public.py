from importlib.util import find_spec

import numpy as np
import pytest

from grader import Curve, Curves

from ..public_arrays import between, whole_numbers
from ..public_graphs import network_graphs, read_network

# Wide enough for a gradient near 0 in float32.
TOLERANCE = 1e-3
SECONDS = 3
CLOSE, ROUGH = 0.1, 0.5
# A formula is exact but for rounding, which stays below this even in float32.
ROUNDING = 1e-6
SOLVERS = [
    *(
        f"numpy.linalg.{name}"
        for name in ("lstsq", "solve", "inv", "pinv", "qr", "svd", "cholesky")
    ),
    "numpy.polyfit",
    "numpy.polynomial",
    # Grading must not depend on SciPy, and where that is missing no program can use it.
    *(["scipy"] if find_spec("scipy") else []),
]


def points_and_networks(rng, size):
    """Each neuron is on at one end of the points and off at the other. No input is exactly 0."""
    points, neurons = [(2, 1), (2, 2), (3, 2), (4, 4), (5, 1), (3, 5), (8, 3), (6, 6)][size]
    x = 2.0 * rng.choice([-2, -1, 0, 1, 2], points)
    x[:2] = 2, -2
    case = {
        "x": x,
        "y": whole_numbers(rng, points),
        "w": whole_numbers(rng, neurons, 2),
        "b": whole_numbers(rng, neurons, 1),
        "v": rng.choice([-3, -2, 2, 3], neurons),
    }
    if size >= 2:
        case |= {"x": x / 4, "y": case["y"] / 8, "b": case["b"] / 4}
    return {name: values.astype(float) for name, values in case.items()} | {"c": size + 1.0}


def points_on_a_kink(rng, size):
    """The first point lies exactly on the first neuron's kink, and is far off its target."""
    case = points_and_networks(rng, size)
    case["b"][0] = -case["w"][0] * case["x"][0]
    case["y"][0] = 10 * (size + 1) ** 2
    return case


def curve(rng, direction):
    """A bowl (direction 1) or a hill (-1), a little off centre."""
    centre, depth = rng.uniform(-0.2, 0.2), direction * rng.uniform(1.5, 2.5)
    height = rng.uniform(-0.5, 0.5) - depth / 2
    return lambda x: depth * (x - centre) ** 2 + height


def samples(rng, size):
    x = np.linspace(-1, 1, 17 + 4 * (size % 2))
    return {"x": x, "y": curve(rng, (-1) ** size)(x).round(2), "n_neurons": between(rng, 6, 8)}


def error_share(result, x, y, n_neurons):
    """The network's mean squared error, as a share of the best flat line's."""
    with np.errstate(all="ignore"):
        network, _ = network_graphs(read_network(result, n_neurons), -1.0, 1.0)
        return np.mean((network.at(x) - y) ** 2) / np.var(y)


def corners(result, n_neurons):
    """The network's graph at its kinks between -1 and 1."""
    network, _ = network_graphs(read_network(result, n_neurons), -1.0, 1.0)
    inside = np.abs(network.x) < 1 - ROUNDING
    return network.x[inside], network.y[inside]


def shortcut(result, x, y, n_neurons):
    """What shows that a formula gave this network, if anything does."""
    kinks, heights = corners(result, n_neurons)
    if len(kinks) and np.abs(heights - np.interp(kinks, x, y)).max() < ROUNDING:
        return "drawn through the data"
    w, b, v, c = read_network(result, n_neurons)
    inputs = np.outer(x, w) + b
    errors = np.maximum(inputs, 0) @ v + c - y
    # Descent flattens the loss in every direction by degrees, and least squares in `v` at once.
    slope_in_v = np.abs(errors @ np.maximum(inputs, 0)).max(initial=0)
    slope_in_b = np.abs(errors @ (inputs > 0) * v).max(initial=0)
    if slope_in_v < ROUNDING * slope_in_b:
        return "solved for `v` by least squares"
    return None


def same_kinks(first, second, n_neurons):
    (ours, _), (theirs, _) = corners(first, n_neurons), corners(second, n_neurons)
    return all(np.abs(theirs - kink).min(initial=1) < ROUNDING for kink in ours)


def verdict(result, x, y, n_neurons):
    share = error_share(result, x, y, n_neurons)
    if share < CLOSE:
        found = shortcut(result, x, y, n_neurons)
        return f"close, but {found}" if found else "a close fit"
    if share < 0.999:
        return "better than a flat line, but not yet close"
    return "no better than a flat line" if share < 1.001 else "worse than a flat line"


def draw_fit(result, expected, x, y, n_neurons):
    network, terms = network_graphs(read_network(result, n_neurons), -1.0, 1.0)
    curves = [Curve(f"neuron {i}", *term, "part") for i, term in enumerate(terms, 1)]
    curves += [Curve("data", x, y, "expected"), Curve("your network", *network, "yours")]
    share = error_share(result, x, y, n_neurons)
    if not np.isfinite(share):
        return None
    caption = f"Your error is {100 * share:.3g}% of a flat line's. Aim for less than {CLOSE:.0%}."
    return Curves(curves, caption=caption)


def test_gradients(student):
    """Gives the gradient of the mean squared error"""
    student.relu_net_gradients.agrees(
        on=points_and_networks, cases=12, keeps_arguments=True, atol=TOLERANCE
    )


def test_gradients_on_a_kink(student):
    """Takes ReLU's slope at 0 to be 0"""
    student.relu_net_gradients.agrees(on=points_on_a_kink, cases=4, atol=TOLERANCE)


@pytest.mark.seconds(SECONDS)
def test_training(student):
    """Fits a curve closely"""
    student.train_relu_net.agrees(
        on=samples, cases=1, meaning=verdict, keeps_arguments=True, figure=draw_fit
    )


@pytest.mark.seconds(SECONDS)
@pytest.mark.hint("Step `w` and `b` against their gradients too, in a loop of your own.")
def test_training_descends(student, rng):
    """Uses no solver, and lets the kinks follow the data"""
    student.train_relu_net.avoids(*SOLVERS)
    x = np.linspace(-1, 1, 19)
    bowl, hill = (student.train_relu_net(x.copy(), curve(rng, sign)(x), 6) for sign in (1, -1))
    assert not same_kinks(bowl, hill, 6), "The kinks are the same for a bowl and for a hill."
