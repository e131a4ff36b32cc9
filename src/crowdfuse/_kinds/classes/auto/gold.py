"""What gold says about a posterior that was made without it.

A small regression corrects the posterior P:

    logit[k] = alpha log P[k] + beta record[k] + gamma[k]

alpha calibrates, gamma corrects a crowd that leans to a class, and record[k] says how far the workers who
gave k do better on the gold than the others. For single labels it competes with the beliefs that one
worker alone is worth following. A gold task gets the prediction that would have been made without it.

Gold may have been picked, and the answers do not always show it. So these guards always apply:

- Corrected mistakes would teach that the answers are usually wrong. The gold tasks that P or the vote
  gets wrong are weighed down to the share that a poor crowd has or, if picked, to what P expects.
- A correction that changes more of the gold tasks than of the rest was learned from corrections, and
  is dropped.
- The correction counts as far as it predicts left-out gold better than P does, and not at all if
  it gets clearly fewer right. Picked gold needs strong evidence, and then teaches only beta.
- Gold that is nearly all of one class says nothing about the others, and changes no label.

Only random gold sets how sure the result is. Only random gold is kept in a saved model, also if it only
calibrated. It is then fitted on again, with any new random gold, under the same guards.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...._base.groups import owners
from ...._base.lazy import special
from ...._base.types import Array, Floats, Mask
from ...._core.chunks import PerTask
from ...._core.crowd import AnyCrowd, Crowd, gathered_rows, task_sample, thinned
from ...._core.engine import in_threads
from ..inference.crowds import gathered, gold_of, is_multi_label, votes_of
from ..inference.folding import Folded, Levels
from ..inference.history import Taught, bare, together
from ..inference.links import expit, logit, softmax
from ..inference.rows import ByTask, Rewritten, Rows, Table, crowd_runs
from ..inference.votes import best_class, confidence_of, is_right, vote_counts
from .picking import CONTRADICTING, LEAST_WITNESSED

_PRIOR = {"alpha": (1.0, 0.4), "beta": (0.6, 1.0), "gamma": (0.0, 0.6)}  # mean and deviation
_RECORD_PRIOR = 10.0  # gold answers like the crowd's that each worker is credited with
_FOLLOWING = 0.1, 0.7  # the prior that some one worker is worth following: in a crowd, in a panel
_PANEL = 10  # workers
_MOST_FOLLOWED = 200  # workers who are considered for it
_MOST_CELLS, _MOST_TASKS = 2**20, 50_000  # of the gold that is fitted on
_MOST_INTERCEPTS = 50  # classes, up to which each has a gamma
_MOST_REFITS = 2000  # gold tasks; with more, leaving one out changes nothing
_MOST_WRONG = 0.28  # of the weighed gold that looks random, unless P expects more
_ENRICHED = 0.02  # the level of the test that the gold has too many of the tasks that it changes
_UNPROVEN = 0.1  # of the tasks, that a correction may change without mending any gold task
_PICKED_ODDS = -4.0  # the prior log-odds that picked gold teaches something
_ONE_SIDED = 0.75  # of picked gold, that one class may have
_APPLIED = 0.5  # the trust from which a correction counts as applied
_LEAST_KEPT = 5  # gold tasks that only calibrate; fewer may be corrections that no test can tell
_LEAST_POWER, _FLOOR = 0.05, 1e-9


class _Correction(NamedTuple):
    coefficients: Floats  # alpha, beta and any gammas
    gold_log_odds: Floats  # (n_workers,) log-odds of being right on gold, less the crowd's
    following: Floats  # (n_workers,) the probability that this worker is the one to follow
    record: Floats  # (2, n_workers) right gold answers, and all of them
    trust: float  # the weight of all that, beside P raised to `plain`
    plain: float
    power: float  # that the mixture is raised to


class Corrected(NamedTuple):
    posterior: PerTask
    record: Floats  # (2, n_workers) right gold answers and all of them, as they were weighed
    # What a saved model may keep: the gold tasks, their rows before the correction, and which they are.
    lesson: tuple[Crowd, Floats, PerTask] | None = None


def most_fitted(n_classes: int) -> int:
    """Gold tasks."""
    return min(_MOST_TASKS, _MOST_CELLS // n_classes)


def corrected(
    crowd: AnyCrowd, posterior: PerTask, picked: bool, taught: Taught | None = None
) -> Corrected:
    """By the crowd's own gold and, if that is random, by the gold that earlier batches `taught`."""
    used = thinned(crowd, crowd.each(getattr, "has_gold"), most_fitted(crowd.n_classes))
    gold = new = gathered(crowd, used)
    rows = own = gathered_rows(crowd, posterior, used)
    multi, n = is_multi_label(gold), gold.n_tasks
    worth = np.ones(n)
    if taught and len(old := np.flatnonzero(~taught.again)):
        gold = together(new, taught.gold.take(old))
        rows, worth = np.vstack([own, taught.proba[old]]), np.append(worth, taught.worth[old])
    correction, loo_posterior = _fitted(gold, rows, picked, worth)
    share = _changed_share(crowd, posterior, correction)
    n_kept = n - _n_changed(own, loo_posterior[:n], multi)
    enriched = not picked and special.bdtr(n_kept, n, 1 - share) < _ENRICHED
    if enriched and taught:  # doubtful gold must not cost what was taught before
        return corrected(crowd, as_taught(crowd, posterior, taught), picked)._replace(lesson=None)
    lesson: tuple[Crowd, Floats, PerTask] | None = bare(new), own, used
    if enriched or not _mends(gold, rows, loo_posterior, picked, worth, share):
        correction = _calibrating(correction)._replace(record=correction.record * (not enriched))
        loo_posterior = _raised(own, correction.plain, multi)
    if picked or enriched or (n < _LEAST_KEPT and correction.trust <= _APPLIED):
        lesson = None
    row = crowd.each(_numbered, used, crowd.counted(used)[0])
    posterior = _spared(crowd, posterior) if lesson else posterior
    posterior = crowd.each(_applied, posterior, correction, row, loo_posterior)
    return Corrected(posterior, correction.record[:, : crowd.n_workers], lesson)


def as_taught(crowd: AnyCrowd, posterior: PerTask, taught: Taught) -> PerTask:
    """Corrected by the gold of earlier batches alone."""
    gold, rows, worth, _ = taught
    correction, loo_posterior = _fitted(gold, rows, False, worth)
    share = _changed_share(crowd, posterior, correction)
    if not _mends(gold, rows, loo_posterior, False, worth, share):
        correction = _calibrating(correction)
    no_rows = crowd.each(_unnumbered)
    return crowd.each(_applied, _spared(crowd, posterior), correction, no_rows, loo_posterior[:0])


def _numbered(_: Crowd, used: Mask, before: int) -> Array:
    return np.where(used, np.cumsum(used, dtype=np.int32) + (before - 1), -1)


def _unnumbered(crowd: Crowd) -> Array:
    return np.full(crowd.n_tasks, -1, np.int32)


def _spared(crowd: AnyCrowd, posterior: PerTask) -> PerTask:
    """Rows to write to. Beside a lesson, a model of single labels needs them uncorrected too."""
    return posterior if is_multi_label(crowd) else crowd.each(_copy, posterior)


def _copy(_: Crowd, posterior: Floats) -> Floats:
    return posterior.copy()


def _mends(
    gold: Crowd, proba: Floats, loo_posterior: Floats, picked: bool, worth: Floats, share: float
) -> bool:
    """Whether a correction that changes this `share` of all tasks gets enough of the gold right."""
    gains = 1.0 * is_right(loo_posterior, gold_of(gold)) - is_right(proba, gold_of(gold))
    mended = (worth * _weights(gold, proba, picked)) @ gains
    return bool(mended >= (_FLOOR if share > _UNPROVEN else -1 - _FLOOR))


def _calibrating(correction: _Correction) -> _Correction:
    """Without the part that changes labels."""
    return correction._replace(trust=0.0, plain=correction.plain * correction.power, power=1.0)


def _fitted(
    gold: Crowd, posterior: Floats, picked: bool, worth: Floats
) -> tuple[_Correction, Floats]:
    """(the correction, each gold task's probabilities when it is left out)"""
    multi, worker = is_multi_label(gold), gold.worker
    truth = gold_of(gold) if multi else gold_of(gold)[:, None] == np.arange(gold.n_classes)
    weight = worth * _weights(gold, posterior, picked)
    counted = weight[gold.task]
    score = counted * _scores(gold, truth)
    right, seen = gold.by_worker(score), gold.by_worker(counted)
    usual = (score.sum() + 1) / (counted.sum() + 2)

    def gold_log_odds(right: Floats, seen: Floats) -> Floats:
        return logit((right + _RECORD_PRIOR * usual) / (seen + _RECORD_PRIOR)) - logit(usual)

    others = right[worker] - score, seen[worker] - counted
    if gold.unnamed:
        right, seen, others = 0.0 * right, 0 * seen, (0 * score, 0 * score)
    features = np.stack([_logs(posterior, multi), _record(gold, gold_log_odds(*others))], axis=2)
    coefficients, loo_posterior = _regression(features, truth.astype(float), multi, weight)
    following, power = np.zeros(gold.n_workers), 1.0
    if not multi and not picked:
        following, loo_posterior = _followed(
            gold, loo_posterior, weight, right, seen, _accuracy(*others)
        )
    plain, calibrated = _calibration(posterior, truth, multi, weight)
    gains = weight * (
        _log_chances(loo_posterior, truth, multi) - _log_chances(calibrated, truth, multi)
    )
    odds, commonest = gains.sum() + picked * _PICKED_ODDS, truth.mean(axis=0).max()
    if commonest > _ONE_SIDED if picked else commonest == 1 and not multi:
        odds = -np.inf
    loo_posterior = calibrated + expit(odds - gains)[:, None] * (loo_posterior - calibrated)
    if picked:
        coefficients, plain = np.array([1, coefficients[1] / max(coefficients[0], 1)]), 1.0
    elif (weight < worth).any():
        power = _calibration(loo_posterior, truth, multi, worth)[0]
        loo_posterior = _raised(loo_posterior, power, multi)
    workers = gold_log_odds(right, seen), following, np.array([right, seen])
    return _Correction(coefficients, *workers, float(expit(odds)), plain, power), loo_posterior


def _calibration(proba: Floats, truth: Array, multi: bool, weight: Floats) -> tuple[float, Floats]:
    """(the power of `proba` that fits the truth best, the rows raised to it)"""
    features = np.stack([_logs(proba, multi), np.zeros(proba.shape)], axis=2)
    fitted = _regression(features, truth.astype(float), multi, weight, intercepts=False)[0]
    return (power := max(fitted[0], _LEAST_POWER)), _raised(proba, power, multi)


def _log_chances(proba: Floats, truth: Array, multi: bool) -> Floats:
    if multi:
        return np.log(np.abs(1 - truth - proba) + _FLOOR).sum(axis=1)
    return np.log(proba[truth] + _FLOOR)


def _weights(gold: Crowd, posterior: Floats, picked: bool) -> Floats:
    """(n_tasks,) 1, but less for mistakes if there are too many."""
    multi, right = is_multi_label(gold), is_right(posterior, gold_of(gold))
    if (
        not picked
        and not multi
        and len(right) >= LEAST_WITNESSED
        and right.mean() < 1 - CONTRADICTING
    ):
        return np.ones(len(right))  # such gold was drawn, or a worker bears it out
    if not multi:
        votes = vote_counts(gold)
        right &= votes[np.arange(len(votes)), gold.gold] == votes.max(axis=1)
    most = np.clip(
        1 - confidence_of(posterior, multi).mean(), 0 if picked else _MOST_WRONG, 1 - _FLOOR
    )
    allowed = most / (1 - most) * right.sum()
    return np.where(right, 1, min(allowed / max((~right).sum(), _FLOOR), 1))


def _raised(proba: Floats, power: float, multi: bool) -> Floats:
    return (expit if multi else softmax)(power * _logs(proba, multi))


def _scores(gold: Crowd, truth: Array) -> Floats:
    """(n_answers,) 1 or 0, or for a set of labels its overlap with the true one over their union."""
    start, vote = votes_of(gold)
    answer, n = owners(start)[vote > 0], gold.n_answers
    both = np.bincount(answer, truth[gold.task[answer], gold.label[vote > 0]], n)
    either = np.bincount(answer, minlength=n) + truth.sum(axis=1)[gold.task] - both
    return np.divide(both, either, np.ones(n), where=either > 0)


def _accuracy(right: Floats, seen: Floats) -> Floats:
    return (right + 1.5) / (seen + 2)


def _logs(posterior: Floats, multi: bool) -> Floats:
    return np.clip(logit(posterior), -8, 8) if multi else np.log(posterior + _FLOOR)


def _votes(crowd: Crowd, weight: Floats) -> Floats:
    """(n_tasks, n_classes) ticks, with a weight for each answer."""
    return vote_counts(replace(crowd, worker=np.arange(len(weight), dtype=np.int32)), weight)


def _record(crowd: Crowd, gold_log_odds: Floats) -> Floats:
    record = _votes(crowd, gold_log_odds)
    if is_multi_label(crowd):  # a good worker's silence counts against a label that others tick
        record -= vote_counts(crowd) * (crowd.by_task(gold_log_odds) / crowd.task_sizes)[:, None]
    return record / np.sqrt(crowd.task_sizes)[:, None]


def _regression(
    features: Floats, truth: Floats, multi: bool, weight: Floats, intercepts: bool = True
) -> tuple[Floats, Floats]:
    """(the most probable coefficients, each row's prediction without that row), by Newton's method."""
    n, k, _ = features.shape
    n_intercepts = k * (intercepts and k <= _MOST_INTERCEPTS)
    mean, deviation = np.array(
        [_PRIOR["alpha"], _PRIOR["beta"], *[_PRIOR["gamma"]] * n_intercepts]
    ).T

    def logits(b: Floats) -> Floats:
        b = np.broadcast_to(b, (n, len(mean)))
        return np.einsum("nkf,nf->nk", features, b[:, :2]) + (b[:, 2:] if n_intercepts else 0)

    def predicted(b: Floats) -> Floats:
        return expit(logits(b)) if multi else softmax(logits(b))

    def loss(b: Floats) -> float:
        p = np.abs(1 - truth - predicted(b)) if multi else (predicted(b) * truth).sum(axis=1)
        return float(
            (((b - mean) / deviation) ** 2).sum() / 2 - (weight @ np.log(p + 1e-300)).sum()
        )

    def by_coefficient(rows: Floats) -> Floats:
        return np.hstack([np.einsum("nk,nkf->nf", rows, features), rows[:, :n_intercepts]])

    def hessians(p: Floats, per_row: bool) -> Floats:
        """X' W X, where W is diag(p (1 - p)) for sets and diag(p) - p p' for one label."""
        w, out = weight[:, None] * (p * (1 - p) if multi else p), "n" * per_row
        h = np.zeros((*[n] * per_row, len(mean), len(mean)))
        h[..., :2, :2] = np.einsum(f"nk,nkf,nkg->{out}fg", w, features, features)
        h[..., 2:, :2] = np.einsum(
            f"nk,nkf->{out}kf", w[:, :n_intercepts], features[:, :n_intercepts]
        )
        h[..., :2, 2:] = h[..., 2:, :2].swapaxes(-1, -2)
        gammas = np.arange(2, len(mean))
        h[..., gammas, gammas] = np.einsum(f"nk->{out}k", w[:, :n_intercepts])
        if not multi:
            centre = by_coefficient(np.sqrt(weight)[:, None] * p)
            h -= centre[:, :, None] * centre[:, None] if per_row else centre.T @ centre
        return h

    b = mean
    for _ in range(30):
        p = predicted(b)
        slopes = by_coefficient(weight[:, None] * (p - truth))
        curvature = hessians(p, False) + np.diag(deviation**-2)
        step = np.linalg.solve(curvature, slopes.sum(axis=0) + (b - mean) / deviation**2)
        before = loss(b)
        while np.abs(step).max() > 1e-8 and loss(b - step) > before + 1e-9:
            step /= 2
        b = b - step
        if np.abs(step).max() < 1e-7:
            break
    if n > _MOST_REFITS:
        return b, predicted(b)
    return b, predicted(
        b + np.linalg.solve(curvature - hessians(p, True), slopes[:, :, None])[:, :, 0]
    )


def _followed(
    gold: Crowd, proba: Floats, weight: Floats, right: Floats, seen: Floats, accuracy: Floats
) -> tuple[Floats, Floats]:
    """(each worker's probability of being the one to follow, `proba` with that mixed in)

    `accuracy` is each answer's author's on the other gold tasks.
    """
    eligible = np.flatnonzero(seen >= max(3, weight.sum() / 4))
    if not len(eligible):
        return np.zeros(gold.n_workers), proba
    merit = _accuracy(right, seen)[eligible]
    best = eligible[merit >= np.sort(merit)[-_MOST_FOLLOWED:][0]]
    column = np.full(gold.n_workers, -1)
    column[best] = np.arange(len(best))
    own = np.flatnonzero(column[gold.worker] >= 0)
    task, label, column = gold.task[own], gold.label[own], column[gold.worker[own]]
    # How much likelier each answer's author makes the truth than the regression does, where they differ.
    said = np.clip(proba[task, label], _FLOOR, 1 - _FLOOR)
    lift = np.where(
        label == gold_of(gold)[task], accuracy[own] / said, (1 - accuracy[own]) / (1 - said)
    )
    gains = np.zeros((gold.n_tasks + 1, len(best) + 1))  # last: no task left out; the regression
    gains[task, column] = weight[task] * np.log(lift) * (label != best_class(proba)[0][task])
    anyone = np.interp(_PANEL / np.count_nonzero(seen), (0, 1), _FOLLOWING)
    prior = np.append(np.full(len(best), anyone / np.count_nonzero(seen)), 1 - anyone)
    chances = softmax(np.log(prior) + gains.sum(axis=0) - gains)
    following, share = np.zeros(gold.n_workers), np.zeros(gold.n_answers)
    following[best], share[own] = chances[-1, :-1], chances[task, column]
    return following, _with_followed(gold, proba, share, accuracy)


def _with_followed(
    crowd: Crowd, proba: Floats, share: Floats, accuracy: Floats, k: int = 0
) -> Floats:
    """A followed answer is right at its `accuracy`, and else the other classes keep their odds."""
    proba = (proba + _FLOOR) / (1 + _FLOOR * (k or proba.shape[1]))
    wrong = share * (1 - accuracy) / (1 - proba[crowd.task, crowd.label])
    kept = (1 - crowd.by_task(share - wrong))[:, None] - _votes(crowd, wrong)
    mixed = np.maximum(kept, 0) * proba + _votes(crowd, share * accuracy)
    return mixed / mixed.sum(axis=1, keepdims=True)


def _corrected_rows(
    crowd: Crowd, proba: Floats, correction: _Correction, levels: Levels | None = None
) -> Floats:
    """With `levels`, the work is done on folded rows."""
    k, folded = crowd.n_classes, Folded.of(crowd, proba, levels) if levels else None
    if folded:
        crowd, proba = folded.crowd, folded.rows

    def scaled(rows: Floats) -> Floats:
        return rows / (rows * folded.worth).sum(axis=1, keepdims=True) if folded else rows

    (alpha, beta, *gamma), gold_log_odds, following, record, trust, plain, power = correction
    multi, worker = is_multi_label(crowd), crowd.worker
    logits = (
        alpha * _logs(proba, multi) + (gamma or 0) + beta * _record(crowd, gold_log_odds[worker])
    )
    new = expit(logits) if multi else scaled(softmax(logits))
    if following.any():
        new = scaled(_with_followed(crowd, new, following[worker], _accuracy(*record)[worker], k))
    if trust < 1:
        new = trust * new + (1 - trust) * scaled(_raised(proba, plain, multi))
    new = new if power == 1 else scaled(_raised(new, power, multi))
    return folded.unfolded(new) if folded else new


def _n_changed(old: Floats, new: Floats, multi: bool) -> int:
    if multi:
        return int(np.count_nonzero(((old > 0.5) != (new > 0.5)).any(axis=1)))
    return int(np.count_nonzero(best_class(old)[0] != best_class(new)[0]))


def _changed_share(crowd: AnyCrowd, posterior: PerTask, correction: _Correction) -> float:
    """Of the tasks, or of a sample of many, those whose result the correction changes."""
    n_changed, n = crowd.total(_changes, posterior, correction, task_sample(crowd))
    return float(n_changed / n)


def _changes(crowd: Crowd, posterior: Floats, correction: _Correction, sample: Mask) -> Array:
    levels = Levels.of(posterior.shares) if isinstance(posterior, Rows) else None
    if levels is None and not sample.all():
        crowd, posterior = crowd.take(np.flatnonzero(sample)), posterior[sample]
    runs, multi = crowd_runs(crowd, posterior) if crowd.n_tasks else (), is_multi_label(crowd)
    n_changed = sum(
        _n_changed(old, _corrected_rows(run, old, correction, levels), multi) for run, old in runs
    )
    return np.array([n_changed, crowd.n_tasks])


def _applied(
    crowd: Crowd,
    posterior: Table,
    correction: _Correction,
    row: Array,
    loo_posterior: Floats,
    levels: Levels | None = None,
) -> Table:
    """In place."""
    if isinstance(posterior, Rows):
        levels = Levels.of(posterior.shares)
        return Rewritten(_applied, crowd, posterior, correction, ByTask(row), loo_posterior, levels)

    def correct(run: Crowd) -> None:
        rows = posterior[run.task_span]
        rows[:] = _corrected_rows(run, rows, correction, levels)

    in_threads(correct, crowd.runs())
    posterior[row >= 0] = loo_posterior[row[row >= 0]]
    return posterior
