"""Ways to hide that a program was copied. Each changes a syntax tree in place.

`grader similar` has a rule against nearly all of them. Add none for `NO_RULE`: those show how it
does against disguises that it cannot undo.
"""

import ast
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from random import Random

Disguise = Callable[[ast.Module, Random], None]

_WORDS = ["value", "entry", "thing", "acc", "pos", "cur", "data", "part", "total", "spot", "found"]
_FLIPPED = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE}
_FLIPPED |= {ast.Eq: ast.Eq, ast.NotEq: ast.NotEq}


def disguised(source: str, disguises: Sequence[Disguise], keep: set[str], rng: Random) -> str:
    """The program after these disguises, with new names but for `keep`, and new comments."""
    tree = ast.parse(source)
    for disguise in disguises:
        disguise(tree, rng)
        tree = ast.parse(ast.unparse(ast.fix_missing_locations(tree)))
    _rename(tree, keep, rng)
    lines = []
    for line in ast.unparse(tree).split("\n"):
        if rng.random() < 0.2:
            lines += rng.choice([[""], [f"# {' '.join(rng.sample(_WORDS, 3))}"]])
        lines.append(line)
    return "\n".join(lines) + "\n"


def _rename(tree: ast.Module, keep: set[str], rng: Random) -> None:
    for function in _functions(tree):
        if ast.get_docstring(function) and len(function.body) > 1:
            del function.body[0]
    helpers = {node.name: _name(rng) for node in _functions(tree) if node.name not in keep}
    for top in tree.body:
        names = dict(helpers)
        nodes = list(ast.walk(top))
        for node in nodes if isinstance(top, ast.FunctionDef) else ():
            if isinstance(node, ast.arg):
                names[node.arg] = _name(rng)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                names[node.id] = _name(rng)
        for node in (node for node in nodes if isinstance(node, ast.Global)):
            names = {old: new for old, new in names.items() if old not in node.names}
        for node in nodes:
            for field in ("id", "arg", "name"):
                if getattr(node, field, None) in names and not isinstance(node, ast.keyword):
                    setattr(node, field, names[getattr(node, field)])


def _name(rng: Random) -> str:
    return f"{rng.choice(_WORDS)}_{rng.randrange(10_000)}"


def _code(text: str) -> list[ast.stmt]:
    return ast.parse(text).body


def _functions(tree: ast.AST) -> list[ast.FunctionDef]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]


def _blocks(function: ast.AST) -> list[list[ast.stmt]]:
    blocks = (
        getattr(node, part, None) for node in ast.walk(function) for part in ("body", "orelse")
    )
    return [block for block in blocks if block and isinstance(block, list)]


def _some(tree: ast.Module, rng: Random, share: float = 0.6) -> Iterator[tuple[list, ast.stmt]]:
    """Some of the statements in functions, innermost first, each after its block."""
    for top in tree.body:
        for block in reversed(_blocks(top)) if isinstance(top, ast.FunctionDef) else ():
            yield from [(block, node) for node in block if rng.random() < share]


def _replace(block: list[ast.stmt], node: ast.stmt, new: list[ast.stmt]) -> None:
    index = block.index(node)
    block[index : index + 1] = new


def _insert(tree: ast.Module, rng: Random, templates: list[str], most: int) -> None:
    for function in _functions(tree):
        known = [argument.arg for argument in function.args.args] or ["None"]
        blocks = _blocks(function)
        for _ in range(rng.randint(1, most)):
            text = rng.choice(templates).format(new=_name(rng), old=rng.choice(known))
            block = rng.choice(blocks)
            index = rng.randrange(len(block))
            block[index:index] = _code(text)


def _names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def _holds(node: ast.AST, kind: type) -> bool:
    return any(isinstance(part, kind) for part in ast.walk(node))


def reorder_functions(tree: ast.Module, rng: Random) -> None:
    last = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    places = [index for index, node in enumerate(tree.body) if node in last.values()]
    for index, node in zip(places, rng.sample([*last.values()], len(places)), strict=True):
        tree.body[index] = node


def reorder_statements(tree: ast.Module, rng: Random) -> None:
    for block, node in _some(tree, rng, 0.8):
        index = block.index(node)
        pair = block[index : index + 2]
        are_plain = all(isinstance(part, ast.Assign | ast.AugAssign) for part in pair)
        if len(pair) == 2 and are_plain and not _names(pair[0]) & _names(pair[1]):
            block[index : index + 2] = pair[::-1]


def add_idle_statements(tree: ast.Module, rng: Random) -> None:
    templates = ["{new} = 0", "{new} = {old}", "pass", "{new} = []", "{old} = {old}", "'next'"]
    _insert(tree, rng, templates, 3)


def add_dead_code(tree: ast.Module, rng: Random) -> None:
    templates = [
        "if False:\n    return {old}",
        "{new} = 0\n{new} += 1",
        "{new} = []\n{new}.append({old})",
        "{new} = 1\nif {new} > 2:\n    {new} = 2",
        "for {new} in range(2):\n    pass",
    ]
    _insert(tree, rng, templates, 2)
    tree.body += _code(f"def {_name(rng)}(a, b):\n    return [a * {rng.randrange(9)}, b]")


def add_prints(tree: ast.Module, rng: Random) -> None:
    _insert(tree, rng, ["print({old})", "print('{new}')", "print('{new}', {old})"], 2)


def flip_comparisons(tree: ast.Module, rng: Random) -> None:
    for node in ast.walk(tree):
        match node:
            case ast.Compare(left, [operator], [right]) if type(operator) in _FLIPPED:
                if rng.random() < 0.7:
                    node.left, node.comparators = right, [left]
                    node.ops = [_FLIPPED[type(operator)]()]


def swap_branches(tree: ast.Module, rng: Random) -> None:
    for _, node in _some(tree, rng):
        if isinstance(node, ast.If) and node.orelse:
            node.test = ast.UnaryOp(ast.Not(), node.test)
            node.body, node.orelse = node.orelse, node.body


def spell_out_updates(tree: ast.Module, rng: Random) -> None:
    for block, node in _some(tree, rng):
        match node:
            case ast.AugAssign(ast.Name() as target, operator, value):
                _replace(block, node, [ast.Assign([target], ast.BinOp(target, operator, value))])
            case ast.Assign([ast.Name(name)], ast.BinOp(ast.Name(same), operator, value)):
                if name == same and isinstance(value, ast.Constant):
                    _replace(block, node, [ast.AugAssign(ast.Name(name), operator, value)])


def swap_loops(tree: ast.Module, rng: Random) -> None:
    for block, node in _some(tree, rng, 0.7):
        if not isinstance(node, ast.For | ast.While) or node.orelse or _holds(node, ast.Continue):
            continue
        index, items = _name(rng), _name(rng)
        match node:
            case ast.While(test):
                new = _code(f"while True:\n    if not ({ast.unparse(test)}):\n        break")
                new[-1].body += node.body
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), [stop])):
                new = _code(f"{name} = 0\nwhile {name} < {ast.unparse(stop)}:\n    {name} += 1")
                new[-1].body[:0] = node.body
            case ast.For(target, source):
                new = _code(
                    f"{items} = list({ast.unparse(source)})\n{index} = 0\n"
                    f"while {index} < len({items}):\n"
                    f"    {ast.unparse(target)} = {items}[{index}]\n    {index} += 1"
                )
                new[-1].body[1:1] = node.body
        _replace(block, node, new)


def extract_temporaries(tree: ast.Module, rng: Random) -> None:
    for block, node in _some(tree, rng, 0.4):
        field = {ast.Return: "value", ast.If: "test", ast.For: "iter"}.get(type(node))
        if field and (value := getattr(node, field)):
            holder = node
            if isinstance(value, ast.Compare) and rng.random() < 0.5:
                holder, field, value = value, "left", value.left
            name = _name(rng)
            setattr(holder, field, ast.Name(name))
            _replace(block, node, [ast.Assign([ast.Name(name)], value), node])


def move_into_helpers(tree: ast.Module, rng: Random) -> None:
    for node in [node for node in tree.body if isinstance(node, ast.FunctionDef)]:
        if rng.random() < 0.4:
            helper = deepcopy(node)
            helper.name = _name(rng)
            passed = ", ".join(argument.arg for argument in node.args.args)
            node.body = _code(f"return {helper.name}({passed})")
            tree.body.insert(0, helper)


def add_needless_checks(tree: ast.Module, rng: Random) -> None:
    templates = ["if {old} is Ellipsis:\n    raise ValueError('{new}')", "assert {old} is not ..."]
    _insert(tree, rng, templates, 1)


def name_constants(tree: ast.Module, rng: Random) -> None:
    class Naming(ast.NodeTransformer):
        def visit_Constant(self, node: ast.Constant) -> ast.expr:
            if type(node.value) is not int or rng.random() > 0.3:
                return node
            name = _name(rng).upper()
            tree.body.insert(0, ast.Assign([ast.Name(name)], node))
            return ast.Name(name)

    for node in list(tree.body):
        Naming().visit(node)


def loop_by_iterator(tree: ast.Module, rng: Random) -> None:
    for block, node in _some(tree, rng, 0.3):
        if isinstance(node, ast.For) and not node.orelse:
            rest = _name(rng)
            new = _code(
                f"{rest} = iter({ast.unparse(node.iter)})\nwhile True:\n    try:\n"
                f"        {ast.unparse(node.target)} = next({rest})\n"
                "    except StopIteration:\n        break"
            )
            new[-1].body += node.body
            _replace(block, node, new)


def wrap_conditions(tree: ast.Module, rng: Random) -> None:
    for _, node in _some(tree, rng, 0.3):
        if isinstance(node, ast.If):
            node.test = ast.Call(ast.Name("bool"), [node.test], [])


def copy_before_looping(tree: ast.Module, rng: Random) -> None:
    for _, node in _some(tree, rng):
        if isinstance(node, ast.For):
            node.iter = ast.List([ast.Starred(node.iter)])


def add_steps_that_cancel(tree: ast.Module, rng: Random) -> None:
    _insert(tree, rng, ["{old} = [{old}]\n{old} = {old}[0]", "{old} = ({old}, 0)[0]"], 1)


def count_calls(tree: ast.Module, rng: Random) -> None:
    rng.choice(_functions(tree)).body[:0] = _code("global calls\ncalls += 1")
    tree.body[:0] = _code("calls = 0")


def add_an_option(tree: ast.Module, rng: Random) -> None:
    function = rng.choice(_functions(tree))
    function.args.args.append(ast.arg("skip"))
    function.args.defaults.append(ast.Constant(False))
    function.body[:0] = _code("if skip:\n    return None")


def nest_the_body(tree: ast.Module, rng: Random) -> None:
    function = rng.choice(_functions(tree))
    inner = deepcopy(function)
    inner.name = _name(rng)
    passed = ", ".join(argument.arg for argument in function.args.args)
    function.body = [inner, *_code(f"return {inner.name}({passed})")]


def spell_out_comparisons(tree: ast.Module, rng: Random) -> None:
    for _, node in _some(tree, rng):
        match node:
            case ast.If(ast.Compare(left, [ast.LtE() | ast.GtE() as operator], [right])):
                strict = ast.Lt() if isinstance(operator, ast.LtE) else ast.Gt()
                sides = [ast.Compare(left, [one], [right]) for one in (strict, ast.Eq())]
                node.test = ast.BoolOp(ast.Or(), sides)
            case ast.If(ast.Compare(item, [ast.NotIn()], [items])):
                text = f"all(each != {ast.unparse(item)} for each in {ast.unparse(items)})"
                node.test = ast.parse(text, mode="eval").body


def two_without_a_rule(tree: ast.Module, rng: Random) -> None:
    choices = [copy_before_looping, add_steps_that_cancel, add_an_option, spell_out_comparisons]
    for disguise in rng.sample(choices, 2):
        disguise(tree, rng)


PLAIN = [reorder_functions, reorder_statements, add_idle_statements]
THOROUGH = [
    *(swap_loops, flip_comparisons, swap_branches, spell_out_updates, extract_temporaries),
    *(*PLAIN, add_dead_code, add_prints),
]
RESTRUCTURED = [
    *(loop_by_iterator, wrap_conditions, name_constants, add_needless_checks, move_into_helpers),
    *(count_calls, nest_the_body, *PLAIN),
]
NO_RULE = [two_without_a_rule, *PLAIN]
