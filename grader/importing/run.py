"""`grader import`: read the old course, write the new one, verify it, and say what changed."""

import shutil
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from grader.authoring.build import build
from grader.authoring.generated_files import of_texts, write_into
from grader.authoring.templates import rendered
from grader.authoring.verify.processes import result_of, start
from grader.authoring.verify.run import verify
from grader.authoring.versions import environment_of, pins, used_modules
from grader.authoring.wheel import wheel_file
from grader.course.course import FULL_FOLDER, load_course
from grader.errors import GraderError, UsageError
from grader.importing import nbgrader, otter
from grader.importing.model import Course
from grader.importing.origins import Side
from grader.importing.writer import Outcome, write_course
from grader.text import count, say, short_path

NOTES_NAME = "IMPORTED.txt"


def import_course(source: Path, folder: Path) -> None:
    outcome = write(source, folder)
    course = load_course(folder / FULL_FOLDER)
    try:
        # In a process of its own, where what the old tests print goes unseen.
        result_of(start(partial(build, course, course.select(), overwrite=False), hash_seed=1))
    except (UsageError, GraderError) as fault:
        say(str(fault))
    try:
        is_sound = verify(course, course.select(), mutants=False)
    except (UsageError, GraderError) as fault:
        say(str(fault))
        is_sound = False
    say(f"\n{_notes(outcome, source)}")
    say(f"The course is in {short_path(folder)}, and this list in its {NOTES_NAME}.")
    if not is_sound:
        say("You can grade with it now. `grader verify` lists the problems above again.")


def write(source: Path, folder: Path) -> Outcome:
    """Write the course's `solutions/`, whole or not at all."""
    _require_empty(folder)
    old = _read(source)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".import-", dir=folder.parent) as scratch:
        draft = Path(scratch) / "course"
        outcome = write_course(old, draft / FULL_FOLDER)
        course = load_course(draft / FULL_FOLDER)
        files = wheel_file(for_students=False)
        [wheel] = files
        environment = environment_of(["numpy", *used_modules(course, course.select())])
        values = {"title": old.title, "seed": "", "wheel": wheel, "pins": pins(environment)}
        files |= rendered("course", id="", **values)
        files = {name: file for name, file in files.items() if not name.startswith(FULL_FOLDER)}
        write_into(draft, files | of_texts({NOTES_NAME: _notes(outcome, source)}))
        _require_empty(folder)
        folder.mkdir(exist_ok=True)
        for made in draft.iterdir():
            shutil.move(made, folder)
    return outcome


def _require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} already exists. Name a new or empty folder.")


def _read(source: Path) -> Course:
    if not source.exists():
        raise UsageError(f"There is no {source}.")
    return otter.read(source) if otter.is_master(source) else nbgrader.read(source)


def _notes(outcome: Outcome, source: Path) -> str:
    top = source if source.is_dir() else source.parent
    lines = []
    for file in dict.fromkeys(remark.file for remark in outcome.remarks):
        lines.append(str(file.relative_to(top) if top in file.parents else file.name))
        for remark in (remark for remark in outcome.remarks if remark.file == file):
            lines.append(
                f"    {remark.cell}: {remark.text}" if remark.cell else f"    {remark.text}"
            )
        lines.append("")
    sides = Counter(test.side for test in outcome.tests)
    lines.append(
        f"Of {count(len(outcome.tests), 'test')}, {sides[Side.JUDGE] + sides[Side.MIXED]} assert "
        f"in the judge, {sides[Side.BESIDE]} run beside student code, and "
        f"{sides[Side.BROKEN]} fail on the solution.\n"
    )
    return "\n".join(lines)
