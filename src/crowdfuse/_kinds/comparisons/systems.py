"""Systems that were scored or compared on the same prompts, with the prompt as the unit of chance.

Where people rated some prompts, their verdict is what is estimated, and the judges only narrow it:

    score = people's + slope * (judges' on all prompts - judges' on the people's)

This is prediction-powered inference (Angelopoulos, Duchi and Zrnic 2023) in the form that suits any
estimator. One slope serves all systems, and makes the differences between them least variable.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..._base.lazy import sparse, special
from ..._base.types import Array, Codes, Floats
from ..._core.engine import Engine
from .leaderboard import Leaderboard
from .models import Comparisons
from .uncertainty import Spread, centred, gap_matrix
from .voices import joined_codes

_MOST_CORRELATION = 0.98  # of the systems' scores on a prompt
_UNSEEN = 1.0  # prompts with a large difference, that a sample may have missed
_RATED_FOR_WEIGHT = 40  # differences that the people rated, for each judge's weight
_SMOOTHING = 0.25
_OFFSET_PRIOR, _SWEEPS = 2.0, 20  # answers without a lean that each judge is credited with


class Fitted(NamedTuple):
    """A prompt's pull on the scores is its row of `gradients`, times `bread`."""

    score: Floats
    gradients: Any  # sparse (n_prompts, n_items)
    bread: Floats
    n_prompts: Array  # (n_items,)
    floor: Floats  # (n_items,) added to each variance

    def covariance(self, other: Fitted) -> Floats:
        return self.bread @ (self.gradients.T @ other.gradients).toarray() @ other.bread

    def spread(self, more: Floats | float = 0.0) -> Spread:
        return Spread(
            self.covariance(self) + more + np.diag(self.floor), np.maximum(self.n_prompts - 1.0, 1)
        )


def panel_means(task: Codes, voice: Codes, value: Floats, n_tasks: int) -> Floats:
    """(n_tasks,) the mean over the voices, each without its own lean. NaN where none answered."""
    code = joined_codes(task, voice)
    first = np.unique(code, return_index=True)[1]
    task, voice, value = task[first], voice[first], np.bincount(code, value) / np.bincount(code)
    sizes, offset = np.bincount(task, minlength=n_tasks), np.zeros(voice.max(initial=0) + 1)
    shared, n_answers = np.bincount(voice, 1 - 1 / sizes[task]), np.bincount(voice)
    for _ in range(_SWEEPS):
        mean = np.bincount(task, value - offset[voice], n_tasks) / np.where(sizes, sizes, np.nan)
        rest = np.bincount(voice, value - offset[voice] - mean[task])
        offset += (rest - _OFFSET_PRIOR * offset) / (2 * shared + _OFFSET_PRIOR)
        offset -= offset @ n_answers / len(value)
    return mean.clip(value.min(), value.max())


def weighed_panel(
    columns: Floats, panel: Floats, people: Floats, prompt: Codes, item: Codes
) -> Floats:
    """The sum of the judges' columns (n_tasks, n_voices) that best follows the people within a prompt.

    It is the plain `panel` unless they rated so much that the weights cannot flatter it.
    """
    from scipy.optimize import nnls

    rated = ~np.isnan(people + panel)
    if rated.sum() - len(np.unique(prompt[rated])) < _RATED_FOR_WEIGHT * columns.shape[1]:
        return panel
    columns = np.where(
        np.isnan(columns), panel[:, None] + _column_means(columns - panel[:, None]), columns
    )
    rows = np.column_stack([columns, people])[rated]
    for code in item[rated], prompt[rated]:
        rows -= (
            np.column_stack([np.bincount(code, own) for own in rows.T])[code]
            / np.bincount(code)[code, None]
        )
    weights = nnls(rows[:, :-1], rows[:, -1])[0]
    return columns @ weights if weights.any() else panel


def _column_means(table: Floats) -> Floats:
    return np.nansum(table, axis=0) / np.maximum((~np.isnan(table)).sum(axis=0), 1)


def mean_scores(prompt: Codes, item: Codes, value: Floats, shape: tuple[int, int]) -> Fitted:
    """From one value for each of some prompts and items, or NaN.

    It is generalised least squares with one correlation within a prompt. Where every item has every
    prompt, that gives the plain means, and the variances of paired differences.
    """
    prompt, item, value = (own[~np.isnan(value)] for own in (prompt, item, value))
    n, k = np.bincount(item, minlength=shape[1]), np.bincount(prompt, minlength=shape[0])
    mean = np.bincount(item, value, shape[1]) / np.maximum(n, 1)
    rest = value - mean[item]
    sums = np.bincount(prompt, rest, shape[0])
    products = (sums @ sums - rest @ rest) / max(k @ (k - 1), 1)
    correlation = np.clip(products / max(np.mean(rest**2), 1e-300), 0, _MOST_CORRELATION)
    shared = correlation / (1 + (k - 1) * correlation)
    met = sparse.csr_array((np.ones(len(item)), (prompt, item)), shape)
    bread = np.linalg.inv(
        np.diag(np.maximum(n, 1.0)) - (met.T @ met.multiply(shared[:, None])).toarray()
    )

    def whitened(rest: Floats) -> Floats:
        return rest - (shared * np.bincount(prompt, rest, shape[0]))[prompt]

    score = mean + bread @ np.bincount(item, whitened(rest), shape[1])
    pulls = whitened(value - score[item])
    # The size of a large residual, or of the whole scale if there are none.
    size = (
        (pulls**4).sum() / (pulls @ pulls)
        if pulls @ pulls > 1e-20
        else (np.ptp(value) or 1) ** 2 / 4
    )
    size = max(size - np.mean(pulls**2), size / 3)  # the sample shows the ordinary ones itself
    pulls *= np.sqrt(n / np.maximum(n - 1, 1))[item]
    gradients = sparse.csr_array((pulls, (prompt, item)), shape)
    return Fitted(score, gradients, bread, n, _UNSEEN * size / np.maximum(n, 1) ** 2)


def strengths(comparisons: Comparisons, prompt: Codes, n_prompts: int, engine: Engine) -> Fitted:
    """Bradley-Terry's, from one share of the win for each prompt and pair."""
    k, _, left, right, _, won = comparisons
    score = Leaderboard(smoothing=_SMOOTHING).plain_scores(comparisons, engine)
    p, rows = special.expit(score[left] - score[right]), np.arange(len(won))
    gaps = gap_matrix(comparisons, np.sqrt(p * (1 - p)))
    centring = np.eye(k) - 1 / k
    bread = (
        centring @ np.linalg.inv((gaps.T @ gaps).toarray() + _SMOOTHING / 2 * np.eye(k)) @ centring
    )
    members = sparse.csr_array((np.ones(len(won)), (prompt, rows)), (n_prompts, len(won)))
    n = ((members @ abs(gaps)) > 0).sum(axis=0)
    gradients = (
        members
        @ gap_matrix(comparisons, won - p)
        @ sparse.diags_array(np.sqrt(n / np.maximum(n - 1, 1)))
    )
    return Fitted(score - score.mean(), gradients, bread, n, _UNSEEN / 2 * (bread**2).sum(axis=0))


def powered(people: Fitted, on_theirs: Fitted, judges: Fitted) -> tuple[Floats, Spread, float]:
    """(the scores, their spread, the chance that random prompts would be as unlike the rest)"""
    usable = (on_theirs.n_prompts > 1) * 1.0
    both, shift = np.outer(usable, usable), (judges.score - on_theirs.score) * usable
    cross = (people.covariance(judges) - people.covariance(on_theirs)) * usable
    mixed = judges.covariance(on_theirs)
    noise = (judges.covariance(judges) + on_theirs.covariance(on_theirs) - mixed - mixed.T) * both
    cross, total = cross + cross.T, centred(noise).sum()
    if total <= 1e-9 * centred(judges.covariance(judges)).sum():
        return people.score, people.spread(), 1.0
    slope = max((cross.sum() / len(cross) - cross.trace()) / 2 / total, 0)
    t = np.abs(shift - shift.mean()) / np.sqrt(centred(noise) + on_theirs.floor)
    chance = 2 * len(t) * special.stdtr(np.maximum(on_theirs.n_prompts - 1, 1), -t).min()
    return (
        people.score + slope * shift,
        people.spread(slope * cross + slope**2 * noise),
        float(chance),
    )
