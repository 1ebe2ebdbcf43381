"""One call of a student's function, held against the standard that a test sets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, wraps
from types import ModuleType
from typing import Any, Literal, TypeVar, TypeVarTuple
from weakref import WeakKeyDictionary

from msgspec import Raw

from grader.course.outline import Member
from grader.course.recording import Behaviour, Case
from grader.judge import lending, show
from grader.judge.channel import Channel
from grader.judge.channel import read_value as read_value
from grader.judge.compare import (
    Difference,
    Tolerance,
    difference,
    has_float_for_integer,
    wrong_type,
)
from grader.judge.handles import StudentError
from grader.judge.mirrors import builtin_exception
from grader.sandbox import wire
from grader.sandbox.protocol import BY_NAME, FIRST_LENT, NOTHING, Answer, Raised
from grader.sandbox.watchdog import Stopped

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
    # The names of classes.
    raises: tuple[str, ...] = ()
    keeps_arguments: bool = False
    integers: bool = False
    meaning: Callable[..., Any] | None = None
    accept: Callable[..., Any] | None = None
    figure: Callable[..., Any] | None = None
    # The function has no parameters, so showing its result would give the exercise away.
    is_the_answer: bool = False
    same_types: bool = False

    @property
    def compares_results(self) -> bool:
        return self.meaning is None and self.accept is None

    def class_name(self, raised: Raised) -> str:
        """The class that counts: one that the test names, or else the nearest built-in."""
        named = (name for name in raised.lineage if name in self.raises)
        return next(named, raised.nearest_builtin)

    def allowing(self, name: str) -> set[str]:
        """Those of `raises` that an exception of this class would satisfy."""
        built_in = builtin_exception(name)
        return {name, *(kind.__name__ for kind in built_in.__mro__)}.intersection(self.raises)


class _Name(wire.Remote):
    """A function among a call's arguments, as a report writes it."""

    def __repr__(self) -> str:
        return self.type_name


def _as_written(remote: wire.Remote) -> wire.Remote:
    if remote.number == BY_NAME:
        name = remote.type_name.replace(":", ".").removeprefix("builtins").lstrip(".")
        return _Name(remote.number, name)
    if remote.number <= FIRST_LENT:
        return _Name(remote.number, remote.type_name.partition(" ")[2])
    return remote


def name_arguments(
    member: Member, case: Raw, resolve: wire.Resolve = _as_written
) -> dict[str, Any]:
    try:
        positional, keywords = read_value(case, resolve)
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
    # For `meaning` and `accept`: the way to the result's objects, and the functions in the case.
    channel: Channel | None = None
    lent: Sequence[Any] = ()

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
                NOTHING, self.standard.class_name(raised), raised.message, self.changed_arguments
            )
        value = self.answer.value
        if self.standard.meaning:
            try:
                value = self._ask_author(self._meaning)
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
        # An expected value never holds a handle, so equal bytes are equal values.
        if self.behaviour.value == self.case.expected.value:
            return None
        return difference(self.actual, self.expected, self.standard.tolerance)

    @cached_property
    def wrong_type(self) -> Difference | None:
        """For values that agree."""
        if not self.standard.same_types or self.standard.accept:
            return None
        return wrong_type(self.actual, self.expected)

    @cached_property
    def flaws(self) -> tuple[Aspect, ...]:
        found: list[Aspect] = []
        if self.case.expected.raised:
            if not self._raised_as_required():
                found.append("refusals")
        elif self.behaviour.raised or self.difference or self.objection is not None:
            found.append("values")
        elif self.wrong_type or (
            self.standard.integers and has_float_for_integer(self.actual, self.expected)
        ):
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
            if self.standard.accept and not self._ask_author(self._is_accepted):
                return ""
        except _Rejected as rejected:
            return str(rejected)
        return None

    def _meaning(self, result: Any, arguments: dict[str, Any]) -> Raw:
        assert self.standard.meaning and self.channel
        return self.channel.encoded_content(self.standard.meaning(result, **arguments))

    def _is_accepted(self, result: Any, arguments: dict[str, Any]) -> bool:
        assert self.standard.accept
        verdict = self.standard.accept(result, **arguments)
        return verdict is None or bool(verdict)  # a function that only asserts returns None

    def _ask_author(self, ask: Callable[[Any, dict[str, Any]], _T]) -> _T:
        assert self.channel
        # Fresh copies, in case the author's function changes what it is given.
        arguments = name_arguments(self.member, self.case.arguments, self._argument)
        try:
            return ask(
                self.channel.result_of(self.member, self.case.arguments, self.answer), arguments
            )
        except Exception as error:
            is_students = isinstance(error, StudentError)
            if isinstance(error, Stopped) or (not is_students and is_authors_fault(error)):
                raise
            raise _Rejected(authors_message(error)) from error

    def _argument(self, remote: wire.Remote) -> Any:
        if remote.number <= FIRST_LENT:
            return self.lent[FIRST_LENT - remote.number]
        return remote if remote.type_name.startswith(":") else lending.named(remote)

    def _raised_as_required(self) -> bool:
        if (raised := self.answer.raised) is None:
            return False
        satisfied = self.standard.allowing(raised.nearest_builtin).union(raised.lineage)
        return not satisfied.isdisjoint(self.standard.allowing(self.case.expected.raised))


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
