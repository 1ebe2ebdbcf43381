"""Run versions of a student's functions in a guest, and count the work that this takes.

Work is counted from sizes and steps, and never read from a clock, so that a search ends at the
same edit on every machine.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from msgspec.structs import replace

from grader.feedback.repair.functions import StudentFunction
from grader.runner.answer_key import OutsideTests
from grader.runner.exercise_runner import ExerciseRunner
from grader.runner.outcomes import ItemOutcome
from grader.runner.pytest_session.suite import Test
from grader.runner.student_process import StudentProcess
from grader.sandbox.protocol import Answer, Call
from grader.sandbox.trial import Trial, TrialRecord
from grader.sandbox.watchdog import GuestStopped, TimeLimit

# The marshalled code of the functions that differ from the student's, by module and name.
Version = dict[tuple[str, str], bytes]

# For the student's own code, before it is known how many steps that takes.
MOST_STEPS = 50_000
_LEAST_STEPS = 300
_STEPS_OVER_OWN = 10
_MORE_STEPS = 30
# No step is counted inside a library, so a clock must still end `sum(range(10**12))`.
_SECONDS, _CALLS = 0.5, 6

_WORK_PER_NODE = 2
_WORK_PER_REQUEST = 200
_WORK_PER_CALL = 30
_WORK_PER_TEST = 800
_BYTES_PER_WORK = 8
_WORK_PER_ARRAY_CALL = 120
_WORK_PER_ARRAY_STEP = 2
# Fewer than this cost little. pandas makes thousands for one line.
MANY_LIBRARY_CALLS = 1024


class Trials:
    def __init__(
        self,
        runner: ExerciseRunner,
        process: StudentProcess,
        functions: list[StudentFunction],
        after: str,
    ) -> None:
        """`after` names the cell of a notebook after which the functions are called."""
        self.after = after
        self.runner = runner
        self.process = process
        self.functions = functions
        self.work = 0
        self.most_steps = MOST_STEPS
        self._codes = [function.compiled() or b"" for function in functions]
        self._names = [function.key for function in functions]
        self._caller = OutsideTests(
            process, TimeLimit(_SECONDS, _CALLS), runner.exercise.outline.members
        )
        self._call_work, self._step_work = _WORK_PER_CALL, 1
        self._library_work = 0

    @property
    def can_run(self) -> bool:
        return bool(self._codes) and all(self._codes)

    def version_with(self, changed: StudentFunction, base: Version) -> Version | None:
        """`base`, with this function as it now stands. None if that does not compile."""
        self.work += _WORK_PER_NODE * len(changed.nodes) + _WORK_PER_CALL
        code = changed.compiled()
        return base | {changed.key: code} if code else None

    def fit_to(self, own: Sequence[TrialRecord], longest_case: int, uses_arrays: bool) -> None:
        """Allow edited code a multiple of the steps that the student's own took."""
        steps = max((record.steps for record in own if not record.is_out_of_steps), default=0)
        # Code that stops early says nothing of the steps that are needed, but its input does.
        needed = max(_LEAST_STEPS, _STEPS_OVER_OWN * steps, _STEPS_OVER_OWN * longest_case)
        self.most_steps = min(needed, MOST_STEPS)
        if uses_arrays:
            self._call_work, self._step_work = _WORK_PER_ARRAY_CALL, _WORK_PER_ARRAY_STEP

    @contextmanager
    def with_more_steps(self) -> Iterator[None]:
        """For the few candidates that are likely to get much further than the student's code."""
        usual, self.most_steps = self.most_steps, min(_MORE_STEPS * self.most_steps, MOST_STEPS)
        try:
            yield
        finally:
            self.most_steps = usual

    def weigh_libraries(self, records: Sequence[TrialRecord]) -> None:
        """Charge each later call for the libraries' code that these traced ones ran."""
        calls = max((record.library_calls for record in records), default=0)
        # Rounded to a power of four, since each version of a library makes a few more or fewer.
        self._library_work = 4 ** ((calls.bit_length() + 1) // 2) * (calls >= MANY_LIBRARY_CALLS)

    def answers(
        self, versions: list[Version], call: Call, *, is_traced: bool = False
    ) -> list[list[Answer]]:
        """For each version, an answer to each of the call's cases."""
        if not call.cases:
            return [[] for _ in versions]
        self.process.channel.caller = self._caller
        self.process.go_to(self.after)
        self._begin(versions, is_traced=is_traced, starts_afresh=True)
        answers = self.process.ask_alone(str(call.target), lambda: call, self._caller.time_limit)
        size = len(versions) * sum(map(len, call.cases)) + sum(len(a.value) for a in answers)
        self.work += _WORK_PER_REQUEST + size // _BYTES_PER_WORK + self._work_of_calls()
        # The comparison remembers answers by their bytes.
        for answer in answers:
            answer.record = None
        remaining = iter(answers)
        return [list(islice(remaining, len(call.cases))) for _ in versions]

    def run(
        self,
        version: Version,
        test: Test,
        item: int,
        *,
        is_traced: bool = False,
        starts_afresh: bool = False,
    ) -> ItemOutcome:
        """Run one item of a public test on the version."""
        assert not test.hidden
        self._begin([version], is_traced=is_traced, starts_afresh=starts_afresh)
        self.process.timeouts.clear()
        [outcome] = self.runner.run(
            replace(test, items=[test.items[item]]), self.process
        ).item_outcomes
        requests = len(outcome.context.recorded_calls) if outcome.context else 0
        self.work += _WORK_PER_TEST + _WORK_PER_REQUEST * requests + self._work_of_calls()
        if outcome.outcome == "timeout":
            raise GuestStopped("timeout", "did not finish in time")
        return outcome

    def _begin(self, versions: list[Version], *, is_traced: bool, starts_afresh: bool) -> None:
        indexed = [
            {index: version[name] for index, name in enumerate(self._names) if name in version}
            for version in versions
        ]
        self.process.trial = Trial(
            self._names, self._codes, indexed, self.most_steps, is_traced, starts_afresh
        )
        self.process.records = []

    def _work_of_calls(self) -> int:
        # A guest's count is only its word.
        steps = (min(max(record.steps, 0), self.most_steps) for record in self.process.records)
        return sum(self._call_work + self._library_work + self._step_work * n for n in steps)
