"""Plain loops, a helper class, lists for tuples, and prints."""


class Row:
    def __init__(self, n, padding):
        self.length = padding + n + padding

    def window_ends(self, kernel, stride):
        ends, end = [], kernel
        while end <= self.length:
            ends.append(end)
            end += stride
        return ends


def conv_output_size(n, kernel, stride=1, padding=0):
    ends = Row(n, padding).window_ends(kernel, stride)
    print("windows end at", ends)
    if not ends:
        raise ValueError("no window fits")
    return len(ends)


def conv_output_shape(input_shape, n_filters, kernel, stride=1, padding=0):
    return [conv_output_size(n, kernel, stride, padding) for n in input_shape[:2]] + [n_filters]


def min_padding(n, kernel, stride):
    for padding in range(100):
        row = Row(n, padding)
        if row.length in row.window_ends(kernel, stride):
            return padding
    return None
