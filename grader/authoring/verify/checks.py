"""What `verify` checks: an exercise's form, its grades for known code, and that tests repeat."""

import ast
import hashlib
from collections.abc import Iterator, Sequence

from grader import limits
from grader.authoring.notebook import lesson_markdown
from grader.authoring.verify.candidates import Candidate, Candidates, place_of_test
from grader.authoring.verify.problems import Place, Problem
from grader.course.course import Course
from grader.course.exercise import Exercise
from grader.course.mistakes import Mistake
from grader.course.notebook import AuthorsNotebook
from grader.course.outline import first_line
from grader.course.stub import Piece, Stub
from grader.errors import GraderError
from grader.judge.scoring import GradedExercise
from grader.runner.exercise_runner import ExerciseRunner
from grader.runner.outcomes import TestRun
from grader.runner.student_process import StudentProcess
from grader.sandbox.seeding import seed_all
from grader.submission.source import Source
from grader.text import short_path

# By test: a digest of its inputs and its outcome on the reference.
Traces = dict[tuple[Place, str], str]


def form_problems(exercise: Exercise) -> Iterator[Problem]:
    """What is wrong without running a test. Faulty hints, mistakes or links raise UsageError."""
    if problem := _unreadable(exercise):
        yield problem
        return
    top = Place(exercise.module)
    for path in (exercise.test_file(hidden=False), exercise.test_file(hidden=True)):
        if not path.is_file():
            yield Problem(Place(path), "The file is missing.", "Create it, with at least one test.")
    if exercise.notebook:
        _ = exercise.hints, exercise.mistakes, lesson_markdown(exercise), exercise.supplied
        yield from _notebook_problems(exercise, exercise.notebook)
        return
    if not exercise.outline.lesson:
        fix = "Begin the file with a docstring. Its first line is the title."
        yield Problem(top, "The exercise has no lesson.", fix)
    if not (exercise.outline.members or exercise.is_script):
        fix = "Add a function, a class or a value whose name does not begin with `_`."
        yield Problem(top, "The exercise leaves nothing for students to write.", fix)
        return
    _ = exercise.hints, exercise.mistakes, lesson_markdown(exercise)  # reading them checks them
    stub = Stub(exercise.source)
    removed = _bound_in(exercise.source) - _bound_in(stub.text)
    for piece in stub.pieces:
        yield from _unavailable_to_students(exercise, piece, removed)


def _notebook_problems(exercise: Exercise, notebook: AuthorsNotebook) -> Iterator[Problem]:
    for cell in notebook.code:
        if (broken := cell.broken) and not cell.may_fail:
            yield Problem(
                Place(exercise.module, broken.line, cell.cell.number),
                f"This is not valid Python: {broken.message}.",
                "Correct it or, if the error is meant, begin the cell with `# may fail`.",
            )


def unscored_questions(course: Course, exercise: Exercise) -> Iterator[Problem]:
    """Hand-graded questions that are not marked, have no points, or share their name."""
    assignments = course.config.assignments
    holders = {name: found for name, found in assignments.items() if exercise.id in found.exercises}
    manual = {name for found in holders.values() for name in found.manual}
    for cell in exercise.notebook.cells if exercise.notebook else ():
        for line in cell.stray_marks(manual):
            yield Problem(
                Place(exercise.module, line, cell.cell.number),
                "This is not read as a mark, so students would get the cell's text.",
                "Put it alone on the first line, in lower case, as `<!-- answer: NAME -->`.",
            )
    for question in exercise.questions:
        assert exercise.notebook
        place = Place(exercise.module, 1, exercise.notebook.named[question.name].cell.number)
        lacking = [name for name, found in holders.items() if question.name not in found.manual]
        others = {other for found in holders.values() for other in found.exercises} - {exercise.id}
        if lacking or not holders:
            yield Problem(
                place,
                f"The question `{question.name}` has no points.",
                f"In course.toml, add `manual = {{{question.name} = 2}}` to "
                f"`[assignments.{next(iter(lacking), 'NAME')}]`.",
            )
        elif any(
            question.name == theirs.name
            for other in others
            for theirs in course.exercises[other].questions
        ):
            text = f"Another notebook of the assignment also has a question `{question.name}`."
            yield Problem(place, text, "Rename one of them.")


def _unreadable(exercise: Exercise) -> Problem | None:
    if exercise.is_notebook:
        try:
            _ = exercise.notebook
        except GraderError as fault:
            return Problem(None, str(fault))
        return None
    before, undecodable, _ = exercise.source.partition("\N{REPLACEMENT CHARACTER}")
    if undecodable:
        place = Place(exercise.module, before.count("\n") + 1)
        return Problem(place, "The file is not UTF-8.", "Save it again, as UTF-8.")
    try:
        ast.parse(exercise.source)
    except (SyntaxError, ValueError) as fault:
        place = Place(exercise.module, getattr(fault, "lineno", None) or 1)
        return Problem(place, f"This is not valid Python: {fault.args[0]}.", "Correct the syntax.")
    return None


def _unavailable_to_students(
    exercise: Exercise, piece: Piece, removed: set[str]
) -> Iterator[Problem]:
    place = Place(exercise.module, first_line(piece.node))
    names = [node for node in ast.walk(ast.parse(piece.text)) if isinstance(node, ast.Name)]
    own = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    for name in sorted({node.id for node in names} & removed - own):
        yield Problem(
            place,
            f"The stub uses `{name}`, which students do not get.",
            f"Write `# given` on the line above the definition of `{name}`, or do without it here.",
        )
    if _imports_private_file(exercise, piece.node):
        yield Problem(
            place,
            "The stub keeps this import, but students cannot load it.",
            "Move the import into the function that needs it, or list the file in exercise.toml.",
        )


def _imports_private_file(exercise: Exercise, node: ast.stmt) -> bool:
    match node:
        case ast.ImportFrom(module=str(module), level=0):
            modules = [module]
        case ast.Import(aliases):
            modules = [alias.name for alias in aliases]
        case _:
            return isinstance(node, ast.ImportFrom)
    handed_out = {*exercise.handed_out_files, *exercise.config.modules}
    files = {f"{module.replace('.', '/')}.py" for module in modules} - handed_out
    return any((exercise.folder / file).is_file() for file in files)


def _bound_in(text: str) -> set[str]:
    return set(Source.of_text("", text).bindings)


def broken_tests(runners: Sequence[ExerciseRunner]) -> Iterator[Problem]:
    """Tests that fail on the reference or cannot load. The first runner has the course's seed."""
    exercise = runners[0].exercise
    for runner in runners:
        faults = {test.fault: test for test in reversed(runner.tests) if test.fault}
        for fault, test in reversed(faults.items()):
            yield Problem(
                place_of_test(exercise, test),
                f"`{test.id}` cannot grade anyone{_with_seed(runner, runners)}.",
                "Correct the test or the reference. "
                f"`pytest {short_path(exercise.folder)}` runs both.",
                evidence=fault,
            )
        if faults:
            return


def no_points(runner: ExerciseRunner) -> Iterator[Problem]:
    exercise = runner.exercise
    counted = (test for test in runner.tests if test.hidden or exercise.is_notebook)
    if not any(map(runner.points, counted)) and not exercise.questions:
        place = Place(runner.exercise.test_file(hidden=True))
        yield Problem(place, "No hidden test gives points.", "Add one that does.")


def lost_points(right: Candidate, runners: Sequence[ExerciseRunner]) -> Iterator[Problem]:
    """A test that right code fails, or could fail on a slower machine."""
    slowness = []
    for runner in runners:
        with runner.fresh_state(runner.start_whole(right.submitted, right.source)) as process:
            runs = runner.run_all(process)
        slowness.append(_slowness(right, runs, process))
        if run := _first_failure(runs):
            yield Problem(
                right.place,
                f"{right.label} fails “{run.test.title}” at "
                f"{place_of_test(runner.exercise, run.test)}{_with_seed(runner, runners)}.",
                "If this code is right, make the test accept it. If not, correct it.",
                evidence=run.worst.detail,
            )
            return
    # One slow run may be the machine's doing.
    if len(problems := list(filter(None, slowness))) > len(slowness) / 2:
        yield problems[0]


def _first_failure(runs: list[TestRun]) -> TestRun | None:
    return next((run for run in runs if run.outcome != "passed" and not run.test.is_unsolved), None)


def _slowness(right: Candidate, runs: list[TestRun], process: StudentProcess) -> Problem | None:
    shares = [
        (item_outcome.context.time_limit.share_used, f"in “{run.test.title}”", "`seconds`")
        for run in runs
        for item_outcome in run.item_outcomes
        if item_outcome.context
    ]
    top_level = process.loader.share_used, "for top-level code", "`setup_seconds`"
    share, where, setting = max([*shares, top_level])
    if share <= limits.NEAR_LIMIT_FOR_AUTHORS:
        return None
    return Problem(
        right.place,
        f"{right.label} needs {share:.0%} of the time limit {where}, "
        "so right code could time out on a slower machine.",
        f"Raise {setting} until it needs under a fifth, or make the work smaller.",
    )


def free_points(candidates: Candidates, runner: ExerciseRunner) -> Iterator[Problem]:
    """Tests that reward code that does no work. Public ones count: they give practice points."""
    reported = set()
    for empty in candidates.empty():
        for run in (run for run in empty.runs(runner) if run.test.id not in reported):
            place = place_of_test(runner.exercise, run.test)
            if run.outcome == "grader_error":
                text = f"“{run.test.title}” breaks down on {empty.label}."
                yield Problem(place, text, "Make it fail instead.", run.worst.detail)
            elif run.credit and run.test.points != 0:
                text = f"“{run.test.title}” gives points to {empty.label}."
                yield Problem(place, text, "Also assert a right result in this test.")
            else:
                continue
            reported.add(run.test.id)


def mistake_problem(
    mistake: Mistake, wrong: Candidate, runners: Sequence[ExerciseRunner], offline: ExerciseRunner
) -> Problem | None:
    """The problem, if the mistake loses no points or the feedback does not name it."""
    runner, *others = runners
    graded = wrong.graded_exercise(runner)
    if graded.result.score is None:
        detail = next(
            failure.detail for failure in graded.failures if failure.outcome == "grader_error"
        )
        text = f"{wrong.label} makes a test break down."
        return Problem(wrong.place, text, "Make the test fail instead.", detail)
    is_caught = any(test.hidden and test.score != test.max_score for test in graded.result.tests)
    lenient = (other for other in others if not wrong.first_failure(other, mistake.function))
    if missed_by := next(lenient, None) if is_caught else runner:
        return Problem(
            wrong.place,
            f"{wrong.label} earns full marks in the hidden tests{_with_seed(missed_by, runners)}.",
            "Add a hidden case on which it goes wrong. If it is right after all, remove it.",
        )
    # Only functions have shown cases, on which a mistake could be recognised.
    if runner.exercise.outline.members[mistake.function].kind != "function":
        return None
    if problem := _misnamed(mistake, wrong, graded, "a graded report"):
        return problem
    return _misnamed(mistake, wrong, wrong.graded_exercise(offline), "`grader check`")


def _misnamed(
    mistake: Mistake, wrong: Candidate, graded_exercise: GradedExercise, where: str
) -> Problem | None:
    findings = [
        finding
        for finding in graded_exercise.result.findings
        if finding.function == mistake.function
    ]
    names = [finding.mistake for finding in findings if finding.mistake]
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


def students_edition_problems(
    exercise: Exercise, right: Sequence[Candidate], offline: ExerciseRunner
) -> Iterator[Problem]:
    """Public tests that work only in the full course, because they need a private file."""
    for candidate in right:
        if run := _first_failure(candidate.runs(offline)):
            yield Problem(
                place_of_test(exercise, run.test),
                f"`{run.test.id}` fails on right code in the students' edition.",
                "A public test may use only public tests, `public_*.py` and `data/`, "
                "of exercises that are released with it.",
                evidence=run.worst.detail,
            )
            return


def _with_seed(runner: ExerciseRunner, runners: Sequence[ExerciseRunner]) -> str:
    return "" if runner is runners[0] else f" with GRADER_SEED={runner.seed}"


def trace(runner: ExerciseRunner, reference: Candidate, repeats: int) -> Traces:
    """Run the tests `repeats` times on the reference, and digest the last run.

    The number also seeds the global random state. No test may depend on that, or on earlier runs.
    """
    for _ in range(repeats):
        process = runner.start_whole(reference.submitted, reference.source)
        with runner.fresh_state(process):
            seed_all(repeats)
            runs = runner.run_all(process)
            traces = dict(_trace_of(runner, run) for run in runs)
    return traces


def unrepeatable(first: Traces, second: Traces) -> Iterator[Problem]:
    for place, title in (key for key in first if first[key] != second.get(key)):
        yield Problem(
            place,
            f"“{title}” has other inputs or another outcome each time, so grades would vary.",
            "Draw only from `rng`. Do not use the clock, the order of a set, or earlier runs.",
        )


def _trace_of(runner: ExerciseRunner, run: TestRun) -> tuple[tuple[Place, str], str]:
    place, title = place_of_test(runner.exercise, run.test), run.test.title
    seen: list[object] = [run.outcome, run.credit]
    for context in filter(None, (item_outcome.context for item_outcome in run.item_outcomes)):
        seen += [bytes(call.case) for call in context.recorded_calls if call.case]
        for comparison, case_set in context.case_sets.items():
            try:
                for drawn in comparison.shown_arguments(), comparison.graded_arguments(seed=0):
                    seen += map(bytes, drawn.cases)
                # A hidden test needs these only once a student fails it.
                if context.hidden:
                    runner.key.shown(case_set, context.time_limit.seconds)
            except Exception as fault:
                fix = "Make its generator give valid arguments for any `rng`, at sizes 0 to 7."
                problem = Problem(place, f"“{title}” breaks down on some cases.", fix, str(fault))
                raise GraderError(str(problem)) from fault
    return (place, title), hashlib.sha256(repr(seen).encode()).hexdigest()
