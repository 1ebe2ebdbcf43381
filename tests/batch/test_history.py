import csv
import shutil
from datetime import datetime

import pytest

from tests.batch.school import School, is_gone, on_word, until

pytestmark = pytest.mark.slow


@pytest.fixture
def school(tmp_path):
    school = School(tmp_path)
    school.submit("ada")
    school.submit("bo", double="x * x")
    return school


def history(school, run):
    with (school.out / "staff/history.csv").open(encoding="utf-8", newline="") as file:
        _, *lines = csv.reader(file)
    assert all(datetime.fromisoformat(time).tzinfo for time, *_ in lines)
    return sorted(tuple(rest) for _, number, *rest in lines if number == str(run))


def test_each_change_has_a_line_with_its_reason(school):
    table = school.out / "staff/history.csv"
    school.run()
    assert ("bo", "", "Total", "", "2", "the first score") in history(school, 1)
    first = table.read_bytes()

    school.submit("bo")
    shutil.rmtree(school.students / "ada")
    school.submit("cy")
    before = school.files()
    school.run("--dry-run")
    assert school.files() == before

    saved = first.replace(b",", b";") + b"my note"
    table.write_bytes(saved)
    school.run()
    assert history(school, 2)[:4] == [
        ("ada", "", "Total", "5", "", "the student left the input"),
        ("bo", "", "Total", "2", "5", "the submission changed"),
        ("bo", "double", "Doubles a large number", "0", "1", "the submission changed"),
        ("bo", "double", "Doubles any number", "0", "2", "the submission changed"),
    ]
    assert table.read_bytes().startswith(first)
    assert (school.out / "staff/history (edited).csv").read_bytes() == saved

    school.submit("ada")
    school.write("out/overrides.csv", "student,adjustment\nbo,-1\n")
    school.run()
    assert history(school, 3) == [
        ("ada", "", "Total", "", "5", "the student returned"),
        ("bo", "", "Total", "5", "4", "an override changed, now: adjustment -1"),
    ]


def test_killed_run_in_a_folder_without_a_history_loses_and_repeats_nothing(school):
    school.submit("cy")
    school.run()
    for path in school.out.glob("staff/history.*"):
        path.unlink()
    school.submit("bo")
    school.submit("cy", double=on_word("wait"))
    with school.running("--jobs", "1") as batch:
        until(lambda: b'"score":5' in (school.out / "staff/records/bo.json").read_bytes())
        family = batch.children(recursive=True)
        batch.kill()
        until(lambda: all(map(is_gone, family)), seconds=10)
    with (school.out / "staff/history.jsonl").open("ab") as log:
        log.write(b'{"time":"20')
    school.run()
    began = "the score when the history began"
    assert [(line[0], *line[3:]) for line in history(school, 2) if not line[1]] == [
        ("ada", "", "5", began),
        ("bo", "", "2", began),
        ("bo", "2", "5", "the submission changed"),
        ("cy", "", "5", began),
        ("cy", "5", "4", "the submission changed"),
    ]
