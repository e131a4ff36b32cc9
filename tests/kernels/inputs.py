"""Small arguments for each kernel: a function of its name, which takes a `Job` and gives them by name.

An argument that is left out comes from the job's attribute of that name. Arrays that a kernel adds
to start at random values, so that overwriting them shows.
"""

import json
from typing import NamedTuple

import numpy as np

BUILDERS = {}


class Builder(NamedTuple):
    build: object
    scratch: tuple  # the Out arguments whose contents mean nothing afterwards
    unordered: tuple  # those whose rows may come in any order


def inputs(scratch="", unordered=""):
    def register(build):
        BUILDERS[build.__name__] = Builder(build, tuple(scratch.split()), tuple(unordered.split()))
        return build

    return register


def codes(values):
    return np.asarray(values, np.int32)


def offsets(sizes):
    return np.append(0, np.cumsum(sizes)).astype(np.int64)


class Job:
    """Answers grouped by task. `variant` is 0 or 1, and switches optional arguments on."""

    def __init__(self, width, variant):
        self.random = np.random.default_rng([width, variant])
        self.width, self.variant = width, variant
        self.sizes = np.array([3, 1, 14, 2, 5, 4])
        self.n_tasks, self.n_workers, self.n = len(self.sizes), 15, self.sizes.sum()
        self.task_start = offsets(self.sizes)
        self.task = codes(np.repeat(range(self.n_tasks), self.sizes))
        self.worker = codes(np.hstack([self.random.permutation(15)[:n] for n in self.sizes]))
        self.label = self.below(width, self.n)
        self.gold = codes([-1, 0, -1, width - 1, -1, -1] if variant else [])

    def below(self, stop, n):
        return self.random.integers(stop, size=n, dtype=np.int32)

    def positive(self, *shape):
        return self.random.uniform(0.1, 1.0, shape)

    def signed(self, *shape):
        return self.random.normal(size=shape)

    def sparse(self, n_rows, n_columns):
        """(start, column, value), with up to three distinct columns in a row."""
        rows = [self.random.permutation(n_columns)[:n] for n in self.below(4, n_rows)]
        start = offsets([len(row) for row in rows])
        return start, codes(np.hstack(rows)), self.positive(start[-1])

    def by_worker(self, answers):
        answers = answers[np.argsort(self.worker[answers], kind="stable")]
        sizes = np.bincount(self.worker[answers], minlength=self.n_workers)
        return {"worker_start": offsets(sizes), "answers": codes(answers)}

    def squares(self):
        """Offsets of a square for each task but the last, and those with one answer."""
        sizes = self.sizes**2 * (self.sizes > 1)
        sizes[-1] = 0
        return offsets(sizes)

    def priors(self):
        return {
            "prior": self.positive(3, self.width),
            "prior_row": self.below(3, self.n_tasks * self.variant),
            "posterior": self.signed(self.n_tasks if self.variant else 1, self.width),
        }


@inputs()
def exp_digamma(job):
    return {"x": 10 ** job.random.uniform(-2, 4, job.width), "out": job.signed(job.width)}


@inputs()
def weighted_average_sweep(job):
    return {
        "precision": job.positive(job.n_workers, job.width),
        "pull": job.positive(job.width),
        "strength": 0.7,
        "identity": np.eye(job.width),
        "z": job.positive(job.n_tasks, job.width),
        "errors": job.positive(job.n_workers, job.width),
        "totals": job.positive(2, job.width) / 4,
    }


@inputs()
def multiplicative_update(job):
    return {
        "linear": job.signed(job.width),
        "above": job.positive(job.width),
        "below": job.positive(job.width),
        "factor": job.positive(job.width),
    }


@inputs(scratch="linear by_pattern above below own total")
def sweep_answers(job):
    k, c, most = job.width, 4, job.sizes.max()
    vote_start, label, value = job.sparse(9, c)
    pair_start = job.squares()
    affinity = job.positive(pair_start[-1])
    for first, stop, size in zip(pair_start, pair_start[1:], job.sizes, strict=False):
        affinity[first : stop : size + 1] = 0
    plus, minus = job.positive(2, k, k)
    return {
        "pattern": job.below(9, job.n),
        "vote_start": vote_start,
        "label": label,
        "value": value,
        "pair_start": pair_start,
        "affinity": affinity,
        "weight": job.positive(job.n_workers),
        "scale": job.positive(k),
        "table": job.signed(c + 1, k),
        "gram_plus": (plus + plus.T).ravel(),
        "gram_minus": (minus + minus.T)[: k * job.variant].ravel(),
        "beta": 0.3,
        **{name: job.signed(most * k) for name in ("above", "below")},
        **{name: job.signed(9 * k) for name in ("linear", "by_pattern")},
        "own": job.signed(most),
        "total": job.signed(2, k),
        "u": job.positive(job.n * k),
        "by_worker": job.signed(job.n_workers, k + 2),
        "xtu": job.signed(c + 1, k),
        "utu": job.signed(k * k),
        "k": k,
    }


@inputs()
def group_by(job):
    return {"key": job.label, "start": offsets([1] * job.width), "order": job.below(9, job.n)}


@inputs(scratch="head gaps link count cost move differs")
def rover_vote(job):
    start = offsets(job.below(6, job.n))
    return {
        "answer_start": start,
        "token": job.below(job.width + 1, start[-1]),
        **{name: job.below(9, start[-1]) for name in ("head", "gaps", "link", "count", "winner")},
        "cost": job.below(9, 6),
        "move": np.zeros(5 * start[-1], np.uint8),
        "differs": job.below(9, job.width + 1),
        "winner_start": offsets(job.sizes),
    }


@inputs(scratch="latest")
def last_of_key(job):
    return {
        "start": job.task_start,
        "key": job.label,
        "latest": job.below(9, job.width),
        "last": job.below(9, job.n),
    }


@inputs(scratch="cost moves heads below mass")
def align_texts(job):
    start = offsets(job.below(7, job.n))
    n = start[-1]
    sizes = {"held": job.width, "cost": 7, "heads": 2 * n, "below": n, "mass": n, "column": n}
    return {name: np.zeros(size, np.int64) for name, size in sizes.items()} | {
        "start": start,
        "token": job.below(job.width, n),
        "weight": job.below(9 if job.variant else 1, job.n).astype(np.int64) + 1,
        "moves": np.zeros(6 * n, np.uint8),
    }


@inputs()
def text_keys(job):
    start = offsets([0, 1, job.width, 7, 20])
    data = job.below(256, start[-1]).astype(np.uint8)
    return {"start": start, "data": data, "keys": np.ones(5, np.int64)}


@inputs()
def glad_odds(job):
    return {
        "ability": job.signed(job.n_workers) + 40 * job.variant,
        "log_ease": job.signed(job.n_tasks),
        "n_wrong": float(job.width),
        "odds": job.signed(job.n),
    }


@inputs()
def glad_step(job):
    return {
        "agreement": job.positive(job.n),
        "ability": job.signed(job.n_workers),
        "prior_mean": job.signed(job.n_tasks),
        "log_ease": job.signed(job.n_tasks),
        "slopes": job.signed(job.n_workers, 2),
    }


def _comparisons(job):
    n_items = job.width + 1
    return {
        "left": job.label,
        "right": (job.label + 1 + job.below(job.width, job.n)) % n_items,
        "strength": job.positive(n_items),
    }


@inputs()
def add_meetings(job):
    return {**_comparisons(job), "rate": job.signed(job.width + 1)}


@inputs()
def noisy_comparisons(job):
    return {
        **_comparisons(job),
        "left_won": job.below(2, job.n),
        "habits": job.positive(job.n_workers, 2),
        "item_slope": job.signed(job.width + 1),
        "habit_slope": job.signed(job.n_workers, 2),
    }


def _factors(job):
    x, y = job.signed(job.n_tasks, job.width), job.signed(job.n_workers, job.width)
    x[0] *= 100  # so that some matches are clipped
    return {"x": x, "y": y}


@inputs()
def matching_odds(job):
    return {**_factors(job), "odds": job.signed(job.n)}


@inputs(scratch="block")
def matching_slopes(job):
    return {
        **_factors(job),
        "target": job.positive(job.n),
        "block": job.signed(2, 19),
        "of_x": job.signed(job.n_tasks * job.variant, job.width),
        "of_y": job.signed(job.n_workers, job.width),
    }


@inputs(scratch="chance")
def prior_loss(job):
    return {
        "lift": -job.positive(job.width, job.n_tasks),
        "evidence": job.positive(job.width, job.n_tasks) ** (1 + 60 * job.variant),
        "base": job.positive(job.width),
        "weight": 2.5,
        "chance": job.signed(job.n_tasks),
    }


@inputs()
def add_worker_gradients(job):
    return {
        "slope": job.signed(job.n * job.variant),
        "x": job.signed(job.n_tasks, job.width),
        "gradient": job.signed(job.n_workers, job.width),
    }


@inputs()
def number_sweep(job):
    return {
        "y": job.signed(job.n),
        "scatter": job.positive(job.n_tasks),
        "habits": job.positive(job.n_workers, 4),
        "width": float(job.width),
        "height": 0.3,
        "limit": 1.5,
        "step": float(job.width % 2),
        "z": job.signed(job.n_tasks),
        "variance": job.positive(job.n_tasks),
        "precision": job.signed(job.n),
        "sums": job.signed(job.n_workers, 8),
    }


@inputs()
def sort_by_task(job):
    return {"y": job.signed(job.n)}


@inputs(scratch="link left right masks products")
def worker_products(job):
    square_start, base = job.squares(), -0.2
    start, label, value = job.sparse(job.n, job.width)
    if as_bits := job.width % 2:
        base, value = -1.0, np.full(len(value), 2.0)
    dense = np.full((job.n, job.width), base)
    dense[np.repeat(range(job.n), np.diff(start)), label] += value
    return {
        **job.by_worker(np.flatnonzero(np.diff(square_start)[job.task])),
        "square_start": square_start,
        "start": start,
        "label": label,
        "value": value,
        "norms": (dense**2).sum(axis=1),
        "bits": ((dense > 0) @ 2 ** np.arange(job.width, dtype=np.int64))[: job.n * as_bits],
        "masks": np.zeros(2 * job.n, np.int64),
        "products": job.signed(job.n),
        "base": base,
        "rv": job.variant,
        "head": codes([-1] * job.n_workers),
        **{name: job.below(9, job.n) for name in ("link", "left", "right")},
        "cross": np.zeros((job.width + 2, job.width)),
        "squares": job.signed(square_start[-1]),
    }


@inputs()
def products_to_affinities(job):
    square_start = job.squares()
    return {
        "square_start": square_start,
        "mean": job.signed(job.n_workers),
        "scale": job.positive(job.n_workers),
        "least": 0.01,
        "squares": job.signed(square_start[-1]),
    }


@inputs()
def json_parts(job):
    def value(depth):
        plain = ['a"]', "\\", '\\"{', "", "é,:", -1.5, None, True]
        items = [value(depth - 1) for _ in range(job.below(4, 1)[0])] if depth else []
        choices = [
            plain[job.below(len(plain), 1)[0]],
            items,
            {f'"{i}': x for i, x in enumerate(items)},
        ]
        return choices[job.below(3, 1)[0]]

    texts = [
        json.dumps(value(3), indent=job.width % 2 or None).encode() for _ in range(job.width + 1)
    ]
    texts.insert(1, b"")
    start = np.cumsum([2, *map(len, texts)])
    return {
        "data": np.frombuffer(b'"[' + b"".join(texts) + b"{", np.uint8),
        "start": start,
        "opening": ord("[{"[job.width % 3 % 2]),
        "first": np.zeros(len(start), np.int64),
        "cuts": np.zeros(4 if job.variant else 400, np.int64),
    }


@inputs()
def worker_matches(job):
    return {
        "counted": job.below(2, job.n_workers),
        "chance": job.positive(job.width),
        "votes": np.zeros(job.width),
        "sums": job.positive(job.n_workers, 3),
    }


@inputs()
def witness_gaps(job):
    return {
        "witness": np.minimum(job.below(3, job.n_workers), 1),
        "votes": np.zeros(job.width),
        "sums": job.positive(job.n_workers, 2),
    }


@inputs()
def overlap_sums(job):
    return {
        "role": job.below(4, job.n_workers),
        "votes": np.zeros(job.width),
        "labels": job.positive(3, job.width),
        "sums": job.positive(2, 4),
    }


@inputs()
def table_posterior(job):
    tiny = 1e-20 if job.variant else 1.0  # the largest task's product then underflows
    return {
        **job.priors(),
        "cell": job.below(8, job.n),
        "table": tiny * job.positive(8, job.width),
        "counts": job.signed(8, job.width),
        "mass": job.signed(job.width),
    }


@inputs()
def odds_posterior(job):
    return {
        **job.priors(),
        "cell": job.below(8, job.n),
        "odds": np.exp(job.signed(8) + 20 * job.variant),
        "agreement": job.signed(8),
        "mass": job.signed(2, job.width),
    }


@inputs()
def add_sparse_dot(job):
    return {
        "row": job.task,
        "column": job.worker,
        "value": job.signed(job.n),
        "table": job.signed(job.n_workers, job.width),
        "out": job.signed(job.n_tasks, job.width),
    }


@inputs()
def normalise_counts(job):
    return {
        "worker_start": job.task_start[1:],
        "counts": job.positive(job.n, job.width),
        "floor": 0.2,
        "pull": job.positive(job.n),
        "pattern_row": job.below(3, job.n),
        "pattern": job.positive(3, job.width),
        "extra": 0.5,
        "old": job.positive(job.n * job.variant, job.width),
        "totals": job.signed(job.n_tasks - 1, job.width),
        "table": job.signed(job.n, job.width),
    }


def _topics(job):
    return {
        "start": job.task_start,
        "phi": job.positive(job.n_workers, job.width),
        "theta": job.positive(job.width),
    }


@inputs(scratch="own")
def biterm_sweep(job):
    return {
        **_topics(job),
        "first_word": 2 * job.variant,
        "partner": job.worker,
        "count": job.positive(job.n),
        "own": job.signed(2, job.width),
        "counts": job.signed(job.n_workers, job.width),
        "n_topics": job.width,
    }


@inputs()
def biterm_likelihood(job):
    return {**_topics(job), "partner": job.worker, "count": job.positive(job.n)}


@inputs()
def add_text_topics(job):
    return {
        **_topics(job),
        "word": job.worker,
        "window": 2 + 3 * job.variant,
        "topics": job.signed(job.n_tasks, job.width),
        "n_topics": job.width,
    }


@inputs(scratch="ratios")
def trimmed_ratios(job):
    return {
        "start": job.task_start,
        "column": job.label,
        "value": job.below(3, job.n) / 2 if job.variant else job.positive(job.n),  # with ties
        "inverse": job.positive(job.width),
        "n_trimmed": 1 + job.width % 3,
        "ratios": job.signed(job.sizes.max()),
        "estimate": job.positive(job.n_tasks) / 2,
    }


@inputs()
def add_votes(job):
    return {"weight": job.positive(job.n_workers), "scores": job.signed(job.n_tasks, job.width)}


@inputs()
def vote_agreement(job):
    return {
        "weight": 1.0 + job.below(2, job.n_workers),  # with ties
        "scores": np.zeros(job.width),
        "agreement": job.signed(job.n_workers),
    }


@inputs()
def choose_classes(job):
    return {
        "proba": job.positive(job.n_tasks, job.width),
        "tolerance": 0.2 * job.variant,
        "best": job.below(9, job.n_tasks),
        "n_tied": job.below(9, job.n_tasks),
    }


@inputs()
def pass_messages(job):
    return {
        "label": job.below(2, job.n),
        "gold": np.minimum(job.gold, 1),
        "trust": job.signed(job.n_workers),
        "scale": 0.5,
        "message": job.signed(job.n),
        "new_trust": job.signed(job.n_workers),
        "score": job.signed(job.n_tasks),
    }


def _left_out(job):
    """Its longest task takes more than one run of products."""
    sizes, k = np.array([3, 1, 30, 2]), job.width
    given = 1 + job.positive(job.n_workers * k, k)
    return {
        "task_start": offsets(sizes),
        "worker": job.below(job.n_workers, sizes.sum()),
        "label": job.below(k, sizes.sum()),
        "weight": np.minimum(2 * job.positive(job.n_workers * job.variant), 1),
        "spare": job.signed(2, k),
        "given": given,
        "total": given.reshape(-1, k, k).sum(axis=1),
        "belief": job.positive(len(sizes), k),
    }


@inputs(scratch="price cost offer via reached state")
def match_marks(job):
    """Crowded lists, so that marks compete. The variant has points."""
    sizes, columns = job.sizes[::-1] - 1, 2 if job.variant else 4
    start = offsets(sizes + job.sizes)
    a, b = job.positive(job.n + sizes.sum(), columns), job.positive(start[-1], columns)
    edges = offsets(2 * job.sizes - 1)
    return {
        "a": a,
        "a_label": job.below(2, len(a)),
        "bonus": job.positive(len(a)) - 0.2,
        "a_first": edges[:-1],
        "a_stop": edges[1:],
        "b": b[np.argsort(b[:, 0])],
        "b_label": job.below(2, len(b)),
        "b_first": start[:-1],
        "start": start,
        "radius": 0.5 * job.variant,
        "least": 0.1,
        "unlike": job.width % 3 / 2,
        **{name: job.positive(20) for name in ("price", "cost", "offer")},
        **{name: np.zeros(20, np.int64) for name in ("via", "reached")},
        "state": np.zeros(20, np.uint8),
        "partner": np.zeros(len(b), np.int64),
        "gain": job.positive(len(b)),
    }


@inputs()
def nearest_points(job):
    """Whole numbers, so that points tie. Some lists are empty."""
    start, edges = offsets(job.sizes[::-1]), offsets(2 * job.sizes - 2)
    a, b = (job.below(6, 2 * n).reshape(n, 2) * 1.0 for n in (start[-1], edges[-1]))
    return {
        "a": a,
        "a_first": start[:-1],
        "start": start,
        "b": b[np.argsort(b[:, 0])],
        "b_first": edges[:-1],
        "b_stop": edges[1:],
        "far": 1e300,
        "nearest": np.zeros(len(a), np.int64),
        "squares": np.ones_like(a),
    }


@inputs(scratch="spare")
def left_out_evidence(job):
    return _left_out(job)


@inputs(scratch="spare")
def left_out_sweep(job):
    k = job.width
    return _left_out(job) | {
        "prior": job.positive(4 if job.variant else 1, k),
        "anchor": job.positive(k, k),
        "counts": job.positive(job.n_workers * k, k),
        "mass": job.positive(k),
    }


@inputs()
def count_votes(job):
    return left_out_sweep(job) | {"identity": np.eye(job.width)}


@inputs()
def temper(job):
    return {
        "weight": job.positive(job.n_workers * job.variant),
        "log_prior": job.signed(job.n_tasks if job.variant else 1, job.width),
        "power": job.positive(job.n_tasks),
        "pull": 0.3,
        "unsaid": 0.02,
        "shares": np.zeros(job.width),
        "evidence": 20 * job.signed(job.n_tasks, job.width),
    }


@inputs()
def mix_rows(job):
    return {
        "share": job.positive(4),
        "other": job.signed(4, job.width),
        "rows": job.signed(4, job.width),
    }


@inputs()
def count_margins(job):
    k = job.width
    return {
        **{name: job.positive(2 * k, k) for name in ("counts", "old")},
        **{name: job.signed(2, k) for name in ("by_class", "by_label")},
        "right": job.signed(2),
        "pooled": job.signed(k, k),
    }


@inputs()
def add_habits(job):
    k = job.width
    return {
        **{name: job.positive(2 * k, k) for name in ("counts", "given")},
        **{name: job.positive(2, k) for name in ("liking", "inverse", "own")},
        "off": job.positive(k, k),
        "least": 0.2,
        "strength": 7.0,
    }


def _duels(job):
    return {
        **{name: _comparisons(job)[name] for name in ("left", "right")},
        "worker": job.below(job.n_workers, job.n),
        "n_items": job.width + 1,
    }


@inputs()
def acuity_sums(job):
    n = job.width + 1 + 2 * job.n_workers
    return _duels(job) | {"fitted": job.signed(n, 2), "sums": job.signed(n, 2)}


@inputs(scratch="block")
def acuity_slopes(job):
    """The variant has logits beyond 40."""
    n = job.width + 1 + 2 * job.n_workers
    return _duels(job) | {
        "left_won": job.below(3, job.n) / 2,
        "fitted": job.signed(n) * (1 + 7 * job.variant),
        "block": job.signed(3, 16),
        "slopes": job.signed(n),
    }


@inputs()
def match_moments(job):
    x, y = job.signed(job.n_tasks, job.width), job.signed(job.n_workers, job.width)
    return {
        "odds": np.exp(np.clip((x[job.task] * y[job.worker]).sum(axis=1), -35, 35)),
        "target": job.positive(job.n),
        "x": x,
        "y": y,
        "gradient": job.signed(*y.shape),
        "hessian": job.signed(y.size * job.variant, job.width),
    }


@inputs(scratch="product")
def word_lifts(job):
    return {
        "start": offsets([2, 0, 30]),
        "word": job.below(5, 32),
        "counts": 3 * job.positive(5, job.width),
        "own": job.positive(3, job.width),
        "product": job.signed(job.width),
        "score": job.signed(3, job.width),
    }


def _with_gaps(job):
    """Offsets of groups, of which the first, the last and one between are empty."""
    return offsets([0, job.width, 0, 3, 1, 0])


def _counters(job, n):
    return job.below(9, n).astype(np.int64)


@inputs()
def fill_owners(job):
    return {"start": _with_gaps(job), "owner": job.below(9, job.width + 4)}


@inputs()
def copy_groups(job):
    size = 1 + 3 * job.variant
    return {
        "first": _counters(job, 6),
        "start": _with_gaps(job),
        "size": size,
        "data": job.below(256, size * (job.width + 12)).astype(np.uint8),
        "out": np.zeros(size * (job.width + 4), np.uint8),
    }


@inputs()
def add_by_key(job):
    return {"key": job.label, "values": job.signed(job.n), "sums": job.signed(job.width)}


@inputs()
def sum_groups(job):
    return {"start": _with_gaps(job), "values": job.signed(job.width + 4), "sums": job.signed(6)}


@inputs()
def sum_by_task(job):
    table, sums = job.signed(job.n_workers, job.width), job.signed(job.n_tasks, job.width)
    return {"row": job.worker, "table": table, "sums": sums}


@inputs(scratch="seen")
def count_shared(job):
    return {
        "a_start": job.task_start,
        "a_code": job.label,
        "b_start": _with_gaps(job),
        "b_code": job.below(job.width, job.width + 4),
        **{name: job.below(6, 20).astype(np.int64) for name in ("a_group", "b_group")},
        "seen": np.full(job.width, -1),
        "shared": job.signed(20),
    }


@inputs()
def count_codes(job):
    return {"codes": job.label - job.variant, "counts": _counters(job, job.width)}


@inputs()
def take_codes(job):
    return {
        "codes": job.below(99, job.width),
        "rows": job.label - job.variant,
        "out": job.below(9, job.n),
    }


@inputs()
def keep_workers(job):
    """The last answer is kept, as the kernel writes one place ahead."""
    kept = codes(job.below(3, job.n_workers) == 0)
    kept[job.worker[-1]] = 1
    return {"kept": kept, "start": _counters(job, 7), "answers": job.below(9, job.n)}


@inputs()
def texts_with_edge(job):
    start = _with_gaps(job)
    return {
        "start": start,
        "data": job.below(4, start[-1]).astype(np.uint8),
        "wanted": job.below(4, 256).astype(np.uint8) * np.uint8(job.variant),
        "rows": job.below(9, 6),
    }


@inputs()
def largest_in_rows(job):
    proba = job.below(4, 5 * job.width).reshape(5, -1) / 4
    return {"proba": proba, "place": job.below(9, 5), "most": job.signed(5)}


@inputs()
def count_support(job):
    return {
        "chosen": job.label[job.task_start[:-1]],
        "votes": codes([0] * job.width * job.variant),
        "support": job.below(9, job.n_tasks),
    }


@inputs()
def label_ends(job):
    return {"ends": job.below(3, 2 * job.n_workers) - job.width}


@inputs()
def count_labels(job):
    return {"code": job.below(3, job.n_workers), "counts": _counters(job, 3 * job.width)}


@inputs(scratch="before")
def count_agreement(job):
    return {
        "counted": codes(job.below(4, job.n_workers) >= job.variant),
        **{name: _counters(job, job.width) for name in ("labels", "before")},
        "by_size": job.positive(6, 2),
    }


@inputs()
def task_agreement(job):
    start = np.delete(job.task_start, 1)
    return {"task_start": start, "votes": codes([0] * job.width), "shares": job.signed(5, 3)}


@inputs(scratch="found")
def tabulate_pairs(job):
    return {
        "code": job.below(5, job.n_workers) - 1,
        "n_codes": 4,
        "largest": 4 + 10 * (job.width % 2),
        "found": codes([0] * (8 if job.variant else 40)),
        "table": _counters(job, 16),
    }


@inputs(scratch="found records")
def bin_pairs(job):
    """A worker's records come in any order. `test_alike_pairs_against_a_dense_count` checks them."""
    return {
        "code": codes(np.where(job.below(5, job.n_workers), range(job.n_workers), -1)),
        "found": codes([0] * (12 if job.width % 2 else 40)),
        "cursor": 50 * np.arange(job.n_workers),
        "records": codes([0] * 50 * job.n_workers * job.variant),
    }


@inputs(unordered="pairs")
def frequent_pairs(job):
    start = offsets(job.below(30, 6))
    return {
        "start": start,
        "first": 2,
        "n": 3,
        "records": job.below(2 * 6, start[-1]),
        "least": 1.5,
        "share": 0.5,
        "counts": np.zeros(6, np.int64),
        "pairs": np.zeros((18 * job.variant, 4)),
    }


def _entries(job):
    """Some of each task's answers list votes."""
    n_listed = job.below(3, job.n)
    worker = np.repeat(job.worker, n_listed)
    label = job.below(job.width, len(worker))
    return {"start": offsets(n_listed)[job.task_start], "worker": worker, "label": label}


@inputs()
def add_listed(job):
    table = job.signed(job.n_workers, job.width if job.variant else 1)
    return _entries(job) | {"table": table, "sums": job.signed(job.n_tasks, job.width)}


@inputs()
def add_listed_beliefs(job):
    belief, sums = job.signed(job.n_tasks, job.width), job.signed(job.n_workers, job.width)
    return _entries(job) | {"belief": belief, "sums": sums}


@inputs()
def face_consensus(job):
    entries = _entries(job)
    return entries | {
        "author": job.worker,
        "value": job.signed(len(entries["label"])),
        "weight": job.positive(job.n_workers),
        "total": np.zeros(job.width),
        "sums": job.signed(job.n_workers, job.width + 2),
    }


@inputs()
def to_chances(job):
    return {"odds": job.signed(job.width) * (1000 if job.variant else 5)}


@inputs()
def text_grams(job):
    texts = [
        "",
        "a",
        " two  words",
        "it's déjà vu!",
        "中文 😀",
        "word " * 110 * job.variant,
        "x" * job.width,
    ]
    data = [text.encode() for text in texts]
    start = np.cumsum([0, *map(len, data)])
    return {
        "start": start,
        "data": np.frombuffer(b"".join(data), np.uint8),
        "bits": 20,
        "gram_start": np.zeros(len(start), np.int64),
        "gram": np.zeros(4 * start[-1] + len(start), np.int32),
    }


@inputs()
def to_shares(job):
    return {"logits": job.signed(3 * job.width) * (1000 if job.variant else 5), "width": job.width}


@inputs()
def shift_rows(job):
    return {
        "by_row": job.signed(3, job.width if job.variant else 1),
        "by_column": job.signed(job.width),
        "table": job.signed(3, job.width),
    }


@inputs(scratch="others")
def judge_answers(job):
    k = job.width
    return {
        "row": job.below(5, job.n) - 1,
        "table": job.positive(4, k if job.variant else 1),
        "belief": job.positive(job.n_tasks, k) ** 6,
        "sure": 0.6,
        "others": job.signed(k),
        "sums": job.signed(job.n_workers, 5 * k + 2),
        "believed": job.below(9, job.n),
    }


@inputs()
def column_leaders(job):
    column = job.random.permutation(job.task)
    return {
        "start": job.task_start,
        "rows": codes(np.argsort(column, kind="stable")),
        "choice": job.label,
        "mass": 1 + job.below(2, job.n).astype(np.int64),
        "held": np.zeros(job.width, np.int64),
        **{name: _counters(job, job.n_tasks) for name in ("first", "won")},
    }


@inputs()
def join_clusters(job):
    return {
        "cluster": job.random.permutation(9)[:5],
        "mark": _counters(job, 5),
        "place": job.signed(9, job.width),
        "sign": 1.0 - 2 * job.variant,
        "pull": 0.1,
        "size": 1.0 + job.below(3, 9),
        "mean": job.signed(9, job.width),
        "bonus": job.signed(9),
    }


@inputs(scratch="weight moments")
def place_edges(job):
    k = 2 + 2 * (job.width % 2)
    return {
        "cluster": job.random.permutation(job.task).astype(np.int64),
        **{name: job.positive(job.n_tasks) for name in ("counted", "spread")},
        **{name: job.signed(k, job.n) for name in ("given", "weight")},
        "bias": job.signed(k, job.n_workers),
        "variance": job.positive(job.n_workers),
        "freedom": 4.0 * job.variant,
        "moments": np.zeros((job.n_tasks, 2 * k)),
        "centre": job.signed(k, job.n_tasks),
        "sums": job.signed(3 + k, job.n_workers),
    }
