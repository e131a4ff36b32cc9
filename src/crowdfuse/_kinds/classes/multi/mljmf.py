"""ML-JMF, with its worker weights, scaling and rank repaired."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...._base.backend import kernels, numpy_kernels
from ...._base.groups import spans
from ...._base.memory import require_memory
from ...._base.params import Count, NonNegative, Steps
from ...._base.types import Array, Codes, Floats, Offsets
from ...._core.chunks import PerTask, Tally, added
from ...._core.crowd import AnyCrowd, Crowd, gathered_rows
from ...._core.engine import Convergence, Engine, in_threads
from ...._core.estimator import Estimate
from ..inference.crowds import ClassMethod, gathered, is_multi_label
from ..inference.keyed_random import task_keys, worker_keys
from ..inference.links import expit
from ..inference.rows import row_spans
from ..inference.votes import final_correlation, largest_within, vote_counts
from .ballots import Ballots, Silence, has_gaps
from .cut import label_logits
from .rates import TickModel
from .scores import Scale, effective_answers, mean_vote, probabilities
from .skill import (
    AnswerSums,
    SkillScorer,
    answer_sums,
    answer_weights,
    simplex,
    steady_weights,
    worker_weights,
)
from .votes import (
    Similarity,
    Squares,
    Votes,
    label_correlation,
    laplacian,
    signed_parts,
    solve_core,
    task_affinities,
    update_factor,
)

_FULL_RANK_LABELS = 64
_ENERGY = 0.99  # of the ticks, kept by the default rank of a larger label set
_BASE_AFFINITY = 0.1  # workers with nothing in common still pull on each other
_PAIRS_PER_ANSWER, _PAIRS_ALWAYS = 8, 2**22  # the budget for worker similarity
_BLOCK_FLOATS = 2**17  # of U, so that the NumPy backend's temporaries stay in the cache
_BLAS_RANK = 48  # from here on dense products are most of a sweep, and NumPy's are the fastest
_CUTS = np.arange(-90, 91) / 100
_SAMPLED = 50_000  # answers, which are enough to learn one number from
_MARGIN = 1e-6  # a score that is on the cut, but for the order of a sum, is below it


@dataclass(kw_only=True, eq=False, repr=False)
class MLJMF(ClassMethod):
    """Joint matrix factorisation of multi-label answers, after Tu et al. (ICDM 2018).

    Each answer a is approximated by u S V', with a row u >= 0 of its own and S and V >= 0 shared.
    Unlike `MLJMFPaper` it stores rows only for answers that exist, and weighs a worker by how much
    better than chance they match the other workers, so that spammers get no weight.

    Symbols: S is `core_`, V is `label_factors_`, B = S V' is `basis`, mu is `weights_`.

    Args:
        rank: by default the number of labels or, above 64, enough for 99% of the ticks' energy.
        alpha: pull between correlated labels, on V. Up to its default it also scales how far a label's
            score follows the labels that go with it, so 0 treats the labels as independent.
        beta: pull between the answers of similar workers on one task.
        similarity: "rv" (the modified RV coefficient), "cosine" or "pearson".
        raw_answers: ML-JMF(A): apply the weights to the answers, not their reconstruction.
        max_iter, tol: stop once the objective changes by less than this share. The weights settle
            in a few iterations, and after that the factors mostly learn to copy the noise.

    Attributes:
        weights_: (workers,) on the simplex.
        scores_: (tasks, labels) weighted mean reconstructions, from about -1 to 1.
        label_correlation_: (labels, labels) of the final labels, with NaN for one that never varies.
        objective_: per iteration, the weighted squared error per answer plus the label penalty.
            The weights move too, so it need not fall at every step.

    Examples:
        >>> import crowdfuse as cf
        >>> crowd = cf.simulate.crowd(n_tasks=200, n_workers=10, multi_label=True)
        >>> model = cf.MLJMF().fit(crowd.answers)
        >>> cf.evaluate(model.result_, crowd.truth)["micro_f1"] > 0.7
        True
        >>> model.scores_.shape
        (200, 4)
    """

    name = "mljmf"
    _scales = True
    _remembers = ("labels",)

    rank: Count | None = None
    alpha: NonNegative = 0.01
    beta: NonNegative = 0.1
    similarity: Similarity = "rv"
    raw_answers: bool = False
    max_iter: Steps = 10
    tol: NonNegative = 1e-3

    def _fit(self, crowd: AnyCrowd, engine: Engine) -> Estimate:
        estimate, weight = self._factorise(crowd, engine)
        if not is_multi_label(crowd):
            estimate.posterior = probabilities(crowd, self.scores_, weight)
            self.label_correlation_ = final_correlation(crowd, estimate.posterior)
            return estimate
        if gaps := has_gaps(crowd):  # U >= 0 of this rank cannot hold yes, no and nothing apart
            estimate = worker_weights(crowd, engine)
            estimate.description = "mljmf: weighted the cast votes, as the factors cannot hold gaps"
            self.weights_, weight = simplex(estimate.skill), steady_weights(crowd, estimate.skill)
            self.scores_: PerTask = crowd.each(_mean_cast_vote, weight)
        pull = min(self.alpha / MLJMF.alpha, 1)
        estimate.posterior, ticks = _set_probabilities(
            crowd, engine, self.scores_, weight, gaps, pull
        )
        if crowd.n_answers // _SAMPLED <= 1:  # or else they are of a sample
            estimate.details["ticks"] = ticks.sums
        self.label_correlation_ = final_correlation(crowd, estimate.posterior)
        return estimate

    def _factorise(self, crowd: AnyCrowd, engine: Engine) -> tuple[Estimate, Floats]:
        """All but the probabilities, and the weight of each worker's answers."""
        c, m = crowd.n_classes, crowd.n_workers
        require_memory(12 * c * c, f"mljmf on {c:,} labels", "use --method majority")
        gram, sizes, record = engine.split(crowd, work=16 + c, sums=c * (m + c)).sum(_survey)
        k = self.rank_ = min(self.rank or _default_rank(gram), c)
        rows = crowd.n_answers * k + 4 * crowd.n_tasks * c if isinstance(crowd, Crowd) else 0
        advice = "lower the rank, give --memory, or use --method majority"
        require_memory(rows + 8 * m * k, f"mljmf of rank {k:,}", advice)
        correlation = label_correlation(gram)
        penalty = self.alpha * laplacian(correlation)
        v, tick_rows = _start(gram, correlation, k)

        chunks = engine.split(crowd, work=k * (k + 16), sums=m * (k + 2) + 2 * k * c)
        blocks = chunks.map(_cut_blocks, tick_rows, self._affinities(crowd, sizes, engine))
        scorer = SkillScorer(record, crowd.history)
        skill = scorer.first_skill()
        weight = answer_weights(skill, crowd)
        moments = _Moments(*(total / crowd.n_answers for total in blocks.sum(_start_moments)))
        convergence = Convergence(engine, self.name, self.max_iter, self.tol)
        core = solve_core(moments.utu, moments.atu, v)
        for _ in convergence:
            v, core = _update_labels(v, moments, penalty)
            scale = np.maximum(np.linalg.norm(core @ v.T, axis=1), 1e-12)
            core /= scale[:, None]  # without this, growing S would evade both penalties
            basis = core @ v.T
            sums = blocks.update(_sweep, basis, scale, weight, self.beta)
            moments = sums.moments
            fit = np.vdot(moments.utu, basis @ basis.T) - 2 * np.vdot(moments.atu, basis.T)
            convergence.record(weight @ record.energy + fit + np.vdot(v, penalty @ v))
            skill = scorer.skill(sums.by_worker, basis)
            weight = answer_weights(skill, crowd)

        if self.raw_answers:
            self.scores_ = crowd.each(mean_vote, weight)
        else:
            self.scores_ = blocks.stack(_mean_reconstructions, weight, core @ v.T)
        self.weights_ = simplex(skill)
        self.core_, self.label_factors_ = core, v
        self._record(convergence)
        details = {"losses": scorer.losses}  # as in `History`, of this crowd alone
        return Estimate(None, skill, {"weight": self.weights_}, details=details), weight

    def _affinities(self, crowd: AnyCrowd, sizes: Tally, engine: Engine) -> PerTask:
        """Per task, R + 0.1 between its answers. The most crowded tasks are left without."""
        if not self.beta:
            return None
        budget = min(max(_PAIRS_PER_ANSWER * crowd.n_answers, _PAIRS_ALWAYS), 2**28)
        largest = largest_within(sizes, sizes.keys * (sizes.keys - 1.0) / 2, budget)
        if not largest:
            return None
        return task_affinities(crowd, self.similarity, largest, _BASE_AFFINITY, engine)


def _survey(crowd: Crowd) -> tuple[Floats, Tally, AnswerSums]:
    ticks = vote_counts(crowd)
    return ticks.T @ ticks, crowd.size_tally, answer_sums(crowd, Votes.of(crowd))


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


class _Block(NamedTuple):
    """A few tasks, with their rows of U."""

    crowd: Crowd
    pattern: Codes  # (n_answers,) rows of `votes`
    votes: Votes  # the distinct answers
    pair_start: Offsets
    affinity: Floats
    largest: int  # of the tasks, in answers
    u: Floats  # (n_answers, k)


class _Moments(NamedTuple):
    """Sums over answers, whose weights sum to 1."""

    atu: Floats  # (c, k)
    utu: Floats  # (k, k)


class _Sums(NamedTuple):
    moments: _Moments
    by_worker: Floats  # (m, k + 2): sums of y, a.z and z.z, where z = y B is the consensus faced


def _cut_blocks(chunk: Crowd, tick_rows: Floats, squares: Squares | None) -> list[_Block]:
    k, blocks = tick_rows.shape[1], []
    pair_start, affinity = squares or (np.zeros(chunk.task_span.stop + 1, np.int64), np.empty(0))
    n_blocks = 1 + chunk.n_answers // max(_BLOCK_FLOATS // k, 1024)
    for span in spans(chunk.task_start, n_blocks) or [slice(0, 0)]:
        part = chunk.tasks_in(span)
        pattern, votes = Votes.of(part).patterns()
        ticks = votes._replace(value=(votes.value > 0).astype(float), base=0.0)
        pairs = pair_start[part.first_task : part.first_task + part.n_tasks + 1]
        near = affinity[pairs[0] : pairs[-1]]
        u = (ticks.dot(tick_rows) + 0.05).take(pattern, axis=0)
        pairs = pairs - pairs[0]
        for array in (pattern, pairs, near, *votes[:3], *votes[5:]):
            array.flags.writeable = False  # so that a sweep over scratch files stores only U again
        blocks.append(_Block(part, pattern, votes, pairs, near, part.task_sizes.max(initial=0), u))
    return blocks


def _start_moments(blocks: list[_Block]) -> _Moments:
    """Equal answers start with equal rows."""

    def moments(block: _Block) -> _Moments:
        n = len(block.votes.norms)
        example = np.empty(n, np.intp)
        example[block.pattern] = np.arange(len(block.u))
        rows = block.u[example]
        sums = rows * np.bincount(block.pattern, minlength=n)[:, None]
        return _Moments(block.votes.tdot(sums), rows.T @ sums)

    return added(map(moments, blocks))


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
    plus, minus = signed_parts((basis @ basis.T).ravel())
    shared = weight, scale, table, plus, minus if minus.any() else minus[:0], beta
    largest = max(block.largest for block in blocks)
    by_pattern = np.empty((2, k * max(len(block.votes.norms) for block in blocks)))
    scratch = *by_pattern, *np.empty((2, largest * k)), np.empty(largest), np.empty((2, k))
    by_worker = np.zeros((len(weight), k + 2))
    xtu = np.zeros((c + 1, k))
    utu = np.zeros((k, k))
    sweep = (kernels if k < _BLAS_RANK else numpy_kernels).sweep_answers
    for crowd, pattern, votes, pair_start, affinity, _, u in blocks:
        answers = crowd.task_start, crowd.worker, pattern, *votes[:3], pair_start, affinity
        sweep(*answers, *shared, *scratch, u.ravel(), by_worker, xtu, utu.ravel(), k)
    return _Sums(_Moments(xtu[:c] + base * xtu[c], utu), by_worker)


def _mean_reconstructions(blocks: list[_Block], weight: Floats, basis: Floats) -> Floats:
    scores = []
    for crowd, *_, u in blocks:
        sums = np.zeros((crowd.n_tasks, u.shape[1]))
        own = weight[crowd.worker]
        answer = np.arange(len(u), dtype=np.int32)
        kernels.add_sparse_dot(crowd.task, answer, own, u, sums, u.shape[1])
        scores.append(sums @ basis / crowd.by_task(own)[:, None])
    return np.concatenate(scores)


# From the scores of `mljmf` on label sets to probabilities, with a cut that is learned from the job.


def _set_probabilities(
    crowd: AnyCrowd, engine: Engine, score: PerTask, weight: Floats, gaps: bool, pull: float
) -> tuple[PerTask, TickModel]:
    """The cut is the one that agrees best with `label_logits`. With `gaps`, score the cast votes."""
    scale = Scale.of(crowd, weight)
    n_votes = crowd.each(_effective_votes if gaps else effective_answers, weight)
    standard = score if gaps else crowd.each(_standard, score, scale)
    cut, ticks = _learned_cut(crowd, engine, standard, weight, pull)
    if ticks.partners:
        standard = crowd.each(_with_partners, standard, Silence.of(crowd), ticks, pull)
    return crowd.each(_probabilities, standard, n_votes, Scale(scale.rarity), cut), ticks


def _learned_cut(
    crowd: AnyCrowd, engine: Engine, score: PerTask, weight: Floats, pull: float
) -> tuple[float, TickModel]:
    if (stride := crowd.n_answers // _SAMPLED) > 1:
        # In order of a key from their answers, so that the order of the rows does not matter.
        workers = crowd.total(worker_keys, np.zeros(crowd.n_workers, np.uint64))
        tasks = np.zeros(crowd.n_tasks, bool)
        tasks[crowd.gather(crowd.each(task_keys, workers)).argsort()[::stride]] = True
        tasks = crowd.scatter(tasks)
        crowd, score = gathered(crowd, tasks), gathered_rows(crowd, score, tasks)
        crowd = replace(crowd, history=None)
    logit, ticks = label_logits(crowd, engine, np.ones(crowd.n_workers), weight, pull > 0)
    if ticks.partners:
        score = crowd.each(_with_partners, score, Silence.of(crowd), ticks, pull)
    errors = np.cumsum(crowd.total(_kept_less_dropped, score, logit))[:-1]  # less a constant
    best = _CUTS[errors == errors.min()]
    return float(best[np.abs(best).argmin()] + _MARGIN), ticks


def _with_partners(
    crowd: Crowd, score: Floats, silence: Silence, ticks: TickModel, pull: float
) -> Floats:
    """Log-odds become a score at the rate at which all of a label's votes move it from -1 to 1."""
    assert ticks.partners
    ballots = Ballots.of(crowd, silence)
    lift = ticks.partners.lift(ticks.rates.log_odds(ballots))
    lift *= 2 * pull * ticks.trust / np.maximum(ballots.votes.by_task(ticks.rates.tick), 1)
    moved = score + lift
    # As in the default, a label that nobody ticked is not added, and one that all ticked is not dropped.
    share = ballots.shares(np.ones(crowd.n_workers))
    return np.where(((share == 0) & (lift > 0)) | ((share == 1) & (lift < 0)), score, moved)


def _standard(_: Crowd, score: Floats, scale: Scale) -> Floats:
    return scale.standard(score)


def _mean_cast_vote(crowd: Crowd, weight: Floats) -> Floats:
    """-1 where nobody voted."""
    return 2 * Ballots.of(crowd, Silence(False)).shares(weight) - 1


def _effective_votes(crowd: Crowd, weight: Floats) -> Floats:
    votes = Ballots.of(crowd, Silence(False)).votes
    mass, squares = (votes.by_task(weight[:, None] ** power) for power in (1, 2))
    return np.divide(mass**2, squares, out=np.full(mass.shape, np.inf), where=squares > 0)


def _kept_less_dropped(_: Crowd, score: Floats, logit: Floats) -> Array:
    """By the number of cuts that lie below a score."""
    step = np.clip(np.ceil((score - _MARGIN - _CUTS[0]) * 100), 0, len(_CUTS)).astype(np.int64)
    every, kept = (
        np.bincount(s, minlength=len(_CUTS) + 1) for s in (step.ravel(), step[logit > 0])
    )
    return 2 * kept - every


def _probabilities(
    crowd: Crowd, score: Floats, n_votes: Floats, scale: Scale, cut: float
) -> Floats:
    proba = np.empty(score.shape)

    def fill(tasks: slice) -> None:
        lead = score[tasks] - cut
        lead *= 1 / (1 + cut) + (lead > 0) * (
            1 / (1 - cut) - 1 / (1 + cut)
        )  # -1 and 1 stay where they are
        proba[tasks] = expit(scale.logits(lead, n_votes[tasks]))

    in_threads(fill, row_spans(*score.shape))
    return proba
