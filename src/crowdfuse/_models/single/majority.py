"""Majority vote."""

from dataclasses import dataclass

import numpy as np

from ..._crowd import Crowd
from ..._engine import Engine
from ..._estimate import Estimate, best_labels
from ..._votes import agreement, set_agreement, split_votes, vote_shares
from ..base import Aggregator


@dataclass(kw_only=True, eq=False, repr=False)
class MajorityVote(Aggregator):
    """The most frequent label, or every label with more than half of its votes.

    Probabilities are vote shares. Skill is the share of a worker's answers that match the result,
    or for label sets the F1 of their ticks against it.
    """

    name = "majority"

    def _fit(self, crowd: Crowd, engine: Engine) -> Estimate:
        if crowd.multi_label:
            shares = crowd.with_gold_rows(vote_shares(crowd))
            return Estimate(shares, set_agreement(crowd, best_labels(shares)[0]))
        agreeing = split_votes(crowd, engine).sum(agreement, np.ones(crowd.n_workers))
        return Estimate(vote_shares(crowd), agreeing / np.maximum(crowd.worker_sizes, 1))
