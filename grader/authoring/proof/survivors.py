"""Mutants that the hidden tests let through, less those that the author has shown to be right."""

from collections.abc import Iterator, Sequence

import tomlkit

from grader.authoring.problems import Place, Problem
from grader.authoring.proof.candidates import Candidates
from grader.authoring.proof.mutation import Mutant
from grader.course.config import read_toml
from grader.judge.examiner import Examiner

EQUIVALENTS = "equivalent.toml"


def survivor_problems(
    mutants: Sequence[Mutant], candidates: Candidates, examiner: Examiner
) -> Iterator[Problem]:
    exercise = examiner.exercise
    path = exercise.folder / EQUIVALENTS
    reasons = read_toml(path, dict[str, dict[str, str]]) if path.exists() else {}
    unused = {(owner, after) for owner, entries in reasons.items() for after in entries}
    for mutant in mutants:
        place = Place(exercise.module, mutant.line)
        change = f"- {mutant.before}\n+ {mutant.after}"
        if loss := candidates.of("", place, mutant.source).first_loss(examiner, mutant.owner):
            if loss.outcome == "grader_error":
                text, fix = (
                    f"“{loss.test.title}” breaks down on this change.",
                    "Make it fail instead.",
                )
                yield Problem(place, text, fix, f"{change}\n{loss.gravest.detail}")
            continue
        unused.discard((mutant.owner, mutant.after))
        if not reasons.get(mutant.owner, {}).get(mutant.after, "").strip():
            entry = tomlkit.dumps({mutant.owner: {mutant.after: ""}})
            yield Problem(
                place,
                "The hidden tests let this change through.",
                f"Add a hidden case that it fails. If it is right too, say why in {EQUIVALENTS}:"
                f"\n{entry.strip()}",
                evidence=change,
            )
    for owner, after in sorted(unused):
        lines = path.read_text("utf-8", "replace").splitlines()
        line = next((n for n, it in enumerate(lines, 1) if after in it), 1)
        text = f"No surviving change of `{owner}` reads `{after}`."
        yield Problem(Place(path, line), text, "Remove the entry.")
