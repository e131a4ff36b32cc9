"""Ordinary jobs whose answers are numbers, and the plain rules. Nothing here uses crowdfuse.

A design takes a random generator and returns a `Job`. It joins a kind of answer, from `ANSWERS`, with a
way to hand out the tasks, from `SEATINGS`.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd


class Job(NamedTuple):
    task: np.ndarray
    worker: np.ndarray
    value: np.ndarray
    truth: np.ndarray  # by task

    def where(self, keep):
        return Job(self.task[keep], self.worker[keep], self.value[keep], self.truth)

    @property
    def place(self):
        """Of each answer in its task."""
        return pd.Series(self.task).groupby(self.task).cumcount().to_numpy()


def plain_error(job):
    """The mean absolute error of the better of mean and median."""
    answers = pd.Series(job.value).groupby(job.task)
    return min(
        np.abs(rule.to_numpy() - job.truth).mean() for rule in (answers.mean(), answers.median())
    )


class Seats:
    """Who answers what, with draws for each task, worker or answer."""

    def __init__(self, random, task, worker):
        self.random, self.task, self.worker = random, task, worker
        self.n_tasks, self.n_workers = task.max() + 1, worker.max() + 1

    def uniform(self, low=10, high=90):
        return self.random.uniform(low, high, self.n_tasks)

    def whole(self, low, high):
        return self.random.integers(low, high + 1, self.n_tasks).astype(float)

    def skewed(self, sigma=1.5):
        return self.random.lognormal(3, sigma, self.n_tasks)

    def noise(self, sd=1.0):
        return sd * self.random.normal(size=len(self.task))

    def chance(self, p):
        return self.random.random(len(self.task)) < p

    def among(self, *values):
        return self.random.choice(values, len(self.task))

    def habit(self, sd):
        return self.random.normal(0, sd, self.n_workers)[self.worker]

    def by_task(self, sd):
        return self.random.normal(0, sd, self.n_tasks)[self.task]

    def minority(self, one_in=5):
        return self.worker % one_in == 1


def _whole_counts(s, empty):
    return np.floor(s.skewed(1.2)) * (s.uniform(0, 1) > empty)


def _rating(z, top=5):
    return np.clip(np.round(z), 1, top)


def _heaped(s, y):
    return np.where(s.chance(0.7), 5 * np.round(y / 5), np.round(y))


def _prefilled(s, z, error, kept):
    return np.where(s.chance(kept), z + s.by_task(error), z + s.noise(2)).round(2)


uniform, skewed = Seats.uniform, Seats.skewed

# name: (the truth of each task; the answers, given the truth z of each answer's task)
ANSWERS = {
    "normal": (uniform, lambda s, z: z + s.noise(3)),
    "very noisy": (uniform, lambda s, z: z + s.noise(25)),
    "very precise": (lambda s: s.uniform(-1e4, 1e4), lambda s, z: z + s.noise(0.1)),
    "flat errors": (uniform, lambda s, z: z + s.random.uniform(-5, 5, len(z))),
    "laplace errors": (uniform, lambda s, z: z + s.random.laplace(0, 2, len(z))),
    "heavy errors": (uniform, lambda s, z: z + s.random.standard_t(2, len(z))),
    "cauchy errors": (uniform, lambda s, z: z + s.random.standard_cauchy(len(z)).clip(-200, 200)),
    "skewed errors": (uniform, lambda s, z: z + s.random.exponential(4, len(z)) - 4),
    "near misses": (uniform, lambda s, z: z + s.noise() + 6 * s.chance(0.15)),
    "hard tasks": (uniform, lambda s, z: z + s.noise() * np.exp(s.by_task(0.9))),
    "unequal workers": (uniform, lambda s, z: z + s.noise(2) * np.exp(s.habit(0.7))),
    "everyone biased": (uniform, lambda s, z: z + s.noise(2) + s.habit(2)),
    "everyone scaled": (uniform, lambda s, z: z * (1 + s.habit(0.05)) + s.noise(2)),
    "biased minority": (uniform, lambda s, z: z + s.noise() + 10 * s.minority()),
    "slightly biased minority": (uniform, lambda s, z: z + s.noise() + 2 * s.minority(3)),
    "large biased minority": (uniform, lambda s, z: z + s.noise() + 8 * s.minority(3)),
    "biased minority, all a little": (
        uniform,
        lambda s, z: z + s.noise() + s.habit(0.5) + 5 * s.minority(),
    ),
    "scaled minority": (uniform, lambda s, z: z * (1 + 0.3 * s.minority()) + s.noise()),
    "other unit": (uniform, lambda s, z: (z + s.noise()) * np.where(s.minority(), 100, 1)),
    "inches": (uniform, lambda s, z: (z + s.noise()) / np.where(s.minority(), 2.54, 1)),
    "guessers": (
        uniform,
        lambda s, z: np.where(s.minority(3), s.random.uniform(10, 90, len(z)), z + s.noise(2)),
    ),
    "constant workers": (uniform, lambda s, z: np.where(s.minority(), 50, z + s.noise(2))),
    "decimal slips": (
        uniform,
        lambda s, z: (z + s.noise()) * np.where(s.chance(0.08), s.among(0.1, 10, 100), 1),
    ),
    "sign slips": (
        lambda s: s.uniform(-40, 40),
        lambda s, z: (z + s.noise()) * np.where(s.chance(0.1), -1, 1),
    ),
    "zero for unknown": (uniform, lambda s, z: (z + s.noise(2)) * s.chance(0.88)),
    "copied prices": (
        lambda s: s.skewed(1).round(2),
        lambda s, z: z * np.where(s.chance(0.04), 100, 1),
    ),
    "years": (lambda s: s.whole(1900, 2020), lambda s, z: np.where(s.chance(0.05), z % 100, z)),
    "mistyped": (
        lambda s: s.whole(100, 999),
        lambda s, z: z + s.chance(0.15) * s.among(-90, -9, -1, 1, 9, 90),
    ),
    "half exact": (
        lambda s: s.uniform().round(2),
        lambda s, z: z + s.chance(0.5) * s.noise(3).round(2),
    ),
    "exact but for some workers": (
        lambda s: s.whole(0, 200),
        lambda s, z: z + s.minority(3) * s.noise(5).round(),
    ),
    "near-perfect": (lambda s: s.whole(0, 30), lambda s, z: z + s.chance(0.03) * s.among(-1, 1)),
    "growing errors": (skewed, lambda s, z: z * (1 + s.noise(0.1))),
    "growing both ways": (
        lambda s: s.uniform(-100, 100),
        lambda s, z: z * (1 + s.noise(0.1)) + s.noise(0.5),
    ),
    "guessed amounts": (skewed, lambda s, z: z * np.exp(s.noise(0.5))),
    "guessed, right on average": (
        lambda s: s.skewed(0.7),
        lambda s, z: z * np.exp(s.noise(0.5) - 0.125),
    ),
    "often zero": (uniform, lambda s, z: z * np.maximum(s.noise(1.5) + 0.6, 0)),
    "skewed values": (skewed, lambda s, z: z + s.noise(2)),
    "skewed with slips": (
        lambda s: s.skewed(1),
        lambda s, z: z * np.exp(s.noise(0.05)) * np.where(s.chance(0.05), 10, 1),
    ),
    "counts": (
        lambda s: _whole_counts(s, 0.4),
        lambda s, z: np.round(z * (1 + s.habit(0.1)) * np.exp(s.noise(0.1))),
    ),
    "poisson counts": (lambda s: _whole_counts(s, 0.1), lambda s, z: 1.0 * s.random.poisson(z)),
    "missed objects": (
        lambda s: s.whole(0, 8),
        lambda s, z: 1.0 * s.random.binomial(z.astype(int), 0.95),
    ),
    "mostly empty": (
        lambda s: s.whole(1, 3) * (s.uniform(0, 1) < 0.15),
        lambda s, z: np.abs(z + s.chance(0.08) * s.among(-1, 1)),
    ),
    "ratings": (lambda s: s.uniform(1, 5), lambda s, z: _rating(z + s.noise(0.8))),
    "careful ratings": (lambda s: s.uniform(1, 5), lambda s, z: _rating(z + s.noise(0.5))),
    "lenient raters": (
        lambda s: s.uniform(1, 7),
        lambda s, z: _rating(z + s.noise(0.6) + s.habit(0.6), 7),
    ),
    "whole ratings": (lambda s: s.whole(1, 5), lambda s, z: _rating(z + s.noise(0.8))),
    "careful whole ratings": (lambda s: s.whole(1, 5), lambda s, z: _rating(z + s.noise(0.5))),
    "ratings to ten": (lambda s: s.uniform(1, 10), lambda s, z: _rating(z + s.noise(1.2), 10)),
    "whole ratings to ten": (lambda s: s.whole(1, 10), lambda s, z: _rating(z + s.noise(1), 10)),
    "rounded measurements": (uniform, lambda s, z: np.round(z + s.noise(0.4))),
    "percentages": (
        lambda s: 100 * s.random.beta(0.6, 0.6, s.n_tasks),
        lambda s, z: np.clip(z + s.noise(10), 0, 100).round(),
    ),
    "round guesses": (uniform, lambda s, z: _heaped(s, z + s.noise(5))),
    "prefilled tasks": (uniform, lambda s, z: z + s.noise(2) * (s.by_task(1) > -0.5)),
    "prefilled answers": (uniform, lambda s, z: _prefilled(s, z, 2, 0.4)),
}


def pool(n_tasks, n_workers, sizes, busy=0.0):
    """Each task goes to one of `sizes` workers. With `busy`, a few of them do most of the work."""

    def seats(random):
        keys = random.gumbel(size=(n_tasks, n_workers)) - busy * np.log(3 + np.arange(n_workers))
        task, place = np.nonzero(np.arange(n_workers) < random.choice(sizes, n_tasks)[:, None])
        return task, np.argsort(-keys)[task, place]

    return seats


def batches(n_tasks, n_teams, size):
    """Each run of tasks goes to a team of its own."""
    task, place = np.divmod(np.arange(n_tasks * size), size)
    return lambda random: (task, task * n_teams // n_tasks * size + place)


SEATINGS = {
    "three of many": pool(300, 20, [3]),
    "five of many": pool(200, 25, [5]),
    "ten of many": pool(150, 40, [10]),
    "panel of three": pool(200, 3, [3]),
    "panel of five": pool(150, 5, [5]),
    "two coders": pool(200, 2, [2]),
    "two of many": pool(300, 15, [2]),
    "one answer": pool(100, 10, [1]),
    "uneven": pool(300, 60, [1, 2, 3, 4, 5, 6], busy=1),
    "passers-by": pool(200, 400, [4]),
    "pilot": pool(30, 6, [4]),
    "sorted batches": batches(240, 6, 3),
    "two teams": batches(200, 2, 5),
    "third on disagreement": pool(300, 12, [3]),
}


def design(answers, seating, seed):
    random = np.random.default_rng([seed, *f"{answers} {seating}".encode()])
    seats, (true, given) = Seats(random, *SEATINGS[seating](random)), ANSWERS[answers]
    truth = true(seats)
    if seating in ("sorted batches", "two teams"):
        truth = np.sort(truth)
    job = Job(seats.task, seats.worker, given(seats, truth[seats.task]).astype(float), truth)
    if seating == "third on disagreement":
        gap = np.abs(job.value[::3] - job.value[1::3])
        job = job.where((job.place < 2) | (gap > np.median(gap))[job.task])
    return job


def thinned(folder, size, seed):
    """A public set with at most `size` answers a task."""
    answers = pd.read_csv(folder / "answers.csv").sample(frac=1, random_state=seed)
    truth = pd.read_csv(folder / "truth.csv").set_index("task")["label"]
    task, worker = truth.index.get_indexer(answers["task"]), pd.factorize(answers["worker"])[0]
    job = Job(task, worker, answers["label"].to_numpy(float), truth.to_numpy(float))
    return job.where(job.place < size)
