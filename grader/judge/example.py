"""A failed trial as the example that a report shows."""

from typing import Any

from grader.course.recording import Behaviour
from grader.judge import show
from grader.judge.compare import EXACTLY, Difference, difference, has_float_for_integer, wrong_type
from grader.judge.trial import Aspect, Trial, name_arguments, once_per_trial, write_call
from grader.results import Example, Shown
from grader.sandbox.protocol import NOTHING, Answer

_PRINTED_CHARACTERS = 600


@once_per_trial
def example_of(trial: Trial, aspect: Aspect) -> Example:
    example = Example(
        call=write_call(trial.member, trial.case.arguments),
        actual=outcome_text(trial.answer) or show.value_text(trial.result),
        expected=_expected_text(trial),
        difference=trial.objection or "",
        printed=printed_text(trial.answer),
    )
    if aspect == "arguments":
        _show_changed_argument(trial, example)
    elif not trial.behaviour.raised and example.expected and not trial.case.expected.raised:
        example.actual = _compared_text(trial, trial.actual, exact=aspect == "types")
        if aspect == "types":
            example.expected = _compared_text(trial, trial.expected, exact=True)
        found = trial.difference or (type_difference(trial) if aspect == "types" else None)
        if found and (found.path or found.what != "value"):
            of_meaning = trial.standard.meaning is not None
            example.difference = show.difference_text(found, of_meaning=of_meaning)
    return example


def type_difference(trial: Trial) -> Difference | None:
    """For a trial that fails on types: its wrong container, unless a float is at fault."""
    if trial.standard.integers and has_float_for_integer(trial.actual, trial.expected):
        return None
    return wrong_type(trial.actual, trial.expected)


def example_text(example: Example) -> str:
    """For pytest's output and for staff."""
    lines = [example.call, f"yours:    {example.actual.text}".replace("\n", "\n" + 10 * " ")]
    if example.expected:
        lines.append(f"expected: {example.expected.text}".replace("\n", "\n" + 10 * " "))
    return "\n".join(filter(None, [*lines, example.difference]))


def outcome_text(answer: Answer) -> Shown | None:
    if (raised := answer.raised) is None:
        return None
    text = f"raised {raised.name}"
    return Shown(f"{text}: {show.clip(raised.message, 400)}" if raised.message else text)


def printed_text(answer: Answer) -> str:
    return show.clip(answer.printed, _PRINTED_CHARACTERS)


def is_withheld(trial: Trial) -> bool:
    """Whether the expected value must stay unsaid: it is one of many, or the answer itself."""
    if trial.standard.accept:
        return trial.standard.meaning is None
    return trial.standard.is_the_answer


def _expected_text(trial: Trial) -> Shown | None:
    expected: Behaviour = trial.case.expected
    if expected.raised:
        return Shown(f"raises {expected.raised}")
    if is_withheld(trial) or (trial.standard.meaning and trial.behaviour.value == NOTHING):
        return None
    return _compared_text(trial, trial.expected)


def _compared_text(trial: Trial, value: Any, *, exact: bool = False) -> Shown:
    if trial.standard.meaning:
        return show.meaning_text(value, trial.difference)
    return show.value_text(value, trial.difference, exact=exact)


def _show_changed_argument(trial: Trial, example: Example) -> None:
    after = name_arguments(trial.member, trial.answer.after)
    for name, before in trial.arguments.items():
        if found := difference(after.get(name), before, EXACTLY):
            example.actual = show.value_text(after.get(name), found)
            example.expected = show.value_text(before, found)
            example.difference = f"This is `{name}` after the call. It should be as it was before."
            return
