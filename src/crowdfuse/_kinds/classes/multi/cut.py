"""Which labels to keep, as learned from the job.

The tick rates and the skill-weighted vote rank the labels. The rates alone keep too many where a false
label tempts several workers at once, so the labels that have a majority also set a limit.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...._base.backend import kernels
from ...._base.types import Array, Floats, Mask
from ...._core.chunks import Chunks, PerTask, Tally
from ...._core.crowd import AnyCrowd
from ...._core.engine import Engine
from ..inference.links import logit
from ..inference.votes import TIE
from .ballots import Ballots, Silence

# Where workers often miss a true label they also miss it together, which the rates cannot see. So the
# rates' log-odds are raised and tempered, both in proportion to the share of true labels missed. The
# lift fades where stray ticks are so common that a tick tells little.
_LIFT, _DOUBT = 6.0, 0.7
_SHARED = 0.1  # as a correlation: n votes are worth n / (1 + shared (n - 1))
_VOTE = 2.4  # log-odds for the whole weighted vote
_THIN = 150  # answers, in a job whose rates count as much as the plain vote
_PLAIN = 8.0  # log-odds for the whole plain vote
_MOST_VOTES = 99  # on a label; a task that everyone answered tells no more than this many
_BARELY = 0.02  # log-odds
_STEP, _N_STEPS = 1 / 64, 2048  # of the log-odds, among which the cut is chosen
_ROUNDS = 8
_TIED = 0.1  # the first belief in a label that one of two workers ticked
_TRUE_PRIOR, _FALSE_PRIOR = 30.0, 300.0  # imagined votes on such labels, at the usual rate
_ERRORS = 0.1  # the share of false ticks and of missed labels, where nothing shows it


class _Model(NamedTuple):
    rates: _Rates
    worth: Floats
    weight: Floats
    plain: Floats  # the weights of the plain vote: `worth`, unless earlier batches showed more
    thin: float  # that vote's part
    tie: float  # what is left of the log-odds where one vote stands against one
    unvoted: float  # the log-odds of a label that nobody voted on


def label_logits(crowd: AnyCrowd, engine: Engine, worth: Floats, weight: Floats) -> PerTask:
    """Log-odds that are above 0 for the labels to keep.

    A worker counts as `worth` independent ones, and `weight` is from their skill.
    """
    m, k, silence = crowd.n_workers, crowd.n_classes, Silence.of(crowd)
    chunks = engine.split(crowd, work=8 + 2 * k, sums=2 * m * k).map(Ballots.of, silence)
    rates = _tick_rates(chunks, worth, any_tick=silence.on is not None)
    earlier = 0 if crowd.history is None else crowd.history.evidence[:, 0].sum()
    n_checked = chunks.sum(_n_checked)
    model = _Model(
        rates,
        worth,
        weight,
        plain=_THIN * worth + earlier * weight / weight.mean(),
        thin=_THIN / (_THIN + crowd.n_answers),
        tie=(n_checked + _THIN / 10) / (n_checked + _THIN),
        unvoted=-np.log(k * (crowd.n_tasks + 1.0)),
    )
    scored = chunks.map(_scored, model)
    return scored.stack(_logits, model, _cut(scored.sum(_census, model)))


def _n_checked(ballots: Ballots) -> float:
    """About the answers on tasks with three or more votes a label, which show who errs which way."""
    n = ballots.n_votes
    return float((n * (n > 2)).sum() / n.shape[1])


class _Scored(NamedTuple):
    ballots: Ballots
    score: Floats  # (n_tasks, n_labels) log-odds before the cut
    n_weighted: int  # as in `_Census`


def _scored(ballots: Ballots, model: _Model) -> _Scored:
    score, missed, n = model.rates.log_odds(ballots), model.rates.missed, ballots.n_votes
    share, several = ballots.shares(model.weight), n > 1  # a lone vote has only the rates to go by
    n_weighted = len(_counted(ballots, share > 0.5 + TIE))
    scale = (1 - _DOUBT * missed * several) / (1 + _SHARED * np.maximum(n - 1, 0))
    lift = several * (_LIFT * missed * model.rates.telling**2 * scale - _VOTE / 2)
    score *= scale
    share *= _VOTE * several
    score += share
    kernels.shift_rows(lift, np.zeros(k := score.shape[1]), score, k)
    return _Scored(ballots, score, n_weighted)


def _n_votes_at(ballots: Ballots, places: Array) -> Floats:
    """For places in a table of tasks by labels."""
    return ballots.n_votes.take(places // (ballots.crowd.n_classes // ballots.n_votes.shape[1]))


def _counted(ballots: Ballots, chosen: Mask) -> Array:
    """The chosen places that have three or more votes."""
    places = np.flatnonzero(chosen)
    return places[_n_votes_at(ballots, places) > 2]


class _Census(NamedTuple):
    """Of the labels of tasks with three or more votes."""

    steps: Array  # (_N_STEPS,) those with a positive score, by its size
    majorities: Tally  # those that most workers ticked, by their number of votes
    n_ticks: float  # on these
    n_weighted: int  # those that have most of the weighted vote


def _census(scored: _Scored, model: _Model) -> _Census:
    ballots, score, n_weighted = scored
    step = np.minimum(score.take(_counted(ballots, score > 0)) / _STEP, _N_STEPS - 1)
    plain = ballots.shares(model.worth)
    won = _counted(ballots, plain > 0.5 + TIE)
    n = np.minimum(_n_votes_at(ballots, won), _MOST_VOTES)
    steps = np.bincount(step.astype(np.int64), minlength=_N_STEPS)
    return _Census(steps, Tally.of(n.astype(np.int64)), float(n @ plain.take(won)), n_weighted)


def _cut(census: _Census) -> float:
    """The score that keeps as many labels as are true, or 0 if that keeps fewer.

    The labels with a majority are taken for the true ones whose binomial number of ticks was large
    enough. How narrowly they won shows the rate of ticking, and so how many others fell short.
    """
    sizes, n_won = census.majorities.keys, census.majorities.sums
    if not len(sizes):
        return 0.0
    rate = np.linspace(0.2, 0.999, 400)
    wins = np.array([_majority_chance(n, rate) for n in sizes])  # (sizes, rates)
    fit = census.n_ticks * np.log(rate) + (sizes @ n_won - census.n_ticks) * np.log1p(-rate)
    fit -= n_won @ np.log(wins)
    belief = np.exp(fit - fit.max())
    n_missed = n_won @ (belief.sum() / (wins @ belief) - 1)
    kept = np.cumsum(census.steps[::-1])[::-1]
    return _STEP * int(np.abs(kept - max(n_won.sum(), census.n_weighted) - n_missed).argmin())


def _majority_chance(n: int, rate: Floats) -> Floats:
    """That over half of n votes are ticks."""
    log_factorial = np.append(0, np.log(np.arange(1, n + 1)).cumsum())
    ticks = np.arange(n // 2 + 1, n + 1)[:, None]
    ways = log_factorial[n] - log_factorial[ticks] - log_factorial[n - ticks]
    return np.exp(ways + ticks * np.log(rate) + (n - ticks) * np.log1p(-rate)).sum(axis=0)


def _logits(scored: _Scored, model: _Model, cut: float) -> Floats:
    n, plain = scored.ballots.n_votes, scored.ballots.shares(model.plain)
    logit = (1 - model.thin) * scored.score
    logit += model.thin * _PLAIN * plain
    shift = (model.thin - 1) * cut * (n > 2) - model.thin * (_PLAIN / 2 + _BARELY)
    kernels.shift_rows(shift, np.zeros(k := logit.shape[1]), logit, k)
    if (n == 2).any():
        logit[(n == 2) & (plain > 0) & (plain < 1 - TIE)] *= model.tie
    logit[plain > 1 - TIE] = np.maximum(logit[plain > 1 - TIE], _BARELY)
    logit[(plain == 0) & (logit > -_BARELY)] = -_BARELY
    if not n.all():
        np.copyto(logit, model.unvoted, where=n == 0)
    return np.clip(logit, -200, 30, out=logit)


# A model of label sets: how often each worker ticks a label that is true, and one that is false.
#
# The rate is expit(base[z, label] + lean[z, worker]) for z true or false. A label's chance before any
# vote is its share of the tasks, moved by how many labels are true on the other tasks of the same
# workers: a team whose tasks are mostly empty is not taken for a shy one.


class _Rates(NamedTuple):
    tick: Floats  # (n_workers, n_labels) what a tick adds to the log-odds, beyond a no
    no: Floats
    prior: Floats  # (n_labels,)
    busy: Floats  # (n_workers, 1) what a worker's presence adds to the prior
    missed: float  # the share of votes on true labels that are no
    telling: float  # 1 less the rate of ticking false labels over that of ticking true ones

    def log_odds(self, ballots: Ballots) -> Floats:
        """(n_tasks, n_labels)"""
        odds = ballots.ticks.by_task(self.tick, ballots.votes.by_task(self.no))
        busy = ballots.votes.by_task(self.busy) / np.maximum(ballots.n_votes, 1)
        kernels.shift_rows(busy, self.prior, odds, len(self.prior))
        return odds


class _Counts(NamedTuple):
    """On the labels of tasks that are taken for true. A lone vote shows nothing about its worker."""

    ticks: Floats  # (n_workers, n_labels) without lone votes
    votes: Floats
    tasks: Floats  # (n_labels,)


def _tick_rates(chunks: Chunks[Ballots], worth: Floats, any_tick: bool) -> _Rates:
    """By EM. A worker counts as `worth` independent ones.

    It starts from the vote, in which with `any_tick` silence has no say. Two workers alone cannot
    show whether one of them misses labels or the other adds them, and EM then stays near its start.
    """
    every, n_ticks, n_votes = chunks.sum(_all_counts)
    counts = chunks.sum(_first_counts, worth, any_tick)
    tick_share = (n_ticks + 0.5) / (n_votes + 1)
    for _ in range(_ROUNDS - 1):
        counts = chunks.sum(_expected_counts, _fitted(counts, every, tick_share, worth))
    return _fitted(counts, every, tick_share, worth)


def _fitted(true: _Counts, every: _Counts, tick_share: float, worth: Floats) -> _Rates:
    false = _Counts(*(np.maximum(a - b, 0) for a, b in zip(every, true, strict=True)))
    hit, usual_hit = _rates(true, 1 - _ERRORS, _TRUE_PRIOR)
    stray, usual_stray = _rates(false, _ERRORS * tick_share, _FALSE_PRIOR)
    no = np.log((1 - hit) / (1 - stray))
    tick = np.log(hit / stray) - no
    usual = (true.tasks.sum() + 0.5) / (every.tasks.sum() + 1)
    share = (true.tasks + _TRUE_PRIOR * usual) / (every.tasks + _TRUE_PRIOR)
    return _Rates(
        tick * worth[:, None],
        no * worth[:, None],
        prior=logit(share),
        busy=_leans(true.votes, every.votes, share, usual, _TRUE_PRIOR),
        missed=1 - usual_hit,
        telling=max(1 - usual_stray / usual_hit, 0),
    )


def _rates(counts: _Counts, guess: float, prior: float) -> tuple[Floats, float]:
    """(by worker and label, the usual one)"""
    ticks, votes, _ = counts
    usual = (ticks.sum() + 2 * guess) / (votes.sum() + 2)
    base = (ticks.sum(axis=0) + prior * usual) / (votes.sum(axis=0) + prior)
    odds = np.exp(_leans(ticks, votes, base, usual, prior)) * (base / (1 - base))
    return np.clip(odds / (1 + odds), 1e-9, 1 - 1e-9), usual


def _leans(found: Floats, among: Floats, base: Floats, usual: float, prior: float) -> Floats:
    """(n_workers, 1) the log-odds of each worker's rate, less those that the labels' `base` implies."""
    ones = np.ones(len(base))
    own, implied = (np.array([found @ ones, among @ base]) + prior * usual) / (among @ ones + prior)
    return (logit(own) - logit(implied))[:, None]


def _all_counts(ballots: Ballots) -> tuple[_Counts, int, float]:
    ones = np.ones((ballots.crowd.n_tasks, ballots.crowd.n_classes))
    n_votes = float((ones * ballots.n_votes).sum())
    return _counts(ballots, ones), len(ballots.ticks.worker), n_votes


def _first_counts(ballots: Ballots, worth: Floats, any_tick: bool) -> _Counts:
    share = ballots.shares(worth)
    true = share > (0 if any_tick else 0.5 + TIE)
    return _counts(ballots, np.maximum(true, _TIED * (share > 0) * (ballots.n_votes == 2)))


def _expected_counts(ballots: Ballots, rates: _Rates) -> _Counts:
    kernels.to_chances((belief := rates.log_odds(ballots)).ravel())
    return _counts(ballots, belief)


def _counts(ballots: Ballots, belief: Floats) -> _Counts:
    """It overwrites `belief`."""
    if ballots.n_votes.min(initial=1) < 1:
        belief *= ballots.n_votes > 0
    tasks = np.ones(len(belief)) @ belief
    if ballots.n_votes.min(initial=2) < 2:
        belief *= ballots.n_votes > 1
    return _Counts(ballots.ticks.by_worker(belief), ballots.votes.by_worker(belief), tasks)
