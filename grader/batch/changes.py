"""Who gained or lost points since the last run, and on which test."""

from msgspec import Struct

from grader.results import Result


class Scores(Struct):
    """A result's numbers. None stands for a grader error."""

    # After the policy.
    final: float | None
    # By exercise, then by test: its title and its score.
    tests: dict[str, dict[str, tuple[str, float | None]]]
    # Of the tests, before the policy. Older records lack it.
    maximum: float | None = None


class TestChange(Struct, frozen=True):
    """A test that was added had 0 before, and one that was removed has 0 after."""

    __test__ = False

    exercise: str
    test: str
    before: float | None
    after: float | None


class Change(Struct, frozen=True):
    """One student's final score before and after."""

    student: str
    before: float | None
    after: float | None
    tests: list[TestChange]
    # The tests' maximum before and after, if it changed.
    maxima: tuple[float, float] | None = None


def scores_of(result: Result) -> Scores:
    tests = {
        exercise.id: {test.id: (test.title, test.score) for test in exercise.tests}
        for exercise in result.exercises
    }
    return Scores((result.final or result).score, tests, result.max_score)


def change_between(student: str, before: Scores, after: Scores) -> Change | None:
    tests = []
    for exercise in after.tests | before.tests:
        old, new = before.tests.get(exercise, {}), after.tests.get(exercise, {})
        for test, (title, _) in (old | new).items():
            was, now = old.get(test, (title, 0.0))[1], new.get(test, (title, 0.0))[1]
            if was != now:
                tests.append(TestChange(exercise, title, was, now))
    if not tests and before.final == after.final:
        return None
    maxima = None
    if before.maximum and after.maximum and before.maximum != after.maximum:
        maxima = before.maximum, after.maximum
    return Change(student, before.final, after.final, tests, maxima)
