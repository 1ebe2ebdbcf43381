"""One run of `grader pulls`: find, fetch, grade, post."""

import dataclasses
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from grader.batch.console import print_summary
from grader.batch.run import Batch
from grader.ci.pulls.find import Scope, collect, find_pulls, stand_ins
from grader.ci.pulls.github import GitHub, connect
from grader.ci.pulls.grading import GradedPull, grade_pulls
from grader.ci.pulls.last_work import LastWork
from grader.ci.pulls.model import GitHubError, Log
from grader.ci.pulls.post import Poster, feedback_for
from grader.errors import GraderError, UsageError
from grader.judge.judge import require_secrets
from grader.report import github_actions
from grader.text import say

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def run_pulls(batch: Batch, scope: Scope, api_url: str, *, require_all: bool) -> int:
    """Returns the exit status."""
    require_secrets(batch.course)
    _require_encryption(api_url)
    token = _take_token()
    if not shutil.which("git"):
        raise UsageError("`grader pulls` needs git 2.32 or later. Install it.")
    found, posted = Log(), Log()
    with github_actions.commands_stopped(), connect(api_url, token) as github:
        try:
            login = github.login()
        except GitHubError as error:
            raise UsageError(f"Cannot sign in to {api_url}. {error}") from None
        graded = _grade(github, token, batch, scope, found)
        poster = Poster(github, login, batch.assignment, posted, dry_run=batch.dry_run)
        poster.post(list(feedback_for(graded, require_all=require_all)))
        _print(posted)
        verb = "Would write" if batch.dry_run else "Wrote"
        print(
            f"Pull requests: {len(graded)}. {verb} comments: {poster.written['comments']}, "
            f"statuses: {poster.written['statuses']}."
        )
    is_unscored = any(item.result.score is None for item in graded)
    is_incomplete = found.has_failures or posted.has_failures or is_unscored
    return GraderError.exit_status if is_incomplete else 0


def _grade(github: GitHub, token: str, batch: Batch, scope: Scope, log: Log) -> list[GradedPull]:
    pulls = find_pulls(github, scope, log)
    timed = any(
        assignment.deadline and assignment.late_penalty
        for assignment in batch.course.config.assignments.values()
    )
    with TemporaryDirectory(prefix="grader-pulls-") as folder:
        store = Path(folder).resolve()
        works = collect(github, pulls, token, store, log, timed=timed)
        unfetched = {student: own for student, own in pulls.items() if student not in works}
        kept = stand_ins(LastWork(batch).load(), scope, unfetched, log)
        works = {student: own for student, own in works.items() if student not in kept}
        if not works and not kept:
            _print(log)
            print(f"There is nothing to grade, so {batch.out} was left as it was.")
            return []
        batch = dataclasses.replace(batch, private=[store])
        summary, graded = grade_pulls(batch, works, list(kept.values()), store, log)
    print_summary(summary, batch.out)
    return graded


def _require_encryption(api_url: str) -> None:
    address = urlsplit(api_url)
    if address.scheme != "https" and (
        address.scheme != "http" or address.hostname not in _LOOPBACK
    ):
        raise UsageError(f"--api-url must start with https://, since it gets the token: {api_url}")


def _take_token() -> str:
    """Read the token and remove it from the environment, which the workers would inherit."""
    tokens = [os.environ.pop(name, "").strip() for name in ("GH_TOKEN", "GITHUB_TOKEN")]
    token = tokens[0] or tokens[1]
    if not token:
        raise UsageError("Set GH_TOKEN to a token for the students' repositories.")
    if not all("!" <= character <= "~" for character in token):
        raise UsageError("The token holds a space or a special character. Copy it again.")
    return token


def _print(log: Log) -> None:
    for item in log.attention:
        line = " ".join(f"  - {item.student}: {item.text}".splitlines())
        say(line)
