"""Each peer on a lab, and ourselves on what `grader import` makes of that peer's version."""

from benchmarks.bench import BenchmarkError
from benchmarks.lab import Lab
from benchmarks.students import write_files
from benchmarks.tools.notebooks import Nbgrader, Otter
from benchmarks.tools.rectify import Rectify
from benchmarks.tools.tool import Tool, read_text


def nbgrader_on(lab: Lab) -> type[Tool]:
    class OnLab(Nbgrader):
        title = f"nbgrader, on {lab.title}"
        points = len(lab.questions)
        assignment = notebook_name = lab.name

        def source(self) -> dict[str, str]:
            return lab.nbgrader_course()

    return OnLab


def otter_on(lab: Lab) -> type[Tool]:
    class OnLab(Otter):
        title = f"Otter, on {lab.title}"
        points = len(lab.questions)
        notebook_name = lab.name

        def prepare(self) -> None:
            master = self.bench.scratch / f"otter-{lab.name}"
            if not master.exists():
                write_files(lab.otter_master(), master)
                command = ["otter", "assign", lab.file, "dist", "--no-run-tests", "--no-pdfs"]
                if self.run(*command, cwd=master):
                    raise BenchmarkError(read_text(self.log))
            (archive,) = master.glob("dist/autograder/*.zip")
            (self.folder / "autograder.zip").hardlink_to(archive)

    return OnLab


def rectify_on(lab: Lab, peer: type[Tool], source: dict[str, str]) -> type[Tool]:
    class OnLab(Rectify):
        points = len(lab.questions)

        def prepare(self) -> None:
            self.root = self.bench.scratch / f"imported-{peer.environment}-{lab.name}"
            if not self.root.exists():
                old = write_files(source, self.folder / "source")
                self.bench.grader("import", old, self.root, cwd=self.folder)

    return OnLab
