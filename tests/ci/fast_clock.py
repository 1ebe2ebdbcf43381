"""A clock that only sleeping moves, and at once. It is kept in a file, so processes can share it.

`python fast_clock.py FILE ARGUMENTS` is `grader ARGUMENTS` with that clock for GitHub's requests.
"""

import runpy
import sys
from pathlib import Path


class FastClock:
    def __init__(self, path):
        self.path = Path(path)

    def monotonic(self):
        return float(self.path.read_text()) if self.path.exists() else 0.0

    def sleep(self, seconds):
        self.path.write_text(str(self.monotonic() + seconds))


if __name__ == "__main__":
    import githubkit.core

    from grader.ci.pulls import pacing

    pacing.time = githubkit.core.time = FastClock(sys.argv.pop(1))
    runpy.run_module("grader", run_name="__main__")
