"""One call of a student's function, held against the standard that a test sets."""

import builtins
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from types import ModuleType
from typing import Any, Literal, TypeVar, TypeVarTuple
from weakref import WeakKeyDictionary

from msgspec import Raw

from grader.course.outline import Member
from grader.course.recording import Behaviour, Case
from grader.judge import show
from grader.judge.compare import Difference, Tolerance, difference, has_float_for_integer
from grader.sandbox import wire
from grader.sandbox.protocol import NOTHING, Answer

# The ways in which a call can be wrong, each independent of the others.
Aspect = Literal["values", "refusals", "arguments", "types"]

_Options = TypeVarTuple("_Options")
_T = TypeVar("_T")


def is_authors_fault(error: BaseException) -> bool:
    """Whether no value that a student returns could make a sound test raise this."""
    if isinstance(error, AttributeError):
        # numpy raises its own, without `obj`.
        return isinstance(error.obj, ModuleType) or str(error).startswith("module '")
    return isinstance(error, NameError | ImportError | SyntaxError | OSError)


@dataclass(frozen=True)
class Standard:
    """The options of `agrees`; docs/exercises.md explains them."""

    tolerance: Tolerance
    raises: tuple[type[Exception], ...] = ()
    keeps_arguments: bool = False
    integers: bool = False
    meaning: Callable[..., Any] | None = None
    accept: Callable[..., Any] | None = None
    figure: Callable[..., Any] | None = None
    # The function has no parameters, so showing its result would give the exercise away.
    is_the_answer: bool = False

    @property
    def compares_results(self) -> bool:
        return self.meaning is None and self.accept is None


def read_value(value: Raw, resolve: Callable[[wire.Remote], Any] = lambda it: it) -> Any:
    """A guest that sends nonsense is treated like one that returns a useless object."""
    try:
        return wire.decode(value, resolve)
    except wire.Malformed:
        return wire.Remote(-1, "unreadable")


def name_arguments(member: Member, case: Raw) -> dict[str, Any]:
    try:
        positional, keywords = read_value(case)
        names = [*member.positional, *(f"argument {n + 1}" for n in range(len(positional)))]
        return dict(zip(names, positional, strict=False)) | dict(keywords)
    except (TypeError, ValueError):  # a guest's account of its arguments need not make sense
        return {}


def write_call(member: Member, case: Raw) -> str:
    """Parameters with defaults are written by keyword, where they read better."""
    arguments = name_arguments(member, case)
    by_keyword = {*dict(member.defaults), *dict(wire.decode(case)[1])}
    return show.call_text(member.name, arguments, by_keyword)


def authors_message(error: BaseException) -> str:
    """What follows the comma of an `assert`, without pytest's account of the expression."""
    text = f"\n{error}".partition("\nassert ")[0] if isinstance(error, AssertionError) else ""
    return show.clip(text.strip(), 500)


class _Rejected(Exception):
    """The author's `meaning` or `accept` did not take the result."""


@dataclass(frozen=True, eq=False)
class Trial:
    member: Member
    standard: Standard
    case: Case
    answer: Answer
    # For a method, its class.
    owner: str = ""

    @cached_property
    def arguments(self) -> dict[str, Any]:
        return name_arguments(self.member, self.case.arguments)

    @cached_property
    def result(self) -> Any:
        return read_value(self.answer.value)

    @cached_property
    def expected(self) -> Any:
        return wire.decode(self.case.expected.value)

    @property
    def changed_arguments(self) -> bool:
        return self.answer.after != NOTHING

    @cached_property
    def behaviour(self) -> Behaviour:
        """What the call did, in the terms in which reference and mistakes are recorded."""
        if raised := self.answer.raised:
            return Behaviour(
                NOTHING, raised.nearest_builtin, raised.message, self.changed_arguments
            )
        value = self.answer.value
        if self.standard.meaning:
            try:
                value = wire.encode(self._ask_author(self.standard.meaning), lambda it: it)
            except _Rejected as rejected:
                return Behaviour(NOTHING, "rejected", str(rejected), self.changed_arguments)
        return Behaviour(value, changed_arguments=self.changed_arguments)

    @cached_property
    def actual(self) -> Any:
        """The counterpart of `expected`: the result, or its meaning."""
        return read_value(self.behaviour.value) if self.standard.meaning else self.result

    @cached_property
    def difference(self) -> Difference | None:
        if self.behaviour.raised or self.case.expected.raised or self.standard.accept:
            return None
        if self.behaviour.value == self.case.expected.value:
            return None
        return difference(self.actual, self.expected, self.standard.tolerance)

    @cached_property
    def flaws(self) -> tuple[Aspect, ...]:
        found: list[Aspect] = []
        if self.case.expected.raised:
            if not self._raised_as_required():
                found.append("refusals")
        elif self.behaviour.raised or self.difference or self.objection is not None:
            found.append("values")
        elif self.standard.integers and has_float_for_integer(self.actual, self.expected):
            found.append("types")
        if self.standard.keeps_arguments and self.changed_arguments:
            found.append("arguments")
        return tuple(found)

    @cached_property
    def objection(self) -> str | None:
        """What the author's `meaning` or `accept` holds against the result, if anything."""
        if self.answer.raised or self.case.expected.raised:
            return None
        if self.behaviour.raised:
            return self.behaviour.message
        try:
            if self.standard.accept and not _approves(self._ask_author(self.standard.accept)):
                return ""
        except _Rejected as rejected:
            return str(rejected)
        return None

    def _ask_author(self, function: Callable[..., Any]) -> Any:
        # Fresh copies, in case the author's function changes what it is given.
        arguments = name_arguments(self.member, self.case.arguments)
        try:
            return function(read_value(self.answer.value), **arguments)
        except Exception as error:
            if is_authors_fault(error):
                raise
            raise _Rejected(authors_message(error)) from error

    def _raised_as_required(self) -> bool:
        if self.answer.raised is None:
            return False
        required = builtin_exception(self.case.expected.raised)
        allowed = tuple(it for it in self.standard.raises if issubclass(required, it))
        return issubclass(builtin_exception(self.answer.raised.nearest_builtin), allowed)


def once_per_trial(function: Callable[[Trial, *_Options], _T]) -> Callable[[Trial, *_Options], _T]:
    """Students who give the same answer share its trial, and so what is made from that."""
    made: WeakKeyDictionary[Trial, dict[object, _T]] = WeakKeyDictionary()

    @wraps(function)
    def remembering(trial: Trial, *options: *_Options) -> _T:
        known = made.setdefault(trial, {})
        if options not in known:
            known[options] = function(trial, *options)
        return known[options]

    return remembering


def _approves(verdict: Any) -> bool:
    """A function that only asserts returns None."""
    return verdict is None or bool(verdict)


def builtin_exception(name: str) -> type[Exception]:
    """The built-in of that name, but never one that would stop the judge, like SystemExit."""
    found = getattr(builtins, name, None)
    if isinstance(found, type) and issubclass(found, Exception) and found is not ExceptionGroup:
        return found
    return Exception
