"""Tables and plots as answers, in a notebook exercise."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from grader.authoring.notebook import check_cell
from grader.report.html import render_report
from grader.report.markdown import render_markdown
from tests.authoring.commands import grader, write
from tests.runner.one_exercise import Marked
from tests.student.test_notebook import code_cells, kernel_in
from tests.tables import open_judge

pytestmark = pytest.mark.slow

CELLS = {
    "data": """# given cell
import matplotlib.pyplot as plt, numpy as np, pandas as pd
birds = pd.DataFrame({"kind": list("abcabc") * 4, "mass": np.arange(24) * 1.5, "n": range(24)})""",
    "heavy": "heavy = birds[birds.mass > 3].assign(kg=lambda t: t.mass / 7.0)",
    "means": "means = birds.groupby('kind', as_index=False).mass.mean()",
    "sizes": "sizes = birds[['kind', 'n']]",
    "lines": """plt.plot(birds.n, birds.mass, label="mass")
plt.plot(birds.n, birds.mass**0.5, label="root")
plt.xlabel("Number")
plt.legend()""",
    "bars": "plt.bar(means.kind, means.mass)\nplt.show()",
    "points": "plt.scatter(birds.n, birds.mass)\nplt.close()",
    "pair": """_, (left, right) = plt.subplots(1, 2)
left.hist(birds.mass, bins=4)
right.imshow(np.eye(3))""",
    "functions": """def top(table, n): return table.nlargest(n, "mass")
def wave(k): plt.plot(np.sin(k * np.arange(9)))""",
}
PUBLIC = """
import pandas as pd
from pytest import mark

@mark.after("heavy")
def test_columns(student): student.variable("heavy").agrees_in_shape()

@mark.after("lines")
def test_labelled(student):
    student.has_no_loops()
    [plot] = student.plots()
    assert plot.legend and len(plot.lines) == 2, "Draw two lines and a legend."

def test_top(student):
    table = pd.DataFrame({"mass": [1.0, 3.0, 2.0]})
    student.top.agrees(on=[{"table": table, "n": 2}], ignore="index")

def test_wave(student): student.plots(student.wave, 2).agrees()
"""
HIDDEN = """
from pytest import mark

def test_heavy(student): student.variable("heavy").agrees()
def test_sizes(student): student.variable("sizes").agrees(ignore="order")
def test_means(student): student.variable("means").agrees(ignore=["order", "index", "column order"])

@mark.after("heavy")
def test_no_loops(student): student.variable("heavy").has_no_loops()

@mark.after("points")
def test_points_without_loops(student): student.has_no_loops()

@mark.after("lines")
def test_lines(student): student.plots().agrees(labels=["xlabel", "legend"])

@mark.after("bars")
def test_bars(student): student.plots().agrees()

@mark.after("points")
def test_points(student): student.plots().agrees()

@mark.after("pair")
def test_pair(student): student.plots().agrees()

def test_any_name(student):
    assert not hasattr(student, "absent") and "birds" in dir(student)
    student._mine = 3
    assert student._mine == 3 and student.np.pi > 3
    del student._mine
    try:
        student.absent
    except NameError:
        return
    assert False
"""


def notebook(**texts):
    cells = [new_code_cell(f"# cell: {name}\n{text}") for name, text in (CELLS | texts).items()]
    return nbformat.writes(new_notebook(cells=cells))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("birds") / "solutions"
    settings = 'title = "Birds"\nseed = "s3cret-seed"\nexercises = ["birds"]'
    files = {"birds.ipynb": notebook(), "test_public.py": PUBLIC, "test_hidden.py": HIDDEN}
    write(
        folder, {"course.toml": settings} | {f"birds/{name}": text for name, text in files.items()}
    )
    return folder


@pytest.fixture(scope="module")
def mark(folder):
    with open_judge(folder) as judge:
        yield lambda **texts: Marked(judge, {"birds.ipynb": notebook(**texts)})


def test_the_reference_passes_and_a_stub_does_not(mark):
    assert not mark().for_staff
    assert mark(heavy="heavy = ...").failed == {"columns", "heavy", "no_loops"}


@pytest.mark.parametrize(
    "texts",
    [
        {
            "means": "means = birds.groupby('kind').mass.mean().reset_index()[::-1][['mass', 'kind']]",
            "lines": "birds.assign(root=birds.mass**0.5).plot(x='n', y=['root', 'mass'], xlabel='number ')",
            "bars": "means.plot.bar(x='kind', y='mass')",
            "points": "birds[::-1].plot.scatter('n', 'mass')\nplt.clf()\nplt.plot([1, 2])",
            "functions": CELLS["functions"].replace('"mass")', '"mass").reset_index(drop=True)'),
        },
        {
            "sizes": "sizes = birds[['kind', 'n']].sort_values('kind', ignore_index=True)",
            "bars": "for row in means.itertuples(): plt.bar(row.kind, row.mass)",
            "pair": "plt.matshow(np.eye(3))\nplt.show()\nbirds.hist('mass', bins=4)",
        },
    ],
    ids=["pandas", "apart"],
)
def test_other_libraries_draw_the_same(mark, texts):
    assert not mark(**texts).for_staff


def test_plots_are_found_in_cells_that_have_lost_their_names(folder):
    text = notebook().replace("# cell: bars", "").replace("# cell: points", "")
    with open_judge(folder) as judge:
        assert not Marked(judge, {"birds.ipynb": text}).failed


def test_each_cell_of_an_exported_script_starts_a_figure(folder):
    script = "".join(f"# In[ ]:\n# cell: {name}\n{text}\n" for name, text in CELLS.items())
    with open_judge(folder) as judge:
        assert not Marked(judge, {"birds.py": script}).failed


@pytest.mark.parametrize("text", ["...", ""], ids=["stub", "empty"])
def test_only_a_further_plot_of_the_question_above_counts(mark, text):
    work = mark(bars=f"{CELLS['bars']}\n{CELLS['points']}", points=text)
    assert work.failed == {"points_without_loops"}
    work = mark(bars=CELLS["points"], points=text)
    assert work.failed == {"bars", "points", "points_without_loops"}


@pytest.mark.parametrize("cell", ["heavy", "points", "functions"])
@pytest.mark.parametrize("first_try", ["...", "plt.bar(means.kind, 2 * means.mass)"])
def test_a_plot_counts_wherever_it_answers_no_other_question(mark, cell, first_try):
    def with_bars(scale):
        bars = f"birds.groupby('kind').mass.mean().mul({scale}).plot.bar()\nplt.close()"
        return mark(bars=first_try, **{cell: f"{bars}\n{CELLS[cell]}"})

    assert not with_bars(1).failed
    assert with_bars(3).failed == {"bars"}


def test_a_later_questions_only_plot_does_not_count_for_an_earlier_one(mark):
    assert mark(bars="...", points=CELLS["bars"]).failed == {"bars", "points"}


def test_merged_plot_cells_are_told_apart_by_their_comments(folder):
    cells = nbformat.reads(notebook(), 4).cells
    cells[4:8] = [new_code_cell("\nplt.show()\n".join(cell.source for cell in cells[4:8]))]
    with open_judge(folder) as judge:
        assert not Marked(judge, {"birds.ipynb": nbformat.writes(new_notebook(cells=cells))}).failed


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("x = 1", "It draws 0 plots here, and the test expects more."),
        (f"plt.subplots()\nplt.plot([1])\nplt.show()\n{CELLS['lines']}", "2 plots here"),
    ],
    ids=["none", "two"],
)
def test_unpacking_the_plots_tells_of_their_number(mark, text, said):
    assert any(said in finding.detail for finding in mark(lines=text).findings)


@pytest.mark.parametrize(
    ("cell", "text", "said"),
    [
        ("bars", "plt.bar(means.kind, means.mass[::-1])", "has bars with wrong values"),
        ("bars", "plt.barh(means.kind, means.mass)", "has bars along the wrong axis"),
        ("points", "plt.scatter(birds.n[1:], birds.mass[1:])", "has too few points"),
        ("points", "plt.scatter(birds.n, birds.mass); plt.yscale('log')", "wrong scale on its y"),
        ("lines", CELLS["lines"].replace("plt.xlabel", "plt.ylabel"), "has no x label"),
    ],
    ids=["values", "kind", "count", "scale", "label"],
)
def test_a_wrong_plot_is_drawn_alone_and_for_staff_beside_the_right_one(mark, cell, text, said):
    work = mark(**{cell: text})
    [finding] = work.findings
    assert said in finding.headline
    assert [chart.heading for chart in finding.figure.charts] == ["Your plot"]
    assert len(work.for_staff[cell].figure.charts) == 2


def test_a_failed_assert_and_a_call_draw_their_plots(mark, visit):
    work = mark(
        lines="plt.plot(birds.n)\nplt.title('<b>one</b>')",
        functions=CELLS["functions"].replace("sin", "cos"),
    )
    by_assert, of_call = (
        next(one for one in work.findings if said in one.headline + one.detail)
        for said in ("Draw two lines", "`wave`")
    )
    assert by_assert.figure.charts[0].title == "<b>one</b>"
    assert (of_call.example.call, len(of_call.figure.charts)) == ("wave(2)", 2)
    seen = visit(render_report(work.graded.result))
    assert seen.page.locator(".charts .title").first.inner_text() == "<b>one</b>"
    assert not seen.errors


@pytest.mark.parametrize(
    "first", ["", "import os, random, tempfile; del os.fork"], ids=["forked", "in process"]
)
def test_a_check_cell_sees_the_questions_last_attempt(folder, first):
    grader("build", "--course", folder.parent)
    handout, check = folder.with_name("exercises") / "birds", check_cell("birds", "lines")
    with kernel_in(handout) as kernel:
        for cell in (first, code_cells(handout / "birds.ipynb")[0], CELLS["data"]):
            kernel.run(cell)
        kernel.run("# cell: heavy\nheavy = [row for row in birds]\nplt.plot([1, 2])")
        kernel.run("# cell: lines\nfor k in [1]: plt.plot(birds.n)")
        assert "must do without loops" in kernel.run(check)
        kernel.run("# cell: lines\nplt.plot(birds.n)\nplt.title('Mine')")
        assert "Draw two lines and a legend. Your plot Mine" in kernel.run(check)
        kernel.run("# cell: lines\nheavy.append(1)")
        kernel.run(f"%matplotlib inline\n{CELLS['lines']}\nplt.show()")
        assert "1 of 1 test passed" in kernel.run(check)
        assert kernel.run("print(len(heavy))") == "4"


def marked(table):
    [(row, column)] = table.marked
    return table.cells[row][0], table.cells[0][column]


def test_the_first_wrong_cell_is_marked_and_only_staff_see_the_right_one(mark):
    work = mark(heavy=f"{CELLS['heavy']}\nheavy.loc[17, 'kg'] = -1")
    [finding] = work.findings
    assert finding.detail == "At row 17, column 'kg', the value -1 is wrong."
    assert list(map(marked, finding.figure.tables)) == [("17", "kg")]
    assert list(map(marked, work.for_staff["heavy"].figure.tables)) == [("17", "kg")] * 2
    assert "3.642857" in str(work.for_staff["heavy"].figure)
    assert "3.642857" not in work.shown
    assert "[-1]" in render_markdown(work.graded.result, remarks=[], most_bytes=10**5)


@pytest.mark.parametrize(
    ("change", "said", "place"),
    [
        (".reset_index(drop=True)", "other row labels", ("0", "")),
        ("[::-1]", "in another order", ("23", "")),
        (".drop(9)", "the length 20", ("10", "")),
        (".rename(columns={'kg': 'KG'})", "has the columns", ("", "KG")),
    ],
    ids=["index", "order", "rows", "columns"],
)
def test_the_kind_of_difference_is_named(mark, change, said, place):
    work = mark(heavy=CELLS["heavy"] + change)
    finding = next(one for one in work.findings if one.figure)
    assert said in finding.headline
    assert marked(finding.figure.tables[0]) == place


def test_rows_in_any_order_are_marked_where_the_student_has_them(mark):
    [finding] = mark(
        means=f"{CELLS['means']}[::-1]\nright = means.copy()\nmeans.loc[1, 'mass'] = 99",
        bars="plt.bar(right.kind, right.mass)",
    ).findings
    assert marked(finding.figure.tables[0]) == ("1", "mass")


def test_a_functions_table_is_drawn_beside_the_expected_one(mark):
    [finding] = mark(functions=CELLS["functions"].replace("nlargest", "nsmallest")).findings
    assert [table.title for table in finding.figure.tables] == ["Your table", "Expected table"]
