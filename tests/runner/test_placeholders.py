"""The `...` of a scaffold, left inside an answer."""

from tests.runner.one_exercise import Marked, judge_of

REFERENCE = "def labels(): return ['a', 'b']"
PUBLIC = "def test_few(student): assert len(student.labels()) <= 2"
HIDDEN = "def test_right(student): assert student.labels() == ['a', 'b']"


def test_a_list_that_holds_one_is_only_a_wrong_answer(tmp_path_factory):
    with judge_of(tmp_path_factory, REFERENCE, PUBLIC, HIDDEN) as judge:
        marked = Marked(judge, "def labels(): return ['a', ...]")
    assert marked.outcomes == {"few": "passed", "right": "failed"}
