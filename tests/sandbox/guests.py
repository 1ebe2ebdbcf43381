"""Shorthand for running a few lines in a fresh guest, without a course."""

import ast
import marshal
from contextlib import closing
from textwrap import dedent

import msgspec

from grader.limits import Limits
from grader.sandbox.backends.choose import open_backend
from grader.sandbox.client import FolderContents
from grader.sandbox.protocol import Call, Load, Settings, Step
from grader.sandbox.watchdog import TimeLimit
from grader.values.serialize import encode

LIMITS = Limits(memory_mb=400)
_RUNNER = """
import os, sys, time
from pathlib import Path
def run(source):
    exec(source, globals())
    return repr(result)
"""


def open_sandbox(*libraries):
    return closing(open_backend(Settings([*libraries], LIMITS), confined=True))


def ask_guest(guest, source, seconds=30):
    step = Step("work", "work", marshal.dumps(compile(_RUNNER, "work.py", "exec")))
    guest.ask(Load([step], "work"), TimeLimit(30))
    return guest.ask(Call("run", [encode([[dedent(source)], []])]), TimeLimit(seconds))[0]


def ask(backend, source, seconds=30):
    with closing(backend.start_guest(FolderContents())) as guest:
        return ask_guest(guest, source, seconds)


def run(backend, source, seconds=30):
    """The `result` that the source leaves."""
    return result_of(ask(backend, source, seconds))


def result_of(answer):
    assert not answer.raised, answer.raised
    return ast.literal_eval(msgspec.json.decode(answer.value))
