"""A small course, and the `grader` command in an environment that holds nothing of a real job."""

import os
import subprocess
import sys
from pathlib import Path

GRADER = str(Path(sys.executable).with_name("grader"))
SEED = "a-seed-that-must-stay-secret"
HIDDEN_INPUT = "987654"

COURSE = {
    "course.toml": f"""title = "Arithmetic"
seed = "{SEED}"
exercises = ["double", "negate"]

[assignments.week1]
exercises = ["double", "negate"]
deadline = 2026-03-03T23:59:00Z
late_penalty = 10
""",
    "double/double.py": '''"""Doubling"""


def double(x):
    """Return twice x."""
    return 2 * x
''',
    "double/test_public.py": '''import pytest


def numbers(rng, size):
    return {"x": int(rng.integers(3, 10 + 10 * size))}


@pytest.mark.points(4)
def test_small(student):
    """Doubles small numbers"""
    student.double.agrees(on=numbers)
''',
    "double/test_hidden.py": f'''import pytest


@pytest.mark.points(3.5)
def test_large(student):
    """Doubles a large number"""
    assert student.double({HIDDEN_INPUT}) == 1975308
''',
    "double/mistakes.py": '''from grader import mistake


@mistake("double", hint="Twice is not times itself.")
def squares(x):
    """You squared the number."""
    return x * x
''',
    "negate/negate.py": '''"""Negating"""


def negate(x):
    """Return minus x."""
    return -x
''',
    "negate/test_public.py": '''import pytest


@pytest.mark.points(1)
def test_five(student):
    """Negates five"""
    assert student.negate(5) == -5
''',
    "negate/test_hidden.py": '''import pytest


@pytest.mark.points(1.5)
def test_negative(student):
    """Negates a negative number"""
    assert student.negate(-8) == 8
''',
}

# Passes the public test, and leaks the hidden input by printing and by raising.
SMALL_ONLY = "2 * x if x < 10**5 else print(x) or {}[x]"


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def answers(double="2 * x", negate="-x"):
    bodies = {"double": double, "negate": negate}
    return {
        f"exercises/{name}/{name}.py": f"def {name}(x):\n    return {body}\n"
        for name, body in bodies.items()
        if body
    }


def environment(**more):
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ}
    return kept | {"PYTHONUTF8": "1"} | {name: str(value) for name, value in more.items()}


def run(*command, cwd, status=0, **variables):
    done = subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env=environment(**variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def obeyed(log):
    """The commands that GitHub's runner would act on, as (name, properties, message)."""
    commands, stopped_until = [], None
    for line in log.splitlines():
        if stopped_until:
            stopped_until = None if line.strip() == stopped_until else stopped_until
        elif line.lstrip().startswith("::"):
            head, _, message = line.lstrip()[2:].partition("::")
            name, _, settings = head.partition(" ")
            if name == "stop-commands":
                stopped_until = f"::{message}::"
            else:
                properties = dict(
                    setting.split("=", 1) for setting in settings.split(",") if setting
                )
                commands.append((name, properties, message))
        elif "##[" in line:
            commands.append(("legacy", {}, line))
    return commands
