import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from grader.report.html import render_report
from grader.report.terminal.result import print_progress, print_result
from grader.results import Example, Shown
from grader.text import printable
from tests.report.samples import (
    BROKEN,
    DONE,
    FINDING,
    FITTING,
    FULL,
    FULL_SAYS,
    RELU,
    UNTOUCHED,
    printed,
    result,
    tainted,
    with_finding,
)


def flat(text):
    return " ".join(text.split())


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "cp1252"])
@pytest.mark.parametrize("width", [60, 80, 120])
def test_everything_is_said_within_the_width(width, encoding):
    text = printed(print_result, FULL, width, encoding)
    assert [words for words in FULL_SAYS if words not in flat(text)] == []
    assert max(map(len, text.splitlines())) <= width
    assert text.count(FINDING.hint) == 1


@pytest.mark.parametrize("view", [print_result, print_progress])
@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
def test_users_text_cannot_steer_the_terminal(view, encoding):
    text = printed(view, tainted(FULL, "\x1b\x9b\r\u202e\udc80行[/b]:x:"), 100, encoding)
    assert not set(text) & set("\x1b\x9b\r\u202e")
    assert r"\x1b\x9b\r\u202e\udc80" in text and "[/b]:x:" in text


@settings(derandomize=True, database=None)
@given(st.text(st.characters()), st.sampled_from(["utf-8", "ascii", "cp437"]))
def test_printable_text_can_be_written_and_needs_no_second_pass(text, encoding):
    safe = printable(text, encoding)
    assert safe.encode(encoding).decode(encoding) == safe == printable(safe, encoding)
    assert all(character in "\n\t" or character >= " " for character in safe)


def test_ordinary_text_is_left_alone():
    assert printable("Größe\t行 سلام\n") == "Größe\t行 سلام\n"


def test_a_long_call_stays_on_one_line_for_pasting():
    call = f"relu({list(range(60))})"
    assert call in printed(print_result, with_finding(example=Example(call, Shown("None"))), 60)


@pytest.mark.parametrize("start", ["[", "['\x1b', ", "[" + "1234, " * 40, "[[0],\n ["])
def test_carets_stand_under_the_first_difference(start):
    value = Shown(f"{start}777, 5]", (len(start), len(start) + 3))
    lines = printed(print_result, with_finding(example=Example("f()", value)), 60).splitlines()
    row = next(index for index, line in enumerate(lines) if "777" in line)
    assert lines[row + 1] == " " * lines[row].index("777") + "^^^"
    assert max(map(len, lines)) <= 60


def test_progress_lists_every_exercise_and_then_one_thing_to_fix():
    text = flat(printed(print_progress, result(DONE, UNTOUCHED, FITTING, RELU)))
    for words in ("sizes 1 of 1 test passed", "pooling not attempted", "relu 2 of 5 tests passed"):
        assert words in text
    assert "Next: Fitting" in text and "too steep" in text and "1 more finding" in text
    assert "rounded up" not in text and "You flipped" not in text
    assert "3 hidden tests remain" in text


def test_progress_points_to_untouched_work_once_the_rest_passes():
    assert "Next: Pooling (pooling.py) Write `relu`." in flat(
        printed(print_progress, result(DONE, UNTOUCHED))
    )
    assert "Next" not in printed(print_progress, result(DONE))


def test_progress_shows_the_tests_where_there_is_no_finding():
    assert "Try an exact zero." in printed(print_progress, result(replace(RELU, findings=[])))


@pytest.mark.parametrize("view", [print_result, print_progress])
def test_a_grader_error_is_not_a_zero(view):
    text = flat(printed(view, result(BROKEN)))
    assert "not your fault" in text and "not scored" in text and "0 /" not in text


def test_an_untouched_exercise_takes_one_line():
    lines = printed(print_result, result(UNTOUCHED)).splitlines()
    assert lines == ["○ Pooling  0 / 2  (not attempted)", "", "Score: 0 / 2"]


def test_a_note_is_given_once_for_each_file():
    graded = result(RELU, replace(RELU, id="again"), replace(RELU, file="other.ipynb"))
    assert printed(print_result, graded).count("!pip install") == 2
    assert render_report(graded).count("!pip install") == 2


def test_a_headline_names_its_function_once():
    assert "relu: You flipped" in printed(print_result, FULL)
    assert "\n  `relu` is slow." in printed(print_result, with_finding(headline="`relu` is slow."))


@pytest.mark.parametrize("view", [print_result, print_progress])
def test_an_unreadable_submission_gets_the_reason_and_no_list_of_tests(view):
    graded = result(FITTING, problem="It is empty.")
    assert (
        printed(view, graded) == "Your submission could not be read. It is empty.\nScore: 0 / 2\n"
    )
    assert "Meets the corners" not in render_report(graded)


def test_the_assignments_scale_may_differ_from_the_final_one():
    graded = replace(FULL, final=replace(FULL.final, scaled_max=80.0))
    assert "scale 37.5 / 80" in flat(printed(print_result, graded))
