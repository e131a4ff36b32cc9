"""`auto` on single-label answers."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._crowd import NO_GOLD, Crowd
from ..._engine import Engine
from ..._errors import counted
from ..._estimate import Estimate, best_class
from ..._lazy import special
from ..._memory import free_bytes
from ..._types import Floats
from ..._votes import vote_shares
from ..features.matching import Matching
from ..keyed_random import keyed_uniform, structure_keys
from ..single.bwa import BWA
from ..single.weighted_vote import gold_record
from . import members


class Pool(NamedTuple):
    """The tuned constants; `bench/default_method.py` chooses them."""

    confusions: float = 0.2  # weights in a geometric mean; `bwa` has the rest
    vote: float = 0.4
    sharpness: float = 0.85  # the power of that mean, for a task with five answers


_DOUBT = 0.02  # shared among the classes of every member, so that none can veto a class
_GROWTH = 0.25  # sharpness grows with this power of a task's answers
_FLUKE = 0.2  # n answers leave this to the n of the probability spread evenly
_SIDE_WEIGHT, _SIDE_EFFECT = 0.8, 0.2  # of `matching`, if side data moves its log-odds this much
_CALIBRATION_TASKS, _FOLDS = 50, 3
_GOLD_TRUST = 100  # gold answers per worker, on average, at which the confusions take half the rest


def single_labels(
    crowd: Crowd, engine: Engine, ordered: bool, seed: int
) -> tuple[Estimate, list[str]]:
    """The estimate, and the steps that were taken in words."""
    if crowd.n_classes == 1:
        return Estimate(np.ones((crowd.n_tasks, 1)), np.ones(crowd.n_workers)), [
            "found only one class"
        ]
    estimate, steps = _pooled(crowd, engine, ordered, seed)
    known = np.flatnonzero(crowd.has_gold)
    if crowd.gold is not None and len(known) >= _CALIBRATION_TASKS:
        # Each gold task is predicted by a fit that was not told its label.
        draw = keyed_uniform(structure_keys(crowd)[0][known], 1, seed)[:, 0]
        held_out = np.empty((len(known), crowd.n_classes))
        for fold in range(_FOLDS):
            rows, gold = (draw * _FOLDS).astype(int) == fold, crowd.gold_or_none()
            gold[known[rows]] = NO_GOLD
            held_out[rows] = _pooled(replace(crowd, gold=gold), engine, ordered, seed)[0].proba[
                known[rows]
            ]
        truth = crowd.gold[known]
        estimate.proba = _powered(estimate.proba, _best_power(held_out, truth))
        accuracy = (best_class(held_out)[0] == truth).mean()
        steps.append(f"calibrated on {len(known):,} gold tasks, {accuracy:.1%} right when left out")
    elif len(known):
        steps.append(f"learned from {counted(len(known), 'gold task')}, too few to calibrate")
    unseen = _FLUKE ** np.minimum(crowd.task_sizes, 20)[:, None]
    estimate.proba = (1 - unseen) * estimate.proba + unseen / crowd.n_classes
    return estimate, steps


def pooled(confusions: Floats, average: Floats, vote: Floats, sizes: Floats, pool: Pool) -> Floats:
    """A tempered geometric mean of three posteriors."""
    weights = (pool.confusions, 1 - pool.confusions - pool.vote, pool.vote)
    logits = sum(
        w * np.log(p + _DOUBT / p.shape[1])
        for w, p in zip(weights, (confusions, average, vote), strict=True)
    )
    return special.softmax(logits * (pool.sharpness * (sizes[:, None] / 5) ** _GROWTH), axis=1)


def _pooled(crowd: Crowd, engine: Engine, ordered: bool, seed: int) -> tuple[Estimate, list[str]]:
    m, k, vote, pool = crowd.n_workers, crowd.n_classes, vote_shares(crowd), Pool()
    tables = 8 * 10 * k * max(min(crowd.n_answers, m * k), m, k)  # bytes
    if ordered:
        first, average = (
            members.confusions(crowd, engine, ordered=True),
            members.distances(crowd, engine).proba,
        )
        pool, steps = pool._replace(vote=0.0), ["pooled two models of an ordered scale"]
    elif tables > 2**30 and tables > free_bytes():
        first = members.one_coin(crowd, engine)
        average, steps = (
            first.proba,
            ["pooled one coin per worker and the vote, as confusions would not fit in memory"],
        )
    else:
        first, average = members.confusions(crowd, engine), BWA()._fit(crowd, engine).proba
        steps = ["pooled confusion matrices, bwa and the vote"]
    if (
        crowd.gold is not None
    ):  # only the confusions learn from gold that a worker is worse than chance
        right, seen = gold_record(crowd)
        wrong_by_rule = (seen >= 4) & (right < seen / k / 2)
        trust = max(
            seen.sum() / (seen.sum() + _GOLD_TRUST * m),
            min(2 * wrong_by_rule @ crowd.worker_sizes / crowd.n_answers, 1),
        )
        pool = pool._replace(
            confusions=pool.confusions + trust * (1 - pool.confusions), vote=pool.vote * (1 - trust)
        )
    proba = pooled(first.proba, average, vote, crowd.task_sizes, pool)

    if crowd.side is not None:
        model = Matching(seed=seed)
        matched = model._fit(crowd, engine).proba
        if model.task_weight_ > 0 or model.side_effect_ > _SIDE_EFFECT:
            proba = _SIDE_WEIGHT * matched + (1 - _SIDE_WEIGHT) * proba
            steps.append("used the task or worker data, through matching")
        else:
            steps.append("the task or worker data did not help")
    # Where a model would overturn a unanimous task, the most that it may do is cast doubt.
    said = best_class(vote)[0]
    rows = np.flatnonzero((vote[np.arange(len(said)), said] == 1) & (best_class(proba)[0] != said))
    lift = (proba[rows].max(axis=1) - proba[rows, said[rows]] + 0.01)[:, None]
    proba[rows] = (proba[rows] + lift * vote[rows]) / (1 + lift)
    return Estimate(proba, first.skill), steps


def _powered(proba: Floats, power: float) -> Floats:
    return special.softmax(power * np.log(np.maximum(proba, 1e-300)), axis=1)


def _best_power(held_out: Floats, truth: Floats) -> float:
    """The likeliest power on a grid, with a prior that keeps it near 1."""
    powers, rows = np.geomspace(0.2, 3, 41), np.arange(len(truth))
    fit = [
        np.log(_powered(held_out, p)[rows, truth] + 1e-6).sum() - 2 * np.log(p) ** 2 for p in powers
    ]
    return float(powers[np.argmax(fit)])
