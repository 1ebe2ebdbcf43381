"""One strided slice for each place in the window, in float32."""

import numpy as np


def shifted(feature_map, size, stride):
    rows, columns = (int((n - size) / stride) + 1 for n in feature_map.shape[:2])
    values = feature_map.astype(np.float32)
    return [values[i::stride, j::stride][:rows, :columns] for i, j in np.ndindex(size, size)]


def max_pool(feature_map, size, stride):
    return np.maximum.reduce(shifted(feature_map, size, stride))


def avg_pool(feature_map, size, stride):
    return sum(part / size**2 for part in shifted(feature_map, size, stride))
