"""The text of a notebook's set-up cell. It runs where the grader may not be installed yet."""

import base64
import bz2
import importlib
import io
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

WHEEL = "rectify_grader-*.whl"


def set_up(exercise: str, payload: str) -> None:
    carried = tempfile.TemporaryDirectory(prefix="rectify-")
    folder = Path(carried.name).resolve()
    zipfile.ZipFile(io.BytesIO(bz2.decompress(base64.b64decode(payload)))).extractall(folder)
    for file in (folder / exercise).glob("data/**/*"):
        copy = file.relative_to(folder / exercise)
        if file.is_file() and not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    if is_installed() or install(folder):
        importlib.import_module("grader.student.notebook").adopt(exercise, carried)


def is_installed() -> bool:
    importlib.invalidate_caches()
    try:
        return bool(importlib.import_module("grader.student.notebook"))
    except ImportError:
        return False


def install(folder: Path) -> bool:
    here = Path.cwd()
    handouts = [it / "vendor" for it in here.parents if (it / "exercises/course.toml").is_file()]
    wheel = next((it for top in (folder, here, *handouts) for it in top.glob(WHEEL)), None)
    if wheel is None:
        print(f"The checker is not installed. Take vendor/{WHEEL} from your handout,")
        print(f"put it in {here} (in Colab: Files, then Upload), and run this cell again.")
        return False
    print("Installing the checker...")
    pip = subprocess.run([sys.executable, "-m", "pip", "install", wheel], capture_output=True)
    if pip.returncode:
        print(pip.stderr.decode(errors="replace")[-1000:])
        print(f"That failed. Install the handout's vendor/{WHEEL} for {sys.executable}.")
    elif is_installed():
        return True
    print("Restart the kernel, and run this cell again.")
    return False
