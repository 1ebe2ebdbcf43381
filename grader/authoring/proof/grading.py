"""Right code must get every point, idle code none, and a mistake its name."""

from collections.abc import Iterator, Sequence

from grader import limits
from grader.authoring.paths import shown
from grader.authoring.problems import Place, Problem
from grader.authoring.proof.candidates import Candidate, Candidates, place_of_test
from grader.course.exercise import Exercise
from grader.course.mistakes import Mistake
from grader.judge.examiner import Examiner
from grader.judge.marking import Marked
from grader.judge.sitting import Sitting
from grader.judge.verdict import Run


def broken_tests(examiners: Sequence[Examiner]) -> Iterator[Problem]:
    """The first examiner has the course's seed."""
    exercise = examiners[0].exercise
    for examiner in examiners:
        faults = {it.fault: it for it in reversed(examiner.tests) if it.fault}
        for fault, test in reversed(faults.items()):
            yield Problem(
                place_of_test(exercise, test),
                f"`{test.id}` cannot grade anyone{_under(examiner, examiners)}.",
                f"Correct the test or the reference. `pytest {shown(exercise.folder)}` runs both.",
                evidence=fault,
            )
        if faults:
            return


def no_points(examiner: Examiner) -> Iterator[Problem]:
    if not any(test.hidden and examiner.points(test) for test in examiner.tests):
        place = Place(examiner.exercise.test_file(hidden=True))
        yield Problem(place, "No hidden test gives points.", "Add one that does.")


def lost_points(right: Candidate, examiners: Sequence[Examiner]) -> Iterator[Problem]:
    """Or points that it would lose on a slower machine."""
    slowness = []
    for examiner in examiners:
        with examiner.seated(examiner.bench.seat(right.workspace, right.source)) as sitting:
            runs = [examiner.run(test, sitting) for test in examiner.tests]
        slowness.append(_slowness(right, runs, sitting))
        if run := next((run for run in runs if run.outcome != "passed"), None):
            yield Problem(
                right.place,
                f"{right.label} fails “{run.test.title}” at "
                f"{place_of_test(examiner.exercise, run.test)}{_under(examiner, examiners)}.",
                "If this code is right, make the test accept it. If not, correct it.",
                evidence=run.gravest.detail,
            )
            return
    # One slow run may be the machine's doing.
    if len(problems := list(filter(None, slowness))) > len(slowness) / 2:
        yield problems[0]


def _slowness(right: Candidate, runs: list[Run], sitting: Sitting) -> Problem | None:
    shares = [
        (verdict.attempt.budget.share_used, f"in “{run.test.title}”", "`seconds`")
        for run in runs
        for verdict in run.verdicts
        if verdict.attempt
    ]
    top_level = sitting.loader.share_used, "for top-level code", "`setup_seconds`"
    share, where, setting = max([*shares, top_level])
    if share <= limits.NEAR_LIMIT_FOR_AUTHORS:
        return None
    return Problem(
        right.place,
        f"{right.label} needs {share:.0%} of the time limit {where}, "
        "so right code could time out on a slower machine.",
        f"Raise {setting} until it needs under a fifth, or make the work smaller.",
    )


def free_points(candidates: Candidates, examiner: Examiner) -> Iterator[Problem]:
    """A public test counts too, since it gives practice points."""
    told = set()
    for idle in candidates.idle():
        for run in (it for it in idle.runs(examiner) if it.test.id not in told):
            place = place_of_test(examiner.exercise, run.test)
            if run.outcome == "grader_error":
                text = f"“{run.test.title}” breaks down on {idle.label}."
                yield Problem(place, text, "Make it fail instead.", run.gravest.detail)
            elif run.credit and run.test.points != 0:
                text = f"“{run.test.title}” gives points to {idle.label}."
                yield Problem(place, text, "Also assert a right result in this test.")
            else:
                continue
            told.add(run.test.id)


def mistake_problem(
    mistake: Mistake, wrong: Candidate, examiners: Sequence[Examiner], offline: Examiner
) -> Problem | None:
    examiner, *others = examiners
    graded = wrong.marked(examiner)
    if graded.result.score is None:
        detail = next(it.detail for it in graded.failures if it.outcome == "grader_error")
        text = f"{wrong.label} makes a test break down."
        return Problem(wrong.place, text, "Make the test fail instead.", detail)
    is_caught = any(it.hidden and it.score != it.max_score for it in graded.result.tests)
    lenient = (it for it in others if not wrong.first_loss(it, mistake.function))
    if fooled := next(lenient, None) if is_caught else examiner:
        return Problem(
            wrong.place,
            f"{wrong.label} earns full marks in the hidden tests{_under(fooled, examiners)}.",
            "Add a hidden case on which it goes wrong. If it is right after all, remove it.",
        )
    # Only functions have shown cases, on which a mistake could be recognised.
    if examiner.exercise.outline.members[mistake.function].kind != "function":
        return None
    if problem := _misnamed(mistake, wrong, graded, "a graded report"):
        return problem
    return _misnamed(mistake, wrong, wrong.marked(offline), "`grader check`")


def _misnamed(mistake: Mistake, wrong: Candidate, marked: Marked, where: str) -> Problem | None:
    findings = [it for it in marked.result.findings if it.function == mistake.function]
    names = [it.mistake for it in findings if it.mistake]
    if mistake.name in names:
        return None
    if not findings:
        text = f"{wrong.label} passes the public tests, so {where} cannot name it."
        fix = "Make a public `agrees` draw a case on which it goes wrong, at size 0 to 3."
        return Problem(wrong.place, text, fix)
    return Problem(
        wrong.place,
        f"{wrong.label} is {f'taken for `{names[0]}`' if names else 'not named'} in {where}.",
        "It must go wrong on a public `agrees`, at size 0 to 3, and unlike any other mistake. "
        "Add such a case, or give mistakes that behave alike the same `name=`.",
        evidence=f"The student would read: {findings[0].headline}",
    )


def offline_problems(
    exercise: Exercise, right: Sequence[Candidate], offline: Examiner
) -> Iterator[Problem]:
    """The tests work in the full course, so what fails here misses a private file."""
    for candidate in right:
        if run := next((it for it in candidate.runs(offline) if it.outcome != "passed"), None):
            yield Problem(
                place_of_test(exercise, run.test),
                f"`{run.test.id}` fails on right code in the students' edition.",
                "A public test may use only public tests, `public_*.py` and `data/`, "
                "of exercises that are released with it.",
                evidence=run.gravest.detail,
            )
            return


def _under(examiner: Examiner, examiners: Sequence[Examiner]) -> str:
    return "" if examiner is examiners[0] else f" with GRADER_SEED={examiner.bench.seed}"
