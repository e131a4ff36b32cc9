"""What the workers' use of labels and votes shows about how to read them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._base.groups import offsets, owners
from ..._base.memory import require_memory
from ..._base.types import Array, Codes, Floats, Mask
from ..._core.chunks import Tally
from ..._core.crowd import Crowd, Values
from .inference.crowds import votes_of

_LEAST_MIXED = 3  # pairs of answers that would differ in case, if it meant nothing
_ROUNDS = 30


def spelling_use(crowd: Crowd, group: Codes) -> tuple[Floats, Tally]:
    """(`_pairs` within tasks, the uses by worker and class), of the classes that share a `group`."""
    start, vote = votes_of(crowd)
    used = (np.bincount(group)[group] > 1)[crowd.label] & (vote > 0)
    answer, label, k = owners(start)[used], crowd.label[used], np.int64(len(group))
    by_task, by_worker = (Tally.of(own[answer] * k + label) for own in (crowd.task, crowd.worker))
    return _pairs(by_task, group), by_worker


def case_matters(use: tuple[Floats, Tally], group: Codes) -> bool:
    """Whether the spelling goes with the task: it varies far less on a task than in a worker's answers."""
    (n_pairs, n_mixed), (n_own, n_own_mixed) = use[0], _pairs(use[1], group)
    expected = n_pairs @ (n_own_mixed / np.maximum(n_own, 1))
    return bool(expected >= _LEAST_MIXED and n_mixed.sum() < expected / 2)


def _pairs(uses: Tally, group: Codes) -> Floats:
    """(2, n_classes) by group: the pairs of uses that have one owner, and those spelled in two ways."""
    k, n = len(group), uses.sums.astype(float)
    owner, label = np.divmod(uses.keys, k)
    whole = Tally.of(owner * k + group[label], n)
    pairs = np.bincount(whole.keys % k, whole.sums * (whole.sums - 1) / 2, k)
    return np.array([pairs, pairs - np.bincount(group[label], n * (n - 1) / 2, k)])


def vote_use(crowd: Crowd) -> Floats:
    """(4, n_workers) ticks, explicit no votes, labels left unlisted, and answers that list nothing."""
    start, vote = votes_of(crowd)
    worker = np.repeat(crowd.worker, sizes := np.diff(start))
    yes, no = (np.bincount(worker[own], minlength=crowd.n_workers) for own in (vote > 0, vote < 0))
    unlisted = crowd.worker_sizes * np.int64(crowd.n_classes) - yes - no
    return np.array([yes, no, unlisted, crowd.by_worker(sizes == 0)], float)


def box_tickers(use: Floats) -> Mask:
    """The workers who had boxes to tick, and no way to vote no.

    One who could, and was asked little, may never have needed to. EM finds how many of each there are.
    """
    yes, no, unlisted, _ = use
    says_no, present = no > 0, yes + no + unlisted > 0
    never = (yes[says_no].sum() / (yes + no)[says_no].sum()) ** yes * (yes > 0)
    ticker = (present & ~says_no).astype(float)
    for _ in range(_ROUNDS):
        share = ticker.sum() / present.sum()
        ticker = (present & ~says_no) * share / np.maximum(share + (1 - share) * never, 1e-300)
    return (ticker > 0.5) | (use[3] > 0)  # only boxes allow an answer that lists nothing


def with_implied_votes(crowd: Crowd, had_boxes: Mask) -> Crowd:
    """With every no listed of the answers that `had_boxes`, so that all other silence can be unknown.

    An answer with an explicit no had none: it may be its worker's second look at a few labels.
    """
    (start, vote), k, filled = votes_of(crowd), crowd.n_classes, had_boxes.copy()
    filled[owners(start)[vote < 0]] = False
    sizes = np.where(filled, k, np.diff(start))
    require_memory(3 * sizes.sum(), "listing every vote", "give --unticked, or --memory")
    new_start, answer = offsets(sizes), owners(start)
    label: Array = (np.arange(new_start[-1]) - np.repeat(new_start[:-1], sizes)).astype(np.int32)
    votes = np.full(len(label), -1, np.int8)
    rank = np.where(filled[answer], crowd.label, np.arange(len(vote)) - start[answer])
    place = new_start[answer] + rank
    label[place], votes[place] = crowd.label, vote
    return replace(crowd, values=Values({"label": label, "vote": votes}, new_start), unticked=0)
