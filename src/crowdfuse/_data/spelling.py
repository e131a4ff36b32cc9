"""Labels and ids as people type them."""

from __future__ import annotations

import numpy as np

from .._base.errors import listed, warn
from .._base.lazy import pa, pc
from .._base.types import Array
from .account import Origin
from .columns import Coded, dictionary, folded, is_text, recode

MAX_CLASSES = 100_000
_PROSE_LABELS, _PROSE_WORDS = 10, 3  # distinct labels, and their mean number of words


def trimmed(coded: Coded, role: str, notes: list[str]) -> Coded:
    """Without surrounding spaces; values that differed only by those are one."""
    if not is_text(coded.values):
        return coded
    bare = pc.utf8_trim_whitespace(coded.values)
    if bare.equals(coded.values):
        return coded
    notes.append(f"spaces around the {role}s were removed (--exact-labels keeps them)")
    codes, values = dictionary(pa.chunked_array([bare]))
    return Coded(recode(coded.codes, codes), values)


def one_spelling(
    label: Coded, origin: Origin, merge: bool, role: str = "label", weight: Array | None = None
) -> Coded:
    """Labels that differ only by case or spaces are never silently separate classes."""
    if not is_text(label.values) or len(label.values) < 2:
        return label
    group, groups = dictionary(pa.chunked_array([folded(label.values)]))
    if len(groups) == len(label.values):
        return label
    alike = listed(label.values.filter(np.bincount(group)[group] > 1).to_pylist())
    if not merge:
        warn(
            f"{origin.name}: these {role}s differ only by case or spaces, and are kept apart: {alike}"
        )
        return label
    warn(
        f"{origin.name}: these labels differ only by case or spaces, and count as their commonest"
        f" spelling: {alike}. --exact-labels keeps them apart"
    )
    counts = np.bincount(label.codes + 1, weight, len(group) + 1)[1:]
    rank = np.argsort(pc.sort_indices(label.values).to_numpy())
    order = np.lexsort((-rank, -counts, group))
    commonest = order[np.unique(group[order], return_index=True)[1]]
    return Coded(recode(label.codes, group), label.values.take(commonest))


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
            raise origin.error(
                f"the labels look like free text: {n:,} differ,"
                f" such as {listed(labels[:2].to_pylist())}."
                " Choose another --label-col or --question, or confirm them with --exact-labels"
            )
