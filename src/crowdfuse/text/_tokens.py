"""Texts as words, and words as codes."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import InputError
from .._base.groups import offsets
from .._base.lazy import pa, pc, sparse
from .._base.types import Array, Codes, Offsets
from .._core.engine import SERIAL, Engine

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:'[a-z0-9]+)*")  # what `_pattern` finds in ASCII, but sooner

_IN_WORDS = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte == ord("'") else ord(" ")
    for byte in range(256)
).lower()

# Function words, which would otherwise head every topic.
_FUNCTION_WORDS = """a about after all also am an and any are as at be because been before being but by
can could did do does for from had has have he her him his how i i'm if in into is it it's its just me
my of on one or our out she so some than that the their them then there these they this those to too up
us very was we were what when where which while who will with would you your"""
ENGLISH_STOP_WORDS = frozenset(_FUNCTION_WORDS.split())


@cache
def _pattern() -> Any:
    import regex

    letter = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
    word = rf"{letter}(?:{letter}|\p{{M}}|'(?={letter}))*"
    unspaced = rf"[[{_UNSPACED}]&&[\p{{L}}\p{{M}}\p{{N}}]]+"
    return regex.compile(rf"({word}|\p{{Extended_Pictographic}})|({unspaced})", regex.V1)


def tokenize(text: str) -> list[str]:
    """The words and emoji of a text, normalised (NFKC) and case-folded.

    Scripts that are written without spaces, such as Chinese, Japanese and Thai, give overlapping
    pairs of characters.
    """
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    folded = (
        unicodedata.normalize("NFKC", text)
        .casefold()
        .replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    )
    tokens = []
    for word, run in _pattern().findall(folded):
        if word:
            tokens.append(word)
        else:
            tokens += [run[i : i + 2] for i in range(max(len(run) - 1, 1))]
    return tokens


def _only_words(texts: pa.Array) -> pa.Array:
    """`tokenize` for all ASCII at once: lower case, with a space for each byte that is in no word."""
    _, ends, buffer = texts.buffers()
    start = np.frombuffer(ends, np.int64, len(texts) + 1)
    data = np.frombuffer(
        (buffer or pa.py_buffer(b"")).to_pybytes().translate(_IN_WORDS), np.uint8
    ).copy()
    marks = np.flatnonzero(data == ord("'"))
    sides = data.take([marks - 1, marks + 1], mode="clip")
    at_edge = np.isin(marks, start) | np.isin(marks + 1, start)
    data[marks[at_edge | (sides <= ord("'")).any(axis=0)]] = ord(" ")
    return pa.Array.from_buffers(texts.type, len(texts), [None, ends, pa.py_buffer(data)])


class Corpus(NamedTuple):
    """Text t is word[start[t]:start[t + 1]], as positions in a sorted vocabulary."""

    vocabulary: list[str]
    start: Offsets
    word: Codes

    @classmethod
    def of(cls, texts: Iterable[str | None], engine: Engine = SERIAL) -> Corpus:
        if isinstance(texts, str):
            raise InputError("give a list of texts, not one text")
        texts = texts.to_pylist() if hasattr(texts, "to_pylist") else list(texts)
        plain = [
            (text if text.isascii() else " ".join(tokenize(text))) if isinstance(text, str) else ""
            for text in engine.track(texts, "reading the text", len(texts))
        ]
        words = pc.ascii_split_whitespace(_only_words(pa.array(plain, pa.large_string())))
        coded, start = words.values.dictionary_encode(), words.offsets.to_numpy().astype(np.int64)
        found = cls(coded.dictionary.to_pylist(), start, coded.indices.to_numpy())
        order = pc.sort_indices(coded.dictionary).to_numpy()
        return found._only(order[pc.binary_length(coded.dictionary).to_numpy()[order] > 0])

    def _only(self, words: Array) -> Corpus:
        """With these words of the vocabulary, in this order."""
        place = np.full(len(self.vocabulary), -1, np.int32)
        place[words] = np.arange(len(words))
        return self._recoded([*map(self.vocabulary.__getitem__, words.tolist())], place)

    def _recoded(self, vocabulary: list[str], place: Codes) -> Corpus:
        word = place[self.word]
        return Corpus(vocabulary, offsets(word >= 0)[self.start], word[word >= 0])

    def within(self, vocabulary: list[str]) -> Corpus:
        """Coded by another vocabulary, without the words that it lacks."""
        place = {word: i for i, word in enumerate(vocabulary)}
        places = np.array([place.get(word, -1) for word in self.vocabulary], np.int32)
        return self._recoded(vocabulary, places)

    def pruned(self, min_texts: int, stop_words: Collection[str] = ()) -> Corpus:
        n_texts = np.bincount(self.presence().indices, minlength=len(self.vocabulary))
        common = np.flatnonzero(n_texts >= min_texts).tolist()
        return self._only(
            np.array([i for i in common if self.vocabulary[i] not in stop_words], int)
        )

    def counts(self) -> Any:
        """Sparse (n_texts, n_words)."""
        shape = len(self.start) - 1, len(self.vocabulary)
        counts = sparse.csr_array(
            (np.ones(len(self.word)), self.word, self.start), shape, copy=True
        )
        counts.sum_duplicates()
        return counts

    def presence(self) -> Any:
        """`counts`, as 0 and 1."""
        return self.counts().sign()
