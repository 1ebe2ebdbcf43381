"""Which answers can be graded at once: blank ones, equal ones, and code that is wrong alike."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import starmap
from typing import Literal, NamedTuple

from grader.report.json import compact_json
from grader.results import Answer, Finding, Graded, Place
from grader.review.passages import Passage
from grader.text import clip

Kind = Literal["blank", "missing", "equal", "mistake"]


@dataclass
class Group:
    kind: Kind
    title: str
    # It stays the same from batch to batch.
    key: str
    # What tells it from other groups with this title.
    detail: str = ""
    # The members, each with their line that has the mistake, or else its function's first line.
    students: dict[str, Place | None] = field(default_factory=dict)


class Membership(NamedTuple):
    group: Group
    place: Place | None = None
    # What else the same repair had to mend.
    further: tuple[str, ...] = ()


def groups_of_answers(
    answers: Sequence[Answer], graded: Graded, exercise: str
) -> Iterator[Membership]:
    """The groups that a student's answer to a question would join, still without members."""
    if all(answer.place is None for answer in answers):
        # If there is any work, the answer may be somewhere in it, and a grader has to look.
        if _has_no_work(graded, exercise):
            yield Membership(_group("missing", "No work on this exercise was found"))
    elif any(answer.is_cut for answer in answers):
        return  # they may differ in what is not shown
    elif all(answer.is_blank and not answer.pictures for answer in answers):
        yield Membership(_group("blank", "Left blank"))
    else:
        written = [
            (_tidy(one.text, one.is_code), one.output, one.pictures, one.formatted)
            for one in answers
        ]
        yield Membership(_group("equal", "The same answer", written))
        cells = {(one.place.file, one.place.cell) for one in answers if one.place and one.is_code}
        for finding in findings_of(graded, exercise):
            places = filter(None, [*finding.places, finding.definition])
            if any((place.file, place.cell) in cells for place in places):
                yield _of_finding(exercise, finding)


def groups_of_code(
    code: Sequence[Passage], graded: Graded, exercises: Collection[str], *, is_cut: bool
) -> Iterator[Membership]:
    """Likewise for a part that is about all of the student's code for these exercises."""
    findings = [(name, finding) for name in exercises for finding in findings_of(graded, name)]
    if graded.result.problem or any(finding.pattern == "unreadable" for _, finding in findings):
        return
    if not code:
        yield Membership(_group("blank", "No code of their own"))
        return
    if not is_cut:
        texts = sorted(_tidy(passage.text, True) for passage in code)
        yield Membership(_group("equal", "The same code", texts))
    yield from starmap(_of_finding, findings)


def findings_of(graded: Graded, exercise: str) -> list[Finding]:
    """With those that the course withholds from the student."""
    shown = (one.findings for one in graded.result.exercises if one.id == exercise)
    return graded.staff.findings.get(exercise, next(shown, []))


def _has_no_work(graded: Graded, exercise: str) -> bool:
    files = (one.file for one in graded.result.exercises if one.id == exercise)
    return not (graded.result.problem or any(files) or findings_of(graded, exercise))


def _of_finding(exercise: str, finding: Finding) -> Membership:
    # Without a failing example, the fingerprint is only a pattern's name, such as a timeout's.
    behaviour = finding.fingerprint if finding.example else finding.headline
    cause = finding.mistake or finding.slip or behaviour or finding.headline
    named = "" if f"`{finding.function}" in finding.headline else f"`{finding.function}`: "
    title = f"{named}{finding.headline}" if finding.function else finding.headline
    group = _group("mistake", title, (exercise, finding.function, cause))
    if finding.mistake:
        group.detail = "A mistake that the course declares"
    elif finding.slip:
        group.detail = f"The same kind of {'repair' if finding.evidence == 'repair' else 'slip'}"
    elif finding.example:
        group.detail = f"The same wrong results, as for `{clip(finding.example.call, 60)}`"
    # An exception's innermost frame comes last.
    places = finding.places[::-1] if finding.evidence == "exception" else finding.places
    remarks = {place.remark for place in places[1:]} if finding.evidence == "repair" else set()
    further = tuple(f"{group.key} {remark}" for remark in remarks)
    return Membership(group, next(iter(places), finding.definition), further)


def _group(kind: Kind, title: str, shared: object = None) -> Group:
    return Group(kind, title, hashlib.sha256(compact_json([kind, shared])).hexdigest()[:16])


def _tidy(text: str, is_code: bool) -> str:
    """Without the spacing that changes no meaning."""
    lines = [line.rstrip() for line in text.split("\n") if line.strip()]
    return "\n".join(lines) if is_code or "```" in text else " ".join(text.split())
