"""Slips that can be named without a repair: the code shows them, and the failing call ran them."""

import ast
import re
from collections.abc import Iterator

from grader.feedback.importable import needs_import
from grader.feedback.repair.call_edits import is_method_name
from grader.feedback.repair.edit import Scope
from grader.feedback.repair.statement_edits import (
    IN_PLACE,
    Line,
    broken_swap,
    changed_name,
    is_starting_value,
    lines_in,
    unraised_error,
)
from grader.feedback.slips import Slip

Found = Iterator[tuple[Slip, ast.expr | ast.stmt]]
_BUILT_IN_TYPES = ("list", "str", "dict", "set", "ndarray")
# How an error or a trace names the type of a method.
_METHOD = re.compile(r"[<'](builtin_function_or_)?method[>']")
_MAKE_ITERATORS = {"reversed", "map", "filter", "zip"}
_CATCH_ALL = ("Exception", "BaseException")
# No one catches these on purpose.
_ERRORS_OF_THE_CODE = ("NameError", "UnboundLocalError", "AttributeError", "TypeError")


def named_slips(scope: Scope) -> Found:
    """The surest first."""
    lines = [line for line in lines_in(scope.function.node) if scope.has_run(line.node)]
    yield from swallowed_errors(scope)
    for name in scope.names:
        if scope.is_undefined(name) and name.id not in scope.variables and needs_import(name.id):
            yield Slip.MISSING_IMPORT, name
    finders = _uncalled_methods, _misused_statements, _loop_slips, _reused_parameters, _never_equal
    for find in finders:
        for line in lines:
            yield from find(line, scope)


def unused_parameter(scope: Scope) -> str | None:
    """One that the function never reads, although it does read another."""
    parameters = scope.parameters[bool(scope.function.owner) :]
    unused = [name for name in parameters if name in scope.unread]
    return unused[0] if 0 < len(unused) < len(parameters) and "locals" not in scope.reads else None


def kept_data(scope: Scope) -> Found:
    """The statements that change a global or a default, which the next call then finds changed."""
    function = scope.function.node
    defaults = dict(zip(function.args.args[::-1], function.args.defaults[::-1], strict=False))
    shared = {part.arg for part, value in defaults.items() if not isinstance(value, ast.Constant)}
    declared = {name for node in scope.nodes if isinstance(node, ast.Global) for name in node.names}
    for node in (line.node for line in lines_in(function) if scope.has_run(line.node)):
        name = changed_name(node)
        if name in shared:
            yield Slip.SHARED_DEFAULT, node
        elif (name and name not in scope.variables) or any(_adds_to(node, one) for one in declared):
            yield Slip.KEPT_GLOBAL, node


def swallowed_errors(scope: Scope) -> Iterator[tuple[Slip, ast.stmt]]:
    """The statements whose error a handler for everything has caught, and not raised again."""
    for line in lines_in(scope.function.node):
        error = scope.errors.get(line.node.lineno, "")
        around: Line | None = line
        while error and around:
            if isinstance(around.holder, ast.Try) and around.field == "body":
                handlers = (part for part in around.holder.handlers if scope.has_run(part.body[0]))
                if any(_hides(handler, error) for handler in handlers):
                    yield Slip.SWALLOWED, line.node
                    break
            around = around.outer


def _hides(handler: ast.ExceptHandler, error: str) -> bool:
    is_broad = handler.type is None or getattr(handler.type, "id", "") in _CATCH_ALL
    raises = any(isinstance(node, ast.Raise) and not node.exc for node in handler.body)
    return is_broad and not raises and (error.startswith(_ERRORS_OF_THE_CODE) or not handler.type)


def _uncalled_methods(line: Line, scope: Scope) -> Found:
    functions = {*scope.global_functions} - scope.variables.keys()
    for parent in _own_nodes(line.node):
        # As an argument, or under another name, it may well be called later.
        if isinstance(parent, ast.Call | ast.keyword) or _is_called_later(parent, scope):
            continue
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.Attribute) and is_method_name(node.attr):
                seen = [scope.errors.get(node.lineno, ""), *scope.values_on(node.lineno)]
                is_seen = any(map(_METHOD.search, seen))
                if scope.type_of(node.value) in _BUILT_IN_TYPES or is_seen:
                    yield Slip.NOT_CALLED, node
            is_operand = isinstance(parent, ast.Compare | ast.BinOp | ast.If)
            if is_operand and isinstance(node, ast.Name) and node.id in functions:
                yield Slip.NOT_CALLED, node


def _own_nodes(statement: ast.stmt) -> list[ast.AST]:
    nodes: list[ast.AST] = [statement]
    for node in nodes:
        nodes += (part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.stmt))
    return nodes


def _is_called_later(statement: ast.AST, scope: Scope) -> bool:
    match statement:
        case ast.Assign([ast.Name(name)]):
            calls = (node for node in scope.nodes if isinstance(node, ast.Call))
            return any(getattr(call.func, "id", "") == name for call in calls)
    return False


def _misused_statements(line: Line, scope: Scope) -> Found:
    match node := line.node:
        case ast.Expr(ast.Compare(ast.Name() | ast.Subscript() | ast.Attribute(), [ast.Eq()])):
            yield Slip.COMPARES, node
        case ast.Raise() if "must derive from" in scope.errors.get(node.lineno, ""):
            yield Slip.RAISES_ANSWER, node
        case (
            ast.Return(ast.Call(ast.Attribute(owner, method)) as call)
            | ast.Assign(value=ast.Call(ast.Attribute(owner, method)) as call)
        ) if method in IN_PLACE and scope.type_of(owner) in (*_BUILT_IN_TYPES, "NoneType"):
            yield Slip.IN_PLACE_RESULT, call
        case ast.Expr(ast.BinOp() | ast.Call(ast.Name("sorted" | "reversed")) as value):
            yield Slip.RESULT_UNUSED, value
        case ast.Expr() if unraised_error(node):
            yield Slip.NOT_RAISED, node
        case ast.Assign() if broken_swap(line):
            yield Slip.LOST_IN_SWAP, node


def _never_equal(line: Line, scope: Scope) -> Found:
    """A new iterator equals nothing, and a type equals no text."""
    own = {*scope.global_functions, *scope.global_variables, *scope.variables}
    for node in _own_nodes(line.node):
        match node:
            case ast.Compare(left, [ast.Eq() | ast.NotEq()], [right]):
                for one, other in ((left, right), (right, left)):
                    match one, other:
                        case ast.Call(ast.Name(name)), _ if name in _MAKE_ITERATORS - own:
                            yield Slip.NEVER_EQUAL, node
                        case ast.Call(ast.Name("type")), ast.Constant(str()) if "type" not in own:
                            yield Slip.NEVER_EQUAL, node


def _loop_slips(line: Line, scope: Scope) -> Found:
    node, loop = line.node, line.loop
    # Of `if found: return True` and `else: return False`, only the second is at fault.
    is_last_return = (
        isinstance(node, ast.Return) and loop and node.end_lineno == loop.node.end_lineno
    )
    if loop and is_last_return and _always_returns(loop.node):
        yield Slip.RETURN_IN_LOOP, node
    if is_starting_value(node) and _needs_resetting(line, scope):
        yield Slip.NOT_RESET, node
    is_left = any(isinstance(later, ast.Return | ast.Break) for later in line.after)
    for around in line.loops if isinstance(node, ast.Expr | ast.Delete) and not is_left else ():
        match around:
            case ast.For(iter=ast.Name(name)) if name == changed_name(node):
                yield Slip.CHANGED_IN_LOOP, node


def _reused_parameters(line: Line, scope: Scope) -> Found:
    if isinstance(loop := line.node, ast.For):
        body = loop.body[0].lineno
        needed = {name.id for name in scope.names if name.lineno < body and _is_read(name)}
        for name in (node for node in ast.walk(loop.target) if isinstance(node, ast.Name)):
            if name.id in scope.parameters and name.id not in needed:
                yield Slip.PARAMETER_REUSED, name


def _is_read(name: ast.Name) -> bool:
    return isinstance(name.ctx, ast.Load)


def _always_returns(loop: ast.stmt) -> bool:
    def ends(block: list[ast.stmt]) -> bool:
        match block:
            case [*_, ast.Return()]:
                return True
            case [*_, ast.If(_, body, orelse)]:
                return ends(body) and ends(orelse)
        return False

    goes_on = any(isinstance(node, ast.Continue) for node in ast.walk(loop))
    return isinstance(loop, ast.For | ast.While) and ends(loop.body) and not goes_on


def _needs_resetting(line: Line, scope: Scope) -> bool:
    """Whether an inner loop adds to the variable, and only a loop around that one uses the sum."""
    assert isinstance(line.node, ast.Assign)
    name = ast.unparse(line.node.targets[0])
    mentions = [
        other
        for other in lines_in(scope.function.node)
        if other.node is not line.node
        and any(getattr(node, "id", "") == name for node in _own_nodes(other.node))
    ]
    adding = [other for other in mentions if _adds_to(other.node, name)]
    using = [other for other in mentions if not _adds_to(other.node, name)]
    around = {loop for other in adding for loop in other.loops[1:]} - {*line.loops}
    return bool(using) and all(
        other.loops and other.loops[0] in around and not is_starting_value(other.node)
        for other in using
    )


def _adds_to(statement: ast.stmt, name: str) -> bool:
    match statement:
        case ast.Assign([ast.Name(target)], ast.BinOp(ast.Name(old))):
            return target == old == name
    return changed_name(statement) == name and not isinstance(statement, ast.Assign)
