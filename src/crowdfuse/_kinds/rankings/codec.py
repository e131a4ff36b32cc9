"""Rows of item and rank, or cells that hold a whole order, into orders."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._base.errors import InputError, warn
from ..._base.groups import offsets, owners, take_groups
from ..._base.lazy import pa, pc
from ..._base.strings import as_text
from ..._base.types import Array, Codes, Offsets
from ..._core.crowd import Crowd
from ..._data.account import Origin
from ..._data.answers import AnyAnswers, Codec
from ..._data.blocks import MOST_DISTINCT, Block, Survey, as_lists, is_among
from ..._data.cells import Comma, comma_in, numbers_in
from ..._data.coding import Grouper
from ..._data.columns import BLANK, dictionary, folded, positions
from ..._data.rows import Options
from ..._data.spelling import alike_spellings, mapped
from .cells import orders_in, tied
from .orders import MOST_ITEMS, as_orders, task_items


def ranking_codec(survey: Survey, origin: Origin, options: Options) -> Codec:
    if "item" in survey.items or "rank" in survey.items:
        raise origin.error("the item or rank column holds lists, where a row is one item")
    in_rows = "item" in survey.cells
    cells = as_text(survey.values("item" if in_rows else "label").values)
    if len(cells) > MOST_DISTINCT:
        raise origin.error(
            f"has over {MOST_DISTINCT:,} distinct items or orders, which is the limit"
        )
    if in_rows:
        names, start, place = cells, np.arange(len(cells) + 1), np.zeros(len(cells))
    else:
        texts = cells.to_pylist()
        if survey.list_errors and "label" not in survey.cells:
            known = set(texts)
            orders = [[tied(text, known)] for text in texts]
        else:
            orders = orders_in(texts, options.label_sep)
        flat = [item for order in orders for group in order for item in group]
        names = pa.array(flat, pa.large_string())
        start = offsets(np.array([sum(map(len, order)) for order in orders], np.int64))
        place = np.array([k for order in orders for k, group in enumerate(order) for _ in group])
    names = pc.utf8_trim_whitespace(as_text(mapped(names, options.map)))
    unusable = is_among(names, ("", *options.missing))
    classes = names.filter(~unusable).unique().sort()
    if options.tidy and not options.exact_labels and (alike := alike_spellings(classes)):
        warn(
            f"{origin.name}: these items differ only by case, spaces or spelling, and count as one:"
            f" {alike}. --exact-labels keeps them apart"
        )
        group = dictionary(pa.chunked_array([folded(classes)])).codes
        classes = classes.take(np.sort(np.unique(group, return_index=True)[1]))
    code = np.where(unusable, BLANK, positions(names, classes, loosely=True)).astype(np.int32)
    commas = comma_in(survey.values("rank").values) if in_rows else None
    start = np.append(start, start[-1])
    return _RankingCodec(classes, cells, start, code, place, in_rows, commas, options)


@dataclass(frozen=True)
class _RankingCodec(Codec):
    classes: pa.Array
    cells: pa.Array  # the distinct ones of all blocks
    start: Offsets  # of each cell's items, and then of a blank cell's
    code: Codes  # by item
    place: Array  # in its cell; tied items share one
    in_rows: bool
    comma: Comma
    options: Options

    def encode(self, block: Block) -> dict[str, Any]:
        """A list of items for each row, and one of their ranks."""
        (codes, values), sizes = block.fields["item" if self.in_rows else "label"]
        cell = np.append(positions(as_text(values), self.cells), len(self.cells))[codes]
        start, item = take_groups(self.start, cell)
        label, owner = self.code[item], owners(start)
        row = owner if sizes is None else owners(offsets(sizes))[owner]
        if self.in_rows:
            rank = self._ranks(block, codes)[row]
        else:
            rank = owner * float(self.place.max(initial=0) + 1) + self.place[item]
        kept = (label != BLANK) & ~np.isnan(rank)
        label, rank, row = label[kept], rank[kept], row[kept]
        if not self.in_rows:
            key = np.sort(row.astype(np.int64) * len(self.classes) + label)
            if len(twice := key[1:][key[1:] == key[:-1]]):
                line, name = divmod(int(twice[0]), len(self.classes))
                raise block.origin.error(
                    f"the order lists {self.classes[name].as_py()!r} twice", line
                )
        sizes = np.bincount(row, minlength=len(block.task.codes))
        return {"label": as_lists(sizes, label), "rank": as_lists(sizes, rank)}

    def _ranks(self, block: Block, item: Codes) -> Array:
        """By row. NaN for an item that was not ranked."""
        codes, values = block.fields["rank"].items
        numbers = numbers_in(values, self.comma)
        missing = is_among(values, ("", *self.options.missing))
        if (bad := ~np.isfinite(numbers) & ~missing).any():
            cause = (
                "the rank is {}, not a number. If it means that there is none, give it as --missing"
            )
            raise block.error("rank", bad, cause)
        rank = np.append(np.where(missing, np.nan, numbers), np.nan)[codes]
        if (bad := (item == BLANK) & ~np.isnan(rank)).any():
            raise block.origin.error("the item is blank", bad.argmax())
        return rank

    def crowd(self, grouper: Grouper, rows: pa.Table) -> Crowd:
        sizes = pc.list_value_length(rows["label"]).to_numpy()
        answer: Array
        answers, row, answer = grouper.rows(self.in_rows, sizes > 0)
        answer = np.repeat(answer, sizes[row]).astype(np.int64)[::-1]
        label, rank = (
            pc.list_flatten(rows[x].take(row)).to_numpy()[::-1] for x in ("label", "rank")
        )
        last = np.unique(answer * len(self.classes) + label, return_index=True)[1]
        grouper.left_out.update(repeated=len(label) - len(last))
        values = as_orders(answer[last], label[last], rank[last], len(answers.worker))
        crowd = grouper.crowd("ranking", answers, values, len(self.classes))
        if (most := np.diff(task_items(crowd).start).max(initial=0)) > MOST_ITEMS:
            raise InputError(
                f"a task has {most:,} items to rank, and the limit is {MOST_ITEMS}. Check --task-col, or"
                " give choices between two items to `crowdfuse rank`"
            )
        return crowd

    def check(self, answers: AnyAnswers) -> None:
        if answers._crowd.total(_n_orders):
            return
        if self.in_rows:
            warn(f"{answers.account.source}: no answer has two items. Check --task-col")
        else:
            raise InputError(
                f"{answers.account.source}: no answer has two items, so there is no order. Write one as"
                " b>a>c, name the mark between items with --label-sep, or give the columns item and rank"
            )


def _n_orders(crowd: Crowd) -> int:
    return int((crowd.values.sizes > 1).sum())
