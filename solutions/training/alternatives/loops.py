"""Plain loops over lists, with a cautious rate and prints."""

import numpy as np


def relu_net_gradients(x, y, w, b, v, c):
    neurons = range(len(w))
    dw, db, dv, dc = [0.0] * len(w), [0.0] * len(w), [0.0] * len(w), 0.0
    for point, target in zip(x, y, strict=True):
        results = [max(w[i] * point + b[i], 0) for i in neurons]
        slope = 2 * (c + sum(v[i] * results[i] for i in neurons) - target) / len(x)
        dc += slope
        for i in neurons:
            if results[i] > 0:
                dv[i] += slope * results[i]
                db[i] += slope * v[i]
                dw[i] += slope * v[i] * point
    return [dw, db, dv, dc]


def step(values, slopes):
    return [value - 0.05 * slope for value, slope in zip(values, slopes, strict=True)]


def train_relu_net(x, y, n_neurons):
    kinks = np.linspace(-0.8, 0.8, n_neurons).tolist()
    w = [2.0 if kink > 0 else -2.0 for kink in kinks]
    b, v, c = [-2 * abs(kink) for kink in kinks], [0.0] * n_neurons, 0.0
    for count in range(200):
        dw, db, dv, dc = relu_net_gradients(x.tolist(), y.tolist(), w, b, v, c)
        w, b, v, c = step(w, dw), step(b, db), step(v, dv), c - 0.05 * dc
        if count % 100 == 0:
            print(count, dc)
    return w, b, v, c
