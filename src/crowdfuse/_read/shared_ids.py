"""The task ids of blocks in memory, coded in one table while later blocks are still being read."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._base.backend import has_text_kernels
from .._base.lazy import pa
from .._base.types import Codes
from .._data.blocks import Block
from .._data.columns import Coded, TextCodes, may_be_untidy

_EXPECTED = 16  # blocks, for the table's first size


def with_shared_ids(parts: Iterable[Any]) -> list[Any]:
    """If there are several blocks and all their ids are tidy text, each block's become a dictionary array
    over the distinct ids of all, in order of appearance. So an id is held once, and not in every block."""
    held: list[Any] = []
    codes: list[Codes] = []  # of the first blocks' ids, which those have let go of
    table, shares = None, has_text_kernels()
    for part in parts:
        held.append(part)
        for i in range(len(codes), len(held)) if shares and len(held) > 1 else ():
            ids = held[i].task.values if isinstance(held[i], Block) else None
            if ids is None or may_be_untidy(ids) or (table and ids.type != table.type):
                shares = False
                break
            table = table or TextCodes(ids.type, _EXPECTED * len(ids), _EXPECTED * ids.nbytes)
            codes.append(table.add([ids]))
            held[i] = _with_ids(held[i], None)
    if table is None:
        return held
    every = table.values()
    for i, own in enumerate(codes):
        ids = pa.DictionaryArray.from_arrays(own, every, safe=False)
        held[i] = _with_ids(held[i], ids if shares else ids.dictionary_decode())
    return held


def are_shared(ids: pa.Array | pa.ChunkedArray) -> bool:
    return pa.types.is_dictionary(ids.type)


def _with_ids(block: Block, ids: pa.Array | None) -> Block:
    return block._replace(task=Coded(block.task.codes, ids))
