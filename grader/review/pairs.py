"""The pages of similar submissions."""

import asyncio

from grader.errors import UsageError
from grader.review.classroom import Classroom
from grader.review.views import View
from grader.similar.ranking import CAUTION, Pair, Ranking, rows_of


class Pairs:
    """Ranking takes seconds, so it is done in a thread, on first use after each batch."""

    def __init__(self, classroom: Classroom) -> None:
        self._classroom = classroom
        self._ranked: tuple[str, Ranking] | None = None
        self._ranking = asyncio.Lock()

    async def page(self, view: View) -> str:
        async with self._ranking:
            batch = self._classroom.batch
            if self._ranked is None or self._ranked[0] != batch:
                self._ranked = batch, await asyncio.to_thread(Ranking, self._classroom.folder)
        ranking = self._ranked[1]
        if not (rank := view.number("rank")):
            # The remarks name students.
            unnamed = ["Some work was not compared. Show names to see whose."] * bool(
                ranking.remarks
            )
            return view.render(
                "pairs.html",
                page=view.paged(rows_of(ranking.pairs)),
                ranks={pair: rank for rank, pair in enumerate(ranking.pairs, 1)},
                remarks=ranking.remarks if view.seat.shows_names else unnamed,
                caution=CAUTION,
                further=_further_evidence,
            )
        if rank > len(ranking.pairs):
            raise UsageError("There is no such pair.")
        pair = ranking.pairs[rank - 1]
        return view.render(
            "pair.html",
            pair=pair,
            rank=rank,
            last=len(ranking.pairs),
            evidence=ranking.evidence(pair),
            caution=CAUTION,
            further=_further_evidence,
        )


def _further_evidence(pair: Pair) -> str:
    functions = ", ".join(f"`{name}`" for name in pair.same_mistakes)
    texts = [
        f"{pair.same_code} submissions have this code." if pair.same_code > 2 else "",
        f"Wrong in the same rare way in {functions}." if functions else "",
    ]
    return " ".join(filter(None, texts))
