"""The two cells that a generated notebook has besides the exercise.

Each is a single expression that binds no name, so grading finds no need to run it.
"""

import base64
import bz2
import io
import zipfile
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from grader.course import environment

# Folds the set-up cell away in Jupyter and in Colab.
SETUP_METADATA = {"cellView": "form", "jupyter": {"source_hidden": True}}

_BOOTSTRAP = Path(__file__).with_name("bootstrap.py")
# Unlike zlib, bzip2 has one implementation, so every machine generates the same cell.
_compress = lru_cache(maxsize=2)(bz2.compress)


def check_cell(exercise: str) -> str:
    return (
        "# rectify: run this cell to test your functions as they now stand.\n"
        "# If `grader` is not found, run the set-up cell at the top.\n"
        f'__import__("grader").check("{exercise}")'
    )


def setup_cell(exercise: str, files: Mapping[str, bytes], wheel: Path | None = None) -> str:
    """`files` are those of the students' edition, by their path in it, as `relu/hints.toml`.

    The cell carries what a check of this exercise needs, and the grader's `wheel` if given.
    """
    carried = {name: data for name, data in files.items() if _is_needed(name, exercise)}
    if wheel:
        with zipfile.ZipFile(wheel) as packed:
            carried[wheel.name] = _zip({name: packed.read(name) for name in packed.namelist()})
    # The wheel comes first and is the same in every notebook, so it is compressed only once.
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
    """Not compressed, since the files shrink more together, and with no date or platform."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files, key=lambda name: (not name.endswith(".whl"), name)):
            member = zipfile.ZipInfo(name)
            member.create_system = 0
            archive.writestr(member, files[name])
    return buffer.getvalue()
