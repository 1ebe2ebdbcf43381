"""Warn of what may pass on the student's machine, and yet fail where the work is graded."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from grader.course.course import Course
from grader.course.environment import (
    Environment,
    installed_version,
    python_version,
    read_environment,
    series,
)
from grader.course.exercise import Exercise
from grader.course.find_work import candidates_for
from grader.feedback.environment_errors import PIP_NAMES, changed_library
from grader.results import Failure, Note, Place
from grader.submission.finder import SubmissionFiles
from grader.submission.imports import modules_of, reached_from, unguarded_imports
from grader.submission.newer_syntax import newer_syntax
from grader.submission.source import Source
from grader.submission.statement import Parsed

_ERROR_LINE = re.compile(r"\b(\w+Error): (.*)")


def compatibility_notes(
    course: Course, exercises: Sequence[Exercise], files: dict[str, bytes], folder: Path
) -> list[Note]:
    """Notes on imports, syntax and versions that grading lacks or has otherwise.

    `folder` is where the student's own modules are, if they are not among the `files`.
    """
    environment = read_environment(course.folder)
    submitted = SubmissionFiles(files)
    needed = {
        statement: exercise
        for exercise in exercises
        for statement in _needed(submitted, exercise, course)
    }
    own = {
        part for file in submitted.readable for part in PurePosixPath(file).with_suffix("").parts
    }
    imported: dict[str, Place] = {}
    notes = []
    for statement, exercise in needed.items():
        for node in unguarded_imports(statement):
            for module in (name.partition(".")[0] for name in modules_of(node)):
                if module in imported or module in own or _is_module_in(folder, module):
                    continue
                if _comes_with(exercise, module):
                    continue
                imported[module] = statement.cell.place(node.lineno)
                if text := _missing_module_text(module, environment, course, exercise):
                    notes.append(Note(text, imported[module]))
    if environment:
        notes += _too_new(needed, environment)
        notes += map(Note, _differences(environment, [*course.config.libraries, *imported]))
    return notes


def version_errors(failures: Iterable[Failure]) -> list[Note]:
    """Notes on errors that are typical of code written for another version of a library."""
    errors = (error for failure in failures for error in _ERROR_LINE.findall(failure.detail))
    libraries = {changed_library(kind, message) for kind, message in errors}
    return [
        Note(
            f"An error here is typical of code for another version of "
            f"{PIP_NAMES.get(library, library)}. Correct it, even if the code runs elsewhere."
        )
        for library in sorted(filter(None, libraries))
    ]


def _needed(submitted: SubmissionFiles, exercise: Exercise, course: Course) -> list[Parsed]:
    members = exercise.outline.members
    needed = []
    for source in candidates_for(exercise, submitted, course.exercises.values()):
        statements = [
            statement for module in _with_helpers(submitted, source) for statement in module.parsed
        ]
        roots = [
            statement
            for statement in statements
            if not statement.is_stub and not statement.binds.isdisjoint(members)
        ]
        needed += reached_from(roots, statements)
    return needed


def _with_helpers(submitted: SubmissionFiles, main: Source) -> list[Source]:
    sources = [main]
    for source in sources:
        for node in (node for statement in source.parsed for node in statement.imports):
            package = getattr(node, "module", None)
            inside = [".".join(filter(None, [package, alias.name])) for alias in node.names]
            for name in filter(None, [package, *inside]):
                if (helper := submitted.helper(name, source)) and helper not in sources:
                    sources.append(helper)
    return sources


def _comes_with(exercise: Exercise, module: str) -> bool:
    return any(
        name == f"{module}.py" or name.startswith(f"{module}/") for name in exercise.supplied
    )


def _is_module_in(folder: Path, module: str) -> bool:
    return (folder / f"{module}.py").is_file() or any((folder / module).glob("*.py"))


def _missing_module_text(
    module: str, environment: Environment | None, course: Course, exercise: Exercise
) -> str | None:
    if environment:
        if module in environment.modules or module in environment.standard_modules:
            return None
        return (
            f"Grading has no `{module}`, so the work on `{exercise.id}` that uses it will fail "
            "there. Do without it, or ask your instructor to add it."
        )
    given = Source.of_text("<given>", exercise.outline.given).parsed
    names = [name for statement in given for node in statement.imports for name in modules_of(node)]
    promised = {name.partition(".")[0] for name in ("numpy", *course.config.libraries, *names)}
    if module in promised or module in sys.stdlib_module_names:
        return None
    return (
        f"`{module}` is not among the course's libraries, so grading may lack it. "
        "Do without it, or ask your instructor."
    )


def _too_new(needed: Iterable[Parsed], environment: Environment) -> Iterator[Note]:
    grading = series(environment.versions.python)
    if grading == series(python_version()):
        return
    version = tuple(map(int, re.findall(r"\d+", grading)))
    for statement in needed:
        first, last = statement.node.lineno, statement.node.end_lineno
        code = "\n".join(statement.cell.lines[first - 1 : last])
        for line, feature in newer_syntax(code, version):
            text = f"Grading uses Python {grading}, which cannot read {feature.name}. Rewrite it."
            yield Note(text, statement.cell.place(first + line - 1))


def _differences(environment: Environment, used: list[str]) -> Iterator[str]:
    grading, here = series(environment.versions.python), series(python_version())
    if grading != here:
        yield (
            f"Grading uses Python {grading}, and you have {here}. "
            f"Keep to what works in {grading}, or install it."
        )
    modules = (name.partition(".")[0] for name in ("numpy", *used))
    for library in dict.fromkeys(filter(None, map(environment.modules.get, modules))):
        version = installed_version(library.name)
        if version is None or series(version) != series(library.version):
            yield (
                f"Grading uses {library.name} {library.version}, and you have {version or 'none'}, "
                f"so results may differ. Run `pip install {library.name}=={library.version}`, or "
                "in a notebook `%pip install` and a restart. If your Python cannot take that "
                f"version, use Python {grading}."
            )
