from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import pandas as pd

from ..._frames import ROLES
from ..utils import get_accuracy
from ._shared import ShareVote

__all__ = ["GoldMajorityVote"]


@dataclass(eq=False)
class GoldMajorityVote(ShareVote):
    """A vote weighted by accuracy on gold. Sets `skills_`, and on predicting `labels_` and `probas_`."""

    def fit(self, data: pd.DataFrame, true_labels: pd.Series) -> Self:  # type: ignore[override]
        self.skills_ = (
            get_accuracy(data[list(ROLES)], true_labels, "worker").astype(float).rename("skill")
        )
        return self

    def fit_predict(self, data: pd.DataFrame, true_labels: pd.Series) -> pd.Series:  # type: ignore[override]
        return self.fit(data, true_labels).predict(data)

    def fit_predict_proba(self, data: pd.DataFrame, true_labels: pd.Series) -> pd.DataFrame:  # type: ignore[override]
        return self.fit(data, true_labels).predict_proba(data)
