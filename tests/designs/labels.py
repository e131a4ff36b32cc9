"""Ordinary single-label jobs with planted truth, the plain vote, and ways in which people pick gold."""

from functools import partial
from typing import NamedTuple

import numpy as np

import crowdfuse as cf


class Job(NamedTuple):
    task: np.ndarray  # (n_answers,)
    worker: np.ndarray
    label: np.ndarray
    truth: np.ndarray  # (n_tasks,), or -1 where unknown

    def answers(self):
        return cf.Answers.from_arrays(self.task, self.worker, self.label)

    def where(self, keep):
        return Job(self.task[keep], self.worker[keep], self.label[keep], self.truth)

    def votes(self):
        votes = np.zeros((len(self.truth), max(self.label.max(), self.truth.max()) + 1))
        np.add.at(votes, (self.task, self.label), 1)
        return votes

    def scored(self):
        return np.flatnonzero((self.truth >= 0) & self.votes().any(axis=1))


def vote_accuracy(job):
    """A tie counts as a fair draw."""
    tasks, votes = job.scored(), job.votes()
    top = votes == votes.max(axis=1, keepdims=True)
    return (top[tasks, job.truth[tasks]] / top[tasks].sum(axis=1)).mean()


def by_task(job, result, name):
    values = result.tasks[name].to_numpy()
    column = np.zeros(len(job.truth), values.dtype)
    column[result.tasks["task"].to_numpy()] = values
    return column


def accuracy(job, result, leaving_out=()):
    tasks = np.setdiff1d(job.scored(), leaving_out)
    return (by_task(job, result, "label") == job.truth)[tasks].mean()


def _said(random, truth, chance, k):
    wrong = (truth + random.integers(1, k, len(truth))) % k
    return np.where(random.random(len(truth)) < chance, truth, wrong)


def _dealt(random, n, m, each, activity=None):
    """(task, worker), with `each` different workers on every task."""
    keys = random.exponential(size=(n, m)) / (1 if activity is None else activity)
    return np.repeat(np.arange(n), each), keys.argsort(axis=1)[:, :each].ravel()


def crowd(random, n=600, m=20, each=3, k=2, skill=(0.7, 0.95), shares=None, busy=False):
    truth = random.choice(k, n, p=shares)
    task, worker = _dealt(random, n, m, each, 1 / np.arange(1, m + 1) if busy else None)
    return Job(
        task, worker, _said(random, truth[task], random.uniform(*skill, m)[worker], k), truth
    )


def sorted_batches(random, k=3, run=20, n=600, skills=(1, 1, 0.55), m=None, team_run=None):
    """Tasks come sorted by class, and each run of them goes to a team of its own, or from `m`."""
    truth = np.arange(n) // run % k
    batch, each = np.arange(n) // (team_run or run), len(skills)
    task, seat = np.repeat(np.arange(n), each), np.tile(np.arange(each), n)
    worker = batch[task] * each + seat
    if m:
        worker = _dealt(random, batch[-1] + 1, m, each)[1][worker]
    return Job(task, worker, _said(random, truth[task], np.array(skills)[seat], k), truth)


def teams(random, shares=((0.96, 0.04), (0.1, 0.9)), n=300, size=3, each=3, skill=(0.8, 0.92)):
    """Each team has its own workers, and its tasks have their own class shares."""
    jobs = [crowd(random, n, size, each, len(own), skill, own) for own in shares]
    moved = [(j.task + i * n, j.worker + i * size, *j[2:]) for i, j in enumerate(jobs)]
    return Job(*map(np.concatenate, zip(*moved, strict=True)))


def floaters(random):
    """Teams with their own class shares, and two workers who help out everywhere."""
    job = teams(random, ((0.9, 0.05, 0.05), (0.05, 0.9, 0.05), (0.1, 0.1, 0.8)), 200)
    replaced = (np.arange(len(job.task)) % 3 == 2) & (random.random(len(job.task)) < 0.3)
    return job._replace(worker=np.where(replaced, 100 + job.task % 2, job.worker))


def third_on_disagreement(random, k=2, m=12, expert=None, shares=None, skill=(0.75, 0.92)):
    job = crowd(random, 600, m, 3, k, skill, shares)
    worker, label = job.worker.reshape(-1, 3), job.label.reshape(-1, 3)
    if expert:
        if m == 3:
            worker[:, :2] = 0, 1
        worker[:, 2], label[:, 2] = m, _said(random, job.truth, expert, k)
    keep = np.ones(label.shape, bool)
    keep[:, 2] = label[:, 0] != label[:, 1]
    return job.where(keep.ravel())


def until_three_agree(random):
    job = crowd(random, 400, 30, 7, 3, (0.6, 0.9))
    votes = (job.label.reshape(-1, 7, 1) == np.arange(3)).cumsum(axis=1).max(axis=2)
    return job.where(np.column_stack([np.ones(400, bool), votes[:, :-1] < 3]).ravel())


def prefilled(random, k=3, m=10, each=3, model=0.8, accepting=(0.2, 0.7), n_stampers=0, stamping=1):
    """Workers leave a model's suggestion standing on some tasks, and a few do so on most."""
    job = crowd(random, 600, m, each, k, (0.85, 0.97))
    accepts = np.where(np.arange(m) < n_stampers, stamping, random.uniform(*accepting, m))
    left = random.random(len(job.task)) < accepts[job.worker]
    return job._replace(
        label=np.where(left, _said(random, job.truth, model, k)[job.task], job.label)
    )


def rules(random, k=3, m=24, coverage=0.25, precision=(0.75, 0.95)):
    """Each rule gives one class or abstains."""
    truth, own = random.integers(0, k, 800), np.arange(m) % k
    right = random.uniform(*precision, m)
    rate = coverage * np.where(truth[:, None] == own, right * k, (1 - right) * k / (k - 1)) / 2
    task, worker = np.nonzero(random.random(rate.shape) < rate)
    return Job(task, worker, own[worker], truth)


def with_guessers(random, share=0.4, k=3, each=5, constant=False):
    job = crowd(random, 600, 20, each, k, (0.8, 0.95))
    guess = 0 if constant else random.integers(0, k, len(job.task))
    return job._replace(label=np.where(job.worker < 20 * share, guess, job.label))


def hard_tasks(random, k=3, each=3, misleading=0.0):
    """A third of the tasks are a guess for all, or tempt everyone to one wrong class."""
    job = crowd(random, 600, 20, each, k, (0.9, 0.99))
    hard, n = (random.random(600) < 1 / 3)[job.task], len(job.task)
    lure = _said(random, job.truth, 0, k)[job.task]
    guess = np.where(random.random(n) < 0.5, lure, job.label) if misleading else None
    guess = random.integers(0, k, n) if guess is None else guess
    return job._replace(label=np.where(hard, guess, job.label))


def leaning(random, shares=(0.5, 0.5), leans=(0, 0, 0.3), to=1):
    """Some workers give one class far too often."""
    job = crowd(random, 600, 3 * len(leans), 3, len(shares), (0.85, 0.95), shares)
    slips = random.random(len(job.task)) < np.array(leans)[job.worker % len(leans)]
    return job._replace(label=np.where(slips, to, job.label))


def scale(random, m=12, each=3, noise=0.6):
    """Five ordered classes, read as plain ones. Workers are a little strict or lenient."""
    truth = random.choice(5, 600, p=(0.05, 0.1, 0.2, 0.35, 0.3))
    task, worker = _dealt(random, 600, m, each)
    seen = truth[task] + random.normal(0, 0.25, m)[worker] + random.normal(0, noise, len(task))
    return Job(task, worker, seen.round().clip(0, 4).astype(int), truth)


def specialists(random):
    """Each worker knows one class well, and is poor at the others."""
    job = crowd(random, 600, 12, 3, 4)
    chance = np.where(job.truth[job.task] == job.worker % 4, 0.98, 0.7)
    return job._replace(label=_said(random, job.truth[job.task], chance, 4))


def tiring(random):
    job = crowd(random, 600, 6, 3, 3)
    chance = 0.97 - 0.4 * (job.task / 600) * (job.worker % 2)
    return job._replace(label=_said(random, job.truth[job.task], chance, 3))


def screened(random):
    """One worker sees everything, and two more check what they flag."""
    job = crowd(random, 600, 12, 3, 2, (0.9, 0.9), (0.95, 0.05))
    first = np.arange(len(job.task)) % 3 == 0
    job = job._replace(worker=np.where(first, 12, job.worker))
    return job.where(first | (job.label[first] == 1)[job.task])


def spot_checks(random, k=3):
    """One answer a task, and three on a tenth."""
    job = crowd(random, 800, 8, 3, k, (0.8, 0.95))
    return job.where((np.arange(len(job.task)) % 3 == 0) | (job.task % 10 == 0))


def thinned(random, job, each=3):
    order = np.lexsort((random.random(len(job.task)), job.task))
    place = np.arange(len(order)) - np.searchsorted(job.task[order], job.task[order])
    return job.where(np.sort(order[place < each]))


def _zipf(k):
    return 1 / np.arange(1, k + 1) / (1 / np.arange(1, k + 1)).sum()


_DISJOINT = ((0.5, 0.5, 0, 0), (0, 0, 0.5, 0.5))
_SKEWED = tuple(np.roll((0.85, 0.05, 0.05, 0.05), i) for i in range(8))

DESIGNS = {
    "two classes": crowd,
    "five classes, five answers": partial(crowd, k=5, each=5, skill=(0.5, 0.9)),
    "equal workers": partial(crowd, skill=(0.8, 0.8)),
    "equal workers with few answers": partial(crowd, m=300, skill=(0.8, 0.8)),
    "weak equal workers": partial(crowd, m=40, each=5, skill=(0.62, 0.62)),
    "weak equal workers, three answers": partial(crowd, n=300, m=15, skill=(0.65, 0.65)),
    "weak workers, many answers": partial(crowd, n=150, m=60, each=15, skill=(0.55, 0.65)),
    "a few busy workers": partial(crowd, m=200, k=3, busy=True),
    "near-perfect": partial(crowd, k=4, skill=(0.99, 1)),
    "near-perfect panel": partial(crowd, m=5, each=5, k=4, skill=(0.97, 1)),
    "slips": partial(crowd, k=10, m=3, skill=(0.96, 0.98)),
    "a rare class": partial(crowd, shares=(0.98, 0.02), skill=(0.9, 0.99)),
    "a rare class, noisy": partial(crowd, shares=(0.92, 0.08), each=5),
    "a long tail of classes": partial(crowd, k=30, shares=_zipf(30)),
    "100 classes": partial(crowd, k=100, shares=_zipf(100)),
    "a pilot": partial(crowd, n=30, m=3, k=3),
    "a pilot of two classes": partial(crowd, n=30, m=5, each=5, skill=(0.75, 0.8)),
    "a pilot with a rare class": partial(crowd, n=30, m=3, shares=(0.88, 0.12), skill=(0.9, 0.95)),
    "a pilot of eight classes": partial(crowd, n=30, m=3, k=8, shares=_zipf(8)),
    "a pilot in a crowd": partial(crowd, n=30, m=40),
    "two coders": partial(crowd, n=300, m=2, each=2, k=4),
    "two coders, two classes": partial(crowd, n=300, m=2, each=2, shares=(0.8, 0.2)),
    "two equal coders": partial(crowd, n=200, m=2, each=2, k=3, skill=(0.85, 0.85)),
    "pairs of coders": partial(crowd, m=8, each=2, k=3),
    "one answer a task": partial(crowd, each=1, k=3),
    "spot checks": spot_checks,
    "a second look at flagged tasks": screened,
    "a rare class, weak workers": partial(
        crowd, n=400, m=12, shares=(0.95, 0.05), skill=(0.85, 0.85)
    ),
    "sorted batches": sorted_batches,
    "sorted batches, two classes": partial(sorted_batches, k=2, run=50),
    "sorted batches, equal workers": partial(sorted_batches, skills=(0.85,) * 3, run=50),
    "sorted batches, good workers": partial(sorted_batches, skills=(0.97,) * 5, run=30),
    "sorted batches in a crowd": partial(
        sorted_batches, k=4, run=150, skills=(0.8,) * 3, m=25, team_run=25
    ),
    "sorted halves": partial(sorted_batches, k=2, run=300, skills=(0.9, 0.85, 0.8)),
    "sorted, with two coders": partial(sorted_batches, skills=(1, 0.8), run=40),
    "two teams": teams,
    "two large teams": partial(teams, size=10),
    "teams of unequal size": partial(teams, shares=((0.97, 0.03),) * 4 + ((0.2, 0.8),), n=120),
    "teams with their own classes": partial(teams, shares=_DISJOINT),
    "eight teams": partial(teams, shares=_SKEWED, n=75, skill=(0.7, 0.9)),
    "teams with floaters": floaters,
    "a third answer on disagreement": third_on_disagreement,
    "a third answer, four classes": partial(third_on_disagreement, k=4),
    "a third answer, a rare class": partial(third_on_disagreement, shares=(0.9, 0.1)),
    "an expert settles": partial(third_on_disagreement, expert=0.97),
    "an expert settles for two coders": partial(third_on_disagreement, m=3, expert=0.97),
    "an expert settles, four classes": partial(third_on_disagreement, k=4, m=3, expert=0.97),
    "an expert settles, a rare class": partial(
        third_on_disagreement, m=3, expert=0.97, shares=(0.85, 0.15)
    ),
    "until three agree": until_three_agree,
    "prefilled": prefilled,
    "prefilled, five answers": partial(prefilled, each=5, model=0.7),
    "prefilled, with rubber stamps": partial(prefilled, n_stampers=3, accepting=(0, 0.2)),
    "prefilled for a panel": partial(prefilled, m=5, each=5, n_stampers=2, accepting=(0, 0.1)),
    "prefilled, for two who seldom look": partial(
        prefilled, k=4, m=5, each=5, model=0.7, n_stampers=2, accepting=(0, 0), stamping=0.9
    ),
    "rules": rules,
    "few rules": partial(rules, k=2, m=6, coverage=0.5),
    "guessers": with_guessers,
    "mostly guessers": partial(with_guessers, share=0.7),
    "constant workers": partial(with_guessers, share=0.25, constant=True),
    "constant workers in pairs": partial(with_guessers, share=0.2, each=2, constant=True),
    "constant workers in threes": partial(with_guessers, share=0.3, k=2, each=3, constant=True),
    "hard tasks": hard_tasks,
    "misleading tasks": partial(hard_tasks, each=5, misleading=True),
    "lenient workers": leaning,
    "most workers miss a class": partial(leaning, shares=(0.8, 0.2), leans=(0, 0.3, 0.3), to=0),
    "a catch-all class": partial(leaning, shares=(0.3, 0.3, 0.3, 0.1), leans=(0.1, 0.3), to=3),
    "a scale": scale,
    "a scale, by a panel": partial(scale, m=5, each=5, noise=0.8),
    "specialists": specialists,
    "tiring workers": tiring,
}


def picks(job, blind, random, n):
    """{how gold was picked: its tasks}, given the result without gold."""
    tasks = random.permutation(job.scored())
    confidence, truth = by_task(job, blind, "confidence")[tasks].round(6), job.truth[tasks]
    wrong, votes = by_task(job, blind, "label")[tasks] != truth, job.votes()[tasks]
    outvoted = votes[np.arange(len(tasks)), truth] < votes.max(axis=1)
    unanimous = votes.max(axis=1) == votes.sum(axis=1)
    classes, sizes = np.unique(truth, return_counts=True)
    place = np.empty(len(tasks), int)  # among the tasks of its class
    for own, size in zip(classes, sizes, strict=True):
        place[truth == own] = np.arange(size)
    corrections = tasks[wrong][:n]
    ways = {
        "random": tasks,
        "corrections": corrections,
        "corrections of the vote": tasks[outvoted],
        "half corrections": np.union1d(corrections[: n // 2], tasks[-(n // 2) :]),
        "a quarter corrections": np.union1d(corrections[: n // 4], tasks[n // 4 - n :]),
        "the most doubtful": tasks[confidence.argsort(kind="stable")],
        "disagreements": tasks[~unanimous],
        "easy": tasks[~wrong][(-confidence[~wrong]).argsort(kind="stable")],
        "confirmed": tasks[~wrong],
        "balanced": tasks[place.argsort(kind="stable")],
        "the commonest class": tasks[truth == classes[sizes.argmax()]],
        "the rarest class": tasks[truth == classes[sizes.argmin()]],
        "easy ones and corrections": np.append(corrections[: n // 2], tasks[unanimous & ~wrong]),
    }
    return {name: own[:n] for name, own in ways.items() if len(own)}
