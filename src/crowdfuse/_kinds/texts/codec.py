"""Cells into texts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._base.groups import offsets, owners
from ..._base.lazy import pa, pc
from ..._base.strings import as_text
from ..._core.crowd import Crowd, Values
from ..._data.answers import Codec
from ..._data.blocks import Block, as_lists, take_lists
from ..._data.coding import Grouper, Repeats
from ..._data.columns import take_or_null
from ..._data.spelling import mapped
from .blanks import are_gaps, blank_signs, count_blanks
from .tokens import LONGEST, text_values

_TOO_LONG = f"has over {LONGEST:,} characters, the limit for one text; cut the task into parts"


@dataclass(frozen=True)
class TextCodec(Codec):
    classes: pa.Array
    renames: Mapping[str, str]
    blanks_vote: bool = True

    def encode(self, block: Block) -> dict[str, Any]:
        (codes, values), sizes = block.fields["label"]
        values = pc.utf8_trim_whitespace(as_text(mapped(values, self.renames)))
        values = values.cast(pa.large_string())
        texts = take_or_null(values, codes).fill_null("")
        if sizes is not None:  # the lines of one answer
            filled = pc.binary_length(texts).to_numpy() > 0
            sizes = np.bincount(owners(offsets(sizes))[filled], minlength=len(sizes))
            lines = as_lists(sizes, texts.filter(filled))
            texts = pc.binary_join(lines, pa.scalar("\n", texts.type))
        if (long := pc.utf8_length(texts).to_numpy() > LONGEST).any():
            raise block.origin.error(f"the answer {_TOO_LONG}", long.argmax())
        own = text_values(texts)
        return {"byte": as_lists(own.sizes, own["byte"])}

    def crowd(self, grouper: Grouper, rows: pa.Table) -> Crowd:
        filled = pc.list_value_length(rows["byte"]).to_numpy() > 0
        start, worker, row = grouper.latest_rows(None if self.blanks_vote else filled)
        if grouper.left_out["repeated"] and not filled[row].all():
            _, every, answer = grouper.pooled_rows()  # a blank does not replace its worker's text
            row = row.copy()
            row[answer[filled[every]]] = every[filled[every]]
        byte_start, data = take_lists(rows["byte"], row)
        values = Values({"byte": data}, byte_start)
        return Crowd("text", grouper.n_workers, start, worker, values)

    def reconsidered(self, repeats: Repeats, total: Callable[..., Any], notes: list[str]) -> Codec:
        if not (n_blank := total(count_blanks)):
            return self
        if are_gaps(total(blank_signs)):
            return replace(self, blanks_vote=False)
        notes.append(f"a blank answer is a vote that there is nothing to type ({n_blank:,} in all)")
        return self
