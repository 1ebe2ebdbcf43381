"""Find out what is wrong with one function."""

import hashlib
from collections.abc import Iterable

from grader.course.mistakes import Mistake
from grader.course.outline import Member
from grader.judge import show
from grader.judge.attempt import Attempt, Exchange, Halt, Wrong
from grader.judge.bench import Bench
from grader.judge.diagnosis import mistakes
from grader.judge.diagnosis.figures import figure_for
from grader.judge.diagnosis.mistakes import Observation
from grader.judge.diagnosis.patterns import Pattern, recognise, returned_nothing
from grader.judge.diagnosis.reading import Reading
from grader.judge.example import example_of, outcome_text, printed_text
from grader.judge.proxy import StudentError
from grader.judge.sitting import Sitting
from grader.judge.standing import Standing, misspelling, standing_of, student_frames
from grader.judge.trial import Aspect, Trial, authors_message, read_value, write_call
from grader.judge.verdict import Run, Verdict
from grader.results import Example, Finding, Place, Shown
from grader.sandbox.protocol import Raised
from grader.sandbox.watchdog import Budget, Stopped

Findings = dict[Aspect, Finding]

_ASPECTS: tuple[Aspect, ...] = ("values", "refusals", "arguments", "types")
# The function has already lost its points; this only finds the example.
_SHARE_OF_TIME_AFTER_TIMEOUT = 0.2
_MOST_CALLS_SHOWN = 8
_MOST_FRAMES = 6


class Inquiry:
    def __init__(self, bench: Bench, sitting: Sitting, member: Member, runs: list[Run]) -> None:
        self._bench = bench
        self._sitting = sitting
        self._member = member
        self._source = sitting.program.main.source
        self._reading = Reading(self._source, member)
        ours = [(run, it) for run in runs for it in run.verdicts if it.function == member.name]
        self._failed = [
            (run, it) for run, it in ours if it.outcome in ("failed", "error", "timeout")
        ]
        self._attempts = [it.attempt for run in runs for it in run.verdicts if it.attempt]

    def findings(self) -> Findings:
        if finding := self._in_source():
            return {"values": finding}
        try:
            found = self._in_trials(self._observe())
        except Stopped as stopped:
            call = write_call(self._member, stopped.case) if stopped.case else ""
            return {"values": self._stopped(stopped.outcome, stopped.reason, call)}
        if not found or ("values" not in found and self._failed_by_hand()):
            found = {"values": self._in_tests(), **found}
        return found

    def _in_source(self) -> Finding | None:
        name, outline = self._member.name, self._bench.exercise.outline
        standing = standing_of(self._source, name, outline)
        definition = self._source.definition(name)
        if standing is Standing.BROKEN and definition:
            hint = "Python cannot read this line. The cause may also be just before it."
            pattern = Pattern("syntax_error", f"has a syntax error: {definition.message}.", hint)  # type: ignore[union-attr]
            return self._finding(pattern, [definition.place])
        if standing is Standing.MISSPELT and (other := misspelling(self._source, name, outline)):
            pattern = Pattern(
                "misspelt", f"is missing, but there is a `{other}`.", f"Rename it to `{name}`."
            )
            return self._finding(pattern, [self._source.bindings[other][-1].place])
        return None

    def _observe(self) -> list[Observation]:
        """The function's answers on the shown stream of every test that uses it."""
        name, seen = self._member.name, []
        share = _SHARE_OF_TIME_AFTER_TIMEOUT if self._sitting.timeouts[name] else 1
        for attempt in self._attempts:
            for probe in (it for it in attempt.probes if it.member is self._member):
                stream = self._bench.key.stream(probe, attempt.budget.seconds)
                arguments = [case.arguments for case in stream.shown]
                budget = Budget(attempt.budget.seconds * share)
                answers = self._sitting.answer_shown(name, arguments, budget, eager=True)
                for index, pair in enumerate(zip(stream.shown, answers, strict=True)):
                    mistaken = {it: did[index] for it, did in stream.mistakes.items() if did}
                    seen.append(Observation(Trial(self._member, probe.standard, *pair), mistaken))
        return seen

    def _in_trials(self, seen: list[Observation]) -> Findings:
        by_hand = (it for attempt in self._public() for it in attempt.trials)
        trials = [*(it for it in by_hand if it.member is self._member), *(it.trial for it in seen)]
        declared = [it for it in self._bench.exercise.mistakes if it.function == self._member.name]
        found: Findings = {}
        for aspect in _ASPECTS:
            failing = [it for it in trials if aspect in it.flaws]
            if not failing:
                continue
            if (first := found.get("values")) and self._follows_from(first, aspect, seen, declared):
                continue
            finding = found[aspect] = self._of_trial(trials, _smallest(failing), aspect)
            if mistake := mistakes.match(declared, seen, aspect):
                finding.mistake, finding.pattern = mistake.name, None
                finding.headline, finding.hint = mistake.headline, mistake.hint or finding.hint
        return found

    def _follows_from(
        self, first: Finding, aspect: Aspect, seen: list[Observation], declared: list[Mistake]
    ) -> bool:
        """Whether the finding about wrong values has said enough."""
        if aspect == "types":
            return True
        if named := next((it for it in declared if it.name == first.mistake), None):
            return mistakes.explains(named, declared, seen, aspect)
        return aspect == "refusals"

    def _of_trial(self, trials: list[Trial], trial: Trial, aspect: Aspect) -> Finding:
        pattern = recognise([trial, *(it for it in trials if it is not trial)], aspect)
        places = self._reading.line_for(aspect)
        if aspect == "values":
            if trial.answer.raised:
                pattern, places = self._of_exception(trial.answer.raised)
            pattern, places = self._or_global(pattern, places)
        finding = self._finding(pattern or Pattern("", "returns a wrong result."), places)
        finding.example = example_of(trial, aspect)
        finding.figure = figure_for(trial) if aspect in ("values", "refusals") else None
        finding.fingerprint = _fingerprint(
            (bytes(it.case.arguments), bytes(it.behaviour.value), it.behaviour.raised)
            if aspect == "values"
            else aspect
            for it in trials
            if aspect in it.flaws
        )
        return finding

    def _or_global(
        self, pattern: Pattern | None, places: list[Place]
    ) -> tuple[Pattern | None, list[Place]]:
        if found := self._reading.global_for_parameter():
            return found[0], [found[1]]
        return pattern, places

    def _of_exception(self, raised: Raised) -> tuple[Pattern, list[Place]]:
        frames = student_frames(self._sitting.program, raised)[-_MOST_FRAMES:]
        here = frames or self._reading.line_for("refusals")[:1]
        if raised.missing:
            return Pattern("not_defined", "is not defined, because its definition failed."), here
        if not frames and raised.name == "TypeError" and (wrong := self._reading.wrong_signature()):
            return wrong, [it.place for it in [self._source.definition(self._member.name)] if it]
        name = show.clip(raised.name, 80).replace("`", "")
        return Pattern(
            "exception", f"raises `{name}`.", _ADVICE.get(raised.nearest_builtin, "")
        ), here

    def _stopped(self, outcome: str, reason: str, call: str) -> Finding:
        if outcome == "timeout":
            hint = "Follow the example by hand. What makes each loop end, and does that happen?"
            pattern = Pattern("timeout", "does not finish in time.", hint)
        else:
            pattern = Pattern("crash", f"{reason}.")
        finding = self._finding(pattern, self._reading.line_for(None))
        finding.example = Example(call, Shown("no result")) if call else None
        return finding

    def _public(self) -> Iterable[Attempt]:
        return (attempt for attempt in self._attempts if not attempt.hidden)

    def _failed_by_hand(self) -> bool:
        """Whether a public test failed on an assertion of its own."""
        return any(
            not run.test.hidden and not isinstance(it.error, Wrong) for run, it in self._failed
        )

    def _in_tests(self) -> Finding:
        """For when no shown case fails: only a test's own words are left."""
        by_hand = [pair for pair in self._failed if not isinstance(pair[1].error, Wrong)]
        run, verdict = min(by_hand or self._failed, key=lambda pair: pair[0].test.hidden)
        kind = "hidden test" if run.test.hidden else "test"
        pattern = Pattern("", f"does not pass the {kind} “{run.test.title}”.", run.test.hint)
        if not run.test.hidden and verdict.attempt:
            return self._of_public_test(pattern, verdict, verdict.attempt.exchanges)
        if verdict.outcome == "timeout":
            return self._stopped("timeout", "", "")
        return self._finding(*self._or_global(pattern, []))  # type: ignore[arg-type]

    def _of_public_test(
        self, pattern: Pattern, verdict: Verdict, exchanges: list[Exchange]
    ) -> Finding:
        error, answer = verdict.error, exchanges[-1].answer if exchanges else None
        calls = "\n".join(map(_exchange_text, _recent(exchanges)))
        if answer is None and isinstance(error, Halt):
            return self._stopped(error.outcome, error.reason, calls)
        places = self._reading.line_for("values")
        result = read_value(answer.value) if answer else ...
        if answer and answer.raised and isinstance(error, StudentError | Halt):
            pattern, places = self._of_exception(answer.raised)
        elif result is None and answer and not answer.raised and "None" in str(error):
            pattern = returned_nothing(answer.printed)
        finding = self._finding(*self._or_global(pattern, places))  # type: ignore[arg-type]
        if answer:
            actual = outcome_text(answer) or show.value_text(result)
            finding.example = Example(calls, actual, printed=printed_text(answer))
            finding.fingerprint = _fingerprint([finding.headline, calls, actual.text])
        if error and not isinstance(error, StudentError | Halt):
            finding.detail = authors_message(error) or show.clip(str(error).partition("\n")[0], 300)
        return finding

    def _finding(self, pattern: Pattern, places: list[Place]) -> Finding:
        name = self._member.name
        hints = [run.test.hint for run, _ in self._failed] + self._bench.exercise.hints.get(
            name, []
        )
        return Finding(
            function=name,
            headline=f"`{name}` {pattern.headline}",
            pattern=pattern.name or None,
            places=places,
            hint=pattern.hint or next(filter(None, hints), ""),
            fingerprint=_fingerprint([name, pattern.name or pattern.headline]),
        )


_ADVICE = {
    "NotImplementedError": "That line is a placeholder. Replace it with your own code.",
    "NameError": "Check the spelling, and that the line which defines the name was not skipped.",
    "RecursionError": "It keeps calling itself. What should make it stop?",
    "EOFError": "Nobody types anything during grading. Work from the parameters, without `input`.",
    "IndexError": "Print the index and the length just before this line. Which is not what you meant?",
}


def _smallest(trials: list[Trial]) -> Trial:
    return min(trials, key=lambda it: len(it.case.arguments))


def _recent(exchanges: list[Exchange]) -> list[Exchange]:
    """An object's history matters to its last call; a plain function's does not."""
    has_state = any(it.member.kind == "class" for it in exchanges)
    return exchanges[-_MOST_CALLS_SHOWN:] if has_state else exchanges[-1:]


def _exchange_text(exchange: Exchange) -> str:
    member = exchange.member
    if exchange.case is None:
        return member.name
    call = write_call(member, exchange.case)
    return f"{member.name.lower()} = {call}" if member.kind == "class" else call


def _fingerprint(parts: Iterable[object]) -> str:
    return hashlib.blake2b(repr(list(parts)).encode(), digest_size=8).hexdigest()
