"""Bound the judge's own work on a student's results, as in `for _ in range(result)`."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from grader import limits


class Overtime(BaseException):
    """No `Exception`, so that a test's own `except` does not swallow it."""


def _ring(*_: object) -> None:
    raise Overtime(f"The test computed for over {limits.TEST_SECONDS:g} s on this result.")


@cache
def _listen() -> None:
    signal.signal(signal.SIGVTALRM, _ring)


@contextmanager
def bounded() -> Iterator[None]:
    """Counts processor time only. Where there is no such timer, the code is the user's own."""
    if (
        not hasattr(signal, "setitimer")
        or threading.current_thread() is not threading.main_thread()
    ):
        yield
        return
    _listen()
    # It rings again, since a test goes on after a subtest has failed.
    signal.setitimer(signal.ITIMER_VIRTUAL, limits.TEST_SECONDS, limits.TEST_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
