"""One program's turn at one exercise: its guest, replaced whenever it must be."""

import ast
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec import Raw

from grader import limits
from grader.sandbox.guest import Guest, too_much_data
from grader.sandbox.hosts import Host
from grader.sandbox.protocol import Answer, Call, Load, Raised, Request, Step
from grader.sandbox.watchdog import Budget, Stopped
from grader.submission.program import Program
from grader.submission.statement import Broken, Definition, Import, Parsed

_TIMEOUTS_PER_FUNCTION = 2
_PRELOAD = "_preload"

_Group = list[tuple[Parsed | None, Step]]


class Sitting:
    def __init__(self, host: Host, program: Program, data: Path | None) -> None:
        self.program = program
        # Top-level statements that raised, hung or crashed, and were passed over.
        self.load_faults: dict[Parsed, Raised | Stopped] = {}
        self.timeouts: Counter[str] = Counter()
        self._shown_answers: dict[str, dict[bytes, Answer]] = {}
        self._received: Counter[str] = Counter()
        self._host = host
        self._data = data
        self._guest: Guest | None = None
        self._has_seen_secrets = False
        self._fatal: set[bytes] = set()

    def ask(self, function: str, request: Request, budget: Budget, *, secret: bool) -> list[Answer]:
        """Answers to a secret request, and all that follow from that guest, are secret too."""
        if self._has_seen_secrets and not secret:
            self.close()
        guest = self._guest = self._guest or self._start()
        self._has_seen_secrets |= secret
        try:
            answers = guest.ask(request, budget)
            self._received[function] += sum(len(it.value) + len(it.after) for it in answers)
            if self._received[function] > limits.FUNCTION_REPLY_BYTES:
                raise too_much_data()
        except Stopped as stopped:
            self.timeouts[function] += stopped.outcome == "timeout"
            self.close()
            raise
        return answers

    def answer_shown(
        self, function: str, cases: list[Raw], budget: Budget, *, eager: bool = False
    ) -> list[Answer]:
        """Answers that the student may see. No case is run twice."""
        known = self._shown_answers.setdefault(function, {})
        if new := [case for case in cases if bytes(case) not in known]:
            request = Call(function, new, track_arguments=True, eager=eager)
            answers = self.ask(function, request, budget, secret=False)
            known.update(zip(map(bytes, new), answers, strict=True))
        return [known[bytes(case)] for case in cases]

    def has_used_up_its_time(self, function: str) -> bool:
        return self.timeouts[function] >= _TIMEOUTS_PER_FUNCTION

    def close(self) -> None:
        """The sitting stays usable: the next request starts a fresh guest."""
        guest, self._guest, self._has_seen_secrets = self._guest, None, False
        if guest:
            guest.close()

    def _start(self) -> Guest:
        """A statement that takes its guest down is left out of the next try."""
        while len(self._fatal) <= 2 * limits.SLOW_STATEMENTS:
            guest = self._host.start_guest(self._data)
            if all(self._load(guest, group) for group in self._groups()):
                return guest
        raise Stopped("error", "could not be loaded: too many top-level statements hang or crash")

    def _load(self, guest: Guest, group: _Group) -> bool:
        last, last_step = group[-1]
        is_import = last is None or isinstance(last.node, Import)
        budget = Budget(limits.IMPORT_SECONDS if is_import else limits.STATEMENT_SECONDS)
        try:
            answers = guest.ask(Load([step for _, step in group], self.program.main.name), budget)
        except Stopped as stopped:
            self._fatal.add(last_step.code)
            if last:
                self.load_faults[last] = stopped
            return False
        for (statement, _), answer in zip(group, answers, strict=True):
            if statement and answer.raised:
                self.load_faults[statement] = answer.raised
        return True

    def _groups(self) -> Iterator[_Group]:
        """Each ends with its only statement that could hang or crash, so the blame is clear."""
        group: _Group = []
        for statement, step, is_harmless in self._steps():
            if step.code not in self._fatal:
                group.append((statement, step))
                if not is_harmless:
                    yield group
                    group = []
        if group:
            yield group

    def _steps(self) -> Iterator[tuple[Parsed | None, Step, bool]]:
        for module, statement in self.program.steps:
            # After a few hangs, stop giving loops and calls the benefit of the doubt.
            is_essential = isinstance(statement.node, Definition | Import | ast.Assign | ast.Pass)
            if len(self._fatal) >= limits.SLOW_STATEMENTS and not is_essential:
                continue
            # An import inside a function happens now, where a slow one has time enough.
            for node in statement.imports if statement.is_definition else ():
                if not isinstance((early := Parsed(statement.cell, node)).compiled, Broken):
                    yield None, Step(_PRELOAD, module.package, early.marshalled), _is_harmless(node)
            step = Step(module.name, module.package, statement.marshalled)
            yield statement, step, _is_harmless(statement.node)


def _is_harmless(node: ast.stmt) -> bool:
    match node:
        case ast.FunctionDef(decorator_list=[], args=ast.arguments(defaults=defaults)):
            return all(isinstance(it, ast.Constant) for it in defaults)
        case ast.Import([ast.alias("numpy" | "math")]) | ast.Assign(value=ast.Constant()):
            return True
    return False
