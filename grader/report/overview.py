"""The class overview. It is tallied result by result, and keeps only a row of each."""

import base64
import hashlib
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct, field

from grader.results import Final, Finding, Graded, Outcome

# Undeclared mistakes can be as many as the students. The rarest are only counted.
_MOST_UNDECLARED = 40


class Row(Struct, frozen=True):
    student: str
    name: str
    score: float | None
    max_score: float
    exercises: tuple[float | None, ...]
    final: Final | None
    unreadable: bool


class TestTally(Struct):
    __test__ = False

    title: str
    function: str
    hidden: bool
    outcomes: Counter[Outcome] = field(default_factory=Counter)

    def share(self, *outcomes: Outcome) -> float | None:
        """The percentage of students with these outcomes, leaving out grader errors."""
        judged = self.outcomes.total() - self.outcomes["grader_error"]
        return (
            100 * sum(self.outcomes[outcome] for outcome in outcomes) / judged if judged else None
        )


class ExerciseTally(Struct):
    title: str
    tests: dict[str, TestTally] = {}


class _Cause(NamedTuple):
    """What the students of one group have in common."""

    exercise: str
    function: str
    declared: bool
    identity: str


class _Group(NamedTuple):
    exercise: str
    students: list[str]
    # The finding of the first student.
    example: Finding


class Overview:
    """Collects results for the class's page. The order of adding them makes no difference."""

    def __init__(self) -> None:
        self._rows: list[Row] = []
        self._exercises: dict[str, ExerciseTally] = {}
        self._groups: defaultdict[_Cause, list[str]] = defaultdict(list)

    def add(self, graded: Graded, name: str = "") -> None:
        result = graded.result
        student = result.student
        scores = tuple(exercise.score for exercise in result.exercises)
        unreadable = result.problem is not None
        self._rows.append(
            Row(student, name, result.score, result.max_score, scores, result.final, unreadable)
        )
        for exercise in result.exercises:
            tests = self._exercises.setdefault(exercise.id, ExerciseTally(exercise.title)).tests
            for test in exercise.tests:
                if test.id not in tests:
                    tests[test.id] = TestTally(test.title, test.function, test.hidden)
                tests[test.id].outcomes[test.outcome] += 1
        for cause in _findings(graded):
            self._groups[cause].append(student)

    def rows(self) -> list[Row]:
        return sorted(self._rows, key=lambda row: (row.student.casefold(), row.student))

    def render(
        self,
        *,
        title: str,
        attention: Iterable[tuple[str, list[str]]],
        graded_of: Callable[[str], Graded],
    ) -> str:
        """`attention` pairs a text with its students. `graded_of` fetches the examples."""
        from grader.report.jinja import TEMPLATES, environment

        rows = self.rows()
        causes = sorted(self._groups, key=lambda cause: (-len(self._groups[cause]), cause))
        declared = [cause for cause in causes if cause.declared]
        undeclared = [cause for cause in causes if not cause.declared]
        script = (TEMPLATES / "overview.js").read_text(encoding="utf-8")
        percents = [
            100 * row.score / row.max_score
            for row in rows
            if row.score is not None and row.max_score
        ]
        return (
            environment()
            .get_template("overview.html")
            .render(
                title=title,
                rows=rows,
                positions={row.student: position for position, row in enumerate(rows)},
                exercises=self._exercises,
                attention=list(attention),
                bins=_histogram(percents),
                mean=statistics.fmean(percents) if percents else None,
                median=statistics.median(percents) if percents else None,
                declared=list(self._with_examples(declared, graded_of)),
                undeclared=list(self._with_examples(undeclared[:_MOST_UNDECLARED], graded_of)),
                rarer=len(undeclared[_MOST_UNDECLARED:]),
                script=script,
                script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            )
        )

    def _with_examples(
        self, causes: list[_Cause], graded_of: Callable[[str], Graded]
    ) -> Iterator[_Group]:
        for cause in causes:
            students = sorted(self._groups[cause], key=str.casefold)
            yield _Group(cause.exercise, students, _findings(graded_of(students[0]))[cause])


def _findings(graded: Graded) -> dict[_Cause, Finding]:
    return {
        _Cause(
            exercise.id,
            finding.function,
            finding.mistake is not None,
            finding.mistake or finding.fingerprint or finding.headline,
        ): finding
        for exercise in graded.result.exercises
        for finding in graded.staff.findings.get(exercise.id, exercise.findings)
    }


def _histogram(percents: list[float]) -> list[int]:
    """Ten bins of ten percent, and one for full marks."""
    bins = Counter(int(round(percent, 6) // 10) for percent in percents)
    return [bins[tens] for tens in range(11)]
