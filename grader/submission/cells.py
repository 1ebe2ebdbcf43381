"""The code in a file: a notebook's code cells, or a whole `.py` file as one cell."""

import json
import re
from functools import cached_property, lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from grader import limits
from grader.results import Place
from grader.submission.files import Unreadable
from grader.text import decode_unicode

CONFLICT_MARKER = re.compile(r"^(<{7}|>{7})( |$)|^={7}$", re.MULTILINE)
GENERATED_CELL = "# rectify:"
# A cache keeps the files that it has read in memory, so it takes none that are larger.
CACHED_BYTES = 200_000
_NEWLINE = re.compile(r"\r\n?")
_UNPARSABLE_CHARACTER = re.compile("[\0\ud800-\udfff]")
_READS_TYPES = re.compile(r"annotation|\.type\b")
_LINE_CHARACTERS = 200
# Python's coding line. It may name any codec, and some, like punycode, would stall the judge.
_CODE_PAGE = re.compile(
    rb"(?i)(?!\xef)(?:.*\n)??[ \t]*#.*?coding[:=][ \t]*"
    rb"((?:cp|windows|latin|iso|mac|koi|gb|big5|euc|shift|sjis)[-\w]*)"
)


class Cell(Struct, frozen=True, eq=False, dict=True):
    file: str
    number: int | None
    text: str

    @property
    def label(self) -> str:
        """The file name under which the cell is compiled, and so appears in tracebacks."""
        return self.file if self.number is None else f"{self.file}#{self.number}"

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def reads_annotations(self) -> bool:
        return "import annotations" not in self.text and bool(_READS_TYPES.search(self.text))

    def place(self, line: int) -> Place:
        line = min(max(line, 1), len(self.lines))
        return Place(self.file, line, self.number, self.lines[line - 1].strip()[:_LINE_CHARACTERS])


class SavedCell(msgspec.Struct, dict=True):
    """A cell as the notebook's file has it."""

    cell_type: str = "code"
    source: str | list[str] | None = None
    input: str | list[str] | None = None  # nbformat 3
    # Of any shape, since a fault in these must not cost the student their code.
    id: Any = None
    metadata: Any = None
    outputs: Any = None
    attachments: Any = None

    @cached_property
    def text(self) -> str:
        if isinstance(self.input, list):  # early notebooks saved lines without their ends
            return _tidy("\n".join(line.removesuffix("\n") for line in self.input))
        return _tidy("".join(self.source or self.input or ""))


class _Notebook(msgspec.Struct):
    cells: list[SavedCell] | None = None
    worksheets: "list[_Notebook] | None" = None  # nbformat 3


def is_notebook(file: str) -> bool:
    return file.lower().endswith(".ipynb")


def holds_notebook(file: str, data: bytes) -> bool:
    """A notebook that was renamed, not exported, is still a notebook."""
    return is_notebook(file) or bool(re.match(rb'\W*\{\s*"(cells|nbformat|metadata)"', data[:100]))


def read_cells(file: str, data: bytes) -> list[Cell]:
    if not data.strip(b" \t\r\n\xef\xbb\xbf"):
        raise Unreadable(f"{file} is empty. Save your work, and hand it in again.")
    if holds_notebook(file, data):
        texts = _notebook_code(file, data)
    elif len(data) > 4 * limits.CODE_CHARACTERS:
        raise _too_much_code(file)
    else:
        _refuse_other_formats(file, data)
        texts = {None: _tidy(_script_text(data))}
    if sum(map(len, texts.values())) > limits.CODE_CHARACTERS:
        raise _too_much_code(file)
    return [Cell(file, number, text) for number, text in texts.items()]


def _tidy(text: str) -> str:
    return _UNPARSABLE_CHARACTER.sub("\ufffd", _NEWLINE.sub("\n", text))


def _script_text(data: bytes) -> str:
    coding = _CODE_PAGE.match(data[:1000])
    try:
        return data.decode(coding[1].decode(), "replace") if coding else decode_unicode(data)
    except LookupError:
        return decode_unicode(data)


def _too_much_code(file: str) -> Unreadable:
    return Unreadable(f"{file} holds over {limits.CODE_CHARACTERS // limits.MB} MB of code.")


def other_cells(file: str, data: bytes) -> list[Cell]:
    """A notebook's cells that are not code: Markdown, raw, or of a type that Jupyter lacks."""
    return [
        Cell(file, number, cell.text)
        for number, cell in enumerate(saved_cells(file, data), 1)
        if cell.cell_type != "code"
    ]


def _notebook_code(file: str, data: bytes) -> dict[int | None, str]:
    return {
        number: _without_payload(cell.text)
        for number, cell in enumerate(saved_cells(file, data), 1)
        if cell.cell_type == "code"
    }


# A notebook is read for its code, and right after that for its other cells.
@lru_cache(maxsize=2)
def saved_cells(file: str, data: bytes) -> list[SavedCell]:
    # nbformat would take longer to import and to validate than the grading takes.
    try:
        notebook = msgspec.convert(json.loads(decode_unicode(data)), _Notebook)
    except (ValueError, msgspec.ValidationError, RecursionError):
        notebook = _Notebook()
    if notebook.cells is None and notebook.worksheets is None:
        _refuse_other_formats(file, data)
        if CONFLICT_MARKER.search(data.decode(errors="replace").replace("\r", "")):
            raise Unreadable(f"{file} holds merge-conflict markers (<<<<<<<). Resolve the merge.")
        if not data.lstrip(b" \t\r\n\xef\xbb\xbf").startswith(b"{"):
            raise Unreadable(f"{file} is not a notebook. If it is Python code, name it .py.")
        raise Unreadable(f"{file} is damaged or cut short. Save the notebook again from Jupyter.")
    return [cell for part in notebook.worksheets or [notebook] for cell in part.cells or []]


def _without_payload(text: str) -> str:
    """The generated set-up cell carries files on very long lines, which grading has no use for."""
    if not text.startswith(GENERATED_CELL):
        return text
    return "\n".join(line if len(line) <= 1000 else '""' for line in text.split("\n"))


def _refuse_other_formats(file: str, data: bytes) -> None:
    for start, kind in (
        (rb"[\s\xef\xbb\xbf]*<(!doctype|html|head|meta|\?xml)", "a web page (HTML)"),
        (rb"%PDF", "a PDF"),
        (rb"\x89PNG|\xff\xd8\xff", "a picture"),
        (rb"\{\\rtf", "a rich-text document"),
        (rb"PK\x03\x04", "a zip or a Word document"),
    ):
        if re.match(start, data[:200], re.IGNORECASE):
            raise Unreadable(f"{file} is {kind} under another name. Hand in the code file itself.")
