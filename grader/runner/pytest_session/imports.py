"""Import a course's test modules, so that each exercise has copies of its own."""

import ast
import importlib
import sys
import zlib
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from _pytest.assertion.rewrite import rewrite_asserts

Modules = dict[str, ModuleType]


def package_of(course: Path) -> str:
    """Register a package for the course and give its name, so that courses never share modules."""
    name = f"_course_{zlib.crc32(bytes(course)):x}"
    sys.modules.setdefault(name, ModuleType(name)).__path__ = [str(course)]
    return name


def is_of_course(module: object, course: Path) -> bool:
    """Whether the module's file is in the course's folder or in an exercise's."""
    namespace = vars(module) if isinstance(module, ModuleType) else {}
    spec = namespace.get("__spec__")
    if file := namespace.get("__file__"):
        return course in Path(file).parents[:2]
    return spec is not None and spec.origin is None and (course / spec.name).is_dir()


def import_tests(file: Path) -> ModuleType:
    exercise = file.parent
    return importlib.import_module(f"{package_of(exercise.parent)}.{exercise.name}.{file.stem}")


class Importer:
    """An import hook that swaps one exercise's copies of the course's modules for another's.

    It compiles each file once, so that a function has the same code object in every copy.
    """

    def __init__(self, course: Path) -> None:
        self._course = course
        self._package = package_of(course)
        # Modules that are known not to be the course's.
        self._others = {name for name in sys.modules if not name.startswith(self._package)}
        self._compiled: dict[str, CodeType] = {}
        self._current: Modules = {}
        self._newest_import = 0, ""
        sys.meta_path.insert(0, self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(f"{self._package}."):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path, self._compiled)
        return spec

    def imported(self) -> Modules:
        """The course's modules that are now in `sys.modules`."""
        modules = {}
        for name in sys.modules.keys() - self._others:
            module = sys.modules[name]
            if name.partition(".")[0] == self._package or is_of_course(module, self._course):
                modules[name] = module
            else:
                self._others.add(name)
        return modules

    def switch_to(self, modules: Modules) -> None:
        """Make these the course's only imported modules. Others are imported anew on demand."""
        # Searching all modules is slow, and usually none was imported since the last switch.
        if modules is self._current and self._newest_import == _newest_import():
            return
        for name in self.imported():
            del sys.modules[name]
        sys.modules.update(modules)
        self._current, self._newest_import = modules, _newest_import()

    def close(self) -> None:
        self.switch_to({})
        sys.meta_path.remove(self)
        importlib.invalidate_caches()


def _newest_import() -> tuple[int, str]:
    return len(sys.modules), next(reversed(sys.modules))


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, compiled: dict[str, CodeType]) -> None:
        super().__init__(name, path)
        self._compiled = compiled

    def get_code(self, name: str) -> CodeType:
        if self.path not in self._compiled:
            source = self.get_data(self.path)
            tree = ast.parse(source, self.path)
            # Elsewhere an assertion's message may be meant for the student, and stays as it is.
            if Path(self.path).name.startswith("test_"):
                rewrite_asserts(tree, source, self.path)
            self._compiled[self.path] = compile(tree, self.path, "exec", dont_inherit=True)
        return self._compiled[self.path]
