"""Starts from the identity, with diagonal matrices for switches, in float32."""

import numpy as np


def additivity_counterexample():
    return np.array([2, -5], dtype=np.float32)


def local_linear_map(layers, x):
    total, offset = np.eye(len(x), dtype=np.float32), np.zeros(len(x), dtype=np.float32)
    for index, (weights, bias) in enumerate(layers, 1):
        total, offset = np.float32(weights) @ total, np.float32(weights @ offset + bias)
        if index < len(layers):
            gate = np.diag(total @ x + offset > 0)
            total, offset = gate @ total, gate @ offset
    return total, offset
