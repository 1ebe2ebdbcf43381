"""The names that people forget to import."""

import math
import sys

# The modules that an edit may import: quick to load, and without effects.
_MODULES = (
    *("math", "random", "string", "re", "itertools", "functools", "collections", "operator"),
    *("statistics", "copy", "heapq", "bisect", "json", "numpy"),
)
IMPORTS = {
    **{name: f"from math import {name}" for name in dir(math) if len(name) > 1 and name[0] != "_"},
    **{name: f"import {name}" for name in _MODULES},
    **{name: f"from collections import {name}" for name in ("Counter", "defaultdict", "deque")},
    "OrderedDict": "from collections import OrderedDict",
    "reduce": "from functools import reduce",
    "deepcopy": "from copy import deepcopy",
    "np": "import numpy as np",
}


def needs_import(name: str) -> bool:
    """Whether an undefined name is one that people import."""
    return name in IMPORTS or name in sys.stdlib_module_names or name in ("pd", "plt", "torch")
