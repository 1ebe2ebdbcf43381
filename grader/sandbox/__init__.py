"""Run untrusted code in guest processes, and exchange plain data with them.

`client.py` and `watchdog.py` run in the judge, and `guest/` runs beside the student's code. They
exchange the messages in `protocol.py`. `backends/` starts the guests.
"""

from grader import limits

# The student's own, the main thread, and the three with which a `ThreadPool` manages its workers.
MOST_THREADS = limits.THREADS + 4
# With this in its environment, a process has large buffers in huge pages, which
# saves a third of the time to send an array.
HUGE_BUFFERS = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
