"""Cells into numbers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._base.errors import listed
from ..._base.lazy import pa, pc
from ..._base.strings import as_text
from ..._base.types import Array
from ..._core.crowd import Crowd, Values
from ..._data.answers import Codec
from ..._data.blocks import Block, Survey
from ..._data.cells import TWO_READINGS, Comma, comma_in, has_two_readings, numbers_in
from ..._data.coding import Grouper
from ..._data.columns import is_list, is_text
from ..._data.spelling import mapped
from ..._data.traits import Likeness

LARGEST = 1e100  # squares and their sums must stay finite
_MOST_STEPS = 12  # of a scale whose steps may be meant as classes
_SAMPLE = 10_000  # distinct cells
_LEAST_PAIRS = 30
_NEAR, _MAYBE_NEAR = 0.5, 0.75  # the usual gap between a task's answers, over that between any two
_EQUAL_SHARE = 0.4  # measurements reach it only if their noise is less than one rounding step


@dataclass(frozen=True)
class NumberCodec(Codec):
    classes: pa.Array
    comma: Comma
    renames: Mapping[str, str]
    are_samples: bool = False  # whether a worker's answers to a task are, so that their mean counts
    pools = True

    def encode(self, block: Block) -> dict[str, Any]:
        (codes, values), sizes = block.fields["label"]
        values = mapped(values, self.renames)
        numbers = numbers_in(values, self.comma)
        bad = ~(np.abs(numbers) <= LARGEST)
        if self.renames:
            bad &= pc.not_equal(values, "").to_numpy(zero_copy_only=False)
        if bad.any():
            if (unsure := bad & has_two_readings(values, ",.")).any():
                raise block.error("label", unsure, f"{{}} is not a plain number: it {TWO_READINGS}")
            raise block.error(
                "label",
                bad,
                "{} is not a plain, finite number. If it means no answer, name it with --missing;"
                " if the answers are classes, use --kind label",
            )
        value = np.append(numbers, np.nan)[codes]
        if sizes is not None:
            value, listed_values = np.full(len(sizes), np.nan), value
            value[sizes > 0] = listed_values
        return {"value": value}

    def crowd(self, grouper: Grouper, rows: pa.Table) -> Crowd:
        value = rows["value"].to_numpy()
        answers, row, answer = grouper.rows(self.are_samples, ~np.isnan(value))
        value = (
            np.bincount(answer, value[row]) / np.bincount(answer)
            if self.are_samples
            else value[row]
        )
        return grouper.crowd("number", answers, Values({"value": value}), 0)


def likeness(survey: Survey) -> Likeness | None:
    """Measurements lie near each other within a task, and are seldom equal. Classes are equal, or not."""
    labels = survey.values("label")
    if survey.list_errors or survey.sure_lists or "vote" in survey.cells or len(labels.values) < 2:
        return None
    values, counts = labels.values[:_SAMPLE], labels.counts[:_SAMPLE]
    kind = values.type
    if not (
        is_text(values)
        or pa.types.is_integer(kind)
        or pa.types.is_floating(kind)
        or pa.types.is_decimal(kind)
    ):
        return None
    comma = comma_in(values)
    numbers = numbers_in(values, "decimal" if comma == "mixed" else comma)
    numeric = np.isfinite(numbers)
    if counts[numeric].sum() < 0.5 * counts.sum() or numeric.sum() < 0.7 * len(values):
        return None
    steps = np.unique(numbers[numeric])
    many = len(steps) > _MOST_STEPS or 2 * len(steps) > counts[numeric].sum() > 2
    such = listed(sorted(as_text(values.filter(numeric)[:3]).to_pylist()))
    hint = (
        f"labels such as {such} are read as classes. If they are amounts, use --kind number;"
        " if they are the steps of a scale, name them with --order"
    )
    one, other = _pairs(survey, "decimal" if comma == "mixed" else comma)
    if has_decimals := (steps % 1).any() and not _are_lists(values):
        # Measurements heap on zero, on the ends of a scale and on round guesses.
        one, other = (own[(one % 1 != 0) | (other % 1 != 0)] for own in (one, other))
    is_shown = len(one) >= _LEAST_PAIRS
    if not many or (is_shown and (one == other).mean() >= _EQUAL_SHARE):
        is_scale = len(steps) > 3 or steps[0] != 0 < len(steps) - 2 or has_decimals
        return Likeness(hint, sure=False, strong=False) if is_scale else None
    if has_decimals:
        return Likeness(hint, sure=True, strong=True)
    gap, any_gap = np.abs(one - other)[one != other], np.abs(one[:, None] - other[:100])
    nearness = (
        np.median(gap) / np.median(any_gap[any_gap > 0])
        if is_shown and len(steps) > _MOST_STEPS
        else 1
    )
    spread_out = len(steps) > _MOST_STEPS and steps[-1] - steps[0] > 10 * len(steps)
    is_odd = (spread_out and 4 * len(steps) > counts.sum()) or _are_heaped(
        numbers[numeric], counts[numeric]
    )
    if is_odd or nearness < _MAYBE_NEAR:
        return Likeness(
            f"labels such as {such} could be amounts or classes",
            nearness < _NEAR
            or (nearness < _MAYBE_NEAR and (one == other).mean() < _EQUAL_SHARE / 2),
            True,
        )
    return Likeness(hint, sure=False, strong=False)


def _pairs(survey: Survey, comma: Comma) -> tuple[Array, Array]:
    """The numbers of successive answers to one task."""
    ones, others = [np.zeros(0)], [np.zeros(0)]
    for tasks, labels in (own for own in survey.first_answers if len(own[0])):
        cells = pc.list_flatten(labels) if is_list(labels) else labels
        row = (
            pc.list_parent_indices(labels).to_numpy() if is_list(labels) else np.arange(len(labels))
        )
        task, number = tasks.dictionary_encode().indices.to_numpy()[row], numbers_in(cells, comma)
        order = np.argsort(task, kind="stable")
        task, number = (own[order][np.isfinite(number[order])] for own in (task, number))
        ones.append(number[:-1][task[:-1] == task[1:]])
        others.append(number[1:][task[:-1] == task[1:]])
    return np.concatenate(ones), np.concatenate(others)


def _are_heaped(numbers: Array, counts: Array) -> bool:
    """Whether many round numbers are favoured over the others, as when people guess an amount."""
    is_round, given = numbers % 5 == 0, numbers != 0
    if min((is_round & given).sum(), (~is_round).sum()) <= _MOST_STEPS / 2:
        return False
    return bool(np.median(counts[is_round & given]) > 4 * np.median(counts[~is_round]))


def _are_lists(values: pa.Array) -> bool:
    """Whether cells such as 1,2 join small whole numbers that also stand alone."""
    cells = as_text(values).to_pylist()
    parts = [part for cell in cells if "," in cell for part in cell.split(",")]
    return bool(parts) and set(parts) <= set(cells) and len(set(parts)) <= 2 * _MOST_STEPS
