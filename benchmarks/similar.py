"""How many planted copies `grader similar` finds, beside copydetect, and how long it takes.

The programs are real ones from the data set of Refactory, which is not in this repository.
"""

import ast
import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import mean

from benchmarks import disguises
from benchmarks.bench import Bench, BenchmarkError, open_bench, say
from benchmarks.markdown import duration, print_heading, print_row, print_setting
from benchmarks.options import parser_with_rows
from grader.batch.output import OutputFolder
from grader.similar.ranking import Comparison
from grader.similar.work import ClassWork, read_work

CLASS, COPIES, TOP = 100, 10, 30
DISGUISES = {
    "plain": disguises.PLAIN,
    "thorough": disguises.THOROUGH,
    "restructured": disguises.RESTRUCTURED,
    "no rule": disguises.NO_RULE,
}
EXERCISE = "task"

Scores = dict[tuple[str, str], float]

# It prints both similarities of every pair, with copydetect's default settings.
_COPYDETECT = """
import functools, itertools, json, sys
from copydetect import CodeFingerprint, compare_files

@functools.cache
def read(student):
    return CodeFingerprint(f"class/{student}/task.py", 25, 1)

@functools.cache
def compare(a, b):
    return compare_files(read(a), read(b))[1]

found = [
    [(a, b, *compare(a, b)) for a, b in itertools.combinations(sorted(students), 2)]
    for students in json.load(open("classes.json"))
]
json.dump(found, open("copydetect.json", "w"))
"""
_TEST = """
def cases_of_{name}(rng, size):
    cases = [{cases}]
    return dict(zip({parameters}, cases[rng.integers(len(cases))]))


def test_{name}(student):
    student.{name}.agrees(on=cases_of_{name})
"""


@dataclass(frozen=True)
class Task:
    given: str
    reference: str
    cases: list[list[str]]
    right: list[str]
    wrong: list[str]

    @property
    def functions(self) -> dict[str, list[str]]:
        nodes = (
            node for node in ast.parse(self.reference).body if isinstance(node, ast.FunctionDef)
        )
        return {node.name: [argument.arg for argument in node.args.args] for node in nodes}


@dataclass(frozen=True)
class Trial:
    disguise: str
    students: list[str]
    planted: set[tuple[str, str]]

    def found(self, scores: Scores) -> int:
        """How many of the planted pairs are at the top. Chance breaks ties."""
        pairs = sorted(scores)
        Random(0).shuffle(pairs)
        return len(self.planted.intersection(sorted(pairs, key=scores.__getitem__)[-TOP:]))


def main() -> str | None:
    parser = parser_with_rows(__doc__, ["copies", "time"])
    parser.add_argument("--programs", type=Path, required=True, help="the path of programs.json")
    parser.add_argument("--seeds", type=int, default=10, help="classes for each task and disguise")
    parser.add_argument("--size", type=int, default=1000, help="students in the timed class")
    options = parser.parse_args()
    tasks = {name: Task(**task) for name, task in json.loads(options.programs.read_bytes()).items()}
    with open_bench(["copydetect"]) as bench:
        if "copies" in options.rows:
            print_heading("Task", "Disguises", "Rectify", "9 or more", "copydetect", "Twins")
            for name, task in tasks.items():
                _count_copies(bench, name, task, options.seeds)
        if "time" in options.rows:
            _time(bench, list(tasks.values()), options.size)
        print_setting(["copydetect"])
        return bench.exit_status()


def _count_copies(bench: Bench, name: str, task: Task, seeds: int) -> None:
    root = _course(bench, task)
    trials = _plant(root, task, seeds)
    say(f"Grading the programs for {name}")
    _grade(bench, root)
    everyone = read_work(OutputFolder(root / "out"))[EXERCISE]
    ours = [trial.found(_our_scores(everyone, trial)) for trial in trials]
    theirs = _found_by_copydetect(bench, root, trials)
    for disguise in DISGUISES:
        chosen = [index for index, trial in enumerate(trials) if trial.disguise == disguise]
        print_row(
            name,
            disguise,
            f"{mean(ours[index] for index in chosen):.1f}",
            f"{sum(ours[index] >= COPIES - 1 for index in chosen)} of {seeds}",
            f"{max(mean(found[index] for index in chosen) for found in theirs):.1f}",
            f"{mean(_twins(everyone, trials[index]) for index in chosen):.1f}",
        )


def _plant(root: Path, task: Task, seeds: int) -> list[Trial]:
    """Write all the programs and copies as one class, so that each is graded only once."""
    programs = {f"real{number}": text for number, text in enumerate(task.right + task.wrong)}
    real, trials = list(programs), []
    for seed in range(seeds):
        rng = Random(seed)
        students = rng.sample(real, CLASS)
        for disguise, steps in DISGUISES.items():
            copies = {f"copy{len(programs) + n}": students[n] for n in range(COPIES)}
            for copy, original in copies.items():
                programs[copy] = disguises.disguised(
                    programs[original], steps, {*task.functions}, rng
                )
            trials.append(Trial(disguise, [*students, *copies], set(copies.items())))
    for student, text in programs.items():
        _hand_in(root, student, text)
    return trials


def _our_scores(everyone: ClassWork, trial: Trial) -> Scores:
    works = [work for work in everyone.works if work.students[0] in trial.students]
    pairs = Comparison(EXERCISE, ClassWork(everyone.handed_out, works)).pairs()
    return {(pair.student_a, pair.student_b): pair.score for pair in pairs}


def _twins(everyone: ClassWork, trial: Trial) -> int:
    """How many of the originals a real classmate also wrote, but for names and idle statements."""
    spellings = {
        work.students[0]: work.code.features(everyone.handed_out).spelling
        for work in everyone.works
        if work.students[0] in trial.students[:CLASS]
    }
    found = list(spellings.values())
    return sum(found.count(spellings.get(original)) > 1 for _, original in trial.planted)


def _found_by_copydetect(bench: Bench, root: Path, trials: list[Trial]) -> list[list[int]]:
    """It gives a similarity for each side of a pair, so try three ways to rank by them."""
    (root / "classes.json").write_text(json.dumps([trial.students for trial in trials]))
    if bench.run("copydetect", "python", "-c", _COPYDETECT, cwd=root, log=root / "log.txt"):
        raise BenchmarkError((root / "log.txt").read_text())
    compared = json.loads((root / "copydetect.json").read_bytes())
    return [
        [
            trial.found({(a, b): combine(sides) for a, b, *sides in pairs})
            for trial, pairs in zip(trials, compared, strict=True)
        ]
        for combine in (min, max, sum)
    ]


def _time(bench: Bench, tasks: list[Task], size: int) -> None:
    """Each student hands in one file, with a right program for every task."""
    whole = Task(
        "\n".join(task.given for task in tasks),
        "\n".join(task.reference for task in tasks),
        [case for task in tasks for case in task.cases],
        right=[],
        wrong=[],
    )
    root, rng = _course(bench, whole), Random(0)
    texts = ["\n".join(rng.choice(task.right) for task in tasks) for _ in range(4 * size)]
    half = size // 2
    print_heading("Class", "`grader similar`", "Rows")
    for label, programs in {
        f"{4 * size:,} students": texts,
        f"{size:,} students": texts[:size],
        f"{size:,} students, half of them identical": texts[:half] + texts[:1] * (size - half),
    }.items():
        say(f"Grading {label}")
        shutil.rmtree(root / "class", ignore_errors=True)
        for number, text in enumerate(programs):
            _hand_in(root, f"student{number}", text)
        _grade(bench, root)
        usage = bench.grader("similar", "out", cwd=root)
        rows = (root / "out" / "staff" / "similar.csv").read_text().count("\n") - 1
        print_row(label, duration(usage.seconds), f"{rows:,}")


def _course(bench: Bench, task: Task) -> Path:
    root = bench.folder("similar")
    folder = root / "solutions" / EXERCISE
    folder.mkdir(parents=True)
    settings = f'title = "Copies"\nseed = "a-seed-for-copies"\nexercises = ["{EXERCISE}"]\n'
    (folder.parent / "course.toml").write_text(f"{settings}[limits]\nseconds = 0.2\n")
    given = "".join(f"# given\n{ast.unparse(node)}\n" for node in ast.parse(task.given).body)
    (folder / f"{EXERCISE}.py").write_text(given + task.reference)
    tests = [task.given]
    for name, parameters in task.functions.items():
        calls = (call for call, _ in task.cases if call.startswith(f"{name}("))
        cases = ", ".join(f"[{call[len(name) + 1 : -1]}]" for call in calls)
        tests.append(_TEST.format(name=name, cases=cases, parameters=parameters))
    (folder / "test_public.py").write_text("\n".join(tests))
    call, value = task.cases[0]
    (folder / "test_hidden.py").write_text(
        f"{task.given}\ndef test_one_case(student):\n    assert student.{call} == {value}\n"
    )
    return root


def _hand_in(root: Path, student: str, text: str) -> None:
    (root / "class" / student).mkdir(parents=True)
    (root / "class" / student / f"{EXERCISE}.py").write_text(text)


def _grade(bench: Bench, root: Path) -> None:
    bench.grader("batch", "class", "--course", "solutions", "--out", "out", cwd=root)


if __name__ == "__main__":
    sys.exit(main())
