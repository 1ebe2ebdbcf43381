"""What graders can do. Each action is one change in the store, which can be undone."""

import secrets
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import starmap
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from grader.errors import UsageError
from grader.grades.mark_store import Conflict
from grader.grades.marks import Change, Edit, Item, Mark, Marks, Request, Start
from grader.lms.spreadsheets import parse_number
from grader.report.wording import number, signed
from grader.results import Note
from grader.review.classroom import Classroom, Part, Shown
from grader.review.groups import Group
from grader.review.names import mentions
from grader.review.passages import locate
from grader.text import clip, count

TEXT_CHARACTERS = 5000
_QUOTED_CHARACTERS = 80


class Form(Struct, kw_only=True):
    """What the browser sends. Each action reads only the fields that it needs."""

    action: str
    # What the page showed: the last change, and which answer in which version.
    seen: int
    part: str = ""
    student: int = 0
    digest: str = ""
    whole: bool = False
    # An item's name, a group's key, or the number of a comment, request or change.
    target: str = ""
    # A passage and a line in it, like "0:3".
    line: Annotated[str, Meta(pattern=r"^(\d{1,6}:\d{1,7})?$")] = ""
    text: Annotated[str, Meta(max_length=TEXT_CHARACTERS)] = ""
    points: str = ""


class Action:
    """One form from one grader. A `UsageError` says why nothing was saved."""

    def __init__(self, classroom: Classroom, grader: str, form: Form) -> None:
        self._classroom = classroom
        self._marks = classroom.store.marks
        self._grader = grader
        self._form = form

    def perform(self) -> Change | None:
        """The change that was saved, or None if there was nothing to change."""
        actions: dict[str, Callable[[], None]] = {
            "tick": self._tick,
            "score": self._score,
            "clear": self._clear,
            "confirm": self._confirm,
            "comment": self._comment,
            "delete-comment": self._delete_comment,
            "request": self._request,
            "reply": self._reply,
            "fill-group": self._fill_group,
            "replace-group": self._replace_group,
            "add-item": self._add_item,
            "edit-item": self._edit_item,
            "remove-item": self._remove_item,
            "start": self._start,
            "undo": self._undo,
        }
        if self._form.action not in actions:
            raise UsageError("There is no such action.")
        latest = self._marks.latest
        actions[self._form.action]()
        return self._marks.changes[-1] if self._marks.latest > latest else None

    # One answer

    def _tick(self) -> None:
        name, item, mark = self._form.target, self._item(), self._mark
        if name in mark.items:
            items = tuple(other for other in mark.items if other != name)
            # A granted request must not leave the answer ungraded, and so without any points.
            bare = self._part.marks.start.points(self._part.most) if mark.requests else None
            start = mark.start if len(self._part.marks.ticked(mark)) > 1 else bare
            self._rescore(f"Unticked {_quoted(item.text)}", replace(mark, items=items, start=start))
        else:
            # The first item takes the place of a typed score.
            start = mark.start if self._part.marks.ticked(mark) else None
            ticked = replace(mark, items=(*mark.items, name), start=start)
            self._rescore(f"Ticked {_quoted(item.text)}", ticked)

    def _score(self) -> None:
        """Items stay ticked, so that editing one still moves this score."""
        points, most = self._points(), self._part.most
        if not 0 <= points <= most:
            raise UsageError(f"Give a score from 0 to {number(most)}.")
        ticked = sum(item.points for item in self._part.marks.ticked(self._mark))
        mark = replace(self._mark, start=round(points - ticked, 4))
        if self._form.target == "alone":
            mark = replace(mark, items=(), start=points)
        self._rescore("Set the score", mark)

    def _clear(self) -> None:
        self._rescore("Cleared the mark", replace(self._mark, items=(), start=None))

    def _confirm(self) -> None:
        kept = "items from a group" if self._mark.is_begun else "mark for the changed answer"
        self._rescore(f"Kept the {kept}", self._mark)

    def _comment(self) -> None:
        comment, mark = Note(self._text("comment")), self._mark
        if self._form.line:
            passage, index = map(int, self._form.line.split(":"))
            try:
                comment.place = self._shown.passages[passage].place_of(index)
            except IndexError:
                raise UsageError("That line is no longer in the answer.") from None
        if comment not in mark.comments:
            # A comment does not say that the score fits a changed answer.
            answer = (
                mark.answer if self._part.score(self._student) is not None else self._shown.digest
            )
            commented = replace(mark, comments=(*mark.comments, comment), answer=answer)
            self._save_mark(f"Commented {_quoted(comment.text)}", commented)

    def _delete_comment(self) -> None:
        comments = list(self._mark.comments)
        gone = comments.pop(self._index(len(comments)))
        mark = replace(self._mark, comments=tuple(comments))
        self._save_mark(f"Deleted the comment {_quoted(gone.text)}", mark)

    def _request(self) -> None:
        request = Request(self._text("student's request"))
        mark = replace(self._mark, requests=(*self._mark.requests, request))
        self._save_mark(f"Entered a regrade request: “{request.text}”", mark)

    def _reply(self) -> None:
        requests, reason = list(self._mark.requests), self._text("reason")
        index = self._index(len(requests))
        requests[index] = replace(requests[index], reply=reason)
        mark = replace(self._mark, requests=tuple(requests))
        self._save_mark(f"Answered the regrade request: “{reason}”", mark)

    # A group

    def _fill_group(self) -> None:
        """It passes over whoever is graded by now, so it can overwrite no one."""
        part, group = self._part, self._group
        ungraded = part.in_state(part.like(self._student, group), "ungraded")
        given = {student: self._given(student) for student in ungraded}
        begun = {student: self._begun(student) for student in part.to_begin(self._student, group)}
        self._save_group(given | begun, self._marks.latest)

    def _replace_group(self) -> None:
        others = self._part.like(self._student, self._group)
        self._save_group({student: self._given(student) for student in others}, self._form.seen)

    def _given(self, student: str) -> Mark:
        """This answer's mark, for another. An ungraded one keeps its comments."""
        part, own = self._part, self._part.marks.mark(student)
        kept = own.comments if part.score(student) is None else ()
        comments = (*kept, *(new for new in self._comments_for(student) if new not in kept))
        answer = part.answers[student].digest
        return replace(self._mark, comments=comments, requests=own.requests, answer=answer)

    def _begun(self, student: str) -> Mark:
        """This answer's items and comments, for one that has further mistakes to be marked."""
        items = dict.fromkeys([*self._part.marks.mark(student).items, *self._mark.items])
        return replace(self._given(student), items=tuple(items), start=None, is_begun=True)

    def _comments_for(self, student: str) -> Iterator[Note]:
        """A comment moves to the student's line with the same mistake or text, or to no line.

        One that names this answer's student is for them alone.
        """
        name, passages = self._classroom.names.get(self._student) or self._student, []
        comments = [comment for comment in self._mark.comments if not mentions(comment.text, name)]
        if any(comment.place for comment in comments):
            passages = self._classroom.show(self._part, student).passages
        twins = {
            locate(group.students[self._student], self._shown.passages): group.students.get(student)
            for group in self._part.answers[self._student].groups
        }
        for comment in comments:
            line = locate(comment.place, self._shown.passages)
            at = locate((line and twins.get(line)) or comment.place, passages)
            yield Note(comment.text, passages[at[0]].place_of(at[1]) if at else None)

    def _save_group(self, marks: dict[str, Mark], seen: int) -> None:
        part = self._part
        self._require_seen(Mark, self._student)
        score = part.score(self._student)
        if score is None or part.marks.is_outdated(self._student, self._shown.digest):
            raise UsageError("Grade this answer first. Then its mark can go to the group.")
        marks = {one: mark for one, mark in marks.items() if mark != part.marks.mark(one)}
        begun = sum(mark.is_begun for mark in marks.values())
        what = f"Gave the score {number(score)} to {count(len(marks) - begun, 'answer')} of a group"
        what += f", and its items to {begun} with further mistakes" if begun else ""
        self._save(what, list(starmap(part.marks.edit, marks.items())), seen)

    # The rubric

    def _add_item(self) -> None:
        marks, item = self._part.marks, Item(self._text("item"), self._points())
        edits = [marks.edit(secrets.token_hex(6), item)]
        is_first = not any(other.points for other in marks.items.values())
        if item.points and is_first and not any(map(marks.ticked, marks.marks.values())):
            edits.append(marks.edit("", Start(from_zero=item.points > 0)))
        self._save(f"Added the item {_described(item)}", edits)

    def _edit_item(self) -> None:
        old, new = self._item(), Item(self._text("item"), self._points())
        what = f"Changed the item {_described(old)} to {_described(new)}{self._holders()}"
        self._save(what, [self._part.marks.edit(self._form.target, new)])

    def _remove_item(self) -> None:
        what = f"Removed the item {_described(self._item())}{self._holders()}"
        self._save(what, [self._part.marks.edit(self._form.target, Item())])

    def _start(self) -> None:
        start = Start(from_zero=self._form.target == "zero")
        what = f"Made the rubric start from {'zero' if start.from_zero else 'full marks'}"
        self._save(what, [self._part.marks.edit("", start)])

    def _holders(self) -> str:
        marks = self._part.marks.marks.values()
        amount = sum(self._form.target in mark.items for mark in marks)
        return f", on {count(amount, 'answer')}" if amount else ""

    def _undo(self) -> None:
        own = undoable(self._marks, self._grader)
        chosen = (
            (change for change in own if str(change.number) == self._form.target)
            if self._form.target
            else (change for change in own if change.undoes is None)
        )
        if (change := next(chosen, None)) is None:
            raise UsageError("You have nothing to undo.")
        edits = [self._marks.part(edit.part).edit(edit.name, edit.before) for edit in change.edits]
        for done, undoing in zip(change.edits, edits, strict=True):
            if undoing.before != done.after:
                raise Conflict(self._marks.changes_of(*done.key)[-1])
            marks = self._marks.part(done.part).marks.values()
            if undoing.after == Item() and any(done.name in mark.items for mark in marks):
                raise UsageError("Answers have that item by now. To remove it, edit the rubric.")
        what = f"Undid: {change.what}"
        self._classroom.store.save(self._grader, what, edits, self._marks.latest, change.number)

    # Reading the form

    @cached_property
    def _part(self) -> Part:
        if self._form.part not in self._classroom.parts:
            raise UsageError("The assignment no longer has this part.")
        return self._classroom.parts[self._form.part]

    @cached_property
    def _student(self) -> str:
        student = self._classroom.students.get(self._form.student, "")
        if student not in self._part.answers:
            raise UsageError("This student is no longer in the class.")
        return student

    @cached_property
    def _shown(self) -> Shown:
        shown = self._classroom.show(self._part, self._student, whole=self._form.whole)
        if shown.digest != self._form.digest:
            raise UsageError("Not saved: a batch has brought in a new answer. Here it is.")
        return shown

    @property
    def _group(self) -> Group:
        group = self._part.groups.get(self._form.target)
        if group is None or self._student not in group.students:
            raise UsageError("A batch has changed this group. Look at it again.")
        return group

    @property
    def _mark(self) -> Mark:
        return self._part.marks.mark(self._student).rescaled(self._part.most)

    def _item(self) -> Item:
        self._require_seen(Item, self._form.target)
        if self._form.target not in self._part.marks.items:
            raise UsageError("The rubric no longer has this item.")
        return self._part.marks.items[self._form.target]

    def _index(self, length: int) -> int:
        self._require_seen(Mark, self._student)
        if self._form.target not in map(str, range(length)):
            raise UsageError("That is no longer there.")
        return int(self._form.target)

    def _text(self, name: str) -> str:
        if not (text := self._form.text.strip()):
            raise UsageError(f"Write the {name} first.")
        return text

    def _points(self) -> float:
        text = self._form.points.strip()
        try:
            return round(parse_number(text), 4)
        except ValueError as fault:
            problem = f"“{clip(text, 20)}” {fault}." if text else "Give the points."
            raise UsageError(f"{problem} Write them like 2, 0.5 or -1.") from None

    def _require_seen(self, kind: type, name: str) -> None:
        changes = self._marks.changes_of(self._part.name, kind, name)
        if changes and changes[-1].number > self._form.seen:
            raise Conflict(changes[-1])

    # Saving

    def _rescore(self, what: str, mark: Mark) -> None:
        mark = replace(mark, is_begun=False).rescaled(self._part.most)
        before, after = (
            "ungraded" if score is None else number(score)
            for score in (
                self._part.marks.score(one, self._part.most) for one in (self._mark, mark)
            )
        )
        self._save_mark(f"{what}: {before} → {after}", replace(mark, answer=self._shown.digest))

    def _save_mark(self, what: str, mark: Mark) -> None:
        self._require_seen(Mark, self._student)
        self._save(what, [self._part.marks.edit(self._student, mark)])

    def _save(self, what: str, edits: list[Edit], seen: int | None = None) -> None:
        if edits := [edit for edit in edits if edit.before != edit.after]:
            seen = self._form.seen if seen is None else seen
            self._classroom.store.save(self._grader, what, edits, seen)


def undoable(marks: Marks, grader: str) -> list[Change]:
    """The grader's changes that are not undone, the latest first."""
    undone, found = set[int | None](), []
    for change in reversed(marks.changes):
        if change.grader == grader and change.number not in undone:
            undone.add(change.undoes)
            found.append(change)
    return found


def _quoted(text: str) -> str:
    return f"“{clip(text, _QUOTED_CHARACTERS)}”"


def _described(item: Item) -> str:
    return f"{_quoted(item.text)} ({signed(item.points)})"
