"""The workers' table. It means the same whichever method made the labels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._base.errors import counted
from .._base.lazy import pa
from .._base.types import Array, Floats, Mask
from .._core.engine import Engine
from .._core.estimator import Estimate
from .._data.answers import Answers, AnyAnswers
from .._data.findings import Flag, Judgement

_LEAST_ANSWERS = 5  # to judge skill or speed by
_UNJUDGED = "too little evidence", "no overlap"
_HASTE = 3  # times quicker than the crowd's typical answer
_HASTY_SHARE = 0.75  # of a worker's answers


@dataclass(frozen=True)
class Assessment:
    table: pa.Table
    judgement: Judgement
    suspect: Mask  # (n_workers,) flagged for what they did, and not for lack of evidence

    def __str__(self) -> str:
        if not len(self.table):
            return "the answers name no workers, so none is scored"
        cells = self.table["flag"].to_pylist()
        flags = [flag for flag, suspect in zip(cells, self.suspect, strict=True) if suspect]
        kinds = Counter(
            kind for flag in flags for kind in flag.split("; ") if kind not in _UNJUDGED
        )
        listing = ", ".join(f"{n:,} {kind}" for kind, n in kinds.most_common())
        said = (
            f"flags on {counted(len(flags), 'worker')}: {listing}"
            if flags
            else "no worker is flagged"
        )
        n_unjudged = sum(
            flag.endswith(_UNJUDGED)
            for flag, suspect in zip(cells, self.suspect, strict=True)
            if not suspect
        )
        return f"{said}; too little is known to judge {n_unjudged:,}" if n_unjudged else said


def assess(answers: AnyAnswers, estimate: Estimate, engine: Engine) -> Assessment:
    judgement = answers._kind.score_workers(answers, estimate, engine)
    seconds, hasty = _haste(answers)
    flags = [*judgement.flags, *hasty]
    suspect = np.isin(np.arange(answers.n_workers), [flag.worker for flag in flags if flag.suspect])
    flags += lack_of_evidence(judgement.n_judged)
    unjudged = judgement.n_judged == 0
    columns = {
        "worker": answers.worker_ids,
        "n_answers": answers._crowd.worker_sizes,
        "skill": pa.array(judgement.skill, mask=unjudged),
        "flag": _joined(flags, "name", answers.n_workers),
        "reason": _joined(flags, "reason", answers.n_workers),
        "skill_low": pa.array(judgement.low, mask=unjudged),
        "skill_high": pa.array(judgement.high, mask=unjudged),
        "n_judged": judgement.n_judged,
        **judgement.columns,
        "typical_seconds": pa.array(seconds, from_pandas=True),
    }
    if answers._crowd.unnamed:
        return Assessment(pa.table(columns)[:0], judgement, np.zeros_like(suspect))
    return Assessment(pa.table(columns), judgement, suspect)


def _joined(flags: list[Flag], part: str, n_workers: int) -> pa.Array:
    cells = [""] * n_workers
    for flag in flags:
        earlier = cells[flag.worker]
        cells[flag.worker] = f"{earlier}; {getattr(flag, part)}" if earlier else getattr(flag, part)
    return pa.array(cells, pa.string())


def _haste(answers: AnyAnswers) -> tuple[Floats, list[Flag]]:
    """(each worker's geometric mean of seconds or NaN, those who are far quicker than the rest)"""
    n_timed, logs = answers._total(_log_seconds)
    typical = np.exp(logs / np.where(n_timed > 0, n_timed, np.nan))
    if not n_timed.any():
        return typical, []
    usual = np.median(typical[n_timed >= min(_LEAST_ANSWERS, n_timed.max())])
    n_quick = answers._total(_n_quicker, usual / _HASTE)
    hasty = np.flatnonzero((n_timed >= _LEAST_ANSWERS) & (n_quick >= _HASTY_SHARE * n_timed))
    others = f"where a typical worker takes {usual:,.1f} s"
    return typical, [
        Flag(w, "too fast", f"takes {typical[w]:,.1f} s an answer, {others}") for w in hasty
    ]


def lack_of_evidence(n_judged: Array) -> Iterator[Flag]:
    for w in np.flatnonzero(n_judged < _LEAST_ANSWERS):
        if n_judged[w]:
            reason = f"only {counted(n_judged[w], 'answer')} could be checked"
            yield Flag(w, "too little evidence", reason)
        else:
            yield Flag(w, "no overlap", "no gold and no independent worker on any of their tasks")


def _log_seconds(answers: Answers) -> Floats:
    """(2, n_workers) timed answers, and the sum of their logs."""
    crowd = answers._crowd
    if answers.seconds is None:
        return np.zeros((2, crowd.n_workers))
    logs = np.log(np.maximum(answers.seconds, 0.1))
    return np.array([crowd.by_worker(~np.isnan(logs)), crowd.by_worker(np.nan_to_num(logs))])


def _n_quicker(answers: Answers, limit: float) -> Floats:
    crowd, seconds = answers._crowd, answers.seconds
    return np.zeros(crowd.n_workers) if seconds is None else crowd.by_worker(seconds < limit)
