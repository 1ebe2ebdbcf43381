"""One file as statements, and which of them defines each name."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse
from pathlib import PurePosixPath

from grader.results import Note
from grader.submission.cells import Cell
from grader.submission.split import Allowance, split
from grader.submission.statement import Broken, Definition, Import, Parsed, Statement

_ONLY_LOOKS = re.compile(r"assert\b|(print|display)\(|(plt|sns|ax)\.")


@dataclass(eq=False)
class Source:
    file: str
    cells: list[Cell] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    magics: list[Note] = field(default_factory=list)

    @classmethod
    def parse(cls, file: str, cells: list[Cell], allowance: Allowance) -> "Source":
        source = cls(file, cells)
        for cell in cells:
            found = split(cell, allowance)
            source.statements += filterfalse(_overwrites_function_with_its_result, found.statements)
            source.magics += found.magics
        return source

    @classmethod
    def of_text(cls, file: str, text: str) -> "Source":
        return cls.parse(file, [Cell(file, None, text)], Allowance())

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.file)

    @cached_property
    def bindings(self) -> dict[str, list[Statement]]:
        """In order. A stub counts only where nothing else defines its name."""
        found: dict[str, list[Statement]] = {}
        for statement in self.statements:
            for name in statement.binds:
                found.setdefault(name, []).append(statement)
        return {
            name: [it for it in statements if not it.is_stub] or statements
            for name, statements in found.items()
        }

    @cached_property
    def parsed(self) -> list[Parsed]:
        return [it for it in self.statements if isinstance(it, Parsed)]

    @cached_property
    def declared(self) -> set[str]:
        """The names that a definition, an import or a plain assignment binds."""
        kinds = Definition | Import | ast.Assign
        return {name for it in self.parsed if isinstance(it.node, kinds) for name in it.binds}

    @cached_property
    def variables(self) -> set[str]:
        """The names of data, as opposed to functions, classes and modules."""
        data = (it for it in self.parsed if not isinstance(it.node, Definition | Import))
        return {name for it in data for name in it.binds}

    def globals_of(self, statement: Parsed) -> frozenset[str]:
        """Exact where that matters: `x.shape` must not pull in a variable called `shape`."""
        return statement.uses if statement.uses.isdisjoint(self.variables) else statement.globals

    def changers_of(self, names: set[str]) -> Iterator[Parsed]:
        """Statements that may change these without binding them, like `TABLE.append(1)`."""
        state = [name for name in names & self.variables if not self._is_constant(name)]
        state += [name for it in self.parsed for name in it.declared_global & names]
        users: dict[str, list[Parsed]] = {}
        for statement in self.parsed if state else ():
            for name in () if _only_looks(statement) else self.globals_of(statement):
                users.setdefault(name, []).append(statement)
        while state:
            for statement in users.pop(state.pop(), []):
                if statement.is_definition:  # whoever calls it reaches the state too
                    state += statement.binds
                if not statement.is_definition or getattr(statement.node, "decorator_list", None):
                    yield statement

    def _is_constant(self, name: str) -> bool:
        nodes = (it.node for it in self.bindings.get(name, []) if isinstance(it, Parsed))
        return all(
            isinstance(getattr(it, "value", None), ast.Constant | ast.Lambda) for it in nodes
        )

    def definition(self, name: str) -> Statement | None:
        """What a reader would call the definition: the last that works, else the last."""
        statements = [
            it.compiled if isinstance(it, Parsed) and isinstance(it.compiled, Broken) else it
            for it in self.bindings.get(name, [])
        ]
        return max(
            reversed(statements),
            key=lambda it: (isinstance(it, Parsed), it.is_definition),
            default=None,
        )


def _only_looks(statement: Parsed) -> bool:
    return bool(_ONLY_LOOKS.match(statement.first_line))


def _overwrites_function_with_its_result(statement: Statement) -> bool:
    """`area = area(3)` is someone trying their function out, and would destroy it."""
    match statement:
        case Parsed(node=ast.Assign([ast.Name(target)], ast.Call(ast.Name(called)))):
            return target == called
    return False
