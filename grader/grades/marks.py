"""Marks given by hand, the rubrics that they rest on, and the changes that made both."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from grader.course.rubrics import FILE_NAME, Rubric
from grader.grades.policy import Part
from grader.report.json import compact_json
from grader.results import Adjustment, Answer, Graded, Note

# Stands as the grader of the changes that come from the course.
COURSE = FILE_NAME


class Request(Struct, frozen=True):
    """A student's request for a regrade. It is open until it has a reply."""

    text: str
    reply: str = ""


class Mark(Struct, frozen=True, kw_only=True, omit_defaults=True, tag="mark"):
    """All that graders have said of one student's answer."""

    items: tuple[str, ...] = ()
    # What the items are added to, if a score was typed. Otherwise the rubric says.
    start: float | None = None
    # The part's maximum when it was scored.
    out_of: float | None = None
    comments: tuple[Note, ...] = ()
    requests: tuple[Request, ...] = ()
    # The `answer_digest` of the answer that was marked.
    answer: str = ""
    # A group gave it these items for some of its mistakes. It has no score until a grader looks.
    is_begun: bool = False

    @property
    def has_open_request(self) -> bool:
        return any(not request.reply for request in self.requests)

    def rescaled(self, most: float) -> "Mark":
        """Under this maximum. A typed score keeps its share, so that full marks stay full."""
        if self.start is None:
            return replace(self, out_of=most if self.items else None)
        return replace(
            self, start=round(self.start * most / (self.out_of or most or 1), 4), out_of=most
        )


class Item(Struct, frozen=True, omit_defaults=True, tag="item"):
    """An item of a rubric. One without text was removed, or not yet added."""

    text: str = ""
    points: float = 0


class Start(Struct, frozen=True, tag="start"):
    """Whether a rubric counts up from zero, and not down from full marks."""

    from_zero: bool = False

    def points(self, most: float) -> float:
        return 0 if self.from_zero else most


Value = Mark | Item | Start


class Edit(Struct, frozen=True):
    part: str
    # The student of a mark, or the name of an item.
    name: str
    before: Value
    after: Value

    @property
    def key(self) -> tuple[str, type, str]:
        return self.part, type(self.after), self.name


class Change(Struct, frozen=True):
    """One step of one grader. Changes are numbered from 1."""

    number: int
    time: str
    grader: str
    # In words, without any student's name.
    what: str
    undoes: int | None
    edits: list[Edit]


class PartMarks:
    """The rubric and the marks of one part."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.start = Start()
        self.marks: dict[str, Mark] = {}
        # With those that were removed, so that an undo puts one back in its place.
        self._items: dict[str, Item] = {}

    @property
    def items(self) -> dict[str, Item]:
        return {name: item for name, item in self._items.items() if item.text}

    def mark(self, student: str) -> Mark:
        return self.marks.get(student, _NO_MARK)

    def edit(self, name: str, value: Value) -> Edit:
        """The edit that would replace the present value with this one."""
        match value:
            case Mark():
                return Edit(self.name, name, self.mark(name), value)
            case Item():
                return Edit(self.name, name, self._items.get(name, Item()), value)
        return Edit(self.name, "", self.start, value)

    def apply(self, edit: Edit) -> None:
        match edit.after:
            case Mark():
                self.marks[edit.name] = edit.after
            case Item():
                self._items[edit.name] = edit.after
            case Start():
                self.start = edit.after

    def ticked(self, mark: Mark) -> list[Item]:
        return [item for name, item in self._items.items() if item.text and name in mark.items]

    def score(self, mark: Mark, most: float) -> float | None:
        """None until an item is ticked or a score is typed."""
        ticked = self.ticked(mark) if mark.items else []
        if mark.is_begun or (not ticked and mark.start is None):
            return None
        typed = mark.rescaled(most).start
        start = self.start.points(most) if typed is None else typed
        return round(min(max(start + sum(item.points for item in ticked), 0), most), 2) + 0.0

    def for_policy(self, student: str, most: float) -> Part:
        """The mark as it enters the final grade and the student's report."""
        mark = self.mark(student)
        mark = Mark(requests=mark.requests) if mark.is_begun else mark
        steps = [Adjustment(item.text, item.points) for item in self.ticked(mark)]
        score = self.score(mark, most)
        if score is not None and not steps:
            steps = [Adjustment("Full marks" if score == most else "Points given", score)]
        elif score is not None:
            steps[:0] = [] if self.start.from_zero else [Adjustment("Full marks", most)]
            if rest := round(score - sum(step.points for step in steps), 2):
                limit = "Limited to the maximum" if rest < 0 else "No mark is below zero"
                steps.append(Adjustment(limit if mark.start is None else "Adjusted by hand", rest))
        replies = [
            Note(f"You asked for a regrade: {request.text}\nReply: {request.reply}")
            for request in mark.requests
            if request.reply
        ]
        return Part(self.name, score, most, tuple(steps), (*mark.comments, *replies))

    def is_outdated(self, student: str, digest: str) -> bool:
        """Whether the student has a mark or a comment that was given to another answer."""
        mark = self.mark(student)
        is_marked = mark.comments or mark.start is not None or (mark.items and self.ticked(mark))
        return bool(is_marked) and not mark.is_begun and mark.answer != digest

    def earlier_maxima(self, most: float) -> list[float]:
        """The other maxima under which present scores were given."""
        return sorted({mark.out_of or most for mark in self.marks.values()} - {most})


class Marks:
    """The state after a list of changes."""

    def __init__(self) -> None:
        self.changes: list[Change] = []
        self.parts: dict[str, PartMarks] = {}
        self._changes_of: defaultdict[tuple[str, type, str], list[Change]] = defaultdict(list)
        self._from_course: dict[tuple[str, type, str], Edit] = {}

    @property
    def latest(self) -> int:
        return self.changes[-1].number if self.changes else 0

    def part(self, name: str) -> PartMarks:
        return self.parts.get(name) or self.parts.setdefault(name, PartMarks(name))

    def changes_of(self, part: str, kind: type, name: str) -> list[Change]:
        """Those of one mark, item or start, oldest first."""
        return self._changes_of.get((part, kind, name), [])

    def apply(self, change: Change) -> None:
        self.changes.append(change)
        for edit in change.edits:
            self.part(edit.part).apply(edit)
            self._changes_of[edit.key].append(change)
            if change.grader == COURSE:
                self._from_course[edit.key] = edit

    def edits_from(self, rubrics: Mapping[str, Rubric]) -> Iterator[Edit]:
        """What the course changed since it was last read. Edits made in the app otherwise stay."""
        for name, rubric in rubrics.items():
            part = self.part(name)
            edits = [part.edit("", Start(rubric.from_zero))] + [
                part.edit(key, Item(item.text, item.points)) for key, item in rubric.items.items()
            ]
            for edit in edits:
                earlier = self._from_course.get(edit.key)
                if earlier is None or earlier.after != edit.after:
                    yield edit
        for part, key, is_used in self.dropped_items(rubrics):
            if not is_used:
                yield part.edit(key, Item())

    def dropped_items(self, rubrics: Mapping[str, Rubric]) -> Iterator[tuple[PartMarks, str, bool]]:
        """The course's items that it no longer lists, and whether any mark has them."""
        for edit in self._from_course.values():
            part, listed = self.part(edit.part), rubrics.get(edit.part, Rubric(False, {})).items
            if edit.name in part.items and edit.name not in listed:
                yield part, edit.name, any(edit.name in mark.items for mark in part.marks.values())


_NO_MARK = Mark()


def answers_to(part: str, graded: Graded) -> list[Answer]:
    """Empty for a part that is no question of a notebook."""
    everything = (answer for answers in graded.staff.answers.values() for answer in answers)
    return [answer for answer in everything if answer.question == part]


def answer_digest(part: str, graded: Graded, files_digest: str) -> str:
    """Changes with what the student wrote, but not if its cell moves or its file is renamed."""
    if not (answers := answers_to(part, graded)):
        return files_digest
    written = [(one.text, one.output, one.pictures, one.formatted) for one in answers]
    return hashlib.sha256(compact_json(written)).hexdigest()[:16]
