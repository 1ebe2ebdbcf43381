"""One file as statements, and which of them defines each name."""

import ast
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from grader.results import Note
from grader.submission.cells import Cell
from grader.submission.split import Allowance, split
from grader.submission.statement import Broken, Parsed, Statement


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
            source.statements += found.statements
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
            if not _overwrites_function_with_its_result(statement):
                for name in statement.binds:
                    found.setdefault(name, []).append(statement)
        return {
            name: [it for it in statements if not it.is_stub] or statements
            for name, statements in found.items()
        }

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


def _overwrites_function_with_its_result(statement: Statement) -> bool:
    """`area = area(3)` is someone trying their function out, and would destroy it."""
    match statement:
        case Parsed(node=ast.Assign([ast.Name(target)], ast.Call(ast.Name(called)))):
            return target == called
    return False
