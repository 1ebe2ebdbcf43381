"""One course holds an exercise for each fault, so that a single run of `verify` meets them all."""

import pytest

from grader.authoring.generated_files import Manifest, digest
from tests.authoring.commands import grader, substitute, write

LESSON = '"""Lesson"""\n'
DOUBLE = f"{LESSON}def f(x):\n    return 2 * x\n"
NUMBERS = "def numbers(rng, size):\n    return {'x': int(rng.integers(1, 9 + size))}\n"
MISTAKE = 'from grader import mistake\n@mistake("f")\ndef wrong(x):\n    """Wrong."""\n    return '


def one_test(*lines, name="f"):
    return "\n    ".join([f"import pytest\ndef test_{name}(student, rng):", *lines]) + "\n"


AGREES = "student.f.agrees(on=numbers)"
SOUND = {
    "ID.py": DOUBLE,
    "test_public.py": one_test(AGREES, name="shown") + NUMBERS,
    "test_hidden.py": one_test(AGREES, name="graded") + "from .test_public import numbers\n",
}

# By exercise: the files that differ from a sound one's, and the place and words of the problem.
FAULTS = {
    "wrong_test": (
        {"test_hidden.py": one_test("assert student.f(2) == 5")},
        ("test_hidden.py:2", "fails on the reference"),
    ),
    "lucky_seed": (
        {"test_hidden.py": one_test("assert student.f(1) == 2 and not rng.integers(2)")},
        ("test_hidden.py:2", "GRADER_SEED=verify-"),
    ),
    "bad_import": (
        {"test_hidden.py": "import os\nimport no_such_module\n"},
        ("test_hidden.py:2", "no_such_module"),
    ),
    "too_strict": (
        {
            "test_hidden.py": one_test("assert repr(student.f(2)) == '4'"),
            "alternatives/floats.py": "\n\n# As a float\ndef f(x):\n    return x * 2.0",
        },
        ("floats.py:2", "test_hidden.py:2"),
    ),
    "none_earns": (
        {"test_hidden.py": one_test("assert not student.f.call([1]).changed_arguments")},
        ("test_hidden.py:2", "only returns None"),
    ),
    "raising_earns": (
        {"test_hidden.py": one_test("with pytest.raises(TypeError): student.f(None)")},
        ("test_hidden.py:2", "only raises TypeError"),
    ),
    "method_earns": (
        {
            "ID.py": f"{LESSON}class C:\n def __init__(self): self.d = {{}}\n"
            " def get(self): return self.d[0]",
            "test_public.py": one_test("assert student.C().d == {}"),
            "test_hidden.py": one_test("c = student.C()", "with pytest.raises(KeyError): c.get()"),
        },
        ("test_hidden.py:2", "only raises KeyError"),
    ),
    "uncaught": ({"mistakes.py": MISTAKE + "2 * abs(x)"}, ("mistakes.py:3", "full marks")),
    "unseen": (
        {
            "mistakes.py": MISTAKE + "2 * abs(x)",
            "test_hidden.py": one_test(AGREES) + NUMBERS.replace("int(", "-int("),
        },
        ("mistakes.py:3", "`grader check` cannot name it"),
    ),
    "twins": (
        {"mistakes.py": f"{MISTAKE}x\n{MISTAKE.replace('wrong', 'same')}x + 0"},
        ("mistakes.py:3", "not named"),
    ),
    "clock": (
        {"test_hidden.py": one_test("import time", "assert student.f(time.time_ns())")},
        ("test_hidden.py:2", "each time"),
    ),
    "set_order": (
        {"test_hidden.py": one_test("assert student.f(''.join(set('abcdefgh')))")},
        ("test_hidden.py:2", "each time"),
    ),
    "global_random": (
        {"test_public.py": SOUND["test_public.py"].replace("rng.integers", "np.random.randint")
            + "import numpy as np"},
        ("test_public.py:2", "each time"),
    ),
    "private_helper": (
        {"test_public.py": SOUND["test_public.py"] + "from . import helper", "helper.py": ""},
        ("test_public.py:6", "students' edition"),
    ),
    "dangling": (
        {"ID.py": f"{LESSON}_TWO = 2\ndef f(x, by=_TWO):\n    return by * x"},
        ("dangling.py:3", "# given"),
    ),
    "no_points": (
        {"test_hidden.py": SOUND["test_hidden.py"] + "pytestmark = pytest.mark.points(0)"},
        ("test_hidden.py:1", "No hidden test gives points"),
    ),
    "telling": (
        {"hints.toml": 'f = [\n"Write `return x + x`."]', "ID.py": DOUBLE.replace("2 *", "x +")},
        ("hints.toml:2", "a solution's code"),
    ),
}  # fmt: skip


def make_course(folder, exercises):
    config = f'title = "T"\nseed = "a-seed-to-test"\nexercises = {list(exercises)}'
    write(folder, {"solutions/course.toml": config})
    for name, files in exercises.items():
        named = {file.replace("ID", name): text for file, text in (SOUND | files).items()}
        write(folder / "solutions" / name, named)


@pytest.fixture(scope="module")
def printed_problems(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    make_course(folder, {"sound": {}} | {name: files for name, (files, _) in FAULTS.items()})
    return grader("verify", "--course", folder, status=1)


def test_each_fault_is_reported_with_place_and_fix(printed_problems):
    problems = [f"{text}\n" for text in printed_problems.split("\n\n/")]
    for name, (_, (place, words)) in FAULTS.items():
        ours = [problem for problem in problems if f"/{name}/" in problem.partition(": ")[0]]
        assert any(f"{place}: " in text and words in text and "Fix: " in text for text in ours), (
            printed_problems
        )
    assert "\nsound: 2 tests, 1 right solution, 0 mistakes\n" in printed_problems


def test_modules_in_the_working_folder_are_not_imported(course, tmp_path, monkeypatch):
    names = ["multiprocessing.py", "threading.py", "numpy.py"]
    write(tmp_path / "submission", dict.fromkeys(names, "raise SystemExit(9)"))
    monkeypatch.chdir(tmp_path / "submission")
    assert "Verified 1 exercise." in grader("verify", "--course", course)


def test_a_test_that_ends_its_process_is_an_error(course):
    write(course, {"solutions/center/test_hidden.py": "import os\nos._exit(0)"})
    assert "A process that ran the tests failed" in grader("verify", "--course", course, status=3)


def test_stale_edited_and_stray_files_are_reported(course):
    substitute(course / "solutions/center/hints.toml", "Start", "Begin")
    substitute(course / "exercises/center/center.py", "Leave", "Keep")
    answer = (course / "solutions/center/center.py").read_text()
    write(course, {"exercises/center/old.py": answer})
    printed = grader("verify", "--course", course, status=1)
    assert "is stale.\n    Also stale: center/hints.toml\n    Fix: Run `grader build`." in printed
    assert "center.py:23: This generated file was edited" in printed
    assert "old.py:28: Students would get a solution's code" in printed


def test_the_recording_on_disk_is_the_one_that_is_verified(course):
    folder, name = course / "exercises", "center/recorded.json"
    substitute(folder / name, '"centres_rows":', '"as_another_grader_named_it":')
    manifest = Manifest.of(folder)
    manifest.files[name] = digest((folder / name).read_bytes())
    manifest.save(folder)
    printed = grader("verify", "--course", course, status=1)
    assert "`centres_rows` is not named in `grader check`" in printed


def test_survivors_are_listed_unless_declared_equivalent(tmp_path):
    files = {
        "ID.py": f"{LESSON}def f(x):\n    if x > 99:\n        return 0\n    return x * 1",
        "equivalent.toml": '[f]\n"return x / 1" = "Also x."\n"return x * 2" = "Untrue."',
    }
    make_course(tmp_path, {"weak": files})
    grader("build", "--course", tmp_path)
    printed = grader("verify", "--mutants", "--course", tmp_path, status=1)
    survivors = [line.strip()[2:] for line in printed.splitlines() if line.startswith("    + ")]
    assert survivors == ["if x >= 99:", "if x > 100:", "if x > 98:", "return 1", "return -1"]
    assert "weak.py:3: The hidden tests let this change through" in printed
    assert "equivalent.toml:3: No surviving change of `f` reads `return x * 2`" in printed
