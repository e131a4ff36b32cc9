"""A model, for its owner to read and to hand on."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

import numpy as np

from ..._base.errors import counted, listed
from ..._base.lazy import pa
from . import model_file
from .workers.skill import skill


@dataclass(frozen=True, repr=False)
class SavedModel:
    """From `read_model` or `Result.saved_model`. `model=` takes it, and it can be pickled.

    Attributes:
        kind: "label" or "labels".
        n_answers: of all batches, each answer once, without decay.
        n_gold: the gold tasks that it keeps, to correct the next batch.
        workers: worker, n_judged, skill, skill_low and skill_high. With decay, n_judged has faded too.
        batches: batch, n_answers and weight, oldest first. An answer belongs to the batch that first
            brought it as it now stands, and the weight is what decay has left of those.
            Batches that were saved without a fingerprint are not listed.
    """

    kind: str
    n_answers: int
    classes: list[str]
    workers: pa.Table
    batches: pa.Table
    n_gold: int
    _model: model_file.Model = field(compare=False)

    def __repr__(self) -> str:
        lines = [
            f"a saved model of {counted(self.n_answers, 'answer')} by"
            f" {counted(len(self.workers), 'worker')}, of kind {self.kind}",
            f"classes: {listed(self.classes)}",
            f"workers: {listed(self.workers['worker'].to_pylist())}",
        ]
        batches = self.batches.to_pylist()
        if n_unlisted := self.n_answers - sum(batch["n_answers"] for batch in batches):
            lines.append(f"batches without a fingerprint: {counted(n_unlisted, 'answer')}")
        lines += (
            f"batch {b['batch']}: {counted(b['n_answers'], 'answer')}, weight {b['weight']:.3g}"
            for b in batches
        )
        if self.n_gold:
            lines.append(f"gold: {counted(self.n_gold, 'task')}")
        return "\n".join(lines)


def read_model(path: str | os.PathLike[str]) -> SavedModel:
    """The workers, classes and batches in a file from `Result.save_model`."""
    return described(model_file.read_model(path))


def described(model: model_file.Model) -> SavedModel:
    evidence = model.history.evidence
    scores = skill(evidence, len(model.classes), model.multi_label)
    workers = {"worker": model.workers, "n_judged": evidence[:, 0]}
    for name, values in zip(("skill", "skill_low", "skill_high"), scores, strict=True):
        workers[name] = pa.array(values, mask=evidence[:, 0] == 0)
    batches = {
        "batch": np.arange(len(model.batches)) + 1,
        "n_answers": np.array([batch.n_answers for batch in model.batches], np.int64),
        "weight": np.array([batch.weight for batch in model.batches], float),
    }
    kind = "labels" if model.multi_label else "label"
    classes, n_gold = model.classes.to_pylist(), len(model.lesson.key) if model.lesson else 0
    return SavedModel(
        kind, model.n_answers, classes, pa.table(workers), pa.table(batches), n_gold, model
    )
