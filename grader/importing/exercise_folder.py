"""Write an imported notebook as an exercise's folder, and the settings that it needs."""

import glob
import json
import re
import secrets
import shutil
from pathlib import Path
from typing import Any

import tomlkit

from grader.course import rubrics
from grader.course.exercise import PUBLIC_TESTS
from grader.course.exercise_config import FILE_NAME
from grader.course.notebook import YOUR_ANSWER, marks_in
from grader.files import page_bytes
from grader.importing.model import Cell, Notebook
from grader.importing.pytest_files import PytestFiles

HIDDEN_TESTS = "test_hidden.py"
# These have a meaning of their own in an exercise's folder.
RESERVED_FILES = {
    *(PUBLIC_TESTS, HIDDEN_TESTS, FILE_NAME, rubrics.FILE_NAME),
    *("alternatives", "conftest.py", "equivalent.toml", "hints.toml", "mistakes.py"),
}
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_KEPT_METADATA = ("tags", "slideshow", "jupyter", "editable", "deletable")


def course_settings(title: str, exercises: list[str], seconds: float) -> tomlkit.TOMLDocument:
    document = tomlkit.document()
    document["title"] = title
    document.add(tomlkit.comment("The hidden tests draw from this. Keep it from students."))
    document["seed"] = secrets.token_hex(16)
    document["exercises"] = tomlkit.item(exercises).multiline(len(exercises) > 3)
    document["limits"] = {"seconds": seconds, "setup_seconds": seconds}
    return document


def write_files(folder: Path, notebook: Notebook) -> None:
    """Write what does not depend on the tests: the given files, and the settings."""
    folder.mkdir(parents=True)
    for name, file in (notebook.files | notebook.grading_files | notebook.modules).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / name)
    document = tomlkit.document()
    document["file"] = f"{notebook.path.stem}.ipynb"
    for key, files in (("files", notebook.files), ("grading_files", notebook.grading_files)):
        if files:
            listed = tomlkit.item([glob.escape(name) for name in sorted(files)])
            document[key] = listed.multiline(len(files) > 3)
    if notebook.modules:
        document["modules"] = sorted(notebook.modules)
    document.update(notebook.settings)
    (folder / FILE_NAME).write_bytes(page_bytes(tomlkit.dumps(document)))


def write_code(folder: Path, tests: PytestFiles, manual_names: dict[str, str]) -> None:
    """Write the reference and the tests. `manual_names` renames hand-graded parts."""
    notebook, cells, ids = tests.notebook, [], set()
    for number, cell in enumerate(notebook.cells, 1):
        marks = _marks(cell, manual_names, may_fail=bool(tests.progress.reference_fault))
        text = tests.program.setups.get(cell.name, cell.text)
        saved = _saved(cell, _marked(cell, text, marks), f"imported-{number}")
        if saved["id"] in ids:
            saved["id"] = f"imported-{number}"
        ids.add(saved["id"])
        cells.append(saved)
    content = {
        "cells": cells,
        "metadata": {"kernelspec": notebook.metadata.get("kernelspec", _KERNEL)},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    texts = {
        f"{folder.name}.ipynb": json.dumps(content, indent=1, ensure_ascii=False) + "\n",
        PUBLIC_TESTS: tests.text(hidden=False),
        HIDDEN_TESTS: tests.text(hidden=True),
    }
    for name, text in texts.items():
        (folder / name).write_bytes(page_bytes(text))


def _marks(cell: Cell, manual_names: dict[str, str], *, may_fail: bool) -> list[str]:
    marks = []
    manual_name = manual_names.get(cell.name, cell.name) if cell.manual and cell.points else ""
    has_solution = "# begin solution" in cell.text
    if cell.access == "private" or (cell.kind == "code" and not has_solution):
        marks.append(f"{cell.access} cell")
    elif cell.kind == "code" and may_fail:
        marks.append("may fail")
    if cell.name and cell.name != manual_name and (cell.kind == "code" or manual_name):
        marks.append(f"cell: {cell.name}")
    if manual_name:
        marks.append(f"{cell.manual}: {manual_name}")
    return marks


def _marked(cell: Cell, text: str, marks: list[str]) -> str:
    lines = text.split("\n") if text else []
    if cell.kind == "markdown" and not cell.points:
        lines = _with_placeholders(lines) if cell.manual == "answer" else lines
    # The author's own comment, such as `# answer: 42`, must not read as a mark.
    for index in marks_in(lines):
        lines[index] = f" {lines[index]}" if cell.kind != "code" else f"#{lines[index]}"
    # A cell magic works only on the first line.
    start = 1 if cell.kind == "code" and text.startswith("%%") else 0
    lines[start:start] = [
        f"# {mark}" if cell.kind == "code" else f"<!-- {mark} -->" for mark in marks
    ]
    return "\n".join(lines)


def _with_placeholders(lines: list[str]) -> list[str]:
    """For an answer without points, which is no hand-graded part and so gets none by itself."""
    text = "\n".join(lines).replace(
        "<!-- end solution -->", f"<!-- end solution -->\n{YOUR_ANSWER}"
    )
    return text.split("\n")


def _saved(cell: Cell, text: str, default_id: str) -> dict[str, Any]:
    original_id, metadata = str(cell.original.get("id")), cell.original.get("metadata") or {}
    has_id = "id" in cell.original and re.fullmatch(r"[\w-]{1,64}", original_id, re.ASCII)
    saved: dict[str, Any] = {
        "cell_type": cell.kind,
        "id": original_id if has_id else default_id,
        "metadata": {key: metadata[key] for key in _KEPT_METADATA if key in metadata},
        "source": text.splitlines(keepends=True),
    }
    if cell.kind == "code":
        return saved | {"execution_count": None, "outputs": []}
    attachments = cell.original.get("attachments")
    return saved | ({"attachments": attachments} if attachments else {})
