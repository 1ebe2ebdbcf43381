"""Every request about one assignment. Whatever goes wrong with one becomes a `CanvasError`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import urljoin

import msgspec
import requests
from canvasapi.paginated_list import PaginatedList
from canvasapi.requester import Requester
from canvasapi.util import combine_kwargs
from msgspec import Struct

from grader import limits
from grader.canvas.model import (
    EXCUSED,
    Assignment,
    Attachment,
    Class,
    Group,
    LatePolicy,
    Submission,
    User,
)
from grader.canvas.transport import CanvasError, Refused, new_session, read_token
from grader.errors import UsageError

T = TypeVar("T")

_ADDRESS = re.compile(
    r"(?P<site>https://[\w.-]+(:\d+)?|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)"
    r"/courses/(?P<course>\d+)/"
    r"(assignments/|gradebook/speed_grader\?(.*&)?assignment_id=)(?P<assignment>\d+)([/?#&].*)?",
    re.ASCII | re.IGNORECASE,
)


class _PolicyReply(Struct):
    late_policy: LatePolicy


class _UploadPlace(Struct):
    upload_url: str
    upload_params: dict[str, Any] = {}


class _Uploaded(Struct):
    id: int


class Client:
    def __init__(self, address: str) -> None:
        parts = _ADDRESS.fullmatch(address.strip())
        if not parts:
            raise UsageError(
                "Give the address of the assignment's page, with https, as in "
                "https://canvas.example.edu/courses/12/assignments/345."
            )
        site = re.sub(r"^(https:.*):443$", r"\1", parts["site"].lower())
        self._course = f"courses/{parts['course']}"
        self._assignment = f"{self._course}/assignments/{parts['assignment']}"
        self.address = f"{site}/{self._assignment}"
        self._signed_in = new_session(site, read_token())
        self._anonymous = new_session(site)
        # canvasapi would log the token's end and send it to any host, so the session adds it.
        self._requester = Requester(site, access_token="none")
        self._requester._session = self._signed_in

    def read_class(self, *include: str) -> Class:
        """`include` names what each submission is to come with."""
        try:
            assignment = self._one(
                Assignment, "GET", self._assignment, override_assignment_dates=False
            )
            if assignment.anonymize_students:
                raise UsageError(
                    f"{assignment.name} is graded anonymously, and reports name their students. "
                    "Turn that off in Canvas, or grade its download of all submissions."
                )
            listed = self._all(Submission, f"{self._assignment}/submissions", include=list(include))
            submissions = {submission.user_id: submission for submission in listed}
            return Class(assignment, self._late_policy(), submissions, self._groups(assignment))
        except Refused as fault:
            raise UsageError(f"Cannot read {self.address}. {fault}") from None

    def emails(self) -> dict[int, str]:
        """By user id, as far as the token may see them. A submission's user comes without one."""
        try:
            users = self._all(
                User, f"{self._course}/users", include=["email"], enrollment_type=["student"]
            )
        except Refused:
            return {}
        return {user.id: user.email for user in users if user.email}

    def submission(self, user: int) -> Submission:
        return self._one(Submission, "GET", self._path(user), include=["submission_comments"])

    def download(self, attachment: Attachment) -> bytes:
        if not attachment.url:
            raise Refused("Canvas gives no address for it.", 404)
        with _requesting():
            try:
                data = self._signed_in.get(attachment.url).content
            except Refused as fault:
                # An address that carries its own key may refuse a token beside it.
                if fault.status not in (401, 403):
                    raise
                data = self._anonymous.get(attachment.url).content
        # A page that asks to log in must not be graded as the student's file.
        if attachment.size not in (None, len(data)):
            raise CanvasError(f"It came with {len(data):,} bytes instead of {attachment.size:,}.")
        return data

    def upload(self, user: int, name: str, page: bytes) -> int:
        """Store a page for a comment to this student. Returns the file's id."""
        endpoint = f"{self._path(user)}/comments/files"
        place = self._one(
            _UploadPlace, "POST", endpoint, name=name, size=len(page), content_type="text/html"
        )
        # canvasapi's uploader would confirm the upload without the token, which Canvas asks for.
        with _requesting():
            reply = self._anonymous.post(
                place.upload_url,
                data=place.upload_params,
                files={"file": (name, page, "text/html")},
                allow_redirects=False,
            )
            if reply.is_redirect or b'"id"' not in reply.content:
                location = urljoin(reply.url, reply.headers.get("Location", ""))
                reply = self._signed_in.get(location)
            return msgspec.json.decode(reply.content.removeprefix(b"while(1);"), type=_Uploaded).id

    def post(self, user: int, mark: str | None, comment: dict[str, Any] | None) -> Submission:
        grade = {"excuse": True} if mark == EXCUSED else {"posted_grade": mark}
        return self._one(
            Submission,
            "PUT",
            self._path(user),
            submission=grade if mark else {},
            comment=comment or {},
            # Or a scheme with grades such as 4 would take 4 points for its grade of that name.
            prefer_points_over_scheme=True,
        )

    def _path(self, user: int) -> str:
        return f"{self._assignment}/submissions/{user}"

    def _late_policy(self) -> LatePolicy:
        try:
            return self._one(_PolicyReply, "GET", f"{self._course}/late_policy").late_policy
        except Refused as fault:
            if fault.status != 404:
                raise
            return LatePolicy()

    def _groups(self, assignment: Assignment) -> dict[int, Group]:
        """By present membership. A submission names the group of the time it was handed in."""
        if not assignment.group_category_id:
            return {}
        groups = self._all(Group, f"group_categories/{assignment.group_category_id}/groups")
        return {
            user.id: group
            for group in groups
            for user in self._all(User, f"groups/{group.id}/users")
        }

    def _one(self, shape: type[T], method: str, endpoint: str, **fields: Any) -> T:
        with _requesting():
            reply = self._requester.request(method, endpoint, _kwargs=combine_kwargs(**fields))
            return msgspec.json.decode(reply.content, type=shape, strict=False)

    def _all(self, shape: type[T], endpoint: str, **fields: Any) -> list[T]:
        def convert(_: Requester, item: dict[str, Any]) -> T:
            return msgspec.convert(item, shape, strict=False)

        query = combine_kwargs(**fields)
        with _requesting():
            pages = PaginatedList(convert, self._requester, "GET", endpoint, _kwargs=query)
            try:
                items = list(islice(pages, limits.LISTED_ITEMS + 1))
            except (AttributeError, TypeError):  # canvasapi takes any JSON for a list of objects
                raise msgspec.DecodeError("no list of objects") from None
        if len(items) > limits.LISTED_ITEMS:
            raise CanvasError(f"Canvas lists over {limits.LISTED_ITEMS:,} items.")
        return items


@contextmanager
def _requesting() -> Iterator[None]:
    try:
        yield
    except (requests.RequestException, msgspec.DecodeError) as fault:
        detail = fault if isinstance(fault, msgspec.DecodeError) else type(fault).__name__
        raise CanvasError(f"Canvas's reply is not what was expected ({detail}).") from None
