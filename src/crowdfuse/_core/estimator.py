"""The base of everything that is fitted."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

from .._base.errors import unknown
from .._base.params import Seed, Threads, check
from .engine import Convergence


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator:
    """In scikit-learn's style: the constructor only stores parameters, and `fit` checks them."""

    name: ClassVar[str]

    n_threads: Threads | None = None
    seed: Seed = 0
    progress: bool = False

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self) if field.init}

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
            if field.init and repr(getattr(self, field.name)) != repr(field.default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"
