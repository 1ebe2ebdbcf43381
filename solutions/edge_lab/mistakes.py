import numpy as np

from grader import mistake

from .edge_lab import apply_filter, block_means

# block_means


def _pool(values, size, summary=np.mean, step=None, spare=0):
    """`spare` is how many rows or columns a block may lack."""
    rows, columns = (range(0, n - size + spare + 1, step or size) for n in values.shape)
    return [[summary(values[i : i + size, j : j + size]) for j in columns] for i in rows]


@mistake("block_means", hint="This lab pools by averaging.")
def takes_the_maximum(values, size):
    """You keep each block's largest value, and not its mean."""
    return _pool(values, size, np.max)


@mistake("block_means", hint="How many values does a block hold?")
def never_divides(values, size):
    """You add each block up, but do not divide."""
    return _pool(values, size, np.sum)


@mistake("block_means", hint="How many values does a block of 3 by 3 hold?")
def divides_by_the_side(values, size):
    """You divide each block's sum by the length of its side."""
    return block_means(values, size) * size


@mistake("block_means", hint="Where does the second block start?")
def blocks_overlap(values, size):
    """You move one pixel at a time, so your blocks overlap."""
    return _pool(values, size, step=1)


@mistake("block_means", hint="How many whole blocks of 2 fit into 5 rows?")
def keeps_leftovers(values, size):
    """You also pool the rows and columns that do not fill a block."""
    return _pool(values, size, spare=size - 1)


# edge_strength


@mistake("edge_strength", hint="What happens to the filter's negative values?")
def relu_forgotten(image, kernel, size):
    """You filter and pool, but leave out the ReLU."""
    return block_means(apply_filter(image, kernel), size)


@mistake("edge_strength", hint="A block holds 1 and -1. What does each order make of it?")
def relu_after_pooling(image, kernel, size):
    """You apply the ReLU after the pooling, when opposite edges have already cancelled."""
    return np.maximum(relu_forgotten(image, kernel, size), 0)


@mistake("edge_strength", hint="Which step makes the negative values?")
def relu_before_filter(image, kernel, size):
    """You apply the ReLU to the picture, and not to the filter's result."""
    return relu_forgotten(np.maximum(image, 0), kernel, size)


@mistake("edge_strength", hint="What does ReLU make of -3?")
def absolute_value(image, kernel, size):
    """You make negative values positive, but ReLU makes them 0."""
    return block_means(np.abs(apply_filter(image, kernel)), size)


@mistake("edge_strength", hint="Which of your arguments have you not used?")
def pooling_forgotten(image, kernel, size):
    """You filter and rectify, but do not pool."""
    return np.maximum(apply_filter(image, kernel), 0)
