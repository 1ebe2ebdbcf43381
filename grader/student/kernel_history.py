"""Rebuild, from a live kernel's history, a notebook that the judge can read.

Tests call the kernel's own objects. The judge reads this notebook only to see which names are
written, and to point at lines. So every statement keeps its line, and every cell the number that
Jupyter shows beside it.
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

from msgspec.structs import replace

from grader.course.notebook import marks_in, names_by_line
from grader.course.outline import first_line
from grader.results import Note, Place
from grader.runner.definition_status import DefinitionChecker, DefinitionStatus
from grader.sandbox.backends.notebook import Frame
from grader.submission.cells import GENERATED_CELL, Cell
from grader.submission.files import Unreadable
from grader.submission.parse import ParseLimit
from grader.submission.source import Source
from grader.submission.statement import Broken, Function, Parsed, Statement


@dataclass(frozen=True)
class _Compiled:
    """A statement, with the file name that its code has in the kernel's tracebacks."""

    statement: Parsed
    file: str
    # Added to a traceback's line number, it gives the line in the cell.
    offset: int


class LiveNotebook:
    def __init__(
        self, file: str, inputs: Sequence[str], namespace: dict[str, Any], asked: Collection[str]
    ) -> None:
        """`inputs[n]` is the text of the cell that ran as number `n`."""
        self.file = file
        self.notes: list[Note] = []
        self._asked = asked
        self._cells = [
            Cell("", number, text.replace("\r\n", "\n")) for number, text in enumerate(inputs)
        ]
        # By name: the statement that made its present value.
        self._live: dict[str, Parsed] = {}
        self._compiled: list[_Compiled] = []
        history: dict[str, list[Statement]] = {}
        for cell in self._cells:
            for name, statements in _source(cell.number, cell.text).bindings.items():
                history.setdefault(name, []).extend(statements)
        for name, statements in history.items():
            newest, live = statements[-1], None
            if name in namespace:
                live = self._statement_behind(namespace[name], statements)
            if live:
                self._live[name] = live
            if name in asked and newest is not live:
                self._note_not_in_effect(name, newest, live)
        # Asked names that no cell defines, such as those from `%run` or `import *`.
        self._from_elsewhere = [
            name for name in asked if name in namespace and name not in self._live
        ]

    def as_bytes(self, checker: DefinitionChecker) -> bytes:
        """A notebook with only what the asked names need, and the questions' own statements.

        If it held a statement that the judge can skip, failing tests would run a second time.
        """
        cells = [[""] * len(cell.lines) for cell in self._cells]
        own = [
            statement
            for number in sorted(set().union(*checker.cells_of_questions.values()))
            for statement in _source(number, self._cells[number].text).parsed
            if not statement.is_definition
        ]
        names = [*self._asked, *self._misplaced(checker), *(n for part in own for n in part.uses)]
        for statement in dict.fromkeys([*self._needed_by(names), *own]):
            lines, node = cells[statement.cell.number or 0], statement.node
            start, stop = first_line(node) - 1, node.end_lineno
            if isinstance(node, ast.Import | ast.ImportFrom):  # its line may import more
                lines[start] = "; ".join(filter(None, [lines[start], ast.unparse(node)]))
            else:
                lines[start:stop] = statement.cell.lines[start:stop]
        cells.append([f"{name} = {name}" for name in self._from_elsewhere])
        return json.dumps({"cells": [{"source": "\n".join(lines)} for lines in cells[1:]]}).encode()

    def work(self) -> dict[str, Parsed]:
        """What is written so far of the asked names, and the definitions that it uses."""
        found: dict[str, Parsed] = {}
        pending = list(self._asked)
        for name in pending:
            statement = None if name in found else self._live.get(name)
            if statement and (statement.is_definition or name in self._asked):
                found[name] = statement
                pending += sorted(statement.uses)
        return {name: statement for name, statement in found.items() if not statement.is_stub}

    def in_locked_cells(self) -> Iterator[Parsed]:
        """The statements behind asked names that stand in a locked cell."""
        live = (self._live[name] for name in self._asked if name in self._live)
        return (part for part in live if ("locked cell", "") in marks_in(part.cell.lines).values())

    def locate(self, frame: Frame) -> Frame:
        """Turn a frame of the kernel's traceback into one of this notebook."""
        for compiled in self._compiled:
            node, line = compiled.statement.node, frame[1] + compiled.offset
            if compiled.file == frame[0] and first_line(node) <= line <= (node.end_lineno or 0):
                return Cell(self.file, compiled.statement.cell.number, "").label, line
        return frame

    def shown(self, places: list[Place]) -> list[Place]:
        """Places in this notebook as the student knows them, such as `cell [7], line 3`."""
        return [
            _shown(replace(place, code=self._cells[place.cell].place(place.line).code))
            if place.cell
            else _shown(place)
            for place in places
            if (place.cell or 0) < len(self._cells)
        ]

    def _needed_by(self, names: list[str]) -> list[Parsed]:
        needed: dict[str, Parsed] = {}
        for name in names:
            if name not in needed and (statement := self._live.get(name)):
                needed[name] = statement
                names += sorted(statement.uses)
        return list(needed.values())

    def _misplaced(self, checker: DefinitionChecker) -> Iterator[str]:
        """The names of definitions that misspell an asked name, or hold it nested inside."""
        source = Source(self.file, self._cells, list(dict.fromkeys(self._live.values())))
        for name in self._asked:
            if checker.status(source, name) is DefinitionStatus.WRITTEN:
                continue
            if misspelt := checker.misspelling(source, name):
                yield misspelt
            if name not in self._live:
                yield from (outer for outer, live in self._live.items() if _defines(live, name))

    def _statement_behind(self, value: Any, statements: list[Statement]) -> Parsed | None:
        """The newest statement that can have made the value. Newer ones may have failed to run."""
        codes = list(_codes_of(value))
        for statement in reversed(statements):
            if not isinstance(statement, Parsed):
                continue
            if compiled := next(filter(None, (_match(statement, code) for code in codes)), None):
                self._compiled.append(compiled)
                return statement
            if not _is_known_by_its_code(statement):
                return statement
        return None

    def _note_not_in_effect(self, name: str, newest: Statement, live: Parsed | None) -> None:
        if isinstance(newest, Broken):
            text = f"The newest `{name}` has a syntax error: {newest.message}."
        elif live:
            text = f"The newest `{name}` did not take effect. Run its cell again."
        else:
            return
        older = f" The older one of cell [{live.cell.number}] was tested." if live else ""
        self.notes.append(Note(text + older, _shown(newest.place)))


def cells_of_question(inputs: Sequence[str], name: str) -> list[int]:
    """The named cell as it last ran, and the cells that ran last before a check, up to another's.

    A kernel does not know where a cell stands, so those are taken for the student's own below it.
    """
    marks = [{*names_by_line(text.split("\n")).values()} for text in inputs]
    named = [number for number, found in enumerate(marks) if name in found][-1:]
    below: list[int] = []
    for number in range(named[0] + 1 if named else 1, len(inputs)):
        if marks[number] and named:
            break
        if marks[number]:
            below = []
        elif not inputs[number].lstrip().startswith(GENERATED_CELL):
            below = [*below, number] if below[-1:] == [number - 1] else [number]
    return [*named, *below]


def _shown(place: Place) -> Place:
    return replace(place, file=f"cell [{place.cell}]", cell=None)


@lru_cache(maxsize=4096)  # every check reads the whole history, which only grows
def _source(number: int | None, text: str) -> Source:
    with suppress(Unreadable):
        return Source.parse("", [Cell("", number, text)], ParseLimit())
    return Source("")


def _defines(statement: Parsed, function: str) -> bool:
    nodes = ast.walk(statement.node)
    return any(isinstance(node, Function) and node.name == function for node in nodes)


def _is_known_by_its_code(statement: Parsed) -> bool:
    """Whether the value that it makes holds its code. A decorator may return anything."""
    match statement.node:
        case ast.FunctionDef(decorator_list=[]) | ast.AsyncFunctionDef(decorator_list=[]):
            return True
        case ast.ClassDef(body=body):
            return any(isinstance(node, Function) and not node.decorator_list for node in body)
    return False


def _codes_of(value: Any) -> Iterator[CodeType]:
    """The code of a function, or of a class's methods."""
    for member in vars(value).values() if isinstance(value, type) else [value]:
        with suppress(Exception):  # the student's objects may do anything when looked at
            if callable(member) and isinstance(function := inspect.unwrap(member), FunctionType):
                yield function.__code__


def _match(statement: Parsed, code: CodeType) -> _Compiled | None:
    """Find the code in the statement by its text, or under `%%time`, which keeps none, by name."""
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
            return _Compiled(statement, code.co_filename, start - code.co_firstlineno)
    return None
