"""Check that load changes no score, and that a long batch leaves nothing behind."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.bench import (
    CORES,
    MAX_SECONDS,
    OWN_COURSE,
    REPOSITORY,
    SHIPPED_COURSE,
    Bench,
    open_bench,
    say,
)
from benchmarks.markdown import duration, print_setting, print_table
from benchmarks.options import parser_with_rows
from benchmarks.processes import descendants
from benchmarks.students import make_class, write_class
from benchmarks.tools.rectify import confirm_batch
from benchmarks.tools.tool import EXERCISE

MAX_MB = 8192
# For the processes that end when they see their parent gone.
GRACE_SECONDS = 1
# It stops by itself, should the benchmark be killed.
HOG = f"import time\nwhile time.process_time() < {MAX_SECONDS}: pass"

# What was checked, what was found, and whether that passes.
Check = tuple[str, str, bool]


def check_under_load(bench: Bench, times: int) -> Iterator[Check]:
    """These examples have loops and crashes, whose scores are the likeliest to move."""
    root = bench.course(SHIPPED_COURSE)

    def results() -> dict[str, str]:
        out = bench.folder("out")
        bench.grader("batch", REPOSITORY / "examples" / "hard_cases", "--out", out, cwd=root)
        return {path.parent.name: _scores(path) for path in out.glob("students/*/result.json")}

    quiet, changed = results(), set[str]()
    with _busy_cores():
        for number in range(times):
            say(f"Grading under load, {number + 1} of {times}")
            changed |= {student for student, _ in results().items() ^ quiet.items()}
    title = f"scores that changed in {times} gradings of {len(quiet)} students, all cores busy"
    yield title, _listed(sorted(changed)), bool(quiet) and not changed


def check_leftovers(bench: Bench, size: int) -> Iterator[Check]:
    say(f"Grading {size:,} students")
    students = make_class([EXERCISE], size)
    handed_in, out = write_class(students, bench.folder("class")), bench.folder("out")
    root = bench.course(OWN_COURSE)
    usage = bench.grader("batch", handed_in, "--out", out, cwd=root, max_mb=MAX_MB)
    time.sleep(GRACE_SECONDS)
    processes = [" ".join(process.cmdline()) for process in descendants()]
    files = [path.name for path in (*bench.temporary.iterdir(), *out.rglob("*.tmp"))]
    confirm_batch(out, students)
    cost = f"{duration(usage.seconds)}, {usage.peak_mb:,.0f} MB"
    yield f"processes left after {size:,} students ({cost})", _listed(processes), not processes
    yield "temporary files left", _listed(files), not files
    yield _check_descriptors(usage.descriptors)


def _check_descriptors(counts: Sequence[int]) -> Check:
    """None can outlive its process, so a leak shows as growth during the run."""
    half = len(counts) // 2
    early, late = max(counts[:half]), median(counts[half:])
    found = f"at most {early} in the first half, typically {late:g} in the second"
    return "open descriptors in one process", found, late <= early


@contextmanager
def _busy_cores() -> Iterator[None]:
    hogs = [subprocess.Popen([sys.executable, "-c", HOG]) for _ in range(CORES)]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def _scores(path: Path) -> str:
    exercises = json.loads(path.read_bytes())["exercises"]
    return str([(test["outcome"], test["score"]) for part in exercises for test in part["tests"]])


def _listed(names: Sequence[str]) -> str:
    return f"{len(names)}: {', '.join(names[:5])}" if names else "none"


def main() -> None:
    parser = parser_with_rows(__doc__, ["load", "leftovers"])
    parser.add_argument("--times", type=int, default=20, help="gradings under load")
    parser.add_argument("--size", type=int, default=10_000, help="students in the long batch")
    options = parser.parse_args()
    checks: list[Check] = []
    with open_bench() as bench:
        if "load" in options.rows:
            checks += check_under_load(bench, options.times)
        if "leftovers" in options.rows:
            checks += check_leftovers(bench, options.size)
    rows = ([title, found, "yes" if passed else "**no**"] for title, found, passed in checks)
    print_table(["Check", "Found", "Passed"], rows)
    print_setting()
    sys.exit(not all(passed for _, _, passed in checks))


if __name__ == "__main__":
    main()
