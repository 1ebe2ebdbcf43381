"""Work out each pull request's comment and commit status, and bring them up to date."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from grader.ci.pulls.github import GitHub
from grader.ci.pulls.grading import GradedPull
from grader.ci.pulls.model import Comment, GitHubError, Log, Pull, RateLimited, Status, User
from grader.report.ci_status import State, headline, state_of
from grader.report.markdown import code, render_markdown

# GitHub takes 65,536 characters, and the marker needs a few.
_COMMENT_BYTES = 65_000
_STATUS_CHARACTERS = 140


class Feedback(Struct):
    """What to post. It depends only on the grade, so an unchanged grade is not posted again."""

    pull: Pull
    comment: str
    state: State
    description: str


def feedback_for(graded: list[GradedPull], *, require_all: bool) -> Iterator[Feedback]:
    """The pull requests that count come first."""
    students = defaultdict(set)
    for item in graded:
        students[str(item.pull.base.repo)].add(item.student)
    for item in sorted(graded, key=lambda item: item.pull != item.counted):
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


class Poster:
    def __init__(
        self, github: GitHub, login: str, assignment: str | None, log: Log, *, dry_run: bool
    ) -> None:
        self._github = github
        self._login = login
        self._log = log
        self._dry_run = dry_run
        # Each assignment has a comment and a status of its own.
        self._context = f"rectify/{quote(assignment, safe='')}" if assignment else "rectify"
        self._marker = f"<!-- {self._context} -->"
        self._commits: set[tuple[str, str]] = set()
        # How many were written, or would be, by kind.
        self.written: Counter[str] = Counter()

    def post(self, feedbacks: list[Feedback]) -> None:
        for done, feedback in enumerate(feedbacks):
            pull = feedback.pull
            if pull.base.repo.archived:
                self._log.note(str(pull), "Graded. Nothing can be posted, as it is archived.")
                continue
            try:
                self._post(feedback)
            except RateLimited as error:
                left = f"{len(feedbacks) - done} of {len(feedbacks)} pull requests"
                self._log.failed(left, f"Graded, but left for the next run to post. {error}")
                return
            except GitHubError as error:
                self._log.failed(str(pull), f"Graded, but not posted. {error}")

    def _post(self, feedback: Feedback) -> None:
        pull, body = feedback.pull, f"{self._marker}\n{feedback.comment}".strip()
        context = self._context.lower()
        statuses = [
            status for status in self._github.statuses(pull) if status.context.lower() == context
        ]
        comment = self._own_comment(pull, statuses)
        comment_is_stale = not comment or comment.body.replace("\r\n", "\n").strip() != body
        # Pull requests with the same commit share its status, and the first one sets it.
        commit = str(pull.base.repo), pull.head.sha
        status_is_stale = commit not in self._commits and not self._status_is_current(
            statuses, feedback, comment
        )
        self._commits.add(commit)
        if not (comment_is_stale or status_is_stale) or self._has_moved(pull):
            return
        if self._dry_run:
            self.written.update(comments=comment_is_stale, statuses=status_is_stale)
            return
        if not comment or comment_is_stale:
            comment = self._github.write_comment(pull, body, replacing=comment)
            self.written["comments"] += 1
        if status_is_stale:
            self._github.set_status(
                pull, self._context, feedback.state, feedback.description, comment.html_url
            )
            self.written["statuses"] += 1

    def _own_comment(self, pull: Pull, statuses: list[Status]) -> Comment | None:
        """The comment that an earlier run posted, if any.

        It must be by our account, since anyone can copy the marker. It must have the marker or be
        linked from our status, since a student with write access can remove the marker.
        """
        linked = {status.target_url for status in statuses if self._is_us(status.creator)}
        for comment in self._github.comments(pull):
            is_feedback = comment.body.startswith(self._marker) or comment.html_url in linked
            if is_feedback and self._is_us(comment.user):
                return comment
        return None

    def _status_is_current(
        self, statuses: list[Status], feedback: Feedback, comment: Comment | None
    ) -> bool:
        if not statuses or not comment or not self._is_us(statuses[0].creator):
            return False
        shown = statuses[0].state, statuses[0].description, statuses[0].target_url
        return shown == (feedback.state, feedback.description, comment.html_url)

    def _has_moved(self, pull: Pull) -> bool:
        """Whether it was closed or pushed to since it was fetched. If so, this is logged."""
        now = self._github.refreshed(pull)
        if now.state != "open":
            self._log.note(str(pull), "Closed during grading, so nothing was posted.")
        elif now.head.sha != pull.head.sha:
            text = (
                "Pushed to during grading, so nothing was posted. The grade is that of "
                f"{pull.head.sha[:7]}, and the next run grades {now.head.sha[:7]}."
            )
            self._log.note(str(pull), text)
        return now.state != "open" or now.head.sha != pull.head.sha

    def _is_us(self, user: User | None) -> bool:
        return user is not None and user.login == self._login
