"""What grading produces. Every report only renders these types.

A `Result` is safe to hand to its student; whatever is not safe lives in `StaffNotes`.
Any text here may come from a student, so each renderer must keep it text.
"""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from grader.figures import Figure

FORMAT = 1

Outcome = Literal["passed", "failed", "error", "timeout", "not_attempted", "grader_error"]
# What a finding rests on: a declared mistake, an edit that passes, a traceback, or a known pattern.
Evidence = Literal["mistake", "repair", "exception", "pattern"]


class Place(Struct):
    """A line of the student's own. `cell` counts all cells of a notebook; both count from 1."""

    file: str
    line: int
    cell: int | None = None
    code: str = ""
    # The slice of `code` that is at fault, if that is known.
    part: tuple[int, int] | None = None
    # What is wrong here, where a finding has several faulty lines.
    remark: str = ""

    def __str__(self) -> str:
        cell = "" if self.cell is None else f", cell {self.cell}"
        return f"{self.file}{cell}, line {self.line}"


class Shown(Struct):
    """A value as text, often of several lines. `mark` is the slice of the first difference."""

    text: str
    mark: tuple[int, int] | None = None
    # What its box holds, unless that is simply the call's result.
    label: str = ""
    # The text describes something, and is no Python value.
    is_description: bool = False


class Example(Struct):
    """The smallest failing call. `expected` is None where many answers are right."""

    call: str
    actual: Shown
    expected: Shown | None = None
    difference: str = ""
    printed: str = ""
    # What the call returned, where `actual` is only the meaning of that.
    returned: Shown | None = None

    def boxes(self) -> list[tuple[str, Shown]]:
        """Each value to show, after a label that says what it is."""
        usual = [
            ("Your result", self.returned),
            ("Your result", self.actual),
            ("Expected result", self.expected),
        ]
        return [(shown.label or label, shown) for label, shown in usual if shown]


class TracedLine(Struct):
    """A line of a function, with its indentation, and what it did in the failing example."""

    number: int
    code: str
    effect: str = ""


class Finding(Struct, kw_only=True):
    """One cause of lost points. `headline`, `detail` and `hint` put code between backticks."""

    function: str
    headline: str
    # The declared mistake's name, or else the name of the general pattern that fits.
    mistake: str | None = None
    pattern: str | None = None
    evidence: Evidence | None = None
    # The kind of slip in the code, which students with different code and results may share.
    slip: str | None = None
    detail: str = ""
    example: Example | None = None
    figure: Figure | None = None
    # Only the lines that the evidence points at. An exception's frames come outermost first.
    places: list[Place] = []
    # Where the function starts, which says nothing of where its fault is.
    definition: Place | None = None
    # The function's lines, when no line is known to be at fault.
    trace: list[TracedLine] = []
    hint: str = ""
    # Functions that fail because they call this one.
    also_breaks: list[str] = []
    # Equal for students whose code is wrong in exactly the same way.
    fingerprint: str = ""


class Note(Struct):
    """Something skipped or chosen on the student's behalf. It costs no points."""

    text: str
    place: Place | None = None


class TestResult(Struct, kw_only=True):
    __test__ = False  # not a test class, whatever pytest makes of the name

    id: str
    title: str
    function: str
    hidden: bool
    outcome: Outcome
    score: float | None
    max_score: float
    mistake: str | None = None
    hint: str = ""
    # Why it did not pass, in a few words.
    reason: str = ""


class ExerciseResult(Struct, kw_only=True):
    id: str
    title: str
    score: float | None
    max_score: float
    file: str | None = None
    tests: list[TestResult]
    findings: list[Finding] = []
    notes: list[Note] = []
    # Hidden tests that this run left out.
    hidden_remaining: int = 0

    @property
    def passed(self) -> bool:
        return all(test.outcome == "passed" for test in self.tests)

    @property
    def attempted(self) -> bool:
        return any(test.outcome != "not_attempted" for test in self.tests)


class Adjustment(Struct):
    """A step from the raw score to the final one, such as a late penalty."""

    reason: str
    points: float


class HandGraded(Struct, kw_only=True):
    """One hand-graded part: its mark, the rubric's items that led to it, and the comments."""

    part: str
    score: float | None
    max_score: float
    items: list[Adjustment] = []
    comments: list[Note] = []


class Final(Struct, kw_only=True):
    """The grade after the instructor's policy, on the assignment's own scale."""

    score: float | None
    max_score: float
    # The raw score on that scale: adding the adjustments to it gives `score`.
    scaled: float | None
    # The tests' share of `max_score`, where hand-graded parts take the rest.
    scaled_max: float | None = None
    adjustments: list[Adjustment] = []
    comment: str = ""
    hand_graded: list[HandGraded] = []


class Result(Struct, kw_only=True):
    format: int = FORMAT
    student: str
    course: str
    score: float | None
    max_score: float
    # Only public tests ran, so the score is for practice and is no grade.
    public_only: bool = False
    # Why the submission could not be read at all.
    problem: str | None = None
    notes: list[Note] = []
    exercises: list[ExerciseResult]
    final: Final | None = None

    @property
    def passed(self) -> bool:
        return all(exercise.passed for exercise in self.exercises)

    def with_exercises(self, exercises: list[ExerciseResult]) -> "Result":
        """A copy that holds these, and their totals."""
        score, most = (
            total(exercise.score for exercise in exercises),
            total(exercise.max_score for exercise in exercises),
        )
        return replace(self, exercises=exercises, score=score, max_score=most or 0.0)


class Failure(Struct):
    """Why a test did not pass, hidden inputs included."""

    exercise: str
    test: str
    outcome: Outcome
    detail: str
    printed: str = ""
    reason: str = ""
    # The student's table, text or plot beside the right one.
    figure: Figure | None = None


class Answer(Struct, kw_only=True):
    """What a student wrote for a hand-graded question: Markdown, or else code."""

    question: str
    text: str
    is_code: bool = False
    # Empty, missing, or still as it was handed out.
    is_blank: bool = False
    # Its first line. None if the submission lacks the cell.
    place: Place | None = None
    # What the saved notebook shows with it: output as text, and pictures as `data:` addresses.
    output: str = ""
    pictures: list[str] = []
    # Outputs such as tables and formulas, each under its media type. They are not safe to show.
    formatted: list[dict[str, str]] = []
    # Whether it has more than this, which is too large or needs a script.
    is_cut: bool = False


class Repair(Struct):
    """The edit behind a finding whose evidence is "repair"."""

    function: str
    # The changed lines after `-` and `+`, among their neighbours after a space.
    diff: str


class StaffNotes(Struct):
    failures: list[Failure] = []
    # The code that was graded, by file: a script's text, or a notebook's by cell.
    sources: dict[str, str | dict[int, str]] = {}
    # By exercise, where the course withholds them from students.
    findings: dict[str, list[Finding]] = {}
    # By exercise: why its score deserves a look, worded alike for students with the same cause.
    attention: dict[str, list[str]] = {}
    # By exercise: an answer for each of its hand-graded questions.
    answers: dict[str, list[Answer]] = {}
    # By exercise.
    repairs: dict[str, list[Repair]] = {}


class Graded(Struct):
    result: Result
    staff: StaffNotes


def total(scores: Iterable[float | None]) -> float | None:
    """The sum, or None if a grader error touched any part of it."""
    known = 0.0
    for score in scores:
        if score is None:
            return None
        known += score
    return round(known, 4)


def labelled(boxes: list[tuple[str, str]]) -> str:
    """Texts below one another, each after its label, lined up for a fixed-width font."""
    margin = max(len(label) for label, _ in boxes) + len(": ")
    return "\n".join(
        f"{label}:".ljust(margin) + text.replace("\n", "\n" + " " * margin) for label, text in boxes
    )
