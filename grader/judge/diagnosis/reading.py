"""What reading a student's function reveals: the line to look at, and faults of form."""

import ast

from grader.course.outline import Member
from grader.judge.diagnosis.patterns import Pattern
from grader.judge.trial import Aspect
from grader.results import Place
from grader.submission.source import Source
from grader.submission.statement import Import, Parsed


class Reading:
    def __init__(self, source: Source, member: Member) -> None:
        self._source = source
        self._member = member
        self._definition = source.definition(member.name)
        node = getattr(self._definition, "node", None)
        self._function = node if isinstance(node, ast.FunctionDef) else None
        self._nodes = list(ast.walk(self._function)) if self._function else []

    @property
    def _parameters(self) -> list[str]:
        return (
            [it.arg for it in ast.walk(self._function.args) if isinstance(it, ast.arg)]
            if self._function
            else []
        )

    def line_for(self, aspect: Aspect | None) -> list[Place]:
        """The likeliest line or, for no aspect, the loop that may never end."""
        if self._definition is None:
            return []
        if aspect is None:
            lines = [it.lineno for it in self._nodes if isinstance(it, ast.While)][:1]
        elif aspect == "arguments":
            lines = [it.lineno for it in self._nodes if _writes_in_place(it)][:1]  # type: ignore[attr-defined]
        elif aspect == "refusals":
            lines = [it.lineno for it in self._nodes if isinstance(it, ast.If) and _raises(it)][:1]
        else:
            lines = self._lines_of_result()
        return [self._definition.cell.place(line) for line in lines] or [self._definition.place]

    def _lines_of_result(self) -> list[int]:
        """The last `return` or, if that only names a variable, the line that last set it."""
        returns = [it for it in self._nodes if isinstance(it, ast.Return) and it.value]
        computed = [it for it in returns if not isinstance(it.value, ast.Constant)] or returns
        if not computed:
            return []
        last = max(computed, key=lambda it: it.lineno)
        name = last.value.id if isinstance(last.value, ast.Name) else None
        settings = [
            it.lineno
            for it in self._nodes
            if isinstance(it, ast.Name | ast.Subscript) and isinstance(it.ctx, ast.Store)
            if name and getattr(getattr(it, "value", it), "id", None) == name
        ]
        return [max(settings, default=last.lineno)]

    def wrong_signature(self) -> Pattern | None:
        """For when the call itself was refused."""
        if not self._function or not self._member.signature:
            return None
        yours = f"{self._member.name}({ast.unparse(self._function.args)})"
        headline = f"is defined as `{yours}`, which does not fit how it is called."
        return Pattern(
            "wrong_signature", headline, f"It must start `def {self._member.signature}:`."
        )

    def global_for_parameter(self) -> tuple[Pattern, Place] | None:
        """A parameter that is never read, beside a top-level variable that is."""
        names = [it for it in self._nodes if isinstance(it, ast.Name)]
        read = {it.id for it in names if isinstance(it.ctx, ast.Load)}
        local = {*self._parameters, *(it.id for it in names if isinstance(it.ctx, ast.Store))}
        unread = [it for it in self._parameters if it not in read]
        for name in names if unread and self._definition else ():
            if name.id not in local and self._is_variable(name.id):
                headline = (
                    f"reads the global variable `{name.id}`, and never its parameter `{unread[0]}`."
                )
                hint = "A function must work from what it is given. What should stand in the global's place?"
                return Pattern("global_for_parameter", headline, hint), self._definition.cell.place(
                    name.lineno
                )  # type: ignore[union-attr]
        return None

    def _is_variable(self, name: str) -> bool:
        """Capitals mark a constant, unless the name is a single letter like the matrix `X`."""
        found = self._source.definition(name)
        if not isinstance(found, Parsed) or (name.isupper() and len(name) > 1):
            return False
        return not found.is_definition and not isinstance(found.node, Import)


def _writes_in_place(node: ast.AST) -> bool:
    match node:
        case ast.Subscript(ctx=ast.Store()) | ast.AugAssign() | ast.keyword(arg="out"):
            return True
    return False


def _raises(node: ast.If) -> bool:
    return any(isinstance(it, ast.Raise) for it in node.body)
