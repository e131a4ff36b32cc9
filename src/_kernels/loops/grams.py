"""A text's words, pairs of words and runs of characters, as hashes. Products wrap around at 64 bits."""

from ..arrays import Bytes, Codes, Offsets, Out

MIXER = 0x2545F4914F6CDD1D
MOST_RUNS = 500  # bytes of a text, at which a run of characters may start


def text_grams(
    start: Offsets,  # (n_texts + 1,) text t is data[start[t]:start[t + 1]]
    data: Bytes,  # UTF-8 in lower case, with a space for each byte that parts words
    bits: int,
    gram_start: Out[Offsets],  # (n_texts + 1,)
    gram: Out[Codes],  # room for 4 grams a byte, and 1 more a text
) -> None:
    """Grams below 2^bits, in the order of the byte where a run starts or a word ends. Runs are even.

    Runs have 3 to 5 characters, or 1 to 3 where a character takes three bytes, as in Chinese. A run may
    reach past the text's end, where there are spaces.
    """
    n = 0
    mask = (1 << bits) - 2
    for t in range(start.shape[0] - 1):
        gram_start[t] = n
        stop = start[t + 1]
        word = 0
        before = 0
        for i in range(start[t], stop):
            byte = data[i]
            if i - start[t] < MOST_RUNS and byte >> 6 != 2:
                step = 1 if byte < 192 else (2 if byte < 224 else 3)
                first = 3 if step == 3 else 3 * step
                key = 0
                for j in range(first + 2 * step):
                    key = key * 257 + (data[i + j] if i + j < stop else 32)
                    if j + 1 == first or j + 1 == first + step or j + 1 == first + 2 * step:
                        gram[n] = (key * MIXER >> 32) & mask
                        n += 1
            if byte != 32:
                word = word * 257 + byte
                if i + 1 == stop or data[i + 1] == 32:
                    gram[n] = (word * MIXER >> 32) & mask | 1
                    gram[n + 1] = ((before * MIXER + word + 1) * MIXER >> 32) & mask | 1
                    n += 2
                    before = word
                    word = 0
    gram_start[start.shape[0] - 1] = n
