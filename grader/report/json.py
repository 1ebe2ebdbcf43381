"""Results as JSON."""

import json
import re

import msgspec

from grader.results import Result

# A quote inside a JSON string is escaped, so this matches our own keys and no user's text.
_WHOLE_SCORE = re.compile(rb'(score": -?\d+)\.0\b')


def compact_json(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # a lone surrogate, as in a file name that is not UTF-8
        return json.dumps(msgspec.to_builtins(value), ensure_ascii=False).encode(errors="replace")


def result_json(result: Result) -> bytes:
    text = msgspec.json.format(compact_json(result), indent=0)
    return b"".join(_WHOLE_SCORE.split(text)) + b"\n"
