"""Students' Markdown, HTML and pictures, reduced to markup that runs nothing and loads nothing."""

import re
from base64 import b64encode
from collections.abc import Mapping
from urllib.parse import unquote

import nh3
from markdown_it import MarkdownIt

# No styles, classes or ids, so that nothing can cover or imitate a finding.
TAGS = {
    *("h1", "h2", "h3", "h4", "h5", "h6", "p", "div", "br", "hr", "blockquote", "pre"),
    *("a", "b", "code", "del", "em", "i", "img", "kbd", "s", "strong", "sub", "sup", "u"),
    *("dd", "dl", "dt", "li", "ol", "ul", "table", "tbody", "td", "th", "thead", "tr"),
}
ATTRIBUTES = {
    "a": {"href"},
    "img": {"src", "alt", "width"},
    "ol": {"start"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan"},
}
# An HTML parser reopens these in every paragraph: without limit if their attributes differ.
_FORMATTING = re.compile(
    r"(?i)<(b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)(?=[\s/])[^<>]*"
)
# A link reference could repeat a long address thousands of times.
_MARKDOWN = MarkdownIt("js-default", {"html": True, "maxNesting": 16}).disable("reference")

Picture = Mapping[str, str]


def picture_address(picture: Picture) -> str:
    """A data: address. In an <img>, even an SVG can neither run script nor load anything."""
    for kind, content in picture.items():
        if content.lstrip().startswith("<"):
            content = b64encode(content.encode()).decode()
        return f"data:{kind};base64,{re.sub('[^A-Za-z0-9+/=]+', '', content)}"
    return ""


def clean_html(html: str, attachments: Mapping[str, Picture] | None = None) -> str:
    # Each picture is embedded once, so that a page is never much larger than its notebook.
    unused = dict(attachments or {})

    def allowed(tag: str, attribute: str, value: str) -> str | None:
        if attribute == "href":
            return value if value.startswith(("https://", "http://")) else None
        if attribute == "src" and not value.startswith("data:image/"):
            name = unquote(value.removeprefix("attachment:"))
            return picture_address(unused.pop(name, {})) or None
        return value

    return nh3.clean(
        _FORMATTING.sub(r"<\1", html),
        tags=TAGS,
        attributes={**ATTRIBUTES, "*": set()},
        attribute_filter=allowed,
        url_schemes={"https", "http", "data", "attachment"},
    )


def clean_markdown(source: str, attachments: Mapping[str, Picture] | None = None) -> str:
    return clean_html(_MARKDOWN.render(source), attachments)


def last_redraw(text: str) -> str:
    """What a terminal would leave of a progress bar that keeps returning to the line's start."""
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
