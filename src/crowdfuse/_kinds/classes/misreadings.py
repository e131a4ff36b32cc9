"""Signs that a column is not one of classes, or that some of its labels or workers are strays."""

from __future__ import annotations

import numpy as np

from ..._base.backend import kernels
from ..._base.errors import Doubt, listed, shown, warn
from ..._base.lazy import pa, pc
from ..._base.strings import as_text
from ..._base.types import Array
from ..._core.crowd import Crowd
from ..._data.account import Origin
from ..._data.answers import AnyAnswers
from ..._data.blocks import is_among
from ..._data.cells import GAP_MARKERS, numbers_in
from ..._data.columns import is_text
from ..._data.rows import Options
from ..._data.spelling import MOST_COMPARED, warn_of_copies

MAX_CLASSES = 100_000
_PROSE_LABELS, _PROSE_WORDS = 10, 3  # distinct labels, and their mean number of words
_MOST_STEPS = 12  # of a scale such as 1 star, 2 stars
_AMOUNT = r"^-?(\p{Sc} ?\d[\d.,]*|\d[\d.,]*\s?(\p{Sc}|%|°?\pL{1,7}))$"
_LEAST_ANSWERS = 6  # to say that a worker's labels are not the others'


def require_classes(labels: pa.Array, n_given: int, origin: Origin, check_prose: bool) -> None:
    """Refuse a column that cannot be one of labels."""
    n = len(labels)
    if n > MAX_CLASSES:
        raise origin.error(
            f"has {n:,} distinct labels, and the limit is {MAX_CLASSES:,}. Check --label-col"
        )
    if check_prose and is_text(labels) and n >= max(_PROSE_LABELS, 0.6 * n_given):
        words = pc.mean(pc.count_substring(labels, " ")).as_py() + 1
        if words >= _PROSE_WORDS or pc.mean(pc.binary_length(labels)).as_py() > 30:
            raise Doubt(
                f"{origin.name}: the labels look like free text: {n:,} differ, such as"
                f" {listed(labels[:2].to_pylist())}. Check --label-col or --question",
                {
                    "they are texts to merge": ["--kind", "text"],
                    "they are classes": ["--exact-labels"],
                },
            )


def warn_of_strays(classes: pa.Array, sizes: Array, origin: Origin) -> None:
    """Of classes that look like a marker for no answer, or like a near copy of another."""
    numbers = numbers_in(classes)
    gaps = is_among(classes, GAP_MARKERS)
    if (np.isnan(numbers) & ~gaps).sum() <= 1 and len(classes) > 2:
        # Among numbers: one word such as None, and codes such as -1 or 99 that lie apart.
        gaps |= is_among(classes, ["none"])
        scale = numbers[(numbers >= 0) & (numbers < 90)]
        if len(scale) > 1 and scale.max() < 20:
            gaps |= np.isin(numbers, (99, 999, -9, -99, -999)) & ~np.isin(-numbers, scale)
            gaps |= (numbers == -1) & (scale.max() > 2) & ((numbers < 0).sum() == 1)
    if gaps.any() and not gaps.all():
        markers = as_text(classes.filter(gaps)).to_pylist()
        warn(
            f"{origin.name}: {listed(markers)} counts as a class, but looks like a marker for no"
            f" answer. --missing={','.join(markers)} leaves it out; --exact-labels confirms it"
        )
    _warn_of_units(classes, origin)
    warn_of_copies(classes, sizes, origin)


def _warn_of_units(classes: pa.Array, origin: Origin) -> None:
    if not is_text(classes) or len(classes) <= _MOST_STEPS:
        return
    amounts = classes.filter(pc.match_substring_regex(classes, _AMOUNT))
    units = pc.unique(pc.replace_substring_regex(amounts, r"[-\d.,\s]", ""))
    if 2 * len(amounts) > len(classes) and len(units) <= 2:
        warn(
            f"{origin.name}: labels such as {listed(amounts[:2].to_pylist())} are read as classes. If they"
            " are amounts, remove the unit and use --kind number; --exact-labels confirms the classes"
        )


def check_answers(answers: AnyAnswers, options: Options) -> None:
    name, crowd = answers.account.source, answers._crowd
    if crowd.n_classes == 1 and not answers.multi_label and crowd.n_answers > 2:
        warn(
            f"{name}: every answer is {shown(answers._class_ids[0].as_py())}. Check --label-col or"
            " --question; if a blank means an unticked box, add --multi-label"
        )
    few = crowd.n_workers <= MOST_COMPARED and crowd.n_workers * crowd.n_classes <= 2**20
    if few and not crowd.unnamed:
        odd = _with_other_labels(crowd.total(_given).reshape(crowd.n_workers, -1))
        if odd.any():
            warn(
                f"{name}: {listed(answers.worker_ids.filter(odd).to_pylist())} share few labels"
                " with the other workers. If they are not workers, name those that are with"
                " --worker-cols; if they spell the labels differently, rename them with --map"
            )


def _given(crowd: Crowd) -> Array:
    """(n_workers * n_classes,) how often each worker gave each class."""
    counts = np.zeros(crowd.n_workers * crowd.n_classes, np.int64)
    worker, label = crowd.worker, crowd.label
    if crowd.values.start is not None:
        ticked = crowd.values["vote"] > 0
        worker, label = np.repeat(worker, crowd.values.sizes)[ticked], label[ticked]
    own = np.arange(crowd.n_workers, dtype=np.int32)
    kernels.count_labels(worker, label, own, crowd.n_classes, counts)
    return counts


def _with_other_labels(given: Array) -> Array:
    """Workers whose labels most other workers never use, though those use their own many times."""
    n, used = given.sum(axis=1), given > 0
    settled = (n >= _LEAST_ANSWERS) & (n >= 2 * used.sum(axis=1)) & (used.sum(axis=1) > 1)
    shared = (given @ used[settled].T.astype(float)) / np.maximum(n, 1)[:, None]
    n_others = settled.sum() - settled
    return (n >= _LEAST_ANSWERS) & (2 * (shared < 0.1).sum(axis=1) > n_others) & (n_others > 0)
