"""`verify` skips what has not changed, and says the same as if it had not."""

import shutil

import pytest

from tests.authoring.commands import contents, grader, substitute
from tests.tables import PUBLIC, write_course


@pytest.mark.slow
def test_only_a_changed_exercise_is_verified_again(tmp_path):
    log = tmp_path / "runs.log"
    noting = f"open({str(log)!r}, 'a').write('.')\n{PUBLIC}"
    folder = write_course(tmp_path / "course", test_public=noting)
    grader("build", "--course", folder)
    first = grader("verify", "--course", folder)
    runs = log.read_text()
    assert grader("verify", "--course", folder) == first
    grader("release", tmp_path / "quick", "--course", folder)
    assert log.read_text() == runs

    shutil.rmtree(folder / ".grader")
    grader("release", tmp_path / "thorough", "--course", folder)
    assert log.read_text() != runs
    assert contents(tmp_path / "quick") == contents(tmp_path / "thorough")

    substitute(folder / "tables/test_hidden.py", "span(3, 3) == 1", "span(3, 3) == 2")
    for _ in range(2):
        assert "cannot grade anyone" in grader("verify", "--course", folder, status=1)
