"""A course on another subject goes through the same commands."""

import json
import shutil
from pathlib import Path

import pytest

from grader.course.environment import distributions
from tests.authoring.commands import grader, write

pytestmark = pytest.mark.slow

WRONG = """
    def count_words(text):
        return {word: text.split().count(word) for word in text.split()}

    def without_stop_words(words):
        return [word for word in words if word not in open("data/stop_words.txt").read()]

    def print_counts(counts):
        return [f"{word}: {counts[word]}" for word in sorted(counts)]

    LOAN_DAYS = 14

    class Shelf:
        def __init__(self, titles):
            self.titles = set(titles)

        def __len__(self):
            return len(self.titles)

        def lend(self, title, today):
            self.titles.remove(title)
            return today + LOAN_DAYS

    def zipf_slope(counts):
        from numpy import log
        from scipy.stats import linregress
        if len(counts) < 2:
            raise ValueError
        return linregress(log(range(1, len(counts) + 1)), log(sorted(counts.values())))[0]
"""


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    top = tmp_path_factory.mktemp("words")
    return shutil.copytree(Path(__file__).with_name("words"), top / "course")


def test_it_verifies_and_no_mutant_survives(words):
    grader("build", "--course", words)
    assert "Verified 3 exercises." in grader("verify", "--mutants", "--course", words)


def test_it_grades_a_class(words, tmp_path):
    write(tmp_path, {"class/wrong/work.py": WRONG})
    (tmp_path / "class/right").mkdir()
    for name in ("counting", "lending", "zipf"):
        shutil.copy(words / f"solutions/{name}/{name}.py", tmp_path / "class/right")
    grader("batch", tmp_path / "class", "--out", tmp_path / "out", "--course", words, "--jobs", 1)
    right, wrong = (
        json.loads((tmp_path / f"out/students/{student}/result.json").read_bytes())
        for student in ("right", "wrong")
    )
    assert (right["score"], right["max_score"]) == (12, 12)
    assert [
        (test["function"], test["score"], test["mistake"])
        for exercise in wrong["exercises"]
        for test in exercise["tests"]
        if test["hidden"]
    ] == [
        ("count_words", 0, "keeps_case"),
        ("without_stop_words", 0, "searches_the_text"),
        ("print_counts", 0, None),
        ("LOAN_DAYS", 0, None),
        ("Shelf", 0, None),
        ("Shelf", 1, None),
        ("zipf_slope", 0, "rarest_first"),
    ]


def test_a_handout_would_install_its_library():
    assert distributions(["scipy.stats", "yaml", "statistics"]) == ["PyYAML", "scipy"]
