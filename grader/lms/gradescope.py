"""Gradescope's export of submissions.

It has folders like `submission_901/`, and `submission_metadata.yml` to say whose they are and when
they arrived. There is no gradebook: grades go to the course's LMS.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from grader import limits
from grader.lms.entries import Download, Entry, StaffWarning
from grader.lms.layout import Layout, latest_of
from grader.lms.tree import Node, sources_of
from grader.submission.files import Unreadable

_METADATA = "submission_metadata.yml"
_NAME = re.compile(rf"submission_\d+(\.\w+)?|{re.escape(_METADATA)}")
# The file also holds every autograder result, which would take gigabytes as Python objects.
_UNUSED = re.compile(rb"^  :?(?:results|history):.*\n(?:(?:   |  - ).*\n|\r?\n)*", re.MULTILINE)


def _read(nodes: list[Node]) -> Download | None:
    listing = next((node for node in nodes if node.name == _METADATA), None)
    if listing is None:
        return None
    records = _records(listing.read(limits.METADATA_BYTES))
    download = Download("Gradescope")
    attempts: dict[str, list[Entry]] = {}
    for node in nodes:
        if node is listing:
            continue
        entries = _submitters(records.pop(node.name, {}))
        if not entries:
            entries = [Entry(student=node.name)]
            download.attention.append(StaffWarning(node.name, f"{_METADATA} names no submitter."))
        for number, entry in enumerate(entries):
            # Two students may share a name, so attempts are grouped only by id.
            key = entry.student.casefold() if entry.ids else f"{node.name}/{number}"
            entry = replace(entry, origin=node.name, files=sources_of([(None, node)]))
            attempts.setdefault(key, []).append(entry)
    download.entries = [latest_of(sorted(entries, key=_order)) for entries in attempts.values()]
    for folder, record in records.items():
        names = ", ".join(entry.name for entry in _submitters(record))
        text = f"{_METADATA} lists {folder} ({names}), but the download lacks it."
        download.attention.append(StaffWarning("", text))
    return download


LAYOUT = Layout(_NAME, _read)


def _records(data: bytes) -> dict[str, Any]:
    import yaml

    # The base loader keeps every value text: any other reads the id 0042 as the number 34.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    for text in (_UNUSED.sub(b"", data), data):  # what was cut may have held an anchor
        with suppress(yaml.YAMLError):
            if isinstance(records := yaml.load(text, loader), dict):
                return records
    raise Unreadable(f"Its {_METADATA} is damaged. Export the submissions again.")


def _submitters(record: Any) -> list[Entry]:
    submitted = None
    with suppress(ValueError):
        stamp = re.sub(r" (?=Z|[+-]\d)", "", _text(record, "created_at"))
        submitted = datetime.fromisoformat(stamp)
        submitted = submitted.replace(tzinfo=submitted.tzinfo or UTC)
    people = _field(record, "submitters")
    entries = []
    for person in people if isinstance(people, list) else []:
        name = _text(person, "name")
        labels = tuple(filter(None, (_text(person, "email"), _text(person, "sid"))))
        if labels or name:
            entry = Entry(student=(*labels, name)[0], name=name, submitted=submitted)
            entries.append(replace(entry, ids={"label": labels}) if labels else entry)
    return entries


def _order(entry: Entry) -> tuple[float, int, str]:
    return entry.submitted.timestamp() if entry.submitted else 0, len(entry.origin), entry.origin


def _field(record: Any, key: str) -> Any:
    return record.get(f":{key}", record.get(key)) if isinstance(record, dict) else None


def _text(record: Any, key: str) -> str:
    value = _field(record, key)
    return value.strip() if isinstance(value, str) and value not in ("null", "~") else ""
