"""`Result`: the one owner of probabilities, labels and worker figures."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ._answers import Answers
from ._columns import as_text
from ._errors import counted, listed, warn
from ._estimate import Estimate, best_class, best_labels
from ._groups import offsets
from ._lazy import pa, pc
from ._types import Floats
from ._votes import vote_shares


class Result:
    """Labels, confidences and worker scores. Tables are built on first use.

    Attributes:
        answers: the answers that were aggregated.
        method: the name of the method.
        estimator: the fitted estimator, with the method's own attributes.
        description: one line on what the method did.
    """

    def __init__(self, answers: Answers, method: str, estimate: Estimate, estimator: Any) -> None:
        self.estimator = estimator
        self.answers = answers
        self.method = method
        self.description = estimate.description or method
        self._estimate = estimate

    @property
    def classes(self) -> list[Any]:
        """The names of the columns of `proba`."""
        return self.answers.classes

    @cached_property
    def proba(self) -> Floats:
        """Tasks x classes, rows as in `tasks`. A multi-label row holds each label's own chance."""
        even = 0.5 if self.answers.multi_label else 1 / self.answers.n_classes
        return self.answers._for_all_tasks(self._estimate.proba, even)

    @cached_property
    def tasks(self) -> pa.Table:
        """task, label, confidence, n_answers, tie, differs_from_vote. Label sets are joined by `|`."""
        return self.tasks_table()

    def tasks_table(self, label_sep: str = "|") -> pa.Table:
        """`tasks`, with label sets joined by another separator."""
        answers, proba = self.answers, self.proba
        n_answers = answers._for_all_tasks(answers._crowd.task_sizes, 0)
        unanswered = n_answers == 0
        if answers.multi_label:
            tie = best_labels(proba)[1]
            label = self._joined(label_sep)
            confidence = np.maximum(proba, 1 - proba).prod(axis=1)
        else:
            best, tie = best_class(proba)
            label = answers._class_ids.take(pa.array(best, mask=unanswered))
            confidence = proba[np.arange(len(best)), best]
        return pa.table(
            {
                "task": answers.task_ids,
                "label": label,
                "confidence": pa.array(confidence, mask=unanswered),
                "n_answers": n_answers,
                "tie": tie & ~unanswered,
                "differs_from_vote": answers._for_all_tasks(self._differs_from_vote(), False),
            }
        )

    @cached_property
    def labels(self) -> dict[Any, Any]:
        """Each task's label, or its list of labels. None for a task that nobody answered."""
        labels = self._sets() if self.answers.multi_label else self.tasks["label"]
        return dict(zip(self.answers.task_ids.to_pylist(), labels.to_pylist(), strict=True))

    @cached_property
    def workers(self) -> pa.Table:
        """worker, n_answers, skill, flag, and then the method's own figures."""
        crowd, flags = self.answers._crowd, self._estimate.flags
        overlap = crowd.by_worker(crowd.task_sizes[crowd.task] > 1)
        return pa.table(
            {
                "worker": self.answers.worker_ids,
                "n_answers": crowd.worker_sizes,
                "skill": pa.array(self._estimate.skill, mask=crowd.worker_sizes == 0),
                "flag": np.where(overlap == 0, "no overlap", "" if flags is None else flags),
                **self._estimate.worker_columns,
            }
        )

    def proba_table(self) -> pa.Table:
        """task, then one column of `proba` per class, named by the class."""
        names = as_text(self.answers._class_ids).to_pylist()
        return pa.table([self.answers.task_ids, *self.proba.T], ["task", *names])

    def _differs_from_vote(self) -> Any:
        """Whether a label went against more votes than it had. Settling a tied vote does not count."""
        crowd, proba = self.answers._crowd, self._estimate.proba
        shares = vote_shares(crowd)
        if crowd.multi_label:
            return np.where(best_labels(proba)[0], shares < 0.5, shares > 0.5).any(axis=1)
        rows = np.arange(len(shares))
        return shares[rows, best_class(proba)[0]] < shares[rows, best_class(shares)[0]]

    def _sets(self) -> pa.LargeListArray:
        chosen = best_labels(self.proba)[0]
        return pa.LargeListArray.from_arrays(
            offsets(chosen.sum(axis=1)),
            self.answers._class_ids.take(np.nonzero(chosen)[1]),
            mask=pa.array(self.answers._for_all_tasks(np.zeros(self._n_fitted, bool), True)),
        )

    def _joined(self, separator: str) -> pa.Array:
        names = as_text(self.answers._class_ids)
        if clashes := names.filter(pc.match_substring(names, separator)).to_pylist():
            warn(
                f"label sets are joined by {separator!r}, which also occurs in {listed(clashes)};"
                " choose another --label-sep to keep them apart"
            )
        sets = self._sets().cast(pa.large_list(pa.large_string()))
        return pc.binary_join(sets, pa.scalar(separator, pa.large_string()))

    @property
    def _n_fitted(self) -> int:
        return len(self._estimate.proba)

    def __str__(self) -> str:
        lines = [f"{self.answers}", f"method: {self.description}"]
        if n_unanswered := self.answers.n_tasks - self._n_fitted:
            lines.append(f"{counted(n_unanswered, 'unanswered task')} left without a label")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Result of {self.method}: {self.answers}>"
