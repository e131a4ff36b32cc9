"""Ordinary jobs of label sets, and the plain vote on them. Nothing here uses crowdfuse."""

from typing import NamedTuple

import numpy as np


class Job(NamedTuple):
    task: np.ndarray  # (n_answers,)
    worker: np.ndarray
    votes: np.ndarray  # (n_answers, n_labels): 1 yes, -1 no, 0 not asked
    truth: np.ndarray  # (n_tasks, n_labels), of the first tasks
    says_no: np.ndarray | bool = False  # by answer: whether a no is written down, or is a blank box

    def where(self, keep):
        says_no = np.broadcast_to(self.says_no, len(self.task))[keep]
        return Job(self.task[keep], self.worker[keep], self.votes[keep], self.truth, says_no)

    def columns(self):
        """A row for each vote that is written down, and an empty one for an answer without any."""
        written = (self.votes > 0) | ((self.votes < 0) & np.reshape(self.says_no, (-1, 1)))
        answer, label = np.nonzero(np.column_stack([written, ~written.any(axis=1)]))
        names = np.array([f"c{i:03}" for i in range(self.votes.shape[1])] + [""])
        return {
            "task": self.task[answer],
            "worker": self.worker[answer],
            "label": names[label],
            "vote": np.pad(self.votes, ((0, 0), (0, 1)))[answer, label],
        }


def vote(job):
    """The labels with more yes than no."""
    lead = np.zeros((job.task.max() + 1, job.votes.shape[1]))
    np.add.at(lead, job.task, job.votes)
    return lead > 0


def micro_f1(chosen, truth):
    chosen = chosen[: len(truth)]
    return 2 * (chosen & truth).sum() / max(chosen.sum() + truth.sum(), 1)


def true_sets(random, n_tasks=300, n_labels=8, share=0.2):
    return random.random((n_tasks, n_labels)) < share


def answered(random, truth, hit=0.85, stray=0.04, size=3, n_workers=15, spread=0.4, chance=None):
    """Workers tick a true label at the rate `hit` and a false one at `stray`, or else at `chance`.

    Each worker's two rates are moved by `spread`, in log-odds.
    """
    n_tasks = len(truth)
    order = random.random((n_tasks, n_workers)).argsort(axis=1)
    task, place = np.nonzero(np.arange(n_workers) < np.broadcast_to(size, n_tasks)[:, None])
    worker = order[task, place]
    rate = (np.where(truth, hit, stray) if chance is None else chance)[task]
    lean = np.exp(random.normal(0, spread, (2, n_workers, 1)))[:, worker]
    odds = rate * np.where(truth[task], *lean)
    ticked = random.random(rate.shape) < odds / (odds + 1 - rate)
    return Job(task, worker, np.where(ticked, 1, -1), truth)


def plain(n_tasks=300, n_labels=8, share=0.2, **crowd):
    return lambda random: answered(random, true_sets(random, n_tasks, n_labels, share), **crowd)


def in_turn(*jobs):
    """Each job's tasks after the last one's, with workers of its own."""
    first_task = np.cumsum([0] + [len(job.truth) for job in jobs])
    return Job(
        np.concatenate([job.task + first for job, first in zip(jobs, first_task, strict=False)]),
        np.concatenate([job.worker + 1000 * i for i, job in enumerate(jobs)]),
        np.concatenate([job.votes for job in jobs]),
        np.concatenate([job.truth for job in jobs]),
    )


def separate_teams(random):
    shares = [0.6] * 3 + [0.03] * 3, [0.03] * 3 + [0.6] * 3
    return in_turn(*(plain(150, 6, np.array(share), n_workers=3)(random) for share in shares))


def busy_and_quiet_teams(random):
    return in_turn(*(plain(200, 6, share, n_workers=4)(random) for share in (0.6, 0.03)))


def shy_and_eager_teams(random):
    return in_turn(plain(hit=0.6, stray=0.01)(random), plain(hit=0.97, stray=0.15)(random))


def sorted_batches(random):
    """Every task of a batch has that batch's label, and each batch has its own three workers."""
    shares = np.where(np.eye(8), 1, 0.04)
    return in_turn(*(plain(40, 8, share, hit=0.92, n_workers=3)(random) for share in shares))


def mostly_empty(random):
    truth = true_sets(random, 600, share=0.3) & (random.random((600, 1)) < 0.1)
    return answered(random, truth, stray=0.02)


def long_tail(random):
    return answered(random, true_sets(random, 400, 40, 0.5 / np.arange(1, 41)), stray=0.015)


def uneven_labels(random):
    """Some labels are often missed, and others are often ticked in error."""
    hit, stray = random.uniform(0.55, 0.98, 8), random.uniform(0.005, 0.15, 8)
    return answered(random, true_sets(random, share=random.uniform(0.02, 0.5, 8)), hit, stray)


def one_label_each(random):
    return answered(random, random.integers(6, size=(300, 1)) == np.arange(6))


def third_on_disagreement(random):
    job = plain(400, 5, hit=0.9, stray=0.03)(random)
    votes = job.votes.reshape(400, 3, -1)
    differ = (votes[:, 0] != votes[:, 1]).any(axis=1)
    return job.where((np.arange(1200) % 3 < 2) | differ[job.task])


def mostly_lone(random):
    size = np.where(random.random(500) < 0.15, 3, 1)
    return answered(random, true_sets(random, 500), size=size)


def uneven_sizes(random):
    return answered(random, true_sets(random), size=random.integers(1, 9, 300))


def prefilled(kept, size=3):
    """A model's guess is filled in, and left as it is in a share `kept` of the answers."""

    def design(random):
        job = plain(hit=0.92, stray=0.02, size=size)(random)
        guess = random.random(job.truth.shape) < np.where(job.truth, 0.75, 0.08)
        left = random.random((len(job.task), 1)) < kept
        return job._replace(votes=np.where(left, np.where(guess, 1, -1)[job.task], job.votes))

    return design


def look_alikes(size):
    """A label next to a true one is tempting."""

    def design(random):
        truth = true_sets(random, n_labels=10, share=0.15)
        chance = np.where(truth, 0.88, np.where(np.roll(truth, 1, axis=1), 0.25, 0.01))
        return answered(random, truth, size=size, chance=chance)

    return design


def hard_tasks(size):
    """Each label of each task is more or less plain to see, for all workers alike."""

    def design(random):
        truth = true_sets(random)
        logit = np.where(truth, 2, -3.5) + random.normal(0, 1.5, truth.shape)
        return answered(random, truth, size=size, chance=1 / (1 + np.exp(-logit)))

    return design


def themes(n_tasks=600, n_themes=4, n_each=3, **crowd):
    """A task has one theme, and most of that theme's labels."""

    def design(random):
        theme = (
            random.integers(n_themes, size=(n_tasks, 1)) == np.arange(n_themes * n_each) // n_each
        )
        truth = random.random(theme.shape) < np.where(theme, 0.8, 0.02)
        return answered(random, truth, **{"hit": 0.75, "stray": 0.08} | crowd)

    return design


def parents_with_children(n_tasks=600, **crowd):
    """Each of four parents has two children, and is true whenever one of those is."""

    def design(random):
        children = true_sets(random, n_tasks, 8, 0.15)
        truth = np.hstack([children[:, ::2] | children[:, 1::2], children])
        return answered(random, truth, **{"hit": 0.75, "stray": 0.08} | crowd)

    return design


def with_careless(rate, n_careless=3, **crowd):
    """Some workers tick every box at one rate, whatever the task."""

    def design(random):
        job = plain(**crowd)(random)
        noise = np.where(random.random(job.votes.shape) < rate, 1, -1)
        return job._replace(votes=np.where(job.worker[:, None] < n_careless, noise, job.votes))

    return design


def team_for_each_tag(job):
    """Each label becomes a yes-or-no job with workers of its own."""
    answer, label = np.indices(job.votes.shape).reshape(2, -1)
    votes = job.votes[answer] * np.eye(job.votes.shape[1], dtype=int)[label]
    return Job(job.task[answer], job.worker[answer] * 1000 + label, votes, job.truth, True)


def some_tags_each(random, job, asked=0.4):
    """Each answer says yes or no to a few of the labels."""
    votes = job.votes * (random.random(job.votes.shape) < asked)
    return job._replace(votes=votes, says_no=True).where(votes.any(axis=1))


def checked_suggestions(random):
    """Workers confirm or reject the labels that a model suggests, and most are right."""
    job = plain(n_workers=150, hit=0.9, stray=0.15)(random)
    suggested = job.truth | (random.random(job.truth.shape) < 0.05)
    votes = job.votes * suggested[job.task]
    return job._replace(votes=votes, says_no=True).where(votes.any(axis=1))


def two_forms(random):
    """Some workers tick boxes, and the others say yes or no to half of the labels."""
    job = plain(size=5)(random)
    says_no = job.worker < 6
    skipped = says_no[:, None] & (random.random(job.votes.shape) < 0.5)
    job = job._replace(votes=job.votes * ~skipped, says_no=says_no)
    return job.where(job.votes.any(axis=1))


def thinned(random, job, size):
    order = np.lexsort((random.random(len(job.task)), job.task))
    place = np.arange(len(order)) - np.searchsorted(job.task[order], job.task[order])
    return job.where(np.sort(order[place < size]))


DESIGNS = {
    "rare labels": plain(400, 10, 0.02, stray=0.05),
    "rare labels, five answers": plain(400, 10, 0.02, stray=0.05, size=5),
    "very rare labels": plain(800, 6, 0.005, hit=0.9, stray=0.01),
    "common labels": plain(share=0.6, stray=0.1),
    "eager tickers": plain(share=0.3, hit=0.97, stray=0.25),
    "eager tickers, five answers": plain(hit=0.97, stray=0.25, size=5),
    "shy tickers": plain(hit=0.55, stray=0.01),
    "shy tickers, five answers": plain(hit=0.55, stray=0.01, size=5),
    "careful tickers": plain(share=0.3, hit=0.95, stray=0.05),
    "near-perfect crowd": plain(hit=0.99, stray=0.003),
    "noisy crowd": plain(hit=0.65, stray=0.15, size=5),
    "noisy crowd, three answers": plain(hit=0.7, stray=0.15),
    "ten answers": plain(150, hit=0.7, stray=0.15, size=10),
    "four answers": plain(hit=0.8, stray=0.08, size=4),
    "two coders": plain(size=2, n_workers=2),
    "two careful coders": plain(hit=0.96, stray=0.01, size=2, n_workers=2),
    "two eager coders": plain(hit=0.97, stray=0.1, size=2, n_workers=2),
    "two shy coders": plain(hit=0.7, stray=0.005, size=2, n_workers=2),
    "two coders, rare labels": plain(400, 10, 0.03, hit=0.9, stray=0.03, size=2, n_workers=2),
    "two shy coders, uneven labels": plain(
        share=np.linspace(0.03, 0.5, 8), hit=0.7, stray=0.005, size=2, n_workers=2
    ),
    "two eager coders, uneven labels": plain(
        share=np.linspace(0.03, 0.5, 8), hit=0.97, stray=0.1, size=2, n_workers=2
    ),
    "two of many": plain(hit=0.92, stray=0.06, size=2),
    "three coders": plain(n_workers=3, spread=0.8),
    "one answer a task": plain(size=1),
    "one answer a task, rare labels": plain(share=0.04, size=1),
    "many brief workers": plain(n_workers=400),
    "pilot": plain(30, 6, n_workers=5),
    "pilot of ten tasks": plain(10, 5, 0.3, n_workers=3),
    "pilot of two coders": plain(30, 6, hit=0.9, size=2, n_workers=2),
    "pilot, rare labels": plain(30, 20, 0.04, stray=0.03, n_workers=6),
    "two labels": plain(n_labels=2, share=0.4),
    "many labels": plain(200, 100, 0.02, stray=0.005),
    "many labels, stray ticks": plain(200, 70, 0.02, hit=0.9, stray=0.03),
    "long tail": long_tail,
    "uneven labels": uneven_labels,
    "one tempting label": plain(share=0.1, stray=np.array([0.2] + [0.02] * 7)),
    "one tempting label, five answers": plain(stray=np.array([0.25] + [0.02] * 7), size=5),
    "one elusive label": plain(hit=np.array([0.45] + [0.92] * 7), stray=0.02, size=5),
    "shy tickers, ten answers": plain(150, hit=0.45, stray=0.02, size=10),
    "one label each": one_label_each,
    "themes": themes(),
    "themes, a pilot": themes(40),
    "themes, two answers": themes(size=2),
    "parents with children": parents_with_children(),
    "separate teams": separate_teams,
    "busy and quiet teams": busy_and_quiet_teams,
    "shy and eager teams": shy_and_eager_teams,
    "sorted batches": sorted_batches,
    "mostly empty tasks": mostly_empty,
    "third answer on disagreement": third_on_disagreement,
    "mostly lone answers": mostly_lone,
    "uneven sizes": uneven_sizes,
    "prefilled answers": prefilled(0.5),
    "prefilled answers, seldom kept": prefilled(0.25, 5),
    "look-alike labels": look_alikes(3),
    "look-alike labels, five answers": look_alikes(5),
    "look-alike labels, seven answers": look_alikes(7),
    "hard tasks": hard_tasks(3),
    "hard tasks, nine answers": hard_tasks(9),
    "some tick nothing": with_careless(0),
    "some tick everything": with_careless(1),
    "some tick at random": with_careless(0.3, 5, size=5),
    "a team for each tag": lambda random: team_for_each_tag(plain(200, 5, 0.3)(random)),
    "a team for each rare tag": lambda random: team_for_each_tag(plain(share=0.04)(random)),
    "many brief workers for each rare tag": lambda random: team_for_each_tag(
        plain(500, share=0.03, hit=0.76, stray=0.013, n_workers=100)(random)
    ),
    "rare labels, a very noisy crowd": plain(500, share=0.08, hit=0.6, stray=0.22, n_workers=100),
    "some tags each": lambda random: some_tags_each(random, plain(size=7)(random)),
    "few tags each": lambda random: some_tags_each(random, plain(size=5)(random), 0.3),
    "yes or no to every tag": lambda random: plain()(random)._replace(says_no=True),
    "checked suggestions": checked_suggestions,
    "two forms": two_forms,
}
