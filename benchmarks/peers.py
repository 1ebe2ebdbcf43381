"""Time Rectify beside nbgrader, Otter, check50 and plain pytest."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median

from benchmarks import loop
from benchmarks.bench import open_bench
from benchmarks.comparison import Comparison
from benchmarks.markdown import duration, print_setting, print_table
from benchmarks.options import parser_with_rows
from benchmarks.tools.notebooks import KERNEL_LANES, Nbgrader, Otter
from benchmarks.tools.rectify import Rectify
from benchmarks.tools.scripts import Check50, Pytest
from benchmarks.tools.tool import Tool

# Versions of the student's work that the watch and the check cell see.
VERSIONS = 10


@dataclass(frozen=True)
class Row:
    peers: Sequence[type[Tool]]
    # How many times as fast as each peer we mean to be.
    target: float
    is_class: bool
    # Gives a title and our time, for one line of the table or more.
    ours: Callable[[Comparison], Iterator[tuple[str, float]]]


def own_class(suffix: str, noun: str, run: Comparison) -> Iterator[tuple[str, float]]:
    students = run.students(run.size, suffix)
    yield f"{run.size:,} {noun}", median(run.time(Rectify, students) for _ in range(run.repeats))


def shipped_class(exercise: str, run: Comparison) -> Iterator[tuple[str, float]]:
    times = [run.shipped_class(exercise) for _ in range(run.repeats)]
    yield f"{run.size:,} of `{exercise}`, with all its tests", median(times)


def single_grade(run: Comparison) -> Iterator[tuple[str, float]]:
    yield "one notebook, `grader grade`", run.single_grade()


def cold_check(run: Comparison) -> Iterator[tuple[str, float]]:
    yield "`grader check`, cold", run.cold_check()


def watch(run: Comparison) -> Iterator[tuple[str, float]]:
    times = loop.time_saves(run.bench, run.handout(), run.students(VERSIONS, ".py"))
    yield "`--watch`, from save to result", median(times)


def check_cell(run: Comparison) -> Iterator[tuple[str, float]]:
    versions = run.students(VERSIONS, ".ipynb")
    first, *later = loop.time_check_cells(run.bench, run.handout(), versions)
    yield "check cell, first run in a kernel", first
    yield "check cell, later runs", median(later)


ROWS = {
    "scripts": Row([Pytest, Check50], 25, True, partial(own_class, ".py", "`.py` submissions")),
    "notebooks": Row([Nbgrader, Otter], 100, True, partial(own_class, ".ipynb", "notebooks")),
    "conv_size": Row([Pytest], 15, True, partial(shipped_class, "conv_size")),
    "relu": Row([Pytest], 15, True, partial(shipped_class, "relu")),
    "grade": Row([Nbgrader, Otter], 6, False, single_grade),
    "check": Row([Pytest], 1 / 1.5, False, cold_check),
    "watch": Row([Pytest], 2, False, watch),
    "cell": Row([Pytest], 2, False, check_cell),
}


def measure(row: Row, run: Comparison) -> Iterator[list[str]]:
    for title, ours in row.ours(run):
        for peer in row.peers:
            theirs = run.peer_class(peer) if row.is_class else run.peer_single(peer)
            speed = theirs / ours
            ratios = [f"{it:.3g}×" for it in (speed, row.target)]
            met = "yes" if speed >= row.target else "**no**"
            yield [title, duration(ours), peer.title, duration(theirs), *ratios, met]


def print_samples(run: Comparison) -> None:
    print_table(
        ["Peer", "Processes", "One student each", f"{run.sample} students", "Each further student"],
        (
            [peer.title, str(peer.lanes)]
            + [duration(part) for part in (it.first_seconds, it.sample_seconds, it.seconds_each)]
            for peer, it in run.estimates.items()
        ),
    )


def main() -> None:
    parser = parser_with_rows(__doc__, ROWS)
    parser.add_argument("--size", type=int, default=1000, help="students in the class")
    parser.add_argument("--sample", type=int, default=10 * KERNEL_LANES, help="those a peer grades")
    parser.add_argument("--repeats", type=int, default=3, help="runs behind each median")
    options = parser.parse_args()
    if not KERNEL_LANES < options.sample <= options.size:
        parser.error(f"--sample must be above {KERNEL_LANES}, and at most --size")
    rows = [ROWS[it] for it in options.rows]
    peers = list(dict.fromkeys(peer.environment for row in rows for peer in row.peers))
    with open_bench(peers) as bench:
        run = Comparison(bench, options.size, options.sample, options.repeats)
        run.time(Rectify, [run.wrong_student(".py")])  # warms our caches, as is done for the peers
        lines: list[list[str]] = []
        for row in rows:
            with bench.going_on():
                lines += measure(row, run)
    print_table(["Work", "Rectify", "Peer", "Peer's time", "Speed", "Target", "Met"], lines)
    if run.estimates:
        print_samples(run)
    if not bench.failures:
        print("\nEvery tool gave every submission that it graded the expected score.")
    print_setting(peers)
    sys.exit(bench.exit_status())


if __name__ == "__main__":
    main()
