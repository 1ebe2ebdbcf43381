"""The rules that a test can state: `avoids`, `has_no_loops` and `recurses`."""

import ast
from collections.abc import Iterator

from msgspec import Raw
from msgspec.structs import replace

from grader.errors import GraderError
from grader.results import Finding, Place
from grader.runner.checks.question import statements_of_question
from grader.runner.context import TestContext
from grader.runner.definition_status import DefinitionStatus
from grader.runner.rejection import Rejection
from grader.runner.rules import reach, watching
from grader.runner.rules.forbidden import Forbidden, evaluated
from grader.runner.rules.names import Code, Names
from grader.runner.whole_program import PROGRAM, is_given, parsed_given
from grader.submission.statement import Parsed, is_stub

_LOOPS = {
    ast.For: "a `for` loop",
    ast.AsyncFor: "a `for` loop",
    ast.While: "a `while` loop",
    ast.ListComp: "a list comprehension, which is a loop",
    ast.SetComp: "a set comprehension, which is a loop",
    ast.DictComp: "a dict comprehension, which is a loop",
    ast.GeneratorExp: "a generator expression, which is a loop",
}


class Rules:
    """`name` is one of the exercise's, a method such as "Stack.push", or that of `PROGRAM`."""

    def __init__(self, context: TestContext, name: str) -> None:
        self._context = context
        self._name = name
        self._owner = name.partition(".")[0]
        if name != PROGRAM.name and self._owner not in context.members:
            raise GraderError(
                "A rule is about the program, or about what the student writes in it."
            )
        context._check_callable(self._owner)
        self._given = parsed_given(context.exercise.outline.given)
        self._names = Names(context.process.program, self._given, context.after)
        statements = (code.statement for code in self._names.statements)
        self._handed_out = {one for one in statements if is_given(one, context.exercise.handed_out)}
        self._question = set(statements_of_question(context))
        self._is_of_calls = name != PROGRAM.name and context.members[self._owner].kind != "value"
        self._starts = self._find_starts()
        self._require_work()

    def avoids(self, *names: str) -> None:
        __tracebackhide__ = True
        if not names:
            raise GraderError('`avoids` needs a name, such as "numpy.convolve".')
        must_exist = self._context.exercise.has_reference
        forbidden = [Forbidden.named(name, self._given, must_exist=must_exist) for name in names]
        for node, code in self._nodes():
            meanings = self._names.meanings(node, code)
            is_library = any(isinstance(meaning, str) for meaning in meanings)
            for one in (one for one in forbidden if is_library or not one.path):
                if one.is_used_by(node, code, self._names, meanings):
                    raise self._rejection("forbidden_call", _uses(one), _place(node, code))
        functions = [one for one in forbidden if one.path]
        own = [code for code in self._names.statements if not self._is_given(code)]
        if functions and watching.may_hide(own, functions):
            # A call shows what it reaches. A variable has only its statements to go by.
            watched = {code.statement for code in (own if self._is_of_calls else self._reached())}
            if found := watching.first_use(
                self._context,
                functions,
                self._cases(),
                watched - self._handed_out,
                whole=not self._is_of_calls,
            ):
                raise self._rejection("forbidden_call", _uses(found[0]), found[1])

    def has_no_loops(self) -> None:
        __tracebackhide__ = True
        for node, code in self._nodes():
            if loop := _LOOPS.get(type(node)):
                said = f"must do without loops, but uses {loop}."
                raise self._rejection("loop", said, _place(node, code))

    def recurses(self) -> None:
        __tracebackhide__ = True
        starts = [code for code in self._starts if not self._is_given(code)]
        methods = (self._names.methods_of(code).values() for code in starts)
        starts += [method for of_class in [*methods] for codes in of_class for method in codes]
        if not reach.recurses(self._names, starts):
            said = "must use recursion, but neither it nor a helper calls itself."
            raise self._rejection("no_recursion", said, None)

    def _find_starts(self) -> list[Code]:
        names = self._names
        if self._name == PROGRAM.name:
            asked = [code for code in names.statements if code.statement in self._question]
            return asked if self._context.after else names.statements
        source = self._context.process.program.source_of(self._owner)
        found = [one for one in names.top_level(source, self._owner) if isinstance(one, Code)]
        if method := self._name.partition(".")[2]:
            own = [one for code in found for one in names.methods_of(code).get(method, [])]
            return own or names.methods.get(method, [])  # it may be inherited
        # The name may be no more than an import, as in `from numpy import convolve`.
        return found or names.modules[source].bindings.get(self._owner, [])

    def _require_work(self) -> None:
        """An untouched stub breaks no rule, but has earned nothing."""
        context = self._context
        own = [code for code in self._starts if not self._is_given(code)]
        source = context.process.program.source_of(self._owner)
        is_unseen = not self._starts and source.may_bind_unseen(self._owner)
        stubs = (isinstance(code.node, ast.stmt) and is_stub(code.node) for code in own)
        if all(stubs) and not is_unseen:
            context._lacks_work("not_attempted", DefinitionStatus.UNWRITTEN.reason)
            raise AssertionError(f"`{self._name}` {DefinitionStatus.UNWRITTEN.reason}")

    def _nodes(self) -> Iterator[tuple[ast.AST, Code]]:
        """Each node of the code that the rule is about, but for what was handed out."""
        for code in self._reached():
            if code.imported:
                use = ast.copy_location(ast.Name(self._owner, ast.Load()), code.node)
                yield use, replace(code, position=code.position + 1)
            elif not self._is_given(code):
                for node, _, inner in self._names.nodes(code):
                    yield from ((part, inner) for part in (node, *evaluated(node)))

    def _reached(self) -> list[Code]:
        if self._name == PROGRAM.name and not self._context.after:
            return self._starts
        return reach.reached(self._names, self._starts, lambda code: self._is_input(code.statement))

    def _is_input(self, statement: Parsed) -> bool:
        """Whether it answers another question, to which the rule does not apply."""
        context = self._context
        if self._is_of_calls:
            return False
        if context.after:
            is_above = statement in context.process.program.main.source.statements
            return is_above and statement not in self._question
        own_cells = (code.statement.cell for code in self._starts)
        if context.exercise.is_notebook and statement.cell in own_cells:
            return False
        return self._owner not in statement.binds and not statement.binds.isdisjoint(
            context.members
        )

    def _is_given(self, code: Code) -> bool:
        return code.statement in self._handed_out

    def _cases(self) -> list[tuple[str, Raw]]:
        """Calls that the student may know of, since the line that they lead to will be shown."""
        context = self._context
        names = list(context.members) if self._name == PROGRAM.name else [self._name]
        cases = [(name, case) for name in names for case in context.key.shown_cases(name)]
        by_hand = () if context.hidden else context.recorded_calls
        return cases + [
            (call.member.name, call.case)
            for call in by_hand
            if call.case and call.member.name in names
        ]

    def _rejection(self, pattern: str, said: str, place: Place | None) -> Rejection:
        finding = Finding(
            function=self._owner,
            headline=f"`{self._name}` {said}",
            pattern=pattern,
            evidence="pattern" if place else None,
            places=[place] if place else [],
            fingerprint=f"{self._name} {pattern}",
        )
        where = f"\n{place}: {place.code}" if place else ""
        return Rejection("Failed on a rule for the code.", finding.headline + where, None, finding)


def _uses(forbidden: Forbidden) -> str:
    return f"uses `{forbidden.written}`, which is not allowed here."


def _place(node: ast.AST, code: Code) -> Place:
    return code.statement.cell.place(getattr(node, "lineno", 1))
