from helpers import positive_part


def sum_of_relus(x, weights, biases):
    return sum(positive_part(w * x + b) for w, b in zip(weights, biases)).tolist()


def three_segment_neurons():
    return (2, 1, -2), (-4, -1, 2)
