"""A hand-graded answer as its notebook was saved: the text, the outputs and the pictures."""

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from grader import limits
from grader.results import Answer
from grader.submission.cells import SavedCell
from grader.text import clip, valid_text

# The forms of an output that can be shown, best first.
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/svg+xml")
_FORMATTED = ("text/latex", "text/markdown", "text/html")
_PLAIN = "text/plain"
_PICTURE_PATH = re.compile(
    r"""(?i)(?:!\[[^\[\]]*\]\(<?|src=["']?)([^"'()<>\n]{1,300}?\.(?:png|jpe?g|gif|svg|heic))\b"""
)
_PASTED = re.compile(r"data:(image/(?:png|jpeg|gif));base64,([A-Za-z0-9+/=]+)")


def saved_answer(
    question: str,
    text: str,
    is_code: bool,
    cells: Sequence[SavedCell],
    files: Mapping[str, bytes] = {},
) -> Answer:
    """`text` is that of the cells, and may show some of the `files` as pictures.

    What is missing or goes past a limit is left out, which `is_cut` tells.
    """
    bundles = [bundle for cell in cells for bundle in _bundles(cell)]
    if not is_code:
        # Colab pastes a picture into the text, where it would take all the room.
        bundles += [{kind: data} for kind, data in _PASTED.findall(text)]
        text = _PASTED.sub("attachment:pasted", text)
        paths = picture_paths(_clipped(text))[: limits.ANSWER_PICTURES + 1]
        bundles += [_handed_in(path, files) for path in paths]
    answer, printed = Answer(question=question, text=_clipped(text), is_code=is_code), []
    room = limits.ANSWER_CHARACTERS
    for bundle in bundles:
        kind = next((kind for kind in _kinds_for(bundle) if kind in bundle), "")
        content = valid_text(_text(bundle.get(kind)))
        if kind in _PICTURES and _has_room(answer, content):
            answer.pictures.append(_data_address(kind, content))
        elif kind in _FORMATTED and len(content) <= room and "<script" not in content:
            answer.formatted.append({kind: content})
            room -= len(content)
        else:
            printed.append(_text(bundle.get(_PLAIN)))
            answer.is_cut |= kind != _PLAIN
    answer.output = _clipped(output := "".join(printed))
    answer.is_cut |= max(len(text), len(output)) > limits.ANSWER_CHARACTERS
    return answer


def picture_paths(markdown: str) -> list[str]:
    """The files that it shows as pictures."""
    paths = dict.fromkeys(_PICTURE_PATH.findall(unquote(markdown)))
    return [path for path in paths if not path.startswith(("attachment:", "http:", "https:"))]


def picture_of(path: str, content: bytes) -> dict[str, str]:
    """In base64, under its media type."""
    suffix = PurePosixPath(path).suffix[1:].lower()
    kind = {"jpg": "jpeg", "svg": "svg+xml"}.get(suffix, suffix)
    return {f"image/{kind}": b64encode(content).decode()}


def attached_pictures(cell: SavedCell) -> Iterator[tuple[str, dict[str, str]]]:
    """By name, and then by media type."""
    for name, bundle in _mapping(cell.attachments).items():
        for kind in [kind for kind in _PICTURES if kind in _mapping(bundle)][:1]:
            yield name, {kind: valid_text(_text(bundle[kind]))}


def _handed_in(path: str, files: Mapping[str, bytes]) -> dict[str, str]:
    """An LMS loses a file's folder, and Windows ignores the case of its name."""
    path = "/" + path.replace("\\", "/").removeprefix("./").casefold()
    for ending in (path, f"/{PurePosixPath(path).name}"):
        for name in (name for name in files if f"/{name.casefold()}".endswith(ending)):
            return picture_of(name, files[name])
    return {}


def _bundles(cell: SavedCell) -> Iterator[dict[str, Any]]:
    """Each output and attachment, in all of its forms. A notebook may hold anything there."""
    for output in map(_mapping, cell.outputs if isinstance(cell.outputs, list) else []):
        if bundle := _mapping(output.get("data")):
            yield bundle | ({_PLAIN: f"{_text(bundle[_PLAIN])}\n"} if _PLAIN in bundle else {})
        elif "ename" in output:
            yield {_PLAIN: f"{output['ename']}: {output.get('evalue')}\n"}
        else:
            yield {_PLAIN: output.get("text")}
    yield from map(_mapping, _mapping(cell.attachments).values())


def _kinds_for(bundle: dict[str, Any]) -> tuple[str, ...]:
    """A table's LaTeX is no formula, and Colab's HTML for one is mostly a script."""
    html = _text(bundle.get("text/html"))
    if "<table" in html:
        return *_PICTURES, _PLAIN if "<script" in html else "text/html"
    return *_PICTURES, *_FORMATTED, _PLAIN


def _has_room(answer: Answer, picture: str) -> bool:
    is_small = len(picture) <= limits.ANSWER_PICTURE_BYTES
    return is_small and len(answer.pictures) < limits.ANSWER_PICTURES


def _data_address(kind: str, content: str) -> str:
    """A notebook holds an SVG as text, and other pictures in base64."""
    if content.lstrip().startswith("<"):
        content = b64encode(content.encode()).decode()
    return f"data:{kind};base64,{''.join(content.split())}"


def _clipped(text: str) -> str:
    return valid_text(clip(text, limits.ANSWER_CHARACTERS))


def _mapping(saved: Any) -> dict[str, Any]:
    return saved if isinstance(saved, dict) else {}


def _text(saved: Any) -> str:
    return "".join(map(str, saved)) if isinstance(saved, list) else str(saved or "")
