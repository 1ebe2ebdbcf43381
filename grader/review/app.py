"""The app's addresses. Handlers run one at a time on the event loop, so they need no locks."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from grader.batch.publish import publish
from grader.errors import GraderError, UsageError
from grader.files import page_bytes
from grader.grades.mark_store import Conflict
from grader.report.jinja import styles
from grader.review.access import Team
from grader.review.actions import Action, Form
from grader.review.classroom import Classroom
from grader.review.pairs import Pairs
from grader.review.views import Seat, View
from grader.text import count

_STATIC = Path(__file__).with_name("static")
_BODY_BYTES = 100_000
_Handler = Callable[[Request], Awaitable[Response]]


class App:
    """`address` is what a grader's secret is appended to."""

    def __init__(self, classroom: Classroom, team: Team, address: str) -> None:
        self._classroom = classroom
        self._team = team
        self._address = address
        self._seats: dict[str, Seat] = {}
        self._pairs = Pairs(classroom)
        self._publishing = asyncio.Lock()

    def routes(self) -> Starlette:
        own_styles = (_STATIC / "review.css").read_text("utf-8")
        style = str(styles("result.css", "figures.css")) + own_styles
        routes = [
            Route("/", self._page(lambda view: view.render("home.html", address=self._address))),
            Route("/answer", self._page(View.answer)),
            Route("/answers", self._page(View.answers)),
            Route("/groups", self._page(View.groups)),
            Route("/history", self._page(View.history)),
            Route("/next", self._next),
            Route("/similar", self._similar),
            Route("/news", self._news),
            Route("/act", self._act, methods=["POST"]),
            Route("/review.css", _file(style, "text/css")),
            Route(
                "/review.js", _file((_STATIC / "review.js").read_text("utf-8"), "text/javascript")
            ),
        ]
        faults = (UsageError, GraderError, OSError, Conflict)
        return Starlette(routes=routes, exception_handlers=dict.fromkeys(faults, self._explain))

    def _view(self, request: Request) -> View:
        return View(self._classroom, self._team, self._seats, request.user, request.query_params)

    def _fresh_view(self, request: Request) -> View:
        self._classroom.refresh()
        return self._view(request)

    def _page(self, render: Callable[[View], str]) -> _Handler:
        async def handle(request: Request) -> Response:
            return HTMLResponse(page_bytes(render(self._fresh_view(request))))

        return handle

    async def _next(self, request: Request) -> Response:
        return RedirectResponse(self._fresh_view(request).next_answer(), 303)

    async def _similar(self, request: Request) -> Response:
        return HTMLResponse(page_bytes(await self._pairs.page(self._fresh_view(request))))

    async def _news(self, request: Request) -> Response:
        return JSONResponse(self._fresh_view(request).news())

    async def _act(self, request: Request) -> Response:
        form = await _read_form(request)
        view = self._fresh_view(request)
        match form.action:
            case "names":
                view.seat.shows_names = not view.seat.shows_names
            case "publish":
                return JSONResponse({"message": await self._publish()})
            case "add-grader" | "remove-grader" if view.grader != self._team.lead:
                raise UsageError(f"Only {self._team.lead} can change the team.")
            case "add-grader":
                self._team.add(form.text)
            case "remove-grader":
                self._team.remove(form.target)
            case _ if change := Action(self._classroom, view.grader, form).perform():
                # After an undo, show the answer that it changed.
                is_elsewhere = change.undoes and not form.target and view.students_of(change)
                go = view.link_to(change) if is_elsewhere and len(change.edits) == 1 else ""
                return JSONResponse({"message": f"Saved. {change.what}", "go": go})
        return JSONResponse({})

    async def _publish(self) -> str:
        async with self._publishing:
            summary = await asyncio.to_thread(publish, self._classroom.folder)
        files = ", ".join(["grades.csv", *(f"upload/{path.name}" for path in summary.uploads)])
        wrote = f"Wrote {count(summary.rendered, 'new report')}, and {files}."
        return f"{wrote} {self._classroom.left_out()}".strip()

    async def _explain(self, request: Request, fault: Exception) -> Response:
        message, status = str(fault), 400
        if isinstance(fault, Conflict):
            change, status = fault.change, 409
            who = "you" if change.grader == request.user else change.grader
            message = f"Not saved, because {who} changed this meanwhile: {change.what}"
        if request.method == "GET":
            page = self._view(request).render("problem.html", message=message)
            return HTMLResponse(page_bytes(page), status)
        return Response(page_bytes(message), status, media_type="text/plain")


async def _read_form(request: Request) -> Form:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _BODY_BYTES:
            raise UsageError("Not saved: that is too long.")
    try:
        return msgspec.json.decode(body, type=Form, strict=False)
    except (msgspec.DecodeError, ValueError) as fault:
        raise UsageError(f"Not saved: {fault}.") from None


def _file(text: str, media_type: str) -> _Handler:
    async def handle(_: Request) -> Response:
        return Response(text, media_type=media_type)

    return handle
