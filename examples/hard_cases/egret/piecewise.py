def fit_piecewise(xs, ys):
    w, b, v = [], [], []
    previous = 0
    for i in range(len(xs) - 1):
        slope = (ys[i + 1] - ys[i]) / (xs[i + 1] - xs[i])
        w.append(1)
        b.append(-xs[i])
        v.append(slope - previous)
        previous = slope
    return w, b, v, 0
