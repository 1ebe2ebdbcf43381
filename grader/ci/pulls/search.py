"""Finds a class's open pull requests, and whose each one is."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from grader import limits
from grader.ci.pulls.github import GitHub
from grader.ci.pulls.log import Log
from grader.ci.pulls.model import Pull, Trouble
from grader.classroom.downloads.naming import safe_name
from grader.errors import UsageError

# Also as copied from a browser or a clone command.
_REPOSITORY = re.compile(r"(?:https://[^/]+/|git@[^:]+:)?([\w-]+)/(?!\.+/?$)([\w.-]+?)(?:\.git)?/?")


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
    names = {(o.lower(), n.lower()): (o, n) for o, n in _repositories(github, scope, log)}
    for owner, name in names.values():
        try:
            pulls = github.open_pulls(owner, name)
        except Trouble as trouble:
            log.failed(f"{owner}/{name}", f"Not graded. {trouble}")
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
    except Trouble as trouble:
        log.failed(scope.organisation, f"Its repositories could not be listed. {trouble}")
        return
    matching = [it for it in listed if scope.suffix_of(it.name) and not it.is_template]
    if not matching:
        raise UsageError(
            f"Of the {len(listed)} repositories that the token sees in {scope.organisation}, "
            f"none starts with `{scope.prefix}`."
        )
    yield from ((it.owner.login, it.name) for it in matching)


def _student(pull: Pull, scope: Scope) -> str:
    """Anyone may open a pull request from a fork, so that never counts as the repository's own."""
    repository = pull.base.repo.name
    if pull.is_from_fork:
        return pull.user.login if pull.user else f"{repository}~{pull.number}"
    person = pull.user.login if pull.user and pull.user.type != "Bot" else ""
    return scope.suffix_of(repository) or person or repository


def _newest(student: str, pulls: set[Pull], log: Log) -> list[Pull]:
    ordered = sorted(pulls, key=lambda it: (it.created_at, it.number, str(it)), reverse=True)
    if len(ordered) > (most := limits.PULLS_PER_STUDENT):
        log.note(student, f"Only the {most} newest of {len(ordered)} pull requests were graded.")
    return ordered[:most]


def _owner_and_name(text: str) -> tuple[str, str]:
    if not (match := _REPOSITORY.fullmatch(text.strip().removesuffix(","))):
        raise UsageError(f"`{text}` is no repository. Write it as OWNER/NAME.")
    return match[1], match[2]
