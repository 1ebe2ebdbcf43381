"""Which answers can be graded at once: blank ones, equal ones, and code that is wrong alike."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from grader import limits
from grader.report.json import compact_json
from grader.results import Answer, Finding, Graded
from grader.review.passages import Passage

Kind = Literal["blank", "missing", "equal", "mistake"]


@dataclass
class Group:
    kind: Kind
    title: str
    # It stays the same from batch to batch.
    key: str
    students: list[str] = field(default_factory=list)


def groups_of_answers(answers: Sequence[Answer], graded: Graded, exercise: str) -> Iterator[Group]:
    """The groups that a student's answer to a question would join, still without members."""
    if all(answer.place is None for answer in answers):
        yield _group("missing", "The answer's cell is missing")
    elif all(answer.is_blank and not answer.pictures for answer in answers):
        yield _group("blank", "Left blank")
    else:
        written = [(_tidy(one.text, one.is_code), one.output, one.pictures) for one in answers]
        # Answers that were cut short may differ further on.
        if all(len(one.text) < limits.ANSWER_CHARACTERS for one in answers):
            yield _group("equal", "The same answer", written)
        cells = {(one.place.file, one.place.cell) for one in answers if one.place and one.is_code}
        for finding in findings_of(graded, exercise):
            places = filter(None, [*finding.places, finding.definition])
            if any((place.file, place.cell) in cells for place in places):
                yield _of_finding(exercise, finding)


def groups_of_code(code: Sequence[Passage], graded: Graded, *, is_cut: bool) -> Iterator[Group]:
    """Likewise for a part that is about all of the student's code."""
    if graded.result.problem:
        return
    if not code:
        yield _group("blank", "No code of their own")
        return
    if not is_cut:
        yield _group("equal", "The same code", sorted(_tidy(one.text, True) for one in code))
    for exercise in graded.result.exercises:
        for finding in findings_of(graded, exercise.id):
            if finding.pattern != "unreadable":
                yield _of_finding(exercise.id, finding)


def findings_of(graded: Graded, exercise: str) -> list[Finding]:
    """With those that the course withholds from the student."""
    shown = (one.findings for one in graded.result.exercises if one.id == exercise)
    return graded.staff.findings.get(exercise, next(shown, []))


def _of_finding(exercise: str, finding: Finding) -> Group:
    # Without a failing example, the fingerprint is only a pattern's name, such as a timeout's.
    behaviour = finding.fingerprint if finding.example else finding.headline
    cause = finding.mistake or finding.slip or behaviour or finding.headline
    named = "" if f"`{finding.function}`" in finding.headline else f"`{finding.function}`: "
    title = f"{named}{finding.headline}" if finding.function else finding.headline
    return _group("mistake", title, (exercise, finding.function, cause))


def _group(kind: Kind, title: str, shared: object = None) -> Group:
    return Group(kind, title, hashlib.sha256(compact_json([kind, shared])).hexdigest()[:16])


def _tidy(text: str, is_code: bool) -> str:
    """Without the spacing that changes no meaning."""
    lines = [line.rstrip() for line in text.split("\n") if line.strip()]
    return "\n".join(lines) if is_code or "```" in text else " ".join(text.split())
