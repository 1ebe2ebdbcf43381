"""Time Rectify beside its release 0.1.0, beside plain numpy, and on a real class beside pytest."""

import json
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import inputs
from benchmarks.bench import CORES, MAX_SECONDS, Bench, BenchmarkError, Word, open_bench, say
from benchmarks.markdown import duration, print_setting, print_table
from benchmarks.options import parser_with_rows
from benchmarks.processes import measured
from benchmarks.repairs import write_task
from benchmarks.students import Student, make_class, write_class, write_files
from benchmarks.tools.rectify import confirm_batch

RELEASE = "e0d5880"
PYTEST_SAMPLE = 40
PYTEST_SECONDS = 3  # for a program that never ends

MAPS = {
    "course.toml": 'title = "Maps"\nseed = "maps"\nexercises = ["maps"]\n',
    "maps/maps.py": '"""# Maps"""\nimport numpy as np\n'
    "def leaky(x): return np.where(x > 0, x, x / 10)\n",
    "maps/test_public.py": "def test_small(student): assert student.leaky(2) == 2\n",
    "maps/test_hidden.py": "def maps(rng, size): return {'x': rng.normal(size=(224, 224, 64))}\n"
    "def test_large(student): student.leaky.agrees(on=maps, cases=2)\n",
}
# It rounds otherwise than the reference, so that no result is recognised by its bytes.
LEAKY = "import numpy as np\ndef leaky(x): return np.maximum(x, x * 0.1)\n"
MAPS_IN_ONE_PROCESS = f"""{LEAKY}
import sys
maps = np.random.default_rng(0).normal(size=(2, 224, 224, 64))
expected = np.where(maps > 0, maps, maps / 10)
for student in range(int(sys.argv[1])):
    for x, right in zip(maps, expected):
        np.testing.assert_allclose(leaky(x), right)
"""

# The work, the baseline's name, our time and the baseline's.
Line = tuple[str, str, float, float]


@dataclass(frozen=True)
class Run:
    bench: Bench
    scale: float
    tasks: dict[str, Any]

    def size(self, full: int) -> int:
        return max(2, round(full * self.scale))

    def time(self, environment: str, *command: Word, cwd: Path) -> float:
        say(f"{environment}: {command[0]} {str(command[1])[:20]}")
        log = self.bench.folder("log") / "output.txt"
        with measured(MAX_SECONDS) as usage:
            status = self.bench.run(environment, *command, cwd=cwd, log=log)
        if status:
            raise BenchmarkError(f"{environment}: {usage.exceeded}\n{log.read_text()[-2000:]}")
        return usage.seconds

    def batch(self, environment: str, students: list[Student], root: Path) -> float:
        handed_in, out = write_class(students, self.bench.folder("class")), self.bench.folder("out")
        seconds = self.time(environment, "grader", "batch", handed_in, "--out", out, cwd=root)
        confirm_batch(out, students)
        return seconds


def twelve_exercises(run: Run) -> Iterator[Line]:
    """Both grade the course as that release shipped it."""
    root = run.bench.course(run.bench.install_commit(RELEASE) / "solutions")
    exercises = sorted(path.parent for path in root.glob("solutions/*/test_hidden.py"))
    students = make_class(exercises, run.size(100))
    ours, theirs = (run.batch(version, students, root) for version in ("rectify", RELEASE))
    yield f"{len(students)} students, {len(exercises)} exercises", RELEASE, ours, theirs


def one_change(run: Run) -> Iterator[Line]:
    run.bench.install_commit(RELEASE)
    count, times = run.size(100), []
    for version in ("rectify", RELEASE):
        root = run.bench.folder("course")
        first, *_ = inputs.many_exercises(root, count)
        run.time(version, "grader", "build", cwd=root)
        if version != RELEASE:  # it remembers nothing
            run.time(version, "grader", "verify", cwd=root)
        for number, command in enumerate([["verify"], ["release", root / "handout"]]):
            with (first / "test_hidden.py").open("a") as tests:
                tests.write(f"\nCHANGE = {number}\n")
            times.append(run.time(version, "grader", *command, cwd=root))
    for name, ours, theirs in zip(("verify", "release"), times[:2], times[2:], strict=True):
        yield f"`{name}` of {count} exercises, one changed", RELEASE, ours, theirs


def feature_maps(run: Run) -> Iterator[Line]:
    root = write_files(MAPS, run.bench.folder("course") / "solutions").parent
    students = [Student(f"s{n}", True, {"maps.py": LEAKY}) for n in range(run.size(100))]
    ours = run.batch("rectify", students, root)
    theirs = run.time("rectify", "python", "-c", MAPS_IN_ONE_PROCESS, str(len(students)), cwd=root)
    yield f"{len(students)} students, two 224 × 224 × 64 maps each", "one process", ours, theirs


def real_class(run: Run) -> Iterator[Line]:
    """The task with the most programs, right and wrong, with no mistakes declared."""
    if not run.tasks:
        say("The real class needs --programs.")
        return
    name, task = max(run.tasks.items(), key=lambda pair: len(pair[1]["right"] + pair[1]["wrong"]))
    programs = [(label == "right", text) for label in ("right", "wrong") for text in task[label]]
    students = [
        Student(f"s{number:04}", is_right, {f"{name}.py": f"{task['given']}\n{text}"})
        for number, (is_right, text) in enumerate(programs)
    ]
    theirs = _pytest_time(run.bench, name, task, students)
    for finds_repairs in ("true", "false"):
        course = run.bench.folder("course") / "solutions"
        settings = f'title = "Real"\nseed = "real"\nexercises = ["{name}"]\n'
        write_files({"course.toml": f"{settings}find_repairs = {finds_repairs}\n"}, course)
        write_task(course, name, task, "agrees")
        title = f"{len(students)} real programs, {len(task['wrong'])} wrong"
        ours = run.batch("rectify", students, course.parent)
        yield f"{title}, `find_repairs = {finds_repairs}`", "pytest", ours, theirs


def _pytest_time(bench: Bench, name: str, task: dict[str, Any], students: list[Student]) -> float:
    """For the class, from an evenly spaced sample with a process each."""
    sample = students[:: max(1, len(students) // PYTEST_SAMPLE)]
    asserts = "".join(f"    assert {call} == {value}\n" for call, value in task["cases"])
    tests = f"import signal\nsignal.alarm({PYTEST_SECONDS})\nfrom {name} import *\n"
    folders = [
        write_files(student.files | {"test_it.py": f"{tests}def test():\n{asserts}"}, folder)
        for student in sample
        for folder in [bench.folder("pytest")]
    ]

    def passes(folder: Path) -> bool:
        options = ["-q", "--tb=short", "-p", "no:cacheprovider"]
        return not bench.run("pytest", "pytest", *options, cwd=folder, log=folder / "log.txt")

    with measured(MAX_SECONDS) as usage, ThreadPoolExecutor(CORES) as pool:
        verdicts = list(pool.map(passes, folders))
    if verdicts != [student.is_right for student in sample]:
        raise BenchmarkError("pytest does not agree with the programs' labels")
    return usage.seconds * len(students) / len(sample)


ROWS: dict[str, Callable[[Run], Iterator[Line]]] = {
    "course": twelve_exercises,
    "change": one_change,
    "maps": feature_maps,
    "real": real_class,
}


def main() -> None:
    parser = parser_with_rows(__doc__, ROWS)
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--repeats", type=int, default=1, help="rounds of every row")
    parser.add_argument("--programs", type=Path, help="as for benchmarks.repairs")
    options = parser.parse_args()
    tasks = json.loads(options.programs.read_text()) if options.programs else {}
    rounds: dict[tuple[str, str], list[tuple[float, float]]] = {}
    with open_bench(["pytest"]) as bench:
        for row in options.rows * options.repeats:
            with bench.going_on():
                for work, baseline, ours, theirs in ROWS[row](Run(bench, options.scale, tasks)):
                    rounds.setdefault((work, baseline), []).append((ours, theirs))
    lines = []
    for (work, baseline), pairs in rounds.items():
        ours_median, theirs_median = (duration(median(times)) for times in zip(*pairs, strict=True))
        speed = median(theirs / ours for ours, theirs in pairs)
        lines.append([work, ours_median, baseline, theirs_median, f"{speed:.3g}×"])
    print_table(["Work", "Rectify", "Baseline", "Its time", "Speed"], lines)
    print_setting(["pytest"])
    sys.exit(bench.exit_status())


if __name__ == "__main__":
    main()
