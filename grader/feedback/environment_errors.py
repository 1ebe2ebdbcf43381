"""Failures that may come from the grading machine's Python or libraries, not from the student.

A text names only the cause and its fix, so that students with the same cause are listed together.
"""

import ast
import re
import site
import sys
from collections.abc import Iterator
from functools import lru_cache
from importlib.machinery import PathFinder

from grader.course.environment import installed_version, python_version, series
from grader.sandbox.protocol import Raised
from grader.submission.imports import modules_of, reached_from
from grader.submission.newer_syntax import newer_syntax
from grader.submission.program import Program
from grader.submission.statement import Broken, Definition, Parsed

_MISSING_MODULE = re.compile(r"No module named '(\w[\w.]{0,80})'")
# How libraries word the ImportError for an optional dependency that is not installed.
_MISSING_DEPENDENCY = re.compile(
    r"""Missing optional dependency ['"`]([\w.-]{1,80})"""
    r"""|`Import ([\w.-]{1,80})` failed"""
    r"""|pip install (?:-\S+ )*['"`]?(\w[\w-]{0,80})(?![\w\[-])"""
    r"""|(?:requires|[Ii]nstall) (?:the )?['"`]?(\w[\w-]{0,80})"""
    r"""|(\w[\w-]{0,80})['"`]? (?:is required|is not installed|must be installed)"""
)
_PLAIN_CALL = re.compile(r"[\w.]+\(")
_MOST_CAUSES = 10
# Well-known libraries, by the name that is imported.
PIP_NAMES = {
    name: name
    for name in re.findall(
        r"\w+",
        """altair astropy datascience einops gensim gymnasium h5py imageio ipywidgets jax joblib
        keras lightgbm matplotlib networkx nltk numba numpy openpyxl pandas plotly polars pyarrow
        requests scipy seaborn spacy statsmodels sympy tabulate tensorflow torch torchvision tqdm
        transformers xarray xgboost""",
    )
} | {
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python-headless",
    "IPython": "ipython",
    "mpl_toolkits": "matplotlib",
    "PIL": "pillow",
    "pylab": "matplotlib",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}
# Students misspell and invent names in numpy and the standard library all the time, so there only
# these count: what has come or gone since numpy 1.23 and Python 3.10, and gives no hint of it.
_CAME_OR_WENT = {
    "numpy": """acos acosh alen alltrue asin asinh asscalar astype atan atan2 atanh bitwise_count
        concat cumproduct cumulative_prod cumulative_sum in1d isdtype math matrix_norm
        matrix_transpose matvec msort permute_dims pow product row_stack sometrue strings svdvals
        trapezoid trapz unique_all unique_counts unique_inverse unique_values unstack vecdot vecmat
        vector_norm""",
    "Python": """aifc annotationlib asynchat asyncore audioop batched binomialvariate cgi chunk
        compression crypt deprecated distutils fma getargspec heapify_max heappop_max heappush_max
        imghdr imp kde NoDefault override pipes Placeholder ReadOnly sndhdr sumprod telnetlib
        TypeAliasType TypeIs uu uuid7""",
}
_MISSING_NAME = re.compile(
    r"module '(?P<module>[\w.]+)' has no attribute '(?P<name>\w+)'"
    r"|cannot import name '(?P<imported>\w+)' from '(?P<source>[\w.]+)'"
    r"|No module named '(?P<package>\w+\.)?(?P<part>[\w.]+)'"
)
_MESSAGES = {
    "numpy": re.compile(
        r"(?i:(removed|deprecated|expired).{0,60}numpy|numpy.{0,60}(removed|deprecated))"
        r"|only 0-dimensional arrays can be converted"
        r"|Python integer -?\d+ out of bounds for u?int"
        r"|Unable to avoid copy while creating an array"
        r"|The truth value of an empty array is ambiguous"
        r"|Calling nonzero on 0d arrays"
        r"|arrays to stack must be passed as a .sequence"
        r"|must be \(arrays of\) 3-dimensional vectors"
        r"|'numpy.ndarray' object has no attribute '(tostring|ptp|itemset|newbyteorder|mT|device)'"
        r"|unexpected keyword argument '(newshape|interpolation|stable)'"
        r"|reshape\(\) got an unexpected keyword argument '(shape|copy)'"
        r"|clip\(\) (got an unexpected keyword argument '(min|max)'|missing \d required)"
    ),
    "pandas": re.compile(
        r"'(DataFrame|Series|\w*Index)' object has no attribute "
        r"'(append|applymap|as_matrix|iteritems|ix|lookup|mad|map|swapaxes|case_when)'"
        r"|(NDFrame|DataFrame|Series)\.\w+\(\) "
        r"(got an unexpected keyword|takes from \d+ to \d+ positional)"
        r"|Invalid frequency: |Invalid value .{0,80} for dtype|agg function failed"
    ),
    "sklearn": re.compile(
        r"__init__\(\) got an unexpected keyword argument "
        r"'(affinity|base_estimator|multi_class|normalize|sparse|sparse_output)'"
        r"|unexpected keyword argument 'squared'|has no attribute 'get_feature_names(_out)?'"
    ),
    "Python": re.compile(
        r"module 'copy' has no attribute 'replace'|'int' object has no attribute 'is_integer'"
        r"|Population must be a sequence|'\w*Path' object has no attribute '(walk|full_match)'"
    ),
}
_KINDS = {
    *("AttributeError", "ImportError", "ModuleNotFoundError"),
    *("NotImplementedError", "OverflowError", "TypeError", "ValueError"),
}


def environment_causes(program: Program, raised: list[Raised]) -> list[str]:
    """Texts for the instructor about a program that lost points. `raised` is all it raised."""
    texts = {*_too_new(program), *_from_libraries(program, raised)}
    return sorted(texts)[:_MOST_CAUSES]


def _too_new(program: Program) -> Iterator[str]:
    statements = (statement for module in program.modules for statement in module.source.statements)
    for cell in {statement.cell for statement in statements if isinstance(statement, Broken)}:
        for line, feature in newer_syntax(cell.text, sys.version_info[:2]):
            # Losing a `print(...)` at top level costs nothing.
            if not _PLAIN_CALL.match(cell.lines[line - 1]):
                yield (
                    f"Too-new syntax: {feature.name} needs Python {feature.python}, and this is "
                    f"{series(python_version())}. Grade again with {feature.python} or later."
                )


def _from_libraries(program: Program, raised: list[Raised]) -> Iterator[str]:
    statements = [statement for module in program.modules for statement in module.source.parsed]
    causes = [(error, text) for error in raised if (text := _cause_of(program, error))]
    # An import inside `try` raises nothing that is seen here.
    tried = [statement for statement in statements if isinstance(statement.node, ast.Try)]
    absent = [
        (statement, name) for statement in tried for name in _absent_modules(program, statement)
    ]
    if not causes and not absent:
        return
    needed = set(reached_from(_suspects(program, statements, raised), statements))
    yield from (_missing(name) for statement, name in absent if statement in needed)
    for error, text in causes:
        if (origin := _statement_behind(statements, error)) is None or origin in needed:
            yield text


def _suspects(program: Program, statements: list[Parsed], raised: list[Raised]) -> list[Parsed]:
    """The statements that may have lost the points. A failure at top level alone costs none."""
    wanted = [statement for statement in statements if statement.binds & program.needed]
    if any(error.missing for error in raised):
        return wanted
    called = [
        origin
        for error in raised
        if (origin := _statement_behind(statements, error)) and _was_called(origin, error)
    ]
    # These may have swallowed what they raised.
    return called + [
        statement
        for statement in wanted
        if statement.is_definition
        and any(isinstance(node, ast.Try) for node in ast.walk(statement.node))
    ]


def _statement_behind(statements: list[Parsed], error: Raised) -> Parsed | None:
    """The top-level statement that was running, or the definition that a test had called."""
    for label, line in error.frames:
        found = [
            statement
            for statement in statements
            if statement.cell.label == label
            and _first_line(statement.node) <= line <= (statement.node.end_lineno or 0)
        ]
        # `import a, b` is two statements on one line.
        named = (
            statement
            for statement in found
            if any(f"'{name}" in error.message for name in _imported_packages(statement))
        )
        if found:
            return next(named, found[0])
    return None


def _first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def _was_called(origin: Parsed, error: Raised) -> bool:
    """Whether the error arose inside a function's body, not while it was being defined."""
    lines = [line for label, line in error.frames if label == origin.cell.label]
    for node in ast.walk(origin.node):
        if isinstance(node, ast.Lambda):
            return True
        if isinstance(node, Definition) and node.body[0].lineno <= lines[0] <= (
            node.end_lineno or 0
        ):
            return True
    return False


def _imported_packages(statement: Parsed) -> list[str]:
    return [name.partition(".")[0] for node in statement.imports for name in modules_of(node)]


def _absent_modules(program: Program, statement: Parsed) -> list[str]:
    own = {module.name.partition(".")[0] for module in program.modules}
    return [
        name
        for name in _imported_packages(statement)
        if name not in own and not _is_installed(name)
    ]


def _cause_of(program: Program, error: Raised) -> str | None:
    missing = error.nearest_builtin == "ModuleNotFoundError" and _MISSING_MODULE.match(
        error.message
    )
    if missing:
        top = missing[1].partition(".")[0]
        if any(module.name == top for module in program.modules):
            return None
        if top == "google" and any("colab" in cell.text for cell in program.cells.values()):
            return _missing("google.colab")
        if top == missing[1] or not _is_installed(top):
            return _missing(top)
    if library := changed_library(error.nearest_builtin, error.message):
        return _other_version(library)
    if error.nearest_builtin in ("ImportError", "ModuleNotFoundError"):
        return _missing_dependency(error.message)
    return None


def _missing_dependency(message: str) -> str | None:
    """For a library that lacks an optional dependency, as `to_markdown` may lack tabulate."""
    for found in _MISSING_DEPENDENCY.finditer(message):
        package = found[found.lastindex or 0].rstrip(".")
        modules = (module for module, name in PIP_NAMES.items() if name == package.lower())
        module = package if package in PIP_NAMES else next(modules, package)
        # In the looser wordings, the word that was found may be no library at all.
        is_library = found.lastindex in (1, 2, 3) or module in PIP_NAMES
        if is_library and not _is_installed(module):
            return _missing(module)
    return None


def _missing(module: str) -> str:
    lead = f"Missing library: `{module}`"
    if module == "google.colab":
        return f"{lead} exists only in Colab. Look at the work, and set the score by an override."
    if changed_library("ModuleNotFoundError", f"No module named '{module}'") == "Python":
        return _other_version("Python")
    if module in PIP_NAMES:
        return f"{lead}. To allow it, run `pip install {PIP_NAMES[module]}` and grade again."
    # The name is the student's choice, so it must not become a command to paste.
    return (
        f"{lead}. If it is a library that you allow, install it beside the grader and grade "
        f"again. If it is the student's own, ask for {module}.py."
    )


@lru_cache(maxsize=256)
def _other_version(library: str) -> str:
    name = PIP_NAMES.get(library, library)
    version = python_version() if library == "Python" else installed_version(name)
    here = f", which is {version} here" if version else ""
    return (
        f"Possibly written for another version of {name}{here}. The staff view shows the error. "
        "To allow it, grade again with the student's version, or set the score by an override."
    )


@lru_cache(maxsize=256)
def _is_installed(module: str) -> bool:
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    return module in sys.stdlib_module_names or PathFinder.find_spec(module, folders) is not None


def changed_library(kind: str, message: str) -> str | None:
    """The library (or "Python") that raises this error in only some of its versions.

    `kind` is the error's nearest built-in class.
    """
    if kind not in _KINDS:
        return None
    for library, pattern in _MESSAGES.items():
        if pattern.search(message):
            return library
    if not (found := _MISSING_NAME.match(message)):
        return None
    module = found["module"] or found["source"] or found["package"] or ""
    name = found["name"] or found["imported"] or found["part"]
    top = module.partition(".")[0]
    library = "Python" if not top or top in sys.stdlib_module_names else top
    if library in _CAME_OR_WENT:
        return library if name in _CAME_OR_WENT[library].split() else None
    return library if library in PIP_NAMES else None
