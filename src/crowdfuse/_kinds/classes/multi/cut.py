"""Which labels to keep, as learned from the job.

The tick rates and the skill-weighted vote rank the labels. The rates alone keep too many where a false
label tempts several workers at once, so the labels that have a majority also set a limit.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...._base.backend import kernels
from ...._base.types import Array, Floats, Mask
from ...._core.chunks import PerTask, Tally
from ...._core.crowd import AnyCrowd
from ...._core.engine import Engine
from ..inference.votes import TIE
from .ballots import Ballots, Silence
from .rates import TickModel, tick_model

# Where workers often miss a true label they also miss it together, which the rates cannot see. So the
# rates' log-odds are raised and tempered, both in proportion to the share of true labels missed. The
# lift fades where stray ticks are so common that a tick tells little.
_LIFT, _DOUBT = 6.0, 0.7
_SHARED = 0.1  # as a correlation: n votes are worth n / (1 + shared (n - 1))
_VOTE = 2.4  # log-odds for the whole weighted vote
_THIN = 150  # answers, in a job whose rates count as much as the plain vote
_PLAIN = 8.0  # log-odds for the whole plain vote
_MOST_VOTES = 99  # on a label; a task that everyone answered tells no more than this many
# Log-odds for a whole share of missed labels: how far shared misses may lift a label that is not kept.
_SHARED_MISSES = 5.0
_BARELY = 0.02  # log-odds
_STEP, _N_STEPS = 1 / 64, 2048  # of the log-odds, among which the cut is chosen


class _Model(NamedTuple):
    ticks: TickModel
    worth: Floats
    weight: Floats
    plain: Floats  # the weights of the plain vote: `worth`, unless earlier batches showed more
    thin: float  # that vote's part
    tie: float  # what is left of the log-odds where one vote stands against one
    unvoted: float  # the log-odds of a label that nobody voted on


class Logits(NamedTuple):
    rows: PerTask  # (n_tasks, n_labels) log-odds that are above 0 for the labels to keep
    ticks: TickModel


def label_logits(
    crowd: AnyCrowd, engine: Engine, worth: Floats, weight: Floats, together: bool = True
) -> Logits:
    """A worker counts as `worth` independent ones, and `weight` is from their skill."""
    m, k, silence = crowd.n_workers, crowd.n_classes, Silence.of(crowd)
    chunks = engine.split(crowd, work=8 + 2 * k, sums=2 * m * k).map(Ballots.of, silence)
    ticks = tick_model(crowd, chunks, silence, worth, together)
    earlier = 0 if crowd.history is None else crowd.history.evidence[:, 0].sum()
    n_checked = chunks.sum(_n_checked)
    model = _Model(
        ticks,
        worth,
        weight,
        plain=_THIN * worth + earlier * weight / weight.mean(),
        thin=_THIN
        / (_THIN + crowd.n_answers + (earlier if crowd.history and crowd.history.ticks else 0)),
        tie=(n_checked + _THIN / 10) / (n_checked + _THIN),
        unvoted=-np.log(k * (crowd.n_tasks + 1.0)),
    )
    scored = chunks.map(_scored, model)
    return Logits(scored.stack(_logits, model, _cut(scored.sum(_census, model))), ticks)


def _n_checked(ballots: Ballots) -> float:
    """About the answers on tasks with three or more votes a label, which show who errs which way."""
    n = ballots.n_votes
    return float((n * (n > 2)).sum() / n.shape[1])


class _Scored(NamedTuple):
    ballots: Ballots
    score: Floats  # (n_tasks, n_labels) log-odds before the cut
    n_weighted: int  # as in `_Census`


def _scored(ballots: Ballots, model: _Model) -> _Scored:
    rates = model.ticks.rates
    score, missed, n = rates.log_odds(ballots), rates.missed, ballots.n_votes
    share, several = ballots.shares(model.weight), n > 1  # a lone vote has only the rates to go by
    n_weighted = len(_counted(ballots, share > 0.5 + TIE))
    scale = (1 - _DOUBT * missed * several) / (1 + _SHARED * np.maximum(n - 1, 0))
    lift = several * (_LIFT * missed * rates.telling**2 * scale - _VOTE / 2)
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
    rates, _, partners, trust = model.ticks
    odds = rates.log_odds(scored.ballots)
    # The allowances chose the labels. They would leave rare ones too likely, and kept ones too sure.
    most = np.where(logit > 0, logit * (1 - rates.missed / 2), odds + _SHARED_MISSES * rates.missed)
    np.maximum(most, -1, out=most, where=(n == 2) & (plain > 0))  # of two, either may be right
    np.minimum(logit, most, out=logit)
    if partners:  # the workers err independently, so the model needs no allowances
        logit += trust * (odds + partners.lift(odds) - logit)
    logit[plain > 1 - TIE] = np.maximum(logit[plain > 1 - TIE], _BARELY)
    logit[(plain == 0) & (logit > -_BARELY)] = -_BARELY
    if not n.all():
        np.copyto(logit, model.unvoted, where=n == 0)
    return np.clip(logit, -200, 30, out=logit)
