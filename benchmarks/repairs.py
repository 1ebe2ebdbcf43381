"""Measure how often the faulty line is found, with no mistakes declared.

    python -m benchmarks.repairs [--programs programs.json]

`planted` puts one bug at a time into the shipped references and their alternatives. `real` grades
students' wrong programs, from a JSON file that maps each task to its `given` code, `reference`,
`cases` (pairs of a call and its value, as source) and list of `wrong` programs.
"""

import ast
import json
import random
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from benchmarks.markdown import print_table
from benchmarks.options import parser_with_rows
from benchmarks.planted_bugs import Bug, bugs_in
from grader.course.course import open_course
from grader.judge.judge import Judge
from grader.results import Finding, Graded
from grader.submission.files import Submission

SOLUTIONS = Path(__file__).parents[1] / "solutions"
STYLES = ("agrees", "asserts")


@dataclass
class Tally:
    """The wrong programs of one row, and what was said of them."""

    programs: int = 0
    proven: int = 0
    explained: int = 0
    # Of planted bugs: the programs with a mark, and those whose mark is on the planted line.
    marked: int = 0
    on_the_line: int = 0
    seconds: list[float] = field(default_factory=list)

    def add(self, findings: list[Finding], seconds: float) -> None:
        self.programs += 1
        self.proven += any(finding.evidence == "repair" for finding in findings)
        self.explained += any(
            finding.slip or (finding.evidence == "exception" and finding.places)
            for finding in findings
        )
        self.seconds.append(seconds)

    def row(self, title: str) -> list[str]:
        return [
            title,
            str(self.programs),
            f"{self.proven / self.programs:.0%}",
            f"{self.explained / self.programs:.0%}",
            f"{self.on_the_line / self.marked:.0%}" if self.marked else "",
            f"{sum(self.seconds) / self.programs:.2f} s",
            f"{max(self.seconds):.2f} s",
        ]


def processor_seconds() -> float:
    """Of the judge, the fork server and all guests so far."""
    servers = (child.cpu_times() for child in psutil.Process().children())
    return time.process_time() + sum(sum(times[:4]) for times in servers)


def timed_grade(judge: Judge, exercise: str, source: str) -> tuple[Graded, float]:
    before = processor_seconds()
    graded = judge.grade(Submission("student", {f"{exercise}.py": source.encode()}), {exercise})
    if "faulty line" in str(graded.staff.attention):
        raise SystemExit(f"The search failed on this program:\n{source}")
    return graded, processor_seconds() - before


def write_task(folder: Path, name: str, task: dict[str, Any], style: str) -> None:
    """An exercise whose public tests are the task's cases: a test for each function."""
    names: dict[str, Any] = {}
    exec(task["given"] + "\n" + task["reference"], names)
    cases: dict[str, list[tuple[tuple[Any, ...], str]]] = {}
    for call, value in task["cases"]:
        function, _, arguments = call.partition("(")
        values = eval(f"(lambda *values: values)({arguments}", names)
        cases.setdefault(function, []).append((values, value))
    tests = []
    for function, pairs in cases.items():
        tests.append(f"def test_{function}(student):")
        if style == "asserts":
            tests += [
                f"    assert student.{function}(*{values!r}) == {value}" for values, value in pairs
            ]
        else:
            code = names[function].__code__
            inputs = [dict(zip(code.co_varnames, values, strict=False)) for values, _ in pairs]
            tests.append(f"    student.{function}.agrees(on={inputs!r})")
    given = [f"# given\n{ast.unparse(node)}" for node in ast.parse(task["given"]).body]
    (folder / name).mkdir()
    (folder / name / f"{name}.py").write_text("\n".join([*given, task["reference"]]))
    for file in ("test_public.py", "test_hidden.py"):
        (folder / name / file).write_text("\n".join(tests))


def real_programs(
    tasks: dict[str, Any], style: str, every: slice
) -> Iterator[tuple[str, str, Graded, float]]:
    """Each wrong program's task, source, grade and processor time."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        settings = f'title = "Real"\nseed = "benchmark"\nexercises = {json.dumps(list(tasks))}\n'
        (folder / "course.toml").write_text(settings)
        for name, task in tasks.items():
            write_task(folder, name, task, style)
        course = open_course(folder)
        with Judge(course, course.select(), hidden=False) as judge:
            for name, task in tasks.items():
                timed_grade(judge, name, task["reference"])
                for source in task["wrong"][every]:
                    graded, seconds = timed_grade(judge, name, source)
                    if not graded.result.passed:
                        yield name, source, graded, seconds


def planted_programs(per_file: int, seed: int) -> Iterator[tuple[Bug, Graded, float]]:
    """Each bug that fails a public test, with its grade and processor time."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "solutions")
        shutil.copytree(SOLUTIONS, folder, ignore=shutil.ignore_patterns("mistakes.py"))
        course = open_course(folder)
        with Judge(course, course.select(), hidden=False) as judge:
            for exercise in course.select():
                timed_grade(judge, exercise.id, exercise.source)
                for path in [exercise.module, *sorted(exercise.folder.glob("alternatives/*.py"))]:
                    rng = random.Random(f"{seed} {path.relative_to(folder)}")
                    found = 0
                    for bug in bugs_in(path.read_text(encoding="utf-8"), rng):
                        graded, seconds = timed_grade(judge, exercise.id, bug.source)
                        if graded.result.exercises[0].findings:
                            yield bug, graded, seconds
                            if (found := found + 1) == per_file:
                                break


def planted_tally(per_file: int, seed: int) -> Tally:
    tally = Tally()
    for bug, graded, seconds in planted_programs(per_file, seed):
        findings = graded.result.exercises[0].findings
        tally.add(findings, seconds)
        marks = {line for finding in findings for line in marked_lines(finding)}
        tally.marked += len(marks)
        tally.on_the_line += len(marks & {bug.line})
    return tally


def marked_lines(finding: Finding) -> list[int]:
    """Of a traceback, only the innermost frame is marked."""
    places = finding.places if finding.evidence == "repair" else finding.places[-1:]
    return [place.line for place in places]


def main() -> None:
    parser = parser_with_rows(__doc__, ["planted", *STYLES])
    parser.add_argument("--programs", type=Path, help="without it, only bugs are planted")
    parser.add_argument("--start", type=int, default=0, help="the first real program of each task")
    parser.add_argument("--step", type=int, default=1, help="take every so many real programs")
    parser.add_argument("--bugs", type=int, default=4, help="per reference or alternative")
    parser.add_argument("--seed", type=int, default=0, help="chooses the bugs")
    options = parser.parse_args()
    rows = []
    for style in (style for style in STYLES if options.programs and style in options.rows):
        tasks, tally = json.loads(options.programs.read_bytes()), Tally()
        for *_, graded, seconds in real_programs(
            tasks, style, slice(options.start, None, options.step)
        ):
            tally.add(graded.result.exercises[0].findings, seconds)
        rows.append(tally.row(f"real, tested with {style}"))
    if "planted" in options.rows:
        rows.append(planted_tally(options.bugs, options.seed).row("planted"))
    titles = ["Wrong programs", "Number", "Proven line", "Line or named slip"]
    print_table([*titles, "Marks on the planted line", "Mean CPU", "Most CPU"], rows)


if __name__ == "__main__":
    main()
