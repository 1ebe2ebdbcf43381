import json
import shutil

import nbformat
import pytest

from grader.authoring.edition import keeping_recordings
from grader.authoring.generated_files import Generated, Manifest, digest
from tests.authoring.commands import contents, grader, substitute, write

STUB, REFERENCE = "exercises/center/center.py", "solutions/center/center.py"


def build(course, *options, status=0):
    return grader("build", "--course", course, *options, status=status)


def test_only_the_allow_list_ships(course):
    private = ["conftest.py", "notes.md", "helper.py", "data/.DS_Store", "data/__pycache__/a.pyc"]
    public = ["public_plots.py", "data/deep/a.csv", "figures/plot.svg"]
    write(course / "solutions/center", dict.fromkeys(private + public, "# text"))
    substitute(course / REFERENCE, "Numpy's", "![A plot](figures/plot.svg) Numpy's")
    with (course / "solutions/course.toml").open("a") as config:
        config.write("extensions = { mquill = 2 }\n")
    build(course)
    always = ["center.py", "center.ipynb", "test_public.py", "hints.toml", "recorded.json"]
    assert set(contents(course / "exercises/center")) == {*always, *public}
    config = (course / "exercises/course.toml").read_text()
    assert "seed" not in config and "mquill" not in config

    notebook = nbformat.read(course / "exercises/center/center.ipynb", as_version=4)
    nbformat.validate(notebook)
    lesson, set_up, imports, function, check = (cell.source for cell in notebook.cells)
    assert lesson.startswith("# Centring a table\n") and "](data:image/svg+xml;base64," in lesson
    assert set_up.startswith("# rectify:") and check.startswith("# rectify:")
    assert imports == "import numpy as np" and function.endswith("raise NotImplementedError")


def test_seed_and_line_endings_change_nothing(course, monkeypatch):
    write(course, {"solutions/center/data/a.txt": "a\nb\n"})
    build(course)
    first = contents(course / "exercises")
    for name, content in contents(course).items():
        if name.startswith(("solutions", "exercises")):
            mark = b"\xef\xbb\xbf" * name.endswith((".py", ".toml"))
            (course / name).write_bytes(mark + content.replace(b"\n", b"\r\n"))
    monkeypatch.setenv("GRADER_SEED", "another seed")
    assert build(course).startswith("Wrote 0 files")
    shutil.rmtree(course / "exercises")
    build(course)
    assert contents(course / "exercises") == first | {"center/data/a.txt": b"a\r\nb\r\n"}


@pytest.mark.parametrize(
    ("value", "same_sources", "is_kept"),
    [(1 + 2e-16, False, True), (1.001, False, False), (1.001, True, True)],
    ids=["rounding", "another value", "another value from the same sources"],
)
def test_a_recording_from_another_machine_is_kept(course, value, same_sources, is_kept):
    folder, name = course / "exercises", "center/recorded.json"

    def recording(result):
        data = json.loads((folder / name).read_bytes())
        next(iter(data["streams"].values()))["shown"][0][1][0] = result
        return json.dumps(data).encode()

    sources = Manifest.of(folder).bases[name] if same_sources else "other sources"
    new = recording(value)
    if not same_sources:
        (folder / name).write_bytes(recording(1.0))
    [chosen] = keeping_recordings({name: Generated(new, sources_digest=sources)}, folder).values()
    assert chosen.content == ((folder / name).read_bytes() if is_kept else new)


def test_edits_are_kept_until_overwritten_with_a_backup(course):
    substitute(course / STUB, "raise NotImplementedError", "return my_work")
    assert "center.py: it was edited." in build(course)
    substitute(course / REFERENCE, "Centring a table", "A new title")
    assert "--overwrite" in build(course, status=2)
    assert "my_work" in (course / STUB).read_text()
    assert "A new title" in (course / "exercises/center/center.ipynb").read_text()
    build(course, "--overwrite")
    assert "A new title" in (course / STUB).read_text()
    assert "my_work" in (course / "exercises.backup/1/center/center.py").read_text()


def test_a_damaged_manifest_loses_nothing(course):
    substitute(course / STUB, "raise NotImplementedError", "return my_work")
    (course / "exercises/.generated.json").write_text("<<<<<<< HEAD")
    build(course, status=2)
    assert "my_work" in (course / STUB).read_text()


def test_a_manifest_cannot_remove_files_outside_its_folder(course):
    manifest = Manifest.of(course / "exercises")
    manifest.files |= {"../README.md": "", str(course / "requirements.txt"): ""}
    manifest.save(course / "exercises")
    build(course, "--overwrite")
    assert (course / "README.md").exists() and (course / "requirements.txt").exists()


def test_an_exercise_that_is_gone_leaves_only_the_students_work(course):
    grader("new", "spread", "--course", course)
    assert (course / STUB).exists()
    write(course, {"exercises/spread/spread.py": "work", "exercises/spread/mine.txt": "notes"})
    substitute(course / "solutions/course.toml", ', "spread"', "")
    build(course, status=2)
    assert contents(course / "exercises/spread") == {"spread.py": b"work", "mine.txt": b"notes"}


@pytest.mark.parametrize(
    ("file", "old", "new", "status", "words"),
    [
        ("course.toml", "libraries", "librarys", 2, ["course.toml:6", "`libraries`"]),
        ("center/center.py", "axis=0)", "axis=0", 2, ["center.py:28", "Correct the syntax"]),
        ("center/center.py", "Numpy's", "![](figures/no.png)", 2, ["center.py:14", "Add the"]),
        ("center/hints.toml", "center", "centre", 2, ["hints.toml:1", "`center`?"]),
        ("center/test_public.py", "student.center", "student.centre", 3, ["test_public.py:6"]),
    ],
    ids=["setting", "syntax", "picture", "hint", "test"],
)
def test_an_authors_slip_gets_its_place_and_fix(course, file, old, new, status, words):
    before = contents(course / "exercises")
    substitute(course / "solutions" / file, old, new)
    printed = build(course, status=status)
    assert all(word in printed for word in words), printed
    assert contents(course / "exercises") == before


def test_init_gives_each_course_its_own_seed_and_replaces_nothing(course, tmp_path):
    write(tmp_path, {"other/course/README.md": "mine"})
    grader("init", tmp_path / "other/course")
    ours, theirs = contents(course), contents(tmp_path / "other/course")
    assert {name for name in ours if ours[name] != theirs[name]} == {
        "README.md",
        "solutions/course.toml",
    }
    assert theirs["README.md"] == b"mine"
    assert "already exists" in grader("init", course, status=2)
    assert contents(course) == ours


def test_new_is_short_and_keeps_the_settings_comments(course):
    config = course / "solutions/course.toml"
    substitute(config, '["center"]\n#', '["center", "spread"]\n#')
    before = config.read_text()
    grader("new", "spread", "-a", "second", "--course", course)
    assert config.read_text() == before + '\n[assignments.second]\nexercises = ["spread"]\n'
    files = contents(course / "solutions/spread")
    files["spread.py"] = files["spread.py"].split(b'"""\n', 1)[1]
    assert sum(len(content.splitlines()) for content in files.values()) <= 25


@pytest.mark.parametrize("name", ["center", "Center", "../up", "2nd", "class", "random", "test_a"])
def test_new_refuses_a_bad_id(course, name):
    before = contents(course)
    grader("new", name, "--course", course, status=2)
    assert contents(course) == before


def recorded_inputs(course):
    return json.loads((course / "exercises/center/recorded.json").read_bytes())["streams"]


def test_a_recording_follows_a_generator_of_another_exercise(course):
    generator = "def tables(rng, size):\n    return {'table': rng.integers(0, 9, (size + 2, 3))}\n"
    public = "from ..other.public_draws import tables\ndef test_center(student):\n    student.center.agrees(on=tables)\n"
    grader("new", "other", "--course", course)
    write(
        course,
        {"solutions/other/public_draws.py": generator, "solutions/center/test_public.py": public},
    )
    build(course)
    before, sources = recorded_inputs(course), Manifest.of(course / "exercises").bases
    substitute(course / "solutions/other/public_draws.py", "0, 9", "100, 900")
    build(course)
    assert recorded_inputs(course) != before
    assert (
        Manifest.of(course / "exercises").bases["center/recorded.json"]
        != sources["center/recorded.json"]
    )


def test_another_graders_recording_is_stale_and_a_build_replaces_it(course, monkeypatch):
    fresh = recorded_inputs(course)
    name, manifest = "center/recorded.json", Manifest.of(course / "exercises")
    recording = json.loads((course / "exercises" / name).read_bytes())
    for stream in recording["streams"].values():
        stream["shown"].reverse()
    content = json.dumps(recording).encode()
    (course / "exercises" / name).write_bytes(content)
    manifest.files[name] = digest(content)
    manifest.save(course / "exercises")
    monkeypatch.setattr("grader.authoring.edition.grading_code", lambda: "another grader")
    assert "This generated file is stale" in grader("verify", "--course", course, status=1)
    build(course)
    assert recorded_inputs(course) == fresh
