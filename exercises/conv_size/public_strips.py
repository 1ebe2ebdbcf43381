"""Draws the kernel's stops along a padded row."""

from math import ceil

from grader import Span, Strip

MOST_EXTRA_STOPS = 2
MOST_PADDING = 20


def strip(n, padding, spans, caption):
    cells = ["0"] * padding + [str(cell) for cell in range(1, n + 1)] + ["0"] * padding
    shaded = [index for index, cell in enumerate(cells) if cell == "0"]
    return Strip(cells, spans, shaded, caption + (" The zeros are padding." if padding else ""))


def draw_stops(result, expected, n, kernel, stride=1, padding=0):
    if not expected:
        spans = [Span("does not fit", 0, kernel, True)]
        return strip(n, padding, spans, "The kernel has nowhere to stop.")
    yours = ceil(result)
    spans = []
    for stop in range(min(max(yours, expected), expected + MOST_EXTRA_STOPS)):
        fault = " does not fit" if stop >= expected else " was missed" if stop >= yours else ""
        start = stop * stride
        spans.append(Span(f"stop {stop + 1}{fault}", start, start + kernel, bool(fault)))
    return strip(n, padding, spans, f"Stops that fit: {expected}. You counted {result:.4g}.")


def draw_wrong_axis(result, expected, input_shape, n_filters, **window):
    for axis, name in enumerate(["height", "width"]):
        if result[axis] != expected[axis]:
            figure = draw_stops(result[axis], expected[axis], input_shape[axis], **window)
            return Strip(figure.cells, figure.spans, figure.shaded, f"The {name}. {figure.caption}")
    return None


def draw_padding(result, expected, n, kernel, stride):
    """Shows the student's padding at work or, if they found none, the one they missed."""
    is_drawable = result in range(MOST_PADDING)
    padding = int(result) if is_drawable else expected or 0
    edge = n + 2 * padding
    spans = []
    while not spans or spans[-1].stop < edge:
        start = len(spans) * stride
        overhangs = start + kernel > edge
        label = f"stop {len(spans) + 1}" + (" does not fit" if overhangs else "")
        spans.append(Span(label, start, start + kernel, overhangs))
    if spans[-1].marked:
        verdict = "no window ends at the edge"
    else:
        verdict = "the last window ends at the edge" + (", but less will do" if is_drawable else "")
    return strip(n, padding, spans, f"With a padding of {padding}, {verdict}.")
