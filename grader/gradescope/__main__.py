"""What the autograder's two scripts run: `try` when the image is built, then `grade`."""

import os
import sys
from pathlib import Path

from grader.errors import GraderError, UsageError
from grader.gradescope.autograder import Autograder
from grader.text import say

if __name__ == "__main__":
    action, top = sys.argv[1], Path(sys.argv[2])
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the container sees all the host's cores
    try:
        autograder = Autograder(top / "source")
        if action == "try":
            autograder.try_out(sandbox=True)
            for line in autograder.departures():
                say(line)
            say("The autograder is ready.")
        else:
            autograder.grade(top)
    except (UsageError, GraderError) as fault:
        # Without results.json, Gradescope reports a failed autograder.
        say(f"The autograder failed, and gives no score. {fault}")
        sys.exit(fault.exit_status)
