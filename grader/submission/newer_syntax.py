"""Find syntax that Python 3.11 lacks. It works on text, since the running Python may lack it."""

import re
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct


class Feature(Struct, frozen=True):
    name: str
    since: tuple[int, int]

    @property
    def python(self) -> str:
        return "{}.{}".format(*self.since)


_F_STRING = Feature(
    "an f-string with its own quotes, a backslash, a comment or a line break inside `{}`", (3, 12)
)
_T_STRING = Feature("a t-string", (3, 14))
_TYPED = r"^[ \t]*(?:(?:async[ \t]+)?def|class|type)[ \t]+\w+[ \t]*\["
_STATEMENTS = {
    Feature("a `type` statement", (3, 12)): r"^[ \t]*type[ \t]+\w+[ \t]*(?:\[.*\][ \t]*)?=",
    Feature("type parameters, as in `def f[T]`", (3, 12)): _TYPED + r"[^\]]{1,200}\]+[ \t]*[(:]",
    Feature("a default for a type parameter", (3, 13)): _TYPED + r"[^\]]{1,200}=",
    # With a small letter, the last name is more likely Python 2's `except Error, error:`.
    Feature("`except A, B` without brackets", (3, 14)): (
        r"^[ \t]*except\*?[ \t]+(?:[\w.]+[ \t]*,[ \t]*)+(?:[\w.]+\.\w+|[A-Z]\w+)[ \t]*:"
    ),
}
_COMMENT_OR_STRING = re.compile(
    r"""#.*|(?:\b(?P<prefix>[A-Za-z]{1,2}))?(?P<quote>'''|\"\"\"|'|")"""
)
_IN_FIELD = re.compile(rf"{_COMMENT_OR_STRING.pattern}|[][(){{}}:\n]")


class _Unfinished(Exception):
    """No Python could read this string."""


def newer_syntax(text: str, than: tuple[int, ...]) -> list[tuple[int, Feature]]:
    """Each feature that this version of Python lacks, with its line."""
    found = (item for item in _features(text) if item[1].since > than)
    return sorted(found, key=lambda item: item[0])


def _features(text: str) -> Iterator[tuple[int, Feature]]:
    code, position, line = [], 0, 1
    while token := _COMMENT_OR_STRING.search(text, position):
        line += text.count("\n", position, token.start())
        end = token.end()
        if token["quote"]:
            string = _String(text, token)
            with suppress(_Unfinished, RecursionError):
                string.read()
                yield from ((line, feature) for feature in string.features)
            end = string.position
        breaks = text.count("\n", token.start(), end)
        code += [text[position : token.start()], "\n" * breaks]
        position, line = end, line + breaks
    without_strings = "".join([*code, text[position:]])
    for feature, pattern in _STATEMENTS.items():
        position, line = 0, 1
        for match in re.finditer(pattern, without_strings, re.MULTILINE):
            line += without_strings.count("\n", position, match.start())
            position = match.start()
            yield line, feature


class _String:
    """Reads one literal as the newest Python does, from just after its opening quote."""

    def __init__(self, text: str, opening: re.Match[str]) -> None:
        self._text = text
        self._quote = opening["quote"]
        prefix = (opening["prefix"] or "").lower().replace("r", "")
        self._has_fields = prefix in ("f", "t")
        self.position = opening.end()
        self.features = {_T_STRING} if prefix == "t" else set()

    def read(self, *, is_format: bool = False) -> None:
        """Up to the closing quote or, in a field's format, the closing brace."""
        ending = "}" if is_format else self._quote
        while not self._take(ending):
            ahead = self._text[self.position : self.position + 2]
            if not ahead or (ahead[0] in ("\n", self._quote) and len(self._quote) == 1):
                raise _Unfinished
            is_escape = (ahead[0] == "\\" and ahead != "\\{") or (ahead == "{{" and not is_format)
            self.position += len(ahead) if is_escape else 1
            if self._has_fields and ahead[0] == "{" and not is_escape:
                self._read_field()

    def _take(self, expected: str) -> bool:
        is_next = self._text.startswith(expected, self.position)
        self.position += len(expected) * is_next
        return is_next

    def _read_field(self) -> None:
        start, depth = self.position, 0
        while token := _IN_FIELD.search(self._text, self.position):
            self.position = token.end()
            if token["quote"]:
                inner = _String(self._text, token)
                try:
                    inner.read()
                finally:
                    self.position = inner.position
                self.features |= inner.features
            elif token[0] in ("}", ":") and depth == 0:
                break
            elif token[0].startswith("#"):
                self.features.add(_F_STRING)
            else:
                depth += (token[0] in "([{") - (token[0] in ")]}")
        else:
            self.position = len(self._text)
            raise _Unfinished
        expression = self._text[start : self.position]
        is_split = "\n" in expression and len(self._quote) == 1
        if is_split or self._quote in expression or "\\" in expression:
            self.features.add(_F_STRING)
        if token[0] == ":":
            self.read(is_format=True)
