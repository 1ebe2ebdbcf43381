"""Time, memory and caps for everything that the benchmark starts."""

import ctypes
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import psutil

MB = 1024 * 1024
PR_SET_CHILD_SUBREAPER = 36
SAMPLE_SECONDS = 0.1


@dataclass
class Usage:
    seconds: float = 0.0
    peak_mb: float = 0.0
    # For each sample, the most that any one process held open.
    descriptors: list[int] = field(default_factory=list)
    # The cap that ended the run, in words.
    exceeded: str = ""


def adopt_orphans() -> None:
    """Keep every process that we start among our descendants, even once its parent is gone."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def descendants() -> list[psutil.Process]:
    living = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


def end_descendants() -> None:
    while living := descendants():
        for process in living:
            with suppress(psutil.NoSuchProcess):
                process.kill()


@contextmanager
def measured(max_seconds: float, max_mb: float | None = None) -> Iterator[Usage]:
    """Time the block, and end all of our descendants if it passes a cap.

    Sampling takes processor time, so memory and descriptors are only watched given `max_mb`.
    """
    usage, done = Usage(), threading.Event()

    def watch() -> None:
        while not done.wait(SAMPLE_SECONDS):
            if max_mb is not None and not usage.exceeded:
                _sample(usage)
                if usage.peak_mb > max_mb:
                    usage.exceeded = f"over {max_mb:,.0f} MB"
            if not usage.exceeded and time.perf_counter() - start > max_seconds:
                usage.exceeded = f"over {max_seconds:g} s"
            if usage.exceeded:
                end_descendants()

    watcher = threading.Thread(target=watch)
    start = time.perf_counter()
    watcher.start()
    try:
        yield usage
    finally:
        usage.seconds = time.perf_counter() - start
        done.set()
        watcher.join()


def _sample(usage: Usage) -> None:
    memory = descriptors = 0
    for process in descendants():
        # A process may end midway, and one that hides its memory can only be read by root.
        with suppress(psutil.Error):
            # The proportional size counts the pages that forks share only once.
            memory += process.memory_full_info().pss
            descriptors = max(descriptors, process.num_fds())
    usage.peak_mb = max(usage.peak_mb, memory / MB)
    usage.descriptors.append(descriptors)
