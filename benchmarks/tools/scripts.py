"""The peers that grade `.py` files, with one command per student."""

import json
import re
from pathlib import Path

from benchmarks.students import Student, write_files
from benchmarks.tools.tool import FUNCTIONS, Tool, Verdict, read_text, test_body


class Pytest(Tool):
    title = "pytest"
    environment = "pytest"
    hidden_tests = "test_tables.py"

    def prepare(self) -> None:
        tests = "\n".join(
            f"def test_{name}():\n    from tables import {name}\n{test_body(name, 1)}"
            for name in FUNCTIONS
        )
        for student in self.students:
            write_files({"test_tables.py": tests}, self.handed_in / student.name)

    def grade(self) -> None:
        self.in_lanes(self._grade_one, self.students)

    def _grade_one(self, student: Student) -> None:
        options = ["-q", "--tb=short", "-p", "no:cacheprovider"]
        self.run("pytest", *options, cwd=self.handed_in / student.name, log=self._report(student))

    def verdict(self, student: Student) -> Verdict:
        report = read_text(self._report(student))
        summary = re.search(r"^\d+ (passed|failed).* in [\d.]+s.*\n\Z", report[-200:], re.MULTILINE)
        if summary is None:
            return Verdict(None, report)
        passed = re.search(r"(\d+) passed", summary[0])
        return Verdict(int(passed[1]) if passed else 0, report)

    def _report(self, student: Student) -> Path:
        return self.folder / f"{student.name}.txt"


class Check50(Tool):
    title = "check50"
    environment = "check50"
    hidden_tests = "{scratch}/check50-checks/__init__.py"

    def prepare(self) -> None:
        # Imported ahead of the fork, numpy loads once for all three checks.
        checks = "import check50\nimport check50.py\nimport numpy\n" + "".join(
            f'\n@check50.check()\ndef checks_{name}():\n    """{name} is right"""\n'
            f'    {name} = check50.py.import_("tables.py").{name}\n'
            f"    try:\n{test_body(name, 2)}"
            f'    except AssertionError:\n        raise check50.Failure("wrong result")\n'
            for name in FUNCTIONS
        )
        files = {".cs50.yml": "check50: true\n", "__init__.py": checks}
        self.checks = write_files(files, self.bench.scratch / "check50-checks")

    def grade(self) -> None:
        self.in_lanes(self._grade_one, self.students)

    def _grade_one(self, student: Student) -> None:
        # --dev takes the checks from a folder, and keeps check50 off the network.
        options = ["--dev", "--log-level", "warning", "-o", "json"]
        options += ["--output-file", str(self._report(student))]
        self.run("check50", self.checks, *options, cwd=self.handed_in / student.name)

    def verdict(self, student: Student) -> Verdict:
        report = read_text(self._report(student))
        checks = json.loads(report or "{}").get("results")
        return Verdict(sum(bool(check["passed"]) for check in checks) if checks else None, report)

    def _report(self, student: Student) -> Path:
        return self.folder / f"{student.name}.json"
