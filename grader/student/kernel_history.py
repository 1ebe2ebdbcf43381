"""The live kernel as a notebook that the judge can read.

Of all the code that has run, it keeps the statement behind each name that exists now. Every
line keeps its number, and every cell the number that the notebook shows beside it.
"""

import ast
import inspect
import json
import linecache
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from grader.course.outline import first_line
from grader.results import Note, Place
from grader.sandbox.backends.notebook import Frame
from grader.submission.cells import Cell
from grader.submission.files import Unreadable
from grader.submission.parse import ParseLimit
from grader.submission.source import Source
from grader.submission.statement import Broken, Function, Parsed, Statement


@dataclass(frozen=True)
class _Origin:
    """Where the kernel thinks that a statement stands."""

    statement: Parsed
    file: str
    shift: int


class LiveNotebook:
    def __init__(
        self, file: str, inputs: Sequence[str], namespace: dict[str, Any], asked: Collection[str]
    ) -> None:
        """`inputs[n]` is the text of the cell that ran as number `n`."""
        self.file = file
        self.notes: list[Note] = []
        self._asked = asked
        self._kept: dict[str, Parsed] = {}
        self._origins: list[_Origin] = []
        self._cells = len(inputs) - 1
        history: dict[str, list[Statement]] = {}
        for number, text in enumerate(inputs):
            for name, statements in _bindings(number, text).items():
                history.setdefault(name, []).extend(statements)
        for name, statements in history.items():
            newest, live = statements[-1], None
            if name in namespace:
                live = self._statement_behind(namespace[name], statements)
            if live:
                self._kept[name] = live
            if name in asked and newest is not live:
                self._note_overtaken(name, newest, live)
        # Asked-for names that no cell defines, such as those from `%run` or `import *`.
        self._unexplained = [it for it in asked if it in namespace and it not in self._kept]

    def as_bytes(self) -> bytes:
        cells: list[list[str]] = [[] for _ in range(self._cells)]
        for statement in self._kept.values():
            lines = cells[(statement.cell.number or 1) - 1]
            start, stop = first_line(statement.node) - 1, statement.node.end_lineno or 0
            lines += [""] * (stop - len(lines))
            lines[start:stop] = statement.cell.lines[start:stop]
        cells.append([f"{name} = {name}" for name in self._unexplained])
        return json.dumps({"cells": [{"source": "\n".join(it)} for it in cells]}).encode()

    def work(self) -> dict[str, Parsed]:
        """What is written so far of the names asked for, and the definitions that it uses."""
        found: dict[str, Parsed] = {}
        pending = list(self._asked)
        for name in pending:
            statement = None if name in found else self._kept.get(name)
            if statement and (statement.is_definition or name in self._asked):
                found[name] = statement
                pending += sorted(statement.uses)
        return {name: it for name, it in found.items() if not it.is_stub}

    def locate(self, frame: Frame) -> Frame:
        for origin in self._origins:
            node, line = origin.statement.node, frame[1] + origin.shift
            if origin.file == frame[0] and first_line(node) <= line <= (node.end_lineno or 0):
                return Cell(self.file, origin.statement.cell.number, "").label, line
        return frame

    def shown(self, places: list[Place]) -> list[Place]:
        return [_shown(place) for place in places if (place.cell or 0) <= self._cells]

    def _statement_behind(self, value: Any, statements: list[Statement]) -> Parsed | None:
        """The newest statement that can have made the value. Newer ones may have failed to run."""
        newest_first = [it for it in reversed(statements) if isinstance(it, Parsed)]
        codes = list(_codes_of(value))
        for statement in newest_first:
            if origin := next(filter(None, (_origin(statement, code) for code in codes)), None):
                self._origins.append(origin)
                return statement
            if not _would_leave_code(statement):
                return statement
        return None

    def _note_overtaken(self, name: str, newest: Statement, live: Parsed | None) -> None:
        if isinstance(newest, Broken):
            text = f"The newest `{name}` has a syntax error: {newest.message}."
        elif live:
            text = f"The newest `{name}` did not take effect. Run its cell again."
        else:
            return
        older = f" The older one of cell [{live.cell.number}] was tested." if live else ""
        self.notes.append(Note(text + older, _shown(newest.place)))


def _shown(place: Place) -> Place:
    return Place(f"cell [{place.cell}]", place.line, code=place.code)


@lru_cache(maxsize=4096)
def _bindings(number: int, text: str) -> dict[str, list[Statement]]:
    cell = Cell("", number, text.replace("\r\n", "\n"))
    with suppress(Unreadable):
        return Source.parse("", [cell], ParseLimit()).bindings
    return {}


def _would_leave_code(statement: Parsed) -> bool:
    """Whether what it defines could be recognised by its code."""
    match statement.node:
        case ast.FunctionDef(decorator_list=[]) | ast.AsyncFunctionDef(decorator_list=[]):
            return True
        case ast.ClassDef(body=body):
            return any(isinstance(it, Function) and not it.decorator_list for it in body)
    return False


def _codes_of(value: Any) -> Iterator[CodeType]:
    """The code of a function, or of a class's methods."""
    for member in vars(value).values() if isinstance(value, type) else [value]:
        with suppress(Exception):  # the student's objects may do anything when looked at
            if callable(member) and isinstance(function := inspect.unwrap(member), FunctionType):
                yield function.__code__


def _origin(statement: Parsed, code: CodeType) -> _Origin | None:
    """If the statement holds that code. `%%time` keeps no text, so there the name must do."""
    lines = statement.cell.lines
    known = linecache.getlines(code.co_filename)
    if not known and not (code.co_filename.startswith("<timed") and "%time" in statement.cell.text):
        return None
    for node in ast.walk(statement.node):
        if isinstance(node, Function) and node.name == code.co_name:
            start = first_line(node)
        elif isinstance(node, ast.Lambda) and code.co_name == "<lambda>":
            start = node.lineno
        else:
            continue
        pairs = zip(
            lines[start - 1 : node.end_lineno], known[code.co_firstlineno - 1 :], strict=False
        )
        if all(
            ours.strip() == theirs.strip() or "get_ipython()" in theirs for ours, theirs in pairs
        ):
            return _Origin(statement, code.co_filename, start - code.co_firstlineno)
    return None
