"""What a guest finds in its scratch folder."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Contents:
    # The exercise's `data/`.
    data: Path | None = None
    # The student's own files, by relative path.
    files: Mapping[str, bytes] = field(default_factory=dict)
    # The folder among them in which the program runs.
    working: str = ""

    def write_into(self, scratch: str) -> None:
        """The exercise's data comes last, so that it replaces a student's copy."""
        for name, content in self.files.items():
            path = Path(scratch, name)
            # An archive may hold a name that is too long, or one for both a file and a folder.
            with suppress(OSError, ValueError):
                if path.resolve().is_relative_to(Path(scratch).resolve()):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)
        if self.data:
            target = Path(scratch, self.working, self.data.name)
            if target.is_file():
                target.unlink()
            shutil.copytree(self.data, target, copy_function=shutil.copyfile, dirs_exist_ok=True)
