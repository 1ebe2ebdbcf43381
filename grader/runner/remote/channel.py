"""Carry a test's hand-written calls to the guest, and bring back results and callbacks."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, Protocol

import pytest
from msgspec import Raw, Struct
from msgspec.structs import replace

from grader.course.outline import RequiredName
from grader.errors import GraderError
from grader.runner.remote import callbacks
from grader.runner.remote.classes import HandleRegistry
from grader.runner.remote.handles import Address, StudentError, address_of, awaited
from grader.runner.remote.trust import Trust
from grader.sandbox.client import malformed_reply
from grader.sandbox.guest.callbacks import extra_frames
from grader.sandbox.protocol import (
    BY_NAME,
    FIRST_TEST_OBJECT,
    FIXTURES,
    Answer,
    Call,
    Callback,
    Return,
    Sharing,
)
from grader.sandbox.shared_values import SharedValues, substituted
from grader.values import serialize
from grader.values.copied_types import copied_type_of

NO_ARGUMENTS = serialize.encode([[], []])
# A report does not list these among a test's calls, unless they raise.
_UNLISTED_OPERATIONS = {
    "__iter__", "__next__", "__hash__", "__bool__", "__await__", "is_done", "finish", "take",
    "plain", "signature", "fields", "inherits",
}  # fmt: skip
_UNLISTED_FIXTURES = {
    "unpatch",
    "supply",
    "supply_sources",
    "choose",
    "define",
    "catch_up",
    "names",
}
# Their operands tell nothing that the test expects, so an untrusted object may have them.
_TAKES_DATA = {"__getitem__", "__format__", "__exit__", "__aexit__", "take", "inherits"}
_ENDS_OF_ITERATION = ("StopIteration", "StopAsyncIteration")
# An upper bound on the grader's own stack frames between a call and a callback.
_FRAMES_PER_CALLBACK = 40
# As deep as Python lets functions call one another by default.
_NESTED_CALLBACKS = 1000
_TABLES = ("pandas.DataFrame", "pandas.Series", "datascience.Table")
_OBJECT_IS_GONE = (
    "This object is gone with the sandbox that held it, after a crash, a timeout or "
    "`student.reload()`. Make it again inside this test."
)


class RecordedCall(Struct):
    """A hand-written call or, without a case, a read. It has no answer if the guest was stopped."""

    member: RequiredName
    case: Raw | None
    answer: Answer | None = None
    # How to repeat it, if it is a run of the whole program.
    command: str = ""


class Caller(Protocol):
    """Who is using the guest: a running test, the answer key or the diagnosis."""

    recorded_calls: list[RecordedCall]
    members: Mapping[str, RequiredName]
    trust: Trust

    def ask(self, function: str, request: Call, recorded: RecordedCall | None = None) -> Answer: ...


class _GuestState:
    """What the judge knows of one guest's objects. It is dropped when that guest ends."""

    def __init__(self, shared: SharedValues) -> None:
        self.shared = shared
        self.classes = HandleRegistry()
        self.test_objects = callbacks.TestObjects()
        # The handle behind each coroutine that the test was given.
        self.coroutines: dict[Any, Any] = {}

    def close(self) -> None:
        """Close the coroutines that nobody has awaited, or Python would warn of each."""
        for value in *self.coroutines, *self.test_objects.objects:
            if inspect.iscoroutine(value) and inspect.getcoroutinestate(value) == "CORO_CREATED":
                value.close()


class Channel:
    """Turns what a test does into requests, and the answers into values and handles."""

    caller: Caller

    def __init__(self) -> None:
        # What functions, methods and classes offer besides their own attributes, by name.
        self.extras: Mapping[str, Callable[..., Any]] = {}
        # Whether a value that both sides hold has stopped following the other side's changes.
        self.has_unlinked_values = False
        # The table that the last request read, by its name. Any other request may rebind that name.
        self.last_table: dict[str | int, Any] = {}
        self._guest = 0
        self._owner = ""
        self._callback_depth = 0

    @cached_property
    def _state(self) -> _GuestState:
        return _GuestState(SharedValues(self.encode, self._is_handle, in_judge=True))

    def forget_guest(self) -> None:
        self._guest += 1
        self.last_table = {}
        if state := vars(self).pop("_state", None):
            state.close()

    def start_test(self, caller: Caller) -> None:
        self.caller, self.last_table = caller, {}
        if "_state" in vars(self):
            self._state.shared.start_test()

    def address(self, member: RequiredName, owner: str) -> Address:
        """The address of a top-level name."""
        return Address(self, None, member.name, member, owner, member.name)

    def holds(self, address: Address) -> bool:
        """Whether the object is in the guest that runs now."""
        return address.channel is self and address.guest in (None, self._guest)

    def read(self, address: Address, attribute: str = "") -> Any:
        __tracebackhide__ = True
        if attribute in self.extras and self._is_routine(address):
            return partial(self.extras[attribute], address)
        member, source = address.member, address.source
        if attribute:
            member, source = _part(address, attribute), f".{attribute}"
        elif address.target in self.last_table:
            # Counted, so that later uses line up with those of a program that gave no table.
            self.caller.trust.use_of(source, source, NO_ARGUMENTS)
            return self.last_table[address.target]
        request = Call(address.target, [], attribute, operation="read")
        value = self._ask(address, request, None, member, source, source)[0]
        if not attribute and _is_table(value):
            self.last_table = {address.target: value}
        if callable(value) and self.caller.recorded_calls[-1:] and address_of(value):
            self.caller.recorded_calls.pop()  # the report lists the call that follows instead
        return value

    def operate(self, address: Address, operation: str, *operands: Any) -> Any:
        __tracebackhide__ = True
        if operands and operation not in _TAKES_DATA:
            _require_trust(address)
        request = Call(address.target, [], operation=operation)
        # What an `await` gives depends on what was called.
        step = f"await {address.source}" if operation == "finish" else operation
        member = _part(address, operation)
        return self._ask(address, request, (operands, {}), member, step, address.source)[0]

    def call(self, address: Address, arguments: Any, keywords: dict[str, Any]) -> Any:
        __tracebackhide__ = True
        return self.record(address, arguments, keywords, on_copies=False)[0]

    def record(
        self, address: Address, arguments: Any, keywords: dict[str, Any], *, on_copies: bool = True
    ) -> tuple[Any, Raw, Answer]:
        """Make a call, and return its result, its encoded arguments and the guest's answer."""
        __tracebackhide__ = True
        if arguments or keywords:
            _require_trust(address)
        request = Call(address.target, [], track_arguments=on_copies, keeps_output=on_copies)
        step = f"{address.source}()"
        return self._ask(address, request, (arguments, keywords), address.member, step, step)

    def call_fixture(self, method: str, *arguments: Any) -> Any:
        """Call a method of the guest's `GuestFixtures`."""
        __tracebackhide__ = True
        member = RequiredName(f"student.{method}", "function", 0)
        address = Address(self, None, FIXTURES, member, "", member.name)
        request = Call(FIXTURES, [], method, only_reads=method in ("supply", "names"))
        return self._ask(address, request, (arguments, {}), member, member.name, member.name)[0]

    def call_chosen(
        self, member: RequiredName, owner: str, arguments: Any, keywords: dict[str, Any]
    ) -> Any:
        """Call the function that `student.beside` has given the guest."""
        __tracebackhide__ = True
        step = f"beside {member.name}()"
        address = Address(self, None, FIXTURES, member, owner, step)
        request = Call(FIXTURES, [], "chosen", awaits=member.is_async)
        return self._ask(address, request, (arguments, keywords), member, step, step)[0]

    def exception_of(self, member: RequiredName, answer: Answer) -> BaseException:
        """What a test gets for the exception in an answer to a request of its own."""
        return self._exception(self.address(member, member.name), answer)

    def content(self, value: Any) -> Any:
        """The value with each handle's content, as `agrees` gets it, or else with a `Remote`."""
        return serialize.decode(self.encoded_content(value))

    def encoded_content(self, value: Any) -> Raw:
        def fetch(part: Any) -> Any:
            if (address := address_of(part)) is None:
                return part
            self._require_alive(address)
            request = Call(address.target, [NO_ARGUMENTS], by_content=True, operation="read")
            request.only_reads = True
            answer = self.caller.ask(address.owner, request)
            if answer.raised:
                raise self._exception(address, answer)
            return read_value(answer.value)

        return serialize.encode(substituted(value, fetch), _opaque, by_content=True)

    def can_send(self, value: Any) -> bool:
        try:
            serialize.encode(value, self._refer_to_handle)
        except TypeError:
            return False
        return True

    def encode(self, value: Any) -> Raw:
        """Encode for the guest. An iterator stays here, and yields only the items asked for."""

        def referred(part: Any) -> Any:
            return self._refer(part) if issubclass(type(part), Iterator) else part

        return serialize.encode(substituted(value, referred), self._refer, by_content=True)

    def add_test_objects(self, objects: list[Any]) -> int:
        """Add the test's objects from a set of cases, and return how many there were before."""
        if not objects:
            return 0
        self._state.test_objects.objects += objects
        return len(self._state.test_objects.objects) - len(objects)

    def has_shared_values(self) -> bool:
        return "_state" in vars(self) and bool(self._state.shared)

    def has_unsent_changes(self) -> bool:
        return self.has_shared_values() and self._state.shared.has_changes()

    def result_of(self, member: RequiredName, case: Raw, answer: Answer) -> Any:
        """The result of a call that `agrees` made, for the author's `meaning` or `accept`."""
        step = f"{'await ' * member.is_async}{member.name}()"
        address = replace(self.address(member, member.name), source=step)
        self._learn_classes(answer, address)
        return self._receive(answer.value, address, step, self.caller.trust.use_of(step, "", case))

    def call_back(self, callback: Callback) -> Return:
        """Run the test's function that student code has called."""
        state, step = self._state, f"argument of {self._owner}"
        address = Address(self, None, "", RequiredName("argument", "value", 0), self._owner, step)
        self._learn_classes(callback.case, address)
        shared = SharedValues(self.encode, self._is_handle, in_judge=True)
        try:
            target = state.test_objects.find(callback.number)
            packed = self._receive(callback.case.value, address, step, "")
            positional, *keywords = shared.adopt(packed, (callback.case.sharing or Sharing()).link)
            shared.settle()
        except (LookupError, TypeError, ValueError):
            raise malformed_reply() from None
        result = None
        self._callback_depth += 1
        try:
            if self._callback_depth > _NESTED_CALLBACKS:
                raise RecursionError("maximum recursion depth exceeded")
            with extra_frames(_FRAMES_PER_CALLBACK):
                result = callbacks.use(target, callback.action, positional, dict(*keywords))
            returned = Return(self.encode(result))
        except GraderError:
            raise  # student code must not be able to catch it
        except Exception as error:
            result, returned = None, Return(self._encode_raised(error), raised=True)
        finally:
            self._callback_depth -= 1
        if shared:
            changes = shared.changes()
            returned.sharing = Sharing(shared.link(result), changes)
        return returned

    def _encode_raised(self, error: Exception) -> Raw:
        if (address := address_of(error)) and self.holds(address):
            return self.encode([error, [], []])
        arguments = [str(error)] if isinstance(error, StudentError) else list(error.args)
        if isinstance(error, AssertionError):
            arguments = [str(error).partition("\n")[0].partition("assert ")[0]]  # not its code
        arguments = arguments if self.can_send(arguments) else [str(error)]
        number = self._state.test_objects.refer(error).number
        return self.encode([number, callbacks.lineage(type(error)), arguments])

    def _ask(
        self,
        address: Address,
        request: Call,
        arguments: tuple[Any, dict[str, Any]] | None,
        member: RequiredName,
        step: str,
        source: str,
    ) -> tuple[Any, Raw, Answer]:
        __tracebackhide__ = True
        self._require_alive(address)
        state, caller, self.last_table = self._state, self.caller, {}
        positional, keywords = arguments or ((), {})
        packed = [list(positional), [list(pair) for pair in keywords.items()]]
        case = self.encode(packed)
        as_tuples = tuple(positional), tuple(keywords.items())  # so only the arguments are linked
        request.cases, request.sharing = [case], self._sharing(as_tuples, request.track_arguments)
        use = caller.trust.use_of(step, address.source, case)
        recorded = RecordedCall(member, case if arguments else None)
        self._owner = address.owner
        answer = caller.ask(address.owner, request, recorded)
        has_ended = answer.raised is None or answer.raised.nearest_builtin in _ENDS_OF_ITERATION
        is_unlisted = request.operation in _UNLISTED_OPERATIONS or (
            request.target == FIXTURES and request.attribute in _UNLISTED_FIXTURES
        )
        if (
            is_unlisted
            and has_ended
            and caller.recorded_calls
            and caller.recorded_calls[-1] is recorded
        ):
            caller.recorded_calls.pop()
        origin = replace(address, member=member, source=source)
        self._learn_classes(answer, origin)
        sharing = answer.sharing or Sharing()
        state.shared.apply(
            sharing, lambda value: self._receive(value, origin, f"{step} changes", "")
        )
        result = None if answer.raised else self._receive(answer.value, origin, step, use)
        result = state.shared.adopt(result, sharing.link)
        state.shared.forget(sharing.forgotten)
        state.shared.settle()
        if answer.raised:
            raise self._exception(origin, answer)
        return result, case, answer

    def _sharing(self, packed: tuple[Any, ...], on_copies: bool) -> Sharing:
        shared = self._state.shared
        changes = shared.changes()
        released, trimmed = shared.release(), shared.trim()
        self.has_unlinked_values |= bool(trimmed)
        shared.start_exchange()
        link = None if on_copies else shared.link(packed)
        shared.settle()
        return Sharing(link, changes, released + trimmed)

    def _learn_classes(self, answer: Answer, origin: Address) -> None:
        """Make a handle class for each new class that the answer describes."""

        def address_for(number: int, name: str) -> Address:
            member = self.caller.members.get(name) or RequiredName(name, "class", 0)
            owner = name if name in self.caller.members else origin.owner
            return Address(self, self._guest, number, member, owner, name)

        if answer.classes:
            self._state.classes.learn(answer.classes, address_for)

    def _receive(self, encoded: Raw, origin: Address, step: str, use: str) -> Any:
        """Decode a guest's value, with a handle for each object that stays there."""
        trust, classes = self.caller.trust, self._state.classes
        remotes: list[serialize.Remote] = []
        value = read_value(encoded, lambda remote: remotes.append(remote) or remote)  # type: ignore[func-returns-value]
        if not remotes:
            if use:
                trust.distrusted(step, use, value, set())
            return value
        by_content = {remote.number for remote in remotes if self._equals_by_content(remote)}
        distrusted = trust.distrusted(step, use, value, by_content)

        def resolve(remote: serialize.Remote) -> Any:
            if remote.number <= FIRST_TEST_OBJECT:
                return self._state.test_objects.find(remote.number)
            is_trusted = origin.is_trusted and remote.number not in distrusted
            address = replace(
                self._address_at(origin, remote.number),
                is_trusted=is_trusted,
                equals_by_content=trust.equals_by_content(step),
            )
            handle, info = classes.handle(address), classes.class_of(remote.number)
            if info and (info.module, info.name) == ("builtins", "coroutine"):
                self._state.coroutines[coroutine := awaited(handle)] = handle
                return coroutine
            if info and not is_trusted and step != "plain" and "__eq__" in info.special_methods:
                data = self.operate(address, "plain")
                is_data = type(data) is list and data and not address_of(data[0])
                return data[0] if is_data else handle
            return handle

        return read_value(encoded, resolve)

    def _equals_by_content(self, remote: serialize.Remote) -> bool:
        """Never for a class that the student must write, since they may give it an `__eq__`."""
        info = self._state.classes.class_of(remote.number)
        return bool(info and info.equals_by_content and info.name not in self.caller.members)

    def _address_at(self, origin: Address, number: int) -> Address:
        """The address of an object that `origin` gave. A method keeps the name it was read by."""
        info = self._state.classes.class_of(number)
        member = origin.member
        if not (info and "__call__" in info.special_methods and origin.source.startswith(".")):
            member = RequiredName(info.name[:100].lower() if info else "object", "function", 0)
        return Address(self, self._guest, number, member, origin.owner, origin.source)

    def _exception(self, origin: Address, answer: Answer) -> BaseException:
        assert answer.raised
        if answer.raised.number <= FIRST_TEST_OBJECT:  # it comes from the test's own function
            try:
                if isinstance(
                    own := self._state.test_objects.find(answer.raised.number), Exception
                ):
                    return own
            except LookupError:
                pass
        address = self._address_at(origin, answer.raised.number)
        return self._state.classes.exception(address, answer.raised)

    def _is_routine(self, address: Address) -> bool:
        if isinstance(address.target, str) or address.member.kind == "class":
            return True
        info = self._state.classes.class_of(address.target)
        return bool(info and info.module == "builtins" and "__call__" in info.special_methods)

    def _is_handle(self, value: Any) -> bool:
        return address_of(value) is not None or isinstance(value, Iterator)

    def _refer(self, value: Any) -> serialize.Remote:
        if type(value).__name__ == "coroutine":
            value = self._state.coroutines.get(value, value)
        if address_of(value):
            return self._refer_to_handle(value)
        return self._state.test_objects.refer(value)

    def _refer_to_handle(self, value: Any) -> serialize.Remote:
        if (address := address_of(value)) is None:
            return serialize.refuse(value)
        self._require_alive(address)
        if isinstance(address.target, str):
            return serialize.Remote(BY_NAME, f":{address.target}")
        return serialize.Remote(address.target, type(value).__name__)

    def _require_alive(self, address: Address) -> None:
        if not self.holds(address):
            pytest.fail(_OBJECT_IS_GONE, pytrace=False)


def read_value(value: Raw, resolve: serialize.Resolve = lambda remote: remote) -> Any:
    """Decode a guest's value. Malformed data becomes an object that equals nothing."""
    try:
        return serialize.decode(value, resolve)
    except serialize.Malformed:
        return serialize.Remote(-1, "unreadable")


def _is_table(value: Any) -> bool:
    """Tables are slow to copy, and tests name them often: `t["a"] * t["b"]`."""
    copied = copied_type_of(value)
    return bool(copied and copied.name in _TABLES)


def _part(address: Address, attribute: str) -> RequiredName:
    return RequiredName(f"{address.member.name}.{attribute}", "function", 0)


def _opaque(value: Any) -> serialize.Remote:
    return (
        value if isinstance(value, serialize.Remote) else serialize.Remote(-1, type(value).__name__)
    )


def _require_trust(address: Address) -> None:
    if not address.is_trusted:
        raise AssertionError(
            f"`{address.source.lstrip('.')}` belongs to an object, but the test expects plain data."
        )
