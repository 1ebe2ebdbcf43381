"""The files beside a master that students get, and those that only grading does."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from grader.importing.model import Notebook
from grader.importing.otter.master import Master
from grader.submission.files import is_clutter
from grader.text import some

_SOLUTION = re.compile(r"(?ms)^[ \t]*(#|<!--) begin solution.*?^[ \t]*\1 end solution")
_QUOTED = re.compile(r"""(?<=["'(])[\w./ -]{1,200}\.\w{1,8}(?=["')])""")
_MODULE = re.compile(r"([^\W\d]\w*/)*[^\W\d]\w*\.py")
_IMPORTED = re.compile(r"(?m)^\s*(?:from|import) (\w+)")


def add_files(master: Master, notebook: Notebook, remark: Callable[[str], None]) -> None:
    folder = master.path.parent
    for key, files in (("files", notebook.files), ("autograder_files", notebook.grading_files)):
        for name in _listed(master, key):
            found = dict(_expand(folder, name))
            if not found:
                remark(f"`{key}` names {name}, which is not in the master's folder.")
            files |= {name: path for name, path in found.items() if name not in notebook.files}
    for name in _listed(master, "student_files"):
        if _MODULE.fullmatch(name) and _is_beside(folder, name):
            notebook.modules[name] = folder / name
        else:
            remark(f"The reference runs without {name}, which students make.")
    # Courses on a shared server often hand out data without telling Otter.
    known = {*notebook.files, *notebook.grading_files, *_listed(master, "student_files")}
    cells = [cell.text for cell in notebook.cells if cell.access != "private"]
    handed_out = _named(folder, [_SOLUTION.sub("", text) for text in cells])
    unlisted = _named(folder, [*cells, *(test.code for test in notebook.tests)]) - known
    for names, files, fate in (
        (sorted(unlisted & handed_out), notebook.files, "Handed out"),
        (sorted(unlisted - handed_out), notebook.grading_files, "Kept for grading only"),
    ):
        files |= {name: folder / name for name in names}
        if names:
            remark(f"{fate}, since the notebook uses what `files` does not list: {some(names)}.")


def _listed(master: Master, key: str) -> list[str]:
    names = master.setting(key) or []
    return [str(name) for name in (names if isinstance(names, list) else [names])]


def _expand(folder: Path, name: str) -> Iterator[tuple[str, Path]]:
    """As in Otter, a file keeps its path, and a folder keeps only its own name."""
    path = (folder / name).resolve()
    if path.is_dir() and not folder.resolve().is_relative_to(path) and not Path(name).is_absolute():
        for file in sorted(path.rglob("*")):
            inside = file.relative_to(path)
            if file.is_file() and not any(map(is_clutter, inside.parts)):
                yield f"{Path(name).name}/{inside.as_posix()}", file
    elif _is_beside(folder, name):
        yield str(PurePosixPath(name)), folder / name


def _named(folder: Path, texts: list[str]) -> set[str]:
    text = "\n".join(texts)
    names = set(_QUOTED.findall(text))
    for module in set(_IMPORTED.findall(text)):
        package = (file.relative_to(folder) for file in (folder / module).rglob("*.py"))
        names |= {f"{module}.py", *(file.as_posix() for file in package)}
    names = {str(PurePosixPath(name)) for name in names if not name.endswith(".ipynb")}
    names = {name for name in names if not any(map(is_clutter, name.split("/")))}
    return {name for name in names if _is_beside(folder, name)}


def _is_beside(folder: Path, name: str) -> bool:
    path = PurePosixPath(name)
    return not path.is_absolute() and ".." not in path.parts and (folder / path).is_file()
