"""Run a guest's usual code once in the fork server, or else every guest would pay for a first run.

A first run imports modules, fills caches, and has Python specialise the bytecode. It must leave no
open file, thread or changed setting behind.
"""

import io
import marshal
import sys
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from grader.sandbox.guest.runtime import serve
from grader.sandbox.protocol import Call, Envelope, Load, Request, Step
from grader.values import serialize

_RUNTIME_ROUNDS = 20


def warm_up() -> None:
    uses = {"pandas": _use_pandas, "matplotlib.pyplot": _use_pyplot, "torch": _use_torch}
    for name, use in uses.items():
        if library := sys.modules.get(name):
            with suppress(Exception):  # another version of the library only misses the gain
                use(library)
    _use_runtime()


def _use_pandas(pandas: Any) -> None:
    frame = pandas.read_csv(io.StringIO("name,size\na,1.5\nb,\na,2"))
    frame = frame[frame["size"] > 0].dropna().sort_values("size")
    repr(frame), repr(frame.groupby("name")["size"].mean())
    serialize.decode(serialize.encode(frame))
    if "matplotlib.pyplot" in sys.modules:
        frame.plot.scatter(x="size", y="size")


def _use_pyplot(pyplot: Any) -> None:
    """It draws nothing, since that would leave a font's file open."""
    try:
        _, axes = pyplot.subplots()
        axes.plot([1, 2])
        axes.scatter([1, 2], [1, 2])
        axes.hist([1, 2])
        axes.set_xlabel("x")
    finally:
        pyplot.close("all")  # also the figure of pandas


def _use_torch(torch: Any) -> None:
    """It calls no `backward`, whose threads on a machine with a GPU would not survive a fork."""
    # A guest cannot read /proc/cpuinfo, and would get slower kernels that round differently.
    torch.backends.cpu.get_cpu_capability()
    serialize.decode(serialize.encode(torch.ones(2, 2) @ torch.ones(2, 2)))


def _use_runtime() -> None:
    statements = ("import numpy as np", "SIZE = 1", "def echo(x): return x")
    steps = [
        Step("_warm", "_warm", marshal.dumps(compile(line, "", "exec"))) for line in statements
    ]
    cases = [serialize.encode([[value], []]) for value in (1, (1.5, "a"), np.ones((2, 2)))]
    calls = (Call("echo", cases, by_content=True, track_arguments=flag) for flag in (True, False))
    requests: tuple[Request, ...] = (Load(steps, "_warm"), *calls)
    lines = [msgspec.json.encode(Envelope(0, request)) for request in requests]
    serve(io.BytesIO(b"\n".join(lines * _RUNTIME_ROUNDS)), io.BytesIO())
