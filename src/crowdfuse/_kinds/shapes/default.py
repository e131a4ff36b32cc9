"""The default method: match the marks, then decide which objects exist, where, and of what class."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..._base.backend import kernels
from ..._base.groups import offsets
from ..._base.types import Array, Floats
from ..._core.chunks import Chunks
from ..._core.crowd import AnyCrowd, Crowd, TaskValues, Values
from ..._core.engine import Engine
from ..._core.reliability import distinct_keys
from ..._structured.weights import LEAST_LONE_ERROR
from .clusters import Clusters, clustered
from .existence import Detection, fit_detection, unseen_objects, wanted
from .geometry import COORDINATES, Lists, hits, matched
from .radius import Radius

_CUTS = (0.25, 0.4)  # the range of the least confidence that is kept
_DISPROVED = 0.1  # the chance of being there, below which half the answers do not keep an object
_PRIOR_UNSEEN = 3.0  # objects
_SIZES = 4  # clusters of one mark, two, three, and more
_SHIFTS = np.linspace(-4, 4, 81)  # of the log-odds, from which gold chooses
# A few corrections can pass for a random sample, and would vouch for every lone mark. So a rise needs more.
_LOG_PRIOR = -((_SHIFTS / np.where(_SHIFTS > 0, 0.5, 1)) ** 2) / 2
_ROUNDS = 4
_PRIOR_MARKS = 5.0
_PLACING_ROUNDS = 3
_DEGREES_OF_FREEDOM = 4.0
_PRIOR_PLACED = 4.0
_PRIOR_UNBIASED = 10.0  # marks
_SHARED = 0.3  # of the scatter of an object's marks: an error that averaging does not remove
_USUAL = 0.1  # error, until the answers show it


class Candidates(NamedTuple):
    """Every cluster of a chunk as an object."""

    crowd: Crowd
    radius: float
    zoom: Floats  # (n_tasks,)
    task: Array
    size: Array  # its marks
    objects: Lists
    real: Floats
    confidence: Floats  # that it is real, and has this class and place
    unseen: Floats  # (n_tasks,)


class Correction(NamedTuple):
    """What random gold asks for."""

    shifts: Floats  # (_SIZES,) of the candidates' log-odds
    unseen: float  # a factor


def fit_objects(
    crowd: AnyCrowd, engine: Engine, radius: Radius
) -> tuple[Chunks[Candidates], Correction]:
    chunks = engine.split(crowd, work=2048, sums=8 * crowd.n_workers).map(clustered, radius)
    chunks, detection = fit_detection(chunks, crowd.n_workers)
    class_skill = _fit_class_skill(chunks, crowd.n_workers, crowd.n_classes)
    edges = chunks.map(edges_of)
    _fit_precision(edges, crowd.n_workers, 2 if radius.usual else 4)
    candidates = edges.map(_candidates, detection, class_skill)
    if not crowd.n_gold:
        return candidates, Correction(np.zeros(_SIZES), 1.0)
    likelihood, (unseen, expected) = candidates.sum(_against_gold)
    shifts = _SHIFTS[(likelihood + _LOG_PRIOR).argmax(axis=1)]
    return candidates, Correction(
        shifts, (max(unseen, 0) + _PRIOR_UNSEEN) / (expected + _PRIOR_UNSEEN)
    )


def _candidates(edges: Edges, detection: Detection, class_skill: _ClassSkill) -> Candidates:
    chunk = edges.clusters
    label, right_class = classes(chunk, class_skill)
    start = offsets(np.bincount(chunk.task, minlength=chunk.crowd.n_tasks))
    objects = Lists(np.ascontiguousarray(places(edges)), label, start[:-1], start[1:])
    real = chunk.real * wanted(chunk, detection)
    confidence = real * right_class * _well_placed(edges)
    if not chunk.radius:
        confidence *= objects.place[:, 2:].all(axis=1)
    size, unseen = chunk.size.astype(int), unseen_objects(chunk, detection)
    return Candidates(
        chunk.crowd, chunk.radius, chunk.zoom, chunk.task, size, objects, real, confidence, unseen
    )


def _shifted(p: Floats, shift: Any) -> Floats:
    p = np.minimum(p, 0.999)
    return p / (p + (1 - p) * np.exp(-shift))


def _corrected(found: Candidates, correction: Correction) -> Floats:
    return _shifted(found.confidence, correction.shifts[np.minimum(found.size, _SIZES) - 1])


def _against_gold(found: Candidates) -> tuple[Floats, Floats]:
    """((_SIZES, shifts) the log-likelihood of which candidates the gold has;
    how many more objects it has than the candidates account for, and how many were expected)"""
    crowd, likelihood = found.crowd, np.zeros((_SIZES, len(_SHIFTS)))
    if not crowd.n_gold:
        return likelihood, np.zeros(2)
    gold = Lists.of(crowd.gold.values)
    partner = matched(found.objects, gold, found.radius, 0.5, 0.0, found.confidence).partner
    known = np.flatnonzero(crowd.has_gold[found.task] & (found.confidence > 0.01))
    right = np.isin(known, partner)
    for column, shift in enumerate(_SHIFTS):
        p = _shifted(found.confidence[known], shift)
        likelihood[:, column] = np.bincount(
            np.minimum(found.size[known], _SIZES) - 1, np.log(np.where(right, p, 1 - p)), _SIZES
        )
    # A candidate of the wrong class or place is in the gold too, as a mark without a partner.
    misplaced = (found.real - found.confidence)[known].sum()
    unseen = len(partner) - right.sum() - misplaced
    return likelihood, np.array([unseen, found.unseen[crowd.has_gold].sum()])


def best_cut(candidates: Chunks[Candidates], correction: Correction) -> float:
    """Keeping an object raises the expected F1 if its chance is over half that F1."""
    right, total = candidates.sum(_expected_counts, correction)
    return float(np.clip(round(right / max(total, 1), 2), *_CUTS))


def _expected_counts(found: Candidates, correction: Correction) -> Floats:
    confidence = _corrected(found, correction)
    kept = confidence[confidence >= _CUTS[1]]
    return np.array(
        [kept.sum(), len(kept) + found.real.sum() + correction.unseen * found.unseen.sum()]
    )


def kept_objects(found: Candidates, correction: Correction, cut: float) -> TaskValues:
    """A task's confidence is its expected F1.

    What everyone marked is kept, and so is what half marked unless it is very likely false. A doubtful
    class or place lowers the confidence of those, but does not remove them.
    """
    crowd, confidence = found.crowd, _corrected(found, correction)
    most = np.where(crowd.task_sizes > 1, 1, 1 - LEAST_LONE_ERROR)
    confidence = np.minimum(confidence, most[found.task])
    n = crowd.task_sizes[found.task]
    there = found.real * confidence / np.maximum(found.confidence, 1e-300)
    voted = (found.size == n) | ((2 * found.size >= n) & (there >= _DISPROVED))
    kept = np.flatnonzero((confidence >= cut) | (voted & (confidence > 0)))
    place = found.objects.place[kept].round(6) + 0.0
    order = np.lexsort((place[:, 0], found.task[kept]))
    kept, place = kept[order], place[order]
    fields = dict(zip(COORDINATES, place.T.copy(), strict=False))
    fields |= {"label": found.objects.label[kept], "confidence": confidence[kept]}
    n_kept, n_right = (
        np.bincount(found.task[kept], x, crowd.n_tasks) for x in (None, confidence[kept])
    )
    n_true = (
        np.bincount(found.task, np.maximum(found.real, confidence), crowd.n_tasks)
        + correction.unseen * found.unseen
    )
    f1 = np.where(n_kept > 0, 2 * n_right / np.maximum(n_kept + n_true, 1), np.exp(-n_true))
    return TaskValues(Values(fields, offsets(n_kept)), np.minimum(f1, most))


def against_results(found: Candidates, posterior: TaskValues) -> Floats:
    """(5, n_workers) on tasks with gold or another answer: answers, marks, objects, matches of the two,
    and the sum of those marks' distances from their objects, centre to centre."""
    crowd, radius = found.crowd, found.radius
    results = Lists.of(posterior.values).take(crowd.task)
    marks = Lists.of(crowd.values)
    pairs = hits(results, marks, radius, 0.0 if radius else 0.3)
    hit = np.flatnonzero(pairs.partner >= 0)
    gap = marks.place.take(hit, axis=0) - results.place.take(pairs.partner[hit], axis=0)
    offset = np.zeros(len(pairs.partner))
    offset[hit] = np.hypot(*(gap if radius else gap[:, :2] + gap[:, 2:] / 2).T)
    judged = ((crowd.task_sizes > 1) | crowd.has_gold)[crowd.task]
    rows = (
        1,
        crowd.values.sizes,
        results.stop - results.first,
        pairs.by_pair(pairs.partner >= 0),
        pairs.by_pair(offset) * found.zoom[crowd.task],
    )
    return np.array([crowd.by_worker(judged * row) for row in rows])


# Each object's class. A worker knows it with some chance, and otherwise guesses as the crowd does.


class _ClassSkill(NamedTuple):
    knows: Floats  # (n_workers,)
    shares: Floats  # (n_classes,) of the marks


class Votes(NamedTuple):
    """The marks that have a class. A choice is a class that some mark of a cluster has."""

    worker: Array  # (n_votes,)
    choice: Array
    counted: Floats  # (n_votes,) its cluster's chance of being an object, or 0 if it is alone there
    cluster: Array  # (n_choices,) sorted
    label: Array


def _fit_class_skill(chunks: Chunks[Clusters], n_workers: int, n_classes: int) -> _ClassSkill:
    model = _ClassSkill(np.full(n_workers, 0.7), np.ones(n_classes))
    if n_classes < 2:
        return model
    counts, votes = chunks.sum(_class_counts) + 1e-3, chunks.map(_votes)
    model = model._replace(shares=counts / counts.sum())
    for _ in range(_ROUNDS):
        knew, n = votes.sum(_known, model)
        usual = (knew.sum() + 1.6) / (n.sum() + 2)
        model = model._replace(knows=(knew + _PRIOR_MARKS * usual) / (n + _PRIOR_MARKS))
    return model


def classes(chunk: Clusters, model: _ClassSkill) -> tuple[Array, Floats]:
    """(each cluster's class, or -1 if no mark has one; the chance that it is right)"""
    label, chance = np.full(len(chunk.size), -1, np.int32), np.ones(len(chunk.size))
    if len(model.shares) < 2:
        label[chunk.cluster[chunk.crowd.label >= 0]] = 0
        return label, chance
    votes = _votes(chunk)
    cluster, posterior, best = votes.cluster, _posterior(votes, model), np.zeros(len(label))
    np.maximum.at(best, cluster, posterior)
    wins = np.flatnonzero(posterior >= best[cluster] - 1e-9)
    wins = wins[np.diff(cluster[wins], prepend=-1) > 0]
    label[cluster[wins]], chance[cluster[wins]] = votes.label[wins], posterior[wins]
    return label, chance


def _class_counts(chunk: Clusters) -> Floats:
    crowd = chunk.crowd
    return np.bincount(crowd.label + 1, chunk.real[chunk.cluster], crowd.n_classes + 1)[1:].astype(
        float
    )


def _votes(chunk: Clusters) -> Votes:
    crowd = chunk.crowd
    marks = np.flatnonzero(crowd.label >= 0)
    cluster = chunk.cluster[marks]
    keys, choice = distinct_keys(cluster * crowd.n_classes + crowd.label[marks])
    worker = crowd.worker[chunk.answer[marks]].astype(np.intp)
    counted = (chunk.real * (chunk.size > 1))[cluster]
    return Votes(worker, choice, counted, *np.divmod(keys, crowd.n_classes))


def _odds(votes: Votes, model: _ClassSkill) -> Floats:
    """(n_votes,) of having known the class and not guessed it, if it is the true one."""
    return (model.knows / (1 - model.knows))[votes.worker] / model.shares[votes.label][votes.choice]


def _posterior(votes: Votes, model: _ClassSkill) -> Floats:
    """(n_choices,) the classes that nobody chose keep their prior share."""
    cluster, shares = votes.cluster, model.shares[votes.label]
    score = np.log(shares) + np.bincount(votes.choice, np.log1p(_odds(votes, model)))
    top = np.zeros(cluster.max(initial=-1) + 1)
    np.maximum.at(top, cluster, score)
    mass = np.exp(score - top[cluster])
    unchosen = np.maximum(1 - np.bincount(cluster, shares), 0) * np.exp(-top)
    return mass / (np.bincount(cluster, mass) + unchosen)[cluster]


def _known(votes: Votes, model: _ClassSkill) -> Floats:
    """(2, n_workers) votes whose class was known, and all that count."""
    odds, n = _odds(votes, model), len(model.knows)
    knew = _posterior(votes, model)[votes.choice] * odds / (1 + odds)
    return np.array([np.bincount(votes.worker, votes.counted * x, n) for x in (knew, 1)], float)


# Where each object is. A mark's edge is the true one + its worker's bias + Student's t noise.
#
# Errors are in units of the box's width or height, or of the points' radius.


class Precision(NamedTuple):
    bias: Floats  # (4 or 2, n_workers)
    variance: Floats  # (n_workers,)


class Edges(NamedTuple):
    """A chunk's marks, measured from their cluster's mean: left, top, right and bottom, or x and y."""

    clusters: Clusters
    given: Floats  # (4 or 2, n_marks)
    centre: Floats  # (4 or 2, n_clusters), which fitting updates
    variance: Floats  # (n_clusters,) of each row of it; likewise


def edges_of(chunk: Clusters) -> Edges:
    values = chunk.crowd.values
    marks = [values["x"], values["y"]]
    if not chunk.radius:
        marks += [values["x"] + values["width"], values["y"] + values["height"]]
    mean, unit = _frame(chunk)
    given = np.array(
        [
            (x - m[chunk.cluster]) / u[chunk.cluster]
            for x, m, u in zip(marks, mean, unit, strict=True)
        ]
    )
    return Edges(chunk, given, np.zeros(mean.shape), np.zeros(len(chunk.size)))


def _fit_precision(chunks: Chunks[Edges], n_workers: int, n_edges: int) -> Precision:
    model = Precision(np.zeros((n_edges, n_workers)), np.full(n_workers, _USUAL**2))
    for step in range(_PLACING_ROUNDS + 1):
        sums = chunks.update(_sweep, model, step > 0)
        if step < _PLACING_ROUNDS:
            n, squares, weight, shifts = sums[0], sums[1], sums[2], sums[3:]
            usual = (squares.sum() + 0.1 * _USUAL**2) / (n.sum() + 0.1)
            bias = shifts / (weight + _PRIOR_UNBIASED)
            bias -= (bias @ weight / max(weight.sum(), 1e-9))[:, None]
            model = Precision(bias, (squares + _PRIOR_PLACED * usual) / (n + _PRIOR_PLACED))
    return model


def places(edges: Edges) -> Floats:
    """(n_clusters, 4 or 2) in pixels. A lone mark stays as it was drawn."""
    mean, unit = _frame(edges.clusters)
    place = mean + edges.centre * unit * (edges.clusters.size > 1)
    if not edges.clusters.radius:
        place[2:] = np.maximum(place[2:] - place[:2], 0)
    return place.T


def _well_placed(edges: Edges) -> Floats:
    """(n_clusters,) the chance of an IoU of 0.5 with the object, or of being within half the radius."""
    chunk = edges.clusters
    scatter = chunk.by_cluster((edges.given**2).mean(axis=0)) / np.maximum(chunk.size - 1, 1)
    variance = edges.variance + _SHARED * scatter
    if chunk.radius:
        freedom = _DEGREES_OF_FREEDOM * chunk.size  # a mean has lighter tails than one mark
        return 1 - (1 + 0.5**2 / (freedom * variance)) ** (-freedom / 2)
    # -log IoU is about the sum of the four edges' absolute errors, whose log is near logistic.
    return 1 / (1 + (variance / 0.2**2) ** 1.75)


def _frame(chunk: Clusters) -> tuple[Floats, Floats]:
    """(the clusters' mean edges, their units)"""
    mean = chunk.mean.T.copy()
    if chunk.radius:
        return mean, np.full(mean.shape, chunk.radius)
    unit = np.maximum(mean[[2, 3, 2, 3]], 1e-12)
    mean[2:] += mean[:2]
    return mean, unit


def _sweep(edges: Edges, model: Precision, robust: bool) -> Floats:
    """Moves the centres. Gives for each worker: marks, squared errors, weight, and each edge's shift."""
    chunk = edges.clusters
    marks = chunk.cluster, chunk.crowd.worker.take(chunk.answer), chunk.real * (chunk.size > 1)
    sums, freedom = (
        np.zeros((3 + len(model.bias), len(model.variance))),
        _DEGREES_OF_FREEDOM * robust,
    )
    scratch = np.empty(edges.given.shape), np.zeros((len(chunk.size), 2 * len(model.bias)))
    kernels.place_edges(*marks, edges.given, *model, freedom, *scratch, *edges[2:], sums)
    return sums
