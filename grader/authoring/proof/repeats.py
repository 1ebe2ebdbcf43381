"""Whether a test asks the same, and decides the same, wherever and whenever it runs."""

import hashlib
from collections.abc import Iterator

from grader.authoring.problems import Place, Problem
from grader.authoring.proof.candidates import Candidate, place_of_test
from grader.errors import GraderError
from grader.judge.examiner import Examiner
from grader.judge.verdict import Run
from grader.sandbox.chance import fix_randomness

# By test: a digest of its inputs and its verdict on the reference.
Traces = dict[tuple[Place, str], str]


def trace(examiner: Examiner, reference: Candidate, turns: int) -> Traces:
    """`turns` varies the past, and the global random state, which no test may depend on."""
    for _ in range(turns):
        sitting = examiner.bench.seat(reference.workspace, reference.source)
        with examiner.seated(sitting):
            fix_randomness(turns)
            runs = [examiner.run(it, sitting) for it in examiner.tests]
            traces = dict(_trace_of(examiner, it) for it in runs)
    return traces


def unrepeatable(first: Traces, second: Traces) -> Iterator[Problem]:
    for place, title in (it for it in first if first[it] != second.get(it)):
        yield Problem(
            place,
            f"“{title}” has other inputs or another verdict each time, so grades would vary.",
            "Draw only from `rng`. Do not use the clock, the order of a set, or earlier runs.",
        )


def _trace_of(examiner: Examiner, run: Run) -> tuple[tuple[Place, str], str]:
    place, title = place_of_test(examiner.exercise, run.test), run.test.title
    seen: list[object] = [run.outcome, run.credit]
    for attempt in filter(None, (verdict.attempt for verdict in run.verdicts)):
        seen += [bytes(it.case) for it in attempt.exchanges if it.case]
        for probe, sheet in attempt.sheets.items():
            try:
                for drawn in probe.shown_arguments(), probe.graded_arguments(seed=0):
                    seen += map(bytes, drawn.cases)
                # A hidden test needs these only once a student fails it.
                if attempt.hidden:
                    examiner.bench.key.shown(sheet, attempt.budget.seconds)
            except Exception as fault:
                fix = "Make its generator give valid arguments for any `rng`, at sizes 0 to 7."
                problem = Problem(place, f"“{title}” breaks down on some cases.", fix, str(fault))
                raise GraderError(str(problem)) from fault
    return (place, title), hashlib.sha256(repr(seen).encode()).hexdigest()
