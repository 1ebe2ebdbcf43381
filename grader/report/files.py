"""Writes reports to disk."""

import json
import os
import re
from pathlib import Path

import msgspec

from grader.results import Result

# A quote inside a JSON string is escaped, so this matches our own keys and no user's text.
_WHOLE_SCORE = re.compile(rb'(score": -?\d+)\.0\b')


def page_bytes(text: str) -> bytes:
    """UTF-8, even of a lone surrogate."""
    return text.encode(errors="backslashreplace")


def write_atomically(path: Path, data: bytes | str) -> None:
    """After a kill or a full disk, `path` holds either all of `data` or what it held before."""
    if isinstance(data, str):
        data = page_bytes(data)
    # Not from tempfile, whose files only their owner may read.
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def result_json(result: Result) -> bytes:
    try:
        compact = msgspec.json.encode(result)
    except UnicodeEncodeError:  # a lone surrogate, as in a file name that is not UTF-8
        text = json.dumps(msgspec.to_builtins(result), ensure_ascii=False)
        compact = text.encode(errors="replace")
    return _WHOLE_SCORE.sub(rb"\1", msgspec.json.format(compact, indent=0)) + b"\n"


def student_files(result: Result) -> dict[str, bytes]:
    """By name, in the order to write them: where result.json exists, both are complete."""
    from grader.report.html import render_report  # Jinja is slow to import

    return {"report.html": page_bytes(render_report(result)), "result.json": result_json(result)}


def write_student_files(result: Result, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in student_files(result).items():
        write_atomically(folder / name, data)
