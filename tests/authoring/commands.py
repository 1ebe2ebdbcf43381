"""Runs the author's commands, in this process to save its start-up."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from textwrap import dedent
from unittest import mock

import pytest

from grader.cli import main


def grader(*arguments, status=0):
    """What the command printed."""
    output = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    with (
        mock.patch.object(sys, "argv", ["grader", *map(str, arguments)]),
        redirect_stdout(output),
        redirect_stderr(output),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    printed = output.buffer.getvalue().decode()
    assert ended.value.code == status, printed
    return printed


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text).lstrip("\n"), encoding="utf-8")


def substitute(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def contents(folder):
    found = (
        path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts
    )
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}
