import json
import shutil
import subprocess
import sys
import webbrowser

import pytest

from grader.course.course import load_course
from grader.student.work import exercises_in
from tests.student.handouts import DOUBLE, HALVE, SQUARE, TOTAL, write


def test_progress_and_the_next_thing_from_anywhere_in_the_handout(handout, run, monkeypatch):
    write(handout, {"exercises/scale/scale.py": SQUARE + HALVE})
    monkeypatch.chdir(handout / "exercises/totals/data")
    ran = run("check")
    assert ran.status == 1
    assert "scale 1 of 2 tests passed" in ran.text
    assert "totals not attempted" in ran.text
    assert "Next: Scaling" in ran.text
    assert "You squared each value." in ran.text
    assert "2 hidden tests remain" in ran.text


def test_a_selection_decides_what_counts(handout, run):
    write(handout, {"exercises/scale/scale.py": DOUBLE + HALVE})
    assert run("check", "-a", "first").status == 0
    assert run("check", "exercises/scale/scale.py", "-e", "totals").status == 1


def test_one_right_file_passes_and_one_without_work_does_not(handout, run):
    write(handout, {"homework.py": DOUBLE + HALVE, "other.py": "from math import *\n"})
    right = run("check", "homework.py")
    assert right.status == 0
    assert "Totals" not in right.text
    assert run("check", "exercises/scale/scale.ipynb").status == 1
    other = run("check", "other.py")
    assert other.status == 1


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"hw.py": DOUBLE}, ["scale"]),
        ({"hw.py": DOUBLE + HALVE + TOTAL}, ["scale", "totals"]),
        ({"hw.py": "def Total(extra):\n    return 8\n"}, ["totals"]),
        ({"hw.py": "def total(extra:\n    return 8\n"}, ["totals"]),
        ({"hw.py": "from math import *\n" + TOTAL}, ["totals"]),
        ({"hw.py": DOUBLE + "def total(extra):\n    return double(3.5) + extra\n"}, ["totals"]),
        ({"hw.py": TOTAL, "Copy of scale (2).py": ""}, ["scale", "totals"]),
        ({"hw.py": "print(1)"}, []),
    ],
    ids=["one", "both", "misspelt", "broken", "star import", "helper", "file name", "none"],
)
def test_which_exercises_files_hold(repository, files, expected):
    course = load_course(repository / "exercises")
    found = exercises_in({name: text.encode() for name, text in files.items()}, course)
    assert [exercise.id for exercise in found] == expected


def test_unusable_input_is_status_2_with_its_cause(handout, run):
    write(handout, {"scale.ipynb": "<!DOCTYPE html><html></html>"})
    for arguments, cause in [
        (["scale.ipynb"], "web page"),
        (["totals"], "-e totals"),
        (["-e", "scael"], "Did you mean `scale`?"),
    ]:
        ran = run("check", *arguments)
        assert (ran.status, cause in ran.text) == (2, True), ran.text


def test_a_grader_error_is_explained_and_is_no_zero(handout, run):
    write(handout, {"exercises/totals/totals.py": TOTAL})
    write(handout, {"exercises/totals/test_public.py": "import no_such_library"})
    ran = run("check", "-e", "totals")
    assert ran.status == 3
    assert "No module named 'no_such_library'" in ran.text
    assert "totals/test_public.py, restore it" in ran.text
    assert "not scored" in ran.text


def test_a_full_course_neither_shows_secrets_nor_stands_in_for_the_work(
    repository, handout, run, tmp_path
):
    shutil.copytree(repository / "solutions", handout / "solutions")
    write(handout, {"exercises/scale/scale.py": SQUARE + HALVE})
    for work in ([], ["."]):
        ran = run("check", *work, "--course", "solutions", "--out", tmp_path / "out")
        assert ran.status == 1
        assert "You squared each value." in ran.text
        shown = ran.text + "".join(path.read_text("utf-8") for path in (tmp_path / "out").iterdir())
        for secret in ("secret title", "987654", "secret seed", "own words", "solutions/"):
            assert secret not in shown
    shutil.rmtree(handout / "exercises")
    assert run("check").status == run("submit").status == 2


def test_the_report_opens_in_the_browser(handout, run, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    write(handout, {"exercises/scale/scale.py": SQUARE})
    ran = run("check", "--open")
    report = (handout / "exercises/.grader/report.html").resolve()
    assert opened == [report.as_uri()]
    assert "You squared each value." in report.read_text("utf-8")
    assert json.loads(report.with_name("result.json").read_bytes())["public_only"]
    assert "Open that file yourself" in ran.text


def test_hints_come_one_at_a_time_for_the_next_thing_to_fix(handout, run):
    write(handout, {"exercises/scale/scale.py": SQUARE})
    first = run("hint")
    assert "Hint 1 of 2: First nudge." in first.text
    assert "Second" not in first.text
    for _ in range(2):
        later = run("hint", "double")
        assert "First nudge. Hint 2 of 2: Second nudge. That was the last hint." in later.text
    write(handout, {"exercises/scale/scale.py": DOUBLE, "exercises/.grader/hints.json": "{oops"})
    assert "Divide." in run("hint", "scale").text
    assert "no hints for `total`" in run("hint", "total").text
    misspelt = run("hint", "doubel")
    assert (misspelt.status, "Did you mean `double`?" in misspelt.text) == (2, True)


# Libraries that look at the platform are imported first: it is the grader that is under test.
WITHOUT_POSIX = """
import os, signal, socket, subprocess, sys, sysconfig, psutil, numpy.random, pytest, typer
sysconfig.get_config_vars()
for name in ("fcntl", "resource", "pwd", "grp", "termios", "tty", "pty", "pyseccomp"):
    sys.modules[name] = None
for module, names in {
    os: "fork forkpty killpg setsid getuid geteuid O_NOFOLLOW O_CLOEXEC",
    signal: "SIGALRM alarm setitimer",
    socket: "AF_UNIX SOCK_SEQPACKET send_fds",
}.items():
    for name in names.split():
        delattr(module, name)
sys.platform = "elsewhere"
from grader.cli import main
main()
"""


def test_check_needs_nothing_that_macos_or_windows_lacks(handout):
    endless = "def halve(x):\n    while True:\n        pass\n"
    write(handout, {"exercises/scale/scale.py": DOUBLE + endless})
    command = [sys.executable, "-c", WITHOUT_POSIX, "check", "-e", "scale"]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=90)
    assert (ran.returncode, ran.stderr) == (1, "")
    assert "1 of 2 tests passed" in ran.stdout
    assert "does not finish in time" in ran.stdout
