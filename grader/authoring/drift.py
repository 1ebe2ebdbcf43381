"""Whether a recording on disk still holds, though it was made on another machine."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from grader.authoring.generated import Files, Generated, digest, plain
from grader.authoring.manifest import Manifest
from grader.course.recording import Behaviour, Recording, Stream
from grader.judge.compare import Tolerance, difference
from grader.judge.trial import read_value

# The default is the stricter one where all values are tiny.
_ROUNDING = (Tolerance(rtol=1e-9, atol=1e-12), Tolerance())


def keeping_recordings(files: Files, folder: Path, *, refresh: bool = False) -> Files:
    """The files, but with each recording in the folder that is as good as the new one.

    With `refresh`, only rounding may differ, whatever the recording was made from.
    """
    manifest, kept = Manifest.of(folder), {}
    for name, file in files.items():
        if file.basis and (folder / name).is_file():
            old = plain((folder / name).read_bytes())
            entered = manifest.files.get(name), manifest.bases.get(name)
            same_sources = not refresh and entered == (digest(old), file.basis)
            if _still_holds(old, file.content, same_sources=same_sources):
                kept[name] = Generated(old, file.source, file.basis)
    return files | kept


def _still_holds(old: bytes, new: bytes, *, same_sources: bool) -> bool:
    """From the same sources, other outputs only mean another processor or another numpy."""
    try:
        before, now = (msgspec.json.decode(it, type=Recording) for it in (old, new))
    except msgspec.DecodeError:
        return False
    if replace(before, streams={}) != replace(now, streams={}):
        return False
    if before.streams.keys() != now.streams.keys():
        return False
    return same_sources or all(
        difference(_values(before.streams[key]), _values(stream), tolerance) is None
        for key, stream in now.streams.items()
        for tolerance in _ROUNDING
    )


def _values(stream: Stream) -> dict[Any, Any]:
    """As dicts, so that each value is compared at its own scale."""
    cases = {n: _outcome(it.expected, it.arguments) for n, it in enumerate(stream.shown)}
    return {None: cases} | {
        name: dict(enumerate(map(_outcome, behaviours)))
        for name, behaviours in stream.mistakes.items()
    }


def _outcome(behaviour: Behaviour, arguments: Raw | None = None) -> dict[str, Any]:
    return {
        "arguments": arguments and _data(arguments),
        "value": _data(behaviour.value),
        "raised": behaviour.raised,
        "message": behaviour.message,
        "changed": behaviour.changed_arguments,
    }


def _data(value: Raw) -> Any:
    return read_value(value, lambda remote: remote.type_name)
