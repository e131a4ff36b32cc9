"""The model file: a zip of `model.json` and little-endian arrays, row by row, with no pickle.

`model.json` has `format`, `version`, `multi_label`, `n_answers`, the names in `workers` and `classes`,
`batches` (see `Batch`), `previous_weights`, and the `folders` that hold the parts. Each `NAME.bin` is a field
of a class, whose comments give its shape; the tables below give its type.

    (top level)         `History`: the whole history
    1/, 2/, ...         `Ledger`: a batch's own sums, and a hash of each of its answers
    gold/               `Lesson`: the gold tasks
    summed/, previous/  `History`: what version 1 saved, now and before the last batch

Version 1 has no folders but `previous/`. Version 2 lacks the ledgers' ticks and the batches' shares.
"""

from __future__ import annotations

import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from ..._base.buckets import in_bucket
from ..._base.errors import InputError, counted
from ..._base.groups import offsets
from ..._base.lazy import pa
from ..._base.memory import require_memory
from ..._base.types import Array, Floats
from ..._core.crowd import Crowd, Values
from ..._data.findings import Content
from .inference.history import History, Lesson
from .ledger import Fingerprint, Ledger

FORMAT, VERSION = "crowdfuse-model", 3
_SUMMED, _PREVIOUS, _GOLD = "summed/", "previous/", "gold/"
_TYPES = {
    "worker": "<i4",
    "label": "<i4",
    "counts": "<f8",
    "mass": "<f8",
    "losses": "<f8",
    "evidence": "<f8",
}
_LEDGER_TYPES = {
    "worker": "<i4",
    "label": "<i4",
    "size": "<f8",
    "counts": "<f8",
    "scores": "<f8",
    "mass": "<f8",
    "key": "<u8",
    "said": "<u4",
    "cell": "<i4",
    "origin": "<i4",
}
_TICK_TYPES = {"worker_ticks": "<f8", "label_ticks": "<f8"}  # of a ledger, from version 3 on
_GOLD_TYPES = {
    "key": "<u8",
    "origin": "<i4",
    "truth": "<i4",
    "proba": "<f8",
    "n_answers": "<i4",
    "worker": "<i4",
    "n_labels": "<i4",
    "label": "<i4",
}
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    TypeError,
    ValueError,
    RuntimeError,
    OSError,
)


class Batch(NamedTuple):
    mark: Fingerprint  # of all that its run was given
    n_answers: int  # that it brought first, and that no later batch corrected
    weight: float  # what decay has left of those
    ledger: Ledger | None = None  # None once later batches have taken over all its answers
    in_sums: bool = False  # whether format version 1 saved it, which had no ledgers
    shares: Mapping[str, float] | None = None  # of its final labels, from version 3 on

    @property
    def is_summed(self) -> bool:
        return self.in_sums and self.n_answers > 0


@dataclass(frozen=True)
class Model:
    multi_label: bool
    workers: pa.Array  # text
    classes: pa.Array  # text
    history: History  # of the batches' ledgers and `summed` together
    batches: tuple[Batch, ...] = ()  # oldest first
    n_unlisted: int = 0  # answers from before these
    summed: History | None = None  # of the answers that no ledger lists
    previous: History | None = None  # `summed` before the last batch, to take that back
    previous_weights: tuple[float, ...] = ()  # of the other batches, at that time
    lesson: Lesson | None = None

    @property
    def n_answers(self) -> int:
        return self.n_unlisted + sum(batch.n_answers for batch in self.batches)

    @property
    def weights(self) -> Floats:
        """Of each batch, and then of the one to come."""
        return np.array([*(batch.weight for batch in self.batches), 1.0])

    def continues(self, other: Model) -> bool:
        """Whether this one began with the same batches, so that it has all the other's answers."""
        return (
            0 < len(other.batches) <= len(self.batches)
            and (self.multi_label, self.n_unlisted) == (other.multi_label, other.n_unlisted)
            and all(
                a.mark.matches(b.mark) for a, b in zip(self.batches, other.batches, strict=False)
            )
        )


def model_content(model: Model) -> tuple[Content, Callable[[Path], str]]:
    """(what writes the file, why it must not replace the one at a path)"""
    about = {
        "format": FORMAT,
        "version": VERSION,
        "multi_label": model.multi_label,
        "n_answers": model.n_answers,
        "classes": model.classes.to_pylist(),
        "workers": model.workers.to_pylist(),
        "batches": [
            {
                "n_answers": batch.mark.n_answers,
                "n_new": batch.n_answers,
                "fingerprint": f"{batch.mark.total:016x}",
                "sample": batch.mark.sample.astype(">u8").tobytes().hex(),
                "weight": batch.weight,
                "summed": batch.in_sums,
                "shares": batch.shares,
            }
            for batch in model.batches
        ],
        "previous_weights": model.previous_weights,
    }
    histories = {"": model.history, _SUMMED: model.summed, _PREVIOUS: model.previous}
    folders = {name: (vars(history), _TYPES) for name, history in histories.items() if history}
    for number, batch in enumerate(model.batches, 1):
        if batch.ledger:
            folders[f"{number}/"] = vars(batch.ledger), _LEDGER_TYPES | _TICK_TYPES
    if model.lesson:
        folders[_GOLD] = _lesson_arrays(model.lesson), _GOLD_TYPES
    about["folders"] = [name for name in folders if name]

    def write(stream: IO[bytes]) -> None:
        # A ZipInfo has a fixed date, so that one model always gives the same bytes.
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(about))
            for folder, (arrays, types) in folders.items():
                for name, kind in types.items():
                    data = np.asarray(arrays[name], kind).tobytes()
                    archive.writestr(zipfile.ZipInfo(f"{folder}{name}.bin"), data)

    return write, lambda path: _loss(path, model)


def _lesson_arrays(lesson: Lesson) -> dict[str, Any]:
    gold = lesson.gold
    return vars(lesson) | {
        "truth": gold.gold,
        "n_answers": gold.task_sizes,
        "worker": gold.worker,
        "n_labels": gold.values.sizes,
        "label": gold.label,
    }


def _loss(path: Path, model: Model) -> str:
    """What writing the model over this file would lose, with advice, or "" if nothing."""
    try:
        old = read_model(path) if is_model(path) else None
    except InputError:
        old = None
    if old is None:
        return "exists, and is no model that this crowdfuse can read. Choose another name"
    if model.continues(old):
        return ""
    return (
        f"holds a history of {counted(old.n_answers, 'answer')} that this run did not start from."
        " To add this batch to it, give the file as --model too"
    )


def is_model(path: os.PathLike[str]) -> bool:
    with suppress(*_DAMAGE):
        if os.path.isfile(path):  # a pipe can be read only once
            with zipfile.ZipFile(path) as archive:
                return {"model.json", "evidence.bin"} <= {*archive.namelist()}
    return False


def read_model(path: Any) -> Model:
    if not isinstance(path, str | os.PathLike):
        raise InputError(
            f"give the path of a saved model, or model=result.saved_model(); not a {type(path).__name__}"
        )
    try:
        with (in_bucket(path) or Path(path)).open("rb") as file:
            data = file.read()
    except OSError as error:
        raise InputError(f"{in_bucket(path) or path}: {error.strerror or error}") from None
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            require_memory(
                sum(m.file_size for m in archive.infolist()) / 2, str(path), "check the file"
            )
            about = json.loads(archive.read("model.json"))
            _require(about["format"] == FORMAT and type(about["version"]) is int, "unknown format")
            if about["version"] > VERSION:
                raise InputError(
                    f"{path}: is a model of format version {about['version']}, and this crowdfuse reads"
                    f" up to version {VERSION}; upgrade it to use this newer file"
                )
            return _checked(about, archive)
    except InputError:
        raise
    except (*_DAMAGE, pa.ArrowException) as error:
        raise InputError(f"{path}: is damaged, or is not a crowdfuse model ({error})") from None


def _checked(about: dict[str, Any], archive: zipfile.ZipFile) -> Model:
    """The codes index kernels' tables, so nothing is taken on trust."""
    workers, classes = (pa.array(about[key], pa.large_string()) for key in ("workers", "classes"))
    for names in (workers, classes):
        _require(0 < len(names) == len(names.drop_null().unique()), "names are missing or repeated")
    multi_label, n_answers = about["multi_label"], about["n_answers"]
    _require(about["version"] >= 1 and type(multi_label) is bool, "a bad header")
    _require(type(n_answers) is int and n_answers < 2**63, "a bad header")
    m, k = len(workers), len(classes)
    history = _history(archive, "", m, k)
    batches = tuple(_batch(batch, about["version"]) for batch in about.get("batches", ()))
    n_unlisted = n_answers - sum(batch.n_answers for batch in batches)
    weights = tuple(about.get("previous_weights", ()))
    _require(n_unlisted >= 0 and len(weights) == len(batches[1:]), "sizes differ")
    _require(all(0 <= weight <= 1 for weight in weights), "a number is out of range")
    model = Model(multi_label, workers, classes, history, batches, n_unlisted, None, None, weights)
    if about["version"] == 1:
        has_previous = batches and batches[-1].n_answers < n_answers
        previous = _history(archive, _PREVIOUS, m, k) if has_previous else None
        return replace(model, summed=history, previous=previous)
    folders = set(about["folders"])
    summed, previous = (
        _history(archive, name, m, k) if name in folders else None for name in (_SUMMED, _PREVIOUS)
    )
    batches = tuple(
        batch._replace(ledger=_ledger(archive, f"{i}/", model, about["version"]))
        if f"{i}/" in folders
        else batch
        for i, batch in enumerate(batches, 1)
    )
    n_rows = np.zeros(len(batches), np.int64)
    for batch in batches:
        if batch.ledger:
            n_rows += np.bincount(batch.ledger.origin, minlength=len(batches))
    _require(n_rows.tolist() == [b.n_answers * (not b.in_sums) for b in batches], "sizes differ")
    lesson = _lesson(archive, model) if _GOLD in folders else None
    return replace(model, batches=batches, summed=summed, previous=previous, lesson=lesson)


def _batch(about: dict[str, Any], version: int) -> Batch:
    sample = np.frombuffer(bytes.fromhex(about["sample"]), ">u8").astype(np.uint64)
    n_answers, weight = about["n_answers"], about["weight"]
    n_new, in_sums = (n_answers, True) if version == 1 else (about["n_new"], about["summed"])
    _require(type(n_answers) is int and 0 < len(sample) <= n_answers, "a bad batch")
    _require(
        type(n_new) is int and 0 <= n_new <= n_answers and type(in_sums) is bool, "a bad batch"
    )
    _require(0 <= weight <= 1, "a number is out of range")
    mark = Fingerprint(n_answers, int(about["fingerprint"], 16), sample)
    shares = None if about.get("shares") is None else dict(about["shares"])
    _require(all(0 <= own <= 1 for own in (shares or {}).values()), "a number is out of range")
    return Batch(mark, n_new, weight, in_sums=in_sums, shares=shares)


def _history(archive: zipfile.ZipFile, folder: str, m: int, k: int) -> History:
    arrays = _arrays(archive, folder, _TYPES)
    n = len(arrays["worker"])
    _shape(arrays, label=n, counts=(n, k), mass=k, losses=(m, 2), evidence=(m, 3))
    _require_codes(arrays, worker=m, label=k)
    return History(**arrays)


def _ledger(archive: zipfile.ZipFile, folder: str, model: Model, version: int) -> Ledger:
    arrays, k = _arrays(archive, folder, _LEDGER_TYPES), len(model.classes)
    n_cells, n = len(arrays["worker"]), len(arrays["key"])
    counts = 0 if model.multi_label else n_cells, k
    _shape(arrays, label=n_cells, size=n_cells, counts=counts, scores=(n_cells, 5), mass=k)
    _shape(arrays, said=n, cell=n, origin=n)
    arrays |= (
        _arrays(archive, folder, _TICK_TYPES)
        if version > 2
        else dict.fromkeys(_TICK_TYPES, np.empty(0))
    )
    has_ticks = model.multi_label and len(arrays["worker_ticks"]) > 0
    _shape(arrays, worker_ticks=(n_cells * has_ticks, 2, 3), label_ticks=(3 * has_ticks, 2, k))
    _require_codes(
        arrays, worker=len(model.workers), label=k, cell=n_cells, origin=len(model.batches)
    )
    _require(n and (arrays["size"] >= 1).all(), "a number is out of range")
    return Ledger(**arrays)


def _lesson(archive: zipfile.ZipFile, model: Model) -> Lesson:
    arrays, m, k = _arrays(archive, _GOLD, _GOLD_TYPES), len(model.workers), len(model.classes)
    multi, n = model.multi_label, len(arrays["key"])
    _shape(arrays, origin=n, truth=(n, k) if multi else n, proba=(n, k), n_answers=n)
    sizes, n_labels = arrays["n_answers"], arrays["n_labels"]
    _require(n and (sizes > 0).all() and (arrays["proba"] <= 1 + 1e-6).all(), "bad gold")
    _require((n_labels >= 0 if multi else n_labels == 1).all(), "bad gold")
    _shape(arrays, worker=sizes.sum(), n_labels=sizes.sum(), label=n_labels.sum())
    _require_codes(arrays, origin=len(model.batches), truth=2 if multi else k, worker=m, label=k)
    values, truth = Values({"label": arrays["label"]}), arrays["truth"]
    if multi:
        votes = np.ones(len(arrays["label"]), np.int8)
        values = Values({**values.fields, "vote": votes}, offsets(n_labels))
        truth = truth.astype(np.int8)
    kind = "labels" if multi else "label"
    gold = Crowd(kind, m, offsets(sizes), arrays["worker"], values, k, gold=truth)
    return Lesson(gold, arrays["proba"], arrays["key"], arrays["origin"])


def _arrays(archive: zipfile.ZipFile, folder: str, types: Mapping[str, str]) -> dict[str, Any]:
    arrays = {
        name: np.frombuffer(archive.read(f"{folder}{name}.bin"), kind)
        for name, kind in types.items()
    }
    for values in arrays.values():
        if values.dtype.kind == "f":
            _require(((values >= 0) & (values < 1e100)).all(), "a number is out of range")
    return arrays


def _shape(arrays: dict[str, Array], **shapes: Any) -> None:
    for name, shape in shapes.items():
        _require(len(arrays[name]) == np.prod(shape), "sizes differ")
        arrays[name] = arrays[name].reshape(shape)


def _require_codes(arrays: dict[str, Array], **limits: int) -> None:
    for name, limit in limits.items():
        _require(((arrays[name] >= 0) & (arrays[name] < limit)).all(), "a code is out of range")


def _require(condition: Any, cause: str) -> None:
    if not condition:
        raise ValueError(cause)
