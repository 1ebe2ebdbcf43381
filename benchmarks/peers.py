"""Time Rectify beside nbgrader, Otter, check50 and plain pytest."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median

from benchmarks import labs, loop
from benchmarks.bench import open_bench
from benchmarks.comparison import Comparison
from benchmarks.lab import Lab
from benchmarks.markdown import duration, print_heading, print_row, print_setting, print_table
from benchmarks.options import parser_with_rows
from benchmarks.students import Student
from benchmarks.tools.labs import nbgrader_on, otter_on, rectify_on
from benchmarks.tools.notebooks import KERNEL_LANES, Nbgrader, Otter
from benchmarks.tools.rectify import Rectify
from benchmarks.tools.scripts import Check50, Pytest
from benchmarks.tools.tool import Tool

# Versions of the student's work that the watch and the check cell see.
VERSIONS = 10
LAB_STUDENTS = 200


@dataclass(frozen=True, eq=False)
class Row:
    peers: Sequence[type[Tool]]
    theirs: Callable[[Comparison, type[Tool]], float]
    # Gives a title and our time, for one line of the table or more.
    ours: Callable[[Comparison], Iterator[tuple[str, float]]]
    packages: Sequence[str] = ()


def own_class(suffix: str, noun: str, run: Comparison) -> Iterator[tuple[str, float]]:
    yield f"{run.size:,} {noun}", run.time(Rectify, run.students(run.size, suffix))


def shipped_class(exercise: str, run: Comparison) -> Iterator[tuple[str, float]]:
    yield f"{run.size:,} of `{exercise}`, with all its tests", run.shipped_class(exercise)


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


def lab_row(
    lab: Lab, peer: type[Tool], source: dict[str, str], make: Callable[[int], list[Student]]
) -> Row:
    """Both grade the same notebooks, which students made from the peer's handout."""

    def ours(run: Comparison) -> Iterator[tuple[str, float]]:
        size = min(run.size, LAB_STUDENTS)
        seconds = run.time(rectify_on(lab, peer, source), make(size))
        yield f"{size} of {lab.title}, imported", seconds

    def theirs(run: Comparison, kind: type[Tool]) -> float:
        if kind not in run.estimates:
            run.time(kind, make(1))  # matplotlib builds its list of fonts only once
        size = min(run.size, LAB_STUDENTS)
        return run.estimate(kind, make(min(run.sample, size)), size)

    return Row([peer], theirs, ours, lab.packages)


def lab_rows(name: str, lab: Lab) -> dict[str, Row]:
    return {
        f"{name}_nbgrader": lab_row(
            lab, nbgrader_on(lab), lab.nbgrader_course(), lab.nbgrader_class
        ),
        f"{name}_otter": lab_row(lab, otter_on(lab), lab.otter_master(), lab.otter_class),
    }


ROWS = {
    "scripts": Row(
        [Pytest, Check50], Comparison.peer_class, partial(own_class, ".py", "`.py` submissions")
    ),
    "notebooks": Row(
        [Nbgrader, Otter], Comparison.peer_class, partial(own_class, ".ipynb", "notebooks")
    ),
    **lab_rows("pandas", labs.PANDAS),
    **lab_rows("torch", labs.TORCH),
    "conv_size": Row([Pytest], Comparison.peer_class, partial(shipped_class, "conv_size")),
    "relu": Row([Pytest], Comparison.peer_class, partial(shipped_class, "relu")),
    "grade": Row([Nbgrader, Otter], Comparison.single, single_grade),
    "check": Row([Pytest], Comparison.single, cold_check),
    "watch": Row([Pytest], Comparison.single, watch),
    "cell": Row([Pytest], Comparison.single, check_cell),
}


# Our time and the peer's in each round, by a line's title and its peer.
Pairs = dict[tuple[Row, str, type[Tool]], list[tuple[float, float]]]


def measure(row: Row, run: Comparison, pairs: Pairs) -> None:
    """One straight after the other, since a shared machine's speed drifts within minutes."""
    ours = list(row.ours(run))
    for peer in row.peers:
        theirs = row.theirs(run, peer)
        for title, seconds in ours:
            pairs.setdefault((row, title, peer), []).append((seconds, theirs))


def lines_of(pairs: Pairs) -> Iterator[list[str]]:
    for (_, title, peer), rounds in pairs.items():
        ours, theirs = (duration(median(times)) for times in zip(*rounds, strict=True))
        speeds = [their / our for our, their in rounds]
        speed, spread = f"{median(speeds):.3g}×", f"{min(speeds):.3g} to {max(speeds):.3g}"
        yield [title, ours, peer.title, theirs, speed, spread]


def print_samples(run: Comparison) -> None:
    print_heading(
        "Peer", "Processes", "One student each", f"{run.sample} students", "Each further student"
    )
    for peer, rounds in run.estimates.items():
        parts = (
            (estimate.first_seconds, estimate.sample_seconds, estimate.seconds_each)
            for estimate in rounds
        )
        medians = (duration(median(times)) for times in zip(*parts, strict=True))
        print_row(peer.title, str(peer.lanes), *medians)


def main() -> None:
    parser = parser_with_rows(__doc__, ROWS)
    parser.add_argument("--size", type=int, default=1000, help="students in the class")
    parser.add_argument("--sample", type=int, default=10 * KERNEL_LANES, help="those a peer grades")
    parser.add_argument("--repeats", type=int, default=5, help="rounds of every row")
    options = parser.parse_args()
    if not KERNEL_LANES < options.sample <= options.size:
        parser.error(f"--sample must be above {KERNEL_LANES}, and at most --size")
    rows = [ROWS[name] for name in options.rows]
    peers = list(dict.fromkeys(peer.environment for row in rows for peer in row.peers))
    pairs: Pairs = {}
    with open_bench(peers, [package for row in rows for package in row.packages]) as bench:
        run = Comparison(bench, options.size, options.sample)
        for tool in (Rectify, Pytest, Check50, Nbgrader, Otter):
            if tool is Rectify or tool.environment in peers:
                run.single(tool)  # warms its caches
        for row in rows * options.repeats:
            with bench.going_on():
                measure(row, run, pairs)
    titles = ["Work", "Rectify", "Peer", "Peer's time", "Speed", "Range"]
    print_table(titles, lines_of(pairs))
    if run.estimates:
        print_samples(run)
    if not bench.failures:
        print("\nEvery tool gave every submission that it graded the expected score.")
    print_setting(peers)
    sys.exit(bench.exit_status())


if __name__ == "__main__":
    main()
