"""A small course, a class, and `grader batch` run on them as its user would."""

import csv
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

GRADER = str(Path(sys.executable).with_name("grader"))
SEED = "a-very-secret-seed"

DOUBLE = '''"""Doubling"""


def double(x):
    """Return twice x."""
    return 2 * x
'''
# Tests run in the worker. This one pauses it if the student returns "wait", and ends it on "die".
DOUBLE_TESTS = '''
import os
import time
from pathlib import Path

import pytest

from .test_public import numbers

SIGNALS = Path({signals!r})
(SIGNALS / "judge-started").touch()


@pytest.mark.points(2)
def test_numbers(student):
    """Doubles any number"""
    student.double.agrees(on=numbers)


@pytest.mark.points(1)
def test_large(student):
    """Doubles a large number"""
    answer = student.double(987654)
    if answer == "die":
        os._exit(9)
    if answer == "wait":
        (SIGNALS / f"waiting-{{os.getpid()}}").touch()
        for _ in range(3000):
            if (SIGNALS / "go").exists():
                break
            time.sleep(0.01)
    assert answer == 1975308
'''
DOUBLE_PUBLIC = '''
def numbers(rng, size):
    return {"x": int(rng.integers(3, 10 + 10 * size))}


def test_small(student):
    """Doubles small numbers"""
    student.double.agrees(on=numbers)
'''
MISTAKES = '''
from grader import mistake


@mistake("double")
def squares(x):
    """You squared the number."""
    return x * x
'''
NEGATE = '''"""Negating"""


def negate(x):
    """Return minus x."""
    return -x
'''
NEGATE_TESTS = '''
import pytest


@pytest.mark.points(2)
def test_{name}(student):
    """Negates a {name} number"""
    assert student.negate({x}) == -({x})
'''


def on_word(word):
    """The body of a `double` that returns `word` for the hidden input."""
    return f"{word!r} if x == 987654 else 2 * x"


class School:
    def __init__(self, folder):
        self.folder = folder
        self.course, self.out = folder / "solutions", folder / "out"
        self.students, self.signals = folder / "class", folder / "signals"
        self.signals.mkdir()
        self.configure()
        self.write("solutions/double/double.py", DOUBLE)
        self.write("solutions/double/test_public.py", DOUBLE_PUBLIC)
        self.write(
            "solutions/double/test_hidden.py", DOUBLE_TESTS.format(signals=str(self.signals))
        )
        self.write("solutions/double/mistakes.py", MISTAKES)
        self.write("solutions/negate/negate.py", NEGATE)
        self.write("solutions/negate/test_public.py", "")
        self.test_negate("positive", 5)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def configure(self, more=""):
        settings = f'title = "Arithmetic"\nseed = "{SEED}"\nexercises = ["double", "negate"]\n'
        self.write("solutions/course.toml", settings + more)

    def test_negate(self, name, x):
        self.write("solutions/negate/test_hidden.py", NEGATE_TESTS.format(name=name, x=x))

    def submit(self, student, double="2 * x", negate="-x"):
        self.write(f"class/{student}/double.py", f"def double(x):\n    return {double}\n")
        self.write(f"class/{student}/negate.py", f"def negate(x):\n    return {negate}\n")

    def command(self, *options):
        return [
            GRADER,
            "batch",
            self.students,
            "--course",
            self.course,
            "--out",
            self.out,
            *options,
        ]

    def run(self, *options, status=0, env=None):
        done = subprocess.run(
            self.command(*options),
            capture_output=True,
            text=True,
            timeout=90,
            env=os.environ | (env or {}),
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    @contextmanager
    def running(self, *options):
        """Run a batch in the background, paused at the student whose function returns "wait"."""
        batch = psutil.Popen(
            self.command(*options), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        try:
            until(lambda: self.waiting_workers() or batch.poll() is not None)
            assert self.waiting_workers(), batch.stdout.read()
            yield batch
        finally:
            self.go()
            if batch.poll() is None:
                batch.kill()
            batch.communicate()

    def waiting_workers(self):
        return [int(path.name.split("-")[1]) for path in self.signals.glob("waiting-*")]

    def go(self):
        (self.signals / "go").touch()

    def judge_started(self):
        """Whether a judge has loaded the tests since the last call."""
        flag = self.signals / "judge-started"
        started = flag.exists()
        flag.unlink(missing_ok=True)
        return started

    def grades(self):
        with (self.out / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
            return {row.pop("student"): row for row in csv.DictReader(file)}

    def scores(self):
        return {student: row["score"] for student, row in self.grades().items()}

    def result(self, student):
        return json.loads((self.out / "students" / student / "result.json").read_bytes())

    def files(self, under=""):
        top = self.out / under
        return {
            str(path.relative_to(top)): path.read_bytes()
            for path in top.rglob("*")
            if path.is_file()
        }


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
