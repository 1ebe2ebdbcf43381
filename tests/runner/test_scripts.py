"""`student.run` and `prints`: a script's output, exit status and files."""

import json
import subprocess
import sys

import pytest

from grader.course.stub import Stub
from tests.runner.one_exercise import Marked, changed, judge_of
from tests.tables import SECRET

REFERENCE = '''
"""# Greeter"""
import sys

if sys.argv[1:] == ["--help"]:
    sys.exit("Usage: greet")
try:
    name = input("Name? ")
except EOFError:
    name = "the lonely answer"
print("Hello,", name)
print("Bye")
with open("log.txt", "a") as log:
    log.write(name + "\\n")
'''
PUBLIC = """
def test_greets(student): student.run(stdin="Ada\\n").prints("Name? Hello, Ada\\nBye")

def test_help(student):
    run = student.run(arguments=["--help"])
    assert (run.status, run.errors, run.files) == (1, "Usage: greet\\n", {})

def test_log(student): student.run(stdin="Bo\\n", files={"log.txt": "Ada\\n"}).agrees()
"""
HIDDEN = f"""
def test_any_name(student): assert student.run(stdin="{SECRET}").read_file("log.txt") == "{SECRET}\\n"
def test_secret(student): student.run(stdin="{SECRET}").agrees()
def test_silent(student): student.run().agrees()
def test_text(student): student.run().prints("Name? Hello, the lonely answer\\nBye")
"""


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    with judge_of(tmp_path_factory, REFERENCE, PUBLIC, HIDDEN, "[limits]\nseconds = 0.5") as opened:
        yield opened


def test_a_script_with_names_of_its_own_is_found_beside_the_stub(judge):
    own = REFERENCE.replace("name", "who").replace("as log", "as out").replace("log.w", "out.w")
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": own}]})
    stub = {"tables.py": Stub(REFERENCE).text}
    assert not Marked(judge, stub | {"tables.ipynb": notebook}).failed
    assert not Marked(judge, stub | {"task2.py": own, "scratch.py": "print(1)"}).failed
    blank = Marked(judge, stub | {"helper.py": "def f():\n    return 1", "a/test_public.py": ""})
    assert set(blank.outcomes.values()) == {"not_attempted"}
    assert "is empty" not in blank.shown


def test_a_script_needs_no_top_level_name(tmp_path_factory):
    script = '"""Square"""\nprint(int(input()) ** 2)'
    test = "def test_{0}(student): student.run(stdin='{0}').agrees()"
    with judge_of(tmp_path_factory, script, test.format(3), test.format(7)) as judge:
        assert not Marked(judge, {"a.py": "print(1)", "b.py": script}).failed
        assert Marked(judge, "print(9)").failed == {"7"}


def test_the_stub_calls_main_but_keeps_no_other_code_of_the_script():
    guard = 'if __name__ == "__main__":\n    sys.exit(main())'
    assert guard in Stub(f"def main():\n    print(7)\n{guard}  # a remark").text
    assert "remark" not in Stub(f"{guard}  # a remark").text
    assert "__name__" not in Stub(f"{guard}\n    print(7)").text


def test_a_script_in_another_style_passes(judge):
    main = """
import sys
from words import greeting
if __name__ == "__main__":
    if "--help" in sys.argv:
        print("Usage: greet", file=sys.stderr)
        exit(1)
    who = sys.stdin.read().strip() or "the lonely answer"
    print(f"Name? {greeting(who)}  \\r\\nBye\\n")
    never_closed = open("log.txt", "a")
    print(who, file=never_closed)
"""
    work = Marked(
        judge, {"tables.py": main, "words.py": "def greeting(who): return 'Hello, ' + who"}
    )
    assert not work.failed
    assert not work.exercise.notes


def test_the_public_tests_say_what_python_does(tmp_path):
    (tmp_path / "greet.py").write_text(REFERENCE)
    command = [sys.executable, "-S", "greet.py"]
    options = {"cwd": tmp_path, "text": True, "capture_output": True}
    assert subprocess.run(command, input="Ada\n", **options).stdout == "Name? Hello, Ada\nBye\n"
    helped = subprocess.run([*command, "--help"], **options)
    assert (helped.returncode, helped.stderr) == (1, "Usage: greet\n")


def test_wrong_output_gets_a_diff_and_gives_nothing_away(judge):
    wrong = changed(changed(REFERENCE, "Hello,", "Hallo,"), "the lonely answer", "nobody")
    work = Marked(judge, wrong)
    finding = work.findings[0]
    assert finding.headline == "Your program prints a wrong line 1."
    assert finding.example.call == "python tables.py\n# Typed:\nAda"
    assert [(line.only_in, line.text, line.mark) for line in finding.figure.lines] == [
        ("yours", "Name? Hallo, Ada", (7, 8)),
        ("expected", "Name? Hello, Ada", (7, 8)),
        ("", "Bye", None),
    ]
    assert "nobody" in work.shown
    assert "lonely" not in work.shown and str(SECRET) not in work.shown
    assert "lonely" in work.for_staff["silent"].figure.lines[1].text


@pytest.mark.parametrize(
    ("old", "new", "test", "outcome", "said"),
    [
        pytest.param('"a")', '"w")', "log", "failed", "writes to `log.txt` a wrong", id="file"),
        pytest.param('"log.txt"', '"x"', "any_name", "failed", "too few lines", id="other file"),
        pytest.param(
            '"Bye")', '"Bye"); sys.exit(3)', "log", "failed", "status 3, not 0", id="exit"
        ),
        pytest.param('"Bye")', '"Bye"); 1 / 0', "greets", "error", '"line":12', id="exception"),
        pytest.param('"Bye")', '"Bye"); input()', "greets", "error", "EOFError", id="more input"),
        pytest.param("import sys", "import sys\nx = = 1", "greets", "error", "syntax", id="syntax"),
        pytest.param(
            "import sys",
            "while 1: pass",
            "greets",
            "timeout",
            "time",
            id="endless",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_faults_are_named(judge, old, new, test, outcome, said):
    work = Marked(judge, changed(REFERENCE, old, new))
    assert work.outcomes[test] == outcome
    assert said in work.shown
    assert str(SECRET) not in work.shown


def test_a_file_that_was_only_handed_in_does_not_count(judge):
    files = {"tables.py": "print(1)", "log.txt": f"{SECRET}\n"}
    assert "did not write `log.txt`" in Marked(judge, files).for_staff["any_name"].detail


def test_a_picture_is_not_compared_by_its_bytes(tmp_path_factory):
    reference = '"""# Saves"""\nname = "a.png"\nopen(name, "w").write("\\0a")\nprint(1)\n'
    hidden = """
        def test_all(student): student.run().agrees()
        def test_chosen(student): student.run().agrees(files=[])
    """
    with judge_of(tmp_path_factory, reference, "", hidden) as judge:
        work = Marked(judge, changed(reference, "0a", "0b"))
    assert (work.outcomes["all"], work.outcomes["chosen"]) == ("grader_error", "passed")
    assert "`a.png` is not text" in work.for_staff["all"].detail


def test_a_stub_is_not_attempted(judge):
    assert set(Marked(judge, "import sys\nname = ...").outcomes.values()) == {"not_attempted"}


def test_what_a_function_prints_is_compared_too(tmp_path_factory):
    reference = '"""# Stairs"""\ndef stairs(n):\n    for k in range(n): print("#" * (k + 1))\n'
    public = 'def test_two(student): student.stairs.call(2).prints("#\\n##")'
    hidden = 'def test_three(student): student.stairs.call(3).prints("#\\n##\\n###")'
    with judge_of(tmp_path_factory, reference, public, hidden) as judge:
        assert not Marked(judge, reference).failed
        [finding] = Marked(judge, changed(reference, "range(n)", "range(n - 1)")).findings
    assert (finding.headline, finding.example.call) == (
        "`stairs` prints too few lines.",
        "stairs(2)",
    )
