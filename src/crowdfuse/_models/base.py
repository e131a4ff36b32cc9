"""What every estimator shares."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

from .._crowd import Crowd
from .._engine import Engine, running
from .._errors import unknown
from .._estimate import Estimate
from .._io.read import read
from .._params import Seed, Threads, check
from .._result import Result


@dataclass(kw_only=True, eq=False, repr=False)
class Aggregator:
    """Base of all methods, in scikit-learn's style: the constructor only stores parameters.

    Args:
        n_threads: by default, every processor. It never changes the result.
        seed: for methods that draw random numbers.
        progress: show a bar on standard error during long work.

    Attributes:
        result_: the `Result` of `fit`. Other fitted arrays follow its order of tasks, workers and
            classes, without the tasks that nobody answered.
    """

    name: ClassVar[str]

    n_threads: Threads | None = None
    seed: Seed = 0
    progress: bool = False

    def fit(self, answers: Any) -> Self:
        """Aggregate `answers`: an `Answers`, or whatever `read` takes."""
        self._check()
        answers = read(answers)
        with running(self.n_threads, self.progress) as engine:
            estimate = self._fit(answers._crowd, engine)
        self.result_ = Result(answers, self.name, estimate)
        return self

    def fit_predict(self, answers: Any) -> dict[Any, Any]:
        """Each task's label, or its list of labels."""
        return self.fit(answers).result_.labels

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

    def _fit(self, crowd: Crowd, engine: Engine) -> Estimate:
        raise NotImplementedError

    def __repr__(self) -> str:
        changed = (
            f"{field.name}={getattr(self, field.name)!r}"
            for field in fields(self)
            if repr(getattr(self, field.name)) != repr(field.default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"
