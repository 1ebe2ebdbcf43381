"""Trusted helper processes, which exchange pickles with their parent over two pipes."""

import os
import subprocess
import sys
from typing import BinaryIO


def start_subprocess(
    module: str, hash_seed: int, *, hears_ctrl_c: bool
) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        # -P keeps the working folder, which may be a submission, off the import path.
        [sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONHASHSEED": str(hash_seed), "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=not hears_ctrl_c,
    )


def take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Move the pipes off the standard streams, where a test's `print` would garble them."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with os.fdopen(os.open(os.devnull, os.O_RDWR), "r+b") as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(nothing.fileno(), 1)
    return requests, replies
