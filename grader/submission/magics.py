"""IPython's additions to Python, in notebooks and in the `.py` files exported from them.

A magic that wraps Python, like `%time`, is unwrapped, so that the code keeps its line numbers.
One that changes the program's state, like `%cd`, goes through IPython's own transformer, and
runs in a real IPython shell in the guest. The others only show something, or run another
program, and are left out. IPython is imported only when needed, since that takes 0.3 s.
"""

import ast
import re
import shlex
from contextlib import suppress

from msgspec import Struct

from grader.submission.cells import Cell

_TARGET = r"((?:[\w., ]++=\s*)?)"
_LINE_MAGIC = re.compile(rf"{_TARGET}(?:!|%+ ?[A-Za-z]).*|\?.*|[\w.]++\?+\s*")
_NAMED_MAGIC = re.compile(rf"{_TARGET}% ?(\w+)\s*(.*)")
_MAKES_FOLDERS = re.compile(r"[!%]\s*mkdir\s+(?:-p\s+)?((?:[\w./][\w./-]*+\s*)+)")
_CELL_MAGIC = re.compile(r"\s*%%(\w+|!)[ \t]*(.*)")
_PROMPT = re.compile(r">>> |In \[\d+\]: ")
_CHANGES_STATE = re.compile(
    r"cd|pushd|popd|bookmark|env|set_env|run|prun|reset|reset_selective|xdel|store"
)
_WRITES_FILE = ("writefile", "file")
_BINDS_NOTHING = re.compile(
    r"timeit|skip\w*|bash|sh|shell|script|system|sx|!|cmd|powershell|python[23]?|pypy|html|HTML"
    r"|javascript|js|latex|markdown|svg|SVG|perl|ruby|R|julia|octave|sql|bigquery|cython"
)
_PYLAB = (
    "import numpy, numpy as np, matplotlib, pylab; from matplotlib import pyplot, pyplot as plt; "
    "from pylab import *; from numpy import *"
)
_COLAB_EXPORT = "# Commented out IPython magic"


class Unwrapped(Struct):
    """A cell without its cell magics. Every line keeps its number."""

    lines: list[str]
    # The magic that makes the body something other than the notebook's Python, and its options.
    magic: str = ""
    options: str = ""
    # The variable of `%%capture`.
    captured_as: str = ""

    @property
    def writes_file(self) -> bool:
        return self.magic in _WRITES_FILE


def unwrap(lines: list[str]) -> Unwrapped:
    found = Unwrapped(list(lines))
    for index, line in enumerate(lines):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if not (magic := _CELL_MAGIC.fullmatch(line)):
            break
        name, options = magic.groups()
        found.lines[index] = ""
        if name == "capture":
            found.captured_as = next(filter(str.isidentifier, options.split()), "")
        elif name in _WRITES_FILE or _BINDS_NOTHING.fullmatch(name):
            found.lines[:index] = [""] * index
            found.magic, found.options = name, options
            break
    return found


def as_ipython_runs_it(text: str) -> str:
    from IPython.core.inputtransformer2 import TransformerManager

    try:
        return str(TransformerManager().transform_cell(text)).strip()
    except (SyntaxError, RuntimeError, ValueError):
        return "pass"


def written_module(cell: Cell) -> tuple[str, bool, Cell] | None:
    """For `%%writefile`: the name of the `.py` file, whether the cell appends, and its code."""
    if "%%" not in cell.text or not (found := unwrap(cell.lines)).writes_file:
        return None
    words = _words(found.options)
    name = next((word for word in words if word.endswith(".py")), None)
    appends = not {"-a", "--append"}.isdisjoint(words)
    body = Cell(cell.file, cell.number, "\n".join(found.lines))
    return (name.removeprefix("./"), appends, body) if name else None


def python_for(line: str, *, is_whole_cell: bool) -> str | None:
    """What stands in for a line that Python has rejected, if it is a magic."""
    first_word = line.partition(" ")[0]
    if is_whole_cell and (
        _CHANGES_STATE.fullmatch(first_word) or first_word in ("time", "pylab", "mkdir")
    ):
        line = f"%{line}"  # IPython takes a magic without its %, if that is all the cell holds
    if folders := _MAKES_FOLDERS.fullmatch(line):
        make = "__import__('os').makedirs({!r}, exist_ok=True)"
        return "; ".join(map(make.format, folders[1].split()))
    if magic := _NAMED_MAGIC.fullmatch(line):
        target, name, rest = magic.groups()
        if name == "time":
            timed = rest.removeprefix("--no-raise-error").strip()
            return target + timed if timed and not timed.startswith("#") else "pass"
        if name == "pylab":
            return _PYLAB
        if target or _CHANGES_STATE.fullmatch(name):
            python = as_ipython_runs_it(line)
            return python if python.count("%") < line.count("%") and "\n" not in python else "pass"
    return "pass" if _LINE_MAGIC.fullmatch(line) else None


def magic_call(node: ast.stmt) -> tuple[str, list[str]] | None:
    """The method and its texts, for a statement like `get_ipython().run_line_magic("cd", "a")`."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), texts)):
            values = [getattr(text, "value", None) for text in texts]
            return method, [value if isinstance(value, str) else "" for value in values]
    return None


def exported_python(method: str, texts: list[str]) -> str | None:
    """The code for a magic that Jupyter has exported as a call, unless the call itself is best."""
    match method, texts:
        case "system", [command]:
            return python_for(f"!{command}", is_whole_cell=False) or ""
        case "run_line_magic", [name, rest] if not _CHANGES_STATE.fullmatch(name):
            return python_for(f"%{name} {rest}", is_whole_cell=False) or ""
        case "run_cell_magic", [name, options, body]:
            found = unwrap([f"%%{name} {options}", *body.split("\n")])
            return None if found.writes_file else "" if found.magic else "\n".join(found.lines)
    return None


def import_for_run(method: str, texts: list[str]) -> str | None:
    """An import that binds about the same names as this `%run`."""
    match method, texts:
        case "run_line_magic", ["run", options]:
            file = next((word for word in _words(options) if not word.startswith("-")), "")
            parts = re.sub(r"\.(py|ipynb)$", "", file).lstrip("./").split("/")
            if all(map(str.isidentifier, parts)):
                return f"from {'.'.join(parts)} import *"
    return None


def is_shell_command(skipped: str) -> bool:
    """For the first word of a skipped magic. Installing a library has its own advice."""
    return bool(re.fullmatch(r"!(?!pip|conda).*|%%(bash|sh|script)|%(cp|mv|rm|sx)", skipped))


def _words(options: str) -> list[str]:
    with suppress(ValueError):
        return shlex.split(options[:1000])
    return []


def as_typed(lines: list[str]) -> list[str]:
    """Undo what pasting and exporting do to code, keeping every line's number."""
    lines, in_export = list(lines), False
    for index, line in enumerate(lines):
        # Colab exports a cell that has a cell magic as a comment.
        starts = index and line.startswith("# %%") and lines[index - 1].startswith(_COLAB_EXPORT)
        if starts:
            in_export = not unwrap([line[2:]]).magic
        elif in_export := in_export and line.startswith("#"):
            lines[index] = line[2:]
    return _without_prompts(_dedent_opening(lines))


def _without_prompts(lines: list[str]) -> list[str]:
    start = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if not any(map(_PROMPT.match, lines[start : start + 2])):
        return lines
    from IPython.core.inputtransformer2 import classic_prompt, ipython_prompt

    pasted = ipython_prompt(classic_prompt([f"{line}\n" for line in lines[start:]]))
    return [*lines[:start], *(line.removesuffix("\n") for line in pasted)]


def _dedent_opening(lines: list[str]) -> list[str]:
    """Forgive an indented first line, as IPython does."""
    indent, opens_block = "", False
    for index, line in enumerate(lines):
        code = line.lstrip()
        if not code or code.startswith(("#", "%%")):
            continue
        # A body that is no deeper than its heading shows that only the heading had slipped.
        if code == line or (opens_block and line.removeprefix(indent) == code):
            break
        opens_block = not indent and code.rstrip().endswith(":")
        indent = indent or line[: -len(code)]
        lines[index] = line.removeprefix(indent)
    return lines
