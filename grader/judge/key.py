"""The answer key: what the reference and each mistake do on a probe's cases.

A full course computes each entry on first use, in guests like any other code, and keeps it for
the whole class. The students' edition has the public entries on record.
"""

import hashlib
from collections.abc import Callable, Iterator
from functools import cached_property

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from grader.course.exercise import Exercise
from grader.course.recording import Behaviour, Case, Stream
from grader.errors import GraderError
from grader.judge.example import example_of, example_text
from grader.judge.probe import Probe, seed_from
from grader.judge.sitting import Sitting
from grader.judge.trial import Trial, builtin_exception
from grader.sandbox.protocol import NOTHING, Answer, Call
from grader.sandbox.watchdog import Budget, Stopped
from grader.submission.workspace import Workspace

Seat = Callable[..., Sitting]

_decode_answer = msgspec.json.Decoder(Answer).decode
_REMEMBERED_ANSWERS = 16  # per case
_REMEMBERED_BYTES = 4096  # per answer
# Guests cannot import the grader, and `@mistake` means nothing at run time.
_GRADER_FOR_GUESTS = b"def mistake(*arguments, **options):\n    return lambda it: it\n"


def authors_files(exercise: Exercise) -> dict[str, bytes]:
    """The reference, the mistakes, and whatever they may import."""
    paths = (it for it in exercise.folder.glob("*.py") if not it.name.startswith("test_"))
    return {it.name: it.read_bytes() for it in paths} | {"grader.py": _GRADER_FOR_GUESTS}


class AnswerKey:
    def __init__(self, exercise: Exercise, seed: str, seat: Seat) -> None:
        self._exercise = exercise
        self._seed = seed
        self._seat = seat
        self._streams = {} if exercise.has_reference else exercise.recording.streams
        self._graded: dict[str, list[Case]] = {}
        self._has_mistakes: set[str] = set()
        self._passed: dict[int, set[bytes]] = {}
        self._trials: dict[int, dict[bytes, Trial]] = {}
        self._sittings: dict[str, Sitting] = {}

    def shown(self, probe: Probe, seconds: float) -> list[Case]:
        if probe.key not in self._streams:
            if not self._exercise.has_reference:
                raise GraderError("This test is not the one that was handed out. Restore the file.")
            self._streams[probe.key] = Stream(self._cases(probe, probe.shown_arguments(), seconds))
        return self._streams[probe.key].shown

    def graded(self, probe: Probe, seconds: float) -> list[Case]:
        if probe.key not in self._graded:
            arguments = probe.graded_arguments(seed_from(self._seed, self._exercise.id, probe.key))
            self._graded[probe.key] = self._cases(probe, arguments, seconds)
        return self._graded[probe.key]

    def stream(self, probe: Probe, seconds: float) -> Stream:
        """The shown cases, with what each of the function's mistakes does on them."""
        cases = self.shown(probe, seconds)
        stream = self._streams[probe.key]
        if self._exercise.has_reference and probe.key not in self._has_mistakes:
            self._has_mistakes.add(probe.key)
            for mistake in self._exercise.mistakes:
                if mistake.function == probe.member.name:
                    name = mistake.implementation
                    stream.mistakes[name] = self._mistaken(name, probe, cases, seconds)
        return stream

    def first_failure(self, probe: Probe, cases: list[Case], answers: list[Answer]) -> Trial | None:
        """A class gives few different answers, so those that have passed are not judged again."""
        passed = self._passed.setdefault(id(cases), set())
        if (digest := hashlib.sha256(msgspec.json.encode(answers)).digest()) in passed:
            return None
        failure = next((it for it in self.trials(probe, cases, answers) if it.flaws), None)
        if not failure and probe.standard.compares_results and len(passed) < _REMEMBERED_ANSWERS:
            passed.add(digest)
        return failure

    def trials(self, probe: Probe, cases: list[Case], answers: list[Answer]) -> Iterator[Trial]:
        """Likewise, a trial that has been made before comes with its comparison done."""
        for case, answer in zip(cases, answers, strict=True):
            encoded = msgspec.json.encode(answer)
            if not probe.standard.compares_results or len(encoded) > _REMEMBERED_BYTES:
                yield Trial(probe.member, probe.standard, case, answer)
                continue
            known = self._trials.setdefault(id(case), {})
            if (trial := known.get(encoded)) is None:
                # A copy, since the answer itself holds on to the whole reply.
                trial = Trial(probe.member, probe.standard, case, _decode_answer(encoded))
                if len(known) < _REMEMBERED_ANSWERS:
                    known[encoded] = trial
            yield trial

    def reference(self) -> Sitting:
        """A new sitting of the reference."""
        source = self._workspace.source(self._exercise.module.name)
        return self._seat(self._workspace, source, is_reference=True)

    def rest(self) -> None:
        """End the guests. They start again when the next entry is needed."""
        for sitting in self._sittings.values():
            sitting.close()

    @cached_property
    def _workspace(self) -> Workspace:
        return Workspace(authors_files(self._exercise))

    def _cases(self, probe: Probe, arguments: list[Raw], seconds: float) -> list[Case]:
        if "reference" not in self._sittings:
            self._sittings["reference"] = self.reference()
        blank = [Case(it, Behaviour(NOTHING)) for it in arguments]
        try:
            trials = _run(self._sittings["reference"], probe.member.name, probe, blank, seconds)
        except Stopped as stopped:
            raise GraderError(f"The reference {stopped.reason}.") from None
        return [Case(trial.case.arguments, _expectation(trial)) for trial in trials]

    def _mistaken(
        self, name: str, probe: Probe, cases: list[Case], seconds: float
    ) -> list[Behaviour]:
        if "mistakes" not in self._sittings:
            source = self._workspace.source("mistakes.py")
            self._sittings["mistakes"] = self._seat(self._workspace, source)
        try:
            return [
                it.behaviour for it in _run(self._sittings["mistakes"], name, probe, cases, seconds)
            ]
        except Stopped:
            return []


def _run(
    sitting: Sitting, name: str, probe: Probe, cases: list[Case], seconds: float
) -> list[Trial]:
    request = Call(name, [case.arguments for case in cases], track_arguments=True)
    answers = sitting.ask_alone(name, request, Budget(seconds)) if cases else []
    return [Trial(probe.member, probe.standard, *pair) for pair in zip(cases, answers, strict=True)]


def _expectation(trial: Trial) -> Behaviour:
    standard, behaviour = trial.standard, trial.behaviour
    if behaviour.raised:
        if trial.answer.raised and issubclass(builtin_exception(behaviour.raised), standard.raises):
            return Behaviour(NOTHING, behaviour.raised)
        raise GraderError(f"The reference fails:\n{example_text(example_of(trial, 'values'))}")
    if standard.accept and not standard.meaning:
        return Behaviour(NOTHING)
    return replace(behaviour, value=behaviour.value.copy(), changed_arguments=False)
