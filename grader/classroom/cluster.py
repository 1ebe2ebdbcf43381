"""Workers on a Dask cluster. Each of its threads keeps a worker process, as a local thread does.

The course travels as bytes, so no file system is shared. A judge never runs inside Dask's own
process, which outlives the batch and would keep the course's modules.
"""

import asyncio
import sys
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from importlib.metadata import version
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Client, KilledWorker, Security
from distributed.comm.core import connect as open_comm
from msgspec.structs import replace

from grader.classroom.basis import grading_code
from grader.classroom.crew import Crew
from grader.classroom.jobs import Job, Output, Setup
from grader.errors import GraderError, UsageError
from grader.limits import CONNECT_SECONDS, WORKERLESS_SECONDS

_RECOUNT_SECONDS = 1

# On a cluster's worker, by batch.
_crews: dict[str, Crew] = {}


@contextmanager
def connect(address: str, setup: Setup) -> Iterator["ClusterPool"]:
    try:
        asyncio.run(_knock(address))
        client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as fault:
        raise UsageError(f"Cannot reach a Dask scheduler at {address}: {fault}") from None
    batch = uuid.uuid4().hex
    with client:
        try:
            yield ClusterPool(client, batch, setup)
        finally:
            with suppress(Exception):  # without a scheduler, the workers end once they are idle
                client.run(_disband, batch, on_error="ignore")


async def _knock(address: str) -> None:
    """A `Client` that failed to connect would hold up the exit, and then print a traceback."""
    security = Security().get_connection_args("client")  # type: ignore[no-untyped-call]
    await (await open_comm(address, CONNECT_SECONDS, **security)).close()  # type: ignore[no-untyped-call]


class ClusterPool:
    def __init__(self, client: Any, batch: str, setup: Setup) -> None:
        self._client = client
        self._batch = batch
        self._software = _software()
        # As a task's result it goes to each worker once, and is made again if its holder dies.
        self._setup = client.submit(_hold, setup, key=f"course-{batch}")
        self._executor = client.get_executor(pure=False)
        self._finished: SimpleQueue[tuple[Job, Future[Output]]] = SimpleQueue()
        self._counted = self._staffed = time.monotonic()
        self._count_threads()

    def submit(self, job: Job) -> None:
        future = self._executor.submit(_grade, self._batch, self._setup, self._software, job)
        future.add_done_callback(lambda done: self._finished.put((job, done)))

    def next_finished(self) -> Output:
        while True:
            if time.monotonic() - self._counted > _RECOUNT_SECONDS:
                self._count_threads()
            with suppress(Empty):
                job, future = self._finished.get(timeout=_RECOUNT_SECONDS)
                if output := self._output(job, future):
                    return output

    def _output(self, job: Job, future: Future[Output]) -> Output | None:
        try:
            return future.result()
        except (UsageError, GraderError):
            raise
        except Exception as fault:
            if job.fault or not isinstance(fault, KilledWorker):
                raise _lost(fault) from None
            # Dask has already tried it on several workers.
            self.submit(replace(job, fault=str(fault)))
            return None

    def _count_threads(self) -> None:
        """Workers may come and go while the batch runs."""
        try:
            threads = sum(self._client.nthreads().values())
        except Exception as fault:
            raise _lost(fault) from None
        self._counted = time.monotonic()
        self.capacity = 4 * max(threads, 1)
        if threads:
            self._staffed = self._counted
        elif self._counted - self._staffed > WORKERLESS_SECONDS:
            raise GraderError(
                f"The cluster has had no worker for {WORKERLESS_SECONDS} seconds. "
                "Start one with `dask worker ADDRESS`, then run this again to resume."
            )


def _lost(fault: BaseException) -> GraderError:
    return GraderError(
        f"The cluster failed: {fault!r}. Check that its scheduler runs and that every machine "
        "has 'rectify-grader[cluster]' installed, then run this again to resume."
    )


def _software() -> dict[str, str]:
    """What must be the same on every machine for the results to be."""
    return {
        "the grader": grading_code()[:8],
        "Python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "numpy": version("numpy"),
        "pytest": version("pytest"),
    }


def _hold(setup: Setup) -> Setup:
    return setup


def _grade(batch: str, setup: Setup, software: dict[str, str], job: Job) -> Output:
    if batch not in _crews:
        for name, here in _software().items():
            if here != software[name]:
                raise UsageError(
                    f"A worker of the cluster has version {here} of {name}, and this machine has "
                    f"{software[name]}. Install the same on both, or grades could differ."
                )
        _crews.setdefault(batch, Crew(setup))
    return _crews[batch].run(job)


def _disband(batch: str) -> None:
    if crew := _crews.pop(batch, None):
        crew.close()
