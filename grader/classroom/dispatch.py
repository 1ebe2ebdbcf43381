"""Hand a class's jobs to a pool, a few at a time."""

import time
from collections.abc import Iterable, Iterator

from grader import limits
from grader.classroom.jobs import Job, Output, Pool
from grader.classroom.regrading import Case

# A message costs less per job if it carries several, but a slow job holds up the others in it.
_BUNDLE_SECONDS = 0.15
_BUNDLE_JOBS = 16
_BUNDLE_BYTES = limits.MB
_BUNDLES_PER_WORKER = 2


def work_through(cases: Iterable[Case], pool: Pool) -> Iterator[tuple[Case, Output | None]]:
    """In the order of finishing. A case that needs no job has no output."""
    running = _Running(pool)
    bundle: list[Case] = []
    for case in cases:
        if case.job is None:
            yield case, None
            continue
        bundle.append(case)
        if len(bundle) >= running.bundle_size or sum(map(_bytes, bundle)) > _BUNDLE_BYTES:
            running.add(bundle)
            bundle = []
        while running.is_full:
            yield from running.collect()
    for case in bundle:  # the last ones spread out
        running.add([case])
    while running.bundles:
        yield from running.collect()


class _Running:
    def __init__(self, pool: Pool) -> None:
        self.bundles = 0
        self._pool = pool
        self._cases: dict[str, Case] = {}
        self._bytes = 0
        self._done = 0
        self._first_done = 0.0

    @property
    def bundle_size(self) -> int:
        """One, until the workers have shown how fast they are."""
        workers = self._pool.workers
        if self._done < 4 * workers:
            return 1
        pace = self._done / workers / max(time.monotonic() - self._first_done, 1e-3)
        return min(int(pace * _BUNDLE_SECONDS), self._done // (2 * workers), _BUNDLE_JOBS)

    @property
    def is_full(self) -> bool:
        most = _BUNDLES_PER_WORKER * self._pool.workers
        return self.bundles >= most or self._bytes > limits.BYTES_IN_FLIGHT

    def add(self, bundle: list[Case]) -> None:
        self._cases |= {case.entry.student: case for case in bundle}
        self._bytes += sum(map(_bytes, bundle))
        self.bundles += 1
        self._pool.submit(list(map(_job, bundle)))

    def collect(self) -> Iterator[tuple[Case, Output]]:
        outputs = self._pool.next_finished()
        self._first_done = self._first_done or time.monotonic()
        self._done += len(outputs)
        self.bundles -= 1
        for output in outputs:
            case = self._cases.pop(output.student)
            self._bytes -= _bytes(case)
            yield case, output


def _job(case: Case) -> Job:
    assert case.job
    return case.job


def _bytes(case: Case) -> int:
    submission = _job(case).submission
    return sum(map(len, (*submission.files.values(), *submission.data.values())))
