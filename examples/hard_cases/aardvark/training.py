import numpy as np


def starting_network(x: np.ndarray, y: np.ndarray, n_neurons: int):
    """A flat line at the mean of `y`, with neurons that face outwards from the middle of `x`."""
    kinks = np.linspace(np.min(x), np.max(x), n_neurons + 2)[1:-1]
    w = np.where(kinks < np.mean(kinks), -2.0, 2.0)
    return w, -w * kinks, np.zeros(n_neurons), float(np.mean(y))


def relu_net_gradients(x, y, w, b, v, c):
    z = x[:, None] * w + b
    h = np.maximum(z, 0)
    err = 2 * (h @ v + c - y)
    dz = err[:, None] * v * (z > 0)
    return (dz * x[:, None]).mean(0), dz.mean(0), (err[:, None] * h).mean(0), err.mean()


def train_relu_net(x, y, n_neurons):
    w, b, v, c = starting_network(x, y, n_neurons)
    rate = 0.1
    for step in range(500):
        dw, db, dv, dc = relu_net_gradients(x, y, w, b, v, c)
        w, b, v, c = w - rate * dw, b - rate * db, v - rate * dv, c - rate * dc
    return w, b, v, c
