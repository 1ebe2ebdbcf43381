"""A notebook's cells and tests in the order in which they run, and what cells need of tests."""

import ast
from collections.abc import Collection, Iterator

from grader.importing.code import Code, Import
from grader.importing.libraries import Libraries
from grader.importing.model import Cell, Notebook
from grader.submission.magics import unwrap


class Program:
    """A test is known by its position in `notebook.tests`. The `broken` ones never run."""

    def __init__(self, notebook: Notebook, broken: Collection[int]) -> None:
        self.notebook = notebook
        self.libraries = Libraries(notebook.files | notebook.grading_files)
        self._cells = [
            (cell, Code.or_empty(cell.text if cell.kind == "code" else ""))
            for cell in notebook.cells
        ]
        # By test: the names that later cells read.
        self.needed_after: dict[int, set[str]] = {}
        # By the name of a test's cell: the part of it that stays in the notebook.
        self.setups: dict[str, str] = {}
        self._look_ahead(broken)

    def in_order(self) -> Iterator[tuple[Cell, Code] | int]:
        waiting = dict(enumerate(self.notebook.tests))
        for cell, code in self._cells:
            yield cell, code
            for position in [at for at, test in waiting.items() if cell.name == test.after != ""]:
                del waiting[position]
                yield position
        yield from waiting

    def _look_ahead(self, broken: Collection[int]) -> None:
        bound = {name for _, code in self._cells for name in code.binds}
        # Only a test can have given these their values, and any call may read them.
        for_functions = {name for _, code in self._cells for name in code.read_by_functions} - bound
        needed: set[str] = set()
        needed_by_tests: set[str] = set()
        for part in reversed(list(self.in_order())):
            if isinstance(part, tuple):
                code = part[1]
                needed = needed - code.binds | code.needs
                needed |= for_functions if code.needs & bound else set()
                needed_by_tests -= code.binds
                continue
            test = self.notebook.tests[part]
            self.needed_after[part], whole = needed, Code.or_empty(test.code)
            if test.is_cell:
                wanted = needed | needed_by_tests if part in broken else needed
                setup = self._setup(Code.or_empty(test.visible), wanted, whole.needs)
                lines = [setup.text, *self._outputs_read_by(whole)]
                self.setups[test.after] = "\n".join(lines).strip("\n")
                needed = needed - setup.binds | setup.needs
                needed_by_tests -= whole.binds
            needed_by_tests |= whole.needs

    def _outputs_read_by(self, test: Code) -> list[str]:
        """Grading keeps a cell's value or captured output only if the notebook itself reads it."""
        captured = {unwrap(cell.text.split("\n")).captured_as for cell, _ in self._cells}
        reads = [f"{name}.stdout" for name in sorted(captured & test.needs)]
        return [f"{read}  # for the test" for read in [*reads, *{"_"} & test.needs]]

    def _setup(self, code: Code, wanted: set[str], inputs: set[str]) -> Code:
        """The statements that give the wanted names their values, and the imports."""
        # The test runs after the set-up, and must still find its inputs as they were.
        own = code.binds - code.needs - inputs
        wanted, kept = wanted & own, []
        for statement in reversed(code.tree.body):
            part = Code(code.source_of(statement))
            if isinstance(statement, Import):
                bindings = self.libraries.bindings(statement)
                if any(each.name in wanted or not each.is_only_for_tests for each in bindings):
                    kept.append(part.text)
            elif part.changes & wanted and part.binds <= own:
                kept.append(part.text)
                wanted -= part.binds if isinstance(statement, ast.Assign) else set()
                wanted |= part.needs & own
        return Code("\n".join(reversed(kept)))
