import json
import zipfile

from tests.student.handouts import DOUBLE, HALVE, SQUARE, TOTAL, write


def test_the_zip_earns_the_marks_of_the_work(repository, handout, run, tmp_path, monkeypatch):
    work = {
        "scale/scale.py": "from tools.twice import double\n",
        "tools/twice.py": DOUBLE,
        "totals/Mein Lösung.py": TOTAL,
        "scale/essay.pdf": "words",
    }
    write(handout / "exercises", work)
    monkeypatch.chdir(handout / "exercises/scale")
    ran = run("submit")
    assert ran.status == 0
    assert "Missing: `halve` in scale/scale.py." in ran.text
    assert "Also packed: scale/essay.pdf." in ran.text
    marks = []
    for path in (handout / "exercises", handout / "submission.zip"):
        run("grade", path, "--course", repository / "solutions", "--out", tmp_path / "out")
        result = json.loads((tmp_path / "out/result.json").read_bytes())
        marks.append([exercise["tests"] for exercise in result["exercises"]])
        assert result["score"] == 2
    assert marks[0] == marks[1]


def test_unsaved_changes_are_named(handout, run):
    write(handout / "exercises", {"scale/scale.py": SQUARE + HALVE, "a.py": "", "b.py": ""})
    clean = "b0VIM 9.1".ljust(1024, "\0")
    dirty = f"{clean[:1007]}U{clean[1008:]}"
    drafts = {"scale/.scale.py.swp": dirty, ".a.py.swp": clean, "#b.py#": "x"}
    write(handout / "exercises", drafts)
    ran = run("submit")
    assert "Failing: `double` in scale/scale.py" in ran.text
    assert "Missing: all of totals." in ran.text
    assert ran.text.count("Unsaved:") == 2
    assert "it keeps .scale.py.swp" in ran.text
    assert "it keeps #b.py#" in ran.text
    assert ran.text.index("Unsaved:") < ran.text.index("Packed")


def test_nothing_is_overwritten_but_our_own_zip(handout, run):
    assert run("submit").status == 2
    assert not (handout / "submission.zip").exists()
    write(handout, {"exercises/scale/scale.py": DOUBLE, "submission.zip": "mine"})
    for out in ([], ["--out", "exercises/scale/scale.py"]):
        assert run("submit", *out).status == 2
    assert (handout / "submission.zip").read_text() == "mine"
    assert (handout / "exercises/scale/scale.py").read_text() == DOUBLE


def test_an_earlier_zip_among_the_work_does_not_stand_in_for_it(handout, run):
    target = handout / "exercises/hand in.zip"
    for text in (DOUBLE + HALVE, SQUARE + HALVE):
        write(handout, {"exercises/scale/scale.py": text})
        ran = run("submit", "--out", target)
    assert "Failing: `double`" in ran.text
    with zipfile.ZipFile(target) as packed:
        assert packed.read("scale/scale.py").decode() == SQUARE + HALVE
        assert not [name for name in packed.namelist() if ".zip" in name or "test_" in name]


def test_the_students_own_data_is_packed_and_the_handouts_is_not(
    repository, handout, run, tmp_path
):
    reads = "def total(extra):\n    return int(open('data/mine.txt').read()) + extra\n"
    write(handout / "exercises", {"totals/totals.py": reads, "totals/data/mine.txt": "7"})
    assert run("check", "-e", "totals", "--out", handout / "exercises/seen").status == 0
    assert "Also packed: totals/data/mine.txt." in run("submit").text
    with zipfile.ZipFile(handout / "submission.zip") as packed:
        data = [name for name in packed.namelist() if not name.endswith((".py", ".ipynb"))]
    assert data == ["totals/data/mine.txt"]
    run("grade", "submission.zip", "--course", repository / "solutions", "--out", tmp_path / "out")
    assert json.loads((tmp_path / "out/result.json").read_bytes())["score"] == 1


def test_a_handouts_data_over_the_limit_is_not_the_students_concern(handout, run, monkeypatch):
    monkeypatch.setattr("grader.limits.DATA_BYTES", 2)
    write(handout / "exercises", {"totals/totals.py": TOTAL})
    ran = run("check", "-e", "totals")
    assert ran.status == 0
    assert "cannot open" not in ran.text


def test_a_notebook_is_packed_without_its_copy_of_the_checker(handout, run):
    write(handout / "exercises", {"scale/scale.py": DOUBLE})
    assert run("submit").status == 0
    saved = json.loads((handout / "exercises/scale/scale.ipynb").read_bytes())
    with zipfile.ZipFile(handout / "submission.zip") as archive:
        packed = json.loads(archive.read("scale/scale.ipynb"))
    pairs = zip(saved["cells"], packed["cells"], strict=True)
    [set_up] = [new for old, new in pairs if old != new]
    assert set_up["id"] == "set-up" and max(map(len, set_up["source"])) < 200
