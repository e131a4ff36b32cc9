"""What every estimator shares."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

from .._answers import Answers
from .._crowd import Crowd
from .._engine import Engine, running
from .._errors import warn
from .._estimate import Estimate
from .._estimator import Estimator
from .._gold import read_gold
from .._io.read import read
from .._io.side import with_side
from .._result import Result


@dataclass(kw_only=True, eq=False, repr=False)
class Aggregator(Estimator):
    """Base of all methods that label tasks.

    Args:
        n_threads: by default, every processor. It never changes the result.
        seed: for methods that draw random numbers.
        progress: show a bar on standard error during long work.

    Attributes:
        result_: the `Result` of `fit`. Other fitted arrays follow its order of tasks, workers and
            classes, without the tasks that nobody answered.
        n_iter_, objective_: for a method that iterates.
    """

    uses_side: ClassVar[bool] = False
    _answers: Answers = field(init=False)

    def fit(
        self, answers: Any, gold: Any = None, *, tasks: Any = None, worker_features: Any = None
    ) -> Self:
        """Aggregate `answers`: an `Answers`, or whatever `read` takes.

        `gold` gives known labels, as a table or path with task and label, a pandas Series or a dict
        by task. Those tasks keep them, and the method learns about the workers from them.

        `tasks` is a table of task and either text or numeric columns, and `worker_features` one of
        worker and numeric or categorical columns.
        """
        self._check()
        answers = with_side(read(answers), tasks, worker_features)
        if not self.uses_side and (tasks is not None or worker_features is not None):
            warn(f"{self.name} does not use task text or worker features; auto and matching do")
        answers = self._prepared(read_gold(answers, gold))
        vars(self).pop("estimators_", None)
        crowd = answers._crowd
        if crowd.side and not self.uses_side:
            crowd = replace(crowd, side=None)
        with running(self.n_threads, self.progress) as engine:
            estimate = self._fit(crowd, engine)
        for model in (self, *getattr(self, "estimators_", ())):
            model._answers = answers
        estimate.proba = answers._crowd.with_gold_rows(estimate.proba)
        self.result_ = Result(answers, self.name, estimate, self)
        return self

    def fit_predict(self, answers: Any, gold: Any = None, **side: Any) -> dict[Any, Any]:
        """Each task's label, or its list of labels."""
        return self.fit(answers, gold, **side).result_.labels

    def _prepared(self, answers: Answers) -> Answers:
        return answers

    def _fit(self, crowd: Crowd, engine: Engine) -> Estimate:
        raise NotImplementedError
