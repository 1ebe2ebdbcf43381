"""Find a class's open pull requests, and turn them into entries for a batch."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader import limits
from grader.ci.pulls.fetch import fetch_work
from grader.ci.pulls.github import GitHub
from grader.ci.pulls.model import GitHubError, Log, Pull
from grader.errors import UsageError
from grader.lms.entries import Entry, safe_name
from grader.submission.files import Unreadable

# Also as copied from a browser or a clone command.
_REPOSITORY = re.compile(r"(?:https://[^/]+/|git@[^:]+:)?([\w-]+)/(?!\.+/?$)([\w.-]+?)(?:\.git)?/?")
_FETCHES_AT_ONCE = 4
_KEPT = "Last grade kept: the newest work could not be fetched from GitHub."


@dataclass(frozen=True)
class Scope:
    repositories: Sequence[str]
    organisation: str | None
    prefix: str

    def __post_init__(self) -> None:
        if not self.repositories and not self.organisation:
            raise UsageError("Name the repositories as OWNER/NAME, or give --org and --prefix.")
        if self.organisation and not self.prefix:
            raise UsageError("--org needs --prefix, so that no other repository gets a comment.")
        if self.organisation and not re.fullmatch(r"[\w-]+", self.organisation):
            raise UsageError(f"`{self.organisation}` is no organisation. Give only its name.")
        for text in self.repositories:
            _owner_and_name(text)

    def suffix_of(self, name: str) -> str:
        """What follows the prefix in a repository's name. Empty if it lacks the prefix."""
        has_prefix = self.prefix and name.lower().startswith(self.prefix.lower())
        return name[len(self.prefix) :].lstrip("-_.") if has_prefix else ""


def find_pulls(github: GitHub, scope: Scope, log: Log) -> dict[str, list[Pull]]:
    """By student, the newest first."""
    found: defaultdict[str, set[Pull]] = defaultdict(set)
    names = {
        (owner.lower(), name.lower()): (owner, name)
        for owner, name in _repositories(github, scope, log)
    }
    for owner, name in names.values():
        try:
            pulls = github.open_pulls(owner, name)
        except GitHubError as error:
            log.failed(f"{owner}/{name}", f"Its pull requests could not be listed. {error}")
            log.unlisted.add(f"{owner}/{name}".lower())
            continue
        if not pulls:
            log.note(f"{owner}/{name}", "No open pull request, so no grade.")
        for pull in pulls:
            found[safe_name(_student(pull, scope).lower())].add(pull)
    return {student: _newest(student, found[student], log) for student in sorted(found)}


def _repositories(github: GitHub, scope: Scope, log: Log) -> Iterator[tuple[str, str]]:
    yield from map(_owner_and_name, scope.repositories)
    if not scope.organisation:
        return
    try:
        listed = github.repositories(scope.organisation)
    except GitHubError as error:
        log.failed(scope.organisation, f"Its repositories could not be listed. {error}")
        log.unlisted.add(scope.organisation.lower())
        return
    matching = [
        repository
        for repository in listed
        if scope.suffix_of(repository.name) and not repository.is_template
    ]
    if not matching:
        raise UsageError(
            f"Of the {len(listed)} repositories that the token sees in {scope.organisation}, "
            f"none starts with `{scope.prefix}`."
        )
    yield from ((repository.owner.login, repository.name) for repository in matching)


def _student(pull: Pull, scope: Scope) -> str:
    """Whose work it is. Anyone may open a pull request from a fork, so that is its author's."""
    repository = pull.base.repo.name
    if pull.is_from_fork:
        return pull.user.login if pull.user else f"{repository}~{pull.number}"
    person = pull.user.login if pull.user and pull.user.type != "Bot" else ""
    return scope.suffix_of(repository) or person or repository


def _newest(student: str, pulls: set[Pull], log: Log) -> list[Pull]:
    ordered = sorted(
        pulls, key=lambda pull: (pull.created_at, pull.number, str(pull)), reverse=True
    )
    if len(ordered) > (most := limits.PULLS_PER_STUDENT):
        log.note(student, f"Only the {most} newest of {len(ordered)} pull requests were graded.")
    return ordered[:most]


def _owner_and_name(text: str) -> tuple[str, str]:
    if not (match := _REPOSITORY.fullmatch(text.strip().removesuffix(","))):
        raise UsageError(f"`{text}` is no repository. Write it as OWNER/NAME.")
    return match[1], match[2]


class Work(Struct, frozen=True):
    pull: Pull
    entry: Entry


def collect(
    github: GitHub, pulls: dict[str, list[Pull]], token: str, store: Path, log: Log, *, timed: bool
) -> dict[str, list[Work]]:
    """Fetch the work, by student. If a fetch fails, the student is left out and gets no zero."""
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
            except GitHubError as error:
                log.failed(str(pull), f"The work could not be fetched. {error}")
            else:
                collected[student] = works
    finally:
        fetchers.shutdown(cancel_futures=True)
    return collected


def stand_ins(
    last: list[Entry], scope: Scope, unfetched: dict[str, list[Pull]], log: Log
) -> dict[str, Entry]:
    """The `last` work of the students whom GitHub failed. Those who have none are logged."""
    failed = {
        (student, str(pull.base.repo).lower()) for student, own in unfetched.items() for pull in own
    }
    kept, covered = {}, set()
    for entry in last:
        repository = entry.origin.partition("#")[0].lower()
        owner, _, name = repository.partition("/")
        is_unlisted = repository in log.unlisted or (
            owner in log.unlisted and scope.suffix_of(name)
        )
        if is_unlisted or (entry.student, repository) in failed:
            kept[entry.student] = replace(entry, note=_KEPT)
            covered |= {owner, repository}
            log.note(entry.student, f"{_KEPT} Run again before you upload.")
    for name in sorted((unfetched.keys() - kept.keys()) | (log.unlisted - covered)):
        log.note(
            name,
            "No score, and missing from grades.csv and any upload: GitHub failed, and the output "
            "folder holds no earlier work to grade instead. Run again before you upload.",
        )
    return kept


def _fetch(student: str, pull: Pull, token: str, store: Path) -> Entry:
    """Fetch from the base repository, which keeps the commit even if the fork is deleted."""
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
    """When the work arrived. A commit's date can be forged, and comments move `updated_at`."""
    arrived = github.pushed_at(pull) or github.first_run_at(pull)
    if arrived is None:
        log.note(
            student,
            f"GitHub does not say when the last commit of {pull} was pushed, so its opening counts "
            f"({pull.created_at:%Y-%m-%d %H:%M %Z}). It was last touched "
            f"{pull.updated_at:%Y-%m-%d %H:%M %Z}. The overrides file takes days_late.",
        )
        return pull.created_at
    # The time of opening counts only if the student opened it, and not staff or a bot.
    is_own = pull.user is not None and pull.user.login.lower() == student
    return max(arrived, pull.created_at) if is_own else arrived
