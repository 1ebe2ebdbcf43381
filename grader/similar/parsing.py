"""Parse code that may have syntax errors or IPython's magics, and lose only the faulty lines.

Grading gives up a whole function for one error. A copy must be found all the same.
"""

import ast
import keyword
import re
import warnings
from collections.abc import Iterator

_STRING = (
    r"""(?s:'''.*?(?:'''|\Z)|\"\"\".*?(?:\"\"\"|\Z))|'(?:\\.|[^'\\\n])*+'|"(?:\\.|[^"\\\n])*+\""""
)
_PIECE = re.compile(rf"{_STRING}|#.*|\\\n|[][(){{}}\n]|[^][(){{}}\n'\"#\\]+|.")
_TOKEN = re.compile(rf"{_STRING}|\w+|\S")
# No bracket goes on into a line that starts like this.
_STATEMENT = re.compile(
    r"[ \t]*+(?:(?:def|class|return|while|elif|try|import)\b|(?:if|for|else)\b.*:[ \t]*$)", re.M
)
_OPENS_BLOCK = re.compile(
    r"(?:async +)?(def|class|if|elif|else|for|while|with|try|except|finally)\b"
)
_MAGIC = re.compile(r"%%?time(?:it)? +|[%!?@].*")
_MAGIC_LINE = re.compile(r"^([ \t]*+)(?:%time(?:it)? +|[%!?].*)", re.M)


def parse(text: str) -> list[ast.stmt]:
    with warnings.catch_warnings(action="ignore"):
        whole = _parsed(text)
        if whole is None and _MAGIC_LINE.search(text):
            whole = _parsed(_MAGIC_LINE.sub(r"\1pass;", text))
        return _line_by_line(text) if whole is None else whole


def _parsed(text: str) -> list[ast.stmt] | None:
    try:
        return ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _line_by_line(text: str) -> list[ast.stmt]:
    """Parse each line by itself, and nest the lines by their indentation."""
    top: list[ast.stmt] = []
    # Each with the indentation of its heading.
    blocks = [(-1, top)]
    for number, line in _logical_lines(text):
        code = line.lstrip()
        indent = len(line.removesuffix(code).expandtabs(4))
        while indent <= blocks[-1][0]:
            blocks.pop()
        block = blocks[-1][1]
        if magic := _MAGIC.match(code):
            code = code[magic.end() :]
        word = opening[1] if (opening := _OPENS_BLOCK.match(code)) else ""
        if word in ("elif", "else") and block and isinstance(block[-1], ast.If):
            while block and isinstance(last := block[-1], ast.If):
                block = last.orelse
        nodes = _statements(code, word)
        for node in nodes:
            ast.increment_lineno(node, number - 1)
        block += nodes
        if word and nodes:
            blocks.append((indent, getattr(nodes[-1], "body", block)))
    return top


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line without its comment, joined with those that continue it, and its number."""
    number, depth = 1, 0
    pieces: list[str] = []
    for match in _PIECE.finditer(f"{text}\n"):
        piece = match[0]
        if piece == "\n" and (depth <= 0 or _STATEMENT.match(text, match.end())):
            if (line := "".join(pieces)).strip():
                yield number, line.rstrip()
            number, depth, pieces = number + line.count("\n") + 1, 0, []
        elif not piece.startswith("#"):
            depth += (piece in ("(", "[", "{")) - (piece in (")", "]", "}"))
            pieces.append(piece)
    if (line := "".join(pieces)).strip():
        yield number, line.rstrip()


def _statements(code: str, word: str) -> list[ast.stmt]:
    """`word` is the keyword by which the line opens a block, if it does."""
    if word in ("else", "try", "except", "finally"):
        code = f"if True:{code.partition(':')[2]}"
    elif word == "elif":
        code = code.removeprefix("el")
    unclosed = ")" * (code.count("(") - code.count(")"))
    mended = [code, code + unclosed]
    if word:
        heading = code.removesuffix(":") + unclosed
        mended += [f"{heading}: pass", re.sub(r"(?<![=!<>])=(?!=)", "==", heading) + ": pass"]
    for attempt in mended:
        if (nodes := _parsed(attempt)) is not None:
            return nodes
    return _parsed(_stand_in(code, word)) or []


def _stand_in(code: str, word: str) -> str:
    """Valid code with the same names and symbols, in the same order."""
    tokens = _TOKEN.findall(code)
    names = [token for token in tokens if token.isidentifier() and not keyword.iskeyword(token)]
    if word in ("def", "class") and names:
        return f"{word} {names[0]}({', '.join(names[1:])}): pass"
    known = set(names)
    parts = ", ".join(token if token in known else repr(token) for token in tokens)
    if tokens[1:2] == ["="] and tokens[0] in known:
        return f"{tokens[0]} = [{parts}]"
    return f"if [{parts}]: pass" if word else f"unreadable({parts})"
