"""Try a notebook's tests on its reference, to find for each the safest side on which it works."""

import ast
import json
import linecache
import tempfile
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import chdir, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import tomlkit

from grader.authoring.verify.processes import result_of, start
from grader.course.course import CONFIG_NAME, load_course
from grader.course.exercise import PUBLIC_TESTS
from grader.errors import GraderError, UsageError
from grader.importing.code import Code, Edit
from grader.importing.exercise_folder import HIDDEN_TESTS, course_settings, write_code, write_files
from grader.importing.model import FROM_REFERENCE, Notebook, Test
from grader.importing.origins import NOTE, Side
from grader.importing.pytest_files import Key, Progress, PytestFiles
from grader.judge.judge import Judge
from grader.runner.exercise_runner import NEEDS_HIDDEN_TESTS

# Starting a process changes this one's folder and environment for a moment.
_STARTING = threading.Lock()
_NOTES = "notes.jsonl"
_NOTE_FUNCTION = f"""

def {NOTE}(key, value):
    import json, pathlib

    with pathlib.Path(__file__).with_name("{_NOTES}").open("a") as notes:
        print(json.dumps([key, repr(value)]), file=notes)
    return True
"""


def settle(notebook: Notebook, seconds: float) -> Progress:
    return _in_new_process(notebook, seconds)[0] if notebook.tests else Progress()


def noted_values(notebook: Notebook, seconds: float) -> dict[str, Any]:
    """By key, the literal that each `NOTE(key, value)` in the tests gets on the reference."""
    tests = [replace(test, visible=test.code) for test in notebook.tests]
    return _in_new_process(replace(notebook, tests=tests), seconds)[1]


def with_reference_values(notebook: Notebook, seconds: float) -> Notebook:
    """Fill in each `FROM_REFERENCE`. One that the reference never reaches stays, and so fails."""
    if not any(FROM_REFERENCE in test.code for test in notebook.tests):
        return notebook

    def rewritten(rewrite: Callable[[str, str], str | None]) -> Notebook:
        tests = [_rewrite(test, position, rewrite) for position, test in enumerate(notebook.tests)]
        return replace(notebook, tests=tests)

    values = noted_values(rewritten(lambda key, left: f"{NOTE}({key!r}, {left})"), seconds)
    return rewritten(lambda key, left: f"{left} == {values[key]!r}" if key in values else None)


def _rewrite(test: Test, position: int, rewrite: Callable[[str, str], str | None]) -> Test:
    def rewritten(text: str) -> str:
        code, seen = Code.or_empty(text), Counter[str]()
        edits: list[Edit] = []
        for use in (use for use in code.uses if use.name == FROM_REFERENCE):
            if isinstance(comparison := code.parents[use.node], ast.Compare):
                left = code.source_of(comparison).rpartition("==")[0].strip()
                seen[left] += 1
                if new := rewrite(f"{position} {seen[left]} {left}", left):
                    edits.append((comparison, new))
        return code.edited(edits) if edits else text

    return replace(test, code=rewritten(test.code), visible=rewritten(test.visible))


def _in_new_process(notebook: Notebook, seconds: float) -> tuple[Progress, dict[str, Any]]:
    """A test may change or end the process that runs it."""
    with _STARTING:
        future = start(partial(_try_all, notebook, seconds), hash_seed=1)
    try:
        return result_of(future)
    except GraderError as fault:
        keys = [(at, hidden) for at in range(len(notebook.tests)) for hidden in (False, True)]
        return Progress(dict.fromkeys(keys, Side.BROKEN), dict.fromkeys(keys, str(fault))), {}


def _try_all(notebook: Notebook, seconds: float) -> tuple[Progress, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        folder, progress = Path(scratch).resolve() / "solutions" / "imported", Progress()
        write_files(folder, notebook)
        settings = course_settings("Trial", [folder.name], seconds)
        (folder.parent / CONFIG_NAME).write_text(tomlkit.dumps(settings))
        tests = PytestFiles(notebook, progress)
        while tests.steps and (faults := _faults(tests, folder)):
            tests = _move_on(tests, faults)
        values = {}
        if (folder / _NOTES).exists():
            for key, text in map(json.loads, (folder / _NOTES).read_text().splitlines()):
                try:
                    values[key] = ast.literal_eval(text)
                except (ValueError, SyntaxError):
                    values.pop(key, None)
        return progress, values


def _faults(tests: PytestFiles, folder: Path) -> dict[Key, str]:
    write_code(folder, tests, {})
    with (folder / PUBLIC_TESTS).open("a") as public:
        public.write(_NOTE_FUNCTION)
    linecache.clearcache()
    course = load_course(folder.parent)
    try:
        with Judge(course, [], sandbox=None) as judge:
            runner = judge.runner(course.exercises[folder.name])
            found = {test.id: test.fault for test in runner.tests}
            if any(found.values()) and not tests.progress.reference_fault:
                with closing(runner.key.reference()) as reference:
                    reference.run_to_end()
    except (GraderError, UsageError) as fault:
        if tests.progress.reference_fault:
            tests.progress.sides |= dict.fromkeys(tests.steps, Side.BESIDE)
            return dict.fromkeys(tests.steps, str(fault))
        tests.progress.reference_fault = str(fault).removeprefix(f"{folder.name}.ipynb, ")
        return _faults(tests, folder)
    faults = {}
    for position, hidden in tests.steps:
        file = HIDDEN_TESTS if hidden else PUBLIC_TESTS
        if text := found.get(file) or found.get(f"{file}::{tests.names[position]}"):
            faults[position, hidden] = text
    return faults


def _move_on(tests: PytestFiles, faults: dict[Key, str]) -> PytestFiles:
    """Move each failing test to its next side, unless an earlier failure may be the cause."""
    progress, moved = tests.progress, []
    changed: dict[bool, set[str]] = {False: set(), True: set()}
    for key, fault in faults.items():
        step = tests.steps[key]
        if fault == NEEDS_HIDDEN_TESTS:
            progress.made_hidden.add(key[0])
        elif step.side is Side.BESIDE and step.test.follows_stub and key not in progress.unsolved:
            progress.unsolved.add(key)
        elif step.code.needs.isdisjoint(changed[key[1]]):
            progress.move_on(key, fault)
            moved.append(key)
        changed[key[1]] |= step.code.changes & (step.shared | step.students)
    after = PytestFiles(tests.notebook, progress)
    unchanged = [key for key in moved if after.bodies.get(key) == tests.bodies[key]]
    for key in unchanged:
        progress.move_on(key, faults[key])
    return PytestFiles(tests.notebook, progress) if unchanged else after
