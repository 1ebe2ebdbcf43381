"""Plain loops over lists, shared by both functions."""

from statistics import fmean


def pool(feature_map, size, stride, summarise):
    height, width, channels = feature_map.shape
    cells = feature_map.tolist()

    def window(top, left, channel):
        return [cells[top + i][left + j][channel] for i in range(size) for j in range(size)]

    return [
        [
            [summarise(window(top, left, channel)) for channel in range(channels)]
            for left in range(0, width - size + 1, stride)
        ]
        for top in range(0, height - size + 1, stride)
    ]


def max_pool(feature_map, size, stride):
    return pool(feature_map, size, stride, max)


def avg_pool(feature_map, size, stride):
    return pool(feature_map, size, stride, fmean)
