"""What version 0.1.0 wrote still opens.

The zip is that version's `grader init` course, after a batch of two students with one override.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from grader.results import Result


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("written_by_0.1.0.zip"), tmp_path)
    return tmp_path


def run(folder, *arguments):
    command = [Path(sys.executable).with_name("grader"), *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


def test_results_open_whole(stored):
    data = (stored / "results/students/bo/result.json").read_bytes()
    result = msgspec.json.decode(data, type=Result)
    assert result.exercises[0].findings[0].mistake
    assert result.final.comment == "Regraded by hand"


def test_a_batch_goes_on_from_the_stored_grades_and_overrides(stored):
    before = (stored / "results/grades.csv").read_bytes()
    shutil.copy(stored / "class/ada/center.py", stored / "class/bo")
    assert "bo gained" in run(stored, "batch", "class", "--dry-run").stdout
    shutil.unpack_archive(Path(__file__).with_name("written_by_0.1.0.zip"), stored)
    assert run(stored, "batch", "class").returncode == 0
    assert (stored / "results/grades.csv").read_bytes() == before


def test_a_handout_checks_and_names_mistakes(stored):
    assert run(stored, "check", "class/ada", "--course", "exercises").returncode == 0
    assert "row" in run(stored, "check", "class/bo", "--course", "exercises").stdout


def test_build_updates_the_generated_files_without_taking_them_for_edited(stored):
    built = run(stored, "build")
    assert (built.returncode, "Kept" in built.stdout) == (0, False)
