import numpy as np


def two_sided_layer(x, w_pos, w_neg):
    return w_pos @ np.maximum(x, 0) + w_neg @ np.minimum(x, 0)


def as_crelu_weights(w_pos, w_neg):
    return np.concatenate([w_pos, -w_neg], axis=1)
