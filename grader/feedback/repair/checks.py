"""What an edited function must pass: the shown cases, and the public tests that call it."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from itertools import starmap
from typing import Protocol

from msgspec import Raw
from msgspec.structs import replace

from grader.course.outline import RequiredName
from grader.feedback.diagnose import shown_case_sets
from grader.feedback.repair.trials import Trials, Version
from grader.runner.case_set import CaseSet
from grader.runner.comparison import CaseResult, Comparison
from grader.runner.context import TestContext, WrongAnswer
from grader.runner.outcomes import ItemOutcome, TestRun, bounded
from grader.runner.pytest_session.suite import Test
from grader.runner.remote.channel import read_value
from grader.sandbox.protocol import Answer, Call, Raised
from grader.sandbox.trial import TrialRecord
from grader.values.serialize import handles_in

_UNANSWERED = Answer(raised=Raised("", "", ""))
_CALLS_FOR_HALF = 8
_REFUSALS_TO_BE_SURE = 2
_WORK_PER_COMPARISON = 60
_BYTES_PER_WORK = 4


class Check(Protocol):
    # The calls whose answers decide it. They are made for many versions in one request.
    cases: list[Raw]
    # In bytes, of the arguments and results.
    size: int

    def shortfall(self, trials: Trials, version: Version, answers: list[Answer]) -> float:
        """0 if the version passes, and up to 1 the earlier it fails."""

    def trace(self, trials: Trials, version: Version) -> list[TrialRecord]:
        """The records of the calls that a report shows for it."""


def _key(answer: Answer) -> Hashable:
    raised = answer.raised and answer.raised.name
    return bytes(answer.value), raised, bytes(answer.after), answer.printed


class ShownCase:
    """A call with a known result, which any answer can be compared with."""

    def __init__(self, result: CaseResult) -> None:
        self.cases = [result.case.arguments]
        self.size = len(result.case.arguments) + len(result.case.expected.value)
        self.result = result
        self._known: dict[Hashable, float] = {}

    def shortfall(self, trials: Trials, version: Version, answers: list[Answer]) -> float:
        [answer] = answers
        if (key := _key(answer)) not in self._known:
            trials.work += _WORK_PER_COMPARISON + len(answer.value) // _BYTES_PER_WORK
            with bounded():
                result = replace(self.result, answer=answer, channel=trials.process.channel)
                self._known[key] = _shortfall_of(result)
        return self._known[key]

    def trace(self, trials: Trials, version: Version) -> list[TrialRecord]:
        trials.answers([version], call_of(self.result.member, [self]), is_traced=True)
        return trials.process.records


def _shortfall_of(result: CaseResult) -> float:
    """Of two slips, the one that raises often hides the other, so a wrong value is progress."""
    if not result.failure_kinds:
        return 0
    if result.answer.raised:
        return 1
    found = result.difference
    return {"kind": 0.875, "shape": 0.75}.get(found.what, 0.625) if found else 0.5


class PublicTest:
    """A test that only running it can decide.

    If it just calls the function on data, it is run once for each new series of answers. Most edits
    give answers that another has given before.
    """

    def __init__(self, test: Test, item: int, outcome: ItemOutcome, member: RequiredName) -> None:
        self.test = test
        self.item = item
        self._member = member
        context = outcome.context
        assert context
        self.cases = _plain_cases(context, member)
        calls = context.recorded_calls
        self.size = sum(len(call.case or b"") for call in calls)
        self.size += sum(len(call.answer.value) for call in calls if call.answer)
        self._last_case = self.cases[-1:]
        self.has_failed = outcome.is_students_fault
        self.is_by_hand = bool(context.recorded_calls) or not all(
            starmap(_can_stand_alone, context.case_sets.items())
        )
        # What it has compared with `gives`.
        self.results = context.case_results if self.cases else []
        self._known: dict[Hashable, float] = {}
        # By case: the answers that the test has gone on from, and how often it stopped there.
        self._accepted: defaultdict[bytes, set[Hashable]] = defaultdict(set)
        self._refusals: Counter[bytes] = Counter()

    def shortfall(self, trials: Trials, version: Version, answers: list[Answer]) -> float:
        keys = tuple(zip(map(bytes, self.cases), map(_key, answers), strict=False))
        for length in range(1, len(keys) + 1):
            if (known := self._known.get(keys[:length])) is not None:
                return known
        for calls, (case, key) in enumerate(keys, 1):
            if key not in (accepted := self._accepted[case]):
                # By now the test seems to take only one answer here, so it need not run.
                if len(accepted) == 1 and self._refusals[case] >= _REFUSALS_TO_BE_SURE:
                    return _shortfall_after(calls)
                break
        outcome = trials.run(version, self.test, self.item, starts_afresh=bool(self.cases))
        calls = len(outcome.context.recorded_calls) if outcome.context else 0
        has_passed = outcome.outcome == "passed" or (self.cases and _failed_in_agrees(outcome))
        # Each call that the test gets past counts for more than how the last one failed.
        progress = max(calls, 1) + (outcome.outcome == "failed") / 2
        shortfall = 0.0 if has_passed else _shortfall_after(progress)
        if self.cases and (cases := _plain_cases(outcome.context, self._member)):
            # A test stops at its first failure, so a better version reveals more of its calls.
            if cases != self.cases[: len(cases)] or len(cases) > len(answers):
                self.cases = cases
                [answers] = trials.answers([version], call_of(self._member, [self]))
            keys = tuple(zip(map(bytes, cases), map(_key, answers), strict=False))
            self._known[keys] = shortfall
            for case, key in keys if has_passed else keys[:-1]:
                self._accepted[case].add(key)
            self._refusals[bytes(cases[-1])] += not has_passed
        return shortfall

    def trace(self, trials: Trials, version: Version) -> list[TrialRecord]:
        if self._last_case and not version:
            call = replace(call_of(self._member, []), cases=self._last_case)
            trials.answers([version], call, is_traced=True)
            return trials.process.records
        trials.run(version, self.test, self.item, is_traced=True, starts_afresh=bool(self.cases))
        records = [record for record in trials.process.records if record.lines]
        # An object's history matters to its last call; a plain function's does not.
        return records[-1:] if self.cases else records


def _shortfall_after(calls: float) -> float:
    return 1 - calls / (calls + _CALLS_FOR_HALF)


def _failed_in_agrees(outcome: ItemOutcome) -> bool:
    """Such a failure is some `ShownCase`'s too, and says nothing of the calls by hand."""
    by_hand = outcome.context.case_results if outcome.context else []
    return isinstance(outcome.error, WrongAnswer) and outcome.error.case_result not in by_hand


def _plain_cases(context: TestContext | None, member: RequiredName) -> list[Raw]:
    """The test's calls, if all are calls of the function that can be made without the test."""
    if not context or not all(starmap(_can_stand_alone, context.case_sets.items())):
        return []
    cases = [call.case for call in context.recorded_calls if call.member is member and call.case]
    is_plain = member.kind == "function" and len(cases) == len(context.recorded_calls)
    return cases if is_plain and not any(map(_has_handles, cases)) else []


def _has_handles(case: Raw) -> bool:
    return bool(handles_in(read_value(case)))


def _can_stand_alone(comparison: Comparison, case_set: CaseSet) -> bool:
    return not comparison.setup and not case_set.has_callbacks


def call_of(member: RequiredName, checks: list[Check]) -> Call:
    """One request for the cases of all these checks."""
    has_meaning = any(
        isinstance(check, ShownCase) and not check.result.options.compares_results
        for check in checks
    )
    return Call(
        member.name,
        [case for check in checks for case in check.cases],
        track_arguments=True,
        by_content=not has_meaning,
        awaits=member.is_async,
    )


def public_items(runs: list[TestRun], member: RequiredName) -> list[PublicTest]:
    """Every item of a public test that is about the function."""
    return [
        PublicTest(run.test, index, outcome, member)
        for run in runs
        for index, outcome in enumerate(run.item_outcomes)
        if not run.test.hidden and outcome.context and outcome.function == member.name
        if outcome.outcome != "grader_error"
    ]


def checks_of(trials: Trials, runs: list[TestRun], member: RequiredName) -> list[Check]:
    """The shown cases, the smallest first, and then the tests that do more than compare those."""
    contexts = [context for run in runs for context in run.contexts]
    results = [
        result
        for _, comparison, shown in shown_case_sets(trials.runner.key, contexts, member)
        if _can_stand_alone(comparison, shown)
        for result in shown.case_results(
            comparison, [_UNANSWERED] * len(shown.cases), trials.process.channel, []
        )
    ]
    # Going back to an earlier cell of a notebook would load it again for every candidate.
    tests = [
        test
        for test in public_items(runs, member)
        if test.is_by_hand and test.test.after == trials.after
    ]
    results += (result for test in tests for result in test.results)
    distinct = {
        (bytes(result.case.arguments), bytes(result.case.expected.value), *_asks(result)): result
        for result in results
    }
    ordered = sorted(distinct.values(), key=lambda result: len(result.case.arguments))
    return [*map(ShownCase, ordered), *tests]


def _asks(result: CaseResult) -> tuple[object, ...]:
    options = result.options
    return options.keeps_arguments, options.integers, options.same_types, options.accept
