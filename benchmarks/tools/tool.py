"""What every grader under comparison can do, and the tests that the peers share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from textwrap import indent
from typing import ClassVar, TypeVar

from benchmarks.bench import CORES, OWN_COURSE, Bench, Word
from benchmarks.students import Student, write_class

T = TypeVar("T")

EXERCISE = OWN_COURSE / "tables"
FUNCTIONS = ["center", "smooth", "distances"]


@dataclass(frozen=True)
class Verdict:
    # A point per function. None if the tool gave no grade.
    score: float | None
    report: str


class Tool(ABC):
    """One grading of one class. Making it lays out the files, and only `grade` is timed."""

    title: ClassVar[str]
    environment: ClassVar[str]
    suffix: ClassVar[str] = ".py"
    lanes: ClassVar[int] = CORES
    # Full marks. A wrong student gets one point less.
    points: ClassVar[int] = len(FUNCTIONS)
    # Where student code would look for them, with {scratch} for the scratch folder.
    hidden_tests: ClassVar[str]

    def __init__(self, bench: Bench, students: Sequence[Student]) -> None:
        self.bench, self.students = bench, students
        self.folder = bench.folder(self.environment)
        self.handed_in = write_class(students, self.folder / "class")
        self.log = self.folder / "log.txt"
        self.prepare()

    @abstractmethod
    def prepare(self) -> None: ...

    @abstractmethod
    def grade(self) -> None: ...

    @abstractmethod
    def verdict(self, student: Student) -> Verdict: ...

    def run(self, *command: Word, cwd: Path, log: Path | None = None) -> int:
        return self.bench.run(self.environment, *command, cwd=cwd, log=log or self.log)

    def in_lanes(self, work: Callable[[T], object], items: Sequence[T]) -> None:
        with ThreadPoolExecutor(self.lanes) as pool:
            list(pool.map(work, items))

    def shares(self) -> list[Sequence[Student]]:
        """The students of each lane, for a tool that grades many in one process."""
        count = min(self.lanes, len(self.students))
        return [self.students[lane::count] for lane in range(count)]


def test_body(function: str, depth: int = 0) -> str:
    """Code that tries all our cases, with answers worked out beforehand, on `function`."""
    package = "benchmarks.course.tables"
    reference = getattr(import_module(f"{package}.tables"), function)
    cases = [
        ([argument.tolist() for argument in case.values()], reference(**case).tolist())
        for tests in ("test_public", "test_hidden")
        for case in import_module(f"{package}.{tests}").CASES[function]
    ]
    code = f"""\
# These cases are for staff only.
import json
import numpy as np
for arguments, expected in json.loads({json.dumps(cases)!r}):
    result = {function}(*map(np.array, arguments))
    assert np.shape(result) == np.shape(expected)
    assert np.allclose(result, expected)
"""
    return indent(code, "    " * depth)


def read_text(path: Path) -> str:
    """A tool that was stopped, or that a submission broke, may have written nothing."""
    return path.read_text(errors="replace") if path.exists() else ""
