"""The default method where a task is a prompt with its pair: which of the two is better there.

The first of the pair leads by d, which is one of six steps. Worker w picks the left with the chance

    sigmoid(h g_w d_left + l_w)

g is their acuity, l their lean to the left, and h the worth of the strength that they gave. All are
fitted by EM. A lean is learned only where a pair was shown both ways, since the better response may
usually stand on one side. A tie speaks for a small d, and wins a task if most of its answers are ties.

A posterior's row is (the chance that the first is better, the chance of a tie if that is the outcome
or else 0, the first's mean margin). Gold is FIRST, SECOND or TIE.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.backend import kernels
from ..._base.errors import counted
from ..._base.lazy import special
from ..._base.types import Array, Codes, Floats, Mask
from ..._core.crowd import NO_GOLD, SWAPPED, AnyCrowd, Crowd
from ..._core.engine import Engine
from ..._core.estimator import Estimate, Settings
from .codec import IS_SAMPLE, STRENGTH
from .default import chose_first, left_share
from .voices import joined_codes, voices_of

SECOND, FIRST, TIE = 0, 1, 2
_STEPS = np.array([-1.8, -0.9, -0.25, 0.25, 0.9, 1.8])
_STEP_PRIOR = np.array([0.15, 0.2, 0.15, 0.15, 0.2, 0.15])
_ACUITY, _CROWD_SPREAD, _ACUITY_SPREAD, _LEAN_SPREAD = 1.2, 0.7, 0.5, 0.4
_CLOSENESS = 0.8  # how far a tie lowers the log-odds of a lead, for each unit of it
_N_STRENGTHS, _ROUNDS = 3, 30
_TRUSTED_ACUITY = 3.0
_ONE_SIDED, _BY_CHANCE = 0.95, 1e-3
_MOST_SURE = 0.99  # as workers share mistakes
_UNSEEN = 0.5  # of EM's information, that the unknown winners take


class _Chunk(NamedTuple):
    crowd: Crowd
    cell: (
        Codes  # of each answer, by worker, shown both ways, strength, swapped and picking the left
    )
    vote: Floats  # (n_answers,) what it counts for
    checked: Floats  # the same, but 0 for a tie and where nothing checks it
    known: Floats  # (n_tasks,) 1 or -1 where gold or trusted workers name the winner
    ties: Floats  # (n_tasks,) their votes


class Habits(NamedTuple):
    acuity: Floats  # (n_workers,)
    lean: Floats
    worth: Floats  # (_N_STRENGTHS,)
    error: Floats  # of the acuity

    def gaps(self) -> Floats:
        """(worker, 1, strength, swapped, 1, step) h d_left"""
        return (self.worth[:, None, None] * [[1], [-1]] * _STEPS)[None, None, :, :, None]

    def logits(self) -> Floats:
        acuity, lean = (own.reshape(-1, 1, 1, 1, 1, 1) for own in self[:2])
        return acuity * self.gaps() + lean

    def table(self) -> Floats:
        """(cell, step) log-likelihoods."""
        logs = special.log_expit(self.logits() * [[-1], [1]])
        return np.repeat(logs, 2, axis=1).reshape(-1, len(_STEPS))


def accuracy(acuity: Floats) -> Floats:
    return special.expit(acuity[:, None] * np.abs(_STEPS)) @ _STEP_PRIOR


def fit_preferences(crowd: AnyCrowd, engine: Engine, settings: Settings) -> Estimate:
    m = crowd.n_workers
    trusted = np.zeros(m, bool) if settings.trusted is None else settings.trusted
    picks = crowd.total(side_picks)
    constant, has_sides = (
        _constant_workers(picks) & ~trusted,
        picks[1].any(),
    )  # chosen and rejected have none
    chunks = engine.split(crowd, work=16, sums=144 * m).map(
        _chunk, constant, voices_of(m, settings.groups.values()), trusted, has_sides
    )
    habits = Habits(np.full(m, _ACUITY), np.zeros(m), np.ones(_N_STRENGTHS), np.ones(m))
    for _ in engine.track(range(_ROUNDS), "preferences", _ROUNDS):
        old, counts = habits, chunks.sum(_counts, habits.table())
        habits = _updated(habits, counts.reshape(m, 2, _N_STRENGTHS, 2, 2, -1))
        habits.acuity[trusted] = _TRUSTED_ACUITY
        if np.abs(habits.acuity - old.acuity) @ crowd.worker_sizes < 2e-3 * crowd.n_answers:
            break
    habits.acuity[constant] = 0
    steps = ["weighed each worker's choices on a prompt's pair, whichever way round it stood"]
    if constant.any():
        steps.insert(
            0, f"set aside {counted(int(constant.sum()), 'worker')} who kept to one answer"
        )
    if trusted.any():
        steps.append(f"believed {counted(int(trusted.sum()), 'trusted worker')}")
    steps += [f"counted the workers of {name!r} as one" for name in settings.groups]
    return Estimate(
        chunks.stack(_posterior, habits.table(), trusted),
        accuracy(habits.acuity),
        description=f"auto: {'; '.join(steps)}",
        details={"habits": habits},
        set_aside=constant,
    )


def _constant_workers(picks: Floats) -> Mask:
    """Those who nearly always give one answer, where the other workers do not."""
    n = picks.sum(axis=0)
    usual = (picks.sum(axis=1, keepdims=True) - picks + 1) / (n.sum() - n + 2)
    rare = special.bdtrc(picks - 1, n.astype(np.int64), usual) < _BY_CHANCE
    return ((picks >= _ONE_SIDED * n) & (usual < 0.85) & rare).any(axis=0) & (n < n.sum())


def side_picks(crowd: Crowd) -> Floats:
    """(3, n_workers) answers for the left, for the right, and ties."""
    side = np.sign(left_share(crowd) - 0.5)
    return np.array([crowd.by_worker(side == own) for own in (1, -1, 0)])


def _chunk(crowd: Crowd, aside: Mask, voice: Codes, trusted: Mask, has_sides: bool) -> _Chunk:
    values, task, share = crowd.values.fields, crowd.task, left_share(crowd)
    swapped, n_voices = values[SWAPPED] > 0, crowd.task_sizes * 1.0
    vote = 1.0 * ~aside[crowd.worker]
    if IS_SAMPLE in values:
        code = joined_codes(task, voice[crowd.worker])
        vote /= np.bincount(code)[code]
        n_voices = crowd.by_task(vote)
    n_swapped = crowd.by_task(swapped)
    both_ways = (n_swapped > 0) & (n_swapped < crowd.task_sizes) & has_sides
    strength = np.clip(np.ceil(values[STRENGTH]), 1, _N_STRENGTHS) - 1 if STRENGTH in values else 0
    cell = (2 * crowd.worker + both_ways[task]) * _N_STRENGTHS + strength
    known = np.sign(crowd.by_task(trusted[crowd.worker] * (2 * chose_first(crowd) - 1)).round(9))
    if crowd.gold is not None:
        known = np.select([crowd.gold == own for own in (NO_GOLD, FIRST, SECOND)], [known, 1, -1])
    is_checked = (n_voices > 1 + 1e-9) | (known != 0) | both_ways
    cell = (4 * cell + 2 * swapped + (share > 0.5)).astype(np.int32)
    return _Chunk(
        crowd,
        cell,
        vote,
        vote * np.abs(2 * share - 1) * is_checked[task],
        known,
        crowd.by_task(vote * (share == 0.5)),
    )


def _beliefs(chunk: _Chunk, table: Floats, weight: Floats, known: Array | float) -> Floats:
    logs = np.where(np.multiply.outer(known, _STEPS) < 0, -1e9, np.log(_STEP_PRIOR))
    logs = logs - _CLOSENESS * chunk.ties[:, None] * np.abs(_STEPS)
    kernels.add_sparse_dot(chunk.crowd.task, chunk.cell, weight, table, logs, len(_STEPS))
    return special.softmax(logs, axis=1)


def _counts(chunk: _Chunk, table: Floats) -> Floats:
    beliefs, counts = _beliefs(chunk, table, chunk.checked, chunk.known), np.zeros(table.shape)
    kernels.add_sparse_dot(
        chunk.cell, chunk.crowd.task, chunk.checked, beliefs, counts, len(_STEPS)
    )
    return counts


def _updated(habits: Habits, counts: Floats) -> Habits:
    """One Newton step for each figure. `counts` is by worker, then as in `Habits.gaps`."""
    p, gaps, within = special.expit(habits.logits()), habits.gaps(), (1, 2, 3, 4, 5)
    miss, weight = counts * (np.array([[0], [1]]) - p), counts * p * (1 - p)
    curvature = (weight * gaps**2).sum(within)
    acuity = _shrunk(habits.acuity, (miss * gaps).sum(within), curvature, _ACUITY, _ACUITY_SPREAD)
    lean = _shrunk(habits.lean, miss[:, 1:].sum(within), weight[:, 1:].sum(within), 0, _LEAN_SPREAD)
    pull, others = habits.acuity.reshape(-1, 1, 1, 1, 1, 1) * gaps, (0, 1, 3, 4, 5)
    log_worth = np.log(habits.worth)
    log_worth += ((miss * pull).sum(others) - 10 * log_worth) / (
        (weight * pull**2).sum(others) + 10
    )
    error = (_UNSEEN * curvature + _ACUITY_SPREAD**-2 / 2) ** -0.5
    return Habits(np.maximum(acuity, 0), lean, np.exp(log_worth - log_worth[0]), error)


def _shrunk(old: Floats, slope: Floats, curvature: Floats, usual: float, spread: float) -> Floats:
    """Towards the crowd's own mean, which is drawn towards `usual`."""
    pull, kept = slope + curvature * old, 1 / (1 + curvature * spread**2)
    mean = (pull @ kept + usual / _CROWD_SPREAD**2) / (curvature @ kept + _CROWD_SPREAD**-2)
    return old + np.clip((pull * spread**2 + mean) * kept - old, -0.5, 0.5)


def _posterior(chunk: _Chunk, table: Floats, trusted: Mask) -> Floats:
    crowd, vote, lead = chunk.crowd, chunk.vote, 2 * chose_first(chunk.crowd) - 1
    first = _beliefs(chunk, table, vote * np.abs(lead), 0.0) @ (_STEPS > 0)
    if trusted.any():  # the others can settle a tie or cast doubt, but not overturn
        own = trusted[crowd.worker]
        verdict = crowd.by_task(own * lead).round(9)
        first = np.where(verdict * (first - 0.5) < 0, 0.5 + 0.02 * np.sign(verdict), first)
        is_decided = (verdict != 0) | (2 * crowd.by_task(own * (lead == 0)) > crowd.by_task(own))
        vote = vote * (own | ~is_decided[crowd.task])
    total, ties = crowd.by_task(vote), crowd.by_task(vote * (lead == 0))
    # One worker who picks the same side both ways round has no preference.
    is_even = (np.abs(first - 0.5) < 1e-6) | (
        (np.abs(crowd.by_task(vote * lead)) < 1e-9) & (total < 1 + 1e-9)
    )
    tie = np.where(
        (2 * ties > total + 1e-9) | is_even, np.maximum((ties + 1) / (total + 2), 0.5), 0
    )
    margin = crowd.by_task(vote * lead * crowd.values.fields.get(STRENGTH, 1)) / np.maximum(
        total, 1e-9
    )
    return np.column_stack([first.clip(1 - _MOST_SURE, _MOST_SURE), tie, margin])


def outcomes(posterior: Floats) -> Array:
    return np.where(posterior[:, 1] > 0, TIE, posterior[:, 0] > 0.5)
