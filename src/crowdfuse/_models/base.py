"""What every estimator shares."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

from .._crowd import Crowd
from .._engine import Convergence, Engine, running
from .._errors import unknown
from .._estimate import Estimate
from .._gold import with_gold
from .._io.labels import read_labels
from .._io.read import read
from .._params import Seed, Threads, check
from .._result import Result


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator:
    """In scikit-learn's style: the constructor only stores parameters, and `fit` checks them."""

    name: ClassVar[str]

    n_threads: Threads | None = None
    seed: Seed = 0
    progress: bool = False

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        known = self.get_params()
        for name in params:
            if name not in known:
                raise unknown(f"parameter of {self.name}:", name, sorted(known))
        vars(self).update(params)
        return self

    def _check(self) -> None:
        check(type(self), self.get_params())

    def _record(self, convergence: Convergence) -> None:
        self.objective_, self.n_iter_ = np.array(convergence.history), len(convergence.history)

    def __repr__(self) -> str:
        changed = (
            f"{field.name}={getattr(self, field.name)!r}"
            for field in fields(self)
            if repr(getattr(self, field.name)) != repr(field.default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"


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

    def fit(self, answers: Any, gold: Any = None) -> Self:
        """Aggregate `answers`: an `Answers`, or whatever `read` takes.

        `gold` gives known labels, as a table or path with task and label, a pandas Series or a dict
        by task. Those tasks keep them, and the method learns about the workers from them.
        """
        self._check()
        answers = read(answers)
        if gold is not None:
            answers = with_gold(
                answers, read_labels(gold, "gold", "|" if answers.multi_label else None)
            )
        with running(self.n_threads, self.progress) as engine:
            estimate = self._fit(answers._crowd, engine)
        estimate.proba = answers._crowd.with_gold_rows(estimate.proba)
        self.result_ = Result(answers, self.name, estimate)
        return self

    def fit_predict(self, answers: Any, gold: Any = None) -> dict[Any, Any]:
        """Each task's label, or its list of labels."""
        return self.fit(answers, gold).result_.labels

    def _fit(self, crowd: Crowd, engine: Engine) -> Estimate:
        raise NotImplementedError
