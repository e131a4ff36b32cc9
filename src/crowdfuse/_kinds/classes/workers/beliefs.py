"""What the other answers on a task say about its truth, and how each worker stands against that."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...._base.backend import kernels
from ...._base.groups import owners, spans
from ...._base.lazy import special
from ...._base.memory import require_memory
from ...._base.types import Array, Codes, Floats, Mask
from ...._core.chunks import PerTask, Tally
from ...._core.crowd import AnyCrowd, Crowd
from ...._core.engine import Engine
from ..inference import shrunk
from ..inference.cells import with_cells
from ..inference.crowds import gold_of, is_multi_label, rejects_explicitly, votes_of, with_gold_rows
from ..inference.links import expit
from ..inference.rows import FEW_CLASSES
from ..inference.screening import without
from ..inference.votes import vote_counts, vote_shares
from .skill import SURE, BeliefSums, of_given, of_tables

_BLOCK = 2**17  # answers times classes
_ROUNDS = 15  # of EM, for label sets
_PRIOR = 5.0  # chances to tick, at the crowd's rates, that each worker is credited with


def belief_sums(crowd: AnyCrowd, aside: Mask, engine: Engine, ordered: bool) -> BeliefSums:
    """Workers who are set `aside` are judged, but judge nobody."""
    m, k = crowd.n_workers, crowd.n_classes
    trusted = without(crowd, aside)
    if k > FEW_CLASSES and not is_multi_label(crowd) and not shrunk.confusions_are_small(trusted):
        by_odds, belief = _by_odds(trusted, engine)
        return of_given(crowd, belief, by_odds, aside)
    require_memory(16 * m * k, f"judging {m:,} workers on {k:,} classes", "use fewer classes")
    model, belief = (
        _of_sets(trusted, engine)
        if is_multi_label(crowd)
        else _of_classes(trusted, engine, ordered)
    )
    chunks = engine.split(crowd, work=16 * k, sums=6 * m * k)
    return of_tables(
        *chunks.sum(_set_sums if is_multi_label(crowd) else _class_sums, model, belief, aside)
    )


class _Classes(NamedTuple):
    """An answer's likelihood under each class: a row of `table`, or `odds` for its own class."""

    keys: Array
    table: Floats
    odds: Floats | None = None

    def effects(self, crowd: Crowd) -> tuple[Codes, Floats]:
        """(each answer's row, a table whose last row is for answers that do not count)"""
        if self.odds is None:
            return with_cells(crowd, self.keys).cell, self.table
        return crowd.worker, np.append(self.odds, 1)[:, None]


class _Sets(NamedTuple):
    """What a worker's tick, and their lack of one, add to a label's log-odds."""

    tick: Floats
    no_tick: Floats
    explicit: bool  # whether only a rejection is a vote against

    def others(self, crowd: Crowd, logit: Floats, said: Floats, counted: Mask) -> Floats:
        tick, no_tick = (
            (counted * own[crowd.worker])[:, None] for own in (self.tick, self.no_tick)
        )
        against = vote_matrix(crowd, -1) if self.explicit else 1 - said
        return expit(logit.take(crowd.task, axis=0) - said * tick - against * no_tick)


def _of_classes(crowd: AnyCrowd, engine: Engine, ordered: bool) -> tuple[_Classes, PerTask]:
    k = crowd.n_classes
    if k == 1:
        return _Classes(np.empty(0), np.empty(0), np.ones(crowd.n_workers)), crowd.each(vote_shares)
    if not shrunk.confusions_are_small(crowd):
        odds, belief = _by_odds(crowd, engine)
        return _Classes(np.empty(0), np.empty(0), odds), belief
    model = shrunk.confusions(crowd, engine, ordered)
    table = np.vstack([model.table, np.ones(k)])
    return _Classes(model.cells.keys, table), model.posterior(crowd)


def _by_odds(crowd: AnyCrowd, engine: Engine) -> tuple[Floats, PerTask]:
    fit = shrunk.one_coin(crowd, engine)
    return fit.skill / (1 - fit.skill) * (crowd.n_classes - 1), fit.posterior


def _of_sets(crowd: AnyCrowd, engine: Engine) -> tuple[_Sets, PerTask]:
    """EM for a rate of ticking true labels and one of ticking false ones, per worker."""
    explicit = rejects_explicitly(crowd)
    chunks = engine.split(crowd, work=8 * crowd.n_classes, sums=4 * crowd.n_workers)
    model, prior = None, np.zeros(crowd.n_classes)
    for _ in range(_ROUNDS):
        ticked, chances, mass = chunks.sum(_tick_rates, model, prior, explicit)
        usual = (ticked.sum(axis=1) + np.array([1.5, 0.5])) / (chances.sum(axis=1) + 2)
        hit, alarm = (ticked + _PRIOR * usual[:, None]) / (chances + _PRIOR)
        model = _Sets(np.log(hit / alarm), np.log((1 - hit) / (1 - alarm)), explicit)
        prior = special.logit((mass + 1) / (crowd.n_tasks + 2))
    assert model is not None
    return model, chunks.stack(_logits, model, prior)


def _logits(crowd: Crowd, model: _Sets, prior: Floats) -> Floats:
    if model.explicit:
        logit = vote_counts(crowd, model.tick) + vote_counts(crowd, model.no_tick, -1)
    else:
        logit = vote_counts(crowd, model.tick - model.no_tick)
        logit += crowd.by_task(model.no_tick[crowd.worker])[:, None]
    logit += prior
    logit[crowd.has_gold] = 1e3 * (2 * gold_of(crowd)[crowd.has_gold] - 1.0)
    return logit


def _tick_rates(
    crowd: Crowd, model: _Sets | None, prior: Floats, explicit: bool
) -> tuple[Floats, Floats, Floats]:
    """(2, m) expected ticks on true and on false labels, (2, m) their chances, and (k,) true labels."""
    if model is None:
        belief = with_gold_rows(crowd, vote_counts(crowd) / crowd.task_sizes[:, None])
    else:
        belief = expit(_logits(crowd, model, prior))
    vote_start, vote = votes_of(crowd)
    answer = owners(vote_start)
    worker, true = crowd.worker[answer], belief[crowd.task[answer], crowd.label]
    ticked = [np.bincount(worker, x * (vote > 0), crowd.n_workers) for x in (true, 1 - true)]
    if explicit:
        chances = [np.bincount(worker, x, crowd.n_workers) for x in (true, 1 - true)]
    else:
        n_true = crowd.by_worker(belief.sum(axis=1)[crowd.task])
        chances = [n_true, crowd.n_classes * crowd.worker_sizes - n_true]
    return np.array(ticked, float), np.array(chances, float), belief.sum(axis=0)


def vote_matrix(crowd: Crowd, value: int) -> Floats:
    """(n_answers, k) 1 where the vote is `value`."""
    vote_start, vote = votes_of(crowd)
    matrix = np.zeros((crowd.n_answers, crowd.n_classes))
    matrix[owners(vote_start), crowd.label] = vote == value
    return matrix


def _judged(crowd: Crowd, aside: Mask) -> tuple[Mask, Mask]:
    """(the answers that count; those beside gold or another that does)"""
    counted = (~aside).take(crowd.worker)
    return counted, (crowd.by_task(counted) + crowd.has_gold).take(crowd.task) > counted


def _class_sums(
    chunk: Crowd, model: _Classes, belief: Floats, aside: Mask
) -> tuple[Floats, Floats, Floats, Tally]:
    """The arguments of `of_tables`."""
    m, k = chunk.n_workers, chunk.n_classes
    sums, mistakes = np.zeros((m, 5 * k + 2)), [np.empty(0, np.int64)]
    for span in spans(chunk.task_start, 1 + chunk.n_answers * k // (8 * _BLOCK)):
        crowd = chunk.tasks_in(span)
        (counted, judged), (row, table) = _judged(crowd, aside), model.effects(crowd)
        row = np.where(judged, np.where(counted, row, np.int32(len(table) - 1)), np.int32(-1))
        rows, true = np.ascontiguousarray(belief[crowd.task_span]), np.empty_like(row)
        answers = crowd.task_start, crowd.worker, crowd.label, row
        kernels.judge_answers(*answers, table, rows, SURE, np.empty(k), sums, true)
        e = np.flatnonzero((true >= 0) & (true != crowd.label))
        mistakes.append((crowd.worker[e] * np.int64(k + 1) + true[e]) * (k + 1) + crowd.label[e])
    tables = sums[:, :-2].reshape(m, 5, k).transpose(1, 0, 2)
    n_judged = tables[1].sum(axis=1)
    tables = np.concatenate([np.broadcast_to(n_judged[:, None], (1, m, k)), tables])
    return n_judged, tables, sums[:, -2:].copy(), Tally.of(np.concatenate(mistakes))


def _set_sums(
    chunk: Crowd, model: _Sets, belief: Floats, aside: Mask
) -> tuple[Floats, Floats, Floats, Tally]:
    """The arguments of `of_tables`."""
    m, k = chunk.n_workers, chunk.n_classes
    n_judged = np.zeros(m)
    sums, steps = np.zeros((6, m, k)), np.zeros((m, 2))
    mistakes = [np.empty(0, np.int64)]
    for span in spans(chunk.task_start, 1 + chunk.n_answers * k // _BLOCK):
        crowd = chunk.tasks_in(span)
        (counted, judged), said = _judged(crowd, aside), vote_matrix(crowd, 1)
        q = model.others(crowd, np.asarray(belief[crowd.task_span]), said, counted)
        cast = np.ones(said.shape)
        if model.explicit:
            cast = said + vote_matrix(crowd, -1)
            q *= cast
        np.add.at(n_judged, crowd.worker, judged * 1.0)
        rows = np.flatnonzero(judged).astype(np.int32)
        worker = crowd.worker[rows]
        ones = np.ones(len(rows))
        believed = q >= SURE
        for total, table in zip(
            sums, (cast, q, said, q * q, q * said, believed * said), strict=True
        ):
            kernels.add_sparse_dot(worker, rows, ones, table, total, k)
        missed, added = believed & (said == 0), (said > 0) & (q <= 1 - SURE)
        mistakes.append(_mistakes(worker, missed[rows], added[rows]))
    return n_judged, sums, steps, Tally.of(np.concatenate(mistakes))


def _mistakes(worker: Array, missed: Mask, added: Mask) -> Array:
    """One label in the place of another is one mistake; any other miss or extra is its own."""
    k = missed.shape[1]
    (miss_row, miss), (add_row, add) = np.nonzero(missed), np.nonzero(added)
    n_missed, n_added = (np.bincount(row, minlength=len(worker)) for row in (miss_row, add_row))
    swap = (n_missed == 1) & (n_added == 1)
    instead = np.full(len(miss), k)
    instead[swap[miss_row]] = add[swap[add_row]]
    extra = ~swap[add_row]
    row = np.append(miss_row, add_row[extra])
    true = np.append(miss, np.full(extra.sum(), k))
    return (worker[row] * np.int64(k + 1) + true) * (k + 1) + np.append(instead, add[extra])
