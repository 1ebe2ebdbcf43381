"""Wrong solutions as students write them, sharing no code with the course's `mistakes.py`.

Each is an edit of the right work in examples/hard_cases/aardvark, or a function written over it.
"""

from textwrap import dedent
from typing import NamedTuple

from tests.shipped_course.shipped import right_work


class Slip(NamedTuple):
    exercise: str
    function: str
    mistake: str
    code: str


SLIPS = []


def edits(exercise, function, old, *mistakes, over=""):
    """Replace `old` by each mistake's text, in the right work or in the code `over` it."""
    base = right_work(exercise)
    for name, new in mistakes:
        text = dedent(over) or base
        assert old in text, old
        code = (f"{base}\n\n" if over else "") + text.replace(old, new)
        SLIPS.append(Slip(exercise, function, name, code))


edits(
    "conv_size",
    "conv_output_size",
    "(n - kernel + 2 * padding) // stride + 1",
    ("true_division", "1 + (n + 2 * padding - kernel) / stride"),
    ("rounds_to_nearest", "int(round((n - kernel + 2 * padding) / stride + 1))"),
    ("rounds_up", "(n - kernel + 2 * padding + stride - 1) // stride + 1"),
    ("plus_one_lost", "len(range(stride, n - kernel + 2 * padding + 1, stride))"),
    ("plus_one_lost", "float((n - kernel + 2 * padding) // stride)"),
    ("plus_one_inside_division", "int((n - kernel + 2 * padding + 1) / stride)"),
    ("padding_counted_once", "(n - kernel + padding) // stride + 1"),
    ("padding_counted_once", "int((n - kernel + padding) / stride) + 1"),
    ("padding_counted_once", "int((n - kernel + padding) / stride + 1)"),
)
edits("conv_size", "conv_output_size", "2 * padding", ("padding_counted_once", "padding"))
edits(
    "conv_size",
    "conv_output_size",
    "kernel > n + 2 * padding",
    ("no_value_error", "False"),
    ("rejects_exact_fit", "n + 2 * padding - kernel <= 0"),
    ("check_ignores_padding", "n < kernel"),
)
edits(
    "conv_size",
    "conv_output_shape",
    "(h, w, n_filters)",
    ("width_from_height", "[h, h, n_filters]"),
    ("keeps_input_channels", "(h, w, input_shape[-1])"),
    ("plus_one_lost", "(h - 1, w - 1, n_filters)"),
)
edits("conv_size", "min_padding", "n + 2 * p ", ("padding_counted_once", "n + p "))
edits("conv_size", "min_padding", "n + 2 * p >= kernel and ", ("kernel_need_not_fit", ""))
edits(
    "conv_size",
    "conv_parameter_count",
    "n_filters * (receptive_field_size(kernel, channels) + 1)",
    ("bias_forgotten", "channels * n_filters * kernel**2"),
    ("one_bias_for_all", "channels * n_filters * kernel**2 + 1"),
)

edits(
    "conv_stack",
    "stack_shapes",
    '// layer["stride"] + 1',
    ("true_division", '/ layer["stride"] + 1'),
    ("plus_one_lost", '// layer["stride"]'),
)
edits("conv_stack", "stack_shapes", '2 * layer["pad', ("padding_counted_once", 'layer["pad'))
edits("conv_stack", "stack_shapes", 'layer["filters"] is not None', ("pooling_loses_channels", "1"))
edits("conv_stack", "stack_receptive_field", "jump *=", ("strides_do_not_multiply", "jump ="))
edits("conv_stack", "stack_receptive_field", " * jump", ("stride_ignored", ""))

edits(
    "padding", "pad_image", "((width, width), (width, width), (0, 0))", ("channels_padded", "width")
)
BY_HAND = """
    def pad_image(image, width, mode="zero", value=0):
        if mode in ("edge", "reflect"):
            return np.pad(image, [(width,), (width,), (0,)], mode)
        h, w, c = image.shape
        fill = value if mode == "constant" else 0
        out = np.full((h + 2 * width, w + 2 * width, c), fill, dtype=float)
        out[width:width + h, width:width + w] = image
        return out
"""
edits("padding", "pad_image", ", dtype=float", ("truncates_to_integers", ""), over=BY_HAND)
edits(
    "padding",
    "pad_image",
    "h, w, c = image.shape",
    ("width_from_height", "h, w, c = len(image), len(image), image.shape[2]"),
    over=BY_HAND,
)
edits(
    "padding",
    "pad_image",
    "width:width + h, width:width + w",
    ("fails_at_width_zero", "width:-width, width:-width"),
    over=BY_HAND,
)

edits(
    "convolution",
    "conv2d",
    "i * stride, j * stride",
    ("stride_ignored_in_start", "i, j"),
    ("row_index_for_column", "i * stride, i * stride"),
)
edits(
    "convolution",
    "conv2d",
    "filters[f]) + bias[f]",
    ("kernel_flipped", "np.rot90(filters[f], 2)) + bias[f]"),
    ("bias_added_before_sum", "filters[f] + bias[f])"),
    ("bias_forgotten", "filters[f])"),
)
edits(
    "convolution",
    "conv2d",
    "(rows, cols, n))",
    ("truncates_to_integers", "(rows, cols, n), int)"),
    ("truncates_to_integers", "(rows, cols, n), image.dtype)"),
)
edits(
    "convolution",
    "conv2d",
    "((padding, padding), (padding, padding), (0, 0))",
    ("channels_padded", "padding"),
)
edits(
    "convolution",
    "conv2d",
    "// stride + 1",
    ("true_division", "/ stride + 1"),
    ("plus_one_lost", "// stride"),
)
SIX_LOOPS = """
    def conv2d(image, filters, bias, stride=1, padding=0):
        padded = np.pad(image, [(padding,), (padding,), (0,)])
        n, kh, kw, depth = filters.shape
        rows = (image.shape[0] + 2 * padding - kh) // stride + 1
        cols = (image.shape[1] + 2 * padding - kw) // stride + 1
        out = np.zeros((rows, cols, n))
        for i, j, f in np.ndindex(out.shape):
            for a, b, c in np.ndindex(kh, kw, depth):
                out[i, j, f] += padded[i * stride + a, j * stride + b, c] * filters[f, a, b, c]
        return out + bias
"""
for old, name, new in [
    ("(kh, kw, depth)", "one_channel_only", "(kh, kw, 1)"),
    ("[(padding,), (padding,), (0,)]", "channels_padded", "padding"),
    ("j * stride", "row_index_for_column", "i * stride"),
    ("2 * padding", "padding_counted_once", "padding"),
    ("(rows, cols, n))", "truncates_to_integers", "(rows, cols, n), int)"),
    ("(rows, cols, n))", "truncates_to_integers", "(rows, cols, n), image.dtype)"),
    ("(rows, cols, n))", "width_from_height", "(rows, rows, n))"),
]:
    edits("convolution", "conv2d", old, (name, new), over=SIX_LOOPS)

for pool in ("max_pool", "avg_pool"):
    edits(
        "pooling",
        pool,
        "(h - size) // stride + 1, (w - size) // stride + 1",
        ("size_by_division", "h // size, w // size"),
        ("size_by_division", "int(h / stride), int(w / stride)"),
    )
    edits(
        "pooling",
        pool,
        "i * stride:i * stride + size, j * stride:j * stride + size",
        ("window_confused_with_stride", "i * size:(i + 1) * size, j * size:(j + 1) * size"),
        ("window_confused_with_stride", "i * stride:(i + 1) * stride, j * stride:(j + 1) * stride"),
        ("two_hard_coded", "2 * i:2 * i + 2, 2 * j:2 * j + 2"),
        ("two_hard_coded", "2 * i:2 * i + size, 2 * j:2 * j + size"),
        ("whole_map_pooled", ":, :"),
    )
    edits("pooling", pool, "// stride", ("true_division", "/ stride"))
    edits("pooling", pool, "size, k])", ("channels_mixed", "size])"))
edits("pooling", "avg_pool", "+ 1, c))", ("truncates_to_integers", "+ 1, c), feature_map.dtype)"))
RUNNING_MAXIMUM = """
    def max_pool(feature_map, size, stride):
        h, w, c = feature_map.shape
        out = np.zeros(((h - size) // stride + 1, (w - size) // stride + 1, c))
        for i, j, k in np.ndindex(out.shape):
            best = -np.inf
            for a, b in np.ndindex(size, size):
                best = max(best, feature_map[i * stride + a, j * stride + b, k])
            out[i, j, k] = best
        return out
"""
for old, name, new in [
    ("-np.inf", "maximum_starts_at_zero", "0"),
    ("(size, size)", "two_hard_coded", "(2, 2)"),
    ("* stride", "window_confused_with_stride", "* size"),
    (
        "(h - size) // stride + 1, (w - size) // stride + 1",
        "size_by_division",
        "h // size, w // size",
    ),
    (
        "(h - size) // stride + 1, (w - size) // stride + 1",
        "size_by_division",
        "h // stride, w // stride",
    ),
]:
    edits("pooling", "max_pool", old, (name, new), over=RUNNING_MAXIMUM)

edits(
    "relu",
    "relu",
    "return np.maximum(0, x)",
    ("absolute_value", "return np.where(x < 0, -x, x)"),
    ("max_along_axis", "return x.max(0)"),
    ("one_number_only", "return max(x, 0)"),
    ("one_number_only", "if x < 0:\n        return 0\n    return x"),
    ("works_in_place", "x *= x > 0\n    return x"),
    ("works_in_place", "return np.maximum(x, 0, out=x)"),
    ("returns_mask", "return np.where(x > 0, 1, 0)"),
    ("truncates_to_integers", "return np.vectorize(lambda value: max(0, value))(x)"),
    ("fixed_number_of_axes", "return np.array([v if v > 0 else 0 for v in x])"),
)
edits(
    "relu",
    "relu_grad",
    "return (x > 0).astype(float)",
    ("slope_at_zero", "return np.where(x < 0, 0, 1)"),
    ("works_in_place", "x[x <= 0] = 0\n    x[x > 0] = 1\n    return x"),
)
edits("relu", "rectified_feature_map", "j:j + kw", ("row_index_for_column", "i:i + kw"))
edits("relu", "rectified_feature_map", "* kernel", ("kernel_flipped", "* np.rot90(kernel, 2)"))
edits(
    "relu",
    "rectified_feature_map",
    "return relu(out)",
    ("relu_forgotten", "return out"),
    ("one_number_only", "return max(out, 0)"),
)
edits(
    "relu", "rectified_feature_map", "kw + 1))", ("truncates_to_integers", "kw + 1), image.dtype)")
)

edits(
    "relu_variants",
    "leaky_relu",
    "np.where(x > 0, x, slope * x)",
    ("larger_of_the_two", "np.max([x * slope, x], axis=0)"),
    ("slope_ignored", "np.where(x > 0, x, x / 100)"),
    ("one_number_only", "max(x, slope * x)"),
)
edits("relu_variants", "prelu", "+ slopes *", ("sign_lost", "- slopes *"))
edits(
    "relu_variants",
    "crelu",
    "np.concatenate([np.maximum(x, 0), np.maximum(-x, 0)], axis=-1)",
    ("clips", "np.minimum(np.maximum(x, 0), 6)"),
    ("wrong_axis", "np.append(x.clip(0), (-x).clip(0), 0)"),
    ("second_half_negative", "np.concatenate([x * (x > 0), x * (x < 0)], -1)"),
)

edits("switches", "collapse_linear", "W2 @ W", ("product_in_wrong_order", "W.dot(W2)"))
edits("switches", "collapse_linear", "W2 @ b + b2", ("biases_added_up", "b + b2"))
edits("switches", "additivity_counterexample", "3, -2", ("everything_switched_off", "-4, 0"))
edits("switches", "relu_switches", "z > 0", ("conducts_at_zero", "~(z < 0)"))
edits("switches", "relu_switches", "z * masks[-1]", ("relu_not_applied", "z"))
edits("switches", "local_linear_map", "mask * b", ("bias_not_switched", "b"))

edits("two_sided", "two_sided_layer", "np.minimum(x, 0)", ("sign_lost", "abs(x * (x < 0))"))
edits("two_sided", "as_crelu_weights", "-w_neg", ("sign_lost", "w_neg"))

edits(
    "three_segments",
    "three_segment_neurons",
    "[-2, 1, 2]\n    biases = [2, -1, -4]",
    ("neuron_believed_to_stop", "[3, -2, 1]\n    biases = [-5, 2, -1]"),
    ("slope_instead_of_change", "[1.0, 3.0, -2.0]\n    biases = [-1.0, -6.0, 2.0]"),
    ("bias_sign", "[2, 1, -2]\n    biases = [4, 1, 2]"),
    ("starting_height_lost", "[1, 2, -2]\n    biases = [-1, -4, 0]"),
)
edits("three_segments", "sum_of_relus", "np.maximum", ("one_number_only", "max"))
edits("three_segments", "sum_of_relus", "total +=", ("one_neuron_only", "total ="))

edits("piecewise", "fit_piecewise", "slope - previous", ("slope_instead_of_change", "slope"))
edits("piecewise", "fit_piecewise", "-xs[i])", ("bias_sign", "xs[i])"))
edits("piecewise", "fit_piecewise", "v, ys[0]", ("starting_height_lost", "v, 0"))
edits(
    "piecewise",
    "fit_piecewise",
    " / (xs[i + 1] - xs[i])",
    ("even_spacing_assumed", ""),
    ("even_spacing_assumed", " * (len(xs) - 1) / (xs[-1] - xs[0])"),
)
edits(
    "piecewise",
    "fit_piecewise",
    "w.append(1)\n        b.append(-xs[i])\n        v.append(slope - previous)",
    ("falling_slope_inside_relu", "w += [slope - previous]; b += [-w[i] * xs[i]]; v += [1]"),
    ("neuron_believed_to_stop", "w += [slope]; b += [ys[i + 1] - slope * xs[i + 1]]; v += [1]"),
)

edits(
    "training",
    "relu_net_gradients",
    "2 * (h @ v + c - y)",
    ("factor_two_lost", "h @ v + c - y"),
    ("error_reversed", "2 * (y - c - h @ v)"),
)
edits("training", "relu_net_gradients", " * (z > 0)", ("switch_forgotten", ""))
edits(
    "training",
    "train_relu_net",
    "rate = 0.1",
    ("loss_grows", "rate = 5"),
    ("stops_short", "rate = 1e-4"),
)
