"""Ourselves, through `grader batch`."""

import csv
import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from benchmarks.bench import OWN_COURSE, BenchmarkError
from benchmarks.students import Student
from benchmarks.tools.tool import Tool, Verdict, read_text


class Rectify(Tool):
    title = "Rectify"
    environment = "rectify"
    hidden_tests = "{scratch}/rectify-course/solutions/tables/test_hidden.py"

    def prepare(self) -> None:
        self.root = self.bench.scratch / "rectify-course"
        shutil.rmtree(self.root, ignore_errors=True)
        self.bench.course(OWN_COURSE).rename(self.root)

    def grade(self) -> None:
        self.run("grader", "batch", self.handed_in, "--out", self.folder / "out", cwd=self.root)

    def verdict(self, student: Student) -> Verdict:
        files = self.folder / "out" / "students" / student.name
        result = json.loads(read_text(files / "result.json") or "{}")
        return Verdict(result.get("score"), read_text(files / "report.html"))


def read_grades(out: Path) -> dict[str, dict[str, str]]:
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as stream:
        return {row["student"]: row for row in csv.DictReader(stream)}


def confirm_batch(out: Path, students: Sequence[Student]) -> None:
    """Everyone has a report, and exactly those who are right have full marks."""
    grades = read_grades(out)
    for student in students:
        row = grades[student.name]
        if (row["score"] == row["max_score"]) != student.is_right:
            raise BenchmarkError(f"Right: {student.is_right}, but graded as {row}")
        if not (out / "students" / student.name / "report.html").is_file():
            raise BenchmarkError(f"{student.name} has no report")
