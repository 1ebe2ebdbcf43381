"""The staff view tells what became of each file, and its links lead somewhere."""

from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest

from grader.course.course import load_course
from grader.report.handed_in import FileLister
from grader.report.html import render_staff
from grader.submission.files import Submission
from tests.browser import PHONE
from tests.tables import CENTER, PUBLIC, notebook

STUB = '''"""# Tables"""
def center(table):
    """Give each column mean zero."""
    raise NotImplementedError

def span(low, high, step=1):
    raise NotImplementedError
'''


@pytest.fixture
def staff_page(course, judge):
    def render(files, student="ada", **links):
        files = {name: text.encode() for name, text in files.items()}
        submission = Submission(student, files, data={"table.csv": b"1,2\n" * 500})
        graded = judge.grade(submission)
        return render_staff(
            graded, FileLister(load_course(course)).handed_in(submission, graded), **links
        )

    return render


def test_a_zero_shows_the_files_and_the_names(staff_page, visit):
    files = {
        "hw.py": "def centre_it(table):\n    return '<b>mine'",
        "tables.py": STUB,
        "test_public.py": PUBLIC,
        "cut.ipynb": '{"cells": [ "lost',
    }
    seen = visit(staff_page(files), viewport=PHONE)
    text = " ".join(seen.text.split())
    for words in (
        "Defines centre_it",
        "return '<b>mine'",
        "span Only the handout's stub.",
        "2 files with only the handout's code",
        "cut.ipynb is damaged",
        '[ "lost',
        "table.csv Not a code file. The code may open it as data. 2.0 kB",
    ):
        assert words in text
    assert "NotImplementedError" not in text and not seen.scrolls_sideways


def test_an_edited_stub_is_shown_but_no_set_up_cell(staff_page):
    page = staff_page(
        {
            "tables.py": STUB + "draft = 17\n",
            "work.ipynb": notebook("# rectify: run this first\nexec('set-up')", CENTER),
        }
    )
    assert "draft = 17" in page and "Graded for <code>tables</code>" in page
    assert "set-up" not in page


def test_without_code_files_the_other_files_are_shown(staff_page):
    assert "<i></i>1,2" in staff_page({})


def test_long_code_is_cut(staff_page):
    page = staff_page({f"long{number}.py": f"# {'x' * 78}\n" * 2000 for number in range(20)})
    assert len(page) < 400_000 and "too long to show" in page and "long19.py" in page


@pytest.mark.parametrize("in_batch", [True, False], ids=["batch", "grade"])
def test_links_lead_to_sections_and_files(staff_page, visit, tmp_path, in_batch):
    student, names = "Zoë #1 50%?", ["a #b.annotated.html", "report.html", "result.json"]
    folder = tmp_path / "students" / student if in_batch else tmp_path
    path = tmp_path / "staff" / (f"students/{student}.html" if in_batch else "report.html")
    path.parent.mkdir(parents=True)
    files = {"tables.py": CENTER.replace("axis=0", "")}
    path.write_text(staff_page(files, student, student_files=names, in_batch=in_batch), "utf-8")
    page = visit(path).page
    links = list(map(urlparse, page.eval_on_selector_all("a", "all => all.map(a => a.href)")))
    assert {Path(url2pathname(link.path)) for link in links} == {
        path,
        *(folder / name for name in names[:2]),
        *[tmp_path / "index.html"] * in_batch,
    }
    assert all(page.locator(f"#{link.fragment}").count() == 1 for link in links if link.fragment)
