"""The exercises that passed `verify`, so that it runs again only those that have changed."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from grader.authoring.edition import files_with_recording
from grader.authoring.generated_files import Generated, digest
from grader.authoring.verify.exercise import Verification
from grader.batch.dependencies import CourseFiles
from grader.batch.regrade import input_hashes
from grader.course import recording
from grader.course.course import PUBLIC_FOLDER, Course
from grader.course.exercise import Exercise
from grader.student.state import recall, remember

_NAME = "verified"


class _Passed(Struct):
    # A digest of all that the checks depend on.
    inputs: str
    tried: dict[str, int]
    recorded: bytes
    sources_digest: str
    tests_beside: list[str]


class Remembered:
    def __init__(
        self,
        course: Course,
        exercises: Sequence[Exercise],
        released: Sequence[Exercise],
        *,
        mutants: bool,
    ) -> None:
        self._course = course
        self._passed = recall(course, _NAME, dict[str, _Passed]) or {}
        hashes = input_hashes(course, exercises, sandbox=True, outside=())
        shared = hashes.shared | {"the choice of exercises": ""}
        withheld = course.exercises.keys() - {exercise.id for exercise in released}
        files = CourseFiles(course, ())
        self._inputs = {}
        for name, own in hashes.exercises.items():
            # A public test may import from another exercise, but only from a released one.
            needed = (
                {path.partition("/")[0] for path in files.needed_by([name])} if withheld else ()
            )
            built = course.folder.with_name(PUBLIC_FOLDER) / name / recording.FILE_NAME
            recorded = built.read_bytes() if built.is_file() else b""
            inputs = [shared, own, sorted(withheld.intersection(needed)), mutants, recorded]
            self._inputs[name] = digest(msgspec.msgpack.encode(inputs))

    def verification(self, exercise: Exercise) -> Verification | None:
        passed = self._passed.get(exercise.id)
        if not passed or passed.inputs != self._inputs[exercise.id]:
            return None
        recorded = Generated(passed.recorded, sources_digest=passed.sources_digest)
        return Verification(
            files=files_with_recording(exercise, recorded),
            tried=passed.tried,
            tests_beside=passed.tests_beside,
        )

    def add(self, verifications: dict[str, Verification]) -> None:
        for name, verification in verifications.items():
            if verification.problems:
                self._passed.pop(name, None)
            else:
                file = verification.files[f"{name}/{recording.FILE_NAME}"]
                self._passed[name] = _Passed(
                    self._inputs[name],
                    verification.tried,
                    file.content,
                    file.sources_digest,
                    verification.tests_beside,
                )
        with suppress(OSError):  # it only saves time
            remember(self._course, _NAME, self._passed)
