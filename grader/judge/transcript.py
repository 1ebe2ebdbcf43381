"""The calls that a hand-written test made, as an example."""

from grader.judge import show
from grader.judge.channel import Exchange
from grader.judge.example import outcome_text, printed_text
from grader.judge.trial import read_value, write_call
from grader.results import Example, Shown

_MOST_CALLS = 8
NO_RESULT = Shown("no result")


def transcript(exchanges: list[Exchange]) -> Example | None:
    if not exchanges:
        return None
    # An object's history matters to its last call; a plain function's does not.
    has_state = any(it.member.kind == "class" for it in exchanges)
    calls = "\n".join(map(_text, exchanges[-_MOST_CALLS if has_state else -1 :]))
    if (answer := exchanges[-1].answer) is None:
        return Example(calls, NO_RESULT)
    actual = outcome_text(answer) or show.value_text(read_value(answer.value))
    return Example(calls, actual, printed=printed_text(answer))


def _text(exchange: Exchange) -> str:
    member = exchange.member
    if exchange.case is None:
        return member.name
    call = write_call(member, exchange.case)
    return f"{member.name.lower()} = {call}" if member.kind == "class" else call
