"""A saved model: a `History` under names, so that it can meet another batch's codes."""

from __future__ import annotations

from dataclasses import dataclass

from .._base.lazy import pa
from .._core.history import History


@dataclass(frozen=True)
class Model:
    multi_label: bool
    workers: pa.Array  # text
    classes: pa.Array  # text
    history: History
    n_answers: int
