"""`student.variable`: compare a top-level name with the reference's."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from msgspec import Raw, Struct
from msgspec.structs import replace

from grader.course.outline import RequiredName
from grader.course.recording import Behaviour, Case
from grader.errors import GraderError
from grader.results import Example, Finding, labelled
from grader.runner.checks.checking import Checking, data_of, digest
from grader.runner.comparison import CaseResult, CompareOptions, authors_message
from grader.runner.rejection import Rejection
from grader.runner.remote.channel import NO_ARGUMENTS, read_value
from grader.runner.rules.rules import Rules
from grader.runner.whole_program import PROGRAM
from grader.sandbox.protocol import Answer, Call
from grader.values import serialize, show
from grader.values.alignment import aligned, ignorable, is_listed
from grader.values.compare import NUMBERS, Difference, Tolerance, difference
from grader.values.copied_types import plain
from grader.values.dataframes import Table
from grader.values.figures.differences import difference_figure

_INSTEAD = "check it with `agrees_in_shape()` or an `accept`"
_REASON = "Failed on a wrong value."
# If the values agree once this is ignored too, the headline can say so.
_NEAR_MISSES = {
    ("index",): "has the right values, but other row labels.",
    ("column order",): "has the right columns, but in another order.",
    ("order",): "has the right values, but in another order.",
    ("order", "index"): "has the right rows, but in another order.",
}


class _Reading(Struct, frozen=True):
    answer: Answer
    may_show: bool


class Variable:
    """docs/answers.md explains the methods."""

    def __init__(self, checking: Checking, member: RequiredName) -> None:
        self._checking = checking
        self._context = checking.context
        self._member = member
        self._name = member.name

    def agrees(
        self,
        *,
        rtol: float | None = None,
        atol: float | None = None,
        ignore: str | Iterable[str] = (),
        integers: bool = False,
        same_types: bool = False,
        meaning: Callable[[Any], Any] | None = None,
        accept: Callable[[Any], Any] | None = None,
        reveal: bool = False,
    ) -> None:
        __tracebackhide__ = True
        options = CompareOptions(
            Tolerance(rtol, atol),
            integers=integers,
            same_types=same_types,
            ignore=ignorable(ignore),
        )
        reading = self._read(by_content=not (meaning or accept))
        own = reading.answer.value
        if meaning or accept:
            own = self._ask_author(reading, meaning, accept)
        if accept or not (result := self._compare(own, options, reveal)).failure_kinds:
            return
        found = result.difference or result.wrong_type
        rejection = self._rejection(reading, _staff_text(self._name, result, found))
        if found:
            rejection.figure = difference_figure(result.actual, result.expected, found, reveal=True)
        # A hidden test's `meaning` may hold inputs, and the guest may have seen them by now.
        if rejection.finding and (not meaning or (reveal and self._checking.may_show)):
            rejection.finding.headline = f"`{self._name}` {_headline(result, found, bool(meaning))}"
            _add_evidence(rejection.finding, self._name, result, found, reveal, bool(meaning))
        raise rejection

    def agrees_in_shape(self) -> None:
        __tracebackhide__ = True
        reading = self._read(by_content=True)
        value = read_value(reading.answer.value)
        self._require_data(value if isinstance(value, serialize.Remote) else None)
        got = _shape(value)
        want = read_value(self._expected(serialize.encode(got), reveal=True))
        if wrong := next((label for label in want if got.get(label) != want[label]), None):
            verb = "is" if wrong == "kind" else f"has the {wrong}"
            wanted = f"{'be' if wrong == 'kind' else 'have'} {want[wrong]}"
            said = f"{verb} {got.get(wrong)}, but should {wanted}."
            raise self._rejection(reading, f"`{self._name}` {said}", said)

    def agrees_as_choice(self, *, reveal: bool = False) -> None:
        __tracebackhide__ = True
        reading = self._read(by_content=True)
        right = read_value(self._expected(reading.answer.value, reveal=reveal))
        if (want := _choices(right, are_letters=False)) is None:
            raise GraderError(
                f"`{self._name}` must be a letter, word or number, or a list of them."
            )
        if is_listed(plain(right)) and len(want) < len(right):
            raise GraderError(
                f"`{self._name}` repeats a choice. For a list of answers in which order counts, "
                'use `agrees(ignore="case")`.'
            )
        value = read_value(reading.answer.value)
        are_letters = all(len(choice) == 1 and choice.isalpha() for choice in want)
        if _choices(value, are_letters=are_letters) == want:
            return
        detail = f"`{self._name}` is {show.brief(value)}, but should be {show.brief(right)}."
        rejection = self._rejection(reading, detail, "is not the right choice.")
        if reveal and rejection.finding:
            rejection.finding.detail = detail
        raise rejection

    def avoids(self, *names: str) -> None:
        __tracebackhide__ = True
        Rules(self._context, self._name).avoids(*names)

    def has_no_loops(self) -> None:
        __tracebackhide__ = True
        Rules(self._context, self._name).has_no_loops()

    def _read(self, *, by_content: bool) -> _Reading:
        context, outline = self._context, self._context.exercise.outline
        channel, is_given = context.process.channel, self._name not in outline.members
        if is_given and not context.exercise.is_notebook:
            channel.call_fixture("supply", self._name, outline.given)
        elif channel.has_shared_values():
            channel.call_fixture("catch_up")
        request = Call(
            self._name, [NO_ARGUMENTS], by_content=by_content, operation="read", only_reads=True
        )
        answer = context.ask(PROGRAM.name if is_given else self._name, request)
        if answer.raised:
            data_of(answer, f"`{self._name}`")
        return _Reading(answer, self._checking.may_show)

    def _ask_author(
        self,
        reading: _Reading,
        meaning: Callable[[Any], Any] | None,
        accept: Callable[[Any], Any] | None,
    ) -> Raw:
        """The value's meaning, once `accept` has taken that."""
        __tracebackhide__ = True
        channel = self._context.process.channel
        value = channel.result_of(self._member, NO_ARGUMENTS, reading.answer)
        try:
            value = meaning(value) if meaning else value
            if not accept or self._is_accepted(accept(value)):
                return channel.encoded_content(None if accept else value)
            objection = ""
        except AssertionError as error:
            objection = authors_message(error)
        rejection = self._rejection(reading, f"`{self._name}` is not accepted. {objection}".strip())
        if rejection.finding and self._checking.may_show:
            rejection.finding.detail = objection
        raise rejection

    def _is_accepted(self, verdict: Any) -> bool:
        """A function that only asserts returns None for yes, but `re.match` does so for no."""
        own = serialize.encode(verdict is None)
        only_asserts = self._checking.expected("accept", own, reveal=True, instead="")
        return bool(read_value(only_asserts) if verdict is None else verdict)

    def _compare(self, own: Raw, options: CompareOptions, reveal: bool) -> CaseResult:
        if self._context.process.is_reference:
            self._require_data(read_value(own))
        case = Case(NO_ARGUMENTS, Behaviour(self._expected(own, reveal=reveal)))
        return CaseResult(self._member, options, case, Answer(own))

    def _expected(self, own: Raw, *, reveal: bool) -> Raw:
        return self._checking.expected(self._name, own, reveal=reveal, instead=_INSTEAD)

    def _require_data(self, value: Any) -> None:
        if self._context.process.is_reference and (remotes := serialize.handles_in(value)):
            raise GraderError(
                f"`{self._name}` gives a `{remotes[0].type_name}`, which cannot be compared. Give "
                "`agrees` a `meaning` that turns it into plain data, such as "
                "`lambda model: model.predict(rows)` or `lambda net: net.state_dict()`."
            )

    def _rejection(
        self, reading: _Reading, detail: str, headline: str = "has a wrong value."
    ) -> Rejection:
        rejection = Rejection(_REASON, detail)
        if reading.may_show:
            value = read_value(reading.answer.value)
            shown = replace(show.value_text(value), label="Your value")
            rejection.finding = Finding(
                function=self._context.function,
                headline=f"`{self._name}` {headline}",
                pattern="wrong_variable",
                example=None if isinstance(value, serialize.Remote) else Example(self._name, shown),
                fingerprint=digest(self._name.encode() + bytes(reading.answer.value)),
            )
        return rejection


def _staff_text(name: str, result: CaseResult, found: Difference | None) -> str:
    boxes = [
        (label, show.value_text(value, found).text)
        for label, value in (("Their value", result.actual), ("Right value", result.expected))
    ]
    said = show.difference_text(found, name="value") if found else "It should be an integer."
    is_drawn = isinstance(plain(result.actual), Table) and isinstance(plain(result.expected), Table)
    return "\n".join([name, *([] if is_drawn else [labelled(boxes)]), said])


def _headline(result: CaseResult, found: Difference | None, of_meaning: bool) -> str:
    if found is None:
        return "has a float where an integer is expected."
    if found.what in ("kind", "type") and not found.path:
        return "is the wrong kind of value."
    # To say that two items are in the wrong order would be to give the right one.
    is_pair = is_listed(plain(result.expected)) and len(result.expected) == 2
    is_plain = not (of_meaning or is_pair or found.what == "type")
    for ignored, headline in _NEAR_MISSES.items() if is_plain else ():
        pair = aligned(result.actual, result.expected, {*ignored, *result.options.ignore})
        if not difference(*pair, result.options.tolerance):
            return headline
    return {
        "shape": "has the wrong size.",
        "columns": "has the wrong columns.",
        "rows": "has the wrong row labels.",
        "keys": "has the wrong keys.",
    }.get(found.what, "has a wrong value.")


def _add_evidence(
    finding: Finding,
    name: str,
    result: CaseResult,
    found: Difference | None,
    reveal: bool,
    of_meaning: bool,
) -> None:
    if found is None:
        return
    actual, expected = result.actual, result.expected
    if reveal:
        said = show.difference_text(found, of_meaning=of_meaning, name="value")
    elif found.what == "value" and isinstance(plain(found.expected), bool):
        return  # to say which of some truth values is wrong would be to give it
    else:
        said = show.discreet_difference_text(found)
    finding.figure = difference_figure(actual, expected, found, reveal=reveal)
    if finding.figure:
        finding.example, finding.detail = None, said
        return
    # Without the expected value, a text is marked whole and not from its first wrong letter.
    mark = found if reveal else Difference(found.what, found.path, found.actual, None)
    label = "What it amounts to" if of_meaning else "Your value"
    finding.example = Example(name, replace(show.value_text(actual, mark), label=label))
    finding.example.difference = said
    if reveal:
        finding.example.expected = replace(show.value_text(expected, found), label="Expected")


def _shape(value: Any) -> dict[str, str]:
    """What a public test may hand out of an answer, in words. Values that agree get the same."""
    whole = plain(value)
    if isinstance(whole, Table):
        kind = "a series" if whole.columns is None else "a table"
        columns = sorted(map(show.brief, whole.columns or ()))
        return {"kind": kind, "columns": ", ".join(columns), "length": str(len(whole.source))}
    if is_listed(whole):
        return {"kind": "a list or an array", "shape": str(_nested_shape(whole))}
    if isinstance(whole, dict):
        return {"kind": "a dict", "length": str(len(whole))}
    if isinstance(whole, set | frozenset):
        return {"kind": "a set", "length": str(len(whole))}
    if isinstance(whole, NUMBERS):
        return {"kind": "a single number or truth value"}
    return {"kind": show.kind_text(value)}


def _nested_shape(items: Any) -> tuple[int, ...]:
    if isinstance(items, np.ndarray):
        return tuple(items.shape)
    parts = map(plain, items)
    inner = {_nested_shape(part) if is_listed(part) else () for part in parts}
    return (len(items), *(inner.pop() if len(inner) == 1 else ()))


def _choices(value: Any, *, are_letters: bool) -> frozenset[str] | None:
    """The choices, however they are written. With `are_letters`, "ac" is two of them."""
    value = plain(value)
    if is_listed(value) or isinstance(value, set | frozenset):
        parts = [_choices(part, are_letters=are_letters) for part in value]
        return None if None in parts else frozenset().union(*filter(None, parts))
    if isinstance(value, NUMBERS):
        return frozenset([show.brief(value).casefold()])
    if not isinstance(value, str):
        return None
    if are_letters and re.match(r"\W*[a-z][).:] +\w\w", value.casefold()):
        return frozenset(re.findall(r"(?<![\w'])[a-z](?![\w'])", value.casefold()))  # "b) meadow"
    texts = re.split(r"[,;]|(?<=\d) +(?:and +)?(?=\d)", value.casefold())
    words = (" ".join(text.strip("()[]{}'\" \n").rstrip(".)").split()) for text in texts)
    if are_letters:
        return frozenset(re.sub(r"\band\b|\W", "", " ".join(words)))
    return frozenset(filter(None, words))
