"""Time `grader canvas pull` and `push` against the tests' Canvas on loopback.

The server answers at once, so a real Canvas adds its own time for each request.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.markdown import duration, print_heading, print_row
from tests.canvas.loopback_canvas import TOKEN, Canvas
from tests.lms.samples import HALF, RIGHT, save
from tests.lms.test_command import COURSE


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _measure(title: str, canvas: Canvas, folder: Path, *arguments: str) -> None:
    canvas.requests.clear()
    environment = os.environ | {"CANVAS_TOKEN": TOKEN, "no_proxy": "127.0.0.1"}
    command = [sys.executable, "-m", "grader", *arguments]
    start, used = time.perf_counter(), _processor_seconds()
    subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
    times = time.perf_counter() - start, _processor_seconds() - used
    print_row(title, *map(duration, times), f"{len(canvas.requests):,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1000, help="students in the class")
    users = range(100, 100 + parser.parse_args().size)
    canvas = Canvas()
    for user in users:
        canvas.enrol(user, f"Student, Number {user}")
        canvas.submit(user, {"signs.py": RIGHT if user % 2 else HALF})
    pull, push = ("canvas", "pull", canvas.address), ("canvas", "push", canvas.address, "--yes")
    with TemporaryDirectory() as name:
        folder = save(Path(name), COURSE)
        print_heading(f"{len(users):,} students", "Time", "Processor time", "Requests")
        _measure("pull", canvas, folder, *pull)
        _measure("pull again", canvas, folder, *pull)
        _measure("batch", canvas, folder, "batch", "submissions", "--jobs", "1")
        _measure("push", canvas, folder, *push)
        _measure("push again", canvas, folder, *push)
    canvas.close()
    for user in users:
        if canvas.score(user) != (10 if user % 2 else 5) or len(canvas.reports(user)) != 1:
            sys.exit(f"User {user} has a wrong grade, or not exactly one report.")


if __name__ == "__main__":
    main()
