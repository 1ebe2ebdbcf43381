"""`exercise.toml`: the files that come with an exercise, and how its notebook is seeded."""

import os
from pathlib import Path, PurePosixPath

from msgspec import Struct

from grader.course.config import place_of
from grader.errors import UsageError
from grader.submission.files import is_clutter

FILE_NAME = "exercise.toml"
# What a folder or a pattern in `files` never takes along.
_PRIVATE = ("mistakes.py", "equivalent.toml", "rubrics.toml", "conftest.py", FILE_NAME)


class SeedVariable(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    value: int

    def __post_init__(self) -> None:
        if not self.name.isidentifier():
            raise ValueError("`name` must be the name of a variable")


class ExerciseConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # What students' notebook is called.
    file: str = ""
    # Files, folders and patterns. The program finds both kinds, but students get only the first.
    files: list[str] = []
    grading_files: list[str] = []
    # Further modules that students write, such as "shop/prices.py".
    modules: list[str] = []
    random_seed: int | None = None
    seed_variable: SeedVariable | None = None

    def __post_init__(self) -> None:
        if self.file and (Path(self.file).name != self.file or not self.file.endswith(".ipynb")):
            raise ValueError("`file` must be a name that ends in .ipynb, without a folder")
        for module in self.modules:
            parts = module.removesuffix(".py").split("/")
            if not module.endswith(".py") or not all(map(str.isidentifier, parts)):
                raise ValueError('`modules` takes paths such as "shop/prices.py"')

    @property
    def seeding(self) -> str:
        """The code that runs before every cell."""
        lines = []
        if self.random_seed is not None:
            lines.append(
                f"__import__('random').seed({self.random_seed}), "
                f"__import__('numpy').random.seed({self.random_seed})"
            )
        if variable := self.seed_variable:
            lines.append(f"{variable.name} = {variable.value}")
        return "\n".join(lines)


def module_name(file: str) -> str:
    return file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def listed_files(folder: Path, patterns: list[str], *, may_lack: bool) -> dict[str, Path]:
    """The files that the patterns name, by their path from the exercise's folder."""
    found: dict[str, Path] = {}
    for pattern in patterns:
        parts = PurePosixPath(pattern).parts
        if not parts or parts[0] == "/" or ".." in parts[1:]:
            raise _refusal(folder, pattern, "must name something in the course's folder")
        named = [folder / pattern] if (folder / pattern).exists() else folder.glob(pattern)
        paths = sorted(path for top in named for path in _files_in(top))
        if not paths and not may_lack:
            raise _refusal(folder, pattern, "matches no file. Correct or remove it")
        for path in (Path(os.path.normpath(path)) for path in paths):
            if not _is_private(path, folder.parent):
                found[Path(os.path.relpath(path, folder)).as_posix()] = path
    return found


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    children = (child for child in path.iterdir() if not is_clutter(child.name))
    return [file for child in children for file in _files_in(child)]


def _is_private(path: Path, course: Path) -> bool:
    """Whether it is a reference, a test or a setting, of this exercise or another."""
    match path.relative_to(course).parts:
        case [name]:
            return name in ("course.toml", *_PRIVATE)
        case [exercise, name]:
            own = (f"{exercise}.py", f"{exercise}.ipynb", "test_hidden.py", "test_public.py")
            return name in (*own, *_PRIVATE) and (course / exercise / "test_public.py").exists()
        case [_, "alternatives", *_]:
            return True
    return False


def _refusal(folder: Path, pattern: str, problem: str) -> UsageError:
    return UsageError(f"{place_of(folder / FILE_NAME, pattern)}: `{pattern}` {problem}.")
