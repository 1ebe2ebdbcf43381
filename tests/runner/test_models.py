"""A fitted model of scikit-learn, whose classes are abstract base classes."""

import pytest

from tests.runner.one_exercise import Marked, changed, judge_of

REFERENCE = """
from sklearn import dummy, tree

def fit(): return tree.DecisionTreeClassifier().fit([[0], [1]], [0, 1])
"""
TESTS = """
from sklearn.tree import DecisionTreeClassifier

def test_kind(student): assert isinstance(student.fit(), DecisionTreeClassifier)
"""


@pytest.mark.slow
def test_isinstance_tells_one_kind_of_model_from_another(tmp_path_factory):
    other = changed(REFERENCE, "tree.DecisionTreeClassifier", "dummy.DummyClassifier")
    with judge_of(tmp_path_factory, REFERENCE, TESTS, TESTS) as judge:
        assert Marked(judge, REFERENCE).outcomes == {"kind": "passed"}
        assert Marked(judge, other).outcomes == {"kind": "failed"}
