"""How the rest of the class bears on a pair."""

from collections import Counter
from itertools import combinations

from grader.similar.handed_out import HandedOut
from grader.similar.ranking import Comparison, in_order, rows_of
from grader.similar.work import MOST_CHARACTERS, ClassWork, Code, Work
from grader.submission.cells import Cell


def program(n, name="f"):
    """Its shape is everyone's, and its constants are its own."""
    return (
        f"def {name}(xs):\n  t = {n}\n  for x in xs:\n    if x % {n + 2} == {n + 1}:\n"
        f"      t += x * {n + 3}\n    else:\n      t -= {n + 4}\n  return t / {n + 5}\n"
    )


def compare(texts, *, teams=None, mistakes=None):
    works = [
        Work(
            [f"s{n:03}"],
            frozenset((teams or {}).get(n, ())),
            Code((Cell("f.py", None, text),), frozenset("fg"), shows_results=False),
            frozenset((mistakes or {}).get(n, ())),
        )
        for n, text in enumerate(texts)
    ]
    return Comparison("f", ClassWork(HandedOut([]), works))


def scores(texts, **more):
    pairs = in_order(list(compare(texts, **more).pairs()))
    return {(int(pair.student_a[1:]), int(pair.student_b[1:])): pair.score for pair in pairs}


OTHERS = [program(10 * n) for n in range(1, 30)]


def test_a_common_line_accuses_nobody():
    for spellings in (
        ["max(x, 0)"] * 2,
        ["max(x, 0)"] * 30,
        ["max(x, 0)", "x * (x > 0)", "x if x > 0 else 0"] * 10,
    ):
        assert not scores([f"def f(x): return {spelling}" for spelling in spellings])


def test_the_more_students_have_a_program_the_less_it_counts():
    found = [scores([program(0)] * size + OTHERS).get((0, 1), 0) for size in (2, 5, 15, 100)]
    assert found[0] > found[1] > found[2] > found[3] == 0


def test_every_pair_of_a_ring_is_at_the_top():
    assert set(list(scores([program(0)] * 6 + OTHERS))[:15]) == set(combinations(range(6), 2))


def test_each_ring_takes_one_row():
    texts = [program(0)] * 6 + [program(1000)] * 3 + [program(2000)] * 2 + OTHERS
    rows = rows_of(in_order(list(compare(texts).pairs())))
    students = [sorted(int(one[1:]) for one in row.students) for row in rows]
    assert students == [[9, 10], [6, 7, 8], [0, 1, 2, 3, 4, 5]]


def test_a_large_ring_is_listed_whole_without_all_its_pairs():
    found = scores([program(0)] * 60 + [program(10 * n) for n in range(1, 200)])
    listed = Counter(student for pair in found for student in pair if student < 60)
    assert len(listed) == 60
    assert listed.total() <= 2 * 10 * 60


def test_one_copied_function_is_found_and_only_it_is_marked():
    texts = [text + program(1000 + 10 * n, "g") for n, text in enumerate([OTHERS[0], *OTHERS])]
    comparison = compare(texts)
    top = in_order(list(comparison.pairs()))[0]
    assert (top.student_a, top.student_b, top.same_code) == ("s000", "s001", 0)
    assert set(comparison.evidence(top).a[0].shared) == {2, 3, 4, 5, 7, 8}


def test_the_same_mistake_counts_only_if_it_is_rare():
    texts, mistake = [program(0), program(0).replace("-=", "*="), *OTHERS], [("f", "abc")]
    neither, only_one, rare, common = (
        scores(texts, mistakes=dict.fromkeys(range(size), mistake))[0, 1] for size in (0, 1, 2, 31)
    )
    assert rare - 5 > neither > only_one + 5
    assert abs(common - neither) < 0.1


def test_team_members_are_not_paired_even_where_their_work_differs():
    texts = [program(0), program(0) + "# mine", program(0), *OTHERS]
    assert list(scores(texts, teams={0: [7], 1: [7]})) == [(0, 2), (1, 2)]


def test_too_much_code_is_named_and_left_out():
    comparison = compare([program(0), program(0) + "#" * MOST_CHARACTERS])
    assert not list(comparison.pairs())
    assert comparison.remarks == [
        "Not compared: the code of s001 for f has over 200,000 characters."
    ]
