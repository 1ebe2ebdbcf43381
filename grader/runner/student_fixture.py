"""The `student` fixture: a test's only way to reach student code."""

import dis
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import PurePath
from types import FrameType
from typing import Any

from msgspec import Raw
from msgspec.structs import replace

from grader.course.config import did_you_mean
from grader.course.outline import RequiredName
from grader.course.recording import Behaviour, Case
from grader.errors import GraderError
from grader.runner.beside import run_beside
from grader.runner.checks.checking import Checking
from grader.runner.checks.plots import Plots
from grader.runner.checks.printed import text_rejection
from grader.runner.checks.scripts import Run
from grader.runner.checks.variables import Variable
from grader.runner.comparison import (
    DEFAULT_CASES,
    CaseResult,
    CompareOptions,
    Comparison,
    Inputs,
    name_arguments,
    write_call,
)
from grader.runner.context import TestContext, WrongAnswer
from grader.runner.fingerprint import fingerprint
from grader.runner.remote.channel import Channel
from grader.runner.remote.handles import Address, Handle, address_of, new_handle, special_methods
from grader.runner.remote.handles import StudentError as StudentError
from grader.runner.rules.rules import Rules
from grader.runner.whole_program import PROGRAM
from grader.sandbox.protocol import NOTHING, Answer
from grader.values import serialize
from grader.values.alignment import ignorable
from grader.values.compare import Tolerance

_EXISTENCE_CHECKS = {"hasattr", "callable"}


class Student:
    """Stands for the student's module. Names that the exercise lacks are looked up in `_Tools`."""

    # Without a `__dict__`, `monkeypatch` reads the old value as an attribute, to put it back.
    __slots__ = ("_context", "_deleted", "_functions", "_tools")

    _context: TestContext
    _functions: dict[str, Any]
    _deleted: set[str]
    _tools: "_Tools"

    def __init__(self, context: TestContext) -> None:
        object.__setattr__(self, "_context", context)
        object.__setattr__(self, "_functions", {})
        object.__setattr__(self, "_deleted", set())
        object.__setattr__(self, "_tools", _Tools(context))
        context.process.channel.extras = _EXTRAS

    def __getattr__(self, name: str) -> Any:
        __tracebackhide__ = True
        is_notebook = self._context.exercise.is_notebook
        if name.startswith("__" if is_notebook else "_") or name in self._deleted:
            raise AttributeError(name)
        # Naming a function asks the guest nothing, unless the test wants to know that it exists.
        is_checked = not _EXISTENCE_CHECKS.isdisjoint(sys._getframe(1).f_code.co_names)
        if name in self._functions and not is_checked:
            return self._functions[name]
        context = self._context
        outline, channel = context.exercise.outline, context.process.channel
        is_own = name in outline.members or name in outline.given_members
        if name in vars(_Tools) and not is_own and not name.startswith("_"):
            return getattr(self._tools, name)
        member = _member(context, name)
        if name not in outline.members and not is_notebook:
            channel.call_fixture("supply", name, outline.given)
        elif is_notebook and _is_probed(sys._getframe(1)) and name not in dir(self):
            raise AttributeError(name)
        owner = PROGRAM.name if is_notebook and not context.function else ""
        address = channel.address(member, name if name in outline.members else owner)
        if member.kind == "function":
            if is_checked and not callable(value := channel.read(address)):
                return value
            return self._functions.setdefault(name, new_handle(Function, address))
        before = context.function
        value = channel.read(address)
        if member.kind == "class":
            context.function = before or context.function  # naming a class is not using it
        return value

    def __dir__(self) -> list[str]:
        names: list[str] = self._context.process.channel.call_fixture("names")
        return names

    def __setattr__(self, name: str, value: Any) -> None:
        __tracebackhide__ = True
        self._change(name, "assign", value)
        self._deleted.discard(name)

    def __delattr__(self, name: str) -> None:
        __tracebackhide__ = True
        self._change(name, "delete")
        self._deleted.add(name)

    def __repr__(self) -> str:
        return "student"

    def _change(self, name: str, method: str, *values: Any) -> None:
        _member(self._context, name)
        channel = self._context.process.channel
        # An earlier handle must still mean the old function, so that `monkeypatch` can restore it.
        address = address_of(self._functions.pop(name, None))
        if address and (old := address_of(channel.read(address))):
            address.guest, address.target = old.guest, old.target
        # An object that went with its guest need not be put back: the next guest has its own.
        if all(channel.holds(address) for address in map(address_of, values) if address):
            self._tools._set_up(method, name, *values)


class _Tools:
    """What `student` has besides the exercise's names. See docs/exercises.md and answers.md."""

    def __init__(self, context: TestContext) -> None:
        self._context = context
        self._channel = context.process.channel
        self._checking = Checking(context)

    def variable(self, name: str) -> Variable:
        return Variable(self._checking, _member(self._context, name))

    def plots(
        self, function: Callable[..., Any] | None = None, /, *arguments: Any, **keywords: Any
    ) -> Plots:
        __tracebackhide__ = True
        return Plots(self._checking, function, *arguments, **keywords)

    def run(
        self,
        *,
        stdin: str = "",
        arguments: Sequence[str] = (),
        files: Mapping[str, str | bytes] | None = None,
    ) -> Run:
        __tracebackhide__ = True
        given = {_relative_name(name): content for name, content in (files or {}).items()}
        return Run(self._checking, stdin, arguments, given)

    def avoids(self, *names: str) -> None:
        __tracebackhide__ = True
        Rules(self._context, PROGRAM.name).avoids(*names)

    def has_no_loops(self) -> None:
        __tracebackhide__ = True
        Rules(self._context, PROGRAM.name).has_no_loops()

    def recurses(self) -> None:
        __tracebackhide__ = True
        Rules(self._context, PROGRAM.name).recurses()

    def reload(self) -> None:
        self._context.reload()

    def beside(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        return run_beside(self._context, function, arguments, keywords)

    def stdin(self, text: str) -> None:
        self._set_up("stdin", text)

    def write_file(self, name: str | os.PathLike[str], content: str | bytes) -> None:
        self._set_up("write_file", _relative_name(name), content)

    def read_file(self, name: str | os.PathLike[str], *, binary: bool = False) -> Any:
        __tracebackhide__ = True
        return self._channel.call_fixture("read_file", _relative_name(name), binary)

    @contextmanager
    def patch(self, target: str, /, *arguments: Any, **options: Any) -> Iterator[Any]:
        if "." not in target:
            raise GraderError(
                f'`patch` takes a name such as "numpy.convolve". To replace one of the '
                f'exercise\'s own, use `monkeypatch.setattr(student, "{target}", ...)`.'
            )
        replacement = self._set_up("patch", target, list(arguments), options)
        step = self._context.setup[-1]
        try:
            yield replacement
        finally:
            # After an abort, `TestContext.finish` removes the patch.
            if not self._context.aborted:
                self._context.setup[:] = [done for done in self._context.setup if done is not step]
                self._channel.call_fixture("unpatch")

    def _set_up(self, method: str, *arguments: Any) -> Any:
        self._context.setup.append((method, *arguments))
        return self._channel.call_fixture(method, *arguments)


class Function(Handle):
    """One of the exercise's functions. Merely naming it asks the guest nothing."""

    __call__ = special_methods(["__call__"])["__call__"]

    def __repr__(self) -> str:
        address = address_of(self)
        return address.member.name if address else "function"


def agrees(
    address: Address,
    *,
    on: Inputs = None,
    cases: int = DEFAULT_CASES,
    rtol: float | None = None,
    atol: float | None = None,
    raises: type[BaseException] | tuple[type[BaseException], ...] = (),
    keeps_arguments: bool = False,
    integers: bool = False,
    same_types: bool = False,
    ignore: str | Iterable[str] = (),
    meaning: Any = None,
    accept: Any = None,
    figure: Any = None,
) -> None:
    """Fail unless the function does what the reference does. See docs/exercises.md."""
    __tracebackhide__ = True
    context, member = _context_of(address), address.member
    if member is not context.members.get(member.name) or member.kind != "function":
        raise GraderError(
            "`agrees` takes the exercise's top-level functions. Call classes and methods by hand."
        )
    is_the_answer = on is None and not meaning and not accept
    if is_the_answer and not context.hidden:
        raise GraderError(
            f"The result of `{member.name}` is the answer itself, and a public test would "
            "hand it out. Give `agrees` a `meaning` or an `accept`."
        )
    allowed = tuple(kind.__name__ for kind in (raises if isinstance(raises, tuple) else [raises]))
    position, setup = len(context.case_sets), tuple(context.setup)
    key, use = context.key, f"{context.test_id}#{position}"

    def accepts(result: Any, /, **arguments: Any) -> bool:
        return key.is_accepted(use, accept(result, **arguments))

    options = CompareOptions(
        Tolerance(rtol, atol), allowed, keeps_arguments, integers, meaning, accept and accepts,
        figure, is_the_answer, same_types, ignorable(ignore),
    )  # fmt: skip
    is_secret = context.hidden and (bool(context.setup) or _may_be_secret(on, context))
    inputs = on if callable(on) else list([{}] if on is None else on)
    context.run(
        Comparison(
            context.test_id,
            position,
            is_secret,
            member,
            inputs,
            cases,
            options,
            setup,
            context.after,
        )
    )


class CallRecord:
    """What `student.f.call(...)` gives: the result, the output and the arguments afterwards."""

    def __init__(self, address: Address, /, *arguments: Any, **keywords: Any) -> None:
        __tracebackhide__ = True
        channel = address.channel
        assert isinstance(channel, Channel)
        self.result, self._case, self._answer = channel.record(address, arguments, keywords)
        self._channel = channel
        self._address = address
        # A later call may change the address.
        self._member, self._owner = address.member, address.owner

    @property
    def printed(self) -> str:
        return _context_of(self._address).output_of(self._answer).stdout

    @property
    def arguments(self) -> dict[str, Any]:
        """The copies of the arguments by name, as they were after the call."""
        after = self._answer.after
        return name_arguments(self._member, self._case if after == NOTHING else after)

    @property
    def changed_arguments(self) -> list[str]:
        def encoded(value: Any) -> Raw:
            return serialize.encode(value, lambda remote: remote, by_content=True)

        after = self.arguments
        before = name_arguments(self._member, self._case)
        return [name for name, old in before.items() if encoded(old) != encoded(after.get(name))]

    def gives(
        self,
        expected: Any,
        *,
        rtol: float | None = None,
        atol: float | None = None,
        same_types: bool = False,
    ) -> None:
        __tracebackhide__ = True
        case = Case(self._case, Behaviour(self._channel.encoded_content(expected)))
        wanted = serialize.decode(case.expected.value)
        if remotes := serialize.handles_in(wanted):
            # The reference passed here, so in a student's run the object is the student's fault.
            fault = (
                GraderError if _context_of(self._address).process.is_reference else AssertionError
            )
            raise fault(
                f"`gives` cannot compare a `{remotes[0].type_name}`. "
                "Use `==`, or compare its attributes."
            )
        tolerance = Tolerance(rtol, atol).scaled_to([wanted], [serialize.decode(self._case)])
        options = CompareOptions(tolerance, same_types=same_types)
        case_result = CaseResult(
            self._member, options, case, self._answer_by_content(), self._owner
        )
        _context_of(self._address).case_results.append(case_result)
        if case_result.failure_kinds:
            raise WrongAnswer(case_result)

    def prints(self, expected: str) -> None:
        __tracebackhide__ = True
        context, call = _context_of(self._address), write_call(self._member, self._case)
        subject = self._owner or context.function
        if rejection := text_rejection(
            subject, "prints", call, self.printed, expected, reveal=True
        ):
            rejection.finding = None if context.hidden else rejection.finding
            raise rejection

    def __repr__(self) -> str:
        return f"{self._member.name}(...)"

    def _answer_by_content(self) -> Answer:
        if not self._answer.classes:
            return self._answer
        return replace(self._answer, value=self._channel.encoded_content(self.result))


def _rule(name: str) -> Callable[..., None]:
    def check(address: Address, /, *arguments: Any) -> None:
        __tracebackhide__ = True
        getattr(Rules(_context_of(address), address.member.name), name)(*arguments)

    return check


# What the exercise's functions, classes and methods have besides their own attributes.
_EXTRAS: dict[str, Callable[..., Any]] = {
    "call": CallRecord,
    "agrees": agrees,
    **{name: _rule(name) for name in ("avoids", "has_no_loops", "recurses")},
}


def _member(context: TestContext, name: str) -> RequiredName:
    outline = context.exercise.outline
    if member := outline.members.get(name) or outline.given_members.get(name):
        return member
    if context.exercise.is_notebook:  # its tests may ask for any name
        return RequiredName(name, "value", 0)
    advice = did_you_mean(name, list(outline.members))
    raise GraderError(f"The exercise has no `{name}`. {advice}")


def _is_probed(caller: FrameType) -> bool:
    """Whether a function such as `hasattr` asks for the name, and not plain `student.name`."""
    return not dis.opname[caller.f_code.co_code[caller.f_lasti]].startswith("LOAD_")


def _context_of(address: Address) -> TestContext:
    assert isinstance(address.channel, Channel)
    if not isinstance(address.channel.caller, TestContext):
        raise GraderError("`agrees` and `gives` work only in a test itself.")
    return address.channel.caller


def _may_be_secret(on: Inputs, context: TestContext) -> bool:
    """Whether a hidden test's cases must not be shown.

    That holds for a list of cases, and for a generator that could have captured the test's
    parameters or that may call student code.
    """
    if not callable(on):
        return on is not None
    is_local = "<" in getattr(on, "__qualname__", "<partial>")
    return is_local and (context.holds_secrets or fingerprint(on) is None)


def _relative_name(name: str | os.PathLike[str]) -> str:
    path = PurePath(name)
    if path.anchor or ".." in path.parts:
        raise GraderError(f"{path} is outside the student's working folder. Give a relative name.")
    return path.as_posix()
