"""Find out whether a wrong array is wrong only where nothing was ever stored in it."""

import ast

from msgspec.structs import replace

from grader.feedback.repair.checks import ShownCase, call_of
from grader.feedback.repair.edit import Change, Edit, applied, called_name, code
from grader.feedback.repair.functions import StudentFunction
from grader.feedback.repair.trials import Trials, Version
from grader.feedback.slips import Slip
from grader.values.compare import as_array, wrong_cells

_MAKE_BLANK_ARRAYS = ("zeros", "zeros_like", "ones", "ones_like", "full", "full_like")
# It fits every type of number, and is an unlikely result.
_MARKER = 113


def has_unwritten_cells(trials: Trials, functions: list[StudentFunction], case: ShownCase) -> bool:
    """Fill each new array with a marker, and see if that is what the wrong cells then hold."""
    marked: Version = {}
    for function in functions:
        if markings := _markings(function):
            with applied(markings):
                marked = trials.version_with(function, marked) or marked
    if not marked or not case.result.options.compares_results:
        return False
    answers = trials.answers([{}, marked], call_of(case.result.member, [case]))
    own, with_marker = (as_array(replace(case.result, answer=one).result) for [one] in answers)
    expected = as_array(case.result.expected)
    if own is None or with_marker is None or expected is None:
        return False
    if not own.shape == with_marker.shape == expected.shape:
        return False
    wrong = wrong_cells(own, expected, case.result.options.tolerance)
    return bool(wrong.any() and (with_marker[wrong] == _MARKER).all())


def _markings(function: StudentFunction) -> list[Edit]:
    edits = []
    for node in function.nodes:
        if isinstance(node, ast.Assign) and called_name(node.value) in _MAKE_BLANK_ARRAYS:
            filled = code(f"a * 0 + {_MARKER}", node, a=node.value)
            edits.append(Edit(Slip.UNWRITTEN_CELLS, 0, node, [Change(node, "value", filled)]))
    return edits
