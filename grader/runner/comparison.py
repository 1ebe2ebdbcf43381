"""One use of `agrees`: its options, its cases, and the result of each call."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache, wraps
from types import ModuleType
from typing import Any, Literal, TypeVar, TypeVarTuple
from weakref import WeakKeyDictionary

import numpy as np
from msgspec import Raw, Struct

from grader import limits
from grader.course.outline import RequiredName
from grader.course.recording import Behaviour, Case
from grader.errors import GraderError
from grader.runner.remote import callbacks
from grader.runner.remote.callbacks import TestObjects
from grader.runner.remote.channel import Channel, read_value
from grader.runner.remote.classes import builtin_exception
from grader.runner.remote.handles import StudentError, address_of
from grader.sandbox.protocol import BY_NAME, FIRST_TEST_OBJECT, NOTHING, Answer, Call, Raised
from grader.sandbox.watchdog import GuestStopped
from grader.text import clip
from grader.values import serialize, show
from grader.values.alignment import aligned
from grader.values.compare import (
    Difference,
    Tolerance,
    difference,
    has_float_for_integer,
    wrong_type,
)

# The ways in which a call can be wrong, each independent of the others.
FailureKind = Literal["values", "refusals", "arguments", "types"]
_Options = TypeVarTuple("_Options")
_T = TypeVar("_T")
Generator = Callable[[np.random.Generator, int], Mapping[str, Any]]
Inputs = Generator | Iterable[Mapping[str, Any]] | None
DEFAULT_CASES = 24
SHOWN_SIZES, _GRADED_SIZES = 4, 8


def is_authors_fault(error: BaseException) -> bool:
    """Whether no value that a student returns could make a sound test raise this."""
    if isinstance(error, AttributeError):
        # numpy raises its own, without `obj`.
        return isinstance(error.obj, ModuleType) or str(error).startswith("module '")
    return isinstance(error, NameError | ImportError | SyntaxError | OSError)


class CompareOptions(Struct, frozen=True):
    """The options of `agrees`; docs/exercises.md explains them."""

    tolerance: Tolerance
    # The names of the exception classes that the function may raise.
    raises: tuple[str, ...] = ()
    keeps_arguments: bool = False
    integers: bool = False
    meaning: Callable[..., Any] | None = None
    accept: Callable[..., Any] | None = None
    figure: Callable[..., Any] | None = None
    # The function has no parameters, so showing its result would give the exercise away.
    is_the_answer: bool = False
    same_types: bool = False
    ignore: frozenset[str] = frozenset()

    @property
    def compares_results(self) -> bool:
        return self.meaning is None and self.accept is None

    def class_name(self, raised: Raised) -> str:
        """The exception's class as it is compared: one in `raises`, or the nearest built-in."""
        named = (name for name in raised.lineage if name in self.raises)
        return next(named, raised.nearest_builtin)

    def allowing(self, name: str) -> set[str]:
        """Those of `raises` that an exception of this class would satisfy."""
        built_in = builtin_exception(name)
        return {name, *(kind.__name__ for kind in built_in.__mro__)}.intersection(self.raises)


class _Name(serialize.Remote):
    """A function among a call's arguments, as a report writes it."""

    def __repr__(self) -> str:
        return self.type_name


def _as_written(remote: serialize.Remote) -> serialize.Remote:
    if remote.number == BY_NAME:
        name = remote.type_name.replace(":", ".").removeprefix("builtins").lstrip(".")
        return _Name(remote.number, name)
    if remote.number <= FIRST_TEST_OBJECT:
        return _Name(remote.number, remote.type_name.partition(" ")[2])
    return remote


def name_arguments(
    member: RequiredName, case: Raw, resolve: serialize.Resolve = _as_written
) -> dict[str, Any]:
    try:
        positional, keywords = read_value(case, resolve)
        names = [*member.positional, *(f"argument {n + 1}" for n in range(len(positional)))]
        return dict(zip(names, positional, strict=False)) | dict(keywords)
    except (TypeError, ValueError):  # a guest's account of its arguments need not make sense
        return {}


def write_call(member: RequiredName, case: Raw) -> str:
    """The call as source text. Parameters with defaults are written by keyword."""
    arguments = name_arguments(member, case)
    by_keyword = {*dict(member.defaults), *dict(serialize.decode(case)[1])}
    return show.call_text(member.name, arguments, by_keyword)


def authors_message(error: BaseException) -> str:
    """What follows the comma of an `assert`, without pytest's account of the expression."""
    text = f"\n{error}".partition("\nassert ")[0] if isinstance(error, AssertionError) else ""
    return clip(text.strip(), 500)


class _Rejected(Exception):
    """The author's `meaning` or `accept` did not take the result."""


class CaseResult(Struct, frozen=True, eq=False, dict=True, weakref=True):
    """One call's answer beside what was expected of it."""

    member: RequiredName
    options: CompareOptions
    case: Case
    answer: Answer
    # For a method, its class.
    owner: str = ""
    # For `meaning` and `accept`, which may use the result's objects and the case's functions.
    channel: Channel | None = None
    test_objects: Sequence[Any] = ()

    @cached_property
    def arguments(self) -> dict[str, Any]:
        return name_arguments(self.member, self.case.arguments)

    @cached_property
    def result(self) -> Any:
        return read_value(self.answer.value)

    @cached_property
    def expected(self) -> Any:
        if self.options.ignore:
            return self._aligned[1]
        return serialize.decode(self.case.expected.value)

    @property
    def changed_arguments(self) -> bool:
        return self.answer.after != NOTHING

    @cached_property
    def behaviour(self) -> Behaviour:
        """What the call did, in the terms in which reference and mistakes are recorded."""
        if raised := self.answer.raised:
            return Behaviour(
                NOTHING, self.options.class_name(raised), raised.message, self.changed_arguments
            )
        value = self.answer.value
        if self.options.meaning:
            try:
                value = self._ask_author(self._meaning)
            except _Rejected as rejected:
                return Behaviour(NOTHING, "rejected", str(rejected), self.changed_arguments)
        return Behaviour(value, changed_arguments=self.changed_arguments)

    @cached_property
    def actual(self) -> Any:
        """The counterpart of `expected`: the result, or its meaning."""
        if self.options.ignore:
            return self._aligned[0]
        return read_value(self.behaviour.value) if self.options.meaning else self.result

    @cached_property
    def _aligned(self) -> tuple[Any, Any]:
        expected = serialize.decode(self.case.expected.value)
        return aligned(read_value(self.behaviour.value), expected, self.options.ignore)

    @cached_property
    def difference(self) -> Difference | None:
        if self.behaviour.raised or self.case.expected.raised or self.options.accept:
            return None
        # An expected value never holds a handle, so equal bytes are equal values.
        if self.behaviour.value == self.case.expected.value:
            return None
        return difference(self.actual, self.expected, self.options.tolerance)

    @cached_property
    def wrong_type(self) -> Difference | None:
        """Where the types differ although the values agree, if the test asks for `same_types`."""
        if not self.options.same_types or self.options.accept:
            return None
        return wrong_type(self.actual, self.expected)

    @cached_property
    def failure_kinds(self) -> tuple[FailureKind, ...]:
        found: list[FailureKind] = []
        if self.case.expected.raised:
            if not self._raised_as_required():
                found.append("refusals")
        elif self.behaviour.raised or self.difference or self.objection is not None:
            found.append("values")
        elif self.wrong_type or (
            self.options.integers and has_float_for_integer(self.actual, self.expected)
        ):
            found.append("types")
        if self.options.keeps_arguments and self.changed_arguments:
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
            if self.options.accept and not self._ask_author(self._is_accepted):
                return ""
        except _Rejected as rejected:
            return str(rejected)
        return None

    def _meaning(self, result: Any, arguments: dict[str, Any]) -> Raw:
        assert self.options.meaning and self.channel
        return self.channel.encoded_content(self.options.meaning(result, **arguments))

    def _is_accepted(self, result: Any, arguments: dict[str, Any]) -> bool:
        assert self.options.accept
        return bool(self.options.accept(result, **arguments))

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
            if isinstance(error, GuestStopped) or (not is_students and is_authors_fault(error)):
                raise
            raise _Rejected(authors_message(error)) from error

    def _argument(self, remote: serialize.Remote) -> Any:
        if remote.number <= FIRST_TEST_OBJECT:
            return self.test_objects[FIRST_TEST_OBJECT - remote.number]
        return remote if remote.type_name.startswith(":") else callbacks.named(remote)

    def _raised_as_required(self) -> bool:
        if (raised := self.answer.raised) is None:
            return False
        satisfied = self.options.allowing(raised.nearest_builtin).union(raised.lineage)
        return not satisfied.isdisjoint(self.options.allowing(self.case.expected.raised))


def once_per_result(
    function: Callable[[CaseResult, *_Options], _T],
) -> Callable[[CaseResult, *_Options], _T]:
    """Cache a function of a `CaseResult`, which students who give the same answer share."""
    made: WeakKeyDictionary[CaseResult, dict[object, _T]] = WeakKeyDictionary()

    @wraps(function)
    def remembering(case_result: CaseResult, *options: *_Options) -> _T:
        known = made.setdefault(case_result, {})
        if options not in known:
            known[options] = function(case_result, *options)
        return known[options]

    return remembering


@lru_cache(maxsize=4096)
def seed_from(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest())


class Draw(Struct, frozen=True):
    """Encoded cases, and the functions of the test that they refer to."""

    cases: list[Raw]
    test_objects: list[Any]


class Comparison(Struct, frozen=True, eq=False, dict=True):
    """One use of `agrees`."""

    test_id: str
    # Which of the test's uses of `agrees` this is. It seeds the hidden cases.
    position: int
    # Whether its inputs may hold secrets, so that none of its cases can be shown.
    is_secret: bool
    member: RequiredName
    inputs: Generator | list[Mapping[str, Any]]
    cases: int
    options: CompareOptions
    # What the test has set up around the code: methods of `GuestFixtures`, with their arguments.
    setup: tuple[tuple[Any, ...], ...] = ()
    # The named cell after which the function is called.
    after: str = ""

    @property
    def key(self) -> str:
        return f"{self.test_id}#{self.position}"

    def shown_arguments(self) -> Draw:
        """The cases that a student may see, smallest first.

        Each has its own seed, so that tests which share a generator share their cases.
        """
        if self.is_secret:
            return Draw([], [])
        if not callable(generator := self.inputs):
            return self._listed
        count = min(self.cases, DEFAULT_CASES)
        places = sorted((n % SHOWN_SIZES, n // SHOWN_SIZES) for n in range(count))
        drawn = self._encode(
            generator(np.random.default_rng(seed_from(place)), place[0]) for place in places
        )
        return Draw(list(map(Raw, dict.fromkeys(map(bytes, drawn.cases)))), drawn.test_objects)

    def graded_arguments(self, seed: int) -> Draw:
        if not callable(generator := self.inputs):
            return self._listed
        rng = np.random.default_rng(seed)
        return self._encode(generator(rng, n % _GRADED_SIZES) for n in range(self.cases))

    def request(
        self, cases: list[Raw], test_objects_before: int, *, shown: bool, eager: bool = False
    ) -> Call:
        return Call(
            self.member.name,
            cases,
            track_arguments=shown or self.options.keeps_arguments,
            eager=eager,
            by_content=self.options.compares_results,
            awaits=self.member.is_async,
            test_objects_before=test_objects_before,
        )

    def result(
        self, case: Case, answer: Answer, channel: Channel, test_objects: list[Any]
    ) -> CaseResult:
        return CaseResult(
            self.member, self.options, case, answer, channel=channel, test_objects=test_objects
        )

    @cached_property
    def _listed(self) -> Draw:
        assert not callable(self.inputs)
        return self._encode(self.inputs)

    def _encode(self, cases: Iterable[Mapping[str, Any]]) -> Draw:
        test_objects = TestObjects()

        def refer(value: Any) -> serialize.Remote:
            if (address := address_of(value)) is None:
                return test_objects.refer(value)
            if address.guest is not None and not isinstance(value, type):
                raise GraderError(
                    "A case holds one of the student's objects, which the reference cannot be "
                    "given. Call the function by hand."
                )
            return serialize.Remote(BY_NAME, f":{address.member.name}")

        encoded, size = [], 0
        for case in map(self._packed, cases):
            # A generator's `rng.integers(9)` is meant as an ordinary integer.
            encoded.append(serialize.encode(case, refer, by_content=True, python_numbers=True))
            if (size := size + len(encoded[-1])) > limits.CASES_BYTES:
                most = limits.CASES_BYTES // limits.MB
                raise GraderError(f"The cases hold over {most} MB together. Lower `cases`.")
        return Draw(encoded, test_objects.objects)

    def _packed(self, arguments: Mapping[str, Any]) -> list[Any]:
        """Pass arguments by position as far as possible, so that a student may rename them."""
        if not isinstance(arguments, Mapping):
            raise GraderError("Each case must be a dict of the function's arguments by name.")
        keywords, positional = dict(arguments), []
        for name in self.member.positional:
            if name not in keywords:
                break
            positional.append(keywords.pop(name))
        return [positional, [list(pair) for pair in keywords.items()]]
