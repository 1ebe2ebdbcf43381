"""Read an old notebook's file."""

import json
import re
from pathlib import Path
from typing import Any

from grader.errors import UsageError
from grader.text import decode_unicode


def load(path: Path) -> dict[str, Any]:
    """A notebook's JSON in format 4."""
    try:
        notebook = json.loads(decode_unicode(path.read_bytes()))
        if "worksheets" in notebook:
            import nbformat

            notebook = nbformat.reads(json.dumps(notebook), as_version=4)  # type: ignore[no-untyped-call]
        for part in (notebook, *notebook["cells"]):
            part["metadata"] = dict(part.get("metadata") or {})
        for cell in notebook["cells"]:
            cell["source"] = re.sub(r"\r\n?", "\n", "".join(cell.get("source") or ""))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise UsageError(f"{path.name} is damaged, or is no notebook.") from None
    return dict(notebook)
