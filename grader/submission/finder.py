"""A submission's files: which may hold an exercise, and which an import refers to."""

import re
import site
import sys
from collections.abc import Collection
from functools import cache, cached_property, lru_cache
from importlib.machinery import PathFinder
from itertools import islice
from pathlib import PurePosixPath

from grader import limits
from grader.submission.cells import Cell, is_notebook, read_cells
from grader.submission.files import Unreadable
from grader.submission.magics import written_module
from grader.submission.parse import ParseLimit
from grader.submission.paths import is_same_upload
from grader.submission.source import Source
from grader.submission.statement import is_import


class SubmissionFiles:
    """One student's files. Each is parsed only when something in it is needed."""

    def __init__(
        self,
        files: dict[str, bytes],
        data: dict[str, bytes] | None = None,
        chosen: dict[str, list[str]] | None = None,
    ) -> None:
        self._chosen = chosen or {}
        self.files = files
        self.data = data or {}
        self.problems: dict[str, str] = {}
        self._cells: dict[str, list[Cell]] = {}
        self._sources: dict[str, Source] = {}
        self._parse_limit = ParseLimit()
        for file, content in files.items():
            try:
                may_be_empty = file.endswith(("__init__.py", "test_public.py"))
                is_blank = may_be_empty and not content.strip()
                self._cells[file] = [] if is_blank else read_cells(file, content)
            except Unreadable as fault:
                self.problems[file] = str(fault)
        for cell in [cell for cells in self._cells.values() for cell in cells if cell.number]:
            if written := written_module(cell):
                name, appends, body = written
                earlier = self._cells.get(f"{cell.file}/{name}", []) if appends else []
                self._cells[f"{cell.file}/{name}"] = [*earlier, body]

    @property
    def readable(self) -> list[str]:
        return [file for file in self._cells if file not in self.problems]

    def readable_for(self, exercise: str) -> list[str]:
        """The files that may hold the exercise. Of several uploads, only one counts for it."""
        chosen = self._chosen.get(exercise)
        return [file for file in self.readable if not chosen or self._is_in(file, chosen)]

    def source(self, file: str) -> Source:
        if file not in self._sources:
            try:
                self._sources[file] = Source.parse(file, self._cells[file], self._parse_limit)
            except Unreadable as fault:
                self.problems[file] = str(fault)
                self._sources[file] = Source(file)
        return self._sources[file]

    def code(self, file: str) -> bytes:
        """The file's code, without what saving it again may change: outputs and blank space."""
        lines = (line.rstrip() for cell in self._cells[file] for line in cell.lines)
        return "\n".join(filter(None, lines)).encode()

    def candidates(self, exercise: str, names: Collection[str]) -> list[Source]:
        """The files with work on these names, best named first. If none has, the likeliest file."""
        if found := self.with_work(exercise, names):
            return found
        readable = self.readable
        likely = [file for file in readable if len(readable) == 1 or is_named_for(file, exercise)]
        likely.sort(key=lambda file: _rank(file, exercise, is_named=True))
        return [*map(self.source, likely[:1])]

    def compile(self, exercise: str, names: Collection[str]) -> None:
        """Parse and compile these names now, ahead of their grading."""
        for source in self.candidates(exercise, names):
            for name in names:
                source.definition(name)

    def with_work(self, exercise: str, names: Collection[str]) -> list[Source]:
        readable = self.readable_for(exercise)
        named = {file for file in readable if is_named_for(file, exercise)}
        files = sorted(
            (file for file in readable if file in named or self._mentions(file, names)),
            key=lambda file: _rank(file, exercise, file in named),
        )
        edited = (
            source
            for source in map(self.source, files)
            if _has_work(source, names, source.file in named)
        )
        return [*islice(edited, limits.COMPETING_FILES)]

    def _is_in(self, file: str, files: list[str]) -> bool:
        """Whether it is one of the files, or a module that one of them writes."""
        return any(cell.file in files for cell in self._cells[file][:1])

    def _mentions(self, file: str, names: Collection[str]) -> bool:
        return any(name in cell.text for cell in self._cells[file] for name in names)

    def helper(self, module: str, importer: Source) -> Source | None:
        """The student's own module of that dotted name, wherever they put it."""
        parts = module.lower().split(".")
        files = self._modules.get(parts[-1], [])
        if self._chosen:
            files = [file for file in files if is_same_upload(importer.file, file)]
        if not files or parts[0] == "numpy":
            return None
        folder = importer.path.parent
        # As in Python, only a file right beside the importer hides a library.
        is_installed = is_library(module)
        # The name may start with the folder that was handed in.
        starts = range(1 if is_installed else min(2, len(parts)))
        endings = tuple("/" + "/".join(parts[start:]) for start in starts)
        found = [
            self.source(file)
            for file in files
            if _module_path(file) != _module_path(importer.file)
            if _module_path(file).endswith(endings)
            if not is_installed or PurePosixPath(file).parent == folder
        ]
        return min(found, key=lambda source: _helper_rank(source, importer), default=None)

    @cached_property
    def _modules(self) -> dict[str, list[str]]:
        """The files, by the last part of their name as a module."""
        found: dict[str, list[str]] = {}
        for file in self.readable:
            found.setdefault(_module_path(file).rpartition("/")[2], []).append(file)
        return found


def _module_path(file: str) -> str:
    return f"/{file.lower().rpartition('.')[0]}".removesuffix("/__init__")


def is_library(module: str) -> bool:
    """Whether the module is part of the standard library, or installed."""
    top = module.partition(".")[0]
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    folders += [path for path in sys.path if path.endswith("-packages")]  # of another environment
    return top in sys.stdlib_module_names or PathFinder.find_spec(top, folders) is not None


def _helper_rank(source: Source, importer: Source) -> tuple[int, bool, bool, bool, int]:
    """Work beats a stub. Next come the importer's `%%writefile`, and the nearest `.py` file."""
    stubs = sum(statement.is_stub for statement in source.statements)
    is_written = any(cell.file == own.file for cell in source.cells for own in importer.cells[:1])
    is_near = source.path.is_relative_to(importer.path.parent)
    return stubs, not is_written, is_notebook(source.file), not is_near, len(source.file)


def is_named_for(file: str, exercise: str) -> bool:
    """For `relu`: `RELU.PY` and `Copy of relu (2).ipynb` are, but not `relu_variants.py`."""
    return bool(_name_pattern(exercise).search(_stem(file)))


@cache
def _name_pattern(exercise: str) -> re.Pattern[str]:
    """Any sign may part its words. `relu2` counts for `relu`, not `lab10` for `lab1`."""
    words = re.findall(r"[^\W_]+", exercise.lower()) or [re.escape(exercise)]
    goes_on = r"[a-z_\d]" if words[-1][-1].isdigit() else "[a-z_]"
    return re.compile(rf"(?<![a-z_]){'[^a-z0-9]+'.join(words)}(?!{goes_on})")


@lru_cache(maxsize=2 * limits.CODE_FILES)
def _stem(file: str) -> str:
    return PurePosixPath(file).stem.lower()


def _rank(file: str, exercise: str, is_named: bool) -> tuple[bool, bool, int, bool, str]:
    return _stem(file) != exercise.lower(), not is_named, file.count("/"), is_notebook(file), file


def _has_work(source: Source, names: Collection[str], imports_count: bool) -> bool:
    for name in (*names, "*"):
        for statement in source.bindings.get(name, []):
            if imports_count if is_import(statement) else not statement.is_stub:
                return True
    return False
