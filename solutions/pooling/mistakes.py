import warnings

import numpy as np

from grader import mistake

from .pooling import avg_pool, max_pool

# Code that reaches past the edge fails in its own way: a slice is cut short, an index raises.


def _stops(feature_map, size, stride):
    return [(n - size) // stride + 1 for n in feature_map.shape[:2]]


def _by_slices(summarise, feature_map, stops, size, stride):
    result = np.zeros((*stops, feature_map.shape[2]))
    with warnings.catch_warnings(action="ignore"):  # the mean of an empty slice
        for i, j in np.ndindex(*stops):
            window = feature_map[i * stride :, j * stride :][:size, :size]
            result[i, j] = summarise(window, axis=(0, 1))
    return result


def _by_indices(summarise, feature_map, stops, size, stride):
    if any((k - 1) * stride + size > n for k, n in zip(stops, feature_map.shape, strict=False)):
        raise IndexError
    return _by_slices(summarise, feature_map, stops, size, stride)


def _divided(feature_map, divisor):
    return [n // divisor for n in feature_map.shape[:2]]


def _rounded_up(feature_map, size, stride):
    return [-((size - n) // stride) + 1 for n in feature_map.shape[:2]]


def _everywhere(value, feature_map, size, stride):
    return np.broadcast_to(value, max_pool(feature_map, size, stride).shape)


# max_pool


@mistake("max_pool", hint="Count the stops in the lesson's row of 8, where the windows overlap.")
def size_by_division(feature_map, size, stride):
    """You get the output's size by one division, which is right only if windows just touch."""
    return _by_slices(np.max, feature_map, _divided(feature_map, size), size, stride)


@mistake("max_pool", name="size_by_division")
def size_by_stride(feature_map, size, stride):
    return _by_slices(np.max, feature_map, _divided(feature_map, stride), size, stride)


@mistake("max_pool", name="size_by_division")
def size_by_stride_with_indices(feature_map, size, stride):
    return _by_indices(np.max, feature_map, _divided(feature_map, stride), size, stride)


@mistake("max_pool", hint="Which number says how far the window moves, and which how big it is?")
def window_confused_with_stride(feature_map, size, stride):
    """You mix up the window's size and its stride."""
    return max_pool(feature_map, size, size)


@mistake("max_pool", name="window_confused_with_stride")
def stride_for_both(feature_map, size, stride):
    return max_pool(feature_map, stride, stride)


@mistake("max_pool", name="window_confused_with_stride")
def size_and_stride_swapped(feature_map, size, stride):
    return max_pool(feature_map, size=stride, stride=size)


@mistake("max_pool", name="window_confused_with_stride")
def reaches_by_stride(feature_map, size, stride):
    return _by_slices(np.max, feature_map, _stops(feature_map, size, stride), stride, stride)


@mistake("max_pool", name="window_confused_with_stride")
def moves_by_size(feature_map, size, stride):
    return _by_slices(np.max, feature_map, _stops(feature_map, size, stride), size, size)


@mistake("max_pool", name="window_confused_with_stride")
def moves_by_size_with_indices(feature_map, size, stride):
    return _by_indices(np.max, feature_map, _stops(feature_map, size, stride), size, size)


@mistake("max_pool", hint="With a stride of 2, at which column does the second window start?")
def stride_ignored_in_start(feature_map, size, stride):
    """Your output has the right size, but the window moves by 1 whatever the stride."""
    return _by_slices(np.max, feature_map, _stops(feature_map, size, stride), size, 1)


@mistake("max_pool", hint="Look for a 2 in your code. Which parameter should stand there?")
def two_hard_coded(feature_map, size, stride):
    """Your window's size or stride is always 2."""
    return max_pool(feature_map, 2, 2)


@mistake("max_pool", name="two_hard_coded")
def always_reaches_two(feature_map, size, stride):
    return _by_slices(np.max, feature_map, _stops(feature_map, size, stride), 2, stride)


@mistake("max_pool", name="two_hard_coded")
def always_moves_two(feature_map, size, stride):
    return _by_slices(np.max, feature_map, _stops(feature_map, size, stride), size, 2)


@mistake("max_pool", name="two_hard_coded")
def always_two_in_the_loop(feature_map, size, stride):
    return _by_slices(np.max, feature_map, _stops(feature_map, size, stride), 2, 2)


@mistake("max_pool", name="two_hard_coded")
def size_is_two(feature_map, size, stride):
    return max_pool(feature_map, 2, stride)


@mistake("max_pool", name="two_hard_coded")
def stride_is_two(feature_map, size, stride):
    return max_pool(feature_map, size, 2)


@mistake("max_pool", hint="What is the largest of -3, -1 and -2? Where does your search start?")
def maximum_starts_at_zero(feature_map, size, stride):
    """A window of negative values gives 0, which is not in the window."""
    return np.maximum(max_pool(feature_map, size, stride), 0)


@mistake("max_pool", hint="Take the maximum of the window that you sliced, not of the map.")
def whole_map_pooled(feature_map, size, stride):
    """You pool the whole map at once, instead of window by window."""
    return _everywhere(feature_map.max(axis=(0, 1)), feature_map, size, stride)


@mistake("max_pool", name="whole_map_pooled")
def whole_map_and_all_channels(feature_map, size, stride):
    return _everywhere(feature_map.max(), feature_map, size, stride)


@mistake("max_pool", name="whole_map_pooled")
def one_value_per_channel(feature_map, size, stride):
    return feature_map.max(axis=(0, 1))


@mistake("max_pool", name="whole_map_pooled")
def one_pixel(feature_map, size, stride):
    return feature_map.max(axis=(0, 1), keepdims=True)


@mistake("max_pool", name="whole_map_pooled")
def one_value(feature_map, size, stride):
    return feature_map.max()


@mistake("max_pool", hint="Without an `axis`, `np.max` looks at every channel of the window.")
def channels_mixed(feature_map, size, stride):
    """You take the maximum across the channels too."""
    pooled = max_pool(feature_map, size, stride)
    return np.broadcast_to(pooled.max(axis=2, keepdims=True), pooled.shape)


@mistake("max_pool", hint="What does the lesson do with cell 8?")
def rounds_up(feature_map, size, stride):
    """You keep windows that hang over the edge."""
    return _by_slices(np.max, feature_map, _rounded_up(feature_map, size, stride), size, stride)


@mistake("max_pool", hint="A window of 2 fits a row of 2 in how many places?")
def plus_one_lost(feature_map, size, stride):
    """Your output lacks its last row and its last column."""
    return max_pool(feature_map, size, stride)[:-1, :-1]


@mistake("max_pool", hint="Compare `6 / 2` with `6 // 2`. Which can be the size of an array?")
def true_division(feature_map, size, stride):
    """Your output's size comes out as a float."""
    return np.zeros([(n - size) / stride + 1 for n in feature_map.shape[:2]])


@mistake("max_pool", hint="Maps need not be square. Which axis is the width?")
def width_from_height(feature_map, size, stride):
    """You work out the output's width from the height."""
    return max_pool(feature_map[:, : len(feature_map)], size, stride)


@mistake("max_pool", hint="Which index should choose the window's columns?")
def row_index_for_column(feature_map, size, stride):
    """Your window does not move sideways: the row's index also picks its columns."""
    right = max_pool(feature_map, size, stride)
    return np.array([np.broadcast_to(row[i], row.shape) for i, row in enumerate(right)])


@mistake("max_pool", hint="An array of integers cannot hold 0.5. Check your output's `dtype`.")
def truncates_to_integers(feature_map, size, stride):
    """Your output holds integers, so fractions are cut off."""
    return max_pool(feature_map, size, stride).astype(int)


@mistake("max_pool", hint="Give the output an array of its own.")
def works_in_place(feature_map, size, stride):
    """You overwrite the caller's map."""
    pooled = max_pool(feature_map, size, stride)
    feature_map[: pooled.shape[0], : pooled.shape[1]] = pooled
    return pooled


# avg_pool


@mistake("avg_pool", name="size_by_division", hint="Count the stops in the lesson's row of 8.")
def avg_size_by_division(feature_map, size, stride):
    """You get the output's size by one division, which is right only if windows just touch."""
    return _by_slices(np.mean, feature_map, _divided(feature_map, size), size, stride)


@mistake("avg_pool", name="size_by_division")
def avg_size_by_stride(feature_map, size, stride):
    return _by_slices(np.mean, feature_map, _divided(feature_map, stride), size, stride)


@mistake("avg_pool", name="size_by_division")
def avg_size_by_stride_with_indices(feature_map, size, stride):
    return _by_indices(np.mean, feature_map, _divided(feature_map, stride), size, stride)


@mistake(
    "avg_pool",
    name="window_confused_with_stride",
    hint="Which number says how far the window moves, and which how big it is?",
)
def avg_size_for_both(feature_map, size, stride):
    """You mix up the window's size and its stride."""
    return avg_pool(feature_map, size, size)


@mistake("avg_pool", name="window_confused_with_stride")
def avg_stride_for_both(feature_map, size, stride):
    return avg_pool(feature_map, stride, stride)


@mistake("avg_pool", name="window_confused_with_stride")
def avg_size_and_stride_swapped(feature_map, size, stride):
    return avg_pool(feature_map, size=stride, stride=size)


@mistake("avg_pool", name="window_confused_with_stride")
def avg_reaches_by_stride(feature_map, size, stride):
    return _by_slices(np.mean, feature_map, _stops(feature_map, size, stride), stride, stride)


@mistake("avg_pool", name="window_confused_with_stride")
def avg_moves_by_size(feature_map, size, stride):
    return _by_slices(np.mean, feature_map, _stops(feature_map, size, stride), size, size)


@mistake("avg_pool", name="window_confused_with_stride")
def avg_moves_by_size_with_indices(feature_map, size, stride):
    return _by_indices(np.mean, feature_map, _stops(feature_map, size, stride), size, size)


@mistake("avg_pool", name="stride_ignored_in_start", hint="Where does the second window start?")
def avg_stride_ignored_in_start(feature_map, size, stride):
    """Your output has the right size, but the window moves by 1 whatever the stride."""
    return _by_slices(np.mean, feature_map, _stops(feature_map, size, stride), size, 1)


@mistake("avg_pool", name="two_hard_coded", hint="Look for a 2 or a 4 in your code.")
def avg_two_hard_coded(feature_map, size, stride):
    """Part of your code assumes a size or a stride of 2."""
    return avg_pool(feature_map, 2, 2)


@mistake("avg_pool", name="two_hard_coded")
def avg_always_reaches_two(feature_map, size, stride):
    return _by_slices(np.mean, feature_map, _stops(feature_map, size, stride), 2, stride)


@mistake("avg_pool", name="two_hard_coded")
def avg_always_moves_two(feature_map, size, stride):
    return _by_slices(np.mean, feature_map, _stops(feature_map, size, stride), size, 2)


@mistake("avg_pool", name="two_hard_coded")
def avg_always_two_in_the_loop(feature_map, size, stride):
    return _by_slices(np.mean, feature_map, _stops(feature_map, size, stride), 2, 2)


@mistake("avg_pool", name="two_hard_coded")
def avg_size_is_two(feature_map, size, stride):
    return avg_pool(feature_map, 2, stride)


@mistake("avg_pool", name="two_hard_coded")
def avg_stride_is_two(feature_map, size, stride):
    return avg_pool(feature_map, size, 2)


@mistake("avg_pool", name="two_hard_coded")
def always_divides_by_four(feature_map, size, stride):
    return avg_pool(feature_map, size, stride) * size**2 / 4


@mistake("avg_pool", hint="How many values of one channel does a window hold?")
def wrong_divisor(feature_map, size, stride):
    """You add up each window, but do not divide by the number of its values."""
    return avg_pool(feature_map, size, stride) * size**2


@mistake("avg_pool", name="wrong_divisor")
def divides_by_side(feature_map, size, stride):
    return avg_pool(feature_map, size, stride) * size


@mistake("avg_pool", name="whole_map_pooled", hint="Take the mean of the window, not of the map.")
def avg_whole_map_pooled(feature_map, size, stride):
    """You pool the whole map at once, instead of window by window."""
    return _everywhere(feature_map.mean(axis=(0, 1)), feature_map, size, stride)


@mistake("avg_pool", name="whole_map_pooled")
def avg_whole_map_and_all_channels(feature_map, size, stride):
    return _everywhere(feature_map.mean(), feature_map, size, stride)


@mistake("avg_pool", name="whole_map_pooled")
def avg_one_value_per_channel(feature_map, size, stride):
    return feature_map.mean(axis=(0, 1))


@mistake("avg_pool", name="whole_map_pooled")
def avg_one_pixel(feature_map, size, stride):
    return feature_map.mean(axis=(0, 1), keepdims=True)


@mistake("avg_pool", name="whole_map_pooled")
def avg_one_value(feature_map, size, stride):
    return feature_map.mean()


@mistake("avg_pool", name="channels_mixed", hint="Without an `axis`, `np.mean` takes everything.")
def avg_channels_mixed(feature_map, size, stride):
    """You average across the channels too."""
    pooled = avg_pool(feature_map, size, stride)
    return np.broadcast_to(pooled.mean(axis=2, keepdims=True), pooled.shape)


@mistake("avg_pool", name="rounds_up", hint="What does the lesson do with cell 8?")
def avg_rounds_up(feature_map, size, stride):
    """You keep windows that hang over the edge."""
    return _by_slices(np.mean, feature_map, _rounded_up(feature_map, size, stride), size, stride)


@mistake("avg_pool", name="plus_one_lost", hint="A window of 2 fits a row of 2 how many times?")
def avg_plus_one_lost(feature_map, size, stride):
    """Your output lacks its last row and its last column."""
    return avg_pool(feature_map, size, stride)[:-1, :-1]


@mistake("avg_pool", name="true_division", hint="Compare `6 / 2` with `6 // 2`.")
def avg_true_division(feature_map, size, stride):
    """Your output's size comes out as a float."""
    return true_division(feature_map, size, stride)


@mistake("avg_pool", name="width_from_height", hint="Maps need not be square.")
def avg_width_from_height(feature_map, size, stride):
    """You work out the output's width from the height."""
    return avg_pool(feature_map[:, : len(feature_map)], size, stride)


@mistake("avg_pool", name="row_index_for_column", hint="Which index should choose the columns?")
def avg_row_index_for_column(feature_map, size, stride):
    """Your window does not move sideways: the row's index also picks its columns."""
    right = avg_pool(feature_map, size, stride)
    return np.array([np.broadcast_to(row[i], row.shape) for i, row in enumerate(right)])


@mistake(
    "avg_pool",
    name="truncates_to_integers",
    hint="The mean of 1 and 2 is 1.5. Check your division, and your output's `dtype`.",
)
def avg_truncates(feature_map, size, stride):
    """Your means lose their fractions."""
    return avg_pool(feature_map, size, stride).astype(int)


@mistake("avg_pool", name="truncates_to_integers")
def avg_takes_map_dtype(feature_map, size, stride):
    return avg_pool(feature_map, size, stride).astype(feature_map.dtype)


@mistake("avg_pool", name="truncates_to_integers")
def avg_floor_division(feature_map, size, stride):
    return np.floor(avg_pool(feature_map, size, stride))


@mistake("avg_pool", name="works_in_place", hint="Give the output an array of its own.")
def avg_in_place(feature_map, size, stride):
    """You overwrite the caller's map."""
    pooled = avg_pool(feature_map, size, stride)
    feature_map[: pooled.shape[0], : pooled.shape[1]] = pooled
    return pooled
