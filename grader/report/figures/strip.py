"""Windows along a row of cells, cropped around the first marked window."""

from typing import Literal, NamedTuple

from grader.figures import Span, Strip
from grader.report.figures.cropping import shorten, window

MOST_CELLS = 24
MOST_SPANS = 12


class Box(NamedTuple):
    text: str
    # A box is "outside" where a span overhangs the strip.
    kind: Literal["plain", "shaded", "outside"]


class Bar(NamedTuple):
    label: str
    offset: int
    length: int
    marked: bool


class Layout(NamedTuple):
    boxes: list[Box]
    bars: list[Bar]
    remarks: list[str]


def lay_out(figure: Strip, most_cells: int = MOST_CELLS) -> Layout:
    focus = next((index for index, span in enumerate(figure.spans) if span.marked), None)
    spans = [figure.spans[i] for i in window(range(len(figure.spans)), focus or 0, MOST_SPANS)]
    whole = range(
        min([0, *(span.start for span in spans)]),
        max([len(figure.cells), *(span.stop for span in spans)]),
    )
    # A span may lie far outside, but the strip itself must stay in view.
    whole = range(max(whole.start, -(most_cells // 2)), whole.stop)
    end = 0 if focus is None else figure.spans[focus].stop - 1
    places = window(whole, min(end, len(figure.cells)), most_cells)
    bars = [_bar(span, places) for span in spans]

    remarks = []
    inside = range(max(places.start, 0), min(places.stop, len(figure.cells)))
    if len(inside) < len(figure.cells):
        remarks.append(f"Showing cells {inside.start}-{inside.stop - 1} of {len(figure.cells)}.")
    if len(spans) < len(figure.spans):
        remarks.append(f"Showing {len(spans)} of {len(figure.spans)} lines.")
    if any(bar.length < span.stop - span.start for bar, span in zip(bars, spans, strict=True)):
        remarks.append("Some lines reach beyond the picture.")
    return Layout([_box(figure, place) for place in places], bars, remarks)


def _box(figure: Strip, place: int) -> Box:
    if not 0 <= place < len(figure.cells):
        return Box("", "outside")
    return Box(shorten(figure.cells[place], 6), "shaded" if place in figure.shaded else "plain")


def _bar(span: Span, places: range) -> Bar:
    start = min(max(span.start, places.start), places.stop)
    length = max(min(span.stop, places.stop) - start, 0)
    return Bar(shorten(span.label, 32), start - places.start, length, span.marked)
