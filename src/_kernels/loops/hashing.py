"""Columns of text: text i is data[start[i]:start[i + 1]]. Products wrap around at 64 bits."""

from ..arrays import Bytes, Codes, Offsets, Out


def text_keys(start: Offsets, data: Bytes, keys: Out[Offsets]) -> None:
    """A 64-bit key for each text.

    It is the length and then the bytes as digits in base 257, so texts of up to 7 bytes never share one.
    """
    for i in range(keys.shape[0]):
        key = start[i + 1] - start[i]
        for j in range(start[i], start[i + 1]):
            key = key * 257 + data[j]
        keys[i] = key


def texts_with_edge(
    start: Offsets,  # (n + 1,)
    data: Bytes,
    wanted: Bytes,  # (256,) 1 for a first byte, plus 2 for a last one
    rows: Out[Codes],  # (n,)
) -> int:
    """List the texts that are empty or have a wanted byte at an end. Returns their number."""
    n = 0
    for i in range(start.shape[0] - 1):
        if start[i] == start[i + 1] or (wanted[data[start[i]]] & 1) | (
            wanted[data[start[i + 1] - 1]] & 2
        ):
            rows[n] = i
            n += 1
    return n
