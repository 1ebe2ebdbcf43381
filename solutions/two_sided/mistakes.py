import numpy as np

from grader import mistake

from .two_sided import as_crelu_weights, two_sided_layer

# two_sided_layer


@mistake("two_sided_layer", hint="In the lesson, is the column multiplied by 3 or by -3?")
def sign_lost(x, w_pos, w_neg):
    """Your negative inputs lose their sign on the way through `w_neg`."""
    return two_sided_layer(x, w_pos, -w_neg)


@mistake("two_sided_layer", hint="Follow a negative input through your code. Is it still there?")
def negative_inputs_lost(x, w_pos, w_neg):
    """Negative inputs add nothing to your output."""
    return w_pos @ np.maximum(x, 0)


@mistake("two_sided_layer", hint="Which matrix is for inputs above 0?")
def matrices_swapped(x, w_pos, w_neg):
    """Your positive inputs go through `w_neg`, and the negative ones through `w_pos`."""
    return two_sided_layer(x, w_neg, w_pos)


@mistake("two_sided_layer", hint="Each input goes through just one of the two matrices.")
def sign_does_not_choose(x, w_pos, w_neg):
    """The sign of an input does not choose its matrix."""
    return (w_pos + w_neg) @ x


@mistake("two_sided_layer", name="sign_does_not_choose")
def always_w_pos(x, w_pos, w_neg):
    return w_pos @ x


@mistake("two_sided_layer", hint="Whose sign chooses the matrix: an input's or an output's?")
def switches_on_outputs(x, w_pos, w_neg):
    """You split by sign after multiplying, but it is the inputs that must be split."""
    return np.maximum(w_pos @ x, 0) + np.minimum(w_neg @ x, 0)


@mistake(
    "two_sided_layer", hint="The matrices are `(outputs, inputs)`. Where are input 0's weights?"
)
def rows_for_columns(x, w_pos, w_neg):
    """You use a row of the matrix where the input's column is needed."""
    return two_sided_layer(x, w_pos.T, w_neg.T)


@mistake("two_sided_layer", hint="`if` needs a single yes or no, but each input has its own sign.")
def one_number_only(x, w_pos, w_neg):
    """Your code asks for the sign of the whole vector at once."""
    return w_pos @ x if x > 0 else w_neg @ x


@mistake("two_sided_layer", hint="An array of integers cannot hold 0.5. Check your `dtype`.")
def truncates_to_integers(x, w_pos, w_neg):
    """Your output holds integers, so fractions are cut off."""
    return two_sided_layer(x, w_pos, w_neg).astype(int)


@mistake("two_sided_layer", hint="`y = x` makes no copy: both names mean the same array.")
def works_in_place(x, w_pos, w_neg):
    """You overwrite one of the caller's arrays."""
    w_pos[:, x < 0] = w_neg[:, x < 0]
    return w_pos @ x


# as_crelu_weights


@mistake("as_crelu_weights", name="sign_lost", hint="What does `crelu` make of the lesson's -3?")
def weights_sign_lost(w_pos, w_neg):
    """With your matrix, negative inputs count with the wrong sign."""
    return np.hstack([w_pos, w_neg])


@mistake("as_crelu_weights", hint="Which half of `crelu(x)` holds the positive inputs?")
def halves_swapped(w_pos, w_neg):
    """The two halves of your matrix have changed places."""
    return np.hstack([-w_neg, w_pos])


@mistake("as_crelu_weights", hint="`crelu` doubles the inputs. Which axis of `W` meets them?")
def wrong_axis(w_pos, w_neg):
    """Your matrix has twice the outputs, where it needs twice the inputs."""
    return np.vstack([w_pos, -w_neg])


@mistake("as_crelu_weights", name="wrong_axis")
def wrong_axis_and_sign(w_pos, w_neg):
    return np.vstack([w_pos, w_neg])


@mistake(
    "as_crelu_weights", hint="In which order does `crelu` list its four numbers in the lesson?"
)
def columns_interleaved(w_pos, w_neg):
    """Your columns take turns between the two matrices."""
    return np.stack([w_pos, -w_neg], axis=-1).reshape(len(w_pos), -1)


@mistake("as_crelu_weights", name="works_in_place", hint="`*=` changes the caller's array.")
def weights_in_place(w_pos, w_neg):
    """You overwrite one of the caller's matrices."""
    w_neg *= -1
    return as_crelu_weights(w_pos, -w_neg)
