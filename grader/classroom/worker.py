"""The program that a worker process runs: jobs come in on one pipe and outputs leave on another."""

import _thread
import gc
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import BinaryIO

from grader.classroom.desk import Desk
from grader.classroom.jobs import Job, Output, Setup
from grader.errors import GraderError, UsageError
from grader.helpers import take_pipes
from grader.limits import WORKER_IDLE_SECONDS

_GRACE_SECONDS = 0.5
_TIDYING_SECONDS = 3
_OBJECTS_PER_COLLECTION = 50_000


def main() -> None:
    requests, replies = take_pipes()
    setup: Setup = pickle.load(requests)
    jobs: SimpleQueue[list[Job] | None] = SimpleQueue()
    threading.Thread(target=_receive, args=(requests, jobs), daemon=True).start()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    # Between two bundles little is alive, so that is the cheapest time to look for garbage.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    with suppress(Empty, BrokenPipeError, KeyboardInterrupt), Desk(setup) as desk:
        while bundle := jobs.get(timeout=WORKER_IDLE_SECONDS):
            pickle.dump(_reply(desk, bundle), replies)
            replies.flush()
            gc.collect(1)


def _receive(requests: BinaryIO, jobs: SimpleQueue[list[Job] | None]) -> None:
    """The pipe closes however the batch ends, even by a kill, and that ends this process."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            jobs.put(pickle.load(requests))
    jobs.put(None)
    time.sleep(_GRACE_SECONDS)
    _thread.interrupt_main()
    time.sleep(_TIDYING_SECONDS)
    os._exit(1)


def _reply(desk: Desk, jobs: list[Job]) -> list[Output] | UsageError | GraderError:
    try:
        return desk.work(jobs)
    except (UsageError, GraderError) as fault:
        return fault
    except Exception:
        return GraderError(traceback.format_exc())


if __name__ == "__main__":
    main()
    sys.stderr.flush()
    os._exit(0)  # unloading numpy and pytest would keep the batch waiting
