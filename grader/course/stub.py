"""The stub of a reference, built from an allow-list: what is not picked here never ships."""

import ast
import io
import re
import tokenize
from itertools import pairwise

from msgspec import Struct

from grader.course.outline import (
    CHANGE_HERE,
    Function,
    changed_by,
    first_line,
    is_given,
    member,
    members_of,
    text_of,
)

NOT_WRITTEN = "raise NotImplementedError"
YOUR_CODE = "# Your code here."
_INDENT = "    "
_CALLS_MAIN = re.compile(
    r"if __name__ == '__main__':\s+(main\(\)|(sys\.exit|exit|raise SystemExit)\(main\(\)\))"
)


class Piece(Struct, frozen=True):
    """A top-level statement of the reference, and what students get of it."""

    node: ast.stmt
    text: str

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, Function | ast.ClassDef)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)


class Stub:
    """What students start from. `body` replaces each function's body, and `value` each value."""

    def __init__(self, source: str, *, body: str = NOT_WRITTEN, value: str = "...") -> None:
        self._source = source
        self._body = body
        self._value = value
        self._lines = source.split("\n")
        tree = ast.parse(source)
        self._lesson = [Piece(node, self._segment(node)) for node in _docstring(tree)]
        given = (node for node in tree.body if is_given(node, self._lines))
        self._given = {found.name: found for node in given for found in members_of(node)}
        self.pieces: list[Piece] = []
        for node in tree.body:
            text = self._top_level(node)
            # A value that takes several steps is asked for once.
            if text and (is_given(node, self._lines) or text not in self._last_texts):
                self.pieces.append(Piece(node, text))

    @property
    def _last_texts(self) -> list[str]:
        return [piece.text for piece in self.pieces[-1:]]

    @property
    def text(self) -> str:
        return joined([*self._lesson, *self.pieces]) + "\n"

    def _top_level(self, node: ast.stmt) -> str:
        if isinstance(node, ast.Import | ast.ImportFrom):
            return self._segment(node)
        if is_given(node, self._lines):
            return f"{self._lines[first_line(node) - 2]}\n{text_of(node, self._lines)}"
        # Without it, a script would do nothing once `main` is written.
        if isinstance(node, ast.If) and _CALLS_MAIN.fullmatch(ast.unparse(node)):
            return ast.unparse(node).replace("'", '"')
        if name := changed_by(node, self._given):
            return CHANGE_HERE.format(name)
        return self._blank(node) if members_of(node) else ""

    def _blank(self, node: ast.stmt, margin: str = "") -> str:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                return self._block(node, margin)
            case ast.AnnAssign(target, annotation, value):
                declared = f"{margin}{self._segment(target)}: {self._segment(annotation)}"
                return f"{declared} = {self._value}" if value else declared
        names = [found.name for found in members_of(node)]
        return f"{margin}{', '.join(names)} = {', '.join([self._value] * len(names))}"

    def _block(self, node: Function | ast.ClassDef, margin: str) -> str:
        decorators = (self._segment(decorator) for decorator in node.decorator_list)
        header = _up_to_colon("\n".join(self._lines[node.lineno - 1 : node.end_lineno]))
        heading = [
            *(f"@{decorator}" for decorator in decorators if not decorator.startswith("_")),
            header,
        ]
        # Keep the author's indentation, which a docstring's later lines already have.
        before_body = self._lines[node.body[0].lineno - 1][: node.body[0].col_offset]
        inner = before_body if before_body.isspace() else margin + _INDENT
        docstring = [inner + self._segment(statement) for statement in _docstring(node)]
        if isinstance(node, Function):
            body = "\n".join([*docstring, inner + self._body])
        else:
            parts = [
                Piece(statement, self._blank(statement, inner))
                for statement in node.body
                if _is_public(statement)
            ]
            paragraphs = filter(None, [*docstring, joined(parts, around_definitions=1)])
            body = "\n\n".join(paragraphs) or f"{inner}pass"
        return "\n".join([*(margin + line for line in heading), body])

    def _segment(self, node: ast.AST) -> str:
        return ast.get_source_segment(self._source, node) or ""


def joined(pieces: list[Piece], around_definitions: int = 2) -> str:
    """Join the pieces with the blank lines that a formatter would leave."""
    parts = [piece.text for piece in pieces[:1]]
    for before, piece in pairwise(pieces):
        if before.is_definition or piece.is_definition:
            blank_lines = around_definitions
        else:
            marker_lines = piece.text.startswith("#")
            gap = first_line(piece.node) - marker_lines - (before.node.end_lineno or 0)
            blank_lines = int(gap > 1)
        parts += ["\n" * (blank_lines + 1), piece.text]
    return "".join(parts)


def _docstring(node: ast.Module | Function | ast.ClassDef) -> list[ast.stmt]:
    return node.body[:1] if ast.get_docstring(node) is not None else []


def _is_public(node: ast.stmt) -> bool:
    is_special = isinstance(node, Function) and node.name[:2] == node.name[-2:] == "__"
    return is_special or member(node) is not None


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
    return "\n".join([*filter(None, lines[: row - 1]), lines[row - 1][: column + 1]]).lstrip()
