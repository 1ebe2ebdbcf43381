"""Run an exercise's tests on a student's program: first a short form of it, then all of it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from grader import limits
from grader.judge.examiner import Examiner
from grader.judge.libraries import environment_causes
from grader.judge.sitting import Sitting
from grader.judge.verdict import Run
from grader.sandbox import refusals
from grader.sandbox.folder import Contents
from grader.sandbox.protocol import Raised
from grader.sandbox.watchdog import Stopped
from grader.submission.magics import is_shell_command
from grader.submission.program import Extent, Program, plan
from grader.submission.source import Source
from grader.submission.statement import Broken, Parsed, Statement
from grader.submission.workspace import Workspace

# The file that holds each of an exercise's names. The first is the main file.
Sources = Mapping[str, Source]

_PAST_A_LIMIT = ("Too many open files", "File too large")
_MISSING_FILE = ("FileNotFoundError", "OSError", "ModuleNotFoundError", "ImportError")


@dataclass(frozen=True)
class Try:
    """All tests of an exercise, run on one program."""

    sources: Sources
    extent: Extent
    sitting: Sitting
    runs: list[Run]
    score: float

    @property
    def passed(self) -> bool:
        return all(run.outcome == "passed" for run in self.runs)

    @property
    def public_passes(self) -> int:
        return sum(run.outcome == "passed" for run in self.runs if not run.test.hidden)

    @property
    def raised(self) -> list[Raised]:
        faults = (fault for fault in self.sitting.load_faults.values() if isinstance(fault, Raised))
        return [*faults, *self.sitting.raised.values()]

    @property
    def rank(self) -> tuple[bool, float, int, bool]:
        """Higher is better."""
        is_scored = all(run.test.fault or run.outcome != "grader_error" for run in self.runs)
        has_loaded = not self.sitting.loader.has_given_up
        return is_scored, self.score, self.public_passes, has_loaded


def tries_of(examiner: Examiner, workspace: Workspace, sources: Sources) -> list[Try]:
    """The best comes first. Of two equals that is the whole program, whose faults are real."""
    members = examiner.exercise.outline.members
    functions = {name for name, member in members.items() if member.kind != "value"}
    extent = first_extent(has_variables=len(functions) < len(members))
    accidents = [
        statement
        for source in {*sources.values()}
        for statement in source.accidents()
        if extent is Extent.SHORT or statement.binds <= functions
    ]
    program = program_of(examiner, workspace, sources, extent, accidents)
    first = _run(examiner, workspace, sources, extent, program)
    verdicts = (verdict for run in first.runs for verdict in run.verdicts)
    if not any(verdict.attempt and verdict.outcome != "passed" for verdict in verdicts):
        return [first]
    tries = [first]
    whole = program_of(examiner, workspace, sources, Extent.SCRIPT)
    if _may_differ(first, whole, workspace):
        tries.insert(0, _run(examiner, workspace, sources, Extent.SCRIPT, whole))
    if not tries[0].passed and (unreached := _unreached(tries[0].sitting)):
        strict = program_of(examiner, workspace, sources, Extent.SCRIPT, unreached)
        tries.append(_run(examiner, workspace, sources, Extent.SCRIPT, strict))
    return sorted(tries, key=lambda tried: tried.rank, reverse=True)


def first_extent(has_variables: bool) -> Extent:
    """Any statement may change a variable, so where variables are answers none is skipped."""
    return Extent.IMPORTED if has_variables else Extent.SHORT


def program_of(
    examiner: Examiner,
    workspace: Workspace,
    sources: Sources,
    extent: Extent,
    without: Collection[Statement] = (),
) -> Program:
    return plan(sources, examiner.bench.given, workspace.helper, extent, without)


def seat(examiner: Examiner, workspace: Workspace, program: Program, extent: Extent) -> Sitting:
    """Only a whole program gets the student's files: writing them takes longer than most tests."""
    contents = Contents(examiner.exercise.data)
    if extent is not Extent.SHORT:
        folder = str(program.main.source.path.parent)
        files = workspace.files | workspace.data
        # A module that a notebook writes is listed below the notebook, as if that were a folder.
        contents = Contents(contents.data, files, "" if folder in files else folder)
    return examiner.bench.seat_program(program, contents)


def _run(
    examiner: Examiner, workspace: Workspace, sources: Sources, extent: Extent, program: Program
) -> Try:
    with examiner.seated(seat(examiner, workspace, program, extent)) as sitting:
        runs = [examiner.run(test, sitting) for test in examiner.tests]
    score = sum(examiner.points(run.test) * run.credit for run in runs)
    return Try(sources, extent, sitting, runs, round(score, 6))


def _may_differ(first: Try, whole: Program, workspace: Workspace) -> bool:
    """Whether the whole program has anything that the first try lacked."""
    ran = {statement for _, statement in first.sitting.program.steps}
    if any(statement.cell.file and statement not in ran for _, statement in whole.steps):
        return True
    if any("__main__" in cell.text for cell in whole.cells.values()):
        return True
    if first.extent is not Extent.SHORT:
        return False
    if any(statement.stands_in for statement in ran):
        return True
    return bool(workspace.data) or any(
        raised.nearest_builtin in _MISSING_FILE for raised in first.raised
    )


def _unreached(sitting: Sitting) -> list[Parsed]:
    """What ran here, but not for the student: code below `exit()`, or the rest of a failed cell."""
    source, unreached = sitting.program.main.source, []
    broken = (part.cell for part in source.statements if isinstance(part, Broken))
    ended = {cell for cell in broken if cell.number is not None}
    for statement in source.parsed:
        fault = sitting.load_faults.get(statement)
        if statement.cell in ended:
            unreached.append(statement)
        elif isinstance(fault, Raised) and (statement.cell.number or fault.name == "SystemExit"):
            ended.add(statement.cell)
    return unreached


def attention_for(exercise: str, tries: list[Try]) -> list[str]:
    """Why another machine might have given another score. The first try is the one that counts."""
    best = tries[0]
    texts = [*_near_limits(exercise, best)]
    if not best.passed:
        texts += (text for tried in tries for text in _past_limits(exercise, tried))
        texts += _refusals(exercise, best)
        texts += environment_causes(best.sitting.program, best.raised)
    return list(dict.fromkeys(texts))


def _near_limits(exercise: str, tried: Try) -> Iterator[str]:
    risk = "used over half of its time limit, so a slower machine could give a lower score."
    for verdict in (verdict for run in tried.runs for verdict in run.verdicts):
        share = verdict.attempt.budget.share_used if verdict.attempt else 0
        if verdict.credit and share > limits.NEAR_LIMIT:
            yield f"`{verdict.function}` in `{exercise}` {risk}"
    if tried.score and tried.sitting.loader.share_used > limits.NEAR_LIMIT:
        yield f"Top-level code in `{exercise}` {risk}"


def _past_limits(exercise: str, tried: Try) -> Iterator[str]:
    advice = "ran out of time. If the code is only slow, raise `{}` under `[limits]`."
    for verdict in (verdict for run in tried.runs for verdict in run.verdicts):
        if verdict.outcome == "timeout":
            yield f"`{verdict.function}` in `{exercise}` {advice.format('seconds')}"
    for fault in tried.sitting.load_faults.values():
        if isinstance(fault, Stopped) and fault.outcome == "timeout":
            yield f"Top-level code in `{exercise}` {advice.format('setup_seconds')}"


def _refusals(exercise: str, tried: Try) -> Iterator[str]:
    """What works in plain Python, but not in the sandbox."""
    messages = " ".join(raised.message for raised in tried.raised)
    for refusal in (refusals.PROCESSES, refusals.NETWORK, refusals.LINKS, *_PAST_A_LIMIT):
        if refusal in messages:
            yield f"Code in `{exercise}` lost points, and met a rule of the sandbox: {refusal}."
    skipped = (magic.text for magic in tried.sitting.program.main.source.magics)
    lacks_something = any(
        raised.name in ("NameError", "FileNotFoundError") for raised in tried.raised
    )
    if lacks_something and any(map(is_shell_command, skipped)):
        yield f"Code in `{exercise}` may need a shell command, which grading does not run."
