"""Ordinary jobs of boxes and points, the plain rule, and F1. Nothing here uses the product.

A list of marks is an array with the rows (left, top, right, bottom, class). A point has no extent.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.optimize import linear_sum_assignment

NOTHING = np.zeros((0, 5))
SIDE = 1000
NEAR = 4  # a point is right within this many deviations of a click, and clicks merge within twice


@dataclass(frozen=True)
class Design:
    """The tuples of workers' habits repeat over the workers, and `scales` over the images."""

    n_tasks: int = 100
    n_workers: int = 12
    per_task: int = 3
    objects: float = 4  # in an image that is not empty
    empty: float = 0  # the share of images
    recall: tuple = (0.95, 0.85, 0.75, 0.9)
    false: tuple = (0.2, 0.1, 0.4)  # marks in an answer
    blank: tuple = (0,)  # the share of images that a worker passes over
    shake: tuple = (1, 0.7, 1.3, 1, 0.9)
    twice: float = 0  # the share of marks that are made twice
    noise: float = 1  # times 2 pixels, or 5% of a box
    difficulty: float = 0  # the deviation of objects' log-odds of being marked
    lookalikes: float = 0  # in an image; each is marked by a fifth
    n_classes: int = 1
    knows: float = 0.9  # the chance of the right class
    sizes: tuple = (40, 160)  # of boxes
    noise_by_size: bool = False  # whether clicks on large objects scatter more
    scales: tuple = (1,)
    huddle: float = 1  # the share of the image's side in which the objects lie
    prefilled: float = 0  # the share of objects whose mark everyone is given, and keeps
    accept: tuple = (0,)  # the share of images on which a worker hands in a model's marks
    decimals: int = 1
    teams: int = 1
    third_on_dispute: bool = False
    uneven: bool = False  # from one answer a task to `per_task`


TWO = {"n_workers": 2, "per_task": 2}
CAREFUL = {"recall": (0.99,), "false": (0.02,)}
DESIGNS = {
    "usual": Design(),
    "five answers": Design(per_task=5, difficulty=1, n_classes=4),
    "ten answers": Design(n_tasks=40, n_workers=30, per_task=10, difficulty=1),
    "four answers": Design(per_task=4, n_workers=4),
    "one answer": Design(per_task=1),
    "uneven answers": Design(per_task=5, uneven=True),
    "new workers": Design(n_workers=300),
    "pilot": Design(n_tasks=15, n_workers=3),
    "pilot of two": Design(n_tasks=20, **TWO),
    "two coders": Design(**TWO),
    "two of many": Design(per_task=2, n_workers=40),
    "two, one misses half": Design(**TWO, recall=(0.95, 0.5), false=(0.1,)),
    "two, both miss much": Design(**TWO, recall=(0.6,), false=(0.05,), difficulty=1),
    "two, one is eager": Design(**TWO, recall=(0.9,), false=(0.1, 2)),
    "two, one marks nothing": Design(**TWO, recall=(0.95, 0), false=(0.1, 0)),
    "two, one passes over images": Design(**TWO, blank=(0, 0.5)),
    "two, mostly empty": Design(n_tasks=300, **TWO, objects=1, empty=0.8, false=(0.01,)),
    "two, with classes": Design(**TWO, n_classes=6, knows=0.85),
    "two miss much, few objects": Design(n_tasks=200, **TWO, objects=1, recall=(0.7, 0.5)),
    "two, mostly empty, one is lazy": Design(
        n_tasks=300, **TWO, objects=2, empty=0.8, recall=(0.95, 0.4), false=(0.03,)
    ),
    "two, with hard objects": Design(**TWO, difficulty=2.5),
    "two, unsteady": Design(**TWO, noise=3),
    "two, crowded": Design(n_tasks=10, **TWO, objects=60, sizes=(30, 70), false=(3,)),
    "two of many, with spammers": Design(per_task=2, recall=(0.9, 0.9, 0), false=(0.1, 0.1, 4)),
    "two of many, with idlers": Design(per_task=2, recall=(0.9, 0.9, 0), false=(0.1, 0.1, 0)),
    "two new workers": Design(per_task=2, n_workers=300, blank=(0, 0, 0.5)),
    "three, one marks nothing": Design(n_workers=3, recall=(0.9, 0.9, 0), false=(0.3, 0.3, 0)),
    "three, one finds more and errs": Design(n_workers=3, recall=(0.99, 0.8, 0.8), false=(1, 0, 0)),
    "a single image": Design(n_tasks=1, objects=80, sizes=(30, 70), false=(5,)),
    "very unsteady": Design(noise=3.5, per_task=5),
    "near perfect": Design(**CAREFUL),
    "two near perfect": Design(**TWO, **CAREFUL),
    "lazy workers": Design(per_task=5, recall=(0.9, 0.2, 0.9, 0.4), false=(0.1,)),
    "all miss much": Design(per_task=5, recall=(0.5,), difficulty=1),
    "eager workers": Design(false=(0.1, 4, 0.1, 0.1)),
    "all are eager": Design(false=(2.5,), recall=(0.92,)),
    "spammers": Design(per_task=5, recall=(0.9, 0, 0.9), false=(0.1, 4, 0.1)),
    "passing over images": Design(blank=(0, 0.6, 0.1)),
    "mostly empty": Design(n_tasks=300, objects=1, empty=0.8, false=(0.05,)),
    "mostly empty, one marks nothing": Design(
        n_tasks=300,
        n_workers=6,
        objects=1.5,
        empty=0.8,
        recall=(0.9, 0.9, 0.9, 0.9, 0.9, 0),
        false=(0.05, 0.05, 0.05, 0.05, 0.05, 0),
    ),
    "mostly empty, six answers": Design(
        n_tasks=200,
        n_workers=6,
        per_task=6,
        objects=1.5,
        empty=0.8,
        recall=(0.85, 0.85, 0.85, 0.85, 0.85, 0),
        false=(0.1, 0.1, 0.1, 0.1, 0.1, 0),
    ),
    "rare objects, many false marks": Design(n_tasks=300, objects=1, empty=0.9, false=(0.3,)),
    "one object": Design(objects=0.01, empty=0),
    "crowded": Design(n_tasks=12, objects=60, sizes=(30, 70), false=(2,)),
    "huddled": Design(n_tasks=30, objects=15, huddle=0.2),
    "tiny and huge": Design(sizes=(6, 700), decimals=0),
    "small and large objects": Design(sizes=(20, 240), noise_by_size=True, noise=2),
    "large objects": Design(sizes=(400, 800), objects=2),
    "unsteady": Design(noise=2.2),
    "one unsteady": Design(n_workers=3, shake=(0.5, 0.5, 2)),
    "steady, in whole pixels": Design(noise=0.25, decimals=0),
    "two image sizes": Design(scales=(0.5, 0.5, 0.5, 4)),
    "many image sizes": Design(scales=(0.3, 1, 2, 6, 0.6), objects=2),
    "few large images": Design(scales=(1,) * 9 + (10,), **TWO),
    "prefilled": Design(prefilled=0.3, decimals=0, noise=2),
    "mostly prefilled": Design(prefilled=0.8, decimals=0, noise=2),
    "prefilled for two": Design(prefilled=0.6, **TWO),
    "all prefilled": Design(prefilled=1, decimals=0, false=(0.8,)),
    "hard objects": Design(per_task=5, difficulty=2.5),
    "lookalikes": Design(per_task=5, lookalikes=1),
    "lookalikes for three": Design(lookalikes=1.5, recall=(0.92,)),
    "double clicks": Design(twice=0.1),
    "many classes": Design(n_tasks=200, n_classes=20, knows=0.7),
    "teams": Design(teams=2, recall=(0.97,) * 6 + (0.65,) * 6, false=(0.5,) * 6 + (0.05,) * 6),
    "third on dispute": Design(third_on_dispute=True),
    "third on dispute, few objects": Design(n_tasks=200, third_on_dispute=True, objects=1),
}


@dataclass
class Job:
    kind: str
    answers: list  # for each task, {worker: marks}
    truth: list
    near: np.ndarray  # (n_tasks,) within which a point is right

    def table(self):
        return as_table(
            self.kind, [(t, w, m) for t, own in enumerate(self.answers) for w, m in own.items()]
        )

    def gold(self, tasks):
        return as_table(self.kind, [(t, 0, self.truth[t]) for t in tasks]).drop_columns("worker")

    def counts(self, found):
        """(n_tasks, 2) twice the matches, and the found and true marks together."""
        rows = []
        for own, true, near in zip(found, self.truth, self.near, strict=True):
            right = (closeness(self.kind, own, true, 2 * near) >= 0.5) & (own[:, 4:] == true[:, 4])
            rows.append((2 * right[linear_sum_assignment(-1 * right)].sum(), len(own) + len(true)))
        return np.array(rows)

    def score(self, found, tasks=slice(None)):
        both, n = self.counts(found)[tasks].sum(axis=0)
        return both / n if n else 1.0

    def task_scores(self, found):
        both, n = self.counts(found).T
        return np.where(n > 0, both / np.maximum(n, 1), 1)

    def found_in(self, table):
        found = [[] for _ in self.truth]
        for row in table.to_pylist():
            if (x := row["x"]) is not None:
                far = x + row.get("width", 0), row["y"] + row.get("height", 0)
                found[int(row["task"])].append((x, row["y"], *far, int(row["label"][1:])))
        return [np.reshape(own, (-1, 5)) for own in found]

    def plain(self):
        """Group the marks, and keep what at least half marked, at its mean and in its commonest class."""
        found = []
        for own, near in zip(self.answers, self.near, strict=True):
            groups = []
            for marks in own.values():
                means = np.reshape([np.mean(group, axis=0) for group in groups], (-1, 5))
                close = closeness(self.kind, marks, means, 3 * near)
                close[close < 1 / 3] = 0
                partner = dict(zip(*linear_sum_assignment(-close), strict=True))
                for i, mark in enumerate(marks):
                    if i in partner and close[i, partner[i]]:
                        groups[partner[i]].append(mark)
                    else:
                        groups.append([mark])
            kept = [np.array(group) for group in groups if 2 * len(group) >= len(own)]
            rows = [(*g[:, :4].mean(axis=0), max(g[:, 4], key=list(g[:, 4]).count)) for g in kept]
            found.append(np.reshape(rows, (-1, 5)))
        return found


def closeness(kind, a, b, reach):
    """(len(a), len(b)) IoU, or 1 - distance / reach."""
    a, b = a[:, None], b[None]
    if kind == "points":
        return 1 - np.linalg.norm(a[..., :2] - b[..., :2], axis=2) / reach
    sides = np.minimum(a[..., 2:4], b[..., 2:4]) - np.maximum(a[..., :2], b[..., :2])
    both = sides.clip(0).prod(axis=2)
    return both / (sum((m[..., 2:4] - m[..., :2]).prod(axis=2) for m in (a, b)) - both + 1e-12)


def as_table(kind, lists):
    lists = [(t, w, m if len(m) else np.full((1, 5), np.nan)) for t, w, m in lists]
    marks = np.vstack([m for _, _, m in lists])
    columns = {"x": marks[:, 0], "y": marks[:, 1]}
    if kind == "boxes":
        columns["width"], columns["height"] = (marks[:, 2:4] - marks[:, :2]).T
    return pa.table(
        {
            "task": [str(t) for t, _, m in lists for _ in m],
            "worker": [f"w{w}" for _, w, m in lists for _ in m],
            **{name: pa.array(values, from_pandas=True) for name, values in columns.items()},
            "label": [None if np.isnan(c) else f"c{c:.0f}" for c in marks[:, 4]],
        }
    )


def job_of(kind, design, seed):
    random, d, boxes = np.random.default_rng(seed), design, kind == "boxes"

    def habit(values, worker):
        return values[worker % len(values)]

    def scattered(n):
        size = np.exp(random.uniform(*np.log(d.sizes), (n, 1))) * random.uniform(0.75, 1.25, (n, 2))
        corner = random.random((n, 2)) * (SIDE - boxes * size) * d.huddle
        return np.column_stack(
            [corner, corner + boxes * size, random.integers(d.n_classes, size=n)]
        )

    def redrawn(marks, shake):
        unit = 0.05 * np.tile(marks[:, 2:4] - marks[:, :2], 2) if boxes else 2
        if d.noise_by_size and not boxes:  # an object's size goes with its place
            unit = np.geomspace(0.3, 3.6, 5)[(marks[:, :1] * 7).astype(int) % 5]
        error = random.normal(0, d.noise * shake, (len(marks), 4))
        edges = marks[:, :4] + unit * (error if boxes else np.tile(error[:, :2], 2))
        edges[:, 2:] = np.maximum(edges[:, 2:], edges[:, :2])
        guess = random.integers(d.n_classes, size=len(marks))
        label = np.where(random.random(len(marks)) < d.knows, marks[:, 4], guess)
        return np.column_stack([edges, label])

    def answer(worker, true, ease, given, others):
        if random.random() < habit(d.blank, worker):
            return NOTHING
        recall, shake = habit(d.recall, worker), habit(d.shake, worker)
        seen = random.random(len(true)) * (recall * ease + 1 - recall) < recall * ease
        marks = np.vstack([true[seen & ~given], others[random.random(len(others)) < 0.2]])
        marks = np.vstack([marks, marks[random.random(len(marks)) < d.twice]])
        false = scattered(random.poisson(habit(d.false, worker)))
        return np.vstack([true[given], redrawn(marks, shake), false])

    answers, truth, near = [], [], []
    for task in range(d.n_tasks):
        n = max(random.poisson(d.objects), 1) * (random.random() >= d.empty)
        true, scale = scattered(n), habit(d.scales, task)
        ease, given = random.lognormal(0, d.difficulty, n), random.random(n) < d.prefilled
        others = scattered(random.poisson(d.lookalikes))
        team = np.array_split(np.arange(d.n_workers), d.teams)[task * d.teams // d.n_tasks]
        seats = random.permutation(team)[: 1 + task % d.per_task if d.uneven else d.per_task]
        own = {w: answer(w, true, ease, given, others) for w in seats}
        if any(d.accept):
            model = np.vstack([redrawn(true[random.random(n) < 0.7], 1), scattered(2)])
            own |= {w: model for w in seats if random.random() < habit(d.accept, w)}
        near.append(max(NEAR * 2 * d.noise * scale * (1 + d.noise_by_size), 1.5))
        if d.third_on_dispute:
            a, b, _ = own.values()
            met = closeness(kind, a, b, 4 * NEAR * 2 * d.noise) >= 0.5
            if len(a) == len(b) and met.any(axis=1).all():
                own.popitem()
        stretch = np.array([scale] * 4 + [1])
        answers.append({w: (marks * stretch).round(d.decimals) for w, marks in own.items()})
        truth.append(true * stretch)
    return Job(kind, answers, truth, np.array(near))
