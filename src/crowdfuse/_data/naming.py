"""Lists of workers or columns as users give them: separated by commas, with `*` as a wildcard."""

from __future__ import annotations

import csv
import re
from collections.abc import Mapping, Sequence
from fnmatch import translate
from typing import Any

import numpy as np

from .._base.errors import InputError, listed, shown
from .._base.lazy import pa
from .._base.strings import as_text
from .._base.types import Mask


def as_names(value: Any, option: str) -> tuple[str, ...]:
    """From a list, or from text with commas."""
    if value is None:
        return ()
    if isinstance(value, str):
        return tuple(
            name.strip()
            for name in next(
                csv.reader([value.replace("\n", " ").replace("\r", " ")], skipinitialspace=True)
            )
        )
    if isinstance(value, Mapping | bytes):
        raise InputError(f"{option} must be a list, not {shown(value)}")
    return tuple(str(name) for name in (value if hasattr(value, "__iter__") else [value]))


def matching_names(pattern: str, names: Sequence[str]) -> list[int]:
    """The places of the names that equal `pattern`, or else that fit it with `*` as a wildcard."""
    if pattern in names or "*" not in pattern:
        return [i for i, name in enumerate(names) if name == pattern]
    wildcard = re.compile(translate(re.sub(r"([?\[])", r"[\1]", pattern)), re.IGNORECASE)
    return [i for i, name in enumerate(names) if wildcard.match(name)]


def workers_named(ids: pa.Array, patterns: Any, option: str) -> Mask:
    """Every pattern must name some worker."""
    names, chosen = as_text(ids).to_pylist(), np.zeros(len(ids), bool)
    for pattern in as_names(patterns, option):
        if not (found := matching_names(pattern, names)):
            raise InputError(f"{option}: no worker is {shown(pattern)}. They are {listed(names)}")
        chosen[found] = True
    return chosen


def groups_named(ids: pa.Array, groups: Any) -> dict[str, Mask]:
    """From a dict of lists, or from texts such as `gpt=a,b`."""
    if not isinstance(groups, Mapping):
        texts = groups if isinstance(groups, list | tuple) else [groups]
        if bad := [text for text in texts if not isinstance(text, str) or "=" not in text]:
            raise InputError(f"--group takes NAME=WORKERS, such as gpt=gpt-*, not {shown(bad[0])}")
        groups = {}
        for name, _, members in (text.partition("=") for text in texts):
            groups.setdefault(name.strip(), []).extend(as_names(members, "--group"))
    masks = {str(name): workers_named(ids, own, f"--group {name}") for name, own in groups.items()}
    if empty := [name for name, members in masks.items() if not members.any()]:
        raise InputError(f"--group {empty[0]} names no workers")
    if masks and (twice := np.sum(list(masks.values()), axis=0) > 1).any():
        raise InputError(
            f"--group: {listed(ids.filter(twice).to_pylist())} stand in several groups"
        )
    return masks
