"""Ordinary ranking jobs, and Borda's count. Nothing here uses the product."""

from typing import NamedTuple

import numpy as np


class Job(NamedTuple):
    worth: np.ndarray  # (n_tasks, n_items) higher is better
    worker: np.ndarray  # (n_tasks, n_answers)
    rank: np.ndarray  # (n_tasks, n_answers, n_items) from 1, or NaN if not listed
    best_only: bool  # whether an item is left out for being worse

    def table(self):
        task, answer, item = np.nonzero(~np.isnan(self.rank))
        worker, rank = self.worker[task, answer], self.rank[task, answer, item]
        return {"task": task, "worker": worker, "item": item, "rank": rank}

    def gold(self, tasks):
        n = self.worth.shape[1]
        rank = 1 + (-self.worth[tasks]).argsort().argsort()
        item = np.tile(np.arange(n), len(tasks))
        return {"task": np.repeat(tasks, n), "item": item, "rank": rank.ravel()}


def job(
    seed,
    n_tasks=60,
    n_workers=12,
    n_answers=5,
    n_items=6,
    *,
    noise=0.8,
    spread=0.3,  # of the workers' log noise
    shared=0.0,  # noise that all workers see alike
    odd=(),  # what the first workers do: "random", "reversed", "prefilled" or "best two"
    anchor=0.0,  # everyone's pull towards the prefilled order
    untouched=0.0,  # share of all answers that keep the prefilled order
    hint=0.0,  # how well the prefilled order follows the worth
    teams=1,
    best=None,  # the length of a list of the best, or a range of lengths
    shown=None,  # the number of items shown, or a range
    exposure=0.0,  # spread of the items' log chance of being shown
    halves=False,  # whether each worker sees one of two overlapping halves of the items
    step=None,  # worths that round to the same multiple of this are tied
):
    random = np.random.default_rng(seed)
    shape = n_tasks, n_answers, n_items
    worth = random.normal(size=(n_tasks, n_items))
    size = n_workers // teams
    worker = random.random((n_tasks, size)).argsort()[:, :n_answers]
    worker += size * (np.arange(n_tasks) % teams)[:, None]
    own = (
        noise * np.exp(spread * random.normal(size=n_workers)) * (1 + np.arange(n_workers) // size)
    )
    seen = (worth + shared * random.normal(size=worth.shape))[:, None]
    seen = seen + own[worker, None] * random.normal(size=shape)
    prefilled = np.broadcast_to((hint * worth + random.normal(size=worth.shape))[:, None], shape)
    seen = np.where(
        random.random((*shape[:2], 1)) < untouched, prefilled, seen + anchor * prefilled
    )

    def lengths(n):
        low, high = n if isinstance(n, tuple) else (n or n_items,) * 2
        return random.integers(low, high + 1, (*shape[:2], 1))

    n_listed = lengths(best)
    for w, habit in enumerate(odd):
        if habit == "best two":
            n_listed[worker == w] = 2
        else:
            instead = {
                "random": random.normal(size=shape),
                "reversed": -seen,
                "prefilled": prefilled,
            }
            seen[worker == w] = instead[habit][worker == w]
    luck = random.gumbel(size=shape) + exposure * random.normal(size=(n_tasks, 1, n_items))
    hidden = (-luck).argsort().argsort() >= lengths(shown)
    if halves:
        place = np.where(worker[..., None] % 2, np.arange(n_items), np.arange(n_items)[::-1])
        hidden = place > 0.6 * n_items
    seen = np.where(hidden, -np.inf, np.round(seen / step) if step else seen)
    rank = 1.0 + (seen[..., None, :] > seen[..., None]).sum(axis=-1)
    rank[hidden | (rank > n_listed)] = np.nan
    return Job(worth, worker, rank, best is not None or "best two" in odd)


def poll(n_tasks, n_people, n_items, **more):
    return {
        "n_tasks": n_tasks,
        "n_workers": n_people,
        "n_answers": n_people,
        "n_items": n_items,
    } | more


DESIGNS = {
    "whole orders": {},
    "equal workers": {"spread": 0, "n_answers": 3},
    "equal and noisy workers": {"spread": 0, "noise": 2, "n_items": 4},
    "three items": {"spread": 0, "n_items": 3, "n_answers": 7, "noise": 1.2},
    "long orders": {"n_tasks": 10, "n_items": 30, "n_answers": 3},
    "one answer": {"n_answers": 1},
    "two coders": {"n_workers": 2, "n_answers": 2},
    "two coders, one lazy": {"n_workers": 2, "n_answers": 2, "odd": ["random"]},
    "many passers-by": {"n_workers": 200, "n_answers": 4},
    "a pilot": {"n_tasks": 8, "n_workers": 3, "n_answers": 3},
    "near-perfect": {"noise": 0.1, "n_answers": 3},
    "shared mistakes": {"shared": 0.7, "noise": 0.5},
    "separate teams": {"teams": 3, "n_answers": 3, "noise": 0.5},
    "a lazy worker": {"n_workers": 3, "n_answers": 3, "odd": ["random"]},
    "a reversed worker": {"n_workers": 4, "n_answers": 3, "odd": ["reversed"]},
    "one keeps the prefilled order": {"n_workers": 3, "n_answers": 3, "odd": ["prefilled"]},
    "two keep the prefilled order": {"n_workers": 5, "odd": ["prefilled"] * 2},
    "a third keep the prefilled order": {"odd": ["prefilled"] * 4},
    "a third keep a model's order": {"odd": ["prefilled"] * 4, "hint": 1},
    "prefilled orders left at times": {"untouched": 0.3},
    "drawn to the prefilled order": {"anchor": 0.5},
    "ties": {"step": 1},
    "many ties": {"step": 2.5, "n_answers": 3},
    "one whole poll": poll(1, 40, 8, noise=1.5),
    "three polls, best 3 of 12": poll(3, 30, 12, best=3),
    "one poll, best 3 of 12": poll(1, 30, 12, best=3),
    "one small poll, best 3 of 8": poll(1, 10, 8, best=3),
    "one large poll, best 5 of 20": poll(1, 200, 20, best=5, noise=1.5),
    "a divided poll, best 2 of 6": poll(2, 40, 6, best=2, noise=2),
    "a poll that agrees, best 3 of 10": poll(2, 25, 10, best=3, noise=0.3),
    "polls, lists of any length": poll(3, 20, 10, best=(1, 6)),
    "best 3 of 10, many tasks": {"n_items": 10, "best": 3},
    "best 3 of 8, two coders": {"n_items": 8, "best": 3, "n_workers": 2, "n_answers": 2},
    "best 3 of 8, a pilot": poll(6, 4, 8, best=3),
    "one lists only the best two": {"n_workers": 3, "n_answers": 3, "odd": ["best two"]},
    "4 shown of 10": {"n_items": 10, "shown": 4, "n_answers": 8},
    "2 shown of 6": {"shown": 2, "n_answers": 10},
    "4 shown of 8, a pilot": poll(6, 4, 8, shown=4),
    "one poll, 4 shown of 12": poll(1, 30, 12, shown=4),
    "three polls, 3 shown of 8": poll(3, 20, 8, shown=3),
    "some items skipped": {"shown": (4, 6), "n_answers": 3},
    "some items shown more": {"n_items": 10, "shown": 4, "n_answers": 8, "exposure": 1},
    "polls with some items shown more": poll(3, 30, 12, shown=4, exposure=1),
    "two teams share out the items": poll(3, 10, 12, halves=True),
}


def borda(job):
    """(n_tasks, n_items) mean points. A listed item earns one for each that it beats, and half for a tie.

    In lists of the best, the others tie for last. Otherwise the points are a share of those on offer.
    """
    rank = np.nan_to_num(job.rank, nan=np.inf) if job.best_only else job.rank
    own, other = rank[..., None], rank[..., None, :]
    points = (own < other).sum(axis=-1) + ((own == other).sum(axis=-1) - 1) / 2
    counts = ~np.isnan(rank)
    share = counts * points / np.maximum(counts.sum(axis=-1, keepdims=True) - 1, 1)
    return (share.sum(axis=1) / np.maximum(counts.sum(axis=1), 1)).round(9)


def pairs_in_order(job, score):
    """(n_tasks,) among the items that somebody listed. A tie counts half."""
    listed = ~np.isnan(job.rank).all(axis=1)
    better = (job.worth[..., None] > job.worth[:, None]) & listed[..., None] & listed[:, None]
    right = (1 + np.sign(score[..., None] - score[:, None])) / 2
    return np.where(better, right, 0).sum(axis=(1, 2)) / better.sum(axis=(1, 2))
