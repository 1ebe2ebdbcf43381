import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from grader import limits
from grader.errors import UsageError
from grader.report.notebook.annotate import annotate
from grader.results import Place
from tests.batch.school import NEGATE, School
from tests.browser import PHONE
from tests.report.samples import FINDING, FULL, RELU, result

pytestmark = pytest.mark.slow

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42"
    "mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
RELU_SOURCE = "\nreturn np.abs(x)\nprint(1)"


def code(source, *outputs):
    return {"cell_type": "code", "source": source, "outputs": list(outputs)}


def markdown(source, **fields):
    return {"cell_type": "markdown", "source": source, **fields}


def shown(**data):
    bundle = {kind.replace("_", "/"): content for kind, content in data.items()}
    return {"output_type": "display_data", "data": bundle}


def notebook(*cells, **fields):
    return json.dumps({"cells": cells, **fields}).encode()


def page(*cells, **fields):
    return annotate(notebook(*cells, **fields), "relu.ipynb", FULL)


PLAIN = [code("!pip install x"), markdown("# Größe *行*"), code(RELU_SOURCE), code("last = 1")]


def test_feedback_stands_under_its_cell_and_marks_its_line(visit):
    seen = visit(page(*PLAIN), viewport=PHONE)
    assert "You flipped" in seen.page.inner_text("#cell-3 + .finding h3")
    assert "Skipped" in seen.page.inner_text("#cell-1 + .notes")
    assert seen.page.inner_text("#cell-3 .hll").strip() == "2return np.abs(x)"
    assert seen.page.inner_text("#cell-2 h1 em") == "行"
    assert "too steep" not in seen.text  # that finding is about another file
    assert not (seen.errors or seen.requests or seen.scrolls_sideways)


@pytest.mark.parametrize("places", [[], [Place("relu.ipynb", 1, 99)], [Place("helper.py", 1)]])
def test_a_finding_without_a_cell_comes_first(places):
    graded = result(replace(RELU, findings=[replace(FINDING, places=places)]))
    html = annotate(notebook(*PLAIN), "relu.ipynb", graded)
    assert html.index(FINDING.hint) < html.index('id="cell-1"')


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_byte_order_marks_and_line_ends_change_nothing(encoding):
    text = json.dumps({"cells": PLAIN}, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    assert annotate(text.encode(encoding), "relu.ipynb", FULL) == page(*PLAIN)


def test_format_3_reads_like_format_4():
    old = [
        {"cell_type": "heading", "level": 2, "source": ["Title"]},
        {"cell_type": "code", "input": ["a\n", "b"], "outputs": [{"png": PIXEL}, {"text": ["7"]}]},
    ]
    data = json.dumps({"nbformat": 3, "worksheets": [{"cells": old}]}).encode()
    new = page(markdown("## Title"), code("a\nb", shown(image_png=PIXEL), shown(text_plain="7")))
    assert annotate(data, "relu.ipynb", FULL) == new


def test_pictures_tables_and_saved_text_are_shown(visit):
    attachments = {"my plot.png": {"image/png": PIXEL}}
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'
    seen = visit(
        page(
            markdown("![a](attachment:my%20plot.png)", attachments=attachments),
            markdown(f"![pasted](data:image/png;base64,{PIXEL})"),
            code(
                "plot()",
                shown(image_png=PIXEL + "\n", text_plain="<Figure>"),
                shown(**{"image_svg+xml": svg}),
                shown(text_html="<style>td {}</style><table><tr><td>cell</td></tr></table>"),
                {"output_type": "stream", "text": "10%\r100%\n"},
                {"output_type": "error", "traceback": ["\x1b[31mNameError\x1b[0m", "x"]},
            ),
        )
    )
    assert seen.page.evaluate("[...document.images].map(i => i.naturalWidth)") == [1] * 4
    outputs = [text.strip() for text in seen.page.locator(".output").all_inner_texts()]
    assert outputs[2:] == ["cell", "100%", "NameError\nx"]


def test_nothing_runs_or_loads_even_without_the_security_policy(visit, tmp_path):
    secret = tmp_path / "secret.svg"
    secret.write_text("<svg>TOP-SECRET</svg>")
    ran = tmp_path / "ran"
    run = "document.title='ran'"
    markup = (
        f'</pre></div></main><script>{run}</script><img src=x onerror="{run}">'
        f'<img src="{secret}" srcset="{secret.as_uri()} 1x"><iframe src="{secret}"></iframe>'
        f'<svg onload="{run}"><image href="{secret}"/></svg><object data="{secret}"></object>'
        f'<style>@import "{secret}"; .finding {{display: none}}</style>'
        f'<link rel=stylesheet href="{secret}"><meta http-equiv=refresh content="0;url={secret}">'
        f'<a href="javascript:{run}">a</a><a href="{secret}">b</a><form><input autofocus></form>'
        f'<div class=finding id=cell-9 style="background: url({secret})">{{{{ 7 * 191 }}}}<!--'
    )
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" onload="{run}"><image href="{secret}"/></svg>'
    outputs = [
        shown(**{kind: markup})
        for kind in ("text_html", "text_markdown", "text_plain", "text_latex", "image_png")
    ]
    outputs += [
        shown(application_javascript=run),
        shown(**{"image_svg+xml": svg}),
        shown(image_jpeg=f'x" onerror="{run}'),
        {**shown(image_png=PIXEL), "metadata": {"filenames": {"image/png": str(secret)}}},
        {"output_type": "error", "traceback": [markup]},
    ]
    html = page(
        markdown(f"![]({secret}) ![](attachment:a) [c](javascript:{run})\n\n{markup}"),
        markdown("![](attachment:a)", attachments={"a": {markup: markup, "image/png": markup}}),
        {**code(f"open({str(ran)!r}, 'w')\n{markup}", *outputs), "id": markup},
        {"cell_type": "raw", "source": markup, "metadata": {"raw_mimetype": "text/html"}},
        metadata={"title": markup, "widgets": markup, "language_info": {"name": markup}},
    )
    assert "TOP-SECRET" not in html and "1337" not in html and not ran.exists()
    seen = visit(html.replace("Content-Security-Policy", "no-policy"))
    assert seen.requests == []
    assert seen.page.title() == "mquill · relu.ipynb"
    active = "script, iframe, object, form, input, link, [onerror], [onload], .theirs a[href]"
    assert seen.page.locator(f"{active}, body style, body meta, #cell-9").count() == 0
    assert seen.page.locator(".finding").count() == 1
    assert seen.page.is_visible("main #cell-3 + .finding")


def test_templates_in_the_working_folder_are_ignored(tmp_path):
    (tmp_path / "base").mkdir()
    for name in ("cells.j2", "base/cells.j2", "base/null.j2", "base/conf.json"):
        (tmp_path / name).write_text("planted")
    program = (
        "from grader.report.notebook.annotate import annotate; from grader.results import Result;"
        "result = Result(student='s', course='c', score=0, max_score=0, exercises=[]);"
        f"print(ascii(annotate({notebook(code('mine'))!r}, 'a.ipynb', result)))"
    )
    html = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert "mine" in html and "planted" not in html


def test_the_page_grows_no_faster_than_the_notebook():
    reopened = "<p>" + "".join(f"<b a={number}>" for number in range(1000)) + "<p>x" * 1000
    cells = [
        markdown("![](attachment:a)" * 500, attachments={"a": {"image/png": "A" * 50_000}}),
        markdown(f"[a]: https://example.org/{'a' * 10_000}\n\n" + "[a] " * 500),
        code("x", shown(text_html=reopened), shown(text_plain="y" * 5_000_000)),
    ]
    html = page(*cells)
    assert len(html) < 250_000
    assert "The rest is not shown" in html


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"<!doctype html>",
        b"[]",
        b"[" * 100_000,
        notebook(*[{}] * (limits.ANNOTATED_CELLS + 1)),
    ],
    ids=["empty", "html", "list", "deep", "too many cells"],
)
def test_what_cannot_be_annotated_is_refused_by_name(data):
    with pytest.raises(UsageError, match=r"^hw\.ipynb (is not a notebook|has more than)"):
        annotate(data, "hw.ipynb", FULL)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "grader.report.notebook.export", raising=False)
    monkeypatch.setitem(sys.modules, "nbconvert.exporters", None)
    with pytest.raises(UsageError, match=r"rectify-grader\[instructor\]"):
        page()


KEYS = ["source", "input", "level", "outputs", "attachments", "data", "traceback", "text", "png"]
JUNK = st.recursive(
    st.none() | st.integers() | st.floats() | st.text("a<\r\n\ud800", max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=6,
)
CELLS = JUNK | st.fixed_dictionaries(
    {"cell_type": st.sampled_from(["code", "markdown", "heading", "raw", []])},
    optional=dict.fromkeys(KEYS[:5], JUNK),
)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(CELLS, max_size=4))
def test_every_cell_keeps_its_number_however_malformed(cells):
    assert page(*cells).count('<div class="cell" id="cell-') == len(cells)


def test_the_set_up_cell_of_a_real_handout_is_folded(visit):
    handout = Path(__file__).parents[2] / "exercises/relu/relu.ipynb"
    seen = visit(annotate(handout.read_bytes(), "relu.ipynb", FULL))
    set_up = seen.page.locator(".cell:has(summary:has-text('sets up the checker'))")
    assert set_up.bounding_box()["height"] < 50


def test_each_graded_notebook_is_named_for_what_it_holds(tmp_path):
    school = School(tmp_path)
    school.write("solutions/negate/negate.py", NEGATE + "\n\ndef same(x):\n    return x\n")
    same = "def test_same(student):\n    assert student.same(1) == 1\n"
    school.write("solutions/negate/test_public.py", same)
    negate = notebook(code("def negate(x):\n    return -x")).decode()
    school.write("class/ada/Untitled.ipynb", negate)
    school.write("class/bo/one.ipynb", negate)
    school.write("class/bo/two.ipynb", notebook(code("def same(x):\n    return x")).decode())
    school.run("--annotate")
    pages = sorted(name for name in school.files("students") if "annotated" in name)
    assert pages == [
        f"{stem}.annotated.html" for stem in ("ada/negate", "bo/negate-2", "bo/negate")
    ]
    staff_view = (school.out / "staff/students/bo.html").read_text(encoding="utf-8")
    assert all(f'href="../../students/{name}"' in staff_view for name in pages[1:])
