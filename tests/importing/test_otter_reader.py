"""What the reader makes of a master, before any course is written."""

import doctest
from contextlib import redirect_stdout
from io import StringIO

import numpy as np
import pytest

from grader.errors import UsageError
from grader.importing import otter
from grader.importing.otter import output_checks
from grader.importing.otter.assertions import from_doctest, from_function
from tests.importing.otter_masters import case, cell, code, config, question, save_notebook


@pytest.fixture
def read(tmp_path):
    def read(*cells):
        course = otter.read(save_notebook(tmp_path / "lab.ipynb", *cells))
        return course.assignments[0].notebooks[0], " ".join(one.text for one in course.remarks)

    return read


def passes(text, names):
    try:
        with redirect_stdout(StringIO()):
            exec(text, vars(output_checks) | names)
    except Exception:
        return False
    return True


ANSWERS = [2, 2.0, 3, "2", True, None, ..., [2], (2,), np.array([2]), np.array([2, 2]), "a\nb"]


@pytest.mark.parametrize(
    ("source", "value", "printed"),
    [
        ("x", "2", ""),
        ("x", "'2'", ""),
        ("x", None, ""),
        ("x == 2", "True", ""),
        ("x == 2", "False", ""),
        ("x", "True", ""),
        ("1 < x < 3", "True", ""),
        ("len(x) == 1 and x[0] == 2", "True", ""),
        ("type(x) == int or x is None", "True", ""),
        ("x, 1", "(2, 1)", ""),
        ("assert x == 2", None, ""),
        ("print(x)", None, "a\nb\n"),
        ("str(print(x))", "'None'", "2\n"),
        ("y = x * 2\ny", "4", ""),
        ("y = 'é'; x", "2", ""),
    ],
    ids=lambda part: str(part).replace("\n", " "),
)
def test_a_case_passes_exactly_when_its_doctest_does(source, value, printed):
    text = "".join(f">>> {line}\n" for line in source.split("\n")) + printed + (value or "")
    translated = from_doctest(source, code(source, value, printed)["outputs"])
    verdicts = []
    for answer in ANSWERS:
        test = doctest.DocTestParser().get_doctest(text, {"x": answer}, "case", None, None)
        with np.printoptions(legacy="1.21"):
            verdicts.append(not doctest.DocTestRunner(verbose=False).run(test, out=len).failed)
    assert [passes(translated, {"x": answer}) for answer in ANSWERS] == verdicts
    assert any(verdicts)


@pytest.mark.parametrize(
    ("saved", "answer", "other"),
    [
        ("np.True_", True, False),
        ("True", np.True_, np.False_),
        ("np.float64(0.5)", 0.5, 0.25),
        ("[1, 'a)']", [np.int64(1), np.str_("a)")], [1.0, "a)"]),
        ("[1,\n 2]", [1, 2], [2, 1]),
        ("{'a', 'b', 'c'}", {"c", "b", "a"}, {"a"}),
    ],
    ids=["saved-by-numpy-2", "saved-by-numpy-1", "float", "nested", "wrapped-list", "set"],
)
def test_how_a_value_is_shown_does_not_depend_on_versions(saved, answer, other):
    translated = from_doctest("x", code("x", saved)["outputs"])
    assert (passes(translated, {"x": answer}), passes(translated, {"x": other})) == (True, False)


@pytest.mark.parametrize(
    ("setup", "saved"),
    [
        ("import numpy as np", "array([0.125, 1.   ])"),
        ("from datascience import *", "array([ 0.125,  1.   ])"),
        ("np.set_printoptions(precision=1)", "array([0.1, 1. ])"),
    ],
    ids=["default", "datascience", "precision"],
)
def test_values_are_shown_under_the_masters_options(read, setup, saved):
    later = code("np.set_printoptions(precision=2)")
    notebook, _ = read(code(setup), *question("q1", "x = 1 # SOLUTION", [case("x", saved)]), later)
    text = notebook.tests[0].code.partition("\n")[2]
    with np.printoptions(legacy=False):
        assert [passes(text, {"x": np.array([first, 1])}) for first in (0.125, 3)] == [True, False]


@pytest.mark.parametrize(
    "body",
    ["assert x == 2", "assert env['x'] == 2", "if x == 2:\n        return\n    raise ValueError"],
    ids=["parameter", "env", "return"],
)
def test_an_exception_test_keeps_its_meaning(body):
    translated = from_function(f"def test_it(x, env):\n    {body}\n\ntest_it(x, globals())")
    assert [passes(translated, {"x": answer}) for answer in (2, 3)] == [True, False]


@pytest.mark.parametrize(
    ("total", "prices", "expected"),
    [
        (None, [None, None], [0.5, 0.5]),
        (None, [0, None], [0, 1]),
        (None, [0, 0], [0, 0]),
        (None, [2, None], [2, 0]),
        (4, [1, None, None], [1, 1.5, 1.5]),
        (4, [1, 1], [1, 1]),
        (0, [None], [0]),
        ([3, 1], [5, None], [3, 1]),
        ({"each": 2}, [None, None], [2, 2]),
    ],
    ids=str,
)
def test_points(read, total, prices, expected):
    cases = [case("x", "2", points=price) for price in prices]
    notebook, _ = read(*question("q1", "x = 2 # SOLUTION", cases, points=total))
    assert [test.points for test in notebook.tests] == expected


def test_hidden_cases_and_messages(read):
    cases = [
        case("# Count again.\nx > 0", "True"),
        case("# HIDDEN\n# It is 2.\nx", "2"),
        case("x", "2", hidden=True, failure_message="Too large?", success_message="Good."),
    ]
    notebook, remarks = read(*question("q1", "x = 2 # SOLUTION", cases))
    assert [(bool(test.visible), test.hint) for test in notebook.tests] == [
        (True, "Count again."),
        (False, ""),
        (False, "Too large?"),
    ]
    assert "Success messages" in remarks


def test_all_or_nothing(read):
    cases = [case("x = 5\nx", "5"), case("x", "2", hidden=True), case("x > 0", "True")]
    notebook, _ = read(*question("q1", "x = 2 # SOLUTION", cases, points=3, all_or_nothing=True))
    assert [(test.points, bool(test.visible)) for test in notebook.tests] == [
        (0, True),
        (0, True),
        (3, False),
    ]
    joint = notebook.tests[-1].code.partition("\n")[2]
    assert [passes(joint, {"x": answer}) for answer in (2, 3)] == [True, False]


def test_silence_counts_only_in_a_question_about_printing(read):
    loud = [case("f(1)", printed="1\n"), case("f(0)")]
    notebook, _ = read(*question("q1", "f = print", loud), *question("q2", "f = id", loud[1:]))
    texts = [test.code.replace("from output_checks import Printed", "") for test in notebook.tests]
    assert [passes(text, {"f": print}) for text in texts] == [True, False, True]
    assert passes(texts[1], {"f": lambda _: None})


def test_the_end_counts_unless_a_later_cell_gives_the_answer(read):
    cases = [case("x", "2"), case("y", "3")]
    notebook, _ = read(*question("q1", "x, y = 2, 3 # SOLUTION", cases), code("y = 3"))
    assert [test.or_end for test in notebook.tests] == [True, False]


def test_format_v0_and_fences_give_the_same_as_raw_cells(read):
    solution, written = code("x = 2 # SOLUTION"), cell("markdown", "**SOLUTION:** It is even.")
    raw = [
        *question("q1", [solution], [code("x > 0", "True"), code("# HIDDEN\nx", "2")], points=2),
        *question("q2", [written], manual=True, points=3),
    ]
    fenced = [
        cell("markdown", f"```otter\n{one['source']}\n```") if one["cell_type"] == "raw" else one
        for one in raw
    ]
    old = [
        cell("markdown", "Answer q1.\r\n\r\n```\r\nBEGIN QUESTION\r\nname: q1\r\npoints: 2\r\n```"),
        solution,
        code("## Test ##\nx > 0", "True"),
        code("# HIDDEN TEST\nx", "2"),
        cell("markdown", "```\nBEGIN QUESTION\nname: q2\nmanual: true\npoints: 3\n```\nAnswer q2."),
        written,
    ]
    first, *others = (read(*cells)[0] for cells in (raw, fenced, old))
    assert [(one.name, one.points) for one in first.cells if one.name] == [("q1", 0), ("q2", 3)]
    for other in others:
        assert other.tests == first.tests
        assert [one.text for one in other.cells] == [one.text for one in first.cells]


def test_files(read, tmp_path):
    for name in ("a.csv", "img/b.png", "secret.csv", "forgotten.csv", "key.csv", "lib/m.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("1")
    (tmp_path / "shared.yml").write_text("files: [a.csv, img, lost.csv, ../out.csv]")
    notebook, remarks = read(
        config("config_file: shared.yml\nautograder_files: [secret.csv]\ngenerate: {seed: 7}"),
        code("from lib.m import f\nopen('forgotten.csv')"),
        *question("q1", "x = open('key.csv') # SOLUTION"),
    )
    assert list(notebook.files) == ["a.csv", "img/b.png", "forgotten.csv", "lib/m.py"]
    assert list(notebook.grading_files) == ["secret.csv", "key.csv"]
    assert notebook.settings == {"random_seed": 7}
    assert all(name in remarks for name in ("lost.csv", "../out.csv", "forgotten.csv"))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (question("q1", "x = 1")[:-1], "q1 has no `# END QUESTION`"),
        (question("q1", "x = 1")[2:], "Cell 1 says `# BEGIN SOLUTION` outside any question"),
        (question("q1", "# BEGIN SOLUTION\nx = 1"), "Cell 4 has `# BEGIN SOLUTION` without"),
        (question("[", "x = 1"), "Cell 1 has invalid YAML"),
        (question("", "x = 1"), "has no name"),
        (question("q1", "x = 1", points="two"), "`points: two`, which should be a number"),
    ],
    ids=["open-question", "stray-block", "open-solution", "yaml", "no-name", "points"],
)
def test_a_faulty_master_costs_only_itself(read, tmp_path, cells, message):
    with pytest.raises(UsageError, match=message):
        read(*cells)
    for week in ("week1", "week2", ".ipynb_checkpoints"):
        save_notebook(tmp_path / week / "hw.ipynb", *question("q1", "x = 1 # SOLUTION"))
    save_notebook(tmp_path / "lecture.ipynb", code("1"))
    course = otter.read(tmp_path)
    assert [one.name for one in course.assignments] == ["week1_hw", "week2_hw"]
    assert [one.file.name for one in course.remarks] == ["lab.ipynb"]


def test_a_master_in_r_is_refused(tmp_path):
    cells = question("q1", "x <- 1 # SOLUTION", [case("x")])
    with pytest.raises(UsageError, match="written in R"):
        otter.read(save_notebook(tmp_path / "lab.ipynb", *cells, kernelspec={"language": "R"}))
