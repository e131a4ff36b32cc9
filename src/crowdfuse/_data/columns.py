"""Users' columns as Arrow arrays, and Arrow arrays as integer codes."""

from __future__ import annotations

import os
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .._base.backend import has_text_kernels, kernels, text_kernels
from .._base.errors import InputError
from .._base.groups import numbered, taken
from .._base.lazy import pa, pc
from .._base.strings import as_text, own_offsets, text_array, text_buffers, text_bytes, text_offsets
from .._base.types import Array, Codes

BLANK = -1
_LONG_TEXT = 2**30  # bytes; a column may still be joined with another
_LONG_COLUMN = 2**12  # rows from which our own hashing beats Arrow's
_LEADING_BYTES = np.array([2**64 - 2 ** (64 - 8 * n) for n in range(9)], np.uint64)
_SPACES = bytes([*range(33), *range(128, 256)])  # the bytes that may be part of one
FORMULA = r"=|[-+@\t\r](?s:.*)[(!]"  # the start of a cell that a spreadsheet would run


class Coded(NamedTuple):
    codes: Codes  # (n_rows,) positions in `values`, or BLANK
    values: pa.Array

    def renamed(self, values: pa.Array) -> Coded:
        """With a new name for each value. Those that get the same one become one."""
        codes, distinct = dictionary(pa.chunked_array([values]))
        return Coded(recode(self.codes, codes), distinct)


def as_column(values: Any, name: str) -> pa.ChunkedArray:
    """A list, array or series as an Arrow column, with NaN as null."""
    if isinstance(values, str | bytes | dict) or not hasattr(values, "__iter__"):
        raise InputError(f"{name} must be a list or an array, not {type(values).__name__}")
    try:
        if type(values).__module__.startswith("polars"):
            values = values.to_arrow()
        if not isinstance(values, pa.Array | pa.ChunkedArray):
            if isinstance(values, np.ndarray) and values.ndim == 2:
                values = list(values)
            values = _array(values)
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{name} must hold one kind of value, such as all text, all numbers or all lists"
            f" ({error})"
        ) from None
    return with_large_offsets(
        pa.chunked_array([values]) if isinstance(values, pa.Array) else values
    )


def with_large_offsets(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text in a type that every Arrow function takes, and whose chunks can be joined past 2 GB."""
    if isinstance(column.type, pa.BaseExtensionType) or column.type == pa.binary(16):
        return pa.chunked_array([_words(column.to_pylist())], pa.large_string())
    if getattr(column.type, "unit", None) == "ns":
        try:
            column.filter(column.cast(pa.int64()).fill_null(0).to_numpy() % 1000 > 0)[
                :1
            ].to_pylist()
        except ValueError:  # Python's own times end at microseconds, and pandas is not at hand
            return as_text(column)
    if column.type == pa.float16():
        return column.cast(pa.float32())
    too_long = column.type == pa.string() and column.nbytes >= _LONG_TEXT
    return as_text(column) if too_long or column.type == pa.string_view() else column


def _words(values: list[Any]) -> list[str | None]:
    return [v.hex() if isinstance(v, bytes) else None if v is None else str(v) for v in values]


def _array(values: Any) -> pa.Array:
    kind = str(getattr(values, "dtype", "object"))
    if kind.startswith(("period", "interval")):
        values = [None if value != value else str(value) for value in values]
    elif kind == "category" and str(values.dtype.categories.dtype).startswith(
        ("period", "interval")
    ):
        values = values.astype(object)
        kind = "object"
    if kind == "object":
        values = values if hasattr(values, "dtype") else list(values)
        sample = next((v for v in values if v is not None and not isinstance(v, float)), None)
        if type(sample).__name__ in ("UUID", "Period", "Interval"):
            values = [None if value is None or value != value else str(value) for value in values]
        elif isinstance(sample, frozenset | set):
            values = [list(value) if isinstance(value, frozenset) else value for value in values]
        elif isinstance(sample, list) and (lists := _lists_of_texts(values)) is not None:
            return lists
    return pa.array(values, from_pandas=True)


def _lists_of_texts(cells: Any) -> pa.Array | None:
    """As Arrow converts them, which first walks through them all to find their type."""
    if not has_text_kernels() or not (
        found := text_kernels.lists_of_texts(
            np.asarray(cells).tolist() if hasattr(cells, "dtype") else cells
        )
    ):
        return None
    ends, start, data = found
    if not 0 < len(data) < _LONG_TEXT or len(start) >= _LONG_TEXT:
        return None
    return pa.ListArray.from_arrays(ends.astype(np.int32), text_array(start.astype(np.int32), data))


def is_list(column: pa.ChunkedArray) -> bool:
    return hasattr(column.type, "value_field")


def is_text(column: pa.ChunkedArray) -> bool:
    kind = getattr(column.type, "value_type", None) if not is_list(column) else None
    return (kind or column.type) in (pa.string(), pa.large_string(), pa.string_view())


def uncoded(column: pa.ChunkedArray) -> Coded | None:
    """Tidy ids that seldom repeat in their first rows, each row with a code of its own.

    Coding them would save nothing, as they are coded again when their block meets the others.
    """
    if column.num_chunks != 1 or len(column) < 8 * _LONG_COLUMN or not _suits_numbering(column):
        return None
    if 8 * len(_numbered(column[:_LONG_COLUMN]).values) < 7 * _LONG_COLUMN:
        return None
    if is_text(column) and may_be_untidy(column.chunk(0)):
        return None
    return Coded(_counting(1 << len(column).bit_length())[: len(column)], column.chunk(0))


@lru_cache(2)
def _counting(n: int) -> Codes:
    codes = np.arange(n, dtype=np.int32)
    codes.flags.writeable = False
    return codes


def encode(column: pa.ChunkedArray, name: str) -> Coded:
    """Code values in order of appearance. Null, NaN and empty or all-space text are BLANK."""
    if pa.types.is_nested(column.type):
        raise InputError(f"{name} must hold plain values, not {column.type}")
    if pa.types.is_null(column.type) or not len(column):
        return Coded(np.full(len(column), BLANK, np.int32), pa.array([], pa.string()))
    try:
        coded = dictionary(column)
    except pa.ArrowNotImplementedError:
        raise InputError(f"{name} must hold text or numbers, not {column.type}") from None
    if coded.values.type in (pa.binary(), pa.large_binary(), pa.binary_view()):
        try:
            as_text(coded.values)
        except pa.ArrowException:
            raise InputError(f"{name} holds bytes that are not UTF-8 text") from None
    blank = pc.is_null(coded.values, nan_is_null=True)
    if is_text(coded.values) and may_be_untidy(coded.values):
        empty = pc.or_(pc.equal(pc.binary_length(coded.values), 0), pc.utf8_is_space(coded.values))
        blank = pc.or_kleene(blank, empty)
    if pc.any(blank).as_py():
        return select(coded, np.flatnonzero(~blank.to_numpy(zero_copy_only=False)))
    return coded


def dictionary(column: pa.ChunkedArray) -> Coded:
    """Code values in order of appearance. Only null is BLANK."""
    if pa.types.is_dictionary(column.type):
        # Code the indices, which is quick, and then the few values: these may repeat or be unused.
        kind = pa.dictionary(pa.int32(), _hashable(column.type.value_type))
        column = column.cast(kind).unify_dictionaries()
        used = dictionary(pa.chunked_array([chunk.indices for chunk in column.chunks]))
        if not len(used.values):
            return Coded(used.codes, pa.array([], kind.value_type))
        distinct = dictionary(pa.chunked_array([column.chunk(0).dictionary.take(used.values)]))
        return Coded(recode(used.codes, distinct.codes), distinct.values)
    if _suits_numbering(column):
        return _numbered(column)
    chunks = column.cast(_hashable(column.type)).dictionary_encode().chunks
    indices = [
        chunk.indices.fill_null(BLANK) if chunk.null_count else chunk.indices for chunk in chunks
    ]
    return Coded(np.concatenate([part.to_numpy() for part in indices]), chunks[-1].dictionary)


def _hashable(kind: pa.DataType) -> pa.DataType:
    return pa.large_string() if kind == pa.string_view() else kind


def recode(codes: Codes, new_code: Any) -> Codes:
    """new_code[codes], with BLANK left as it is."""
    return taken(np.append(new_code, BLANK).astype(np.int32), codes)


def take_or_null(values: Any, rows: Array) -> Any:
    """values[rows] of an Arrow column, with null where the row is BLANK."""
    return values.take(pa.array(rows, mask=rows == BLANK))


def select(coded: Coded, kept: Any) -> Coded:
    """Keep the values at the positions `kept`, in that order. Rows with other values go BLANK."""
    new_code = np.full(len(coded.values), BLANK)
    new_code[kept] = np.arange(len(kept))
    return Coded(recode(coded.codes, new_code), coded.values.take(kept))


def first_rows(codes: Codes) -> Array:
    """The first row of each code, where they are numbered in order of appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def folded(values: pa.Array) -> pa.Array:
    """Text without its case, in one Unicode form, with single spaces only between words, and 1.0 as 1."""
    text = as_text(values)
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(text, "NFD")
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(text))
    return without_point_zero(pc.utf8_lower(pc.binary_join(words, pa.scalar(" ", text.type))))


def without_point_zero(text: pa.Array) -> pa.Array:
    """Whole numbers as they were before a column with gaps made floats of them."""
    if not pc.any(pc.ends_with(text, ".0")).as_py():  # a pattern is slow to compile
        return text
    return pc.replace_substring_regex(text, r"^(-?(?:0|[1-9]\d*))\.0$", r"\1")


def unguarded(values: pa.Array) -> pa.Array:
    """Text as it was before a CSV writer guarded it against spreadsheets."""
    if not is_text(values) or not may_be_untidy(values):
        return values
    if not pc.any(pc.starts_with(values, "'")).as_py():
        return values
    return pc.replace_substring_regex(values, f"^'({FORMULA})", r"\1")


def positions(values: pa.Array, within: pa.Array, loosely: bool = False) -> Codes:
    """Where each value stands in `within`, or BLANK. Values of different types meet as text.

    `loosely` lets a value without an exact match differ by case or spaces.
    """
    if values.type != within.type:
        values, within = as_text(values), as_text(within)
    if not loosely and len(within) >= _LONG_COLUMN and isinstance(values, pa.Array):
        both = pa.chunked_array([*getattr(within, "chunks", [within]), values])
        if _suits_numbering(both):
            code, distinct = _numbered(both)
            place, first = np.full(len(distinct), BLANK, np.int32), first_rows(code[: len(within)])
            place[: len(first)] = first
            return taken(place, code[len(within) :])
    found = pc.index_in(values, value_set=within)
    if loosely and found.null_count:
        found = pc.coalesce(found, pc.index_in(folded(values), value_set=folded(within)))
    return found.fill_null(BLANK).to_numpy()


def with_zeros(ids: pa.Array, known: pa.Array) -> pa.Array:
    """Text ids with the leading zeros that a spreadsheet drops, where only one known id fits."""
    if not (strange := pc.invert(pc.is_in(ids, known))).true_count:
        return ids
    padded = pc.unique(known.filter(pc.match_substring_regex(known, r"^0\d+$")))
    bare = pc.replace_substring_regex(padded, r"^0+(\d)", r"\1")
    place = positions(ids, bare)
    is_alone = place == len(bare) - 1 - positions(ids, bare[::-1])
    return pc.if_else(pc.and_(strange, pa.array(is_alone)), take_or_null(padded, place), ids)


def _suits_numbering(column: pa.ChunkedArray) -> bool:
    is_plain = column.type in (pa.string(), pa.large_string(), pa.int64(), pa.int32())
    is_long = _LONG_COLUMN <= len(column) < 2**31
    return is_plain and is_long and not column.null_count and has_text_kernels()


def _numbered(column: pa.ChunkedArray) -> Coded:
    if pa.types.is_integer(column.type):
        values, codes = numbered(column.to_numpy())
        return Coded(codes, pa.array(values))
    texts = TextCodes(column.type, len(column), column.nbytes)
    return Coded(texts.add(column.chunks), texts.values())


class TextCodes:
    """Codes in order of appearance, for texts without nulls that come a few at a time."""

    def __init__(self, kind: pa.DataType, n_rows: int, n_bytes: int) -> None:
        """The sizes are those to expect."""
        self.type, self._numbering = kind, text_kernels.Numbering(n_rows, n_bytes)

    def add(self, chunks: list[pa.Array]) -> Codes:
        codes, row = np.empty(sum(map(len, chunks)), np.int32), 0
        for chunk in filter(len, chunks):
            self._numbering.add(
                own_offsets(chunk), text_bytes(chunk), codes[row : row + len(chunk)]
            )
            row += len(chunk)
        return codes

    def values(self) -> pa.Array:
        start, data = self._numbering.values()
        is_small = self.type == pa.string() and len(data) < _LONG_TEXT
        return text_array(start.astype(np.int32) if is_small else start, data)


def one_chunk(column: pa.ChunkedArray) -> pa.Array:
    """`combine_chunks` would copy even one."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def rows_with_edge(text: pa.Array, first: bytes, last: bytes = b"") -> Codes:
    """The texts that are empty, start with a byte of `first`, or end with one of `last`."""
    wanted, rows = np.zeros(256, np.uint8), np.empty(len(text), np.int32)
    wanted[np.frombuffer(first, np.uint8)] = 1
    wanted[np.frombuffer(last, np.uint8)] |= 2
    return rows[: kernels.texts_with_edge(*text_buffers(text), wanted, rows)] if len(text) else rows


def may_be_untidy(values: pa.Array) -> bool:
    """Whether a text may be empty, have spaces around it or start with '. It spares most ids a search."""
    if not isinstance(values, pa.StringArray | pa.LargeStringArray) or not len(values):
        return True
    start = own_offsets(values)
    if text_bytes(values)[start[0] : start[-1]].view(np.int8).min(initial=127) > ord("'"):
        return bool((start[1:] == start[:-1]).any())
    return len(rows_with_edge(values, _SPACES + b"'", _SPACES)) > 0


def text_order(values: pa.Array) -> Array:
    """The order of distinct texts without nulls.

    Ids mostly differ in the eight bytes after their common start, and numbers sort ten times as fast.
    """
    text = values.cast(pa.large_string())
    ends = (end.as_py().encode() for end in pc.min_max(text).values())
    start = text_offsets(text)
    first = start[:-1] + len(os.path.commonprefix(list(ends)))  # noqa: RUF071
    data = b"".join([text.buffers()[2] or b"", bytes(8)])
    keys = np.ndarray(len(data) - 7, ">u8", data, strides=1)[first].astype(np.uint64)
    keys &= _LEADING_BYTES[np.minimum(start[1:] - first, 8)]
    order = np.argsort(keys)
    return order if np.diff(keys[order]).all() else pc.sort_indices(text).to_numpy()
