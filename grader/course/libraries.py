"""The installed libraries that exercises import, so that a worker can load them once for all."""

import ast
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


def imports_of(exercise: Exercise) -> Iterator[Import]:
    """Those of the reference, or of the stub, and of the modules that come with it."""
    supplied = (path for path in exercise.supplied.values() if path.suffix == ".py")
    texts = [
        *exercise.modules.values(),
        *(path.read_text("utf-8-sig", "replace") for path in supplied),
    ]
    if exercise.notebook:
        texts += [cell.python for cell in exercise.notebook.code]
    else:
        texts.append(exercise.source)
    for text in (text for text in texts if "import" in text):
        yield from (node for part in Source.of_text("", text).parsed for node in part.imports)


def libraries_of(exercises: Iterable[Exercise]) -> list[str]:
    """Dotted names. `from scipy import stats` gives `scipy.stats`, which may or may not be one."""
    names: dict[str, None] = {}
    for exercise in exercises:
        with suppress(GraderError, UsageError):  # reported when that exercise is graded
            for node in imports_of(exercise):
                for module in modules_of(node):
                    top = module.partition(".")[0]
                    if top in _NEVER or top in sys.stdlib_module_names or exercise.supplies(top):
                        continue
                    if is_library(top):
                        parts = node.names if isinstance(node, ast.ImportFrom) else []
                        names |= dict.fromkeys([module, *(f"{module}.{a.name}" for a in parts)])
    return list(names)
