"""Hand a class's jobs to worker processes, and replace any worker that dies."""

import math
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Self

from msgspec.structs import replace

from grader import limits
from grader.batch.jobs import Job, Output, Pool, Setup
from grader.batch.regrade import StudentJob
from grader.errors import GraderError, UsageError
from grader.sandbox import HUGE_BUFFERS, ONE_THREAD

# Jobs go to a worker in bundles, which saves about a tenth of a batch's processor time. A slow job
# holds up the rest of its bundle, so a bundle holds only what a worker does in this long.
_BUNDLE_SECONDS = 0.15
_BUNDLE_JOBS = 16
_BUNDLE_BYTES = limits.MB
_BUNDLES_PER_WORKER = 2
_Reply = list[Output] | UsageError | GraderError


def work_through(
    student_jobs: Iterable[StudentJob], pool: Pool
) -> Iterator[tuple[StudentJob, Output | None]]:
    """Run the jobs in bundles, and yield each as it finishes. A student with no job gets None."""
    in_flight = _InFlight(pool)
    bundle: list[StudentJob] = []
    for student_job in student_jobs:
        if student_job.job is None:
            yield student_job, None
            continue
        bundle.append(student_job)
        if len(bundle) >= in_flight.bundle_size or sum(map(_bytes, bundle)) > _BUNDLE_BYTES:
            in_flight.add(bundle)
            bundle = []
        while in_flight.is_full:
            yield from in_flight.collect()
    for student_job in bundle:  # singly, so that all workers share the last jobs
        in_flight.add([student_job])
    while in_flight.bundles:
        yield from in_flight.collect()


class _InFlight:
    """The bundles that were submitted and not yet collected. Keeps their number and size low."""

    def __init__(self, pool: Pool) -> None:
        self.bundles = 0
        self._pool = pool
        self._student_jobs: dict[str, StudentJob] = {}
        self._bytes = 0
        self._done = 0
        self._first_done = 0.0

    @property
    def bundle_size(self) -> int:
        """One job at first, then as many as the workers' pace so far allows."""
        workers = self._pool.workers
        if self._done < 4 * workers:
            return 1
        pace = self._done / workers / max(time.monotonic() - self._first_done, 1e-3)
        return min(int(pace * _BUNDLE_SECONDS), self._done // (2 * workers), _BUNDLE_JOBS)

    @property
    def is_full(self) -> bool:
        most = _BUNDLES_PER_WORKER * self._pool.workers
        return self.bundles >= most or self._bytes > limits.BYTES_IN_FLIGHT

    def add(self, bundle: list[StudentJob]) -> None:
        self._student_jobs |= {student_job.entry.student: student_job for student_job in bundle}
        self._bytes += sum(map(_bytes, bundle))
        self.bundles += 1
        self._pool.submit(list(map(_job, bundle)))

    def collect(self) -> Iterator[tuple[StudentJob, Output]]:
        outputs = self._pool.next_finished()
        self._first_done = self._first_done or time.monotonic()
        self._done += len(outputs)
        self.bundles -= 1
        for output in outputs:
            student_job = self._student_jobs.pop(output.student)
            self._bytes -= _bytes(student_job)
            yield student_job, output


def _job(student_job: StudentJob) -> Job:
    assert student_job.job
    return student_job.job


def _bytes(student_job: StudentJob) -> int:
    submission = _job(student_job).submission
    return sum(map(len, (*submission.files.values(), *submission.data.values())))


class _Worker:
    def __init__(self, setup: Setup, core: int | None) -> None:
        self.core = core
        self._unsent = pickle.dumps(setup)
        self._process = subprocess.Popen(
            # -P keeps the working folder, which may be a submission, off the import path.
            [sys.executable, "-P", "-m", "grader.batch.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Every worker must walk a test's set in the same order.
            env=os.environ | HUGE_BUFFERS | ONE_THREAD | {"PYTHONHASHSEED": "0"},
            # Ctrl-C must not reach a guest, whose death would be stored as the student's fault.
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        if core is not None and sys.platform == "linux":
            with suppress(OSError):
                os.sched_setaffinity(self._process.pid, {core})

    def request(self, jobs: list[Job]) -> _Reply:
        try:
            self._requests.write(self._unsent + pickle.dumps(jobs))
            self._requests.flush()
            self._unsent = b""
            reply: _Reply = pickle.load(self._replies)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self.stop()
            return GraderError(f"The worker process ended with status {self._process.wait()}.")
        return reply

    def stop(self) -> None:
        with suppress(OSError):
            self._requests.close()

    def wait(self) -> None:
        self._process.wait()
        self._replies.close()


class WorkerPool:
    """Starts a worker whenever a job finds none idle, so there is one per calling thread."""

    def __init__(self, setup: Setup, cores: Sequence[int] = ()) -> None:
        self._setup = setup
        self._free_cores: list[int | None] = list(cores)
        self._workers: set[_Worker] = set()
        self._idle: list[_Worker] = []
        self._lock = threading.Lock()
        self._closed = False

    def run(self, jobs: list[Job]) -> list[Output]:
        """If a bundle fails, its jobs run one by one, to find the job that is to blame."""
        if len(jobs) > 1 and isinstance(reply := self._request(jobs), list):
            return reply
        return [self._run_alone(job) for job in jobs]

    def _run_alone(self, job: Job) -> Output:
        """Try a job several times, and then give it a grader error."""
        for _ in range(limits.WORKER_ATTEMPTS):
            if isinstance(reply := self._request([job]), list):
                return reply[0]
        # The error is for the stale exercises. If even that cannot be rendered, it is for all.
        failed = replace(job, fault=str(reply))
        for fallback in (failed, replace(failed, stale=self._setup.exercises, stored=b"")):
            if isinstance(reply := self._request([fallback]), list):
                return reply[0]
        raise GraderError(f"Workers keep failing, whatever they grade. {reply}")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            workers = list(self._workers)
        for worker in workers:
            worker.stop()
        for worker in workers:
            worker.wait()

    def _request(self, jobs: list[Job]) -> list[Output] | GraderError:
        worker = self._acquire()
        reply = worker.request(jobs)
        if isinstance(reply, list):
            self._idle.append(worker)
            return reply
        self._discard(worker)
        if isinstance(reply, UsageError):
            raise reply
        return reply

    def _acquire(self) -> _Worker:
        with self._lock:
            if self._closed:
                raise GraderError("The batch has ended.")
            if self._idle:
                return self._idle.pop()
            worker = _Worker(self._setup, self._free_cores.pop() if self._free_cores else None)
            self._workers.add(worker)
            return worker

    def _discard(self, worker: _Worker) -> None:
        worker.stop()
        worker.wait()
        with self._lock:
            self._workers.remove(worker)
            self._free_cores.append(worker.core)


class LocalPool:
    """Workers on this machine, each driven by a thread."""

    def __init__(self, setup: Setup, size: int | None) -> None:
        cores = _cores()
        size = size or min(len(cores), _container_cores())
        # A worker and its guest take turns, which is fastest on one core, so pin each worker. A
        # batch that leaves cores free does not pin, or two such batches would pick the same ones.
        self._worker_pool = WorkerPool(setup, cores if size == len(cores) else ())
        self._threads = ThreadPoolExecutor(size)
        self._finished: SimpleQueue[Future[list[Output]]] = SimpleQueue()
        self.workers = size

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._worker_pool.close()
        self._threads.shutdown(cancel_futures=True)

    def submit(self, jobs: list[Job]) -> None:
        self._threads.submit(self._worker_pool.run, jobs).add_done_callback(self._finished.put)

    def next_finished(self) -> list[Output]:
        return self._finished.get().result()


def _cores() -> Sequence[int]:
    if sys.platform == "linux":
        return sorted(os.sched_getaffinity(0))
    return range(os.cpu_count() or 1)


def _container_cores() -> int:
    """How many cores the cgroup's quota allows. A container sees more than it may use."""
    try:
        allowed, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
    except (OSError, ValueError):
        return sys.maxsize
    return math.ceil(allowed / period)
