"""Reads and draws networks of one input as polylines: corners joined by straight lines."""

from math import copysign
from typing import NamedTuple

import numpy as np

from grader import Curve, Curves, Point


class Polyline(NamedTuple):
    x: np.ndarray
    y: np.ndarray

    def at(self, x):
        return np.interp(x, self.x, self.y)


def neuron_graph(weight, bias, left, right):
    """A neuron's graph from `left` to `right`: a floor that meets a ramp at the kink."""
    if weight == 0:
        return Polyline(np.array([left, right]), np.full(2, bias) if bias > 0 else np.zeros(2))
    kink = -bias / weight
    run = abs(kink - left) + abs(kink - right)
    ramp = sorted([(kink, 0.0), (kink + copysign(run, weight), abs(weight) * run)])
    x = np.unique([left, np.clip(kink, left, right), right])
    return Polyline(x, np.interp(x, *np.transpose(ramp)))


def network_graphs(network, left, right):
    """The graph of a network `(w, b, v, c)`, and those of its terms."""
    w, b, v, c = network
    graphs = [neuron_graph(*neuron, left, right) for neuron in zip(w, b, strict=True)]
    terms = [Polyline(graph.x, factor * graph.y) for graph, factor in zip(graphs, v, strict=True)]
    x = np.unique(np.concatenate([[left, right], *(term.x for term in terms)]))
    return Polyline(x, sum((term.at(x) for term in terms), np.full(len(x), c))), terms


def read_numbers(result, form):
    """The parts of a result as float arrays. `form` is how it should look: "(a, b)"."""
    try:
        parts = [np.asarray(part, dtype=float) for part in result]
    except (TypeError, ValueError, OverflowError):
        parts = []
    assert len(parts) == len(form.split(",")), f"Return `{form}`, made of numbers."
    return parts


def read_network(result, most_neurons):
    w, b, v, c = read_numbers(result, "(w, b, v, c)")
    assert w.ndim == 1 and w.shape == b.shape == v.shape, (
        "`w`, `b` and `v` must be 1-D, with one entry for each neuron."
    )
    assert c.size == 1, "`c` must be a single number."
    assert len(w) <= most_neurons, f"You use {len(w)} neurons, but the limit is {most_neurons}."
    return w, b, v, c.item()


def gaps(target, yours):
    """The distance at each corner of either polyline. Between corners it cannot be larger."""
    x = np.union1d(target.x, yours.x)
    return x, np.abs(yours.at(x) - target.at(x))


def parting_point(target, yours, tolerance):
    """Where, coming from the left, `yours` first leaves the target. None if it never does."""
    x, gap = gaps(target, yours)
    apart = np.flatnonzero(~(gap <= tolerance))
    if len(apart) == 0:
        return None
    return float(x[apart[0] - 1] if apart[0] else x[0])


def draw_sum(target, yours, terms, tolerance=1e-3):
    curves = [Curve(f"neuron {i}", *term, "part") for i, term in enumerate(terms, 1)]
    curves += [Curve("target", *target, "expected"), Curve("your sum", *yours, "yours")]
    x = parting_point(target, yours, tolerance)
    if x is None or not np.isfinite(x):
        return Curves(curves)
    if abs(yours.at(x) - target.at(x)) <= tolerance:
        caption = f"Your sum follows the target up to x = {x:.3g}, and leaves it there."
        if x == target.x[0]:
            caption = "Your sum starts at the right height, but sets off in another direction."
    else:
        caption = f"Your sum is off the target from the start, at x = {x:.3g}."
    return Curves(curves, [Point(f"they part at x = {x:.3g}", x, float(yours.at(x)))], caption)
