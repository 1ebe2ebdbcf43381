"""An exercise that is written as a notebook: its cells, their marks, and what is handed out."""

import ast
import json
import re
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import pairwise

from msgspec import Struct

from grader.course.outline import GIVEN_FILE, Outline, RequiredName, member
from grader.course.stub import NOT_WRITTEN, YOUR_CODE, Stub, joined
from grader.errors import GraderError
from grader.submission.cells import Cell, SavedCell, saved_cells
from grader.submission.files import Unreadable
from grader.submission.imports import reached_from
from grader.submission.parse import ParseLimit, Split, split
from grader.submission.source import Source
from grader.submission.statement import Broken, Function, Parsed, Statement, is_import

YOUR_ANSWER = "*Write your answer here.*"
_MARK = re.compile(
    r"(?:#|<!--) *(?:(given cell|locked cell|private cell|may fail)"
    r"|(cell|answer|task): *(\S+?)) *(?:-->)? *"
)
# What an author may have meant as a mark that keeps prose from students.
_LIKE_A_MARK = re.compile(r"<!--\s*(?:private\s+cell|answer\s*:?\s*(\S+?))\s*-->", re.IGNORECASE)
_REGION = re.compile(r"(\s*)(?:#+|<!--)\s*(begin|end)\ssolution\s*(?:-->)?\s*", re.IGNORECASE)
_IN_PLACE = re.compile(r"(\s*)#>(?: (.*))?")
_SETTING = re.compile(r"[%!](matplotlib|pylab|load_ext|reload_ext|autoreload|config|pip)\b")
_HEADING = re.compile(r"^#+ +(.+)", re.MULTILINE)
_FUNCTION = re.compile(r"\s*(async\s+)?def\s")


class Question(Struct, frozen=True):
    """A question that is graded by hand. Its prompt is Markdown."""

    name: str
    prompt: str
    model_answer: str
    is_code: bool


class Region(Struct, frozen=True):
    """Lines `start` to `stop - 1` of a cell, counted from 0: a solution between its two marks."""

    start: int
    stop: int
    indent: str


def marks_in(lines: list[str]) -> dict[int, tuple[str, str]]:
    """The kind and the name of each mark at the top of a cell, by the index of its line."""
    marks = {}
    for index, line in enumerate(lines):
        if mark := _MARK.fullmatch(" ".join(line.split()) if line[:1] in "#<" else line):
            marks[index] = mark[1] or mark[2], mark[3] or ""
        elif line.strip() and not line.startswith("%%"):
            break
    return marks


def names_by_line(lines: list[str]) -> dict[int, str]:
    """The names in a cell's marks wherever they stand, as in merged cells, by line number."""
    marks = ((number, _MARK.fullmatch(line)) for number, line in enumerate(lines, 1))
    return {number: mark[3] for number, mark in marks if mark and mark[3]}


def _is_gap(node: ast.AST) -> bool:
    match node:
        case ast.Assign(value=ast.Constant(value)) | ast.Return(ast.Constant(value)):
            return value is ...
    return False


class AuthorsCell:
    def __init__(self, file: str, number: int, saved: SavedCell) -> None:
        self.saved = saved
        self.cell = Cell(file, number, saved.text)
        self.is_code = saved.cell_type == "code"
        self._mark_lines = marks_in(self.cell.lines)
        self.marks = dict(self._mark_lines.values())
        self.names = [self.marks[kind] for kind in ("cell", "answer", "task") if kind in self.marks]
        self.is_private = "private cell" in self.marks
        self.is_locked = "locked cell" in self.marks
        self.is_given = self.is_locked or "given cell" in self.marks
        self.regions = list(self._find_regions())
        if self.is_locked and (self.regions or "cell" not in self.marks):
            raise self._fault(0, "a locked cell needs a line `# cell: NAME`, and has no solution")

    @property
    def may_fail(self) -> bool:
        """Whether the reference goes on after an error here, which may be part of the lesson."""
        return "may fail" in self.marks or (self.is_given and not self.regions)

    @cached_property
    def split(self) -> Split:
        return split(self.cell, ParseLimit())

    @cached_property
    def restored(self) -> list[Statement]:
        """Its code, to run in place of a student's copy. Reports point at none of its lines."""
        return split(Cell(GIVEN_FILE, self.cell.number, self.unmarked), ParseLimit()).statements

    @property
    def broken(self) -> Broken | None:
        return next((part for part in self.split.statements if isinstance(part, Broken)), None)

    @property
    def python(self) -> str:
        """Its code, line for line, with plain Python in place of magics."""
        return "" if self.broken else "\n".join(self.split.lines)

    @property
    def name_marks(self) -> list[str]:
        return [f"{kind}: {name}" for kind, name in self.marks.items() if name]

    def stray_marks(self, questions: Collection[str]) -> list[int]:
        """The lines of prose that look like a mark for a secret, but are not read as one."""
        found = () if self.is_code or self.is_private else map(_LIKE_A_MARK.search, self.cell.lines)
        return [
            index + 1
            for index, mark in enumerate(found)
            if mark and index not in self._mark_lines and mark[1] in (None, *questions)
        ]

    def is_solution(self, line: int) -> bool:
        if self.regions:
            return any(region.start < line <= region.stop for region in self.regions)
        return not self.is_given

    def binds(self, names: Collection[str]) -> bool:
        return any(not part.binds.isdisjoint(names) for part in self.split.statements)

    @property
    def unmarked(self) -> str:
        return self._joined(self.cell.lines)

    @cached_property
    def handed_out(self) -> str:
        return self.stub()

    def stub(self, body: str = NOT_WRITTEN, value: str = "...") -> str:
        """What students get of it, without the marks. See `Stub` for the arguments."""
        lines = self.cell.lines.copy()
        if self.is_private:
            return ""
        for region in reversed(self.regions):
            lines[region.start : region.stop] = self._in_place_of(region, body, value)
        if self.regions or self.is_given:
            return self._joined(lines)
        if not self.is_code:
            return YOUR_ANSWER if "answer" in self.marks else self.unmarked
        pieces = Stub(self.python, body=body, value=value).pieces
        parts = [*filter(_SETTING.match, lines), joined(pieces)]
        return "\n".join(filter(None, parts)) or (YOUR_CODE if self.split.statements else "")

    def _in_place_of(self, region: Region, body: str, value: str) -> list[str]:
        inside = self.cell.lines[region.start + 1 : region.stop - 1]
        if not self.is_code:
            return [YOUR_ANSWER] if "answer" in self.marks else []
        if written := [found for found in map(_IN_PLACE.fullmatch, inside) if found]:
            return [found[1] + found[2] for found in written if found[2] is not None]
        return [
            region.indent + YOUR_CODE,
            region.indent + (body if self._is_in_function(region) else value),
        ]

    def _is_in_function(self, region: Region) -> bool:
        margin = len(region.indent)
        for line in reversed(self.cell.lines[: region.start]):
            code = line.lstrip()
            if code[:1] not in ("", "#", ")") and len(line) - len(code) < margin:
                if _FUNCTION.match(line):
                    return True
                margin = len(line) - len(code)
        return False

    def _find_regions(self) -> Iterator[Region]:
        start, lines = None, self.cell.lines
        for index, mark in enumerate(map(_REGION.fullmatch, lines)):
            if mark and (mark[2].lower() == "begin") != (start is None):
                raise self._fault(index, "`begin solution` and `end solution` must take turns")
            if mark and start is None:
                start = index
            elif mark and start is not None:
                # The code's own indent counts, since an editor may put comments at the margin.
                code = (line for line in lines[start:index] if line.strip()[:1] not in ("", "#"))
                first = next(code, lines[start])
                yield Region(start, index + 1, first.removesuffix(first.lstrip()))
                start = None
        if start is not None:
            raise self._fault(start, "this solution needs a line `end solution`")

    def _joined(self, lines: list[str]) -> str:
        kept = (line for index, line in enumerate(lines) if index not in self._mark_lines)
        return "\n".join(kept).strip("\n")

    def _fault(self, index: int, problem: str) -> GraderError:
        return GraderError(f"{self.cell.place(index + 1)}: {problem}.")


class AuthorsNotebook:
    def __init__(self, file: str, content: bytes) -> None:
        self.file = file
        try:
            saved = saved_cells(file, content)
        except Unreadable as fault:
            raise GraderError(str(fault)) from None
        self.cells = [AuthorsCell(file, number, cell) for number, cell in enumerate(saved, 1)]
        self.handed_out = [cell for cell in self.cells if not cell.is_private]
        self.code = [cell for cell in self.cells if cell.is_code]
        # The cell of each name. An answer may take several cells, of which this is the last.
        self.named = {name: cell for cell in self.handed_out for name in cell.names}
        for cell in self.handed_out:
            if (name := cell.marks.get("cell")) and self.named[name] is not cell:
                raise GraderError(f"{cell.cell.place(1)}: a later cell is also named `{name}`.")

    @cached_property
    def questions(self) -> list[Question]:
        parts: dict[str, list[AuthorsCell]] = {}
        prompts: dict[str, str] = {}
        for above, cell in pairwise([None, *self.handed_out]):
            if cell and (name := cell.marks.get("answer") or cell.marks.get("task")):
                parts.setdefault(name, []).append(cell)
                asking = cell if "task" in cell.marks else above
                prompts.setdefault(name, asking.handed_out if asking and not asking.is_code else "")
        return [
            Question(
                name, prompts[name], *as_one([(cell.is_code, _model(cell)) for cell in parts[name]])
            )
            for name in parts
        ]

    @cached_property
    def stub_source(self) -> Source:
        cells = [
            Cell(self.file, cell.cell.number, cell.handed_out)
            for cell in self.code
            if not cell.is_private
        ]
        return Source.parse(self.file, cells, ParseLimit())

    @cached_property
    def gaps(self) -> dict[int | None, set[str]]:
        """The names that students get as stubs, by the number of their cell."""
        names: dict[int | None, set[str]] = {}
        for part in self.stub_source.parsed:
            if part.is_stub:
                names.setdefault(part.cell.number, set()).update(part.binds)
        return names

    @cached_property
    def scaffolds(self) -> dict[str, str]:
        """The name of each handed-out function that has `...` for a value, by its syntax tree."""
        nodes = (part.node for part in self.stub_source.parsed)
        return {
            ast.dump(node): node.name
            for node in nodes
            if isinstance(node, Function) and any(map(_is_gap, ast.walk(node)))
        }

    @cached_property
    def outline(self) -> Outline:
        """Every top-level name counts as asked for, since a student may change a given one."""
        imports = [part for part in self.stub_source.parsed if is_import(part)]
        imported = {
            name: RequiredName(name, "value", 1) for part in imports for name in part.binds - {"*"}
        }
        members: dict[str, RequiredName] = {}
        for statement in (part for cell in self.code for part in cell.split.statements):
            if isinstance(statement, Parsed):
                for found in _names_in(statement):
                    earlier = members.get(found.name)
                    is_value = earlier and earlier.kind != found.kind
                    if found.name not in imported or statement.is_definition:
                        members[found.name] = (
                            RequiredName(found.name, "value", 1) if is_value else found
                        )
        prose = "\n\n".join(cell.handed_out for cell in self.handed_out if not cell.is_code)
        title = _HEADING.search(prose)
        return Outline(
            lesson=f"{title[1].strip('*_ ') if title else ''}\n{prose}",
            members=members,
            given="\n".join(dict.fromkeys(ast.unparse(part.node) for part in imports)),
            given_members={name: found for name, found in imported.items() if name not in members},
        )

    def as_module(self, importer: str) -> str:
        """The solution as a module, with only the names in the importing code and what they use."""
        cells = (cell.split.statements for cell in self.code)
        parsed = [part for statements in cells for part in statements if isinstance(part, Parsed)]
        words = set(re.findall(r"\w+", importer))
        needed = set(reached_from((part for part in parsed if part.binds & words), parsed))
        return "\n".join(ast.unparse(part.node) for part in parsed if part in needed)

    def for_checking(self, tested: set[str], checked: list[str]) -> str:
        """What `grader check` needs of it: the handed-out cells, and the names that it tests.

        `checked` are the cells that public tests look at, which get a check cell.
        """
        cells = []
        for cell in self.handed_out:
            marks = [*cell.name_marks, "locked cell" if cell.is_locked else "given cell"]
            source = "".join(f"# {mark}\n" for mark in marks) + cell.handed_out
            cells.append({"cell_type": cell.saved.cell_type, "id": cell.saved.id, "source": source})
        members = (found for name, found in self.outline.members.items() if name in tested)
        cells.append({"source": "\n".join(["# private cell", *map(_declaration, members)])})
        return json.dumps({"cells": cells, "checked": checked})


def as_one(cells: list[tuple[bool, str]]) -> tuple[str, bool]:
    """Texts, each after whether it is code, as one. It is Markdown unless all of them are code."""
    is_code = all(is_code for is_code, _ in cells)
    texts = (
        f"````python\n{text}\n````" if is_fenced and not is_code else text
        for is_fenced, text in cells
        if text.strip()
    )
    return "\n\n".join(texts), is_code


def _model(cell: AuthorsCell) -> str:
    lines = cell.unmarked.split("\n")
    if not cell.is_code and (cell.regions or "task" in cell.marks):
        lines = [line for part in cell.regions for line in cell.cell.lines[part.start : part.stop]]
    return "\n".join(
        line for line in lines if not (_REGION.fullmatch(line) or _IN_PLACE.fullmatch(line))
    )


def _names_in(statement: Parsed) -> Iterator[RequiredName]:
    defined = member(statement.node)
    for name in sorted(statement.binds | statement.declared_global):
        if defined and defined.name == name:
            yield defined
        elif name[0] not in "_*":
            yield RequiredName(name, "value", statement.node.lineno)


def _declaration(found: RequiredName) -> str:
    if found.kind == "function":
        return f"{'async ' * found.is_async}def {found.signature}: ..."
    return f"class {found.name}: ..." if found.kind == "class" else f"{found.name} = ..."
