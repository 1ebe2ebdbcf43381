"""Make one submission of a student's uploads, and find when all of it had arrived."""

import hashlib
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from msgspec.structs import replace

from grader.course.course import Course
from grader.course.exercise import Exercise
from grader.course.find_work import answers_in, is_for_another
from grader.errors import GraderError, UsageError
from grader.lms.entries import Download, Entry, PartOfUpload, StaffWarning
from grader.lms.fingerprint import fingerprint
from grader.lms.has_work import sources_with_work
from grader.submission.finder import SubmissionFiles
from grader.submission.paths import upload_folder
from grader.submission.statement import Parsed, Statement
from grader.submission.ungraded import BEFORE_NAMES, mentioned
from grader.text import some

_MOST_UNUSED_FILES = 30  # that the staff view shows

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
_LATE_IN_LMS = (
    "The graded work was there before the latest upload, but the LMS takes its late penalty "
    "by that upload. To waive it, change the submission's status there."
)


def combine_uploads(download: Download, course: Course, exercises: Sequence[Exercise]) -> Download:
    """Read the students who uploaded more than once, one at a time, and keep only file names."""
    entries, attention = [], list(download.attention)
    for entry in download.entries:
        if entry.earlier:
            uploads = [
                _Upload(upload, number, course, exercises)
                for number, upload in enumerate((*entry.earlier, entry), 1)
            ]
            combined, remarks = _combine(uploads)
            attention += [StaffWarning(entry.student, text) for text in remarks]
            entries.append(
                replace(
                    entry,
                    submitted=combined.submitted,
                    files=combined.files,
                    problem=combined.problem,
                    chosen=combined.chosen,
                    unused=combined.unused,
                    changed_since=combined.changed_since,
                    earlier=(),
                )
            )
        else:
            entries.append(entry)
    return replace(download, entries=entries, attention=attention)


class _Upload:
    """What one upload holds, without its data and its notebooks' outputs."""

    def __init__(
        self, entry: Entry, number: int, course: Course, exercises: Sequence[Exercise]
    ) -> None:
        submission = entry.read(course)
        files = SubmissionFiles(submission.files)
        self.entry = entry
        self.number = number
        self.code_files = list(submission.files)
        # By exercise, the endings of the paths at which grading puts the instructor's files.
        self.supplied: dict[str, tuple[str, ...]] = {}
        self.members: dict[str, list[str]] = {}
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
        self.answers: dict[str, set[tuple[str, str]]] = {}
        for exercise in exercises:
            others = course.exercises.values()
            with suppress(GraderError, UsageError):  # reported when that exercise is graded
                found = sources_with_work(exercise, files, others)
                self.supplied[exercise.id] = tuple(f"/{name}" for name in exercise.supplied)
                self.members[exercise.id] = list(exercise.outline.members)
                self.work[exercise.id] = [
                    # A module that a notebook writes is listed below the notebook.
                    source.cells[0].file
                    for source in found
                ]
                self.own_work[exercise.id] = [
                    file
                    for file in self.work[exercise.id]
                    if not is_for_another(file, exercise, others)
                ]
                self.answers[exercise.id] = {
                    (answer.question, " ".join(answer.text.split()))
                    for file in self.work[exercise.id]
                    for answer in answers_in(exercise, files, file)
                    if not answer.is_blank
                }
        self.with_work = {file for found in self.work.values() for file in found}
        # A notebook's statements include those of the modules that it writes.
        self.statements = {
            file: [
                statement
                for part in files.readable
                if f"{part}/".startswith(f"{file}/")
                for statement in files.source(part).statements
            ]
            for file in self.code
        }
        self.imports = {file: set(_imported(found)) for file, found in self.statements.items()}

    def describe(self) -> str:
        time = f" of {self.entry.submitted:%Y-%m-%d %H:%M}" if self.entry.submitted else ""
        files = [file for file in self.code_files if file in self.with_work] or self.code_files
        return f"upload {self.number}{time} ({some(files or list(self.data)) or 'no files'})"

    def place_for(self, other: "_Upload", file: str) -> str:
        """The name that the other upload's file would have in this one."""
        name = self.root + file.removeprefix(other.root) if file.startswith(other.root) else file
        own = [*self.code, *self.data]
        if name in own:
            return name
        # A module is found in any folder, and a loose data file stands for its namesake.
        is_module = file in other.code and not file.endswith("__init__.py")
        ending = "/" + (posixpath.basename(file) if is_module else file)
        namesakes = [path for path in own if f"/{path}".endswith(ending)]
        return namesakes[0] if len(namesakes) == 1 else name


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
        # For each graded upload, the files that its code sees, each with where it comes from.
        self.folders = {upload: self._folder(upload, newest_first) for upload in self.graded}
        self.chosen = {
            exercise: [self._prefix(upload) + file for file in upload.work[exercise]]
            for exercise, upload in self.holders.items()
        }

    def _prefix(self, upload: _Upload) -> str:
        return upload_folder(upload.number) if len(self.graded) > 1 else ""

    def _folder(self, own: _Upload, newest_first: list[_Upload]) -> dict[str, tuple[_Upload, str]]:
        """Its own files, unless a newer upload only corrects one, and those that it lacks."""
        graded = {
            file for key, holder in self.holders.items() if holder is own for file in own.work[key]
        }
        files = [(upload, file) for upload in newest_first for file in (*upload.code, *upload.data)]
        corrections = [
            (upload, file)
            for upload, file in files
            if upload.number > own.number and upload.with_work <= {file}
        ]
        own_files = {file: (own, file) for file in (*own.code, *own.data)}
        folder = {file: own_files[file] for file in sorted(graded)}
        for upload, file in (*corrections, *own_files.values(), *files):
            name = own.place_for(upload, file)
            folder.setdefault(name, (upload, file))
        return {self._prefix(own) + name: origin for name, origin in folder.items()}

    def needed(self, exercise: str) -> dict[str, tuple[_Upload, str]]:
        """The exercise's files, the modules that they import and the data that they name."""
        own = self.holders[exercise]
        folder = {
            name: origin
            for name, origin in self.folders[own].items()
            if name in self.chosen[exercise] or not f"/{name}".endswith(own.supplied[exercise])
        }
        needed, code = list(dict.fromkeys(self.chosen[exercise])), {}
        for name in needed:
            upload, file = folder[name]
            code[name] = upload.code[file]
            needed += [
                other
                for other, (holder, original) in folder.items()
                if original in holder.code and other not in needed
                if _module(other) in upload.imports[file]
            ]
        data = [name for name, (upload, file) in folder.items() if file in upload.data]
        return {name: folder[name] for name in (*needed, *(mentioned(data, code) if data else ()))}

    def contents(self) -> dict[str, object]:
        """All that each exercise's score depends on, whatever the files are called."""
        contents: dict[str, object] = {}
        for exercise, holder in self.holders.items():
            files = self.needed(exercise).values()
            code = [upload.statements[file] for upload, file in files if file in upload.code]
            data = {upload.data[file] for upload, file in files if file in upload.data}
            answers = holder.answers[exercise]
            contents[exercise] = fingerprint(code, holder.members[exercise]), data, answers
        return contents


def _combine(uploads: list[_Upload]) -> tuple[Entry, list[str]]:
    final = _Combination(uploads)
    if not final.graded:
        newest = next((upload for upload in reversed(uploads) if upload.code), uploads[-1])
        unused_code = _unused_code(uploads, {(newest, file) for file in newest.code_files})
        return replace(newest.entry, unused=unused_code), [_naming(_NO_WORK, uploads)]
    contents = final.contents()
    complete = next(
        upload
        for upload in uploads
        if upload is uploads[-1] or _Combination(uploads[: upload.number]).contents() == contents
    )
    needed = {name: origin for key in final.chosen for name, origin in final.needed(key).items()}
    used = {upload for upload, _ in needed.values()}
    kept = needed | {
        name: (upload, file)
        for own, folder in final.folders.items()
        for name, (upload, file) in folder.items()
        if file not in upload.with_work
        if file in upload.data or upload is own or own is final.graded[0]
    }
    parts = []
    for upload in reversed(uploads):
        names = {name: file for name, (holder, file) in kept.items() if holder is upload}
        # What went wrong in an upload that was replaced no longer matters.
        is_current = upload in used or upload.number > final.graded[0].number
        if names or is_current:
            problems = [f"In one of the uploads: {text}" for text in upload.problems if is_current]
            parts.append(PartOfUpload(upload.entry.files if names else (), names, problems))
    repeated = [upload for upload in uploads[complete.number :] if upload in used]
    unused = [upload for upload in uploads if upload not in used]
    replaced = [
        upload for upload in unused if upload.with_work and not (repeated and upload is complete)
    ]
    without_work = [upload for upload in unused if not upload.with_work]
    latest = uploads[-1].entry
    remarks = {
        _COMBINED: len(used) > 1,
        _UNCHANGED: repeated and not latest.lms_takes_penalty,
        _LATE_IN_LMS: complete is not uploads[-1] and _lms_deducts(latest),
        _naming(_REPLACED, replaced): replaced,
        _naming(_NO_WORK, without_work): without_work,
    }
    earlier = [upload.entry for upload in uploads[: complete.number - 1] if upload.with_work]
    entry = replace(
        complete.entry,
        files=tuple(parts),
        chosen=final.chosen,
        unused=_unused_code(uploads, set(kept.values())),
        changed_since=tuple(upload.submitted for upload in earlier if upload.submitted),
    )
    return entry, [text for text, applies in remarks.items() if applies]


def _lms_deducts(entry: Entry) -> bool:
    if not entry.lms_takes_penalty or entry.days_late is not None:
        return False
    return bool(entry.submitted and entry.due and entry.submitted > entry.due)


def _naming(cause: str, uploads: list[_Upload]) -> str:
    return f"{cause}{BEFORE_NAMES}{some([upload.describe() for upload in uploads])}."


def _unused_code(
    uploads: list[_Upload], kept: set[tuple[_Upload, str]]
) -> tuple[PartOfUpload, ...]:
    """The newest code files that do not count, unless they repeat another."""
    seen = {upload.code[file] for upload, file in kept if file in upload.code}
    parts, room = [], _MOST_UNUSED_FILES
    for upload in reversed(uploads):
        files = [file for file in upload.code_files if (upload, file) not in kept]
        files = [file for file in files if upload.code.get(file) not in seen][:room]
        seen.update(upload.code[file] for file in files if file in upload.code)
        room -= len(files)
        if names := {upload_folder(upload.number) + file: file for file in files}:
            parts.append(PartOfUpload(upload.entry.files, names, []))
    return tuple(parts)


def _root(code: list[str], data: list[str]) -> str:
    """The archive and folders around all of an upload's code, with a closing slash."""
    tops = {file.partition("/")[0] for file in code}
    names = [*code, *(name for name in data if name.partition("/")[0] in tops)]
    root = posixpath.commonpath([posixpath.dirname(name) for name in names] or [""])
    if f"{root}/__init__.py" in code:  # a package is imported by its folder's name
        root = posixpath.dirname(root)
    return root and f"{root}/"


def _imported(statements: list[Statement]) -> Iterator[str]:
    """Every part of a name that the file imports, since each may be a module."""
    parsed = (statement for statement in statements if isinstance(statement, Parsed))
    for node in (node for statement in parsed for node in statement.imports):
        for name in (getattr(node, "module", None) or "", *(alias.name for alias in node.names)):
            yield from name.lower().split(".")


def _module(file: str) -> str:
    path = PurePosixPath(file.lower())
    return path.parent.name if path.stem == "__init__" else path.stem
