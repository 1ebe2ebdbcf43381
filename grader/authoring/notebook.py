"""The stub as a notebook: the lesson in Markdown, then a cell for each thing to write."""

import ast
import base64
import mimetypes
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from grader.authoring.generated import plain
from grader.authoring.stub import Piece, Stub, joined
from grader.course.config import place_of
from grader.course.exercise import Exercise
from grader.errors import UsageError
from grader.student.cells import SETUP_METADATA, check_cell

_FIGURE_LINK = re.compile(r"""(\]\(|src=["'])(?:\./)?(figures/[^)"'\s]+)""")
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def notebook_text(exercise: Exercise, set_up: str) -> str:
    import nbformat.v4  # slow to import, and the processes of `verify` do without it

    v4: Any = nbformat.v4
    pieces = Stub(exercise.source).pieces
    # A closing demonstration needs finished work, and must not keep "Run all" from the check.
    demonstration = [it for it in pieces[-1:] if isinstance(it.node, ast.If)]
    groups = _groups(pieces[: len(pieces) - len(demonstration)])
    cells = [
        v4.new_markdown_cell(lesson_markdown(exercise), id="lesson"),
        v4.new_code_cell(set_up, id="set-up", metadata=SETUP_METADATA),
        *(v4.new_code_cell(joined(it), id=f"code-{n}") for n, it in enumerate(groups, 1)),
        v4.new_code_cell(check_cell(exercise.id), id="check"),
        *(v4.new_code_cell(it.text, id="demonstration") for it in demonstration),
    ]
    return f"{v4.writes(v4.new_notebook(cells=cells, metadata=_METADATA))}\n"


def _groups(pieces: list[Piece]) -> Iterator[list[Piece]]:
    """Imports share a cell, and so do given values. Anything else has its own."""
    group: list[Piece] = []
    for piece in pieces:
        if group and not (_kind(piece) and _kind(piece) == _kind(group[-1])):
            yield group
            group = []
        group.append(piece)
    if group:
        yield group


def _kind(piece: Piece) -> str:
    if piece.is_import:
        return "import"
    is_value = isinstance(piece.node, ast.Assign | ast.AnnAssign)
    return "given value" if is_value and piece.text.startswith("#") else ""


def lesson_markdown(exercise: Exercise) -> str:
    def embed(link: re.Match[str]) -> str:
        return link[1] + _data_uri(exercise, link[2])

    body = exercise.outline.lesson.partition("\n")[2]
    return f"# {exercise.title}\n{_FIGURE_LINK.sub(embed, body)}"


def _data_uri(exercise: Exercise, link: str) -> str:
    """Unlike a link or an attachment, it also works in a notebook uploaded alone to Colab."""
    path = exercise.folder / unquote(link)
    if ".." in Path(unquote(link)).parts or not path.is_file():
        raise UsageError(
            f"{place_of(exercise.module, link)}: the lesson links to `{link}`, which is not in "
            f"{exercise.folder / 'figures'}. Add the picture, or correct the link."
        )
    kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
    return f"data:{kind};base64,{base64.b64encode(plain(path.read_bytes())).decode()}"
