"""`grader check --watch`: check again after every save."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import watchfiles

from grader.course.course import CONFIG_NAME
from grader.course.exercise import PUBLIC_TESTS
from grader.course.recording import FILE_NAME as RECORDING_NAME
from grader.errors import UsageError
from grader.student.check import View, open_checker
from grader.student.work import Work
from grader.submission.files import Submission, is_clutter

# An editor may take several steps to save. It is done after this long without an event.
_QUIET_MS = 5
# WSL mounts, containers' volumes and network drives deliver no events, so the work is also read
# this often. The polling of `watchfiles` is no substitute: it misses a second save in one second.
_REREAD_MS = 250
# What the judge reads only once, as patterns in the course's folder.
_TEST_FILES = (
    CONFIG_NAME,
    "public_*",
    *(
        f"*/{name}"
        for name in (PUBLIC_TESTS, RECORDING_NAME, "hints.toml", "public_*", "data/**/*")
    ),
)


def watch_work(find_work: Callable[[], Work], view: View) -> None:
    """Runs until Ctrl-C. When the tests change, as in an updated handout, it starts a new judge."""
    with suppress(KeyboardInterrupt):
        while True:
            _watch_until_tests_change(find_work(), view)


def _watch_until_tests_change(work: Work, view: View) -> None:
    tests = _test_file_stats(work.course.folder)
    checked: Submission | None = None
    with open_checker(work) as checker:
        for _ in _possible_saves(work):
            if _test_file_stats(work.course.folder) != tests:
                return
            if (submission := _read(work)) != checked:
                result, checked = checker.check(submission), submission
                view.console.clear()
                view.show(result, work)
                view.say(
                    f"Checked at {time.strftime('%X')}. Save to check again; Ctrl-C stops.", "dim"
                )


def _possible_saves(work: Work) -> Iterator[object]:
    """Yields at once, after every event in the work's folder, and every `_REREAD_MS` without."""
    yield None
    # The system may refuse to watch, as when editors have used up its limit on watched folders.
    with suppress(OSError, RuntimeError):
        yield from watchfiles.watch(
            work.folder,
            recursive=work.path.is_dir(),
            watch_filter=None,  # a stream of ignored events would keep the timeout from coming
            step=_QUIET_MS,
            debounce=_REREAD_MS,
            rust_timeout=_REREAD_MS,
            yield_on_timeout=True,
            force_polling=False,
        )
    while True:
        time.sleep(_REREAD_MS / 1000)
        yield None


def _read(work: Work) -> Submission:
    try:
        return work.read()
    except UsageError as error:  # some editors move a file away while they save it
        return Submission("", problem=str(error))


def _test_file_stats(course: Path) -> dict[Path, tuple[int, int, int]]:
    stats = {}
    for path in (path for pattern in _TEST_FILES for path in course.glob(pattern)):
        with suppress(OSError):  # it has just been removed
            if path.is_file() and not is_clutter(path.name):
                status = path.stat()
                stats[path] = status.st_mtime_ns, status.st_size, status.st_ino
    return stats
