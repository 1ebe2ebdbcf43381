"""The edits that put one expression in place of another."""

import ast
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from grader.feedback.repair import counterparts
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
from grader.feedback.slips import Slip

_MORE_COMPARISONS: dict[type, list[type]] = {
    ast.Lt: [ast.GtE, ast.Eq, ast.NotEq],
    ast.LtE: [ast.Gt, ast.Eq],
    ast.Gt: [ast.LtE, ast.Eq, ast.NotEq],
    ast.GtE: [ast.Lt, ast.Eq],
    ast.Eq: [ast.LtE, ast.GtE, ast.Lt, ast.Gt, ast.In],
    ast.NotEq: [ast.Lt, ast.Gt, ast.NotIn],
    ast.In: [ast.Eq],
}
_MORE_OPERATORS: dict[type, list[type]] = {
    ast.Add: [ast.Mult],
    ast.Mult: [ast.Sub],
    ast.FloorDiv: [ast.Mod],
    ast.BitXor: [ast.Pow],
}
_MORE_FUNCTIONS = {
    "append": ["extend", "add"], "extend": ["append"], "add": ["append"], "push": ["append"],
    "remove": ["pop"], "pop": ["remove"], "index": ["count"], "count": ["index"],
    "sort": ["reverse"], "reverse": ["sort"], "sorted": ["reversed"], "reversed": ["sorted"],
    "max": ["maximum", "argmax", "mean"], "min": ["minimum", "argmin"], "mean": ["max"],
    "argmax": ["max"], "argmin": ["min"], "len": ["sum"], "sum": ["len", "max"],
    "int": ["round", "float"], "round": ["int", "floor", "ceil"], "std": ["var"], "var": ["std"],
    "tuple": ["list"], "list": ["tuple"], "set": ["list"], "dot": ["multiply", "outer"],
    "keys": ["values", "items"], "values": ["keys", "items"], "items": ["keys", "values"],
    "zeros_like": ["ones_like"], "ones_like": ["zeros_like"], "sin": ["cos"], "cos": ["sin"],
}  # fmt: skip
_COPYING = {"asarray": "array", "ravel": "flatten", "view": "copy", "copy": "deepcopy"}
_TAKE_AN_AXIS = {
    *("sum", "mean", "max", "min", "amax", "amin", "std", "var", "prod", "median", "any", "all"),
    *("argmax", "argmin", "cumsum", "concatenate", "stack", "flip", "sort", "argsort", "norm"),
}
_MAKE_ARRAYS = {"zeros", "ones", "full", "zeros_like", "ones_like", "full_like", "array", "reshape"}
_METHODS = sorted(
    {name for kind in (list, str, dict, set, np.ndarray) for name in dir(kind) if name[0] != "_"}
)
_MOST_TEXTS = 8
_COPIES = ("copy", "deepcopy", "clone")
_NUMBERS = ("int", "float", "ndarray")
_BINDS_LOOSELY, _BINDS_TIGHTLY = ast.Add | ast.Sub, ast.Mult | ast.Div | ast.FloorDiv | ast.Mod


class Site(NamedTuple):
    """An expression, and where it stands."""

    node: ast.expr
    parent: ast.AST
    field: str
    outer: "Site | None"

    def change_to(self, new: ast.expr) -> Change:
        old = getattr(self.parent, self.field)
        if isinstance(old, list):
            return Change(self.parent, self.field, [new if n is self.node else n for n in old])
        return Change(self.parent, self.field, new)

    @property
    def is_index(self) -> bool:
        holder = self.outer if isinstance(self.parent, ast.Tuple) else self
        return bool(holder and holder.field == "slice")

    @property
    def is_value(self) -> bool:
        """Whether it is all that a statement returns or assigns."""
        return self.field == "value" and isinstance(self.parent, ast.Return | ast.Assign)


Replacements = Iterator[tuple[Slip, int, ast.expr]]


def expression_edits(statement: ast.stmt, scope: Scope) -> Iterator[Edit]:
    """Those of the statement's own expressions, not of the statements inside it."""
    for site in _sites(statement, None):
        is_read = isinstance(getattr(site.node, "ctx", ast.Load()), ast.Load)
        if is_original(site.node):
            for rule in _RULES if is_read else [_other_target]:
                for slip, cost, new in rule(site, scope):
                    yield Edit(slip, cost, site.node, [site.change_to(new)])


def _sites(parent: ast.AST, outer: Site | None) -> Iterator[Site]:
    for field, value in ast.iter_fields(parent):
        for node in value if isinstance(value, list) else [value]:
            if isinstance(node, ast.keyword | ast.comprehension):
                # Turning off the check of `zip` would only hide the slip.
                yield from () if getattr(node, "arg", "") == "strict" else _sites(node, outer)
            elif isinstance(node, ast.expr) and field not in ("annotation", "msg", "exc"):
                yield (site := Site(node, parent, field, outer))
                yield from _sites(node, site)


def _comparisons(site: Site, scope: Scope) -> Replacements:
    if not isinstance(node := site.node, ast.Compare):
        return
    for index, old in enumerate(map(type, node.ops)):
        options = [(Slip.COMPARISON, LIKELY, new) for new in counterparts.OPERATORS[old]]
        options += [(Slip.COMPARISON, PLAUSIBLE, new) for new in _MORE_COMPARISONS.get(old, [])]
        if old in (ast.Is, ast.IsNot):
            options.append((Slip.IDENTITY, LIKELY, ast.Eq if old is ast.Is else ast.NotEq))
        for slip, cost, new in options:
            if {old, new} in ({ast.Lt, ast.LtE}, {ast.Gt, ast.GtE}):
                slip = Slip.BOUNDARY
                if isinstance(site.parent, ast.While):
                    is_strict = old in (ast.Lt, ast.Gt)
                    slip = Slip.LOOP_STOPS_SHORT if is_strict else Slip.LOOP_RUNS_OVER
            yield slip, cost, altered(node, ops=_with(node.ops, index, new()))
    match node:
        case ast.Compare(left, [ast.Eq() | ast.NotEq()], [ast.List([]) | ast.Tuple([])]):
            length = code("len(a)", node, a=left)
            yield (
                Slip.EMPTY_INPUT,
                LIKELY,
                altered(node, left=length, comparators=[code("0", node)]),
            )
        case ast.Compare(left, [_], [right]) if scope.type_of(left) in ("tuple", "list", ""):
            for template in ("a[1]", "a[0]", "len(a)") if _integer(right) is None else ():
                one, other = (code(template, node, a=side) for side in (left, right))
                yield Slip.ITEM, PLAUSIBLE, altered(node, left=one, comparators=[other])
        case ast.Compare(left, [first, second], [middle, right]):
            yield Slip.CONDITION, PLAUSIBLE, altered(node, ops=[first], comparators=[middle])
            rest = altered(node, left=middle, ops=[second], comparators=[right])
            yield Slip.CONDITION, PLAUSIBLE, rest


def _conditions(site: Site, scope: Scope) -> Replacements:
    match node := site.node:
        case ast.BoolOp(operator, values):
            [other] = counterparts.OPERATORS[type(operator)]
            yield Slip.CONDITION, LIKELY, altered(node, op=other())
            for dropped in values:
                rest = [value for value in values if value is not dropped]
                yield Slip.CONDITION, PLAUSIBLE, altered(node, values=rest) if rest[1:] else rest[0]
            match values:
                case [ast.Compare(comparators=[_]) as first, ast.Constant() | ast.Name() as bare]:
                    second = altered(first, comparators=[bare])
                    yield Slip.CONDITION, LIKELY, altered(node, values=[first, second])
        case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
            yield Slip.CONDITION, LIKELY, operand
        case ast.IfExp(_, body, orelse):
            yield Slip.SWAPPED, LIKELY, altered(node, body=orelse, orelse=body)
        case ast.Name() | ast.Call() if site.field in ("test", "ifs", "values"):
            yield Slip.CONDITION, LIKELY, code("not a", node, a=node)


def other_operators(operator: ast.operator, scope: Scope) -> Iterator[tuple[Slip, int, Any]]:
    old = type(operator)
    for new in counterparts.OPERATORS.get(old, []):
        is_division = {old, new} == {ast.Div, ast.FloorDiv}
        yield Slip.DIVISION if is_division else Slip.OPERATOR, LIKELY, new()
    for new in _MORE_OPERATORS.get(old, []):
        yield Slip.OPERATOR, PLAUSIBLE, new()
    if old is ast.Mult and scope.uses_arrays:
        yield Slip.OPERATOR, PLAUSIBLE, ast.MatMult()


def _arithmetic(site: Site, scope: Scope) -> Replacements:
    if isinstance(node := site.node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        yield Slip.SIGN, LIKELY, node.operand
    if not isinstance(node, ast.BinOp):
        return
    left, operator, right = node.left, node.op, node.right
    for slip, cost, new in other_operators(operator, scope):
        yield slip, cost, altered(node, op=new)
    if isinstance(operator, ast.Mult) and _integer(right) in (2, 3):
        yield Slip.OPERATOR, PLAUSIBLE, altered(node, op=ast.Pow())
    if (
        isinstance(left, ast.BinOp)
        and isinstance(left.op, ast.Add)
        and isinstance(operator, ast.Add)
    ):
        product = altered(node, left=left.right, op=ast.Mult())  # `a + b + c` for `a + b * c`
        yield Slip.OPERATOR, PLAUSIBLE, altered(left, right=product)
    if not isinstance(operator, ast.Add | ast.Mult) or scope.type_of(node) in (
        "list",
        "tuple",
        "str",
    ):
        yield Slip.SWAPPED, PLAUSIBLE, altered(node, left=right, right=left)
    if not _offset(node):
        yield Slip.EXTRA_TERM, PLAUSIBLE, left
        yield Slip.EXTRA_TERM, PLAUSIBLE, right
    if isinstance(left, ast.BinOp) and _can_regroup(left.op, operator):
        yield Slip.GROUPING, PLAUSIBLE, altered(left, right=altered(node, left=left.right))
    if isinstance(right, ast.BinOp) and _can_regroup(operator, right.op):
        yield Slip.GROUPING, PLAUSIBLE, altered(right, left=altered(node, right=right.left))


def _can_regroup(first: ast.operator, second: ast.operator) -> bool:
    """Whether `(a first b) second c` and `a first (b second c)` may differ."""
    if isinstance(first, ast.Add):
        return not isinstance(second, _BINDS_LOOSELY)
    return not (isinstance(first, ast.Mult) and isinstance(second, ast.Mult | ast.Div))


def _missing_terms(site: Site, scope: Scope) -> Replacements:
    node, kind = site.node, scope.type_of(site.node)
    is_whole = site.is_value or site.is_index or isinstance(site.parent, ast.Slice | ast.AugAssign)
    is_operand = isinstance(site.parent, ast.BinOp | ast.Call) and site.field != "func"
    if isinstance(node, ast.Slice | ast.Tuple) or not (is_whole or is_operand):
        return
    if kind not in ("", *_NUMBERS) or (is_whole and isinstance(node, ast.Constant)):
        return
    for name in scope.known_at(node):
        # The more often a variable is used already, the less likely it is to be missing.
        if scope.type_of(name) in _NUMBERS and not scope.reads[name]:
            cost = PLAUSIBLE
        elif scope.type_of(name) == "int" and kind in ("int", "float"):
            cost = UNLIKELY if scope.reads[name] == 1 else FAR_FETCHED
        else:
            continue
        for template in ("a * b", "a + b", "a - b", "a / b"):
            yield Slip.MISSING_TERM, cost, code(template, node, a=node, b=name)
    if isinstance(node, ast.Name) and isinstance(site.parent, ast.BinOp):
        yield Slip.MISSING_TERM, UNLIKELY, code("2 * a", node, a=node)
    if site.is_value or isinstance(site.parent, ast.AugAssign):
        yield Slip.SIGN, UNLIKELY, code("-a", node, a=node)
        for template in ("abs(a)", "a ** 2", "a / 2", "2 * a"):
            yield Slip.MISSING_TERM, FAR_FETCHED, code(template, node, a=node)


def _off_by_one(site: Site, scope: Scope) -> Replacements:
    node, parent = site.node, site.parent
    is_position = site.is_index or isinstance(parent, ast.Slice) or called_name(parent) == "range"
    if isinstance(node, ast.Slice | ast.Tuple) or site.field == "func":
        return
    if not (scope.type_of(node) == "int" or (is_position and not scope.type_of(node))):
        return
    if _is_part_of_number(site):
        return
    for step in (1, -1):
        slip = _kind_of_offset(site, step)
        if (value := _integer(node)) is not None:
            if not (isinstance(parent, ast.BinOp) and _offset(parent) and value + step == 0):
                yield slip, LIKELY, code(str(value + step), node)
        elif isinstance(node, ast.BinOp) and (offset := _offset(node)):
            if offset == -step:
                yield slip, LIKELY, node.left
        elif is_position or not isinstance(parent, ast.BinOp):
            cost = PLAUSIBLE if is_position or site.is_value else UNLIKELY
            yield slip, cost, code("a + 1" if step > 0 else "a - 1", node, a=node)
        elif isinstance(parent.op, _BINDS_TIGHTLY):
            yield slip, UNLIKELY, code("a + 1" if step > 0 else "a - 1", node, a=node)


def _kind_of_offset(site: Site, step: int) -> Slip:
    match site.parent:
        case ast.Call(ast.Name("range"), [*_, stop] as bounds) if len(bounds) < 3:
            if site.node is not stop:
                return Slip.LOOP_START
            return Slip.LOOP_STOPS_SHORT if step > 0 else Slip.LOOP_RUNS_OVER
        case ast.Slice():
            return Slip.SLICE
        case ast.keyword("axis" | "dim"):
            return Slip.AXIS
        case ast.Call() as call if called_name(call) in _TAKE_AN_AXIS - {"max", "min"}:
            return Slip.AXIS
        case ast.Tuple() if site.outer and getattr(site.outer.parent, "arg", "") == "axis":
            return Slip.AXIS
        case ast.Tuple() if site.outer and called_name(site.outer.parent) in _MAKE_ARRAYS:
            return Slip.SHAPE
    if site.is_index:
        return Slip.INDEX
    return Slip.OFF_BY_ONE if _integer(site.node) is None else Slip.CONSTANT


def _constants(site: Site, scope: Scope) -> Replacements:
    node = site.node
    match node:
        case ast.Constant(bool(truth)):
            yield Slip.CONSTANT, LIKELY, code(str(not truth), node)
        case ast.Constant(int(number) | float(number)) if not _is_part_of_number(site):
            is_real = isinstance(number, float)
            others = {number + 1, number - 1, number * 2, number / 2} if is_real else set()
            others |= {0, 1, -number} - {number - 1, number + 1}
            for other in sorted(others - {number}):
                slip = _kind_of_offset(site, 1 if other > number else -1)
                is_bound = slip in (Slip.LOOP_STOPS_SHORT, Slip.LOOP_RUNS_OVER)
                yield Slip.CONSTANT if is_bound else slip, PLAUSIBLE, code(repr(other), node)
            if site.is_value and isinstance(site.parent, ast.Assign):
                yield Slip.CONSTANT, PLAUSIBLE, code("-float('inf')", node)
                yield Slip.CONSTANT, PLAUSIBLE, code("float('inf')", node)
            if not isinstance(site.parent, ast.keyword) and not site.is_index:
                for name in scope.known_at(node):
                    if scope.type_of(name) in ("int", "float"):
                        cost = PLAUSIBLE if name in scope.unread else FAR_FETCHED
                        yield Slip.CONSTANT, cost, code("a", node, a=name)
        case ast.Constant(str(text)) if site.is_value and text in ("True", "False", "None"):
            yield Slip.TYPE, LIKELY, code(text, node)
        case ast.Constant("" | " " as text):
            yield Slip.CONSTANT, LIKELY, code(repr(" " * (not text)), node)
        case ast.Constant(str(text)):
            texts = (part.value for part in scope.nodes if isinstance(part, ast.Constant))
            known = dict.fromkeys(other for other in texts if isinstance(other, str))
            for other_text in known if len(known) <= _MOST_TEXTS else ():
                if other_text != text:
                    yield Slip.CONSTANT, UNLIKELY, code(repr(other_text), node)
        case ast.List(items) if not site.is_index:
            yield Slip.TYPE, PLAUSIBLE, altered(code("()", node), elts=items)
        case ast.Tuple(items) if len(items) < 2:
            yield Slip.TYPE, PLAUSIBLE, altered(code("[]", node), elts=items)
    if isinstance(node, ast.List | ast.Tuple) and len(node.elts) == 1:
        yield Slip.ITEM, PLAUSIBLE, node.elts[0]
        yield Slip.VALUE, UNLIKELY, altered(node, elts=[])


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


def _other_target(site: Site, scope: Scope) -> Replacements:
    node = site.node
    if isinstance(node, ast.Name) and isinstance(site.parent, ast.Assign | ast.AugAssign):
        for name in scope.known_at(node):
            if name != node.id and scope.variables[name] < node.lineno:
                if node.id in scope.unread:
                    yield Slip.VARIABLE, LIKELY, altered(node, id=name)
                elif scope.type_of(name) == scope.type_of(node):
                    yield Slip.VARIABLE, UNLIKELY, altered(node, id=name)
        if "self" in scope.parameters and (node.id in scope.unread or scope.is_undefined(node)):
            yield Slip.NO_SELF, LIKELY, altered(code(f"self.{node.id}", node), ctx=ast.Store())
    if isinstance(node, ast.Tuple):
        yield from _swaps(site, scope)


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
    if isinstance(node, ast.Subscript) and not _is_copy(node):
        yield Slip.SLICE if isinstance(node.slice, ast.Slice) else Slip.ITEM, PLAUSIBLE, node.value
        if isinstance(node.slice, ast.Name):
            yield Slip.ITEM, PLAUSIBLE, node.slice
    is_used = isinstance(parent, ast.Compare | ast.Call | ast.Return | ast.BinOp | ast.AugAssign)
    if not isinstance(node, ast.Name | ast.Subscript) or not is_used or site.field == "func":
        return
    kind = scope.type_of(node)
    if kind == "int" and not scope.uses_arrays:
        for name in scope.sequences_at(node):
            yield Slip.ITEM, UNLIKELY, code("a[b]", node, a=name, b=node)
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


def _swaps(site: Site, scope: Scope) -> Replacements:
    field = "args" if isinstance(node := site.node, ast.Call) else "elts"
    parts = getattr(node, field, [])
    is_shape = called_name(site.parent) in _MAKE_ARRAYS or called_name(node) == "reshape"
    for first, second in combinations(range(len(parts) if len(parts) <= 5 else 0), 2):
        swapped = _with(_with(parts, first, parts[second]), second, parts[first])
        yield Slip.SHAPE if is_shape else Slip.SWAPPED, LIKELY, altered(node, **{field: swapped})


def _calls(site: Site, scope: Scope) -> Replacements:
    if not isinstance(node := site.node, ast.Call):
        return
    name, function = called_name(node), node.func
    field = "attr" if isinstance(function, ast.Attribute) else "id"
    others = [(Slip.FUNCTION, LIKELY, counterparts.FUNCTIONS.get(name))]
    others += [(Slip.NO_COPY, LIKELY, _COPYING.get(name))]
    others += [(Slip.FUNCTION, PLAUSIBLE, other) for other in _MORE_FUNCTIONS.get(name, [])]
    for slip, cost, other in others:
        if other:
            yield slip, cost, altered(node, func=altered(function, **{field: other}))
    is_method = isinstance(function, ast.Attribute) and not _is_library(function.value, scope)
    if not isinstance(site.parent, ast.Expr) and not _is_copy(node):
        if isinstance(function, ast.Attribute) and is_method:
            yield Slip.EXTRA_STEP, PLAUSIBLE, function.value
        elif node.args and name != "range":
            yield Slip.EXTRA_STEP, PLAUSIBLE, node.args[0]
    match name, node.args, function:
        case "array", [ast.List([only])], _:
            yield Slip.TYPE, PLAUSIBLE, only
        case "set", [items], _:
            yield Slip.UNORDERED, PLAUSIBLE, code("dict.fromkeys(a)", node, a=items)
        case "sort" | "sorted" | "max" | "min", [*rest, ast.Lambda() as key], _:
            keywords = [*code("f(key=a)", node, a=key).keywords, *node.keywords]
            yield Slip.ARGUMENT, CERTAIN, altered(node, args=rest, keywords=keywords)
        case "insert", [_, item], ast.Attribute(items):
            yield Slip.BACKWARDS, PLAUSIBLE, code("a.append(b)", node, a=items, b=item)
        case "append", [item], ast.Attribute(items):
            yield Slip.BACKWARDS, UNLIKELY, code("a.insert(0, b)", node, a=items, b=item)
        case "split" | "strip", [_], _:
            yield Slip.ARGUMENT, PLAUSIBLE, altered(node, args=[])
        case "pop", [], _:
            yield Slip.INDEX, PLAUSIBLE, altered(node, args=[code("0", node)])
        case "pop", [_], _:
            yield Slip.INDEX, PLAUSIBLE, altered(node, args=[])
        case "sort", [items], ast.Name():
            yield Slip.FUNCTION, LIKELY, altered(node, func=code("sorted", node))
        case "sorted" | "reversed" | "len", [], ast.Attribute(items):
            yield Slip.FUNCTION, LIKELY, altered(node, func=code(name, node), args=[items])
        case _, [index], _ if "not callable" in scope.errors.get(node.lineno, ""):
            yield Slip.BRACKETS, CERTAIN, code("a[b]", node, a=function, b=index)
        case _, [], _ if "not callable" in scope.errors.get(node.lineno, ""):
            yield Slip.BRACKETS, CERTAIN, function


def _options(site: Site, scope: Scope) -> Replacements:
    if not isinstance(node := site.node, ast.Call):
        return
    name, given = called_name(node), {keyword.arg for keyword in node.keywords}
    for keyword in (keyword for keyword in node.keywords if keyword.arg != "strict"):
        slip = Slip.AXIS if keyword.arg == "axis" else Slip.ARGUMENT
        yield (
            slip,
            PLAUSIBLE,
            altered(node, keywords=[k for k in node.keywords if k is not keyword]),
        )
    options = []
    if name in ("sort", "sorted"):
        options += [(Slip.BACKWARDS, LIKELY, "reverse=True")]
    if name in ("sort_values", "sort_index"):
        options += [(Slip.BACKWARDS, LIKELY, "ascending=False")]
    if name in ("sort", "sorted", "max", "min") and len(node.args) < 2 and not scope.uses_arrays:
        options += [(Slip.ARGUMENT, UNLIKELY, f"key=lambda item: item[{n}]") for n in (1, 0)]
    if name in _TAKE_AN_AXIS and scope.uses_arrays:
        options += [(Slip.AXIS, PLAUSIBLE, f"axis={axis}") for axis in (0, 1, -1, (0, 1))]
        options += [(Slip.SHAPE, PLAUSIBLE, "keepdims=True")]
    if name in _MAKE_ARRAYS and scope.uses_arrays:
        options += [(Slip.WHOLE_NUMBERS, PLAUSIBLE, "dtype=float")]
    for slip, cost, option in options:
        [keyword] = code(f"f({option})", node).keywords
        if keyword.arg not in given:
            yield slip, cost, altered(node, keywords=[*node.keywords, keyword])
    if name in scope.global_functions:
        for unread in scope.unread:
            yield Slip.ARGUMENT, LIKELY, altered(node, args=[*node.args, code("a", node, a=unread)])


def _attributes(site: Site, scope: Scope) -> Replacements:
    node, error = site.node, scope.errors.get(site.node.lineno, "")
    match node:
        case ast.Attribute(value, "T"):
            yield Slip.SHAPE, LIKELY, value
        case ast.Attribute(_, name) if f"no attribute '{name}'" in error:
            for close in get_close_matches(name, _METHODS, n=2):
                yield Slip.FUNCTION, CERTAIN, altered(node, attr=close)
        case ast.Attribute(_, name) if site.field != "func" and is_method_name(name):
            yield Slip.NOT_CALLED, CERTAIN, code("a()", node, a=node)
        case ast.Subscript(value, index) if "not subscriptable" in error:
            if not isinstance(index, ast.Slice):
                yield Slip.BRACKETS, LIKELY, code("a(b)", node, a=value, b=index)
        case ast.Attribute(ast.Name("self") as value, name):
            others = (part for part in scope.nodes if isinstance(part, ast.Attribute))
            for other in sorted({part.attr for part in others} - {name, *_METHODS}):
                yield Slip.VARIABLE, PLAUSIBLE, altered(node, attr=other)


def is_method_name(name: str) -> bool:
    return any(callable(getattr(kind, name, None)) for kind in (list, str, dict, set, np.ndarray))


def _arrays(site: Site, scope: Scope) -> Replacements:
    node = site.node
    if not scope.uses_arrays or scope.type_of(node) not in ("ndarray", ""):
        return
    is_operand = isinstance(site.parent, ast.BinOp) or site.field == "args"
    if isinstance(node, ast.Name | ast.Call | ast.Subscript) and (is_operand or site.is_value):
        cost = PLAUSIBLE if scope.type_of(node) else UNLIKELY
        yield Slip.SHAPE, cost, code("a.T", node, a=node)
        if isinstance(site.parent, ast.BinOp):
            yield Slip.SHAPE, UNLIKELY, code("a[:, None]", node, a=node)
        elif site.is_value:
            yield Slip.WHOLE_NUMBERS, UNLIKELY, code("a.astype(float)", node, a=node)


def _texts(site: Site, scope: Scope) -> Replacements:
    node = site.node
    if isinstance(node, ast.Name) and scope.type_of(node) == "str":
        for template in ("a.lower()", "a.strip()"):
            yield Slip.RAW_TEXT, UNLIKELY, code(template, node, a=node)


def _is_copy(node: ast.expr) -> bool:
    """No edit drops one: it would mend nothing, and could spoil the program's data for the next."""
    match node:
        case ast.Subscript(slice=ast.Slice(None, None, None)):
            return True
    return called_name(node) in _COPIES


def _is_library(node: ast.expr, scope: Scope) -> bool:
    return isinstance(node, ast.Name) and node.id not in scope.variables


def _integer(node: ast.AST) -> int | None:
    match node:
        case ast.Constant(int(value)) if not isinstance(value, bool) and value < 2**63:
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(value))) if value < 2**63:
            return -value
    return None


def _is_part_of_number(site: Site) -> bool:
    return _integer(site.parent) is not None


def _offset(node: ast.BinOp) -> int:
    """1 for `a + 1`, -1 for `a - 1`, and otherwise 0."""
    if _integer(node.right) != 1 or not isinstance(node.op, _BINDS_LOOSELY):
        return 0
    return 1 if isinstance(node.op, ast.Add) else -1


def _with(items: list[Any], index: int, item: Any) -> list[Any]:
    return [*items[:index], item, *items[index + 1 :]]


_RULES: list[Callable[[Site, Scope], Replacements]] = [
    *(_comparisons, _conditions, _off_by_one, _arithmetic, _constants, _variables, _items, _loops),
    *(_slices, _swaps, _calls, _options, _attributes, _arrays, _whole_values, _missing_terms),
    _texts,
]
