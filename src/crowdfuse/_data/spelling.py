"""Labels and ids as people type them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping

import numpy as np

from .._base.errors import listed, shown, warn
from .._base.lazy import pa, pc
from .._base.strings import as_text
from .._base.types import Array
from .account import Origin
from .columns import Coded, dictionary, folded, is_text, may_be_untidy, positions, take_or_null

MOST_COMPARED = 200  # classes or workers, up to which every pair of them is checked


def trimmed(coded: Coded, role: str, notes: list[str]) -> Coded:
    """Without surrounding spaces; values that differed only by those are one."""
    if not is_text(coded.values) or not may_be_untidy(coded.values):
        return coded
    bare = pc.utf8_trim_whitespace(coded.values)
    if bare.equals(coded.values):
        return coded
    notes.append(f"spaces around the {role}s were removed (--exact-labels keeps them)")
    return coded.renamed(bare)


def alike_spellings(values: pa.Array) -> str:
    """Those that differ from another only in spelling, group by group. Empty if there are none."""
    if not is_text(values) or len(values) < 2:
        return ""
    group = dictionary(pa.chunked_array([folded(values)])).codes
    shared = np.flatnonzero(np.bincount(group) > 1)
    named = [listed(values.filter(group == own).to_pylist(), 3) for own in shared[:4]]
    return "; ".join(named + ["..."] * (len(shared) > 4))


def cased(values: pa.Array) -> pa.Array:
    """A key that is equal where `folded` is, and the letters also have the same case."""
    letters = pc.replace_substring_regex(pc.utf8_normalize(as_text(values), "NFD"), r"\P{L}", "")
    key = folded(values)
    return pc.binary_join_element_wise(key, letters.cast(key.type), pa.scalar("\n", key.type))


def mapped(values: pa.Array, renames: Mapping[str, str]) -> pa.Array:
    """With the user's new names, whatever the case and spaces of the old ones."""
    if not renames:
        return values
    row = positions(values, pa.array(list(renames), pa.string()), loosely=True)
    new = take_or_null(pa.array(list(renames.values()), pa.large_string()), row)
    return pc.coalesce(new, as_text(values))


def warn_of_copies(classes: pa.Array, sizes: Array, origin: Origin) -> None:
    """Of classes that look like a near copy of another. `sizes` counts the uses of each."""
    if is_text(classes) and len(classes) <= MOST_COMPARED:
        names = classes.to_pylist()
        words = list(map(_bare, names))
        copies = [
            f"{shown(names[i])} and {shown(names[j])}"
            for i in range(len(names))
            for j in range(i)
            if words[i]
            and (words[i] == words[j] or _is_typo(words[i], words[j], (sizes[i], sizes[j])))
        ]
        if copies:
            warn(
                f"{origin.name}: these are different classes, but look alike: {'; '.join(copies[:6])}."
                " --map merges them; --exact-labels confirms them"
            )


def _bare(name: str) -> str:
    """Without case, full-width forms, markup, colour codes and the marks around it."""
    name = re.sub(
        r"</?[a-z]+>|&nbsp;|\x1b\[[\d;]*m", "", unicodedata.normalize("NFKC", name).lower()
    )
    return re.sub(r"""^[\s*_"'`]+|[\s*_"'`.,;:!]+$""", "", name)


def _is_typo(word: str, other: str, sizes: tuple[float, float]) -> bool:
    """Whether a rare word is within a letter of a common one."""
    if abs(len(word) - len(other)) > 1 or len(word) < 6 or 20 * min(sizes) > max(sizes):
        return False
    if not (word + other).isalpha() or word[0] != other[0]:
        return False
    import difflib

    blocks = difflib.SequenceMatcher(None, word, other).get_matching_blocks()
    return sum(block.size for block in blocks) >= max(len(word), len(other)) - 1
