"""Run one failing function again in a guest of its own, for evidence of where its fault is."""

import ast
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property

from grader import limits
from grader.feedback.diagnose import Diagnosis
from grader.feedback.named_slips import kept_data, named_slips, swallowed_errors, unused_parameter
from grader.feedback.repair.checks import (
    Check,
    PublicTest,
    ShownCase,
    call_of,
    checks_of,
    public_items,
)
from grader.feedback.repair.edit import Scope
from grader.feedback.repair.functions import StudentFunction, functions_behind
from grader.feedback.repair.proof import Proof, diff_of, proof_of
from grader.feedback.repair.search import Search
from grader.feedback.repair.trials import MANY_LIBRARY_CALLS, MOST_STEPS, Trials, Version
from grader.feedback.slips import Slip
from grader.feedback.trace import endless_loop, merged, trace_of
from grader.feedback.unwritten_cells import has_unwritten_cells
from grader.results import Evidence, Finding, Place, Repair
from grader.runner.exercise_runner import ExerciseRunner
from grader.runner.outcomes import TestRun, TestTimeout
from grader.runner.student_process import StudentProcess
from grader.runner.whole_program import is_given
from grader.sandbox.trial import TrialRecord
from grader.sandbox.watchdog import GuestStopped
from grader.text import clip, count, sentence

# Enough to tell which loop goes on, and tracing is slow.
_STEPS_OF_AN_ENDLESS_CALL = 5000
# The results alone show these.
_SLIP_OF_PATTERN: dict[str | None, Slip] = {
    "returns_none": Slip.NO_RETURN,
    "sometimes_none": Slip.NO_RETURN,
    "printed_not_returned": Slip.PRINTS,
    "input_changed": Slip.NO_COPY,
    "wrong_order": Slip.BACKWARDS,
}
# What a student's code or values can do to a trial. The finding then stays as it is.
_GIVING_UP = (GuestStopped, TestTimeout, ArithmeticError, MemoryError, RecursionError)


class Examination:
    """`off_limits` are the names of functions that may run, but are neither edited nor marked."""

    def __init__(
        self,
        runner: ExerciseRunner,
        process: StudentProcess,
        runs: list[TestRun],
        diagnosis: Diagnosis,
        name: str,
        *,
        off_limits: Collection[str],
    ) -> None:
        self._runs = runs
        self._diagnosis = diagnosis
        self._member = runner.exercise.outline.members[name]
        self._has_stopped = diagnosis.first_of(name).pattern in ("timeout", "crash")
        after, exercise = diagnosis.cells[name], runner.exercise
        given = exercise.handed_out if exercise.is_notebook else exercise.outline.given
        functions: list[StudentFunction] = []
        self._own: list[StudentFunction] = []
        with suppress(RecursionError):  # an expression is nested too deeply to copy
            if self._member.kind != "value":
                functions = functions_behind(process.program, name, after)
            self._own = [
                function
                for function in functions
                if function.top_level_name not in off_limits
                and (function.top_level_name == name or not is_given(function.statement, given))
            ]
        self._trials = Trials(runner, process, functions, after)
        self._proof: Proof | None = None

    @property
    def work(self) -> int:
        return self._trials.work

    def search(self, base: Version, most_work: int) -> Version | None:
        """The repaired code. `base` holds the repairs of the functions that this one calls."""
        trials = self._trials
        if not self._scopes or self._is_unfinished or any(map(_can_do_harm, trials.functions)):
            return None
        with suppress(*_GIVING_UP):
            trials.most_steps = MOST_STEPS
            if self._record.library_calls >= MANY_LIBRARY_CALLS:
                # Counted again, since a first call also imports.
                trials.weigh_libraries(self._checks[0].trace(trials, base))
            trials.answers([base], call := call_of(self._member, self._checks))
            trials.fit_to(
                [self._record, *trials.process.records],
                max(map(len, call.cases), default=0),
                any(scope.uses_arrays for scope in self._scopes),
            )
            search = Search(trials, self._member, self._checks, self._own, base, most_work)
            if repaired := search.run():
                tests = public_items(self._runs, self._member)
                self._proof = proof_of(repaired, trials, self._all_checks, tests)
        if self._proof:
            return self._proof.repaired.version
        trials.process.close()  # what the candidates did to it must not reach the next function
        return None

    def passes_with(self, version: Version) -> bool | None:
        """Whether its public tests pass with this code. None if that cannot be found out."""
        tests = public_items(self._runs, self._member)
        if self._trials.can_run and any(test.has_failed for test in tests):
            with suppress(*_GIVING_UP):
                runs = (self._trials.run(version, test.test, test.item) for test in tests)
                return all(outcome.outcome == "passed" for outcome in runs)
        return None

    def report(self) -> None:
        """Put the best evidence into the finding: a repair, a named slip, or else a trace."""
        finding = self._finding
        if not self._scopes:
            return
        if finding.pattern == "global_for_parameter":
            finding.places = list(filter(self._has_run, finding.places))
        loop = endless_loop(self._trials.functions, self._record) if self._has_stopped else None
        with suppress(*_GIVING_UP):
            if self._proof and self._report_repair(self._proof, loop):
                return
            if loop:
                self._name(Slip.ENDLESS_LOOP, "pattern", None, [loop], "")
            elif not self._report_slip() and not finding.places:
                self._report_slip_without_line()
        if not finding.places and (definition := finding.definition):
            beside = [
                function
                for function in self._own
                if (function.cell.file, function.cell.number) == (definition.file, definition.cell)
            ]
            finding.trace = trace_of(beside, self._record)

    @cached_property
    def _all_checks(self) -> list[Check]:
        return checks_of(self._trials, self._runs, self._member)

    @cached_property
    def _checks(self) -> list[Check]:
        """Those that are small enough to repeat often, with the finding's example first.

        Without an example, only hidden tests fail, so there is nothing to go by.
        """
        checks = [check for check in self._all_checks if check.size <= limits.REPAIR_CASE_BYTES]
        case = self._diagnosis.failing_cases.get(self._member.name)
        examples: list[Check] = [
            check for check in checks if isinstance(check, ShownCase) and check.cases == [case]
        ]
        examples += (
            check for check in checks if isinstance(check, PublicTest) and check.has_failed
        )
        return sorted(checks, key=lambda check: check is not examples[0]) if examples else []

    @cached_property
    def _record(self) -> TrialRecord:
        """What the student's own code does in the example."""
        with suppress(*_GIVING_UP):
            if self._trials.can_run and self._checks:
                if self._has_stopped:
                    self._trials.most_steps = _STEPS_OF_AN_ENDLESS_CALL
                return merged(self._checks[0].trace(self._trials, {}))
        return TrialRecord(0)

    @cached_property
    def _scopes(self) -> list[Scope]:
        """Of the functions that may be marked, those that ran in the example."""
        program = self._trials.process.program
        scopes = (Scope(function, self._record, program) for function in self._own)
        return [scope for scope in scopes if scope.lines_run]

    @property
    def _finding(self) -> Finding:
        return self._diagnosis.first_of(self._member.name)

    @property
    def _is_unfinished(self) -> bool:
        """No small edit makes up for a placeholder that is still there."""
        return any(line.raised.startswith("NotImplementedError") for line in self._record.lines)

    def _has_run(self, place: Place) -> bool:
        lines = (
            scope.lines_run for scope in self._scopes if scope.function.cell.number == place.cell
        )
        return any(place.line in numbers for numbers in lines)

    def _report_repair(self, proof: Proof, loop: Place | None) -> bool:
        edits = proof.repaired.edits
        # A later edit may be to a line that runs only once the first is made.
        lines = self._lines_ever_run() if edits[1:] else self._record
        marked: dict[tuple[str, int], tuple[StudentFunction, Slip, Place]] = {}
        for function, edit in edits:
            if Scope(function, lines, self._trials.process.program).has_reached(edit.part):
                place = function.place_of(edit.part)
                marked.setdefault((function.cell.label, place.line), (function, edit.slip, place))
        if not marked:
            return False
        for _, slip, place in marked.values() if len(marked) > 1 else ():
            place.remark = f"This line {slip.words}."
        lines_edited = len({(function, edit.part.lineno) for function, edit in edits})
        change = "A small change here makes" if lines_edited == 1 else "Small changes here make"
        if lines_edited > len(marked):
            change = "A small change here, and more in lines that do not run yet, make"
        cases = (
            "the one shown case" if proof.calls == 1 else f"all {count(proof.calls, 'shown case')}"
        )
        remarks = [f"The loop at line {loop.line} was still running."] if loop else []
        has_others = len(proof.repaired.version) > len({function for function, _ in edits})
        condition = ", once the functions that it uses are right" * has_others
        remarks += [*self._swallowed(), f"{change} {cases} pass{condition}."]
        function, slip, _ = next(iter(marked.values()))
        places = [place for *_, place in marked.values()]
        self._name(slip, "repair", function, places, " ".join(remarks))
        self._diagnosis.repairs.append(Repair(self._member.name, diff_of(proof.repaired)))
        return True

    def _lines_ever_run(self) -> TrialRecord:
        """What the student's own code does in all the shown cases."""
        trials = self._trials
        trials.most_steps = _STEPS_OF_AN_ENDLESS_CALL
        trials.answers([{}], call_of(self._member, self._checks), is_traced=True)
        lines = [
            line for record in (self._record, *trials.process.records) for line in record.lines
        ]
        return TrialRecord(0, lines=lines)

    def _swallowed(self) -> Iterator[str]:
        for scope in self._scopes:
            for _, statement in swallowed_errors(scope):
                error = clip(scope.errors[statement.lineno], 200).replace("`", "'")
                yield f"Line {statement.lineno} raises `{error}`, which `except` hides."

    def _report_slip(self) -> bool:
        for scope in self._scopes:
            kept = list(kept_data(scope))
            for slip, part in kept if kept and self._passes_afresh() else named_slips(scope):
                places = [scope.function.place_of(part)]
                self._name(slip, "pattern", scope.function, places, " ".join(self._swallowed()))
                return True
        return False

    def _passes_afresh(self) -> bool:
        """Whether the student's own code is right when no call sees what an earlier one left."""
        trials = self._trials
        return not any(
            check.shortfall(trials, {}, trials.answers([{}], call_of(self._member, [check]))[0])
            for check in self._checks
        )

    def _report_slip_without_line(self) -> None:
        finding, example = self._finding, self._checks[0]
        if slip := _SLIP_OF_PATTERN.get(finding.pattern):
            finding.slip = slip.name.lower()
        elif isinstance(example, ShownCase) and has_unwritten_cells(
            self._trials, self._own, example
        ):
            self._name(Slip.UNWRITTEN_CELLS, "pattern", None, [], "")
        elif parameter := unused_parameter(scope := self._scopes[0]):
            remark = f"Nothing reads `{parameter}`."
            self._name(Slip.PARAMETER_UNUSED, "pattern", scope.function, [], remark)

    def _name(
        self,
        slip: Slip,
        evidence: Evidence,
        function: StudentFunction | None,
        places: list[Place],
        remark: str,
    ) -> None:
        """Make the slip the headline. The old one stays as a detail, if it said anything."""
        finding, name = self._finding, self._member.name
        subject = f"`{name}`"
        if function and function.top_level_name != name:
            subject += f" calls `{function.dotted_name}`, which"
        elif function and function.owner:
            subject = f"`{function.dotted_name}`"
        effect = finding.headline.replace(f"`{name}`", "It", 1) if finding.pattern else ""
        said = sentence(finding.detail) if finding.detail and remark else finding.detail
        details = ["" if slip is Slip.ENDLESS_LOOP else effect, said, remark]
        finding.headline, finding.hint = f"{subject} {slip.words}.", slip.hint
        finding.detail = " ".join(filter(None, details))
        finding.slip, finding.evidence, finding.places = slip.name.lower(), evidence, places


def _can_do_harm(function: StudentFunction) -> bool:
    """Whether an edit could make it delete or start the wrong thing where there is no sandbox."""
    for node in function.nodes:
        match node:
            case (
                ast.Name("shutil" | "subprocess")
                | ast.Attribute(attr="unlink" | "rmdir" | "rmtree")
            ):
                return True
            case ast.Attribute(ast.Name("os"), name) if name != "path":
                return True
    return False
