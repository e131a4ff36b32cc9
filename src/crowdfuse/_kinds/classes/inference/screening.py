"""Workers whose answers would mislead any model that takes workers to be independent.

Three rules name suspects: those who are constant, copy each other or answer at random. Each rule errs
on some honest jobs, so every suspect is then heard in the same way, by `_heard`.
"""

from __future__ import annotations

import operator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...._base.backend import kernels
from ...._base.groups import distinct, mix, numbered, taken
from ...._base.types import Array, Codes, Floats, Mask
from ...._core.chunks import Largest, Tally
from ...._core.crowd import AnyCrowd, Crowd
from ...._core.engine import Engine
from .crowds import is_multi_label, label_crowd, rejects_explicitly, votes_of
from .families import Family, exact_copies
from .keyed_random import key_totals
from .rows import class_mass
from .votes import gold_codes, label_counts, split_votes
from .worker_pairs import Pairs, alike_pairs, components

_SURPRISE = np.log(100)  # how unlikely a run of equal answers must be to count
_LEAST_RUN = 8  # answers
_MOST_BLOCS = 16  # only the largest blocs are examined
_LEAST_FOR_RANDOM = 50  # answers; with fewer, a weak worker cannot be told from a random one
_CHANCE_ERRORS = 3  # a random worker's lift is within this many standard errors of 0
_HARMFUL_SHARE = 1 / 3  # of all answers, from which random workers are set aside
_CONVICTING = 2.0  # standard errors
_LEAST_KAPPA = 0.01  # agreement among suspects that is too small to matter, however sure it is


class Screening(NamedTuple):
    constant: Mask  # (n_workers,)
    copying: Mask
    pairs: Pairs  # who answers like whom, whether or not they form a bloc against the rest
    chance: float  # that two answers on different tasks are equal
    copies: list[Family]  # of workers who give the same answers, and are not set aside
    saw_gold: bool  # whether gold decided about a bloc
    repeating: Mask  # constant, with witnesses who lean against them: enough for a flag


def screen(crowd: AnyCrowd, engine: Engine) -> Screening:
    plain = as_single_label(crowd)
    varies = _varying_workers(plain, engine)
    suspected = constant = _constant_workers(plain, varies, engine)
    pairs, counts = alike_pairs(plain, engine, ~constant)
    pairs, shares = pairs.among(varies), counts / max(counts.sum(), 1)
    copying, on_gold = _copying_workers(plain, constant, pairs, engine)
    standing = _heard(plain, constant | copying, engine)
    convicted, repeating = on_gold | (standing >= _CONVICTING), constant & (standing > 0)
    constant, copying, chance = constant & convicted, copying & convicted, float(shares @ shares)
    copies = exact_copies(plain, engine, pairs.among(~copying), chance, suspected)
    return Screening(constant, copying, pairs, chance, copies, bool(on_gold.any()), repeating)


def _heard(crowd: AnyCrowd, suspects: Mask, engine: Engine) -> Floats:
    """By how many standard errors the other workers agree less with each suspect than with each other."""
    if not suspects.any():
        return np.zeros(len(suspects))
    gap, square = split_votes(crowd, engine).sum(_witness_gaps, ~suspects).T
    return np.round(gap / np.sqrt(np.maximum(square, 1e-6)), 6)


def _witness_gaps(crowd: Crowd, witness: Mask) -> Floats:
    sums, answers = np.zeros((crowd.n_workers, 2)), (crowd.task_start, crowd.worker, crowd.label)
    kernels.witness_gaps(*answers, witness.astype(np.int32), np.zeros(crowd.n_classes), sums)
    return sums


def as_single_label(crowd: AnyCrowd) -> AnyCrowd:
    """With each distinct set of ticks as a class.

    Where workers vote only on the labels that they list, those who list the same ones share a task.
    """
    if not is_multi_label(crowd):
        return crowd
    explicit = rejects_explicitly(crowd)
    own = crowd.each(_patterns)
    return crowd.changed(_by_pattern, own, crowd.total(_distinct_patterns, own).keys, explicit)


def random_workers(crowd: AnyCrowd, engine: Engine) -> Mask:
    """Those with answers enough to show that they match the others no better than chance.

    A few are harmless, so this finds none unless they gave a third of the answers. The noise in the
    weights of so many adds up.
    """
    if not _many_are_weak(crowd, engine):
        return np.zeros(crowd.n_workers, bool)
    from .shrunk import one_coin

    n, fit = np.maximum(crowd.worker_sizes, 1), one_coin(crowd, engine)
    odds = fit.skill / (1 - fit.skill) * (crowd.n_classes - 1)
    base = crowd.total(_mass, fit.posterior) / crowd.n_tasks
    chunks = split_votes(crowd, engine)
    mean, square = chunks.sum(_lift, fit.posterior, odds, base) / n
    error = np.sqrt(np.maximum(square - mean**2, 0) / n)
    # The typical lift weighs each worker by what they surely add: their lift less two errors.
    useful = np.maximum(mean - 2 * error, 0) * n
    typical = useful @ mean / max(useful.sum(), 1e-9)
    random = (n >= _LEAST_FOR_RANDOM) & (np.abs(mean) < _CHANCE_ERRORS * error)
    random &= np.abs(mean) + error < typical / 2  # and clearly under half a useful worker's lift
    if crowd.worker_sizes @ random < _HARMFUL_SHARE * crowd.n_answers:
        return np.zeros_like(random)
    # Workers who agree with each other are no spammers: they may be the ones who are right.
    kappa, spread = chunks.sum(_overlaps, random, random)[0].kappa()
    return _heard(crowd, random & (kappa < max(spread, _LEAST_KAPPA)), engine) >= _CONVICTING


def _many_are_weak(crowd: AnyCrowd, engine: Engine) -> bool:
    """A generous first look, by plain agreement, which spares most crowds a fit."""
    shares, everyone = crowd.total(label_counts) / crowd.n_answers, np.ones(crowd.n_workers, bool)
    n, beyond, _ = split_votes(crowd, engine).sum(_matches, everyone, shares).T
    lift, useful = beyond / np.maximum(n, 1), np.maximum(beyond, 0)
    weak = (crowd.worker_sizes >= _LEAST_FOR_RANDOM) & (lift * useful.sum() <= 0.6 * useful @ lift)
    return bool(crowd.worker_sizes @ weak >= 0.8 * _HARMFUL_SHARE * crowd.n_answers)


def without(crowd: AnyCrowd, workers: Mask) -> AnyCrowd:
    """Without these workers' answers, except on tasks that have no others."""
    return crowd.changed(Crowd.without_workers, workers) if workers.any() else crowd


def _set_keys(crowd: Crowd, only_ticks: bool) -> Array:
    """uint64 keys of the labels that each answer ticks, or else lists."""
    start, vote = votes_of(crowd)
    own = mix(np.arange(1, crowd.n_classes + 1, dtype=np.uint64)).take(crowd.label)
    if only_ticks:
        own[vote <= 0] = 0
    return key_totals(start, own)


def _patterns(crowd: Crowd) -> tuple[Array, Codes]:
    return numbered(_set_keys(crowd, True))


def _distinct_patterns(_: Crowd, own: tuple[Array, Codes]) -> Tally:
    return Tally.of(own[0])


def _by_pattern(crowd: Crowd, own: tuple[Array, Codes], patterns: Array, explicit: bool) -> Crowd:
    label = taken(np.searchsorted(patterns, own[0]).astype(np.int32), own[1])
    start, worker = crowd.task_start, crowd.worker
    if explicit:
        order = np.lexsort((listed := _set_keys(crowd, False), crowd.task))
        listed, worker, label = listed[order], worker[order], label[order]
        start = distinct(np.append(start, 1 + np.flatnonzero(listed[1:] != listed[:-1])))
    return label_crowd(crowd.n_workers, len(patterns), start, worker, label)


def _varying_workers(crowd: AnyCrowd, engine: Engine) -> Mask:
    highest, negated = split_votes(crowd, engine).sum(_label_ends).value
    return np.asarray(highest > -negated)


def _constant_workers(crowd: AnyCrowd, varies: Mask, engine: Engine) -> Mask:
    """Those who always give one label, on tasks where others who vary often give another."""
    suspects = ~varies & (crowd.worker_sizes >= _LEAST_RUN)
    if not suspects.any():
        return suspects
    surprise = split_votes(crowd, engine).sum(_matches, varies, np.zeros(crowd.n_classes))[:, 2]
    return suspects & (surprise > _SURPRISE)


def _label_ends(crowd: Crowd) -> Largest:
    ends = np.full(2 * crowd.n_workers, -crowd.n_classes, np.int32)
    kernels.label_ends(crowd.worker, crowd.label, ends)
    return Largest(ends.reshape(-1, 2).T)


def _matches(crowd: Crowd, counted: Mask, chance: Floats) -> Floats:
    sums, answers = np.zeros((crowd.n_workers, 3)), (crowd.task_start, crowd.worker, crowd.label)
    kernels.worker_matches(*answers, counted.astype(np.int32), chance, np.zeros(len(chance)), sums)
    return sums


def _copying_workers(
    crowd: AnyCrowd, ignored: Mask, pairs: Pairs, engine: Engine
) -> tuple[Mask, Mask]:
    """(members of a bloc that outsiders agree with less than with each other; those whom gold judged)

    Good workers also answer alike, but outsiders agree with them more than with each other. Smaller
    blocs are judged first, so of two that contradict each other the larger stays.
    """
    copying, on_gold = np.zeros((2, crowd.n_workers), bool)
    if not (blocs := components(pairs, crowd.worker_sizes, _MOST_BLOCS)):
        return copying, on_gold
    # The outsiders' sums change only on a bloc's own tasks.
    chunks = engine.split(crowd, sums=crowd.n_classes)
    everyone, near = chunks.sum(_overlaps, copying, ~ignored)[1], chunks.map(_with_tasks_of, blocs)
    for i, bloc in enumerate(blocs):
        inside, change = near.sum(_without_bloc, i, bloc, ~(ignored | copying))
        outside = _Overlap._make(map(operator.add, everyone, change))
        inside = inside._replace(outsiders_labels=outside.outsiders_labels)
        bloc_kappa, bloc_error = inside.kappa()
        others_kappa, others_error = outside.kappa()
        if inside.n_gold >= _LEAST_RUN:
            on_gold |= bloc
            copying |= bloc & (inside.n_gold_right < inside.n_gold / 2)
        elif others_kappa > 2 * others_error and others_kappa / 2 - bloc_kappa > 2 * bloc_error:
            # By two standard errors, outsiders agree, and under half as well with the bloc.
            copying |= bloc
        if copying[bloc].any():
            everyone = outside
    return copying, on_gold


def _with_tasks_of(crowd: Crowd, blocs: list[Mask]) -> tuple[Crowd, list[Array]]:
    code = (np.arange(1, len(blocs) + 1, dtype=np.int8) @ np.array(blocs)).astype(np.int8)
    answers = np.flatnonzero(own := code.take(crowd.worker))
    task, own = crowd.task[answers], own[answers]
    return replace(crowd, side=None), [distinct(task[own == i + 1]) for i in range(len(blocs))]


def _without_bloc(
    chunk: tuple[Crowd, list[Array]], i: int, bloc: Mask, others: Mask
) -> tuple[_Overlap, _Overlap]:
    """(the bloc's sums, how those of the `others` change when it no longer is among them)"""
    crowd = chunk[0].take(chunk[1][i])
    (inside, new), (_, old) = (_overlaps(crowd, bloc, own) for own in (others & ~bloc, others))
    return inside, _Overlap._make(map(operator.sub, new, old))


class _Overlap(NamedTuple):
    """Sums over some workers' answers that an outsider's answer stands beside."""

    labels: Floats  # (n_classes,)
    outsiders_labels: Floats
    agreement: float
    n_tasks: float
    n_gold: float
    n_gold_right: float

    def kappa(self) -> tuple[float, float]:
        """How far beyond chance they agree with the outsiders, and a standard error."""
        if not (n := self.labels.sum()):
            return 0.0, np.inf
        chance = min(self.labels @ self.outsiders_labels / n / self.outsiders_labels.sum(), 0.99)
        error = np.sqrt(chance / (1 - chance) / self.n_tasks)
        return (self.agreement / n - chance) / (1 - chance), error


def _overlaps(crowd: Crowd, insiders: Mask, outsiders: Mask) -> tuple[_Overlap, ...]:
    labels, sums = np.zeros((3, crowd.n_classes)), np.zeros((2, 4))
    answers = crowd.task_start, crowd.worker, crowd.label, gold_codes(crowd)
    role = (insiders + 2 * outsiders).astype(np.int32)
    kernels.overlap_sums(*answers, role, np.zeros(crowd.n_classes), labels, sums)
    return tuple(_Overlap(labels[i], labels[2].copy(), *sums[i]) for i in range(2))


def _mass(_: Crowd, proba: Floats) -> Floats:
    return class_mass(proba, np.ones(len(proba)))


def _lift(crowd: Crowd, proba: Floats, odds: Floats, base: Floats) -> Floats:
    """By worker, the others' belief in each answer beyond its base rate, and its square."""
    rows, task = proba[crowd.task_span], crowd.task
    is_plain = isinstance(rows, np.ndarray)
    own = (
        rows.take(task * np.int64(crowd.n_classes) + crowd.label)
        if is_plain
        else rows[task, crowd.label]
    )
    lift = own / np.maximum(own + (1 - own) * odds.take(crowd.worker), 1e-300) - base.take(
        crowd.label
    )
    return np.array([crowd.by_worker(lift), crowd.by_worker(lift**2)])
