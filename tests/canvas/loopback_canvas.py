"""A Canvas and its storage host on loopback.

They follow Canvas's API documentation and, in instructure/canvas-lms, the controllers for
submissions, comment files, late policies and groups, and the models for assignments, submissions
and late policies. They share no code with the grader.
"""

import json
import math
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qs, urlencode, urlsplit

TOKEN = "7~loopbackTokenThatMustStaySecret"
TEACHER, ASSISTANT = 1, 2
DUE = "2026-03-04T04:59:59Z"
ON_TIME, A_DAY_LATE = "2026-03-03T15:00:00Z", "2026-03-04T15:00:00Z"
ASSIGNMENT = "/api/v1/courses/12/assignments/345"
LATE_POLICY = {"late_submission_deduction_enabled": True, "late_submission_deduction": 25.0}


@dataclass
class Request:
    host: str
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes

    @property
    def form(self):
        return parse_qs(self.body.decode(), keep_blank_values=True)


@dataclass
class Reply:
    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)


def refusal(status, message):
    return Reply(status, {"errors": [{"message": message}]})


@dataclass
class Student:
    id: int
    name: str
    due: str | None = DUE
    group: int | None = None
    versions: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    entered: float | None = None
    grader: int | None = None
    excused: bool = False
    is_active: bool = True
    grade_is_current: bool = True
    status: str | None = None
    seconds_override: int = 0
    # Each grade that the API wrote for them, also through their group.
    written: list = field(default_factory=list)

    @property
    def seconds_late(self):
        if self.status == "late":
            return self.seconds_override
        if not self.due or not self.versions:
            return 0
        times = map(datetime.fromisoformat, (self.versions[-1]["submitted_at"], self.due))
        return max(0, int((next(times) - next(times)).total_seconds()))

    @property
    def is_late(self):
        return not self.excused and (
            self.status == "late" if self.status else self.seconds_late > 0
        )


class Canvas:
    """`intercept(request, answer)` may replace any reply. None hangs up."""

    def __init__(self):
        self._lock = threading.RLock()
        self._servers = [self._serve("canvas"), self._serve("storage")]
        self.url, self.storage = (
            f"http://127.0.0.1:{server.server_port}" for server in self._servers
        )
        self.address = f"{self.url}/courses/12/assignments/345"
        self.reset()

    def reset(self):
        self.assignment = {
            "id": 345,
            "name": "Lab 1",
            "points_possible": 10.0,
            "grading_type": "points",
            "due_at": DUE,
            "published": True,
            "post_manually": False,
            "moderated_grading": False,
            "grades_published": True,
            "anonymize_students": False,
            "group_category_id": None,
            "grade_group_students_individually": False,
        }
        self.policy = None
        self.students, self.files, self.requests = {}, {}, []
        self.largest_page = 100
        # Amazon's storage redirects to a confirmation. Canvas's own answers 201.
        self.storage_redirects = True
        self.intercept = lambda request, answer: answer()
        self._ids = count(9000)

    def close(self):
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def enrol(self, id, name, **settings):
        self.students[id] = Student(id, name, **settings)
        return self.students[id]

    def submit(self, id, files=None, at=ON_TIME, kind="online_upload"):
        attachments = [self._store(name, data.encode()) for name, data in (files or {}).items()]
        for member in self._group_of(self.students[id]):
            version = {
                "attempt": len(member.versions) + 1,
                "submitted_at": at,
                "submission_type": kind,
            }
            member.grade_is_current = member.entered is None
            member.versions.append(version | ({"attachments": attachments} if attachments else {}))
        return attachments

    def comment(self, id, author, text, files=(), attempt=None):
        self.students[id].comments.append(
            {"id": next(self._ids), "author_id": author, "comment": text, "attempt": attempt}
            | ({"attachments": [self.files[file]["json"] for file in files]} if files else {})
        )

    def score(self, id):
        """What the student ends up with."""
        student, policy = self.students[id], self.policy or {}
        if student.excused or student.entered is None:
            return "EX" if student.excused else None
        if not (student.is_late and policy.get("late_submission_deduction_enabled")):
            return student.entered
        percent = policy["late_submission_deduction"] * math.ceil(student.seconds_late / 86400)
        return max(0, student.entered - self.assignment["points_possible"] * percent / 100)

    def reports(self, id):
        comments = self.students[id].comments
        files = [file for comment in comments for file in comment.get("attachments", ())]
        return [self.files[file["id"]]["data"] for file in files]

    def _store(self, name, data, state="available"):
        id = next(self._ids)
        url = f"{self.url}/files/{id}/download?download_frd=1"
        described = {"id": id, "display_name": name, "size": len(data), "url": url}
        self.files[id] = {"json": described, "data": data, "state": state}
        return described

    def _group_of(self, student):
        if student.group is None or not self.assignment["group_category_id"]:
            return [student]
        return [other for other in self.students.values() if other.group == student.group]

    def _serve(self, host):
        canvas = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle(self):
                with suppress(ConnectionError):
                    super().handle()

            def respond(self):
                url, body = (
                    urlsplit(self.path),
                    self.rfile.read(int(self.headers["Content-Length"] or 0)),
                )
                request = Request(
                    host, self.command, url.path, parse_qs(url.query), dict(self.headers), body
                )
                route = canvas._answer if host == "canvas" else canvas._answer_as_storage
                with canvas._lock:
                    canvas.requests.append(request)
                    reply = canvas.intercept(request, lambda: route(request))
                    if reply is None:
                        self.close_connection = True
                        return
                    data = (
                        reply.body
                        if isinstance(reply.body, bytes)
                        else json.dumps(reply.body).encode()
                    )
                self.send_response(reply.status)
                for name, value in (reply.headers | {"Content-Length": len(data)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_POST = do_PUT = respond

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return server

    def _answer(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return Reply(
                401,
                {"errors": [{"message": "Invalid access token."}]},
                {"WWW-Authenticate": "Bearer"},
            )
        routes = {
            f"GET {ASSIGNMENT}": lambda _: Reply(200, self.assignment),
            "GET /api/v1/courses/12/late_policy": self._late_policy,
            "GET /api/v1/courses/12/users": self._users,
            f"GET {ASSIGNMENT}/submissions": self._index,
            rf"GET {ASSIGNMENT}/submissions/(\d+)": self._show,
            rf"PUT {ASSIGNMENT}/submissions/(\d+)": self._update,
            rf"POST {ASSIGNMENT}/submissions/(\d+)/comments/files": self._begin_upload,
            r"GET /api/v1/files/(\d+)(?:/create_success)?": self._confirm_upload,
            r"GET /files/(\d+)/download": self._download,
            "GET /api/v1/group_categories/7/groups": self._groups,
            r"GET /api/v1/groups/(\d+)/users": self._members,
        }
        for pattern, route in routes.items():
            if found := re.fullmatch(pattern, f"{request.method} {request.path}"):
                with suppress(KeyError):
                    return route(request, *map(int, found.groups()))
        return refusal(404, "The specified resource does not exist.")

    def _page(self, request, items, describe):
        size = min(int(request.query.get("per_page", [10])[0]), self.largest_page)
        page = int(request.query.get("page", [1])[0])
        links = {"current": page, "first": 1} | (
            {"next": page + 1} if page * size < len(items) else {}
        )
        header = ",".join(
            f'<{self.url}{request.path}?{urlencode(request.query | {"page": number}, True)}>; rel="{name}"'
            for name, number in links.items()
        )
        return Reply(
            200,
            [describe(item) for item in items[(page - 1) * size : page * size]],
            {"link": header},
        )

    def _late_policy(self, _):
        return (
            Reply(200, {"late_policy": self.policy}) if self.policy else refusal(404, "Not found.")
        )

    def _groups(self, request):
        groups = sorted({student.group for student in self.students.values()} - {None})
        return self._page(request, groups, lambda id: {"id": id, "name": f"Team {id}"})

    def _members(self, request, group):
        members = [student for student in self.students.values() if student.group == group]
        return self._page(request, members, self._user)

    def _users(self, request):
        def describe(student):
            asked = "email" in request.query.get("include[]", [])
            return self._user(student) | (
                {"email": f"mail{student.id}@example.edu"} if asked else {}
            )

        return self._page(request, list(self.students.values()), describe)

    def _user(self, student):
        login = re.sub(r"\W", "", student.name.partition(",")[0]).lower()
        return {
            "id": student.id,
            "sortable_name": student.name,
            "login_id": login,
            "sis_user_id": None,
        }

    def _index(self, request):
        students = [
            self.students[id] for id in sorted(self.students) if self.students[id].is_active
        ]
        include = request.query.get("include[]", [])
        return self._page(request, students, lambda student: self._submission(student, include))

    def _show(self, request, id):
        return Reply(200, self._submission(self.students[id], request.query.get("include[]", [])))

    def _submission(self, student, include):
        nothing = {"attempt": None, "submitted_at": None, "submission_type": None}
        state = {
            "user_id": student.id,
            "cached_due_date": student.due,
            "late": student.is_late,
            "late_policy_status": student.status,
            "seconds_late": student.seconds_late,
            "excused": student.excused or None,
            "score": None if student.excused else self.score(student.id),
            "entered_score": student.entered,
            "grader_id": student.grader,
            "grade_matches_current_submission": student.grade_is_current,
        }
        history = [state | version for version in student.versions or [nothing]]
        extras = {
            "user": self._user(student),
            "submission_history": history,
            "submission_comments": student.comments,
        }
        return history[-1] | {name: extras[name] for name in include}

    def _update(self, request, id):
        student, form = self.students[id], request.form
        (grade,) = form.get("submission[posted_grade]", [None])
        if form.get("submission[excuse]") == ["true"]:
            student.excused, student.entered, student.grader = True, None, TEACHER
            student.written.append("EX")
        elif grade is not None:
            score, points = float(grade), self.assignment["points_possible"]
            kind = self.assignment["grading_type"]
            if kind == "gpa_scale" and form.get("prefer_points_over_scheme") != ["true"]:
                score = {"4": points}.get(grade, score)
            if kind == "pass_fail" and score not in (0, points):
                score = None
            individually = self.assignment["grade_group_students_individually"]
            for member in [student] if individually else self._group_of(student):
                if member is student or not member.excused:
                    member.excused, member.entered, member.grader = False, score, TEACHER
                    member.grade_is_current = True
                    member.written.append(score)
        # The grade stays even if the comment fails.
        if text := form.get("comment[text_comment]"):
            files = [int(file) for file in form.get("comment[file_ids][]", [])]
            if any(self.files[file]["state"] != "available" for file in files):
                return refusal(401, "user not authorized to perform that action")
            self.comment(
                id, TEACHER, text[0], files, int(form.get("comment[attempt]", [0])[0]) or None
            )
        return Reply(200, self._submission(student, ["submission_comments"]))

    def _begin_upload(self, request, _):
        id = self._store(request.form["name"][0], b"", "pending")["id"]
        signed = {"key": str(id), "Signature": f"signed-{id}"}
        return Reply(200, {"upload_url": f"{self.storage}/upload", "upload_params": signed})

    def _confirm_upload(self, _, id):
        self.files[id]["state"] = "available"
        return Reply(200, self.files[id]["json"])

    def _download(self, _, id):
        return Reply(
            302,
            headers={"Location": f"{self.storage}/{self.files[id]['json']['id']}?Signature=signed"},
        )

    def _answer_as_storage(self, request):
        if request.method == "GET":
            return Reply(200, self.files[int(request.path[1:])]["data"])
        head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
        parts = {
            part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
            for part in BytesParser().parsebytes(head + request.body).get_payload()
        }
        if list(parts) != ["key", "Signature", "file"]:
            return Reply(403, b"<Error>AccessDenied</Error>")
        id = int(parts["key"])
        self.files[id]["data"] = parts["file"]
        if self.storage_redirects:
            return Reply(
                303, headers={"Location": f"{self.url}/api/v1/files/{id}/create_success?uuid=u"}
            )
        self.files[id]["state"] = "available"
        return Reply(201, self.files[id]["json"], {"Location": f"{self.url}/api/v1/files/{id}"})
