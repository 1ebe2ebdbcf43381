r"""Any polyline from ReLU neurons

A **neuron** applies ReLU to the line `w * x + b`: wherever the line is below 0, the neuron gives
0. Its graph is a floor and a ramp, which meet at the **kink**. A sum of neurons can only ever
bend upwards. To bend down too, we multiply each neuron's output by a number `v`, which may be
negative, and we lift the whole sum by a number `c`:

```text
      .-- neuron 0: w[0], b[0] -- times v[0] --.
 x ---+-- neuron 1: w[1], b[1] -- times v[1] --+-- plus c --> output
      '-- neuron 2: w[2], b[2] -- times v[2] --'
```

We write such a network as `(w, b, v, c)`. It can follow any **polyline**, that is, any corners
joined by straight lines. With enough corners a polyline comes as close as you like to any
continuous curve, which is why ReLU networks can learn so much.

## A roof

```text
  7 |         * (3, 7)
    |       /   ' - .
  5 |      /          ' * (7, 5)
    |     /
    |    /
  1 |   * (1, 1)
    +---+-----+---------+
        1     3         7
```

Walk along it from the left. It starts at height 1, and climbs 6 over a distance of 2: a slope
of 3. One neuron, with its kink at x = 1, takes care of that.

After x = 3 the roof drops 2 over a distance of 4: a slope of -0.5. But the first neuron **stays
on**, and keeps climbing. A second neuron, with its kink at 3, has to undo that climb as well as
make the descent.

| x | 1 | 3 | 7 |
|---|---|---|---|
| `c` | 1 | 1 | 1 |
| first neuron, times its `v` | 0 | 6 | 18 |
| second neuron, times its `v` | 0 | 0 | -14 |
| output | 1 | 7 | 5 |

Which `w`, `b` and `v` give those two rows? Many choices do, and any is right: the tests look at
the curve that your network draws.
"""

import numpy as np


def fit_piecewise(
    xs: np.ndarray, ys: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Return a network `(w, b, v, c)` that joins the points `(xs[i], ys[i])` by straight lines.

    `xs` and `ys` are 1-D arrays of floats, with two points or more. `xs` increases, in uneven
    steps, and may start anywhere. Segments may rise, fall or be flat. Leave both unchanged.

    `w`, `b` and `v` are 1-D, with an entry for each neuron, and `c` is a number. Use at most
    `len(xs) - 1` neurons. The network must equal the polyline everywhere from `xs[0]` to
    `xs[-1]`, between the points too. What it does outside does not matter.
    """
    slopes = np.diff(ys) / np.diff(xs)
    return np.ones(len(slopes)), -xs[:-1], np.diff(slopes, prepend=0), float(ys[0])
