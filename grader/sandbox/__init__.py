"""Run untrusted code in guest processes, and exchange plain data with them.

`client.py` and `watchdog.py` run in the judge, and `guest/` runs beside the student's code. They
exchange the messages in `protocol.py`. `backends/` starts the guests.
"""

from grader import limits

# The student's own, the main thread, and the three with which a `ThreadPool` manages its workers.
MOST_THREADS = limits.THREADS + 4
# For the environment of workers and guests. The cores are busy with other students.
ONE_THREAD = dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
# Likewise. With large buffers in huge pages, sending an array takes a third less time.
HUGE_BUFFERS = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
