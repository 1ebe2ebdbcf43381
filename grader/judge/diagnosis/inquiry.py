"""Find out what is wrong with one function."""

import hashlib
from collections.abc import Iterable
from operator import itemgetter

from grader.course.outline import Member
from grader.judge import show
from grader.judge.attempt import Attempt, Halt, Wrong
from grader.judge.bench import Bench
from grader.judge.channel import Exchange
from grader.judge.diagnosis import faults
from grader.judge.diagnosis.figures import figure_for
from grader.judge.diagnosis.mistakes import Matcher, Observation
from grader.judge.diagnosis.patterns import Pattern, recognise
from grader.judge.diagnosis.reading import Reading
from grader.judge.example import example_of
from grader.judge.handles import StudentError
from grader.judge.key import OutsideTests
from grader.judge.probe import SHOWN_SIZES, Draw, Probe
from grader.judge.sheet import Sheet
from grader.judge.sitting import Sitting
from grader.judge.transcript import NO_RESULT, transcript
from grader.judge.trial import Aspect, Trial, authors_message, write_call
from grader.judge.verdict import Run
from grader.results import Example, Finding, Place
from grader.sandbox.protocol import Answer, Raised
from grader.sandbox.watchdog import Budget, Stopped

Findings = dict[Aspect, Finding]

_ASPECTS: tuple[Aspect, ...] = ("values", "refusals", "arguments", "types")
# The function has already lost its points; this only finds the example.
_SHARE_OF_TIME_AFTER_TIMEOUT = 0.125


class Inquiry:
    def __init__(self, bench: Bench, sitting: Sitting, member: Member, runs: list[Run]) -> None:
        self._bench = bench
        self._exercise = bench.exercise
        self._sitting = sitting
        self._member = member
        # By case, so that a hidden test's shown cases need no new guest if public ones had them.
        self._answers: dict[bytes, Answer] = {}
        self._reading = Reading(sitting.program.source_of(member.name), member.name)
        verdicts = [(run.test, verdict) for run in runs for verdict in run.verdicts]
        self._attempts = [verdict.attempt for _, verdict in verdicts if verdict.attempt]
        self._failed = [
            (test, verdict)
            for test, verdict in verdicts
            if verdict.is_students_fault and verdict.function == member.name
        ]

    def findings(self) -> Findings:
        if pattern := faults.in_source(
            self._sitting.program, self._member.name, self._bench.inspector
        ):
            return {"values": self._finding(pattern)}
        try:
            found = self._in_trials(self._observe())
        except Stopped as stopped:
            finding = self._finding(faults.of_stop(stopped.outcome, stopped.reason, self._reading))
            if stopped.case:
                finding.example = Example(write_call(self._member, stopped.case), NO_RESULT)
            return {"values": finding}
        failed_by_hand = any(
            not test.hidden and not isinstance(verdict.error, Wrong)
            for test, verdict in self._failed
        )
        if not found or (failed_by_hand and "values" not in found):
            found = {"values": self.from_tests(), **found}
        return found

    def _observe(self) -> list[Observation]:
        """The function's answers on the shown streams of all its tests, smallest first."""
        key, seen = self._bench.key, []
        for attempt in self._attempts:
            for probe, sheet in attempt.sheets.items():
                seconds = attempt.budget.seconds
                if probe.member is not self._member:
                    continue
                if not (shown := key.shown(sheet, seconds) if attempt.hidden else sheet):
                    continue
                mistakes = key.stream(shown, seconds).mistakes
                for index, trial in enumerate(self._trials(attempt, probe, shown)):
                    size = index * SHOWN_SIZES // len(shown.cases), len(trial.case.arguments)
                    seen.append((size, Observation(trial, mistakes, index)))
        return [observation for _, observation in sorted(seen, key=itemgetter(0))]

    def _trials(self, attempt: Attempt, probe: Probe, shown: Sheet) -> list[Trial]:
        """Those of the public test itself, or else new ones."""
        # A hidden test's own functions may have kept what its guest told them.
        probe, channel = shown.probe if attempt.hidden else probe, self._sitting.channel
        is_plain = probe.standard.compares_results and not shown.lends and not probe.setup
        cases = list(map(bytes, shown.arguments))
        if probe in attempt.shown_trials:
            trials = list(attempt.shown_trials[probe]())
        elif probe.setup:  # it cannot be repeated without its test
            return []
        elif is_plain and all(case in self._answers for case in cases):
            return list(shown.trials(probe, [self._answers[case] for case in cases], channel, []))
        else:
            share = _SHARE_OF_TIME_AFTER_TIMEOUT if self._sitting.timeouts[probe.member.name] else 1
            budget = Budget(attempt.budget.seconds * share)
            user = OutsideTests(self._sitting, budget, attempt.members, attempt.trust)
            lent = probe.shown_arguments().lent if shown.lends else []
            answers = user.answers(probe, Draw(shown.arguments, lent))
            trials = list(shown.trials(probe, answers, channel, lent))
        if is_plain:
            self._answers.update(zip(cases, (trial.answer for trial in trials), strict=True))
        return trials

    def _in_trials(self, seen: list[Observation]) -> Findings:
        by_hand = (it for attempt in self._attempts if not attempt.hidden for it in attempt.trials)
        trials = [
            *(it.trial for it in seen),
            *(it for it in by_hand if it.owner == self._member.name),
        ]
        declared = [it for it in self._exercise.mistakes if it.function == self._member.name]
        matcher = Matcher(declared, seen)
        found: Findings = {}
        for aspect in _ASPECTS:
            failing = [it for it in trials if aspect in it.flaws]
            if not failing or ("values" in found and matcher.follows_from_values(aspect)):
                continue
            finding = found[aspect] = self._of_trials(trials, failing, aspect)
            if mistake := matcher.match(aspect):
                finding.mistake, finding.pattern = mistake.name, None
                finding.headline, finding.hint = mistake.headline, mistake.hint or finding.hint
        return found

    def _of_trials(self, trials: list[Trial], failing: list[Trial], aspect: Aspect) -> Finding:
        trial = failing[0]
        if aspect == "values" and trial.answer.raised:
            pattern = self._of_exception(trial.answer.raised)
        elif aspect == "types" and (found := trial.wrong_type):
            actual, expected = show.kind_text(found.actual), show.kind_text(found.expected)
            headline = f"has the right values, but in {actual} where {expected} is expected."
            pattern = Pattern("wrong_type", headline, "Which type does the docstring ask for?")
        else:
            pattern = recognise(trial, trials, aspect)
        if aspect == "values" and pattern.name != "only_default":
            pattern = self._reading.global_for_parameter() or pattern
        finding = self._finding(pattern, self._reading.line_for(aspect))
        finding.example = example_of(trial, aspect)
        if aspect in ("values", "refusals"):
            finding.figure = figure_for(trial)
        if aspect == "values":
            finding.fingerprint = _fingerprint(
                (bytes(it.case.arguments), bytes(it.behaviour.value), it.behaviour.raised)
                for it in failing
            )
        return finding

    def from_tests(self) -> Finding:
        """For when no shown case fails, and only a test's own words are left."""
        by_hand = [pair for pair in self._failed if not isinstance(pair[1].error, Wrong)]
        test, verdict = min(by_hand or self._failed, key=lambda pair: pair[0].hidden)
        kind = "hidden test" if test.hidden else "test"
        pattern = Pattern("", f"does not pass the {kind} “{test.title}”.", test.hint)
        if not test.hidden and verdict.attempt:
            return self._of_public_test(pattern, verdict.error, verdict.attempt.exchanges)
        if verdict.outcome == "timeout":
            pattern = faults.of_stop("timeout", "", self._reading)
        return self._finding(self._reading.global_for_parameter() or pattern)

    def _of_public_test(
        self, pattern: Pattern, error: BaseException | None, exchanges: list[Exchange]
    ) -> Finding:
        answer, detail = exchanges[-1].answer if exchanges else None, ""
        if answer and answer.raised and isinstance(error, StudentError | Halt):
            pattern = self._of_exception(answer.raised)
        elif isinstance(error, Halt):
            pattern = faults.of_stop(error.outcome, error.reason, self._reading)
        elif error:
            known = answer and not answer.raised and faults.of_assertion(error, answer)
            first_line = "" if known else show.clip(str(error).partition("\n")[0], 300)
            pattern, detail = known or pattern, authors_message(error) or first_line
        pattern = self._reading.global_for_parameter() or pattern
        finding = self._finding(pattern, self._reading.line_for("values"))
        finding.detail, finding.example = detail, transcript(exchanges)
        finding.fingerprint = _fingerprint([finding.headline, finding.example])
        return finding

    def _of_exception(self, raised: Raised) -> Pattern:
        return faults.of_exception(raised, self._member, self._reading, self._sitting.program)

    def _finding(self, pattern: Pattern, places: Iterable[Place] = ()) -> Finding:
        name = self._member.name
        hints = [pattern.hint, *(test.hint for test, _ in self._failed)]
        return Finding(
            function=name,
            headline=f"`{name}` {pattern.headline}",
            pattern=pattern.name or None,
            places=list(pattern.places or places),
            hint=next(filter(None, hints + self._exercise.hints.get(name, [])), ""),
            fingerprint=_fingerprint([name, pattern.name or pattern.headline]),
        )


def _fingerprint(parts: Iterable[object]) -> str:
    return hashlib.blake2b(repr(list(parts)).encode(), digest_size=8).hexdigest()
