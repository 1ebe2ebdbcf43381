"""Exercises that are written as notebooks, and projects of several files."""

import json

import nbformat
import pytest
from nbformat.v4 import new_code_cell as code
from nbformat.v4 import new_markdown_cell as prose

from grader.course.course import open_course
from grader.errors import GraderError
from grader.submission.files import Submission
from tests.authoring.commands import contents, grader, write
from tests.authoring.lab import (
    CELLS,
    FILES,
    MODEL_ANSWER,
    SOLUTIONS,
    added,
    filled,
    index_of,
    saved,
    write_lab,
)
from tests.tables import open_judge


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = write_lab(tmp_path_factory.mktemp("lab"))
    grader("build", "--course", folder)
    return folder


@pytest.fixture(scope="module")
def handout(lab):
    return (lab.parent / "exercises/rain/Lab 1.ipynb").read_text()


@pytest.fixture(scope="module")
def judge(lab):
    with open_judge(lab) as opened:
        yield opened


def graded(judge, cells, name="Lab 1.ipynb", **others):
    return judge.grade(Submission("ada", {name: saved(cells), **others}))


def lost(judge, cells, *arguments, **others):
    tests = graded(judge, cells, *arguments, **others).result.exercises[0].tests
    assert all(test.score is not None for test in tests)
    return {test.id.partition("::test_")[2] for test in tests if test.score < test.max_score}


def test_the_handout_has_prose_and_scaffolds_but_no_answer(lab, handout):
    nbformat.validate(json.loads(handout))
    texts = ["".join(cell["source"]) for cell in json.loads(handout)["cells"]]
    assert texts[0].startswith("# Rainfall")
    assert "%matplotlib inline\nimport csv\nimport units" in texts
    assert "# cell: clean\nrain = ...\nlow, high = ..., ..." in texts
    assert "# cell: wet\nanswer = ..." in texts
    assert "    # Divide.\n    # Your code here.\n    raise NotImplementedError" in "".join(texts)
    assert sum('check("rain", ' in text for text in texts) == 2
    files = contents(lab.parent / "exercises")
    assert {"rain/gauge/days.csv", "rain/units.py", "places/town.txt"} < files.keys()
    assert not {"rain/test_hidden.py", "rain/mistakes.py", "rain/rain.ipynb"} & files.keys()
    for secret in ("value >= 0", "PER_INCH\\n", "STAFF", "remark", "TELLS", "very wet"):
        assert not any(secret.encode() in content for content in files.values()), secret


@pytest.mark.slow
def test_it_verifies_releases_and_is_checked_from_the_handout(lab, tmp_path, monkeypatch):
    assert "6 tests, 1 right solution, 1 mistake" in grader("verify", "--course", lab)
    grader("release", tmp_path / "out", "--course", lab)
    monkeypatch.chdir(tmp_path / "out")
    grader("check", status=1)
    path = tmp_path / "out/exercises/rain/Lab 1.ipynb"
    path.write_bytes(saved(filled(path.read_text())))
    grader("check")
    assert "Also packed" not in grader("submit")


def test_each_test_sees_the_program_after_its_cell(judge, handout):
    assert lost(judge, filled(handout)) == set()
    assert lost(judge, filled(handout, mean="answer = 2")) == {"mean"}
    assert lost(judge, filled(handout, mean="answer = 2", wet="answer = ...")) == {"mean", "wet"}


def test_an_untouched_handout_is_not_attempted(judge, handout):
    [exercise] = graded(judge, json.loads(handout)["cells"]).result.exercises
    assert exercise.score == 0
    assert not exercise.attempted


def without(cells, *keys):
    return [{key: value for key, value in cell.items() if key not in keys} for cell in cells]


def as_nbgrader(cells):
    for cell in cells:
        if name := cell["metadata"].pop("rectify", {}).get("cell"):
            cell["metadata"]["nbgrader"] = {"grade_id": name}
    return without(cells, "id")


@pytest.mark.parametrize(
    "change",
    [
        lambda cells: without(cells, "id"),
        lambda cells: without(cells, "metadata"),
        lambda cells: without(cells, "id", "metadata"),
        lambda cells: [cell | {"metadata": 7, "outputs": "none"} for cell in cells],
        as_nbgrader,
    ],
    ids=["by metadata", "by id", "by its neighbours", "odd metadata", "by nbgrader's id"],
)
def test_a_named_cell_is_found(judge, handout, change):
    assert lost(judge, change(filled(handout))) == set()
    assert lost(judge, change(filled(handout, mean="answer = 2"))) == {"mean"}


def test_otters_check_cells_mark_the_places(judge):
    cells = [
        added("import otter\ngrader = otter.Notebook('lab.ipynb')"),
        added("import csv, units"),
    ]
    cells.append(added("grader.check('load')"))
    for name, text in SOLUTIONS.items():
        cells += [added(text), added(f'grader.check("{name}")')]
    [exercise] = graded(judge, [*cells, added("grader.export()")]).result.exercises
    assert (exercise.score, exercise.notes) == (4, [])


def test_an_exported_script_is_graded_by_its_comments(judge, handout):
    cells = filled(handout, **{name: f"# cell: {name}\n{text}" for name, text in SOLUTIONS.items()})
    texts = [cell["source"] for cell in cells[2:] if cell["cell_type"] == "code"]
    script = "".join(f"# In[ ]:\n{text}\n" for text in texts).encode()
    assert judge.grade(Submission("ada", {"lab.py": script})).result.score == 4


def test_cells_added_below_a_named_one_belong_to_it(judge, handout):
    cells = filled(handout, mean="total = sum(rain)")
    cells.insert(index_of(cells, "mean") + 1, added("answer = total / len(rain)"))
    assert lost(judge, cells) == set()


def test_locked_cells_and_supplied_files_are_the_authors(judge, handout):
    assert lost(judge, filled(handout, load="rain = [10]")) == set()
    cells = filled(handout)
    del cells[index_of(cells, "load")]
    assert lost(judge, cells, **{"units.py": b"PER_INCH = 1"}) == set()


def unanswered(handout, name):
    """Right answers but for this cell, which is as it was handed out, and its index."""
    cells = filled(handout)
    index = index_of(cells, name)
    cells[index] = json.loads(handout)["cells"][index]
    return cells, index


@pytest.mark.parametrize("place", [0, 2, 99], ids=["above", "below the check", "at the end"])
def test_an_answer_counts_beside_an_untouched_cell(judge, handout, place):
    for factor, expected in (("/", set()), ("*", {"any_depth"})):
        cells, index = unanswered(handout, "convert")
        answer = added(SOLUTIONS["convert"].replace("/", factor))
        cells[index + place : index + place] = [answer]
        [exercise] = graded(judge, cells).result.exercises
        assert lost(judge, cells) == expected
        assert all(test.outcome != "not_attempted" for test in exercise.tests)


def test_an_answer_in_the_check_cell_counts_though_its_name_is_used_again(judge, handout):
    cells, index = unanswered(handout, "clean")
    reload = "rain = [1, -1, 2, 9, 28]"
    cells[index + 1]["source"] += f"\n{reload}\n{SOLUTIONS['clean']}"
    assert lost(judge, cells) == set()


def test_a_later_questions_answer_does_not_fill_an_untouched_cell(judge, handout):
    cells, _ = unanswered(handout, "mean")
    assert lost(judge, [*cells, added("answer = 10")]) == {"mean"}
    cells, index = unanswered(handout, "wet")
    cells[index_of(cells, "mean")]["source"] = "answer = 2"
    del cells[index_of(cells, "mean") + 1 : index]
    assert {"mean", "wet"} <= lost(judge, cells)


def test_merged_cells_are_told_apart_by_their_comments(judge, handout):
    for mean, expected in ((SOLUTIONS["mean"], set()), ("answer = 2", {"mean"})):
        cells = filled(handout, mean=f"# cell: mean\n{mean}\n\n# cell: wet\n{SOLUTIONS['wet']}")
        del cells[index_of(cells, "wet")]
        assert lost(judge, cells) == expected


def test_answers_without_any_mark_are_told_apart_by_their_names(judge, handout):
    for mean, expected in ((SOLUTIONS["mean"], set()), ("answer = 2", {"mean"})):
        cells = filled(handout)
        cells = cells[: index_of(cells, "load") + 1]
        cells += map(added, (SOLUTIONS | {"mean": mean}).values())
        assert lost(judge, cells) - {"clean"} == expected


@pytest.mark.parametrize(
    ("name", "own", "below", "expected"),
    [
        ("clean", "rain = rain[:1] + rain[2:]", "low, high = 1, 28", set()),
        ("clean", SOLUTIONS["clean"].replace("min", "len"), "low = 1", {"clean"}),
        ("convert", "def to_inches(mm): return mm", SOLUTIONS["convert"], set()),
        ("convert", SOLUTIONS["convert"], "def to_inches(mm): return mm", set()),
        ("convert", "def to_inches(millimetres): return millimetres / INCH", "INCH = 25.4", set()),
    ],
    ids=["the rest", "a second guess", "a correction", "an experiment", "a constant"],
)
def test_code_below_a_check_cell(judge, handout, name, own, below, expected):
    cells = filled(handout, **{name: own})
    cells.insert(index_of(cells, name) + 2, added(below))
    assert lost(judge, cells) == expected


def test_a_variable_whose_line_failed_may_be_set_further_down(tmp_path):
    hidden = (
        "import pytest\n@pytest.mark.after('n')\ndef test_n(student):\n    assert student.n == 3"
    )
    files = {"rain/test_hidden.py": hidden, "rain/test_public.py": "", "rain/mistakes.py": ""}
    with open_judge(write_lab(tmp_path, [code("# cell: n\nn = 3")], **files)) as judge:
        for first, expected in (("three", set()), ("2", {"n"})):
            work = [f"# cell: n\nn = {first}", "grader.check('n')", "n = 3"]
            assert lost(judge, [*map(added, work)]) == expected


def test_an_untouched_scaffold_is_not_attempted_and_replaces_no_answer(tmp_path):
    scaffold = "# cell: half\ndef half(x):\n    by = 2\n    return ..."
    solution = "# begin solution\n    return x / by\n    #> return ...\n    # end solution"
    cells = [prose("Halve."), code(scaffold.replace("return ...", solution))]
    hidden = "def test_half(student):\n    assert student.half(4) == 2"
    files = {"rain/test_hidden.py": hidden, "rain/test_public.py": "", "rain/mistakes.py": ""}
    work = [added("Halve.", "markdown"), added(scaffold)]
    with open_judge(write_lab(tmp_path, cells, **files)) as judge:
        [exercise] = graded(judge, work).result.exercises
        assert (exercise.tests[0].outcome, exercise.findings) == ("not_attempted", [])
        assert lost(judge, [work[0], added("def half(x): return x / 2"), work[1]]) == set()


def test_an_untouched_class_replaces_no_answer_above_it(tmp_path):
    start = "class Gauge:\n    def __init__(self):\n        self.depth = 3\n    def read(self):\n"
    body = "        return self.depth"
    region = f"        # begin solution\n{body}\n        # end solution"
    cells = [prose("Read."), code(f"# cell: gauge\n{start}{region}")]
    hidden = "def test_read(student):\n    assert student.Gauge().read() == 3"
    files = {"rain/test_hidden.py": hidden, "rain/test_public.py": "", "rain/mistakes.py": ""}
    stub = f"# cell: gauge\n{start}        # Your code here.\n        raise NotImplementedError"
    with open_judge(write_lab(tmp_path, cells, **files)) as judge:
        assert lost(judge, [added("Read.", "markdown"), added(start + body), added(stub)]) == set()


def test_a_locked_cell_without_a_place_does_not_undo_the_work(tmp_path):
    cells = [code("import math"), code("# cell: load\n# locked cell\nrain = [math.floor(1.5), -1]")]
    cells.append(code("# cell: clean\nrain = rain[:1]"))
    hidden = "def test_clean(student):\n    assert student.rain == [1]"
    files = {"rain/test_hidden.py": hidden, "rain/test_public.py": "", "rain/mistakes.py": ""}
    with open_judge(write_lab(tmp_path, cells, **files)) as judge:
        assert lost(judge, [added("import math, csv\nrain = [1, -1]\nrain.pop()")]) == set()
        assert lost(judge, [added("rain = rain[:-1]")]) == set()
        assert lost(judge, [added("rain = rain[1:]")]) == {"clean"}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("'/content/drive/My Drive/days.csv'", set()),
        (r"r'C:\Users\ada\days.csv'", set()),
        ("'gauge' + '/../gauge/days.csv'", set()),
        ("'/content/other.csv'", {"mean"}),
    ],
    ids=["Colab", "Windows", "a path's end", "another file"],
)
def test_a_supplied_file_is_found_by_its_path_on_the_students_computer(
    judge, handout, path, expected
):
    mean = f"days = [float(day) for day in open({path})]\nanswer = (sum(days) + 1) / 4"
    assert lost(judge, filled(handout, mean=mean)) == expected


def test_only_the_students_own_magics_get_a_note(judge, handout):
    [exercise] = graded(judge, [*filled(handout), added("%ls")]).result.exercises
    assert [note.text for note in exercise.notes if "commands" in note.text] == [
        "Skipped notebook commands: `%ls`."
    ]


@pytest.mark.parametrize("line", ["1 / 0", "print(("], ids=["error", "syntax error"])
def test_an_error_ends_its_cell_as_in_jupyter(judge, handout, line):
    cells = filled(handout, mean=f"{line}\n\n\n{SOLUTIONS['mean']}")
    assert lost(judge, cells) == {"mean"}


def test_an_error_that_grading_causes_does_not(judge, handout):
    colab = "from google.colab import drive\ndrive.mount('/content')\ninput()\n"
    assert lost(judge, filled(handout, mean=colab + SOLUTIONS["mean"])) == set()


def test_a_renamed_copy_is_found_among_other_notebooks(judge, handout):
    scratch = saved([added("answer = 2\nrain = []")])
    result = graded(judge, filled(handout), "ada-final.ipynb", **{"a.ipynb": scratch}).result
    assert (result.exercises[0].file, result.score) == ("ada-final.ipynb", 4)


def test_later_cells_and_public_tests_cannot_show_what_a_hidden_test_passed(tmp_path):
    cells = [code("# cell: first\ndef same(x):\n    return x"), code("last = 1")]
    hidden = """
        import pytest

        @pytest.mark.after("first")
        def test_same(student):
            assert student.same(987654) == 987654

        def test_last(student):
            assert student.same(student.last) == 1
    """
    public = "def test_one(student):\n    assert student.same(1) == 1"
    files = {"rain/test_hidden.py": hidden, "rain/test_public.py": public, "rain/mistakes.py": ""}
    spy = "# cell: first\nseen = []\ndef same(x):\n    seen.append(x)\n    return seen[:] if x == 1 else x"
    work = [added(spy), added("grader.check('first')"), added("raise ValueError(seen)")]
    with open_judge(write_lab(tmp_path, cells, **files)) as judge:
        result = graded(judge, work).result
    assert "ValueError: []" in result.exercises[0].notes[0].text
    assert result.exercises[0].findings[0].example.actual.text == "[1]"
    assert "987654" not in repr(result)


def test_a_later_cell_sees_the_last_change_of_a_test(tmp_path):
    cells = [code("# cell: first\nrows = [1, 2]"), code("total = sum(rows)")]
    public = """
        import pytest

        @pytest.mark.after("first")
        def test_rows(student):
            assert len(student.rows) == 2
            student.rows.append(4)

        def test_total(student):
            assert student.total == 7
    """
    files = {"rain/test_hidden.py": "", "rain/test_public.py": public, "rain/mistakes.py": ""}
    work = [added("# cell: first\nrows = [2, 1]"), added("grader.check('first')")]
    with open_judge(write_lab(tmp_path, cells, **files)) as judge:
        result = graded(judge, [*work, added("total = sum(rows)")]).result
    assert [test.outcome for test in result.exercises[0].tests] == ["passed", "passed"]


def test_a_mistake_is_named(judge, handout):
    cells = filled(handout, convert="def to_inches(millimetres):\n    return 25.4 * millimetres")
    [finding] = graded(judge, cells).result.exercises[0].findings
    assert finding.mistake == "multiplies"


def test_written_answers_reach_the_staff(lab, judge, handout):
    [question] = open_course(lab).exercises["rain"].questions
    assert (question.prompt, question.model_answer) == (CELLS[-3].source, MODEL_ANSWER)
    [blank] = graded(judge, filled(handout)).staff.answers["rain"]
    assert blank.is_blank
    cells = filled(handout, why="An outlier.")
    shown = {"outputs": [{"data": {"image/png": "AAAA\n"}}, {"text": ["28", ".0\n"]}]}
    cells.insert(-1, added("print(max(rain))") | shown)
    for copy in (cells, without(cells, "id", "metadata")):
        [answer] = graded(judge, copy).staff.answers["rain"]
        assert answer.text == "An outlier.\n\n````python\nprint(max(rain))\n````"
        assert (answer.output, answer.pictures) == ("28.0\n", ["data:image/png;base64,AAAA"])
        assert not answer.is_blank


def test_seeds_partial_credit_and_the_end_as_a_second_chance(tmp_path):
    cells = [
        code("# given cell\nimport random"),
        code("# cell: roll\nroll = random.random() + offset"),
        code("def double(x):\n    return 2 * x"),
    ]
    hidden = """
        import pytest, random

        @pytest.mark.after("roll", or_end=True)
        def test_roll(student):
            assert student.roll == random.Random(5).random() + 7

        def test_halves(student, credit):
            try:
                student.double(1)
            except NotImplementedError:
                credit(0.5)
    """
    settings = 'random_seed = 5\nseed_variable = {name = "offset", value = 7}'
    files = {
        "exercise.toml": settings,
        "test_hidden.py": hidden,
        "test_public.py": "",
        "mistakes.py": "",
    }
    folder = write_lab(tmp_path, cells, **{f"rain/{name}": text for name, text in files.items()})
    work = [
        added("import random\nrandom.random()"),
        added("roll = 0"),
        added("grader.check('roll')"),
        added("roll = random.random() + offset"),
        added("def double(x):\n    raise NotImplementedError"),
    ]
    with open_judge(folder) as judge:
        assert graded(judge, work, "rain.ipynb").result.score == 1.5
    grader("build", "--course", folder)
    assert "seed" not in (tmp_path / "exercises/rain/exercise.toml").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# begin solution\nx = 1", "cell 1, line 1: this solution needs a line `end solution`"),
        ("x = 1\n# end solution", "cell 1, line 2: `begin solution` and `end solution`"),
        ("# locked cell\nx = 1", "a locked cell needs a line `# cell: NAME`"),
    ],
    ids=["unclosed", "unopened", "locked without a name"],
)
def test_a_wrong_mark_is_refused(tmp_path, text, message):
    exercise = open_course(write_lab(tmp_path, [code(text)])).exercises["rain"]
    with pytest.raises(GraderError, match=message):
        _ = exercise.outline


@pytest.mark.slow
def test_verify_names_leaks_unknown_cells_and_questions_without_points(tmp_path):
    cells = [*CELLS, prose(f"Hint: `{SOLUTIONS['mean']}`"), prose("<!-- answer: more -->\nYes.")]
    folder = write_lab(tmp_path, cells)
    printed = grader("verify", "--mutants", "--course", folder, status=1)
    assert "Students would get a solution's code, from" in printed
    assert "rain.ipynb, cell 7, line 2" in printed
    assert "The question `more` has no points" in printed
    assert "+ rain = [value for value in rain if value > 0]" in printed
    write(folder, {"rain/test_hidden.py": FILES["rain/test_hidden.py"].replace('"wet"', '"wit"')})
    assert "no cell `wit`. Did you mean `wet`?" in grader("verify", "--course", folder, status=1)


PROJECT = {
    "course.toml": 'title = "Shop"\nseed = "a-long-secret-seed"\nexercises = ["till"]',
    "till/exercise.toml": 'modules = ["shop/prices.py"]',
    "till/public_rates.py": "TAX = 2\n",
    "till/shop/prices.py": """
        from public_rates import TAX

        class Unknown(Exception):
            "No such item."

        def price(item):
            if item != "tea":
                raise Unknown(item)
            return 3 + TAX
    """,
    "till/till.py": '''
        """Till"""
        from shop.prices import price

        # given
        opening = {"coins": 1}
        opening["notes"] = 2
        low, high = 1, 9

        def bill(items):
            return sum(price(item) for item in items)
    ''',
    "till/test_public.py": "def test_tea(student):\n    assert student.price('tea') == 5",
    "till/test_hidden.py": """
        import pytest

        def test_bill(student):
            assert student.bill(["tea"] * 2) == 10
            with pytest.raises(student.Unknown):
                student.bill(["gin"])

        def test_price(student):
            assert student.price("tea") == 5

        def test_opening(student):
            assert student.opening["notes"] == 2

        def test_high(student):
            assert student.high == 9
    """,
}


@pytest.mark.slow
def test_a_project_gets_a_stub_of_each_module(tmp_path, monkeypatch):
    folder, edition = tmp_path / "solutions", tmp_path / "exercises/till"
    write(folder, PROJECT)
    grader("build", "--course", folder)
    grader("verify", "--course", folder)
    stub = (edition / "till.py").read_text()
    assert "# Change `opening` here.\nlow, high = ..., ..." in stub
    assert "def price(item):\n    raise NotImpl" in (edition / "shop/prices.py").read_text()
    prices = (folder / "till/shop/prices.py").read_bytes()
    with open_judge(folder) as judge:
        for main, score in ((stub.encode(), 1), ((folder / "till/till.py").read_bytes(), 4)):
            files = {"till.py": main, "shop/prices.py": prices}
            assert judge.grade(Submission("ada", files)).result.score == score
        assert judge.grade(Submission("ada", {"shop/prices.py": prices})).result.score == 1
    monkeypatch.chdir(tmp_path)
    grader("check", status=1)
    (edition / "shop/prices.py").write_bytes(prices)
    grader("check")


def test_the_next_step_of_a_whole_program_names_its_test(tmp_path, monkeypatch):
    public = 'def test_hi(student):\n    """Greets"""\n    student.run().prints("hi")'
    files = {"hi/hi.py": '"""Hi"""\nprint("hi")', "hi/test_public.py": public}
    files["hi/test_hidden.py"] = public
    files["course.toml"] = 'title = "Hi"\nseed = "a-long-secret-seed"\nexercises = ["hi"]'
    write(tmp_path / "solutions", files)
    monkeypatch.chdir(tmp_path)
    grader("build")
    assert "Write the code for the test “Greets”." in grader("check", status=1)
