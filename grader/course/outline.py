"""What an exercise asks for, read from its reference or its stub without running either."""

import ast
import re
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from grader.submission.statement import Function as Function
from grader.submission.statement import root_name

# The name under which given code is compiled.
GIVEN_FILE = "<given>"
# What a stub has in place of the statements that change a given value.
CHANGE_HERE = "# Change `{}` here."
_TO_CHANGE = re.compile(CHANGE_HERE.format(r"(\w+)"))

# Nothing may follow the word: "# Given a table, ..." is an ordinary comment on a solution.
_GIVEN = re.compile(r"#\s*given\s*", re.IGNORECASE)


class RequiredName(Struct, frozen=True):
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
    # The module that holds it, unless that is the exercise's main file.
    module: str = ""


class Outline(Struct, frozen=True):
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
        given_members = {found.name: found for node in given for found in members_of(node)}
        members: dict[str, RequiredName] = {}
        for node in (node for node in tree.body if node not in given):
            members |= {found.name: found for found in members_of(node)}
            if name := changed_by(node, given_members):
                members.setdefault(name, RequiredName(name, "value", node.lineno))
        for name in given_members.keys() & _TO_CHANGE.findall(source):
            members.setdefault(name, given_members[name])
        return cls(
            lesson=ast.get_docstring(tree) or "",
            members=members,
            given="\n".join(text_of(node, lines) for node in given),
            given_members=given_members,
        )

    def with_module(self, module: str, other: "Outline") -> "Outline":
        """Add what a further module asks for. The main file is given an import of each name."""
        added = {
            name: replace(found, module=module)
            for name, found in other.members.items()
            if name not in self.members
        }
        imports = (f"from {module} import {name}" for name in added)
        given = "\n".join(filter(None, [self.given, *imports]))
        return replace(self, members=self.members | added, given=given)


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


def members_of(node: ast.stmt) -> list[RequiredName]:
    """Like `member`, but also for `low, high = ...` and `a = b = ...`."""
    if not isinstance(node, ast.Assign):
        return list(filter(None, [member(node)]))
    parts = (part for target in node.targets for part in ast.walk(target))
    names = (
        part.id for part in parts if isinstance(part, ast.Name) and type(part.ctx) is ast.Store
    )
    return [RequiredName(name, "value", node.lineno) for name in names if name[0] != "_"]


def changed_by(node: ast.stmt, given: Mapping[str, RequiredName]) -> str | None:
    """The given value that it changes in place, like `table["b"] = 2` or `model.fit(x, y)`."""
    match node:
        case (
            ast.Assign([ast.Subscript() | ast.Attribute() as target])
            | ast.AugAssign(target)
            | ast.Delete([target])
            | ast.Expr(ast.Call(ast.Attribute() as target))
        ) if (found := given.get(root_name(target) or "")) and found.kind == "value":
            return found.name
    return None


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
