import numpy as np
import pytest

from grader import Curve, Curves

from ..public_arrays import between, whole_numbers
from ..public_graphs import network_graphs, read_network

# Wide enough for a gradient near 0 in float32.
TOLERANCE = 1e-3
SECONDS = 3
CLOSE, ROUGH = 0.1, 0.5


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


def verdict(result, x, y, n_neurons):
    share = error_share(result, x, y, n_neurons)
    if share < CLOSE:
        return "a close fit"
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
