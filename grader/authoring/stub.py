"""The stub of a reference, built from an allow-list: what is not picked here never ships."""

import ast
import io
import tokenize
from dataclasses import dataclass
from itertools import pairwise

from grader.course.outline import first_line, is_given, member, text_of

_INDENT = "    "


@dataclass(frozen=True)
class Piece:
    """A top-level statement of the reference, and what students get of it."""

    node: ast.stmt
    text: str

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)


class Stub:
    """`body` and `value` take the place of what the student writes."""

    def __init__(
        self, source: str, *, body: str = "raise NotImplementedError", value: str = "..."
    ) -> None:
        self._source = source
        self._body = body
        self._value = value
        self._lines = source.split("\n")
        tree = ast.parse(source)
        self._lesson = [Piece(it, self._segment(it)) for it in _docstring(tree)]
        self.pieces = [Piece(it, text) for it in tree.body if (text := self._top_level(it))]

    @property
    def text(self) -> str:
        return joined([*self._lesson, *self.pieces]) + "\n"

    def _top_level(self, node: ast.stmt) -> str:
        if isinstance(node, ast.Import | ast.ImportFrom):
            return self._segment(node)
        if is_given(node, self._lines):
            return f"{self._lines[first_line(node) - 2]}\n{text_of(node, self._lines)}"
        return self._blank(node) if member(node) else ""

    def _in_class(self, node: ast.stmt) -> str:
        if isinstance(node, ast.FunctionDef) and node.name[:2] == node.name[-2:] == "__":
            return self._blank(node)
        return self._blank(node) if member(node) else ""

    def _blank(self, node: ast.stmt) -> str:
        match node:
            case ast.FunctionDef():
                body = [*map(self._segment, _docstring(node)), self._body]
                return self._block(node, ["\n".join(_indented(it, node) for it in body)])
            case ast.ClassDef():
                return self._block(node, self._class_body(node))
            case ast.AnnAssign(target, annotation, value):
                declared = f"{self._segment(target)}: {self._segment(annotation)}"
                return self._margin(node) + (f"{declared} = {self._value}" if value else declared)
        assert isinstance(node, ast.Assign)
        return f"{self._margin(node)}{self._segment(node.targets[0])} = {self._value}"

    def _class_body(self, node: ast.ClassDef) -> list[str]:
        parts = [_indented(self._segment(it), node) for it in _docstring(node)]
        kept = [Piece(it, text) for it in node.body if (text := self._in_class(it))]
        parts += [joined(kept, around_definitions=1)] if kept else []
        return parts or [_indented("pass", node)]

    def _block(self, node: ast.FunctionDef | ast.ClassDef, paragraphs: list[str]) -> str:
        margin = self._margin(node)
        decorators = [
            f"{margin}@{self._segment(it)}"
            for it in node.decorator_list
            if not self._segment(it).startswith("_")
        ]
        header = _up_to_colon("\n".join(self._lines[node.lineno - 1 : node.end_lineno]))
        return "\n".join([*decorators, header, "\n\n".join(paragraphs)])

    def _segment(self, node: ast.AST) -> str:
        return ast.get_source_segment(self._source, node) or ""

    def _margin(self, node: ast.stmt) -> str:
        return " " * node.col_offset if self._lines[node.lineno - 1][:1].isspace() else ""


def joined(pieces: list[Piece], around_definitions: int = 2) -> str:
    """With the blank lines that a formatter would leave."""
    parts = [it.text for it in pieces[:1]]
    for before, piece in pairwise(pieces):
        if before.is_definition or piece.is_definition:
            blank_lines = around_definitions
        else:
            marker_lines = piece.text.startswith("#")
            gap = first_line(piece.node) - marker_lines - (before.node.end_lineno or 0)
            blank_lines = int(gap > 1)
        parts += ["\n" * (blank_lines + 1), piece.text]
    return "".join(parts)


def _docstring(node: ast.Module | ast.FunctionDef | ast.ClassDef) -> list[ast.stmt]:
    return node.body[:1] if ast.get_docstring(node) is not None else []


def _indented(text: str, parent: ast.stmt) -> str:
    """Only the first line: the rest of a docstring has its margin already."""
    return " " * parent.col_offset + _INDENT + text


def _up_to_colon(definition: str) -> str:
    """The header of a `def` or `class`, without its comments."""
    lines, depth = definition.split("\n"), 0
    for token in tokenize.generate_tokens(io.StringIO(definition).readline):
        row, column = token.start
        if token.type == tokenize.COMMENT:
            lines[row - 1] = lines[row - 1][:column].rstrip()
        elif token.type == tokenize.OP:
            depth += (token.string in "([{") - (token.string in ")]}")
            if token.string == ":" and not depth:
                break
    header = "\n".join([*filter(None, lines[: row - 1]), lines[row - 1][: column + 1]])
    code = header.lstrip()
    return " " * (len(header) - len(code)) + code
