"""A model of label sets: how often each worker ticks a label that is true, and one that is false.

The rate is expit(base[z, label] + lean[z, worker]) for z true or false. A label's chance before any
vote is its share of the tasks, moved by how many labels are true on the other tasks of the same
workers: a team whose tasks are mostly empty is not taken for a shy one.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...._base.backend import kernels
from ...._base.types import Floats
from ...._core.chunks import Chunks
from ...._core.crowd import AnyCrowd, task_sample
from ..inference.crowds import gathered
from ..inference.history import TickSums
from ..inference.links import logit
from ..inference.votes import TIE
from .ballots import Ballots, Silence
from .together import Partners, partners_of, shared_errors

_ROUNDS, _LAST_ROUNDS = 8, 3  # the last ones know which labels go together
_TIED = 0.1  # the first belief in a label that one of two workers ticked
_TRUE_PRIOR, _FALSE_PRIOR = 30.0, 300.0  # imagined votes on such labels, at the usual rate
_ERRORS = 0.1  # the share of false ticks and of missed labels, where nothing shows it
_SAMPLED = 2**13  # tasks
# By `shared_errors`: up to where partners count in full, and from where not at all.
_TRUSTED = 0.09, 0.12
_HOPELESS = 0.3  # the same before the rates know the partners, from where it is no use to go on


class Rates(NamedTuple):
    hit: Floats  # (n_workers, n_labels)
    stray: Floats
    tick: Floats  # (n_workers, n_labels) what a tick adds to the log-odds, beyond a no
    no: Floats
    prior: Floats  # (n_labels,)
    busy: Floats  # (n_workers, 1) what a worker's presence adds to the prior
    missed: float  # the share of votes on true labels that are no
    telling: float  # 1 less the rate of ticking false labels over that of ticking true ones

    def log_odds(self, ballots: Ballots) -> Floats:
        """(n_tasks, n_labels) from each label's own votes."""
        odds = ballots.ticks.by_task(self.tick, ballots.votes.by_task(self.no))
        busy = ballots.votes.by_task(self.busy) / np.maximum(ballots.n_votes, 1)
        kernels.shift_rows(busy, self.prior, odds, len(self.prior))
        return odds


class TickModel(NamedTuple):
    rates: Rates
    sums: TickSums  # of this crowd alone
    partners: Partners | None = None
    trust: float = 0.0  # the weight of the belief that only the true labels go together


class _Counts(NamedTuple):
    """On the labels of tasks that are taken for true. A lone vote shows nothing about its worker."""

    ticks: Floats  # (n_workers, n_labels) without lone votes
    votes: Floats
    tasks: Floats  # (n_labels,)


def tick_model(
    crowd: AnyCrowd, chunks: Chunks[Ballots], silence: Silence, worth: Floats, together: bool
) -> TickModel:
    """By EM. A worker counts as `worth` independent ones. Labels may go `together`.

    It starts from the vote, in which silence has no say where workers tick only what they notice. Two
    workers alone cannot show whether one of them misses labels or the other adds them, and EM then stays
    near its start.
    """
    every, n_ticks, n_votes = chunks.sum(_all_counts)
    earlier = crowd.history and crowd.history.ticks

    def fitted(true: _Counts) -> TickModel:
        return _fitted(true, every, (n_ticks + 0.5) / (n_votes + 1), worth, earlier)

    def refitted(model: TickModel, n_rounds: int, partners: Partners | None = None) -> TickModel:
        for _ in range(n_rounds):
            model = fitted(chunks.sum(_expected_counts, model.rates, partners))
        return model

    model = fitted(chunks.sum(_first_counts, worth, silence.on is not None))
    model = refitted(model, _ROUNDS - _LAST_ROUNDS - 1)
    if together:
        sample = Ballots.of(gathered(crowd, task_sample(crowd, _SAMPLED)), silence)
        partners, errors = _partners(sample, model.rates)
        if errors < _HOPELESS:
            joint = refitted(model, _LAST_ROUNDS, partners)
            partners, errors = _partners(sample, joint.rates)
            if errors < _TRUSTED[1]:
                return joint._replace(partners=partners, trust=np.interp(errors, _TRUSTED, (1, 0)))
    return refitted(model, _LAST_ROUNDS)


def _partners(sample: Ballots, rates: Rates) -> tuple[Partners | None, float]:
    odds = rates.log_odds(sample)
    if (partners := partners_of(odds, rates.prior)) is None:
        return None, np.inf
    ticks = sample.ticks.by_task(np.ones((sample.crowd.n_workers, 1)))
    expected = sample.votes.by_task(rates.hit), sample.votes.by_task(rates.stray)
    return partners, shared_errors(odds, partners.lift(odds), ticks, sample.n_votes, expected)


def _fitted(
    true: _Counts, every: _Counts, tick_share: float, worth: Floats, earlier: TickSums | None
) -> TickModel:
    false = _Counts(*(np.maximum(a - b, 0) for a, b in zip(every, true, strict=True)))
    old = earlier or TickSums.empty(*true.ticks.shape)
    hit = _Rate.of(true.ticks, true.votes, old, 0, 1 - _ERRORS, _TRUE_PRIOR)
    stray = _Rate.of(false.ticks, false.votes, old, 1, _ERRORS * tick_share, _FALSE_PRIOR)
    no = np.log((1 - hit.each) / (1 - stray.each))
    tick = np.log(hit.each / stray.each) - no
    n_true, n_all = (tasks := np.array([true.tasks, every.tasks])) + old.by_label[2]
    usual = (n_true.sum() + 0.5) / (n_all.sum() + 1)
    share = (n_true + _TRUE_PRIOR * usual) / (n_all + _TRUE_PRIOR)
    rates = Rates(
        hit.each,
        stray.each,
        tick * worth[:, None],
        no * worth[:, None],
        prior=logit(share),
        busy=_leans(_by_worker(true.votes, every.votes, share), usual, _TRUE_PRIOR),
        missed=1 - hit.usual,
        telling=max(1 - stray.usual / hit.usual, 0),
    )
    by_worker = np.stack([hit.by_worker, stray.by_worker], axis=1)
    return TickModel(rates, TickSums(by_worker, np.array([hit.by_label, stray.by_label, tasks])))


class _Rate(NamedTuple):
    each: Floats  # (n_workers, n_labels)
    usual: float
    by_worker: Floats  # these two as in `TickSums`, without the earlier batches
    by_label: Floats

    @classmethod
    def of(
        cls, ticks: Floats, votes: Floats, old: TickSums, z: int, guess: float, prior: float
    ) -> _Rate:
        by_label = np.array([ticks.sum(axis=0), votes.sum(axis=0)])
        found, among = by_label + old.by_label[z]
        usual = (found.sum() + 2 * guess) / (among.sum() + 2)
        base = (found + prior * usual) / (among + prior)
        by_worker = _by_worker(ticks, votes, base)
        odds = np.exp(_leans(by_worker + old.by_worker[:, z], usual, prior)) * (base / (1 - base))
        return cls(np.clip(odds / (1 + odds), 1e-9, 1 - 1e-9), usual, by_worker, by_label)


def _by_worker(found: Floats, among: Floats, base: Floats) -> Floats:
    """(n_workers, 3) sums over the labels: of `found`, of what their `base` rates imply, and of `among`."""
    ones = np.ones(len(base))
    return np.column_stack([found @ ones, among @ base, among @ ones])


def _leans(sums: Floats, usual: float, prior: float) -> Floats:
    """(n_workers, 1) the log-odds of each worker's rate, less those that the labels imply."""
    own, implied = (sums.T[:2] + prior * usual) / (sums[:, 2] + prior)
    return (logit(own) - logit(implied))[:, None]


def _all_counts(ballots: Ballots) -> tuple[_Counts, int, float]:
    ones = np.ones((ballots.crowd.n_tasks, ballots.crowd.n_classes))
    n_votes = float((ones * ballots.n_votes).sum())
    return _counts(ballots, ones), len(ballots.ticks.worker), n_votes


def _first_counts(ballots: Ballots, worth: Floats, any_tick: bool) -> _Counts:
    share = ballots.shares(worth)
    true = share > (0 if any_tick else 0.5 + TIE)
    return _counts(ballots, np.maximum(true, _TIED * (share > 0) * (ballots.n_votes == 2)))


def _expected_counts(ballots: Ballots, rates: Rates, partners: Partners | None) -> _Counts:
    belief = rates.log_odds(ballots)
    if partners:
        belief += partners.lift(belief)
    kernels.to_chances(belief.ravel())
    return _counts(ballots, belief)


def _counts(ballots: Ballots, belief: Floats) -> _Counts:
    """It overwrites `belief`."""
    if ballots.n_votes.min(initial=1) < 1:
        belief *= ballots.n_votes > 0
    tasks = np.ones(len(belief)) @ belief
    if ballots.n_votes.min(initial=2) < 2:
        belief *= ballots.n_votes > 1
    return _Counts(ballots.ticks.by_worker(belief), ballots.votes.by_worker(belief), tasks)
