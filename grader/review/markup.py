"""Markdown, mathematics and code as HTML that runs nothing and loads nothing."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from math_core import LatexError, LatexToMathML
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import format as format_tokens
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer

from grader.report.notebook.sanitize import TAGS, Picture, clean_html

_FORMULA_CHARACTERS = 4000
_PARSING_STEPS = 100_000
_COLOURED_CHARACTERS = 20_000
_MATHML_TAGS = {
    *("math", "menclose", "merror", "mfrac", "mi", "mmultiscripts", "mn", "mo", "mover", "mpadded"),
    *("mphantom", "mprescripts", "mroot", "mrow", "mspace", "msqrt", "mstyle", "msub", "msubsup"),
    *("msup", "mtable", "mtd", "mtext", "mtr", "munder", "munderover"),
}
_MATHML_ATTRIBUTES = {
    *("accent", "accentunder", "columnspan", "depth", "display", "displaystyle", "form", "height"),
    *("largeop", "linethickness", "lspace", "mathvariant", "maxsize", "minsize", "movablelimits"),
    *("notation", "rspace", "scriptlevel", "stretchy", "style", "symmetric", "width"),
}
# A macro can double its text at each step.
_DEFINES_MACRO = re.compile(r"\\([egx]?def|let|\w*command|DeclareMathOperator)(?![A-Za-z])")
# While the HTML around it is cleaned, a formula is its number between two private characters.
# The cleaner puts every attribute in double quotes, so the first branch passes over whole tags.
_TAG_OR_FORMULA = re.compile(r'(<(?:"[^"]*"|[^">])*>)|\ue000(\d+)\ue001')
_ADDRESS = re.compile(r"""src=["']?(?:attachment:)?([^"'>]+)""")
_TAG_START = re.compile(r"<(?=/?([A-Za-z][\w-]*))")
# Any other tag is taken for text, such as <UNK> or list<int>, which a grader must not miss.
_HTML_TAGS = TAGS | {
    *("big", "caption", "center", "details", "figcaption", "figure", "font", "ins", "mark"),
    *("section", "small", "span", "strike", "style", "summary", "tfoot", "tt"),
}
_LATEX = LatexToMathML(
    ignore_unknown_commands=True, allow_unreliable_rendering=True, macros={"mbox": r"\text{#1}"}
)
_LEXER = PythonLexer(stripnl=False)
_FORMATTER = HtmlFormatter(nowrap=True)


class Block(NamedTuple):
    """A paragraph, list or formula, and its lines in the source, which count from 0."""

    lines: range
    html: Markup


def markdown_blocks(source: str, pictures: Mapping[str, Picture] | None = None) -> Iterator[Block]:
    lines = source.split("\n")
    # Each unclosed formula is searched for to the end, and a table is filled up to its widest row.
    width = source.count("$$") + source.count("\\begin") + max(line.count("|") for line in lines)
    if len(lines) * width > _PARSING_STEPS:
        yield Block(range(len(lines)), Markup("<pre>{}</pre>").format(source))
        return
    formulas: dict[str, str] = {}
    env: dict[str, Any] = {"formulas": formulas}
    unused = dict(pictures or {})
    tokens, depth = [], 0
    for token in _MARKDOWN.parse(source, env):
        tokens.append(token)
        depth += token.nesting
        if depth == 0:
            html = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, env)
            # Each picture is shown once, so that a page is never much larger than its notebook.
            addresses = map(unquote, _ADDRESS.findall(html))
            named = {name: unused.pop(name) for name in addresses if name in unused}
            html = _TAG_OR_FORMULA.sub(
                lambda found: _visible(found[1]) if found[1] else formulas.pop(found[2], ""),
                clean_html(html, named),
            )
            yield Block(range(*tokens[0].map or (0, 0)), Markup(html))
            tokens = []


def markdown(source: str, pictures: Mapping[str, Picture] | None = None) -> Markup:
    return Markup("").join(block.html for block in markdown_blocks(source, pictures))


def code_lines(code: str) -> list[Markup]:
    lines = code.split("\n")
    if len(code) <= _COLOURED_CHARACTERS:
        coloured = format_tokens(_LEXER.get_tokens(code + "\n"), _FORMATTER).split("\n")[:-1]
        if len(coloured) == len(lines):  # Pygments also breaks a line at a lone carriage return
            return list(map(Markup, coloured))
    return list(map(escape, lines))


def _visible(tag: str) -> str:
    """A picture that is not at hand would leave no trace."""
    return "<em>[picture]</em>" if tag.startswith("<img") and ' src="' not in tag else tag


def _mathml(latex: str, *, is_block: bool) -> str:
    """A formula that cannot be set is shown as it was typed."""
    typed = f"<code>{escape(latex)}</code>"
    if len(latex) > _FORMULA_CHARACTERS or _DEFINES_MACRO.search(latex):
        return typed
    try:
        mathml = _LATEX.convert_with_local_state(latex, displaystyle=is_block)
    except LatexError:
        return typed
    return nh3.clean(mathml, tags=_MATHML_TAGS, attributes={"*": _MATHML_ATTRIBUTES})


def _set_aside(
    _: object, tokens: Sequence[Token], index: int, __: object, env: dict[str, Any]
) -> str:
    token, number = tokens[index], str(id(tokens[index]))
    env["formulas"][number] = _mathml(token.content, is_block=token.type != "math_inline")
    return f"\ue000{number}\ue001"


def _html_or_text(_: object, tokens: Sequence[Token], index: int, *__: object) -> str:
    return _TAG_START.sub(
        lambda found: "<" if found[1].lower() in _HTML_TAGS else "&lt;", tokens[index].content
    )


def _parser() -> MarkdownIt:
    # A link reference could repeat a long address thousands of times.
    parser = MarkdownIt("js-default", {"html": True, "maxNesting": 16}).disable("reference")
    parser.use(dollarmath_plugin, allow_labels=False, allow_blank_lines=False, double_inline=True)
    parser.use(amsmath_plugin)
    for kind in ("math_inline", "math_inline_double", "math_block", "amsmath"):
        parser.add_render_rule(kind, _set_aside)
    for kind in ("html_inline", "html_block"):
        parser.add_render_rule(kind, _html_or_text)
    return parser


_MARKDOWN = _parser()
