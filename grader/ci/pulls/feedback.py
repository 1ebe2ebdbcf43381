"""What a pull request's comment and commit status should say."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from grader.ci.markdown import render_markdown
from grader.ci.markup import code
from grader.ci.pulls.grading import GradedPull
from grader.ci.pulls.model import Pull
from grader.ci.verdict import State, headline, state_of

# GitHub takes 65,536 characters, and the marker needs a few.
_COMMENT_BYTES = 65_000
_STATUS_CHARACTERS = 140


class Feedback(Struct):
    """Equal grades give equal feedback, on any machine and at any time."""

    pull: Pull
    comment: str
    state: State
    description: str


def feedback_for(graded: list[GradedPull], *, require_all: bool) -> Iterator[Feedback]:
    """The pull requests that count come first."""
    students = defaultdict(set)
    for item in graded:
        students[str(item.pull.base.repo)].add(item.student)
    for item in sorted(graded, key=lambda it: it.pull != it.counted):
        repository = item.pull.base.repo
        is_own = repository.private and len(students[str(repository)]) == 1
        yield _feedback(item, is_own and not item.pull.is_from_fork, require_all)


def _feedback(item: GradedPull, is_confidential: bool, require_all: bool) -> Feedback:
    result = item.result
    remarks = [
        f"For commit {item.pull.head.sha[:7]}, with the hidden tests. This comment is a copy: "
        "the grade that counts is in your instructor's records."
    ]
    if item.counted != item.pull:
        remarks.append(f"Your pull request {code(str(item.counted))} counts instead of this one.")
    if not is_confidential:
        # Extensions, excuses and the instructor's comments are personal.
        result = replace(result, final=None)
        remarks.append("Others may read this, so it shows no late penalty or other adjustment.")
    return Feedback(
        item.pull,
        render_markdown(result, remarks=remarks, most_bytes=_COMMENT_BYTES),
        state_of(result, require_all=require_all),
        headline(result)[:_STATUS_CHARACTERS],
    )
