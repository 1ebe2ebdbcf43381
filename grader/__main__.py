"""`python -m grader`, for where the `grader` script is not on the path."""

import sys
from pathlib import Path

# The working folder may be a submission, with a `numpy.py` of its own.
sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != Path.cwd()]

from grader.cli import main  # noqa: E402

main()
