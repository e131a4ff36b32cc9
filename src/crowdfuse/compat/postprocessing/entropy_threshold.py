from __future__ import annotations

import warnings

import numpy as np
import pandas as pd

from ..metrics.data import uncertainty

__all__ = ["entropy_threshold"]


def entropy_threshold(
    answers: pd.DataFrame,
    workers_skills: pd.Series | None = None,
    percentile: int = 10,
    min_answers: int = 2,
) -> pd.DataFrame:
    """Drop the workers whose answers vary least: those at or below this percentile of uncertainty,
    among workers with at least `min_answers` answers."""
    active = answers.groupby("worker", observed=True)["worker"].transform("size") >= min_answers
    if not active.any():
        return answers.copy()
    entropy = uncertainty(answers[active], workers_skills, compute_by="worker", aggregate=False)
    kept = answers[
        ~answers["worker"].isin(entropy.index[entropy <= np.percentile(entropy, percentile)])
    ]
    if 2 * len(kept) <= len(answers):
        warnings.warn(
            "half or more of the answers were dropped; try a lower percentile", stacklevel=2
        )
    return kept.copy()
