"""The stub as a notebook: a set-up cell, the lesson, a cell per definition, and a check cell."""

import ast
import base64
import bz2
import io
import json
import mimetypes
import posixpath
import re
import zipfile
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from grader import limits
from grader.authoring.generated_files import plain
from grader.course import environment
from grader.course.config import place_of
from grader.course.exercise import Exercise
from grader.course.notebook import AuthorsCell
from grader.course.stub import Piece, Stub, joined
from grader.errors import UsageError

_FIGURE_LINK = re.compile(r"""(\]\(|src=["'])(?:\./)?(figures/[^)"'\s]+)""")
_CELL_ID = re.compile(r"(?!check|set-up|cell-)[A-Za-z0-9_-]{1,64}")
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
# Folds the set-up cell away in Jupyter and in Colab.
_SETUP_METADATA = {"cellView": "form", "jupyter": {"source_hidden": True}}
_BOOTSTRAP = Path(__file__).parents[1] / "student" / "bootstrap.py"


def notebook_text(exercise: Exercise, set_up: str) -> str:
    import nbformat.v4  # slow to import, and the processes of `verify` do without it

    library: Any = nbformat
    pieces = Stub(exercise.source).pieces
    # A closing demonstration fails on unfinished work and would stop "Run all", so it comes last.
    demonstration = [piece for piece in pieces[-1:] if isinstance(piece.node, ast.If)]
    groups = _groups(pieces[: len(pieces) - len(demonstration)])
    lesson = lesson_markdown(exercise)
    # Not with nbformat's constructors, which are slow to validate each cell.
    cells = [
        {"cell_type": "markdown", "id": "lesson", "source": lesson, "metadata": {}},
        _code_cell("set-up", set_up) | {"metadata": _SETUP_METADATA},
        *(_code_cell(f"code-{number}", joined(group)) for number, group in enumerate(groups, 1)),
        _code_cell("check", check_cell(exercise.id)),
        *(_code_cell("demonstration", piece.text) for piece in demonstration),
    ]
    notebook = {"cells": cells, "metadata": _METADATA, "nbformat": 4, "nbformat_minor": 5}
    return f"{library.v4.writes(library.from_dict(notebook))}\n"


def _code_cell(name: str, source: str) -> dict[str, Any]:
    never_run: dict[str, Any] = {"execution_count": None, "outputs": [], "metadata": {}}
    return {"cell_type": "code", "id": name, "source": source, **never_run}


def handout_text(exercise: Exercise, set_up: str, checked: Collection[str]) -> str:
    """A notebook exercise as students get it. Public tests look at the cells in `checked`."""
    import nbformat.v4

    v4: Any = nbformat.v4
    assert exercise.notebook
    cells = []
    for cell in exercise.notebook.handed_out:
        names = [name for name in cell.names if name in checked]
        # An empty locked cell only marks a place, which a check cell does too.
        if cell.handed_out or not (cell.is_locked and names):
            cells.append(_handed_out_cell(exercise, cell, v4))
        for name in names:
            check = check_cell(exercise.id, name)
            cells.append(v4.new_code_cell(check, id=f"check-{len(cells)}"))
    if "" in checked:
        cells.append(v4.new_code_cell(check_cell(exercise.id), id="check"))
    has_title = bool(cells) and cells[0].cell_type == "markdown"
    cells.insert(has_title, v4.new_code_cell(set_up, id="set-up", metadata=_SETUP_METADATA))
    return f"{v4.writes(v4.new_notebook(cells=cells, metadata=_METADATA))}\n"


def _handed_out_cell(exercise: Exercise, cell: AuthorsCell, v4: Any) -> Any:
    """Nothing is taken along but the text and the pictures in it: no output, and no metadata."""
    saved, text = cell.saved, cell.handed_out
    is_usable = isinstance(saved.id, str) and _CELL_ID.fullmatch(saved.id)
    fields: dict[str, Any] = {"id": saved.id if is_usable else f"cell-{cell.cell.number}"}
    if cell.names:
        fields["metadata"] = {"rectify": {"cell": cell.names[0]}, "deletable": False}
        if cell.is_locked:
            fields["metadata"]["editable"] = False
    # The name is also written out, since an export or a copied text has no metadata.
    marks = cell.name_marks
    if cell.is_code:
        marks += ["locked cell"] * cell.is_locked
        heading = "" if text.startswith("%%") else "".join(f"# {mark}\n" for mark in marks)
        return v4.new_code_cell(heading + text, **fields)
    if saved.cell_type != "markdown":
        return v4.new_raw_cell(text, **fields)
    attached = saved.attachments if isinstance(saved.attachments, dict) else {}
    if shown := {name: data for name, data in attached.items() if name in unquote(text)}:
        fields["attachments"] = shown
    heading = "".join(f"<!-- {mark} -->\n" for mark in marks)
    return v4.new_markdown_cell(heading + _with_figures(exercise, text), **fields)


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
    """The lesson, with its pictures embedded."""
    body = exercise.outline.lesson.partition("\n")[2]
    return f"# {exercise.title}\n{_with_figures(exercise, body)}"


def _with_figures(exercise: Exercise, text: str) -> str:
    return _FIGURE_LINK.sub(lambda link: link[1] + _data_uri(exercise, link[2]), text)


def _data_uri(exercise: Exercise, link: str) -> str:
    """The picture as a data: address, which works even in a notebook uploaded alone to Colab."""
    path = exercise.folder / unquote(link)
    if ".." in Path(unquote(link)).parts or not path.is_file():
        raise UsageError(
            f"{place_of(exercise.module, link)}: the lesson links to `{link}`, which is not in "
            f"{exercise.folder / 'figures'}. Add the picture, or correct the link."
        )
    kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
    return f"data:{kind};base64,{base64.b64encode(plain(path.read_bytes())).decode()}"


def check_cell(exercise: str, cell: str = "") -> str:
    arguments = ", ".join(json.dumps(name, ensure_ascii=False) for name in (exercise, cell) if name)
    subject = "answer as it now stands" if cell else "functions as they now stand"
    return (
        f"# rectify: run this cell to test your {subject}.\n"
        "# If `grader` is not found, run the set-up cell at the top.\n"
        '# For a hint, run `__import__("grader").hint()` in a new cell.\n'
        f'__import__("grader").check({arguments})'
    )


def setup_cell(exercise: Exercise, files: Mapping[str, bytes], wheel: Path | None = None) -> str:
    """The cell that holds what a check of this exercise needs, and the grader's `wheel` if given.

    `files` are those of the students' edition, by their path in it, as `relu/hints.toml`.
    """
    listed = {posixpath.normpath(f"{exercise.id}/{name}") for name in exercise.handed_out_files}
    listed &= files.keys()
    carried = {
        name: data for name, data in files.items() if name in listed or _is_needed(name, exercise)
    }
    if sum(len(carried[name]) for name in listed) > limits.CARRIED_BYTES:
        carried = {
            name: data
            for name, data in carried.items()
            if name not in listed or name.endswith(".py")
        }
    start, compressed = b"", b""
    if wheel:
        carried[wheel.name] = _uncompressed(wheel.read_bytes())
        start, compressed = compressed_wheel(wheel.name, wheel.read_bytes())
    archive = _zip(carried)
    assert archive.startswith(start)
    # Unlike zlib, bzip2 has one implementation, so every machine generates the same cell.
    payload = base64.b64encode(compressed + bz2.compress(archive[len(start) :])).decode()
    return (
        "# rectify: run this cell first. It sets up the checker, and is not part of your work.\n"
        "# @title Set-up: run this cell first\n"
        f"exec(r'''\n{_BOOTSTRAP.read_text(encoding='utf-8')}\n"
        f'set_up("{exercise.id}", payload)\n\'\'\', {{"payload":\n"{payload}"\n}})'
    )


@lru_cache(maxsize=1)
def compressed_wheel(name: str, wheel: bytes) -> tuple[bytes, bytes]:
    """The start that all set-up cells' archives share, and that as a bzip2 stream of its own."""
    content = _uncompressed(wheel)
    start = _zip({name: content})[: len(content)]
    return start, bz2.compress(start)


@lru_cache(maxsize=1)
def _uncompressed(wheel: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(wheel)) as packed:
        return _zip({name: packed.read(name) for name in packed.namelist()})


def _is_needed(name: str, exercise: Exercise) -> bool:
    folder, _, inside = name.partition("/")
    if not inside:
        return name in ("course.toml", environment.FILE_NAME) or name.endswith(".py")
    is_lesson = inside in (f"{exercise.id}.py", f"{exercise.id}.ipynb") or inside.startswith(
        "figures/"
    )
    return folder == exercise.id and not is_lesson


def _zip(files: Mapping[str, bytes]) -> bytes:
    """A zip without dates or platform. It is not compressed: the files shrink more together."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files, key=lambda name: (not name.endswith(".whl"), name)):
            member = zipfile.ZipInfo(name)
            member.create_system = 0
            archive.writestr(member, files[name])
    return buffer.getvalue()
