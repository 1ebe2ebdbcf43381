"""Pass each limit under a cap on time and memory, and see that the answer is the stated one."""

import sys
from pathlib import Path

from benchmarks.bench import OWN_COURSE, Bench, BenchmarkError, open_bench
from benchmarks.excesses import EXCESSES, RIGHT, Excess
from benchmarks.markdown import duration, peak_memory, print_heading, print_row, print_setting
from benchmarks.options import parser_with_rows
from benchmarks.processes import measured
from benchmarks.students import write_files
from benchmarks.tools.rectify import read_grades
from grader.errors import UsageError

MAX_SECONDS, MAX_MB = 60, 2048


def attempt(bench: Bench, excess: Excess) -> None:
    root = bench.course(OWN_COURSE)
    write_files({"class/other/tables.py": RIGHT}, root)  # a lone folder could be the class itself
    excess.make(root)
    log = root / "log.txt"
    with measured(MAX_SECONDS, MAX_MB) as usage:
        status = bench.run("rectify", "grader", "batch", *excess.options, cwd=root, log=log)
    fault = usage.exceeded or _fault(excess, status, log, root / "results")
    outcome = "refused" if excess.score is None else f"{excess.score} of 3"
    memory = peak_memory(usage.peak_mb)
    print_row(excess.title, f"**{fault}**" if fault else outcome, duration(usage.seconds), memory)
    if fault:
        raise BenchmarkError(f"{excess.title}: {fault}\n{log.read_text()[-1000:]}")


def _fault(excess: Excess, status: int, log: Path, out: Path) -> str:
    if status != (UsageError.exit_status if excess.score is None else 0):
        return f"exit status {status}"
    if excess.score is not None and (score := read_grades(out)["s"]["score"]) != str(excess.score):
        return f"a score of {score}"
    written = (path.read_text() for path in (log, *out.glob("**/*.html")))
    return "" if any(excess.said in text for text in written) else f"nothing says “{excess.said}”"


def main() -> None:
    options = parser_with_rows(__doc__, EXCESSES).parse_args()
    with open_bench() as bench:
        print_heading("Input", "Result", "Time", "Peak memory")
        for row in options.rows:
            with bench.going_on():
                attempt(bench, EXCESSES[row])
    print_setting()
    sys.exit(bench.exit_status())


if __name__ == "__main__":
    main()
