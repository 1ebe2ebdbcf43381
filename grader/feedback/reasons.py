"""Why a test did not pass, in a few words for its row.

Of a hidden test only fixed texts are used, and what its author wrote for the student. Anything
else, even an exception's name, could carry hidden inputs.
"""

import pytest

from grader.runner.comparison import CaseResult, FailureKind, authors_message
from grader.runner.context import TestAborted, WrongAnswer
from grader.runner.definition_status import DefinitionStatus
from grader.runner.outcomes import ItemOutcome, TestRun
from grader.runner.rejection import Rejection
from grader.runner.remote.handles import StudentError
from grader.text import clip

_MOST_CHARACTERS = 200
_FIXED_REASONS = {"is not defined", *(status.reason for status in DefinitionStatus)}
_RAISED = "an exception where a result was expected"
_FAULTS: dict[FailureKind, str] = {
    "values": "a wrong value",
    "refusals": "a call that should raise a certain exception, but did not",
    "arguments": "a changed input",
    "types": "a right value of the wrong type",
}


def reason_for(run: TestRun) -> str:
    """For a test that the student's code did not pass."""
    reason = clip(_reason(run.worst, hidden=run.test.hidden), _MOST_CHARACTERS)
    if len(run.item_outcomes) == 1:
        return reason
    passed = sum(item.outcome == "passed" for item in run.item_outcomes)
    return f"{passed} of {len(run.item_outcomes)} cases passed. {reason}"


def _reason(item: ItemOutcome, *, hidden: bool) -> str:
    if item.context is None:
        return "The file could not be read."
    if item.outcome == "timeout":
        return "Did not finish within the time limit."
    match error := item.error:
        case None:
            said = item.context.reason_for_student if item.context else ""
            return said or f"The test rated the result at {item.credit:.0%} of its points."
        case Rejection():
            return error.reason
        case WrongAnswer():
            return _of_comparison(error.case_result)
        case TestAborted() if not hidden or error.reason in _FIXED_REASONS:
            return str(error).removesuffix(".") + "."
        case TestAborted():
            return "The call was stopped before it gave a result."
        case StudentError():
            return f"Failed on {_RAISED}."
        case pytest.fail.Exception() if str(error).startswith("DID NOT RAISE"):
            return f"Failed on {_FAULTS['refusals']}."
        case BaseException() if not hidden and (message := authors_message(error)):
            return message.partition("\n")[0]
    is_about_inputs = ".changed_arguments" in item.error_text or ".arguments" in item.error_text
    return "Failed on a check of its inputs." if is_about_inputs else "Failed on a wrong value."


def _of_comparison(result: CaseResult) -> str:
    kinds = result.failure_kinds
    faults = _FAULTS | ({"values": _RAISED} if result.answer.raised else {})
    # Such a test's title names the input, so say when that was not the cause.
    is_input_fine = result.options.keeps_arguments and "arguments" not in kinds
    aside = f", not on {faults['arguments']}" if is_input_fine else ""
    return f"Failed on {' and '.join(faults[kind] for kind in kinds)}{aside}."
