"""Recognise the errors of code that was written for another version of Python or of a library."""

import re
import sys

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
_KINDS = {"AttributeError", "ImportError", "ModuleNotFoundError"}
_KINDS |= {"NotImplementedError", "OverflowError", "TypeError", "ValueError"}


def changed_library(kind: str, message: str) -> str | None:
    """The library's module, or "Python". `kind` is the error's nearest built-in class."""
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
