"""`student.run`: the whole program as a script, and what it prints and writes."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from grader.errors import GraderError
from grader.results import Example, Finding, Shown
from grader.runner.checks.checking import Checking, data_of, digest, fixture_call
from grader.runner.checks.printed import text_rejection
from grader.runner.checks.running import ready_to_run
from grader.runner.context import TestContext
from grader.runner.definition_status import DefinitionStatus
from grader.runner.rejection import Rejection
from grader.runner.remote.channel import NO_ARGUMENTS, RecordedCall, read_value
from grader.runner.whole_program import PROGRAM
from grader.sandbox.protocol import Answer, Output
from grader.submission.statement import Broken
from grader.text import clip
from grader.values import serialize


class Run:
    """One run of the script. docs/answers.md explains the attributes and methods."""

    def __init__(
        self,
        checking: Checking,
        stdin: str,
        arguments: Sequence[str],
        files: Mapping[str, str | bytes],
    ) -> None:
        __tracebackhide__ = True
        if isinstance(arguments, str):
            raise GraderError("`arguments` is a list, with one text for each argument.")
        self._checking, self._given = checking, files
        context = checking.context
        words = list(map(str, arguments))
        argv = [context.process.program.main.source.path.name, *words]
        self._has_inputs = bool(stdin or words or files)
        self._inputs = digest(serialize.encode([stdin, words, dict(files)]))
        self._command = _command(argv, stdin, files)
        # The guest is new, so it knows no secrets but this run's inputs.
        self._may_show = not (context.hidden and self._has_inputs)
        answer, output, written = _run(context, argv, stdin, dict(files), self._command)
        self.printed, self.errors = output.stdout, output.stderr
        self.status = read_value(answer.value)
        self.files: dict[str, bytes] = written
        if type(self.status) is not int or not _are_files(written):
            raise AssertionError("The program's exit status or files cannot be read.")

    def read_file(self, name: str) -> str:
        __tracebackhide__ = True
        if (content := self.files.get(PurePath(name).as_posix())) is None:
            raise AssertionError(f"The program did not write `{name}`.")
        return _text(content)

    def prints(self, expected: str) -> None:
        __tracebackhide__ = True
        is_public = not self._checking.context.hidden
        self._require_text("prints", self.printed, expected, reveal=is_public)

    def agrees(self, *, files: Sequence[str] | None = None, reveal: bool = False) -> None:
        __tracebackhide__ = True
        reveal |= self._has_inputs  # then it is an example, and not the answer itself
        is_reference = self._checking.context.process.is_reference
        own = serialize.encode(
            [self.printed, self.status, self._texts(files) if is_reference else {}]
        )
        instead = "check what it prints with `assert`"
        printed, status, texts = read_value(
            self._checking.expected(f"run {self._inputs}", own, reveal=reveal, instead=instead)
        )
        self._require_text("prints", self.printed, printed, reveal=reveal)
        if self.status != status:
            said = f"ends with the exit status {self.status}"
            self._reject(f"{said}, not {status}." if reveal else f"{said}, which is wrong.")
        for name, text in texts.items():
            if name not in self.files:
                self._reject(f"does not write `{name}`.")
            self._require_text(f"writes to `{name}`", self.read_file(name), text, reveal=reveal)

    def _texts(self, names: Sequence[str] | None) -> dict[str, str]:
        """The reference's files. A picture or an array can be right and have other bytes."""
        if names is None:
            names = [name for name in self.files if self.files[name] != self._given.get(name)]
        texts = {PurePath(name).as_posix(): self.read_file(name) for name in names}
        if binary := [name for name, text in texts.items() if "\0" in text]:
            raise GraderError(
                f"`{binary[0]}` is not text, so `agrees` cannot compare it. Give it `files=[...]` "
                "with only the text files, and check this one in `run.files`."
            )
        return texts

    def _require_text(self, verb: str, actual: str, expected: str, *, reveal: bool) -> None:
        __tracebackhide__ = True
        if rejection := text_rejection(
            PROGRAM.name, verb, self._command, actual, expected, reveal=reveal
        ):
            rejection.finding = rejection.finding if self._may_show else None
            raise rejection

    def _reject(self, said: str) -> None:
        __tracebackhide__ = True
        finding = Finding(
            function=PROGRAM.name,
            headline=f"`{PROGRAM.name}` {said}",
            pattern="wrong_output",
            example=Example(self._command, Shown(f"it {said}", None, "What happened", True)),
            fingerprint=digest(said.encode()),
        )
        detail = f"{self._command}\nIt {said}"
        raise Rejection(
            "Failed on a wrong output.", detail, None, finding if self._may_show else None
        )


def _run(
    context: TestContext, argv: list[str], stdin: str, files: dict[str, str | bytes], command: str
) -> tuple[Answer, Output, Any]:
    __tracebackhide__ = True
    context._check_callable(PROGRAM.name)
    source = context.process.program.main.source
    # Python runs no line of a file that has a syntax error.
    if any(isinstance(part, Broken) and not part.cell.number for part in source.statements):
        raise context._abort("error", DefinitionStatus.BROKEN.reason)
    with ready_to_run(context, stdin, files) as own:
        own.time_limit = context.time_limit
        request = fixture_call("script", "run", argv)
        request.keeps_output = True
        recorded = RecordedCall(PROGRAM, NO_ARGUMENTS, command=command)
        try:
            answer = own.ask(PROGRAM.name, request, recorded)
        finally:
            context.aborted, context.unwritten = own.aborted, own.unwritten
        if answer.raised:
            raise own.process.channel.exception_of(PROGRAM, answer)
        written = own.ask("", fixture_call("script", "written", list(files)))
        return answer, own.output_of(answer), data_of(written, "What the program has written")


def _command(argv: list[str], stdin: str, files: Mapping[str, str | bytes]) -> str:
    """How a student can repeat the run."""
    lines = [f"python {shlex.join(argv)}"]
    if stdin:
        lines += ["# Typed:", *stdin.splitlines()]
    for name, content in files.items():
        lines += [f"# In {name}:", content.rstrip() if isinstance(content, str) else repr(content)]
    return clip("\n".join(lines), 1000)


def _are_files(written: Any) -> bool:
    return isinstance(written, dict) and all(type(part) is bytes for part in written.values())


def _text(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
