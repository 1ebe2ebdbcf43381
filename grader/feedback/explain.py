"""From a program's failed tests to its findings, each with the best evidence that there is."""

from grader.feedback.diagnose import Diagnosis, diagnose
from grader.feedback.top_level import blame_top_level
from grader.runner.exercise_runner import ExerciseRunner
from grader.runner.tries import Try
from grader.submission.finder import SubmissionFiles


def explain(runner: ExerciseRunner, submitted: SubmissionFiles, tries: list[Try]) -> Diagnosis:
    """The first try is the one that counts."""
    best = tries[0]
    if best.passed:
        return Diagnosis()
    with runner.fresh_state(best.process):
        diagnosis = diagnose(runner, best.process, best.runs)
    blame_top_level(runner, submitted, best, diagnosis)
    if len(diagnosis.by_function) > 1 or not all(map(diagnosis.is_named, diagnosis.by_function)):
        from grader.feedback.blame import Blame  # only wrong work pays for importing the search

        try:
            Blame(runner, submitted, _quickest(tries), diagnosis).assign()
        except Exception as fault:  # the score is known by now, and must not be lost
            diagnosis.attention.append(
                f"The search for the faulty line in `{runner.exercise.id}` failed with "
                f"{type(fault).__name__}. The score stands, but the report may say less."
            )
    return diagnosis


def _quickest(tries: list[Try]) -> Try:
    """The shortest program that fails as the first does, since it is loaded a few more times."""

    def failures(tried: Try) -> object:
        return [(run.outcome, run.worst.detail) for run in tried.runs if not run.test.hidden]

    alike = (tried for tried in tries if tried is tries[0] or failures(tried) == failures(tries[0]))
    return min(alike, key=lambda tried: len(tried.process.program.steps))
