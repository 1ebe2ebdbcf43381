"""The judge's end of the conversation with one guest. Every reply is untrusted."""

import secrets
import signal
from typing import Protocol

import msgspec

from grader import limits
from grader.sandbox import framing
from grader.sandbox.folder import Contents
from grader.sandbox.protocol import Answer, Call, Envelope, Reply, Request, steps_in
from grader.sandbox.watchdog import Budget, Stopped, Watchdog

_decode_reply = msgspec.json.Decoder(Reply).decode


class Guest(Protocol):
    def ask(self, request: Request, budget: Budget) -> list[Answer]:
        """One answer per step. After `Stopped`, the guest is gone."""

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


def too_much_data() -> Stopped:
    return Stopped("error", "returned far more data than any right answer holds")


def _malformed_reply() -> Stopped:
    return Stopped("error", "sent the grader a reply that makes no sense")


def _bounded(answer: Answer) -> Answer:
    """An honest guest has cut these short already."""
    answer.printed = answer.printed[: limits.PRINTED_CHARACTERS]
    if raised := answer.raised:
        raised.name, raised.nearest_builtin = raised.name[:80], raised.nearest_builtin[:80]
        raised.message = raised.message[: limits.MESSAGE_CHARACTERS]
        raised.frames = [(file[:1000], line) for file, line in raised.frames[: limits.FRAMES]]
    return answer


class _Ended(Exception):
    pass


class ProcessGuest:
    def __init__(self, process: Process, allowed: limits.Limits, contents: Contents) -> None:
        contents.write_into(process.scratch)
        self._process = process
        self._watchdog = Watchdog(process.pid, process.scratch, allowed)
        self._serial = 0
        self._reader = framing.Reader()
        self._exit_code: int | None = None

    def ask(self, request: Request, budget: Budget) -> list[Answer]:
        answers: list[Answer] = []
        try:
            budget.start_request()
            self._watchdog.start()
            self._send(request, budget)
            self._receive(answers, steps_in(request), budget)
            self._watchdog.check_scratch()
        except (Stopped, _Ended) as fault:
            self.close()
            stopped = fault if isinstance(fault, Stopped) else Stopped("error", self._last_words())
            if isinstance(request, Call):
                stopped.case = request.cases[min(len(answers), len(request.cases) - 1)]
            raise stopped from None
        return answers

    def close(self) -> None:
        if self._exit_code is None:
            self._exit_code = self._process.end()

    def _send(self, request: Request, budget: Budget) -> None:
        self._serial = secrets.randbits(53)  # so that no function can answer for a later one
        unsent = memoryview(framing.frame(Envelope(self._serial, request)))
        try:
            while unsent := unsent[(sent := self._process.write(unsent)) :]:
                self._watchdog.look(budget, silent=not sent)
        except ConnectionError:
            raise _Ended from None

    def _receive(self, answers: list[Answer], expected: int, budget: Budget) -> None:
        size = items = 0
        while len(answers) < expected:
            chunk = self._process.read()
            if chunk == b"":
                raise _Ended
            if chunk:
                if (size := size + len(chunk)) > limits.REPLY_BYTES:
                    raise too_much_data()
                for message in self._reader.messages_ended_by(chunk):
                    # Bounded before decoding, when each item would cost an allocation.
                    if (items := items + framing.count_items(message)) > limits.REPLY_ITEMS:
                        raise too_much_data()
                    self._accept(message, answers, budget)
            if len(answers) < expected:
                self._watchdog.look(budget, silent=chunk is None)
        if len(answers) > expected:
            raise _malformed_reply()

    def _accept(self, line: bytearray, answers: list[Answer], budget: Budget) -> None:
        try:
            reply = framing.decode(line, _decode_reply)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise _malformed_reply() from None
        # A late reply to an earlier request must not be held against this function.
        if reply.serial != self._serial:
            return
        if reply.importing:
            budget.note_import(reply.importing[:200])
        for answer in reply.answers:
            if answer.raised and answer.raised.nearest_builtin == "MemoryError":
                raise self._watchdog.out_of_memory()  # what it still holds would starve the rest
            answers.append(_bounded(answer) if answer.raised or answer.printed else answer)
        if reply.answers:
            budget.start_call()

    def _last_words(self) -> str:
        if self._exit_code is not None and self._exit_code < 0:
            return f"crashed Python ({signal.strsignal(-self._exit_code)})"
        return "ended the Python process"
