"""A result as JUnit XML, with what GitLab reads of it."""

import re
from xml.etree.ElementTree import Element, SubElement, tostring
from xml.etree.ElementTree import indent as lay_out

from grader.report import wording
from grader.report.ci_status import failures
from grader.report.plain_text import explain, name_of
from grader.results import ExerciseResult, Result, TestResult
from grader.text import printable

_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
_LONGEST_TEXT = 10_000


def render_junit(result: Result, *, require_all: bool) -> bytes:
    root = Element("testsuites", name=_clean(result.course))
    for exercise in result.exercises:
        suite = SubElement(root, "testsuite", name=exercise.id)
        failing = failures(exercise, require_all=require_all)
        names: set[str] = set()
        for test in exercise.tests:
            name = _unique_name(test, names)
            case = SubElement(suite, "testcase", classname=exercise.id, name=name)
            if exercise.file:
                case.set("file", _clean(exercise.file))
            if test.outcome != "passed":
                kind = (
                    "error" if test.score is None else "failure" if test in failing else "skipped"
                )
                child = SubElement(case, kind, message=wording.OUTCOMES[test.outcome])
                child.text = _clean(result.problem or _explanation(test, exercise))
    for element in (root, *root):
        for attribute, tag in _COUNTED.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    lay_out(root)
    xml: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _unique_name(test: TestResult, taken: set[str]) -> str:
    """A name not yet `taken`, since GitLab keeps only the first of several tests with one name."""
    name = _clean(name_of(test))
    if name in taken:
        name = f"{name} ({_clean(test.id)})"
    taken.add(name)
    return name


def _explanation(test: TestResult, exercise: ExerciseResult) -> str:
    if test.outcome == "grader_error":
        return wording.GRADER_ERROR
    parts = [f"{wording.OUTCOMES[test.outcome].capitalize()}: {wording.points(test)}", test.reason]
    parts += [
        explain(finding)
        for finding in exercise.findings
        if not finding.function or test.function in (finding.function, *finding.also_breaks)
    ]
    if hint := wording.own_hint(test, exercise):
        parts.append(f"Hint: {hint}")
    return "\n\n".join(filter(None, parts))


def _clean(text: str) -> str:
    """Replace what XML forbids, and break up GitLab's tag for attaching a file."""
    text = re.sub("[\ufffe\uffff]", "\ufffd", printable(text[:_LONGEST_TEXT]))
    return text.replace("[[ATTACHMENT|", "[[ATTACHMENT |")
