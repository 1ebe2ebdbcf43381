"""Make one submission of a student's uploads, and find when all of it had arrived."""

import hashlib
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from msgspec.structs import replace

from grader.course.course import Course
from grader.course.exercise import Exercise
from grader.errors import GraderError, UsageError
from grader.lms.entries import Download, Entry, PartOfUpload, StaffWarning
from grader.submission.finder import SubmissionFiles, is_named_for
from grader.submission.paths import unused_name
from grader.submission.source import Source
from grader.submission.ungraded import mentioned

_COMBINED = (
    "Several uploads were combined: each exercise comes from the newest that holds work on it. "
    "To grade one alone, remove the others from the download."
)
_REPLACED = (
    "An earlier upload was not graded, because later ones replace its work. "
    "To grade it instead, remove the later ones from the download."
)
_NO_WORK = (
    "An upload holds no work on this assignment that can be read. It was not graded, and does "
    "not make the work late. If it was meant to count, ask the student for it again."
)
_UNCHANGED = (
    "The latest upload repeats code that was there before, so the earlier time counts. "
    "To count it as late, set days_late in the overrides file."
)


def combine_uploads(download: Download, course: Course, exercises: Sequence[Exercise]) -> Download:
    """Read the students who uploaded more than once, one at a time, and keep only file names."""
    entries, attention = [], list(download.attention)
    for entry in download.entries:
        if entry.earlier:
            uploads = [_Upload(upload, course, exercises) for upload in (*entry.earlier, entry)]
            combined, remarks = _combine(uploads)
            attention += [StaffWarning(entry.student, text) for text in remarks]
            entries.append(
                replace(
                    entry,
                    submitted=combined.submitted,
                    files=combined.files,
                    chosen=combined.chosen,
                    earlier=(),
                )
            )
        else:
            entries.append(entry)
    return Download(download.kind, entries, attention)


class _Upload:
    """What one upload holds, without its data and its notebooks' outputs."""

    def __init__(self, entry: Entry, course: Course, exercises: Sequence[Exercise]) -> None:
        submission = entry.read(course)
        files = SubmissionFiles(submission.files)
        self.entry = entry
        self.problems = list(files.problems.values())
        # An upload of data alone is no problem: the code is in another.
        if submission.problem and not submission.data:
            self.problems.append(submission.problem)
        self.code = {file: files.code(file) for file in submission.files if file in files.readable}
        self.data = {
            name: hashlib.sha256(content.replace(b"\r\n", b"\n")).digest()
            for name, content in submission.data.items()
        }
        self.root = _root(list(submission.files), list(self.data))
        # By exercise, the files with work on it, and those of them that are not named for another.
        self.work: dict[str, list[str]] = {}
        self.own_work: dict[str, list[str]] = {}
        for exercise in exercises:
            others = course.exercises.keys() - {exercise.id}
            with suppress(GraderError, UsageError):  # reported when that exercise is graded
                found = files.with_work(exercise.id, exercise.outline.members)
                self.work[exercise.id] = [
                    # A module that a notebook writes is listed below the notebook.
                    source.cells[0].file
                    for source in found
                ]
                self.own_work[exercise.id] = [
                    file
                    for file in self.work[exercise.id]
                    if is_named_for(file, exercise.id)
                    or not any(is_named_for(file, other) for other in others)
                ]
        self.imports = {
            file: set(_imported(files.source(file)))
            for file, code in self.code.items()
            if b"import" in code or b"%run" in code
        }

    def moved(self, name: str, root: str) -> str:
        """The file's name if the upload had been packed in that folder."""
        return root + name.removeprefix(self.root) if name.startswith(self.root) else name


class _Combination:
    """The files that count, given these uploads. The oldest comes first."""

    def __init__(self, uploads: list[_Upload]) -> None:
        newest_first = uploads[::-1]
        # A namesake in another exercise's file does not replace the exercise's own file.
        self.holders = {
            exercise: holders[0]
            for exercise in uploads[0].work
            if (
                holders := [upload for upload in newest_first if upload.own_work[exercise]]
                or [upload for upload in newest_first if upload.work[exercise]]
            )
        }
        self.graded = [upload for upload in newest_first if upload in self.holders.values()]
        root = self.graded[0].root if self.graded else ""
        # By its name in the combination, each file's upload and its name there.
        self.files: dict[str, tuple[_Upload, str]] = {}
        self.chosen: dict[str, list[str]] = {}
        names: dict[tuple[_Upload, str], str] = {}
        for upload in self.graded:
            for exercise in (key for key, holder in self.holders.items() if holder is upload):
                for file in upload.work[exercise]:
                    if (upload, file) not in names:
                        names[upload, file] = unused_name(upload.moved(file, root), self.files)
                        self.files[names[upload, file]] = upload, file
                    self.chosen.setdefault(exercise, []).append(names[upload, file])
        for upload in newest_first:
            for file in (*upload.code, *upload.data):
                if (upload, file) not in names:
                    self.files.setdefault(upload.moved(file, root), (upload, file))

    def needed(self, exercise: str) -> list[str]:
        """The exercise's files, the modules that they import and the data that they name."""
        needed, code = list(self.chosen[exercise]), {}
        for name in needed:
            upload, file = self.files[name]
            code[name] = upload.code[file]
            needed += [
                other
                for other, (holder, original) in self.files.items()
                if original in holder.code and other not in needed
                if _module(other) in upload.imports.get(file, ())
            ]
        data = [name for name, (upload, file) in self.files.items() if file in upload.data]
        return [*needed, *mentioned(data, code)] if data else needed

    def contents(self) -> dict[str, set[bytes]]:
        """All that each exercise's score depends on, whatever the files are called."""
        return {
            exercise: {
                upload.code[file] if file in upload.code else upload.data[file]
                for upload, file in (self.files[name] for name in self.needed(exercise))
            }
            for exercise in self.chosen
        }


def _combine(uploads: list[_Upload]) -> tuple[Entry, list[str]]:
    final = _Combination(uploads)
    if not final.graded:
        newest = next((upload for upload in reversed(uploads) if upload.code), uploads[-1])
        return newest.entry, [_NO_WORK]
    contents = final.contents()
    complete = next(
        upload
        for count, upload in enumerate(uploads, 1)
        if upload is uploads[-1] or _Combination(uploads[:count]).contents() == contents
    )
    needed = {name for exercise in final.chosen for name in final.needed(exercise)}
    used = {final.files[name][0] for name in needed}
    parts = []
    for upload in reversed(uploads):
        with_work = {file for files in upload.work.values() for file in files}
        names = {
            file: name
            for name, (holder, file) in final.files.items()
            if holder is upload and (name in needed or file not in with_work)
        }
        # What went wrong in an upload that was replaced no longer matters.
        is_current = upload in used or uploads.index(upload) > uploads.index(final.graded[0])
        if names or is_current:
            problems = [f"In one of the uploads: {text}" for text in upload.problems if is_current]
            parts.append(PartOfUpload(upload.entry.files if names else (), names, problems))
    repeated = [upload for upload in uploads[uploads.index(complete) + 1 :] if upload in used]
    unused = [upload for upload in uploads if upload not in used]
    remarks = {
        _COMBINED: len(used) > 1,
        _UNCHANGED: bool(repeated),
        _REPLACED: any(
            any(upload.work.values()) for upload in unused if not repeated or upload is not complete
        ),
        _NO_WORK: not all(any(upload.work.values()) for upload in unused),
    }
    entry = replace(complete.entry, files=tuple(parts), chosen=final.chosen)
    return entry, [text for text, applies in remarks.items() if applies]


def _root(code: list[str], data: list[str]) -> str:
    """The archive and folders around all of an upload's code, with a closing slash."""
    tops = {file.partition("/")[0] for file in code}
    names = [*code, *(name for name in data if name.partition("/")[0] in tops)]
    root = posixpath.commonpath([posixpath.dirname(name) for name in names] or [""])
    if f"{root}/__init__.py" in code:  # a package is imported by its folder's name
        root = posixpath.dirname(root)
    return root and f"{root}/"


def _imported(source: Source) -> Iterator[str]:
    """Every part of a name that the file imports, since each may be a module."""
    for node in (node for statement in source.parsed for node in statement.imports):
        for name in (getattr(node, "module", None) or "", *(alias.name for alias in node.names)):
            yield from name.lower().split(".")


def _module(file: str) -> str:
    path = PurePosixPath(file.lower())
    return path.parent.name if path.stem == "__init__" else path.stem
