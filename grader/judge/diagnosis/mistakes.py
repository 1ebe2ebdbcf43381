"""Match a function's behaviour on the shown cases with the declared mistakes."""

from collections.abc import Iterator
from dataclasses import dataclass

from grader.course.mistakes import Mistake
from grader.course.recording import Behaviour
from grader.judge.compare import difference
from grader.judge.trial import Aspect, Trial, read_value


@dataclass(frozen=True)
class Observation:
    """The student's trial, and what each mistake did on the same case."""

    trial: Trial
    mistaken: dict[str, Behaviour]


def match(mistakes: list[Mistake], seen: list[Observation], aspect: Aspect) -> Mistake | None:
    """The one mistake that is wrong in this aspect in just the way that the student is."""
    if not any(aspect in it.trial.flaws for it in seen):
        return None
    fitting = [it for it in mistakes if _fits(it.implementation, seen, aspect)]
    if aspect != "values":
        # Wrong values have their own finding, so what explains this one must get them right.
        fitting = [it for it in fitting if _has_right_values(it.implementation, seen)]
    if len({it.name for it in fitting}) > 1:
        aspects: tuple[Aspect, ...] = ("refusals", "arguments")
        fitting = [it for it in fitting if all(_fits(it.implementation, seen, a) for a in aspects)]
    return fitting[0] if len({it.name for it in fitting}) == 1 else None


def explains(
    mistake: Mistake, among: list[Mistake], seen: list[Observation], aspect: Aspect
) -> bool:
    """Whether a mistake that matches the values accounts for this aspect as well."""
    variants = (it.implementation for it in among if it.name == mistake.name)
    return any(_fits(it, seen, "values") and _fits(it, seen, aspect) for it in variants)


def _fits(implementation: str, seen: list[Observation], aspect: Aspect) -> bool:
    if any(implementation not in it.mistaken for it in seen):
        return False
    pairs = [(it.trial, it.mistaken[implementation]) for it in seen]
    if aspect == "arguments":
        return all(trial.changed_arguments == theirs.changed_arguments for trial, theirs in pairs)
    if aspect == "refusals":
        refused = [pair for pair in pairs if pair[0].case.expected.raised]
        return all(trial.behaviour.raised == theirs.raised for trial, theirs in refused)
    answered = [pair for pair in pairs if not pair[0].case.expected.raised]
    # Where a mistake mostly raises, only the message tells it from any other crash.
    by_message = 2 * sum(bool(theirs.raised) for _, theirs in answered) > len(answered)
    return aspect == "values" and all(_same_value(*pair, by_message) for pair in answered)


def _same_value(trial: Trial, theirs: Behaviour, by_message: bool) -> bool:
    ours = trial.behaviour
    if ours.raised or theirs.raised:
        same_words = ours.message.split()[:2] == theirs.message.split()[:2]
        return ours.raised == theirs.raised and (same_words or not by_message)
    if ours.value == theirs.value:
        return True
    return difference(trial.actual, read_value(theirs.value), trial.standard.tolerance) is None


def _has_right_values(implementation: str, seen: list[Observation]) -> bool:
    return not any(_wrong_values(implementation, seen))


def _wrong_values(implementation: str, seen: list[Observation]) -> Iterator[bool]:
    for it in seen:
        trial, theirs = it.trial, it.mistaken[implementation]
        expected = trial.case.expected
        if not expected.raised and not trial.standard.accept and theirs.value != expected.value:
            yield bool(
                difference(read_value(theirs.value), trial.expected, trial.standard.tolerance)
            )
