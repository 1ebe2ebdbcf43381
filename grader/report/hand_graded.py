"""Hand-graded parts as plain text, for the views that have no markup and for an LMS's comment."""

from collections.abc import Iterator

from grader.report.wording import score, signed
from grader.results import Final, HandGraded


def explained(final: Final) -> list[HandGraded]:
    """The parts that have more to show than their points."""
    return [part for part in final.hand_graded if part.items or part.comments]


def title(part: HandGraded) -> str:
    return f"{part.part[:1].upper()}{part.part[1:]}".replace("_", " ")


def points(part: HandGraded) -> str:
    return "not graded yet" if part.score is None else score(part.score, part.max_score)


def lines(part: HandGraded) -> Iterator[str]:
    """Its items, then its comments."""
    yield from (f"{item.reason} ({signed(item.points)})" for item in part.items)
    for comment in part.comments:
        place = comment.place
        yield f"On “{place.code}”: {comment.text}" if place and place.code else comment.text


def full_comment(final: Final) -> str:
    """The instructor's comment, and all that was said of the hand-graded parts."""
    parts = (
        "\n".join([f"{title(part)}: {points(part)}", *lines(part)]) for part in explained(final)
    )
    return "\n\n".join(filter(None, [final.comment, *parts]))
