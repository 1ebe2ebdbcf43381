"""Build small Otter masters."""

import json


def cell(kind, source, **fields):
    return {"cell_type": kind, "metadata": {}, "source": source, **fields}


def code(source, value=None, printed=""):
    outputs = [{"output_type": "stream", "name": "stdout", "text": printed}] if printed else []
    if value is not None:
        data = {"data": {"text/plain": value}, "metadata": {}, "execution_count": 1}
        outputs.append({"output_type": "execute_result", **data})
    return cell("code", source, outputs=outputs, execution_count=1)


def case(source, value=None, printed="", **settings):
    lines = "".join(f"{key}: {json.dumps(setting)}\n" for key, setting in settings.items())
    config = f'""" # BEGIN TEST CONFIG\n{lines}""" # END TEST CONFIG\n' if settings else ""
    return code(config + source, value, printed)


def block(name, cells):
    return [cell("raw", f"# BEGIN {name}"), *cells, cell("raw", f"# END {name}")] if cells else []


def question(name, solution, tests=(), prompt=(), **settings):
    lines = "".join(f"\n{key}: {json.dumps(setting)}" for key, setting in settings.items())
    return [
        cell("raw", f"# BEGIN QUESTION\nname: {name}{lines}"),
        cell("markdown", f"Answer {name}."),
        *block("PROMPT", prompt),
        *block("SOLUTION", [code(solution)] if isinstance(solution, str) else solution),
        *block("TESTS", tests),
        cell("raw", "# END QUESTION"),
    ]


def config(text):
    return cell("raw", f"# ASSIGNMENT CONFIG\n{text}")


def save_notebook(path, *cells, **metadata):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}
    path.write_text(json.dumps(content))
    return path
