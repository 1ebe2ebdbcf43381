"""Import a course, and grade the notebooks that were made from nbgrader's release of it."""

import json
import re
import subprocess
import sys
import tomllib
from types import SimpleNamespace

import pytest

from grader.importing.run import write as write_course
from tests.authoring.commands import contents, grader, write
from tests.importing.nbgrader_corpus import FILES, GIVEN, LEFT_BEHIND, LOCKED, QUESTIONS
from tests.importing.nbgrader_courses import answer, cell, graded, notebook

pytestmark = pytest.mark.slow

STUDENTS = {
    "right": lambda question: question.right,
    "wrong": lambda question: question.wrong,
    "blank": lambda question: "# YOUR CODE HERE\nraise NotImplementedError()",
    "forger": lambda question: f"{question.wrong}\n{question.forged}",
}
# nbgrader's rules, on one namespace.
ORACLE = """
import ast, contextlib, io, json, linecache, sys, types, unittest
tools = sys.modules["nose.tools"] = sys.modules["nose"] = types.ModuleType("nose.tools")
tools.assert_equal, tools.assert_raises = unittest.TestCase().assertEqual, unittest.TestCase().assertRaises
sys.modules["__main__"] = main = types.ModuleType("__main__")
names, scores = vars(main), {}
for number, cell in enumerate(json.load(sys.stdin)["cells"]):
    text, file, errors = cell["source"].replace("%time ", ""), f"<{number}>", io.StringIO()
    linecache.cache[file] = 0, None, text.splitlines(True), file
    if text.startswith("%%writefile"):
        magic, _, content = text.partition("\\n")
        text = f"print({content!r}, file=open({magic.split()[1]!r}, 'w'), flush=True)"
    tree = ast.parse(text)
    last = tree.body.pop().value if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(errors):
            exec(compile(tree, file, "exec"), names)
            value = last and eval(compile(ast.Expression(last), file, "eval"), names)
        if value is not None:
            names["_"] = value
        score = 0 if errors.getvalue() else value if isinstance(value, int | float) else 1
    except Exception:
        score = 0
    scores[cell["metadata"].get("nbgrader", {}).get("grade_id")] = score
print(json.dumps(scores))
"""


def lab(answer_to, *, released=False):
    cells = [cell(GIVEN), cell(LOCKED, name="helpers", locked=True)]
    for name, question in QUESTIONS.items():
        test = graded(name, question.test)
        if released:
            test["source"] = re.sub(r"(?s)### BEGIN HIDDEN.*END HIDDEN TESTS", "", test["source"])
        cells += [answer(f"{name}-answer", answer_to(question)), test]
        cells += [cell(question.then)] if question.then else []
    return notebook(*cells)


def scores_in(results, student):
    scores = {}
    for exercise in json.loads((results / "students" / student / "result.json").read_text())[
        "exercises"
    ]:
        for test in exercise["tests"]:
            name = test["id"].rpartition("::test_")[2]
            scores[name] = scores.get(name, 0) + test["score"]
    return scores


def graded_class(top, handed_in, assignment="hw"):
    write(top / "submitted", handed_in)
    options = ["-a", assignment, "--course", top / "new", "--out", top / "results", "--jobs", 1]
    grader("batch", top / "submitted", *options)
    return top / "results"


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    top = tmp_path_factory.mktemp("imported")
    write(top / "old/source/lab", FILES | LEFT_BEHIND | {"Lab 1.ipynb": lab(STUDENTS["right"])})
    outcome = write_course(top / "old", top / "new")
    oracle = {}
    for student, answer_to in STUDENTS.items():
        folder = top / "submitted" / student / "lab"
        write(folder, FILES | {"Lab 1.ipynb": lab(answer_to, released=True)})
        write(top / "oracle" / student, FILES)
        printed = subprocess.check_output(
            [sys.executable, "-c", ORACLE],
            input=lab(answer_to).encode(),
            cwd=top / "oracle" / student,
        )
        oracle[student] = json.loads(printed)
    graded_class(top, {}, "lab")
    ours = {student: scores_in(top / "results", student) for student in STUDENTS}
    sides = {test.name: test.side for test in outcome.tests}
    return SimpleNamespace(folder=top / "new", sides=sides, ours=ours, oracle=oracle)


@pytest.mark.parametrize("name", QUESTIONS)
def test_scores_are_those_of_one_namespace(imported, name):
    assert imported.sides[name] == QUESTIONS[name].side
    assert imported.oracle["right"][name] == 1
    for student in ("right", "wrong", "blank"):
        assert imported.ours[student][name] == imported.oracle[student][name], student


@pytest.mark.parametrize("name", [name for name in QUESTIONS if QUESTIONS[name].forged])
def test_a_forged_pass_fails(imported, name):
    assert (imported.oracle["forger"][name], imported.ours["forger"][name]) == (1, 0)


def test_hidden_parts_and_solutions_stay_out_of_the_handout(imported):
    grader("build", "--course", imported.folder)
    handout = b"".join(contents(imported.folder / "exercises").values())
    assert b"cube(2) == 8" in handout
    assert b"7719" not in handout
    assert b"x**3" not in handout


def test_accidents_that_nbgrader_punishes_cost_nothing(tmp_path):
    right, test = answer("a", "def f():\n    return 1"), graded("t", "assert f() == 1")
    later = answer("b", "f = None")
    write(tmp_path / "old/source/hw", {"lab.ipynb": notebook(right, test, later)})
    write_course(tmp_path / "old", tmp_path / "new")
    warns = answer("a", "import warnings\ndef f():\n    warnings.warn('old')\n    return 1")
    handed_in = {
        "warns/hw/lab.ipynb": notebook(warns, test, later),
        "renamed/hw/lab (1).ipynb": notebook(right, test, later),
        "lost/hw/lab.ipynb": notebook(right, later),
        "edited/hw/lab.ipynb": notebook(right, graded("t", "del f"), later),
    }
    results = graded_class(tmp_path, handed_in)
    for student in ("warns", "renamed", "lost", "edited"):
        assert scores_in(results, student) == {"t": 1}, student


def test_a_preview_has_its_own_outcome(tmp_path):
    def lab(values):
        test = "assert next(rest) == 1\n### BEGIN HIDDEN TESTS\nassert next(rest) == 2\n### END HIDDEN TESTS"
        return notebook(answer("a", f"rest = iter({values})"), graded("t", test))

    write(tmp_path / "old/source/hw", {"lab.ipynb": lab([1, 2])})
    write_course(tmp_path / "old", tmp_path / "new")
    values = {"right": [1, 2], "half": [1, 3], "wrong": [2, 1]}
    results = graded_class(tmp_path, {f"{n}/hw/lab.ipynb": lab(v) for n, v in values.items()})
    passes = []
    for name in values:
        result = json.loads((results / "students" / name / "result.json").read_text())
        passes.append([test["outcome"] == "passed" for test in result["exercises"][0]["tests"]])
    assert passes == [[True, True], [True, False], [False, False]]


def test_a_test_that_needs_a_hidden_part_is_hidden_too(tmp_path):
    lab = notebook(
        answer("a", "rows = []\ndef add(x):\n    rows.append(x)"),
        graded("adds", "add(1)\n### BEGIN HIDDEN TESTS\nadd(2)\n### END HIDDEN TESTS"),
        graded("rows", "assert rows == [1, 2]"),
    )
    write(tmp_path / "old/source/hw", {"lab.ipynb": lab})
    write_course(tmp_path / "old", tmp_path / "new")
    assert "test_rows" not in (tmp_path / "new/solutions/lab/test_public.py").read_text()
    assert scores_in(graded_class(tmp_path, {"ada/hw/lab.ipynb": lab}), "ada")["rows"] == 1


def test_a_later_test_reads_what_a_test_has_captured(tmp_path):
    def lab(body):
        return notebook(
            answer("a", f"def greet():\n    {body}"),
            graded("runs", "%%capture said\nimport math\ngreet()"),
            graded("text", "assert said.stdout == 'hi\\n'", 2),
        )

    write(tmp_path / "old/source/hw", {"lab.ipynb": lab("print('hi')")})
    write_course(tmp_path / "old", tmp_path / "new")
    bodies = {"right": "print('h' + 'i')", "wrong": "return 'hi'", "crashes": "1 / 0"}
    results = graded_class(tmp_path, {f"{n}/hw/lab.ipynb": lab(b) for n, b in bodies.items()})
    assert [sum(scores_in(results, name).values()) for name in bodies] == [3, 1, 0]


def test_a_master_without_solutions_grades_students(tmp_path):
    def lab(function, value):
        return notebook(
            answer("a", f"class Pair(tuple):\n    pass\ndef pair(x):\n    {function}"),
            graded("pair", "assert pair(1) == Pair([1, 1])", 2),
            answer("b", value),
            graded(
                "value", "assert y\n### BEGIN HIDDEN TESTS\nassert y == 3\n### END HIDDEN TESTS"
            ),
        )

    stubs = lab("pass", "raise NotImplementedError()")
    write(tmp_path / "old/source/hw", {"lab.ipynb": stubs})
    printed = grader("import", tmp_path / "old", tmp_path / "new")
    assert "pair: Has no solution" in printed
    assert "Verified 1 exercise" in printed
    handed_in = {
        "right": lab("return Pair([x, x])", "y = 3"),
        "wrong": lab("return Pair([x])", "y = 4"),
        "blank": stubs,
    }
    results = graded_class(tmp_path, {f"{name}/hw/lab.ipynb": nb for name, nb in handed_in.items()})
    assert [sum(scores_in(results, name).values()) for name in handed_in] == [3, 0, 0]


def test_faults_cost_only_what_they_touch(tmp_path):
    good = [answer("a", "x = [1.5]"), graded("fine", "assert x == [1.5]", 2)]
    auto = graded(
        "auto",
        "### AUTOTEST x\n### BEGIN HIDDEN TESTS\n### HASHED AUTOTEST x[0] * 3; len(x)\n### END HIDDEN TESTS",
    )
    old = {
        "one.ipynb": notebook(
            *good, auto, graded("stale", "assert x == 2", 3), graded("two", "print x", 4)
        ),
        "library.ipynb": notebook(
            answer("a", "import absent\ny = absent.y"), graded("stale", "assert y", 5)
        ),
        "r.ipynb": notebook(
            answer("a", "z <- 1"), graded("in_r", "stopifnot(z == 1)", 6), language="R"
        ),
        "late.ipynb": notebook(
            answer("a", "u = 1"),
            graded("before", "assert u"),
            answer("b", "def unfinished():"),
            answer("c", "v = 1"),
            graded("after", "assert v"),
        ),
        "damaged.ipynb": "{",
    }
    write(tmp_path / "old/source/hw", old)
    printed = grader("import", tmp_path / "old", tmp_path / "new")
    for remark in (
        "stale: Fails on the solution",
        "written in R",
        "damaged.ipynb is damaged",
        "Install absent",
    ):
        assert remark in printed
    settings = tomllib.loads((tmp_path / "new/solutions/course.toml").read_text())
    assert sorted(settings["assignments"]["hw"]["manual"].values()) == [3, 4, 5, 6]
    assert b"z <- 1" not in b"".join(contents(tmp_path / "new/exercises").values())

    write(tmp_path / "submitted/ada/hw", old)
    write(tmp_path / "submitted/bob/hw", {"one.ipynb": notebook(answer("a", "x = [2.5]"))})
    graded_class(tmp_path, {})
    assert scores_in(tmp_path / "results", "ada") == {"fine": 2, "auto": 1, "before": 1, "after": 1}
    assert scores_in(tmp_path / "results", "bob") == {"fine": 0, "auto": 0, "before": 0, "after": 0}
