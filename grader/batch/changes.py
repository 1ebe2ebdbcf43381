"""Who gained or lost points since the last run, and on which test."""

from msgspec import Struct

from grader.results import Result


class Scores(Struct):
    """A result's numbers. None stands for a grader error."""

    # After the policy.
    final: float | None
    # By exercise, then by test: its title and its score.
    tests: dict[str, dict[str, tuple[str, float | None]]]


class TestChange(Struct, frozen=True):
    """A test that was added had 0 before, and one that was removed has 0 after."""

    __test__ = False

    exercise: str
    test: str
    before: float | None
    after: float | None


class Change(Struct, frozen=True):
    """One student's final score before and after. With no `tests`, the policy changed it."""

    student: str
    before: float | None
    after: float | None
    tests: list[TestChange]


def scores_of(result: Result) -> Scores:
    tests = {
        exercise.id: {test.id: (test.title, test.score) for test in exercise.tests}
        for exercise in result.exercises
    }
    return Scores((result.final or result).score, tests)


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
    return Change(student, before.final, after.final, tests)
