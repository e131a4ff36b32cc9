"""The default method."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._answers import Answers
from ..._columns import BLANK, as_column, as_text, positions
from ..._crowd import Crowd
from ..._engine import Engine
from ..._errors import InputError, counted, listed
from ..._estimate import Estimate
from ..._lazy import pa
from ..base import Aggregator
from .multi import label_sets
from .screening import screened
from .single import single_labels


@dataclass(kw_only=True, eq=False, repr=False)
class Auto(Aggregator):
    """The default: accurate on most crowds, with confidences that are not inflated.

    It first sets aside workers who always give one answer or answer at random, and blocs that copy
    each other against the rest. Single labels then pool a shrunk Dawid-Skene, `bwa` and the vote;
    label sets come from `mljmf`. Gold, task text and worker features are used where they help. A
    unanimous task is never overturned. `Result.description` says what was done.

    Args:
        order: the classes of an ordered scale, from one end to the other, so that a near miss counts
            for more than a distant one.
    """

    name = "auto"
    uses_side = True

    order: Sequence[Any] | None = None

    def _prepared(self, answers: Answers) -> Answers:
        """On an ordered scale, the classes are the scale."""
        if self.order is None:
            return answers
        if answers.multi_label:
            raise InputError("an order applies only to single-label answers")
        scale = as_column(self.order, "order").combine_chunks()
        try:
            scale = as_text(scale).cast(answers._class_ids.type)
        except pa.ArrowException:
            raise InputError(
                f"the order must name classes like {listed(answers.classes, 3)}"
            ) from None
        place = positions(answers._class_ids, scale)
        if (place == BLANK).any() or len(scale.unique()) < len(scale) or scale.null_count:
            raise InputError(
                f"the order must name each class once. The classes are {listed(answers.classes, 30)}"
            )
        crowd = answers._crowd
        gold = None if crowd.gold is None else np.append(place, -1).astype(np.int32)[crowd.gold]
        crowd = replace(crowd, n_classes=len(scale), label=place[crowd.label], gold=gold)
        return replace(answers, _crowd=crowd, _class_ids=scale)

    def _fit(self, crowd: Crowd, engine: Engine) -> Estimate:
        kept, flags = screened(crowd, engine)
        if crowd.multi_label:
            estimate, steps = label_sets(kept, engine)
        else:
            estimate, steps = single_labels(kept, engine, self.order is not None, self.seed)
        if (aside := flags != "").any():
            kinds = ", ".join(
                f"{n:,} {kind}"
                for kind, n in zip(*np.unique(flags[aside], return_counts=True), strict=True)
            )
            steps.insert(0, f"set aside {counted(int(aside.sum()), 'worker')} ({kinds})")
            chance = 0 if crowd.multi_label else 1 / crowd.n_classes
            estimate.skill, estimate.flags = (
                np.where(aside, np.minimum(estimate.skill, chance), estimate.skill),
                flags,
            )
        estimate.description = f"auto: {'; '.join(steps)}"
        return estimate
