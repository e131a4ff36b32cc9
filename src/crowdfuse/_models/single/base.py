"""What single-label methods share: running once per label on multi-label answers."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..._crowd import Crowd
from ..._engine import Engine
from ..._estimate import Estimate
from ..._types import Floats
from ..._votes import binary_crowds, require_table
from ..base import Aggregator


@dataclass(kw_only=True, eq=False, repr=False)
class SingleLabel(Aggregator):
    """On multi-label answers a copy is fitted to each label's yes and no, and kept in
    `estimators_`. A worker's skill is then their mean over the labels."""

    def _fit(self, crowd: Crowd, engine: Engine) -> Estimate:
        n, c = crowd.n_tasks, crowd.n_classes
        require_table(crowd)
        if not crowd.multi_label:
            return self._fit_classes(crowd, engine)
        proba = np.zeros((n, c))  # a label that nobody voted on is absent
        skill, n_labels = np.zeros((2, crowd.n_workers))
        self.estimators_ = [replace(self) for _ in range(c)]
        parts = engine.track(enumerate(binary_crowds(crowd)), f"{self.name} per label", c)
        for label, (binary, tasks) in parts:
            if binary.n_answers:
                estimate = self.estimators_[label]._fit_classes(binary, engine.quiet())
                proba[tasks, label] = _rankable(*estimate.proba.T)
                skill += np.where(binary.worker_sizes > 0, estimate.skill, 0)
                n_labels += binary.worker_sizes > 0
        skill /= np.maximum(n_labels, 1)
        return Estimate(proba, skill, description=f"{self.name}, once per label")

    def _fit_classes(self, crowd: Crowd, engine: Engine) -> Estimate:
        raise NotImplementedError


def _rankable(no: Floats, yes: Floats) -> Floats:
    """`yes`, with log-odds above 20 growing only slowly, so that sure labels do not all round to 1."""
    sure = (no > 0) & (no < np.exp(-20))
    return np.where(sure, 1 - np.exp(-20) / (-np.log(np.where(sure, no, 1e-9)) - 19), yes)
