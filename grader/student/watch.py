"""Check again after every save.

It looks at the files rather than wait for events, which WSL mounts, containers' volumes and
network drives do not deliver.
"""

import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from grader import limits
from grader.course.course import CONFIG_NAME
from grader.course.exercise import PUBLIC_TESTS
from grader.course.recording import FILE_NAME as RECORDING_NAME
from grader.errors import UsageError
from grader.student.check import View, open_checker
from grader.student.work import Work
from grader.submission.files import Submission, is_clutter

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.025, 1.0
_PAUSE_PER_LOOK = 20  # keeps an idle watch to a twentieth of a processor
# The coarsest clock of a file system. Two saves within one tick may leave the same stamp.
_CLOCK_TICK = 2.0

Stamps = dict[str, tuple[int, int, int]]


def watch_work(find_work: Callable[[], Work], view: View) -> None:
    """Runs until Ctrl-C."""
    with suppress(KeyboardInterrupt):
        while True:
            _watch_until_tests_change(find_work(), view)


def _watch_until_tests_change(work: Work, view: View) -> None:
    tests = _tests_among(_stamps(work.course.folder), work.course.folder)
    last: Submission | None = None
    with open_checker(work) as checker:
        for stamps in _saves(work):
            if _tests_among(stamps, work.course.folder) != tests:
                return
            if (submission := _read(work)) != last:
                result, last = checker.check(submission), submission
                view.console.clear()
                view.show(result, work)
                view.say(
                    f"Checked at {time.strftime('%X')}. Save to check again; Ctrl-C stops.", "dim"
                )


def _read(work: Work) -> Submission:
    try:
        return work.read()
    except UsageError as fault:  # some editors move a file away while they save it
        return Submission("", problem=str(fault))


def _saves(work: Work) -> Iterator[Stamps]:
    """Yields at once, after every change, and once more when the files' clock has surely moved."""
    roots = {work.path.resolve(), work.course.folder}
    seen: Stamps | None = None
    second_look = float("inf")
    while True:
        started = time.monotonic()
        stamps = {name: it for root in roots for name, it in _stamps(root).items()}
        pause = (time.monotonic() - started) * _PAUSE_PER_LOOK
        if stamps != seen or started > second_look:
            second_look = started + _CLOCK_TICK if stamps != seen else float("inf")
            seen = stamps
            yield stamps
        else:
            time.sleep(min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE))


def _stamps(root: Path) -> Stamps:
    stamps: Stamps = {}
    pending = [str(root)]
    while pending and len(stamps) < limits.ENTRIES:
        path = pending.pop()
        with suppress(OSError):  # it has just been removed
            status = os.lstat(path)
            if not stat.S_ISDIR(status.st_mode):
                stamps[path] = status.st_mtime_ns, status.st_size, status.st_ino
            elif "pyvenv.cfg" not in (names := os.listdir(path)) or path == str(root):  # noqa: PTH208
                pending += [path + os.sep + it for it in names if not is_clutter(it)]
    return stamps


def _tests_among(stamps: Stamps, course: Path) -> Stamps:
    """The course's own files, which an update of the handout replaces."""
    prefixes = (CONFIG_NAME, RECORDING_NAME, PUBLIC_TESTS, "public_", "hints.toml")
    return {
        path: stamp
        for path, stamp in stamps.items()
        if Path(path).is_relative_to(course)
        # Tests read an exercise's data/ once, and its files are no part of the submission.
        if Path(path).name.startswith(prefixes)
        or Path(path).relative_to(course).parts[1:2] == ("data",)
    }
