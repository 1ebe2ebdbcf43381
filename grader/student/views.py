"""Where a check's result goes: the terminal, report files, the browser."""

from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from grader.report.files import write_student_files
from grader.report.terminal import print_progress, print_result
from grader.report.terminal.page import Page
from grader.results import Result
from grader.student.state import make_state_folder
from grader.student.work import Work


@dataclass
class View:
    console: Console
    # A line per exercise and the next thing to fix, in place of every finding.
    as_progress: bool
    out: Path | None
    wants_browser: bool

    def show(self, result: Result, work: Work) -> None:
        if result.problem:
            self.say(result.problem, "yellow")
        elif work.only_held and len(result.exercises) > 1 and _is_untouched(result):
            self.say(f"{work.path} has no work on any exercise of {result.course}.")
            self.say("Keep the names of the functions as the handout has them.")
        else:
            (print_progress if self.as_progress else print_result)(result, self.console)
        if self.out or self.wants_browser:
            self._write_report(result, self.out or make_state_folder(work.course))

    def say(self, text: str, style: str = "") -> None:
        """On one line, so that a path in it can be copied."""
        page = Page(self.console)
        page.verbatim([page.prose(text, style)])

    def _write_report(self, result: Result, folder: Path) -> None:
        write_student_files(result, folder)
        report = (folder / "report.html").resolve()
        self.say(f"Report: {report}")
        if self.wants_browser:
            import webbrowser

            self.out, self.wants_browser = folder, False  # a watch opens only one tab
            if not webbrowser.open(report.as_uri()):
                self.say("No browser could be started. Open that file yourself.")


def _is_untouched(result: Result) -> bool:
    return not result.notes and not any(it.attempted for it in result.exercises)
