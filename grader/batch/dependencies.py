"""Find the files that an exercise's grades depend on, by searching the text of its code.

A file too many costs a needless regrading and a file too few leaves a stale grade, so where in
doubt a file counts.
"""

# ruff: noqa: PTH110, PTH111, PTH118 - pathlib is too slow for trying every string as a path

import hashlib
import os
import re
import sys
from collections.abc import Container, Iterable, Iterator, Sequence
from importlib.machinery import PathFinder
from pathlib import Path

from grader.course import rubrics
from grader.course.course import CONFIG_NAME, Course
from grader.course.environment import RELEASED_NAME
from grader.submission.files import is_clutter

# Code finds the rest of the course by one of these, or by going up from its own `__file__`.
_LOOKS_AROUND = re.compile(
    r"""\.\.[/\\]|["']\.\.["']|\b(pardir|parents|rootpath|rootdir|import_module|__import__"""
    r"|sys\.path|sys\.modules|run_path|spec_from_file_location|getcwd|cwd)\b"
)
_OWN_PLACE = re.compile(
    r"\b(__file__|__path__|__spec__|co_filename|inspect|request|pytestconfig)\b"
)
_STEP_UP = re.compile(r"\b(parent|dirname|with_name)\b")
_RELATIVE_IMPORT = re.compile(r"\bfrom\s*\.[\w. ]*import\s*(?:\([^)]*\)|(?:\\\s*\n|.)*)")
_IMPORTED = re.compile(r"^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+(.+))", re.MULTILINE)
_LITERAL = re.compile(r"""(?<=["'])[\w.~/][\w./ -]*(?=["'])""")
_PICKS_BY_PATTERN = re.compile(r"""\b(r?glob|iterdir|listdir|scandir|walk)\(|/ *f["']""")
_WRITES = re.compile(r"""\.(touch|write_text|write_bytes)\(|\bopen\(.*["'][awx]b?["']""")
_MOST_FOLDERS = 50


class CourseFiles:
    """`outside` are paths that are no part of the course, even if they lie in its folder."""

    def __init__(self, course: Course, outside: Sequence[Path]) -> None:
        self._course = course
        self._folder = course.folder
        self._outside = {path.resolve() for path in outside}
        self._parts = {
            part.name: part
            for part in children(self._folder)
            if part.name not in (CONFIG_NAME, RELEASED_NAME, rubrics.FILE_NAME)
            and part not in self._outside
        }

    def to_ship(self, ids: Sequence[str]) -> dict[str, bytes]:
        """Enough for another machine to open the course and grade these exercises."""
        modules = [exercise.module for exercise in self._course.exercises.values()]
        modules += self._folder.glob("*/exercise.toml")
        needed = self.needed_by(ids)
        return read_files(self._folder, [self._folder / CONFIG_NAME, *modules]) | needed

    def inputs_of(self, exercise: str) -> dict[str, bytes]:
        """The course's files that the exercise needs, and a hash of each that it uses elsewhere."""
        files = self.needed_by([exercise])
        source = _code_in(files)
        for number, path in enumerate(sorted({*self._named(source), *self._imported(source)})):
            # An empty file is most often a lock, which comes and goes.
            is_input = os.access(path, os.R_OK) and path.stat().st_size > 0
            if is_input and not path.is_relative_to(self._folder):
                with path.open("rb") as stream:
                    files[f"/{number}"] = hashlib.file_digest(stream, "sha256").digest()
        return files

    def needed_by(self, ids: Iterable[str]) -> dict[str, bytes]:
        """The exercises' folders, the shared modules, and whatever those may import or open."""
        files: dict[str, bytes] = {}
        pending = {*ids, *(name for name in self._parts if name.endswith(".py"))}
        unvisited = set(self._parts)
        while pending := pending & unvisited:
            name = pending.pop()
            unvisited.remove(name)
            found = read_files(self._folder, walk(self._parts[name], self._outside))
            files |= found
            pending |= self._reached(_code_in(found), is_shared=name.endswith(".py"))
        return dict(sorted(files.items()))

    def _reached(self, source: str, *, is_shared: bool) -> set[str]:
        """The names at the top of the course that this code may import or open."""
        steps_up = len(_STEP_UP.findall(source)) + is_shared
        names_the_course = re.search(rf"""["'/\s]{re.escape(self._folder.name)}[./"']\S""", source)
        if (
            _LOOKS_AROUND.search(source)
            or names_the_course
            or (_OWN_PLACE.search(source) and steps_up > 1)
        ):
            # It may compute a name, so nothing can be ruled out.
            return set(self._parts)
        words = set(re.findall(r"\w+", source))
        # An exercise's id is often a function's name too, so a mere mention of it is not enough.
        imported = set(re.findall(r"\w+", " ".join(_RELATIVE_IMPORT.findall(source))))
        return {
            name
            for name in self._parts
            if set(re.findall(r"\w+", name))
            <= (imported if name in self._course.exercises else words)
        }

    def _named(self, source: str) -> Iterator[Path]:
        """The files that its strings name, whole or in parts like `top / "data" / "a.csv"`."""
        # Skip the files that a test writes, such as a log, or every run would regrade.
        source = "\n".join(line for line in source.splitlines() if not _WRITES.search(line))
        # A leading ../ can go, because the folders above the course are tried anyway.
        texts = {re.sub(r"^(\.\./)+", "", text) for text in _LITERAL.findall(source)}
        literals = sorted(os.path.expanduser(text) for text in texts if text.strip("./"))
        takes_any = _PICKS_BY_PATTERN.search(source)
        folders = list(dict.fromkeys([Path.cwd(), *self._folder.parents[:2]]))
        for folder in folders:
            named = (os.path.join(folder, literal) for literal in literals)
            for path in (Path(name).resolve() for name in named if os.path.exists(name)):
                if any(map(path.is_relative_to, self._outside)):
                    continue
                if path.is_file():
                    yield path
                elif path.is_dir() and path not in folders and len(folders) < _MOST_FOLDERS:
                    folders.append(path)
                    if takes_any and os.access(path, os.R_OK):
                        yield from filter(Path.is_file, children(path))

    def _imported(self, source: str) -> Iterator[Path]:
        """The source of imported libraries outside site-packages. No version tracks it."""
        lines = (" ".join(found) for found in _IMPORTED.findall(source))
        names = {name for line in lines for name in re.findall(r"(?:^|,) *(\w+)", line)}
        names |= {name.partition(".")[0] for name in self._course.config.libraries}
        folders = [entry for entry in sys.path if not entry.endswith("-packages")]
        for name in names - sys.stdlib_module_names - {"grader"}:
            if (spec := PathFinder.find_spec(name, folders)) and spec.origin:
                for place in spec.submodule_search_locations or [str(spec.origin)]:
                    yield from (path for path in walk(Path(place)) if path.suffix == ".py")


def _code_in(files: dict[str, bytes]) -> str:
    codes = (content for name, content in files.items() if name.endswith((".py", "exercise.toml")))
    return b"\n".join(codes).decode(errors="replace")


def children(folder: Path) -> list[Path]:
    """A folder's contents without clutter. Hidden files in data/ count: guests get them too."""
    is_data = folder.name == "data"
    return sorted(
        child
        for child in folder.iterdir()
        if not is_clutter(child.name) or (is_data and child.is_file() and child.name != ".DS_Store")
    )


def walk(path: Path, leave_out: Container[Path] = ()) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir():
        for child in children(path):
            if child not in leave_out:
                yield from walk(child, leave_out)


def read_files(top: Path, paths: Iterable[Path]) -> dict[str, bytes]:
    return {path.relative_to(top).as_posix(): path.read_bytes() for path in paths}
