import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.course.course import load_course
from grader.course.rubrics import Rubric, RubricItem, read_rubrics
from grader.errors import UsageError
from grader.grades.mark_store import Conflict, MarkStore, load_marks
from grader.grades.marks import Item, Mark, PartMarks, Start
from grader.grades.policy import Part, StudentPolicy
from grader.report.wording import final_steps, score_title
from grader.results import Result

quarters = st.integers(-20, 20).map(lambda amount: amount / 4)


@pytest.fixture
def store(tmp_path):
    with closing(MarkStore(tmp_path / "marks")) as opened:
        yield opened


def save(store, name, value, seen=None):
    edits = [store.marks.part("why").edit(name, value)]
    store.save("Ada", "A change", edits, store.marks.latest if seen is None else seen)


def rubric(**points):
    return {"why": Rubric(False, {name: RubricItem(one, name) for name, one in points.items()})}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(quarters, max_size=4), st.none() | quarters, st.booleans())
def test_what_a_student_is_shown_adds_up_to_a_score_within_the_limits(points, start, from_zero):
    part = PartMarks("why")
    items = {str(index): Item("Text", one) for index, one in enumerate(points)}
    values = {**items, "": Start(from_zero), "ada": Mark(items=tuple(items), start=start)}
    for name, value in values.items():
        part.apply(part.edit(name, value))
    shown = part.for_policy("ada", 4)
    if points or start is not None:
        assert 0 <= shown.points <= 4
        assert sum(item.points for item in shown.items) == shown.points
    else:
        assert (shown.points, shown.items) == (None, ())


def test_of_two_processes_the_second_cannot_overwrite_the_first(store, tmp_path):
    with closing(MarkStore(tmp_path / "marks")) as other:
        save(store, "ada", Mark(start=1))
        save(other, "bo", Mark(start=2), seen=0)
        with pytest.raises(Conflict):
            save(other, "ada", Mark(start=3), seen=0)
    marks = load_marks(tmp_path / "marks", {}).part("why").marks
    assert marks == {"ada": Mark(start=1), "bo": Mark(start=2)}


def test_an_item_follows_whichever_of_the_course_and_the_app_changed_it_last(store):
    store.follow(rubric(vague=-1, long=-1))
    save(store, "vague", Item("vague", -2))
    store.follow(rubric(vague=-1, long=-0.5))
    assert store.marks.part("why").items == {"vague": Item("vague", -2), "long": Item("long", -0.5)}
    store.follow(rubric(vague=-3, long=-0.5))
    assert store.marks.part("why").items["vague"].points == -3


def test_an_item_that_left_the_course_stays_only_if_a_mark_has_it(store):
    store.follow(rubric(vague=-1, long=-1))
    save(store, "ada", Mark(items=("vague",)))
    store.follow({})
    assert list(store.marks.part("why").items) == ["vague"]


def test_a_dry_run_sees_the_new_rubric_and_stores_nothing(store, tmp_path):
    save(store, "ada", Mark(items=("vague",)))
    before = (tmp_path / "marks").read_bytes()
    marks = load_marks(tmp_path / "marks", rubric(vague=-1), dry_run=True)
    assert marks.part("why").for_policy("ada", 4).points == 3
    assert (tmp_path / "marks").read_bytes() == before


def test_a_store_of_the_first_format_opens(tmp_path):
    edits = (
        '[{"part":"why","name":"vague","before":{"type":"item"},"after":{"type":"item","text":"Vague","points":-1.0}},'
        '{"part":"why","name":"","before":{"type":"start","from_zero":false},"after":{"type":"start","from_zero":false}},'
        '{"part":"why","name":"ada","before":{"type":"mark"},"after":{"type":"mark","items":["vague"],"start":3.5,'
        '"comments":[{"text":"Why?","place":{"file":"a.py","line":2,"cell":null,"code":"x"}}],'
        '"requests":[{"text":"Again","reply":"No"}],"answer":"0"}}]'
    )
    with closing(sqlite3.connect(tmp_path / "marks")) as database, database:
        database.execute("CREATE TABLE changes (number, time, grader, what, undoes, edits)")
        database.execute("INSERT INTO changes VALUES (1, '', 'Ada', '', NULL, ?)", [edits])
        database.execute("PRAGMA user_version = 1")
    part = load_marks(tmp_path / "marks", {}).part("why").for_policy("ada", 4)
    assert (part.points, part.comments[0].place.line, len(part.comments)) == (2.5, 2, 2)


def test_a_newer_or_damaged_store_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "newer")) as database:
        database.execute("PRAGMA user_version = 2")
    (tmp_path / "damaged").write_text("not a database, " * 20)
    for name, message in (("newer", "newer release"), ("damaged", "is damaged")):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(UsageError, match=message):
            load_marks(tmp_path / name, rubric(vague=-1))
        assert (tmp_path / name).read_bytes() == before


def test_students_keep_their_numbers_when_others_join(store):
    first = store.numbers({"ada", "bo"})
    assert store.numbers({"ada", "bo", "al"}) == first | {"al": 3}


@pytest.mark.parametrize(("total", "score"), [(None, 3), (4, 3), (100, 75)], ids=str)
def test_without_points_for_tests_the_parts_fill_the_total(total, score):
    final = StudentPolicy(total=total, parts=(Part("why", 3, 4),)).grade(0, 0)
    assert (final.score, final.max_score, final.scaled_max) == (score, total or 4, 0)


@pytest.mark.parametrize(
    ("points", "set_to", "title"),
    [(None, None, "Score so far"), (0, None, "Final score"), (None, 3, "Final score")],
)
def test_a_score_is_not_called_final_while_a_part_waits(points, set_to, title):
    final = StudentPolicy(parts=(Part("why", points, 4),), score=set_to).grade(1, 1)
    result = Result(student="ada", course="", score=1, max_score=1, exercises=[], final=final)
    assert score_title(result) == [*final_steps(result)][-1][0] == title


def rubrics_in(folder, text):
    (folder / "course.toml").write_text(
        'title = ""\nedition = "public"\nexercises = ["a"]\n'
        '[assignments.lab]\nexercises = ["a"]\nmanual = {why = 4}\n'
    )
    (folder / "rubrics.toml").write_bytes(text.encode())
    return read_rubrics(load_course(folder), "lab")


@pytest.mark.parametrize(
    ("text", "from_zero"),
    [
        pytest.param('[lab.why]\na = {points = -1, text = "A"}', False, id="deducts"),
        pytest.param('\ufeff[lab.why]\r\na = {points = 1, text = "A"}\r\n', True, id="adds"),
        pytest.param('[lab.why]\nstart = "full"\na = {points = 1, text = "A"}', False, id="stated"),
    ],
)
def test_a_rubric_starts_where_its_items_imply(tmp_path, text, from_zero):
    assert rubrics_in(tmp_path, text)["why"].from_zero is from_zero


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("[lap.why]", ":1: .* Did you mean `lab`", id="assignment"),
        pytest.param("[lab.wy]", "Did you mean `why`", id="part"),
        pytest.param("[lab]\nwhy = 1", r"Head each rubric like \[lab", id="heading"),
        pytest.param('[lab.why]\na = {points = nan, text = "A"}', ":2: correct `a`", id="points"),
        pytest.param('[lab.why]\na = {points = 1, text = " "}', ":2: correct `a`", id="text"),
        pytest.param('[lab.why]\nstart = "half"', "correct `start`", id="start"),
        pytest.param('[lab.why]\na = {points = 1, text = "A"}\nb = {points = -1, text = "B"}', "both add and deduct", id="mixed"),
    ],
)  # fmt: skip
def test_a_faulty_rubric_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        rubrics_in(tmp_path, text)
