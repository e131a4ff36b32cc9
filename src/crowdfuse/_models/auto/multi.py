"""`auto` on multi-label answers. `mljmf` ranks the labels; where to cut is a matter of its own."""

from __future__ import annotations

import numpy as np

from ..._crowd import Crowd
from ..._engine import Engine
from ..._errors import counted
from ..._estimate import Estimate
from ..._groups import owners
from ..._lazy import special
from ..._types import Floats
from ..._votes import vote_counts
from ..features.task_prior import TaskPrior
from ..multi.factors import score_estimate
from ..multi.mljmf import MLJMF

# Workers miss true labels far more often than they tick false ones, so this share of the weighted
# vote is enough. Above _FEW answers it rises towards one half, and a whole job of about
# _THIN answers, whose weights mean little, moves towards the plain vote.
_CUT, _FEW, _THIN = 0.35, 10, 30
_CALIBRATION_TASKS = 30
_FIT_ANSWERS = 5  # gold answers that weigh as much as the fitted skill


def label_sets(crowd: Crowd, engine: Engine) -> tuple[Estimate, list[str]]:
    """The estimate, and the steps that were taken in words."""
    model, steps = MLJMF(), ["ranked labels by mljmf"]
    skill, score = model._fit(crowd, engine).skill, model.scores_
    weight = model.weights_ + 1e-3 / crowd.n_workers
    known = np.flatnonzero(crowd.has_gold)
    unguided = _logits(crowd, score, weight)
    logit = unguided
    if len(known):
        skill, before = _with_gold(crowd, skill), _mean_vote(crowd, weight)
        weight = np.maximum(skill, 0) + 1e-3
        logit = _logits(crowd, score + _mean_vote(crowd, weight) - before, weight)
        steps.append(f"weighed workers on {counted(len(known), 'gold task')}")
    if crowd.gold is not None and len(known) >= _CALIBRATION_TASKS:
        slope, shift = _calibration(unguided[known].ravel(), crowd.gold[known].ravel())
        logit = slope * logit + shift
        steps.append("calibrated on them")
    if crowd.side is not None and crowd.side.has_tasks:
        n_helped = _add_task_priors(crowd, logit)
        steps.append(f"the task data helped on {n_helped:,} of {crowd.n_classes:,} labels")

    ticks = vote_counts(crowd)
    logit = np.where(ticks == crowd.task_sizes[:, None], np.maximum(logit, 0.02), logit)
    logit = np.where(ticks == 0, logit - np.maximum(logit + 0.02, 0), logit)
    return Estimate(special.expit(logit), skill, {"weight": weight / weight.sum()}), steps


def _logits(crowd: Crowd, score: Floats, weight: Floats) -> Floats:
    if crowd.unticked:  # else silence is no vote, and mljmf's own cut allows for it
        own = weight[crowd.worker]
        n = crowd.by_task(own) ** 2 / crowd.by_task(own**2)  # answers that carry weight
        cut = _CUT + (0.5 - _CUT) * np.maximum(1 - _FEW / n, 0)[:, None]
        thin = _THIN / (_THIN + crowd.n_answers)
        cut += thin * (0.5 - cut)
        score = score + thin * (_mean_vote(crowd, np.ones(crowd.n_workers)) - score)
        lead = (score + 1) / 2 - cut
        score = np.where(lead > 0, lead / (1 - cut), lead / cut)
    return special.logit(score_estimate(crowd, score, weight[crowd.worker], weight).proba)


def _mean_vote(crowd: Crowd, weight: Floats) -> Floats:
    mass, ticks = crowd.by_task(weight[crowd.worker])[:, None], vote_counts(crowd, weight)
    return (ticks - (mass - ticks if crowd.unticked else vote_counts(crowd, weight, -1))) / mass


def _with_gold(crowd: Crowd, skill: Floats) -> Floats:
    """Skill mixed with informedness on gold: the share of true labels ticked, less that of false ones."""
    assert crowd.gold is not None
    vote_start, vote = crowd.votes
    answer = owners(vote_start)[vote > 0]
    verdict = crowd.gold[crowd.task[answer], crowd.label[vote > 0]]
    rates = []
    for value in (1, 0):
        chances = crowd.by_worker((crowd.gold == value).sum(axis=1)[crowd.task])
        rates.append(
            np.bincount(crowd.worker[answer], verdict == value, crowd.n_workers)
            / np.maximum(chances, 1)
        )
    seen = crowd.by_worker(crowd.has_gold[crowd.task])
    return (_FIT_ANSWERS * skill + seen * (rates[0] - rates[1])) / (_FIT_ANSWERS + seen)


def _calibration(logit: Floats, truth: Floats) -> tuple[float, float]:
    """Platt scaling, with a prior at leaving things as they are."""
    from scipy.optimize import minimize

    def loss(x: Floats) -> float:
        z = np.exp(x[0]) * logit + x[1]
        return float((np.logaddexp(0, z) - truth * z).sum() + 2 * x @ x)

    log_slope, shift = np.round(minimize(loss, np.zeros(2), bounds=[(-2, 1), (-5, 5)]).x, 3)
    return np.exp(log_slope), shift


def _add_task_priors(crowd: Crowd, logit: Floats) -> int:
    """Add, in place, what each task's text or numbers say. Counts the labels where they say anything."""
    assert crowd.side is not None
    by_task, n_helped = TaskPrior(crowd.side), 0
    for column in logit.T:
        posterior = special.expit(np.column_stack([-column, column]))
        base = (posterior.sum(axis=0) + 1) / (len(column) + 2)
        prior = by_task.prior(posterior, posterior / base, base)
        if by_task.weight:
            lift = np.log(np.maximum(prior, 1e-9) / base)
            column += (lift[:, 1] - lift[:, 0]) / 2  # half, as the workers read the same text
            n_helped += 1
    return n_helped
