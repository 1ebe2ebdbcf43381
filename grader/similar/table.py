"""`grader similar`: write the ranking as a table, and show its start."""

from pathlib import Path

from grader.batch.last_batch import LastBatch
from grader.batch.output import OutputFolder
from grader.files import write_atomically
from grader.lms.spreadsheets import write_csv
from grader.similar.ranking import CAUTION, Pair, Ranking, rows_of
from grader.text import say, short_path, some

_HEADER = ["student_a", "student_b", "exercise", "score", "same_code", "same_mistakes"]
_SHOWN = 10


def write_table(root: Path) -> None:
    folder = OutputFolder(root)
    LastBatch.read(folder)  # refuses any other folder, before the lock makes files in it
    with folder.locked():
        ranking = Ranking(folder)
        write_atomically(folder.similar, write_csv([_HEADER, *map(_row, ranking.pairs)]))
    for remark in ranking.remarks:
        say(remark)
    path = short_path(folder.similar)
    if not ranking.pairs:
        say(f"No two submissions share rare code. Wrote {path}, without rows.")
        return
    say("Score  Exercise and students")
    for pair, students in rows_of(ranking.pairs)[:_SHOWN]:
        whom = some(students) if len(students) > 2 else " and ".join(students)
        say(f"{pair.score:5.0f}  {pair.exercise}: {whom}")
    say(f"\n{CAUTION}\nThe whole ranking is in {path}. `grader review` shows pairs side by side.")


def _row(pair: Pair) -> list[str | float | None]:
    details = pair.same_code or None, " ".join(pair.same_mistakes)
    return [pair.student_a, pair.student_b, pair.exercise, pair.score, *details]
