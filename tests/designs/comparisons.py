"""Ordinary jobs of comparisons, and the share of wins. Nothing here uses the product."""

from typing import NamedTuple

import numpy as np


class Job(NamedTuple):
    score: np.ndarray  # (n_items,)
    left: np.ndarray  # (n_comparisons,)
    right: np.ndarray
    worker: np.ndarray
    won: np.ndarray  # the left item's share: 1, 0 or a half
    prompt: np.ndarray | None

    def table(self):
        label = np.array(["right", "tie", "left"])[(2 * self.won).astype(int)]
        table = {"worker": self.worker, "left": self.left, "right": self.right, "label": label}
        return table if self.prompt is None else table | {"prompt": self.prompt}


def job(
    seed,
    n_items=10,
    n=500,  # pairs shown
    n_workers=8,
    *,
    n_answers=1,  # to each
    scale=1.0,  # of the scores
    spread=0.0,  # of the workers' log keenness
    odd=(),  # what the first workers do: "random", "reversed" or "left"
    exposure=0.0,  # spread of the items' log chance of being shown
    pairing="random",  # or "baseline", "neighbours" or "teams"
    sides="random",  # or who stands left: "first", "stronger", "weaker" or "winner"
    mostly=1.0,  # the share of the pairs that follow that rule
    lean=0.0,  # the left side's gain in log-odds
    ties=0.0,
    n_prompts=None,
    by_prompt=1.0,  # spread of an item's score between prompts
    prompt_use=0.0,  # spread of the prompts' log chance of being used
):
    random = np.random.default_rng(seed)
    score = scale * random.normal(size=n_items)

    def drawn(size, spread):
        chance = np.exp(spread * random.normal(size=size))
        return random.choice(size, (2, n), p=chance / chance.sum())

    left, right = drawn(n_items, exposure)
    right = np.where(left == right, (left + random.integers(1, n_items, n)) % n_items, right)
    worker = (random.integers(n_workers, size=n)[:, None] + np.arange(n_answers)) % n_workers
    if pairing == "baseline":
        left, right = np.zeros(n, int), np.maximum(left, right)
    elif pairing == "neighbours":  # on an earlier, rough leaderboard
        board = np.argsort(score + scale * random.normal(size=n_items))
        left, right = board[left], board[(left + random.integers(1, 4, n)) % n_items]
    elif pairing == "teams":  # even and odd items have their own judges, and seldom meet
        right = np.where(random.random(n) < 0.9, (left + 2 * (1 + right % 4)) % n_items, right)
        worker = worker // 2 * 2 + left[:, None] % 2
    key = {"first": np.arange(n_items), "stronger": -score, "weaker": score}.get(sides)
    swap = random.random(n) < 0.5
    if key is not None:
        swap = (key[left] > key[right]) == (random.random(n) < mostly)
    left, right = np.where(swap, right, left), np.where(swap, left, right)
    gap, prompt = score[left] - score[right], None
    if n_prompts:
        prompt = drawn(n_prompts, prompt_use)[0]
        own = by_prompt * random.normal(size=(n_prompts, n_items))
        gap, prompt = gap + own[prompt, left] - own[prompt, right], prompt.repeat(n_answers)
    left, right, gap = (x.repeat(n_answers) for x in (left, right, gap))
    worker, keenness = worker.ravel(), np.exp(spread * random.normal(size=n_workers))
    leans = np.full(n_workers, float(lean))
    for w, habit in enumerate(odd):
        keenness[w], leans[w] = -1 if habit == "reversed" else 0, 30 if habit == "left" else lean
    felt = keenness[worker] * gap + leans[worker] + random.logistic(size=len(gap))
    won = np.where(np.abs(felt) < ties, 0.5, felt > 0)
    if sides == "winner":
        left, right = np.where(won, left, right), np.where(won, right, left)
        won = np.where(won == 0.5, 0.5, 1.0)
    return Job(score, left, right, worker, won, prompt)


DESIGNS = {
    "a leaderboard": {},
    "a pilot": {"n_items": 6, "n": 30, "n_workers": 3},
    "two coders": {"n_workers": 2, "n_answers": 2, "n": 100},
    "two coders, one lazy": {"n_workers": 2, "n_answers": 2, "n": 100, "odd": ["random"]},
    "one judge": {"n_workers": 1, "n": 150},
    "many passers-by": {"n_items": 30, "n_workers": 400},
    "unequal judges": {"n_items": 30, "spread": 0.8},
    "a reversed worker": {"n_workers": 3, "odd": ["reversed"]},
    "one always picks the left": {"n_workers": 3, "odd": ["left"], "sides": "first"},
    "close items": {"n_items": 20, "scale": 0.25, "n": 1000},
    "close items, many judges": {"n_items": 20, "scale": 0.25, "n": 1000, "n_workers": 100},
    "near-perfect": {"n_items": 20, "scale": 10, "n": 200},
    "sparse": {"n_items": 200, "n": 500, "n_workers": 20},
    "very sparse": {"n_items": 300, "n": 300, "n_workers": 20},
    "sparse and noisy": {"n_items": 150, "n": 600, "scale": 0.5, "n_workers": 20},
    "sparse, three answers a pair": {"n_items": 100, "n": 200, "n_answers": 3, "scale": 0.6},
    "uneven": {"n_items": 60, "n": 600, "exposure": 1.2},
    "separate teams": {"n_items": 40, "pairing": "teams"},
    "separate teams, close items": {"n_items": 40, "pairing": "teams", "scale": 0.4},
    "neighbours meet": {"n_items": 40, "pairing": "neighbours"},
    "all against a baseline": {"pairing": "baseline", "sides": "first", "lean": 0.5},
    "ties": {"ties": 1.0, "n_items": 20},
    "chosen and rejected": {"sides": "winner", "n_items": 20},
    "chosen and rejected, with ties": {"sides": "winner", "n_items": 20, "ties": 0.5},
    "fixed sides": {"sides": "first", "n": 200},
    "fixed sides, four items": {"sides": "first", "n_items": 4, "n": 150, "scale": 0.5},
    "the stronger stands left": {"sides": "stronger", "n": 200},
    "the stronger stands left, sparse": {"sides": "stronger", "n_items": 150, "n": 600},
    "the stronger stands left, near-perfect": {"sides": "stronger", "n_items": 30, "scale": 5},
    "a favoured side": {"lean": 0.8},
    "a favoured side for the weaker": {"lean": 0.8, "sides": "weaker", "mostly": 0.85},
    "a favoured side, fixed sides": {"lean": 0.8, "sides": "first"},
    "shared prompts": {"n_prompts": 20, "n_answers": 3},
    "shared prompts, fixed sides": {
        "n_prompts": 10,
        "n_items": 5,
        "sides": "first",
        "n_answers": 5,
    },
}


def win_share(job):
    """(n_items,) NaN for an item that was never shown."""
    n, items = len(job.score), np.append(job.left, job.right)
    wins, met = np.bincount(items, np.append(job.won, 1 - job.won), n), np.bincount(items, None, n)
    return np.divide(wins, met, out=np.full(n, np.nan), where=met > 0)


def pairs_in_order(truth, score, among=True):
    """Of the pairs of items that have a score, and that the mask `among` keeps. A tie counts half."""
    right = (1 + np.sign(np.round(score[:, None] - score, 6))) / 2
    return np.nanmean(right[(truth[:, None] > truth) & among])
