import random

from grader.report.causes import Item, by_cause
from grader.submission.ungraded import ungraded_notes
from tests.batch.school import School

FILES = ["relu.ipynb", "my first try.ipynb", "hw (1).ipynb", "能勢.ipynb", "Ann's lab, v2.ipynb"]
PEOPLE = ["Jan van der Berg", "O'Neil, Pat", "Łukasz Żak", "bell hooks", "Ana de la Cruz-Díaz"]


def troubles(rng, number):
    file, person = f"{number} {rng.choice(FILES)}", f"{rng.choice(PEOPLE)} ({number})"
    return [
        f"{file} is damaged or cut short. Save the notebook again from Jupyter.",
        f"{file} is empty. Save your work, and hand it in again.",
        f"No submission from {person}.",
        f"Excuse {person} by hand in the LMS: the upload cannot.",
        f"`f{number}` in `relu` ran out of time. If the code is only slow, raise `seconds`.",
        f"Skipped {file}: it is over 20 MB.",
        f"Skipped {file}: it could not be read.",
        *ungraded_notes({}, {f"{file}.rar": b"", f"{file}.pdf": b"", f"a and b {number}.pdf": b""}),
    ]


def test_a_large_class_has_one_entry_for_each_cause_and_loses_no_item():
    rng = random.Random(0)
    by_student = {f"s{number}": troubles(rng, number) for number in range(1000)}
    items = [Item(text, [student]) for student, texts in by_student.items() for text in texts]
    causes = by_cause(items)
    assert sorted(item for cause in causes for item in cause.items) == sorted(items)
    assert sorted(cause.text for cause in causes if len(cause.students) != 1000) == []
    assert len(causes) == len(by_student["s0"])
    assert "… is empty. Save your work, and hand it in again." in [cause.text for cause in causes]


def test_terminal_groups_by_cause_and_keeps_libraries_apart(tmp_path):
    school = School(tmp_path)
    for name in ("absent_a", "absent_b", "absent_c"):
        school.write(f"class/{name[-1]}/double.py", f"def double(x):\n    import {name}\n")
    for name in ("di", "ed", "flo", "gus"):
        school.write(f"class/{name}/double {name}.ipynb", '{"cells": [')
    log = school.run()
    assert all(f"- {name}: Missing library: `absent_{name}`" in log for name in "abc")
    assert "- 4 students: " in log
    assert log.count("is damaged or cut short") == 2
    page = (school.out / "index.html").read_text(encoding="utf-8")
    assert "double gus.ipynb is damaged" in page
