"""Split a cell into top-level statements, so that a syntax error costs only the one that has it.

Python's own parser decides everything. A line counts as a magic only once the parser has
rejected it, so strings and continued lines are never mistaken for one.
"""

import ast
import re
import warnings
from bisect import bisect_left, bisect_right
from functools import cached_property

from msgspec import Struct

from grader import limits
from grader.results import Note
from grader.submission import magics
from grader.submission.cells import CONFLICT_MARKER, Cell
from grader.submission.files import Unreadable
from grader.submission.statement import Broken, Parsed, Statement

_STATEMENT_START = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#)\]}]")
# Also a definition whose `def` is misspelt or missing.
_DEFINITION = re.compile(
    r"(?:async\s+)?(?:def|class)\s+(\w+)"
    r"|(?!(?:if|while|for|with)\b)(?:\w++\s++)?(\w++)\(.*\)\s*:\s*$"
)
_ASSIGNMENT = re.compile(r"(\w++)\s*=(?!=)")
_RETURN = re.compile(r"^\s*+return\b", re.MULTILINE)
_LEFT_OPEN = re.compile(r"never closed|unterminated triple|unexpected EOF")
# How far to look ahead, so that each error does not have the whole rest parsed again.
_WINDOW_LINES = 40
_HEADING = re.compile(r"([ \t]+)(?:async\s+)?def\s+(\w+)")
# Neither blank, nor a comment, nor the end of a bracket.
_CODE = re.compile(r"([ \t]*+)[^\s#)\]}]")
_GRADERS_METHODS = {
    "grader": ("check", "hint", "check_all", "export", "to_pdf", "run_plugin", "add_plugin_files"),
    "ok": ("grade", "auth", "submit", "backup"),
}


class ParseLimit:
    """How much more parsing one submission may cause."""

    def __init__(self) -> None:
        self._left = limits.PARSED_CHARACTERS

    def spend(self, cell: Cell, characters: int) -> None:
        self._left -= characters
        if self._left < 0:
            raise Unreadable(f"{cell.file}: too much code, or too many syntax errors, to read.")


class Split(Struct):
    statements: list[Statement] = []
    magics: list[Note] = []
    # The variable of the cell's `%%capture`.
    captured_as: str = ""
    # The cell's lines, with plain Python in place of magics.
    lines: list[str] = []


def split(cell: Cell, parse_limit: ParseLimit) -> Split:
    is_notebook = cell.number is not None
    unwrapped = magics.unwrap(cell.lines) if is_notebook else magics.Unwrapped(cell.lines)
    if unwrapped.writes_file:
        unwrapped.lines = [
            magics.as_ipython_runs_it(cell.text[cell.text.index(f"%%{unwrapped.magic}") :])
        ]
    elif unwrapped.magic:
        return Split(magics=[Note(f"%%{unwrapped.magic}", cell.place(1))])
    with warnings.catch_warnings(action="ignore"):
        found = _Splitter(cell, unwrapped.lines, parse_limit).run()
    found.captured_as = unwrapped.captured_as
    return found


class _Splitter:
    """Positions are indexes into the cell's lines; `start` is included and `stop` is not."""

    def __init__(self, cell: Cell, lines: list[str], parse_limit: ParseLimit) -> None:
        self._cell = cell
        self._parse_limit = parse_limit
        self._lines = magics.as_typed(lines)
        self._found = Split(lines=self._lines)
        self._cut_out: list[Broken] = []

    @cached_property
    def _starts(self) -> list[int]:
        """Where a top-level statement may start, and the end."""
        found = (n for n, line in enumerate(self._lines) if n == 0 or _STATEMENT_START.match(line))
        return [*found, len(self._lines)]

    def run(self) -> Split:
        end = len(self._lines)
        start = 0
        if end > _WINDOW_LINES and isinstance(nodes := self._parse(0, self._lines), list):
            self._keep(nodes)
            start = end
        while start < end:
            ahead = self._starts[bisect_left(self._starts, min(start + _WINDOW_LINES, end))]
            stop = self._take_longest(start, ahead)
            if stop == start:
                stop = self._starts[bisect_right(self._starts, start)]
                error = self._take(start, stop)
                if error and (longer := self._take_long_statement(start, error)) > start:
                    stop = longer
                elif error and self._cut_out_method(start, stop, error):
                    stop = self._back_to_decorators(start)
                elif error:
                    self._give_up(start, stop, error)
            start = stop
        self._found.statements += self._cut_out
        return self._found

    def _take_longest(self, start: int, stop: int) -> int:
        """Keep the longest run of statements that parses, and say where it ends."""
        while stop > start and (error := self._take(start, stop)):
            stop = self._starts[bisect_right(self._starts, _index(error)) - 1]
        return stop

    def _take_long_statement(self, start: int, error: SyntaxError) -> int:
        may_go_on = _LEFT_OPEN.search(error.msg) or self._lines[start].startswith("@")
        return self._take_longest(start, len(self._lines)) if may_go_on else start

    def _take(self, start: int, stop: int) -> SyntaxError | None:
        """Keep these lines if they parse. Otherwise return the syntax error."""
        while isinstance(nodes := self._parse(start, self._lines[start:stop]), SyntaxError):
            if not self._replace_magic(_index(nodes)):
                return nodes
        self._keep(nodes)
        return None

    def _parse(self, start: int, lines: list[str]) -> list[ast.stmt] | SyntaxError:
        text, stop = "\n".join(lines), start + len(lines)
        self._parse_limit.spend(self._cell, len(text) + start // 10)
        try:
            return ast.parse("\n" * start + text).body
        except SyntaxError as error:
            error.lineno = min(max(error.lineno or stop, start + 1), stop)
            return error
        except (RecursionError, MemoryError, ValueError):
            return SyntaxError("this code nests too deeply", ("", stop, 0, ""))

    def _keep(self, nodes: list[ast.stmt]) -> None:
        for node in nodes:
            if isinstance(node, ast.Return):
                self._break_last_definition(node.lineno, "'return' outside function")
            elif call := magics.magic_call(node):
                self._keep_magic(node, *call)
            elif not _is_for_a_grader(node):
                self._found.statements += Parsed.each(self._cell, node)

    def _keep_magic(self, node: ast.stmt, method: str, texts: list[str]) -> None:
        if (python := magics.exported_python(method, texts)) is not None:
            self._keep(self._in_place_of(node, python))
            return
        for stand_in in self._in_place_of(node, magics.import_for_run(method, texts) or ""):
            self._found.statements.append(Parsed(self._cell, stand_in, stands_in=True))
        self._found.statements.append(Parsed(self._cell, node))

    def _in_place_of(self, node: ast.stmt, python: str) -> list[ast.stmt]:
        if not isinstance(nodes := self._parse(0, python.split("\n")), list):
            return []
        for part in ast.walk(ast.Module(nodes, [])):
            ast.copy_location(part, node)
        return nodes

    def _replace_magic(self, index: int) -> bool:
        stop = index + 1
        while self._lines[stop - 1].rstrip().endswith("\\") and stop < len(self._lines):
            stop += 1
        line = " ".join(part.rstrip().removesuffix("\\") for part in self._lines[index:stop])
        code = line.lstrip()
        is_whole_cell = self._cell.number is not None and code == self._cell.text.strip()
        if (python := magics.python_for(code, is_whole_cell=is_whole_cell)) is None:
            return False
        self._lines[index:stop] = [line.removesuffix(code) + python, *[""] * (stop - index - 1)]
        if python == "pass":
            name = code.partition("=")[2] if _ASSIGNMENT.match(code) else code
            self._found.magics.append(Note(name.split()[0][:30], self._cell.place(index + 1)))
        return True

    def _cut_out_method(self, start: int, stop: int, error: SyntaxError) -> bool:
        lines = self._lines[start:stop]
        if mended := without_method(lines, _index(error) - start, error.msg):
            self._lines[start:stop] = mended
            self._cut_out.append(Broken(self._cell, _index(error) + 1, frozenset(), error.msg))
        return bool(mended)

    def _back_to_decorators(self, start: int) -> int:
        """Go back to the decorators above a mended class, which were marked as broken with it."""
        statements = self._found.statements
        while statements and isinstance(last := statements[-1], Broken) and last.line == start:
            if not self._lines[start - 1].startswith("@"):
                break
            start = statements.pop().place.line - 1
        return start

    def _give_up(self, start: int, stop: int, error: SyntaxError) -> None:
        lines, line = self._lines[start:stop], _index(error) + 1
        is_conflict = CONFLICT_MARKER.search("\n".join(self._lines[start : stop + 1]))
        message = "merge-conflict markers (<<<<<<<) are in the file" if is_conflict else error.msg
        definition = _DEFINITION.match(lines[0])
        has_body = any(text[:1].isspace() and text.strip() for text in lines[1:])
        if not definition and has_body and (is_conflict or self._continues_definition(start, stop)):
            self._break_last_definition(start + 1 if is_conflict else line, message)
            return
        found = definition or _ASSIGNMENT.match(lines[0])
        names = frozenset(filter(None, found.groups())) if found else frozenset[str]()
        if self._is_stray(start, line - 1, stop) and self._take(start, line - 1) is None:
            names = frozenset()
        self._found.statements.append(Broken(self._cell, line, names, message))

    def _continues_definition(self, start: int, stop: int) -> bool:
        """Whether this is the rest of the function above, whose next line lost its indent."""
        last = self._found.statements[-1] if self._found.statements else None
        if not isinstance(last, Parsed) or not isinstance(last.node, ast.FunctionDef):
            return False
        has_returned = isinstance(last.node.body[-1], ast.Return)
        if has_returned and not _RETURN.search("\n".join(self._lines[start:stop])):
            return False
        above = self._lines[last.node.lineno - 1 : start]
        indents = {line.removesuffix(line.lstrip()) for line in above if line.strip()} - {""}
        first, *rest = self._lines[start:stop]
        mended = (self._parse(0, [*above, indent + first, *rest]) for indent in sorted(indents)[:4])
        return any(isinstance(nodes, list) for nodes in mended)

    def _is_stray(self, start: int, culprit: int, stop: int) -> bool:
        """Whether the fault, like a `print` indented by a space, follows a whole statement."""
        before, after = self._lines[start:culprit], self._lines[culprit:stop]
        if not before or _RETURN.search("\n".join(after)):
            return False
        body = [_indent(line) for line in before[1:] if line.strip()]
        is_finished = not _DEFINITION.match(before[0]) or _RETURN.search("\n".join(before))
        return bool(is_finished) and _indent(after[0]) < min(filter(None, body), default=999)

    def _break_last_definition(self, line: int, message: str) -> None:
        """Mark the function above as broken, since one of its lines has lost its indent."""
        statements = self._found.statements
        if not statements or not statements[-1].is_definition:
            statements.append(Broken(self._cell, line, frozenset(), message))
        elif isinstance(statements[-1], Parsed):
            statements[-1] = Broken(self._cell, line, statements[-1].binds, message)


def _is_for_a_grader(node: ast.stmt) -> bool:
    """Whether it is a handout's set-up or check: one of ours, of Otter's or of okpy's."""
    match node:
        case ast.Expr(ast.Call(ast.Name("exec"), [ast.Constant(str(code)), _])):
            return "rectify_grader" in code
        case ast.Import([ast.alias("otter")]) | ast.ImportFrom("otter" | "client.api.notebook"):
            return True
        case ast.Expr(ast.Call(ast.Attribute(ast.Call(), "check" | "hint") as function)):
            return ast.unparse(function.value) == "__import__('grader')"
        case ast.Assign([ast.Name("grader" | "ok")], ast.Call(function)):
            return ast.unparse(function) in ("otter.Notebook", "Notebook")
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(owner), method))) | ast.Assign(
            [ast.Name("_")], ast.Call(ast.Attribute(ast.Name(owner), method))
        ):
            return method in _GRADERS_METHODS.get(owner, ())
    return False


def _index(error: SyntaxError) -> int:
    return (error.lineno or 1) - 1


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def without_method(lines: list[str], culprit: int, message: str) -> list[str] | None:
    """The class's lines, where the method around `culprit` only raises the error, on that line."""
    margins = {n: len(code[1]) for n, line in enumerate(lines) if n and (code := _CODE.match(line))}
    level = next(iter(margins.values()), 0)
    parts = [n for n, margin in margins.items() if margin <= level]
    start = max((n for n in parts if n <= culprit), default=0)
    stop = min((n for n in parts if n > culprit), default=len(lines))
    if not lines[0].startswith("class") or not (heading := _HEADING.match(lines[start])):
        return None
    mended = [*lines[:start], *[""] * (stop - start), *lines[stop:]]
    mended[start] = f"{heading[1]}def {heading[2]}(*_, **__):"
    mended[culprit] += f"{heading[1]} raise SyntaxError({message!r})"
    return None if mended == lines else mended
