"""What a notebook's imports bind, and which of those names the judge can have its own copy of."""

import ast
import importlib
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from grader.importing.code import Code, Import, bound_by
from grader.text import decode_unicode

# These act on the student's process: its figures, files, modules and source.
_ACTS_ON_PROCESS = re.compile(
    r"(matplotlib\.pyplot|pylab|seaborn|builtins|glob|shutil|subprocess|importlib|sqlite3"
    r"|IPython(?!\.utils\.\w+\.capture_output)"
    r"|os(?!\.path\.(join|basename|dirname|split))|sys\.(modules|argv|path|[gs]etrecursionlimit)"
    r"|warnings|unittest\.mock\.patch|pickle|joblib|dill|torch\.(load|save))(\.|$)"
    r"|inspect\.get(source|doc|comments|members|file)|numpy\.save|dis\."
    # These would evaluate a student's text.
    r"|sympy\b|pandas\.eval|yaml\.(unsafe_)?load$"
)
# In the judge these would find no tests to run, or only copies to measure, and so pass anything.
_SEES_NOTHING_IN_JUDGE = re.compile(
    r"(doctest|ipytest|__main__|timeit|tracemalloc|gc|weakref)\b|(unittest|pytest)\.main"
    r"|numpy\.(may_share|shares)_memory"
)
_READS_FILE = re.compile(
    r"io\.open|numpy\.(load|loadtxt|genfromtxt|fromfile)|pandas\.read_\w+|scipy\.io\..*|.*\.imread"
)
_DRAWS_AT_RANDOM = re.compile(r"(numpy\.)?random\.(?!RandomState|default_rng|Random|Generator)")
_SEEDS = re.compile(r"(numpy\.)?random\.seed|torch\.manual_seed")
_COMPARES = re.compile(r"assert|testing|allclose|isclose|equal|approx")
# The judge's copies of these work on the values that it gets.
_WORKS_ON_COPIES = {*sys.stdlib_module_names, "numpy", "pandas", "pytest", "nose"}
_ONLY_FOR_TESTS = re.compile(r"(pytest|nose|unittest|hashlib)\b|.*test")


@dataclass(frozen=True)
class Imported:
    """A name that an import binds."""

    name: str
    module: str
    # Empty for `import module`.
    attribute: str = ""
    is_renamed: bool = False
    # Whether a cell that runs in the student's program has the import.
    in_program: bool = True
    is_solution: bool = False

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]

    @property
    def path(self) -> str:
        """The full name of what is bound, such as `numpy.testing.assert_allclose`."""
        if self.attribute:
            return f"{self.module}.{self.attribute}"
        return self.module if self.is_renamed else self.package

    @property
    def is_only_for_tests(self) -> bool:
        return bool(_ONLY_FOR_TESTS.match(self.path))

    def statement(self, *, relative: bool = False) -> str:
        module, attribute = self.module, self.attribute
        if relative and not attribute:
            module, _, attribute = self.path.rpartition(".")
        start = f"from {'.' * relative}{module} import " if attribute else "import "
        imported = attribute or module
        return start + imported + (f" as {self.name}" if self.is_renamed else "")


class Libraries:
    """The installed libraries, and the instructor's modules among a notebook's files."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        self._modules = {
            name.removesuffix(".py").removesuffix("/__init__").replace("/", "."): file
            for name, file in files.items()
            if name.endswith(".py")
        }
        self._packages = {name.partition(".")[0] for name in self._modules}

    def is_instructors(self, imported: Imported) -> bool:
        return imported.package in self._packages

    def bindings(self, statement: Import) -> Iterator[Imported]:
        for alias in statement.names:
            name, is_renamed = bound_by(statement, alias), bool(alias.asname)
            if isinstance(statement, ast.Import):
                yield Imported(name, alias.name, "", is_renamed)
            elif alias.name != "*":
                yield Imported(name, statement.module or "", alias.name, is_renamed)
            elif module := statement.module:
                yield from (Imported(name, module, name) for name in self._public_names(module))

    def judge_has(self, imported: Imported) -> bool:
        """False for a library that is missing, or a module that the student writes."""
        module, attribute = imported.module, imported.attribute
        if not self.is_instructors(imported):
            library = _installed(module)
            has_it = not attribute or hasattr(library, attribute) or _installed(imported.path)
            return bool(library and has_it)
        binds = self._code(module).binds
        return not attribute or imported.path in self._modules or bool({attribute, "*"} & binds)

    def imports_siblings(self, imported: Imported) -> bool:
        """Whether an instructor's module imports another by its plain name."""
        return any(
            self.is_instructors(binding)
            for module in self._modules
            if module.partition(".")[0] == imported.package
            for node in ast.walk(self._code(module).tree)
            if isinstance(node, Import) and not getattr(node, "level", 0)
            for binding in self.bindings(node)
        )

    def missing_for(self, texts: Iterable[str]) -> set[str]:
        """The libraries that are not installed, and that these or the modules they use import."""
        modules, waiting = set[str](), [*map(Code.or_empty, texts)]
        while waiting:
            found = set(_needed_modules(waiting.pop())) - modules
            modules |= found
            waiting += map(self._code, found)
        packages = {module.partition(".")[0] for module in modules} - self._packages
        return {name for name in packages - {"__main__"} if not find_spec(name)}

    def _code(self, module: str) -> Code:
        file = self._modules.get(module)
        return Code.or_empty(decode_unicode(file.read_bytes()) if file else "")

    def _public_names(self, module: str) -> list[str]:
        if module in self._modules:
            names = sorted(self._code(module).binds - {"*"})
        else:
            library = _installed(module)
            names = getattr(library, "__all__", None) or (dir(library) if library else [])
        return [name for name in names if not name.startswith("_")]


def _needed_modules(code: Code) -> Iterator[str]:
    """An import under `try` or `if` is taken to be optional."""
    for statement in code.tree.body:
        match statement:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(str(module), level=0):
                yield module


@cache
def _installed(module: str) -> ModuleType | None:
    # These would open a browser, print, or be the importer itself.
    if module in ("", "antigravity", "this", "__main__"):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return importlib.import_module(module)
    except Exception:  # a library may raise anything, as for a missing display
        return None


def acts_on_process(path: str) -> bool:
    return bool(_ACTS_ON_PROCESS.match(path))


def sees_nothing_in_judge(path: str) -> bool:
    return bool(_SEES_NOTHING_IN_JUDGE.match(path))


def submodule_on(path: str) -> str:
    """The `matplotlib.figure` of `matplotlib.figure.Figure`, which needs an import of its own."""
    package, *names = path.split(".")
    module = ".".join([package, *names[:1]])
    return module if names and package not in _WORKS_ON_COPIES and _installed(module) else ""


def reads_file(path: str) -> bool:
    return bool(_READS_FILE.fullmatch(path))


def is_seed(path: str) -> bool:
    return bool(_SEEDS.fullmatch(path))


def may_need_objects(path: str) -> bool:
    """Whether it may work only on the student's own objects, or random generator."""
    if _COMPARES.search(path):
        return False
    return path.partition(".")[0] not in _WORKS_ON_COPIES or bool(_DRAWS_AT_RANDOM.match(path))
