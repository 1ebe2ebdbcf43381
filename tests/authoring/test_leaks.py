import json
from pathlib import Path

import pytest

from grader.authoring.verify.leaks import LeakSearch
from grader.course.course import load_course

BODY = "return table - table.mean(axis=0)"


def found(course, text):
    problems = LeakSearch(load_course(course / "solutions")).in_files(
        [(Path("a"), f"one\n{text}".encode())]
    )
    return [problem.text for problem in problems]


@pytest.mark.parametrize(
    "text",
    [
        f"    {BODY}\n",
        f"# {BODY}",
        f'center = ["Write `{BODY}`."]',
        f">>> def center(table):\n...     {BODY}",
        "return rows-rows.mean(\n    axis = 0,\n)\r\n",
        json.dumps({"source": ["def center(table):\n", f"    {BODY}\n"]}, indent=1),
    ],
    ids=["indented", "comment", "hint", "doctest", "renamed", "notebook"],
)
def test_a_copy_of_the_reference_is_found_in_any_layout(started, text):
    [problem] = found(started, text)
    assert "a solution's code" in problem and problem.endswith("center.py:28.")


@pytest.mark.parametrize(
    ("file", "what"),
    [
        ("center/test_hidden.py", "a hidden test"),
        ("center/mistakes.py", "a mistake's source"),
        ("center/alternatives/loops.py", "a solution's code"),
        ("course.toml", "the secret seed"),
    ],
)
def test_a_private_file_is_found(started, file, what):
    [problem] = found(started, (started / "solutions" / file).read_text())
    assert what in problem


def test_the_seed_from_the_environment_is_secret_too(started, monkeypatch):
    monkeypatch.setenv("GRADER_SEED", "from-the-environment")
    assert found(started, "from-the-environment")


@pytest.mark.parametrize(
    "text",
    [
        "return table - other.mean(axis=0)",
        "return table - table.mean(axis=1)",
        f"{BODY} * 2",
        "x = table.mean(axis=0)",
    ],
    ids=["another variable", "another axis", "longer", "a part"],
)
def test_similar_code_is_no_leak(started, text):
    assert not found(started, text)
