"""Why a score deserves the instructor's attention: time limits, the sandbox, missing libraries."""

import re
from collections.abc import Iterator

from grader import limits
from grader.feedback.environment_errors import environment_causes
from grader.runner.tries import Try
from grader.sandbox import refusals
from grader.sandbox.watchdog import GuestStopped
from grader.submission.magics import is_shell_command

_BY_HAND = "If the work is right otherwise, set its score in the overrides file."
_PAST_A_LIMIT = ("Too many open files", "File too large")
_DOT_FILE = re.compile(r"No such file or directory: '(?:[^']*/)?\.\w")


def attention_for(exercise: str, tries: list[Try]) -> list[str]:
    """Why another machine might have given another score. The first try is the one that counts."""
    best = tries[0]
    texts = [*_near_limits(exercise, best)]
    if best.process.channel.has_unlinked_values:
        texts.append(
            f"A test of `{exercise}` shares too much data with the code for too many calls, so it "
            "may have missed changes in place. Share less, or have the test pass a copy."
        )
    if not best.passed:
        texts += (text for tried in tries for text in _past_limits(exercise, tried))
        texts += _refusals(exercise, best)
        texts += environment_causes(best.process.program, best.raised)
    return list(dict.fromkeys(texts))


def _near_limits(exercise: str, tried: Try) -> Iterator[str]:
    risk = (
        "used over half of its time limit, so a slower machine could give a lower score. "
        "Raise the limit under `[limits]` if speed should not count."
    )
    for item in (item for run in tried.runs for item in run.item_outcomes):
        share = item.context.time_limit.share_used if item.context else 0
        if item.credit and share > limits.NEAR_LIMIT:
            yield f"`{item.function}` in `{exercise}` {risk}"
    if tried.score and tried.process.loader.share_used > limits.NEAR_LIMIT:
        yield f"Top-level code in `{exercise}` {risk}"


def _past_limits(exercise: str, tried: Try) -> Iterator[str]:
    advice = "ran out of time. If the code is only slow, raise `{}` under `[limits]`."
    items = (item for run in tried.runs for item in run.item_outcomes)
    slow = dict.fromkeys(item.function for item in items if item.outcome == "timeout")
    reached = {name: tried.process.program.reached_from(name) for name in slow}
    for name in slow:
        # A function that waits for a slow one is no second matter.
        if all(name in reached[callee] for callee in reached[name].intersection(slow)):
            yield f"`{name}` in `{exercise}` {advice.format('seconds')}"
    for fault in tried.process.load_faults.values():
        if isinstance(fault, GuestStopped) and fault.outcome == "timeout":
            yield f"Top-level code in `{exercise}` {advice.format('setup_seconds')}"


def _refusals(exercise: str, tried: Try) -> Iterator[str]:
    """Name what the code tried that works in plain Python, but not in the sandbox."""
    messages = " ".join(raised.message for raised in tried.raised)
    for refusal in (refusals.PROCESSES, refusals.NETWORK, refusals.LINKS, *_PAST_A_LIMIT):
        if refusal in messages:
            yield f"Code in `{exercise}` met a rule of the sandbox: {refusal}. {_BY_HAND}"
    if _DOT_FILE.search(messages):
        yield f"Code in `{exercise}` opens a dot-file, and none is copied. {_BY_HAND}"
    skipped = (magic.text for magic in tried.process.program.main.source.magics)
    lacks_something = any(
        raised.name in ("NameError", "FileNotFoundError") for raised in tried.raised
    )
    if lacks_something and any(map(is_shell_command, skipped)):
        yield f"Code in `{exercise}` may need a shell command, and none is run. {_BY_HAND}"
