"""Cells into comparisons of two items."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._base.errors import InputError, warn
from ..._base.groups import offsets
from ..._base.lazy import pa, pc, sparse
from ..._base.memory import require_memory
from ..._base.strings import as_text
from ..._base.types import Array
from ..._core.crowd import LONGER, SHARE, SWAPPED, Crowd, Values
from ..._data.answers import AnyAnswers, Codec
from ..._data.blocks import MAX_ROWS, Block, Distinct, is_among
from ..._data.coding import Grouper, Repeats
from ..._data.columns import BLANK, dictionary, folded, is_text, positions, recode
from ..._data.inputs import without_pair
from ..._data.rows import COUNT, IDENTITY, PROMPT, SOURCE
from ..._data.spelling import mapped
from .default import task_items
from .verdicts import leads
from .voices import merged

# Optional fields: how strong the preference is, and whether the answers of one worker to a task are samples.
STRENGTH, IS_SAMPLE = "strength", "is sample"
_VOTE = ("left", "right", "left_won", "tie")
_REVISED = 0.05  # the most votes that change between two exports, as a share of those in both
_FLOATS = 20  # that a ranking holds for each comparison


@dataclass(frozen=True)
class PairCodec(Codec):
    classes: pa.Array  # the items, as they first appear on the left and then on the right
    trim: bool
    renames: Mapping[str, str]  # of the winners
    merged: bool = False  # whether some item has several spellings
    has_identities: bool = True  # whether rows of two files with the same id are one vote
    signed: bool = False  # whether numbers are strengths, from the left's side to the right's
    has_strengths: bool = False
    by_prompt: bool = False  # whether a task is a prompt with its pair
    named: bool = False  # whether the workers are
    plain_ids: bool | None = (
        False  # whether each prompt has one pair, and so names it; None if unknown
    )
    pools_samples: bool = False
    pools = True

    def encode(self, block: Block) -> dict[str, Any]:
        left, right = (self._items(*block.fields[name].items) for name in ("left", "right"))
        codes, words = block.fields["label"].items
        words = mapped(words, self.renames)
        winner, lead = (
            self._items(codes, words),
            np.append(leads(words, self.signed), np.nan)[codes],
        )
        if (blank := np.minimum(left, right) == BLANK).any():
            raise block.origin.error("an item is blank", blank.argmax())
        is_said = np.append(~is_among(words, [""]), False)[codes]
        by_side = ((winner != left) & (winner != right)) | (self.signed & ~np.isnan(lead))
        if not self.signed and (sided := by_side & (np.abs(lead) > 0)).any():
            is_item = positions(words, as_text(self.classes), loosely=True) != BLANK
            if (bad := sided & is_item[codes]).any():
                cause = "the label could name a side or an item. Write left or right for a side"
                raise block.origin.error(cause, bad.argmax())
        if (bad := by_side & is_said & np.isnan(lead)).any():
            cause = "the label is neither the left nor the right item, a side or a tie. --map renames it"
            raise block.origin.error(cause, bad.argmax())
        lead = np.where(by_side, lead, np.where(winner == left, 1, -1))
        columns = {
            "left": left,
            "right": right,
            "left_won": lead > 0,
            "tie": lead == 0,
            "said": is_said,
        }
        return columns | ({STRENGTH: np.abs(lead)} if self.has_strengths else {})

    def task_ids(self, ids: pa.Array) -> pa.Array:
        return without_pair(ids) if self.plain_ids else ids

    def _items(self, codes: Array, values: pa.Array) -> Array:
        values = bare(values) if self.trim else values
        return recode(codes, positions(values, self.classes, loosely=self.merged))

    def crowd(self, grouper: Grouper, rows: pa.Table) -> Crowd:
        crowd = self._counted(grouper, rows)
        if self.pools_samples:
            n, crowd = crowd.n_answers, merged(crowd, np.arange(grouper.n_workers, dtype=np.int32))
            grouper.left_out["pooled with the same worker's"] = n - crowd.n_answers
        return crowd

    def _counted(self, grouper: Grouper, rows: pa.Table) -> Crowd:
        start, worker, row = grouper.every_row(rows["said"].to_numpy())
        names = [
            name
            for name in (*_VOTE, PROMPT, STRENGTH, SHARE, LONGER, SWAPPED)
            if name in rows.column_names
        ]
        values = Values({name: rows[name].to_numpy()[row] for name in names})
        if self.by_prompt and self.named and COUNT not in rows.column_names:
            values = values.with_fields(**{IS_SAMPLE: np.ones(len(row), bool)})
        kind = "preferences" if self.by_prompt else "pairs"
        crowd = Crowd(kind, grouper.n_workers, start, worker, values, len(self.classes))
        times = np.ones(len(row), np.int64)
        if COUNT in rows.column_names:
            times = np.nan_to_num(rows[COUNT].to_numpy()[row], nan=1).astype(np.int64)
        if self.has_identities and IDENTITY in rows.column_names:
            keys = (rows[name].to_numpy()[row] for name in (IDENTITY, SOURCE))
            earlier, grouper.repeats = _in_later_files(crowd, times, *keys)
            times[earlier] = 0
            grouper.left_out["also in a later file"] = len(earlier)
        if (times == 1).all():
            return crowd
        if (total := int(times.sum())) > MAX_ROWS:
            raise InputError(f"the counts add up to over {MAX_ROWS:,}, which is the limit")
        require_memory(
            total * _FLOATS, f"a table of {total:,} comparisons", "scale the counts down"
        )
        answer = np.repeat(np.arange(len(row)), times)
        grouper.row = row[answer]
        return replace(
            crowd,
            task_start=offsets(times)[start],
            worker=worker[answer],
            values=values.take(answer),
        )

    def reconsidered(self, repeats: Repeats, total: Callable[..., Any], notes: list[str]) -> Codec:
        """Ids under which the files often hold different votes only number each file's rows."""
        if repeats.n_differing > _REVISED * repeats.n_pairs:
            return replace(self, has_identities=False)
        if self.plain_ids is None:
            prompts = np.concatenate(total(_prompts))
            if len(np.unique(prompts[~np.isnan(prompts)])) == len(prompts):
                return replace(self, plain_ids=True)
        return self

    def check(self, answers: AnyAnswers) -> None:
        if self.by_prompt:
            return
        from scipy.sparse.csgraph import connected_components

        if (
            n := connected_components(answers._crowd.total(_comparison_graph), directed=False)[0]
        ) > 1:
            warn(
                f"{answers.account.source}: the items form {n:,} groups that were never compared"
                " with each other, so scores can be compared only within a group"
            )


def _prompts(crowd: Crowd) -> list[Array]:
    return [crowd.values[PROMPT][crowd.task_start[:-1]]]


def bare(values: Any) -> Any:
    return pc.utf8_trim_whitespace(values) if is_text(values) else values


def pair_names(left: pa.ChunkedArray, right: pa.ChunkedArray, trim: bool) -> pa.ChunkedArray:
    """A name for each pair, whichever item stood on the left."""
    ends = [as_text(side).fill_null("") for side in (left, right)]
    if trim:
        ends = [bare(side) for side in ends]
    versus = pa.scalar(" vs ", pa.large_string())
    return pc.binary_join_element_wise(
        pc.min_element_wise(*ends), pc.max_element_wise(*ends), versus
    )


def one_spelling(items: Distinct) -> pa.Array:
    """The commonest of each item's spellings."""
    group = dictionary(pa.chunked_array([folded(items.values)])).codes
    order = np.lexsort((np.argsort(pc.sort_indices(items.values).to_numpy()), -items.counts, group))
    return bare(items.values.take(order[np.unique(group[order], return_index=True)[1]]))


def _in_later_files(
    crowd: Crowd, times: Array, identity: Array, source: Array
) -> tuple[Array, Repeats]:
    """The answers that a later file gives again, and how many of them it gives otherwise."""
    order = np.lexsort((identity, crowd.task))
    new = np.append(True, (np.diff(identity[order]) != 0) | (np.diff(crowd.task) != 0))
    run = np.cumsum(new) - 1
    last = order[np.append(np.flatnonzero(new)[1:], len(order)) - 1][run]
    again = (order != last) & (source[order] != source[last])
    earlier, later = order[again], last[again]
    differs = [own[earlier] != own[later] for own in (times, *(crowd.values[x] for x in _VOTE))]
    return earlier, Repeats(len(earlier), int(np.any(differs, axis=0).sum()))


def _comparison_graph(crowd: Crowd) -> Any:
    shape = crowd.n_classes, crowd.n_classes
    return sparse.csr_array((np.ones(crowd.n_tasks), task_items(crowd)), shape)
