import os
import queue
import signal
import subprocess
import threading

from studentkit import DOUBLE, GRADER, HALVE, SQUARE, TOTAL, handout, repository, write

from grader.judge import marking
from grader.student.checker import open_checker
from grader.student.work import find_work


def test_every_kind_of_save_is_noticed(handout):
    file = handout / "exercises/scale/scale.py"
    watch = subprocess.Popen([*GRADER, "check", "--watch"], stdout=subprocess.PIPE, text=True)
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
        tests = handout / "exercises/totals/test_public.py"
        tests.write_text(tests.read_text().replace("gives(8)", "gives(99)"))
        wait_for("totals 0 of 1 test passed")
        watch.send_signal(signal.SIGINT)
        assert watch.wait(timeout=60) == 0
    finally:
        watch.kill()
        watch.wait()


def test_only_what_changed_is_graded_again_and_as_if_afresh(handout, monkeypatch):
    marked, mark = [], marking.mark
    monkeypatch.setattr(
        marking, "mark", lambda it, files: marked.append(it.exercise.id) or mark(it, files)
    )
    work = find_work(None, None, None, None)
    uses_helper = "from tools import (\n    factor,\n)\ndef double(x):\n    return factor * x\n"
    both = ["scale", "totals"]
    with open_checker(work) as checker, open_checker(work) as other:
        for files, expected, score in [
            ({"tools.py": "factor = 3", "notes.py": "# nothing"}, both, 0),
            ({"scale/scale.py": uses_helper}, ["scale"], 0),
            ({"totals/totals.py": TOTAL}, ["totals"], 1),
            ({"notes.py": "# still nothing"}, [], 1),
            ({"tools.py": "factor = 2"}, both, 2),
            ({"notes.py": DOUBLE + HALVE}, ["scale"], 3),
            ({"notes.py": "# gone"}, ["scale"], 2),
        ]:
            write(handout / "exercises", files)
            marked.clear()
            result = checker.check(work.read())
            assert (marked, result.score) == (expected, score)
        assert result == other.check(work.read())
