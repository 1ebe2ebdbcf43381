"""The fields of GitHub's replies that grading uses, and the log of a run."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from grader.lms.entries import StaffWarning


class GitHubError(Exception):
    """A failure that stops one repository or pull request, and is not the student's fault."""


class RateLimited(GitHubError):
    """The rate limit outlasts what a run may wait, so no more requests are made."""


class User(Struct, frozen=True):
    login: str
    type: str = "User"


class Repository(Struct, frozen=True):
    name: str
    owner: User
    private: bool
    clone_url: str = ""
    archived: bool = False
    is_template: bool = False

    def __str__(self) -> str:
        return f"{self.owner.login}/{self.name}"


class Head(Struct, frozen=True):
    ref: str
    sha: Annotated[str, Meta(pattern=r"\A[0-9a-f]{40}\Z")]
    # None once the fork is deleted.
    repo: Repository | None


class Base(Struct, frozen=True):
    repo: Repository


class Pull(Struct, frozen=True):
    number: int
    state: str
    # None once the account is deleted.
    user: User | None
    head: Head
    base: Base
    created_at: datetime
    updated_at: datetime

    def __str__(self) -> str:
        return f"{self.base.repo}#{self.number}"

    @property
    def is_from_fork(self) -> bool:
        return str(self.head.repo) != str(self.base.repo)


class Comment(Struct):
    id: int
    user: User | None
    html_url: str
    body: str = ""


class Status(Struct):
    context: str
    state: str
    description: str | None
    target_url: str | None
    creator: User | None


class Activity(Struct):
    after: str
    timestamp: datetime


class WorkflowRun(Struct):
    created_at: datetime


class WorkflowRuns(Struct):
    workflow_runs: list[WorkflowRun]


@dataclass
class Log:
    attention: list[StaffWarning] = field(default_factory=list)
    # Something could not be fetched or posted, so the run is not complete.
    has_failures: bool = False
    # Repositories and organisations that could not be listed, in lower case.
    unlisted: set[str] = field(default_factory=set)

    def note(self, about: str, text: str) -> None:
        self.attention.append(StaffWarning(about, text))

    def failed(self, about: str, text: str) -> None:
        self.note(about, text)
        self.has_failures = True
