"""How far workers agree: alpha, kappa, Gwet's AC1 and raw agreement, with their sampling errors."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from ..._base.errors import shown
from ..._base.groups import mix, offsets, owners
from ..._base.lazy import sparse
from ..._base.types import Array, Floats
from ..._core.chunks import added
from ..._core.crowd import AnyCrowd, Crowd
from ..._core.engine import in_threads
from ..._core.reliability import alpha_from_terms, cohen, effective_sample_size, squared_terms
from ..._data.answers import AnyAnswers
from ..._data.findings import Agreement
from .inference.crowds import is_multi_label, votes_of
from .inference.votes import vote_counts

_LOPSIDED, _GAP = 0.75, 0.3  # one answer's share, and raw agreement less alpha, that earn a note
MOST_SETS = 2000  # distinct ones, as every two are compared


class _Sums(NamedTuple):
    """For each class or label, over the tasks with two or more votes on it: `yes` of `n` gave it."""

    yes: Floats
    n: Floats
    split: Floats  # yes (n - yes) / (n - 1): half the coincidences of a yes with a no
    share: Floats  # yes / n
    split_share: Floats  # split / n
    n_tasks: Floats
    n_shared: int


def measure(answers: AnyAnswers, ordered: bool) -> Agreement:
    """`ordered` says that the classes stand in the order of a scale."""
    crowd, classes = answers._crowd, answers.classes
    yes, n, split, share, split_share, n_tasks, n_shared = crowd.total(_sums)
    if not n_tasks.any():
        why = "no task has two answers" if not n_shared else "no label has two votes on one task"
        notes = (f"agreement is undefined, as {why}: there is no overlap",)
        return Agreement(n_shared, label_alpha=dict.fromkeys(classes), notes=notes)
    n_tasks, varies = np.maximum(n_tasks, 1), (yes > 0) & (yes < n)
    expected, share = yes * (n - yes) / np.maximum(n - 1, 1), share / n_tasks
    observed, chance = split_share / n_tasks, share * (1 - share)
    by_label = 1 - split / np.where(varies, expected, np.nan)
    label_alpha = {
        c: None if np.isnan(a) else a for c, a in zip(classes, by_label.tolist(), strict=True)
    }
    raw = float(1 - (2 * observed[n > 0].mean() if is_multi_label(crowd) else observed.sum()))
    if not varies.any():
        notes = ("alpha and kappa are undefined, as the answers never vary",)
        clean = {"raw": float(n_shared)}
        return Agreement(n_shared, raw=raw, label_alpha=label_alpha, notes=notes, _trials=clean)
    if is_multi_label(crowd):
        alpha = by_label[varies].mean()
        kappa = 1 - (observed[varies] / chance[varies]).mean()
        lopsided = f"{1 - yes.sum() / n.sum():.0%} of votes are against a label"
        commonest = 1 - yes.sum() / n.sum()
    else:
        alpha = 1 - split.sum() / expected.sum()
        kappa = 1 - observed.sum() / chance.sum()
        commonest = yes.max() / yes.sum()
        lopsided = f"{commonest:.0%} of answers are {shown(classes[yes.argmax()])}"
    votes = np.maximum(n, 1)
    by_votes = Margins(True, votes, yes / votes, 2 * split / votes)
    by_tasks = Margins(False, n_tasks, share, 2 * observed)
    ac1, slopes = (_set_slopes if is_multi_label(crowd) else _class_slopes)(
        by_votes, by_tasks, n > 0
    )
    spread = crowd.total(_variances, slopes, _ratio_slopes(by_votes, 1.0))
    expect = by_votes.chance.sum() / (1 if is_multi_label(crowd) else 2)
    found: dict[str, Any] = {
        "alpha": (alpha, effective_sample_size(alpha, spread[0], n_shared, expect)),
        "kappa": (kappa, effective_sample_size(kappa, spread[1], n_shared, expect)),
        "ac1": (ac1, effective_sample_size(ac1, spread[2], n_shared)),
        "raw": (raw, effective_sample_size(raw, spread[3], n_shared, least=0)),
    }
    noted: tuple[str, ...] = ()
    if ordered:
        for name, place in {
            "ordinal": np.cumsum(yes) - yes / 2,
            "interval": np.arange(len(yes)),
        }.items():
            place = place - place @ yes / yes.sum()
            found[f"{name}_alpha"] = alpha_from_terms(
                crowd, _scale_terms, place, yes @ place**2 / yes.sum()
            )
    if not is_multi_label(crowd):
        if crowd.n_workers == 2 and not crowd.unnamed:
            table = crowd.total(_cross_table).tocoo()
            cells = np.zeros(table.nnz, np.int64), table.row, table.col, table.data
            for name in ("cohen_kappa", "weighted_kappa")[: 1 + ordered]:
                found[name] = [x[0] for x in cohen(*cells, squared=name == "weighted_kappa")]
    elif crowd.unticked:
        if whole := set_alphas(crowd):
            found |= whole
        else:
            noted = (
                f"Jaccard and MASI alpha are left out, as over {MOST_SETS:,} different sets were given",
            )
    errors: dict[Any, float] = {name: float(worth) for name, (_, worth) in found.items()}
    each = effective_sample_size(by_label, spread[4:], n_tasks, by_votes.chance).tolist()
    errors |= {("label_alpha", c): worth for c, worth in zip(classes, each, strict=True)}
    imbalance = f"the classes are imbalanced: {lopsided}, so much of the raw agreement is chance"
    if commonest >= _LOPSIDED and raw - alpha > _GAP:
        noted += (imbalance,)
    values: dict[str, Any] = {name: float(value) for name, (value, _) in found.items()}
    if ordered:
        from ..._core.scales import on_a_scale

        values |= on_a_scale(crowd, "label", 0.0, np.arange(len(classes), dtype=float))
        errors["ac2"] = values.pop("trials", 0)
    return Agreement(n_shared, label_alpha=label_alpha, notes=noted, _trials=errors, **values)


def _class_slopes(by_votes: Margins, by_tasks: Margins, _: Any) -> tuple[float, list[Slopes]]:
    """(AC1; the slopes of alpha, kappa, AC1 and raw agreement) for single labels."""
    slopes = [
        Slopes(m, 1 / m.chance.sum(), -m.observed.sum() / m.chance.sum() ** 2)
        for m in (by_votes, by_tasks)
    ]
    others = len(by_tasks.share) - 1
    room = 2 - by_tasks.chance.sum() / others
    ratio = by_tasks.observed.sum() / room
    ac1 = Slopes(by_tasks, 1 / room, ratio / room / others)
    return 1 - ratio, [*slopes, ac1, Slopes(by_tasks, 0.5, 0.0)]


def _set_slopes(by_votes: Margins, by_tasks: Margins, voted: Any) -> tuple[float, list[Slopes]]:
    """The same for label sets, where each figure is a mean over labels."""
    slopes = [_ratio_slopes(m, 1 / (m.chance > 0).sum()) for m in (by_votes, by_tasks)]
    weight, room = voted / voted.sum(), 1 - by_tasks.chance
    ratio = by_tasks.observed / room
    ac1 = Slopes(by_tasks, weight / room, weight * ratio / room)
    return 1 - weight @ ratio, [*slopes, ac1, Slopes(by_tasks, weight, 0.0)]


def _ratio_slopes(m: Margins, weight: float) -> Slopes:
    chance = np.where(m.chance > 0, m.chance, np.inf)
    return Slopes(m, weight / chance, -weight * m.observed / chance**2)


def _variances(crowd: Crowd, figures: list[Slopes], each: Slopes) -> Floats:
    return added(
        in_threads(lambda run: np.asarray(variances(_cells(run), figures, each)), crowd.runs())
    )


def _cells(crowd: Crowd) -> Cells:
    if is_multi_label(crowd) and not crowd.unticked:
        ticks = vote_counts(crowd)
        cast = ticks + vote_counts(crowd, vote=-1)
        task, label = np.nonzero(cast > 1)
        return Cells(task, label, ticks[task, label], cast[task, label], None)
    counts, sizes = _counts(crowd).tocoo(), crowd.task_sizes
    paired = sizes[counts.row] > 1
    task, label = counts.row[paired].astype(np.intp), counts.col[paired].astype(np.intp)
    return Cells(task, label, counts.data[paired], sizes[task], sizes)


def _sums(crowd: Crowd) -> _Sums:
    return added(in_threads(_run_sums, crowd.runs()))


def _run_sums(crowd: Crowd) -> _Sums:
    k, sizes = crowd.n_classes, crowd.task_sizes
    _, label, yes, n, all_vote = _cells(crowd)
    if all_vote is None:
        n_votes = np.bincount(label, n, k) * 1.0
        n_tasks = np.bincount(label, minlength=k) * 1.0
    else:
        n_votes = np.full(k, sizes[sizes > 1].sum(), float)
        n_tasks = np.full(k, (sizes > 1).sum(), float)
    split = yes * (n - yes) / (n - 1)
    given, *others = (np.bincount(label, x, k) * 1.0 for x in (yes, split, yes / n, split / n))
    return _Sums(given, n_votes, others[0], others[1], others[2], n_tasks, int((sizes > 1).sum()))


def _counts(crowd: Crowd) -> Any:
    """Sparse (n_tasks, n_classes) ticks."""
    vote_start, vote = votes_of(crowd)
    entries = (vote > 0).astype(float), crowd.label.copy(), vote_start[crowd.task_start]
    counts = sparse.csr_array(entries, (crowd.n_tasks, crowd.n_classes))
    counts.sum_duplicates()
    return counts


def _scale_terms(crowd: Crowd, place: Floats, variance: float) -> tuple[Any, Any, Any]:
    return squared_terms(crowd, place[crowd.label], variance)


def _cross_table(crowd: Crowd) -> Any:
    """Sparse (n_classes, n_classes): tasks by the answers of workers 0 and 1."""
    shared = crowd.task_sizes[crowd.task] > 1
    a, b = (crowd.label[shared & (crowd.worker == w)] for w in (0, 1))
    return sparse.csr_array((np.ones(len(a)), (a, b)), (crowd.n_classes, crowd.n_classes))


def pairable_counts(crowd: Crowd) -> Floats:
    """(n_classes,) single-label answers on tasks that have at least two."""
    return _sums(crowd).yes


def alpha_by_distance(crowd: Crowd, distance: Floats | None = None) -> float:
    """Alpha under any table of distances; by default 1 between classes. NaN if it is undefined."""
    shared = crowd.task_sizes > 1
    totals = pairable_counts(crowd)
    counts = _counts(crowd)
    n, sizes = totals.sum(), crowd.task_sizes[shared]
    expected = n * n - totals @ totals if distance is None else totals @ distance @ totals
    if not expected:
        return np.nan
    if distance is None:
        differing = crowd.task_sizes**2 - (counts * counts).sum(axis=1)
    else:
        differing = (counts * (counts @ distance)).sum(axis=1)
    per_task = differing[shared] / (sizes * (sizes - 1)) * sizes
    return float(1 - (np.cumsum(per_task)[-1] / n) / (expected / (n * (n - 1))))


class Cells(NamedTuple):
    """`yes` of the `n` votes on a task's label were for it, where n > 1."""

    task: Array
    label: Array
    yes: Floats
    n: Floats
    sizes: Array | None  # of the tasks, if a label without a cell got a no from every answer


class Margins(NamedTuple):
    """(n_classes,) means over tasks, which weigh alike or by their votes."""

    by_votes: bool
    weight: Floats
    share: Floats  # of yes
    observed: Floats  # the share of pairs of votes that differ

    @property
    def chance(self) -> Floats:
        return 2 * self.share * (1 - self.share)


class Slopes(NamedTuple):
    """How a figure moves with each class's observed and chance disagreement."""

    margins: Margins
    observed: Any
    chance: Any


def variances(cells: Cells, figures: list[Slopes], each: Slopes) -> Floats:
    """Sums of the tasks' squared influences: on the `figures`, then on `each` class's own."""
    share = cells.yes / cells.n
    differing = 2 * share * (cells.n - cells.yes) / (cells.n - 1)

    def influence(slopes: Slopes) -> tuple[Floats, Floats]:
        """(of each cell beyond one without a yes, of such a cell by class), for a weight of 1."""
        m = slopes.margins
        a, b = slopes.observed / m.weight, 2 * slopes.chance / m.weight
        beyond = a[cells.label] * differing + (b * (1 - 2 * m.share))[cells.label] * share
        return beyond, b * (m.share - m.chance) - a * m.observed

    sums = []
    for slopes in figures:
        (beyond, base), by_votes = influence(slopes), slopes.margins.by_votes
        if cells.sizes is None:
            z = np.bincount(cells.task, (beyond + base[cells.label]) * (cells.n if by_votes else 1))
        else:
            z = np.bincount(cells.task, beyond, len(cells.sizes)) + base.sum()
            z *= (cells.sizes > 1) * (cells.sizes if by_votes else 1)
        sums.append((z**2).sum())
    beyond, base = influence(each)
    squares, rest = (beyond + base[cells.label]) ** 2, 0.0
    if cells.sizes is not None:
        squares -= base[cells.label] ** 2
        rest = base**2 * (cells.sizes[cells.sizes > 1] ** 2.0).sum()
    return np.concatenate([sums, np.bincount(cells.label, squares * cells.n**2, len(base)) + rest])


def set_alphas(crowd: AnyCrowd) -> dict[str, tuple[float, float]]:
    """(alpha, its trials) under two distances between whole sets. Empty if too many sets differ."""
    counts = crowd.total(_set_counts)
    if len(counts) > MOST_SETS:
        return {}
    sets = sorted(counts)
    sizes = np.array([len(labels) for labels in sets])
    members = np.array([label for labels in sets for label in labels])
    ticks = sparse.csr_array((np.ones(len(members)), members, offsets(sizes)))
    both = (ticks @ ticks.T).toarray()
    jaccard = both / np.maximum(sizes[:, None] + sizes - both, 1)
    # MASI weighs an overlap by 2/3 if one set holds the other, and else by 1/3.
    masi = jaccard * np.where(both == np.minimum(sizes[:, None], sizes), 2 / 3, 1 / 3)
    place, found = {own: i for i, own in enumerate(sets)}, {}
    for name, distance in {"jaccard_alpha": 1 - jaccard, "masi_alpha": 1 - masi}.items():
        np.fill_diagonal(distance, 0)  # two empty sets are equal too
        to_all = distance @ np.array([counts[labels] for labels in sets]) / counts.total()
        found[name] = alpha_from_terms(crowd, _terms, place, distance, to_all)
    return found


def _sets(crowd: Crowd) -> tuple[list[tuple[int, ...]], Array, Array]:
    """On shared tasks: (the distinct sets, up to one too many; each answer's set; its task)."""
    start, ticked = crowd.values.start, crowd.values["vote"] > 0
    assert start is not None
    running = np.zeros(len(ticked) + 1, np.uint64)
    np.cumsum(mix(crowd.label.astype(np.uint64) + np.uint64(1)) * ticked, out=running[1:])
    shared = np.flatnonzero(crowd.task_sizes[crowd.task] > 1)
    keys, code = np.unique(np.diff(running[start])[shared], return_inverse=True)
    example = np.empty(len(keys), np.int64)
    example[code] = shared
    spans = (slice(start[e], start[e + 1]) for e in example[: MOST_SETS + 1])
    sets = [tuple(sorted(crowd.label[span][ticked[span]].tolist())) for span in spans]
    return sets, code, crowd.task[shared]


def _set_counts(crowd: Crowd) -> Counter[tuple[int, ...]]:
    sets, code, _ = _sets(crowd)
    return Counter(dict(zip(sets, np.bincount(code).tolist(), strict=False)))


def _terms(crowd: Crowd, place: dict[Any, int], distance: Floats, to_all: Floats) -> Any:
    sets, code, task = _sets(crowd)
    code, n = np.array([place[labels] for labels in sets], np.int64)[code], crowd.task_sizes
    counts = sparse.csr_array((np.ones(len(code)), (task, code)), (len(n), len(place)))
    row, given, count = owners(counts.indptr), counts.indices, counts.data
    within, left, end = np.zeros(len(row)), np.arange(len(row)), counts.indptr[1:][row]
    for gap in range(1, np.diff(counts.indptr).max()):
        left = left[left + gap < end[left]]
        within[left] += count[left + gap] * distance[given[left], given[left + gap]]
    observed = 2 * np.bincount(row, within * count, len(n)) / np.maximum(n - 1, 1)
    return n, observed, counts @ to_all
