"""Families of workers who err together, and how many independent workers each is worth.

Two independent workers agree beyond chance by kappa = a b, where a and b say how far each follows the
truth. So outsiders give away a family's a: a^2 = kappa(with outsiders)^2 / kappa(among outsiders).
What its members agree on beyond that is the correlation of their mistakes.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...._base.backend import kernels
from ...._base.types import Array, Codes, Floats, Mask
from ...._core.crowd import AnyCrowd, Crowd
from ...._core.engine import Engine
from .worker_pairs import Pairs, components, pair_table

_MOST_ANSWERS = 128  # of a task that are compared
_MOST_SEARCHED, _LEAST_ANSWERS = 100, 30  # the busiest workers, who are searched for families
_LEAST_TASKS = 20  # for a kappa to count
_LEAST_EXCESS, _LEAST_CORRELATION = 0.15, 0.4  # of a family that nobody named
_LEAST_OUTSIDE = 0.15  # kappa among outsiders, below which they are too weak to judge a family by
_MOST_COPIED = 32  # sets of copies that are examined
_COPY_DIFFERS = 0.01  # the largest share of answers in which a copy differs
_COPY_SURPRISE = 15  # differences that independent workers would have shown, and a copy lacks
_DOMINANT = 0.5  # of the answers: if so many only repeat a relative's, every confidence is in doubt
# Tempering already allows for a family while its members on a task times their correlation is at most:
_ALLOWED_FOR = 5.0
_LEAST_NAMED = 0.2  # the correlation of a family that the user named


class Family(NamedTuple):
    members: Mask  # (n_workers,)
    correlation: float  # of their mistakes
    together: float  # members on the task of a typical answer of theirs
    certain: bool = True  # or else it may be the outsiders who err together

    @property
    def weight(self) -> float:
        """Of one member's vote."""
        return 1 / (1 + (self.together - 1) * self.correlation)

    @property
    def worth(self) -> float:
        """Independent workers."""
        n = int(self.members.sum())
        return n / (1 + (n - 1) * self.correlation)


class _PairSums(NamedTuple):
    """(n_sets, n_sets) sums over ordered pairs of answers to one task."""

    pairs: Floats
    beyond: Floats  # agreement beyond chance
    room: Floats  # what there could be of that
    sizes: Floats  # (n_sets,) answers

    def kappa(self, where: Mask) -> tuple[float, float]:
        """Over some pairs of sets, with a standard error. A task's pairs are far from independent."""
        room = self.room[where].sum()
        n_tasks = min(
            room / np.sqrt(max(where.sum(), 1)), room / max(self.pairs.sum() / self.sizes.sum(), 1)
        )
        if n_tasks * 2 < _LEAST_TASKS:
            return 0.0, np.inf
        return self.beyond[where].sum() / room, 1 / np.sqrt(4 * n_tasks)

    def standing(self, own: Mask, apart: Mask) -> tuple[float, float, float]:
        """(kappa among the `own` sets, their a^2, an error of the difference), by the pairs of
        outsiders that are `apart`. Without those, outsiders are taken to be as good as the family."""
        within, error = self.kappa(np.outer(own, own))
        across, across_error = self.kappa(np.outer(own, ~own))
        outside, outside_error = self.kappa(np.outer(~own, ~own) & apart)
        if outside < 3 * outside_error or across_error == np.inf:
            return within, max(across, 0), np.hypot(error, across_error)
        ratio = max(across, 0) / outside
        errors = error, 2 * ratio * across_error, ratio**2 * outside_error
        return within, min(ratio * max(across, 0), 1), float(np.linalg.norm(errors))

    def together(self, own: Mask) -> float:
        return 1 + self.pairs[np.outer(own, own)].sum() / max(self.sizes[own].sum(), 1)


def named_families(crowd: AnyCrowd, engine: Engine, groups: Sequence[Mask]) -> list[Family]:
    """Where the outsiders cannot show a family's correlation, it is taken to be 1."""
    sums, families = _of_groups(crowd, engine, groups), []
    for own, members in zip(np.eye(len(groups) + 1, dtype=bool), groups, strict=False):
        apart = ~np.diag(np.arange(len(own)) < len(groups))
        within, truthful, error = sums.standing(own, apart)
        known = error < 0.2 and sums.kappa(np.outer(~own, ~own) & apart)[1] < np.inf
        correlation = (within - truthful + error) / max(1 - truthful, 1e-9) if known else 1
        families.append(
            Family(members, float(np.clip(correlation, _LEAST_NAMED, 1)), sums.together(own))
        )
    return families


def exact_copies(
    crowd: AnyCrowd, engine: Engine, pairs: Pairs, chance: float, ignored: Mask
) -> list[Family]:
    """Workers who give the same answers, though the others show that they are not that good."""
    differing = pairs.shared - pairs.agreed
    same = (differing <= _COPY_DIFFERS * pairs.shared) & (
        (1 - chance) * pairs.shared > _COPY_SURPRISE
    )
    groups = components(pairs.where(same), crowd.worker_sizes, _MOST_COPIED)
    if not groups:
        return []
    sums, copies = _of_groups(crowd, engine, groups, ignored), []
    for own, members in zip(np.eye(len(groups) + 1, dtype=bool), groups, strict=False):
        apart = ~np.diag(np.arange(len(own)) < len(groups))
        within, truthful, error = sums.standing(own, apart)
        across, across_error = sums.kappa(np.outer(own, ~own))
        room = (1 - chance) * pairs.shared[same & members[pairs.first]].max()
        if not sums.pairs[np.outer(own, ~own)].any():  # nobody to compare them with
            expected = room / 4
        else:  # outsiders who only guess cannot tell copies from flawless workers
            expected = room * (1 - truthful - error) if across > 2 * across_error else 0
        if within > 0.95 and expected > _COPY_SURPRISE + 5 * room * (1 - within):
            # One outsider may just be poor, so against a single voice the copies keep an edge.
            certain = sums.kappa(np.outer(~own, ~own) & apart)[1] < np.inf
            copies.append(Family(members, 1 if certain else 0.8, sums.together(own), certain))
    return copies


def found_families(crowd: AnyCrowd, engine: Engine, ignored: Mask) -> list[Family]:
    """Among the busiest workers, by average linkage on kappa. The largest comes first."""
    sizes = np.where(ignored, 0, crowd.worker_sizes)
    least = max(_LEAST_ANSWERS, np.sort(np.append(sizes, 0))[-_MOST_SEARCHED - 1 :][0] + 1)
    if len(searched := np.flatnonzero(sizes >= least)) < 3:
        return []
    code = np.full(crowd.n_workers, -1, np.int32)
    code[searched] = np.arange(len(searched))
    sums, everyone = _summed_pairs(crowd, engine, code), np.ones((len(searched),) * 2, bool)

    def correlation(own: Mask, apart: Mask) -> float:
        within, truthful, error = sums.standing(own, apart)
        value = (within - truthful) / max(1 - truthful, 1e-9)
        clear = within - truthful > _LEAST_EXCESS + 2 * error and value > _LEAST_CORRELATION
        outside, outside_error = sums.kappa(np.outer(~own, ~own) & apart)
        return value if clear and outside > max(_LEAST_OUTSIDE, 3 * outside_error) else 0

    clusters = [(correlation(own, everyone), own) for own in _clusters(sums)]
    chosen: list[Mask] = []
    for value, own in sorted(clusters, key=lambda c: -(c[0] ** 2) * (c[1].sum() - 1)):
        if value and not any((own & other).any() for other in chosen):
            chosen.append(own)
    # Outsiders who err together make any others seem to, so judge again without their agreement.
    apart, families = everyone & ~sum((np.outer(own, own) for own in chosen), ~everyone), []
    for own in chosen:
        certain = sums.kappa(np.outer(~own, ~own) & apart)[1] < np.inf
        if value := correlation(own, apart if certain else everyone):
            members = np.isin(np.arange(crowd.n_workers), searched[own])
            families.append(Family(members, value, sums.together(own), certain))
    return sorted(families, key=lambda family: -family.members.sum())


def dominate(families: Sequence[Family], n_answers: Array) -> bool:
    """Whether most answers only repeat a relative's, more closely than tempering allows for."""
    repeated = sum(n_answers @ family.members * (1 - family.weight) for family in families)
    return repeated >= _DOMINANT * n_answers.sum() and any(
        f.correlation * f.together > _ALLOWED_FOR or f.correlation > 0.5 for f in families
    )


def _clusters(sums: _PairSums) -> list[Mask]:
    beyond, room, n = sums.beyond.copy(), sums.room.copy(), len(sums.sizes)
    members, apart, clusters = np.eye(n, dtype=bool), ~np.eye(n, dtype=bool), []
    for _ in range(n - 2):
        kappa = np.where(apart & (2 * room >= _LEAST_TASKS), beyond / (room + 10), 0)
        i, j = np.unravel_index(kappa.argmax(), kappa.shape)
        if kappa[i, j] <= _LEAST_EXCESS:
            break
        for table in (beyond, room):
            table[i] += table[j]
            table[:, i] += table[:, j]
        members[i] |= members[j]
        apart[j] = apart[:, j] = False
        clusters.append(members[i].copy())
    return clusters


def _of_groups(
    crowd: AnyCrowd, engine: Engine, groups: Sequence[Mask], ignored: Mask | bool = False
) -> _PairSums:
    """All other workers are the last set."""
    code = np.where(ignored, np.int32(-1), np.full(crowd.n_workers, len(groups), np.int32))
    for i, members in enumerate(groups):
        code[members] = i
    return _summed_pairs(crowd, engine, code, len(groups) + 1)


def _summed_pairs(crowd: AnyCrowd, engine: Engine, code: Codes, n_sets: int = 0) -> _PairSums:
    n = n_sets or int(code.max()) + 1
    chunks = engine.split(crowd, sums=n * (2 * n + crowd.n_classes))
    shared, agreed, labels = chunks.sum(_pair_sums, code, n)
    shared, agreed, sizes = shared + shared.T, agreed + agreed.T, labels.sum(axis=1)
    shares = labels / np.maximum(sizes, 1)[:, None]
    chance = shares @ shares.T
    return _PairSums(shared, agreed - chance * shared, (1 - chance) * shared, sizes)


def _pair_sums(crowd: Crowd, code: Codes, n: int) -> tuple[Floats, Floats, Array]:
    shared, agreed, k = np.zeros((n, n)), np.zeros((n, n)), crowd.n_classes
    labels = np.zeros((n + 1) * k, np.int64)  # the last row is for those who are passed over
    for run in crowd.runs():  # whose counts fit in 32 bits
        both = pair_table(run, code, n, _MOST_ANSWERS, run.n_answers)
        shared += both & 0xFFFFFFFF
        agreed += both >> 32
        kernels.count_labels(
            run.worker, run.label, np.where(code < 0, np.int32(n), code), k, labels
        )
    return shared, agreed, labels.reshape(n + 1, k)[:n]
