"""Give each entry an id that is unique, and safe as a folder's name on any system."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from itertools import takewhile

from msgspec.structs import replace

from grader.classroom.downloads.entries import Attention, Download, Entry
from grader.text import valid_text

_LONGEST = 120  # bytes
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(?=\.|$)", re.IGNORECASE)


def _composed(text: str) -> str:
    """File names need not be valid Unicode, and macOS keeps accents apart from their letters."""
    return unicodedata.normalize("NFC", valid_text(text))


def safe_name(text: str) -> str:
    name = "".join(c if c.isprintable() and c not in '<>:"/\\|?*' else "_" for c in _composed(text))
    if len(name.encode()) > _LONGEST:
        name = f"{name.encode()[: _LONGEST - 7].decode(errors='ignore')}~{_digest(text)}"
    name = re.sub(r"^[. ]|[. ]$", "_", name) or "_"
    return f"_{name}" if _DEVICE.match(name) else name


def assign_ids(download: Download) -> Download:
    """Entries whose ids clash stay apart, each under the name it has in the download."""
    groups: dict[str, list[Entry]] = defaultdict(list)
    for entry in sorted(download.entries, key=lambda entry: entry.origin):
        groups[_folded(safe_name(entry.student))].append(entry)
    taken = {key for key, group in groups.items() if len(group) == 1}
    entries, clashes, renamed = [], [], {}
    for group in groups.values():
        for entry in group:
            student = safe_name(entry.student)
            if len(group) > 1:
                student = _unused(entry.origin or entry.student, taken)
                clashes.append(Attention(student, _clash(group)))
            renamed[entry.student] = student
            entries.append(replace(entry, student=student, name=_composed(entry.name)))
    attention = [
        Attention(renamed.get(item.student, item.student), _composed(item.text))
        for item in download.attention
    ] + clashes
    entries.sort(key=lambda entry: _folded(entry.student))
    return Download(download.kind, entries, attention)


def _unused(origin: str, taken: set[str]) -> str:
    student, salt = safe_name(origin), origin
    while _folded(student) in taken:
        student = f"{safe_name(origin)}~{_digest(salt)}"
        salt += "+"
    taken.add(_folded(student))
    return student


def _clash(group: list[Entry]) -> str:
    origins = ", ".join(entry.origin or entry.student for entry in group[:5])
    return (
        f"Clashing names: {_composed(origins)}. Each was graded as a student of its own. "
        "If they are one student's, remove all but one or put them in one folder."
    )


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.upper().casefold())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:6]


def shared_start(names: Collection[str]) -> str:
    pairs = zip(min(names, default=""), max(names, default=""), strict=False)
    return "".join(first for first, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
