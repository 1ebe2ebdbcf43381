"""Name the files that may hold work, but that are not read as code."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from grader.text import decode_unicode, some

# In a note, this parts the cause, which is the same for all students, from the files' names.
BEFORE_NAMES = " Not graded: "
_ARCHIVES = "This kind of archive cannot be opened. Pack the work as a zip."
_DOCUMENTS = "Documents and pictures are not read. Hand in any code as a .py file or a notebook."
_TEXTS = "A text file seems to hold code. Hand it in as a .py file."

_ARCHIVE = re.compile(
    r"\.(rar|7z|zipx|sitx?|cab|dmg|iso|z01|(zip|7z)\.001|(tar|py|ipynb)\.\w*z\w*)$"
)
_DOCUMENT = re.compile(r"\.(pdf|docx?|odt|rtf|pages|pptx?|x?html?|mht(ml)?|webarchive|url|gdoc)$")
_PICTURE = re.compile(r"\.(png|jpe?g|gif|bmp|tiff?|webp|heic)$")
_DEFINITION = re.compile(
    r"^[ \t]*(def \w+ ?\(|class \w+(\(.{0,200}\))?:\s|import numpy\b|from [\w.]+ import [\w*])"
    r'|"cell_type": ?"code"',
    re.MULTILINE,
)
_PART_OF_PATH = re.compile(rb"""(?<![\w.-])[\w.-]++(?=['"/)\\])""")
_SEARCHED_BYTES = 100_000


def ungraded_notes(code: Mapping[str, bytes], data: Mapping[str, bytes]) -> list[str]:
    """One note for each cause."""
    pictures = [name for name in data if _PICTURE.search(name.lower())]
    documents = [name for name in data if _DOCUMENT.search(name.lower())]
    causes = {
        _ARCHIVES: [name for name in data if _ARCHIVE.search(name.lower())],
        # Otter's export packs a print of the notebook beside it.
        _DOCUMENTS: [name for name in documents if re.sub(r"pdf$", "ipynb", name) not in code],
    }
    named = {*pictures, *causes[_ARCHIVES], *documents}
    causes[_TEXTS] = [name for name in data if name not in named and _is_code(name, data[name])]
    if pictures:
        used = mentioned(pictures, code)
        causes[_DOCUMENTS] += [name for name in pictures if name not in used]
    return [
        f"{cause}{BEFORE_NAMES}{some([PurePosixPath(name).name for name in names])}."
        for cause, names in causes.items()
        if names
    ]


def mentioned(names: Iterable[str], code: Mapping[str, bytes]) -> set[str]:
    """The data files that the code names, or that lie in a folder of data that it names."""
    words = {word for text in code.values() for word in _PART_OF_PATH.findall(text)}
    with_code = {folder for file in code for folder in PurePosixPath(file).parents}
    return {
        name
        for name in names
        for path in (PurePosixPath(name), *PurePosixPath(name).parents)
        if path not in with_code and not words.isdisjoint(_PART_OF_PATH.findall(_quoted(path)))
    }


def _quoted(path: PurePosixPath) -> bytes:
    return f'"{path.name}"'.encode()


def _is_code(name: str, content: bytes) -> bool:
    if name.lower().endswith((".csv", ".tsv", ".toml", "readme.md")):
        return False
    text = decode_unicode(content[:_SEARCHED_BYTES])
    return "\0" not in text and bool(_DEFINITION.search(text))
