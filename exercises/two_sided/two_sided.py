"""A layer that listens to both signs

ReLU turns every negative value into 0, so the next layer cannot tell -1 from -100. A
**two-sided layer** loses nothing. It has two matrices, and the sign of each input chooses which
of them that input goes through:

```text
          .-- above 0:   times column i of w_pos --.
 x[i] ----+                                        +-- add to output
          '-- otherwise: times column i of w_neg --'
```

Each matrix has a row for each output and a column for each input. For example:

```text
   x = 2  -3        w_pos =  1  5        w_neg =  7   2
                             4  6                 8  -1
```

The first input is positive, so it adds 2 times the first column of `w_pos`: (2, 8). The second is
negative, so it adds -3 times the second column of `w_neg`: (-6, 3). The output is (-4, 11).

If the two matrices are equal, this is a plain dense layer. If `w_neg` is all zeros, it is ReLU
followed by a dense layer. In between, the network can learn what negative values are worth.

## An old friend in disguise

The **concatenated ReLU**, `crelu`, lists the ReLU of each input, and then the ReLU of each
input's negation:

```text
   2  -3     ->     2  0    0  3
```

A single plain matrix applied to those four numbers can do all that the two-sided layer does. Your
second task is to find it. Look closely at what became of the -3.
"""

import numpy as np


def two_sided_layer(x: np.ndarray, w_pos: np.ndarray, w_neg: np.ndarray) -> np.ndarray:
    """Return the layer's output for the vector `x`, of shape `(outputs,)`.

    Input `i` adds `x[i]` times column `i` of `w_pos` if `x[i]` is above 0, and otherwise `x[i]`
    times column `i` of `w_neg`. Both matrices are `(outputs, inputs)` and need not be square.
    All three arrays hold floats. Leave them unchanged.

    >>> w_pos, w_neg = np.array([[1.0, 5.0], [4.0, 6.0]]), np.array([[7.0, 2.0], [8.0, -1.0]])
    >>> two_sided_layer(np.array([2.0, -3.0]), w_pos, w_neg).tolist()
    [-4.0, 11.0]
    """
    raise NotImplementedError


def as_crelu_weights(w_pos: np.ndarray, w_neg: np.ndarray) -> np.ndarray:
    """Return the `W` for which `W @ crelu(x)` equals the two-sided layer's output, for every `x`.

    Both matrices are `(outputs, inputs)`, of floats, and need not be square. Leave them
    unchanged. `W` is `(outputs, 2 * inputs)`.
    """
    raise NotImplementedError
