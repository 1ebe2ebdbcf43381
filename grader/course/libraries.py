"""The installed libraries that exercises import, so that a worker can load them once for all."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

from grader.course.exercise import Exercise
from grader.errors import GraderError, UsageError
from grader.submission.finder import is_library
from grader.submission.imports import modules_of
from grader.submission.source import Source
from grader.submission.statement import Import

# Guests have numpy anyway. The others start threads or windows that do not survive a fork.
_NEVER = {"numpy", "grader", "pytest", "otter", "jax", "keras", "tensorflow", "polars", "pygame"}
# What these import when they are first called, which takes over a second.
_IMPORTED_ON_USE = {"torch.optim": "torch._dynamo"}


def imports_of(exercise: Exercise) -> Iterator[Import]:
    """Those of the reference, or of the stub, and of the modules that come with it."""
    for text in (text for text in _texts_of(exercise) if "import" in text):
        yield from (node for part in Source.of_text("", text).parsed for node in part.imports)


def libraries_of(exercises: Iterable[Exercise]) -> list[str]:
    """Dotted names. `from scipy import stats` gives `scipy.stats`, which may or may not be one."""
    names: dict[str, None] = {}
    for exercise in exercises:
        with suppress(GraderError, UsageError):  # reported when that exercise is graded
            text = "\n".join(_texts_of(exercise))
            for node in imports_of(exercise):
                for module in modules_of(node):
                    top = module.partition(".")[0]
                    if top in _NEVER or top in sys.stdlib_module_names or exercise.supplies(top):
                        continue
                    if is_library(top):
                        parts = _parts_used(module, node, text)
                        names |= dict.fromkeys([module, *(f"{module}.{part}" for part in parts)])
    later = [
        module
        for user, module in _IMPORTED_ON_USE.items()
        if any(f"{name}.".startswith(f"{user}.") for name in names)
    ]
    return [*names, *later]


def _texts_of(exercise: Exercise) -> list[str]:
    supplied = (path for path in exercise.supplied.values() if path.suffix == ".py")
    notebook = exercise.notebook
    return [
        *exercise.modules.values(),
        *(path.read_text("utf-8-sig", "replace") for path in supplied),
        *([cell.python for cell in notebook.code] if notebook else [exercise.source]),
    ]


def _parts_used(module: str, node: Import, text: str) -> list[str]:
    """After a plain `import scipy`, only the use of `scipy.stats` loads that part."""
    if isinstance(node, ast.ImportFrom):
        return [alias.name for alias in node.names if alias.name != "*"]
    name = next(alias.asname or module for alias in node.names if alias.name == module)
    return re.findall(rf"(?<![\w.]){re.escape(name)}\.(\w+)", text)
