"""Orders that are written in one cell, and how to tell them from sets of labels."""

from __future__ import annotations

import json
from collections import defaultdict
from itertools import combinations
from typing import Any

from ..._base.errors import shown
from ..._base.lazy import pa
from ..._data.blocks import Survey
from ..._data.cells import as_list, split_trimmed
from ..._data.columns import is_text
from ..._data.traits import Likeness

Order = list[list[str]]  # groups of tied items, the first first
_ARROWS = ("->", "→", ">")
_SAMPLE = 1000
_SURE, _LIKELY = 0.9, 0.6  # shares of the answers that list just the items of their task's others


def orders_in(cells: list[str], separator: str) -> list[Order]:
    """Commas and semicolons also occur inside items, so they split only where nothing else does."""
    marks: tuple[str, ...] = (separator, *_ARROWS)
    if not any(mark in cell for mark in marks for cell in cells):
        marks = (";", "\n", ",")
    orders, typed = [], []
    for cell in cells:
        if (order := _listed(cell)) is None:
            mark = next((mark for mark in marks if mark in cell), marks[0])
            order = [
                split_trimmed(p, "=") if mark in _ARROWS else [p] for p in split_trimmed(cell, mark)
            ]
            typed.append(order)
        orders.append(order)
    known = {item for order in orders for group in order for item in group}
    for order in typed:
        order[:] = [tied(group[0], known) if len(group) == 1 else group for group in order]
    return orders


def tied(item: str, known: set[str]) -> list[str]:
    """`a=b` is a tie if those are items elsewhere. So is a list within a list."""
    if "=" in item and known.issuperset(parts := split_trimmed(item, "=")):
        return parts
    return _group(item)


def _group(item: str) -> list[str]:
    items = as_list(item) if item.startswith("[") else None
    return list(filter(None, map(str.strip, [item] if items is None else items)))


def _listed(cell: str) -> Order | None:
    """A list, or a JSON object of each item's rank."""
    if not cell.lstrip().startswith("{"):
        items = as_list(cell, nested=True)
        return None if items is None else list(map(_group, items))
    try:
        ranks: dict[str, Any] = json.loads(cell)
        groups = defaultdict[float, list[str]](list)
        for item, rank in ranks.items():
            if rank is not None and item.strip():
                groups[float(rank)].append(item.strip())
    except (ValueError, TypeError, RecursionError, OverflowError):
        return None
    return [groups[rank] for rank in sorted(groups)]


def likeness(survey: Survey, separator: str) -> Likeness | None:
    """Workers who tick labels differ in which they list. Those who rank differ only in the order."""
    labels = survey.values("label").values
    if "vote" in survey.cells or not (survey.list_errors or _may_list(labels, separator)):
        return None
    rows = [
        (str(task), _as_cell(label))
        for tasks, labels in survey.first_answers
        for task, label in zip(tasks.to_pylist(), labels.to_pylist(), strict=True)
        if label
    ]
    distinct = list(dict.fromkeys(cell for _, cell in rows))
    parsed = dict(zip(distinct, orders_in(distinct, separator), strict=True))
    by_task = defaultdict[str, list[tuple[str, ...]]](list)
    for task, cell in rows:
        by_task[task].append(tuple(item for group in parsed[cell] for item in group))
    n_shared = n_same = n_reordered = n_single = 0
    for orders in by_task.values():
        by_set = defaultdict[frozenset[str], list[tuple[str, ...]]](list)
        for order in orders:
            by_set[frozenset(order)].append(order)
        n_single += sum(len(order) < 2 for order in orders)
        n_reordered += any(len(set(own)) > 1 for own in by_set.values())
        if len(orders) > 1:
            n_shared += len(orders) - 1
            n_same += max(len(own) * (len(items) > 1) for items, own in by_set.items()) - 1
    lists = {order for orders in by_task.values() for order in orders}
    longest = max(map(len, lists), default=0)
    if longest < 2:
        return None
    arrows = 2 * sum(">" in cell or "→" in cell for cell in distinct) > len(distinct)
    sets = set(map(frozenset, lists))
    if not n_reordered and len(sets) == len(lists) and not (arrows and _are_reversed(lists)):
        return None
    example = max(distinct, key=lambda cell: len(parsed[cell]))
    hint = f"answers such as {shown(example)} may be orders, which --kind ranking reads"
    if arrows and longest == 2:  # A>B, A=B and B>A are three classes
        return Likeness(hint, sure=False, strong=False)
    same = n_same / n_shared if n_shared else float(len(sets) == 1)
    several = 10 * n_single <= len(rows)
    if not (arrows or several or same >= _LIKELY):
        return None
    sure = several and n_reordered > 0 and same >= _SURE
    return Likeness(hint, sure, strong=arrows or (several and n_reordered > 0 and same >= _LIKELY))


def _may_list(labels: pa.Array, separator: str) -> bool:
    if not is_text(labels):
        return False
    sample = "".join(labels[:_SAMPLE].to_pylist())
    return any(mark in sample for mark in (separator, *_ARROWS, *";,["))


def _as_cell(label: Any) -> str:
    if isinstance(label, list):
        label = label[0] if len(label) == 1 else json.dumps(label, ensure_ascii=False, default=str)
    return str(label)


def _are_reversed(lists: set[tuple[str, ...]]) -> bool:
    """Whether two items stand both ways round, as they never do in paths such as `animal > cat`."""
    pairs = {pair for order in lists for pair in combinations(order[:10], 2)}
    return any(a != b and (b, a) in pairs for a, b in pairs)
