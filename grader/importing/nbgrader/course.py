"""Find an nbgrader course's assignments, with their notebooks, files and due dates."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from grader.errors import UsageError
from grader.importing.model import Assignment, Course, Notebook, Remark
from grader.importing.nbgrader import autotest
from grader.importing.nbgrader.cells import NotebookReader, flags_of
from grader.importing.nbgrader.config import FILE_NAME, IGNORED, Config
from grader.importing.notebook_file import load
from grader.submission.magics import unwrap
from grader.text import some

_DATABASE = "gradebook.db"
_NEVER_HANDED_OUT = [
    *("*.ipynb", ".git", ".DS_Store", ".virtual_documents"),
    *(_DATABASE, FILE_NAME, autotest.FILE_NAME),
]
_STRUCTURE = "{nbgrader_step}/{student_id}/{assignment_id}"
_LONGEST_SECONDS = 3600
_IMPORTS_NOSE = re.compile(r"\b(import|from) nose\b")
_NOSE = {
    "nose/__init__.py": Path(__file__).with_name("nose_package.py"),
    "nose/tools.py": Path(__file__).with_name("nose_tools.py"),
}


def read(source: Path) -> Course:
    """`source` is a course, its source folder, one assignment, or one notebook."""
    return _CourseReader(source).read()


class _CourseReader:
    def __init__(self, source: Path) -> None:
        self._source = source
        self._root = _root_of(source)
        self._config = Config(self._root)
        self._remarks = self._config.remarks
        timeout = self._config.get("Execute.timeout", 30.0, (int, float, type(None)))
        self._seconds = timeout if timeout and 0 < timeout < _LONGEST_SECONDS else _LONGEST_SECONDS

    def read(self) -> Course:
        deadlines, assignments = self._deadlines(), []
        for name, folder in self._assignment_folders().items():
            paths = [self._source] if self._source.is_file() else _notebooks_in(folder)
            files = dict(self._files(folder))
            notebooks = [found for path in paths for found in self._notebook(path, files)]
            if notebooks:
                assignments.append(Assignment(name, notebooks, deadlines.get(name)))
        if not assignments:
            problems = " ".join(remark.text for remark in self._remarks)
            raise UsageError(
                f"{self._source} holds no nbgrader assignment and no Otter master. Name the folder "
                f"that has `source/<assignment>/<notebook>.ipynb`. {problems}".strip()
            )
        if self._config.has("AssignLatePenalties.plugin_class") or self._config.has(
            "LateSubmissionPlugin.penalty_method"
        ):
            text = "The late penalty is not carried over. Set `late_penalty` in course.toml."
            self._remarks.append(Remark(self._root / FILE_NAME, "", text))
        title = self._config.get("CourseDirectory.course_id", "") or self._root.name
        return Course(title, assignments, self._remarks, self._seconds)

    def _assignment_folders(self) -> dict[str, Path]:
        source = self._source if self._source.is_dir() else self._source.parent
        step = self._config.get("CourseDirectory.source_directory", "source")
        structure = self._config.get("CourseDirectory.directory_structure", _STRUCTURE)
        path = structure.replace("{nbgrader_step}", step).replace("{student_id}", ".")
        before, _, after = path.partition("{assignment_id}")
        top = (self._root / before).resolve()
        configured = {folder.name: Path(f"{folder}{after}") for folder in _folders_in(top)}
        found = {
            name: folder
            for name, folder in configured.items()
            if folder.is_relative_to(source) and _notebooks_in(folder)
        }
        if not found and source != top:
            # The folders were moved or renamed, so only the notebooks' metadata tells.
            below = [] if self._source.is_file() else _folders_in(source)
            found = {folder.name: folder for folder in below if _uses_nbgrader(folder)}
            if _uses_nbgrader(source) and not (found and source.name == "source"):
                found = {source.name: source}
        for folder in configured.values() if top.is_relative_to(source) else found.values():
            nested = [
                path.relative_to(folder).as_posix() for path in _walk(folder, [".*", *IGNORED])
            ]
            if nested := [name for name in nested if "/" in name and name.endswith(".ipynb")]:
                text = f"Left out the notebooks in its folders, as nbgrader does: {some(nested)}."
                self._remarks.append(Remark(folder, "", text))
        return found

    def _notebook(self, path: Path, files: dict[str, Path]) -> Iterator[Notebook]:
        """The notebook, unless it is ignored or cannot be read."""
        if any(fnmatch(path.name, pattern) for pattern in self._ignored()):
            return
        try:
            saved = load(path)
        except UsageError as fault:
            self._remarks.append(Remark(path, "", f"Left out: {fault}"))
            return
        if any("checksum" in flags_of(cell) for cell in saved["cells"]) and not any(
            "SOLUTION" in cell["source"] for cell in saved["cells"]
        ):
            text = "It looks like a released copy, which lacks the solutions and hidden tests."
            self._remarks.append(Remark(path, "", text))
        saved["cells"] = [*self._added("header"), *saved["cells"], *self._added("footer")]
        notebook = NotebookReader(path, self._config, self._remarks).read(saved)
        modules = (
            file.read_text(errors="replace") for file in files.values() if file.suffix == ".py"
        )
        texts = [*(cell["source"] for cell in saved["cells"]), *modules]
        notebook.files = (_NOSE if any(map(_IMPORTS_NOSE.search, texts)) else {}) | files
        # The solution's own run has left these, and a test must find the student's.
        for name in _written_by_answers(saved["cells"]):
            notebook.files.pop(name, None)
        autotests = autotest.AutoTests(notebook, self._config, self._remarks)
        yield autotests.expanded(self._root, self._seconds)

    def _added(self, kind: str) -> list[dict[str, Any]]:
        """The cells of the header or the footer."""
        if not (name := self._config.get(f"IncludeHeaderFooter.{kind}", "")):
            return []
        try:
            return list(load(self._root / name)["cells"])
        except (OSError, UsageError):
            remark = Remark(
                self._root / FILE_NAME, "", f"Left out the {kind}: {name} is unreadable."
            )
            self._remarks += [remark] * (remark not in self._remarks)
            return []

    def _ignored(self) -> list[str]:
        return [str(pattern) for pattern in self._config.get("CourseDirectory.ignore", IGNORED)]

    def _files(self, folder: Path) -> Iterator[tuple[str, Path]]:
        included = self._config.get("CourseDirectory.include", ["*"])
        for path in _walk(folder, [*self._ignored(), *IGNORED[:3], *_NEVER_HANDED_OUT]):
            if not path.is_file():
                self._remarks.append(Remark(path, "", "Left out: it links to a missing file."))
            elif any(fnmatch(path.name, str(pattern)) for pattern in included):
                yield path.relative_to(folder).as_posix(), path

    def _deadlines(self) -> dict[str, datetime]:
        dates = [
            (row.get("name"), row.get("duedate"))
            for row in self._config.get("CourseDirectory.db_assignments", list[Any]())
            if isinstance(row, dict)
        ]
        url = self._config.get("CourseDirectory.db_url", "")
        named = self._root / url.removeprefix("sqlite:///")
        file = next(filter(Path.is_file, [named, self._root / named.name]), self._root / _DATABASE)
        try:
            if url or file.exists():
                # Opened as immutable, so that SQLite leaves no file of its own in the old course.
                with closing(
                    sqlite3.connect(f"{file.as_uri()}?immutable=1&mode=ro", uri=True)
                ) as db:
                    dates += db.execute("SELECT name, duedate FROM assignment").fetchall()
        except sqlite3.Error as fault:
            self._remarks.append(Remark(file, "", f"The due dates cannot be read: {fault}."))
        deadlines = {}
        for name, date in (pair for pair in dates if pair[1]):
            try:
                time = datetime.fromisoformat(str(date).removesuffix(" UTC"))
                deadlines[str(name)] = time if time.tzinfo else time.replace(tzinfo=UTC)
            except ValueError:
                text = f"Set the deadline of {name}, {date}, in course.toml."
                self._remarks.append(Remark(self._root / FILE_NAME, "", text))
        return deadlines


def _written_by_answers(cells: list[dict[str, Any]]) -> Iterator[str]:
    for cell in (cell for cell in cells if flags_of(cell).get("solution")):
        found = unwrap(cell["source"].split("\n"))
        if found.writes_file and not found.options.startswith("-"):
            yield found.options.strip("\"' ").removeprefix("./")


def _root_of(source: Path) -> Path:
    """The course's folder: the nearest with its settings, or else with a folder `source`."""
    if not _has_assignments(source) and not _uses_nbgrader(source):
        # A repository may keep its course in a folder, and settings for students at the top.
        children = _folders_in(source)
        for level in (children, [inner for folder in children for inner in _folders_in(folder)]):
            if len(below := [*filter(_has_assignments, level)]) == 1:
                return below[0]
    nearby = [source, *source.parents[:3]]
    configured = (folder for folder in nearby if (folder / FILE_NAME).is_file())
    above_source = (folder.parent for folder in nearby[:3] if folder.name == "source")
    own = [source] if (source / "source").is_dir() else []
    return next(
        iter([*own, *configured, *above_source]), source if source.is_dir() else source.parent
    )


def _has_assignments(root: Path) -> bool:
    step = Config(root).get("CourseDirectory.source_directory", "source")
    return any(map(_uses_nbgrader, _folders_in(root / step)))


def _folders_in(folder: Path) -> list[Path]:
    found = folder.iterdir() if folder.is_dir() else ()
    return sorted(path for path in found if path.is_dir() and not path.name.startswith("."))


def _notebooks_in(folder: Path) -> list[Path]:
    found = folder.iterdir() if folder.is_dir() else ()
    return sorted(
        path
        for path in found
        if path.suffix.lower() == ".ipynb" and path.is_file() and not path.name.startswith(".")
    )


def _uses_nbgrader(folder: Path) -> bool:
    for path in _notebooks_in(folder):
        with suppress(UsageError):
            if any(map(flags_of, load(path)["cells"])):
                return True
    return False


def _walk(folder: Path, ignored: list[str]) -> Iterator[Path]:
    """Its files, also through links to folders, which is how assignments share their data."""
    seen = set()
    for place, folders, files in os.walk(folder, followlinks=True):
        real = Path(place).resolve()
        if real in seen or real in folder.resolve().parents:
            folders.clear()
            continue
        seen.add(real)
        for names in (folders, files):
            names[:] = sorted(n for n in names if not any(fnmatch(n, each) for each in ignored))
        yield from (Path(place, name) for name in files)
