"""The files that Classroom 50 expects of an autograder."""

import json
import math
import os
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from pathlib import Path

from grader.files import write_atomically
from grader.report.markdown import render_markdown
from grader.report.plain_text import name_of
from grader.results import Result

_RELEASE_BODY_BYTES = 100_000


def is_running() -> bool:
    return "CLASSROOM" in os.environ and os.environ.get("SUBMISSION_TAG", "").startswith("submit/")


def write_files(result: Result, remarks: list[str], checkout: Path) -> None:
    scale = _scale(result)
    if scale > 1:
        remarks = [*remarks, f"Classroom 50 takes whole numbers, so it shows points times {scale}."]
    body = render_markdown(result, remarks=remarks, most_bytes=_RELEASE_BODY_BYTES)
    write_atomically(checkout / "release-body.md", body)
    if result.score is None:
        # The format cannot say "no score", and the student may have committed such a file.
        (checkout / "result.json").unlink(missing_ok=True)
    else:
        write_atomically(checkout / "result.json", json.dumps(_document(result, scale), indent=2))


def _document(result: Result, scale: int) -> dict[str, object]:
    tests = [(exercise, test) for exercise in result.exercises for test in exercise.tests]
    scores = _whole([(test.score or 0) * scale for _, test in tests])
    maxima = _whole([test.max_score * scale for _, test in tests])
    scores = [
        most if test.outcome == "passed" else min(score, most)
        for (_, test), score, most in zip(tests, scores, maxima, strict=True)
    ]
    commit = os.environ.get("COMMIT_URL", "")
    return {
        "schema": "classroom50/result/v1",
        "classroom": os.environ["CLASSROOM"],
        "assignment": os.environ.get("ASSIGNMENT", ""),
        "submission": os.environ["SUBMISSION_TAG"],
        "commit": commit,
        "release": os.environ.get("RELEASE_URL") or commit,
        "review": os.environ.get("REVIEW_URL") or commit,
        "datetime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "score": sum(scores),
        "max-score": sum(maxima),
        "tests": [
            {
                "test-name": f"{exercise.id}, {name_of(test)}",
                "passed": test.outcome == "passed",
                "score": score,
                "max-score": most,
            }
            for (exercise, test), score, most in zip(tests, scores, maxima, strict=True)
        ],
    }


def _scale(result: Result) -> int:
    """The factor that makes all maxima whole. It ignores scores, so it is the same for everyone."""
    maxima = [test.max_score for exercise in result.exercises for test in exercise.tests]
    whole = (
        factor
        for factor in (1, 10)
        if all(math.isclose(most * factor, round(most * factor)) for most in maxima)
    )
    return next(whole, 100)


def _whole(amounts: list[float]) -> list[int]:
    """Rounded along the running sum, so that the errors do not add up."""
    sums = [0, *(math.floor(total + 0.5) for total in accumulate(amounts))]
    return [after - before for before, after in pairwise(sums)]
