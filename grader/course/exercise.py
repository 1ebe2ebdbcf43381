"""One exercise's folder, in a full course or in the edition that students get."""

import re
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct

from grader.course import exercise_config, recording
from grader.course.config import did_you_mean, place_of, read_toml
from grader.course.exercise_config import ExerciseConfig, listed_files, module_name
from grader.course.mistakes import Mistake, read_mistakes
from grader.course.notebook import AuthorsNotebook, Question
from grader.course.outline import Outline
from grader.course.recording import Recording
from grader.course.stub import Stub
from grader.errors import GraderError, UsageError
from grader.submission.finder import is_named_for
from grader.text import short_path

PUBLIC_TESTS = "test_public.py"


class Exercise(Struct, frozen=True, dict=True):
    id: str
    folder: Path
    has_reference: bool

    @cached_property
    def config(self) -> ExerciseConfig:
        path = self.folder / exercise_config.FILE_NAME
        return read_toml(path, ExerciseConfig) if path.exists() else ExerciseConfig()

    @cached_property
    def module(self) -> Path:
        """The reference or, in the students' edition, the student's own file."""
        script, notebook = (self.folder / f"{self.id}{suffix}" for suffix in (".py", ".ipynb"))
        if self.has_reference:
            return notebook if notebook.is_file() and not script.is_file() else script
        return self.folder / self.config.file if self.config.file else script

    @cached_property
    def is_notebook(self) -> bool:
        return self.module.suffix == ".ipynb"

    @property
    def students_file(self) -> str:
        return (self.is_notebook and self.config.file) or self.module.name

    def is_named_by(self, file: str) -> bool:
        return is_named_for(file, self.id) or (
            self.is_notebook and is_named_for(file, Path(self.students_file).stem)
        )

    @cached_property
    def data(self) -> Path | None:
        return self.folder / "data" if (self.folder / "data").is_dir() else None

    @cached_property
    def handed_out_files(self) -> dict[str, Path]:
        """The listed files, and the public helpers if the program imports any."""
        listed = listed_files(self.folder, self.config.files, may_lack=not self.has_reference)
        helpers = {}
        if re.search(r"(from|import) +public_", "".join([self.source, *self.modules.values()])):
            folders = self.folder.parent, self.folder
            helpers = {path.name: path for top in folders for path in top.glob("public_*.py")}
        return {
            name: path
            for name, path in (helpers | listed).items()
            if name not in self.config.modules
        }

    @cached_property
    def supplied(self) -> dict[str, Path]:
        """What the program finds in its working folder besides `data/`, by its path from there."""
        graded = listed_files(self.folder, self.config.grading_files, may_lack=False)
        return self.handed_out_files | graded

    def supplies(self, module: str) -> bool:
        """Whether the module is the instructor's, so that a student's copy of it does not count."""
        path = module.replace(".", "/")
        return f"{path}.py" in self.supplied or f"{path}/__init__.py" in self.supplied

    @cached_property
    def is_script(self) -> bool:
        """Whether a test runs the whole file, so that the work need not have any of its names."""
        files = filter(Path.is_file, (self.test_file(hidden=it) for it in (False, True)))
        return any("student.run(" in _text_of(file) for file in files)

    def test_file(self, *, hidden: bool) -> Path:
        return self.folder / ("test_hidden.py" if hidden else PUBLIC_TESTS)

    @cached_property
    def source(self) -> str:
        """The text of the reference, or of the stub as it was generated."""
        return _text_of(self.module) if self.has_reference else self.recording.stub

    @cached_property
    def modules(self) -> dict[str, str]:
        """The same for each further module of a project, by its path."""
        if not self.has_reference:
            return self.recording.modules
        for file in (file for file in self.config.modules if not (self.folder / file).is_file()):
            place = place_of(self.folder / exercise_config.FILE_NAME, file)
            raise UsageError(f"{place}: there is no module `{file}`. Correct or remove it.")
        return {file: _text_of(self.folder / file) for file in self.config.modules}

    @cached_property
    def notebook(self) -> AuthorsNotebook | None:
        if not self.is_notebook:
            return None
        return AuthorsNotebook(short_path(self.module), self.source.encode())

    @property
    def questions(self) -> list[Question]:
        return self.notebook.questions if self.notebook else []

    @cached_property
    def handed_out(self) -> str:
        """The code that students start from. It need not be valid Python."""
        if self.notebook:
            main = [cell.text for cell in self.notebook.stub_source.cells]
        else:
            main = [Stub(self.source).text]
        return "\n\n".join([*main, *(Stub(text).text for text in self.modules.values())])

    @cached_property
    def outline(self) -> Outline:
        outline = self.notebook.outline if self.notebook else _outline(self.source, self.module)
        for file, text in self.modules.items():
            outline = outline.with_module(module_name(file), _outline(text, self.folder / file))
        return outline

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


def _text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _outline(source: str, path: Path) -> Outline:
    try:
        return Outline.of(source)
    except SyntaxError as fault:
        raise GraderError(f"{path}:{fault.lineno}: {fault.msg}") from None
