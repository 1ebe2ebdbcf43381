"""The files that `init`, `new` and `release` start from. Each folder here is one set."""

from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template

from grader.authoring.generated_files import Files, of_texts
from grader.errors import UsageError

_HERE = Path(__file__).parent
# The sets that hold solutions.
SOLUTIONS = (_HERE / "exercise", _HERE / "notebook", _HERE / "worked")


def rendered(folder: str, **values: Any) -> Files:
    """Fill in a set of templates. In file names, `ID` becomes the value `id` and `dot-` a dot."""
    if not (_HERE / folder).is_dir():
        raise UsageError("This is a handout's copy of the grader. Authors install the full one.")
    texts = {}
    for path in sorted((_HERE / folder).rglob("*.j2")):
        name = path.relative_to(_HERE / folder).with_suffix("").as_posix()
        template = Template(
            path.read_text(encoding="utf-8"),
            undefined=StrictUndefined,
            keep_trailing_newline=True,
            trim_blocks=True,
        )
        name = name.replace("dot-", ".").replace("ID", values.get("id", ""))
        texts[name] = template.render(values)
    return of_texts(texts)
