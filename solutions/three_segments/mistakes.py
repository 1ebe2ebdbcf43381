import numpy as np

from grader import mistake

from .three_segments import sum_of_relus

# sum_of_relus


def _lines(x, weights, biases):
    return np.outer(x, weights) + biases


@mistake("sum_of_relus", hint="Can one neuron's negative value cancel another's output?")
def rectifies_the_sum(x, weights, biases):
    """You add the neurons first and apply ReLU once, but each has a ReLU of its own."""
    return np.maximum(_lines(x, weights, biases).sum(axis=1), 0)


@mistake("sum_of_relus", hint="What does a neuron do after it has added its bias?")
def relu_forgotten(x, weights, biases):
    """Your neurons never switch off, so their sum is a straight line."""
    return _lines(x, weights, biases).sum(axis=1)


@mistake("sum_of_relus", hint="The bias moves the kink. Can it do that from outside the ReLU?")
def bias_outside_relu(x, weights, biases):
    """You add the bias after ReLU."""
    return sum_of_relus(x, weights, 0 * biases) + biases.sum()


@mistake("sum_of_relus", hint="Follow `biases` through your code.")
def bias_forgotten(x, weights, biases):
    """The biases have no effect on your sum."""
    return sum_of_relus(x, weights, 0 * biases)


@mistake("sum_of_relus", name="bias_sign", hint="Is the bias added or taken away?")
def subtracts_bias(x, weights, biases):
    """Your biases work with the wrong sign."""
    return sum_of_relus(x, weights, -biases)


@mistake("sum_of_relus", hint="What does a neuron give on the floor side of its kink?")
def absolute_value(x, weights, biases):
    """You make negative values positive, but ReLU switches them off."""
    return np.abs(_lines(x, weights, biases)).sum(axis=1)


@mistake("sum_of_relus", hint="How long should the result be?")
def sums_over_points(x, weights, biases):
    """You add up over the points, but each point needs a sum of its own."""
    return np.maximum(_lines(x, weights, biases), 0).sum(axis=0)


@mistake("sum_of_relus", name="sums_over_points")
def sums_everything(x, weights, biases):
    return sum_of_relus(x, weights, biases).sum()


@mistake("sum_of_relus", hint="Does each turn of your loop add to the total, or replace it?")
def one_neuron_only(x, weights, biases):
    """Only one of the neurons reaches your result."""
    return sum_of_relus(x, weights[-1:], biases[-1:])


@mistake("sum_of_relus", name="one_neuron_only")
def first_neuron_only(x, weights, biases):
    return sum_of_relus(x, weights[:1], biases[:1])


@mistake("sum_of_relus", hint="The second argument of `np.max` is an axis, not a floor.")
def max_along_axis(x, weights, biases):
    """You pick each neuron's largest value, instead of rectifying it at each point."""
    return np.max(_lines(x, weights, biases), 0).sum()


@mistake("sum_of_relus", name="max_along_axis")
def max_along_axis_into_array(x, weights, biases):
    return np.zeros(len(x)) + max_along_axis(x, weights, biases)


@mistake("sum_of_relus", hint="`if` and `max` need a single yes or no. Numpy can decide per entry.")
def one_number_only(x, weights, biases):
    """Your ReLU can handle a single number, but it is given a whole array."""
    return sum(max(0, line) for line in _lines(x, weights, biases).T)


@mistake("sum_of_relus", hint="An array of integers cannot hold 0.5. Check your result's `dtype`.")
def truncates_to_integers(x, weights, biases):
    """Your result holds integers, so fractions are cut off."""
    return sum_of_relus(x, weights, biases).astype(int)


@mistake("sum_of_relus", hint="Collect the sums in an array of their own.")
def works_in_place(x, weights, biases):
    """You overwrite one of the caller's arrays."""
    x[:] = sum_of_relus(x, weights, biases)
    return x


# three_segment_neurons


@mistake(
    "three_segment_neurons",
    hint="What does the middle segment's neuron give at x = 2 and x = 3? The next adds to that.",
)
def neuron_believed_to_stop():
    """One neuron draws the last segment alone, but the middle one is still on there."""
    return [-2, 1, 3], [2, -1, -5]


@mistake("three_segment_neurons", hint="How much of that slope is there already, before x = 2?")
def slope_instead_of_change():
    """One neuron has the last segment's whole slope, on top of the middle segment's."""
    return [-2, 1, 3], [2, -1, -6]


@mistake("three_segment_neurons", hint="For each neuron, where is `weight * x + bias` equal to 0?")
def bias_sign():
    """A bias has the wrong sign, which puts its kink on the other side of x = 0."""
    return [-2, 1, 2], [-2, 1, 4]


@mistake("three_segment_neurons", name="bias_sign")
def bias_sign_of_rising_neurons():
    return [-2, 1, 2], [2, 1, 4]


@mistake("three_segment_neurons", name="bias_sign")
def bias_sign_of_second():
    return [-2, 1, 2], [2, 1, -4]


@mistake("three_segment_neurons", name="bias_sign")
def bias_sign_of_third():
    return [-2, 1, 2], [2, -1, 4]


@mistake("three_segment_neurons", hint="Solve `weight * x + bias = 0`. The weight matters too.")
def bias_is_kink():
    """You use a kink's position as the bias, so the neuron switches on in the wrong place."""
    return [-2, 1, 2], [2, -1, -2]


@mistake("three_segment_neurons", name="bias_is_kink")
def every_bias_is_kink():
    return [-2, 1, 2], [1, -1, -2]


@mistake("three_segment_neurons", hint="What gives a neuron its height at x = 0?")
def starting_height_lost():
    """Your sum starts at height 0: no neuron is on along the first segment."""
    return [-2, 1, 2], [0, -1, -4]


@mistake("three_segment_neurons", hint="Which sign of weight makes a neuron fall towards its kink?")
def falling_neuron_faces_right():
    """The neuron for the first segment is on to the right of its kink, not to the left."""
    return [2, 1, 2], [-2, -1, -4]


@mistake("three_segment_neurons", hint="What does the falling neuron give once x has passed 1?")
def cancels_a_neuron_that_is_off():
    """Your middle neuron makes up for the falling one, but that one is already off."""
    return [-2, 3, 2], [2, -3, -4]
