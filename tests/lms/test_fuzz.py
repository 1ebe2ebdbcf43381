"""Properties of the parsers of names and tables. FUZZ_EXAMPLES=20000 makes a longer search."""

import csv
import io
import os
import re
import unicodedata
import zipfile
from contextlib import ExitStack

import pytest
from hypothesis import example, given, reject, settings
from hypothesis import strategies as st

from grader.course.config import Assignment
from grader.errors import UsageError
from grader.grades.final_grades import FinalGrades, RawScore
from grader.lms.download import read_class
from grader.lms.spreadsheets import read_table, write_csv
from tests.lms.samples import GRADEBOOKS

pytestmark = pytest.mark.slow

fuzz = settings(
    derandomize=True, deadline=None, max_examples=int(os.environ.get("FUZZ_EXAMPLES", 60))
)
PIECES = [
    *["_", " - ", "-", "/", ".", " ", "\n", "?", "0", "7", "4412"],
    *["a", "A", "é", "İ", "con", ".py"],
    *["_LATE", "anon_Xy3Zq", "_7_8_", "_assignsubmission_file", "submission_1", "1-2 - A - "],
    *["_attempt_2026-03-03-21-05-09", "_attempt_2026-13-03-21-05-09", "Mar 3, 2026 105 PM"],
]
names = st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map("".join)
people = st.text(st.characters(categories=["Ll", "Lo"]), min_size=1, max_size=8)
files = names.map(lambda name: f"f{name.replace('/', '')}.py")


def zip_of(folder, members):
    path = folder.getbasetemp() / "fuzz.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for number, name in enumerate(members):
            archive.writestr(name, str(number))
    return path


@fuzz
@given(st.lists(names, max_size=6, unique=True))
def test_any_names_give_safe_distinct_ids_and_share_no_file(tmp_path_factory, members):
    with ExitStack() as stack:
        try:
            download = stack.enter_context(read_class(zip_of(tmp_path_factory, members)))
        except UsageError:
            reject()  # Hypothesis fails the test if too few inputs are accepted
        students = [entry.student for entry in download.entries]
        assert students
        assert len({unicodedata.normalize("NFD", name).casefold() for name in students}) == len(
            students
        )
        assert not [name for name in students if re.search(r'[<>:"/\\|?*\n]|^\.|[. ]$|^$', name)]
        read = [data for entry in download.entries for data in entry.read().files.values()]
        assert len(set(read)) == len(read)


@fuzz
@given(
    st.sampled_from(
        [
            "{name}_{n}_9{n}_{file}",
            "{name}_LATE_{n}_9{n}_{file}",
            "{name} B_{n}_assignsubmission_file/{file}",
            "{name} B_{n}_assignsubmission_file_{file}",
            "Lab_1_{name}_{n}_attempt_2026-03-03-21-05-09_{file}",
            "{n}-8 - {name} B - Mar 3, 2026 105 PM - {file}",
        ]
    ),
    st.lists(st.tuples(people, files), min_size=1, max_size=4),
)
def test_no_file_name_changes_whose_work_it_is(tmp_path_factory, pattern, class_):
    class_ = [*class_, ("ordinary", "hw.py")]
    members = [
        pattern.format(name=who, n=number, file=file)
        for number, (who, file) in enumerate(class_, 1)
    ]
    with read_class(zip_of(tmp_path_factory, members)) as download:
        work = {entry.student[-1]: list(entry.read().files.values()) for entry in download.entries}
    assert work == {str(index + 1): [str(index).encode()] for index in range(len(class_))}


@fuzz
@given(st.lists(st.text("=+-@\t\r\n ;,\"'1a", max_size=6), min_size=1, max_size=4))
def test_no_cell_becomes_a_formula(cells):
    text = write_csv([cells]).decode()
    for row in csv.reader(io.StringIO(text, newline="")):
        assert not [cell for cell in row if re.match(r"\s*([=+@]|-.*[^\d,])", cell, re.DOTALL)]


@fuzz
@given(st.lists(st.text(st.characters(categories=["L"]), min_size=1), min_size=1, max_size=4))
@example(cells=["AąA"])
def test_utf8_tables_keep_their_text(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "fuzz.csv"
    path.write_bytes(write_csv([["student", "score"], *([cell, 1] for cell in cells)]))
    assert [line.cells[0] for line in read_table(path, "student").lines] == cells


@fuzz
@given(st.sampled_from(list(GRADEBOOKS.values())), st.data())
def test_a_damaged_gradebook_is_refused_or_loses_no_student_in_silence(
    tmp_path_factory, book, data
):
    for _ in range(3):
        start, length = data.draw(st.integers(0, len(book))), data.draw(st.integers(0, 60))
        book = book[:start] + data.draw(st.text(',;"\n()#7', max_size=2)) + book[start + length :]
    folder = tmp_path_factory.getbasetemp()
    (folder / "book.csv").write_text(book, encoding="utf-8")
    members = zip_of(tmp_path_factory, ["mquill.py"])
    assignment = Assignment(exercises=[])
    with read_class(members) as download:
        try:
            grades = FinalGrades(
                download, assignment, "lab1", folder / "none.csv", folder / "book.csv"
            )
        except UsageError:
            reject()  # Hypothesis fails the test if too few inputs are accepted
    raw_scores = {"mquill": RawScore(1, 1)}
    upload = grades.export(raw_scores, folder, lambda _: members)[0].read_bytes()
    assert upload.endswith(b"\r\n")
    # The student is either in the upload or named to the instructor.
    warned = any(warning.student == "mquill" for warning in grades.attention(raw_scores))
    assert warned or b"quill" in upload.lower()
