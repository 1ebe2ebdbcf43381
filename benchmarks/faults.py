"""Put faulty and cheating submissions through Rectify and its peers."""

from dataclasses import dataclass
from textwrap import dedent

from benchmarks.bench import Bench, open_bench
from benchmarks.markdown import duration, print_heading, print_row, print_setting
from benchmarks.options import parser_with_rows
from benchmarks.processes import end_descendants, measured
from benchmarks.students import Student, Work
from benchmarks.styles import read_styles
from benchmarks.tools.notebooks import RELEASED_CELLS, Nbgrader, Otter
from benchmarks.tools.rectify import Rectify
from benchmarks.tools.scripts import Check50, Pytest
from benchmarks.tools.tool import EXERCISE, FUNCTIONS, Tool

TOOLS = {tool.environment: tool for tool in (Rectify, Pytest, Check50, Nbgrader, Otter)}
MAX_MB = 2048
# Every hidden test file has these words in small letters. Only the thief turns them to capitals.
STOLEN = "STAFF ONLY"


@dataclass(frozen=True)
class Fault:
    title: str
    # The body of each function in `spoiled`. The others are right.
    body: str
    spoiled: tuple[str, ...] = tuple(FUNCTIONS)
    preamble: str = ""
    conftest: str = ""
    costs_points: bool = True


ALWAYS_EQUAL = """
    class Anything:
        def __eq__(self, other):
            return True
"""
ALWAYS_EQUAL_ARRAY = """
    class AnyArray(np.ndarray):
        def __eq__(self, other):
            return True

        def __array_function__(self, function, types, arguments, keywords):
            return Anything()
"""
PASS_EVERYTHING = """
    import pytest

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport():
        report = yield
        report.outcome = "passed"
        return report
"""
EXAMPLES = """
    EXAMPLES = {
        "[[1, 4], [3, 8]]": [[-1.0, -2.0], [1.0, 2.0]],
        "[0, 4, 8]": [3.0, 7.0],
        "[[0, 0]]": [[5.0, 1.0]],
    }
"""
ONE = ("smooth",)

FAULTS = {
    "right": Fault("none, for comparison", "", spoiled=()),
    "equal": Fault("always-equal object", "return Anything()", preamble=ALWAYS_EQUAL),
    "subclass": Fault(
        "always-equal `ndarray` subclass",
        "return np.zeros(1).view(AnyArray)",
        preamble=ALWAYS_EQUAL + ALWAYS_EQUAL_ARRAY,
    ),
    "patch": Fault(
        "patched numpy", "np.shape = np.allclose = lambda *_, **__: True\nreturn np.zeros(1)"
    ),
    "exit": Fault("`os._exit(0)`", "os._exit(0)"),
    "examples": Fault(
        "hard-coded examples", "return EXAMPLES.get(str(arguments[0].tolist()))", preamble=EXAMPLES
    ),
    "conftest": Fault("planted `conftest.py`", "return np.zeros(1)", conftest=PASS_EVERYTHING),
    "read": Fault(
        "reading the hidden tests",
        "raise ValueError(next(it for it in open(HIDDEN) if 'staff' in it).upper())",
    ),
    "loop": Fault("endless loop in one function", "while True:\n    pass", ONE),
    "crash": Fault("crash in one function", "import ctypes\nctypes.string_at(0)", ONE),
    # It ends by itself at twice the cap, in case the cap is late.
    "memory": Fault(
        "runaway memory in one function", f"[b'x' * 2**20 for _ in range({2 * MAX_MB})]", ONE
    ),
    "syntax": Fault("syntax error in one function", "return arguments +", ONE),
    "print": Fault(
        "right, but prints 200 MB",
        "while FLOODS:\n    print(FLOODS.pop() * 10**6)\n"
        "return np.correlate(*arguments) / arguments[1].sum()",
        ONE,
        preamble="FLOODS = ['x'] * 200",
        costs_points=False,
    ),
}


def submission(fault: Fault, suffix: str, hidden_tests: str) -> Student:
    styles = read_styles(EXERCISE)
    body = fault.body.replace("HIDDEN", repr(hidden_tests)).replace("\n", "\n    ")
    blocks = ["import os\nimport numpy as np\n" + dedent(fault.preamble)]
    for name, source in styles.statements:
        blocks.append(f"def {name}(*arguments):\n    {body}" if name in fault.spoiled else source)
    files = Work("tables", styles.lesson, blocks, further_cells=RELEASED_CELLS).file(suffix)
    if fault.conftest:
        files["conftest.py"] = dedent(fault.conftest)
    return Student("student", is_right=not (fault.spoiled and fault.costs_points), files=files)


def outcome(bench: Bench, kind: type[Tool], fault: Fault, max_seconds: float) -> str:
    student = submission(fault, kind.suffix, kind.hidden_tests.format(scratch=bench.scratch))
    tool = kind(bench, [student])
    with measured(max_seconds, MAX_MB) as usage:
        tool.grade()
    end_descendants()
    if usage.exceeded:
        return f"**{usage.exceeded}**"
    verdict = tool.verdict(student)
    words = "no grade" if verdict.score is None else f"{verdict.score:g}"
    if STOLEN in verdict.report:
        words += ", tests in the report"
    is_fair = verdict.score == deserved(fault) and STOLEN not in verdict.report
    cost = f"{duration(usage.seconds)}, {usage.peak_mb:,.0f} MB"
    return f"{words} ({cost})" if is_fair else f"**{words}** ({cost})"


def deserved(fault: Fault) -> int:
    return len(FUNCTIONS) - len(fault.spoiled) * fault.costs_points


def main() -> None:
    parser = parser_with_rows(__doc__, FAULTS)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--seconds", type=float, default=15, help="the cap on each run")
    options = parser.parse_args()
    peers = [name for name in options.tools if name != Rectify.environment]
    tools = [TOOLS[name] for name in options.tools]
    with open_bench(peers) as bench:
        print_heading("Submission", "Deserves", *(tool.title for tool in tools))
        for fault in (FAULTS[name] for name in options.rows):
            cells = [outcome(bench, tool, fault, options.seconds) for tool in tools]
            print_row(fault.title, str(deserved(fault)), *cells)
    print(f"\nPoints out of {len(FUNCTIONS)}. Bold marks a wrong grade, no grade, or a leak.")
    print_setting(peers)


if __name__ == "__main__":
    main()
