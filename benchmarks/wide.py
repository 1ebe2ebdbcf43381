"""Time every command on small and large inputs, with the peak memory of its process tree."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks import inputs, labs
from benchmarks.bench import (
    CORES,
    MAX_SECONDS,
    OWN_COURSE,
    SHIPPED_COURSE,
    Bench,
    BenchmarkError,
    Word,
    open_bench,
    program,
)
from benchmarks.markdown import duration, peak_memory, print_heading, print_row, print_setting
from benchmarks.options import parser_with_rows
from benchmarks.processes import end_descendants, measured
from benchmarks.students import Student, make_class, write_class, write_files
from benchmarks.tools.rectify import confirm_batch
from benchmarks.tools.tool import EXERCISE

MAX_MB = 8192
CLUSTER_START_SECONDS = 60


@dataclass(frozen=True)
class Survey:
    bench: Bench
    scale: float

    def size(self, full: int) -> int:
        return max(2, round(full * self.scale))

    def command(self, title: str, *words: Word, cwd: Path, status: int = 0, each: int = 0) -> None:
        usage = self.bench.grader(*words, cwd=cwd, status=status, max_mb=MAX_MB)
        share = f"{usage.seconds / each * 1000:,.1f} ms" if each else ""
        memory = peak_memory(usage.peak_mb)
        print_row(f"`{words[0]}`", title, duration(usage.seconds), share, memory)

    def batch(
        self,
        title: str,
        students: Sequence[Student],
        *options: Word,
        root: Path | None = None,
        again: bool = False,
    ) -> None:
        root = root or self.bench.course(OWN_COURSE)
        handed_in, out = write_class(students, self.bench.folder("class")), self.bench.folder("out")
        words = ["batch", handed_in, "--out", out, *options]
        for label in [f"{len(students):,} {title}", "the same again, unchanged"][: 1 + again]:
            self.command(label, *words, cwd=root, each=len(students))
            confirm_batch(out, students)

    def course(self, title: str, root: Path, exercises: Sequence[Path]) -> None:
        """The author's commands, then a student's, with a mistake in every exercise."""
        handout, work = self.bench.folder("handout"), self.bench.folder("work")
        self.command(title, "build", cwd=root)
        self.command(title, "verify", cwd=root)
        self.command(title, "release", handout, cwd=root)
        self.command(title, "export", "gradescope", root / "autograder.zip", cwd=root)
        self.command(f"{title}, untouched", "check", cwd=handout, status=1)
        (student,) = make_class(exercises, 1, wrong_in_ten=10)
        for name, text in student.files.items():
            write_files({name: text}, handout / "exercises" / Path(name).stem)
        title += ", each wrong"
        self.command(title, "check", cwd=handout, status=1)
        self.command(title, "hint", cwd=handout)
        self.command(title, "submit", cwd=handout)
        self.command(title, "ci", cwd=handout, status=1)
        self.command(title, "grade", write_files(student.files, work), cwd=root)


def small(survey: Survey) -> None:
    root = survey.bench.scratch / "new-course"
    survey.command("a new course", "init", root, cwd=survey.bench.scratch)
    survey.command("a new exercise", "new", "second", cwd=root)
    survey.course("one exercise", survey.bench.course(OWN_COURSE), [EXERCISE])
    survey.batch("students", make_class([EXERCISE], survey.size(20)))


def thousand(survey: Survey) -> None:
    survey.batch("students", make_class([EXERCISE], survey.size(1000)), again=True)


def whole_course(survey: Survey) -> None:
    root = survey.bench.course(SHIPPED_COURSE)
    # Students are made from scripts, so the notebook lab is left out.
    exercises = sorted(
        path for path in SHIPPED_COURSE.iterdir() if (path / f"{path.name}.py").exists()
    )
    settings = {
        "title": "Shipped",
        "seed": "shipped",
        "exercises": [path.name for path in exercises],
    }
    toml = "".join(f"{key} = {value!r}\n" for key, value in settings.items())
    write_files({"course.toml": toml}, root / "solutions")
    shutil.rmtree(root / "solutions" / "edge_lab")
    (root / "solutions" / "rubrics.toml").unlink()
    title = f"the shipped {len(exercises)} exercises"
    survey.course(title, root, exercises)
    survey.batch(f"students, {title}", make_class(exercises, survey.size(50)), root=root)


def all_wrong(survey: Survey) -> None:
    survey.batch("students, all wrong", make_class([EXERCISE], survey.size(1000), wrong_in_ten=10))


def images(survey: Survey) -> None:
    students = make_class([EXERCISE], survey.size(100), ".ipynb")
    title = "notebooks with matplotlib and 3 MB of saved images"
    survey.batch(title, [inputs.with_plots(student) for student in students])


def endless_loops(survey: Survey) -> None:
    students = make_class([EXERCISE], survey.size(1000))
    students[::200] = map(inputs.with_endless_loop, students[::200])
    survey.batch(f"students, {len(students[::200])} with an endless loop", students)


def large_arrays(survey: Survey) -> None:
    root = survey.bench.course(OWN_COURSE)
    inputs.add_large_arrays(root)
    students = make_class([EXERCISE], survey.size(40))
    survey.batch("students, each with four more arrays of 2 MB", students, root=root)


def ten_thousand(survey: Survey) -> None:
    survey.batch("students", make_class([EXERCISE], survey.size(10_000)))


def hundred_exercises(survey: Survey) -> None:
    root = survey.bench.folder("course")
    exercises = inputs.many_exercises(root, survey.size(100))
    title = f"{len(exercises)} exercises"
    survey.course(title, root, exercises)
    survey.batch(f"students, {title}", make_class(exercises, survey.size(10)), root=root)


def importing(survey: Survey) -> None:
    for count in (1, survey.size(10)):
        old = survey.bench.folder("nbgrader")
        for number in range(count):
            write_files(replace(labs.PANDAS, name=f"lab{number}").nbgrader_course(), old)
        title = f"nbgrader's version of the pandas lab, {count} of them"
        survey.command(title, "import", old, survey.bench.folder("course"), cwd=old)


def annotate(survey: Survey) -> None:
    students = make_class([EXERCISE], survey.size(200), ".ipynb")
    survey.batch("notebooks", students)
    survey.batch("notebooks, with `--annotate`", students, "--annotate")


def dask(survey: Survey) -> None:
    students = make_class([EXERCISE], survey.size(1000))
    with _cluster(survey.bench) as address:
        survey.batch("students, on Dask on this machine", students, "--scheduler", address)


@contextmanager
def _cluster(bench: Bench) -> Iterator[str]:
    """A scheduler and one worker on the loopback address, both up before the timing starts."""
    script = (
        "import sys, time, distributed\n"
        "cluster = distributed.LocalCluster(n_workers=1, threads_per_worker=int(sys.argv[1]),\n"
        "    host='127.0.0.1', dashboard_address=None)\n"
        "print(cluster.scheduler_address, flush=True)\n"
        "time.sleep(int(sys.argv[2]))\n"
    )
    with subprocess.Popen(
        [program("rectify", "python"), "-c", script, str(CORES), str(MAX_SECONDS)],
        cwd=bench.folder("cluster"),
        env=bench.variables("rectify"),
        stdout=subprocess.PIPE,
        text=True,
    ) as cluster:
        try:
            assert cluster.stdout is not None
            with measured(CLUSTER_START_SECONDS):
                address = cluster.stdout.readline().strip()
            if not address:
                raise BenchmarkError("The Dask cluster did not start")
            yield address
        finally:
            end_descendants()


ROWS: dict[str, Callable[[Survey], None]] = {
    "small": small,
    "thousand": thousand,
    "dask": dask,
    "wrong": all_wrong,
    "loops": endless_loops,
    "images": images,
    "arrays": large_arrays,
    "annotate": annotate,
    "import": importing,
    "course": whole_course,
    "exercises": hundred_exercises,
    "students": ten_thousand,
}


def main() -> None:
    parser = parser_with_rows(__doc__, ROWS)
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    options = parser.parse_args()
    with open_bench() as bench:
        print_heading("Command", "Input", "Time", "Per student", "Peak memory")
        for row in options.rows:
            with bench.going_on():
                ROWS[row](Survey(bench, options.scale))
    print_setting()
    sys.exit(bench.exit_status())


if __name__ == "__main__":
    main()
