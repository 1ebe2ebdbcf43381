"""What graders are shown of a notebook."""

import nbformat
import pytest
from nbformat.v4 import new_output

from grader import limits
from grader.course.exercise import Exercise
from grader.course.notebook import AuthorsNotebook
from grader.course.students_copy import StudentsCopy
from grader.grades.questions import questions_of
from grader.review.names import without_names
from grader.review.passages import of_answer
from grader.submission.cells import saved_cells
from tests.review.lab import MODEL, PROMPT, RIGHT, code, new_notebook, notebook, prose

PNG = {"image/png": "AAAA"}
TABLE = "<table><tr><td>7</td></tr></table>"


def answer_in(text, files=None):
    original = AuthorsNotebook("a.ipynb", notebook(RIGHT, MODEL).encode())
    copy = StudentsCopy(original, "a.ipynb", saved_cells("a.ipynb", text.encode()))
    [answer] = copy.answers(files or {})
    return answer


@pytest.mark.parametrize(
    ("bundle", "shown", "is_cut"),
    [
        pytest.param({"text/latex": r"$\displaystyle \frac{1}{2}$"}, "<mfrac", False, id="formula"),
        pytest.param({"text/html": TABLE, "text/latex": "x"}, "<td>7", False, id="table"),
        pytest.param({"text/html": f"{TABLE}<script></script>"}, "as text", False, id="Colab"),
        pytest.param({"text/html": "<script>plot()</script>"}, "as text", True, id="script"),
        pytest.param({"image/png": "A" * (limits.ANSWER_PICTURE_BYTES + 4)}, "as text", True, id="large"),
    ],
)  # fmt: skip
def test_an_output_is_shown_in_its_best_form_or_reported(bundle, shown, is_cut):
    output = new_output("display_data", {"text/plain": "as text", **bundle})
    answer = answer_in(notebook(RIGHT, "See below.", code("show()", outputs=[output])))
    [html] = of_answer(answer).outputs
    assert (shown in html, answer.is_cut) == (True, is_cut)


@pytest.mark.parametrize("text", ["![mine](img/My%20Scan.PNG)", r'<img src="C:\x\my scan.png">'])
def test_a_picture_may_be_a_file_beside_the_notebook(text):
    answer = answer_in(notebook(RIGHT, text), {"lab/my scan.png": bytes(3), "b.png": b"other"})
    assert (answer.pictures, answer.is_cut) == (["data:image/png;base64,AAAA"], False)
    assert answer_in(notebook(RIGHT, text)).is_cut


def test_an_answer_that_was_written_below_the_prompt_is_not_blank():
    untouched = notebook(RIGHT, "YOUR ANSWER HERE")
    assert answer_in(untouched).is_blank
    answer = answer_in(untouched.replace(PROMPT, f"{PROMPT} It is unbiased."))
    assert ("It is unbiased." in answer.text, answer.is_blank) == (True, False)


def test_a_question_has_its_own_pictures_and_the_authors_saved_plot(tmp_path):
    cells = [
        prose("![](attachment:image.png)", attachments={"image.png": {"image/png": "BBBB"}}),
        prose("Plot ![](attachment:image.png) ![](a.jpg)", attachments={"image.png": PNG}),
        code("# answer: plot\nprint(1)", outputs=[new_output("display_data", PNG)]),
    ]
    nbformat.write(new_notebook(cells=cells), tmp_path / "lab.ipynb")
    (tmp_path / "a.jpg").write_bytes(bytes(3))
    questions = questions_of([Exercise("lab", tmp_path, True)], ["plot", "lab-style", "label"])
    assert questions.keys() == {"plot", "lab-style"}
    assert questions["plot"].pictures == {"image.png": PNG, "a.jpg": {"image/jpeg": "AAAA"}}
    assert questions["plot"].model.pictures == ["data:image/png;base64,AAAA"]


@pytest.mark.parametrize(
    ("written", "is_hidden"),
    [
        ("by mark o&#39;hara", True),
        ("O'Hara, Mark", True),
        ("id s12345.", True),
        ("<strong>Name:</strong> Bo Li", True),
        ("a full mark, s123456", False),
        ("Name: mean bias, dtype: float64", False),
        ('<a title="Mark O\'Hara">', False),
    ],
)
def test_only_what_names_the_student_is_hidden(written, is_hidden):
    shown = without_names(written, ["mark", "Mark O'Hara", "s12345"])
    assert (shown != written) == is_hidden
