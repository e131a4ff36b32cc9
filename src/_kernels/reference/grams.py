import numpy as np

from ..arrays import Bytes, Codes, Offsets, Out
from ..loops.grams import MIXER, MOST_RUNS


def text_grams(
    start: Offsets, data: Bytes, bits: int, gram_start: Out[Offsets], gram: Out[Codes]
) -> None:
    byte, start = data[start[0] : start[-1]].astype(np.int64), start - start[0]
    text, i = np.repeat(np.arange(len(start) - 1), np.diff(start)), np.arange(len(byte))
    left = start[1:][text] - i  # bytes from here to the text's end

    def ahead(j: int) -> Offsets:
        return np.where(j < left, byte.take(i + j, mode="clip"), 32)

    def hashed(key: Offsets) -> Offsets:
        return (key * MIXER >> 32) & ((1 << bits) - 2)

    table = np.full((len(byte), 5), -1)
    step = np.where(i - start[text] < MOST_RUNS, np.digitize(byte, [128, 192, 224]), 1)
    lengths = np.array([[3, 4, 5], [0, 0, 0], [6, 8, 10], [3, 6, 9]])[step]
    key = np.zeros(len(byte), np.int64)
    for j in range(lengths.max(initial=0)):
        key = key * 257 + ahead(j)
        rows, columns = np.nonzero(lengths == j + 1)
        table[rows, columns] = hashed(key[rows])
    if len(last := np.flatnonzero((byte != 32) & (ahead(1) == 32))):
        inside = np.flatnonzero(byte != 32)
        own = np.searchsorted(last, inside)
        terms = byte[inside] * 257 ** (last[own] - inside)
        word = np.add.reduceat(terms, np.flatnonzero(np.diff(own, prepend=-1)))
        before = np.where(np.diff(text[last], prepend=-1), 0, np.roll(word, 1))
        table[last, 3:] = np.column_stack([hashed(word), hashed(before * MIXER + word + 1)]) | 1
    found = table[table >= 0]
    gram[: len(found)] = found
    gram_start[:] = np.append(0, np.cumsum((table >= 0).sum(axis=1)))[start]
