"""Find out what is wrong with each function that failed: one finding per cause."""

import hashlib
import math
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter, itemgetter

from msgspec import Raw

from grader.course.outline import RequiredName
from grader.feedback import answers, error_patterns
from grader.feedback.declared_mistakes import Matcher, Observation
from grader.feedback.figures import figure_for
from grader.feedback.function_source import FunctionSource
from grader.feedback.value_patterns import Pattern, recognise
from grader.results import Example, Finding, Repair
from grader.runner.answer_key import AnswerKey, OutsideTests
from grader.runner.case_set import CaseSet
from grader.runner.comparison import (
    SHOWN_SIZES,
    CaseResult,
    Comparison,
    Draw,
    FailureKind,
    authors_message,
    write_call,
)
from grader.runner.context import TestAborted, TestContext, WrongAnswer
from grader.runner.examples import NO_RESULT, example_of, transcript
from grader.runner.exercise_runner import ExerciseRunner
from grader.runner.outcomes import ItemOutcome, TestRun, TestTimeout, bounded
from grader.runner.remote.channel import RecordedCall
from grader.runner.remote.handles import StudentError
from grader.runner.student_process import StudentProcess
from grader.runner.whole_program import PROGRAM
from grader.sandbox.protocol import Answer, Raised
from grader.sandbox.watchdog import GuestStopped, TimeLimit
from grader.text import clip
from grader.values import show

Findings = dict[FailureKind, Finding]
_FAILURE_KINDS: tuple[FailureKind, ...] = ("values", "refusals", "arguments", "types")
# After a timeout the points are already lost, and a short run is enough to find an example.
_SHARE_OF_TIME_AFTER_TIMEOUT = 0.125
# These name the fault, so nothing is left to look for.
_PATTERNS_OF_THE_SOURCE = {
    *("syntax_error", "misspelt", "nested", "wrong_signature"),
    *("not_defined", "failed_statement", "rebound"),
}


def shown_case_sets(
    key: AnswerKey, contexts: list[TestContext], member: RequiredName
) -> Iterator[tuple[TestContext, Comparison, CaseSet]]:
    """Each use of `agrees` on the function, with those of its cases that a student may see."""
    for context in contexts:
        for comparison, case_set in context.case_sets.items():
            if comparison.member is not member:
                continue
            if not context.hidden:
                yield context, comparison, case_set
            elif shown := key.shown(case_set, context.time_limit.seconds):
                # Not this run's comparison, whose `meaning` or `accept` may hold secrets by now.
                yield context, shown.comparison, shown


class _FunctionDiagnosis:
    def __init__(
        self,
        runner: ExerciseRunner,
        process: StudentProcess,
        member: RequiredName,
        runs: list[TestRun],
    ) -> None:
        self._runner = runner
        self._exercise = runner.exercise
        self._process = process
        self._member = member
        # By case, so that a hidden test's shown cases need no new guest if public ones had them.
        self._answers: dict[bytes, Answer] = {}
        self.failing_cases: dict[FailureKind, Raw] = {}
        self._contexts = [context for run in runs for context in run.contexts]
        self._failed = [
            (run.test, item)
            for run in runs
            for item in run.item_outcomes
            if item.is_students_fault and item.function == member.name
        ]
        # A notebook may give one name several meanings. A finding is about a public test's.
        self.after = min((test for test, _ in self._failed), key=attrgetter("hidden")).after
        program = process.program
        binders = program.binders_until(self.after, member.name) if self.after else []
        self._function_source = FunctionSource(
            program.source_of(member.name), member.name, *binders[-1:]
        )

    def findings(self) -> Findings:
        if pattern := error_patterns.in_source(
            self._process.program, self._member.name, self._runner.checker
        ):
            return {"values": self._finding(pattern)}
        try:
            found = self._in_results(self._observe())
        except GuestStopped as stopped:
            finding = self._finding(error_patterns.of_stop(stopped.outcome, stopped.reason))
            if stopped.case:
                self.failing_cases["values"] = stopped.case
                finding.example = Example(write_call(self._member, stopped.case), NO_RESULT)
            return {"values": finding}
        failed_by_hand = any(
            not test.hidden and not isinstance(item.error, WrongAnswer)
            for test, item in self._failed
        )
        if not found or (failed_by_hand and "values" not in found):
            found = {"values": self.from_tests(), **found}
        return found

    def _observe(self) -> list[Observation]:
        """The function's answers on the shown cases of all its tests, smallest first."""
        key, seen = self._runner.key, []
        for context, comparison, shown in shown_case_sets(key, self._contexts, self._member):
            mistakes = key.stream(shown, context.time_limit.seconds).mistakes
            for index, case_result in enumerate(self._case_results(context, comparison, shown)):
                size = index * SHOWN_SIZES // len(shown.cases), len(case_result.case.arguments)
                seen.append((size, Observation(case_result, mistakes, index)))
        return [observation for _, observation in sorted(seen, key=itemgetter(0))]

    def _case_results(
        self, context: TestContext, comparison: Comparison, shown: CaseSet
    ) -> list[CaseResult]:
        """The results on the shown cases: a public test's own, or else from new calls."""
        channel = self._process.channel
        is_plain = (
            comparison.options.compares_results and not shown.has_callbacks and not comparison.setup
        )
        cases = list(map(bytes, shown.arguments))
        if comparison in context.shown_results:
            case_results = list(context.shown_results[comparison]())
        elif comparison.setup:  # it cannot be repeated without its test
            return []
        elif is_plain and all(case in self._answers for case in cases):
            return list(
                shown.case_results(comparison, [self._answers[case] for case in cases], channel, [])
            )
        else:
            share = (
                _SHARE_OF_TIME_AFTER_TIMEOUT
                if self._process.timeouts[comparison.member.name]
                else 1
            )
            time_limit = TimeLimit(context.time_limit.seconds * share)
            caller = OutsideTests(self._process, time_limit, context.members, context.trust)
            test_objects = comparison.shown_arguments().test_objects if shown.has_callbacks else []
            answers = caller.answers(comparison, Draw(shown.arguments, test_objects))
            case_results = list(shown.case_results(comparison, answers, channel, test_objects))
        if is_plain:
            self._answers.update(
                zip(cases, (case_result.answer for case_result in case_results), strict=True)
            )
        return case_results

    def _in_results(self, seen: list[Observation]) -> Findings:
        by_hand = (
            result
            for context in self._contexts
            if not context.hidden
            for result in context.case_results
        )
        case_results = [
            *(observation.case_result for observation in seen),
            *(result for result in by_hand if result.owner == self._member.name),
        ]
        declared = [
            mistake for mistake in self._exercise.mistakes if mistake.function == self._member.name
        ]
        matcher = Matcher(declared, seen)
        found: Findings = {}
        for failure_kind in _FAILURE_KINDS:
            failing = [result for result in case_results if failure_kind in result.failure_kinds]
            if not failing or ("values" in found and matcher.follows_from_values(failure_kind)):
                continue
            finding = found[failure_kind] = self._of_results(case_results, failing, failure_kind)
            if mistake := matcher.match(failure_kind):
                finding.mistake, finding.pattern = mistake.name, None
                finding.headline, finding.hint = mistake.headline, mistake.hint or finding.hint
                finding.evidence = "mistake"
        return found

    def _of_results(
        self, case_results: list[CaseResult], failing: list[CaseResult], failure_kind: FailureKind
    ) -> Finding:
        case_result = failing[0]
        if failure_kind == "values" and case_result.answer.raised:
            pattern = self._of_exception(case_result.answer.raised)
        elif failure_kind == "types" and (found := case_result.wrong_type):
            actual, expected = show.kind_text(found.actual), show.kind_text(found.expected)
            headline = f"has the right values, but in {actual} where {expected} is expected."
            pattern = Pattern("wrong_type", headline, "Which type does the docstring ask for?")
        else:
            pattern = recognise(case_result, case_results, failure_kind)
        if failure_kind == "values" and pattern.name != "only_default":
            pattern = self._function_source.global_for_parameter() or pattern
        finding = self._finding(pattern)
        self.failing_cases[failure_kind] = case_result.case.arguments
        finding.example = example_of(case_result, failure_kind)
        if failure_kind in ("values", "refusals"):
            finding.figure = figure_for(case_result)
        if failure_kind == "values":
            finding.fingerprint = fingerprint(
                part
                for result in failing
                for part in (result.case.arguments, result.behaviour.value, result.behaviour.raised)
            )
        return finding

    def from_tests(self) -> Finding:
        """A finding from the failed test's title and message, for when no shown case fails."""
        by_hand = [pair for pair in self._failed if not isinstance(pair[1].error, WrongAnswer)]
        test, item = min(by_hand or self._failed, key=lambda pair: pair[0].hidden)
        kind = "hidden test" if test.hidden else "test"
        pattern = Pattern("", f"does not pass the {kind} “{test.title}”.", test.hint)
        if not test.hidden and item.context:
            return self._of_public_test(pattern, item.error, item.context.recorded_calls)
        if item.outcome == "timeout":
            pattern = error_patterns.of_stop("timeout", "")
        return self._finding(self._function_source.global_for_parameter() or pattern)

    def _of_public_test(
        self, pattern: Pattern, error: BaseException | None, recorded_calls: list[RecordedCall]
    ) -> Finding:
        answer, detail = recorded_calls[-1].answer if recorded_calls else None, ""
        if answer and answer.raised and isinstance(error, StudentError | TestAborted):
            pattern = self._of_exception(answer.raised)
        elif isinstance(error, TestAborted):
            pattern = error_patterns.of_stop(error.outcome, error.reason)
        elif error:
            known = answer and not answer.raised and error_patterns.of_assertion(error, answer)
            # Where the pattern is about an expected value, only the assertion shows that.
            is_told = known and known.name not in ("wrong_order", "wrong_kind")
            first_line = "" if is_told else clip(str(error).partition("\n")[0], 300)
            pattern, detail = known or pattern, authors_message(error) or first_line
        pattern = self._function_source.global_for_parameter() or pattern
        finding = self._finding(pattern)
        finding.detail, finding.example = detail, transcript(recorded_calls)
        finding.fingerprint = fingerprint([finding.headline, finding.example])
        return finding

    def _of_exception(self, raised: Raised) -> Pattern:
        return error_patterns.of_exception(
            raised, self._member, self._function_source, self._process.program
        )

    def _finding(self, pattern: Pattern) -> Finding:
        name = self._member.name
        hints = [pattern.hint, *(test.hint for test, _ in self._failed)]
        if not pattern.evidence:
            hints += self._exercise.hints.get(name, [])
        return Finding(
            function=name,
            headline=f"`{name}` {pattern.headline}",
            pattern=pattern.name or None,
            evidence=pattern.evidence,
            places=list(pattern.places),
            definition=next(iter(self._function_source.heading()), None),
            hint=next(filter(None, hints), ""),
            fingerprint=fingerprint([name, pattern.name or pattern.headline]),
        )


def fingerprint(parts: Iterable[object]) -> str:
    # A checksum is enough for values, and far quicker on large ones.
    short = [(len(part), zlib.crc32(part)) if isinstance(part, Raw) else part for part in parts]
    return hashlib.blake2b(repr(short).encode(), digest_size=8).hexdigest()


@dataclass
class Diagnosis:
    by_function: dict[str, Findings] = field(default_factory=dict)
    is_notebook: bool = False
    # On variables, plots, printed text and rules.
    of_answers: list[Finding] = field(default_factory=list)
    # By function: the arguments in its first finding's example, unless a test made that call.
    failing_cases: dict[str, Raw] = field(default_factory=dict)
    # By function: the named cell after which it failed, or "" for the program's end.
    cells: dict[str, str] = field(default_factory=dict)
    # For staff alone.
    repairs: list[Repair] = field(default_factory=list)
    attention: list[str] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        """In the exercise's order or, in a notebook, in the order of the cells."""
        findings = [
            finding
            for function, found in self.by_function.items()
            for finding in found.values()
            if finding.function == function
        ]
        # One failed statement may be behind both a failed `assert` and a rejected answer.
        told = [(finding.headline, finding.places) for finding in findings if finding.places]
        findings += (one for one in self.of_answers if (one.headline, one.places) not in told)
        return sorted(findings, key=_cell_of) if self.is_notebook else findings

    def first_of(self, function: str) -> Finding:
        return next(iter(self.by_function[function].values()))

    def is_at_fault(self, function: str) -> bool:
        return self.first_of(function).function == function

    def is_named(self, function: str) -> bool:
        """Whether a declared mistake or the source alone tells what is wrong with it."""
        first = self.first_of(function)
        return bool(first.mistake) or first.pattern in _PATTERNS_OF_THE_SOURCE

    def mistake_behind(self, item: ItemOutcome) -> str | None:
        found = self.by_function.get(item.function, {})
        kinds = (*item.failure_kinds, "values", *found)
        return next((found[kind].mistake for kind in kinds if kind in found), None)

    def blame_on(self, caller: str, callee: str) -> None:
        """Give the caller its callee's findings, since it is right once that is."""
        findings = self.by_function[caller]
        for failure_kind in findings:
            cause = self.by_function[callee].get(failure_kind) or self.first_of(callee)
            findings[failure_kind] = cause
            cause.also_breaks = list(dict.fromkeys([*cause.also_breaks, caller]))

    def postpone(self, caller: str, callees: list[str]) -> None:
        """Claim nothing of a caller whose results may be its callees' doing."""
        if self.first_of(caller).pattern not in _PATTERNS_OF_THE_SOURCE:
            finding = self._blank(caller, f"fails, and uses {_failing_too(callees)}.")
            finding.pattern = "uses_failing"
            finding.hint = (
                f"Correct {'those' if callees[1:] else 'that'} first. "
                f"Only then can a check tell whether `{caller}` is right."
            )

    def set_apart(self, caller: str, callees: list[str]) -> None:
        """For a caller that is wrong besides. What its results show may be its callees' doing."""
        finding = self.first_of(caller)
        if not self.is_named(caller):
            finding = self._blank(caller, "has a fault of its own.")
            finding.hint = f"Correct {'the others' if callees[1:] else 'the other'} first."
        remark = f"It uses {_failing_too(callees)}, but that is not the only cause."
        finding.detail = f"{finding.detail} {remark}".strip()

    def _blank(self, function: str, headline: str) -> Finding:
        """Replace its findings with one that has only an example."""
        first = self.first_of(function)
        finding = Finding(
            function=function,
            headline=f"`{function}` {headline}",
            example=first.example,
            definition=first.definition,
            fingerprint=fingerprint([function, headline]),
        )
        self.by_function[function] = {"values": finding}
        return finding


def _cell_of(finding: Finding) -> float:
    return (finding.definition and finding.definition.cell) or math.inf


def _failing_too(functions: list[str]) -> str:
    names = " and ".join(f"`{name}`" for name in functions)
    return f"{names}, which {'fail' if functions[1:] else 'fails'} too"


def diagnose(runner: ExerciseRunner, process: StudentProcess, runs: list[TestRun]) -> Diagnosis:
    of_answers = answers.findings_of_rejections(runner, process, runs)
    runs = answers.without_rejections(runs)
    failed = {item.function for run in runs for item in run.item_outcomes if item.is_students_fault}
    diagnosis = Diagnosis(is_notebook=runner.exercise.is_notebook, of_answers=of_answers)
    for member in (*runner.exercise.outline.members.values(), PROGRAM):
        if member.name in failed:
            of_function = _FunctionDiagnosis(runner, process, member, runs)
            found = _findings_of(of_function)
            if all(_adds_nothing(finding, of_answers) for finding in found.values()):
                continue
            diagnosis.by_function[member.name] = found
            diagnosis.cells[member.name] = of_function.after
            if case := of_function.failing_cases.get(next(iter(found))):
                diagnosis.failing_cases[member.name] = case
    answers.complete(diagnosis.findings, runs)
    return diagnosis


def _adds_nothing(finding: Finding, others: list[Finding]) -> bool:
    """Whether it only names a failed test, of a variable of which more has been said."""
    if finding.pattern or finding.example or finding.detail or not finding.definition:
        return False
    about = finding.function, finding.definition
    return any((other.function, other.definition) == about for other in others)


def _findings_of(diagnosis: _FunctionDiagnosis) -> Findings:
    """The findings, or only the tests' words if the student's values defeat the diagnosis."""
    try:
        with bounded():
            return diagnosis.findings()
    except (TestTimeout, ArithmeticError, MemoryError, RecursionError):
        return {"values": diagnosis.from_tests()}
