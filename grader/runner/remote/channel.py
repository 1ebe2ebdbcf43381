"""A test's hand-written calls: values to a sitting's guest and back, and the guest's callbacks."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Protocol

import pytest
from msgspec import Raw

from grader.course.outline import RequiredName
from grader.errors import GraderError
from grader.runner.remote import callbacks
from grader.runner.remote.classes import Mirrors
from grader.runner.remote.handles import Address, StudentError, address_of, awaited
from grader.runner.remote.trust import Trust
from grader.sandbox.client import malformed_reply
from grader.sandbox.guest.callbacks import extra_frames
from grader.sandbox.protocol import (
    BY_NAME,
    FIRST_LENT,
    SURROUNDINGS,
    Answer,
    Call,
    Callback,
    Return,
    Sharing,
)
from grader.sandbox.shared_values import Shared, substituted
from grader.values import serialize

NO_ARGUMENTS = serialize.encode([[], []])
# A report does not list these among a test's calls, unless they raise.
_MINOR = {"__iter__", "__next__", "__hash__", "__bool__", "__await__", "finish", "take", "plain"}
_MINOR |= {"is_done", "signature", "fields", "inherits"}
_TAKES_DATA = {"__getitem__", "__format__", "__exit__", "__aexit__", "take", "inherits"}
_ENDS = ("StopIteration", "StopAsyncIteration")
# More than lie between a test's call and the student's call of the test's function.
_FRAMES_PER_CALLBACK = 40
# As deep as Python lets functions call one another by default.
_NESTED_CALLBACKS = 1000
_LOST = (
    "This object is gone with the sandbox that held it, after a crash, a timeout or "
    "`student.reload()`. Make it again inside this test."
)


@dataclass
class RecordedCall:
    """A hand-written call or, without a case, a read. It has no answer if the guest was stopped."""

    member: RequiredName
    case: Raw | None
    answer: Answer | None = None


class Asker(Protocol):
    """Whoever is using the guest now."""

    recorded_calls: list[RecordedCall]
    members: Mapping[str, RequiredName]
    trust: Trust

    def ask(self, function: str, request: Call, recorded: RecordedCall | None = None) -> Answer: ...


class _Holdings:
    """All that means something only to one guest."""

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self.mirrors = Mirrors()
        self.loans = callbacks.Loans()
        # The handle behind each coroutine that the test was given.
        self.coroutines: dict[Any, Any] = {}

    def close(self) -> None:
        """Close the coroutines that nobody has awaited, or Python would warn of each."""
        for value in *self.coroutines, *self.loans.objects:
            if inspect.iscoroutine(value) and inspect.getcoroutinestate(value) == "CORO_CREATED":
                value.close()


class Channel:
    asker: Asker

    def __init__(self) -> None:
        # What functions, methods and classes offer besides their own attributes, by name.
        self.extras: Mapping[str, Callable[..., Any]] = {}
        self._guest = 0
        self._owner = ""
        self._callback_depth = 0

    @cached_property
    def _held(self) -> _Holdings:
        return _Holdings(Shared(self.encode, self._is_handle, in_judge=True))

    def forget_guest(self) -> None:
        self._guest += 1
        if held := vars(self).pop("_held", None):
            held.close()

    def start_test(self, asker: Asker) -> None:
        self.asker = asker
        if "_held" in vars(self):
            self._held.shared.start_test()

    def address(self, member: RequiredName, owner: str) -> Address:
        """Of a top-level name."""
        return Address(self, None, member.name, member, owner, member.name)

    def holds(self, address: Address) -> bool:
        return address.carrier is self and address.guest in (None, self._guest)

    def read(self, address: Address, attribute: str = "") -> Any:
        __tracebackhide__ = True
        if attribute in self.extras and self._is_routine(address):
            return partial(self.extras[attribute], address)
        member, source = address.member, address.source
        if attribute:
            member, source = _part(address, attribute), f".{attribute}"
        request = Call(address.target, [], attribute, operation="read")
        value = self._ask(address, request, None, member, source, source)[0]
        if callable(value) and self.asker.recorded_calls[-1:] and address_of(value):
            self.asker.recorded_calls.pop()  # the call that follows says it all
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
        """The result, the case and the answer."""
        __tracebackhide__ = True
        if arguments or keywords:
            _require_trust(address)
        request = Call(address.target, [], track_arguments=on_copies, keeps_output=on_copies)
        step = f"{address.source}()"
        return self._ask(address, request, (arguments, keywords), address.member, step, step)

    def arrange(self, method: str, *arguments: Any) -> Any:
        """Call a method of the guest's `Surroundings`."""
        __tracebackhide__ = True
        member = RequiredName(f"student.{method}", "function", 0)
        address = Address(self, None, SURROUNDINGS, member, "", member.name)
        request = Call(SURROUNDINGS, [], method)
        return self._ask(address, request, (arguments, {}), member, member.name, member.name)[0]

    def content(self, value: Any) -> Any:
        """As `agrees` would get it. What has no content remains a `Remote`."""
        return serialize.decode(self.encoded_content(value))

    def encoded_content(self, value: Any) -> Raw:
        def fetch(part: Any) -> Any:
            if (address := address_of(part)) is None:
                return part
            self._require(address)
            request = Call(address.target, [NO_ARGUMENTS], by_content=True, operation="read")
            answer = self.asker.ask(address.owner, request)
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
        """An iterator stays one: student code takes its items only as it needs them."""

        def referred(part: Any) -> Any:
            return self._refer(part) if issubclass(type(part), Iterator) else part

        return serialize.encode(substituted(value, referred), self._refer, by_content=True)

    def lend(self, objects: list[Any]) -> int:
        """Take over the objects of a set of cases, and say how many were lent before."""
        if not objects:
            return 0
        self._held.loans.objects += objects
        return len(self._held.loans.objects) - len(objects)

    def has_shared_values(self) -> bool:
        return "_held" in vars(self) and bool(self._held.shared)

    def result_of(self, member: RequiredName, case: Raw, answer: Answer) -> Any:
        """Of a call that `agrees` made, for the author's `meaning` or `accept`."""
        step = f"{'await ' * member.is_async}{member.name}()"
        address = replace(self.address(member, member.name), source=step)
        self._learn(answer, address)
        return self._receive(answer.value, address, step, self.asker.trust.use_of(step, "", case))

    def call_back(self, callback: Callback) -> Return:
        exercises_in, step = self._held, f"argument of {self._owner}"
        address = Address(self, None, "", RequiredName("argument", "value", 0), self._owner, step)
        self._learn(callback.case, address)
        shared = Shared(self.encode, self._is_handle, in_judge=True)
        try:
            lent = exercises_in.loans.find(callback.number)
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
                result = callbacks.use(lent, callback.action, positional, dict(*keywords))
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
        number = self._held.loans.refer(error).number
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
        self._require(address)
        exercises_in, asker = self._held, self.asker
        positional, keywords = arguments or ((), {})
        packed = [list(positional), [list(pair) for pair in keywords.items()]]
        case = self.encode(packed)
        as_tuples = tuple(positional), tuple(keywords.items())  # so only the arguments are linked
        request.cases, request.sharing = [case], self._sharing(as_tuples, request.track_arguments)
        use = asker.trust.use_of(step, address.source, case)
        recorded = RecordedCall(member, case if arguments else None)
        self._owner = address.owner
        answer = asker.ask(address.owner, request, recorded)
        has_ended = answer.raised is None or answer.raised.nearest_builtin in _ENDS
        is_minor = request.operation in _MINOR or request.attribute in ("unpatch", "supply")
        if is_minor and has_ended and asker.recorded_calls and asker.recorded_calls[-1] is recorded:
            asker.recorded_calls.pop()
        origin = replace(address, member=member, source=source)
        self._learn(answer, origin)
        sharing = answer.sharing or Sharing()
        exercises_in.shared.apply(
            sharing, lambda value: self._receive(value, origin, f"{step} changes", "")
        )
        result = None if answer.raised else self._receive(answer.value, origin, step, use)
        result = exercises_in.shared.adopt(result, sharing.link)
        exercises_in.shared.forget(sharing.forgotten)
        exercises_in.shared.settle()
        if answer.raised:
            raise self._exception(origin, answer)
        return result, case, answer

    def _sharing(self, packed: tuple[Any, ...], on_copies: bool) -> Sharing:
        shared = self._held.shared
        changes = shared.changes()
        forgotten = shared.release() + shared.trim()
        shared.start_exchange()
        link = None if on_copies else shared.link(packed)
        shared.settle()
        return Sharing(link, changes, forgotten)

    def _learn(self, answer: Answer, origin: Address) -> None:
        def address_for(number: int, name: str) -> Address:
            member = self.asker.members.get(name) or RequiredName(name, "class", 0)
            owner = name if name in self.asker.members else origin.owner
            return Address(self, self._guest, number, member, owner, name)

        if answer.classes:
            self._held.mirrors.learn(answer.classes, address_for)

    def _receive(self, encoded: Raw, origin: Address, step: str, use: str) -> Any:
        trust, mirrors = self.asker.trust, self._held.mirrors
        remotes: list[serialize.Remote] = []
        value = read_value(encoded, lambda remote: remotes.append(remote) or remote)  # type: ignore[func-returns-value]
        if not remotes:
            if use:
                trust.distrusted(step, use, value, set())
            return value
        by_content = {remote.number for remote in remotes if self._equals_by_content(remote)}
        distrusted = trust.distrusted(step, use, value, by_content)

        def resolve(remote: serialize.Remote) -> Any:
            if remote.number <= FIRST_LENT:
                return self._held.loans.find(remote.number)
            is_trusted = origin.is_trusted and remote.number not in distrusted
            address = replace(
                self._address_at(origin, remote.number),
                is_trusted=is_trusted,
                equals_by_content=trust.equals_by_content(step),
            )
            handle, info = mirrors.handle(address), mirrors.class_of(remote.number)
            if info and (info.module, info.name) == ("builtins", "coroutine"):
                self._held.coroutines[coroutine := awaited(handle)] = handle
                return coroutine
            if info and not is_trusted and step != "plain" and "__eq__" in info.special_methods:
                data = self.operate(address, "plain")
                is_data = type(data) is list and data and not address_of(data[0])
                return data[0] if is_data else handle
            return handle

        return read_value(encoded, resolve)

    def _equals_by_content(self, remote: serialize.Remote) -> bool:
        """A class that the student writes may have an `__eq__` of their own."""
        info = self._held.mirrors.class_of(remote.number)
        return bool(info and info.equals_by_content and info.name not in self.asker.members)

    def _address_at(self, origin: Address, number: int) -> Address:
        """A method keeps the name under which it was read."""
        info = self._held.mirrors.class_of(number)
        member = origin.member
        if not (info and "__call__" in info.special_methods and origin.source.startswith(".")):
            member = RequiredName(info.name[:100].lower() if info else "object", "function", 0)
        return Address(self, self._guest, number, member, origin.owner, origin.source)

    def _exception(self, origin: Address, answer: Answer) -> BaseException:
        assert answer.raised
        if answer.raised.number <= FIRST_LENT:  # it comes from the test's own function
            try:
                if isinstance(own := self._held.loans.find(answer.raised.number), Exception):
                    return own
            except LookupError:
                pass
        address = self._address_at(origin, answer.raised.number)
        return self._held.mirrors.exception(address, answer.raised)

    def _is_routine(self, address: Address) -> bool:
        if isinstance(address.target, str) or address.member.kind == "class":
            return True
        info = self._held.mirrors.class_of(address.target)
        return bool(info and info.module == "builtins" and "__call__" in info.special_methods)

    def _is_handle(self, value: Any) -> bool:
        return address_of(value) is not None or isinstance(value, Iterator)

    def _refer(self, value: Any) -> serialize.Remote:
        if type(value).__name__ == "coroutine":
            value = self._held.coroutines.get(value, value)
        if address_of(value):
            return self._refer_to_handle(value)
        return self._held.loans.refer(value)

    def _refer_to_handle(self, value: Any) -> serialize.Remote:
        if (address := address_of(value)) is None:
            return serialize.refuse(value)
        self._require(address)
        if isinstance(address.target, str):
            return serialize.Remote(BY_NAME, f":{address.target}")
        return serialize.Remote(address.target, type(value).__name__)

    def _require(self, address: Address) -> None:
        if not self.holds(address):
            pytest.fail(_LOST, pytrace=False)


def read_value(value: Raw, resolve: serialize.Resolve = lambda remote: remote) -> Any:
    """A guest that sends nonsense is treated like one that returns a useless object."""
    try:
        return serialize.decode(value, resolve)
    except serialize.Malformed:
        return serialize.Remote(-1, "unreadable")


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
