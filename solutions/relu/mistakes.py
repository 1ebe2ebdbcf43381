import numpy as np

from grader import mistake

from .relu import rectified_feature_map, relu, relu_grad

# relu


@mistake("relu", hint="What should become of -3?")
def absolute_value(x):
    """You make negative values positive, but ReLU switches them off."""
    return np.abs(x)


@mistake("relu", hint="The second argument of `np.max` is an axis. You want to compare each entry.")
def max_along_axis(x):
    """You pick the largest value along an axis, instead of treating each value on its own."""
    return np.max(x, 0)


@mistake("relu", hint="`if` and `max` need a single yes or no. Numpy can decide entry by entry.")
def one_number_only(x):
    """Your code can handle a single number, but `x` is a whole array."""
    return max(0, x)


@mistake("relu", hint="`y = x` makes no copy: both names mean the same array.")
def works_in_place(x):
    """You overwrite the caller's array."""
    x[x < 0] = 0
    return x


@mistake("relu", hint="What should become of 3?")
def returns_mask(x):
    """You return where the values are positive, not the values themselves."""
    return x > 0


@mistake("relu", hint="Which side of the lesson's graph is flat?")
def keeps_negatives(x):
    """You keep the negative values and switch off the positive ones."""
    return np.minimum(x, 0)


@mistake("relu", hint="Does the lesson's graph ever stop rising?")
def caps_large_values(x):
    """You cap large values, but ReLU has no upper limit."""
    return np.clip(x, 0, 1)


@mistake("relu", name="caps_large_values")
def caps_at_six(x):
    return np.clip(x, 0, 6)


@mistake("relu", name="caps_large_values")
def caps_at_white(x):
    return np.clip(x, 0, 255)


@mistake("relu", hint="Check your result's `dtype`. `np.vectorize` takes it from the first value.")
def truncates_to_integers(x):
    """Your result holds integers, so fractions are cut off."""
    return relu(x).astype(int)


@mistake("relu", hint="The result should have the same `shape` as `x`.")
def flattens(x):
    """Your values are right, but they come back as one flat row."""
    return relu(x).ravel()


@mistake("relu", hint="`x` may have any number of axes. Can you do without a loop for each?")
def fixed_number_of_axes(x):
    """Your code works for one particular number of axes only."""
    return [max(value, 0) for value in x]


@mistake("relu", name="fixed_number_of_axes")
def two_axes_by_iteration(x):
    return [[max(value, 0) for value in row] for row in x]


@mistake("relu", name="fixed_number_of_axes")
def two_axes_by_index(x):
    return [[max(x[i, j], 0) for j in range(x.shape[1])] for i in range(x.shape[0])]


@mistake("relu", name="fixed_number_of_axes")
def two_axes_by_unpacking(x):
    rows, columns = x.shape
    return relu(x).reshape(rows, columns)


# relu_grad


@mistake("relu_grad", hint="Which slope did the lesson agree on for the corner?")
def slope_at_zero(x):
    """Your slope at exactly 0 is not 0."""
    return x >= 0


@mistake("relu_grad", name="slope_at_zero")
def half_at_zero(x):
    return np.heaviside(x, 0.5)


@mistake("relu_grad", hint="How steep is the graph at 3? And at 300?")
def returns_values(x):
    """You return ReLU's values, not its slope."""
    return relu(x)


@mistake("relu_grad", hint="Does the graph fall on the left, or is it flat?")
def negative_slope(x):
    """You give negative inputs a slope of -1."""
    return np.sign(x)


@mistake("relu_grad", hint="How steep is the graph at 0.25?")
def small_values_missed(x):
    """Your slope is wrong for inputs between 0 and 1."""
    return np.clip(x, 0, 1)


@mistake("relu_grad", name="small_values_missed")
def truncates_first(x):
    return x.astype(int) > 0


@mistake("relu_grad", name="one_number_only", hint="`if` needs a single yes or no.")
def grad_of_one_number(x):
    """Your code can handle a single number, but `x` is a whole array."""
    return 1 if x > 0 else 0


@mistake("relu_grad", name="works_in_place", hint="`y = x` makes no copy.")
def grad_in_place(x):
    """You overwrite the caller's array."""
    x[...] = relu_grad(x)
    return x


# rectified_feature_map


def _products(image, kernel):
    return np.lib.stride_tricks.sliding_window_view(image, kernel.shape) * kernel


def _sums(image, kernel):
    return _products(image, kernel).sum(axis=(2, 3))


@mistake("rectified_feature_map", hint="Which step does the word 'rectified' ask for?")
def relu_forgotten(image, kernel):
    """Your feature map is right, but it still holds its negative values."""
    return _sums(image, kernel)


@mistake("rectified_feature_map", hint="Negative terms count too. What is ReLU applied to?")
def rectifies_too_early(image, kernel):
    """You apply ReLU before the window has been added up."""
    return _sums(relu(image), kernel)


@mistake("rectified_feature_map", name="rectifies_too_early")
def rectifies_products(image, kernel):
    return relu(_products(image, kernel)).sum(axis=(2, 3))


@mistake("rectified_feature_map", name="absolute_value", hint="What should become of -3?")
def map_absolute_value(image, kernel):
    """You make negative sums positive, but ReLU switches them off."""
    return np.abs(_sums(image, kernel))


@mistake("rectified_feature_map", name="max_along_axis", hint="`np.max(x, 0)` reads 0 as an axis.")
def map_max_along_axis(image, kernel):
    """You pick each column's largest sum, instead of rectifying each sum."""
    return np.max(_sums(image, kernel), 0)


@mistake("rectified_feature_map", name="one_number_only", hint="`max` needs a single yes or no.")
def map_as_one_number(image, kernel):
    """You rectify the whole map with code that can handle only a single number."""
    return max(0, _sums(image, kernel))


@mistake("rectified_feature_map", name="returns_mask", hint="What should become of a sum of 3?")
def map_returns_mask(image, kernel):
    """You return where the sums are positive, not the sums themselves."""
    return _sums(image, kernel) > 0


@mistake("rectified_feature_map", hint="The top left weight should meet the top left pixel.")
def kernel_flipped(image, kernel):
    """You flip the kernel, as signal processing does. Neural networks do not."""
    return rectified_feature_map(image, kernel[::-1, ::-1])


@mistake("rectified_feature_map", hint="Which index should choose the window's columns?")
def row_index_for_column(image, kernel):
    """Your window does not move sideways: the row's index also picks its columns."""
    right = rectified_feature_map(image, kernel)
    return np.array([np.full(len(row), row[i]) for i, row in enumerate(right)])


@mistake("rectified_feature_map", hint="A kernel of 2 fits a row of 4 in how many places?")
def plus_one_lost(image, kernel):
    """Your map lacks its last row and its last column."""
    return rectified_feature_map(image, kernel)[:-1, :-1]


@mistake("rectified_feature_map", hint="Images need not be square. Which axis is the width?")
def width_from_height(image, kernel):
    """You work out the map's width from the height."""
    right = rectified_feature_map(image, kernel)
    return right[:, : len(right)]


@mistake("rectified_feature_map", hint="Weights and pixels should meet one to one, then add up.")
def averages_window(image, kernel):
    """You average each window's products instead of adding them up."""
    return rectified_feature_map(image, kernel) / kernel.size


@mistake(
    "rectified_feature_map",
    name="truncates_to_integers",
    hint="An array of integers cannot hold 0.5. Where does your output get its `dtype`?",
)
def map_truncates(image, kernel):
    """Your map holds integers, so fractions are cut off."""
    return rectified_feature_map(image, kernel).astype(int)


@mistake("rectified_feature_map", name="truncates_to_integers")
def map_takes_image_dtype(image, kernel):
    return rectified_feature_map(image, kernel).astype(image.dtype)


@mistake("rectified_feature_map", name="works_in_place", hint="Give the map an array of its own.")
def map_in_place(image, kernel):
    """You overwrite the caller's image or kernel."""
    result = rectified_feature_map(image, kernel)
    image[: result.shape[0], : result.shape[1]] = result
    return result
