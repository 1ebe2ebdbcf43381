"""The words that all views of a result share."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from grader.results import (
    ExerciseResult,
    Final,
    Finding,
    Note,
    Outcome,
    Place,
    Result,
    Shown,
    TestResult,
)
from grader.text import count

# How an exercise stands as a whole.
ExerciseStatus = Literal["passed", "failed", "not_attempted", "grader_error"]

OUTCOMES: dict[Outcome, str] = {
    "passed": "passed",
    "failed": "failed",
    "error": "raised an error",
    "timeout": "ran out of time",
    "not_attempted": "not attempted",
    "grader_error": "grader error",
}
SCORE_SET = "Score set by the instructor"
SYMBOLS: dict[Outcome, str] = {
    "passed": "✓",
    "failed": "✗",
    "error": "✗",
    "timeout": "✗",
    "not_attempted": "○",
    "grader_error": "?",
}
GRADER_ERROR = (
    "The grader could not run some tests. This is not your fault, and they do not count as zero. "
    "Please tell your instructor."
)
PRACTICE = "Only the public tests ran, so this score is for practice and is not your grade."
UNREADABLE = "Your submission could not be read."


def number(points: float) -> str:
    """8 for 8.0, and at most four decimals: all that a result holds."""
    return f"{points + 0.0:.4f}".rstrip("0").rstrip(".")


def signed(points: float) -> str:
    return f"+{number(points)}" if points > 0 else number(points)


def score(points: float | None, maximum: float) -> str:
    return "not scored" if points is None else f"{number(points)} / {number(maximum)}"


def score_title(result: Result) -> str:
    if result.public_only:
        return "Practice score"
    return "Score" if result.final is None else _final_title(result.final)


def _final_title(final: Final) -> str:
    is_set = any(step.reason == SCORE_SET for step in final.adjustments)
    is_waiting = any(part.score is None for part in final.hand_graded)
    return "Score so far" if is_waiting and not is_set else "Final score"


def overall(result: Result) -> tuple[float | None, float]:
    """The points that count, and their maximum."""
    grade = result.final or result
    return grade.score, grade.max_score


def final_steps(result: Result) -> Iterator[tuple[str, str]]:
    """The way from the raw score to the final one, as labels and amounts."""
    if (final := result.final) is None:
        return
    yield "Raw score", score(result.score, result.max_score)
    scale = final.max_score if final.scaled_max is None else final.scaled_max
    if (final.scaled, scale) != (result.score, result.max_score):
        yield "On the assignment's scale", score(final.scaled, scale)
    for adjustment in final.adjustments:
        yield adjustment.reason, signed(adjustment.points)
    yield _final_title(final), score(final.score, final.max_score)


def hidden_remaining(amount: int) -> str:
    if amount == 1:
        return "1 hidden test remains. It runs when your work is graded."
    return f"{amount} hidden tests remain. They run when your work is graded."


def exercise_status(exercise: ExerciseResult) -> ExerciseStatus:
    outcomes = {test.outcome for test in exercise.tests}
    if "grader_error" in outcomes:
        return "grader_error"
    if outcomes == {"not_attempted"} and not exercise.findings:
        return "not_attempted"
    return "passed" if outcomes <= {"passed"} else "failed"


def next_to_fix(result: Result) -> ExerciseResult | None:
    """The first exercise that fails, or else the first that is not attempted."""
    stages = ("failed", "not_attempted")
    return next(
        (
            exercise
            for stage in stages
            for exercise in result.exercises
            if exercise_status(exercise) == stage
        ),
        None,
    )


def progress(exercise: ExerciseResult) -> str:
    """How an exercise stands, in a few words."""
    status = exercise_status(exercise)
    if status in ("not_attempted", "grader_error"):
        return OUTCOMES[status]
    if not exercise.tests:
        return "has no tests"
    passed = sum(test.outcome == "passed" for test in exercise.tests)
    return f"{passed} of {count(len(exercise.tests), 'test')} passed"


def points(test: TestResult) -> str:
    return score(test.score, test.max_score) if test.max_score else "guidance"


def own_hint(test: TestResult, exercise: ExerciseResult) -> str:
    """A failed test's hint, unless it repeats a finding or would distract from the known cause."""
    if test.outcome in ("passed", "not_attempted", "grader_error"):
        return ""
    return "" if any(_covers(finding, test) for finding in exercise.findings) else test.hint


def _covers(finding: Finding, test: TestResult) -> bool:
    return (
        finding.hint == test.hint
        or test.function in finding.also_breaks
        or (test.mistake is not None and test.mistake == finding.mistake)
        or (bool(finding.pattern or finding.slip) and test.function == finding.function)
    )


class TestRow(NamedTuple):
    test: TestResult
    symbol: str
    outcome: str
    points: str
    hint: str


def test_rows(exercise: ExerciseResult) -> Iterable[tuple[str, list[TestRow]]]:
    """The tests in words, by function."""
    rows: dict[str, list[TestRow]] = {}
    for test in exercise.tests:
        symbol, outcome = SYMBOLS[test.outcome], OUTCOMES[test.outcome]
        row = TestRow(test, symbol, outcome, points(test), own_hint(test, exercise))
        rows.setdefault(test.function, []).append(row)
    return rows.items()


def with_new_notes(result: Result) -> Iterator[tuple[ExerciseResult, list[Note]]]:
    """Each exercise, with those of its notes that no earlier one from the same file has."""
    if result.problem:  # no test ran, and a list of them all would bury the reason
        return
    said: set[tuple[str | None, str, str]] = set()
    for exercise in result.exercises:
        notes = {(exercise.file, note.text, str(note.place)): note for note in exercise.notes}
        yield exercise, [note for key, note in notes.items() if key not in said]
        said.update(notes)


def subject(finding: Finding) -> str:
    """The function's name, unless the headline begins with it."""
    names = f"`{finding.function}`", "Your program", "Your plot"
    return "" if finding.headline.startswith(names) else finding.function


def places_title(finding: Finding) -> str:
    is_traceback = len(finding.places) > 1 and finding.evidence != "repair"
    return "Your code, most recent call last" if is_traceback else "Your code"


def main_place(finding: Finding) -> Place | None:
    """Where to attach the finding: its first repair, its innermost frame, or else its function."""
    if not finding.places:
        return finding.definition
    return finding.places[0 if finding.evidence == "repair" else -1]


def around_part(place: Place) -> tuple[str, str, str]:
    """The line's code before its faulty part, that part, and the code after it."""
    return around_mark(Shown(place.code.strip(), place.part))


def definition(finding: Finding) -> str:
    """Where to look when no line is marked."""
    if finding.places or finding.definition is None:
        return ""
    if finding.trace:
        return f"What your code did in this call ({finding.definition})"
    return f"Defined in {finding.definition}"


def trace_rows(finding: Finding, width: int) -> Iterator[tuple[str, str]]:
    """For a fixed-width font: numbered code, padded so that what it did lines up beside it."""
    codes = [f"{line.number or '':>4}  {line.code}" for line in finding.trace]
    margin = min(max(map(len, codes), default=0), width // 2)
    for code, line in zip(codes, finding.trace, strict=True):
        yield code.ljust(margin), line.effect and f"# {line.effect}"


def also_breaks(finding: Finding) -> str:
    names = ", ".join(f"`{name}`" for name in finding.also_breaks)
    verb = "fails because it calls" if len(finding.also_breaks) == 1 else "fail because they call"
    return f"{names} also {verb} `{finding.function}`."


def code_spans(text: str) -> list[str]:
    """Split at backticks: the odd parts are code. A backtick without a partner is prose."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        parts[-2:] = ["`".join(parts[-2:])]
    return parts


def around_mark(shown: Shown) -> tuple[str, str, str]:
    """The text before the first difference, the difference, and the text after it."""
    start, stop = shown.mark or (0, 0)
    start = max(start, 0)
    stop = max(start, stop)
    return shown.text[:start], shown.text[start:stop], shown.text[stop:]
