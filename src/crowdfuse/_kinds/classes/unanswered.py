"""Probabilities for the tasks that nobody has answered."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._base.lazy import pa
from ..._base.types import Floats
from ..._core.crowd import Crowd
from ..._core.estimator import Estimate
from ..._data.answers import Answers, AnyAnswers
from .auto.side import guessed
from .content.prior import Opinion
from .inference.rows import class_mass


def with_guesses(answers: AnyAnswers, estimate: Estimate) -> AnyAnswers:
    shares = answers._crowd.total(_mass, estimate.posterior) / answers._crowd.n_tasks
    return answers._changed(_guessed, estimate.details.get("opinion"), shares)


def _mass(crowd: Crowd, posterior: Floats) -> Floats:
    return class_mass(posterior, np.ones(crowd.n_tasks, bool))


def _guessed(answers: Answers, opinion: Opinion | None, shares: Floats) -> Answers:
    if not (n := answers.n_tasks - answers._crowd.n_tasks):
        return answers
    rows, side = np.tile(shares, (n, 1)), answers._crowd.side
    if opinion and side and (own := side.unanswered):
        own = replace(own, text=pa.nulls(n, pa.large_string())) if own.text is None else own
        choices = guessed(own, opinion)
        rows = choices[:, :, 1] if answers.multi_label else choices[:, 0]
    return replace(answers, _guessed=rows)
