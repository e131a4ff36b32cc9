"""Ordinary jobs of masks, the plain rule, and IoU. Nothing here uses the product.

A mask is a boolean array (n_classes, side, side). A region is an ellipse: (x, y, two half axes, class).
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Design:
    """The tuples of workers' habits repeat over the workers, and `sides` over the images."""

    n_tasks: int = 60
    n_workers: int = 12
    per_task: int = 3
    regions: tuple = (1, 1)  # the fewest and the most in an image that is not empty
    empty: float = 0  # the share of images
    radii: tuple = (0.06, 0.16)  # as shares of the side
    recall: tuple = (1,)  # of regions
    false: tuple = (0,)  # regions in an answer
    blank: tuple = (0,)  # the share of images that a worker passes over
    margin: tuple = (1,)  # the factor on the size of what a worker draws
    shake: tuple = (1, 0.7, 1.3, 1, 0.9)
    noise: float = 0.08  # of a region's size
    difficulty: float = 0  # the deviation of regions' log-odds of being marked
    lookalikes: float = 0  # in an image; each is marked by a fifth
    n_classes: int = 1
    knows: float = 0.9  # the chance of the right class
    sides: tuple = (64,)
    prefilled: float = 0  # the chance that a worker keeps a rough outline that all are given
    teams: int = 1
    third_on_dispute: bool = False
    uneven: bool = False  # from one answer a task to `per_task`


TWO = {"n_workers": 2, "per_task": 2}
FOUR = {"n_workers": 4, "per_task": 4}
SEVERAL = {"regions": (2, 5), "radii": (0.04, 0.1)}
DESIGNS = {
    "usual": Design(),
    "five answers": Design(per_task=5),
    "ten answers": Design(n_tasks=30, n_workers=30, per_task=10, **SEVERAL, recall=(0.8,)),
    "one answer": Design(per_task=1),
    "uneven answers": Design(per_task=6, uneven=True, **SEVERAL, recall=(0.8,), false=(0.1,)),
    "new workers": Design(n_workers=200, per_task=4, **SEVERAL, recall=(0.9, 0.6)),
    "pilot": Design(n_tasks=12, n_workers=3, **SEVERAL, recall=(0.85,)),
    "pilot of two": Design(n_tasks=12, **TWO, **SEVERAL, recall=(0.85,)),
    "two readers": Design(**TWO),
    "two of many": Design(per_task=2, **SEVERAL, recall=(0.9, 0.7), false=(0.1,)),
    "two overlook some": Design(**TWO, **SEVERAL, recall=(0.8,)),
    "four overlook some": Design(**FOUR, **SEVERAL, recall=(0.75,)),
    "three overlook some": Design(n_workers=3, **SEVERAL, recall=(0.75,), difficulty=1),
    "six overlook much": Design(per_task=6, **SEVERAL, recall=(0.6,), false=(0.2,)),
    "two, one misses half": Design(**TWO, **SEVERAL, recall=(0.95, 0.5)),
    "two, one is eager": Design(**TWO, **SEVERAL, recall=(0.9,), false=(0, 2)),
    "two, one marks nothing": Design(**TWO, recall=(1, 0)),
    "two, one passes over images": Design(**TWO, blank=(0, 0.4)),
    "two draw too tightly": Design(**TWO, margin=(0.85,)),
    "two draw too loosely": Design(**TWO, margin=(1.15,)),
    "two, one draws too tightly": Design(**TWO, margin=(1, 0.7)),
    "two, one draws too loosely": Design(**TWO, margin=(1, 1.4)),
    "two, mostly empty": Design(n_tasks=150, **TWO, empty=0.7, recall=(0.8,), false=(0.02,)),
    "two, with classes": Design(**TWO, **SEVERAL, n_classes=3, knows=0.8),
    "four draw too tightly": Design(**FOUR, margin=(0.85,)),
    "four, two are lazy": Design(**FOUR, **SEVERAL, recall=(0.95, 0.3)),
    "near perfect": Design(noise=0.02, **SEVERAL, recall=(0.99,)),
    "lazy workers": Design(per_task=5, **SEVERAL, recall=(0.9, 0.2, 0.9, 0.4)),
    "eager workers": Design(**SEVERAL, recall=(0.9,), false=(0.1, 3, 0.1, 0.1)),
    "two of three are eager": Design(n_workers=3, **SEVERAL, recall=(0.8,), false=(3, 3, 0)),
    "two of many, some eager": Design(per_task=2, **SEVERAL, recall=(0.75,), false=(0, 0, 2)),
    "two new workers": Design(per_task=2, n_workers=150, **SEVERAL, recall=(0.8,)),
    "three, one marks nothing": Design(
        n_workers=3, empty=0.5, recall=(1, 1, 0), false=(0.2, 0.2, 0)
    ),
    "five, two draw too loosely": Design(per_task=5, margin=(1.3, 1, 1, 1.3, 1)),
    "five, two are cautious": Design(per_task=5, margin=(0.6, 1.1, 1.1, 0.6, 1.1)),
    "four, one is accurate": Design(**FOUR, **SEVERAL, recall=(0.99, 0.6, 0.6, 0.6)),
    "all are eager": Design(per_task=4, false=(1,)),
    "spammers": Design(per_task=5, recall=(1, 0, 1), false=(0, 1.5, 0)),
    "passing over images": Design(per_task=4, blank=(0, 0.6, 0.1)),
    "mostly empty": Design(n_tasks=150, empty=0.8, recall=(0.85,), false=(0.05,)),
    "mostly empty, one marks nothing": Design(
        n_tasks=150,
        n_workers=6,
        per_task=4,
        empty=0.7,
        recall=(0.85, 0.85, 0.85, 0.85, 0.85, 0),
        false=(0.1, 0.1, 0.1, 0.1, 0.1, 0),
    ),
    "empty images, many false regions": Design(n_tasks=100, empty=0.6, false=(0.7,)),
    "crowded": Design(n_tasks=20, regions=(15, 25), radii=(0.03, 0.06), recall=(0.85,)),
    "tiny and huge": Design(regions=(1, 3), radii=(0.015, 0.35), recall=(0.9,)),
    "tiny": Design(radii=(0.015, 0.03), noise=0.3),
    "unsteady": Design(noise=0.25, per_task=4),
    "one unsteady": Design(n_workers=3, shake=(0.5, 0.5, 4)),
    "mixed margins": Design(n_workers=3, margin=(0.8, 1, 1.25)),
    "several image sizes": Design(sides=(32, 64, 128), **SEVERAL, recall=(0.85,)),
    "prefilled": Design(per_task=5, prefilled=0.4),
    "lookalikes": Design(per_task=5, **SEVERAL, lookalikes=2, recall=(0.9,)),
    "lookalikes for three": Design(**SEVERAL, lookalikes=2, recall=(0.9,)),
    "classes": Design(**SEVERAL, n_classes=4, knows=0.7, recall=(0.9,)),
    "teams": Design(teams=2, per_task=4, **SEVERAL, recall=(0.97,) * 6 + (0.65,) * 6),
    "third on dispute": Design(third_on_dispute=True, **SEVERAL, recall=(0.85,), false=(0.2,)),
}


@dataclass
class Job:
    answers: list  # for each task, {worker: mask}
    truth: list
    kind = "mask"

    def table(self):
        return as_table([(t, w, m) for t, own in enumerate(self.answers) for w, m in own.items()])

    def gold(self, tasks):
        return as_table([(t, 0, self.truth[t]) for t in tasks]).drop_columns("worker")

    def task_scores(self, found):
        return np.array(list(map(iou, found, self.truth)))

    def score(self, found, tasks=slice(None)):
        return self.task_scores(found)[tasks].mean()

    def found_in(self, table):
        found = [np.zeros_like(true) for true in self.truth]
        for row in table.to_pylist():
            if row["rle"]:
                runs, mask = np.array(row["rle"].split(), int), found[int(row["task"])]
                pixels = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
                mask[int(row["label"][1:])] = pixels.reshape(mask.shape[1:])
        return found

    def plain(self):
        """The pixels that at least half marked."""
        return [np.mean(list(own.values()), axis=0) >= 0.5 for own in self.answers]


def iou(a, b):
    return (a & b).sum() / either if (either := (a | b).sum()) else 1.0


def as_table(masks):
    rows = []
    for task, worker, mask in masks:
        ids = {"task": str(task), "worker": f"w{worker}"}
        ids["height"], ids["width"] = mask.shape[1:]
        for label in np.flatnonzero(mask.any(axis=(1, 2))):
            edges = np.flatnonzero(np.diff(mask[label].ravel(), prepend=False))
            runs = np.diff([0, *edges, mask[label].size])
            rows.append(ids | {"rle": " ".join(map(str, runs)), "label": f"c{label}"})
        if not mask.any():
            rows.append(ids | {"rle": None, "label": None})
    return pa.Table.from_pylist(rows)


def job_of(design, seed):
    random, d = np.random.default_rng(seed), design

    def habit(values, worker):
        return values[worker % len(values)]

    def scattered(n):
        axes = np.exp(random.uniform(*np.log(d.radii), (n, 1))) * random.uniform(0.8, 1.2, (n, 2))
        label = random.integers(d.n_classes, size=n)
        return np.column_stack([random.uniform(0.1, 0.9, (n, 2)), axes, label])

    def redrawn(regions, shake, margin=1):
        error, axes = random.normal(0, d.noise * shake, (len(regions), 4)), regions[:, 2:4]
        guess = random.integers(d.n_classes, size=len(regions))
        label = np.where(random.random(len(regions)) < d.knows, regions[:, 4], guess)
        centre = regions[:, :2] + axes * error[:, :2]
        return np.column_stack([centre, margin * axes * np.exp(error[:, 2:]), label])

    def painted(regions, side):
        mask, at = np.zeros((d.n_classes, side, side), bool), (np.arange(side) + 0.5) / side
        for x, y, a, b, label in regions:
            mask[int(label)] |= ((at[:, None] - x) / a) ** 2 + ((at - y) / b) ** 2 <= 1
        return mask

    def answer(worker, true, ease, rough, others):
        if random.random() < habit(d.blank, worker):
            return true[:0]
        if random.random() < d.prefilled:
            return rough
        recall = habit(d.recall, worker)
        seen = random.random(len(true)) * (recall * ease + 1 - recall) < recall * ease
        regions = np.vstack([true[seen], others[random.random(len(others)) < 0.2]])
        drawn = redrawn(regions, habit(d.shake, worker), habit(d.margin, worker))
        return np.vstack([drawn, scattered(random.poisson(habit(d.false, worker)))])

    answers, truth = [], []
    for task in range(d.n_tasks):
        n = random.integers(*d.regions, endpoint=True) * (random.random() >= d.empty)
        true, side = scattered(n), habit(d.sides, task)
        ease, rough = random.lognormal(0, d.difficulty, n), redrawn(true, 2)
        others = scattered(random.poisson(d.lookalikes))
        team = np.array_split(np.arange(d.n_workers), d.teams)[task * d.teams // d.n_tasks]
        seats = random.permutation(team)[: 1 + task % d.per_task if d.uneven else d.per_task]
        own = {w: painted(answer(w, true, ease, rough, others), side) for w in seats}
        if d.third_on_dispute and iou(*list(own.values())[:2]) > 0.7:
            own.popitem()
        answers.append(own)
        truth.append(painted(true, side))
    return Job(answers, truth)
