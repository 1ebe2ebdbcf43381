"""A failed call, or the calls of a hand-written test, as the example that a report shows."""

from typing import Any

from msgspec.structs import replace

from grader.course.recording import Behaviour
from grader.results import Example, Shown, labelled
from grader.runner.comparison import (
    CaseResult,
    FailureKind,
    name_arguments,
    once_per_result,
    write_call,
)
from grader.runner.remote.channel import RecordedCall, read_value
from grader.runner.whole_program import PROGRAM
from grader.sandbox.protocol import NOTHING, Answer
from grader.text import clip
from grader.values import show
from grader.values.compare import EXACTLY, Difference, difference, has_float_for_integer, wrong_type

_PRINTED_CHARACTERS = 600
_MOST_CALLS = 8
_HAPPENED = "What happened"
NO_RESULT = Shown("the call gave no result", label=_HAPPENED, is_description=True)


@once_per_result
def example_of(result: CaseResult, failure_kind: FailureKind) -> Example:
    example = Example(
        call=write_call(result.member, result.case.arguments),
        actual=_exception_text(result.answer) or show.value_text(result.result),
        expected=_expected_text(result),
        difference=result.objection or "",
        printed=_printed_text(result.answer),
    )
    if failure_kind == "arguments":
        _show_changed_argument(result, example)
    elif not result.behaviour.raised and example.expected and not result.case.expected.raised:
        if result.options.meaning:
            example.returned = example.actual
            example.actual = _meaning_text(result, result.actual, "What it amounts to")
        else:
            exact = failure_kind == "types"
            example.actual = show.value_text(result.actual, result.difference, exact=exact)
            example.expected = show.value_text(result.expected, result.difference, exact=exact)
        found = result.difference or (type_difference(result) if failure_kind == "types" else None)
        if found and (found.path or found.what != "value"):
            of_meaning = result.options.meaning is not None
            example.difference = show.difference_text(found, of_meaning=of_meaning)
    return example


def type_difference(result: CaseResult) -> Difference | None:
    """The wrong container of a result that fails on types. None if a float is at fault."""
    if result.options.integers and has_float_for_integer(result.actual, result.expected):
        return None
    return wrong_type(result.actual, result.expected)


def example_text(example: Example) -> str:
    """The example as plain text, for pytest's output and for staff."""
    boxes = labelled([(label, shown.text) for label, shown in example.boxes()])
    return "\n".join(filter(None, [example.call, boxes, example.difference]))


def _exception_text(answer: Answer) -> Shown | None:
    if (raised := answer.raised) is None:
        return None
    message = f": {clip(raised.message, 400)}" if raised.message else ""
    return Shown(f"raised {raised.name}{message}", label=_HAPPENED, is_description=True)


def _printed_text(answer: Answer) -> str:
    return clip(answer.printed, _PRINTED_CHARACTERS)


def is_withheld(result: CaseResult) -> bool:
    """Whether the expected value must stay unsaid: it is one of many, or the answer itself."""
    if result.options.accept:
        return result.options.meaning is None
    return result.options.is_the_answer


def _expected_text(result: CaseResult) -> Shown | None:
    expected: Behaviour = result.case.expected
    if expected.raised:
        return Shown(f"raises {expected.raised}", label="What should happen", is_description=True)
    if is_withheld(result) or (result.options.meaning and result.behaviour.value == NOTHING):
        return None
    if result.options.meaning:
        return _meaning_text(result, result.expected, "What it should amount to")
    return show.value_text(result.expected, result.difference)


def _meaning_text(result: CaseResult, meaning: Any, label: str) -> Shown:
    # Without quotes, blanks at the ends and control characters would not show.
    if isinstance(meaning, str) and meaning.isprintable() and meaning.strip() == meaning != "":
        return Shown(clip(meaning, _PRINTED_CHARACTERS), label=label, is_description=True)
    return replace(show.meaning_text(meaning, result.difference), label=label)


def _show_changed_argument(result: CaseResult, example: Example) -> None:
    after = name_arguments(result.member, result.answer.after)
    for name, before in result.arguments.items():
        if found := difference(after.get(name), before, EXACTLY):
            changed, original = (show.value_text(one, found) for one in (after.get(name), before))
            example.actual = replace(changed, label=f"`{name}` after the call")
            example.expected = replace(original, label=f"`{name}` before the call")
            example.difference = f"The call should leave `{name}` as it was."
            return


def transcript(recorded_calls: list[RecordedCall]) -> Example | None:
    recorded_calls = [call for call in recorded_calls if call.member is not PROGRAM or call.command]
    if not recorded_calls:
        return None
    # An object's history matters to its last call; a plain function's does not.
    has_state = any(call.member.kind == "class" for call in recorded_calls)
    calls = "\n".join(map(_text, recorded_calls[-_MOST_CALLS if has_state else -1 :]))
    if (answer := recorded_calls[-1].answer) is None:
        return Example(calls, NO_RESULT)
    actual = _exception_text(answer) or show.value_text(read_value(answer.value))
    if recorded_calls[-1].command and not answer.raised:
        actual = Shown(f"ended with status {actual.text}", label=_HAPPENED, is_description=True)
    return Example(calls, actual, printed=_printed_text(answer))


def each_call_text(recorded_calls: list[RecordedCall]) -> str:
    """The last few calls, each with its result."""
    examples = (transcript([call]) for call in recorded_calls[-_MOST_CALLS:])
    return "\n\n".join(map(example_text, filter(None, examples)))


def _text(recorded: RecordedCall) -> str:
    member = recorded.member
    if recorded.command or recorded.case is None:
        return recorded.command or member.name
    call = write_call(member, recorded.case)
    return f"{member.name.lower()} = {call}" if member.kind == "class" else call
