"""Plain loops, and the neurons in another order."""


def sum_of_relus(x, weights, biases):
    sums = []
    for point in x:
        total = 0
        for weight, bias in zip(weights, biases, strict=True):
            total += max(0, weight * point + bias)
        sums.append(total)
    return sums


def three_segment_neurons():
    return [(2, -2, 1), (-4, 2, -1)]
