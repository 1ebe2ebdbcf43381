"""The class overview. It is tallied result by result, and keeps only a row of each."""

import base64
import hashlib
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct, field

from grader.feedback.slips import words_for
from grader.report.causes import Cause
from grader.report.excerpts import Excerpt, excerpts
from grader.results import ExerciseResult, Final, Finding, Graded, Outcome, Repair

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
    aliases: Sequence[str]
    is_excused: bool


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
    # Students whose work on it could not be read. They are in no test's tally.
    unreadable: int = 0


class _Mistake(NamedTuple):
    """What the students of one group have in common."""

    exercise: str
    function: str
    kind: Literal["declared", "slip", "other"]
    identity: str


class _Group(NamedTuple):
    exercise: str
    # It stays the same from run to run.
    key: str
    students: list[str]
    # The finding of the first student, and the code that it is about.
    example: Finding
    code: list[Excerpt]
    repair: Repair | None


class _Slip(NamedTuple):
    """One kind of slip, with a group for each function in which it was made."""

    words: str
    students: list[str]
    groups: list[_Group]


class Overview:
    """Collects results for the class's page. The order of adding them makes no difference."""

    def __init__(self) -> None:
        self._rows: list[Row] = []
        self._exercises: dict[str, ExerciseTally] = {}
        self._groups: defaultdict[_Mistake, list[str]] = defaultdict(list)

    def add(
        self, graded: Graded, name: str = "", aliases: Sequence[str] = (), is_excused: bool = False
    ) -> None:
        result = graded.result
        student = result.student
        row = Row(
            student=student,
            name=name,
            score=result.score,
            max_score=result.max_score,
            exercises=tuple(exercise.score for exercise in result.exercises),
            final=result.final,
            unreadable=result.problem is not None,
            aliases=aliases,
            is_excused=is_excused,
        )
        self._rows.append(row)
        unreadable = unreadable_files(graded)
        for exercise in result.exercises:
            tally = self._exercises.setdefault(exercise.id, ExerciseTally(exercise.title))
            is_unreadable = row.unreadable or exercise.id in unreadable
            tally.unreadable += is_unreadable
            for test in exercise.tests:
                if test.id not in tally.tests:
                    tally.tests[test.id] = TestTally(test.title, test.function, test.hidden)
                if not is_unreadable:
                    tally.tests[test.id].outcomes[test.outcome] += 1
        for mistake in _findings(graded):
            self._groups[mistake].append(student)

    def rows(self) -> list[Row]:
        return sorted(self._rows, key=lambda row: (row.student.casefold(), row.student))

    def render(
        self,
        *,
        title: str,
        attention: Iterable[Cause],
        graded_of: Callable[[str], Graded],
    ) -> str:
        """`graded_of` fetches the examples."""
        from grader.report.jinja import TEMPLATES, environment

        rows = self.rows()
        mistakes = sorted(self._groups, key=lambda mistake: (-len(self._groups[mistake]), mistake))
        declared = [mistake for mistake in mistakes if mistake.kind == "declared"]
        undeclared = [mistake for mistake in mistakes if mistake.kind == "other"]
        slips = [mistake for mistake in mistakes if mistake.kind == "slip"]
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
                slips=_by_slip(self._with_examples(slips, graded_of)),
                undeclared=list(self._with_examples(undeclared[:_MOST_UNDECLARED], graded_of)),
                rarer=len(undeclared[_MOST_UNDECLARED:]),
                script=script,
                script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            )
        )

    def _with_examples(
        self, mistakes: list[_Mistake], graded_of: Callable[[str], Graded]
    ) -> Iterator[_Group]:
        for mistake in mistakes:
            students = sorted(self._groups[mistake], key=str.casefold)
            graded = graded_of(students[0])
            example = _findings(graded)[mistake]
            code = excerpts(example, graded.staff.sources)
            key = f"{mistake.exercise} {mistake.function} {mistake.identity}"
            repairs = graded.staff.repairs.get(mistake.exercise, [])
            own = (repair for repair in repairs if repair.function == mistake.function)
            repair = next(own, None) if example.evidence == "repair" else None
            yield _Group(mistake.exercise, key, students, example, code, repair)


def _by_slip(groups: Iterable[_Group]) -> list[_Slip]:
    """The commonest first."""
    by_name: defaultdict[str, list[_Group]] = defaultdict(list)
    for group in groups:
        by_name[group.example.slip or ""].append(group)
    slips = [
        _Slip(
            words_for(name),
            sorted({student for group in alike for student in group.students}),
            alike,
        )
        for name, alike in by_name.items()
    ]
    return sorted(slips, key=lambda slip: (-len(slip.students), slip.words))


def unreadable_files(graded: Graded) -> dict[str, str]:
    """Why an exercise's own file could not be read, by exercise."""
    return {
        exercise.id: finding.headline
        for exercise in graded.result.exercises
        for finding in _findings_in(exercise, graded)
        if finding.pattern == "unreadable"
    }


def _findings_in(exercise: ExerciseResult, graded: Graded) -> list[Finding]:
    return graded.staff.findings.get(exercise.id, exercise.findings)


def _findings(graded: Graded) -> dict[_Mistake, Finding]:
    return {
        _Mistake(
            exercise.id,
            finding.function,
            "declared" if finding.mistake else "slip" if finding.slip else "other",
            finding.mistake or finding.slip or finding.fingerprint or finding.headline,
        ): finding
        for exercise in graded.result.exercises
        for finding in _findings_in(exercise, graded)
        if finding.pattern != "unreadable"
    }


def _histogram(percents: list[float]) -> list[int]:
    """Ten bins of ten percent, and one for full marks."""
    bins = Counter(int(round(percent, 6) // 10) for percent in percents)
    return [bins[tens] for tens in range(11)]
