"""Time one class under each way to confine guests. It needs root, on a kernel with Landlock."""

import argparse
import os
import subprocess
import sys
from statistics import median
from typing import NamedTuple

from benchmarks.bench import MAX_SECONDS, OWN_COURSE, Bench, open_bench, program, say
from benchmarks.markdown import duration, print_setting, print_table
from benchmarks.processes import measured
from benchmarks.students import Student, make_class, write_class
from benchmarks.tools.rectify import confirm_batch
from benchmarks.tools.tool import EXERCISE
from tests.sandbox.machines import HAS_LANDLOCK, IS_ROOT, on

MACHINES = {
    "container": "Landlock",
    "no-landlock": "users and a view",
    "old-kernel": "users and a view, the supervisor on ptrace",
}


class Times(NamedTuple):
    wall: float
    processor: float


def time_batch(bench: Bench, machine: str, students: list[Student]) -> Times:
    say(f"{MACHINES[machine]}: grading {len(students)}")
    root = bench.course(OWN_COURSE)
    write_class(students, root / "class")
    command = on(machine, program("rectify", "grader"), "batch", "class", "--out", "out")
    variables = bench.variables("rectify") | {"GRADER_CACHE": str(bench.scratch / "cache")}
    before = os.times()
    with measured(MAX_SECONDS) as usage:
        subprocess.run(command, cwd=root, env=variables, stdout=subprocess.DEVNULL, check=True)
    confirm_batch(root / "out", students)
    return Times(usage.seconds, sum(os.times()[2:4]) - sum(before[2:4]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1000, help="students in the class")
    parser.add_argument("--repeats", type=int, default=3, help="rounds of every row")
    options = parser.parse_args()
    if not (IS_ROOT and HAS_LANDLOCK):
        parser.error("run this as root, on a kernel with Landlock")
    students = make_class([EXERCISE], options.size)
    with open_bench() as bench:
        making, again = (time_batch(bench, "no-landlock", students[:1]).wall for _ in range(2))
        rounds = [
            {machine: time_batch(bench, machine, students) for machine in MACHINES}
            for _ in range(options.repeats)
        ]
        rows = []
        for machine, title in MACHINES.items():
            medians = map(median, zip(*(times[machine] for times in rounds), strict=True))
            speed = median(times["container"].wall / times[machine].wall for times in rounds)
            rows.append([title, *map(duration, medians), f"{speed:.0%}"])
        titles = ["Confined by", f"{options.size:,} submissions", "Processor time", "Speed"]
        print_table(titles, rows)
        print(f"\nOne submission takes {duration(making)} with a new view, then {duration(again)}.")
        print_setting()
    sys.exit(bench.exit_status())


if __name__ == "__main__":
    main()
