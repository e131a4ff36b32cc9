"""The default method."""

from dataclasses import dataclass

from .._crowd import Crowd
from .._engine import Engine
from .._estimate import Estimate
from .base import Aggregator
from .multi.mljmf import MLJMF
from .single.majority import MajorityVote


@dataclass(kw_only=True, eq=False, repr=False)
class Auto(Aggregator):
    """`mljmf` for multi-label answers, and `majority` for single-label ones."""

    name = "auto"

    def _fit(self, crowd: Crowd, engine: Engine) -> Estimate:
        method = MLJMF() if crowd.multi_label else MajorityVote()
        estimate = method._fit(crowd, engine)
        estimate.description = f"auto chose {method.name}"
        return estimate
