"""The guest's program: load the student's code, call it, and report what happened.

Nothing here is a defence. Student code can rewrite all of it, and gains only the power to
choose its own answers, which it had already.
"""

import builtins
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

import msgspec

from grader import limits
from grader.sandbox import framing, wire
from grader.sandbox.modules import Modules, imports_reported
from grader.sandbox.printed import Printed
from grader.sandbox.protocol import (
    Answer,
    Call,
    Envelope,
    Load,
    Raised,
    Read,
    Reply,
    Request,
    Target,
)
from grader.text import valid_text

_FIXED = {int, float, bool, str}
_FLUSH_SECONDS = 0.02
_decode_envelope = msgspec.json.Decoder(Envelope).decode


class _Missing(Exception):
    """The student's module has no such name."""


class Runtime:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._modules = Modules()
        self._objects: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._printed = Printed()

    def answer(self, request: Request) -> Iterator[Answer]:
        match request:
            case Call():
                for case in request.cases:
                    yield self._call(request, case)
            case Read():
                yield self._attempt(partial(self._find, request.target, request.attribute))
            case Load():
                self._namespace = self._modules.namespace(request.main)
                self._modules.enter(request.folder)
                for step in request.steps:
                    yield self._attempt(partial(self._modules.run, step))

    def _call(self, request: Call, case: msgspec.Raw) -> Answer:
        positional, keywords = arguments = wire.unpack(case, lambda it: self._objects[it.number])

        def call() -> Any:
            found = self._find(request.target, request.attribute)
            result = found(*positional, **dict(keywords))
            # An instance keeps its methods, even if its class extends `list`.
            return self._keep(result) if isinstance(found, type) else result

        answer = self._attempt(call)
        may_change = request.track_arguments and (keywords or {*map(type, positional)} - _FIXED)
        if may_change and not framing.are_same(after := self._encode(arguments), case):
            answer.after = after
        return answer

    def _attempt(self, action: Callable[[], Any]) -> Answer:
        outer, sys.stdout = sys.stdout, self._printed.stream
        try:
            answer = Answer(self._encode(action()))
        except _Missing:
            answer = Answer(raised=Raised("NameError", "NameError", "", missing=True))
        except BaseException as error:
            answer = Answer(raised=_describe(error))
        finally:
            sys.stdout = outer
        answer.printed = self._printed.take()
        return answer

    def _find(self, target: Target, attribute: str) -> Any:
        if isinstance(target, int):
            found = self._objects[target]
        elif (found := self._namespace.get(target, ...)) is ...:
            raise _Missing
        return getattr(found, attribute) if attribute else found

    def _encode(self, value: Any) -> msgspec.Raw:
        try:
            return wire.encode(value, self._keep)
        except wire.TooDeep:
            return wire.encode(_Unsendable(), self._keep)

    def _keep(self, value: Any) -> wire.Remote:
        if isinstance(value, wire.Remote):
            return value
        number = self._numbers.setdefault(id(value), len(self._objects))
        if number == len(self._objects):
            self._objects.append(value)
        return wire.Remote(number, type(value).__name__)


class _Unsendable:
    """Stands in for a value that contains itself."""


def _describe(error: BaseException) -> Raised:
    traceback.clear_frames(error.__traceback__)  # they may hold all the memory there is
    frames = [
        (frame.f_code.co_filename, line or 0)
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    builtin = next(it for it in type(error).__mro__ if getattr(builtins, it.__name__, None) is it)
    try:
        message = valid_text(str(error)[: limits.MESSAGE_CHARACTERS])
    except Exception:
        message = ""
    return Raised(type(error).__name__, builtin.__name__, message, frames[: limits.FRAMES])


def serve(requests: BinaryIO, replies: BinaryIO, namespace: dict[str, Any] | None = None) -> None:
    runtime = Runtime({} if namespace is None else namespace)
    envelope: Envelope

    def report_import(module: str) -> None:
        if not isinstance(envelope.request, Load):
            _send(replies, Reply(envelope.serial, [], importing=module))

    with imports_reported(report_import):
        for message in framing.messages(requests):
            envelope = framing.decode(message, _decode_envelope)
            _reply(runtime, envelope, replies)


def _reply(runtime: Runtime, envelope: Envelope, replies: BinaryIO) -> None:
    eager = isinstance(envelope.request, Call) and envelope.request.eager
    pending: list[Answer] = []
    flushed = time.monotonic()
    for answer in runtime.answer(envelope.request):
        pending.append(answer)
        # The time limit is per call, so the judge must hear of progress.
        if eager or time.monotonic() - flushed > _FLUSH_SECONDS:
            _send(replies, Reply(envelope.serial, pending))
            pending, flushed = [], time.monotonic()
    if pending:
        _send(replies, Reply(envelope.serial, pending))


def _send(replies: BinaryIO, reply: Reply) -> None:
    replies.write(framing.frame(reply))
    replies.flush()
