"""The programs that stand in for students."""

import ast
import builtins
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from grader.authoring.verify.problems import Place
from grader.course.exercise import Exercise
from grader.course.mistakes import Mistake
from grader.course.outline import member
from grader.course.stub import Stub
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
            return [runner.run(test, process) for test in runner.tests]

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
        self._import_reference = f"from .{exercise.id} import *\n"

    def of(self, label: str, place: Place, text: str) -> Candidate:
        return Candidate(label, place, self._submitted, Source.of_text("<candidate>.py", text))

    @cached_property
    def reference(self) -> Candidate:
        return self.of("The reference", Place(self._exercise.module), self._exercise.source)

    @cached_property
    def alternatives(self) -> list[Candidate]:
        found = []
        for path in sorted(self._exercise.folder.glob("alternatives/*.py")):
            text = path.read_text(encoding="utf-8-sig", errors="replace")
            try:
                defined = filter(None, map(member, ast.parse(text).body))
            except SyntaxError as fault:
                raise UsageError(f"{path}:{fault.lineno}: {fault.msg}. Correct it.") from None
            asked = self._exercise.outline.members
            if not (
                lines := [definition.line for definition in defined if definition.name in asked]
            ):
                raise UsageError(f"{path}:1: define at least one of {', '.join(asked)} here.")
            found.append(
                self.of("This alternative", Place(path, lines[0]), self._import_reference + text)
            )
        return found

    def mistaken(self, mistake: Mistake) -> Candidate:
        return self.of(
            f"The mistake `{mistake.implementation}`",
            Place(self._exercise.folder / "mistakes.py", mistake.line),
            f"{self._import_reference}"
            f"from .mistakes import {mistake.implementation} as {mistake.function}",
        )

    def empty(self) -> Iterator[Candidate]:
        """Programs that do none of the work, and so must earn nothing."""
        source, place = self._exercise.source, Place(self._exercise.module)
        yield self.of("the untouched stub", place, Stub(source).text)
        nothing = Stub(source, body="return None", value="None").text
        yield self.of("code that only returns None", place, nothing)
        for exception in self._exceptions():
            label, body = f"code that only raises {exception}", f"raise {exception}()"
            raising = Stub(source, body=body, value="None").text
            yield self.of(label, place, raising)
            # With a constructor that raises, the tests of the methods would never be reached.
            if (constructible := _without_constructors(raising)) is not None:
                yield self.of(label, place, constructible)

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


def _without_constructors(text: str) -> str | None:
    tree = ast.parse(text)
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    constructors = [
        function for function in functions if function.name in ("__init__", "__post_init__")
    ]
    for constructor in constructors:
        constructor.body = [ast.Return()]
    return ast.unparse(tree) if constructors else None


def place_of_test(exercise: Exercise, test: Test) -> Place:
    """Where the test is in `solutions/`, even if it ran from the students' edition."""
    file = exercise.test_file(hidden=test.hidden)
    if test.items:
        return Place(file, (test.items[0].location[1] or 0) + 1)
    lines = re.findall(rf'{file.name}(?::|", line )(\d+)', test.fault)
    return Place(file, int(lines[-1]) if lines else 1)
