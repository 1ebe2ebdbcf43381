"""What reading a student's function reveals: the line to look at, and faults of form."""

import ast

from grader.feedback.value_patterns import Pattern
from grader.results import Place
from grader.runner.comparison import FailureKind
from grader.submission.source import Source
from grader.submission.statement import Function, Import, Parsed


class FunctionSource:
    def __init__(self, source: Source, name: str) -> None:
        self._source = source
        self._definition = source.definition(name)
        node = getattr(self._definition, "node", None)
        self._function = node if isinstance(node, Function) else None
        self._nodes = list(ast.walk(self._function)) if self._function else []

    @property
    def parameters(self) -> str | None:
        return ast.unparse(self._function.args) if self._function else None

    def heading(self) -> list[Place]:
        return [self._definition.place] if self._definition else []

    def loop(self) -> list[Place]:
        """The loop that may never end."""
        return self._first([node for node in self._nodes if isinstance(node, ast.While)])

    def line_for(self, failure_kind: FailureKind) -> list[Place]:
        if failure_kind == "arguments":
            return self._first([node for node in self._nodes if _writes_in_place(node)])
        if failure_kind == "refusals":
            return self._first(
                [node for node in self._nodes if isinstance(node, ast.If) and _raises(node)]
            )
        return self._first(self._origin_of_result())

    def global_for_parameter(self) -> Pattern | None:
        """A parameter that is never read, beside a top-level variable that is."""
        if not self._function:
            return None
        parameters = [parameter.arg for parameter in self._function.args.args]
        names = [node for node in self._nodes if isinstance(node, ast.Name)]
        read = {node.id for node in names if isinstance(node.ctx, ast.Load)}
        local = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        local |= {node.arg for node in self._nodes if isinstance(node, ast.arg)}
        unread = [name for name in parameters if name not in read]
        used = [
            node for node in names if unread and node.id not in local and self._is_variable(node.id)
        ]
        if not used:
            return None
        return Pattern(
            "global_for_parameter",
            f"reads the global variable `{used[0].id}`, and never its parameter `{unread[0]}`.",
            "A function must work from what it is given. What should stand in the global's place?",
            self._first([used[0]]),
        )

    def _first(self, nodes: list[ast.AST]) -> list[Place]:
        if not nodes or not self._definition:
            return self.heading()
        return [self._definition.cell.place(min(map(_line, nodes)))]

    def _origin_of_result(self) -> list[ast.AST]:
        """The last `return` or, if that only names a variable, the line that last set it."""
        returns = [node for node in self._nodes if isinstance(node, ast.Return) and node.value]
        computed = [node for node in returns if not isinstance(node.value, ast.Constant)] or returns
        if not computed:
            return []
        last = max(computed, key=_line)
        assignments = [
            node
            for node in self._nodes
            if isinstance(last.value, ast.Name) and _sets(node, last.value.id)
        ]
        return [max(assignments, key=_line, default=last)]

    def _is_variable(self, name: str) -> bool:
        """Whether it is a global variable. A name in capitals is a constant, but `X` is not."""
        found = self._source.definition(name)
        if not isinstance(found, Parsed) or (name.isupper() and len(name) > 1):
            return False
        is_lambda = isinstance(getattr(found.node, "value", None), ast.Lambda)
        return not (found.is_definition or is_lambda or isinstance(found.node, Import))


def _line(node: ast.AST) -> int:
    return getattr(node, "lineno", 0)


def _sets(node: ast.AST, name: str) -> bool:
    match node:
        case ast.Name(target, ast.Store()) | ast.Subscript(ast.Name(target), _, ast.Store()):
            return target == name
        case ast.Attribute(ast.Name(target), "append" | "extend"):
            return target == name
    return False


def _writes_in_place(node: ast.AST) -> bool:
    match node:
        case ast.Subscript(ctx=ast.Store()) | ast.AugAssign() | ast.keyword(arg="out"):
            return True
    return False


def _raises(node: ast.If) -> bool:
    return any(isinstance(node, ast.Raise) for node in node.body)
