"""`grader canvas push`: show what would change, ask, and post."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from grader.batch.output import OutputFolder
from grader.canvas.client import Client
from grader.canvas.graded import GradedClass, read_graded
from grader.canvas.model import EXCUSED, Class, Group
from grader.canvas.parallel import failures
from grader.canvas.plan import Planner, Step
from grader.canvas.transport import CanvasError, Refused
from grader.errors import GraderError, UsageError
from grader.text import count, say


def push_grades(
    address: str, results: Path, *, dry_run: bool, ask: bool, replace_changed: bool
) -> int:
    """Returns the exit status."""
    client, folder = Client(address), OutputFolder(results)
    if not folder.staff.is_dir():
        raise UsageError(f"{results} holds no results. Name the output folder of `grader batch`.")
    # The lock keeps a batch from changing the reports, and a second push from posting them too.
    with folder.locked():
        graded = read_graded(folder, client.address)
        live = client.read_class("submission_comments")
        push = _Push(client, live, graded, Planner(live, graded, replace_changed=replace_changed))
        for line in push.preview():
            say(line)
        if not push.pending:
            return 0
        if dry_run or (ask and not _confirmed()):
            say("Nothing was posted.")
            return 0
        return push.post()


def _confirmed() -> bool:
    try:
        return input("Post these? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        raise UsageError("Nothing was posted. To post without being asked, give --yes.") from None


class _Push:
    def __init__(self, client: Client, live: Class, graded: GradedClass, planner: Planner) -> None:
        self._client = client
        self._live = live
        self._grades = graded.grades
        self._planner = planner
        planned = [planner.steps(together) for together in live.graded_together()]
        self._steps = [step for steps in planned for step in steps]
        self.pending = [steps for steps in planned if any(step.posts for step in steps)]
        self._posted: list[Step] = []

    def preview(self) -> Iterator[str]:
        posts = [step for step in self._steps if step.posts]
        yield f"{' '.join(self._live.assignment.name.split())}, at {self._client.address}"
        for step in posts:
            yield f"  - {self._name(step.user)}: {self._change(step)}"
        for user, group in self._unlisted_members():
            yield f"  - user {user}: is not listed to you, but gets the grade of {group.name!r}"
        held = self._held()
        if held:
            yield "Not posted:"
        for reason, users in held.items():
            yield f"  - {', '.join(map(self._name, users))}: {reason}"
        left = sum(map(len, held.values()))
        idle = {step.user for step in self._steps if not step.posts and not step.held}
        current = sum(user in idle for user, grade in self._grades.items() if grade.mark)
        yield f"{count(len(posts), 'student')} to post, {current} up to date, {left} not posted."
        if posts and self._live.assignment.post_manually:
            yield "Students see grades and reports once you post the grades in Canvas's gradebook."
        elif posts:
            yield "Students see them at once, unless you have hidden their grades in Canvas."

    def post(self) -> int:
        failed = False
        for steps, fault in failures(self._post_together, self.pending):
            failed = True
            say(f"  - {', '.join(self._name(step.user) for step in steps)}: {fault}")
        say(f"Posted for {count(len(self._posted), 'student')}.")
        if failed:
            say("The same command posts what is still missing.")
        return GraderError.exit_status if failed else 0

    def _unlisted_members(self) -> list[tuple[int, Group]]:
        """Such as inactive students, or those of a section that the token cannot see."""
        live = self._live
        if live.assignment.grade_group_students_individually:
            return []
        changed = {live.groups.get(step.user) for step in self._steps if step.sets_mark}
        unlisted = sorted(live.groups.keys() - live.submissions.keys())
        return [(user, live.groups[user]) for user in unlisted if live.groups[user] in changed]

    def _held(self) -> dict[str, list[int]]:
        held = defaultdict(list)
        for step in self._steps:
            if step.held:
                held[step.held].append(step.user)
        for user, grade in self._grades.items():
            if grade.mark and user not in self._live.submissions:
                held["No longer has this assignment in Canvas."].append(user)
        return held

    def _name(self, user: int) -> str:
        return self._grades[user].student.student if user in self._grades else f"user {user}"

    def _change(self, step: Step) -> str:
        grade = self._grades[step.user]
        report = ", with the report" if step.adds_comment and grade.report else ""
        if step.before == grade.mark:
            return f"stays at {grade.mark}{report}"
        whose = ", which someone set in Canvas" if step.replaces else ""
        return f"{grade.mark}{report}, in place of {step.before or 'no grade'}{whose}"

    def _post_together(self, steps: list[Step]) -> None:
        comments = {step.user: self._comment(step.user) for step in steps if step.adds_comment}
        # The preview may be minutes old, and staff may be grading meanwhile.
        now = self._planner.steps([self._client.submission(step.user) for step in steps])
        if set(now) != set(steps):
            raise Refused("Changed in Canvas during the push, so nothing was posted.", 409)
        # Canvas passes one member's grade on to the others, but not an excuse.
        is_set = False
        for step in filter(lambda step: step.posts, steps):
            mark = self._grades[step.user].mark
            sends_mark = step.sets_mark and not is_set
            if sends_mark or step.adds_comment:
                reply = self._client.post(
                    step.user, mark if sends_mark else None, comments.get(step.user)
                )
                if reply.mark != mark:
                    raise CanvasError(f"Canvas holds {reply.mark or 'no grade'} instead of {mark}.")
            is_set |= sends_mark and mark != EXCUSED
            self._posted.append(step)

    def _comment(self, user: int) -> dict[str, Any]:
        """Uploads the report, which nobody sees until the comment is posted."""
        grade = self._grades[user]
        comment: dict[str, Any] = {"text_comment": self._planner.comment(grade)}
        if grade.report:
            name = f"report-{grade.reference}.html"
            comment["file_ids"] = [self._client.upload(user, name, grade.report.read_bytes())]
        if attempt := self._live.submissions[user].attempt:
            comment["attempt"] = attempt
        return comment
