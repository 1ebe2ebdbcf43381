"""What an exercise asks for, read from its reference or its stub without running either."""

import ast
import re
from dataclasses import dataclass
from typing import Literal

Function = ast.FunctionDef | ast.AsyncFunctionDef

# Nothing may follow the word: "# Given a table, ..." is an ordinary comment on a solution.
_GIVEN = re.compile(r"#\s*given\s*", re.IGNORECASE)


@dataclass(frozen=True)
class RequiredName:
    """Something that the student writes."""

    name: str
    kind: Literal["function", "class", "value"]
    line: int
    positional: tuple[str, ...] = ()
    keyword_only: tuple[str, ...] = ()
    # The source of each default value, by parameter.
    defaults: tuple[tuple[str, str], ...] = ()
    signature: str = ""
    is_async: bool = False


@dataclass(frozen=True)
class Outline:
    lesson: str
    members: dict[str, RequiredName]
    # The imports and the statements marked `# given`.
    given: str
    # What the statements marked `# given` define.
    given_members: dict[str, RequiredName]

    @classmethod
    def of(cls, source: str) -> "Outline":
        tree, lines = ast.parse(source), source.split("\n")
        given = [node for node in tree.body if is_given(node, lines)]
        members = (member(node) for node in tree.body if node not in given)
        return cls(
            lesson=ast.get_docstring(tree) or "",
            members={required.name: required for required in members if required},
            given="\n".join(text_of(node, lines) for node in given),
            given_members={found.name: found for found in map(member, given) if found},
        )


def first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", [])))


def text_of(node: ast.stmt, lines: list[str]) -> str:
    return "\n".join(lines[first_line(node) - 1 : node.end_lineno])


def is_given(node: ast.stmt, lines: list[str]) -> bool:
    """Whether students get this top-level statement whole."""
    marked = first_line(node) > 1 and _GIVEN.fullmatch(lines[first_line(node) - 2])
    return bool(marked) or isinstance(node, ast.Import | ast.ImportFrom)


def member(node: ast.stmt) -> RequiredName | None:
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
            found = _function(node)
        case ast.ClassDef(name=name):
            found = RequiredName(name, "class", node.lineno)
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            found = RequiredName(name, "value", node.lineno)
        case _:
            return None
    return None if name.startswith("_") else found


def _function(node: Function) -> RequiredName:
    positional = tuple(parameter.arg for parameter in (*node.args.posonlyargs, *node.args.args))
    keyword_only = tuple(parameter.arg for parameter in node.args.kwonlyargs)
    pairs = [
        *zip(reversed(positional), reversed(node.args.defaults), strict=False),
        *zip(keyword_only, node.args.kw_defaults, strict=True),
    ]
    defaults = {name: ast.unparse(value) for name, value in pairs if value}
    written = [
        f"{name}={defaults[name]}" if name in defaults else name
        for name in (*positional, *(["*"] if keyword_only else []), *keyword_only)
    ]
    signature = f"{node.name}({', '.join(written)})"
    return RequiredName(
        node.name,
        "function",
        node.lineno,
        positional,
        keyword_only,
        (*defaults.items(),),
        signature,
        isinstance(node, ast.AsyncFunctionDef),
    )
