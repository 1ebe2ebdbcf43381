"""Hide the name, address or id that a student wrote into their work."""

import html
import re
from collections.abc import Iterable

_HIDDEN = "▒▒▒▒▒"
_SHORTEST = 5
_SIGNATURES = 10
_LETTERS = re.compile(r"[^\W\d_]{2,}")
# A single word, such as "mark", may as well be a part of the answer.
_NOT_A_WORD = re.compile(r"[\s\d@]")
# As in nbgrader's first cell, or in a heading. pandas also prints "Name: x, dtype: int64".
_SIGNATURE = re.compile(
    r"""(?m)^[ #*]{0,40}(?:(?:NAME|COLLABORATORS) *[=:]|(?:Names?|Authors?|Student)\**:)"""
    r"""[ *"']{0,9}([^\n":]{1,80}?)[ *"']{0,9}$"""
)
# Tags and the text between them take turns. Every attribute is in double quotes.
_TAG = re.compile(r'(<(?:"[^"]*"|[^">])*>)')


def without_names(markup: str, names: Iterable[str]) -> str:
    """Besides the known `names`, it hides whatever the work is signed with."""
    pieces, forms = _TAG.split(markup), set()
    names = [*names, *_SIGNATURE.findall(html.unescape("".join(pieces[::2])))[:_SIGNATURES]]
    for name in (name for name in names if len(name) >= _SHORTEST and _NOT_A_WORD.search(name)):
        words = [_pattern(word) for word in re.split(r"[\s,]+", name) if word]
        # The family name may come first, in the roster or in the work.
        for order in (words, words[1:] + words[:1], words[-1:] + words[:-1]):
            forms.add(r",? +".join(order))
    if not (forms := forms - {""}):
        return markup
    longest_first = "|".join(sorted(forms, key=len, reverse=True))
    written = re.compile(rf"(?<![\w.])(?:{longest_first})(?!\w)", re.IGNORECASE)
    pieces[::2] = [written.sub(_HIDDEN, text) for text in pieces[::2]]
    return "".join(pieces)


def _pattern(word: str) -> str:
    return re.escape(html.escape(word, quote=False)).replace("'", "(?:['’]|&#39;)")


def mentions(text: str, name: str) -> bool:
    """Whether the text has any part of the name, written with a capital."""
    words = set(_LETTERS.findall(name.casefold()))
    return any(word.casefold() in words for word in _LETTERS.findall(text) if word[0].isupper())
