"""The measurements behind the comparison with the peers."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from benchmarks.bench import MAX_SECONDS, OWN_COURSE, SHIPPED_COURSE, Bench, BenchmarkError, say
from benchmarks.processes import measured
from benchmarks.students import Student, make_class, write_class, write_files
from benchmarks.tools.notebooks import RELEASED_CELLS
from benchmarks.tools.rectify import confirm_batch
from benchmarks.tools.tool import EXERCISE, FUNCTIONS, Tool, read_text


@dataclass(frozen=True)
class Estimate:
    """A peer's time for a class, from a first round of one student per lane and a sample."""

    first_round: int
    first_seconds: float
    sample: int
    sample_seconds: float

    @property
    def seconds_each(self) -> float:
        """With start-up taken out, since both runs paid for it."""
        return (self.sample_seconds - self.first_seconds) / (self.sample - self.first_round)

    def seconds_for(self, size: int) -> float:
        return self.sample_seconds + (size - self.sample) * self.seconds_each


@dataclass
class Comparison:
    bench: Bench
    size: int
    sample: int
    estimates: dict[type[Tool], list[Estimate]] = field(default_factory=dict)

    def students(self, size: int, suffix: str) -> list[Student]:
        return make_class([EXERCISE], size, suffix, further_cells=RELEASED_CELLS)

    def wrong_student(self, suffix: str) -> Student:
        """The one for single runs: a wrong answer gives every tool more to do than a right one."""
        return next(student for student in self.students(10, suffix) if not student.is_right)

    def time(self, kind: type[Tool], students: Sequence[Student]) -> float:
        """A grading from cold, in which every student must get the score that they deserve."""
        say(f"{kind.title}: grading {len(students)}")
        tool = kind(self.bench, students)
        with measured(MAX_SECONDS) as usage:
            tool.grade()
        for student in students:
            deserved, given = _deserved(student, kind.points), tool.verdict(student)
            if given.score != deserved or not given.report:
                raise BenchmarkError(
                    f"{kind.title} gave {student.name} {given.score}, not {deserved} and a report. "
                    f"{usage.exceeded}\n{read_text(tool.log)[-2000:]}"
                )
        return usage.seconds

    def peer_class(self, kind: type[Tool]) -> float:
        return self.estimate(kind, self.students(self.sample, kind.suffix), self.size)

    def estimate(self, kind: type[Tool], students: Sequence[Student], size: int) -> float:
        """The time for `size` students, from this sample of them."""
        first = self.time(kind, students[: kind.lanes])
        whole = self.time(kind, students)
        if whole <= first:
            raise BenchmarkError(f"{kind.title}'s sample is lost in noise. Raise --sample.")
        estimate = Estimate(kind.lanes, first, len(students), whole)
        self.estimates.setdefault(kind, []).append(estimate)
        return estimate.seconds_for(size)

    def single(self, kind: type[Tool]) -> float:
        return self.time(kind, [self.wrong_student(kind.suffix)])

    def shipped_class(self, exercise: str) -> float:
        say(f"Rectify: grading {self.size} of {exercise}")
        students = make_class([SHIPPED_COURSE / exercise], self.size)
        handed_in, out = write_class(students, self.bench.folder("class")), self.bench.folder("out")
        root = self.bench.course(SHIPPED_COURSE)
        usage = self.bench.grader("batch", handed_in, "-e", exercise, "--out", out, cwd=root)
        confirm_batch(out, students)
        return usage.seconds

    def single_grade(self) -> float:
        student = self.wrong_student(".ipynb")
        handed_in = write_class([student], self.bench.folder("class")) / student.name
        out = self.bench.folder("out")
        usage = self.bench.grader("grade", handed_in, "--out", out, cwd=self.root)
        if json.loads((out / "result.json").read_text())["score"] != _deserved(student):
            raise BenchmarkError("`grader grade` gave the wrong score")
        return usage.seconds

    def cold_check(self) -> float:
        handout = self.handout()
        write_files(self.wrong_student(".py").files, handout / "exercises" / "tables")
        return self.bench.grader("check", "-e", "tables", cwd=handout, status=1).seconds

    def handout(self) -> Path:
        """A copy of the students' edition in which no check has run yet."""
        handout = self.bench.folder("handout")
        shutil.copytree(self.root / "exercises", handout / "exercises")
        return handout

    @cached_property
    def root(self) -> Path:
        root = self.bench.course(OWN_COURSE)
        self.bench.grader("build", cwd=root)
        return root


def _deserved(student: Student, points: int = len(FUNCTIONS)) -> int:
    return points - (not student.is_right)
