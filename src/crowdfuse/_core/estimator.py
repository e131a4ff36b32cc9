"""The base of everything that is fitted, and what a fit gives."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .._base.errors import unknown
from .._base.params import Seed, Threads, check
from .._base.types import Array, Floats, Mask
from .chunks import PerTask
from .engine import Convergence, Engine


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

    def learned(self) -> Self:
        """A copy with the parameters and the fitted arrays, but without `result_` and its answers."""
        alone = copy(self)
        vars(alone).pop("result_", None)
        return alone

    def __sklearn_is_fitted__(self) -> bool:
        return any(name == "_class_ids" or name.endswith("_") for name in vars(self))

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so it is installed."""
        from sklearn.utils import InputTags, Tags, TargetTags

        takes = InputTags(string=True, dict=True, allow_nan=True)
        return Tags(None, TargetTags(required=False), input_tags=takes)

    def _check(self) -> None:
        check(type(self), self.get_params())

    def _record(self, convergence: Convergence) -> None:
        self.objective_ = np.array(convergence.history)
        self.n_iter_ = len(convergence.history)
        self._cut_short = convergence.cut_short

    def __repr__(self) -> str:
        changed = (
            f"{field.name}={getattr(self, field.name)!r}"
            for field in fields(self)
            if field.init and repr(getattr(self, field.name)) != repr(field.default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"


class Measured(NamedTuple):
    """Gold tasks, each labelled as if its gold were unknown."""

    right: Mask
    confidence: Floats

    @property
    def n_right(self) -> int:
        return int(self.right.sum())

    @property
    def n_tasks(self) -> int:
        return len(self.right)


@dataclass
class Estimate:
    """What a method hands back."""

    posterior: PerTask  # a row per task in the kind's own form, such as class probabilities
    skill: Floats  # (n_workers,)
    worker_columns: dict[str, Array] = field(default_factory=dict)
    description: str = ""  # what a method that makes choices did
    notes: list[str] = field(default_factory=list)  # what a reader of the labels should know
    details: dict[str, Any] = field(default_factory=dict)  # for the kind's own later use
    warnings: list[str] = field(default_factory=list)  # failed checks: no label is called safe
    measured: Measured | None = None
    loo_posterior: Floats | None = None  # the gold tasks' rows, each made without its own gold
    least_error: float | None = None  # the rate if workers err independently, where it is known
    set_aside: Mask | None = None  # (n_workers,) whose answers were left out
    # How the gold differs from a random sample, if it does. It completes "the gold tasks are ...".
    picked: str = ""


@dataclass(kw_only=True, eq=False, repr=False)
class Method(Estimator):
    """The mathematics of an aggregator. It sees a crowd's arrays, and no names or files."""

    _kinds: ClassVar[tuple[str, ...]] = ()  # of the answers that it takes; none means all
    _remembers: ClassVar[tuple[str, ...]] = ()  # the kinds for which it uses `Crowd.history`
    _uses_side: ClassVar[bool] = False
    _judges_workers: ClassVar[bool] = True  # whether it needs to know who gave each answer
    _scales: ClassVar[bool] = False  # whether `_fit` takes a `PartitionedCrowd`

    def _fit(self, crowd: Any, engine: Engine) -> Estimate:
        """`crowd` is a `Crowd` or, if the method scales, also a `PartitionedCrowd`."""
        raise NotImplementedError


class Settings(NamedTuple):
    """What the user told the default method."""

    seed: int = 0
    ordered: bool = False  # whether the classes stand in the order of a scale
    trusted: Mask | None = None  # (n_workers,)
    groups: Mapping[str, Mask] = {}  # families of workers, by name
    drawn_gold: bool = False  # whether the gold is known to be a random sample, and needs no test
    radius: float | None = None  # the furthest that two points on one object lie apart
