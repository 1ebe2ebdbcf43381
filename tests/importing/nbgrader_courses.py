"""Write nbgrader courses and submissions."""

import json
from textwrap import dedent


def cell(source, kind="code", name=None, **flags):
    marks = {"schema_version": 3, "grade": False, "solution": False, "locked": False}
    metadata = {"nbgrader": {**marks, "grade_id": name, **flags}} if name else {}
    saved = {"cell_type": kind, "metadata": metadata, "source": dedent(source).strip("\n")}
    return saved | ({"outputs": [], "execution_count": None} if kind == "code" else {})


def answer(name, source):
    return cell(source, name=name, solution=True)


def graded(name, source, points=1):
    return cell(source, name=name, grade=True, locked=True, points=points)


def notebook(*cells, language="python"):
    kernel = {"name": "python3", "display_name": "Python 3", "language": language}
    return json.dumps(
        {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 2}
    )
