"""The answer key: what the reference and each mistake do on a probe's cases.

A full course computes each sheet in guests, like any other code. It keeps those that the tests
ask for when they run on the reference, by function, options and inputs. If a student's result
leads a test to other inputs, their sheet is made for that student alone. The students' edition
has the public sheets on record.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from msgspec import Raw
from msgspec.structs import replace

from grader.course.exercise import Exercise
from grader.course.outline import Member
from grader.course.recording import Behaviour, Case, Origins, Stream
from grader.errors import GraderError
from grader.judge.channel import Exchange, read_value
from grader.judge.compare import Tolerance, difference
from grader.judge.example import example_of, example_text
from grader.judge.fingerprint import fingerprint
from grader.judge.handles import StudentError
from grader.judge.probe import Draw, Probe, seed_from
from grader.judge.sheet import Sheet
from grader.judge.sitting import Sitting
from grader.judge.trial import Standard, Trial, write_call
from grader.judge.trust import Trust
from grader.sandbox import wire
from grader.sandbox.protocol import NOTHING, Answer, Call
from grader.sandbox.watchdog import Budget, Stopped
from grader.submission.workspace import Workspace

Seat = Callable[..., Sitting]

# Between the inputs that two machines draw.
_ROUNDING = Tolerance(rtol=1e-9, atol=1e-12)
_INCOMPARABLE = {
    "_Unsendable": "a value that contains itself or nests too deeply",
    "LongIterator": "an iterator that is too long",
    "unreadable": "a value that is too large",
}
# Guests cannot import the grader, and `@mistake` means nothing at run time.
_GRADER_FOR_GUESTS = b"def mistake(*arguments, **options):\n    return lambda it: it\n"


def authors_files(exercise: Exercise) -> dict[str, bytes]:
    """The reference, the mistakes, and whatever they may import."""
    paths = (it for it in exercise.folder.glob("*.py") if not it.name.startswith("test_"))
    return {it.name: it.read_bytes() for it in paths} | {"grader.py": _GRADER_FOR_GUESTS}


@dataclass
class OutsideTests:
    """Uses a guest for the answer key or the diagnosis."""

    sitting: Sitting
    budget: Budget
    members: Mapping[str, Member]
    trust: Trust = field(default_factory=Trust)
    exchanges: list[Exchange] = field(default_factory=list)

    def ask(self, function: str, request: Call, exchange: Exchange | None = None) -> Answer:
        return self.sitting.ask(function, request, self.budget, secret=False)[0]

    def answers(self, probe: Probe, draw: Draw, name: str = "") -> list[Answer]:
        channel = self.sitting.channel

        def request() -> Call:
            for method, *arguments in probe.setup:
                channel.arrange(method, *arguments)
            call = probe.request(draw.cases, channel.lend(draw.lent), shown=True, eager=True)
            return replace(call, target=name or call.target)

        channel.asker = self
        if not draw.cases:
            return []
        return self.sitting.ask_alone(name or probe.member.name, request, self.budget)


class AnswerKey:
    def __init__(self, exercise: Exercise, seed: str, seat: Seat) -> None:
        self.origins = Origins() if exercise.has_reference else exercise.recording.origins
        self._exercise = exercise
        self._seed = seed
        self._seat = seat
        self._is_rehearsing = False
        self._noted: Origins | None = None
        # Several, where a test asks the same again: the reference may have state.
        self._sheets: dict[object, list[Sheet]] = {}
        self._kept: set[Sheet] = set()
        self._recorded: dict[tuple[str, Tolerance], Sheet] = {}
        self._reference: Sitting | None = None
        # The kept sheets that this student has met, and the running reference has not.
        self._behind: list[Sheet] = []

    @contextmanager
    def rehearsing(self) -> Iterator[None]:
        self._is_rehearsing = True
        try:
            with self.noting(self.origins):
                yield
        finally:
            self._is_rehearsing = False

    @contextmanager
    def noting(self, origins: Origins | None) -> Iterator[None]:
        """Note there where the tests get objects from the reference."""
        self._noted = origins
        try:
            yield
        finally:
            self._noted = None

    def trust(self, test_id: str, sitting: Sitting) -> Trust:
        if sitting.is_reference:
            return Trust(self._noted, test_id, learns=True)
        return Trust(self.origins, test_id)

    def sheet(
        self, probe: Probe, seconds: float, used: Collection[Sheet], *, hidden: bool
    ) -> tuple[Sheet, list[Any]]:
        """The cases that decide a test, and the functions of the test that they refer to."""

        def draw() -> Draw:
            if not hidden:
                return probe.shown_arguments()
            return probe.graded_arguments(seed_from(self._seed, self._exercise.id, probe.key))

        def kept(identity: object) -> Sheet | None:
            sheets = self._sheets.get(identity, ())
            sheet = next((sheet for sheet in sheets if sheet not in used), None)
            self._behind += [sheet] if sheet else []
            return sheet

        # Drawing takes longer than grading, so a generator that was seen before is not run.
        by_generator = _by_generator(probe)
        if sheet := kept(by_generator):
            return sheet, []
        drawn = draw()
        by_cases = _identity(probe, [list(map(bytes, drawn.cases)), drawn.lent])
        if sheet := kept(by_cases):
            return sheet, drawn.lent
        can_skip_drawing = not drawn.lent and by_generator == _by_generator(probe)
        sheet = self._compute(probe, drawn, seconds)
        if self._is_rehearsing:
            self._kept.add(sheet)
            for identity in filter(None, [by_cases, can_skip_drawing and by_generator]):
                self._sheets.setdefault(identity, []).append(sheet)
        # The reference has used these functions, and they may remember it.
        return sheet, draw().lent if drawn.lent else []

    def recorded(self, probe: Probe, *, may_depend_on_student: bool) -> tuple[Sheet, list[Any]]:
        """In the students' edition, whose numpy may draw other numbers than the recorded ones."""
        streams, subject = self._exercise.recording.streams, _subject(probe)
        keys = [
            key
            for key, stream in streams.items()
            if key.rpartition("#")[0] == probe.test_id and stream.subject in ("", subject)
        ]
        keys.sort(key=lambda key: key != probe.key)
        drawn = probe.shown_arguments()
        alike = (key for key in keys if _has_cases(streams[key], drawn))
        name = _generator_name(probe)
        guesses = (
            key
            for key in keys
            if (name and streams[key].generator == name)
            or (key == probe.key and not (may_depend_on_student and streams[key].subject))
        )
        if (key := next(alike, None) or next(guesses, None)) is None:
            raise GraderError(
                "No answers are on record for the inputs that this test takes from your results."
                if keys and may_depend_on_student
                else "This test is not the one that was handed out. Restore the file."
            )
        if (known := (key, probe.standard.tolerance)) not in self._recorded:
            if any(wire.handles_in(read_value(case.expected.value)) for case in streams[key].shown):
                raise GraderError("This test's answers were not recorded. Ask for a new handout.")
            self._recorded[known] = Sheet(probe, streams[key], lends=bool(drawn.lent))
        return self._recorded[known], drawn.lent

    def shown(self, graded: Sheet, seconds: float) -> Sheet | None:
        """The cases that explain a hidden test. Inputs that a student steered may hold secrets."""
        if graded.shown is None and graded in self._kept:
            drawn = graded.probe.shown_arguments()
            with self._fresh_reference():
                graded.shown = self._compute(graded.probe, drawn, seconds)
        return graded.shown

    def stream(self, sheet: Sheet, seconds: float) -> Stream:
        """Shown cases, with what each of the function's mistakes does on them."""
        if self._exercise.has_reference and not sheet.has_mistakes:
            sheet.has_mistakes = True
            names = [
                mistake.implementation
                for mistake in self._exercise.mistakes
                if mistake.function == sheet.probe.member.name
            ]
            if names:
                sitting = self._seat(self._workspace, self._workspace.source("mistakes.py"))
                with closing(sitting):
                    for name in names:
                        sheet.stream.mistakes[name] = self._mistaken(sitting, name, sheet, seconds)
        return sheet.stream

    def reference(self) -> Sitting:
        """A new sitting of the reference."""
        source = self._workspace.source(self._exercise.module.name)
        return self._seat(self._workspace, source, is_reference=True)

    def rest(self) -> None:
        """End the reference's guest. It starts again when the next sheet is needed."""
        self._behind.clear()
        if self._reference:
            self._reference.close()

    @cached_property
    def _workspace(self) -> Workspace:
        return Workspace(authors_files(self._exercise))

    @contextmanager
    def _fresh_reference(self) -> Iterator[None]:
        """What is kept for the class must not depend on what was asked before."""
        self.rest()
        try:
            yield
        finally:
            self.rest()

    def _compute(self, probe: Probe, drawn: Draw, seconds: float) -> Sheet:
        sitting = self._reference = self._reference or self.reference()
        user = OutsideTests(sitting, Budget(seconds), self._exercise.outline.members)
        try:
            self._catch_up(user, probe.member)
            answers = user.answers(probe, drawn)
            cases = []
            for arguments, answer in zip(drawn.cases, answers, strict=True):
                blank = Case(arguments, Behaviour(NOTHING))
                trial = Trial(
                    probe.member, probe.standard, blank, answer, "", sitting.channel, drawn.lent
                )
                cases.append(Case(arguments, _expectation(trial)))
        except Stopped as stopped:
            raise GraderError(f"The reference {stopped.reason}.") from None
        finally:
            if probe.setup:
                self.rest()
        stream = Stream(cases, subject=_subject(probe), generator=_generator_name(probe))
        return Sheet(probe, stream, lends=bool(drawn.lent))

    def _catch_up(self, user: OutsideTests, member: Member) -> None:
        """Give the reference the calls that the student has had, in case it counts them."""
        for sheet in self._behind:
            if sheet.probe.member is member and not sheet.lends and not sheet.probe.setup:
                earlier = OutsideTests(user.sitting, Budget(user.budget.seconds), user.members)
                earlier.answers(sheet.probe, Draw(sheet.arguments, []))
        self._behind = [sheet for sheet in self._behind if sheet.probe.member is not member]

    def _mistaken(
        self, sitting: Sitting, name: str, sheet: Sheet, seconds: float
    ) -> list[Behaviour]:
        probe, members = sheet.probe, self._exercise.outline.members
        lent = probe.shown_arguments().lent if sheet.lends else []
        try:
            user = OutsideTests(sitting, Budget(seconds), members)
            answers = user.answers(probe, Draw(sheet.arguments, lent), name)
            return [
                Trial(
                    probe.member, probe.standard, case, answer, "", sitting.channel, lent
                ).behaviour
                for case, answer in zip(sheet.cases, answers, strict=True)
            ]
        except (Stopped, StudentError):
            return []


def _by_generator(probe: Probe) -> object:
    return _identity(probe, probe.inputs)


def _identity(probe: Probe, inputs: object) -> object:
    """All that a sheet depends on, or None if that cannot be told."""
    standard = probe.standard
    if (found := fingerprint((inputs, standard.meaning, standard.figure, probe.setup))) is None:
        return None
    return probe.test_id, _subject(probe), standard.tolerance, *_checks(standard), found


def _checks(standard: Standard) -> tuple[bool, ...]:
    return standard.keeps_arguments, standard.integers, standard.same_types


def _subject(probe: Probe) -> str:
    """The function, and those options that decide what is expected of it."""
    standard = probe.standard
    meaning = getattr(standard.meaning, "__name__", "meaning") if standard.meaning else ""
    accept = "accept" if standard.accept else ""
    return " ".join(
        filter(None, [probe.member.name, str(probe.cases), meaning, accept, *standard.raises])
    )


def _generator_name(probe: Probe) -> str:
    """Empty unless it stands at the top level, where it captures nothing."""
    name = getattr(probe.inputs, "__qualname__", "")
    return "" if "<" in name else name


def _has_cases(stream: Stream, drawn: Draw) -> bool:
    return len(stream.shown) == len(drawn.cases) and all(
        case.arguments == arguments
        or not difference(_comparable(arguments), _comparable(case.arguments), _ROUNDING)
        for case, arguments in zip(stream.shown, drawn.cases, strict=True)
    )


def _comparable(arguments: Raw) -> Any:
    return read_value(arguments, lambda remote: remote.type_name)


def _expectation(trial: Trial) -> Behaviour:
    standard, behaviour = trial.standard, trial.behaviour
    if behaviour.raised:
        if trial.answer.raised and standard.allowing(behaviour.raised):
            return Behaviour(NOTHING, behaviour.raised)
        raise GraderError(f"The reference fails:\n{example_text(example_of(trial, 'values'))}")
    if standard.accept and not standard.meaning:
        return Behaviour(NOTHING)
    if remotes := wire.handles_in(trial.actual):
        call = write_call(trial.member, trial.case.arguments)
        raise GraderError(f"{call}: {_incomparable(remotes[0], standard)}")
    return replace(behaviour, value=behaviour.value.copy(), changed_arguments=False)


def _incomparable(remote: wire.Remote, standard: Standard) -> str:
    what = _INCOMPARABLE.get(remote.type_name, f"a `{remote.type_name}`")
    if standard.meaning:
        return f"the `meaning` gives {what}, which cannot be compared. Make it give plain data."
    return (
        f"the reference gives {what}, which cannot be compared. Give `agrees` a `meaning` that "
        "turns it into plain data, such as `meaning=lambda result, **arguments: str(result)`."
    )
