import numpy as np
from scipy import stats

from grader import mistake


@mistake("zipf_slope", hint="Which word has rank 1?")
def rarest_first(counts):
    """You rank the words from the rarest upwards."""
    ranks = np.arange(len(counts)) + 1
    return stats.linregress(np.log(ranks), np.log(sorted(counts.values()))).slope
