"""Workers on a Dask cluster. Each of its threads keeps a worker process, as a local thread does.

The course travels as bytes, so no file system is shared. A judge never runs inside Dask's own
process, which outlives the batch and would keep the course's modules.
"""

import asyncio
import logging
import sys
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Client, KilledWorker, Security
from distributed.comm.core import connect as open_comm
from msgspec.structs import replace

from grader.batch.jobs import Job, Output, Setup
from grader.batch.pool import WorkerPool
from grader.batch.regrade import grading_code
from grader.course.environment import installed_version
from grader.errors import GraderError, UsageError
from grader.limits import CONNECT_SECONDS, WORKERLESS_SECONDS

_RECOUNT_SECONDS = 1

# Used inside a Dask worker: the worker processes that it keeps for each batch.
_worker_pools: dict[str, WorkerPool] = {}


@contextmanager
def connect(address: str, setup: Setup, libraries: Sequence[str] = ()) -> Iterator["_ClusterPool"]:
    # These log a traceback for every task that a lost connection touches.
    for library in ("distributed.client", "distributed.core", "tornado.application"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    try:
        asyncio.run(_check_reachable(address))
        client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as fault:
        raise UsageError(f"Cannot reach a Dask scheduler at {address}: {fault}") from None
    batch = uuid.uuid4().hex
    with client:
        try:
            yield _ClusterPool(client, batch, setup, libraries)
        finally:
            with suppress(Exception):  # without a scheduler, the workers end once they are idle
                client.run(_close_pool, batch, on_error="ignore")


async def _check_reachable(address: str) -> None:
    """Connect once without a `Client`, which on failure delays the exit and prints a traceback."""
    security = Security().get_connection_args("client")  # type: ignore[no-untyped-call]
    # Dask's own limit ends once something accepts the connection, even if it never speaks.
    try:
        comm = await asyncio.wait_for(open_comm(address, **security), CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except TimeoutError:
        raise OSError(f"no answer within {CONNECT_SECONDS} seconds.") from None
    await comm.close()


class _ClusterPool:
    def __init__(self, client: Any, batch: str, setup: Setup, libraries: Sequence[str]) -> None:
        self._client = client
        self._batch = batch
        self._software = _software(libraries)
        # As a task's result it goes to each worker once, and is made again if its holder dies.
        self._setup = client.submit(_identity, setup, key=f"course-{batch}")
        self._executor = client.get_executor(pure=False)
        self._finished: SimpleQueue[tuple[list[Job], Future[list[Output]]]] = SimpleQueue()
        self._counted = self._had_workers = time.monotonic()
        self._count_threads()

    def submit(self, jobs: list[Job]) -> None:
        self._start(jobs).add_done_callback(lambda done: self._finished.put((jobs, done)))

    def next_finished(self) -> list[Output]:
        while True:
            if time.monotonic() - self._counted > _RECOUNT_SECONDS:
                self._count_threads()
            with suppress(Empty):
                return self._outputs(*self._finished.get(timeout=_RECOUNT_SECONDS))

    def _start(self, jobs: list[Job]) -> Future[list[Output]]:
        task = partial(_grade, self._batch, self._software, jobs)
        try:
            future: Future[list[Output]] = self._executor.submit(task, self._setup)
        except Exception as fault:
            raise _cluster_error(fault) from None
        return future

    def _outputs(self, jobs: list[Job], future: Future[list[Output]]) -> list[Output]:
        while not wait([future], _RECOUNT_SECONDS).done:
            self._count_threads()
        try:
            return future.result()
        except (UsageError, GraderError):
            raise
        except Exception as fault:
            if jobs[0].fault or not isinstance(fault, KilledWorker):
                raise _cluster_error(fault) from None
            # The task has killed several of Dask's workers. Split a bundle to find the job that
            # is to blame, and give a single job a grader error.
            retries = (
                [[job] for job in jobs] if jobs[1:] else [[replace(jobs[0], fault=str(fault))]]
            )
        return [
            output for bundle in retries for output in self._outputs(bundle, self._start(bundle))
        ]

    def _count_threads(self) -> None:
        """Workers may come and go while the batch runs."""
        try:
            threads = sum(self._client.nthreads().values())
        except Exception as fault:
            raise _cluster_error(fault) from None
        self._counted = time.monotonic()
        self.workers: int = max(threads, 1)
        if threads:
            self._had_workers = self._counted
        elif self._counted - self._had_workers > WORKERLESS_SECONDS:
            raise GraderError(
                f"The cluster has had no worker for {WORKERLESS_SECONDS} seconds. "
                "Start one with `dask worker ADDRESS`, then run this again to resume."
            )


def _cluster_error(fault: BaseException) -> GraderError:
    return GraderError(
        f"The cluster failed: {fault!r}. Check that its scheduler runs and that every machine "
        "has 'rectify-grader[cluster]' installed, then run this again to resume."
    )


def _software(libraries: Iterable[str]) -> dict[str, str]:
    """The versions that must be equal on every machine, or results could differ."""
    names = ("numpy", "pytest", *libraries)
    return {name: installed_version(name) or "none" for name in names} | {
        "the grader": grading_code()[:8],
        "Python": f"{sys.version_info.major}.{sys.version_info.minor}",
    }


def _identity(setup: Setup) -> Setup:
    return setup


def _grade(batch: str, software: dict[str, str], jobs: list[Job], setup: Setup) -> list[Output]:
    if batch not in _worker_pools:
        for name, here in _software(software).items():
            if here != software[name]:
                raise UsageError(
                    f"A worker of the cluster has version {here} of {name}, and this machine has "
                    f"{software[name]}. Install the same on both, or grades could differ."
                )
        _worker_pools.setdefault(batch, WorkerPool(setup))
    return _worker_pools[batch].run(jobs)


def _close_pool(batch: str) -> None:
    if worker_pool := _worker_pools.pop(batch, None):
        worker_pool.close()
