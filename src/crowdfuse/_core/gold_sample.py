"""Whether the gold tasks could be a random sample of all tasks.

Gold counts as random unless the answers show that it was picked. Each test wrongly rejects about one
random sample in a hundred, so a kind can afford a handful of them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._base.types import Array, Mask
from .chunks import PerTask
from .crowd import AnyCrowd, Crowd, gathered_rows, thinned
from .estimator import Estimate, Settings

EASY, DOUBTFUL = "easier than the rest", "more doubtful than the rest"  # for `Estimate.picked`
LEVEL = 0.01
Z = 2.576  # standard errors that a two-sided test at that level allows
_MOST_RANKED = 2**16  # tasks without gold that the gold is ranked among


def fit_unless_picked(
    crowd: AnyCrowd,
    settings: Settings,
    fit: Callable[[AnyCrowd], Estimate],
    picked: Callable[[AnyCrowd, Estimate], str],
) -> Estimate:
    """The fit with the gold, or the one without it if `picked` says how that gold was picked."""
    if crowd.n_gold and not settings.drawn_gold:
        blind = fit(crowd.changed(Crowd.without_gold))
        if how := picked(crowd, blind):
            return replace(blind, picked=how)
    return fit(crowd)


def gold_mask(crowd: AnyCrowd) -> Mask:
    """(n_tasks,) in this process."""
    return crowd.gather(crowd.each(getattr, "has_gold"))


def standing(crowd: AnyCrowd, values: PerTask) -> int:
    """1 or -1 if the gold tasks' values rank higher or lower than a random sample's would, else 0."""
    z = rank_score(*beside_gold(crowd, values))
    return int(np.sign(z)) if abs(z) > Z else 0


def beside_gold(crowd: AnyCrowd, values: PerTask) -> tuple[Array, Mask]:
    """(the values of the gold tasks and of a sample of the others, which of them are gold)"""
    known, rest = crowd.each(getattr, "has_gold"), crowd.each(_without_gold)
    own, others = (
        gathered_rows(crowd, values, tasks) for tasks in (known, thinned(crowd, rest, _MOST_RANKED))
    )
    return np.concatenate([own, others]), np.arange(len(own) + len(others)) < len(own)


def _without_gold(crowd: Crowd) -> Mask:
    return ~crowd.has_gold


def rank_score(values: Array, chosen: Mask) -> float:
    """Wilcoxon's rank sum of the chosen values, in standard errors from that of a random choice."""
    own, rest = values[chosen], values[~chosen]
    pooled = np.concatenate([own, rest[:: 1 + len(rest) // _MOST_RANKED]]).round(9)
    _, level, count = np.unique(pooled, return_inverse=True, return_counts=True)
    rank = (np.cumsum(count) - count / 2)[level]
    n, total = len(own), len(pooled)
    variance = rank.var() * (total - n) / max(n * (total - 1), 1)
    return float((rank[:n].mean() - rank.mean()) / variance**0.5) if n and variance else 0.0
