"""Between scores and probabilities. SciPy has these too, but takes longer to import than a small job."""

import numpy as np

from ...._base.backend import kernels
from ...._base.types import Floats


def softmax(logits: Floats) -> Floats:
    """Of each row. It may overwrite `logits`."""
    logits = np.ascontiguousarray(logits, float)
    kernels.to_shares(logits.reshape(-1), logits.shape[1])
    return logits


def expit(logit: Floats) -> Floats:
    kernels.to_chances((chances := np.array(logit, float, order="C")).reshape(-1))
    return chances


def logit(p: Floats | float) -> Floats:
    return np.log(np.maximum(p, 1e-12) / np.maximum(1 - p, 1e-12))
