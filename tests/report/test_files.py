import json
import subprocess
import sys

import msgspec
import pytest
from msgspec.structs import replace

from grader.files import write_atomically
from grader.report.files import write_student_files
from grader.report.json import result_json
from grader.results import Result
from tests.report.samples import BROKEN, FULL, result


def test_the_students_files_hold_the_result_with_whole_scores_as_integers(tmp_path):
    graded = replace(FULL, student='"score": 1.0')
    write_student_files(graded, tmp_path / "new")
    assert {path.name for path in (tmp_path / "new").iterdir()} == {"report.html", "result.json"}
    data = (tmp_path / "new/result.json").read_bytes()
    assert b'"score": 6, "max_score": 16,' in data
    assert msgspec.json.decode(data, type=Result) == graded


@pytest.mark.parametrize("score", [None, 0.05, 10.005, 100.0])
def test_scores_keep_their_value(score):
    assert json.loads(result_json(replace(result(BROKEN), score=score)))["score"] == score


def test_a_name_that_is_not_unicode_is_still_written(tmp_path):
    write_student_files(replace(FULL, student="ren\udce9"), tmp_path)
    assert json.loads((tmp_path / "result.json").read_bytes())["student"] == "ren?"
    assert r"ren\udce9" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_permissions_are_those_of_any_new_file(tmp_path):
    (tmp_path / "plain").touch()
    write_atomically(tmp_path / "atomic", "text")
    assert (tmp_path / "atomic").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.parametrize(
    ("mishap", "files_left"),
    [("resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))", 1), ("file.flush(); os._exit(1)", 2)],
    ids=["no room", "killed"],
)
def test_a_write_that_fails_leaves_the_old_file(tmp_path, mishap, files_left):
    (tmp_path / "grades").write_text("old")
    program = (
        "import os, pathlib, resource; from grader.files import replacing\n"
        "with replacing(pathlib.Path('grades')) as file:\n"
        f"    file.write(b'new'); {mishap}; file.write(b'new' * 9)"
    )
    run = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert run.returncode == 1 and b"ImportError" not in run.stderr
    assert (tmp_path / "grades").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == files_left
