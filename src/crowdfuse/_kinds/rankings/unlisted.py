"""What it means that an answer leaves an item out: that it is worse, or that it was not shown.

Three accounts are weighed by their likelihood:

- Lists of the best. Some items are listed far more often than others, and stand higher for it.
- Items shown evenly. All are listed about as often, wherever they stand.
- Items shown unevenly. Some are listed more often, which says nothing of where they stand.
"""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

import numpy as np

from ..._base.groups import owners
from ..._base.lazy import special
from ..._base.types import Array, Floats
from ..._core.crowd import Crowd
from ..._core.partitioned import AnyCrowd
from .orders import task_items

_EVEN, _UNEVEN = 0.8, 0.2  # the prior odds of those accounts, against lists of the best
_CLEAR = 2.0  # log-odds that leave little doubt
# The values over which the likelihoods are averaged.
_CONCENTRATIONS = np.array([1, 3, 10, 30, 1e4])  # of the chances of being listed; the last is even
_SLOPES = np.array([0.06, 0.12, 0.2, 0.35])  # of height on the rate of listing; 1/6 in Luce's model
_SPREADS = np.array([0, 0.06, 0.12, 0.2])  # of the true heights that this leaves
# In lists of the best, the rate explains most of the height, so each wider spread is ten times rarer.
_IF_BEST = 0.1 ** np.arange(len(_SPREADS)) * (_SLOPES[:, None] >= _SPREADS)
_IMAGINED = 2  # lists that hold each item as often as is usual


class Unlisted(NamedTuple):
    occur: bool
    last: bool
    clear: bool  # whether the answers leave little doubt of that


def unlisted_items(crowd: AnyCrowd) -> Unlisted:
    if not crowd.total(_any_partial):
        return Unlisted(False, False, True)
    counts, (best, shown) = crowd.total(_log_likelihoods)
    uneven = _log_mean(counts) - counts[-1]
    odds = uneven + special.logsumexp(best, b=_IF_BEST / _IF_BEST.sum()) - _log_mean(shown)
    odds -= np.logaddexp(np.log(_EVEN), np.log(_UNEVEN) + uneven)
    return Unlisted(True, bool(odds > 0), bool(abs(odds) > _CLEAR))


def _any_partial(crowd: Crowd) -> int:
    return int((crowd.values.sizes < np.diff(task_items(crowd).start)[crowd.task]).any())


def _log_likelihoods(crowd: Crowd) -> tuple[Floats, Floats]:
    """(of the items' counts by concentration, of their heights by account, slope and spread)"""
    assert crowd.values.start is not None
    items, answer, sizes = task_items(crowd), owners(crowd.values.start), crowd.values.sizes
    n_items, task = np.diff(items.start), owners(items.start)
    partial = sizes < n_items[crowd.task]
    n_lists, count = crowd.by_task(partial), np.bincount(items.listed, partial[answer])
    usual = np.bincount(task, count) / n_items / np.maximum(n_lists, 1)
    # Without a whole order, an item that nobody listed is not seen at all.
    hidden, n_lists, usual = (n_lists == crowd.task_sizes)[task], n_lists[task], usual[task]
    told, n_listed = n_lists > 0, np.bincount(items.listed)

    def lead(x: Floats) -> Floats:
        """Each item's mean lead over the lists that hold it."""
        ahead = x - (np.bincount(answer, x) / sizes)[answer]
        return (np.bincount(items.listed, ahead) / n_listed)[told]

    # An item that is listed with the chance c is chosen at the rate -log(1 - c).
    chance = (count + _IMAGINED * usual) / (n_lists + _IMAGINED)
    height = lead(-crowd.values["rank"] / sizes[answer])
    rate = lead(-np.log1p(-chance)[items.listed])
    # A list of k items gives k - 1 free heights, each with the variance (1 - 1 / k^2) / 12.
    length = (np.bincount(items.listed, sizes[answer]) / n_listed)[told]
    noise, free = (1 - length**-2 + 1e-9) / (12 * n_listed[told]), 1 - 1 / length
    doubt = (chance / (1 - chance) / (n_lists + _IMAGINED))[told]  # the rate's variance
    heights = np.zeros((2, len(_SLOPES), len(_SPREADS)))
    for (i, slope), (j, spread) in product(enumerate(_SLOPES), enumerate(_SPREADS)):
        variance = noise + slope**2 * doubt + spread**2
        squares = np.array([height - slope * rate, height]) ** 2
        heights[:, i, j] = -(squares / variance + np.log(variance)) @ free / 2
    return _beta_binomial(*(x[told] for x in (count, n_lists, usual, hidden))), heights


def _beta_binomial(k: Floats, n: Floats, usual: Floats, hidden: Array) -> Floats:
    """For each concentration, the log-likelihood of k listings in n, whose mean share is `usual`.

    Where counts of 0 are `hidden`, that is the mean of the others.
    """
    _, row, times = np.unique(k + n * n + 1j * (usual + hidden), True, return_counts=True)
    k, n, usual, hidden = k[row], n[row], usual[row], hidden[row]
    size, p = _CONCENTRATIONS[:, None], usual
    for _ in range(20):
        a, b = size * p, size * (1 - p)
        seen = 1 - hidden * np.exp(special.betaln(a, b + n) - special.betaln(a, b))
        p = usual * seen
    return (special.betaln(a + k, b + n - k) - special.betaln(a, b) - np.log(seen)) @ times


def _log_mean(logs: Floats) -> float:
    return float(special.logsumexp(logs) - np.log(logs.size))
