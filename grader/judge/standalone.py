"""Tests under plain pytest: `solutions/` tests the references, `exercises/` a student's work."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from grader.course.exercise import Exercise
from grader.course.model import load_course
from grader.errors import GraderError, UsageError
from grader.judge.attempt import Attempt
from grader.judge.bench import Bench
from grader.judge.sitting import Sitting
from grader.judge.suite import Test
from grader.sandbox.hosts import Host, open_host
from grader.sandbox.protocol import Settings
from grader.submission.files import read_submission
from grader.submission.source import Source
from grader.submission.workspace import Workspace

_HOSTS = pytest.StashKey[dict[Path, Host]]()


@contextmanager
def attempt_for(item: pytest.Function) -> Iterator[Attempt]:
    try:
        bench = _bench(item)
        sitting = bench.key.reference() if bench.exercise.has_reference else _students(bench)
    except (UsageError, GraderError) as fault:
        raise pytest.fail.Exception(str(fault), pytrace=False) from None
    with closing(sitting):
        try:
            attempt = bench.attempt(sitting, item, Test.of(item))
            yield attempt
        finally:
            bench.key.rest()


def _bench(item: pytest.Item) -> Bench:
    folder = item.path.parent
    course = load_course(folder.parent)
    hosts = item.config.stash.setdefault(_HOSTS, {})
    if course.folder not in hosts:
        settings = Settings(course.config.libraries, course.config.limits)
        host = hosts[course.folder] = open_host(settings, confined=None)
        item.config.add_cleanup(host.close)
    exercise = Exercise(folder.name, folder, course.is_full)
    return Bench(course, exercise, hosts[course.folder], course.seed)


def _students(bench: Bench) -> Sitting:
    """Where several files have work in them, the one that was saved last."""
    exercise = bench.exercise
    workspace = Workspace(read_submission(exercise.folder, "").files)
    sources = workspace.candidates(exercise.id, exercise.outline.members)
    newest = max(
        (it for it in sources if it.cells),
        key=lambda it: (exercise.folder / it.cells[0].file).stat().st_mtime,
        default=None,
    )
    return bench.seat(workspace, newest or Source(exercise.module.name))
