"""Advice for code that raised because it tried something that the sandbox forbids."""

import re

from grader.sandbox import refusals
from grader.sandbox.protocol import Raised

# Found anywhere in a message, because libraries wrap such an error in one of their own.
_ADVICE = {
    refusals.PROCESSES: "Do the work in Python itself. For a pool, use threads: "
    "`ThreadPoolExecutor` and `multiprocessing.pool.ThreadPool` work.",
    refusals.NETWORK: "Read the data from a file: the exercise's, or one that you hand in.",
    refusals.LINKS: "Copy the file instead, with `shutil.copy`.",
}
_REFUSED_PATH = re.compile(r"\[Errno 13\] Permission denied: .*['\"](/|\.\.)")


def advice_on(raised: Raised) -> str | None:
    for refusal, advice in _ADVICE.items():
        if refusal in raised.message:
            return f"{refusal}. {advice}"
    if _REFUSED_PATH.search(raised.message):
        return "Graded code can use only the files in its working folder. Use a path inside it."
    if raised.message == "[Errno 13] Permission denied":
        return "Graded code runs in a sandbox, which does not allow this request to the system."
    return None
