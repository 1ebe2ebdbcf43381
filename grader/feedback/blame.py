"""Decide which failing functions are at fault themselves, and have each of those examined."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import cache
from typing import Any

from grader.feedback.diagnose import Diagnosis
from grader.feedback.examination import Examination
from grader.feedback.repair.trials import Version
from grader.runner.answer_key import OutsideTests
from grader.runner.exercise_runner import ExerciseRunner
from grader.runner.remote.handles import StudentError
from grader.runner.student_process import StudentProcess
from grader.runner.tries import Try, start_program
from grader.sandbox.watchdog import GuestStopped, TimeLimit
from grader.submission.finder import SubmissionFiles

# For the search, as `Trials` counts it. A million take about half a second.
_WORK_PER_FUNCTION = 500_000
_WORK_PER_EXERCISE = 700_000
# Each function gets this much even then, which is enough for the commonest slips.
_LEAST_WORK = 50_000


class Blame:
    def __init__(
        self, runner: ExerciseRunner, submitted: SubmissionFiles, tried: Try, diagnosis: Diagnosis
    ) -> None:
        self._runner = runner
        self._submitted = submitted
        self._tried = tried
        self._diagnosis = diagnosis
        self._members = runner.exercise.outline.members
        # A test of the whole program has no function to examine.
        failing = [name for name in diagnosis.by_function if name in self._members]
        functions = {name for name in failing if self._members[name].kind != "value"}
        reached_from = tried.process.program.reached_from
        reached = {
            name: reached_from(name) & functions if functions - {name} else set()
            for name in failing
        }
        # Functions that call each other are examined as one.
        self._callees = {
            name: [
                other for other in failing if other in reached[name] and name not in reached[other]
            ]
            for name in failing
        }
        self._partners = {name: reached[name].difference(self._callees[name]) for name in failing}
        self._work_left = _WORK_PER_EXERCISE
        self._process = self._new_process()
        self._repair_of = cache(self._find_repair)
        self._is_right_with = cache(self._try_with)
        self._examination = cache(self._new_examination)

    def assign(self) -> None:
        diagnosis = self._diagnosis
        with self._runner.fresh_state(self._process):
            for name in sorted(self._callees, key=lambda name: len(self._callees[name])):
                if diagnosis.is_at_fault(name):
                    self._assign(name)

    def _assign(self, name: str) -> None:
        diagnosis = self._diagnosis
        callees = list(filter(diagnosis.is_at_fault, self._callees[name]))
        for callee in callees:
            if self._is_right_with(name, callee):
                diagnosis.blame_on(name, callee)
                return
        if callees and self._is_right_with(name, *callees) is not False:
            diagnosis.postpone(name, callees)
            return
        if callees:
            diagnosis.set_apart(name, callees)
        if not diagnosis.is_named(name):
            self._repair_of(name)
            self._examination(name).report()

    def _try_with(self, caller: str, *callees: str) -> bool | None:
        """Whether the caller passes once these are right. None if that cannot be found out."""
        if self._members[caller].kind == "value":  # it was worked out while the program loaded
            return None
        are_functions = all(self._members[name].kind == "function" for name in callees)
        if self._runner.exercise.has_reference and are_functions:
            with suppress(GuestStopped, StudentError):
                return self._passes_with_reference(caller, callees)
        if (repairs := self._repairs_of(callees)) is None:
            return None
        return self._examination(caller).passes_with(repairs)

    def _repairs_of(self, names: Sequence[str]) -> Version | None:
        together: Version = {}
        for name in names:
            if (repair := self._repair_of(name)) is None:
                return None
            together |= repair
        return together

    def _find_repair(self, name: str) -> Version | None:
        callees = list(filter(self._diagnosis.is_at_fault, self._callees[name]))
        if not self._runner.finds_repairs or (base := self._repairs_of(callees)) is None:
            return None
        examination = self._examination(name)
        repair = examination.search(base, min(_WORK_PER_FUNCTION, self._work_left))
        self._work_left = max(self._work_left - examination.work, _LEAST_WORK)
        return repair

    def _new_examination(self, name: str) -> Examination:
        # Another function that has tests of its own is either right, or examined by itself.
        tested = {*self._runner.functions.values()} - {name} - self._partners[name]
        return Examination(
            self._runner, self._process, self._tried.runs, self._diagnosis, name, off_limits=tested
        )

    def _passes_with_reference(self, caller: str, callees: Sequence[str]) -> bool:
        """Run the caller's tests while the reference answers for the callees, from its own guest.

        All that leaves the student's guest is whether they pass.
        """
        runner, runs = self._runner, self._tried.runs
        after = self._diagnosis.cells[caller]
        tests = [
            run.test
            for run in runs
            if run.worst.function == caller and run.test.after == after and not run.test.fault
        ]
        with closing(self._new_process()) as process, closing(runner.key.reference()) as reference:
            for each in (process, reference):
                time_limit = TimeLimit(runner.course.config.limits.seconds)
                each.channel.caller = OutsideTests(each, time_limit, self._members)
                each.go_to(after)
            for name in callees:
                process.channel.call_fixture("assign", name, self._answering(reference, name))
            for test in sorted(tests, key=lambda test: test.hidden):
                if (outcome := runner.run(test, process).outcome) == "timeout":
                    raise GuestStopped(outcome, "may be slow only for asking another guest")
                if outcome != "passed":
                    return False
        return bool(tests)

    def _answering(self, reference: StudentProcess, name: str) -> Callable[..., Any]:
        address = reference.channel.address(self._members[name], name)
        return lambda *arguments, **keywords: reference.channel.call(address, arguments, keywords)

    def _new_process(self) -> StudentProcess:
        tried = self._tried
        return start_program(self._runner, self._submitted, tried.process.program, tried.extent)
