"""The judge's end of the conversation with one guest. Every reply is untrusted."""

import secrets
import shutil
import signal
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import msgspec
from msgspec import Struct, field

from grader import limits
from grader.sandbox.protocol import (
    Answer,
    Call,
    Callback,
    Envelope,
    Reply,
    Request,
    Return,
    steps_in,
)
from grader.sandbox.watchdog import GuestStopped, TimeLimit, Watchdog
from grader.values import framing

# What a callback may cost the guest in sending and receiving. It is not the student's doing.
_CALLBACK_SECONDS = 1e-4
# Likewise for each byte of a large value.
_BYTE_SECONDS = 2e-9
_ITEMS_PER_CALLBACK = 16
_decode_reply = msgspec.json.Decoder(Reply).decode
# Runs the test's function that student code has called.
CallbackHandler = Callable[[Callback], Return]


class FolderContents(Struct, frozen=True):
    # The exercise's `data/`.
    data: Path | None = None
    # The student's own files, by relative path.
    files: Mapping[str, bytes] = {}
    # The folder among them in which the program runs.
    working: str = ""
    # The exercise's other files, by their path from that folder.
    supplied: Mapping[str, Path] = {}

    @property
    def is_searched(self) -> bool:
        """Whether the program may import from its folder."""
        return bool(self.files or self.supplied)

    def placed(self, name: str) -> str:
        """Where a student's file goes: a level down, if the exercise has files in `../`."""
        return f"work/{name}" if any(path.startswith("../") for path in self.supplied) else name

    def write_into(self, scratch: str) -> None:
        """Write the files. The exercise's come last, and so replace a student's copy."""
        for name, content in self.files.items():
            path = Path(scratch, self.placed(name))
            # An archive may hold a name that is too long, or one for both a file and a folder.
            with suppress(OSError, ValueError):
                if path.resolve().is_relative_to(Path(scratch).resolve()):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)
        if self.data:
            target = _cleared(
                Path(scratch, self.placed(self.working), self.data.name).resolve(), scratch
            )
            shutil.copytree(self.data, target, copy_function=shutil.copyfile, dirs_exist_ok=True)
        for name, source in self.supplied.items():
            working = Path(scratch, self.placed(self.working))
            working.mkdir(parents=True, exist_ok=True)
            target = _cleared((working / name).resolve(), scratch)
            shutil.rmtree(target, ignore_errors=True)
            shutil.copyfile(source, target)


def _cleared(target: Path, scratch: str) -> Path:
    """The path, with its folders made, and no file of the student's in their place or its own."""
    for path in (target, *target.parents):
        if path.is_relative_to(Path(scratch).resolve()) and path.is_file():
            path.unlink()
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def malformed_reply() -> GuestStopped:
    return GuestStopped("error", "sent the grader a reply that makes no sense")


def refuse_callback(callback: Callback) -> Return:
    raise malformed_reply()


class GuestClient(Protocol):
    def ask(
        self,
        request: Request,
        time_limit: TimeLimit,
        handle_callback: CallbackHandler = refuse_callback,
    ) -> list[Answer]:
        """One answer per step. After `GuestStopped`, the guest is gone."""

    def close(self) -> None: ...


class Process(Protocol):
    """A running guest. No call blocks for more than a tick."""

    pid: int
    scratch: str

    def write(self, data: memoryview) -> int: ...

    def read(self) -> bytes | None:
        """None if nothing came, and no bytes once the guest has closed its end."""

    def end(self) -> int:
        """Kill it, clear its folder, and return its exit code."""


def too_much_data() -> GuestStopped:
    each, in_all = limits.REPLY_BYTES // limits.MB, limits.FUNCTION_REPLY_BYTES // limits.MB
    most = f"{each} MB or {limits.REPLY_ITEMS:,} items at once, and {in_all} MB in all"
    return GuestStopped("error", f"returned far more data than a test can take ({most})")


def _bounded(answer: Answer, scratch: str) -> Answer:
    """Cut the answer's texts to their limits, in case the guest has not."""
    answer.printed = answer.printed[: limits.PRINTED_CHARACTERS]
    if raised := answer.raised:
        raised.name, raised.nearest_builtin = raised.name[:80], raised.nearest_builtin[:80]
        # The folder's name is random, and equal work must get equal reports.
        raised.message = raised.message[: limits.MESSAGE_CHARACTERS].replace(f"{scratch}/", "")
        raised.frames = [(file[:1000], line) for file, line in raised.frames[: limits.FRAMES]]
        raised.lineage = [name[:80] for name in raised.lineage[: limits.FRAMES]]
    return answer


class _Ended(Exception):
    """The guest has closed its end."""


class _Pending(Struct):
    """A request that awaits its answers. A callback may make further ones meanwhile."""

    time_limit: TimeLimit
    handle_callback: CallbackHandler
    # Random, so that student code cannot send the answer to a later request ahead of time.
    serial: int = field(default_factory=lambda: 1 + secrets.randbits(53))
    answers: list[Answer] = []
    callbacks: int = 0


class ProcessClient:
    """Talks to a guest in another process, and holds it to its limits while it waits."""

    def __init__(self, process: Process, allowed: limits.Limits, contents: FolderContents) -> None:
        contents.write_into(process.scratch)
        self._process = process
        self._watchdog = Watchdog(process.pid, process.scratch, allowed)
        self._reader = framing.Reader()
        self._exit_code: int | None = None

    def ask(
        self,
        request: Request,
        time_limit: TimeLimit,
        handle_callback: CallbackHandler = refuse_callback,
    ) -> list[Answer]:
        pending = _Pending(time_limit, handle_callback)
        answers = pending.answers
        try:
            time_limit.start_request()
            self._watchdog.start()
            self._send(request, pending)
            self._receive(pending, steps_in(request))
            self._watchdog.check_scratch()
        except (GuestStopped, _Ended) as fault:
            self.close()
            stopped = (
                fault
                if isinstance(fault, GuestStopped)
                else GuestStopped("error", self._exit_reason())
            )
            if isinstance(request, Call):
                stopped.case = request.cases[min(len(answers), len(request.cases) - 1)]
            raise stopped from None
        except BaseException:  # the test has ended in the middle of the call
            self.close()
            raise
        return answers

    def close(self) -> None:
        if self._exit_code is None:
            self._exit_code = self._process.end()

    def _send(self, request: Request | Return, pending: _Pending) -> None:
        if self._exit_code is not None:
            raise _Ended
        try:
            for piece in framing.frame(Envelope(pending.serial, request)):
                pending.time_limit.refund(len(piece) * _BYTE_SECONDS)
                unsent = memoryview(piece)
                while unsent := unsent[(sent := self._process.write(unsent)) :]:
                    self._watchdog.look(pending.time_limit, silent=not sent)
        except ConnectionError:
            raise _Ended from None

    def _receive(self, pending: _Pending, expected: int) -> None:
        answers, time_limit = pending.answers, pending.time_limit
        size = answered = items = 0
        while len(answers) < expected:
            chunk = self._process.read()
            if chunk == b"":
                raise _Ended
            if chunk:
                size += len(chunk)
                if size - answered > limits.REPLY_BYTES or size > limits.FUNCTION_REPLY_BYTES:
                    raise too_much_data()
                time_limit.refund(len(chunk) * _BYTE_SECONDS)
                count = len(answers)
                for message in self._reader.messages_ended_by(chunk):
                    # Bounded before decoding, when each item would cost an allocation.
                    items += framing.count_items(message)
                    if items > limits.REPLY_ITEMS + _ITEMS_PER_CALLBACK * pending.callbacks:
                        raise too_much_data()
                    self._accept(message, pending)
                answered = size if len(answers) > count else answered
            if len(answers) < expected:
                self._watchdog.look(time_limit, silent=chunk is None)
        if len(answers) > expected:
            raise malformed_reply()

    def _accept(self, line: bytearray, pending: _Pending) -> None:
        answers, time_limit = pending.answers, pending.time_limit
        try:
            reply = framing.decode(line, _decode_reply)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise malformed_reply() from None
        # A late reply to an earlier request must not be held against this function.
        if reply.serial != pending.serial:
            return
        if reply.importing:
            time_limit.note_import(reply.importing[:200])
        for answer in reply.answers:
            if answer.raised and answer.raised.nearest_builtin == "MemoryError":
                raise self._watchdog.out_of_memory()  # later calls would lack the memory it holds
            answers.append(
                _bounded(answer, self._process.scratch)
                if answer.raised or answer.printed
                else answer
            )
        if reply.answers:
            time_limit.start_call()
        if reply.callback:
            self._call_back(reply.callback, pending)

    def _call_back(self, callback: Callback, pending: _Pending) -> None:
        if pending.callbacks >= limits.CALLBACKS_PER_REQUEST:
            reason = f"called the test's function over {limits.CALLBACKS_PER_REQUEST:,} times"
            raise GuestStopped("timeout", reason)
        pending.callbacks += 1
        pending.time_limit.refund(_CALLBACK_SECONDS)
        self._send(pending.handle_callback(callback), pending)

    def _exit_reason(self) -> str:
        if self._exit_code is not None and self._exit_code < 0:
            return f"crashed Python ({signal.strsignal(-self._exit_code)})"
        return "ended the Python process"
