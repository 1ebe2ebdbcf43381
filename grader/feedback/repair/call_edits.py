"""The edits to calls, their options, and methods of texts and arrays."""

import ast
from difflib import get_close_matches
from itertools import combinations

import numpy as np

from grader.feedback.repair import counterparts
from grader.feedback.repair.edit import (
    CERTAIN,
    LIKELY,
    PLAUSIBLE,
    UNLIKELY,
    Scope,
    altered,
    called_name,
    code,
)
from grader.feedback.repair.site import (
    MAKE_ARRAYS,
    TAKE_AN_AXIS,
    Replacements,
    Rule,
    Site,
    is_copy,
    with_item,
)
from grader.feedback.slips import Slip

_MORE_FUNCTIONS = {
    "append": ["extend", "add"], "extend": ["append"], "add": ["append"], "push": ["append"],
    "remove": ["pop"], "pop": ["remove"], "index": ["count"], "count": ["index"],
    "sort": ["reverse"], "reverse": ["sort"], "sorted": ["reversed"], "reversed": ["sorted"],
    "max": ["maximum", "argmax", "mean", "sum"], "min": ["minimum", "argmin", "mean", "sum"],
    "mean": ["max"],
    "argmax": ["max"], "argmin": ["min"], "len": ["sum"], "sum": ["len", "max"],
    "int": ["round", "float"], "round": ["int", "floor", "ceil"], "std": ["var"], "var": ["std"],
    "tuple": ["list"], "list": ["tuple"], "set": ["list"], "dot": ["multiply", "outer"],
    "keys": ["values", "items"], "values": ["keys", "items"], "items": ["keys", "values"],
    "zeros_like": ["ones_like"], "ones_like": ["zeros_like"], "sin": ["cos"], "cos": ["sin"],
}  # fmt: skip
_COPYING = {"asarray": "array", "ravel": "flatten", "view": "copy", "copy": "deepcopy"}
_METHODS = sorted(
    {name for kind in (list, str, dict, set, np.ndarray) for name in dir(kind) if name[0] != "_"}
)


def swaps(site: Site, scope: Scope) -> Replacements:
    field = "args" if isinstance(node := site.node, ast.Call) else "elts"
    parts = getattr(node, field, [])
    is_shape = called_name(site.parent) in MAKE_ARRAYS or called_name(node) == "reshape"
    for first, second in combinations(range(len(parts) if len(parts) <= 5 else 0), 2):
        swapped = with_item(with_item(parts, first, parts[second]), second, parts[first])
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
    is_students = not name or name in scope.global_functions
    if not (isinstance(site.parent, ast.Expr) or is_students or is_copy(node)):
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
        # A loop's order often decides only its ties, where the slip is likelier a comparison.
        options += [(Slip.BACKWARDS, PLAUSIBLE if site.field == "iter" else LIKELY, "reverse=True")]
    if name in ("sort_values", "sort_index"):
        options += [(Slip.BACKWARDS, LIKELY, "ascending=False")]
    if name in ("sort", "sorted", "max", "min") and len(node.args) < 2 and not scope.uses_arrays:
        options += [(Slip.ARGUMENT, UNLIKELY, f"key=lambda item: item[{n}]") for n in (1, 0)]
        tables = (table for table in node.args if scope.type_of(table) == "dict")
        options += [(Slip.ARGUMENT, PLAUSIBLE, f"key={ast.unparse(table)}.get") for table in tables]
    if name in TAKE_AN_AXIS and scope.uses_arrays:
        options += [(Slip.AXIS, PLAUSIBLE, f"axis={axis}") for axis in (0, 1, -1, (0, 1))]
        options += [(Slip.SHAPE, PLAUSIBLE, "keepdims=True")]
    if name in MAKE_ARRAYS and scope.uses_arrays:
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
        slip = Slip.AXIS if called_name(site.parent) == "len" else Slip.SHAPE
        yield slip, cost, code("a.T", node, a=node)
        if isinstance(site.parent, ast.BinOp):
            yield Slip.SHAPE, UNLIKELY, code("a[:, None]", node, a=node)
        elif site.is_value:
            yield Slip.WHOLE_NUMBERS, UNLIKELY, code("a.astype(float)", node, a=node)


def _texts(site: Site, scope: Scope) -> Replacements:
    node = site.node
    if isinstance(node, ast.Name) and scope.type_of(node) == "str":
        for template in ("a.lower()", "a.strip()"):
            yield Slip.RAW_TEXT, UNLIKELY, code(template, node, a=node)


def _is_library(node: ast.expr, scope: Scope) -> bool:
    return isinstance(node, ast.Name) and node.id not in scope.variables


RULES: list[Rule] = [swaps, _calls, _options, _attributes, _arrays, _texts]
