import pytest


@pytest.mark.parametrize("command", ["grade", "batch", "release", "init", "new"])
def test_a_missing_argument_is_named(run, command):
    ran = run(command)
    assert ran.status == 2
    assert "Missing argument" in ran.text


def test_every_command_has_its_help(run):
    for command in ["check", "hint", "submit", "grade", "batch", "build", "verify", "ci", "pulls"]:
        ran = run(command, "--help")
        assert ran.status == 0
        assert "--course" in ran.text
