"""The `student` fixture: a test's only way to reach student code."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from msgspec import Raw

from grader.course.config import did_you_mean
from grader.course.outline import Member
from grader.course.recording import Behaviour, Case
from grader.errors import GraderError
from grader.judge.attempt import Attempt, Exchange, Wrong
from grader.judge.compare import Tolerance
from grader.judge.probe import DEFAULT_CASES, Inputs, Probe
from grader.judge.trial import Standard, Trial, builtin_exception, name_arguments, read_value
from grader.sandbox import wire
from grader.sandbox.protocol import NOTHING, Answer, Call, Raised, Read, Target

_METHOD_TYPES = ("method", "builtin_function_or_method", "function")


class StudentError(Exception):
    """An exception from student code. It is also an instance of its nearest built-in type."""

    def __init__(self, raised: Raised) -> None:
        Exception.__init__(self, raised.message)
        self.raised = raised

    def __str__(self) -> str:
        return self.raised.message


@lru_cache(maxsize=100)
def _error_type(name: str) -> type[StudentError]:
    builtin = builtin_exception(name)
    bases = (StudentError,) if builtin is Exception else (StudentError, builtin)
    return type(builtin.__name__, bases, {})


class Student:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt

    def __getattr__(self, name: str) -> Any:
        __tracebackhide__ = True
        members = self._attempt.exercise.outline.members
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in members:
            raise GraderError(f"The exercise has no `{name}`. {did_you_mean(name, list(members))}")
        function = Function(self._attempt, name, members[name], name)
        return function.read() if members[name].kind == "value" else function

    def __repr__(self) -> str:
        return "student"


class Function:
    """A function or class of the student's, or a method of one of their objects."""

    def __init__(
        self, attempt: Attempt, owner: str, member: Member, target: Target, attribute: str = ""
    ) -> None:
        self._attempt = attempt
        self._owner = owner
        self._member = member
        self._target = target
        self._attribute = attribute

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        return self.call(*arguments, **keywords).result

    def call(self, /, *arguments: Any, **keywords: Any) -> "CallRecord":
        __tracebackhide__ = True
        case = wire.encode([list(arguments), [list(it) for it in keywords.items()]], _remote_of)
        request = Call(self._target, [case], self._attribute, track_arguments=True)
        answer = self._attempt.ask(self._owner, request, Exchange(self._member, case))
        return CallRecord(self._attempt, self._member, case, answer, self._value(answer))

    def read(self) -> Any:
        __tracebackhide__ = True
        request = Read(self._target, self._attribute)
        value = self._value(self._attempt.ask(self._owner, request, Exchange(self._member, None)))
        if isinstance(value, Handle) and value._remote.type_name in _METHOD_TYPES:
            self._attempt.exchanges.pop()  # the call that follows says it all
            return self
        return value

    def agrees(
        self,
        *,
        on: Inputs = None,
        cases: int = DEFAULT_CASES,
        rtol: float = Tolerance.rtol,
        atol: float = Tolerance.atol,
        raises: type[Exception] | tuple[type[Exception], ...] = (),
        keeps_arguments: bool = False,
        integers: bool = False,
        meaning: Any = None,
        accept: Any = None,
        figure: Any = None,
    ) -> None:
        """Fail unless the function does what the reference does. See docs/exercises.md."""
        __tracebackhide__ = True
        attempt = self._attempt
        if self._member.kind != "function" or self._attribute:
            raise GraderError(
                "`agrees` takes top-level functions. Call classes and methods by hand."
            )
        is_the_answer = on is None and not meaning and not accept
        if is_the_answer and not attempt.hidden:
            raise GraderError(
                f"The result of `{self._owner}` is the answer itself, and a public test would "
                "hand it out. Give `agrees` a `meaning` or an `accept`."
            )
        allowed = raises if isinstance(raises, tuple) else (raises,)
        standard = Standard(
            Tolerance(rtol, atol), allowed, keeps_arguments, integers, meaning, accept, figure,
            is_the_answer,
        )  # fmt: skip
        key = f"{attempt.test_id}#{len(attempt.probes)}"
        is_secret = attempt.hidden and _may_be_secret(on, attempt.holds_secrets)
        attempt.run(Probe(key, is_secret, self._member, on, cases, standard))

    def _value(self, answer: Answer) -> Any:
        __tracebackhide__ = True
        if answer.raised:
            raise _error_type(answer.raised.nearest_builtin)(answer.raised)
        return read_value(answer.value, lambda remote: Handle(self._attempt, self._owner, remote))

    def __repr__(self) -> str:
        return self._member.name


class CallRecord:
    def __init__(
        self, attempt: Attempt, member: Member, case: Raw, answer: Answer, result: Any
    ) -> None:
        self.result = result
        self.printed = answer.printed
        self._attempt = attempt
        self._member = member
        self._case = case
        self._answer = answer
        self._owner = attempt.function

    @property
    def arguments(self) -> dict[str, Any]:
        """By name, as they were after the call. The test's own objects are never touched."""
        after = self._answer.after
        return name_arguments(self._member, self._case if after == NOTHING else after)

    @property
    def changed_arguments(self) -> list[str]:
        def encoded(value: Any) -> Raw:
            return wire.encode(value, lambda it: it)

        after = self.arguments
        before = name_arguments(self._member, self._case)
        return [name for name, it in before.items() if encoded(it) != encoded(after.get(name))]

    def gives(
        self, expected: Any, *, rtol: float = Tolerance.rtol, atol: float = Tolerance.atol
    ) -> None:
        __tracebackhide__ = True
        case = Case(self._case, Behaviour(wire.encode(expected)))
        trial = Trial(
            self._member, Standard(Tolerance(rtol, atol)), case, self._answer, self._owner
        )
        self._attempt.trials.append(trial)
        if trial.flaws:
            raise Wrong(trial)

    def __repr__(self) -> str:
        return f"{self._member.name}(...)"


class Handle:
    """An object that stays in the guest. It equals nothing but itself, whatever its `__eq__`."""

    def __init__(self, attempt: Attempt, owner: str, remote: wire.Remote) -> None:
        self._attempt = attempt
        self._owner = owner
        self._remote = remote

    def __getattr__(self, name: str) -> Any:
        __tracebackhide__ = True
        if name.startswith("__"):  # numpy and pytest probe for such names
            raise AttributeError(name)
        return self._part(name).read()

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._part("__call__")(*arguments, **keywords)

    def __len__(self) -> int:
        return int(self._part("__len__")())

    def __getitem__(self, key: Any) -> Any:
        return self._part("__getitem__")(key)

    def __iter__(self) -> Iterator[Any]:
        iterator = self._part("__iter__")()
        while True:
            try:
                yield iterator._part("__next__")()
            except StopIteration:
                return

    def __str__(self) -> str:
        return str(self._part("__str__")())

    def __bool__(self) -> bool:
        raise AssertionError(f"{self!r} is neither True nor False.")

    def __repr__(self) -> str:
        return repr(self._remote)

    def _part(self, attribute: str) -> Function:
        member = Member(f"{self._remote.type_name.lower()}.{attribute}", "function", 0)
        return Function(self._attempt, self._owner, member, self._remote.number, attribute)


def _may_be_secret(on: Inputs, test_holds_secrets: bool) -> bool:
    """Listed cases are, and so is a generator that could have captured a test's parameters."""
    if not callable(on):
        return on is not None
    return test_holds_secrets and "<" in getattr(on, "__qualname__", "<partial>")


def _remote_of(value: Any) -> wire.Remote:
    return value._remote if isinstance(value, Handle) else wire.refuse(value)
