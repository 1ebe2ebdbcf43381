"""Read an Otter master notebook, or a folder of them."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from grader.errors import UsageError
from grader.importing.model import Assignment, Course, Remark
from grader.importing.notebook_file import load
from grader.importing.otter.assignment import read_assignment
from grader.importing.otter.master import has_marks
from grader.submission.files import is_clutter


def is_master(source: Path) -> bool:
    """Whether it is a master, or a folder that holds one."""
    for path in _notebooks(source):
        with suppress(UsageError):
            if has_marks(load(path)):
                return True
    return False


def read(source: Path) -> Course:
    """In a folder, a master that cannot be read does not stop the others."""
    course = Course(source.resolve().stem, [])
    faults = []
    for path in _notebooks(source):
        remarks: list[Remark] = []
        try:
            if has_marks(content := load(path)):
                course.assignments.append(read_assignment(path, content, remarks))
        except UsageError as fault:
            faults.append(f"{path}: {fault}")
            remarks = [Remark(path, "", f"Not imported. {fault}")]
        course.remarks += remarks
    if not course.assignments:
        raise UsageError("\n".join(faults) or f"{source} holds no Otter master.")
    _tell_apart(course.assignments, source)
    return course


def _notebooks(source: Path) -> Iterator[Path]:
    if source.is_file():
        yield source
    for folder, folders, files in os.walk(source):
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        yield from (Path(folder, name) for name in sorted(files) if name.lower().endswith(".ipynb"))


def _tell_apart(assignments: list[Assignment], source: Path) -> None:
    """Masters that share a name are named after their paths."""
    uses = Counter(assignment.name for assignment in assignments)
    for assignment in assignments:
        if uses[assignment.name] > 1:
            path = assignment.notebooks[0].path
            assignment.name = "_".join(path.relative_to(source).with_suffix("").parts)
