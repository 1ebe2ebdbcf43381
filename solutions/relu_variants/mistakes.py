import numpy as np

from grader import mistake

from .relu_variants import crelu, leaky_relu, prelu

# leaky_relu


@mistake("leaky_relu", hint="Try 3 and -3 with a slope of 2. What should decide, if not size?")
def larger_of_the_two(x, slope=0.01):
    """You take the larger of `x` and `slope * x`, which fails for a slope above 1."""
    return np.maximum(x, slope * x)


@mistake("leaky_relu", hint="Follow `slope` through your code.")
def slope_ignored(x, slope=0.01):
    """The `slope` that is passed in has no effect on your result."""
    return leaky_relu(x)


@mistake("leaky_relu", name="slope_ignored")
def plain_relu(x, slope=0.01):
    return np.maximum(x, 0)


@mistake("leaky_relu", hint="What should -20 become with a slope of 0.1?")
def sign_lost(x, slope=0.01):
    """Your negative values come out with the wrong sign."""
    return leaky_relu(x, -slope)


@mistake("leaky_relu", hint="A slope is something to multiply by.")
def slope_as_value(x, slope=0.01):
    """You put the slope itself in place of negative values."""
    return np.where(x < 0, slope, x)


@mistake("leaky_relu", name="slope_as_value")
def slope_as_value_at_zero_too(x, slope=0.01):
    return np.where(x > 0, x, slope)


@mistake("leaky_relu", name="slope_as_value")
def slope_as_floor(x, slope=0.01):
    return np.maximum(x, slope)


@mistake("leaky_relu", hint="Which side of the lesson's graph is the same as ReLU's?")
def scales_positive_values(x, slope=0.01):
    """You scale the positive values, which should pass as they are."""
    return slope * x


@mistake("leaky_relu", name="scales_positive_values")
def scales_wrong_side(x, slope=0.01):
    return np.where(x > 0, slope * x, x)


@mistake("leaky_relu", hint="`if` and `max` need a single yes or no. Numpy can decide per entry.")
def one_number_only(x, slope=0.01):
    """Your code can handle a single number, but `x` is a whole array."""
    return x if x > 0 else slope * x


@mistake("leaky_relu", hint="An array of integers cannot hold 0.5. Check your result's `dtype`.")
def truncates_to_integers(x, slope=0.01):
    """Your result holds integers, so fractions are cut off."""
    return leaky_relu(x, slope).astype(int)


@mistake("leaky_relu", hint="`y = x` makes no copy: both names mean the same array.")
def works_in_place(x, slope=0.01):
    """You overwrite the caller's array."""
    x[x < 0] *= slope
    return x


# prelu


@mistake("prelu", name="larger_of_the_two", hint="Try 3 and -3 with a slope of 2.")
def prelu_larger_of_the_two(x, slopes):
    """You take the larger of `x` and `slopes * x`, which fails for a slope above 1."""
    return np.maximum(x, slopes * x)


@mistake("prelu", hint="In the lesson's example, do the slopes belong to rows or to columns?")
def slopes_on_first_axis(x, slopes):
    """You line the slopes up with the first axis, but the channels are the last."""
    return prelu(x.T, slopes).T


@mistake("prelu", name="slopes_on_first_axis")
def slopes_indexed_by_row(x, slopes):
    return np.array([leaky_relu(row, slopes[i]) for i, row in enumerate(x)])


@mistake("prelu", hint="Each channel has a slope of its own.")
def one_slope_for_all(x, slopes):
    """All your channels get the same slope."""
    return leaky_relu(x, slopes[0])


@mistake("prelu", name="one_slope_for_all")
def last_slope_for_all(x, slopes):
    return leaky_relu(x, slopes[-1])


@mistake("prelu", name="sign_lost", hint="What should -4 become with a slope of 0.5?")
def prelu_sign_lost(x, slopes):
    """Your negative values come out with the wrong sign."""
    return prelu(x, -slopes)


@mistake("prelu", name="one_number_only", hint="`if` and `max` need a single yes or no.")
def prelu_of_one_number(x, slopes):
    """Your code can handle a single number, but `x` is a whole array."""
    return x if x > 0 else slopes * x


@mistake("prelu", name="works_in_place", hint="`y = x` makes no copy.")
def prelu_in_place(x, slopes):
    """You overwrite one of the caller's arrays."""
    x[...] = prelu(x, slopes)
    return x


# crelu


def _halves(x):
    return np.maximum(x, 0), np.maximum(-x, 0)


@mistake("crelu", hint="The C stands for 'concatenated'. How long should the result be?")
def clips(x):
    """You clip the values, but CReLU keeps them all and doubles the channels."""
    return np.clip(x, 0, 6)


@mistake("crelu", name="clips")
def clips_at_one(x):
    return np.clip(x, 0, 1)


@mistake("crelu", name="clips")
def clips_both_ways(x):
    return np.clip(x, -1, 1)


@mistake("crelu", name="clips")
def clips_at_ten(x):
    return np.clip(x, 0, 10)


@mistake("crelu", name="clips")
def clips_at_twenty(x):
    return np.clip(x, 0, 20)


@mistake("crelu", name="clips")
def clips_below_only(x):
    return np.clip(x, 0, None)


@mistake("crelu", hint="In the lesson, what does -2 become in the second half?")
def second_half_negative(x):
    """Your second half holds negative values."""
    return np.concatenate([np.maximum(x, 0), np.minimum(x, 0)], axis=-1)


@mistake("crelu", hint="Does it matter whether you negate before ReLU or after it?")
def negates_after_relu(x):
    """Your second half is just the first one, negated."""
    return np.concatenate([np.maximum(x, 0), -np.maximum(x, 0)], axis=-1)


@mistake("crelu", hint="Look at the order of the lesson's example.")
def halves_swapped(x):
    """Your two halves have changed places."""
    return crelu(-x)


@mistake("crelu", hint="Which axis holds the channels, however many axes there are?")
def wrong_axis(x):
    """You join the halves along the wrong axis."""
    return np.concatenate(_halves(x))


@mistake("crelu", name="wrong_axis")
def second_axis(x):
    return np.hstack(_halves(x))


@mistake("crelu", name="wrong_axis")
def second_axis_even_of_a_vector(x):
    return np.concatenate(_halves(x), axis=1)


@mistake("crelu", name="wrong_axis")
def new_last_axis(x):
    return np.stack(_halves(x), axis=-1)


@mistake("crelu", name="wrong_axis")
def new_first_axis(x):
    return np.stack(_halves(x))


@mistake("crelu", hint="`+` joins lists, but what does it do to arrays?")
def absolute_value(x):
    """You add the two halves instead of joining them, which gives the absolute value."""
    return np.abs(x)


@mistake("crelu", name="one_number_only", hint="`if` and `max` need a single yes or no.")
def crelu_of_one_number(x):
    """Your code can handle a single number, but `x` is a whole array."""
    return [max(x, 0), max(-x, 0)]


@mistake("crelu", name="works_in_place", hint="`y = x` makes no copy.")
def crelu_in_place(x):
    """You overwrite the caller's array."""
    negated = -x
    x[x < 0] = 0
    return np.concatenate([x, np.maximum(negated, 0)], axis=-1)
