"""What the autograder's two scripts run: `try` when the image is built, then `grade`."""

import os
import sys
from pathlib import Path

from grader.errors import GraderError, UsageError
from grader.gradescope.autograder import Autograder
from grader.sandbox.backends.linux import landlock
from grader.text import say


def _leave_a_view(autograder: Autograder) -> None:
    """Grading may run on another kernel than the build. A view takes too long to make each time."""
    landlock.deny_from_now_on()
    try:
        autograder.try_out(sandbox=True)
    except UsageError as fault:
        say(f"This image can grade only on a kernel with Landlock. {fault}")


if __name__ == "__main__":
    action, top = sys.argv[1], Path(sys.argv[2])
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the container sees all the host's cores
    try:
        autograder = Autograder(top / "source")
        if action == "try":
            autograder.try_out(sandbox=True)
            _leave_a_view(autograder)
            for line in autograder.departures():
                say(line)
            say("The autograder is ready.")
        else:
            autograder.grade(top)
    except (UsageError, GraderError) as fault:
        # Without results.json, Gradescope reports a failed autograder.
        say(f"The autograder failed, and gives no score. {fault}")
        sys.exit(fault.exit_status)
