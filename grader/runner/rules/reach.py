"""The code that a function reaches: itself, its helpers, and theirs."""

import ast
from collections.abc import Callable, Iterable, Iterator
from graphlib import CycleError, TopologicalSorter

from grader.runner.rules.names import Code, Names

# An instance's other methods count once some reached code names them.
_ALWAYS_CALLED = ("__init__", "__post_init__", "__new__", "__call__", "forward")


def reached(names: Names, starts: Iterable[Code], is_input: Callable[[Code], bool]) -> list[Code]:
    """`is_input` tells the statements whose values may be used, however they were computed."""
    found = list(dict.fromkeys(starts))
    seen, attributes = set(found), set(_ALWAYS_CALLED)
    methods: list[tuple[str, Code]] = []
    for code in found:
        more: list[Code] = []
        for node, _, inner in names.nodes(code):
            attributes.add(getattr(node, "attr", ""))
            more += (one for one in names.meanings(node, inner) if isinstance(one, Code))
        # A local name's statement is part of its function already.
        more = [one for one in more if one not in seen and not one.scope.parent]
        more = [one for one in more if _is_code(one) or not is_input(one)]
        owners = [code.scope.bindings] if isinstance(code.scope.owner, ast.ClassDef) else []
        for members in (*owners, *map(names.methods_of, more)):
            methods += [(name, one) for name, codes in members.items() for one in codes]
        seen.update(one for one in more if isinstance(one.node, ast.ClassDef))
        more += [one for name, one in methods if name in attributes]
        methods = [(name, one) for name, one in methods if name not in attributes]
        found += (new := [one for one in dict.fromkeys(more) if one not in seen])
        seen.update(new)
    return found


def recurses(names: Names, starts: Iterable[Code]) -> bool:
    """Whether any function among the reached ones can come to call itself."""
    graph: dict[Code, set[Code]] = {}
    pending = list(starts)
    while pending:
        if (code := pending.pop()) not in graph:
            graph[code] = set(_callees(names, code))
            pending += graph[code]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError:
        return True
    return False


def _callees(names: Names, code: Code) -> Iterator[Code]:
    if isinstance(code.node, ast.ClassDef):
        yield from names.methods_of(code).get("__init__", [])
        return
    is_function = _is_function(code)
    for node, parent, inner in names.nodes(code):
        is_called = isinstance(parent, ast.Call) and parent.func is node
        # `fib.calls += 1` calls nothing, and `f` does not call `x = f(3)` by reading `x`.
        if isinstance(parent, ast.Attribute) or (
            is_called and not is_function and code.scope.parent
        ):
            continue
        own = (one for one in names.meanings(node, inner) if isinstance(one, Code))
        callable_ones = (one for one in own if is_called or _is_function(one) or _wraps(one))
        yield from (one for one in callable_ones if is_function or one is not code)
        if is_function:
            yield from _methods_used(names, node, parent, code, inner)


def _methods_used(
    names: Names, node: ast.AST, parent: ast.AST | None, code: Code, inner: Code
) -> Iterator[Code]:
    """By name alone, since the source does not tell an object's class."""
    match node:
        case ast.Attribute(ast.Call(ast.Name("super"))):
            pass
        case ast.Attribute() if any(isinstance(one, str) for one in names.meanings(node, inner)):
            pass  # a library's, such as `np.size`
        case ast.Attribute(attr=name, ctx=ast.Load()):
            is_called = isinstance(parent, ast.Call)
            methods = names.methods.get(name, [])
            yield from (
                one for one in methods if is_called or getattr(one.node, "decorator_list", None)
            )
        case ast.Call(ast.Name(name), arguments):
            yield from names.methods.get(f"__{name}__", [])
            if any(getattr(argument, "id", "") == name for argument in arguments):
                yield code  # `step(step, n)` hands a function to itself


def _is_function(code: Code) -> bool:
    return code.is_function or isinstance(getattr(code.node, "value", None), ast.Lambda)


def _is_code(code: Code) -> bool:
    """Whether it binds a function or class, or may give one another name."""
    is_alias = isinstance(getattr(code.node, "value", None), ast.Name | ast.Attribute)
    return _is_function(code) or is_alias or isinstance(code.node, ast.ClassDef)


def _wraps(code: Code) -> bool:
    """Whether it is such as `fib = cache(fib)` or `step = helper`."""
    match getattr(code.node, "value", None):
        case ast.Name() | ast.Call(args=[ast.Name(), *_]):
            return not code.scope.parent
    return False
