"""The stub as a notebook: a set-up cell, the lesson, a cell per definition, and a check cell."""

import ast
import base64
import bz2
import io
import mimetypes
import re
import zipfile
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from grader.authoring.generated_files import plain
from grader.course import environment
from grader.course.config import place_of
from grader.course.exercise import Exercise
from grader.course.stub import Piece, Stub, joined
from grader.errors import UsageError

_FIGURE_LINK = re.compile(r"""(\]\(|src=["'])(?:\./)?(figures/[^)"'\s]+)""")
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
# Folds the set-up cell away in Jupyter and in Colab.
_SETUP_METADATA = {"cellView": "form", "jupyter": {"source_hidden": True}}
_BOOTSTRAP = Path(__file__).parents[1] / "student" / "bootstrap.py"
# Unlike zlib, bzip2 has one implementation, so every machine generates the same cell.
# The cache holds the wheel, which takes over 0.1 s and is the same in every notebook.
_compress = lru_cache(maxsize=2)(bz2.compress)


def notebook_text(exercise: Exercise, set_up: str) -> str:
    import nbformat.v4  # slow to import, and the processes of `verify` do without it

    v4: Any = nbformat.v4
    pieces = Stub(exercise.source).pieces
    # A closing demonstration fails on unfinished work and would stop "Run all", so it comes last.
    demonstration = [piece for piece in pieces[-1:] if isinstance(piece.node, ast.If)]
    groups = _groups(pieces[: len(pieces) - len(demonstration)])
    cells = [
        v4.new_markdown_cell(lesson_markdown(exercise), id="lesson"),
        v4.new_code_cell(set_up, id="set-up", metadata=_SETUP_METADATA),
        *(
            v4.new_code_cell(joined(group), id=f"code-{number}")
            for number, group in enumerate(groups, 1)
        ),
        v4.new_code_cell(check_cell(exercise.id), id="check"),
        *(v4.new_code_cell(piece.text, id="demonstration") for piece in demonstration),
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
    """The lesson, with its pictures embedded."""

    def embed(link: re.Match[str]) -> str:
        return link[1] + _data_uri(exercise, link[2])

    body = exercise.outline.lesson.partition("\n")[2]
    return f"# {exercise.title}\n{_FIGURE_LINK.sub(embed, body)}"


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


def check_cell(exercise: str) -> str:
    return (
        "# rectify: run this cell to test your functions as they now stand.\n"
        "# If `grader` is not found, run the set-up cell at the top.\n"
        f'__import__("grader").check("{exercise}")'
    )


def setup_cell(exercise: str, files: Mapping[str, bytes], wheel: Path | None = None) -> str:
    """The cell that holds what a check of this exercise needs, and the grader's `wheel` if given.

    `files` are those of the students' edition, by their path in it, as `relu/hints.toml`.
    """
    carried = {name: data for name, data in files.items() if _is_needed(name, exercise)}
    if wheel:
        with zipfile.ZipFile(wheel) as packed:
            carried[wheel.name] = _zip({name: packed.read(name) for name in packed.namelist()})
    # The archive begins with the wheel. As a bzip2 stream of its own, that part can be cached.
    archive, cut = _zip(carried), len(carried[wheel.name]) if wheel else 0
    parts = filter(None, (archive[:cut], archive[cut:]))
    payload = base64.b64encode(b"".join(map(_compress, parts))).decode()
    return (
        "# rectify: run this cell first. It sets up the checker, and is not part of your work.\n"
        "# @title Set-up: run this cell first\n"
        f"exec(r'''\n{_BOOTSTRAP.read_text(encoding='utf-8')}\n"
        f'set_up("{exercise}", payload)\n\'\'\', {{"payload":\n"{payload}"\n}})'
    )


def _is_needed(name: str, exercise: str) -> bool:
    folder, _, inside = name.partition("/")
    if not inside:
        return name in ("course.toml", environment.FILE_NAME) or name.endswith(".py")
    is_lesson = inside in (f"{exercise}.py", f"{exercise}.ipynb") or inside.startswith("figures/")
    return folder == exercise and not is_lesson


def _zip(files: Mapping[str, bytes]) -> bytes:
    """A zip without dates or platform. It is not compressed: the files shrink more together."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files, key=lambda name: (not name.endswith(".whl"), name)):
            member = zipfile.ZipInfo(name)
            member.create_system = 0
            archive.writestr(member, files[name])
    return buffer.getvalue()
