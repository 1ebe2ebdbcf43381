"""What an author is told of a reference that does not run."""

from tests.runner.one_exercise import Marked, judge_of

REFERENCE = "import no_such_plots as plt\nSTYLE = plt.style\ndef one(): return 1\n"
TESTS = "def test_one(student): assert student.one() == 1\n"


def test_a_missing_library_is_named_and_not_the_statement_that_uses_it(tmp_path_factory):
    with judge_of(tmp_path_factory, REFERENCE, TESTS, TESTS) as judge:
        work = Marked(judge, "def one(): return 1")
    assert work.outcomes == {"one": "grader_error"}
    assert "No module named 'no_such_plots'" in work.for_staff["one"].detail
