"""Hold a call in this very process to its time limit."""

import signal
import sys
import threading
from types import FrameType
from typing import Any, Self

from grader.errors import UsageError
from grader.sandbox.runtime import Runtime
from grader.sandbox.watchdog import TICK, Budget, Stopped

_CALLER = Runtime._attempt.__code__


class _Rung(BaseException):
    pass


class Alarm:
    """Interrupts as Ctrl-C does, which every system has and which also ends a `sleep`."""

    def __init__(self, budget: Budget) -> None:
        if threading.current_thread() is not threading.main_thread():
            raise UsageError("Run the check in the notebook itself, not in a thread or subshell.")
        self._budget = budget
        self._reason: BaseException | None = None
        self._is_over = threading.Event()
        self._clock = threading.Thread(target=self._keep_time, daemon=True)

    def __enter__(self) -> Self:
        self._tracer = sys.gettrace()
        self._handler = signal.signal(signal.SIGINT, self._ring)
        self._clock.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_over.set()
        self._clock.join()
        signal.signal(signal.SIGINT, self._handler)
        sys.settrace(self._tracer)
        self.raise_if_rung()

    def raise_if_rung(self) -> None:
        if self._reason:
            raise self._reason from None

    def _keep_time(self) -> None:
        while not self._is_over.wait(TICK):
            try:
                self._budget.charge(TICK)
            except Stopped as stopped:
                self._reason = self._reason or stopped
            if self._reason and hasattr(signal, "pthread_kill"):
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
            elif self._reason:
                signal.raise_signal(signal.SIGINT)

    def _ring(self, number: int, frame: FrameType | None) -> None:
        self._reason = self._reason or KeyboardInterrupt()
        called = []
        while frame and frame.f_code is not _CALLER:
            called.append(frame)
            frame = frame.f_back
        if frame and called:
            # A bare `except` in a loop would swallow the alarm, so its first line raises again.
            sys.settrace(lambda *event: None)
            for each in called:
                each.f_trace = _raise_again
            raise _Rung


def _raise_again(frame: FrameType, event: str, argument: object) -> Any:
    if event == "line":
        raise _Rung
    return _raise_again
