"""The estimators for labels and label sets."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ..._base.errors import InputError
from ..._base.lazy import pa, special
from ..._kinds.classes.features import matching, matching_paper, network, raykar
from ..._kinds.classes.multi import mljmf, mljmf_paper, rakel_glad
from ..._kinds.classes.single import (
    bcc,
    bwa,
    dawid_skene,
    glad,
    kos,
    mace,
    majority,
    mmsr,
    thresholds,
    weighted_vote,
)
from ..._read.side import with_side
from ..aggregator import Aggregator
from ..evaluate import evaluate


class TopicAggregator(network.MatchingBase, Aggregator):
    """What the matching methods offer that needs files or the workers' names."""

    def choose_topics(
        self,
        answers: Any,
        validation: Any,
        candidates: Iterable[int] = range(2, 11),
        *,
        gold: Any = None,
        tasks: Any = None,
        worker_features: Any = None,
    ) -> Self:
        """Fit with the number of topics that is most accurate on the `validation` labels.

        Those labels are never fitted on. Sets `n_topics`, and `validation_accuracy_` by candidate.
        """
        answers = with_side(self._read(answers), tasks, worker_features)
        if answers._crowd.side is None or not answers._crowd.side.has_tasks:
            raise InputError("choosing the number of topics needs the tasks' text: give --tasks")
        accuracy = {
            n: evaluate(replace(self, n_topics=n).fit(answers, gold).result_, validation)[
                "accuracy"
            ]
            for n in candidates
        }
        if not accuracy:
            raise InputError("no candidates for the number of topics")
        self.validation_accuracy_ = accuracy
        self.set_params(n_topics=max(accuracy, key=accuracy.__getitem__)).fit(answers, gold)
        self.result_._also_read(validation, tasks, worker_features)
        return self

    def topic_accuracy(self) -> pa.Table:
        """worker, then their expected accuracy on a task typical of each topic.

        Workers of the features table who have not answered come last.
        """
        self._fitted()
        return pa.table({"worker": self._worker_ids, **self._topic_columns()})

    def best_workers(self, task: Any = None, n: int = 10) -> pa.Table:
        """worker, expected_accuracy and n_answers of the best matches for a new task.

        `task` is its text, or its numbers. Workers of the features table who have not answered yet
        are judged by their features.
        """
        x = self._x(self._fitted().of_new(task))
        chance = special.expit(self._y @ x[0])
        n_answers = np.pad(self._sizes, (0, len(chance) - len(self._sizes)))
        table = pa.table(
            {"worker": self._worker_ids, "expected_accuracy": chance, "n_answers": n_answers}
        )
        return table.take(np.argsort(-chance, kind="stable")[:n])

    @property
    def _worker_ids(self) -> pa.Array:
        return self._answerer_ids if self._features is None else self._features.ids


class IBCC(bcc.IBCC, Aggregator): ...


class EBCC(bcc.EBCC, IBCC): ...


class BWA(bwa.BWA, Aggregator): ...


class DawidSkene(dawid_skene.DawidSkene, Aggregator): ...


class GLAD(glad.GLAD, Aggregator): ...


class KOS(kos.KOS, Aggregator): ...


class MACE(mace.MACE, Aggregator): ...


class MajorityVote(majority.MajorityVote, Aggregator): ...


class MMSR(mmsr.MMSR, Aggregator): ...


class OneCoin(dawid_skene.OneCoin, Aggregator): ...


class AWMV(thresholds.AWMV, Aggregator): ...


class PLAT(thresholds.PLAT, Aggregator): ...


class GoldMajority(weighted_vote.GoldMajority, Aggregator): ...


class Wawa(weighted_vote.Wawa, Aggregator): ...


class ZeroBasedSkill(weighted_vote.ZeroBasedSkill, Aggregator): ...


class MLJMF(mljmf.MLJMF, Aggregator): ...


class MLJMFPaper(mljmf_paper.MLJMFPaper, Aggregator): ...


class RAkELGLAD(rakel_glad.RAkELGLAD, Aggregator): ...


class Raykar(raykar.Raykar, Aggregator): ...


class CDS(raykar.CDS, Raykar): ...


class Matching(matching.Matching, TopicAggregator): ...


class MatchingPaper(matching_paper.MatchingPaper, TopicAggregator): ...
