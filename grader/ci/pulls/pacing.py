"""Keeps requests within GitHub's rate limits, in the way that its documentation asks."""

import re
import sys
import time
from collections import deque

from githubkit.exception import RateLimitExceeded, RequestFailed

from grader import limits
from grader.ci.pulls.model import RateLimited

# GitHub allows 80 writes a minute and 500 an hour, and asks for a second between them.
_WRITES_PER_HOUR = 500
_PAUSE_SECONDS = 1
# A secondary limit may have no header, and the same status as a missing permission.
_TOO_FAST = re.compile("rate limit|abuse detection|submitted too quickly", re.IGNORECASE)


def is_rate_limit(fault: RequestFailed) -> bool:
    status = fault.response.status_code
    says_so = status in (403, 422) and bool(_TOO_FAST.search(fault.response.text))
    return isinstance(fault, RateLimitExceeded) or status == 429 or says_so


class Pacer:
    """Each method raises `RateLimited` once the run may wait no longer."""

    def __init__(self) -> None:
        self._writes: deque[float] = deque(maxlen=_WRITES_PER_HOUR)
        self._waited = 0.0

    def before_request(self) -> None:
        # To go on asking while limited risks a ban.
        if self._waited > limits.RATE_LIMIT_WAIT_SECONDS:
            raise RateLimited("GitHub's rate limit is used up. Run again in an hour.")

    def before_write(self) -> None:
        if self._writes:
            time.sleep(_PAUSE_SECONDS)
        is_full = len(self._writes) == _WRITES_PER_HOUR
        if is_full and (seconds := self._writes[0] + 3600 - time.monotonic()) > 0:
            time.sleep(self._allow(seconds))
        self._writes.append(time.monotonic())

    def seconds_to_wait(self, fault: RequestFailed, retries: int) -> float:
        """What GitHub asks for, or else a minute. A refusal that repeats doubles the wait."""
        if isinstance(fault, RateLimitExceeded):
            return self._allow(max(fault.retry_after.total_seconds(), 2**retries))
        return self._allow(60 * 2**retries)

    def _allow(self, seconds: float) -> float:
        self._waited += seconds
        self.before_request()
        print(f"Waiting {seconds:.0f} s for GitHub's rate limit.", file=sys.stderr)
        return seconds
