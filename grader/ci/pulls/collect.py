"""Turns pull requests into entries for the batch engine."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.ci.pulls.fetch import fetch_work
from grader.ci.pulls.github import GitHub
from grader.ci.pulls.log import Log
from grader.ci.pulls.model import Pull, Trouble
from grader.classroom.downloads import Entry
from grader.submission.archive import Unreadable

_FETCHES_AT_ONCE = 4


class Work(Struct, frozen=True):
    pull: Pull
    entry: Entry


def collect(
    github: GitHub, pulls: dict[str, list[Pull]], token: str, store: Path, log: Log, *, timed: bool
) -> dict[str, list[Work]]:
    """By student. One whose work did not all arrive is left out: that is no reason for a zero."""
    collected = {}
    fetchers = ThreadPoolExecutor(_FETCHES_AT_ONCE)
    try:
        fetches = {
            pull: fetchers.submit(_fetch, student, pull, token, store)
            for student, own in pulls.items()
            for pull in own
        }
        for student, own in pulls.items():
            works = []
            try:
                for pull in own:
                    _remark_on_origin(student, pull, log)
                    submitted = _submitted(github, student, pull, log) if timed else None
                    works.append(Work(pull, replace(fetches[pull].result(), submitted=submitted)))
            except Trouble as trouble:
                log.failed(student, f"Not graded, since {pull} could not be fetched. {trouble}")
            else:
                collected[student] = works
    finally:
        fetchers.shutdown(cancel_futures=True)
    return collected


def _fetch(student: str, pull: Pull, token: str, store: Path) -> Entry:
    """From the base repository, which keeps the commit even if the fork is deleted."""
    entry = Entry(student=student, origin=str(pull), ids={"label": (student,)})
    try:
        files = fetch_work(pull.base.repo.clone_url, pull.head.sha, token, store)
    except Unreadable as fault:
        return replace(entry, problem=str(fault))
    return replace(entry, files=files)


def _remark_on_origin(student: str, pull: Pull, log: Log) -> None:
    fork = pull.head.repo
    if fork is None:
        log.note(student, f"The fork behind {pull} is deleted or hidden. Its last commit counts.")
    elif pull.is_from_fork and fork.owner.login.lower() != student:
        log.note(student, f"{pull} comes from {fork}, which is someone else's fork.")


def _submitted(github: GitHub, student: str, pull: Pull, log: Log) -> datetime:
    """Never a commit's date, which its author chooses, or `updated_at`, which comments move."""
    arrived = github.pushed_at(pull) or github.first_run_at(pull)
    if arrived is None:
        log.note(
            student,
            f"GitHub does not say when the last commit of {pull} was pushed, so its opening counts "
            f"({pull.created_at:%Y-%m-%d %H:%M %Z}). It was last touched "
            f"{pull.updated_at:%Y-%m-%d %H:%M %Z}. The overrides file takes days_late.",
        )
        return pull.created_at
    # When staff or a bot open a pull request is not the student's doing.
    is_own = pull.user is not None and pull.user.login.lower() == student
    return max(arrived, pull.created_at) if is_own else arrived
