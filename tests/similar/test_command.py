"""`grader similar` on the output folder of a real batch."""

import csv
import json
import shutil
import subprocess

import pytest

from grader.batch.output import OutputFolder
from grader.similar.ranking import Ranking
from tests.authoring import lab
from tests.batch.school import GRADER, School

GIVEN = """def checked(x):
    if not isinstance(x, (int, float)) or abs(x) > 10**9:
        raise ValueError(f"{x!r} is out of range")
    return round(x, 6)
"""
ORIGINAL = """def double(x):
    total = 0
    sign = 1 if x > 0 else -1
    for _ in range(abs(x) % 1000):
        total += 2
    return sign * (total + abs(x) // 1000 * 2000)
"""
COPY = """%%time
def double(number):
    # All my own work
    way = 1 if 0 < number else -1
    spare = []
    result = 0
    for step in range(abs(number) % 1000):
        print(step)
        result = result + 2
    return way * (result + abs(number) // 1000 * 2000)
"""
TEAMS = """def double(x):
    bits = bin(abs(x))[2:] + "0"
    if str(x).startswith("-"):
        return -int(bits, 2)
    return int(bits, 2)
"""
WRONG = "def double(x):\n    return {}\n"


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": text} for text in cells]})


def similar(out, status=0):
    done = subprocess.run([GRADER, "similar", out], capture_output=True, text=True, timeout=60)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def school(tmp_path_factory):
    """A Gradescope export, since that can hold a team."""
    school = School(tmp_path_factory.mktemp("school"))
    school.write("solutions/double/double.py", f"# given\n{GIVEN}\n\n{WRONG.format('2 * x')}")
    handed_in = {
        "=ada": ("double.py", ORIGINAL),
        "bo": ("double.ipynb", notebook("!pip list", COPY)),
        "cy di": ("double.py", TEAMS),
        "ed": ("double.py", GIVEN + WRONG.format("checked(x) * 2")),
        "flo": ("double.py", GIVEN + WRONG.format("x + checked(x)")),
        "gus": ("double.py", WRONG.format("abs(x) * 2 + x % 3")),
        "hal": ("double.py", WRONG.format("abs(x) + abs(x) + x % 3")),
        "ivy": ("double.py", WRONG.format("abs(x) + abs(x) + x % 5")),
        "deep": ("double.py", WRONG.format("x + x" + " + 0" * 900)),
        **{f"plain{n}": ("double.py", WRONG.format("2 * x")) for n in range(4)},
    }
    metadata = {}
    for number, (team, (file, text)) in enumerate(handed_in.items()):
        school.write(f"class/submission_{number}/{file}", text)
        metadata[f"submission_{number}"] = {"submitters": [{"sid": one} for one in team.split()]}
    school.write("class/submission_metadata.yml", json.dumps(metadata))
    school.run("--jobs", "1")
    school.before = school.files()
    school.printed = similar(school.out)
    return school


def test_the_copy_comes_first_and_only_the_table_is_written(school):
    after = school.files()
    table = after.pop("staff/similar.csv").decode()
    assert after == school.before
    first, *others = csv.DictReader(table.splitlines())
    assert [first[key] for key in ("student_a", "student_b", "exercise", "same_code")] == [
        "'=ada",
        "bo",
        "double",
        "2",
    ]
    assert float(first["score"]) > 90
    # Neither the team, nor those with the given code, nor those with the obvious answer.
    assert [(row["student_a"], row["student_b"], row["same_mistakes"]) for row in others] == [
        ("gus", "hal", "double")
    ]
    assert "=ada and bo" in school.printed
    assert "Not compared: the code of deep for double nests too deeply." in school.printed


def test_the_shared_lines_are_marked(school):
    ranking = Ranking(OutputFolder(school.out))
    evidence = ranking.evidence(ranking.pairs[0])
    assert [(part.file, part.cell, part.shared) for part in evidence.a + evidence.b] == [
        ("double.py", None, dict.fromkeys([2, 3, 4, 5, 6], 1)),
        ("double.ipynb", 1, {}),
        ("double.ipynb", 2, dict.fromkeys([4, 6, 7, 9, 10], 1)),
    ]


def test_another_folder_is_refused_and_left_alone(tmp_path):
    assert "holds no results of a batch" in similar(tmp_path, status=2)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_test_cells_that_an_imported_course_once_handed_out_do_not_count(tmp_path):
    school = School(tmp_path)
    # It assigns a name of the exercise, so it is not idle.
    tests = "double = checked(double, [n * n % 7 for n in range(3, 40, 2)], {'a': 1 + 2 / 3})\n"
    tests += "double = sorted([double, abs(-4) ** 2], key=len)[0]\nassert double(2) == 4"
    for student, text in {"ada": ORIGINAL, "bo": COPY, "cy": "", "di": "", "ed": TEAMS}.items():
        school.write(f"class/{student}/double.ipynb", notebook(text, tests))
    school.run("--jobs", "1")
    pairs = Ranking(OutputFolder(school.out)).pairs
    assert [(pair.student_a, pair.student_b) for pair in pairs] == [("ada", "bo")]


@pytest.mark.slow
def test_an_unfinished_or_damaged_batch_is_refused(school, tmp_path):
    out = shutil.copytree(school.out, tmp_path / "out")
    (out / "staff/records/bo.json").write_text("{")
    assert "stored grade of bo" in similar(out, status=2)
    (out / "staff/last-run.json").unlink()
    assert "has not finished" in similar(out, status=2)


@pytest.mark.slow
def test_a_batch_renames_the_table_once_it_is_out_of_date(tmp_path):
    school = School(tmp_path)
    for student in ("ada", "bo", "cy"):
        school.submit(student)
    school.run()
    table = school.out / "staff/similar.csv"
    assert "No two submissions" in similar(school.out)
    school.run()
    school.submit("ada", double="x + x")
    school.run("--dry-run")
    assert table.exists()
    for change in (
        lambda: school.submit("ada", double="x + x"),
        lambda: shutil.rmtree(school.students / "bo"),
        lambda: school.submit("bo"),
    ):
        table.write_text("my notes")
        change()
        assert "Run `grader similar` again" in " ".join(school.run().split())
        assert not table.exists()
    assert [path.read_text() for path in table.parent.glob("similar (out*")] == ["my notes"] * 3


@pytest.mark.slow
def test_the_given_cells_of_a_notebook_exercise_do_not_count(tmp_path):
    course = lab.write_lab(tmp_path)
    cells = [{"cell_type": cell.cell_type, "source": cell.source} for cell in lab.CELLS]
    given = [cell for cell in cells if "locked" in cell["source"] or "given" in cell["source"]]
    answers = {
        "ada": "\n".join(lab.SOLUTIONS.values()),
        "bo": "\n".join(lab.SOLUTIONS.values()).replace("value", "day"),
        "cy": "low = sorted(rain)[1]",
        "di": "answer = 10",
    }
    for student, text in answers.items():
        (tmp_path / "class" / student).mkdir(parents=True)
        notebook = lab.saved([lab.added("import csv, units"), *given, lab.added(text)])
        (tmp_path / "class" / student / "Lab 1.ipynb").write_bytes(notebook)
    command = [GRADER, "batch", tmp_path / "class", "--course", course, "--out", tmp_path / "out"]
    subprocess.run(command, check=True, timeout=90)
    ranking = Ranking(OutputFolder(tmp_path / "out"))
    [pair] = ranking.pairs
    assert (pair.student_a, pair.student_b, pair.same_code) == ("ada", "bo", 2)
    assert [part.cell for part in ranking.evidence(pair).a if part.shared] == [4]
