"""Every request to GitHub's API. Whatever goes wrong with one becomes a `GitHubError`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypeVar

import githubkit
import msgspec
from githubkit import Response
from githubkit.exception import GitHubException, RequestError, RequestFailed
from githubkit.typing import RetryOption

from grader import limits
from grader.ci.pulls.model import (
    Activity,
    Comment,
    GitHubError,
    Pull,
    Repository,
    Status,
    User,
    WorkflowRuns,
)
from grader.ci.pulls.pacing import Pacer, is_rate_limit
from grader.report.ci_status import State

T = TypeVar("T")

_RETRIES = 3
_PAGE = 100
_ADVICE = {
    401: "The token is wrong or has expired.",
    403: "The token lacks a permission, or the conversation is locked.",
    404: "It does not exist, or the token cannot see it.",
}


class _Denied(GitHubError):
    """It is gone or not ours to see, so asking again will not help."""


class GitHub:
    def __init__(self, client: githubkit.GitHub[Any], pacer: Pacer) -> None:
        self._client = client
        self._rest = client.rest
        self._pacer = pacer

    def login(self) -> str:
        """The account that the token posts as."""
        with suppress(_Denied):
            return self._one(User, self._rest.users.get_authenticated).login
        # An app's token has no user.
        with self._requesting():
            return str(self._client.graphql("{ viewer { login } }")["viewer"]["login"])

    def repositories(self, organisation: str) -> list[Repository]:
        listing = self._rest.repos.list_for_org
        return list(self._all(Repository, listing, organisation, sort="full_name"))

    def open_pulls(self, owner: str, name: str) -> list[Pull]:
        return list(self._all(Pull, self._rest.pulls.list, owner, name, state="open"))

    def refreshed(self, pull: Pull) -> Pull:
        return self._one(Pull, self._rest.pulls.get, *_path(pull), pull.number)

    def pushed_at(self, pull: Pull) -> datetime | None:
        """When the branch was last moved to the head commit."""
        if (repo := pull.head.repo) is None:
            return None
        with suppress(_Denied):
            listing, ref = self._rest.repos.list_activities, f"refs/heads/{pull.head.ref}"
            moves = self._all(Activity, listing, repo.owner.login, repo.name, ref=ref)
            return next((move.timestamp for move in moves if move.after == pull.head.sha), None)
        return None

    def first_run_at(self, pull: Pull) -> datetime | None:
        """When a workflow first ran on the head commit."""
        with suppress(_Denied):
            listing, sha = self._rest.actions.list_workflow_runs_for_repo, pull.head.sha
            runs = self._one(WorkflowRuns, listing, *_path(pull), head_sha=sha, per_page=_PAGE)
            return min((run.created_at for run in runs.workflow_runs), default=None)
        return None

    def comments(self, pull: Pull) -> Iterator[Comment]:
        """Oldest first."""
        return self._all(Comment, self._rest.issues.list_comments, *_path(pull), pull.number)

    def statuses(self, pull: Pull) -> Iterator[Status]:
        """Newest first."""
        listing = self._rest.repos.list_commit_statuses_for_ref
        return self._all(Status, listing, *_path(pull), pull.head.sha)

    def write_comment(self, pull: Pull, body: str, replacing: Comment | None) -> Comment:
        self._pacer.before_write()
        issues = self._rest.issues
        if replacing:
            return self._one(Comment, issues.update_comment, *_path(pull), replacing.id, body=body)
        return self._one(Comment, issues.create_comment, *_path(pull), pull.number, body=body)

    def set_status(self, pull: Pull, context: str, state: State, text: str, url: str) -> None:
        self._pacer.before_write()
        with self._requesting():
            self._rest.repos.create_commit_status(
                *_path(pull),
                pull.head.sha,
                context=context,
                state=state,
                description=text,
                target_url=url,
            )

    def _one(
        self, shape: type[T], call: Callable[..., Response[Any]], *path: Any, **rest: Any
    ) -> T:
        with self._requesting():
            return msgspec.json.decode(call(*path, **rest).content, type=shape)

    def _all(
        self, shape: type[T], call: Callable[..., Response[Any]], *path: Any, **query: Any
    ) -> Iterator[T]:
        def items_of(page: Response[Any]) -> list[T]:
            return msgspec.json.decode(page.content, type=list[shape])  # type: ignore[valid-type]

        with self._requesting():
            items = self._rest.paginate(call, items_of, *path, per_page=_PAGE, **query)
            for count, item in enumerate(items):
                if count == limits.LISTED_ITEMS:
                    raise GitHubError(f"GitHub lists over {limits.LISTED_ITEMS:,} items.")
                yield item

    @contextmanager
    def _requesting(self) -> Iterator[None]:
        """Turn whatever a request raises into a `GitHubError`."""
        self._pacer.before_request()
        try:
            yield
        except RequestFailed as fault:
            raise _refusal(fault) from None
        except RequestError as fault:
            raise GitHubError(f"GitHub could not be reached: {fault.exc}.") from None
        except (GitHubException, msgspec.DecodeError) as fault:
            raise GitHubError(f"GitHub's reply is not what was expected: {fault!r}.") from None


@contextmanager
def connect(api_url: str, token: str) -> Iterator[GitHub]:
    pacer = Pacer()
    with githubkit.GitHub(
        token, base_url=api_url, timeout=30, http_cache=False, auto_retry=partial(_retry, pacer)
    ) as client:
        yield GitHub(client, pacer)


def _retry(pacer: Pacer, fault: GitHubException, retries: int) -> RetryOption:
    if isinstance(fault, RequestFailed) and is_rate_limit(fault):
        return RetryOption(True, timedelta(seconds=pacer.seconds_to_wait(fault, retries)))
    if retries >= _RETRIES:
        return RetryOption(False)
    if isinstance(fault, RequestFailed) and fault.response.status_code < 500:
        return RetryOption(False)
    # A comment whose reply was lost may exist all the same. The next run looks before it posts.
    request = getattr(getattr(fault, "exc", None), "request", None)
    if request and request.method == "POST" and request.url.path.endswith("/comments"):
        return RetryOption(False)
    return RetryOption(True, timedelta(seconds=0.25 * 4**retries))


def _refusal(fault: RequestFailed) -> GitHubError:
    status = fault.response.status_code
    message = fault.response.raw_response.reason_phrase
    with suppress(ValueError, KeyError, TypeError):
        message = str(fault.response.json()["message"])[:200]
    kind = _Denied if status in (403, 404) else GitHubError
    return kind(f"GitHub answered {status} ({message}). {_ADVICE.get(status, '')}".strip())


def _path(pull: Pull) -> tuple[str, str]:
    return pull.base.repo.owner.login, pull.base.repo.name
