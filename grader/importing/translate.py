"""Rewrite a test's code as the body of a pytest test, which reaches the program by `student`."""

import ast
import re
from dataclasses import dataclass, field

from grader.importing import libraries
from grader.importing.code import Code, Definition, Edit, Import, Use
from grader.importing.libraries import Imported
from grader.importing.origins import Side, Step
from grader.importing.program import Program

_FIXTURES = ("student", "credit", "capsys")
_NAMESPACES = ("dir", "globals", "locals", "vars")
# Tests that use these cannot do their work in the judge, or would run a student's text there.
_NEEDS_PROGRAM = {"eval", "exec", "__import__", "pathlib", "tempfile"}
_WRITES_TABLE = re.compile(r"\.(to_(csv|excel|pickle|parquet|sql)|tofile)\(")
# A copy of an array shares no memory, and a table would evaluate the student's text.
_NEEDS_ORIGINAL = re.compile(r"""\.(base is|flags\b|(query|eval)\((?!\s*[)"']))""")
_WRITES_FILE = re.compile(
    r"""save|write|dump|\.to_?(csv|excel|pickle|json|parquet|file)|["'][wax]b?["']"""
)
_SHOWS_NO_NUMBER = re.compile(
    r"\b(p?print|display)$|assert|\.(seed|append|extend|sort|clear|close)$|^(ok_|eq_)$|^plt\."
)
_WRITES_STDERR = re.compile(r"file ?= ?(sys\.)?stderr|stderr\.write|\bprint_(exc|exception|tb)\(")
_LOGS_TO_STDERR = re.compile(r"logging\.(warning|error|critical|exception)")

AWARD = '''def award(credit, value, points):
    """If a cell's last value shows as a number, that is its score."""
    with suppress(ValueError):
        if 0 <= (score := float(repr(value))) < points:
            credit(score / points, f"The cell's score was {score:g}.")'''


class NeedsProgram(Exception):
    """The test cannot run in the judge."""


@dataclass
class Body:
    text: str = ""
    fixtures: list[str] = field(default_factory=lambda: ["student"])
    # The judge's own copies of these.
    imports: list[Imported] = field(default_factory=list)
    uses_students_libraries: bool = False


def translate(step: Step, program: Program) -> Body:
    """Raises `NeedsProgram` or `SyntaxError` if the test cannot run on its side."""
    body = _beside(step) if step.side is Side.BESIDE else _InJudge(step, program).body()
    if "award(credit" in body.text:
        body.fixtures.append("credit")
    if step.test.is_cell and _WRITES_STDERR.search(body.text) and step.side < Side.BESIDE:
        body.fixtures.append("capsys")
        body.text += '\nassert not capsys.readouterr().err, "The test reported a failure."'
    compile(f"async def test():\n{Code(body.text).indented()}\n    pass", "test", "exec")
    return body


def _score(step: Step, code: Code) -> ast.Expr | None:
    """The last statement, if its value may be a score."""
    match code.tree.body[-1:] if step.test.gives_score and step.test.points else []:
        case [ast.Expr(ast.Call(ast.Name(name))) as last] if _returns_value(name, code):
            return None if code.text.rstrip().endswith(";") else last
        case [ast.Expr(ast.Call(function))] if _SHOWS_NO_NUMBER.search(ast.unparse(function)):
            return None
        case [ast.Expr(ast.Constant(str()) | ast.Compare())]:
            return None
        case [ast.Expr() as last] if not code.text.rstrip().endswith(";"):
            return last
    return None


def _returns_value(function: str, code: Code) -> bool:
    return any(
        isinstance(node, ast.Return) and node.value
        for statement in code.tree.body
        if isinstance(statement, ast.FunctionDef) and statement.name == function
        for node in ast.walk(statement)
    )


def _namespace_calls(code: Code) -> list[ast.Call]:
    """Each `dir()`, `globals()` or the like that means the notebook's namespace."""
    calls = (
        code.call_of(use.node)
        for use in code.uses
        if use.name in _NAMESPACES and (use.name == "globals" or not use.is_deferred)
    )
    return [call for call in calls if call and not call.args]


def _beside(step: Step) -> Body:
    code = step.code
    edits: list[Edit] = [
        (call, "sorted(globals())" if ast.unparse(call) == "dir()" else "globals()")
        for call in _namespace_calls(code)
    ]
    code, call = Code(code.edited(edits)), "student.beside(cell)"
    text = code.text
    if last := _score(step, code):
        text = code.edited([(last, f"return {code.source_of(last)}")])
        call = f"award(credit, {call}, points={step.test.points:g})"
    own = [imported for imported in step.imports.values() if not imported.is_solution]
    names = sorted(step.students | step.imports.keys() - {imported.name for imported in own})
    lines = [*[f"global {', '.join(names)}"] * bool(names), *(each.statement() for each in own)]
    inner = Code("\n".join([*lines, text or "pass"])).indented()
    return Body(f"\ndef cell():\n{inner}\n\n{call}")


class _InJudge:
    def __init__(self, step: Step, program: Program) -> None:
        self._step, self._code, self._program = step, step.code, program
        self._imports: dict[str, Imported] = {}
        self._seeds: set[str] = set()
        self._uses_students_libraries = False
        cells = [cell.text for cell in program.notebook.cells if "# begin solution" in cell.text]
        self._writes_files = any(map(_WRITES_FILE.search, [step.code.text, *cells]))
        self._nested_imports = {
            imported.name: imported
            for node in ast.walk(step.code.tree)
            if isinstance(node, Import)
            for imported in program.libraries.bindings(node)
        }

    def body(self) -> Body:
        step, code = self._step, self._code
        used = code.needs | {imported.package for imported in step.imports.values()}
        if (used - step.students) & _NEEDS_PROGRAM:
            raise NeedsProgram
        if _WRITES_TABLE.search(code.text) or _NEEDS_ORIGINAL.search(code.text):
            raise NeedsProgram
        for path in (imported.path for imported in self._nested_imports.values()):
            if libraries.acts_on_process(path) or libraries.sees_nothing_in_judge(path):
                raise NeedsProgram
        edits = [edit for use in code.uses for edit in self._edits(use)]
        edits += [self._namespace(call) for call in _namespace_calls(code)]
        code = Code(code.edited([*edits, *self._renamed_fixtures()]))
        code = Code(code.edited(self._statement_edits(code)))
        shared = sorted(f"{name}_" if name in _FIXTURES else name for name in step.shared)
        lines = [f"global {', '.join(shared)}"] if shared else []
        return Body(
            "\n".join([*lines, code.text]),
            imports=list(self._imports.values()),
            uses_students_libraries=self._uses_students_libraries or "beside(open" in code.text,
        )

    def _edits(self, use: Use) -> list[Edit]:
        if not isinstance(node := use.node, ast.Name):
            return []
        if use.name in self._step.students:
            return [(node, f"student.{use.name}")]
        if imported := self._step.imports.get(use.name):
            return self._library_edits(node, imported)
        if use.name == "open" and use.name in self._code.needs:
            return self._own_file(node)
        return []

    def _library_edits(self, node: ast.Name, imported: Imported) -> list[Edit]:
        whole, attributes = self._code.with_attributes(node)
        path = ".".join([imported.path, *attributes])
        call = self._code.call_of(whole)
        own_file = self._own_file(whole) if libraries.reads_file(path) else []
        if libraries.sees_nothing_in_judge(path):
            raise NeedsProgram
        patch = call if path == "unittest.mock.patch" else None
        stays_here = own_file or (patch and _patches_output(patch))
        if patch and not stays_here and self._is_entered(patch):
            return [(patch.func, "student.patch")]
        if not stays_here and self._is_students(imported, whole, attributes):
            self._uses_students_libraries |= not imported.is_solution
            return [(node, _in_program(imported))]
        self._imports[imported.name] = imported
        if not imported.attribute and (module := libraries.submodule_on(path)):
            self._imports[module] = Imported(module, module)
        if libraries.is_seed(path):
            self._seeds.add(ast.unparse(whole))
        return own_file

    def _is_students(self, imported: Imported, whole: ast.AST, attributes: list[str]) -> bool:
        step, path = self._step, ".".join([imported.path, *attributes])
        if not isinstance(getattr(whole, "ctx", None), ast.Load):
            return not path.startswith("sys.std")  # a patch, meant for student code
        if libraries.acts_on_process(path) or libraries.reads_file(path):
            return True
        if not self._program.libraries.judge_has(imported):
            return True
        # The import is itself the answer, if the test looks at it or has nothing else to look at.
        is_looked_at = not self._code.call_of(whole) and all("__" in name for name in attributes)
        if imported.is_solution and (is_looked_at or not step.students | step.shared):
            return True
        if step.side is Side.JUDGE:
            return False
        if self._program.libraries.is_instructors(imported) and not imported.in_program:
            return False
        return libraries.may_need_objects(path) or (is_looked_at and not imported.attribute)

    def _is_entered(self, call: ast.Call) -> bool:
        return isinstance(self._code.parents[call], ast.withitem)

    def _own_file(self, function: ast.AST) -> list[Edit]:
        """Have a call that reads a given file read the course's copy."""
        notebook = self._program.notebook
        match self._code.call_of(function):
            case ast.Call(args=[ast.Constant(str(name)) as argument, *_]) if not self._writes_files:
                if name.removeprefix("./") in notebook.files | notebook.grading_files:
                    self._imports["Path"] = Imported("Path", "pathlib", "Path")
                    return [(argument, f"Path(__file__).parent / {self._code.source_of(argument)}")]
        return []

    def _namespace(self, call: ast.Call) -> Edit:
        parent = self._code.parents[call]
        match parent:
            case ast.Compare(ast.Constant(str(name)), [ast.In() | ast.NotIn() as operator]):
                found = f"hasattr(student, {self._code.source_of(parent.left)})"
                return parent, found if isinstance(operator, ast.In) else f"(not {found})"
            case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[right]) if right is call:
                return call, "dir(student)"
            case ast.Subscript(slice=ast.Constant(str(name))) if name.isidentifier():
                return parent, f"student.{name}"
            case ast.Attribute(attr="get") if getter := self._code.call_of(parent):
                if all(isinstance(argument, ast.Constant) for argument in getter.args):
                    name, default, *_ = *map(self._code.source_of, getter.args), "None"
                    return getter, f"getattr(student, {name}, {default})"
        if ast.unparse(call) != "dir()":
            raise NeedsProgram
        return call, "dir(student)"

    def _renamed_fixtures(self) -> list[Edit]:
        """The test's own variables must not hide the fixtures."""
        students = {use.node for use in self._code.uses if use.name in self._step.students}
        return [
            (node, f"{name}_")
            for node in ast.walk(self._code.tree)
            if isinstance(node, ast.Name | ast.arg) and node not in students
            if (name := node.id if isinstance(node, ast.Name) else node.arg) in _FIXTURES
        ]

    def _statement_edits(self, code: Code) -> list[Edit]:
        edits: list[Edit] = [
            (node, f"{code.source_of(node)}\n\nstudent.{node.name} = {node.name}")
            for node in code.tree.body
            if isinstance(node, Definition) and node.name in self._step.students
        ]
        for node in ast.walk(code.tree):
            match node:
                # Seed both processes, since either may draw.
                case ast.Expr(ast.Call() as call) if ast.unparse(call.func) in self._seeds:
                    margin = code.text.split("\n")[node.lineno - 1][: node.col_offset]
                    between = "; " if margin.strip() else f"\n{margin}"
                    edits.append(
                        (node, code.source_of(call) + between + _called_beside(call, code))
                    )
                # A logger keeps the stream that it found first, so `capsys` would miss its text.
                case ast.Expr(ast.Call(log, texts)) if _LOGS_TO_STDERR.fullmatch(ast.unparse(log)):
                    self._imports["sys"] = Imported("sys", "sys")
                    arguments = ", ".join([*map(code.source_of, texts), "file=sys.stderr"])
                    edits.append((node, f"print({arguments})"))
                case ast.Call(ast.Name("open")) if "open" in code.needs:
                    if "Path(__file__)" not in code.source_of(node):
                        edits.append((node, _called_beside(node, code)))
        if last := _score(self._step, code):
            value, points = code.source_of(last), self._step.test.points
            value = f"({value})" if isinstance(last.value, ast.Tuple) else value
            edits.append((last, f"award(credit, {value}, points={points:g})"))
        return edits


def _patches_output(patch: ast.Call) -> bool:
    """What student code prints comes out of the judge's own streams."""
    return any(
        getattr(target, "value", "") in ("sys.stdout", "sys.stderr") for target in patch.args[:1]
    )


def _called_beside(call: ast.Call, code: Code) -> str:
    function, _, arguments = code.source_of(call).partition("(")
    return f"student.beside({function}, {arguments}"


def _in_program(imported: Imported) -> str:
    """An expression for what the import binds in the student's process."""
    if imported.in_program:
        return f"student.{imported.name}"
    if imported.attribute:
        return f"student.beside(import_module, '{imported.module}').{imported.attribute}"
    return f"student.beside(import_module, '{imported.path}')"
