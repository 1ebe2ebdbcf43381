"""An exercise's findings: each function's own, less those that only repeat another's."""

from dataclasses import dataclass, field

from grader.judge.bench import Bench
from grader.judge.diagnosis.inquiry import Findings, Inquiry
from grader.judge.overtime import Overtime, bounded
from grader.judge.sitting import Sitting
from grader.judge.verdict import Run, Verdict
from grader.results import Finding
from grader.submission.program import Program


@dataclass
class Diagnosis:
    by_function: dict[str, Findings] = field(default_factory=dict)

    @property
    def findings(self) -> list[Finding]:
        return [
            finding
            for function, found in self.by_function.items()
            for finding in found.values()
            if finding.function == function
        ]

    def mistake_behind(self, verdict: Verdict) -> str | None:
        found = self.by_function.get(verdict.function, {})
        aspects = (*verdict.aspects, "values", *found)
        return next((found[aspect].mistake for aspect in aspects if aspect in found), None)


def diagnose(bench: Bench, sitting: Sitting, runs: list[Run]) -> Diagnosis:
    failed = {
        verdict.function for run in runs for verdict in run.verdicts if verdict.is_students_fault
    }
    members = (it for it in bench.exercise.outline.members.values() if it.name in failed)
    found = {it.name: _inquire(Inquiry(bench, sitting, it, runs)) for it in members}
    if len(found) > 1:
        callees = {name for name in found if bench.exercise.outline.members[name].kind != "value"}
        _blame_callees(found, callees, sitting.program)
    return Diagnosis(found)


def _inquire(inquiry: Inquiry) -> Findings:
    """Code or results that defeat the diagnosis cost their explanation, and never the grade."""
    try:
        with bounded():
            return inquiry.findings()
    except (Overtime, ArithmeticError, MemoryError, RecursionError):
        return {"values": inquiry.from_tests()}


def _blame_callees(found: dict[str, Findings], callees: set[str], program: Program) -> None:
    """A caller's finding gives way to its callee's, unless it names a mistake of its own."""
    calls = {name: program.reached_from(name) & callees - {name} for name in found}
    for caller, findings in found.items():
        for callee in (it for it in found if it in calls[caller] and not calls[it]):
            for aspect, finding in findings.items():
                cause = found[callee].get(aspect) or found[callee].get("values")
                if (
                    cause
                    and finding.function == caller
                    and finding.mistake in (None, cause.mistake)
                ):
                    findings[aspect] = cause
                    cause.also_breaks = list(dict.fromkeys([*cause.also_breaks, caller]))
