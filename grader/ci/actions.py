"""What a step says to GitHub Actions: commands in its log, a summary, and outputs."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grader.limits import MB
from grader.report.escapes import printable
from grader.report.wording import number
from grader.results import Result

_MESSAGE_CHARACTERS = 4096
_PROPERTY_CHARACTERS = 255
_PROPERTY_ESCAPES = str.maketrans({":": "%3A", ",": "%2C"})
_SUMMARY_BYTES = MB


def is_running() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


@contextmanager
def commands_stopped() -> Iterator[None]:
    """Nothing printed meanwhile is obeyed. After an exception that stays so, for its message."""
    if not is_running():
        yield
        return
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    yield
    print(f"\n::{token}::", flush=True)


def command(name: str, message: str, **properties: str | int) -> str:
    settings = ",".join(
        f"{key}={_escape(str(value), _PROPERTY_CHARACTERS).translate(_PROPERTY_ESCAPES)}"
        for key, value in properties.items()
    )
    head = f"{name} {settings}" if settings else name
    return f"::{head}::{_escape(message, _MESSAGE_CHARACTERS)}"


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def summary_room() -> int:
    """Bytes left for this step. With one more, GitHub would drop the whole summary."""
    path = Path(os.environ.get("GITHUB_STEP_SUMMARY", ""))
    return _SUMMARY_BYTES - (path.stat().st_size if path.is_file() else 0)


def set_outputs(result: Result, *, passed: bool) -> None:
    """Only numbers and truth values, so that no text of a student's reaches a later step."""
    outputs = {
        "score": "" if result.score is None else number(result.score),
        "max-score": number(result.max_score),
        "passed": str(passed).lower(),
        "complete": str(result.passed).lower(),
    }
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def _escape(text: str, most: int) -> str:
    text = printable(text).replace("##[", "## [")
    # The runner counts in UTF-16.
    if len(units := text.encode("utf-16-le")) > 2 * most:
        text = units[: 2 * most - 6].decode("utf-16-le", "ignore") + "..."
    return text.replace("%", "%25").replace("\n", "%0A")


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("ab") as file:
            file.write(text.encode())
