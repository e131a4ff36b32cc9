"""Checks of the default method's result: signs that its confidences cannot be taken at their word."""

from __future__ import annotations

import numpy as np

from ..._base.errors import listed
from ..._base.groups import code_counts
from ..._base.types import Array, Floats
from ..._core.crowd import Crowd
from ..._core.engine import in_threads
from ..._core.estimator import Estimate
from ..._data.answers import AnyAnswers
from .inference.crowds import is_multi_label, votes_of
from .inference.families import Family, dominate
from .inference.votes import best_labels, gold_record, likeliest

_MOST_NAMED = 3  # families
_SETTLING_GOLD = 20  # tasks, from which gold has corrected for them
_COMMON_SHARE, _COMMON_TASKS = 0.05, 10  # of the answers, and in tasks, for a class that should win


def check_fit(answers: AnyAnswers, estimate: Estimate) -> None:
    """Add the failed checks to the estimate's notes and warnings."""
    if "settings" not in estimate.details:
        return
    crowd, settings = answers._crowd, estimate.details["settings"]
    families = estimate.details.get("found", [])
    if families := (families if estimate.picked else _unexplained(answers, families)):
        settled = crowd.n_gold >= _SETTLING_GOLD and not estimate.picked
        text = _of_families(answers, families)
        if settled or settings.trusted.any() or not dominate(families, crowd.worker_sizes):
            estimate.notes.append(text)
        else:
            estimate.warnings.append(
                f"{text}. The answers cannot show who is right: give {_SETTLING_GOLD} random tasks as"
                " --gold, name --trusted workers, or count them as one family with --group"
            )
    given, won = crowd.total(_given_and_won, estimate.posterior)
    common = given >= max(_COMMON_SHARE, _COMMON_TASKS / crowd.n_tasks) * crowd.n_answers
    if (lost := common & (won == 0)).any():
        estimate.warnings.append(
            f"no task ends up as {listed(answers._class_ids.filter(lost).to_pylist())}, though that was"
            f" answered {given[lost].sum():,} times. If it is a real class, gold tasks of it will show that"
        )


def _unexplained(answers: AnyAnswers, families: list[Family]) -> list[Family]:
    """Without those whom the gold shows to agree because they are right."""
    right, seen = answers._crowd.total(gold_record)
    return [
        family
        for family in families
        if seen @ family.members < 5 * family.members.sum()
        or right @ family.members < 0.9 * (seen @ family.members)
    ]


def _of_families(answers: AnyAnswers, families: list[Family]) -> str:
    def named(family: Family) -> str:
        names = listed(answers.worker_ids.filter(family.members).to_pylist(), 5)
        return f"{family.members.sum():,} ({names}) are worth about {family.worth:.1f} independent ones"

    if len(families) > 1 and not any(family.certain for family in families):
        each = "; or else ".join(map(named, families[:2]))
        return f"the workers form two camps, and those of at least one err together: {each}"
    more = len(families) - _MOST_NAMED
    each = "; ".join(map(named, families[:_MOST_NAMED]))
    if more > 0:
        each += f"; and {more} more groups"
    return f"some workers seem to err together: {each}"


def _given_and_won(crowd: Crowd, posterior: Floats) -> tuple[Array, Array]:
    k = crowd.n_classes
    if is_multi_label(crowd):
        ticked = crowd.label[votes_of(crowd)[1] > 0]
        return code_counts(ticked, k), code_counts(np.flatnonzero(best_labels(posterior)[0]) % k, k)

    def won(run: Crowd) -> Array:
        return code_counts(likeliest(posterior[run.task_span])[0], k)

    return code_counts(crowd.label, k), np.sum(in_threads(won, crowd.runs()), axis=0)
