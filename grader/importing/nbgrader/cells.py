"""An nbgrader notebook's cells, as cells and tests of the model."""

import ast
import math
import re
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent
from typing import Any

from grader.importing.code import Code, Import
from grader.importing.model import (
    SOLUTION_REGION,
    Cell,
    CellKind,
    Notebook,
    Remark,
    Test,
    solution_region,
)
from grader.importing.nbgrader.config import Config
from grader.submission.magics import unwrap

_CODE_STUB = "# YOUR CODE HERE\nraise NotImplementedError()"
# The setting's class, its name's ending, and the default delimiter's.
_DELIMITERS = {
    "solution": ("ClearSolutions", "SOLUTION"),
    "test": ("ClearHiddenTests", "HIDDEN TESTS"),
    "mark_scheme": ("ClearMarkScheme", "MARK SCHEME"),
}
# Rectify reads these as marks, in any letter case.
_LIKE_A_MARK = re.compile(r"(?i)^(\s*(?:#+|<!--)\s*(?:begin|end)) (solution\s*(?:-->)?\s*)$")


def flags_of(cell: dict[str, Any]) -> dict[str, Any]:
    flags = cell["metadata"].get("nbgrader")
    return flags if isinstance(flags, dict) else {}


def language_of(notebook: dict[str, Any]) -> str:
    metadata = notebook["metadata"]
    kernel, info = (metadata.get(key) or {} for key in ("kernelspec", "language_info"))
    return str(kernel.get("language") or info.get("name") or "python")


@dataclass(frozen=True)
class _Part:
    """Lines of a cell that are all inside one region, or all outside."""

    lines: list[str]
    # The line that opens the region, if they are in one.
    opening: str | None


class NotebookReader:
    def __init__(self, path: Path, config: Config, remarks: list[Remark]) -> None:
        self._notebook = Notebook(path, [], [])
        self._config = config
        self._remarks = remarks
        self._place = ""
        self._is_python = True
        self._last_answer_is_stub = False

    def read(self, saved: dict[str, Any]) -> Notebook:
        notebook, language = self._notebook, language_of(saved)
        notebook.metadata = saved["metadata"]
        self._is_python = "python" in language.lower()
        if not self._is_python:
            self._remark(f"It is written in {language}, so all its points are graded by hand.")
        for number, cell in enumerate(saved["cells"], 1):
            self._place = str(flags_of(cell).get("grade_id") or f"cell {number}")
            self._add(cell, number)
        return notebook

    def _add(self, saved: dict[str, Any], number: int) -> None:
        flags, kind = flags_of(saved), saved.get("cell_type")
        is_graded, is_solution, is_task = (flags.get(key) for key in ("grade", "solution", "task"))
        cell = Cell(kind if kind in ("code", "raw") else "markdown", "", original=saved)
        lines = saved["source"].split("\n")
        if is_graded or is_solution or is_task or flags.get("locked"):
            cell.name = self._name(flags, number)
        points = self._points(flags) if is_graded or is_task else 0
        if is_graded and not is_solution and not is_task and cell.kind == "code":
            self._add_test(cell, lines, points)
        else:
            cell.text = self._with_regions(cell.kind, lines, is_solution=bool(is_solution))
            cell.points = points
            if is_solution and cell.kind == "code":
                # Around a written solution, `x = None` is only a scaffold.
                answers = [saved["source"], *map(dedent, SOLUTION_REGION.findall(cell.text))]
                self._last_answer_is_stub = all(map(_is_stub, answers))
            elif cell.kind == "code" and _asks_for_code(saved["source"]):
                self._last_answer_is_stub = True
            if is_task or (is_graded and not is_solution):
                cell.manual = "task"
            elif is_graded or (is_solution and cell.kind != "code"):
                cell.manual = "answer"
            elif flags.get("locked") and not is_solution and "# begin solution" not in cell.text:
                cell.access = "locked"
        if not self._is_python and cell.kind == "code":
            _as_prose(cell)
        self._notebook.cells.append(cell)

    def _add_test(self, cell: Cell, lines: list[str], points: float) -> None:
        parts = self._split(lines, "test")
        code = "\n".join(line for part in parts for line in part.lines).strip("\n")
        visible = [line for part in parts if part.opening is None for line in part.lines]
        for kind in ("solution", "mark_scheme"):
            parts = self._split(visible, kind)
            visible = [line for part in parts if part.opening is None for line in part.lines]
        text = "\n".join(visible).strip("\n")
        if self._config.is_unknown("ClearHiddenTests.begin_test_delimeter"):
            self._remark("The delimiter of hidden tests is unknown, so all of this one is hidden.")
            text = ""
        if self._is_python:
            cell.access = "locked"
            code, text = _with_capture(code), _with_capture(text)
            test = Test(cell.name, code, points, text, cell.name, is_cell=True, gives_score=True)
            test.follows_stub = self._last_answer_is_stub
            self._notebook.tests.append(test)
        else:
            cell.text, cell.manual, cell.points = text, "task", points

    def _with_regions(self, kind: CellKind, lines: list[str], *, is_solution: bool) -> str:
        """The text with every secret part in a solution region, whatever its kind."""
        pieces = []
        parts = self._split(lines, "solution")
        if is_solution and all(part.opening is None for part in parts):
            # A cell magic says how the whole cell runs, so it stays on the first line.
            start = 1 if kind == "code" and lines[0].startswith("%%") else 0
            parts = [_Part(lines[:start], None), _Part(lines[start:], "")]
        for part in parts:
            if part.opening is not None:
                indent = part.opening.removesuffix(part.opening.lstrip())
                pieces.append(solution_region(kind, _unmarked(part.lines), self._stub(), indent))
                continue
            for outer in self._split(part.lines, "test"):
                for inner in self._split(outer.lines, "mark_scheme"):
                    text = _unmarked(inner.lines)
                    is_secret = outer.opening is not None or inner.opening is not None
                    pieces += [solution_region(kind, text, [""])] if is_secret else text
        return "\n".join(pieces)

    def _split(self, lines: list[str], kind: str) -> list[_Part]:
        """Without the delimiters. A region that is left open goes on to the end of the cell."""
        section, default = _DELIMITERS[kind]
        begin = self._config.get(f"{section}.begin_{kind}_delimeter", f"BEGIN {default}")
        end = self._config.get(f"{section}.end_{kind}_delimeter", f"END {default}")
        parts = [_Part([], None)]
        for line in lines:
            is_inside = parts[-1].opening is not None
            if begin in line and not is_inside:
                parts.append(_Part([], line))
            elif end in line:
                parts += [_Part([], None)] * is_inside
            elif begin not in line:
                parts[-1].lines.append(line)
        if parts[-1].opening is not None:
            self._remark(
                f"`{begin}` has no `{end}`, so the rest of the cell is kept from students."
            )
        return parts

    def _stub(self) -> list[str]:
        stubs = self._config.get("ClearSolutions.code_stub", {"python": _CODE_STUB}, (dict, str))
        stub = stubs if isinstance(stubs, str) else stubs.get("python", _CODE_STUB)
        return str(stub).split("\n")

    def _name(self, flags: dict[str, Any], number: int) -> str:
        name = re.sub(r"\s+", "_", str(flags.get("grade_id") or f"cell-{number}"))
        if any(cell.name == name for cell in self._notebook.cells):
            self._remark(f"An earlier cell has the same id, so this one is named {name}-{number}.")
            return f"{name}-{number}"
        return name

    def _points(self, flags: dict[str, Any]) -> float:
        """The first schema allowed text, and no points at all."""
        try:
            points = float(flags.get("points") or 0)
        except (TypeError, ValueError):
            points = math.nan
        if 0 <= points < 1e6:
            return points
        self._remark(f"Its points, {flags['points']!r}, count as 0.")
        return 0

    def _remark(self, text: str) -> None:
        self._remarks.append(Remark(self._notebook.path, self._place, text))


def _asks_for_code(text: str) -> bool:
    """For a cell that is no solution cell, and so was handed out as it stands."""
    has_request = re.search(r"(?i)#.*\b(your (code|answer|solution)|todo)\b", text)
    return bool(has_request or (re.search(r"\bdef |=", text) and _is_stub(text)))


def _is_stub(answer: str) -> bool:
    """Whether it is left for students to write. nbgrader needs no solution in order to grade."""
    tree = Code.or_empty(answer).tree
    for node in ast.walk(tree):
        match node:
            case ast.Module(body) | ast.FunctionDef(body=body) if all(map(_does_nothing, body)):
                return True
            case ast.Raise(
                ast.Name("NotImplementedError") | ast.Call(ast.Name("NotImplementedError"))
            ):
                return True
            case ast.Assign(value=ast.Constant(value)) if value is ...:
                return True
            case ast.Assign(value=ast.Constant(None)) if node in tree.body:
                return True
    return False


def _does_nothing(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Constant()) | ast.Return(None | ast.Constant(None)):
            return True
    return isinstance(statement, ast.Pass)


def _unmarked(lines: list[str]) -> list[str]:
    return [_LIKE_A_MARK.sub(r"\1 the \2", line).replace("#> ", "# > ") for line in lines]


def _as_prose(cell: Cell) -> None:
    """Another language's code cannot run here, so it becomes raw text."""
    lines = (line for line in cell.text.split("\n") if not line.lstrip().startswith("#>"))
    cell.text = re.sub(
        r"(?m)^\s*# (begin|end) solution$", r"<!-- \1 solution -->", "\n".join(lines)
    )
    cell.kind = "raw"


def _with_capture(text: str) -> str:
    """A test under `%%capture NAME` as plain Python, so that later tests can read NAME."""
    name, code = unwrap(text.split("\n")).captured_as, Code.or_empty(text)
    if not name or not code.tree.body:
        return text
    imports = [statement for statement in code.tree.body if isinstance(statement, Import)]
    lines = [
        "from IPython.utils.capture import capture_output",
        *map(code.source_of, imports),
        f"with capture_output() as {name}:",
        code.without(imports).indented().strip("\n") or "    pass",
    ]
    return "\n".join(lines)
