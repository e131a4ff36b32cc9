from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ...._kinds.classes.inference.votes import weighted_shares
from ...._kinds.classes.single import majority
from ..._frames import ROLES, Frame, aligned, empty_series
from ..utils import add_skills_to_data, filled_skills
from ._shared import Probabilistic

__all__ = ["MajorityVote"]


@dataclass(eq=False)
class MajorityVote(Probabilistic):
    """A plain or skill-weighted vote. Sets `labels_`, `probas_` and `skills_`."""

    default_skill: float | None = None
    on_missing_skill: str = "error"

    def fit(self, data: pd.DataFrame, skills: pd.Series | None = None) -> Self:
        rule = self.on_missing_skill, self.default_skill
        if skills is not None and self.on_missing_skill == "ignore":
            data = add_skills_to_data(data[list(ROLES)], skills, *rule)
        frame = Frame.of(data)
        if frame.empty:
            self.skills_ = empty_series("skill")
            return self._set_empty()
        if skills is None:
            estimate = frame.fit(majority.MajorityVote())
            self.skills_ = frame.skills(estimate.skill)
            return self._set_probas(frame, np.asarray(estimate.posterior))
        crowd = frame.crowd
        self._set_probas(
            frame, weighted_shares(crowd, filled_skills(aligned(skills, frame.workers), *rule))
        )
        best = np.asarray(frame.classes.get_indexer(self.labels_))
        self.skills_ = frame.skills(
            crowd.by_worker(best[crowd.task] == crowd.label) / crowd.worker_sizes
        )
        return self
