"""ML-JMF, with its worker weights, scaling and rank repaired."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..._backend import kernels, numpy_kernels
from ..._crowd import Crowd
from ..._engine import Convergence, Engine, add
from ..._estimate import Estimate
from ..._groups import spans
from ..._memory import require_memory
from ..._params import Count, NonNegative, Steps
from ..._types import Floats, Offsets
from ..._votes import vote_counts
from ..base import Aggregator
from .factors import (
    label_correlation,
    laplacian,
    score_estimate,
    signed_parts,
    solve_core,
    update_factor,
)
from .similarity import Similarity, task_affinities
from .votes import Votes

_FULL_RANK_LABELS = 64
_ENERGY = 0.99  # of the ticks, kept by the default rank of a larger label set
_WEIGHT_FLOOR = 0.001  # of the mean weight: a task that only spammers answered still gets a score
_BASE_AFFINITY = 0.1  # workers with nothing in common still pull on each other
_PRIOR_ANSWERS = 3  # average answers credited to every worker
_PAIRS_PER_ANSWER, _PAIRS_ALWAYS = 8, 2**22  # the budget for worker similarity
_BLOCK_FLOATS = 2**17  # of U, so that the NumPy backend's temporaries stay in the cache
_BLAS_RANK = 48  # from here on dense products are most of a sweep, and NumPy's are the fastest


@dataclass(kw_only=True, eq=False, repr=False)
class MLJMF(Aggregator):
    """Joint matrix factorisation of multi-label answers, after Tu et al. (ICDM 2018).

    Each answer a is approximated by u S V', with a row u >= 0 of its own and S and V >= 0 shared.
    Unlike `MLJMFPaper` it stores rows only for answers that exist, and weighs a worker by how much
    better than chance they match the other workers, so that spammers get no weight.

    Symbols: S is `core_`, V is `label_factors_`, B = S V' is `basis`, mu is `weights_`.

    Args:
        rank: by default the number of labels or, above 64, enough for 99% of the ticks' energy.
        alpha: pull between correlated labels.
        beta: pull between the answers of similar workers on one task.
        similarity: "rv" (the modified RV coefficient), "cosine" or "pearson".
        raw_answers: ML-JMF(A): apply the weights to the answers, not their reconstruction.
        max_iter, tol: stop once the objective changes by less than this share. The weights settle
            in a few iterations, and after that the factors mostly learn to copy the noise.

    Attributes:
        weights_: (workers,) on the simplex.
        scores_: (tasks, labels) weighted mean reconstructions, from about -1 to 1.
        objective_: per iteration, the weighted squared error per answer plus the label penalty.
            The weights move too, so it need not fall at every step.
    """

    name = "mljmf"

    rank: Count | None = None
    alpha: NonNegative = 0.01
    beta: NonNegative = 0.1
    similarity: Similarity = "rv"
    raw_answers: bool = False
    max_iter: Steps = 10
    tol: NonNegative = 1e-3

    def _fit(self, crowd: Crowd, engine: Engine) -> Estimate:
        c, m = crowd.n_classes, crowd.n_workers
        advice = "lower the rank, or use --method majority"
        require_memory(12 * c * c, f"mljmf on {c:,} labels", "use --method majority")
        ticks = vote_counts(crowd)
        gram = ticks.T @ ticks
        del ticks
        k = self.rank_ = min(self.rank or _default_rank(gram), c)
        require_memory(
            crowd.n_answers * k + 4 * crowd.n_tasks * c + 8 * m * k, f"mljmf of rank {k:,}", advice
        )
        correlation = label_correlation(gram)
        penalty = self.alpha * laplacian(correlation)
        v, tick_rows = _start(gram, correlation, k)

        chunks = engine.split(crowd, work=k * (k + 16), sums=m * (k + 2) + 2 * k * c)
        votes = Votes.of(crowd)
        blocks = chunks.map(_cut_blocks, tick_rows, *self._affinities(crowd, votes, engine))
        judge = _Judge(crowd, votes)
        skill = np.ones(m)
        weight = _answer_weights(skill, crowd)
        moments = _Moments(*(total / crowd.n_answers for total in blocks.sum(_start_moments)))
        convergence = Convergence(engine, self.name, self.max_iter, self.tol)
        core = solve_core(moments.utu, moments.atu, v)
        for _ in convergence:
            v, core = _update_labels(v, moments, penalty)
            scale = np.maximum(np.linalg.norm(core @ v.T, axis=1), 1e-12)
            core /= scale[:, None]  # without this, growing S would evade both penalties
            basis = core @ v.T
            sums = blocks.sum(_sweep, basis, scale, weight, self.beta)
            moments = sums.moments
            fit = np.vdot(moments.utu, basis @ basis.T) - 2 * np.vdot(moments.atu, basis.T)
            convergence.record(weight @ judge.energy + fit + np.vdot(v, penalty @ v))
            skill = judge.skill(sums.by_worker, basis)
            weight = _answer_weights(skill, crowd)

        if self.raw_answers:
            score = votes.group_sums(crowd.task, crowd.n_tasks, weight[crowd.worker])
        else:
            score = blocks.stack(_task_sums, weight) @ (core @ v.T)
        score /= crowd.by_task(weight[crowd.worker])[:, None]
        self.scores_, self.weights_ = score, _simplex(skill)
        self.core_, self.label_factors_, self.label_correlation_ = core, v, correlation
        self._record(convergence)
        estimate = score_estimate(crowd, score, weight[crowd.worker], skill)
        estimate.worker_columns["weight"] = self.weights_
        return estimate

    def _affinities(self, crowd: Crowd, votes: Votes, engine: Engine) -> tuple[Offsets, Floats]:
        """Per task, R + 0.1 between its answers. The most crowded tasks are left without."""
        if not self.beta:
            return np.zeros(crowd.n_tasks + 1, np.int64), np.empty(0)
        n_tasks = np.bincount(crowd.task_sizes)
        size = np.arange(len(n_tasks))
        budget = min(max(_PAIRS_PER_ANSWER * crowd.n_answers, _PAIRS_ALWAYS), 2**28)
        largest = int((np.cumsum(n_tasks * size * (size - 1.0) / 2) <= budget).sum()) - 1
        return task_affinities(crowd, votes, self.similarity, largest, _BASE_AFFINITY, engine)


def _default_rank(gram: Floats) -> int:
    if len(gram) <= _FULL_RANK_LABELS:
        return len(gram)
    energy = np.cumsum(np.linalg.eigvalsh(gram)[::-1])
    return max(int(np.searchsorted(energy, _ENERGY * energy[-1])) + 1, _FULL_RANK_LABELS)


def _start(gram: Floats, correlation: Floats, k: int) -> tuple[Floats, Floats]:
    """V, with a column for each of the k most ticked labels, and the row of U that a tick adds."""
    anchors = np.sort(np.argsort(-np.diag(gram), kind="stable")[:k])
    identity = np.eye(len(gram))[:, anchors]
    v = identity + 0.05 * correlation[:, anchors] + 0.01
    anchored = identity.any(axis=1, keepdims=True)
    return np.ascontiguousarray(v), np.where(anchored, identity, correlation[:, anchors] ** 2)


def _simplex(skill: Floats) -> Floats:
    weights = np.where(skill > 1e-9, skill, 0)
    return weights / weights.sum() if weights.any() else np.full(len(skill), 1 / len(skill))


def _answer_weights(skill: Floats, crowd: Crowd) -> Floats:
    """(m,) the weight of each of a worker's answers. All answers' weights sum to 1."""
    weight = _simplex(skill) + _WEIGHT_FLOOR / len(skill)
    return weight / (weight @ crowd.worker_sizes)


class _Block(NamedTuple):
    """A few tasks, with their rows of U."""

    crowd: Crowd
    votes: Votes
    pair_start: Offsets
    affinity: Floats
    u: Floats  # (n_answers, k)


class _Moments(NamedTuple):
    """Sums over answers, whose weights sum to 1."""

    atu: Floats  # (c, k)
    utu: Floats  # (k, k)


class _Sums(NamedTuple):
    moments: _Moments
    by_worker: Floats  # (m, k + 2): sums of y, a.z and z.z, where z = y B is the consensus faced


def _cut_blocks(
    chunk: Crowd, tick_rows: Floats, pair_start: Offsets, affinity: Floats
) -> list[_Block]:
    k = tick_rows.shape[1]
    blocks = []
    for span in spans(chunk.task_start, 1 + chunk.n_answers // max(_BLOCK_FLOATS // k, 1024)):
        part = chunk.tasks_in(span)
        votes = Votes.of(part)
        ticks = votes._replace(value=(part.votes[1] > 0).astype(float), base=0.0)
        pairs = pair_start[part.first_task : part.first_task + part.n_tasks + 1]
        near = affinity[pairs[0] : pairs[-1]]
        u = ticks.dot(tick_rows) + 0.05
        blocks.append(_Block(part, votes, pairs - pairs[0], near, u))
    return blocks


def _start_moments(blocks: list[_Block]) -> _Moments:
    parts = (_Moments(b.votes.tdot(b.u), b.u.T @ b.u) for b in blocks)
    return reduce(add, parts)


def _update_labels(v: Floats, moments: _Moments, penalty: Floats) -> tuple[Floats, Floats]:
    """V by Eq. 11 and S by Eq. 17."""
    atu, utu = moments
    v = v / np.linalg.norm(v, axis=0)
    core = solve_core(utu, atu, v)
    plus, minus = signed_parts(core.T @ utu @ core)
    push, pull = signed_parts(penalty)
    update_factor(v, atu @ core, v @ minus + pull @ v, v @ plus + push @ v)
    return v, core


def _sweep(
    blocks: list[_Block], basis: Floats, scale: Floats, weight: Floats, beta: float
) -> _Sums:
    """Compare each answer with its task's consensus, update U in place, and sum its moments."""
    (k, c), base = basis.shape, blocks[0].votes.base
    table = np.ascontiguousarray(np.vstack([basis.T, base * basis.sum(axis=1)]))
    shared = (weight, scale, table, *signed_parts(basis @ basis.T), beta)
    largest = max(block.crowd.task_sizes.max() for block in blocks)
    linear, above, below = np.empty((3, largest, k))
    scratch = linear, above, below, np.empty(largest), np.empty((2, k))
    by_worker, xtu, utu = np.zeros((len(weight), k + 2)), np.zeros((c + 1, k)), np.zeros((k, k))
    sweep = (kernels if k < _BLAS_RANK else numpy_kernels).sweep_answers
    for crowd, votes, pair_start, affinity, u in blocks:
        answers = crowd.task_start, crowd.worker, *votes[:3], pair_start, affinity
        sweep(*answers, *shared, *scratch, u, by_worker, xtu, utu, k)
    return _Sums(_Moments(xtu[:c] + base * xtu[c], utu), by_worker)


def _task_sums(blocks: list[_Block], weight: Floats) -> Floats:
    sums = []
    for crowd, _, _, _, u in blocks:
        sums.append(np.zeros((crowd.n_tasks, u.shape[1])))
        answer = np.arange(len(u), dtype=np.int32)
        kernels.add_sparse_dot(crowd.task, answer, weight[crowd.worker], u, sums[-1], u.shape[1])
    return np.concatenate(sums)


class _Judge:
    """A worker's skill is 1 - their loss against the consensus over that of their answers shuffled.

    Shuffling a spammer's answers among their tasks changes nothing, so a spammer scores about 0.
    """

    def __init__(self, crowd: Crowd, votes: Votes) -> None:
        shared = (crowd.task_sizes > 1)[crowd.task].astype(float)
        self._count = crowd.by_worker(shared)
        self.energy = crowd.by_worker(votes.norms)  # ||A_w||^2
        self._norms = crowd.by_worker(shared * votes.norms)
        self._totals = votes.group_sums(crowd.worker, crowd.n_workers, shared)  # (m, c)

    def skill(self, sums: Floats, basis: Floats) -> Floats:
        energy = self._norms + sums[:, -1]
        chance = np.einsum("wk,wk->w", self._totals @ basis.T, sums[:, :-2])
        loss = energy - 2 * sums[:, -2]
        shuffled = energy - 2 * chance / np.maximum(self._count, 1)
        prior = _PRIOR_ANSWERS / max(self._count.sum(), 1)
        loss, shuffled = loss + prior * loss.sum(), shuffled + prior * shuffled.sum()
        informative = shuffled > 1e-9 * (energy + prior * energy.sum())
        return 1 - np.divide(loss, shuffled, out=np.ones_like(loss), where=informative)
