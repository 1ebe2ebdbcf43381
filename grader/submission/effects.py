"""Which top-level statements may change a name without binding it, like `TABLE.append(1)`."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from grader.submission.source import Source
from grader.submission.statement import Parsed, root_name

_ONLY_LOOKS = re.compile(r"assert\b|(print|display)\(|(plt|sns|ax)\.")
_CHANGING_METHODS = {"pop", "popitem", "setdefault"}  # those whose result is used as well


class Effects:
    """Of one source. It gives each name's changers only once."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._followed: set[str] = set()
        self._assigned_globally = {name for it in source.parsed for name in it.declared_global}

    def changers_of(self, name: str) -> Iterator[Parsed]:
        if name in self._assigned_globally or self._holds_data(name):
            yield from self._reaching(name)

    def calls_on(self, name: str) -> list[Parsed]:
        """For a class, function or helper module: `util.init()`, or `@area.register`."""
        return self._by_receiver.get(name, [])

    def _reaching(self, name: str) -> Iterator[Parsed]:
        # Each is the data under some name, or a function that changes it.
        pending = [(name, True)]
        while pending:
            name, is_data = pending.pop()
            users = [] if name in self._followed else self._users.get(name, [])
            self._followed.add(name)
            for statement in users:
                node = statement.node
                if is_data and isinstance(node, ast.Assign) and root_name(node.value) == name:
                    pending += [(alias, True) for alias in statement.binds]
                elif is_data and _only_reads(statement, name):
                    continue
                if statement.is_definition:
                    pending += [(function, False) for function in statement.binds]
                if not statement.is_definition or getattr(node, "decorator_list", None):
                    yield statement

    def _holds_data(self, name: str) -> bool:
        if name not in self._source.variables:
            return False
        nodes = (it.node for it in self._source.bindings[name] if isinstance(it, Parsed))
        fixed = ast.Constant | ast.Lambda
        return not all(isinstance(getattr(it, "value", None), fixed) for it in nodes)

    @cached_property
    def _users(self) -> dict[str, list[Parsed]]:
        users: dict[str, list[Parsed]] = {}
        for statement in self._source.parsed:
            if not _ONLY_LOOKS.match(statement.first_line):
                for name in self._source.globals_of(statement):
                    users.setdefault(name, []).append(statement)
        return users

    @cached_property
    def _by_receiver(self) -> dict[str | None, list[Parsed]]:
        found: dict[str | None, list[Parsed]] = {}
        for statement in self._source.parsed:
            node = statement.node
            calls = [node.value] if isinstance(node, ast.Expr) else []
            for call in getattr(node, "decorator_list", calls):
                if isinstance(method := getattr(call, "func", call), ast.Attribute):
                    found.setdefault(root_name(method), []).append(statement)
        return found


def _only_reads(statement: Parsed, name: str) -> bool:
    """Loops and calls get the benefit of the doubt; functions and assignments are looked into."""
    if not statement.is_definition and not isinstance(statement.node, ast.Assign):
        return False
    return name not in statement.declared_global and not _changes(statement.node, name)


def _changes(statement: ast.stmt, name: str) -> bool:
    """Whether it stores into the name's value, or uses it in a call made only for its effect."""
    touched: list[ast.expr]
    for node in ast.walk(statement):
        match node:
            case (
                ast.Attribute(ctx=ast.Store() | ast.Del())
                | ast.Subscript(ctx=ast.Store() | ast.Del())
            ):
                touched = [node]
            case ast.Attribute(attr=method) if method in _CHANGING_METHODS:
                touched = [node]
            case ast.Expr(ast.Call(function, arguments)) if root_name(function) != "print":
                touched = [function, *arguments]
            case _:
                continue
        if name in map(root_name, touched):
            return True
    return False
