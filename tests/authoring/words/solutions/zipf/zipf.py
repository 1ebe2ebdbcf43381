"""Zipf's law

Rank a text's words from the commonest, with rank 1, downwards. On logarithmic axes, count
against rank is close to a straight line. `scipy.stats.linregress` fits one.
"""

import numpy as np
from scipy import stats


def zipf_slope(counts: dict[str, int]) -> float:
    """Return the slope of log(count) against log(rank). Raise ValueError for under two words."""
    if len(counts) < 2:
        raise ValueError("A line needs two points.")
    ranked = sorted(counts.values(), reverse=True)
    return stats.linregress(np.log(np.arange(1, len(ranked) + 1)), np.log(ranked)).slope
