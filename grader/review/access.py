"""Who may use the app: each grader's secret link, and the checks on every request.

The secret is the first part of every address. No cookie is set, so a browser has nothing to send
along with a forged request, or to another server on the same machine.
"""

import hmac
import secrets
from collections.abc import Collection
from pathlib import Path

import msgspec
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from grader.errors import UsageError
from grader.files import replacing
from grader.grades.marks import COURSE

_NAME_CHARACTERS = 40
_HEADERS = {
    # MathML and the reports' figures have style attributes. What students write never keeps one.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; "
        "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Team:
    """The graders and their secrets, which outlast a restart. The first may change the team."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self.secrets = msgspec.json.decode(path.read_bytes(), type=dict[str, str])
        except FileNotFoundError:
            self.secrets = {}
        except msgspec.DecodeError:
            raise UsageError(f"{path} is damaged. Delete it to get new links.") from None

    @property
    def lead(self) -> str:
        return next(iter(self.secrets))

    def add(self, name: str) -> None:
        """A grader who has a link keeps it."""
        name = " ".join(name.split())
        if not 0 < len(name) <= _NAME_CHARACTERS or not name.isprintable() or name == COURSE:
            raise UsageError(f"Give the grader a name of up to {_NAME_CHARACTERS} characters.")
        if name.casefold() not in map(str.casefold, self.secrets):
            self._save(self.secrets | {name: secrets.token_urlsafe(24)})

    def remove(self, name: str) -> None:
        if name == self.lead:
            raise UsageError("You cannot remove yourself.")
        self._save({other: secret for other, secret in self.secrets.items() if other != name})

    def holder_of(self, secret: str) -> str | None:
        given = secret.encode(errors="replace")
        known = self.secrets.items()
        return next((name for name, own in known if hmac.compare_digest(own.encode(), given)), None)

    def _save(self, team: dict[str, str]) -> None:
        with replacing(self._path) as file:
            Path(file.name).chmod(0o600)
            file.write(msgspec.json.encode(team))
        self.secrets = team


class Guard:
    """Passes a grader's requests on to `app`, with their name as the scope's `user`.

    `hosts` are the names that the server goes by, besides the address that a request came to.
    """

    def __init__(self, app: ASGIApp, team: Team, hosts: Collection[str], origin: str) -> None:
        self._app = app
        self._team = team
        self._hosts = {"localhost", "127.0.0.1", "::1", *map(str.lower, hosts)}
        self._origin = origin

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        secret, slash, _ = scope["path"][1:].partition("/")
        grader = self._team.holder_of(secret)
        app: ASGIApp | None = self._refusal(scope, grader)
        if app is None:
            app = self._app if slash else RedirectResponse(f"{secret}/")
        await app({**scope, "user": grader, "root_path": f"/{secret}"}, receive, send_with_headers)

    def _refusal(self, scope: Scope, grader: str | None) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        # Another site can point its own name at this machine, but that shows in the Host header.
        if name not in self._hosts and name != scope["server"][0]:
            return PlainTextResponse("Unknown host. To serve under it, give --url.", 400)
        if grader is None:
            return PlainTextResponse("Open your own link, as `grader review` printed it.", 403)
        if scope["method"] not in ("GET", "HEAD") and not self._is_from_own_page(headers, host):
            return PlainTextResponse("Only the app's own pages can change anything.", 403)
        return None

    def _is_from_own_page(self, headers: Headers, host: str) -> bool:
        # A form on another site cannot send JSON, and its script would need our permission to.
        return (
            headers.get("content-type", "").startswith("application/json")
            and headers.get("origin") in (None, self._origin, f"http://{host}", f"https://{host}")
            and headers.get("sec-fetch-site") in (None, "same-origin")
        )
