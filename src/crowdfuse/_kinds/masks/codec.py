"""Cells into masks, and the check that those of a task are on images of one size."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._base import runs
from ..._base.errors import InputError, shown
from ..._base.groups import offsets
from ..._base.lazy import pa, pc
from ..._base.strings import as_text
from ..._base.types import Array, Offsets
from ..._core.crowd import Crowd, Values
from ..._data.answers import Answers, AnyAnswers, Codec
from ..._data.blocks import Block, Cells, Distinct, Survey, as_lists
from ..._data.coding import Grouper
from ..._data.columns import BLANK, take_or_null
from ..._data.rows import Options
from ..._structured.marks import class_codes, class_names
from .models import FIELDS, united

SHAPES = ("rle", "polygons", "segmentation", "counts", "mask")  # names of the field with the pixels
_NOT_A_MASK = "the answer is not a JSON object with height, width, and rle or polygons"
_WORK_BYTES = 40  # held at most for each byte of run lengths as text
_PACKED = re.compile(r"[0-o]*[0-O]")
_PLAIN = re.compile(r"[0-9 ]+")


def abridged(survey: Survey) -> Survey:
    """Without the pixels: `label` holds only the names of classes."""
    in_cells = "height" not in survey.cells
    own, names = survey.values("label" if in_cells else "rle"), survey.values("label")
    n_bytes = _WORK_BYTES * own.values.nbytes * own.counts.sum() // max(len(own.values), 1)
    if in_cells:
        cells, found = as_text(own.values), set()
        for cell in cells.filter(pc.match_substring(cells, '"label"')):
            with suppress(ValueError):  # `encode` names the line
                found |= {_label(mask) for mask in _objects(cell.as_py())}
        names = Distinct(pa.array(sorted(found), pa.large_string()), np.ones(len(found), int))
    kept = {"label": names} | ({} if in_cells else {"height": survey.cells["height"]})
    return replace(survey, cells=kept, items={}, first_answers=[], n_bytes=int(n_bytes))


def mask_codec(survey: Survey, options: Options) -> MaskCodec:
    names = as_text(survey.values("label").values)
    return MaskCodec(class_names(names, options), "height" not in survey.cells, options)


@dataclass(frozen=True)
class MaskCodec(Codec):
    classes: pa.Array
    in_cells: bool
    options: Options

    def encode(self, block: Block) -> dict[str, Any]:
        """For each row, a list of its masks' edges, and one of their (runs, class, height, width)."""
        edges, names, sizes, counts = [np.empty(0, np.int32)], list[str](), [], []
        for row, masks in enumerate(self._rows(block)):
            before = len(names)
            try:
                for mask in masks:
                    if len((found := _decoded(mask))[0]):
                        edges.append(found[0].astype(np.int32))
                        names.append(_label(mask))
                        sizes.append(found[1])
            except ValueError as error:
                raise block.origin.error(str(error), row) from None
            counts.append(len(names) - before)
        n_masks, n_edges = np.array(counts), np.array([len(own) for own in edges[1:]], int)
        label = class_codes(pa.array(names, pa.large_string()), self.classes, self.options)
        heads = np.column_stack([n_edges // 2, label, np.reshape(sizes, (-1, 2))]).astype(np.int32)
        return {
            "edges": as_lists(np.diff(offsets(n_edges)[offsets(n_masks)]), np.concatenate(edges)),
            "heads": as_lists(4 * n_masks, heads.ravel()),
        }

    def _rows(self, block: Block) -> Iterator[Any]:
        if self.in_cells:
            for cell in _cells(block.fields["label"]):
                yield _objects(cell)
            return
        for cells in zip(*map(_cells, block.fields.values()), strict=True):
            mask = dict(zip(block.fields, cells, strict=True))
            yield [mask] if mask["rle"] not in (None, []) else []

    def crowd(self, grouper: Grouper, rows: pa.Table) -> Crowd:
        answers, row, answer = grouper.rows(pooled=not self.in_cells)
        if not self.in_cells:
            order = np.argsort(answer, kind="stable")
            row, answer = row[order], answer[order]
        edges, heads = rows["edges"].take(row), rows["heads"].take(row)
        answer = np.repeat(answer, pc.list_value_length(heads).to_numpy() // 4)
        n_runs, *own = pc.list_flatten(heads).to_numpy().reshape(-1, 4).T
        ends = pc.list_flatten(edges).to_numpy().reshape(-1, 2).T
        fields = dict(zip(FIELDS, (*ends, *(x.repeat(n_runs) for x in own)), strict=True))
        masks = Values(fields, offsets(n_runs))
        groups = np.searchsorted(answer, np.arange(len(answers.worker) + 1))
        values = Values(fields, offsets(n_runs)[groups])
        # An answer whose masks differ in size stays as it is, for `check_sizes` to name.
        if np.diff(groups).max(initial=0) > 1 and first_misfit(values, values.start) is None:
            values = united(masks, groups)
        return grouper.crowd("mask", answers, values, len(self.classes))

    def check(self, answers: AnyAnswers) -> None:
        check_sizes(answers, answers.account.source)


def _cells(cells: Cells) -> Iterator[Any]:
    """Row by row, so that long cells are not all copied at once."""
    (codes, values), sizes = cells
    if sizes is None:
        return (None if code == BLANK else values[code].as_py() for code in codes.tolist())
    items = take_or_null(values, codes)
    return (own.as_py() for own in as_lists(sizes, items))


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError(f"{shown(text)} is not valid JSON") from None


def _objects(cell: Any) -> Iterator[dict[str, Any]]:
    """A cell holds nothing, an object or a list of them."""
    for item in cell if isinstance(cell, list) else [cell]:
        if item is None:
            continue
        value = _json(item) if isinstance(item, str) and item.lstrip()[:1] in "[{" else item
        for mask in value if isinstance(value, list) else [value]:
            if not isinstance(mask, dict) or not any(name in mask for name in SHAPES):
                raise ValueError(_NOT_A_MASK)
            yield mask


def _label(mask: dict[str, Any]) -> str:
    label = mask.get("label")
    if isinstance(label, list):
        raise ValueError("a mask has one label, not a list of them")
    return "" if label is None else str(int(label) if _is_whole(label) else label)


def _is_whole(value: Any) -> bool:
    return isinstance(value, float) and value.is_integer()


def _decoded(mask: dict[str, Any]) -> tuple[Array, tuple[int, int]]:
    """(its edges, the image's height and width)"""
    shapes = [_parsed(mask[name]) for name in SHAPES if mask.get(name) not in (None, "", [])]
    if not (shapes := [shape for shape in shapes if not isinstance(shape, list) or shape]):
        return np.empty(0, np.int64), (0, 0)
    stated = [own["size"] for own in (mask, *shapes) if isinstance(own, dict) and "size" in own]
    if mask.get("height") is not None or not stated:
        stated.append([mask.get("height"), mask.get("width")])
    pairs = (own if isinstance(own, list) and len(own) == 2 else (0, 0) for own in stated)
    size, *others = {runs.checked_size(*pair) for pair in pairs}
    if others:
        raise ValueError("the mask's own size differs from its height and width")
    found = [_runs(shape, *size) for shape in shapes]
    return runs.edges_of(found[0] if len(found) == 1 else runs.union(found, *size)), size


def _parsed(shape: Any) -> Any:
    """COCO's packed string stays text. It may start with a bracket, but cannot end with one."""
    if not isinstance(shape, str) or _PACKED.fullmatch(shape := shape.strip()):
        return shape
    if _PLAIN.fullmatch(shape):
        return np.fromstring(shape, np.int64, sep=" ")
    return _json(shape) if shape[:1] in "[{" else shape.replace(",", " ").split()


def _runs(shape: Any, height: int, width: int) -> Array:
    if isinstance(shape, dict):
        shape = _parsed(shape.get("counts"))
    if isinstance(shape, list) and shape and isinstance(shape[0], list):
        are_corners = len(shape[0]) == 2 and not isinstance(shape[0][0], list)
        return runs.from_polygons([shape] if are_corners else shape, height, width)
    if isinstance(shape, int | float) or (isinstance(shape, str) and shape == str(height * width)):
        shape = [shape]
    try:
        return runs.checked(shape, height, width)
    except ValueError as error:
        hint = (
            ". If this is a polygon, write [[x, y, x, y, ...]]" if isinstance(shape, list) else ""
        )
        raise ValueError(f"{error}{hint}") from None


def first_misfit(masks: Values, start: Offsets | None) -> int | None:
    """The first run whose image has another size than that of the run before, in its group of runs."""
    differs = (np.diff(masks["height"]) != 0) | (np.diff(masks["width"]) != 0)
    misfits = np.setdiff1d(np.flatnonzero(differs) + 1, np.asarray(start))
    return int(misfits[0]) if len(misfits) else None


def misfit(masks: Values, groups: Offsets) -> tuple[int, str] | None:
    """(the first group of masks whose images differ in size, two of the sizes)"""
    assert masks.start is not None
    if (run := first_misfit(masks, start := masks.start[groups])) is None:
        return None
    sizes = (f"{masks['height'][i]:,} by {masks['width'][i]:,}" for i in (run - 1, run))
    return int(np.searchsorted(start, run)) - 1, " and ".join(sizes) + " (height by width)"


def paired_misfit(a: Values, b: Values) -> tuple[int, str] | None:
    n = len(a.sizes)
    both = Values.joined([a, b]).take(np.arange(2 * n).reshape(2, n).T.ravel())
    return misfit(both, np.arange(n + 1) * 2)


def check_sizes(answers: AnyAnswers, source: str) -> None:
    if found := answers._total(_misfits):
        raise InputError(f"{source}: {found[0]}. Scale them to one size, or check the task's id")


def _misfits(answers: Answers) -> list[str]:
    crowd, whose = answers._crowd, "masks"
    found = misfit(crowd.values, crowd.task_start)
    if found is None and crowd.gold is not None:
        assert crowd.values.start is not None
        tasks = Values(crowd.values.fields, crowd.values.start[crowd.task_start])
        found, whose = paired_misfit(tasks, crowd.gold.values), "answers and the gold"
    if found is None:
        return []
    task = shown(answers._answered_ids[found[0]].as_py())
    return [f"the {whose} of task {task} are on images of different sizes, {found[1]}"]
