"""Plain loops and lists."""


def two_sided_layer(x, w_pos, w_neg):
    output = [0] * len(w_pos)
    for i, value in enumerate(x):
        weights = w_pos if value > 0 else w_neg
        for row in range(len(output)):
            output[row] += value * weights[row][i]
    return output


def as_crelu_weights(w_pos, w_neg):
    return [list(pos) + [-weight for weight in neg] for pos, neg in zip(w_pos, w_neg, strict=True)]
