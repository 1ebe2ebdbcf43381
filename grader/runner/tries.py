"""Run an exercise's tests on a student's program: first a short form of it, then all of it."""

from collections.abc import Collection
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from grader.runner.checks.plots import WrongPlot
from grader.runner.context import Section
from grader.runner.exercise_runner import ExerciseRunner
from grader.runner.outcomes import TestRun
from grader.runner.student_process import StudentProcess
from grader.runner.whole_program import PROGRAM, is_given
from grader.sandbox.protocol import Raised
from grader.submission.finder import SubmissionFiles
from grader.submission.program import Extent, Program, Sources
from grader.submission.statement import Broken, Parsed, Statement

_MISSING_FILE = ("FileNotFoundError", "OSError", "ModuleNotFoundError", "ImportError")


class Try(Struct, frozen=True):
    """All tests of an exercise, run on one program."""

    sources: Sources
    extent: Extent
    process: StudentProcess
    runs: list[TestRun]
    score: float

    @property
    def passed(self) -> bool:
        return all(run.outcome == "passed" for run in self.runs)

    @property
    def public_passes(self) -> int:
        return sum(run.outcome == "passed" for run in self.runs if not run.test.hidden)

    @property
    def raised(self) -> list[Raised]:
        faults = (fault for fault in self.process.load_faults.values() if isinstance(fault, Raised))
        return [*faults, *self.process.raised.values()]

    @property
    def rank(self) -> tuple[bool, float, int, bool]:
        """Higher is better."""
        is_scored = all(run.test.fault or run.outcome != "grader_error" for run in self.runs)
        has_loaded = not self.process.loader.has_given_up
        return is_scored, self.score, self.public_passes, has_loaded


def tries_of(runner: ExerciseRunner, submitted: SubmissionFiles, sources: Sources) -> list[Try]:
    """Run the short program and, if it fails, the whole one. The best try comes first.

    In a tie the whole program wins, since its errors are those that the student sees.
    """
    if runner.exercise.is_notebook:  # it means what it does in Jupyter, and nothing else
        program = runner.plan(submitted, sources, Extent.SCRIPT)
        return [_run(runner, submitted, sources, Extent.SCRIPT, program)]
    members = runner.exercise.outline.members
    functions = {name for name, member in members.items() if member.kind != "value"}
    tests_program = PROGRAM.name in runner.functions.values()
    extent = first_extent(has_variables=tests_program or len(functions) < len(members))
    accidents = [
        statement
        for source in {*sources.values()}
        for statement in source.accidents()
        if extent is Extent.SHORT or statement.binds <= functions
    ]
    program = program_of(runner, submitted, sources, extent, accidents)
    first = _run(runner, submitted, sources, extent, program)
    items = (item for run in first.runs for item in run.item_outcomes)
    if not any(item.context and item.outcome != "passed" for item in items):
        return [first]
    tries = [first]
    whole = program_of(runner, submitted, sources, Extent.SCRIPT)
    if _may_differ(first, whole, submitted):
        tries.insert(0, _run(runner, submitted, sources, Extent.SCRIPT, whole))
    if not tries[0].passed and (unreached := _unreached(tries[0].process)):
        strict = program_of(runner, submitted, sources, Extent.SCRIPT, unreached)
        tries.append(_run(runner, submitted, sources, Extent.SCRIPT, strict))
    return sorted(tries, key=lambda tried: tried.rank, reverse=True)


def first_extent(has_variables: bool) -> Extent:
    """How much to run at first. Where variables are answers, any statement may matter."""
    return Extent.IMPORTED if has_variables else Extent.SHORT


def program_of(
    runner: ExerciseRunner,
    submitted: SubmissionFiles,
    sources: Sources,
    extent: Extent,
    without: Collection[Statement] = (),
) -> Program:
    return runner.plan(submitted, sources, extent, without)


def start_program(
    runner: ExerciseRunner, submitted: SubmissionFiles, program: Program, extent: Extent
) -> StudentProcess:
    """A process for the program. A short one goes without the student's files, to save time."""
    contents = runner.contents
    if extent is not Extent.SHORT:
        folder = str(program.main.source.path.parent)
        files = submitted.files | submitted.data
        # A module that a notebook writes is listed below the notebook, as if that were a folder.
        contents = replace(contents, files=files, working="" if folder in files else folder)
    return runner.start(program, contents)


def _run(
    runner: ExerciseRunner,
    submitted: SubmissionFiles,
    sources: Sources,
    extent: Extent,
    program: Program,
) -> Try:
    with runner.fresh_state(start_program(runner, submitted, program, extent)) as process:
        runs = runner.run_all(process)
        runs = [_or_at_end(runner, run, process) for run in runs]
        runs = [_or_moved_plot(runner, run, runs, process) for run in runs]
        if process.loader.has_withheld_errors and any(run.outcome != "passed" for run in runs):
            process.run_to_end()
    score = sum(runner.points(run.test) * run.credit for run in runs)
    return Try(sources, extent, process, runs, round(score, 6))


def _or_at_end(runner: ExerciseRunner, run: TestRun, process: StudentProcess) -> TestRun:
    """The better of the run and, where the answer may come later, a run at the program's end."""
    test, program = run.test, process.program
    if not test.after or run.outcome in ("passed", "grader_error", "timeout"):
        return run
    is_later = _is_answered_later(runner, run, program)
    if not (test.or_end or is_later) or program.steps_until(test.after) == len(program.steps):
        return run
    again = runner.run(replace(test, after=""), process)
    is_first_attempt = is_later and run.outcome == "not_attempted"
    tells_more = (
        is_first_attempt and again.credit == run.credit and again.outcome in ("failed", "error")
    )
    return again if again.credit > run.credit or tells_more else run


def _or_moved_plot(
    runner: ExerciseRunner, run: TestRun, runs: list[TestRun], process: StudentProcess
) -> TestRun:
    """The better of the run and one that seeks its plot wherever it answers no other question."""
    source, after = process.program.main.source, run.test.after
    if not (isinstance(run.worst.error, WrongPlot) and after and source.layout):
        return run
    if runner.checker.cells_of_questions:  # a check cell sees only its own question
        return run
    ends, last = source.layout.ends, len(source.statements)
    asking = (other.test.after for other in runs if any(it.reads_plots for it in other.contexts))
    others = {ends.get(name) for name in asking if name != after}
    sections = []
    for start, stop in pairwise(sorted({0, *ends.values(), last})):
        parts = source.statements[start:stop]
        own = [part for part in parts if not is_given(part, runner.exercise.handed_out)]
        sections.append(Section(own, has_other_plot=stop in others))
    again = runner.run(replace(run.test, after="", plots_in=sections), process)
    return TestRun(run.test, again.item_outcomes) if again.outcome == "passed" else run


def _is_answered_later(runner: ExerciseRunner, run: TestRun, program: Program) -> bool:
    """Whether what the test missed is written further down, and not asked for again.

    A function may also be corrected there, or get an import or a helper that it lacked. A wrong
    value gets no second try, or a student could give two answers to a choice.
    """
    notebook, name, after = runner.exercise.notebook, run.worst.function, run.test.after
    if not notebook:
        return False
    below = notebook.handed_out[notebook.handed_out.index(notebook.named[after]) + 1 :]

    def written_later(name: str) -> list[Statement]:
        later = program.binders_until("", name)[len(program.binders_until(after, name)) :]
        is_asked_again = any(cell.is_code and cell.binds([name]) for cell in below)
        return [] if is_asked_again else [part for part in later if not part.is_stub]

    if run.outcome == "not_attempted":
        return bool(written_later(name))
    binders = program.binders_until(after, name)
    if not (binders and binders[-1].is_definition):
        return run.outcome == "error" and _is_undefined(run) and bool(written_later(name))
    if any(part.is_definition for part in written_later(name)):
        return True
    if run.outcome != "error" or any(cell.is_code and cell.binds([name]) for cell in below):
        return False
    lacking = (
        used for used in program.reached_from(name) if not program.binders_until(after, used)
    )
    return any(map(written_later, lacking))


def _is_undefined(run: TestRun) -> bool:
    """Whether the statement that should have set the name has failed."""
    return any(context.unwritten for context in run.contexts)


def _may_differ(first: Try, whole: Program, submitted: SubmissionFiles) -> bool:
    """Whether the whole program has anything that the first try lacked."""
    ran = {statement for _, statement in first.process.program.steps}
    if any(statement.cell.file and statement not in ran for _, statement in whole.steps):
        return True
    if any("__main__" in cell.text for cell in whole.cells.values()):
        return True
    if first.extent is not Extent.SHORT:
        return False
    if any(statement.stands_in for statement in ran):
        return True
    return bool(submitted.data) or any(
        raised.nearest_builtin in _MISSING_FILE for raised in first.raised
    )


def _unreached(process: StudentProcess) -> list[Parsed]:
    """What ran here, but not for the student: code below `exit()`, or the rest of a failed cell."""
    source, unreached = process.program.main.source, []
    broken = (part.cell for part in source.statements if isinstance(part, Broken))
    ended = {cell for cell in broken if cell.number is not None}
    for statement in source.parsed:
        fault = process.load_faults.get(statement)
        if statement.cell in ended:
            unreached.append(statement)
        elif isinstance(fault, Raised) and (statement.cell.number or fault.name == "SystemExit"):
            ended.add(statement.cell)
    return unreached
