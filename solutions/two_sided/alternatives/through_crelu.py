"""The layer by way of its CReLU form, in float32."""

import numpy as np


def as_crelu_weights(w_pos, w_neg):
    return np.concatenate([w_pos, -w_neg], axis=1, dtype=np.float32)


def two_sided_layer(x, w_pos, w_neg):
    both = np.concatenate([x, -x], dtype=np.float32)
    return as_crelu_weights(w_pos, w_neg) @ (both * (both > 0))
