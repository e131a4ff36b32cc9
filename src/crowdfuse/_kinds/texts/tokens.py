"""Texts as sequences of words or characters, and the edits between them."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ..._base.groups import offsets, owners, take_groups
from ..._base.lazy import cached_property, pa, pc
from ..._base.types import Array, Floats
from ..._core.crowd import Values

LONGEST = 5000  # characters of one answer, as aligning takes time in its square
_SHORT_WORDS, _SHORT_CHARACTERS = 4, 32  # of a field, such as a code or a name
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_AROUND_WORDS = " \t\r\n.,;:!?'\"()-"
# Spaces and punctuation, but for apostrophes within words and marks that change a number's meaning.
_IGNORED = (
    r"(?:\s|\p{Cf}|(?![%&@#])(?!(?<=\d)[.,:/-]\d)(?!(?<!\w)[.-]\d)(?!(?<=\w)['\u2019]\w)\p{P})"
)


def text_values(texts: pa.Array) -> Values:
    """Each text's UTF-8 bytes. The texts have no nulls."""
    _, start, data = texts.cast(pa.large_string()).buffers()
    if not len(texts):
        return Values({"byte": np.zeros(0, np.uint8)}, np.zeros(1, np.int64))
    start = np.frombuffer(start, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    data = np.frombuffer(data or b"", np.uint8)[start[0] : start[-1]]
    return Values({"byte": data}, start - start[0])


def texts_of(values: Values) -> pa.Array:
    assert values.start is not None
    return _cut(values["byte"], values.start)


def _cut(data: Array, start: Array) -> pa.Array:
    buffers = (pa.py_buffer(np.ascontiguousarray(array)) for array in (start, data))
    return pa.LargeStringArray.from_buffers(len(start) - 1, *buffers)


@cache
def _patterns(by_character: bool) -> tuple[Any, Any, Any]:
    import regex

    body = r"\X" if by_character else rf"(?=[{_UNSPACED}])\X|[^\s{_UNSPACED}]+"
    piece = rf"{_IGNORED}*+(?:{body})(?:(?!\s){_IGNORED})*+(?:{_IGNORED}+$)?"
    return regex.compile(piece), regex.compile(_IGNORED), regex.compile(rf"[\s{_UNSPACED}]")


def pieces(text: str, by_character: bool = False) -> list[tuple[str, str]]:
    """Each token (as it was typed, with the space before it; as it is compared)."""
    piece, ignored, _ = _patterns(by_character)
    found, at = [], 0
    while match := piece.match(text, at):
        start, at = match.span()
        if by_character:  # what is ignored depends on the neighbours
            kept = "".join(text[k] for k in range(start, at) if not ignored.match(text, k))
        else:
            kept = ignored.sub("", match[0])
        found.append(
            (match[0], unicodedata.normalize("NFC", kept.casefold()).replace("\u2019", "'"))
        )
    return found


def joins_unspaced(piece: str) -> bool:
    """Whether a word can follow another as it is."""
    return bool(_patterns(False)[2].search(piece))


def _split(chunks: pa.Array, by_character: bool) -> tuple[Array, pa.Array, pa.Array]:
    """The chunks' `pieces`: (how many each has, as typed, as compared)"""
    word = pc.ascii_trim(chunks, _AROUND_WORDS)  # most are one plain word, and need no pattern
    plain = pc.or_(pc.ascii_is_alpha(word), pc.ascii_is_alnum(pc.ascii_ltrim(chunks, " ")))
    hard = ~plain.to_numpy(zero_copy_only=False) | by_character
    distinct: dict[tuple[str, str], tuple[str, str]] = {}  # unspaced text has many equal pieces
    parts = [
        [distinct.setdefault(piece, piece) for piece in pieces(chunk, by_character)]
        for chunk in chunks.filter(hard).to_pylist()
    ]
    sizes = np.ones(len(chunks), np.int64)
    sizes[hard] = [len(part) for part in parts]
    chunk = owners(offsets(sizes))
    typed, folded = (
        pc.replace_with_mask(
            pc.if_else(hard, "", easy).take(chunk),  # or a long chunk is copied for each piece
            pa.array(hard[chunk]),
            pa.array([piece[side] for part in parts for piece in part], easy.type),
        )
        for side, easy in enumerate((chunks, pc.ascii_lower(word)))
    )
    return sizes, typed, folded


class Tokens:
    """Answer e has the tokens start[e]:start[e + 1]. Tokens that compare equal share a `code`."""

    def __init__(self, values: Values, by_character: bool = False) -> None:
        assert values.start is not None
        data = values["byte"]
        # Cut before each run of spaces, and look closely only at the distinct chunks.
        blank, cut = data <= ord(" "), np.zeros(len(data) + 1, bool)
        cut[1:-1] = blank[1:] > blank[:-1]
        cut[values.start] = True
        edges = np.flatnonzero(cut)

        def split() -> tuple[Array, Array, pa.Array, pa.Array]:
            chunks = _cut(data, edges).dictionary_encode()
            return chunks.indices.to_numpy(), *_split(chunks.dictionary, by_character)

        chunk, sizes, typed, folded = split()
        if not sizes.all():  # punctuation that stands alone joins a neighbour
            first_chunk = np.searchsorted(edges, values.start)
            has_tokens = sizes[chunk] > 0
            before = offsets(has_tokens)
            follows = before[:-1] > np.repeat(before[first_chunk[:-1]], np.diff(first_chunk))
            keep = np.append(has_tokens & follows, True)
            keep[first_chunk] = True
            edges = edges[keep]
            chunk, sizes, typed, folded = split()
        chunk_start, self.spelling = take_groups(offsets(sizes), chunk)
        self.start = chunk_start[np.searchsorted(edges, values.start)]
        self.spellings = typed  # by `spelling`
        coded = folded.dictionary_encode()
        self.words = coded.dictionary  # by `code`
        self.code = coded.indices.to_numpy()[self.spelling]
        self.sizes = np.diff(self.start)
        # Up to this size, case and punctuation count.
        self.short = _SHORT_CHARACTERS if by_character else _SHORT_WORDS

    @cached_property
    def sequences(self) -> Array:
        """Each answer in the form that RapidFuzz compares fastest: a character per token."""
        return self._sequences(self.code, slice(None))

    def _sequences(self, code: Array, wanted: Array | slice) -> Array:
        whole: Sequence[Any]
        if len(self.spellings) <= 0x110000:
            whole = code.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
        else:
            whole = code.tolist()
        edges = zip(self.start[:-1][wanted].tolist(), self.start[1:][wanted].tolist(), strict=True)
        found = np.empty(len(self.sizes), object)
        found[wanted] = np.fromiter((whole[a:b] for a, b in edges), object)
        return found

    def edits(self, i: Array, j: Array) -> Floats:
        """The fewest tokens to add, drop or replace between answers i and j."""
        return _edits(self.sequences[i], self.sequences[j])

    @cached_property
    def form(self) -> Array:
        """(n_spellings,) codes that tell case and punctuation apart, but not the space before."""
        return pc.utf8_trim_whitespace(self.spellings).dictionary_encode().indices.to_numpy()

    def distance(self, i: Array, j: Array) -> Floats:
        """Edits over the longer length. In short fields, another case or punctuation is half an edit."""
        edits, longer = self.edits(i, j), np.maximum(self.sizes[i], self.sizes[j])
        if (short := longer <= self.short).any():
            typed = self._sequences(self.form[self.spelling], self.sizes <= self.short)
            edits[short] = (edits[short] + _edits(typed[i[short]], typed[j[short]])) / 2
        return edits / np.maximum(longer, 1)


def text_distance(a: Values, i: Array, b: Values, j: Array, by_character: bool = False) -> Floats:
    if a is b:
        return Tokens(a, by_character).distance(i, j)
    rows, j = np.unique(j, return_inverse=True)
    both = Tokens(Values.joined([a.take(i), b.take(rows)]), by_character)
    return both.distance(np.arange(len(i)), len(i) + j)


def _edits(a: Array, b: Array) -> Floats:
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cpdist

    if not len(a):
        return np.zeros(0)
    return cpdist(a.tolist(), b.tolist(), scorer=Levenshtein.distance).astype(float)
