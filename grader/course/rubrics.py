"""`rubrics.toml`: the rubrics that a course brings for its hand-graded parts."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from grader.course.config import did_you_mean, place_of, read_toml
from grader.course.course import Course
from grader.errors import UsageError

FILE_NAME = "rubrics.toml"
_Start = Literal["full", "zero", None]


class RubricItem(Struct, frozen=True, forbid_unknown_fields=True):
    points: Annotated[float, Meta(ge=-1e6, le=1e6)]
    text: Annotated[str, Meta(pattern=r"\S")]


class Rubric(Struct, frozen=True):
    from_zero: bool
    # By a name that lets an item keep its students when its text changes.
    items: dict[str, RubricItem]


def read_rubrics(course: Course, assignment: str) -> dict[str, Rubric]:
    """The assignment's rubrics, by part."""
    path = course.folder / FILE_NAME
    if not path.exists():
        return {}
    assignments = course.config.assignments
    tables = read_toml(path, dict[str, Any])
    for name in tables.keys() - assignments.keys():
        advice = did_you_mean(name, list(assignments))
        raise UsageError(f"{place_of(path, name)}: the course has no assignment `{name}`. {advice}")

    def convert(name: str, value: object, shape: Any, advice: str) -> Any:
        try:
            return msgspec.convert(value, shape)
        except msgspec.ValidationError:
            raise UsageError(f"{place_of(path, name)}: correct `{name}`. {advice}") from None

    heading = f"Head each rubric like [{assignment}.explanation]."
    parts = convert(assignment, tables.get(assignment, {}), dict[str, dict[str, Any]], heading)
    rubrics = {}
    for part, table in parts.items():
        if part not in (manual := assignments[assignment].manual):
            advice = did_you_mean(part, list(manual)) if manual else "Add it in course.toml."
            raise UsageError(f"{place_of(path, part)}: `{part}` is not in `manual`. {advice}")
        start = convert("start", table.pop("start", None), _Start, 'Use "full" or "zero".')
        items = {
            name: convert(name, item, RubricItem, 'Write { points = -1, text = "..." }.')
            for name, item in table.items()
        }
        adds = {item.points > 0 for item in items.values() if item.points}
        if start is None and len(adds) > 1:
            raise UsageError(
                f"{place_of(path, part)}: the items of `{part}` both add and deduct. "
                'Add a line start = "full" or start = "zero".'
            )
        rubrics[part] = Rubric(start == "zero" if start else adds == {True}, items)
    return rubrics
