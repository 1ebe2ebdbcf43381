import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.figures import Curve, Curves, Grid, Grids, Point, Span, Strip
from grader.report.figures import curves, grids, strip
from grader.report.html import render_report
from grader.report.terminal.result import print_result
from tests.report.samples import CURVES, STRIP, printed, with_finding


def texts(table):
    return [[entry.text for entry in row] for row in table.rows]


def test_large_grids_are_cropped_alike_around_the_first_mark_and_say_so():
    values = [[100.0 * row + column for column in range(40)] for row in range(30)]
    figure = Grids([Grid("Expected", values), Grid("Yours", values, [(29, 0), (20, 33)])])
    expected, yours = grids.lay_out(figure).tables
    assert texts(expected) == texts(yours)
    assert [entry.text for row in yours.rows for entry in row if entry.marked] == ["2033"]
    assert yours.part == "rows 15-24 of 30, columns 28-37 of 40"


@pytest.mark.parametrize(("right", "wrong"), [(0.33333, 0.33339), (1000.1, 1000.2), (1e9, 1e9 + 1)])
def test_values_that_differ_never_look_alike(right, wrong):
    figure = Grids([Grid("Expected", [[right]]), Grid("Yours", [[wrong]], [(0, 0)])])
    expected, yours = grids.lay_out(figure).tables
    assert texts(expected) != texts(yours)


def test_values_that_are_not_finite_are_explained():
    layout = grids.lay_out(Grids([Grid("Yours", [[None, -0.0], [float("inf")]])]))
    assert texts(layout.tables[0]) == [["?", "0"], ["?"]]
    assert layout.remarks == ["? stands for NaN or infinity."]


def test_a_wild_curve_is_cut_off_and_does_not_flatten_the_target():
    target = Curve("target", [0, 1, 2], [0, 1, 0], "expected")
    layout = curves.lay_out(Curves([target, Curve("sum", [0, 1, 2], [0, 1, 1e300], "yours")]))
    assert layout.y.high < 4
    assert layout.lines[1].runs[0][-1] == pytest.approx((0.5, 1))
    assert layout.remarks == ["Some values lie beyond the frame."]


def test_a_curve_breaks_where_it_has_no_value():
    layout = curves.lay_out(Curves([Curve("sum", [0, 1, 2, 3, 4], [0, 1, None, 1, 0])]))
    assert [len(run) for run in layout.lines[0].runs] == [2, 2]


def test_points_are_drawn_where_the_axes_say():
    layout = curves.lay_out(Curves(CURVES.curves, [Point("here", 2, 4)]))
    assert (layout.dots[0].x, "2") in layout.x.ticks
    assert (layout.dots[0].y, "4") in layout.y.ticks


def test_a_long_strip_keeps_its_marked_window_in_view():
    spans = [Span(str(start), start, start + 3, marked=start == 98) for start in range(0, 99, 2)]
    layout = strip.lay_out(Strip([str(cell) for cell in range(100)], spans))
    marked = layout.bars[-1]
    under = layout.boxes[marked.offset : marked.offset + marked.length]
    assert marked.marked and under == [("98", "plain"), ("99", "plain"), ("", "outside")]
    assert "Showing cells 77-99 of 100." in layout.remarks


def test_a_strip_in_the_terminal_lines_up_windows_with_cells():
    drawn = """
    (0)  a   b   c   d   e   f   g  (0)
    [==========]                                 window 1
                [==========]                     window 2
                                    [xxxxxxxxxx] overhangs
"""
    assert drawn in printed(print_result, with_finding(figure=STRIP))


NUMBERS = st.floats() | st.integers(-3, 3) | st.sampled_from([1e308, -1e308, 5e-324, 1e16 + 2])
VALUES = st.lists(st.none() | NUMBERS, max_size=14)
PLACES = st.integers(-5, 30) | st.integers(-(10**30), 10**30)
LABEL = st.sampled_from(["", "a", "two\nlines", "long " * 30])


def several(kind, *fields):
    return st.lists(st.builds(kind, LABEL, *fields), max_size=4)


FIGURES = st.one_of(
    st.builds(Grids, several(Grid, st.lists(VALUES), st.lists(st.tuples(PLACES, PLACES)))),
    st.builds(
        Curves,
        several(Curve, VALUES, VALUES, st.sampled_from(["expected", "yours", "part"])),
        several(Point, NUMBERS, NUMBERS),
    ),
    st.builds(Strip, st.lists(LABEL), several(Span, PLACES, PLACES, st.booleans())),
)


@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(FIGURES)
def test_any_figure_is_drawn_within_bounds(figure):
    graded = with_finding(figure=figure)
    html = render_report(graded)
    assert "<figure>" in html and len(html) < 40_000
    for path in re.findall(r' d="([^"]*)"', html):
        assert all(0 <= float(number) <= 400 for number in re.findall(r"[^Mhv, ]+", path))
    assert max(map(len, printed(print_result, graded, 60).splitlines())) <= 60
