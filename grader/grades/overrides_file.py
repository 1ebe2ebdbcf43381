"""Which overrides file a run reads, and the others that the instructor may have meant."""

import re
from contextlib import suppress
from pathlib import Path

from grader.course.config import Assignment
from grader.errors import UsageError
from grader.files import write_atomically
from grader.grades.overrides import read_overrides

_TABLE_SUFFIX = r"\.(csv|tsv|txt|xls[xmb]?|f?ods|numbers|gsheet)"
# What browsers, file managers and spreadsheets add to the name of a copy.
_COPY_MARK = rf"( .*|\(\d+\)|{_TABLE_SUFFIX})?"


class OverridesFile:
    """`named` is the file given with --overrides. `memo` keeps its path for the next run."""

    def __init__(self, named: Path | None, default: Path, memo: Path) -> None:
        self.path = named or default
        self._named = named
        self._default = default
        self._memo = memo
        self._is_default = self.path.resolve() == default.resolve()

    def check(self) -> None:
        if not self._is_default and not self.path.exists():
            raise UsageError(
                f"There is no file {self.path}. Correct --overrides or, to start a new file, "
                f"leave it out and move the {self._default} that the run writes."
            )
        if self._named:
            return
        with suppress(FileNotFoundError, NotADirectoryError):
            earlier = Path(self._memo.read_text("utf-8", "surrogateescape"))
            raise self._which(f"The last run read its overrides from {earlier}.", earlier)

    def others_unread(self, assignment: Assignment, has_rows: bool) -> list[str]:
        """A remark on each other file that may hold overrides. `has_rows` is about this one."""
        others = _beside(self._default, ".*overrides.*")
        if not self._is_default:
            others += _beside(self.path, re.escape(self.path.stem) + _COPY_MARK)
        by_real_path = {other.resolve(): other for other in others}
        by_real_path.pop(self.path.resolve(), None)
        others = list(by_real_path.values())
        for other in others if not self._named else ():
            if not has_rows or other.stat().st_mtime > self.path.stat().st_mtime:
                raise self._which(f"{other} may hold your overrides, but would not be read.", other)
        return [
            f"{other} was not read. Move what counts into {self.path}, and remove the other file."
            for other in others
            if other != self._default or _is_filled(other, assignment)
        ]

    def remember(self) -> None:
        if self._is_default:
            self._memo.unlink(missing_ok=True)
        else:
            write_atomically(self._memo, bytes(self.path.resolve()))

    def _which(self, cause: str, other: Path) -> UsageError:
        choices = f"--overrides '{other}' or --overrides '{self._default}'"
        return UsageError(f"{cause} Say which file counts: {choices}.")


def _is_filled(path: Path, assignment: Assignment) -> bool:
    try:
        return any(read_overrides(path, assignment))
    except UsageError:
        return True


def _beside(path: Path, stem: str) -> list[Path]:
    """The tables in the folder of `path`, without the lock files of an open spreadsheet."""
    pattern = re.compile(rf"(?![.~]){stem}{_TABLE_SUFFIX}", re.IGNORECASE)
    return sorted(other for other in path.parent.glob("*") if pattern.fullmatch(other.name))
