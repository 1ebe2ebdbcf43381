"""Let a path of the student's own computer, such as `/content/rain.csv`, mean the supplied file."""

import ast
import re
from collections import Counter
from collections.abc import Mapping
from copy import deepcopy
from pathlib import PurePosixPath

from grader.course.exercise import Exercise
from grader.submission.source import Source
from grader.submission.statement import Parsed, Statement

# A program may write a file of its own in /tmp.
_START = r"(?:/(?!tmp/)|~[/\\]|[A-Za-z]:[/\\])"
_QUOTED_START = re.compile(rf"""["']{_START}""")
_ABSOLUTE = re.compile(rf"{_START}(?:.*[/\\])?([^/\\]+)", re.DOTALL)


def with_supplied_paths(source: Source, exercise: Exercise) -> Source:
    """The file with each absolute path that ends in a supplied file's name changed to that file."""
    cells = {cell for cell in source.cells if _QUOTED_START.search(cell.text)}
    if not cells:
        return source
    data = [path for path in exercise.data.rglob("*") if path.is_file()] if exercise.data else []
    supplied = [
        *exercise.supplied,
        *(file.relative_to(exercise.folder).as_posix() for file in data),
    ]
    names = Counter(PurePosixPath(path).name for path in supplied)
    paths = {name: path for path in supplied if names[name := PurePosixPath(path).name] == 1}
    statements = [
        _with_paths(part, paths) if part.cell in cells else part for part in source.statements
    ]
    return Source(source.file, source.cells, statements, source.magics)


def _with_paths(statement: Statement, paths: Mapping[str, str]) -> Statement:
    if not isinstance(statement, Parsed) or not _foreign(statement.node, paths):
        return statement
    try:
        node = deepcopy(statement.node)  # another exercise may run the same file
    except RecursionError:
        return statement
    for text, path in _foreign(node, paths):
        text.value = path
    return Parsed(statement.cell, node, statement.stands_in)


def _foreign(statement: ast.stmt, paths: Mapping[str, str]) -> list[tuple[ast.Constant, str]]:
    """Each such text, with its supplied file. `folder + "/rain.csv"` holds only a path's end."""
    nodes = list(ast.walk(statement))
    joined = (node for node in nodes if isinstance(node, ast.BinOp | ast.JoinedStr | ast.AugAssign))
    pieces = {piece for node in joined for piece in ast.iter_child_nodes(node)}
    return [
        (node, paths[found[1]])
        for node in nodes
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in pieces
        if (found := _ABSOLUTE.fullmatch(node.value)) and found[1] in paths
        if not f"/{paths[found[1]]}".endswith(node.value)
    ]
