"""IPython's additions to Python, in notebooks and in the `.py` files exported from them.

IPython's own transformer is slow to import, and hides the body of a `%%time` cell in a string.
"""

import ast
import re

from grader.submission.cells import Cell

_LINE_MAGIC = re.compile(r"(?:[\w, ]++=\s*)?(?:!|%+ ?[A-Za-z]).*|\?.*|[\w.]++\?+\s*")
_TIMED = re.compile(r"%time\s+(\S.*)")
_RUN = re.compile(r"%run\s+(?:-\w\s+)*(?:\./)?([\w/]+)(?:\.py|\.ipynb)?\s*")
_CELL_MAGIC = re.compile(r"(?:\s*+#.*\n)*+\s*+%%(\w+)[ \t]*(?:-\w\s+)?(\S*)")
_WRITES_FILE = {"writefile", "file"}
_OTHER_LANGUAGES = re.compile(
    r"bash|sh|shell|script|system|sx|cmd|powershell|html|HTML|javascript|js|latex|markdown|svg"
    r"|perl|ruby|R|sql|cython"
)
_COLAB_EXPORT = "# Commented out IPython magic"
_PROMPT = re.compile(r"^(>>>|\.\.\.)( |$)")


def foreign_magic(cell: Cell) -> str | None:
    """The cell magic that makes this cell something other than the notebook's own Python."""
    magic = _CELL_MAGIC.match(cell.text) if cell.number is not None else None
    if magic and (magic[1] in _WRITES_FILE or _OTHER_LANGUAGES.fullmatch(magic[1])):
        return f"%%{magic[1]}"
    return None


def written_file(cell: Cell) -> tuple[str, Cell] | None:
    """The name and the code of the module that a `%%writefile` cell would write."""
    magic = _CELL_MAGIC.match(cell.text)
    if not magic or magic[1] not in _WRITES_FILE or not magic[2].endswith(".py"):
        return None
    return magic[2], Cell(cell.file, cell.number, cell.text.replace("%%", "# ", 1))


def python_for(line: str) -> str | None:
    """What stands in for a line that Python has rejected, if it is a magic."""
    if timed := _TIMED.fullmatch(line):
        return timed[1]
    if run := _RUN.fullmatch(line):
        return f"from {run[1].replace('/', '.')} import *"
    return "pass" if _LINE_MAGIC.fullmatch(line) else None


def exported_cell(node: ast.stmt) -> str | None:
    """The body of a cell magic, which Jupyter exports as a call."""
    match node:
        case ast.Expr(
            ast.Call(
                ast.Attribute(attr="run_cell_magic"),
                [ast.Constant(str(name)), _, ast.Constant(str(body))],
            )
        ) if name not in _WRITES_FILE and not _OTHER_LANGUAGES.fullmatch(name):
            return body
    return None


def as_typed(lines: list[str]) -> list[str]:
    """Undo what pasting and exporting do to code, keeping every line's number."""
    first = next(filter(str.strip, lines), "")
    if first.startswith(">>> "):
        return [_PROMPT.sub("", line) for line in lines]
    lines, in_export = list(lines), False
    for index, line in enumerate(lines):
        # Colab exports a cell that has a cell magic as a comment.
        starts = index and line.startswith("# %%") and lines[index - 1].startswith(_COLAB_EXPORT)
        if starts:
            in_export = not foreign_magic(Cell("", 1, line[2:]))
        elif in_export := in_export and line.startswith("#"):
            lines[index] = line[2:]
    return _dedent_opening(lines)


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
