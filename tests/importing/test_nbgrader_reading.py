import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from grader.course.notebook import AuthorsNotebook
from grader.errors import UsageError
from grader.importing import nbgrader
from grader.importing.exercise_folder import write_code
from grader.importing.pytest_files import Progress, PytestFiles
from tests.authoring.commands import contents, grader, write
from tests.importing.nbgrader_courses import answer, cell, graded, notebook

SIMPLE = notebook(answer("a", "x = 1"), graded("t", "assert x == 1"))


def read(tmp_path, *cells, config=""):
    write(tmp_path, {"source/hw/lab.ipynb": notebook(*cells), "nbgrader_config.py": config})
    return nbgrader.read(tmp_path)


def handed_out(tmp_path, course):
    """The handed-out cells and the public tests."""
    (tmp_path / "lab").mkdir()
    write_code(tmp_path / "lab", PytestFiles(course.assignments[0].notebooks[0], Progress()), {})
    cells = AuthorsNotebook("lab.ipynb", (tmp_path / "lab/lab.ipynb").read_bytes()).handed_out
    return "\n".join(
        [*(each.handed_out for each in cells), (tmp_path / "lab/test_public.py").read_text()]
    )


@pytest.mark.parametrize(
    ("source", "found"),
    [
        pytest.param("", ["hw1", "hw2"], id="repository"),
        pytest.param("course", ["hw1", "hw2"], id="course"),
        pytest.param("course/masters", ["hw1", "hw2"], id="source folder"),
        pytest.param("course/masters/hw2", ["hw2"], id="assignment"),
        pytest.param("course/masters/hw2/lab.ipynb", ["hw2"], id="notebook"),
    ],
)
def test_finds_the_course_from_any_of_its_folders(tmp_path, source, found):
    config = (
        "c.CourseDirectory.source_directory = 'masters'\nc.ExecutePreprocessor.timeout = 2 * 60"
    )
    names = ["masters/hw1/lab", "masters/hw2/lab", "masters/header", "release/hw1/lab"]
    write(
        tmp_path / "course",
        {f"{name}.ipynb": SIMPLE for name in names} | {"nbgrader_config.py": config},
    )
    write(tmp_path, {"nbgrader_config.py": "c.Exchange.root = 'exchange'"})
    course = nbgrader.read(tmp_path / source)
    assert [assignment.name for assignment in course.assignments] == found
    assert course.seconds == 120


def test_finds_assignments_without_settings(tmp_path):
    write(tmp_path, {"labs/hw1/lab.ipynb": SIMPLE, "labs/slides/talk.ipynb": notebook(cell("1"))})
    for source in ("labs", "labs/hw1"):
        assert [each.name for each in nbgrader.read(tmp_path / source).assignments] == ["hw1"]


def test_settings_are_never_run(tmp_path):
    config = f"open({str(tmp_path / 'ran')!r}, 'w')\nc.Execute.timeout = compute()"
    course = read(tmp_path, answer("a", "x = 1"), config=config)
    assert not (tmp_path / "ran").exists()
    assert [(remark.cell, "Execute.timeout" in remark.text) for remark in course.remarks] == [
        ("line 2", True)
    ]


@pytest.mark.parametrize(
    ("secret", "config"),
    [
        pytest.param(answer("a", "shown = 1\n### BEGIN SOLUTION\nSECRET = 1\n### END SOLUTION"), "", id="region"),
        pytest.param(answer("a", "%%time\nSECRET = 1"), "", id="whole cell"),
        pytest.param(answer("a", "### BEGIN SOLUTION\nSECRET = 1"), "", id="open region"),
        pytest.param(answer("a", "#> SECRET\n# end solution\nSECRET = 1"), "", id="comments like marks"),
        pytest.param(cell("# BEGIN SOLUTION\nSECRET = 1\n# END SOLUTION"), "", id="no metadata"),
        pytest.param(cell("SECRET", "markdown", "a", grade=True, solution=True, points=1), "", id="written"),
        pytest.param(cell("SECRET", "markdown", "a", grade=True, solution=True, points=0), "", id="written, no points"),
        pytest.param(cell("Do\n=== BEGIN MARK SCHEME ===\nSECRET\n=== END MARK SCHEME ===", "markdown", "a", task=True, points=1), "", id="mark scheme"),
        pytest.param(graded("t", '### BEGIN HIDDEN TESTS\n"""SECRET"""\nassert f(SECRET)\n### END HIDDEN TESTS'), "", id="hidden test"),
        pytest.param(cell("### BEGIN HIDDEN TESTS\nSECRET = 1\n### END HIDDEN TESTS", name="a", locked=True), "", id="hidden in a locked cell"),
        pytest.param(
            graded("t", "assert x\n# DEBUT\nassert SECRET\n# FIN"),
            "word = 'DEBUT'\nc.ClearHiddenTests.begin_test_delimeter = word\nc.ClearHiddenTests.end_test_delimeter = 'FIN'",
            id="own delimiters",
        ),
        pytest.param(graded("t", "# DEBUT\nassert SECRET"), "c.ClearHiddenTests.begin_test_delimeter = 'debut'.upper()", id="computed delimiter"),
    ],
)  # fmt: skip
def test_secrets_are_not_handed_out(tmp_path, secret, config):
    course = read(tmp_path, cell("shown = 0"), secret, config=config)
    text = handed_out(tmp_path, course)
    assert "shown" in text
    assert "SECRET" not in text


def test_hands_out_the_configured_stub_and_header(tmp_path):
    write(tmp_path, {"source/header.ipynb": notebook(cell("# answer: 42\nNAME = ''"))})
    config = "c.ClearSolutions.code_stub = {'python': 'pass  # à vous'}\nc.IncludeHeaderFooter.header = 'source/header.ipynb'"
    region = "def f():\n    ### BEGIN SOLUTION\n    return 1\n    ### END SOLUTION"
    text = handed_out(tmp_path, read(tmp_path, answer("a", region), config=config))
    assert text.startswith("## answer: 42\nNAME = ''\ndef f():\n    pass  # à vous\n")


@pytest.mark.parametrize(
    ("flags", "points"),
    [
        pytest.param({"points": "1.5"}, 1.5, id="text"),
        pytest.param({"points": ""}, 0, id="empty"),
        pytest.param({}, 0, id="missing"),
        pytest.param({"points": "nan"}, 0, id="no number"),
    ],
)
def test_reads_the_first_schema(tmp_path, flags, points):
    old = cell("assert x") | {"metadata": {"nbgrader": {"grade": True, "grade_id": "t", **flags}}}
    [test] = read(tmp_path, old).assignments[0].notebooks[0].tests
    assert (test.name, test.points) == ("t", points)


@pytest.mark.parametrize(
    ("above", "is_stub"),
    [
        pytest.param([answer("a", "def f():\n    'Doubles.'\n    pass")], True, id="pass"),
        pytest.param([answer("a", "# Your turn"), cell("print(1)")], True, id="empty"),
        pytest.param([cell("def f():\n    # YOUR CODE HERE")], True, id="no metadata"),
        pytest.param(
            [answer("a", "x = None\n### BEGIN SOLUTION\nx = 1\n### END SOLUTION")],
            False,
            id="scaffold",
        ),
        pytest.param([answer("a", "import os")], False, id="import"),
        pytest.param([answer("a", "x = ..."), answer("b", "y = 1")], False, id="earlier answer"),
        pytest.param(
            [answer("a", "x = 1"), cell(""), cell("%matplotlib inline")], False, id="idle cells"
        ),
    ],
)
def test_notices_a_missing_solution(tmp_path, above, is_stub):
    [test] = read(tmp_path, *above, graded("t", "assert x")).assignments[0].notebooks[0].tests
    assert test.follows_stub is is_stub


def test_reads_a_notebook_as_windows_saves_it(tmp_path):
    saved = json.loads(notebook(graded("t", "a\n### BEGIN HIDDEN TESTS\nb\n### END HIDDEN TESTS")))
    saved["cells"][0]["source"] = saved["cells"][0]["source"].replace("\n", "\r\n")
    (tmp_path / "Lab.IPYNB").write_text(json.dumps(saved), encoding="utf-8-sig")
    [test] = nbgrader.read(tmp_path).assignments[0].notebooks[0].tests
    assert (test.code, test.visible) == ("a\nb", "a")


def test_takes_the_files_that_nbgrader_releases(tmp_path):
    names = [
        "data/a.csv",
        "utils.py",
        "key.secret",
        "__pycache__/u.pyc",
        "old/draft.ipynb",
        "autotests.yml",
    ]
    write(tmp_path / "source/hw", dict.fromkeys(names, ""))
    (tmp_path / "source/hw/loop").symlink_to(tmp_path)
    course = read(
        tmp_path, answer("a", "x = 1"), config="c.CourseDirectory.ignore.append('*.secret')"
    )
    assert sorted(course.assignments[0].notebooks[0].files) == ["data/a.csv", "utils.py"]
    assert "old/draft.ipynb" in course.remarks[0].text


def test_due_dates_come_from_the_gradebook(tmp_path):
    with closing(sqlite3.connect(tmp_path / "gradebook.db")) as database, database:
        database.execute("create table assignment (name, duedate)")
        database.execute("insert into assignment values ('hw', '2026-03-03 22:59:00.000000')")
    [assignment] = read(tmp_path, answer("a", "x = 1")).assignments
    assert assignment.deadline == datetime(2026, 3, 3, 22, 59, tzinfo=UTC)


def test_a_damaged_gradebook_is_remarked_on(tmp_path):
    (tmp_path / "gradebook.db").write_text("not a database, but long enough to be read as one")
    assert "due dates cannot be read" in read(tmp_path, answer("a", "x = 1")).remarks[0].text


def test_a_folder_without_assignments_is_refused(tmp_path):
    with pytest.raises(UsageError, match="holds no nbgrader assignment"):
        nbgrader.read(tmp_path)


def test_the_new_folder_is_never_overwritten(tmp_path):
    write(tmp_path, {"old/source/hw/lab.ipynb": SIMPLE, "new/notes.txt": "mine"})
    assert "already exists" in grader("import", tmp_path / "old", tmp_path / "new", status=2)
    assert contents(tmp_path / "new") == {"notes.txt": b"mine"}
