"""What canvasapi leaves out: timeouts, retries, throttling, and where the token may go."""

import os
import re
import sys
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
from requests import PreparedRequest, Response
from requests.adapters import HTTPAdapter

from grader.errors import GraderError, UsageError
from grader.text import clip

TIMEOUT_SECONDS = 60  # of silence
_RETRY_PAUSES = (0.5, 2, 8)
_THROTTLE_PAUSES = (1, 2, 4, 8, 15, 30, 60, 60, 60, 60)
_ADVICE = {
    401: "The token is wrong or has expired, or lacks a permission.",
    403: "The token lacks a permission.",
    404: "It does not exist, or the token cannot see it.",
}


class CanvasError(GraderError):
    """A request failed, and may succeed later."""


class Refused(CanvasError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def read_token() -> str:
    token = os.environ.get("CANVAS_TOKEN", "").strip()
    if not token:
        raise UsageError("Set CANVAS_TOKEN to an access token from Account > Settings in Canvas.")
    if not re.fullmatch(r"[!-~]+", token):
        raise UsageError("CANVAS_TOKEN holds a space or a special character. Copy it again.")
    return token


def new_session(site: str, token: str = "") -> requests.Session:
    session, adapter = requests.Session(), _Adapter(site, token)
    session.mount("https://", adapter)
    session.mount("http://", adapter)
    return session


class _Adapter(HTTPAdapter):
    """Every request passes here, also each step of a redirect. Nothing else holds the token."""

    def __init__(self, site: str, token: str) -> None:
        super().__init__()
        self._site = site
        self._token = token

    def send(self, request: PreparedRequest, *args: Any, **options: Any) -> Response:
        request = request.copy()
        request.headers.pop("Authorization", None)
        if self._token and self._is_canvas(request.url):
            request.headers["Authorization"] = f"Bearer {self._token}"
        options["timeout"] = TIMEOUT_SECONDS
        # A comment whose reply was lost may exist all the same. The next push looks first.
        retries = iter(() if request.method == "PUT" else _RETRY_PAUSES)
        waits = iter(_THROTTLE_PAUSES)
        while True:
            try:
                response = self._exchange(request, options)
                if not _is_throttled(response):
                    return self._checked(response)
            except Refused:
                raise
            except CanvasError:
                if (pause := next(retries, None)) is None:
                    raise
            else:
                if (pause := next(waits, None)) is None:
                    raise CanvasError("Canvas's rate limit is used up.")
                if pause > 5:
                    print(f"Waiting {pause} s for Canvas's rate limit.", file=sys.stderr)
            time.sleep(pause)

    def _is_canvas(self, url: str | None) -> bool:
        return (url or "").startswith(f"{self._site}/")

    def _exchange(self, request: PreparedRequest, options: dict[str, Any]) -> Response:
        try:
            response = super().send(request, **options)
            _ = response.content  # so that a reply which breaks off is retried too
        except requests.RequestException as fault:
            # Its message holds the address, which may be signed.
            kind = type(fault).__name__
            raise CanvasError(f"{_host(request.url)} could not be reached ({kind}).") from None
        return response

    def _checked(self, response: Response) -> Response:
        status = response.status_code
        if status >= 400:
            advice = _ADVICE.get(status, "") if self._is_canvas(response.url) else ""
            message = f"{_host(response.url)} answered {status}{self._reason(response)}. {advice}"
            raise Refused(message.strip(), status) if status < 500 else CanvasError(message.strip())
        if response.url.startswith(f"{self._site}/api/"):
            onward = response.links.get("next", {}).get("url")
            if response.is_redirect:
                onward = urljoin(response.url, response.headers["Location"])
            if onward and not onward.startswith(f"{self._site}/api/v1/"):
                raise UsageError(
                    f"Canvas points to {_host(onward)}, outside the API at {self._site}. "
                    "If that is your Canvas, give the assignment's address there."
                )
        return response

    def _reason(self, response: Response) -> str:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            body = response.json()
            text = str(body.get("error") or body.get("message") or body["errors"][0]["message"])
            return f" ({clip(text.replace(self._token, '…') if self._token else text, 200)})"
        return ""


def _is_throttled(response: Response) -> bool:
    """Older versions of Canvas say it with 403."""
    status = response.status_code
    return status == 429 or (status == 403 and b"Rate Limit Exceeded" in response.content)


def _host(url: str | None) -> str:
    return urlsplit(url or "").netloc.rpartition("@")[2]
