"""Decide whether a repair is to be believed, and put it into words."""

import ast
import difflib
from dataclasses import dataclass

from grader.feedback.repair.checks import Check, PublicTest, ShownCase, call_of
from grader.feedback.repair.edit import CERTAIN
from grader.feedback.repair.search import Candidate
from grader.feedback.repair.trials import MOST_STEPS, Trials
from grader.runner.remote.channel import read_value
from grader.sandbox.protocol import Answer

_MOST_BITS_PER_CASE = 5


@dataclass(frozen=True)
class Proof:
    repaired: Candidate
    # How many different calls it gets right.
    calls: int


def proof_of(
    repaired: Candidate, trials: Trials, checks: list[Check], tests: list[PublicTest]
) -> Proof | None:
    """None unless it passes the tests themselves, and those are too many to pass by chance."""
    # A new guest, since earlier candidates may have changed the program's globals.
    trials.process.close()
    trials.most_steps = MOST_STEPS
    answers: dict[object, Answer] = {}
    for check in (check for check in checks if isinstance(check, ShownCase)):
        if not (own := repaired.answers.get(check)):  # it is too large for the search
            [own] = trials.answers([repaired.version], call_of(check.result.member, [check]))
        if check.shortfall(trials, repaired.version, own):
            return None
        answers[bytes(check.cases[0])] = own[0]
    for test in tests:
        outcome = trials.run(repaired.version, test.test, test.item)
        if outcome.outcome != "passed" or not outcome.context:
            return None
        for number, call in enumerate(outcome.context.recorded_calls):
            key = bytes(call.case) if test.cases and call.case else (test, number)
            answers |= {key: call.answer} if call.answer else {}
        for case_results in outcome.context.shown_results.values():
            answers |= {bytes(result.case.arguments): result.answer for result in case_results()}
    is_believed = _bits_of_evidence(list(answers.values())) >= _bits_needed(repaired)
    return Proof(repaired, len(answers)) if is_believed else None


def _bits_of_evidence(answers: list[Answer]) -> float:
    """Roughly how unlikely a wrong edit is to give all these answers."""
    bits = sum(map(_bits, answers))
    is_constant = len({bytes(answer.value) for answer in answers}) == 1 < len(answers)
    return bits / 2 if is_constant else bits


def _bits(answer: Answer) -> int:
    value = read_value(answer.value)
    if answer.raised or value is None or isinstance(value, bool):
        return 1
    return min(len(answer.value) + 1, _MOST_BITS_PER_CASE)


def _bits_needed(repaired: Candidate) -> float:
    """The costlier an edit, the more there are like it, and the likelier one is to pass."""
    return sum(1.5 + 1.5 * edit.cost for _, edit in repaired.edits if edit.cost > CERTAIN)


def diff_of(repaired: Candidate) -> str:
    """The change, for staff. Both sides are written alike, so comments and layout are lost."""
    functions = list(dict.fromkeys(function for function, _ in repaired.edits))

    def lines() -> list[str]:
        return [line for function in functions for line in ast.unparse(function.node).split("\n")]

    before = lines()
    with repaired.applied():
        after = lines()
    changes = list(difflib.unified_diff(before, after, lineterm="", n=2))[3:]
    return "\n".join("…" if line.startswith("@@") else line for line in changes)
