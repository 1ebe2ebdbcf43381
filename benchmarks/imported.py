"""Import real courses, and grade right, blank and wrong submissions with us and the old tool."""

import hashlib
import importlib
import json
import math
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from benchmarks.bench import CACHE, MAX_SECONDS, BenchmarkError, program, say
from benchmarks.markdown import print_table
from grader.importing import otter
from grader.importing.origins import Side
from grader.importing.run import write
from grader.importing.writer import ImportedTest

# By student, notebook and question.
Scores = dict[str, dict[str, dict[str, float]]]
# By student, exercise and test function: the public and the hidden copy in `result.json`.
Tests = dict[tuple[str, str, str], list[dict[str, Any]]]
TITLES = {
    "questions": "Questions",
    "dead": "Fail in the old tool too",
    "imported": "Import unedited",
    "judged": "Assert in the judge",
    "scores": "Scores",
    "equal": "Equal",
}


@dataclass(frozen=True)
class OldTool:
    """A tool's module, in an environment that has all of this one's libraries.

    The module has `PACKAGES`, `question_of(test)`, and `grade(source, assignment, folder, run)`.
    That writes `folder/submitted/<student>/<assignment>/`, with a student "right", and gives
    `Scores`.
    """

    module: ModuleType

    @property
    def environment(self) -> str:
        return self.module.__name__.rpartition(".")[2]

    def install(self) -> None:
        top = program(self.environment, "").parent
        if not (top / "ready").exists():
            say(f"Making an environment for {self.environment}")
            venv.create(top, with_pip=True, symlinks=True)
            (site,) = top.glob("lib/*/site-packages")
            (site / "shared.pth").write_text(sysconfig.get_path("purelib"))
            self.run("pip", "install", *self.module.PACKAGES, cwd=top)
            (top / "ready").touch()

    def run(self, name: str, *arguments: str | Path, cwd: Path) -> None:
        with tempfile.TemporaryDirectory() as home:
            path = f"{program(self.environment, '')}:{os.defpath}"
            extra = {"PATH": path, "HOME": home, "OPENBLAS_NUM_THREADS": "1"}
            variables = os.environ | ({} if name == "pip" else extra)
            _run([program(self.environment, name), *arguments], cwd, variables)

    def graded(self, source: Path, assignment: str) -> tuple[Path, Scores]:
        """The submissions and their scores, which are kept for later runs."""
        digest = hashlib.sha256(f"{source} {assignment}".encode())
        for path in sorted([source] if source.is_file() else source.rglob("*.ipynb")):
            digest.update(path.read_bytes())
        folder = CACHE / "imported" / digest.hexdigest()[:16]
        if not (kept := folder / "scores.json").exists():
            say(f"Grading {assignment} with the old tool")
            self.install()
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            kept.write_text(json.dumps(self.module.grade(source, assignment, folder, self.run)))
        return folder / "submitted", json.loads(kept.read_text())


def _run(command: list[str | Path], cwd: Path, variables: dict[str, str] | None = None) -> None:
    done = subprocess.run(
        command, cwd=cwd, env=variables, capture_output=True, text=True, timeout=MAX_SECONDS
    )
    if done.returncode:
        raise BenchmarkError((done.stdout + done.stderr)[-1500:])


def our_tests(course: Path, assignment: str, submitted: Path) -> Tests:
    out = course / "results" / assignment
    command = ["-m", "grader", "batch", submitted, "-a", assignment, "--out", out, "--jobs", "1"]
    try:
        _run([sys.executable, *command], course)
    except BenchmarkError:  # a grader error shows below, as a score that differs
        if not (out / "grades.csv").exists():
            raise
    tests: Tests = defaultdict(list)
    for file in out.glob("students/*/result.json"):
        for exercise in json.loads(file.read_text())["exercises"]:
            for test in exercise["tests"]:
                key = file.parent.name, exercise["id"], test["id"].rpartition("::")[2]
                tests[key].append(test)
    return tests


def score_of(tests: list[dict[str, Any]], *, by_passing: bool) -> float:
    if by_passing:
        outcomes = {test["outcome"] for test in tests}
        return math.nan if "grader_error" in outcomes else float(outcomes == {"passed"})
    return float(sum(math.nan if test["score"] is None else test["score"] for test in tests))


def compare(source: Path, course: Path, counts: Counter[str]) -> Iterator[str]:
    """Count the course's questions and scores, and describe each difference."""
    name = "otter" if otter.is_master(source) else "nbgrader"
    tool = OldTool(importlib.import_module(f"benchmarks.imported_{name}"))
    with redirect_stdout(sys.stderr):
        tests = write(source, course).tests
    for assignment in dict.fromkeys(test.assignment for test in tests):
        questions: dict[tuple[str, str], list[ImportedTest]] = defaultdict(list)
        for test in (test for test in tests if test.assignment == assignment):
            questions[test.notebook.name, tool.module.question_of(test)].append(test)
        try:
            submitted, theirs = tool.graded(source, assignment)
        except BenchmarkError as fault:
            yield f"{assignment}: not compared, since the old tool fails. {fault}"
            submitted, theirs = None, {}
        ours = our_tests(course, assignment, submitted) if submitted else {}
        for (notebook, question), parts in questions.items():
            side, place = max(test.side for test in parts), f"{assignment}/{notebook}, {question}"
            right = theirs.get("right", {}).get(notebook, {}).get(question)
            is_dead = side is Side.BROKEN and right == 0
            counts.update(
                questions=1, dead=is_dead, imported=side < Side.BROKEN, judged=side < Side.BESIDE
            )
            if side is Side.BROKEN and not is_dead:
                yield f"{place}: fails on our reference."
            for student in theirs if side is not Side.BROKEN else ():
                old = theirs[student].get(notebook, {}).get(question, 0)
                found = [each for t in parts for each in ours[student, t.exercise, t.function]]
                new = score_of(found, by_passing=name == "nbgrader" and not parts[0].points)
                counts.update(scores=1, equal=(is_equal := abs(old - new) < 1e-3))
                if not is_equal:
                    yield f"{place}: {student} gets {new:g}, and {old:g} from the old tool."


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path, metavar="SOURCE")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the courses and results")
    options = parser.parse_args()
    rows, differences, total = [], [], Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        for number, source in enumerate(options.sources):
            counts: Counter[str] = Counter()
            course = (options.keep or Path(scratch)).resolve() / f"{number}-{source.stem}"
            differences += (
                f"- {source.name}: {line}" for line in compare(source.resolve(), course, counts)
            )
            rows.append([source.name, *(str(int(counts[key])) for key in TITLES)])
            total += counts
    print_table(
        ["Course", *TITLES.values()], [*rows, ["All", *(str(total[key]) for key in TITLES)]]
    )
    print("", *differences, sep="\n")


if __name__ == "__main__":
    main()
