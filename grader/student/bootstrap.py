"""The text of a notebook's set-up cell. It runs where the grader may not be installed yet."""

import base64
import bz2
import importlib
import io
import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path
from typing import Any

WHEEL = "rectify_grader-*.whl"


def set_up(exercise: str, payload: str) -> None:
    unpacked = tempfile.TemporaryDirectory(prefix="rectify-")
    folder = Path(unpacked.name).resolve()
    zipfile.ZipFile(io.BytesIO(bz2.decompress(base64.b64decode(payload)))).extractall(folder)
    settings = folder / exercise / "exercise.toml"
    listed = (
        tomllib.loads(settings.read_text("utf-8")).get("files", []) if settings.exists() else []
    )
    for file in (*(folder / exercise).glob("data/**/*"), *(folder / exercise / n for n in listed)):
        copy = file.relative_to(folder / exercise)
        try:
            if not (copy.exists() or file.is_dir()):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
        except OSError:  # it was too large to be carried, or its folder cannot be written
            print(f"{copy} is missing. Copy it from your handout to {copy.resolve()}.")
    if is_installed() or install(folder):
        importlib.import_module("grader.student.notebook").adopt(exercise, unpacked)


def is_installed() -> bool:
    importlib.invalidate_caches()
    try:
        return bool(importlib.import_module("grader.student.notebook"))
    except ImportError:
        return False


def install(folder: Path) -> bool:
    here = Path.cwd()
    handouts = [
        parent / "vendor" for parent in here.parents if (parent / "exercises/course.toml").is_file()
    ]
    wheel = next((path for top in (folder, here, *handouts) for path in top.glob(WHEEL)), None)
    if wheel is None:
        print(f"The checker is not installed. Take vendor/{WHEEL} from your handout,")
        print(f"put it in {here} (in Colab: Files, then Upload), and run this cell again.")
        return False
    print("Installing the checker...")
    record = folder / "grading-environment.json"
    grading = json.loads(record.read_bytes()) if record.exists() else {}
    loaded = loaded_versions(grading)
    choices: list[list[str]] = (
        [grading["requirements"], grading["versions"]["libraries"]] if grading else []
    )
    # Grading's versions if this machine can take them, else any, else the checker alone.
    for libraries in [*choices, []]:
        command = [sys.executable, "-m", "pip", "install", str(wheel), *libraries]
        if (pip := subprocess.run(command, capture_output=True)).returncode == 0:
            break
    if pip.returncode:
        print(pip.stderr.decode(errors="replace")[-1000:])
        print(f"That failed. Install the handout's vendor/{WHEEL} for {sys.executable}.")
    elif loaded_versions(grading) != loaded:
        print("A library that this kernel has already loaded was changed to grading's version.")
    elif is_installed():
        return True
    print("Restart the kernel, and run this cell again.")
    return False


def loaded_versions(grading: dict[str, Any]) -> list[str]:
    """The installed versions of the libraries that the kernel has already imported."""
    importlib.invalidate_caches()
    modules = grading.get("modules", {})
    names = {modules[module]["name"] for module in modules if module in sys.modules}
    names &= set(grading["versions"]["libraries"]) if grading else set()
    return [found.version for name in sorted(names) for found in metadata.distributions(name=name)]
