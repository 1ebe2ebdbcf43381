import csv
import io
import zipfile
from datetime import datetime

import openpyxl
import pytest

from grader.course.config import Assignment
from grader.errors import UsageError
from grader.grades.final_grades import FinalGrades, RawScore
from grader.lms.download import read_class
from tests.lms.samples import DOWNLOADS, GRADEBOOKS, HALF, RIGHT, rows_of, save

ONLY_A_SCORE = " Only a score in the overrides file gives them a grade."
LATE = {
    "deadline": datetime(2026, 3, 3, 23, 59),
    "timezone": "America/New_York",
    "late_penalty": 10,
}
RAW_SCORES = {
    RIGHT: RawScore(4, 4),
    HALF: RawScore(2, 4),
    "fault": RawScore(None, 4),
    "junk": RawScore(0, 4, True),
}


@pytest.fixture
def run(tmp_path):
    """The upload's rows and the attention list. No code is run: RAW_SCORES has the scores."""

    def run(files, book, overrides=None, encoding=None, **policy):
        book = GRADEBOOKS.get(book, book)
        save(tmp_path, {"book": book, "report.html": "<p>Report</p>"})
        if overrides:
            save(tmp_path, {"overrides.csv": overrides})
        files = DOWNLOADS[files] if isinstance(files, str) else files
        with read_class(save(tmp_path / "class.zip", files)) as download:
            raw_scores = {
                entry.student: RAW_SCORES[max(entry.read().files.values()).decode()]
                for entry in download.entries
            }
        assignment = Assignment(exercises=["signs"], **policy)
        grades = FinalGrades(
            download, assignment, "lab1", tmp_path / "overrides.csv", tmp_path / "book", encoding
        )
        written = grades.export(raw_scores, tmp_path, lambda _: tmp_path / "report.html")
        return rows_of(written[0]), "\n".join(item.text for item in grades.attention(raw_scores))

    return run


def scores(rows, key, grade=-1):
    return {row[key]: row[grade] for row in rows[1:] if row[key] and row[grade]}


def test_canvas(run):
    rows, attention = run("canvas", "canvas", **LATE)
    assert rows == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Lab 1 (5567)"],
        ["    Points Possible", "", "", "", "", "10"],
        ["de la Peña, José", "4413", "0043", "j_pena", "A", "4"],
        ["Quill, Mara", "4412", "0042", "mquill", "B", "10"],
    ]
    assert attention == "No submission from Ng, Wen (4414)." + ONLY_A_SCORE


@pytest.mark.parametrize("book", ["moodle", "moodle-german"])
def test_moodle(run, book, tmp_path):
    overrides = "student,comment,adjustment\nmquill,=1<2,3\n"
    rows, attention = run("moodle", book, overrides, **LATE)
    assert [(row[4], *row[-2:]) for row in rows[1:]] == [
        ("4", "-", "Seen in class"),
        ("", "-", ""),
        ("10", "-", "<p>=1&lt;2</p>"),
    ]
    assert rows[0][4] in ("Grade", "Bewertung")
    assert "13 is over the maximum" in attention
    with zipfile.ZipFile(tmp_path / "upload/moodle-feedback.zip") as feedback:
        assert (
            feedback.read("Mara Quill_731_assignsubmission_file/feedback.html") == b"<p>Report</p>"
        )
        assert len(feedback.namelist()) == 2


@pytest.mark.parametrize(
    ("header", "participant"),
    [
        (
            "Identifiant,Nom complet,Adresse de courriel,Statut,Note,Note maximale,Modifiable,"
            "Dernière modification (travail remis),Dernière modification (note),Commentaires",
            "Participant ",
        ),
        (
            "識別,氏名,連絡先,状態,評点,最大評点,変更可,最終更新 (提出),最終更新 (評定),コメント",
            "参加者",
        ),
        (
            "Ид,ФИО,Адрес,Статус,Оценка,Максимум,Изменяемо,Дата (ответ),Дата (оценка),Отзыв",
            "Участник",
        ),
    ],
    ids=["french", "japanese", "russian"],
)
def test_moodle_in_any_language_even_with_equal_grades(run, header, participant):
    body = GRADEBOOKS["moodle"].split("\n", 1)[1].replace(",,10.00", ",7.00,10.00")
    rows, _ = run("moodle", f"{header}\n{body.replace('Participant ', participant)}")
    assert [(row[4], row[5]) for row in rows[1:]] == [
        ("5", "10.00"),
        ("", "10.00"),
        ("10", "10.00"),
    ]


def test_moodle_blind_marking(run):
    book = (
        "Identifier,Status,Grade,Maximum Grade,Last modified (grade)\nParticipant 7,Done,,8.00,-\n"
    )
    rows, _ = run({"Participant_7_assignsubmission_file/a.py": HALF}, book)
    assert rows[1] == ["Participant 7", "Done", "4", "8.00", "-"]


def test_a_moodle_teams_number_is_not_a_participants(run):
    files = {"Owls_733_assignsubmission_file/a.py": RIGHT}
    rows, attention = run(files, "moodle")
    assert scores(rows, 0, 4) == {}
    assert "no row fits" in attention
    book = GRADEBOOKS["moodle"].replace("Status", "Group").replace("Submitted for grading", "Owls")
    assert scores(run(files, book)[0], 1, 4) == {"José de la Peña": "10", "Mara Quill": "10"}


def test_blackboard_from_its_utf16_xls(run, tmp_path):
    book = GRADEBOOKS["blackboard"].replace('","', '"\t"').encode("utf-16")
    rows, _ = run("blackboard", book, **LATE)
    assert rows[0][-1] == "Lab 1 [Total Pts: 10 Score] |5567"
    assert scores(rows, 2) == {"j_pena": "4", "mquill": "10"}
    assert '"0042","10"' in (tmp_path / "upload/blackboard.csv").read_text(encoding="utf-8")


def test_brightspace(run):
    rows, attention = run("brightspace", "brightspace", **LATE)
    assert rows == [
        ["OrgDefinedId", "Username", "Lab 1 Points Grade", "End-of-Line Indicator"],
        ["#0043", "#j_pena", "4", "#"],
        ["#0042", "#mquill", "10", "#"],
    ]
    assert "Matched by name" in attention


@pytest.mark.parametrize("book", ["canvas", "blackboard", "brightspace", "roster"])
@pytest.mark.parametrize("download", ["canvas", "moodle", "blackboard", "gradescope", "folder"])
def test_any_download_meets_any_gradebook(run, download, book):
    rows, attention = run(download, book, total=10)
    assert [next(cell for cell in row if cell in ("5", "10")) for row in rows[-2:]] == ["5", "10"]
    assert "0042" in "".join(rows[-1])
    assert attention.count("No submission") == 1


def test_namesakes_are_not_guessed_until_the_instructor_says(run):
    book = GRADEBOOKS["brightspace"] + "#0045,#mquill2,Quill,Mara,,,#\n"
    rows, attention = run("brightspace", book)
    assert scores(rows, 0, 2) == {"#0043": "5"}
    assert "could be any of Mara Quill (0042), Mara Quill (0045)" in attention
    rows, _ = run("brightspace", book, "student,gradebook_id\nMara Quill_5120,45\n")
    assert scores(rows, 0, 2) == {"#0043": "5", "#0045": "10"}
    prefixed = {"1-2 - mquill2 Mara Quill - Mar 3, 2026 105 PM/a.py": HALF}
    assert scores(run(prefixed, book)[0], 0, 2) == {"#0045": "5"}


def test_an_unknown_id_is_not_given_to_a_namesake(run):
    rows, attention = run({"quillmara_9999_1_a.py": RIGHT}, "canvas")
    assert scores(rows, 1) == {}
    assert "no row fits" in attention


def test_two_submissions_for_one_row(run):
    files = {"mquill.py": RIGHT, "0042.py": HALF}
    rows, attention = run(files, "canvas")
    assert scores(rows, 1) == {}
    assert "several submissions" in attention
    assert scores(run(files, "canvas", "student,gradebook_id\n0042,4412")[0], 1) == {"4412": "5"}


def test_clones_named_after_the_assignment(run):
    files = {f"lab-1-{user}/a.py": HALF for user in ("mquill", "wng", "j_pena")}
    assert scores(run(files, "canvas")[0], 1) == {"4412": "5", "4413": "5", "4414": "5"}


def test_faults_and_unreadable_work_are_no_zeros(run):
    files = {"mquill.py": "fault", "j_pena.py": "junk"}
    rows, attention = run(files, "canvas", "student,adjustment\nmquill,1\n")
    assert scores(rows, 1) == {}
    assert "the grader failed" in attention
    rows, _ = run(files, "canvas", "student,score\nmquill,7\nj_pena,0\nwng,EX\n")
    assert scores(rows, 1) == {"4412": "7", "4413": "0", "4414": "EX"}


def test_a_grade_waits_for_its_hand_graded_part(run):
    rows, attention = run("canvas", "canvas", "student;Essay\n4412;1,5\n", manual={"essay": 2})
    assert scores(rows, 1) == {"4412": "9.5"}
    assert "points for essay: delapeñajosé_4413" in attention


def test_extensions_by_any_id(run):
    rows, attention = run("blackboard", "canvas", **LATE, extensions={"0043": 1, "nobody": 2})
    assert scores(rows, 1)["4413"] == "5"
    assert "nobody is no student here" in attention
    overrides = "student,extension\nJosé de la Peña,2026-03-04 00:10\n"
    rows, _ = run("blackboard", "canvas", overrides, **LATE, extensions={"0043": 1})
    assert scores(rows, 1)["4413"] == "4"


def test_lateness_that_cannot_be_known_is_reported(run):
    rows, attention = run("canvas", "canvas", **LATE, extensions={"j_pena": 1})
    assert scores(rows, 1)["4413"] == "5"
    assert "set days_late" in attention
    assert "no late penalty was applied to j_pena, mquill" in run("folder", "canvas", **LATE)[1]
    assert scores(run("canvas", "canvas", "student,days_late\n4413,3", **LATE)[0], 1)["4413"] == "2"


@pytest.mark.parametrize(
    ("book", "overrides", "policy", "message"),
    [
        ("canvas", "", {"column": "Lab 2"}, r"one of: 'Lab 0 \(5566\)', 'Lab 1 \(5567\)'"),
        (GRADEBOOKS["canvas"].replace("Lab 1", "Lab 1.1"), "", {"column": "Lab 11"}, "which is"),
        ("Student,ID,Section,Quiz (1)\nA,4412,B,7\n", "", {}, "which is the column"),
        ("Student,ID,Section\nA,4412,B\n", "", {"column": "Final Grade"}, "Canvas ignores"),
        ("canvas", "", {"total": 20}, "out of 10, but course.toml has total = 20"),
        ("Colour,Size\nred,4\n", "", {}, "no column that identifies students"),
        (b"\xd0\xcf\x11\xe0\0\0\0", "", {}, "Save it as"),
        (b"PK\x03\x04", "", {}, "cannot be read as an xlsx"),
        ("canvas", "student,scroe\nwng,3\n", {}, "unknown column 'scroe'. Use score"),
        ("canvas", "student,bonus\nwng,3\n", {}, "unknown column 'bonus'"),
        ("canvas", "student,score\nwng,8,5\n", {}, "row 2: '5' is in a column with no heading"),
        ("canvas", "student,score\nwng,80%\n", {}, "row 2: score '80%' is not a plain number"),
        ("canvas", "student,score\nwng,1\n0044,2\n", {}, "row 3 and .*row 2 are both for Ng"),
        ("canvas", "student,extension\nwng,03/04/2026\n", {}, "the day or the month first"),
        ("canvas", 'student,comment\nwng,"Good\nmquill,Fine\n', {}, "row 2: check the quotes"),
        ("canvas", "student,essay\nwng,3\n", {"manual": {"essay": 2}}, "over the maximum of 2"),
    ],
    ids=[
        *["unknown column", "similar column", "filled column", "reserved column", "other total"],
        *["no ids", "binary xls", "broken xlsx", "misspelt heading", "unknown numbers"],
        *["decimal comma", "percent", "two rows", "ambiguous date", "open quote", "over maximum"],
    ],
)
def test_doubtful_input_is_refused_with_its_cause(run, book, overrides, policy, message):
    with pytest.raises(UsageError, match=message):
        run("canvas", book, overrides, **policy)


def test_too_many_cells_are_refused_but_empty_rows_at_the_end_are_none(run):
    book = "Username,Name\nmquill,Mara Quill\n"
    with pytest.raises(UsageError, match="over 5,000,000 cells"):
        run("folder", book + "a,b\n" * 2_500_000)
    assert run("folder", book + ",,,,,\n" * 1_000_000) == run("folder", book)


def resaved(text, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(csv.reader(io.StringIO(text)))
    return stream.getvalue()


def as_workbook(text):
    book = openpyxl.Workbook()
    book.active.append(["Exported on Monday"])
    sheet = book.create_sheet()
    for row, cells in enumerate(csv.reader(io.StringIO(text)), 3):
        for column, value in enumerate(cells, 2):
            cell = sheet.cell(row, column, int(value) if value.isdigit() else value)
            cell.number_format = "0000" if value.startswith("00") else "General"
    book.save(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize("book", ["canvas", "blackboard", "brightspace", "roster"])
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: resaved(text, delimiter=";").encode("cp1252"),
        lambda text: resaved(text, quoting=csv.QUOTE_ALL, lineterminator="\r").encode("utf-8-sig"),
        lambda text: "Grades, spring\n\n" + text + ",,,\n\n",
        lambda text: text.replace(",4412,", ",4412.0,"),
        as_workbook,
    ],
    ids=["semicolons", "all quoted", "title row", "float ids", "xlsx"],
)
def test_gradebooks_as_really_saved(run, book, resave):
    assert run("folder", resave(GRADEBOOKS[book]), encoding="cp1252") == run("folder", book)


def test_the_overrides_file_is_started_once_and_survives_a_spreadsheet(run, tmp_path):
    files = {"0042.py": RIGHT, "=cmd.py": HALF}
    run(files, "roster")
    assert [row[0] for row in rows_of(tmp_path / "overrides.csv")] == ["student", "0042", "'=cmd"]
    edited = "Student;Score;Comment\r\n42;3,5;=HYPERLINK(1)\r\n'=cmd;1;\r\n"
    rows, attention = run(files, "roster", edited)
    assert rows[1][-2:] == ["3.5", "'=HYPERLINK(1)"]
    assert "not applied" not in attention
    assert (tmp_path / "overrides.csv").read_bytes() == edited.encode()


def test_what_was_assumed_is_listed(run):
    rows, attention = run("folder", "roster", "student,Remarks\nmquill,Spoke to her\n")
    assert scores(rows, 2) == {"0042": "4", "0043": "2"}
    assert "'Remarks' was not read" in attention
    assert "the upload is out of 4" in attention


def with_status(book, status):
    """José handed in at 00:15 on 4 March, and has 5 of 10 before any penalty."""
    usual = "Submitted for grading" if book == "moodle" else "Abgegeben"
    return GRADEBOOKS[book].replace(usual, status, 1)


@pytest.mark.parametrize(
    ("book", "extension", "grade"),
    [
        ("moodle", "16 mins late - Extension granted until: Thursday, 5 March 2026, 1:00 PM", "5"),
        ("moodle", "Extension granted until: Thursday, March 5, 2026, 1:00 PM - ", "5"),
        ("moodle", "Extension granted until: Wednesday, 4 March 2026, 12:05 AM", "4"),
        ("moodle", "Extension granted until: Sunday, 1 February 2026, 1:00 PM", "4"),
        ("moodle", "次の日時まで延長が許可されました: 2026年 03月 5日(木曜日) 13:00", "5"),
        ("moodle", "Prolongation accordée jusqu'au jeudi 5 mars 2026, 13:00", "5"),
        ("moodle-german", "Abgabeende verlängert bis: Donnerstag, 5. März 2026, 13:00", "5"),
    ],
    ids=["kept", "month first", "missed", "too early", "japanese", "no colon", "german"],
)
def test_moodle_extensions(run, book, extension, grade):
    usual = "Submitted for grading" if book == "moodle" else "Abgegeben"
    rows, attention = run("moodle", with_status(book, f"{usual} - {extension}"), **LATE)
    assert rows[1][4] == grade
    assert attention == "No submission from Wen Ng (733)." + ONLY_A_SCORE


def test_a_moodle_extension_survives_a_spreadsheet(run):
    book = with_status("moodle", "Submitted for grading – Extension granted until: 5 March 2026")
    stream = io.StringIO()
    csv.writer(stream).writerows(
        row[:3] + row[4:] + row[3:4] for row in csv.reader(io.StringIO(book))
    )
    assert run("moodle", stream.getvalue(), **LATE)[0][1][3] == "5"


@pytest.mark.parametrize(
    ("status", "grade", "remark"),
    [
        ("Draft (not submitted)", "4", "“Draft (not submitted)”, and the work was graded"),
        ("草稿（尚未繳交）", "4", "“草稿（尚未繳交）”"),
        ("Черновик", "4", "“Черновик”"),
        ("Submitted for grading - Until: 14 Esfand 1404", "5", "extension in the worksheet cannot"),
    ],
    ids=["draft", "translated draft", "unknown state", "unreadable extension"],
)
def test_an_unusual_moodle_status_is_named(run, status, grade, remark):
    rows, attention = run("moodle", with_status("moodle", status), **LATE)
    assert rows[1][4] == grade
    assert remark in attention


def test_a_moodle_teams_report_goes_under_its_group_id(run, tmp_path):
    book = GRADEBOOKS["moodle"].replace("Status", "Group").replace("Submitted for grading", "Owls")
    files = {"Owls_7_assignsubmission_file/a.py": RIGHT, "Rest__assignsubmission_file/a.py": HALF}
    _, attention = run(files, book.replace("No submission", "Rest"))
    with zipfile.ZipFile(tmp_path / "upload/moodle-feedback.zip") as feedback:
        assert feedback.namelist() == ["Owls_7_assignsubmission_file/feedback.html"]
    assert "for lack of a group id" in attention


@pytest.mark.parametrize("heading", ["Skala", "Asteikko"])
def test_a_translated_scale_is_refused(run, heading):
    book = GRADEBOOKS["moodle-german"].replace("Bestwertung", heading)
    book = book.replace(";;10,00", ';3;"1\n2\n3"', 1).replace("10,00", '"1\n2\n3"')
    with pytest.raises(UsageError, match="by a scale"):
        run("moodle", book)


def test_a_very_long_cell_is_kept(run):
    rows, _ = run("moodle", GRADEBOOKS["moodle"].replace("Seen in class", "word " * 40_000 + "end"))
    assert len(rows[1][-1]) == 200_003


@pytest.mark.parametrize("title", ["Matrices", "Email classifier", "Login form", "GitHub basics"])
@pytest.mark.parametrize("book", ["canvas", "blackboard", "roster"])
def test_an_assignment_is_no_id_column_whatever_its_title(run, book, title):
    rows, _ = run("folder", GRADEBOOKS[book].replace("Lab 1", title), column=title, total=10)
    assert sum(title in heading for heading in rows[0]) == 1
    assert rows[1:] == run("folder", book, total=10)[0][1:]


def test_other_columns_of_a_roster_count_as_ids_by_their_cells(run):
    book = "Name,Campus login,Matrices\nMara Quill,mquill,4\nJosé,j_pena,7.5\n"
    assert run("folder", book)[0][0] == ["Name", "Campus login", "lab1"]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Łukasz Wójcik", "cp1250"),
        ("José de la Peña", "cp1252"),
        ("Иван Петров", "cp1251"),
        ("Ayşe Yılmaz", "cp1254"),
        ("山田 太郎", "cp932"),
    ],
    ids=["polish", "spanish", "russian", "turkish", "japanese"],
)
def test_a_code_page_is_guessed_and_named_or_else_given(run, name, encoding):
    book = f"Username,Name\nmquill,{name}\n".encode(encoding)
    rows, attention = run("folder", book)
    assert rows[1][1] == name
    assert "is not Unicode, and was read as" in attention
    # The overrides file that a run starts is UTF-8, whatever the gradebook is.
    rows, attention = run("folder", book, f"student,comment\nmquill,{name}\n", encoding)
    assert rows[1][1] == rows[1][-1] == name
    assert "Unicode" not in attention


def test_an_extension_before_the_deadline_costs_nothing(run):
    rows, attention = run("blackboard", "canvas", "student,extension\nmquill,2025-03-05", **LATE)
    assert scores(rows, 1)["4412"] == "10"
    assert "ends before the deadline" in attention


def workbook_with_two_sheets():
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Section B")):
        sheet.append(["student", "score"])
        sheet.append(["mquill", 3])
    book.save(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    ("overrides", "remark"),
    [
        ("student,score,adjustment\nmquill,3,1", "adjustment has no effect beside its score"),
        ("student,extension,days_late\nmquill,3,0", "extension has no effect beside its days_late"),
        ("student,days_late\nmquill,3", "days_late has no effect. Set `late_penalty`"),
        ("student,extension\nmquill,3", "extension has no effect. Set `late_penalty`"),
        ("student,gradebook_id\n0042,4414", "gradebook_id has no effect"),
        ("student,adjustment\nwng,1", "Only a score in the overrides file"),
        ("mquill,3\nstudent,score\nwng,1", "row 1 was not read"),
        (workbook_with_two_sheets(), "the sheet 'Section B' was not read"),
    ],
    ids=["score", "days", "no penalty", "extension", "pin", "absent", "above header", "sheet"],
)
def test_an_override_without_effect_is_named(run, overrides, remark):
    assert remark in run("folder", "canvas", overrides)[1]


@pytest.mark.parametrize(
    ("book", "yes", "no"),
    [("moodle", "Yes", "No"), ("moodle-german", "Ja", "Nein")],
    ids=["english", "german"],
)
def test_locked_rows_are_left(run, book, yes, no):
    rows, attention = run("moodle", GRADEBOOKS[book].replace(yes, no))
    assert {row[4] for row in rows[1:]} == {""}
    assert "The grade is locked" in attention
