"""Each peer on the lab, and ourselves on what `grader import` makes of that peer's version."""

from collections.abc import Callable
from typing import ClassVar

from benchmarks import lab
from benchmarks.bench import BenchmarkError
from benchmarks.students import write_files
from benchmarks.tools.notebooks import Nbgrader, Otter
from benchmarks.tools.rectify import Rectify
from benchmarks.tools.tool import read_text


class NbgraderLab(Nbgrader):
    title = "nbgrader, on the lab"
    points = len(lab.QUESTIONS)
    assignment = notebook_name = lab.NAME

    def source(self) -> dict[str, str]:
        return lab.nbgrader_course()


class OtterLab(Otter):
    title = "Otter, on the lab"
    points = len(lab.QUESTIONS)
    notebook_name = lab.NAME

    def prepare(self) -> None:
        master = write_files(lab.otter_master(), self.folder / "master")
        if self.run("otter", "assign", lab.FILE, "dist", "--no-run-tests", "--no-pdfs", cwd=master):
            raise BenchmarkError(read_text(self.log))
        (archive,) = master.glob("dist/autograder/*.zip")
        archive.rename(self.folder / "autograder.zip")


class Imported(Rectify):
    points = len(lab.QUESTIONS)
    source: ClassVar[Callable[[], dict[str, str]]]

    def prepare(self) -> None:
        self.root = self.bench.scratch / f"{type(self).__name__}-course"
        if not self.root.exists():
            source = write_files(type(self).source(), self.folder / "source")
            self.bench.grader("import", source, self.root, cwd=self.folder)


class ImportedNbgrader(Imported):
    source = lab.nbgrader_course


class ImportedOtter(Imported):
    source = lab.otter_master
