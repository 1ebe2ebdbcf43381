"""The programs that stand in for students."""

import ast
import builtins
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from grader.authoring.verify.problems import Place
from grader.course.exercise import Exercise
from grader.course.mistakes import Mistake
from grader.course.notebook import AuthorsCell
from grader.course.outline import members_of
from grader.course.stub import NOT_WRITTEN, Stub
from grader.errors import UsageError
from grader.judge.scoring import GradedExercise, grade_files
from grader.runner.answer_key import authors_files
from grader.runner.exercise_runner import ExerciseRunner
from grader.runner.outcomes import TestRun
from grader.runner.pytest_session.suite import Test
from grader.submission.finder import SubmissionFiles
from grader.submission.source import Source


@dataclass(frozen=True)
class Candidate:
    label: str
    place: Place
    submitted: SubmissionFiles
    source: Source

    def runs(self, runner: ExerciseRunner) -> list[TestRun]:
        with runner.fresh_state(runner.start_whole(self.submitted, self.source)) as process:
            return runner.run_all(process)

    def first_failure(self, runner: ExerciseRunner, function: str) -> TestRun | None:
        """The first hidden test in which it loses points, trying that function's tests first."""
        tests = [test for test in runner.tests if test.hidden and runner.points(test)]
        tests.sort(key=lambda test: runner.functions[test.id] != function)
        with runner.fresh_state(runner.start_whole(self.submitted, self.source)) as process:
            runs = (runner.run(test, process) for test in tests)
            return next((run for run in runs if run.credit < 1), None)

    def graded_exercise(self, runner: ExerciseRunner) -> GradedExercise:
        return grade_files(runner, self.submitted, [self.source])


class Candidates:
    def __init__(self, exercise: Exercise) -> None:
        self._exercise = exercise
        self._submitted = SubmissionFiles(authors_files(exercise))

    def of(self, label: str, place: Place, text: str) -> Candidate:
        return Candidate(label, place, self._submitted, Source.of_text("<candidate>.py", text))

    def changed(self, label: str, place: Place, texts: Mapping[str | int | None, str]) -> Candidate:
        """The reference with other text in some files, by name, or in some cells, by number."""
        exercise = self._exercise
        files = self._submitted.files | {
            name: text.encode() for name, text in texts.items() if isinstance(name, str)
        }
        if exercise.notebook:
            cells = [
                {
                    "cell_type": cell.saved.cell_type,
                    "id": cell.saved.id,
                    "source": _text(cell, texts),
                }
                for cell in exercise.notebook.cells
            ]
            files[exercise.module.name] = json.dumps({"cells": cells}).encode()
        submitted = SubmissionFiles(files)
        return Candidate(label, place, submitted, submitted.source(exercise.module.name))

    def overriding(self, label: str, place: Place, names: Collection[str], code: str) -> Candidate:
        """The reference, with this code in place of its own definitions of the names."""
        exercise = self._exercise
        if exercise.notebook:
            holders = (cell for cell in exercise.notebook.code if cell.binds(names))
            last = [*holders][-1]
            return self.changed(label, place, {last.cell.number: f"{last.unmarked}\n{code}"})
        return self.of(label, place, f"from .{exercise.id} import *\n{code}")

    @cached_property
    def reference(self) -> Candidate:
        place = Place(self._exercise.module)
        if self._exercise.is_notebook:
            return self.changed("The reference", place, {})
        return self.of("The reference", place, self._exercise.source)

    @cached_property
    def alternatives(self) -> list[Candidate]:
        found = []
        for path in sorted(self._exercise.folder.glob("alternatives/*.ipynb")):
            submitted = SubmissionFiles(
                self._submitted.files | {"<candidate>.ipynb": path.read_bytes()}
            )
            if problem := submitted.problems.get("<candidate>.ipynb"):
                raise UsageError(problem.replace("<candidate>.ipynb", str(path)))
            source = submitted.source("<candidate>.ipynb")
            found.append(Candidate("This alternative", Place(path), submitted, source))
        for path in sorted(self._exercise.folder.glob("alternatives/*.py")):
            text = path.read_text(encoding="utf-8-sig", errors="replace")
            try:
                defined = [found for node in ast.parse(text).body for found in members_of(node)]
            except SyntaxError as fault:
                raise UsageError(f"{path}:{fault.lineno}: {fault.msg}. Correct it.") from None
            asked = self._exercise.outline.members
            if not (lines := {each.name: each.line for each in defined if each.name in asked}):
                raise UsageError(f"{path}:1: define at least one of {', '.join(asked)} here.")
            place = Place(path, min(lines.values()))
            found.append(self.overriding("This alternative", place, lines, text))
        return found

    def mistaken(self, mistake: Mistake) -> Candidate:
        return self.overriding(
            f"The mistake `{mistake.implementation}`",
            Place(self._exercise.folder / "mistakes.py", mistake.line),
            [mistake.function],
            f"from .mistakes import {mistake.implementation} as {mistake.function}",
        )

    def empty(self) -> Iterator[Candidate]:
        """Programs that do none of the work, and so must earn nothing."""
        yield self._stubbed("the untouched stub", NOT_WRITTEN, "...")
        yield self._stubbed("code that only returns None", "return None", "None")
        for exception in self._exceptions():
            label, body = f"code that only raises {exception}", f"raise {exception}()"
            yield self._stubbed(label, body, "None")
            # With a constructor that raises, the tests of the methods would never be reached.
            if "_init__(" in self._exercise.handed_out:
                yield self._stubbed(label, body, "None", _without_constructors)

    def _stubbed(
        self, label: str, body: str, value: str, edit: Callable[[str], str] = str
    ) -> Candidate:
        exercise = self._exercise
        files = exercise.modules | (
            {} if exercise.notebook else {exercise.module.name: exercise.source}
        )
        texts: dict[str | int | None, str] = {
            name: edit(Stub(text, body=body, value=value).text) for name, text in files.items()
        }
        for cell in exercise.notebook.code if exercise.notebook else ():
            texts[cell.cell.number] = edit(cell.stub(body, value))
        return self.changed(label, Place(exercise.module), texts)

    def _exceptions(self) -> list[str]:
        """The built-in exceptions that the exercise mentions. A test may expect any of them."""
        texts = (path.read_text("utf-8", "replace") for path in self._exercise.folder.glob("*.py"))
        names = {"RuntimeError", *re.findall(r"\b[A-Z]\w+", " ".join(texts))}
        found = {name: getattr(builtins, name, None) for name in sorted(names)}
        return [
            name
            for name, value in found.items()
            if isinstance(value, type) and issubclass(value, Exception)
        ]


def _text(cell: AuthorsCell, texts: Mapping[str | int | None, str]) -> str:
    """The cell's new text, which keeps its names, or else its old one."""
    if cell.cell.number not in texts:
        return cell.cell.text
    return "".join(f"# {mark}\n" for mark in cell.name_marks) + texts[cell.cell.number]


def _without_constructors(text: str) -> str:
    try:
        tree = ast.parse(text)
    except SyntaxError:  # a cell's scaffold need not be plain Python
        return text
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    constructors = [
        function for function in functions if function.name in ("__init__", "__post_init__")
    ]
    for constructor in constructors:
        constructor.body = [ast.Return()]
    return ast.unparse(tree)


def place_of_test(exercise: Exercise, test: Test) -> Place:
    """Where the test is in `solutions/`, even if it ran from the students' edition."""
    file = exercise.test_file(hidden=test.hidden)
    if test.items:
        return Place(file, (test.items[0].location[1] or 0) + 1)
    lines = re.findall(rf'{file.name}(?::|", line )(\d+)', test.fault)
    return Place(file, int(lines[-1]) if lines else 1)
