"""Whatever a student writes stays text in Markdown, JUnit and annotations, within their limits."""

import re
from xml.etree import ElementTree

from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from grader import figures, results
from grader.report.github_actions import annotations
from grader.report.junit import render_junit
from grader.report.markdown import plain, render_markdown
from grader.text import printable
from tests.ci.checkouts import obeyed

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"`*_[]()<>&#|\\~$!=+-:.%, \t\n\r\0\x1b\ud800\uffffa1😀",
    *("```", "    ", "\n\n", "@staff", "#1", "GH-1", "https://x.example", "www.x.example"),
    *("<img src=x>", "</details>", "<!--", "&#64;", ":tada:", "::error::", "##[error]", "1. "),
]
texts = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)
quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)


def result_with(text, findings=1):
    text = f"{text}a"
    place = results.Place(text, 1, code=text)
    shown = results.Shown(text)
    finding = results.Finding(
        function=text,
        headline=text,
        detail=text,
        hint=text,
        example=results.Example(text, shown, shown, text, text),
        figure=figures.Strip([text], [figures.Span(text, 0, 1)], caption=text),
        places=[place],
        also_breaks=[text],
    )
    tests = [
        results.TestResult(
            id=name, title=text, function=text, hidden=False, outcome="failed", score=0, max_score=1
        )
        for name in ("first", "second")
    ]
    exercise = results.ExerciseResult(
        id="e",
        title=text,
        score=0,
        max_score=2,
        file=text,
        tests=tests,
        findings=[finding] * findings,
        notes=[results.Note(text, place)],
    )
    steps = [results.Adjustment(text, 0)]
    final = results.Final(score=0, max_score=2, scaled=0, adjustments=steps, comment=text)
    return results.Result(
        student=text, course=text, score=0, max_score=2, exercises=[exercise], final=final
    )


def parsed(text):
    """The markup that a result's Markdown has, and its text outside code."""
    markdown = render_markdown(result_with(text), remarks=[], most_bytes=10**6)
    tokens = [
        token for block in MARKDOWN.parse(markdown) for token in (block, *(block.children or ()))
    ]
    markup = [token.type for token in tokens if token.type not in ("text", "code_inline")]
    return markup, [token.content for token in tokens if token.type == "text"]


@quick
@given(texts)
@example("`a` ` `b` [x](y) `` @staff")
@example("@` `staff")
def test_markdown_has_no_markup_mention_or_link_of_the_students(text):
    markup, words = parsed(text)
    assert markup == parsed("")[0]
    assert not re.search(r"@\w|#\d|GH-\d|://|www\.|:\w+:", " ".join(words))


@quick
@given(texts)
def test_escaped_text_reads_as_it_was_written(text):
    (inline,) = MARKDOWN.parseInline(plain(text))
    shown = "".join(token.content for token in inline.children).replace("\u2060", "")
    assert shown.split() == printable(text).split()


@quick
@given(texts)
def test_junit_is_well_formed_and_annotations_are_one_command_each(text):
    result = result_with(text)
    root = ElementTree.fromstring(render_junit(result, require_all=False))
    assert (
        len({case.get("name") for case in root.iter("testcase")}) == int(root.get("failures")) == 2
    )
    log = "\n".join(annotations(result, {f"{text}a": b""}, require_all=False))
    assert [command[0] for command in obeyed(log)] == ["error", "warning", "notice"]
    assert obeyed(log)[0][1].keys() == {"file", "line", "title"}
    assert len(log.splitlines()) == 3


def test_a_flood_of_findings_stays_within_githubs_limits():
    result = result_with("😀" * 700, findings=40)
    commands = obeyed("\n".join(annotations(result, {}, require_all=False)))
    assert [name for name, _, _ in commands].count("error") == 10
    assert "30 more" in commands[-1][2]
    assert (
        max(len(command[2].replace("%0A", "\n").encode("utf-16-le")) // 2 for command in commands)
        <= 4096
    )

    markdown = render_markdown(result, remarks=[], most_bytes=65_000)
    assert 30_000 < len(markdown.encode()) <= 65_000
    assert markdown.startswith("## Final score: 0 / 2")
    assert "did not fit" in MARKDOWN.parse(markdown)[-2].content
