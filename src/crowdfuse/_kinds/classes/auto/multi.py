"""`auto` on multi-label answers, before gold."""

from __future__ import annotations

import numpy as np

from ...._base.types import Floats
from ...._core.crowd import Crowd
from ...._core.engine import Engine
from ...._core.estimator import Estimate, Settings
from ...._core.partitioned import AnyCrowd
from ..inference.links import expit
from ..inference.votes import MOST_LONE, vote_counts
from ..multi.cut import label_logits
from ..multi.set_weights import steady_weights, worker_weights
from .side import add_task_priors


def label_sets(
    crowd: AnyCrowd, engine: Engine, votes: Floats, _: Settings
) -> tuple[Estimate, list[str]]:
    """The estimate, and the steps that were taken in words. `votes` is what each worker counts for."""
    if crowd.unnamed:
        estimate, weight = Estimate(None, votes), votes
        logit = label_logits(crowd.changed(Crowd.as_one_worker), engine, votes, weight)
        steps = ["ranked labels by their votes"]
    else:
        estimate = worker_weights(crowd, engine)
        weight = steady_weights(crowd, estimate.skill) * votes
        logit = label_logits(crowd, engine, votes, weight)
        steps = ["ranked labels by the workers' skill and tick rates"]
    if crowd.side is not None and crowd.side.has_tasks:
        logit = crowd.gather(logit)
        n_helped = add_task_priors(crowd.side, logit, engine)
        logit = crowd.scatter(logit)
        steps.append(f"the task data helped on {n_helped:,} of {crowd.n_classes:,} labels")
    estimate.posterior = crowd.each(_probabilities, logit)
    estimate.worker_columns["weight"] = weight / weight.sum()
    return estimate, steps


def keep_unanimous_ticks(crowd: Crowd, posterior: Floats) -> Floats:
    """In place. A label that all ticked is kept, and one that nobody ticked is not.

    A lone answer's tick, which nothing checks, is never near certain.
    """
    ticks = vote_counts(crowd)
    np.minimum(posterior, MOST_LONE, out=posterior, where=crowd.task_sizes[:, None] == 1)
    np.maximum(posterior, 0.505, out=posterior, where=ticks == crowd.task_sizes[:, None])
    return np.minimum(posterior, 0.495, out=posterior, where=ticks == 0)


def _probabilities(_: Crowd, logit: Floats) -> Floats:
    return expit(logit)
