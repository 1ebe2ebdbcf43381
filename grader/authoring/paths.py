"""Paths as the authors' commands print them."""

from pathlib import Path


def shown(path: Path) -> str:
    """From the working folder, where it lies below that."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
