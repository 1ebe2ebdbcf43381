"""A result for GitHub Actions: annotations on the student's lines, a summary, and outputs."""

import json
import os
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from grader.limits import MB
from grader.report import wording
from grader.report.ci_status import failures, headline
from grader.report.plain_text import explain, name_of
from grader.report.wording import main_place, number
from grader.results import ExerciseResult, Place, Result
from grader.text import printable

_MESSAGE_CHARACTERS = 4096
_PROPERTY_CHARACTERS = 255
_PROPERTY_ESCAPES = str.maketrans({":": "%3A", ",": "%2C"})
_SUMMARY_BYTES = MB
# Of each severity, in one step. GitHub drops the rest without a word.
_MOST_ANNOTATIONS = 10
_SOURCE_KEY = re.compile(rb'\s*"source"\s*:')
Files = Mapping[str, bytes]


def is_running() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


@contextmanager
def commands_stopped() -> Iterator[None]:
    """Make GitHub ignore workflow commands in what is printed meanwhile.

    After an exception they stay ignored, since its message may quote a student.
    """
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
    """Set the step's outputs. None holds text, so nothing of a student's reaches a later step."""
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


def annotations(result: Result, files: Files, *, require_all: bool) -> list[str]:
    """Commands that annotate the student's lines. `files` are by their paths in the checkout."""
    errors = list(_errors(result, files, require_all))
    notes = [*result.notes, *(note for exercise in result.exercises for note in exercise.notes)]
    warnings = list(
        dict.fromkeys(command("warning", note.text, **_at(note.place, files)) for note in notes)
    )
    left_out = len(errors[_MOST_ANNOTATIONS:]) + len(warnings[_MOST_ANNOTATIONS:])
    more = f" The job summary has {left_out} more." if left_out else ""
    score = command("notice", f"{headline(result)}.{more}", title="Score")
    return [*errors[:_MOST_ANNOTATIONS], *warnings[:_MOST_ANNOTATIONS], score]


def _errors(result: Result, files: Files, require_all: bool) -> Iterator[str]:
    if result.score is None:
        yield command("error", wording.GRADER_ERROR, title="Grader error")
    if result.problem:
        yield command("error", result.problem, title=wording.UNREADABLE)
        return
    for exercise in result.exercises:
        yield from _exercise(exercise, files, require_all)


def _exercise(exercise: ExerciseResult, files: Files, require_all: bool) -> Iterator[str]:
    whole_file = {"file": exercise.file} if exercise.file and exercise.file in files else {}
    for finding in exercise.findings:
        where = _at(main_place(finding), files) or whole_file
        title = ": ".join(filter(None, [exercise.title, finding.function]))
        yield command("error", explain(finding, figure=False), **where, title=title)
    if not exercise.findings and (failing := failures(exercise, require_all=require_all)):
        lines = (f"{name_of(test)} ({wording.OUTCOMES[test.outcome]})" for test in failing)
        yield command("error", "\n".join(lines), **whole_file, title=exercise.title)


def _at(place: Place | None, files: Files) -> dict[str, str | int]:
    if place is None or place.file not in files:
        return {}
    line = place.line if place.cell is None else _line_in_notebook(files[place.file], place)
    return {"file": place.file, "line": line} if line else {"file": place.file}


def _line_in_notebook(notebook: bytes, place: Place) -> int | None:
    """The place's line in the notebook's JSON, or None unless that is laid out as Jupyter does."""
    lines = notebook.splitlines()
    starts = [index for index, line in enumerate(lines) if _SOURCE_KEY.match(line)]
    try:
        index = starts[(place.cell or 1) - 1] + place.line
        saved = json.loads(lines[index].rstrip(b", "))
    except (IndexError, ValueError, RecursionError):
        return None
    return index + 1 if isinstance(saved, str) and place.code.strip()[:20] in saved else None
