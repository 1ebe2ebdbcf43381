"""ReLU: keep what is positive"""

import numpy as np


def relu(x: np.ndarray) -> np.ndarray:
    """Return a new array like `x`, with 0 in place of each negative value.

    `x` is an array of integers or floats, with any shape. Leave it unchanged.

    >>> relu(np.array([[2, 1, -1], [-1, 1, 3], [2, 1, -5]])).tolist()
    [[2, 1, 0], [0, 1, 3], [2, 1, 0]]
    """
    result = x.copy()
    result[result < 0] = 0
    return result


def relu_grad(x: np.ndarray) -> np.ndarray:
    """Return ReLU's slope at each value: 1 where it is above 0, and otherwise 0, also at 0.

    `x` is an array of integers or floats, with any shape. Leave it unchanged.

    >>> relu_grad(np.array([-2.0, 0.0, 0.5, 1000.0])).tolist()
    [0.0, 0.0, 1.0, 1.0]
    """
    return np.where(x > 0, 1.0, 0.0)


def rectified_feature_map(image: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Return the feature map of a 2-D image and a 2-D kernel, after ReLU.

    Move the kernel one pixel at a time, with no padding, and do not flip it. It always fits.
    Neither array need be square. An image of integers may meet a kernel of fractions: keep the
    fractions in the result. Leave both arrays unchanged.

    >>> image = np.array([[1, 5, 5, 2], [0, 0, 3, 1]])
    >>> rectified_feature_map(image, np.array([[-1, 1]])).tolist()
    [[4, 0, 0], [0, 3, 0]]
    """
    kh, kw = kernel.shape
    out = np.zeros((image.shape[0] - kh + 1, image.shape[1] - kw + 1))
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = np.max(image[i:i+kh, j:j+kw] * kernel)
    return relu(out)


# given
EDGE_DETECTOR = np.array([[-1, 0, 1], [-1, 0, 1]])


# given
def make_picture() -> np.ndarray:
    """A shaded building and a 1 beside a 7, from 0 (black) to 1 (white)."""
    picture = np.zeros((24, 72))
    picture[3:, 3:37] = 0.15 + 0.85 * np.sin(np.linspace(0, np.pi, 34))
    for top in (6, 12):
        for left in (9, 27):
            picture[top : top + 3, left : left + 4] *= 0.5
    picture[17:, 17:23] *= 0.5
    picture[5:20, 45:48] = picture[7:9, 43:45] = picture[5:7, 54:68] = 0.6
    for row in range(7, 20):
        left = 68 - row // 2
        picture[row, left : left + 3] = 0.6
    return picture


# given
def show(title: str, values: np.ndarray, darkest: float, brightest: float) -> None:
    """Print a 2-D array, with heavier characters for larger values."""
    shades = " .:-=+*#%@"
    levels = np.interp(values, [darkest, brightest], [0, len(shades) - 1]).round().astype(int)
    print(title, *("".join(shades[level] for level in row) for row in levels), "", sep="\n")


# given
if __name__ == "__main__":
    picture = make_picture()
    after = np.array(rectified_feature_map(picture, EDGE_DETECTOR))
    # The opposite kernel keeps exactly what ReLU removed.
    before = after - rectified_feature_map(picture, -EDGE_DETECTOR)
    show("The picture", picture, 0, 1)
    show("Its feature map", before, -0.5, 0.5)
    show("After ReLU", after, 0, 0.5)
