from functools import reduce

import numpy as np

from grader import mistake

from .switches import collapse_linear, local_linear_map, relu_switches

# collapse_linear


@mistake("collapse_linear", hint="In `A @ B @ x`, which matrix meets `x` first?")
def product_in_wrong_order(layers):
    """You multiply the matrices in the wrong order."""
    return reduce(np.matmul, [weights for weights, _ in layers]), collapse_linear(layers)[1]


@mistake("collapse_linear", name="product_in_wrong_order")
def layers_in_wrong_order(layers):
    return collapse_linear(layers[::-1])


@mistake("collapse_linear", hint="In the lesson, why is the bias 7 and not 5?")
def biases_added_up(layers):
    """You add the biases up, but each must pass through the weights of the later layers."""
    return collapse_linear(layers)[0], sum(bias for _, bias in layers)


@mistake("collapse_linear", hint="In the lesson, why is the bias 7 and not 4?")
def earlier_biases_lost(layers):
    """Only the last layer's bias reaches your result."""
    return collapse_linear(layers)[0], layers[-1][1]


@mistake("collapse_linear", hint="In the lesson, why is the bias 7 and not 3?")
def later_biases_lost(layers):
    """Only the first layer's bias reaches your result."""
    return collapse_linear([layers[0], *((weights, 0) for weights, _ in layers[1:])])


@mistake("collapse_linear", hint="For arrays, `*` and `@` are different products.")
def elementwise_product(layers):
    """You multiply the matrices entry by entry."""
    return reduce(np.multiply, [weights for weights, _ in layers]), collapse_linear(layers)[1]


@mistake("collapse_linear", name="elementwise_product")
def elementwise_bias_too(layers):
    return reduce(lambda a, b: (b[0] * a[0], b[0] * a[1] + b[1]), layers)


@mistake("collapse_linear", hint="What does your code do with a third layer?")
def two_layers_only(layers):
    """You merge the first two layers and stop."""
    return collapse_linear(layers[:2])


@mistake("collapse_linear", hint="`layers.pop(0)` and `b += ...` change what was passed in.")
def works_in_place(layers):
    """You change the caller's list of layers, or an array in it."""
    return collapse_linear([layers.pop(0), *layers])


# additivity_counterexample


@mistake("additivity_counterexample", hint="Does ReLU change anything for these two numbers?")
def nothing_switched_off():
    """ReLU lets both your numbers and their sum through, so the two sides agree."""
    return 1, 2


@mistake("additivity_counterexample", hint="Does anything get through for these two numbers?")
def everything_switched_off():
    """ReLU turns both your numbers and their sum into 0, so the two sides agree."""
    return -1, -2


# relu_switches


def _inputs(layers, x, activate=lambda z: np.maximum(z, 0)):
    """What each ReLU layer receives."""
    inputs = []
    for weights, bias in layers[:-1]:
        inputs.append(weights @ x + bias)
        x = activate(inputs[-1])
    return inputs


@mistake("relu_switches", hint="Is 0 above 0?")
def conducts_at_zero(layers, x):
    """You count a unit as conducting when its input is exactly 0."""
    return [z >= 0 for z in _inputs(layers, x)]


@mistake("relu_switches", hint="How many ReLU layers does a network of two layers have?")
def relu_after_last_layer(layers, x):
    """You give switches for the last layer too, but it has no ReLU."""
    return relu_switches([*layers, None], x)


@mistake("relu_switches", hint="What does the next layer receive from a unit that is off?")
def relu_not_applied(layers, x):
    """You note the switches, but pass the negative values on to the next layer."""
    return [z > 0 for z in _inputs(layers, x, activate=lambda z: z)]


@mistake("relu_switches", hint="What does the next layer receive from a unit that conducts?")
def passes_mask_on(layers, x):
    """You pass the switches on to the next layer, instead of the values."""
    return [z > 0 for z in _inputs(layers, x, activate=lambda z: z > 0)]


@mistake("relu_switches", hint="What does a dense layer do after it multiplies?")
def bias_forgotten(layers, x):
    """The biases have no effect on your switches."""
    return relu_switches([(weights, 0) for weights, _ in layers], x)


@mistake("relu_switches", hint="A switch is either on or off.")
def returns_values(layers, x):
    """You return the units' values, not whether they conduct."""
    return [np.maximum(z, 0) for z in _inputs(layers, x)]


@mistake("relu_switches", name="works_in_place", hint="A slice of the list leaves the list alone.")
def switches_in_place(layers, x):
    """You change the caller's list of layers, or one of the arrays."""
    last = layers.pop()
    return relu_switches([*layers, last], x)


# local_linear_map


def _switched(layers, switches):
    cut = [(w * on[:, None], b * on) for (w, b), on in zip(layers, switches, strict=False)]
    return collapse_linear(cut + layers[len(cut) :])


@mistake("local_linear_map", hint="In the lesson, what does the lower path add near x = 3?")
def switches_ignored(layers, x):
    """You collapse the layers as if every unit conducted."""
    return collapse_linear(layers)


@mistake("local_linear_map", hint="What does a unit that is off pass on, even if it has a bias?")
def bias_not_switched(layers, x):
    """You cut the weights of units that are off, but let their biases through."""
    switches = relu_switches(layers, x)
    cut = [(w * on[:, None], b) for (w, b), on in zip(layers, switches, strict=False)]
    return collapse_linear([*cut, layers[-1]])


@mistake("local_linear_map", name="relu_after_last_layer", hint="May an output be negative?")
def map_relu_after_last_layer(layers, x):
    """You switch off outputs of the last layer, but it has no ReLU."""
    return _switched(layers, relu_after_last_layer(layers, x))


@mistake("local_linear_map", name="conducts_at_zero", hint="Is 0 above 0?")
def map_conducts_at_zero(layers, x):
    """You count a unit as conducting when its input is exactly 0."""
    return _switched(layers, conducts_at_zero(layers, x))


@mistake("local_linear_map", name="relu_not_applied", hint="What does a unit that is off pass on?")
def map_relu_not_applied(layers, x):
    """You find later switches from values that an earlier ReLU should have stopped."""
    return _switched(layers, relu_not_applied(layers, x))


@mistake("local_linear_map", hint="`W @ x + b` should be the output. What does yours give?")
def output_as_bias(layers, x):
    """Your `b` is the network's whole output at `x`."""
    weights, bias = local_linear_map(layers, x)
    return weights, weights @ x + bias


@mistake("local_linear_map", name="works_in_place", hint="Set rows to 0 in a copy of the array.")
def map_in_place(layers, x):
    """You overwrite the caller's network."""
    for (weights, bias), on in zip(layers, relu_switches(layers, x), strict=False):
        weights[~on] = bias[~on] = 0
    return collapse_linear(layers)
