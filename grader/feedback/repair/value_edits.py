"""The edits to variables, items, slices, and the values that are looped over or returned."""

import ast
from collections.abc import Iterator
from difflib import get_close_matches

from grader.feedback.repair.call_edits import swaps
from grader.feedback.repair.edit import (
    CERTAIN,
    FAR_FETCHED,
    LIKELY,
    PLAUSIBLE,
    UNLIKELY,
    Scope,
    altered,
    code,
)
from grader.feedback.repair.site import (
    Replacements,
    Rule,
    Site,
    is_copy,
)
from grader.feedback.slips import Slip


def _whole_values(site: Site, scope: Scope) -> Replacements:
    node = site.node
    if not site.is_value:
        return
    is_returned = isinstance(site.parent, ast.Return)
    if isinstance(node, ast.Constant | ast.List | ast.Tuple) or (
        is_returned and scope.type_of(node) == "int"
    ):
        for value in simple_values(node, scope):
            yield Slip.VALUE, UNLIKELY, value
    if isinstance(node, ast.Constant) or scope.type_of(node) in ("int", "bool"):
        return
    if is_returned:
        for template in ("list(a)", "tuple(a)", "int(a)", "a[0]"):
            yield Slip.TYPE, UNLIKELY, code(template, node, a=node)
        yield Slip.BACKWARDS, UNLIKELY, code("a[::-1]", node, a=node)
    elif isinstance(node, ast.Name | ast.Subscript | ast.Attribute):
        yield Slip.NO_COPY, LIKELY, code("a.copy()", node, a=node)
        if scope.type_of(node) in ("tuple", "str"):
            yield Slip.TYPE, PLAUSIBLE, code("list(a)", node, a=node)


def simple_values(at: ast.expr | ast.stmt, scope: Scope) -> Iterator[ast.expr]:
    """What a function might return in a special case."""
    for name in scope.known_at(at):
        yield code("a", at, a=name)
    for name in scope.sequences_at(at):
        yield code("len(a)", at, a=name)
    for text in ("0", "True", "False", "[]", "None", "1", "-1"):
        yield code(text, at)


def _variables(site: Site, scope: Scope) -> Replacements:
    if not isinstance(node := site.node, ast.Name):
        return
    others = [name for name in scope.known_at(node) if name != node.id]
    if scope.is_undefined(node):
        for word in get_close_matches(node.id.capitalize(), ("True", "False", "None"), n=1):
            yield Slip.UNDEFINED, CERTAIN, code(word, node)
        if scope.function.owner and "self" in scope.parameters:
            yield Slip.NO_SELF, CERTAIN, code(f"self.{node.id}", node)
    if site.field == "func":
        if node.id in scope.global_functions:
            for name in scope.global_functions:
                yield Slip.FUNCTION, PLAUSIBLE, altered(node, id=name)
    elif node.id in scope.global_functions and node.id not in scope.variables:
        arguments = [code("a", node, a=name) for name in scope.parameters]
        yield Slip.NOT_CALLED, LIKELY, altered(code("a()", node, a=node), args=arguments)
    elif node.id in scope.global_variables and node.id not in scope.variables:
        for name in scope.parameters:
            yield Slip.GLOBAL_VARIABLE, PLAUSIBLE, altered(node, id=name)
    elif node.id in scope.variables:
        kind, has_raised = scope.type_of(node), node.lineno in scope.errors
        for name in others:
            is_alike = not kind or scope.type_of(name) in (kind, "")
            slip = Slip.INDEX if site.is_index else Slip.VARIABLE
            if name in scope.unread:
                yield slip, LIKELY if is_alike else PLAUSIBLE, altered(node, id=name)
            elif is_alike:
                # A slip is likelier between variables that were made together, as `i` and `j` are.
                is_near = abs(scope.variables[name] - scope.variables[node.id]) <= 1
                yield slip, PLAUSIBLE if is_near else UNLIKELY, altered(node, id=name)
            elif has_raised or site.is_value:
                yield slip, UNLIKELY, altered(node, id=name)
            elif name in scope.parameters:
                yield slip, FAR_FETCHED, altered(node, id=name)


def other_target(site: Site, scope: Scope) -> Replacements:
    node = site.node
    if isinstance(node, ast.Name) and isinstance(site.parent, ast.Assign | ast.AugAssign):
        for name in scope.known_at(node):
            if name != node.id and scope.variables[name] < node.lineno:
                if node.id in scope.unread:
                    yield Slip.VARIABLE, PLAUSIBLE, altered(node, id=name)
                elif scope.type_of(name) == scope.type_of(node):
                    yield Slip.VARIABLE, UNLIKELY, altered(node, id=name)
        if "self" in scope.parameters and (node.id in scope.unread or scope.is_undefined(node)):
            yield Slip.NO_SELF, LIKELY, altered(code(f"self.{node.id}", node), ctx=ast.Store())
    if isinstance(node, ast.Attribute) and "self" in scope.parameters:
        others = {part.attr for part in scope.nodes if isinstance(part, ast.Attribute)}
        for name in get_close_matches(node.attr, sorted(others - {node.attr}), n=1):
            yield Slip.VARIABLE, LIKELY, altered(node, attr=name)
        if getattr(node.value, "id", None) == scope.function.owner:
            yield Slip.SHARED_BY_OBJECTS, LIKELY, altered(node, value=code("self", node))
    if isinstance(node, ast.Tuple):
        yield from swaps(site, scope)


def _items(site: Site, scope: Scope) -> Replacements:
    """An item for its position, or for the list or tuple around it."""
    node, parent = site.node, site.parent
    has_raised = node.lineno in scope.errors
    is_added = isinstance(parent, ast.BinOp | ast.AugAssign) and isinstance(parent.op, ast.Add)
    if has_raised and (is_added or site.is_value) and not isinstance(node, ast.List | ast.Tuple):
        yield Slip.ITEM, LIKELY, code("[a]", node, a=node)
        yield Slip.ITEM, PLAUSIBLE, code("(a,)", node, a=node)
    elif is_added and isinstance(node, ast.Name | ast.Subscript) and scope.type_of(node) != "int":
        yield Slip.ITEM, PLAUSIBLE, code("[a]", node, a=node)
        yield Slip.ITEM, PLAUSIBLE, code("(a,)", node, a=node)
    if isinstance(node, ast.Subscript) and scope.has_raised(node, "KeyError"):
        for template in ("a.get(b, 0)", "a.get(b)", "a.get(b, [])", "a.setdefault(b, [])"):
            yield Slip.MISSING_KEY, LIKELY, code(template, node, a=node.value, b=node.slice)
    if isinstance(node, ast.Subscript) and not is_copy(node):
        yield Slip.SLICE if isinstance(node.slice, ast.Slice) else Slip.ITEM, PLAUSIBLE, node.value
        if isinstance(node.slice, ast.Name):
            yield Slip.ITEM, PLAUSIBLE, node.slice
    is_used = isinstance(parent, ast.Compare | ast.Call | ast.Return | ast.BinOp | ast.AugAssign)
    if not isinstance(node, ast.Name | ast.Subscript) or not is_used or site.field == "func":
        return
    kind = scope.type_of(node)
    if kind == "int" and not scope.uses_arrays:
        for name in scope.sequences_at(node):
            is_its_index = (name, getattr(node, "id", "")) in scope.look_ups
            cost = LIKELY if is_its_index and isinstance(parent, ast.Compare) else UNLIKELY
            yield Slip.ITEM, cost, code("a[b]", node, a=name, b=node)
    elif kind in ("tuple", "list", "str", "") and (has_raised or isinstance(parent, ast.Compare)):
        for template in ("len(a)", "a[0]", "a[1]"):
            yield Slip.ITEM, PLAUSIBLE if kind else UNLIKELY, code(template, node, a=node)


def _loops(site: Site, scope: Scope) -> Replacements:
    if site.field != "iter":
        return
    match node := site.node:
        case ast.Call(ast.Name("range"), [*_, ast.Call(ast.Name("len"), [items])]):
            yield Slip.LOOP_VALUES, PLAUSIBLE, items
        case ast.Call(ast.Name("range"), [items]) if scope.is_sequence(items):
            yield Slip.LOOP_VALUES, LIKELY, items
        case ast.Call(ast.Name("range")):
            pass
        case _ if scope.type_of(node) == "int":
            yield Slip.LOOP_VALUES, LIKELY, code("range(a)", node, a=node)
        case _:
            yield Slip.CHANGED_IN_LOOP, PLAUSIBLE, code("list(a)", node, a=node)
            for template in ("range(len(a))", "enumerate(a)", "a.items()"):
                yield Slip.LOOP_VALUES, PLAUSIBLE, code(template, node, a=node)
    match node:
        case ast.Name() if scope.type_of(node) == "str":
            yield Slip.CHARACTERS, LIKELY, code("a.split()", node, a=node)
        case ast.Call(ast.Attribute(attr="lower" | "upper" | "strip")):
            yield Slip.CHARACTERS, LIKELY, code("a.split()", node, a=node)
        case ast.Call(ast.Name("range"), [stop]):
            yield Slip.LOOP_START, PLAUSIBLE, code("range(1, a)", node, a=stop)
            yield Slip.LOOP_START, UNLIKELY, code("range(1, a + 1)", node, a=stop)
        case ast.Call(ast.Name("range"), [_, stop]):
            yield Slip.LOOP_START, PLAUSIBLE, code("range(a)", node, a=stop)
    yield Slip.LOOP_VALUES, UNLIKELY, code("reversed(a)", node, a=node)


def _slices(site: Site, scope: Scope) -> Replacements:
    match node := site.node:
        case ast.Slice(lower, upper, step):
            for field in ("lower", "upper", "step"):
                if getattr(node, field):
                    yield Slip.SLICE, PLAUSIBLE, altered(node, **{field: None})
            if bool(lower) != bool(upper):
                yield Slip.SLICE, PLAUSIBLE, altered(node, lower=upper, upper=lower)
            if lower and upper:
                yield (
                    Slip.SLICE,
                    PLAUSIBLE,
                    altered(node, upper=code("a + b", node, a=lower, b=upper)),
                )
            elif not step:
                missing = {"upper": code("-1", node)} if lower else {"lower": code("1", node)}
                yield Slip.SLICE, UNLIKELY, altered(node, **missing)
        case ast.Name() | ast.Constant() if site.field == "slice":
            yield Slip.SLICE, UNLIKELY, code("x[:a]", node, a=node).slice
            yield Slip.SLICE, UNLIKELY, code("x[a:]", node, a=node).slice
            if scope.uses_arrays:
                yield Slip.AXIS, PLAUSIBLE, code("x[:, a]", node, a=node).slice
        case _ if site.is_value and scope.type_of(node) in ("list", "tuple", "str", ""):
            for name in scope.unread:
                if name in scope.parameters and scope.type_of(name) == "int":
                    yield Slip.MISSING_TERM, PLAUSIBLE, code("a[:b]", node, a=node, b=name)


RULES: list[Rule] = [_variables, _items, _loops, _slices, _whole_values]
