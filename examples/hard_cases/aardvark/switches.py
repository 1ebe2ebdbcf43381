import numpy as np


def collapse_linear(layers):
    W, b = layers[0]
    for W2, b2 in layers[1:]:
        W = W2 @ W
        b = W2 @ b + b2
    return W, b


def additivity_counterexample():
    return 3, -2


def relu_switches(layers, x):
    masks = []
    for W, b in layers[:-1]:
        z = W @ x + b
        masks.append(z > 0)
        x = z * masks[-1]
    return masks


def local_linear_map(layers, x):
    cut = []
    for (W, b), mask in zip(layers, relu_switches(layers, x)):
        cut.append((np.diag(mask) @ W, mask * b))
    return collapse_linear(cut + [layers[-1]])
