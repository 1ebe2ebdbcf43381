"""What reading a student's function reveals: where it starts, and faults of form."""

import ast

from grader.feedback.value_patterns import Pattern
from grader.results import Place
from grader.submission.source import Source
from grader.submission.statement import Function, Import, Parsed, Statement


class FunctionSource:
    def __init__(self, source: Source, name: str, definition: Statement | None = None) -> None:
        self._source = source
        self._definition = definition or source.definition(name)
        node = getattr(self._definition, "node", None)
        self._function = node if isinstance(node, Function) else None
        self._nodes = list(ast.walk(self._function)) if self._function else []

    @property
    def parameters(self) -> str | None:
        return ast.unparse(self._function.args) if self._function else None

    def heading(self) -> list[Place]:
        return [self._definition.place] if self._definition else []

    def method(self, dotted_name: str) -> tuple[Function, Place] | None:
        """One that this class defines itself, and the line of its `def`."""
        if isinstance(self._definition, Parsed) and isinstance(self._definition.node, ast.ClassDef):
            owner = self._definition.node
            for node in reversed(owner.body):
                if isinstance(node, Function) and f"{owner.name}.{node.name}" == dotted_name:
                    return node, self._definition.cell.place(node.lineno)
        return None

    def global_for_parameter(self) -> Pattern | None:
        """A parameter that is never read, beside a top-level variable that is."""
        if not self._function or not self._definition:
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
            [self._definition.cell.place(used[0].lineno)],
        )

    def _is_variable(self, name: str) -> bool:
        """Whether it is a global variable. A name in capitals is a constant, but `X` is not."""
        found = self._source.definition(name)
        if not isinstance(found, Parsed) or (name.isupper() and len(name) > 1):
            return False
        is_lambda = isinstance(getattr(found.node, "value", None), ast.Lambda)
        return not (found.is_definition or is_lambda or isinstance(found.node, Import))
