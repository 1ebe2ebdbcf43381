"""One invented class as each LMS hands it out. Mara is right, José is half right, Ng is absent."""

import csv
import io

from tests.archives import zipped

RIGHT = "def double(x):\n    return 2 * x\n\n\ndef negate(x):\n    return -x\n"
HALF = "def double(x):\n    return 2 * x\n\n\ndef negate(x):\n    return x\n"
OLD = "def double(x):\n    return 0\n"


def receipt(name, user):
    return f"Name: {name} ({user})\r\nAssignment: Lab_1\r\nComments:\r\nThanks (really)\r\n"


def moodle(pattern):
    return {
        pattern.format("Mara Quill_731", "file", "signs.py"): RIGHT,
        pattern.format("José de la Peña_732", "file", "signs.py"): HALF,
        pattern.format("José de la Peña_732", "onlinetext", "onlinetext.html"): "<p>Sorry</p>",
    }


def brightspace(joint):
    return {
        "index.html": "<html></html>",
        f"5120-8841 - Mara Quill - Mar 3, 2026 1105 AM{joint}old.py": OLD,
        f"5120-8841 - Mara Quill - Mar 3, 2026 105 PM{joint}signs.py": RIGHT,
        f"5121-8841 - José de la Peña - Mar 4, 2026 1215 AM{joint}signs.py": HALF,
    }


METADATA = """\
---
submission_901:
  :submitters:
  - :name: Mara Quill
    :sid: 0042
    :email: mquill@example.edu
  :created_at: 2026-03-03 21:05:09.000000000 Z
  :results:
    tests:
    - name: 'a: b'

      score: 1
  :score: 8.0
submission_902:
  :submitters:
  - :name: José de la Peña
    :sid:
    :email: j_pena@example.edu
  :created_at: 2026-03-04 00:15:00.000000000 -05:00
  :history:
  - :created_at: 2026-03-01 00:15:00.000000000 -05:00
"""

DOWNLOADS = {
    "canvas": {
        "quillmara_4412_90030_._signs.py": "\0\5",
        "quillmara_4412_90031_signs-1.py": RIGHT,
        "delapeñajosé_LATE_4413_90032_signs.py": HALF,
    },
    "moodle": moodle("{}_assignsubmission_{}/{}"),
    "moodle-old": moodle("{}_assignsubmission_{}_/{}"),
    "moodle-flat": moodle("{}_assignsubmission_{}_{}"),
    "blackboard": {
        "Lab_1_mquill_attempt_2026-03-02-09-00-00.txt": receipt("Mara Quill", "mquill"),
        "Lab_1_mquill_attempt_2026-03-02-09-00-00_old.py": OLD,
        "Lab_1_mquill_attempt_2026-03-03-21-05-09.txt": receipt("Mara Quill", "mquill"),
        "Lab_1_mquill_attempt_2026-03-03-21-05-09_signs.py": RIGHT,
        "Lab_1_j_pena_attempt_2026-03-04-00-15-00_signs.py": HALF,
    },
    "brightspace": brightspace("/"),
    "brightspace-flat": brightspace(" - "),
    "gradescope": {
        "assignment_77_export/submission_metadata.yml": METADATA,
        "assignment_77_export/submission_901/signs.py": RIGHT,
        "assignment_77_export/submission_902/signs.py": HALF,
    },
    "folder": {"mquill.py": RIGHT, "j_pena/signs.py": HALF},
}

GRADEBOOKS = {
    "canvas": """\
Student,ID,SIS User ID,SIS Login ID,Section,Lab 0 (5566),Lab 1 (5567),Current Score,Final Score
,,,,,,Manual Posting,,
    Points Possible,,,,,5.00,10.00,(read only),(read only)
"de la Peña, José",4413,0043,j_pena,A,4.00,,80,26.67
"Ng, Wen",4414,0044,wng,A,5.00,3.00,53.33,53.33
"Quill, Mara",4412,0042,mquill,B,5.00,,100,33.33
"Student, Test",4999,,9f2c41d7,A and B,,,,0
""",
    "moodle": """\
Identifier,"Full name","Email address",Status,Grade,"Maximum grade","Grade can be changed",\
"Last modified (submission)","Last modified (grade)","Feedback comments"
"Participant 732","José de la Peña",j_pena@example.edu,"Submitted for grading",,10.00,Yes,\
"Wednesday, 4 March 2026, 12:15 AM",-,"Seen in class"
"Participant 733","Wen Ng",wng@example.edu,"No submission",,10.00,Yes,-,-,
"Participant 731","Mara Quill",mquill@example.edu,"Submitted for grading",,10.00,Yes,\
"Tuesday, 3 March 2026, 9:05 PM",-,
""",
    "moodle-german": """\
ID;Vollständiger Name;E-Mail-Adresse;Status;Bewertung;Bestwertung;Bewertung kann geändert werden;\
Zuletzt geändert (Abgabe);Zuletzt geändert (Bewertung);Feedback als Kommentar
Teilnehmer/in732;José de la Peña;j_pena@example.edu;Abgegeben;;10,00;Ja;\
Mittwoch, 4. März 2026, 00:15;-;Seen in class
Teilnehmer/in733;Wen Ng;wng@example.edu;Keine Abgabe;;10,00;Ja;-;-;
Teilnehmer/in731;Mara Quill;mquill@example.edu;Abgegeben;;10,00;Ja;\
Dienstag, 3. März 2026, 21:05;-;
""",
    "blackboard": """\
"Last Name","First Name","Username","Student ID","Last Access","Availability",\
"Total [Total Pts: up to 10 Score] |5560","Lab 1 [Total Pts: 10 Score] |5567"
"de la Peña","José","j_pena","0043","2026-03-04 00:16:00","Yes","","Needs Grading"
"Ng","Wen","wng","0044","","Yes","",""
"Quill","Mara","mquill","0042","2026-03-03 21:06:00","Yes","","Needs Grading"
""",
    "brightspace": """\
OrgDefinedId,Username,Last Name,First Name,Lab 1 Points Grade <Numeric MaxPoints:10 Weight:5>,\
Calculated Final Grade Numerator,End-of-Line Indicator
#0043,#j_pena,de la Peña,José,,,#
#0044,#wng,Ng,Wen,,,#
#0042,#mquill,Quill,Mara,,,#
""",
    "roster": """\
First name,Last name,ID number,Institution,Email address,Assignment: Lab 1 (Real)
José,de la Peña,0043,,j_pena@example.edu,-
Wen,Ng,0044,,wng@example.edu,-
Mara,Quill,0042,,mquill@example.edu,-
""",
}


def save(path, files):
    """As a zip or as a folder, by the path's suffix."""
    if path.suffix == ".zip":
        path.write_bytes(zipped(files))
        return path
    for name, data in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def rows_of(path):
    return list(csv.reader(io.StringIO(path.read_text(encoding="utf-8-sig"))))
