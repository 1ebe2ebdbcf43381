"""The policy as it falls on one student."""

from msgspec import Struct

from grader.results import Adjustment, Final


class Part(Struct, frozen=True):
    """A hand-graded part. `points` is None until the instructor has entered them."""

    name: str
    points: float | None
    max_points: float


class Terms(Struct, frozen=True, kw_only=True):
    """Equal terms give equal reports."""

    total: float | None = None
    parts: tuple[Part, ...] = ()
    late_percent: float = 0
    late_reason: str = ""
    adjustment: float = 0
    # Replaces whatever the steps above give.
    score: float | None = None
    excused: bool = False
    comment: str = ""

    @property
    def ungraded_parts(self) -> list[str]:
        waiting = self.score is None and not self.excused
        return [part.name for part in self.parts if waiting and part.points is None]

    def final(self, score: float | None, max_score: float) -> Final | None:
        """None where the policy has nothing to say."""
        return None if self == Terms() else self.grade(score, max_score)

    def grade(self, score: float | None, max_score: float) -> Final:
        """A score of None is a grader error, and stays None unless the instructor sets one."""
        by_hand = sum(part.max_points for part in self.parts)
        total = self.total or max_score + by_hand
        scaled = running = None
        steps: list[Adjustment] = []
        if score is not None:
            scaled = round(score * (total - by_hand) / max_score, 2) if max_score else 0.0
            steps = self._steps(scaled, total)
            running = _sum(scaled, steps)
        if self.score is not None:
            before, running = running or 0, round(self.score, 2)
            steps.append(Adjustment("Score set by the instructor", round(running - before, 2)))
        excuse = "You are excused from this assignment." if self.excused else ""
        comment = f"{excuse} {self.comment}".strip()
        return Final(
            score=running,
            max_score=total,
            scaled=scaled,
            scaled_max=total - by_hand if by_hand else None,
            adjustments=steps,
            comment=comment,
        )

    def _steps(self, scaled: float, total: float) -> list[Adjustment]:
        steps = []
        for part in self.parts:
            state = "not graded yet" if part.points is None else "graded by hand"
            reason = f"{part.name[:1].upper()}{part.name[1:]} ({state}, out of {part.max_points:g})"
            steps.append(Adjustment(reason, round(part.points or 0, 2)))
        changes = [(self.late_reason, -total * self.late_percent / 100)] if self.late_reason else []
        if self.adjustment:
            changes.append(("Adjusted by the instructor", self.adjustment))
        for reason, points in changes:
            # No step takes a grade below zero. Adding 0.0 turns -0.0 into 0.0.
            steps.append(Adjustment(reason, round(max(points, -_sum(scaled, steps)), 2) + 0.0))
        return steps


def _sum(scaled: float, steps: list[Adjustment]) -> float:
    return round(scaled + sum(step.points for step in steps), 2) + 0.0
