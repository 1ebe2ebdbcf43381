"""A student's functions as trees that can be edited, and compiled so that they count steps."""

import ast
import marshal
import pickle
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from types import CodeType
from typing import Any

from grader import limits
from grader.results import Place
from grader.sandbox.trial import STEP
from grader.submission.cells import Cell
from grader.submission.program import Program
from grader.submission.statement import Function, Parsed

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
# What `np.empty` holds is often an earlier call's result, with which a wrong edit would pass.
_INITIALISED = {"empty": "zeros", "empty_like": "zeros_like"}


@dataclass(eq=False)
class StudentFunction:
    module: str
    # The class that holds it, if any.
    owner: str
    statement: Parsed
    # A copy, which edits change in place.
    node: Function

    @property
    def cell(self) -> Cell:
        return self.statement.cell

    @property
    def top_level_name(self) -> str:
        return self.owner or self.node.name

    @property
    def dotted_name(self) -> str:
        return f"{self.owner}.{self.node.name}".lstrip(".")

    @property
    def key(self) -> tuple[str, str]:
        return self.module, self.dotted_name

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """All of them as the student wrote them, but for the heading's."""
        return [node for statement in self.node.body for node in ast.walk(statement)]

    def holds(self, file: str, line: int) -> bool:
        return file == self.cell.label and self.node.lineno <= line <= (self.node.end_lineno or 0)

    def place_of(self, part: ast.expr | ast.stmt) -> Place:
        """The line on which the part starts, and its extent there unless that is all of it."""
        place, line = self.cell.place(part.lineno), self.cell.lines[part.lineno - 1]
        if isinstance(part, ast.expr):
            # The parser counts bytes.
            indent, data = len(line) - len(line.lstrip()), line.encode()
            end = part.end_col_offset if part.end_lineno == part.lineno else len(data)
            start, stop = (len(data[:n].decode(errors="ignore")) for n in (part.col_offset, end))
            if 0 <= start - indent < len(place.code):
                place.part = start - indent, min(stop - indent, len(place.code))
        return place

    def compiled(self) -> bytes | None:
        """Its code as it now stands, marshalled. None if an edit has made it illegal."""
        repeated = [node for node in statements_in(self.node) if isinstance(node, _Repeated)]
        bodies = [node.body for node in repeated]
        for node in repeated:
            node.body = [_step_statement(node.lineno), *node.body]
        for clause in self._comprehensions:
            clause.ifs = [_step(clause.target.lineno), *clause.ifs]
        try:
            return marshal.dumps(self._code())
        except (SyntaxError, ValueError, RecursionError):
            return None
        finally:
            for node, body in zip(repeated, bodies, strict=True):
                node.body = body
            for clause in self._comprehensions:
                clause.ifs = clause.ifs[1:]

    def _code(self) -> CodeType:
        top: Any = self.node
        if self.owner:  # inside its class, a method keeps its `super()` and its private names
            [top] = ast.parse(f"class {self.owner}: pass").body
            top.body = [self.node]
        module = ast.Module([top], [])
        with warnings.catch_warnings(action="ignore"):
            code: CodeType = compile(module, self.cell.label, "exec", dont_inherit=True)
        for name in self.dotted_name.split("."):
            code = next(part for part in code.co_consts if getattr(part, "co_name", "") == name)
        return code

    @cached_property
    def _comprehensions(self) -> list[ast.comprehension]:
        return [node for node in self.nodes if isinstance(node, ast.comprehension)]


_Repeated = ast.For | ast.AsyncFor | ast.While | Function


def _step(line: int) -> ast.expr:
    name = ast.Name(STEP, ast.Load(), lineno=line, col_offset=0)
    return ast.Call(name, [], [], lineno=line, col_offset=0)


def _step_statement(line: int) -> ast.stmt:
    return ast.Expr(_step(line), lineno=line, col_offset=0)


def statements_in(top: ast.AST) -> list[ast.AST]:
    """It and all statements and clauses inside it. Much quicker than `ast.walk`."""
    found = [top]
    for node in found:
        if hasattr(node, "body") or isinstance(node, ast.Match):
            for block in _BLOCKS:
                found += getattr(node, block, ())
    return found


def functions_behind(program: Program, name: str, after: str) -> list[StudentFunction]:
    """The student's functions and methods that the name can reach, its own first."""
    wanted = {name, *program.reached_from(name)}
    last = {
        (module.name, bound): statement
        for module, statement in program.steps[: program.steps_until(after)]
        for bound in statement.binds & wanted
        if statement.cell.label in program.cells
    }
    found = [
        StudentFunction(module, owner, statement, _editable_copy(node))
        for (module, bound), statement in sorted(last.items(), key=lambda pair: pair[0][1] != name)
        for owner, node in _functions_of(statement, bound)
        if (node.end_lineno or 0) - node.lineno < limits.REPAIR_LINES
    ]
    return found[: limits.REPAIR_FUNCTIONS]


def _functions_of(statement: Parsed, name: str) -> Iterator[tuple[str, Function]]:
    match node := statement.node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            yield "", node
        case ast.ClassDef(body=body):
            methods = [part for part in body if isinstance(part, Function)]
            # A property's setter has the name of its getter, which comes first.
            first = {method.name: method for method in reversed(methods)}
            yield from ((name, method) for method in methods if first[method.name] is method)
        case ast.Assign([ast.Name()], ast.Lambda(parameters, result)):
            [function] = ast.parse(f"def {name}(): pass").body
            assert isinstance(function, Function)
            function.args = parameters
            function.body = [ast.copy_location(ast.Return(result), result)]
            yield "", ast.copy_location(function, node)


def _editable_copy(function: Function) -> Function:
    copy: Function = pickle.loads(pickle.dumps(function))  # five times as quick as `deepcopy`
    # These belong to the function object, which stays. Only its code is replaced.
    copy.decorator_list, copy.returns = [], None
    for parameter in (*copy.args.args, *copy.args.kwonlyargs):
        parameter.annotation = None
    if len(copy.body) > 1 and ast.get_docstring(copy, clean=False):
        del copy.body[0]
    for node in ast.walk(copy):
        match node:
            case ast.Attribute(ast.Name("np" | "numpy" | "torch"), name) if name in _INITIALISED:
                node.attr = _INITIALISED[name]
    return copy
