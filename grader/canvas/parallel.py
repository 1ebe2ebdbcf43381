"""Make requests for many students, a few at a time. One student's failure costs no other."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from grader.batch.console import progress_bar
from grader.canvas.transport import CanvasError, Refused

T = TypeVar("T")

# Canvas charges each open request against the rate limit.
_THREADS = 4
_FAILURES_IN_A_ROW = 8


def failures(work: Callable[[T], None], items: Sequence[T]) -> Iterator[tuple[T, CanvasError]]:
    """Do the work on each item, and give those for which it failed."""
    pool, in_a_row = ThreadPoolExecutor(_THREADS), 0
    try:
        with progress_bar(len(items), "Working") as advance:
            for item, future in [(item, pool.submit(work, item)) for item in items]:
                try:
                    future.result()
                    in_a_row = 0
                except Refused as fault:
                    yield item, fault
                except CanvasError as fault:
                    if (in_a_row := in_a_row + 1) == _FAILURES_IN_A_ROW:
                        raise CanvasError(f"{fault} The same command resumes later.") from None
                    yield item, fault
                advance()
    finally:
        pool.shutdown(cancel_futures=True)
