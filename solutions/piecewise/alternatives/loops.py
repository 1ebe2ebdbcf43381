"""Lists, with each bend's size inside the ReLU and no neuron where nothing bends."""


def fit_piecewise(xs, ys):
    w, b, v = [], [], []
    slope_so_far = 0
    for i in range(len(xs) - 1):
        slope = (ys[i + 1] - ys[i]) / (xs[i + 1] - xs[i])
        bend = slope - slope_so_far
        if bend != 0:
            w.append(abs(bend))
            b.append(-abs(bend) * xs[i])
            v.append(1 if bend > 0 else -1)
        slope_so_far = slope
    return [w, b, v, ys[0]]
