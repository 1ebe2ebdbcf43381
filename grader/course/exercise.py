"""One exercise's folder, in a full course or in the edition that students get."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from grader.course import recording
from grader.course.config import did_you_mean, place_of, read_toml
from grader.course.mistakes import Mistake, read_mistakes
from grader.course.outline import Outline
from grader.course.recording import Recording
from grader.errors import GraderError, UsageError

PUBLIC_TESTS = "test_public.py"


@dataclass(frozen=True)
class Exercise:
    id: str
    folder: Path
    has_reference: bool

    @property
    def module(self) -> Path:
        """The reference or, in the students' edition, the student's own file."""
        return self.folder / f"{self.id}.py"

    @cached_property
    def data(self) -> Path | None:
        return self.folder / "data" if (self.folder / "data").is_dir() else None

    def test_file(self, *, hidden: bool) -> Path:
        return self.folder / ("test_hidden.py" if hidden else PUBLIC_TESTS)

    @cached_property
    def source(self) -> str:
        """The reference, or the stub as it was generated."""
        if self.has_reference:
            return self.module.read_text(encoding="utf-8-sig", errors="replace")
        return self.recording.stub

    @cached_property
    def outline(self) -> Outline:
        try:
            return Outline.of(self.source)
        except SyntaxError as fault:
            raise GraderError(f"{self.module}:{fault.lineno}: {fault.msg}") from None

    @cached_property
    def title(self) -> str:
        try:
            return self.outline.lesson.partition("\n")[0].lstrip("# ").strip() or self.id
        except GraderError:
            return self.id

    @cached_property
    def mistakes(self) -> list[Mistake]:
        if not self.has_reference:
            return self.recording.mistakes
        path = self.folder / "mistakes.py"
        return read_mistakes(path, self.outline.members) if path.exists() else []

    @cached_property
    def hints(self) -> dict[str, list[str]]:
        path = self.folder / "hints.toml"
        hints = read_toml(path, dict[str, list[str]]) if path.exists() else {}
        for name in hints.keys() - self.outline.members.keys():
            advice = did_you_mean(name, list(self.outline.members))
            raise UsageError(f"{place_of(path, name)}: the exercise has no `{name}`. {advice}")
        return hints

    @cached_property
    def recording(self) -> Recording:
        path = self.folder / recording.FILE_NAME
        try:
            return msgspec.json.decode(path.read_bytes(), type=Recording)
        except (OSError, msgspec.DecodeError):
            raise UsageError(f"{path} is missing or damaged. Copy it from the handout.") from None
