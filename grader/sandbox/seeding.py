"""Make code that never chose a seed behave the same on every run."""

import random
import sys
from typing import Any

import numpy.random
import numpy.random.bit_generator

_entropy = random.Random()
_seed = random.Random.seed


def seed_all(seed: int) -> None:
    """Seed the global generators, and the source from which unseeded ones take their seeds."""
    random.Random.seed = _seed_repeatably  # type: ignore[method-assign]
    vars(random)["seed"] = random._inst.seed
    vars(numpy.random.bit_generator)["randbits"] = _entropy.getrandbits
    _entropy.seed(seed)
    random.seed(seed)
    numpy.random.seed(seed % 2**32)
    if generator := getattr(sys.modules.get("torch"), "default_generator", None):
        generator.manual_seed(seed % 2**64)


def _seed_repeatably(self: random.Random, a: Any = None, version: int = 2) -> None:
    _seed(self, _entropy.getrandbits(64) if a is None else a, version)
