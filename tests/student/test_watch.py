import json
import os
import queue
import signal
import subprocess
import sys
import threading

import pytest

from grader.student.check import open_checker
from grader.student.work import find_work
from tests.student.handouts import GRADER, HALVE, SQUARE, TOTAL, write

pytestmark = pytest.mark.slow

# The command, but with the watcher on an empty folder, or on one that it cannot watch.
WATCHING_ELSEWHERE = """
import sys, watchfiles
watch, elsewhere = watchfiles.watch, sys.argv.pop(1)
watchfiles.watch = lambda folder, **options: watch(elsewhere, **options)
from grader.cli import main
main()
"""


@pytest.mark.parametrize(
    "elsewhere", [None, "empty", "missing"], ids=["with events", "without events", "watch refused"]
)
def test_every_kind_of_save_is_noticed(handout, elsewhere):
    (handout / "empty").mkdir()
    grader = [sys.executable, "-c", WATCHING_ELSEWHERE, elsewhere] if elsewhere else GRADER
    file = handout / "exercises/scale/scale.py"
    watch = subprocess.Popen([*grader, "check", "--watch"], stdout=subprocess.PIPE, text=True)
    lines = queue.SimpleQueue()
    threading.Thread(target=lambda: [*map(lines.put, watch.stdout)], daemon=True).start()

    def wait_for(text):
        while text not in " ".join(lines.get(timeout=60).split()):
            pass

    try:
        wait_for("Write `double`")
        file.write_text(SQUARE + HALVE)
        wait_for("You squared each value.")
        # As on a file system with a coarse clock: the same size, and the same time.
        before = file.stat()
        with file.open("r+") as stream:
            stream.write(SQUARE.replace("x**2", "x* 2"))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        wait_for("scale 2 of 2 tests passed")
        write(handout, {"draft": TOTAL})
        (handout / "draft").replace(handout / "exercises/totals/totals.py")
        wait_for("2 of 2 exercises passed")
        write(handout, {"exercises/totals/data/numbers.txt": "5\n"})
        wait_for("totals 0 of 1 test passed")
        write(handout, {"exercises/totals/data/numbers.txt": "7\n"})
        wait_for("2 of 2 exercises passed")
        tests = handout / "exercises/totals/test_public.py"
        tests.write_text(tests.read_text().replace("gives(8)", "gives(99)"))
        wait_for("totals 0 of 1 test passed")
        watch.send_signal(signal.SIGINT)
        assert watch.wait(timeout=60) == 0
    finally:
        watch.kill()
        watch.wait()


def test_a_check_after_any_edit_is_as_if_afresh(handout):
    work = find_work(None, None, None, None)
    cells = [{"source": "%run tools.py"}, {"source": "def double(x):\n    return factor * x"}]
    reads = "def total(extra):\n    return extra + int(open('sum.txt').read())"
    start = {"scale/scale.ipynb": json.dumps({"cells": cells}), "totals/totals.py": reads}
    with open_checker(work) as checker, open_checker(work) as other:
        for files, score in [
            (start | {"scale/tools.py": "factor = 3", "totals/sum.txt": "0"}, 0),
            ({"scale/tools.py": "factor = 2"}, 1),
            ({"totals/sum.txt": "7"}, 2),
        ]:
            write(handout / "exercises", files)
            result = checker.check(work.read())
            assert result.score == score
        assert result == other.check(work.read())
