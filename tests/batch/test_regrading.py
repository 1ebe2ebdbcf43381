import shutil
from functools import partial

import nbformat
import pytest

from grader.batch.output import OutputFolder
from grader.batch.regrade import input_hashes
from grader.course.course import load_course
from grader.lms.download import read_class
from grader.report import html
from tests.batch.school import SEED, School

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    school = School(tmp_path_factory.mktemp("first"))
    school.submit("ada")
    school.submit("bo", double="x * x")
    school.submit("cy", negate="-abs(x)")
    school.write("class/di/essay.docx", "not code")
    school.log = school.run()
    return school


@pytest.fixture
def school(first_run, tmp_path):
    """A copy of the graded class, whose tests still signal in the first run's folder."""
    school = School(tmp_path)
    shutil.copytree(first_run.folder, tmp_path, dirs_exist_ok=True)
    school.signals = first_run.signals
    school.judge_started()
    return school


def test_first_run_grades_everyone(first_run):
    assert first_run.grades() == {
        "ada": {"score": "5", "max_score": "5", "double": "3", "negate": "2"},
        "bo": {"score": "2", "max_score": "5", "double": "0", "negate": "2"},
        "cy": {"score": "5", "max_score": "5", "double": "3", "negate": "2"},
        "di": {"score": "0", "max_score": "5", "double": "0", "negate": "0"},
    }
    assert "di: The submission holds no .py or .ipynb file" in first_run.log
    assert set(first_run.files("students/bo")) == {"report.html", "result.json"}


def test_only_staff_see_hidden_inputs_and_nobody_the_seed(first_run):
    assert b"1975308" in first_run.files()["staff/students/bo.html"]
    assert not any(b"1975308" in data for data in first_run.files("students").values())
    assert not any(SEED.encode() in data for data in first_run.files().values())


def test_unchanged_class_starts_no_judge(school, first_run):
    assert "0 graded, 4 unchanged" in school.run()
    assert not school.judge_started()
    assert school.files("students") == first_run.files("students")
    assert school.files()["index.html"] == first_run.files()["index.html"]


def test_dry_run_previews_what_a_resubmission_then_changes(school):
    school.submit("bo")
    before = school.files()
    preview = school.run("--dry-run")
    assert school.files() == before
    for log in (preview, school.run()):
        assert "1 graded, 3 unchanged" in log
        assert "bo gained 3, from 2 to 5" in log
        assert "+2 double: Doubles any number" in log
    assert school.scores()["bo"] == "5"
    assert b"bo,double,Doubles any number,0,2" in school.files()["staff/changes.csv"]


def test_changed_exercise_gives_the_results_of_a_fresh_run(school):
    school.test_negate("positive", -5)
    log = school.run()
    assert "4 because exercise negate changed" in log
    assert "double" not in log
    assert "cy lost 2, from 5 to 3" in log
    merged = school.files("students")
    school.out = school.folder / "fresh"
    school.run()
    assert school.files("students") == merged


def test_override_renders_again_without_grading(school):
    school.write("out/overrides.csv", "student,score,comment\nbo,4,Well argued\n")
    log = school.run()
    assert not school.judge_started()
    assert "bo gained 2, from 2 to 4" in log
    assert school.grades()["bo"].items() >= {"score": "2", "final_score": "4"}.items()
    assert b"Well argued" in school.files()["students/bo/report.html"]


def test_overrides_do_not_pass_to_another_assignment(school):
    school.configure('[assignments.lab2]\nexercises = ["negate"]')
    school.write("out/overrides.csv", "student,score\nbo,1\n")
    before = school.files()
    assert "Choose another --out" in school.run("-a", "lab2", status=2)
    assert school.files() == before


def test_damaged_files_are_made_again(school, first_run):
    school.write("out/students/ada/report.html", "")
    (school.out / "students/bo/result.json").unlink()
    school.write("out/staff/records/cy.json", '{"submis')
    assert "1 graded, 1 unchanged, 2 with only a new report" in school.run()
    assert school.files("students") == first_run.files("students")


def test_absent_student_is_set_aside_and_can_return(school):
    (school.students / "bo").rename(school.folder / "bo")
    assert "bo: No longer in the input" in school.run()
    assert set(school.scores()) == {"ada", "cy", "di"}
    assert not (school.out / "students/bo").exists()
    assert (school.out / "staff/former/bo/result.json").exists()
    (school.folder / "bo").rename(school.students / "bo")
    school.run()
    assert school.result("bo")["score"] == 2
    assert not school.judge_started()


def test_output_inside_the_class_is_no_student(school):
    school.out = school.out.rename(school.students / "results")
    assert "4 students: 0 graded, 4 unchanged" in school.run()


def test_grader_error_is_blank_and_never_stored(school):
    school.write("solutions/negate/negate.py", '"""Negating"""\ndef negate(x):\n    return x\n')
    assert "Grader error in `negate`" in school.run(status=3)
    assert school.grades()["ada"] == {"score": "", "max_score": "5", "double": "3", "negate": ""}
    assert "because exercise negate had a grader error" in school.run(status=3)


def test_work_that_holds_no_exercise_needs_attention(school):
    school.write("class/ed/other_course.py", "def triple(x):\n    return 3 * x\n")
    assert "ed: Nothing was attempted" in school.run()
    assert b"Nothing was attempted" in school.files()["index.html"]


def test_annotated_notebook_comes_and_goes_with_its_option(school):
    cell = nbformat.v4.new_code_cell("def double(x):\n    return x * x")
    school.write("class/ed.ipynb", nbformat.writes(nbformat.v4.new_notebook(cells=[cell])))
    school.run("--annotate", "--jobs", "1")
    assert b"You squared the number" in school.files("students/ed")["double.annotated.html"]
    school.run()
    assert set(school.files("students/ed")) == {"report.html", "result.json"}


def test_grades_that_no_batch_wrote_are_not_overwritten(tmp_path):
    school = School(tmp_path)
    school.submit("ada")
    school.write("out/grades.csv", "the registrar's")
    assert "would be overwritten" in school.run(status=2)
    assert school.files() == {"grades.csv": b"the registrar's"}


def changed_by(school, edit):
    def hashes():
        course = load_course(school.course)
        found = input_hashes(course, course.select(), sandbox=True, outside=[])
        return found.shared | found.exercises

    before = hashes()
    edit()
    return {name for name, digest in hashes().items() if digest != before[name]}


def test_each_cause_of_regrading_is_told_apart(tmp_path, monkeypatch):
    school = School(tmp_path)

    def writing(name, text="changed = 1"):
        return changed_by(school, lambda: school.write(name, text))

    assert changed_by(school, lambda: monkeypatch.setenv("GRADER_SEED", "x")) == {"the seed"}
    assert changed_by(school, lambda: school.configure("[limits]\nseconds = 2")) == {"the limits"}
    assert writing("solutions/double/data/table.csv") == {"double"}
    assert writing("solutions/public_helpers.py") == {"double", "negate"}
    assert writing("solutions/notes.md") == set()
    assert writing("solutions/double/__pycache__/double.pyc") == set()
    writing("solutions/negate/test_public.py", "from ..double.test_public import numbers")
    assert writing("solutions/double/test_public.py") == {"double", "negate"}
    writing("solutions/double/test_public.py", "open(Path(__file__).parents[1] / 'notes.md')")
    assert writing("solutions/notes.md", "more") == {"double", "negate"}
    writing("solutions/public_helpers.py", "from .shapes.round import circle")
    assert writing("solutions/shapes/round.py") == {"double", "negate"}
    monkeypatch.syspath_prepend(tmp_path)
    assert writing("scipy-99.dist-info/METADATA") == {"Python or a library"}


REACHES = {
    "computed name": "open(Path(__file__).parent.parent / f'table{1}.csv')",
    "pattern": "Path(__file__).parents[1].glob('*.csv')",
    "import by name": "importlib.import_module('..' + name, __package__)",
    "pytest's root": "request.config.rootpath.iterdir()",
    "working folder": "open('solutions/double/data/' + name)",
}


@pytest.mark.parametrize("code", REACHES.values(), ids=REACHES)
def test_code_that_looks_around_depends_on_the_whole_course(tmp_path, code):
    school = School(tmp_path)
    school.write("solutions/negate/test_public.py", code)
    assert changed_by(school, lambda: school.write("solutions/table1.csv", "1")) == {"negate"}
    assert "negate" in changed_by(school, lambda: school.write("solutions/double/data/.a", "1"))


def test_files_and_libraries_outside_the_course_count(tmp_path, monkeypatch):
    school = School(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "shared")
    code = 'import draws\nopen(Path(__file__).parents[2] / "tables" / "big.csv")'
    school.write("solutions/negate/test_public.py", code)
    for name in ("shared/draws.py", "tables/big.csv"):
        school.write(name, "1")
        assert changed_by(school, partial(school.write, name, "2")) == {"negate"}


def test_a_changed_data_file_gives_the_results_of_a_fresh_run(school):
    school.submit("ed", double="int(open('factor.txt').read()) * x")
    school.write("class/ed/factor.txt", "3")
    school.run()
    school.write("class/ed/factor.txt", "2")
    assert "ed gained 3" in school.run()
    stored = school.files("students"), school.grades()
    school.out = school.folder / "fresh"
    school.run()
    assert (school.files("students"), school.grades()) == stored


def test_pages_are_the_same_without_remembered_sections(first_run, monkeypatch):
    folder = OutputFolder(first_run.out)
    grades = [folder.load(student)[1] for student in first_run.grades()]

    def pages():
        return [(html.render_report(one.result), html.render_staff(one)) for one in grades]

    hits = html._render_section.cache_info().hits
    remembered = pages()
    assert html._render_section.cache_info().hits > hits
    macros = html.environment().get_template("result.html").module
    monkeypatch.setattr(html, "_section", partial(macros.exercise, anchored=True))
    assert pages() == remembered


@pytest.mark.parametrize(
    "download",
    [
        {"ada_4412_9001_double-1.py": "", "ada_4412_9002_part-1.csv": "1"},
        {
            "Lab_ada_attempt_2026-03-03-21-05-09_double.py": "",
            "Lab_ada_attempt_2026-03-03-21-05-09_part2d1.csv": "1",
            "Lab_ada_attempt_2026-03-03-21-05-09.txt": "Name: Ada (ada)\n\nFiles:\n"
            "\tOriginal filename: part-1.csv\n"
            "\tFilename: Lab_ada_attempt_2026-03-03-21-05-09_part2d1.csv\n",
        },
    ],
    ids=["canvas", "blackboard"],
)
def test_a_renamed_attachment_keeps_the_name_that_the_code_opens(tmp_path, download):
    for name, text in download.items():
        (tmp_path / name).write_text(text)
    with read_class(tmp_path) as found:
        [submission] = [entry.read() for entry in found.entries]
    assert list(submission.files) == ["double.py"]
    assert submission.data["part-1.csv"] == b"1"
