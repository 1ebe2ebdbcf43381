"""The edits that add, remove, move or rewrite a statement."""

import ast
import builtins
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from grader.feedback.importable import IMPORTS
from grader.feedback.repair.edit import (
    CERTAIN,
    FAR_FETCHED,
    LIKELY,
    PLAUSIBLE,
    UNLIKELY,
    Change,
    Edit,
    Scope,
    altered,
    called_name,
    code,
    is_original,
)
from grader.feedback.repair.expression_edits import expression_edits
from grader.feedback.repair.number_edits import other_operators
from grader.feedback.repair.site import sites_in
from grader.feedback.repair.value_edits import simple_values
from grader.feedback.slips import Slip
from grader.submission.statement import Function

Loop = ast.For | ast.While
IN_PLACE = {"append", "extend", "insert", "remove", "sort", "reverse", "add", "update", "clear"}
_COMMON_BUILTINS = (
    *("len", "range", "sorted", "reversed", "enumerate", "list", "tuple", "set", "dict", "any"),
    *("max", "min", "sum", "abs", "int", "float", "str", "filter", "map", "zip", "round", "print"),
)


class Line(NamedTuple):
    """A statement, and the block that it stands in."""

    node: ast.stmt
    holder: ast.AST
    field: str
    outer: "Line | None"

    @property
    def block(self) -> list[ast.stmt]:
        block: list[ast.stmt] = getattr(self.holder, self.field)
        return block

    @property
    def before(self) -> list[ast.stmt]:
        return self.block[: self.block.index(self.node)]

    @property
    def after(self) -> list[ast.stmt]:
        return self.block[self.block.index(self.node) + 1 :]

    @property
    def loop(self) -> "Line | None":
        """The innermost loop around it."""
        if self.outer is None or isinstance(self.holder, Function):
            return None
        is_in_body = isinstance(self.holder, Loop) and self.field == "body"
        return self.outer if is_in_body else self.outer.loop

    @property
    def loops(self) -> list[ast.stmt]:
        """All loops around it, the innermost first."""
        return [self.loop.node, *self.loop.loops] if self.loop else []

    def change_to(self, *statements: ast.stmt) -> Change:
        block = [*self.before, *statements, *self.after]
        is_needed = self.field != "orelse"
        return Change(self.holder, self.field, block or [code("pass", self.node)] * is_needed)

    def edit(self, slip: Slip, cost: int, *statements: ast.stmt) -> Edit:
        return Edit(slip, cost, self.node, [self.change_to(*statements)])


def lines_in(holder: ast.AST, outer: Line | None = None) -> Iterator[Line]:
    for field in ("body", "orelse", "finalbody"):
        for node in getattr(holder, field, ()):
            yield (line := Line(node, holder, field, outer))
            for inner in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
                yield from lines_in(inner, line)


def edits_of(scope: Scope) -> Iterator[Edit]:
    """All edits that could change the failing call. Each points at a line that ran in it."""
    yield from _undefined_names(scope)
    lines = list(lines_in(scope.function.node))
    for line in lines:
        if scope.has_run(line.node):
            yield from expression_edits(line.node, scope)
            for rule in _RULES if is_original(line.node) else ():
                yield from rule(line, scope)
    if last := next((line.node for line in reversed(lines) if _is_top_level(line, scope)), None):
        yield from _missing_return(last, scope)
    yield from _empty_inputs(lines, scope)
    yield from _shared_values(scope)


def _is_top_level(line: Line, scope: Scope) -> bool:
    node = line.node
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return line.outer is None and is_original(node) and scope.has_run(node) and not is_text


def _undefined_names(scope: Scope) -> Iterator[Edit]:
    function = scope.function.node
    for node in filter(is_original, scope.names):
        is_undefined = scope.is_undefined(node)
        # A global or built-in name in place of a parameter raises no NameError.
        is_stray = node.id not in scope.variables and node.lineno in scope.lines_run
        if not is_undefined and not (is_stray and node.id not in scope.global_functions):
            continue
        if is_undefined and node.id in IMPORTS and node.id not in scope.variables:
            body = [code(IMPORTS[node.id], function), *function.body]
            yield Edit(Slip.MISSING_IMPORT, CERTAIN, node, [Change(function, "body", body)])
        uses = [other for other in scope.names if other.id == node.id]
        for cost, name in _meant_names(node, scope):
            slip = Slip.UNDEFINED if is_undefined else Slip.VARIABLE
            # To merge two variables is no small edit, unless one is the other misspelt.
            if cost == CERTAIN or node.id not in scope.variables:
                yield Edit(slip, cost, node, [Change(use, "id", name) for use in uses])
            if node.id in scope.variables:
                yield Edit(slip, LIKELY, node, [Change(node, "id", name)])
        for start in ("0", "-1", "[]", "()", "False", "None", "1") if is_undefined else ():
            body = [code(f"a = {start}", function, a=node.id), *function.body]
            yield Edit(Slip.UNDEFINED, PLAUSIBLE, node, [Change(function, "body", body)])


def _meant_names(node: ast.Name, scope: Scope) -> Iterator[tuple[int, str]]:
    is_undefined = scope.is_undefined(node)
    further = [*scope.global_functions, *_COMMON_BUILTINS]
    for name in (*scope.known_at(node), *(further if is_undefined else ())):
        if name == node.id:
            continue
        if is_undefined or node.lineno in scope.errors:
            is_close = SequenceMatcher(None, name.lower(), node.id.lower()).ratio() > 0.7
            if is_close or (is_undefined and name in scope.unread):
                yield CERTAIN, name
            elif is_undefined and name in scope.variables:
                yield LIKELY, name
        elif name in scope.unread and name in scope.parameters and node.id not in vars(builtins):
            yield LIKELY, name


def _rewritten(line: Line, scope: Scope) -> Iterator[Edit]:
    match node := line.node:
        case ast.Expr(
            ast.Compare(ast.Name() | ast.Subscript() | ast.Attribute() as a, [ast.Eq()], [b])
        ):
            yield line.edit(Slip.COMPARES, CERTAIN, code("a = b", node, a=a, b=b))
        case ast.Expr(ast.Call(ast.Name("print"), [*_, value])):
            yield line.edit(Slip.PRINTS, LIKELY, code("return a", node, a=value))
        case ast.Return(ast.Call(ast.Name("print"), [*_, value])):
            yield line.edit(Slip.PRINTS, CERTAIN, code("return a", node, a=value))
        case ast.Raise(ast.expr() as value):
            if "must derive from" in scope.errors.get(node.lineno, ""):
                yield line.edit(Slip.RAISES_ANSWER, CERTAIN, code("return a", node, a=value))
        case ast.Return(None):
            for value in simple_values(node, scope):
                yield line.edit(Slip.NO_RETURN, PLAUSIBLE, code("return a", node, a=value))
        case ast.Return(ast.BinOp(ast.Attribute(ast.Name("self")) as attribute) as value):
            storing = code("a = b", node, a=attribute, b=value)
            yield line.edit(Slip.NOT_STORED, LIKELY, storing)
        case ast.Break():
            yield line.edit(Slip.LOOP_EXIT, LIKELY, code("continue", node))
        case ast.Continue() | ast.Pass() if line.loop:
            yield line.edit(Slip.LOOP_EXIT, LIKELY, code("break", node))
        case ast.AugAssign(ast.Subscript(table, key) as target, operator, value):
            for start in ("0", "[]") if scope.has_raised(node, "KeyError") else ():
                old = code(f"a.get(b, {start})", node, a=table, b=key)
                new = altered(code("a + b", node, a=old, b=value), op=operator)
                yield line.edit(Slip.MISSING_KEY, LIKELY, code("a = b", node, a=target, b=new))
        case ast.If(test, body, []):
            loop = altered(code("while a: pass", node, a=test), body=body)
            yield line.edit(Slip.NOT_REPEATED, UNLIKELY, loop)
        case ast.For(orelse=[]) | ast.While(orelse=[]) if line.after and _can_break(node):
            for value in simple_values(line.after[0], scope):
                otherwise = [code("return a", node, a=value)]
                yield Edit(Slip.NOTHING_FOUND, UNLIKELY, node, [Change(node, "orelse", otherwise)])
    if isinstance(node, ast.If):
        yield from _branches(line, node)


def _can_break(loop: ast.stmt) -> bool:
    return any(isinstance(node, ast.Break) for node in ast.walk(loop))


def _branches(line: Line, node: ast.If) -> Iterator[Edit]:
    match node.orelse, line.after:
        case [], [ast.If() as following, *rest]:
            block = [*line.before, altered(node, orelse=[following]), *rest]
            yield Edit(
                Slip.CONDITION, PLAUSIBLE, node.test, [Change(line.holder, line.field, block)]
            )
        case [_, *_], _:
            swapped = altered(node, body=node.orelse, orelse=node.body)
            yield Edit(Slip.CONDITION, UNLIKELY, node.test, [line.change_to(swapped)])
            yield line.edit(Slip.CONDITION, PLAUSIBLE, altered(node, orelse=[]), *node.orelse)
    if line.field == "orelse" and not node.orelse:
        yield Edit(Slip.CONDITION, PLAUSIBLE, node.test, [line.change_to(*node.body)])


def _assignments(line: Line, scope: Scope) -> Iterator[Edit]:
    match node := line.node:
        case ast.AugAssign(target, operator, value):
            for slip, cost, other in other_operators(operator, scope):
                yield line.edit(slip, cost, altered(node, op=other))
            yield line.edit(Slip.OPERATOR, PLAUSIBLE, code("a = b", node, a=target, b=value))
            if scope.is_sequence(target):
                new = altered(code("a + b", node, a=target, b=value), op=operator)
                yield line.edit(Slip.NO_COPY, LIKELY, code("a = b", node, a=target, b=new))
        case ast.Assign([ast.Name() | ast.Subscript() | ast.Attribute() as target], value):
            if line.loop or isinstance(target, ast.Attribute):
                yield line.edit(Slip.OVERWRITES, LIKELY, code("a += b", node, a=target, b=value))
                yield line.edit(Slip.OVERWRITES, UNLIKELY, code("a *= b", node, a=target, b=value))
    written = (
        name for name in scope.parameters if scope.type_of(name) in ("list", "ndarray", "dict")
    )
    for name in filter(lambda name: name == changed_name(node), written):
        function = scope.function.node
        body = [code("a = a.copy()", function, a=name), *function.body]
        yield Edit(Slip.NO_COPY, PLAUSIBLE, node, [Change(function, "body", body)])


def changed_name(statement: ast.stmt) -> str | None:
    """The variable whose value the statement changes in place, or may."""
    match statement:
        case ast.Assign([ast.Subscript(ast.Name(name))]) | ast.Delete(
            [ast.Subscript(ast.Name(name))]
        ):
            return name
        case ast.AugAssign(ast.Name(name) | ast.Subscript(ast.Name(name))):
            return name
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), method))):
            return name if method in (*IN_PLACE, "pop", "fill") else None
    return None


def _lost_results(line: Line, scope: Scope) -> Iterator[Edit]:
    node = line.node
    value = getattr(node, "value", None)
    match value:
        case ast.Call(ast.Attribute(owner, method)) if method in IN_PLACE:
            alone = ast.Expr(value, lineno=node.lineno, col_offset=0)
            if isinstance(node, ast.AugAssign):
                yield Edit(Slip.IN_PLACE_RESULT, CERTAIN, value, [line.change_to(alone)])
            elif isinstance(node, ast.Return | ast.Assign):
                changes = [line.change_to(alone, altered(node, value=owner))]
                yield Edit(Slip.IN_PLACE_RESULT, CERTAIN, value, changes)
        case ast.Constant():
            pass
        case ast.expr() if isinstance(node, ast.Expr) and called_name(value) != "print":
            yield line.edit(Slip.RESULT_UNUSED, LIKELY, code("return a", node, a=value))
            names = (part.id for part in ast.walk(value) if isinstance(part, ast.Name))
            for name in filter(scope.variables.get, dict.fromkeys(names)):
                yield line.edit(Slip.RESULT_UNUSED, LIKELY, code("a = b", node, a=name, b=value))
            for name in (
                scope.known_at(node) if called_name(value) in scope.global_functions else ()
            ):
                if name not in scope.parameters:
                    adding = code("a += b", node, a=name, b=value)
                    yield line.edit(Slip.RESULT_UNUSED, PLAUSIBLE, adding)
    for call in ast.walk(value) if value else ():
        match call:
            case ast.Call(ast.Attribute(owner, "sort"), []) if call is not value:
                changes = [
                    Change(call, "func", code("sorted", call)),
                    Change(call, "args", [owner]),
                ]
                yield Edit(Slip.IN_PLACE_RESULT, CERTAIN, call, changes)


def _unraised_errors(line: Line, scope: Scope) -> Iterator[Edit]:
    if error := unraised_error(node := line.node):
        yield line.edit(Slip.NOT_RAISED, LIKELY, code("raise a", node, a=error))
    elif isinstance(line.holder, ast.If) and isinstance(node, ast.Expr):
        for name in ("ValueError", "TypeError") if called_name(node.value) == "print" else ():
            yield line.edit(Slip.PRINTS_ERROR, PLAUSIBLE, code("raise a", node, a=name))


def unraised_error(statement: ast.stmt) -> ast.expr | None:
    """The built-in exception that it returns, or makes and drops."""
    if not isinstance(statement, ast.Return | ast.Expr):
        return None
    match statement.value:
        case ast.Call(ast.Name(name)) | ast.Name(name):
            kind = getattr(builtins, name, None)
            if isinstance(kind, type) and issubclass(kind, Exception):
                return statement.value
    return None


def _swaps(line: Line, scope: Scope) -> Iterator[Edit]:
    if pair := broken_swap(line):
        swap = code("a, b = b, a", line.node, a=pair[0], b=pair[1])
        block = [*line.before, swap, *line.after[1:]]
        yield Edit(Slip.LOST_IN_SWAP, LIKELY, line.node, [Change(line.holder, line.field, block)])


def broken_swap(line: Line) -> tuple[ast.expr, ast.expr] | None:
    """The `a` and `b`, if it is `a = b` and the next statement is `b = a`."""
    match line.node, line.after:
        case ast.Assign([a], b), [ast.Assign([c], d), *_] if type(a) is type(d):
            if (ast.unparse(a), ast.unparse(b)) == (ast.unparse(d), ast.unparse(c)):
                return a, b
    return None


def _stale_records(line: Line, scope: Scope) -> Iterator[Edit]:
    """A search for the largest or smallest that never notes the best so far."""
    match node := line.node:
        case ast.If(ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()], [right])):
            in_loops = (part for loop in line.loops[:1] for part in ast.walk(loop))
            assigned = {
                part.id
                for part in in_loops
                if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)
            }
            fixed = scope.variables.keys() - assigned - {*scope.parameters} if line.loop else set()
            for best, value in ((left, right), (right, left)):
                if isinstance(best, ast.Name) and best.id in fixed:
                    body = [code("a = b", node, a=best, b=value), *node.body]
                    yield Edit(Slip.NOT_UPDATED, LIKELY, best, [Change(node, "body", body)])


def _quoted_names(line: Line, scope: Scope) -> Iterator[Edit]:
    texts = [site for site in sites_in(line.node, None) if isinstance(site.node, ast.Constant)]
    for name in scope.known_at(line.node):
        if quoted := [site for site in texts if getattr(site.node, "value", None) == name]:
            changes = [site.change_to(code("a", site.node, a=name)) for site in quoted]
            if is_original(quoted[0].node):
                yield Edit(Slip.QUOTED, LIKELY, quoted[0].node, changes)


def _shared_values(scope: Scope) -> Iterator[Edit]:
    """Each object gets its own of a collection that the class's body or a default makes."""
    function, owner = scope.function.node, scope.function.statement.node
    if function.name != "__init__" or not scope.parameters or not isinstance(owner, ast.ClassDef):
        return
    for node in owner.body:
        match node:
            case ast.Assign([ast.Name(name)], ast.List() | ast.Dict() | ast.Call() as value):
                own = code(f"{scope.parameters[0]}.{name} = a", function, a=value)
                changes = [Change(function, "body", [own, *function.body])]
                yield Edit(Slip.SHARED_BY_OBJECTS, LIKELY, node, changes)
    for parameter, default in zip(
        function.args.args[::-1], function.args.defaults[::-1], strict=False
    ):
        if isinstance(default, ast.List | ast.Dict):
            own = code("a = b", function, a=parameter.arg, b=default)
            changes = [Change(function, "body", [own, *function.body])]
            yield Edit(Slip.SHARED_BY_OBJECTS, PLAUSIBLE, default, changes)


def _removed(line: Line, scope: Scope) -> Iterator[Edit]:
    node = line.node
    if isinstance(node, ast.Return) and line.loop:
        yield line.edit(Slip.RETURN_IN_LOOP, PLAUSIBLE)
    elif isinstance(node, ast.Return) and line.outer and line.outer.after:
        yield line.edit(Slip.EARLY_RETURN, LIKELY)
    elif isinstance(node, ast.Break | ast.Continue):
        yield line.edit(Slip.LOOP_EXIT, PLAUSIBLE)
    elif isinstance(node, ast.If):
        yield line.edit(Slip.EXTRA_STEP, UNLIKELY, *node.orelse)
        yield line.edit(Slip.CONDITION, UNLIKELY, *node.body)
    elif not isinstance(node, ast.Pass | Loop):
        yield line.edit(Slip.EXTRA_STEP, PLAUSIBLE)
    ends_branch = line.loop and not line.after and isinstance(line.holder, ast.If)
    if ends_branch and not isinstance(node, ast.Return | ast.Break | ast.Continue | ast.Raise):
        yield line.edit(Slip.LOOP_EXIT, UNLIKELY, node, code("break", node))


def _moved_out(line: Line, scope: Scope) -> Iterator[Edit]:
    node, outer = line.node, line.outer
    if isinstance(node, ast.Return):
        loop = line.loop
        while loop:
            changes = [line.change_to(), loop.change_to(loop.node, node)]
            yield Edit(Slip.RETURN_IN_LOOP, LIKELY, node, changes)
            loop = loop.loop
    if outer is None or isinstance(line.holder, Function):
        return
    is_in_loop = isinstance(line.holder, Loop)
    if line.before and not (is_in_loop and isinstance(node, ast.Return)):
        changes = [Change(line.holder, line.field, line.before)]
        changes.append(outer.change_to(outer.node, node, *line.after))
        yield Edit(Slip.INDENTATION, PLAUSIBLE if line.after else LIKELY, node, changes)
    if is_in_loop and isinstance(node, ast.Assign | ast.If):
        slip = Slip.RESET_IN_LOOP if isinstance(node, ast.Assign) else Slip.INDENTATION
        cost = LIKELY if is_starting_value(node) else UNLIKELY
        yield Edit(slip, cost, node, [line.change_to(), outer.change_to(node, outer.node)])


def _moved_in(line: Line, scope: Scope) -> Iterator[Edit]:
    node = line.node
    if line.before and isinstance(above := line.before[-1], Loop | ast.If):
        changes = [line.change_to(), Change(above, "body", [*above.body, node])]
        yield Edit(Slip.INDENTATION, PLAUSIBLE, node, changes)
    if is_starting_value(node):
        loops = (part for later in line.after for part in ast.walk(later) if isinstance(part, Loop))
        for loop in loops:
            changes = [line.change_to(), Change(loop, "body", [node, *loop.body])]
            yield Edit(Slip.NOT_RESET, LIKELY, node, changes)
    if line.after and not isinstance(line.after[0], ast.Return):
        block = [*line.before, line.after[0], node, *line.after[1:]]
        yield Edit(Slip.ORDER, UNLIKELY, node, [Change(line.holder, line.field, block)])


def is_starting_value(node: ast.stmt) -> bool:
    match node:
        case ast.Assign([ast.Name()], ast.Constant() | ast.List([]) | ast.Tuple([]) | ast.Dict([])):
            return True
        case ast.Assign([ast.Name()], ast.UnaryOp(ast.USub()) | ast.Call() as value):
            return called_name(value) in ("", "zeros", "zeros_like", "set", "list", "dict", "float")
    return False


def _stuck_loops(line: Line, scope: Scope) -> Iterator[Edit]:
    if isinstance(node := line.node, ast.While) and scope.record.is_out_of_steps:
        for name in dict.fromkeys(n.id for n in ast.walk(node.test) if isinstance(n, ast.Name)):
            for template in ("a += 1", "a -= 1") if scope.type_of(name) == "int" else ():
                body = [*node.body, code(template, node, a=name)]
                yield Edit(Slip.NO_PROGRESS, LIKELY, node.test, [Change(node, "body", body)])
        if isinstance(last := node.body[-1], ast.If) and not last.orelse:
            leaving = Change(last, "orelse", [code("break", last)])
            yield Edit(Slip.NO_PROGRESS, LIKELY, node.test, [leaving])


def _missing_return(last: ast.stmt, scope: Scope) -> Iterator[Edit]:
    function = scope.function.node
    if isinstance(last, ast.Return | ast.Raise) or last.lineno in scope.errors:
        return
    end = altered(last)
    end.lineno = last.end_lineno
    for value in simple_values(end, scope):
        body = [*function.body[: function.body.index(last) + 1], code("return a", end, a=value)]
        yield Edit(Slip.NO_RETURN, PLAUSIBLE, last, [Change(function, "body", body)])


def _empty_inputs(lines: list[Line], scope: Scope) -> Iterator[Edit]:
    """A special case for each parameter that is empty in the failing call."""
    function = scope.function.node
    heading = (line for line in scope.record.lines if line.number == function.lineno)
    values = next((line.values for line in heading if line.file == scope.function.cell.label), {})
    for name in scope.parameters:
        if values.get(name, [""])[0] not in ("[]", "()", "''", "{}", "0"):
            continue
        uses = [
            line.node
            for line in lines
            if is_original(line.node) and scope.has_run(line.node) and _mentions(line.node, name)
        ]
        raising = [statement for statement in uses if statement.lineno in scope.errors]
        loops = [statement for statement in uses if isinstance(statement, Loop)]
        is_number = scope.type_of(name) == "int"
        template = "if a == 0: return b" if is_number else "if len(a) == 0: return b"
        slip, cost = (Slip.ZERO_INPUT, FAR_FETCHED) if is_number else (Slip.EMPTY_INPUT, PLAUSIBLE)
        for culprit in [*raising, *loops, *uses][:1]:
            for value in ("0", "[]", "None", "False", "True", "()", "''", "1", "-1", "{}"):
                guard = code(template, function, a=name, b=code(value, function))
                yield Edit(slip, cost, culprit, [Change(function, "body", [guard, *function.body])])


def _mentions(statement: ast.stmt, name: str) -> bool:
    return any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(statement))


_RULES: list[Callable[[Line, Scope], Iterator[Edit]]] = [
    *(_rewritten, _assignments, _lost_results, _moved_out, _moved_in, _removed, _stuck_loops),
    *(_unraised_errors, _swaps, _stale_records, _quoted_names),
]
