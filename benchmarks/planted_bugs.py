"""Put one bug into right code, by changing its text as a careless hand would.

It shares no code with the search. Some of its bugs lose information, so that no edit undoes them.
"""

import ast
import random
import re
from collections.abc import Iterator
from typing import NamedTuple

from grader.course.outline import is_given

# What to look for in a line, and what may take its place.
SLIPS = {
    "offset lost": (r" [-+] 1\b(?![.\d])", [""]),
    "loop bound": (r"(?<=range\()([\w.\[\]]+)(?=\))", [r"\1 - 1", r"1, \1", r"\1 + 1"]),
    "sign": (r" ([-+]) ", [" + ", " - "]),
    "product": (r" (\*|//?|@) ", [" + ", " * ", " / ", " // "]),
    "comparison": (r" (<=?|>=?|==) ", [" < ", " <= ", " > ", " >= ", " != "]),
    "constant": (r"(?<![\w.])[0-3](\.0)?(?![\w.])", ["0", "1", "2"]),
    "axis": (r", axis=(-?\d|\([^)]*\))|axis=-?\d", [", axis=0", ", axis=1", "axis=0", ""]),
    "swapped pair": (r"(?<=[\[(])(\w+), (\w+)(?=[\]),])", [r"\2, \1"]),
    "function": (
        r"\b(max|min|sum|mean|maximum|zeros)(?=\()",
        ["max", "min", "sum", "minimum", "ones"],
    ),
    "factor lost": (r" [*/] [a-z_]\w*\b(?![.(\[])", [""]),
    "term lost": (r" [-+] [a-z_]\w*\b(?![.(\[])", [""]),
    "overwritten": (r" [-+]= ", [" = "]),
    "compared": (r"(?<=\]) = ", [" == "]),
    "not called": (r"(\.\w+)\(\)", [r"\1"]),
    "part lost": (r"\.copy\(\)|\.T\b|, dtype=float|, keepdims=True|\.astype\(float\)", [""]),
    "return lost": (r"\breturn ", [""]),
}


class Bug(NamedTuple):
    kind: str
    source: str
    line: int


def bugs_in(source: str, rng: random.Random) -> Iterator[Bug]:
    """All of them, in a random order in which the kinds take turns."""
    by_kind: dict[str, list[Bug]] = {}
    lines = source.split("\n")
    for number, kind, line in dict.fromkeys(_changed_lines(source)):
        changed = "\n".join([*lines[: number - 1], line, *lines[number:]])
        if changed != source and _parses(changed):
            by_kind.setdefault(kind, []).append(Bug(kind, changed, number))
    while by_kind:
        kind = rng.choice(list(by_kind))
        yield by_kind[kind].pop(rng.randrange(len(by_kind[kind])))
        if not by_kind[kind]:
            del by_kind[kind]


def _changed_lines(source: str) -> Iterator[tuple[int, str, str]]:
    lines = source.split("\n")
    for function in ast.parse(source).body:
        if not isinstance(function, ast.FunctionDef) or is_given(function, lines):
            continue
        body = function.body[bool(ast.get_docstring(function)) :]
        names = (node for node in ast.walk(function) if isinstance(node, ast.Name))
        variables = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        variables |= {parameter.arg for parameter in function.args.args}
        for number in range(body[0].lineno, (function.end_lineno or 0) + 1):
            line = lines[number - 1].partition("#")[0].rstrip()
            if line.strip() and "raise " not in line:
                yield from ((number, *pair) for pair in _slips_in(line, sorted(variables)))


def _slips_in(line: str, variables: list[str]) -> Iterator[tuple[str, str]]:
    for kind, (pattern, replacements) in SLIPS.items():
        for found in re.finditer(pattern, line):
            for replacement in map(found.expand, replacements):
                yield kind, line[: found.start()] + replacement + line[found.end() :]
    target, equals, value = line.rpartition(" = ") if " for " not in line else ("", "", "")
    for found in re.finditer(r"(?<![\w.])\w+\b(?![(=])", value):
        before, after = target + equals + value[: found.start()], value[found.end() :]
        for other in variables if found[0] in variables else ():
            yield "variable", before + other + after
        if found[0] in variables:
            yield "typo", f"{before}{found[0]}s{after}"
    yield "indented", f"    {line}"
    yield "dedented", line.removeprefix("    ") if line.startswith(" " * 8) else line


def _parses(source: str) -> bool:
    try:
        compile(source, "bug", "exec")
    except SyntaxError:
        return False
    return True
