"""Group the items of "Needs attention" by cause: what their texts say without the particulars.

Particulars are code, numbers, and the names of files, people and exercises.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from grader.submission.ungraded import BEFORE_NAMES

_GAP = "…"
# Here the name of a library or a version is the cause itself, and decides the fix.
_NO_PARTICULARS = re.compile("Missing library|Too-new syntax|.* another version of|The handout was")
# Code, an aside, a quotation, a word or a mark, with the space before it.
_TOKEN = re.compile(r"""\s*(?:`[^`]*`|\([^()]*\)(?!\.\w)|'[^']*'|"[^"]*"|[^\s`]*[^\s`.,:;]|\S)""")
_PLAIN = re.compile(r"[a-z][a-z'-]*|[.,:;]")
# A name in plain words, as in "my first try.py", shows only when this many texts differ in it.
_LEAST_VARIANTS = 3
_MOST_WORDS_IN_A_NAME = 6

_Shape = tuple[str, ...]


class Item(NamedTuple):
    text: str
    students: list[str]


class Cause(NamedTuple):
    # What its items say, with a gap wherever they differ.
    text: str
    items: list[Item]

    @property
    def students(self) -> list[str]:
        return sorted({student for item in self.items for student in item.students})


def by_cause(items: Iterable[Item], names: Collection[str] = ()) -> list[Cause]:
    """`names` are particulars that may look like plain words: students' and exercises' ids."""
    by_shape: defaultdict[_Shape, list[tuple[Item, list[str]]]] = defaultdict(list)
    for item in sorted(items, key=lambda item: (-len(item.students), item)):
        shape, pieces = _split(item.text, names)
        by_shape[shape].append((item, pieces))
    variants = Counter(wider for shape in by_shape for wider in _with_one_more_gap(shape))
    groups: defaultdict[_Shape, dict[str, tuple[Item, list[str]]]] = defaultdict(dict)
    for shape, members in by_shape.items():
        options = _with_one_more_gap(shape)
        common = [wider for wider in options if variants[wider] >= _LEAST_VARIANTS]
        chosen = max(common, key=variants.__getitem__, default=shape)
        for item, pieces in members:
            if common:
                pieces[options[chosen]] = ["".join(pieces[options[chosen]])]
            groups[chosen][item.text] = item, pieces
    return [
        Cause(
            _shared_text(pieces for _, pieces in group.values()),
            [item for item, _ in group.values()],
        )
        for group in groups.values()
    ]


def _split(text: str, names: Collection[str]) -> tuple[_Shape, list[str]]:
    """The text's words, with one gap for each run of particulars, and the text cut to match."""
    if _NO_PARTICULARS.match(text):
        return (text,), [text]
    cause, before_names, files = text.partition(BEFORE_NAMES)
    if files:
        # Such a note is worded alike for all, whatever the files are called.
        return (cause, ":", _GAP), [cause, before_names.rstrip(), f" {files}"]
    shape: list[str] = []
    pieces: list[str] = []
    for token in _TOKEN.findall(text):
        word = token.strip()
        starts_sentence = not shape or shape[-1] == "."
        is_plain = _PLAIN.fullmatch(word[0].lower() + word[1:] if starts_sentence else word)
        is_particular = not is_plain or word in names
        shape.append(_GAP if is_particular else word)
        pieces.append(token)
        for run in ([_GAP, _GAP], [_GAP, ",", _GAP], [_GAP, "and", _GAP], [_GAP, "more"]):
            if shape[-len(run) :] == run:
                shape[-len(run) :] = [_GAP]
                pieces[-len(run) :] = ["".join(pieces[-len(run) :])]
    return tuple(shape), pieces


def _with_one_more_gap(shape: _Shape) -> dict[_Shape, slice]:
    """The shapes in which a stretch that could be a name is a gap, each with that stretch."""
    return {
        (*shape[: stretch.start], _GAP, *shape[stretch.stop :]): stretch
        for stretch in _possible_names(shape)
    }


def _possible_names(shape: _Shape) -> Iterator[slice]:
    """Any one word, or a few words that end in a particular."""
    for last, word in enumerate(shape):
        if " " in word:  # a whole sentence that `_split` kept as it is
            continue
        longest = _MOST_WORDS_IN_A_NAME if word == _GAP else 1
        for first in range(last, max(last - longest, -1), -1):
            if shape[first] in ".:;":
                break
            yield slice(first, last + 1)


def _shared_text(texts: Iterable[list[str]]) -> str:
    columns = zip(*texts, strict=True)
    return "".join(column[0] if len(set(column)) == 1 else f" {_GAP}" for column in columns).strip()
