import numpy as np

from grader import mistake

from .training import relu_net_gradients, starting_network, train_relu_net

# relu_net_gradients


def _forward(x, y, w, b, v, c):
    """The neurons' inputs, and the loss's slope at each point's output."""
    inputs = np.outer(x, w) + b
    return inputs, 2 * (np.maximum(inputs, 0) @ v + c - y) / len(x)


def _backward(x, inputs, d_output, gain):
    """`gain` is how much the output grows with each neuron's input."""
    d_input = d_output[:, None] * gain
    return x @ d_input, d_input.sum(axis=0), d_output @ np.maximum(inputs, 0), d_output.sum()


def _scaled(factor, *arguments):
    return tuple(factor * part for part in relu_net_gradients(*arguments))


@mistake("relu_net_gradients", hint="What is the slope of a square?")
def factor_two_lost(x, y, w, b, v, c):
    """Your gradients are half as large as they should be."""
    return _scaled(0.5, x, y, w, b, v, c)


@mistake("relu_net_gradients", hint="Should the loss double if you list every point twice?")
def sum_instead_of_mean(x, y, w, b, v, c):
    """You add up over the points, but the loss is their mean."""
    return _scaled(len(x), x, y, w, b, v, c)


@mistake("relu_net_gradients", name="sum_instead_of_mean")
def sum_of_half_squares(x, y, w, b, v, c):
    return _scaled(len(x) / 2, x, y, w, b, v, c)


@mistake("relu_net_gradients", hint="If the output is too high, does raising `c` raise the loss?")
def error_reversed(x, y, w, b, v, c):
    """All your gradients have the wrong sign."""
    return _scaled(-1, x, y, w, b, v, c)


@mistake("relu_net_gradients", hint="If a neuron is off at a point, does nudging its `b` matter?")
def switch_forgotten(x, y, w, b, v, c):
    """Your `dw` and `db` count points at which the neuron is off."""
    return _backward(x, *_forward(x, y, w, b, v, c), gain=v)


@mistake("relu_net_gradients", hint="What happens to a neuron's result on its way to the output?")
def v_forgotten(x, y, w, b, v, c):
    """Your `dw` and `db` leave out the step through `v`."""
    inputs, d_output = _forward(x, y, w, b, v, c)
    return _backward(x, inputs, d_output, gain=inputs > 0)


@mistake("relu_net_gradients", hint="How steep is ReLU at 3? And at 300?")
def value_for_slope(x, y, w, b, v, c):
    """You use ReLU's value where the chain rule needs its slope."""
    inputs, d_output = _forward(x, y, w, b, v, c)
    return _backward(x, inputs, d_output, gain=v * np.maximum(inputs, 0))


@mistake("relu_net_gradients", hint="What does the docstring say about an input of exactly 0?")
def slope_at_zero(x, y, w, b, v, c):
    """You count a neuron as on when its input is exactly 0."""
    inputs, d_output = _forward(x, y, w, b, v, c)
    return _backward(x, inputs, d_output, gain=v * (inputs >= 0))


@mistake("relu_net_gradients", hint="If `w` grows by 1, how much does the neuron's input grow?")
def x_forgotten(x, y, w, b, v, c):
    """Your `dw` is the same as your `db`."""
    _, db, dv, dc = relu_net_gradients(x, y, w, b, v, c)
    return db, db, dv, dc


@mistake("relu_net_gradients", hint="What does `v` multiply: a neuron's input or its result?")
def dv_before_relu(x, y, w, b, v, c):
    """Your `dv` uses the neurons' inputs, from before the ReLU."""
    inputs, d_output = _forward(x, y, w, b, v, c)
    dw, db, _, dc = relu_net_gradients(x, y, w, b, v, c)
    return dw, db, d_output @ inputs, dc


@mistake("relu_net_gradients", hint="Follow `c` through your code.")
def c_forgotten(x, y, w, b, v, c):
    """You leave `c` out of the network's output, so every error is off."""
    return relu_net_gradients(x, y, w, b, v, 0)


@mistake("relu_net_gradients", hint="`-=` on an argument changes the caller's array.")
def works_in_place(x, y, w, b, v, c):
    """You overwrite one of the caller's arrays."""
    y -= c
    return relu_net_gradients(x, y, w, b, v, 0)


# train_relu_net


def _descend(x, y, n_neurons, rate, steps):
    network = starting_network(x, y, n_neurons)
    for _ in range(steps):
        gradients = relu_net_gradients(x, y, *network)
        network = [part - rate * slope for part, slope in zip(network, gradients, strict=True)]
    return network


@mistake("train_relu_net", hint="Do your steps reach the network that you return?")
def never_moves(x, y, n_neurons):
    """Your network is still no better than the flat line that it started as."""
    return starting_network(x, y, n_neurons)


@mistake("train_relu_net", hint="Do you step against the gradient? If so, try smaller steps.")
def loss_grows(x, y, n_neurons):
    """Your network ends up worse than a flat line."""
    return _descend(x, y, n_neurons, rate=-0.1, steps=5)


@mistake(
    "train_relu_net", hint="Print the loss. Is it still falling when you stop, or jumping about?"
)
def stops_short(x, y, n_neurons):
    """Your network has begun to learn, but is not close to the data yet."""
    return _descend(x, y, n_neurons, rate=0.01, steps=20)


@mistake("train_relu_net", hint="Start from `starting_network`, and take many small steps.")
def solves_for_v(x, y, n_neurons):
    """You solve for `v` by least squares, but the task is to descend the gradient."""
    w, b, _, _ = starting_network(x, y, n_neurons)
    columns = np.column_stack([np.maximum(np.outer(x, w) + b, 0), np.ones(len(x))])
    *v, c = np.linalg.lstsq(columns, y, rcond=None)[0]
    return w, b, v, c


@mistake("train_relu_net", hint="Let the gradient find the kinks. Begin with `starting_network`.")
def joins_the_points(x, y, n_neurons):
    """You join some of the points by straight lines, but the task is to descend the gradient."""
    kinks = np.linspace(x[0], x[-1], n_neurons + 1)
    slopes = np.diff(np.interp(kinks, x, y)) / np.diff(kinks)
    return np.ones(n_neurons), -kinks[:-1], np.diff(slopes, prepend=0), y[0]


@mistake("train_relu_net", name="works_in_place", hint="Shuffle or rescale copies of the data.")
def training_in_place(x, y, n_neurons):
    """You change the caller's data."""
    x[:], y[:] = x[::-1], y[::-1]
    return train_relu_net(x, y, n_neurons)
