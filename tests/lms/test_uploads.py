"""Which of a student's uploads is graded, and which time counts."""

import json

import pytest

from grader.course.course import load_course
from grader.lms.download import read_class
from grader.lms.uploads import combine_uploads
from grader.submission.finder import SubmissionFiles
from tests.archives import zipped
from tests.lms.samples import save

UP, DOWN = "def up(x):\n    return x + 1\n", "def down(x):\n    return x - 1\n"
WORSE, STUB = "def up(x):\n    return 0\n", "def up(x):\n    raise NotImplementedError\n"
CALLS = "def up(x):\n    return f()\ndef f():\n    return "
HELPED = "from tools import step\ndef up(x):\n    return step(x, open('n.csv'))\n"


def notebook(code, output):
    return json.dumps({"cells": [{"cell_type": "code", "source": code, "outputs": [output]}]})


def blackboard(day, name):
    return f"Lab_al_attempt_2026-03-0{day}-10-00-00_{name}"


def brightspace(day, name):
    return f"1-2 - Al B - Mar {day}, 2026 105 PM/{name}"


def gradescope(day, name):
    return f"submission_{day}/{name}"


def combined(folder, uploads, lms=brightspace):
    references = {
        "up/up.py": UP,
        "down/down.py": DOWN,
        "course.toml": 'title = "T"\nseed = "s"\nexercises = ["up", "down"]',
    }
    course = load_course(save(folder / "solutions", references))
    files = {
        lms(day, name): data
        for day, upload in enumerate(uploads, 1)
        for name, data in upload.items()
    }
    if lms is gradescope:
        files["submission_metadata.yml"] = "".join(
            f"submission_{day}:\n  submitters:\n  - email: a@b\n  created_at: 2026-03-0{day} 10:00:00\n"
            for day in range(1, len(uploads) + 1)
        )
    with read_class(save(folder / "class.zip", files)) as download:
        download = combine_uploads(download, course, course.select())
        [entry] = download.entries
        return (
            entry.read(course),
            entry.submitted.day,
            " ".join(item.text for item in download.attention),
        )


CASES = {
    "one each": ([{"up.py": UP}, {"down.py": DOWN}], UP, 2, "combined"),
    "newer stub": ([{"up.py": UP}, {"a.zip": zipped({"up.py": STUB, "down.py": DOWN})}], UP, 2, "combined"),
    "worse": ([{"up.py": UP}, {"other.py": WORSE}], WORSE, 2, "replace"),
    "worse half": ([{"hw.py": UP + DOWN}, {"hw.py": WORSE}], WORSE, 2, "combined"),
    "namesake": ([{"up.py": UP}, {"down.py": WORSE + DOWN}], UP, 2, "combined"),
    "repacked": ([{"up.py": UP}, {"a.zip": zipped({"hw/up (1).py": UP.replace("\n", "\r\n")})}], UP, 1, "repeats"),
    "saved again": ([{"a.ipynb": notebook(UP, 1)}, {"a.ipynb": notebook(UP, 2)}], UP, 1, "repeats"),
    "comment": ([{"up.py": UP}, {"up.py": "# Al\n" + UP}], "# Al\n" + UP, 1, "repeats"),
    "unused function": ([{"up.py": UP}, {"up.py": UP + "def f(): 1"}], UP + "def f(): 1", 1, "repeats"),
    "used function": ([{"up.py": CALLS + "1"}, {"up.py": CALLS + "2"}], CALLS + "2", 2, "upload 1 of 2026-03-01"),
    "statement": ([{"up.py": UP}, {"up.py": UP + "up = abs"}], UP + "up = abs", 2, "replace"),
    "changed back": ([{"up.py": UP}, {"up.py": WORSE}, {"up.py": UP}], UP, 1, "repeats"),
    "both again": ([{"up.py": UP}, {"down.py": DOWN}, {"up.py": UP, "down.py": DOWN}], UP, 2, "repeats"),
    "no work": ([{"up.py": UP}, {"a.pdf": ""}, {"up.py": STUB}, {"up.py": ""}], UP, 1, "no work"),
    "late helper": ([{"up.py": HELPED, "tools.py": "step = 1"}, {"tools.py": "step = 2"}], HELPED, 2, "combined"),
    "late data": ([{"up.py": HELPED}, {"n.csv": "1"}, {"other.csv": "1"}], HELPED, 2, "combined"),
}  # fmt: skip


@pytest.mark.parametrize("lms", [blackboard, brightspace, gradescope])
@pytest.mark.parametrize("case", CASES)
def test_the_newest_work_counts_from_when_it_first_arrived(tmp_path, case, lms):
    uploads, code, day, remark = CASES[case]
    submission, counted, attention = combined(tmp_path, uploads, lms)
    files = SubmissionFiles(submission.files, submission.data, submission.chosen)
    assert [source.cells[0].text for source in files.candidates("up", ["up"])] == [code]
    assert bool(files.with_work("down", ["down"])) == (
        "def down" in str(uploads) or case == "newer stub"
    )
    assert counted == day
    assert remark in attention


def test_older_helpers_and_data_lie_beside_the_newer_code(tmp_path):
    old = zipped({"hw/up.py": WORSE, "hw/tools.py": "step = 1", "hw/n.csv": "1"})
    submission, _, _ = combined(tmp_path, [{"a.zip": old}, {"b.zip": zipped({"up.py": HELPED})}])
    assert [*submission.files, *submission.data] == ["b.zip/tools.py", "b.zip/up.py", "b.zip/n.csv"]


def test_the_student_learns_why_a_later_upload_did_not_count(tmp_path):
    submission, _, _ = combined(tmp_path, [{"up.py": UP}, {"down.rar": "x"}])
    assert "down.rar" in " ".join(submission.notes)


@pytest.mark.parametrize(
    ("later", "step"),
    [([], "step = 1"), ([{"tools.py": "step = 3"}], "step = 3")],
    ids=["own", "corrected"],
)
def test_an_exercise_uses_the_helper_and_data_of_its_upload(tmp_path, later, step):
    first = zipped({"src/up.py": HELPED, "lib/tools.py": "step = 1", "src/n.csv": "1"})
    second = zipped({"down.py": DOWN, "tools.py": "step = 2", "n.csv": "2"})
    submission, _, _ = combined(tmp_path, [{"a.zip": first}, {"b.zip": second}, *later])
    files = SubmissionFiles(submission.files, submission.data, submission.chosen)
    [source] = files.candidates("up", ["up"])
    assert source.file == "upload 1/a.zip/src/up.py"
    assert files.helper("tools", source).cells[0].text == step
    assert submission.data["upload 1/a.zip/src/n.csv"] == b"1"


def test_code_that_does_not_count_is_kept_apart(tmp_path):
    typo = UP.replace("up", "upp")
    submission, _, attention = combined(tmp_path, [{"up.py": UP}, {"up.py": typo}])
    assert submission.files == {"up.py": UP.encode()}
    assert submission.unused == {"upload 2/up.py": typo.encode()}
    assert "upload 2 of 2026-03-02 13:05 (up.py)" in attention
