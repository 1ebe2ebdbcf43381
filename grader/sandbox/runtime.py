"""The guest's program: load the student's code, call it, and report what happened.

Nothing here is a defence. Student code can rewrite all of it, and gains only the power to
choose its own answers, which it had already.
"""

import builtins
import io
import marshal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any, BinaryIO

import msgspec

from grader import limits
from grader.sandbox import wire
from grader.sandbox.protocol import (
    Answer,
    Call,
    Envelope,
    Load,
    Raised,
    Read,
    Reply,
    Request,
    Step,
    Target,
)
from grader.text import valid_text

_FIXED = {int, float, bool, str}
_FLUSH_SECONDS = 0.02
_decode_envelope = msgspec.json.Decoder(Envelope).decode


class _Missing(Exception):
    """The student's module has no such name."""


class _Printed(io.TextIOBase):
    """Keeps the start of what is printed."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self._text = ""

    def write(self, text: str) -> int:
        self._text += text[: limits.PRINTED_CHARACTERS - len(self._text)]
        if len(self._text) == limits.PRINTED_CHARACTERS:
            vars(self)["write"] = len  # drops the rest at the speed of C
        return len(text)

    def writable(self) -> bool:
        return True

    @property
    def buffer(self) -> "_PrintedBytes":
        return _PrintedBytes(self)

    def take(self) -> str:
        if not self._text:
            return ""
        text, self._text = self._text, ""
        vars(self).pop("write", None)
        return valid_text(text)


class _PrintedBytes(io.RawIOBase):
    def __init__(self, printed: _Printed) -> None:
        self._printed = printed

    def write(self, data: Any) -> int:
        self._printed.write(bytes(data[: limits.PRINTED_CHARACTERS]).decode(errors="replace"))
        return len(data)

    def writable(self) -> bool:
        return True


class Runtime:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._modules: dict[str, ModuleType] = {}
        self._objects: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._printed = _Printed()

    def answer(self, request: Request) -> Iterator[Answer]:
        match request:
            case Call():
                for case in request.cases:
                    yield self._call(request, case)
            case Read():
                yield self._attempt(partial(self._find, request.target, request.attribute))
            case Load():
                self._namespace = vars(self._module(request.main))
                for step in request.steps:
                    yield self._attempt(partial(self._run, step))

    def _call(self, request: Call, case: msgspec.Raw) -> Answer:
        packed = msgspec.json.decode(case)
        positional, keywords = arguments = wire.unpack(packed, lambda it: self._objects[it.number])

        def call() -> Any:
            found = self._find(request.target, request.attribute)
            result = found(*positional, **dict(keywords))
            # An instance keeps its methods, even if its class extends `list`.
            return self._keep(result) if isinstance(found, type) else result

        answer = self._attempt(call)
        may_change = request.track_arguments and (keywords or {*map(type, positional)} - _FIXED)
        if may_change and (after := self._encode(arguments)) != case:
            answer.after = after
        return answer

    def _attempt(self, action: Callable[[], Any]) -> Answer:
        outer, sys.stdout = sys.stdout, self._printed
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

    def _run(self, step: Step) -> None:
        module = self._module(step.module)
        module.__package__ = self._module(step.package).__name__
        exec(marshal.loads(step.code), vars(module))

    def _module(self, name: str) -> ModuleType:
        if name not in self._modules:
            module = sys.modules[name] = self._modules[name] = ModuleType(name)
            module.__path__ = []
            module.__file__ = f"{name}.py"
            parent, _, child = name.rpartition(".")
            if parent:
                setattr(self._module(parent), child, module)
        return self._modules[name]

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
    for line in requests:
        envelope = _decode_envelope(line)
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
    replies.write(msgspec.json.encode(reply) + b"\n")
    replies.flush()
