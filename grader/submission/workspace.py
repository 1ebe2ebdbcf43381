"""A submission's files: which may hold an exercise, and which an import refers to."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from grader import limits
from grader.submission.archive import Unreadable
from grader.submission.cells import Cell, is_notebook, read_cells
from grader.submission.source import Source
from grader.submission.split import Allowance
from grader.submission.statement import Import, Parsed

_WRITES_FILE = re.compile(r"\s*%%(?:write)?file\s+(\S+\.py)\s*$", re.MULTILINE)


class Workspace:
    """Parses a file only once something in it is wanted."""

    def __init__(self, files: dict[str, bytes]) -> None:
        self.problems: dict[str, str] = {}
        self._cells: dict[str, list[Cell]] = {}
        self._sources: dict[str, Source] = {}
        self._allowance = Allowance()
        for file, data in files.items():
            try:
                self._cells[file] = read_cells(file, data)
            except Unreadable as fault:
                self.problems[file] = str(fault)

    @property
    def readable(self) -> list[str]:
        return [file for file in self._cells if file not in self.problems]

    def source(self, file: str) -> Source:
        if file not in self._sources:
            try:
                self._sources[file] = Source.parse(file, self._cells[file], self._allowance)
            except Unreadable as fault:
                self.problems[file] = str(fault)
                self._sources[file] = Source(file)
        return self._sources[file]

    def candidates(self, exercise: str, names: Collection[str]) -> list[Source]:
        """The files with work on these names, best file name first; else the likeliest other."""
        files = sorted(self.readable, key=lambda file: _rank(file, exercise))
        sources = (
            self.source(file)
            for file in files
            if is_named_for(file, exercise)
            or any(name in cell.text for cell in self._cells[file] for name in names)
        )
        edited = [it for it in sources if _has_work(it, names, is_named_for(it.file, exercise))]
        if edited:
            return edited[: limits.COMPETING_FILES]
        likely = [file for file in files if len(files) == 1 or is_named_for(file, exercise)]
        return [self.source(file) for file in likely[:1]]

    def helper(self, module: str, importer: Source) -> Source | None:
        """The student's own module of that dotted name, wherever they put it."""
        if module.partition(".")[0] == "numpy":
            return None
        stem = module.replace(".", "/")
        for cell in importer.cells:
            if (written := _WRITES_FILE.match(cell.text)) and written[1] == f"{stem}.py":
                return Source.parse(written[1], [cell], Allowance())
        endings = (f"/{stem}.py", f"/{stem}/__init__.py")
        files = [it for it in self._cells if f"/{it}".endswith(endings) and it != importer.file]
        beside = f"{importer.path.parent}/".removeprefix("./")
        nearest = min(files, key=lambda it: (not it.startswith(beside), len(it)), default=None)
        return None if nearest is None else self.source(nearest)


def is_named_for(file: str, exercise: str) -> bool:
    """As in `RELU.PY` and `Copy of relu (2).ipynb`, but not `relu_variants.py`."""
    stem = PurePosixPath(file).stem.lower()
    return bool(re.search(rf"(?<![a-z_]){re.escape(exercise.lower())}(?![a-z_])", stem))


def _rank(file: str, exercise: str) -> tuple[bool, bool, int, bool, str]:
    path = PurePosixPath(file.lower())
    inexact = path.stem != exercise.lower()
    return inexact, not is_named_for(file, exercise), len(path.parts), is_notebook(file), file


def _has_work(source: Source, names: Collection[str], imports_count: bool) -> bool:
    for name in (*names, "*"):
        for statement in source.bindings.get(name, []):
            imported = isinstance(statement, Parsed) and isinstance(statement.node, Import)
            if imports_count if imported else not statement.is_stub:
                return True
    return False
