"""Patterns for code that gave no result: it does not parse, is misnamed, raises, or never ends."""

import ast
import re
from contextlib import suppress

from grader.course.outline import RequiredName
from grader.feedback.function_source import FunctionSource
from grader.feedback.value_patterns import Pattern, of_literals, returned_nothing
from grader.runner.definition_status import DefinitionChecker, DefinitionStatus, student_frames
from grader.sandbox import refusals
from grader.sandbox.protocol import NOTHING, Answer, Raised
from grader.submission.program import Program
from grader.submission.statement import Broken
from grader.text import sentence
from grader.values import serialize

_MOST_FRAMES = 6
_BAD_CALL = re.compile(r"[\w.]+\(\) (takes|missing|got) ")
_ADVICE = {
    "NotImplementedError": "That line is a placeholder. Replace it with your own code.",
    "NameError": "Check the spelling, and that your file defines or imports the name.",
    "UnboundLocalError": "A name that a function assigns to is its own variable, all through it. "
    "Does this one have a value yet?",
    "RecursionError": "It keeps calling itself. What should make it stop?",
    "EOFError": "Nobody types anything during grading. Work from the parameters, without `input`.",
    "IndexError": "Print the index and the length just before this line. Which one surprises you?",
    "FileNotFoundError": "Grading has only the files you handed in, and the exercise's `data/`.",
    "ModuleNotFoundError": "Grading has only the course's libraries, and the files you handed in.",
}
# Found anywhere in a message, because libraries wrap such an error in one of their own.
_REFUSAL_ADVICE = {
    refusals.PROCESSES: "Do the work in Python itself. For a pool, use threads: "
    "`ThreadPoolExecutor` and `multiprocessing.pool.ThreadPool` work.",
    refusals.NETWORK: "Read the data from a file: the exercise's, or one that you hand in.",
    refusals.LINKS: "Copy the file instead, with `shutil.copy`.",
}
_REFUSED_PATH = re.compile(r"\[Errno 13\] Permission denied: .*['\"](/|\.\.)")


def in_source(program: Program, name: str, checker: DefinitionChecker) -> Pattern | None:
    """A fault that the source alone shows: a syntax error, a wrong name or a nested `def`."""
    source = program.source_of(name)
    if broken := _broken_part(program, name):
        is_own = name in broken.binds or not broken.binds
        subject = "has" if is_own else f"needs `{min(broken.binds)}`, which has"
        headline = sentence(f"{subject} a syntax error: {broken.message}")
        hint = "Python cannot read this line. The cause may also be just before it."
        return Pattern("syntax_error", headline, hint, [broken.place])
    if checker.status(source, name) is DefinitionStatus.MISSPELT:
        other = checker.misspelling(source, name) or ""
        headline = f"is missing, but there is a `{other}`."
        return Pattern(
            "misspelt", headline, f"Rename it to `{name}`.", FunctionSource(source, other).heading()
        )
    if checker.status(source, name) is DefinitionStatus.NESTED:
        headline = "is defined inside another function or class, where the tests cannot reach it."
        return Pattern("nested", headline, "Its `def` must start at the left margin.")
    return None


def _broken_part(program: Program, name: str) -> Broken | None:
    """The definition that does not parse: the name's newest, or that of something it needs."""
    source = program.source_of(name)
    if isinstance(newest := [None, *source.bindings.get(name, [])][-1], Broken):
        return newest
    if method := source.broken_method(name):
        return method
    if not any(isinstance(source.definition(other), Broken) for other in source.bindings):
        return None  # `reached_from` is slow
    definitions = map(source.definition, [name, *sorted(program.reached_from(name))])
    return next((found for found in definitions if isinstance(found, Broken)), None)


def of_exception(
    raised: Raised, member: RequiredName, function_source: FunctionSource, program: Program
) -> Pattern:
    frames = student_frames(program, raised)[-_MOST_FRAMES:]
    if raised.missing:
        headline = "is not defined: the statement that defines it failed."
        return Pattern("not_defined", headline)
    # Without a frame of the student's, the arguments did not fit the parameters.
    is_bad_call = not frames and raised.name == "TypeError" and _BAD_CALL.match(raised.message)
    if is_bad_call and member.kind == "class":
        return _of_method_call(raised.message, function_source)
    if is_bad_call and function_source.parameters is not None:
        headline = f"takes `({function_source.parameters})`, which does not fit how it is called."
        hint = f"It must start `def {member.signature}:`."
        return Pattern("wrong_signature", headline, hint, function_source.heading())
    name = raised.name.replace("`", "")
    return Pattern("exception", f"raises `{name}`.", advice_on(raised), frames)


def _of_method_call(message: str, source: FunctionSource) -> Pattern:
    called = message.partition("(")[0]
    if message.endswith("() takes no arguments"):
        hint = "Check that method's name: it has two underscores on each side."
        headline = "is given arguments, but has no `__init__` to take them."
        return Pattern("wrong_signature", headline, hint)
    hint = "Compare them with the call, and with the handed-out code. Do any need a default?"
    if (found := source.method(called)) is None:
        headline = "has a method whose parameters do not fit how it is called."
        return Pattern("wrong_signature", headline, hint)
    method, place = found
    first = [parameter.arg for parameter in (*method.args.posonlyargs, *method.args.args)][:1]
    if first != ["self"] and not method.decorator_list:
        hint = "Python passes the object itself as the first argument. Which parameter takes it?"
    headline = f"has a method `{method.name}` whose parameters do not fit how it is called."
    return Pattern("wrong_signature", headline, hint, [place])


def advice_on(raised: Raised) -> str:
    if re.fullmatch(r"'(int|float|str|list|dict)' object is not callable", raised.message):
        return (
            "What is called here, or in a function that this line uses, is no function. "
            "Has a variable taken a function's name, such as `sum` or `list`?"
        )
    return advice_on_refusal(raised) or _ADVICE.get(raised.nearest_builtin, "")


def of_assertion(error: BaseException, answer: Answer) -> Pattern | None:
    """Explain a hand-written test's failed assertion from the last call's answer."""
    said = str(error)
    if required := re.match(r"DID NOT RAISE (?:<class ')?(\w+)", said):
        return Pattern("does_not_raise", f"should raise `{required[1]}` here.")
    if answer.value == NOTHING and "None" in said:
        return returned_nothing(answer.printed)
    if ").printed" in said and not answer.printed and answer.value != NOTHING:
        hint = "`return` hands a value to the caller. Which function shows one?"
        return Pattern("returned_not_printed", "returns a value, but prints nothing.", hint)
    compared = said.partition("\n")[0].removeprefix("assert ")
    # pytest cuts long values short, and those do not parse or do not match.
    with suppress(SyntaxError, ValueError, TypeError):
        match ast.parse(compared, mode="eval").body:
            case ast.Compare(left, [ast.Eq()], [right]) if "..." not in compared:
                got, want = ast.literal_eval(left), ast.literal_eval(right)
                if answer.value == serialize.encode(got):
                    return of_literals(got, want)
    return None


def of_stop(outcome: str, reason: str) -> Pattern:
    if outcome != "timeout":
        return Pattern("crash", f"{reason}.")
    hint = "Follow a small example by hand. What makes each loop end, and does that happen?"
    return Pattern("timeout", "does not finish in time.", hint)


def advice_on_refusal(raised: Raised) -> str | None:
    for refusal, advice in _REFUSAL_ADVICE.items():
        if refusal in raised.message:
            return f"{refusal}. {advice}"
    if _REFUSED_PATH.search(raised.message):
        return "Graded code can use only the files in its working folder. Use a path inside it."
    if raised.message == "[Errno 13] Permission denied":
        return "Graded code runs in a sandbox, which does not allow this request to the system."
    return None
