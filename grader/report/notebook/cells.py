"""Copy what is worth showing into a new notebook. Nothing else reaches nbconvert.

Metadata would steer nbconvert (lexers, widgets, file names), and real notebooks often break the
schema that nbformat's own reader and upgrade rely on.
"""

import json
import re
from typing import Any

from grader import limits
from grader.errors import UsageError
from grader.submission.cells import GENERATED_CELL
from grader.text import decode_unicode, valid_text

CUT = "\n[The rest is not shown.]"

# Output types, best first, with their names in nbformat 3.
PICTURES = {"image/png": "png", "image/jpeg": "jpeg", "image/gif": "gif", "image/svg+xml": "svg"}
TEXTS = {"text/html": "html", "text/markdown": "markdown", "text/plain": "text"}
_PASTED_PICTURE = re.compile(r"data:(image/(?:png|jpeg|gif));base64,([A-Za-z0-9+/=]+)")
_SET_UP = re.compile(rf"^{GENERATED_CELL} run this cell first", re.MULTILINE)
_PAYLOAD = re.compile(r'^"[A-Za-z0-9+/=]{200,}"$', re.MULTILINE)

Json = dict[str, Any]


class _TextLimit:
    """How many more characters may be shown."""

    def __init__(self, characters: int) -> None:
        self.left = characters

    def take(self, text: str) -> str:
        kept = text[: min(self.left, limits.ANNOTATED_PIECE_CHARACTERS)]
        self.left -= len(kept)
        return kept if len(kept) == len(text) else kept + CUT


def read_cells(data: bytes, file_name: str) -> list[Json]:
    """A cell in format 4 for every cell of the notebook, however odd, so that numbers match."""
    cells = _saved_cells(data, file_name)
    if len(cells) > limits.ANNOTATED_CELLS:
        raise UsageError(f"{file_name} has more than {limits.ANNOTATED_CELLS} cells to annotate.")
    code, text = _TextLimit(limits.CODE_CHARACTERS), _TextLimit(limits.ANNOTATED_TEXT_CHARACTERS)
    return [_cell(_mapping(cell), code, text) for cell in cells]


def _saved_cells(data: bytes, file_name: str) -> list[object]:
    if len(data) > limits.FILE_BYTES:
        raise UsageError(f"{file_name} is over {limits.FILE_BYTES // limits.MB} MB.")
    try:
        notebook = _mapping(json.loads(decode_unicode(data)))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file_name} is not a notebook: {error}") from error
    if "cells" not in notebook and "worksheets" not in notebook:
        raise UsageError(f"{file_name} is not a notebook: it has no cells.")
    worksheets = [notebook] if "cells" in notebook else _list(notebook["worksheets"])
    return [cell for worksheet in worksheets for cell in _list(_mapping(worksheet).get("cells"))]


def _cell(cell: Json, code: _TextLimit, text: _TextLimit) -> Json:
    kind = cell.get("cell_type", "code")
    source = _text(cell.get("source") or cell.get("input"))
    if kind == "code":
        saved = _list(cell.get("outputs"))
        outputs = [_output(_mapping(output), text) for output in saved[: limits.ANNOTATED_OUTPUTS]]
        if len(saved) > limits.ANNOTATED_OUTPUTS:
            outputs.append({"text/plain": CUT})
        shown = [{"output_type": "display_data", "data": data} for data in outputs if data]
        is_set_up = bool(_SET_UP.search(source))
        source = code.take(_PAYLOAD.sub('"…"', source) if is_set_up else source)
        return {"cell_type": "code", "source": source, "outputs": shown, "is_set_up": is_set_up}
    if kind == "heading":
        level = cell.get("level")
        source = f"{'#' * (level if level in range(1, 7) and type(level) is int else 1)} {source}"
    elif kind != "markdown":
        return {"cell_type": "raw", "source": text.take(source)}

    saved_pictures = _mapping(cell.get("attachments")).items()
    pictures = {name: _picture(_mapping(bundle)) for name, bundle in saved_pictures}

    def attach(pasted: re.Match[str]) -> str:
        name = f"pasted-{pasted.start()}"
        pictures[name] = {pasted[1]: pasted[2]}
        return f"attachment:{name}"

    source = text.take(_PASTED_PICTURE.sub(attach, source))
    return {"cell_type": "markdown", "source": source, "attachments": pictures}


def _output(output: Json, text: _TextLimit) -> dict[str, str]:
    """The one best form of an output, by its type."""
    if traceback := _list(output.get("traceback")):
        return {"text/plain": text.take("\n".join(map(_text, traceback)))}
    bundle = _mapping(output.get("data", output))
    if picture := _picture(bundle):
        return picture
    for kind, old_name in TEXTS.items():
        content = _text(bundle.get(kind, bundle.get(old_name)))
        if content and (kind == "text/plain" or len(content) <= limits.ANNOTATED_PIECE_CHARACTERS):
            return {kind: text.take(content)}
    return {}


def _picture(bundle: Json) -> dict[str, str]:
    for kind, old_name in PICTURES.items():
        if content := _text(bundle.get(kind, bundle.get(old_name))):
            return {kind: content}
    return {}


def _mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def _text(value: object) -> str:
    parts = value if isinstance(value, list) else [value]
    text = "".join(part for part in parts if isinstance(part, str))
    return valid_text(text)
