"""From each LMS's download to its upload, through `grader batch`."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.lms.samples import DOWNLOADS, GRADEBOOKS, RIGHT, rows_of, save

COURSE = {
    "solutions/course.toml": """\
title = "Signs"
seed = "lms"
exercises = ["signs"]

[assignments.lab1]
title = "Lab 1"
exercises = ["signs"]
total = 10
deadline = 2026-03-03T23:59:00
timezone = "America/New_York"
late_penalty = 10
""",
    "solutions/signs/signs.py": f'"""Signs"""\n\n\n{RIGHT}',
    "solutions/signs/test_public.py": '''\
import pytest


@pytest.mark.points(1)
def test_double(student):
    """Doubles"""
    assert student.double(3) == 6
''',
    "solutions/signs/test_hidden.py": '''\
def test_negate(student):
    """Negates"""
    assert student.negate(3) == -3
''',
}


def batch(folder, *more, status=0, path="submissions.zip"):
    grader = Path(sys.executable).with_name("grader")
    options = ["-a", "lab1", "--gradebook", "grades.csv", "--out", "results", "--jobs", "1"]
    options += more
    done = subprocess.run(
        [grader, "batch", path, *options], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def prepare(folder, download, book):
    save(folder, COURSE | {"grades.csv": GRADEBOOKS[book]})
    save(folder / "submissions.zip", DOWNLOADS[download])


@pytest.mark.parametrize(
    ("download", "book", "upload", "key", "grade", "expected"),
    [
        ("moodle", "moodle-german", "moodle", 2, 4, {"j_pena@example.edu": "4"}),
        ("blackboard", "blackboard", "blackboard", 2, 4, {"j_pena": "4", "mquill": "10"}),
        ("brightspace", "brightspace", "brightspace", 0, 2, {"#0043": "4", "#0042": "10"}),
        ("gradescope", "roster", "gradebook", 2, 4, {"0043": "4", "0042": "10"}),
    ],
    ids=["moodle", "blackboard", "brightspace", "gradescope"],
)
def test_download_to_upload(tmp_path, download, book, upload, key, grade, expected):
    prepare(tmp_path, download, book)
    batch(tmp_path)
    rows = rows_of(tmp_path / f"results/upload/{upload}.csv")
    assert expected.items() <= {row[key]: row[grade] for row in rows}.items()
    assert "No submission from Wen Ng" in (tmp_path / "results/index.html").read_text("utf-8")
    if upload == "moodle":
        with zipfile.ZipFile(tmp_path / "results/upload/moodle-feedback.zip") as feedback:
            page = feedback.read("José de la Peña_732_assignsubmission_file/feedback.html")
        assert b"1 day late (10% of the total): submitted 2026-03-04" in page
        assert b"due 2026-03-03 23:59 EST" in page


def test_nbgraders_timestamps_decide_lateness(tmp_path):
    stamps = {"0042": "2026-03-04 04:59:30.000000 UTC", "0043": "2026-03-03 21:00:00.000000 PST"}
    save(tmp_path, COURSE | {"grades.csv": GRADEBOOKS["roster"]})
    for student, stamp in stamps.items():
        files = {"lab1/signs.py": RIGHT, "lab1/timestamp.txt": stamp, "lab2/signs.py": ""}
        save(tmp_path / "submitted" / student, files)
    batch(tmp_path, path="submitted")
    rows = rows_of(tmp_path / "results/upload/gradebook.csv")
    assert {"0042": "10", "0043": "9"}.items() <= {row[2]: row[4] for row in rows}.items()


def test_canvas_then_an_override(tmp_path):
    prepare(tmp_path, "canvas", "canvas")
    batch(tmp_path)
    results = tmp_path / "results"
    assert [row[-1] for row in rows_of(results / "upload/canvas.csv")[2:]] == ["4", "10"]

    edited = "student;adjustment;comment\n4413;0,5;Très <b>bien</b>\n".encode("cp1252")
    (results / "overrides.csv").write_bytes(edited)
    batch(tmp_path)
    assert [row[-1] for row in rows_of(results / "upload/canvas.csv")[2:]] == ["4.5", "10"]
    assert (results / "overrides.csv").read_bytes() == edited
    student = results / "students/delapeñajosé_4413"
    final = json.loads((student / "result.json").read_bytes())["final"]
    assert (final["scaled"], [step["points"] for step in final["adjustments"]]) == (5, [-1, 0.5])
    assert "Très &lt;b&gt;bien" in (student / "report.html").read_text("utf-8")


def test_marks_in_the_gradebook(tmp_path):
    def export(first, second):
        header = "Student,ID,SIS Login ID,Lab 1 (55),Lab 2 (56)"
        rows = f"Mara Quill,4412,mquill,{first},7\nJo Pena,4413,j_pena,{second},6"
        (tmp_path / "grades.csv").write_text(f"{header}\n{rows}\n")

    prepare(tmp_path, "canvas", "canvas")
    export("EX", "0")
    printed = batch(tmp_path)
    assert "4412: Excused in the gradebook" in printed
    assert "4413: The gradebook has 0, which the upload replaces with 4." in printed
    assert [row[1] for row in rows_of(tmp_path / "results/upload/canvas.csv")[2:]] == ["4413"]

    export("10.00", "4.00")
    test = tmp_path / "solutions/signs/test_hidden.py"
    test.write_text(f"import pytest\n@pytest.mark.points(3)\n{test.read_text()}")
    printed = batch(tmp_path)
    assert "The gradebook has 4" not in printed
    assert "4413: The gradebook has the score of an earlier run" in printed
    assert "from 4 to 1.5, as the tests' maximum went from 2 to 4" in printed

    export("Dispensé", "Needs Grading")
    printed = batch(tmp_path)
    assert "4412: The gradebook has Dispensé" in printed
    assert "4413: The gradebook has" not in printed

    with (tmp_path / "solutions/course.toml").open("a") as config:
        config.write('[assignments.lab2]\nexercises = ["signs"]\n')
    assert "is the column of lab2" in batch(tmp_path, "--column", "Lab 2", status=2)


@pytest.mark.parametrize("later", [RIGHT, "def double(x): return 0"], ids=["same", "changed"])
def test_a_late_upload_is_listed_if_it_changes_work_that_was_on_time(tmp_path, later):
    save(tmp_path, COURSE | {"grades.csv": "Name,Lab 1\nAl B,\n"})
    uploads = {
        f"1-2 - Al B - Mar {day}, 2026 105 PM/signs.py": code
        for day, code in ((2, RIGHT), (5, later))
    }
    save(tmp_path / "submissions.zip", uploads)
    assert ("A late upload of 2026-03-05" in batch(tmp_path)) == (later != RIGHT)
