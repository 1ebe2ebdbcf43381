import numpy as np

from grader import mistake

from .piecewise import fit_piecewise


def _slopes(xs, ys):
    return np.diff(ys) / np.diff(xs)


def _with_slopes(slopes, xs, ys):
    return np.ones(len(slopes)), -xs[:-1], np.diff(slopes, prepend=0), ys[0]


@mistake(
    "fit_piecewise", hint="Earlier neurons are still on. How much slope do they bring already?"
)
def slope_instead_of_change(xs, ys):
    """Each neuron adds its segment's whole slope, on top of the slopes before it."""
    w, b, _, c = fit_piecewise(xs, ys)
    return w, b, _slopes(xs, ys), c


@mistake("fit_piecewise", name="slope_instead_of_change")
def own_slope_inside_relu(xs, ys):
    slopes = _slopes(xs, ys)
    return slopes, -slopes * xs[:-1], np.ones(len(slopes)), ys[0]


@mistake(
    "fit_piecewise", hint="A neuron that is on stays on. What does it add past the next corner?"
)
def neuron_believed_to_stop(xs, ys):
    """Each neuron is its segment's own line, as if it stopped at the next corner."""
    slopes = _slopes(xs, ys)
    return slopes, ys[:-1] - slopes * xs[:-1], np.ones(len(slopes)), 0.0


@mistake("fit_piecewise", name="neuron_believed_to_stop")
def own_lines_above_start(xs, ys):
    return *neuron_believed_to_stop(xs, ys)[:3], ys[0]


@mistake("fit_piecewise", hint="For each neuron, where is `w * x + b` equal to 0?")
def bias_sign(xs, ys):
    """Your biases have the wrong sign, which puts each kink on the other side of x = 0."""
    w, b, v, c = fit_piecewise(xs, ys)
    return w, -b, v, c


@mistake("fit_piecewise", hint="ReLU never gives less than 0. Which number can make a neuron fall?")
def falling_slope_inside_relu(xs, ys):
    """You put a falling slope inside the ReLU, which makes that neuron face left."""
    w, b, v, c = fit_piecewise(xs, ys)
    return v, v * b, w, c


@mistake("fit_piecewise", name="falling_slope_inside_relu")
def falling_slope_inside_and_outside(xs, ys):
    _, b, v, c = fit_piecewise(xs, ys)
    return v, v * b, np.sign(v), c


@mistake(
    "fit_piecewise", hint="At the first point no neuron is on yet. What gives the height there?"
)
def starting_height_lost(xs, ys):
    """Your curve has the right shape, but starts at height 0."""
    return *fit_piecewise(xs, ys)[:3], 0.0


@mistake("fit_piecewise", hint="A slope is a rise divided by a run. Is every run the same?")
def even_spacing_assumed(xs, ys):
    """Your slopes assume that the points are evenly spaced."""
    return _with_slopes(np.diff(ys), xs, ys)


@mistake("fit_piecewise", name="even_spacing_assumed")
def first_step_for_all(xs, ys):
    return _with_slopes(np.diff(ys) / (xs[1] - xs[0]), xs, ys)


@mistake("fit_piecewise", name="even_spacing_assumed")
def mean_step_for_all(xs, ys):
    return _with_slopes(np.diff(ys) / np.diff(xs).mean(), xs, ys)


@mistake("fit_piecewise", name="even_spacing_assumed")
def evenly_spaced_kinks(xs, ys):
    return fit_piecewise(np.linspace(xs[0], xs[-1], len(xs)), ys)


@mistake("fit_piecewise", hint="At which end of a segment does its slope begin?")
def kinks_one_corner_late(xs, ys):
    """Each neuron switches on at the end of its segment."""
    w, _, v, c = fit_piecewise(xs, ys)
    return w, -xs[1:], v, c


@mistake("fit_piecewise", hint="Before any neuron is on, the output is flat. Is the first segment?")
def first_slope_lost(xs, ys):
    """You make every bend, but no neuron gives the first segment its slope."""
    w, b, v, c = fit_piecewise(xs, ys)
    return w[1:], b[1:], v[1:], c


@mistake(
    "fit_piecewise", hint="`-=` on an argument, or on a slice of it, changes the caller's array."
)
def works_in_place(xs, ys):
    """You overwrite one of the caller's arrays."""
    network = fit_piecewise(xs, ys)
    ys -= network[3]
    return network
