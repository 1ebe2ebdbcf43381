from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.review.markup import code_lines, markdown, markdown_blocks
from grader.review.names import without_names

HOSTILE = {
    "script": "<script>window.ran = 1</script>",
    "handler": '<img src="x" onerror="window.ran = 1">',
    "link": "[a](javascript:window.ran=1) <a href='javascript:window.ran=1'>b</a>",
    "svg": '<svg onload="window.ran = 1"><script>window.ran = 1</script></svg>',
    "frame": '<iframe srcdoc="<script>parent.ran = 1</script>"></iframe>',
    "text in a formula": r"$\text{<img src=x onerror='window.ran = 1'>}$",
    "broken formula": r"$\frac{<img src=x onerror='window.ran = 1'>$",
    "formula in an attribute": "- <div><img alt='\n\n  $\\text{\" onerror=\"window.ran = 1}$\n\n  <div>'>",
    "our own controls": '<button data-action="score" data-key="n" id="page" class="state">x</button>',
    "style": '<p style="position: fixed">x</p><style>body {display: none}</style>',
}


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), {}, ""
        self.feed(str(html))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= dict(attributes)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("source", HOSTILE.values(), ids=HOSTILE)
def test_nothing_that_acts_is_left_of_a_students_markdown(source):
    parsed = Parsed(markdown(source))
    assert parsed.tags <= {"p", "a", "em", "ul", "li", "div", "code", "math", "mtext"}
    assert parsed.attributes.keys() <= {"rel", "alt"}


@pytest.mark.parametrize("text", ["Rare words become <UNK>.", "<eos>", "a list<int> or </w>"])
def test_text_that_only_looks_like_a_tag_is_shown(text):
    assert Parsed(markdown(f'{text}\n\n<font color="red">Red</font>')).text.split() == [*text.split(), "Red"]  # fmt: skip


PIECES = [
    *HOSTILE.values(),
    *"$\n\"'<>|`{}\ue000\ue0011",
    "$$",
    "\n\n",
    "\\text{",
    "<img alt=",
    "<!--",
]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_no_mixture_of_markup_and_mathematics_acts(source):
    parsed = Parsed(without_names(markdown(source), ["window ran"]))
    assert not parsed.tags & {"script", "svg", "iframe", "style", "button"}
    assert not [name for name in parsed.attributes if name.startswith(("on", "data-", "src"))]


@pytest.mark.parametrize(
    ("source", "tag"),
    [
        pytest.param("so $a_1 * b_2 * c$ is", "msub", id="inline"),
        pytest.param("so\n$$\\frac{a}{b}$$\nis", "mfrac", id="display in a paragraph"),
        pytest.param("$$\n\\begin{aligned}a&=b\\\\c&<d\\end{aligned}\n$$", "mtable", id="display"),
        pytest.param("so\n\\begin{align}\na&=b\n\\end{align}", "mtable", id="environment"),
        pytest.param("| a |\n|---|\n| $\\sqrt 2$ |", "msqrt", id="table"),
    ],
)
def test_mathematics_is_set_where_jupyter_would(source, tag):
    parsed = Parsed(markdown(source))
    assert tag in parsed.tags
    assert not set(parsed.text) & set("$\\")


@pytest.mark.parametrize(
    "latex", [r"\frac{1}{", r"\def\a#1{\a{#1#1}}\a x", "x+" * 3000], ids=["broken", "macro", "long"]
)
def test_a_formula_that_cannot_be_set_is_shown_as_typed(latex):
    assert Parsed(markdown(f"${latex}$")).text.strip() == latex


def test_text_that_would_take_long_to_parse_is_shown_as_typed():
    source = "$$ a\n# <b>\n" * 4000
    assert (Parsed(markdown(source)).tags, Parsed(markdown(source)).text) == ({"pre"}, source)


def test_each_block_knows_its_lines():
    blocks = markdown_blocks("# One\n\ntwo\nlines\n\n$$\nx\n$$\n- a\n- b")
    assert [block.lines.start for block in blocks] == [0, 2, 5, 8]


@pytest.mark.parametrize(
    "code",
    ["\n\nx = '''a\n<b>\n'''\n", "a\rb\nc", "", "def (:\x0c\n\t$", "x < 1\n" * 5000],
    ids=["string", "return", "empty", "broken", "long"],
)
def test_colouring_keeps_every_line(code):
    assert [Parsed(line).text for line in code_lines(code)] == code.split("\n")
