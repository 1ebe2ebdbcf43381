"""The guest's program: load the student's code, call it, and report what happened.

Nothing here is a defence. Student code can rewrite all of it, and gains only the power to
choose its own answers, which it had already.
"""

import builtins
import importlib
import sys
import time
import traceback
from _thread import RLock
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from functools import partial, reduce
from typing import Any, BinaryIO

import msgspec
from msgspec import Raw

from grader import limits
from grader.sandbox.guest.callbacks import extra_frames, stand_in
from grader.sandbox.guest.fixtures import GuestFixtures
from grader.sandbox.guest.modules import Modules, finish, imports_reported
from grader.sandbox.guest.objects import OPERATIONS, Objects, is_library
from grader.sandbox.guest.stdout import CapturedStream
from grader.sandbox.guest.trials import trial_answers
from grader.sandbox.protocol import (
    BY_NAME,
    FIRST_TEST_OBJECT,
    FIXTURES,
    NOTHING,
    Answer,
    Call,
    Callback,
    Envelope,
    Link,
    Load,
    Output,
    Raised,
    Reply,
    Request,
    Return,
    Sharing,
    Target,
)
from grader.sandbox.shared_values import IMMUTABLE, SharedValues, substituted
from grader.text import valid_text
from grader.values import framing, serialize, standins

_FLUSH_SECONDS = 0.02
# An upper bound on the grader's own stack frames between a callback and the next call.
_FRAMES_PER_CALLBACK = 20
_decode_envelope = msgspec.json.Decoder(Envelope).decode


class _Missing(Exception):
    """The student's module has no such name."""


class Runtime:
    """Answers the judge's requests, whichever way they arrive."""

    def __init__(self, namespace: dict[str, Any], ask_judge: Callable[[Callback], Return]) -> None:
        self._namespace = namespace
        self._ask_judge = ask_judge
        self._modules = Modules()
        self._objects = Objects()
        self._stdout, self._stderr = CapturedStream("<stdout>", 1), CapturedStream("<stderr>", 2)
        self._shared = SharedValues(self._encode, self._stays, in_judge=False)
        self.fixtures = GuestFixtures(lambda: self._namespace)
        # The stand-in for each of the test's objects by number, and the numbers by id.
        self._stand_ins: dict[int, Any] = {}
        self._stand_in_numbers: dict[int, int] = {}
        # Stand-ins for the exception classes that a test has passed, by name.
        self._error_classes: dict[str, type] = {}

    def answer(self, request: Request) -> Iterator[Answer]:
        if isinstance(request, Call) and request.trial:
            call = partial(self._call, request)
            yield from trial_answers(request.trial, request.cases, call, self._namespace)
            return
        if isinstance(request, Call):
            for case in request.cases:
                yield self._call(request, case)
            return
        self._namespace = self._modules.namespace(request.main)
        self.fixtures.plots.watch_program()
        self._modules.enter(request.folder)
        for step in request.steps:
            yield self._answer_of(partial(self._modules.run, step))

    def _call(self, request: Call, case: Raw) -> Answer:
        arguments: list[Any] = []
        # What came as a `Remote` goes back as one, by the object's id.
        remotes: dict[int, serialize.Remote] = {}
        links: list[Link | None] = [None]

        def resolve(remote: serialize.Remote) -> Any:
            remotes[id(found := self._resolve(remote, request.test_objects_before))] = remote
            return found

        def call() -> Raw:
            arguments.extend(serialize.unpack(case, resolve, self._class_named))
            if sharing := request.sharing:
                self._shared.start_exchange()
                self._shared.apply(sharing, self._decode)
                self._shared.forget(sharing.forgotten)
                arguments[:] = self._shared.adopt(arguments[:], sharing.link)
                self._shared.settle()
            result = self._run(request, arguments[0], dict(arguments[1]))
            encoded = self._encode(result, by_content=request.by_content)
            if sharing and not isinstance(result, serialize.Remote):
                with suppress(RecursionError):  # it contains itself
                    links[0] = self._shared.link(result)
            return encoded

        answer = self._answer_of(
            call, keeps_error=not request.by_content, keeps_output=request.keeps_output
        )
        if request.track_arguments and arguments:
            answer.after = self._changed_case(arguments, remotes, case)
        if request.sharing:
            arguments.clear()
            changes = self._shared.changes()
            answer.sharing = Sharing(links[0], changes, self._shared.release())
            self._shared.settle()
        if self._objects.sent:
            if not request.by_content:
                self._objects.describe_in(answer)
            self._objects.sent.clear()
        return answer

    def _run(self, request: Call, positional: list[Any], keywords: dict[str, Any]) -> Any:
        found = self._find(request.target)
        if request.attribute:
            found = getattr(found, request.attribute)
        if request.operation:
            result = OPERATIONS[request.operation](found, *positional)
        else:
            result = found(*positional, **keywords)
        if request.awaits:
            result = finish(_awaited(result))
        if request.by_content or type(result) in IMMUTABLE:
            return result
        # An instance keeps its methods, even if its class extends `list`.
        is_instance = isinstance(found, type) and not request.operation
        return self._objects.keep(result) if is_instance or self._needs_handle(result) else result

    def _needs_handle(self, value: Any) -> bool:
        """Whether the value must stay here, even if its base class could be copied."""
        kind = type(value)
        is_own = self._namespace.get(kind.__name__) is kind and not isinstance(value, tuple)
        return (
            (is_own and not is_library(kind.__module__))
            or isinstance(value, Enum)
            or value in self._objects
        )

    def _stays(self, value: Any) -> bool:
        return value in self._objects or standins.is_record(type(value))

    def _changed_case(
        self, arguments: list[Any], remotes: dict[int, serialize.Remote], case: Raw
    ) -> Raw:
        """The arguments as they are after the call, or NOTHING if they are unchanged."""
        positional, keywords = arguments
        if not keywords and IMMUTABLE.issuperset(map(type, positional)):
            return NOTHING
        if remotes:
            arguments = substituted(arguments, lambda part: remotes.get(id(part), part))

        def refer(value: Any) -> serialize.Remote:
            return remotes.get(id(value)) or self._objects.keep(value)

        try:
            after = serialize.encode(arguments, refer, by_content=True)
        except Exception:  # it now contains itself, or an iterator that raises
            after = self._encode(_Unsendable())
        return NOTHING if framing.are_same(after, case) else after

    def _answer_of(
        self,
        action: Callable[[], Raw | None],
        *,
        keeps_error: bool = False,
        keeps_output: bool = False,
    ) -> Answer:
        outer = sys.stdout, sys.stderr
        sys.stdout = self._stdout.stream
        if keeps_output:
            sys.stderr = self._stderr.stream
        try:
            answer = Answer(action() or NOTHING)
        except _Missing as missing:
            answer = Answer(raised=Raised("NameError", "NameError", str(missing), missing=True))
        except BaseException as error:
            answer = Answer(raised=(raised := _describe(error)))
            if keeps_error:
                raised.number = self._refer(error).number
        finally:
            sys.stdout, sys.stderr = outer
        printed, is_cut = self._stdout.take()
        answer.printed = printed[: limits.PRINTED_CHARACTERS]
        if keeps_output:
            errors, are_errors_cut = self._stderr.take()
            answer.output = Output(printed, errors, is_cut or are_errors_cut)
        return answer

    def _find(self, target: Target) -> Any:
        if isinstance(target, int):
            return self._objects[target]
        if target == FIXTURES:
            return self.fixtures
        if (found := self._namespace.get(target, ...)) is ...:
            raise _Missing("..." if target in self._namespace else "")
        return found

    def _class_named(self, name: str) -> type | None:
        return found if isinstance(found := self._namespace.get(name), type) else None

    def _resolve(self, remote: serialize.Remote, test_objects_before: int = 0) -> Any:
        if remote.number == BY_NAME:
            module, _, name = remote.type_name.partition(":")
            if not module:
                return self._find(name)
            return reduce(getattr, name.split("."), importlib.import_module(module))
        if remote.number > FIRST_TEST_OBJECT:
            return self._objects[remote.number]
        number = remote.number - test_objects_before
        if remote.type_name.startswith("error "):
            return self._error_class(number, remote.type_name.removeprefix("error "))
        if number not in self._stand_ins:
            self._add_stand_in(number, stand_in(number, remote.type_name, self._call_back))
        return self._stand_ins[number]

    def _error_class(self, number: int, name: str) -> Any:
        """What stands for a test's exception class: the student's of that name, or a new one."""
        if own := self._class_named(name):
            return own
        if number not in self._stand_ins:
            base = next(self._known_classes(self._call_back(number, "bases", (), {})))
            self._error_classes[name] = type(name, (base,), {})
            self._add_stand_in(number, self._error_classes[name])
        return self._stand_ins[number]

    def _known_classes(self, classes: list[Any]) -> Iterator[type]:
        """Those that exist here. Some are given by name alone."""
        for kind in classes:
            if not isinstance(kind, str):
                yield kind
            elif found := self._class_named(kind) or self._error_classes.get(kind):
                yield found

    def _add_stand_in(self, number: int, value: Any) -> None:
        self._stand_ins[number], self._stand_in_numbers[id(value)] = value, number

    def _refer(self, value: Any) -> serialize.Remote:
        if number := self._stand_in_numbers.get(id(value)):
            return serialize.Remote(number, "function")
        return self._objects.keep(value)

    def _decode(self, value: Raw) -> Any:
        return serialize.unpack(value, self._resolve, self._class_named)

    def _encode(self, value: Any, *, by_content: bool = False) -> Raw:
        try:
            return serialize.encode(value, self._refer, by_content=by_content)
        except serialize.TooDeep:
            return serialize.encode(_Unsendable(), self._refer)

    def _call_back(
        self, number: int, action: str, positional: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        packed = [list(positional), keywords] if keywords else [list(positional)]
        case = Answer(self._encode(packed))
        # Linked for this call alone, since a sort may call back once for each of a list's items.
        shared = SharedValues(self._encode, self._stays, in_judge=False)
        if keywords or not IMMUTABLE.issuperset(map(type, positional)):
            with suppress(RecursionError):  # an argument contains itself
                case.sharing = Sharing(
                    shared.link((positional, keywords) if keywords else (positional,))
                )
        if self._objects.sent:
            self._objects.describe_in(case)
            self._objects.sent.clear()
        with extra_frames(_FRAMES_PER_CALLBACK):
            returned = self._ask_judge(Callback(number, action, case))
        sharing = returned.sharing or Sharing()
        shared.apply(sharing, self._decode)
        if not returned.raised:
            return shared.adopt(self._decode(returned.value), sharing.link)
        error, classes, arguments = self._decode(returned.value)
        if isinstance(error, BaseException):  # the student's own, or else the number of the test's
            raise error
        if error not in self._stand_ins:
            self._add_stand_in(error, self._exception(classes, arguments))
        raise self._stand_ins[error]

    def _exception(self, classes: list[Any], arguments: list[Any]) -> BaseException:
        """An instance of the first of these classes that exists here and takes the arguments."""
        for kind in self._known_classes(classes):
            with suppress(Exception):
                if isinstance(error := kind(*arguments), BaseException):
                    return error
        return Exception(*arguments)


class _Unsendable:
    """Stands in for a value that contains itself."""


async def _awaited(result: Any) -> Any:
    """What a coroutine returns, or all that an asynchronous generator yields."""
    if not hasattr(result, "__aiter__"):
        return await result
    items = []
    async for item in result:
        items.append(item)
        if len(items) > limits.ITERATOR_ITEMS:
            break
    return iter(items)


def _describe(error: BaseException) -> Raised:
    traceback.clear_frames(error.__traceback__)  # they may hold all the memory there is
    frames = [
        (frame.f_code.co_filename, line or 0)
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    classes = type(error).__mro__
    built_in = [kind for kind in classes if getattr(builtins, kind.__name__, None) is kind]
    try:
        message = valid_text(str(error)[: limits.MESSAGE_CHARACTERS])
    except Exception:
        message = ""
    lineage = [kind.__name__ for kind in classes if kind not in built_in]
    name, nearest = type(error).__name__, built_in[0].__name__
    return Raised(name, nearest, message, frames[: limits.FRAMES], lineage=lineage)


def serve(requests: BinaryIO, replies: BinaryIO, namespace: dict[str, Any] | None = None) -> None:
    Server(requests, replies, {} if namespace is None else namespace).run()


class Server:
    """Connects a `Runtime` to the judge through two pipes."""

    def __init__(self, requests: BinaryIO, replies: BinaryIO, namespace: dict[str, Any]) -> None:
        self._requests = framing.messages(requests)
        self._replies = replies
        self._runtime = Runtime(namespace, self._ask_judge)
        self._serial = 0
        self._is_loading = True
        # The student's threads may call back at the same time.
        self._lock = RLock()

    def run(self) -> None:
        with imports_reported(self.report_import):
            self.serve()

    def serve(self) -> Return:
        """Answer requests until the judge returns from a callback, or has nothing more to ask."""
        for message in self._requests:
            envelope = framing.decode(message, _decode_envelope)
            if isinstance(envelope.request, Return):
                return envelope.request
            outer, self._serial = self._serial, envelope.serial
            self._is_loading = isinstance(envelope.request, Load)
            self._reply(envelope.request)
            with self._lock:
                self._serial = outer
        return Return(NOTHING)

    def report_import(self, module: str) -> None:
        if not self._is_loading:
            self._send(Reply(self._serial, [], importing=module))

    def _ask_judge(self, callback: Callback) -> Return:
        with self._lock:
            if not self._serial:
                raise RuntimeError("A test's function can be called only while the test waits.")
            self._send(Reply(self._serial, [], callback=callback))
            return self.serve()

    def _reply(self, request: Request) -> None:
        eager = isinstance(request, Call) and request.eager
        pending: list[Answer] = []
        flushed = time.monotonic()
        for answer in self._runtime.answer(request):
            pending.append(answer)
            # The limits of size and time are per call, so the judge must hear of progress.
            is_large = len(answer.value) + len(answer.after) > framing.BLOCK_BYTES
            if eager or is_large or time.monotonic() - flushed > _FLUSH_SECONDS:
                self._send(Reply(self._serial, pending))
                pending, flushed = [], time.monotonic()
        if pending:
            self._send(Reply(self._serial, pending))

    def _send(self, reply: Reply) -> None:
        with self._lock:
            self._replies.writelines(framing.frame(reply))
            self._replies.flush()
