"""The answer key: what the reference and each mistake do on the cases of an `agrees`.

A full course computes the answers in guests, like any other code. It keeps the case sets that the
tests ask for when they run on the reference, by function, options and inputs. If a student's result
leads a test to other inputs, those are answered for that student alone. The students' edition
reads the public case sets from its recording.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from operator import attrgetter
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.structs import replace

from grader.course.exercise import Exercise
from grader.course.outline import RequiredName
from grader.course.recording import Behaviour, Case, ObjectSources, Stream
from grader.errors import GraderError
from grader.runner.case_set import CaseSet
from grader.runner.comparison import (
    CaseResult,
    CompareOptions,
    Comparison,
    Draw,
    seed_from,
    write_call,
)
from grader.runner.examples import example_of, example_text
from grader.runner.fingerprint import fingerprint
from grader.runner.remote.channel import RecordedCall, read_value
from grader.runner.remote.handles import StudentError
from grader.runner.remote.trust import Trust
from grader.runner.student_process import StudentProcess
from grader.sandbox.protocol import NOTHING, Answer, Call
from grader.sandbox.watchdog import GuestStopped, TimeLimit
from grader.submission.finder import SubmissionFiles
from grader.values import serialize
from grader.values.compare import Tolerance, difference

# By how much the inputs that two machines draw may differ.
_ROUNDING = Tolerance(rtol=1e-9, atol=1e-12)
_INCOMPARABLE = {
    "_Unsendable": "a value that contains itself or nests too deeply",
    "LongIterator": "an iterator that is too long",
    "unreadable": "a value that is too large",
}
# Guests cannot import the grader, and `@mistake` means nothing at run time.
_GRADER_FOR_GUESTS = b"def mistake(*arguments, **options):\n    return lambda function: function\n"


def authors_files(exercise: Exercise) -> dict[str, bytes]:
    """The reference, the mistakes, and whatever they may import."""
    paths = (path for path in exercise.folder.glob("*.py") if not path.name.startswith("test_"))
    names = [*(path.name for path in paths), exercise.module.name, *exercise.config.modules]
    files = {name: (exercise.folder / name).read_bytes() for name in names}
    if exercise.notebook and (mistakes := files.get("mistakes.py")):
        module = exercise.notebook.as_module(mistakes.decode(errors="replace"))
        files[f"{exercise.id}.py"] = module.encode()
    return files | {"grader.py": _GRADER_FOR_GUESTS}


class OutsideTests(Struct):
    """Stands in for a `TestContext` when the answer key or the diagnosis calls a function."""

    process: StudentProcess
    time_limit: TimeLimit
    members: Mapping[str, RequiredName]
    trust: Trust = field(default_factory=Trust)
    recorded_calls: list[RecordedCall] = []

    def ask(self, function: str, request: Call, recorded: RecordedCall | None = None) -> Answer:
        return self.process.ask(function, request, self.time_limit, secret=False)[0]

    def answers(self, comparison: Comparison, draw: Draw, name: str = "") -> list[Answer]:
        channel = self.process.channel
        self.process.go_to(comparison.after)

        def request() -> Call:
            for method, *arguments in comparison.setup:
                channel.call_fixture(method, *arguments)
            call = comparison.request(
                draw.cases, channel.add_test_objects(draw.test_objects), shown=True, eager=True
            )
            return replace(call, target=name or call.target)

        channel.caller = self
        if not draw.cases:
            return []
        return self.process.ask_alone(name or comparison.member.name, request, self.time_limit)


class AnswerKey:
    def __init__(
        self, exercise: Exercise, seed: str, start_whole: Callable[..., StudentProcess]
    ) -> None:
        self.origins = ObjectSources() if exercise.has_reference else exercise.recording.origins
        # The ids of the pytest items that use `student.beside`, whose result a student can forge.
        self.tests_beside: set[str] = set()
        # The answers that public tests hand out with `reveal`, for the recording.
        self.revealed: dict[str, Stream] = {}
        # For each use of `agrees` with an `accept`: whether that always returned something.
        verdicts = [] if exercise.has_reference else exercise.recording.verdicts
        self.gives_verdicts = dict.fromkeys(verdicts, True)
        self._exercise = exercise
        self._seed = seed
        self._start = start_whole
        self._is_running_on_reference = False
        self._noted: ObjectSources | None = None
        # A list, since a reference with state may answer a repeated comparison differently.
        self._case_sets: dict[object, list[CaseSet]] = {}
        # What the reference had where a test looks at a variable, at plots or at a script's output.
        self._answers: dict[str, Raw] = {}
        self._kept: set[CaseSet] = set()
        self._recorded: dict[tuple[str, Tolerance], CaseSet] = {}
        self._reference: StudentProcess | None = None
        # Kept case sets that this student has answered, but the running reference has not.
        self._not_yet_replayed: list[CaseSet] = []

    @contextmanager
    def running_on_reference(self) -> Iterator[None]:
        self._is_running_on_reference = True
        try:
            with self.noting(self.origins):
                yield
        finally:
            self._is_running_on_reference = False

    @contextmanager
    def noting(self, origins: ObjectSources | None) -> Iterator[None]:
        """Record in `origins` which of the reference's calls give the tests objects."""
        self._noted = origins
        try:
            yield
        finally:
            self._noted = None

    def trust(self, test_id: str, process: StudentProcess) -> Trust:
        if process.is_reference:
            return Trust(self._noted, test_id, learns=True)
        return Trust(self.origins, test_id)

    def is_accepted(self, key: str, verdict: object) -> bool:
        """None is a yes from an `accept` that only asserts, and a no from one like `re.match`."""
        if self._is_running_on_reference:
            self.gives_verdicts[key] = self.gives_verdicts.get(key, True) and verdict is not None
        return not self.gives_verdicts.get(key) if verdict is None else bool(verdict)

    def case_set(
        self, comparison: Comparison, seconds: float, used: Collection[CaseSet], *, hidden: bool
    ) -> tuple[CaseSet, list[Any]]:
        """The cases that decide a test, and the functions of the test that they refer to."""

        def draw() -> Draw:
            if not hidden:
                return comparison.shown_arguments()
            return comparison.graded_arguments(
                seed_from(self._seed, self._exercise.id, comparison.key)
            )

        def kept(identity: object) -> CaseSet | None:
            case_sets = self._case_sets.get(identity, ())
            case_set = next((case_set for case_set in case_sets if case_set not in used), None)
            self._not_yet_replayed += [case_set] if case_set else []
            return case_set

        # Drawing takes longer than grading, so a generator that was seen before is not run.
        by_generator = _by_generator(comparison)
        if case_set := kept(by_generator):
            return case_set, []
        drawn = draw()
        by_cases = _identity(comparison, [list(map(bytes, drawn.cases)), drawn.test_objects])
        if case_set := kept(by_cases):
            return case_set, drawn.test_objects
        can_skip_drawing = not drawn.test_objects and by_generator == _by_generator(comparison)
        case_set = self._compute(comparison, drawn, seconds)
        if self._is_running_on_reference:
            self._kept.add(case_set)
            for identity in filter(None, [by_cases, can_skip_drawing and by_generator]):
                self._case_sets.setdefault(identity, []).append(case_set)
        # Draw the functions again: the reference's calls may have changed their state.
        return case_set, draw().test_objects if drawn.test_objects else []

    def recorded(
        self, comparison: Comparison, *, may_depend_on_student: bool
    ) -> tuple[CaseSet, list[Any]]:
        """Like `case_set`, but from the recording of the students' edition.

        The student's numpy may draw other numbers than were recorded, so where no recorded inputs
        match, the generator's name or the comparison's position in the test decides.
        """
        streams, subject = self._exercise.recording.streams, _subject(comparison)
        keys = [
            key
            for key, stream in streams.items()
            if key.rpartition("#")[0] == comparison.test_id and stream.subject in ("", subject)
        ]
        keys.sort(key=lambda key: key != comparison.key)
        drawn = comparison.shown_arguments()
        alike = (key for key in keys if _has_cases(streams[key], drawn))
        name = _generator_name(comparison)
        guesses = (
            key
            for key in keys
            if (name and streams[key].generator == name)
            or (key == comparison.key and not (may_depend_on_student and streams[key].subject))
        )
        if (key := next(alike, None) or next(guesses, None)) is None:
            raise GraderError(
                "No answers are on record for the inputs that this test takes from your results."
                if keys and may_depend_on_student
                else "This test is not the one that was handed out. Restore the file."
            )
        if (known := (key, comparison.options.tolerance)) not in self._recorded:
            if any(
                serialize.handles_in(read_value(case.expected.value)) for case in streams[key].shown
            ):
                raise GraderError("This test's answers were not recorded. Ask for a new handout.")
            self._recorded[known] = CaseSet(
                comparison, streams[key], has_callbacks=bool(drawn.test_objects)
            )
        return self._recorded[known], drawn.test_objects

    def answer(self, key: str, own: Raw, process: StudentProcess, *, is_public: bool) -> Raw:
        """What the reference had at the point of a test that `key` names, where this has `own`."""
        if process.is_reference:
            if self._is_running_on_reference:
                self._answers[key] = own.copy()
            if is_public:
                self.revealed[key] = Stream([Case(NOTHING, Behaviour(own.copy()))], subject="value")
            return own
        if key in self._answers:
            return self._answers[key]
        if not self._exercise.has_reference and key in self._exercise.recording.streams:
            return self._exercise.recording.streams[key].shown[0].expected.value
        raise GraderError(
            "No answer is on record for this check: on the reference, the test did not come to it "
            "with the same inputs."
        )

    def shown_cases(self, name: str) -> list[Raw]:
        """The arguments of the function's cases that a student may see, from all of its tests."""
        if self._exercise.has_reference:
            comparisons = sorted((kept.comparison for kept in self._kept), key=attrgetter("key"))
            own = (comparison for comparison in comparisons if comparison.member.name == name)
            return [case for comparison in own for case in comparison.shown_arguments().cases]
        streams = self._exercise.recording.streams.values()
        own_streams = (stream for stream in streams if stream.subject.startswith(f"{name} "))
        return [case.arguments for stream in own_streams for case in stream.shown]

    def shown(self, graded: CaseSet, seconds: float) -> CaseSet | None:
        """Cases that may be shown to explain a hidden test.

        None if the student's results chose the inputs, since those could reveal a secret.
        """
        if graded.shown is None and graded in self._kept:
            drawn = graded.comparison.shown_arguments()
            with self._fresh_reference():
                graded.shown = self._compute(graded.comparison, drawn, seconds)
        return graded.shown

    def stream(self, case_set: CaseSet, seconds: float) -> Stream:
        """Shown cases, with what each of the function's mistakes does on them."""
        if self._exercise.has_reference and not case_set.has_mistakes:
            case_set.has_mistakes = True
            names = [
                mistake.implementation
                for mistake in self._exercise.mistakes
                if mistake.function == case_set.comparison.member.name
            ]
            if names:
                process = self._start(self._submitted, self._submitted.source("mistakes.py"))
                with closing(process):
                    for name in names:
                        case_set.stream.mistakes[name] = self._run_mistake(
                            process, name, case_set, seconds
                        )
        return case_set.stream

    def reference(self) -> StudentProcess:
        """A new process for the reference."""
        source = self._submitted.source(self._exercise.module.name)
        return self._start(self._submitted, source, is_reference=True)

    def close_guests(self) -> None:
        """End the reference's guest. It starts again when an answer is next needed."""
        self._not_yet_replayed.clear()
        if self._reference:
            self._reference.close()
            self._reference = None  # or its limits would count all students together

    @cached_property
    def _submitted(self) -> SubmissionFiles:
        return SubmissionFiles(authors_files(self._exercise))

    @contextmanager
    def _fresh_reference(self) -> Iterator[None]:
        """Use a new guest, since answers kept for the class must not depend on earlier calls."""
        self.close_guests()
        try:
            yield
        finally:
            self.close_guests()

    def _compute(self, comparison: Comparison, drawn: Draw, seconds: float) -> CaseSet:
        process = self._reference = self._reference or self.reference()
        caller = OutsideTests(process, TimeLimit(seconds), self._exercise.outline.members)
        try:
            self._catch_up(caller, comparison.member)
            answers = caller.answers(comparison, drawn)
            cases = []
            for arguments, answer in zip(drawn.cases, answers, strict=True):
                blank = Case(arguments, Behaviour(NOTHING))
                case_result = comparison.result(blank, answer, process.channel, drawn.test_objects)
                cases.append(Case(arguments, _expectation(case_result)))
        except GuestStopped as stopped:
            raise GraderError(f"The reference {stopped.reason}.") from None
        finally:
            if comparison.setup:
                self.close_guests()
        stream = Stream(cases, subject=_subject(comparison), generator=_generator_name(comparison))
        return CaseSet(comparison, stream, has_callbacks=bool(drawn.test_objects))

    def _catch_up(self, caller: OutsideTests, member: RequiredName) -> None:
        """Give the reference the calls that the student has had, in case it counts them."""
        for case_set in self._not_yet_replayed:
            if (
                case_set.comparison.member is member
                and not case_set.has_callbacks
                and not case_set.comparison.setup
            ):
                earlier = OutsideTests(
                    caller.process, TimeLimit(caller.time_limit.seconds), caller.members
                )
                earlier.answers(case_set.comparison, Draw(case_set.arguments, []))
        self._not_yet_replayed = [
            case_set
            for case_set in self._not_yet_replayed
            if case_set.comparison.member is not member
        ]

    def _run_mistake(
        self, process: StudentProcess, name: str, case_set: CaseSet, seconds: float
    ) -> list[Behaviour]:
        comparison, members = case_set.comparison, self._exercise.outline.members
        test_objects = comparison.shown_arguments().test_objects if case_set.has_callbacks else []
        try:
            caller = OutsideTests(process, TimeLimit(seconds), members)
            answers = caller.answers(comparison, Draw(case_set.arguments, test_objects), name)
            return [
                comparison.result(case, answer, process.channel, test_objects).behaviour
                for case, answer in zip(case_set.cases, answers, strict=True)
            ]
        except (GuestStopped, StudentError):
            return []


def _by_generator(comparison: Comparison) -> object:
    return _identity(comparison, comparison.inputs)


def _identity(comparison: Comparison, inputs: object) -> object:
    """A key for all that a case set depends on, or None if that cannot be told."""
    options = comparison.options
    if (found := fingerprint((inputs, options.meaning, options.figure, comparison.setup))) is None:
        return None
    return comparison.test_id, _subject(comparison), options.tolerance, *_checks(options), found


def _checks(options: CompareOptions) -> tuple[object, ...]:
    return options.keeps_arguments, options.integers, options.same_types, options.ignore


def _subject(comparison: Comparison) -> str:
    """The function, and those options that decide what is expected of it."""
    options = comparison.options
    meaning = getattr(options.meaning, "__name__", "meaning") if options.meaning else ""
    accept = "accept" if options.accept else ""
    return " ".join(
        filter(
            None, [comparison.member.name, str(comparison.cases), meaning, accept, *options.raises]
        )
    )


def _generator_name(comparison: Comparison) -> str:
    """The generator's name, or "" for a nested one, which may depend on the test's variables."""
    name = getattr(comparison.inputs, "__qualname__", "")
    return "" if "<" in name else name


def _has_cases(stream: Stream, drawn: Draw) -> bool:
    return len(stream.shown) == len(drawn.cases) and all(
        case.arguments == arguments
        or not difference(_comparable(arguments), _comparable(case.arguments), _ROUNDING)
        for case, arguments in zip(stream.shown, drawn.cases, strict=True)
    )


def _comparable(arguments: Raw) -> Any:
    return read_value(arguments, lambda remote: remote.type_name)


def _expectation(case_result: CaseResult) -> Behaviour:
    options, behaviour = case_result.options, case_result.behaviour
    if behaviour.raised:
        if case_result.answer.raised and options.allowing(behaviour.raised):
            return Behaviour(NOTHING, behaviour.raised)
        raise GraderError(
            f"The reference fails:\n{example_text(example_of(case_result, 'values'))}"
        )
    if options.accept and not options.meaning:
        return Behaviour(NOTHING)
    if remotes := serialize.handles_in(case_result.actual):
        call = write_call(case_result.member, case_result.case.arguments)
        raise GraderError(f"{call}: {_incomparable(remotes[0], options)}")
    return replace(behaviour, value=behaviour.value.copy(), changed_arguments=False)


def _incomparable(remote: serialize.Remote, options: CompareOptions) -> str:
    what = _INCOMPARABLE.get(remote.type_name, f"a `{remote.type_name}`")
    if options.meaning:
        return f"the `meaning` gives {what}, which cannot be compared. Make it give plain data."
    return (
        f"the reference gives {what}, which cannot be compared. Give `agrees` a `meaning` that "
        "turns it into plain data, such as `meaning=lambda result, **arguments: str(result)`."
    )
