"""Majority vote."""

from dataclasses import dataclass

import numpy as np

from ..._crowd import Crowd
from ..._engine import Engine
from ..._estimate import Estimate, best_class, best_labels
from ..base import Aggregator
from ..votes import set_agreement, vote_shares


@dataclass(kw_only=True, eq=False, repr=False)
class MajorityVote(Aggregator):
    """The most frequent label, or every label with more than half of its votes.

    Probabilities are vote shares. Skill is the share of a worker's answers that match the result,
    or for label sets the F1 of their ticks against it.
    """

    name = "majority"

    def _fit(self, crowd: Crowd, engine: Engine) -> Estimate:
        shares = vote_shares(crowd)
        if crowd.multi_label:
            return Estimate(shares, set_agreement(crowd, best_labels(shares)[0]))
        agrees = best_class(shares)[0][crowd.task] == crowd.label
        return Estimate(shares, crowd.by_worker(agrees) / np.maximum(crowd.worker_sizes, 1))
