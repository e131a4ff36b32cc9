from __future__ import annotations

from dataclasses import dataclass, field
from itertools import chain, compress
from typing import Any, Self

import numpy as np
import pandas as pd

from ..._frames import ROLES, empty_series, factorize
from ..base import BaseClassificationAggregator
from ..classification import MajorityVote
from ..classification._shared import Labelling
from ..utils import clone_aggregator

__all__ = ["BinaryRelevance"]


@dataclass(eq=False)
class BinaryRelevance(Labelling):
    """A copy of `base_aggregator` for each label's 0 and 1. Sets `labels_`, which holds sorted
    lists, and `aggregators_`, by label."""

    base_aggregator: BaseClassificationAggregator = field(default_factory=MajorityVote)

    def __post_init__(self) -> None:
        if not isinstance(self.base_aggregator, BaseClassificationAggregator):
            raise AssertionError("base_aggregator must be a classification aggregator")

    def fit(self, data: pd.DataFrame) -> Self:
        data = data[list(ROLES)]
        self.aggregators_: dict[Any, BaseClassificationAggregator] = {}
        if data.empty:
            self.labels_ = empty_series("agg_label")
            return self
        cells = [cell if hasattr(cell, "__len__") else () for cell in data["label"].tolist()]
        code, classes = factorize(pd.Series(list(chain.from_iterable(cells)), dtype=object))
        row = np.repeat(np.arange(len(cells)), list(map(len, cells)))
        tasks = factorize(data["task"], sort=False)[1].rename("task")
        chosen = np.zeros((len(tasks), len(classes)), bool)
        for column, label in enumerate(classes):
            ticked = np.zeros(len(cells), np.int64)
            ticked[row[code == column]] = 1
            self.aggregators_[label] = aggregator = clone_aggregator(self.base_aggregator)
            chosen[:, column] = (
                aggregator.fit_predict(data.assign(label=ticked)).reindex(tasks) == 1
            )
        names = classes.tolist()
        sets = [list(compress(names, ticks)) for ticks in chosen.tolist()]
        self.labels_ = pd.Series(sets, tasks, object, "agg_label")
        return self
