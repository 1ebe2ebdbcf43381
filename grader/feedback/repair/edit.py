"""One small change to a function's tree, and the means to write such changes briefly."""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

from grader.feedback.repair.functions import StudentFunction
from grader.feedback.slips import Slip
from grader.sandbox.trial import TrialRecord
from grader.submission.program import Program
from grader.submission.statement import Parsed

# An edit's cost says how late it is tried, and how many cases it takes to believe it.
# The code is wrong here whatever the task, such as a name without a value.
CERTAIN = 0
# It undoes a common slip.
LIKELY = 1
PLAUSIBLE = 2
# It adds code of its own, or there are many like it, so it may pass by chance.
UNLIKELY = 3
FAR_FETCHED = 4

_SEQUENCES = ("list", "tuple", "str", "ndarray", "range")
_ARRAYS = {"ndarray", "Tensor", "DataFrame", "Series"}
_COUNTING = ("len", "int", "round", "floor", "ceil", "index", "count", "find", "argmax", "argmin")


class Change(NamedTuple):
    node: ast.AST
    field: str
    value: Any


class Edit(NamedTuple):
    slip: Slip
    cost: int
    # What the student is shown.
    part: ast.expr | ast.stmt
    changes: Sequence[Change]


@contextmanager
def applied(edits: Sequence[Edit]) -> Iterator[None]:
    """Change the trees in place for a while, which is far quicker than copying them."""
    undo = []
    for node, field, value in (change for edit in edits for change in edit.changes):
        undo.append(Change(node, field, getattr(node, field)))
        setattr(node, field, value)
    try:
        yield
    finally:
        for node, field, value in reversed(undo):
            setattr(node, field, value)


def code(template: str, at: ast.expr | ast.stmt, /, **parts: Any) -> Any:
    """A new expression or statement on the line of `at`, with `parts` in place of their names."""
    return _filled(_parsed(template), at.lineno, parts)


@cache
def _parsed(template: str) -> ast.AST:
    [statement] = ast.parse(template).body
    return statement.value if isinstance(statement, ast.Expr) else statement


def _filled(template: Any, line: int, parts: dict[str, Any]) -> Any:
    if isinstance(template, list):
        return [_filled(item, line, parts) for item in template]
    if isinstance(template, ast.Name) and template.id in parts:
        part = parts[template.id]
        if isinstance(part, str):
            return ast.Name(part, template.ctx, lineno=line, col_offset=0)
        is_target = isinstance(template.ctx, ast.Store)
        has_context = not hasattr(part, "ctx") or is_target == isinstance(part.ctx, ast.Store)
        return part if has_context else altered(part, ctx=template.ctx)
    if not isinstance(template, ast.AST) or not (template._fields or template._attributes):
        return template
    fields = (_filled(getattr(template, field), line, parts) for field in template._fields)
    new: Any = type(template)(*fields)
    new.lineno, new.col_offset = line, 0
    return new


def altered(node: Any, **fields: Any) -> Any:
    """A new node with other values in these fields."""
    new = type(node)(**{field: getattr(node, field) for field in node._fields} | fields)
    new.lineno, new.col_offset = node.lineno, 0
    return new


def is_original(node: ast.AST) -> bool:
    """Whether the student wrote it. Only such nodes have an end, and only they are edited."""
    return getattr(node, "end_lineno", None) is not None


def called_name(node: ast.AST | None) -> str:
    """The `f` of `f(x)` or of `a.f(x)`."""
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name
    return ""


@dataclass
class Scope:
    """What is known of a function as it stands: from its code, and from one failing call."""

    function: StudentFunction
    record: TrialRecord
    program: Program

    @cached_property
    def _top_level(self) -> list[Parsed]:
        steps = self.program.steps
        return [statement for module, statement in steps if module.name == self.function.module]

    @cached_property
    def global_functions(self) -> list[str]:
        nodes = (statement.node for statement in self._top_level)
        return sorted({node.name for node in nodes if isinstance(node, ast.FunctionDef)})

    @cached_property
    def global_variables(self) -> set[str]:
        assignments = (part for part in self._top_level if isinstance(part.node, ast.Assign))
        return {name for assignment in assignments for name in assignment.binds}

    @cached_property
    def lines_run(self) -> set[int]:
        holds = self.function.holds
        return {line.number for line in self.record.lines if holds(line.file, line.number)}

    @cached_property
    def errors(self) -> dict[int, str]:
        """The exceptions that arose, by line."""
        lines = (line for line in self.record.lines if self.function.holds(line.file, line.number))
        return {line.number: line.raised for line in lines if line.raised}

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.function.node))

    @cached_property
    def parameters(self) -> list[str]:
        arguments = self.function.node.args
        return [
            part.arg for part in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)
        ]

    @cached_property
    def variables(self) -> dict[str, int]:
        """The line on which each is first bound."""
        bound = [(node.lineno, node.arg) for node in self.nodes if isinstance(node, ast.arg)]
        bound += [(node.lineno, node.id) for node in self.names if isinstance(node.ctx, ast.Store)]
        return {name: line for line, name in sorted(bound, reverse=True)}

    @cached_property
    def names(self) -> list[ast.Name]:
        return [node for node in self.nodes if isinstance(node, ast.Name)]

    @cached_property
    def reads(self) -> Counter[str]:
        return Counter(node.id for node in self.names if isinstance(node.ctx, ast.Load))

    @cached_property
    def look_ups(self) -> set[tuple[str, str]]:
        """The names of each `items[index]`."""
        parts = ((node.value, node.slice) for node in self.nodes if isinstance(node, ast.Subscript))
        return {
            (a.id, b.id) for a, b in parts if isinstance(a, ast.Name) and isinstance(b, ast.Name)
        }

    @cached_property
    def unread(self) -> list[str]:
        return [name for name in self.variables if not self.reads[name] and name[0] != "_"]

    @cached_property
    def uses_arrays(self) -> bool:
        has_arrays = not _ARRAYS.isdisjoint(self.record.types.values())
        return has_arrays or "np" in self.reads or "torch" in self.reads

    def has_run(self, statement: ast.stmt) -> bool:
        """For a compound statement, whether its heading has."""
        body = getattr(statement, "body", None)
        last = body[0].lineno - 1 if body else statement.end_lineno or 0
        return not self.lines_run.isdisjoint(
            range(statement.lineno, max(last, statement.lineno) + 1)
        )

    def has_reached(self, part: ast.expr | ast.stmt) -> bool:
        """Whether the statement has run that the part is, or stands in."""
        statements = (node for node in self.function.nodes if isinstance(node, ast.stmt))
        above = [statement for statement in statements if statement.lineno <= part.lineno]
        if not above or not self.function.holds(self.function.cell.label, part.lineno):
            return True  # it ran with the `def`, as a default or in the body of the class
        return self.has_run(max(above, key=lambda statement: statement.lineno))

    def values_on(self, number: int) -> list[str]:
        """As text, what this line has assigned or returned."""
        lines = (line for line in self.record.lines if self.function.holds(line.file, line.number))
        values = (line.values.values() for line in lines if line.number == number)
        return [text for by_name in values for texts in by_name for text in texts]

    def has_raised(self, node: ast.expr | ast.stmt, error: str) -> bool:
        """Whether an exception of this name arose on its line."""
        return self.errors.get(node.lineno, "").startswith(error)

    def is_undefined(self, name: ast.Name) -> bool:
        error = self.errors.get(name.lineno, "")
        return error.startswith(("NameError", "UnboundLocalError")) and f"'{name.id}'" in error

    def known_at(self, node: ast.expr | ast.stmt) -> list[str]:
        """The variables that are bound on its line or above, the latest first."""
        return [name for name, line in self.variables.items() if line <= node.lineno]

    def type_of(self, node: ast.AST | str) -> str:
        """The name of its type, with all integers as "int" and all reals as "float". Or empty."""
        match node:
            case str(name) | ast.Name(name):
                kind = self.record.types.get(name, "")
                return kind.rstrip("0123456789") if name in self.variables else ""
            case ast.Constant(value):
                return type(value).__name__
            case ast.List() | ast.ListComp():
                return "list"
            case ast.Tuple():
                return "tuple"
            case ast.Call() if called_name(node) in _COUNTING:
                return "int"
            case ast.Subscript(ast.Attribute(attr="shape"), ast.Constant() | ast.UnaryOp()):
                return "int"
            case ast.UnaryOp(ast.USub(), operand):
                return self.type_of(operand)
            case ast.BinOp(left, _, right):
                kinds = {self.type_of(left), self.type_of(right)} - {""}
                return min(kinds - {"int"} or kinds, default="")
        return ""

    def is_sequence(self, node: ast.AST | str) -> bool:
        return self.type_of(node) in _SEQUENCES

    def sequences_at(self, node: ast.expr | ast.stmt) -> list[str]:
        return list(filter(self.is_sequence, self.known_at(node)))
