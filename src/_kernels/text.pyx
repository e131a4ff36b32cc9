# cython: language_level=3, cdivision=True, wraparound=False, boundscheck=False, initializedcheck=False
# cython: auto_pickle=False
"""Bytes in and out: the CSV scanner, the numbering of ids, and the lines of a table.

Arrow does the same work on the backends that lack this module, and is its oracle in tests. A column of
text is (start, data), as in Arrow: text i is data[start[i]:start[i + 1]]. Unlike the loops, these
functions check their arguments, since they meet users' bytes first.
"""

import numpy as np

from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.math cimport copysign, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

cdef extern from "text.h" nogil:
    const uint64_t GOLDEN
    void PREFETCH(const void*)
    int lowest_bit(uint64_t)
    int count_bits(uint64_t)
    int64_t breaks_in(const uint8_t*, int64_t)
    uint64_t word_at(const uint8_t*)
    uint64_t places_of(const uint8_t*, uint8_t)
    uint64_t folded(uint64_t, uint64_t)

cdef enum:
    QUOTE = 34
    LF = 10
    CR = 13
    SLACK = 48  # bytes after a buffer's end, which `copy` may write to


cdef inline void copy(uint8_t* to, const uint8_t* text, Py_ssize_t size, const uint8_t* end) noexcept nogil:
    """A short text is copied with the bytes after it, as a fixed size needs no call."""
    if size > SLACK or end - text < SLACK:
        memcpy(to, text, size)
    elif size > 16:
        memcpy(to, text, SLACK)
    else:
        memcpy(to, text, 16)


# CSV, 64 bytes at a time. Bit i of a mask stands for byte i of those.

cdef inline const uint8_t* window(
    const uint8_t* data, Py_ssize_t size, Py_ssize_t at, uint8_t* spare, uint8_t filler
) noexcept nogil:
    if at + 64 <= size:
        return data + at
    memset(spare, filler, 64)
    if at < size:
        memcpy(spare, data + at, size - at)
    return spare


cdef inline uint64_t quoted(uint64_t quotes, uint64_t before) noexcept nogil:
    """The bytes from each opening quote up to its closing one. `before` is the last window's mask."""
    quotes ^= quotes << 1
    quotes ^= quotes << 2
    quotes ^= quotes << 4
    quotes ^= quotes << 8
    quotes ^= quotes << 16
    quotes ^= quotes << 32
    return quotes ^ (0 - (before >> 63))


cdef inline uint64_t after(uint64_t mask, uint64_t before) noexcept nogil:
    return mask << 1 | before >> 63


def count_breaks(const uint8_t[::1] data):
    """Line breaks: LF, CR, or both in a row."""
    cdef int64_t n
    with nogil:
        n = breaks_in(&data[0], data.shape[0])
    return n


def is_plainly_quoted(const uint8_t[::1] data, uint8_t separator):
    """Whether quotes stand only around whole cells or doubled within them, and no cell holds a line break."""
    cdef Py_ssize_t at = 0
    cdef uint64_t quotes, ends, edges, inside = 0, bad = 0, last_closing = 0
    cdef uint64_t last_edges = ~(<uint64_t>0)
    cdef uint8_t spare[64]
    cdef const uint8_t* p
    with nogil:
        while at <= data.shape[0] and not bad:
            p = window(&data[0], data.shape[0], at, spare, LF)
            quotes, ends = places_of(p, QUOTE), places_of(p, LF) | places_of(p, CR)
            edges = quotes | ends | places_of(p, separator)
            inside = quoted(quotes, inside)
            bad = inside & ends | after(quotes & ~inside, last_closing) & ~edges
            bad |= quotes & inside & ~after(edges, last_edges)
            last_closing, last_edges = quotes & ~inside, edges
            at += 64
    return not bad


cdef class Cells:
    """The cells of well-quoted records. `n_rows` is -1 unless every line has `width` of them, from 2 on."""

    cdef readonly Py_ssize_t n_rows
    cdef const uint8_t[::1] data
    cdef int32_t[::1] ends  # the place of the separator or line break after each cell
    cdef Py_ssize_t width
    cdef bint doubles_quotes

    def __init__(self, const uint8_t[::1] data, uint8_t separator, Py_ssize_t width, Py_ssize_t n_lines):
        self.data, self.width, self.n_rows = data, width, -1
        if 1 < width <= data.shape[0] + 1 and 0 < data.shape[0] < 2**31 - 64 and n_lines > 0:
            self.ends = np.empty(min(n_lines * width, data.shape[0] + 1) + 65, np.int32)
            with nogil:
                self.n_rows = self.scan(separator)

    cdef Py_ssize_t scan(self, uint8_t separator) noexcept nogil:
        cdef const uint8_t* data = &self.data[0]
        cdef int32_t* ends = &self.ends[0]
        cdef Py_ssize_t size = self.data.shape[0], at = 0, n = 0, n_rows = 0, i, row
        cdef uint64_t quotes, returns, breaks, marks, inside = 0, doubled = 0
        cdef uint64_t last_returns = 0, last_closing = 0, top = <uint64_t>1 << 63
        cdef uint8_t spare[64]
        cdef const uint8_t* p
        while at < size:
            if n + 65 > self.ends.shape[0]:
                return -1
            p = window(data, size, at, spare, 0)
            quotes, returns = places_of(p, QUOTE), places_of(p, CR)
            inside = quoted(quotes, inside)
            breaks = (returns | places_of(p, LF) & ~after(returns, last_returns)) & ~inside
            marks = breaks | places_of(p, separator) & ~inside
            doubled |= quotes & after(quotes & ~inside, last_closing)
            last_returns, last_closing = returns, quotes & ~inside
            n_rows += count_bits(breaks)
            i, n = n, n + count_bits(marks)
            while marks:  # four at a time, so that the loop's end is easier to foresee
                for row in range(4):
                    ends[i + row] = <int32_t>(at + lowest_bit(marks | top))
                    marks &= marks - 1
                i += 4
            at += 64
        if data[size - 1] != LF and data[size - 1] != CR:
            ends[n] = <int32_t>size
            n, n_rows = n + 1, n_rows + 1
        if inside >> 63 or n != n_rows * self.width or separator == 0:
            return -1
        for row in range(n_rows):
            at = ends[(row + 1) * self.width - 1]
            if at < size and data[at] == separator:
                return -1
        self.doubles_quotes = doubled != 0
        return n_rows

    def column(self, Py_ssize_t j):
        """(start, data), without the quoting."""
        if not 0 <= j < self.width or self.n_rows < 1:
            raise IndexError("there is no such column")
        cdef const uint8_t* data = &self.data[0]
        cdef const int32_t* ends = &self.ends[0]
        cdef Py_ssize_t size = self.data.shape[0], width = self.width, n = 0, row, cell, first, stop
        cdef bint is_quoted
        with nogil:
            for row in range(self.n_rows):
                cell = row * width + j
                n += ends[cell] - (ends[cell - 1] + 1 if cell else 0)
        starts, text = np.empty(self.n_rows + 1, np.int32), np.empty(n + SLACK, np.uint8)
        cdef int32_t[::1] start_view = starts
        cdef uint8_t[::1] text_view = text
        cdef int32_t* start = &start_view[0]
        cdef uint8_t* out = &text_view[0]
        with nogil:
            n = start[0] = 0
            for row in range(self.n_rows):
                cell = row * width + j
                first, stop = ends[cell - 1] + 1 if cell else 0, ends[cell]
                if j == 0 and row and first < stop:
                    first += data[first] == LF  # of a CR LF
                is_quoted = stop - first > 1 and data[first] == QUOTE
                first, stop = first + is_quoted, stop - is_quoted
                if is_quoted and self.doubles_quotes:
                    while first < stop:
                        out[n] = data[first]
                        n, first = n + 1, first + 1 + (data[first] == QUOTE)
                else:
                    copy(out + n, data + first, stop - first, data + size)
                    n += stop - first
                start[row + 1] = <int32_t>n
        return starts, text[:n]


# Numbering texts in order of appearance.

cdef enum:
    EXACT = 11  # bytes of a text that a slot holds itself
    HASHED = 0x7F000000  # the tail of a longer one, whose head is its hash
    BATCH = 64  # texts whose cache misses overlap
    LEAP_BITS = 19  # up to which a table grows straight to the size that it seems to need

cdef struct Slot:
    uint64_t head
    uint32_t tail  # the length in its highest byte
    int32_t number  # the code plus 1, or 0 in an empty slot

# Codes do not depend on the seed. It differs between processes, so that no file is slow in all of them.
cdef uint64_t SEED = hash(b"crowdfuse") % 2**64 | 1
cdef uint64_t HEAD_MASK[EXACT + 1]
cdef uint32_t TAIL_MASK[EXACT + 1]
for _size in range(EXACT + 1):
    HEAD_MASK[_size] = int.from_bytes(b"\xff" * min(_size, 8), "little")
    TAIL_MASK[_size] = int.from_bytes(b"\xff" * max(_size - 8, 0), "little")


cdef inline void set_key(Slot* key, const uint8_t* text, Py_ssize_t size, const uint8_t* end) noexcept nogil:
    cdef uint8_t spare[16]
    cdef uint64_t mixed = SEED + size
    cdef Py_ssize_t at = 0
    if size <= EXACT:
        if end - text < 16:
            memset(spare, 0, 16)
            memcpy(spare, text, size)
            text = spare
        key.head = word_at(text) & HEAD_MASK[size]
        key.tail = <uint32_t>word_at(text + 8) & TAIL_MASK[size] | <uint32_t>size << 24
        return
    while at + 16 < size:
        mixed = folded(word_at(text + at) ^ SEED, word_at(text + at + 8) ^ mixed) + mixed
        at += 16
    at = max(size - 16, 0)
    key.head = folded(word_at(text + at) ^ SEED, word_at(text + size - 8) ^ mixed) + mixed
    key.tail = HASHED


cdef inline uint64_t home(const Slot* key, int bits) noexcept nogil:
    return folded(key.head ^ SEED, GOLDEN + 2 * <uint64_t>key.tail) * GOLDEN >> (64 - bits)


cdef grown(used, Py_ssize_t size):
    larger = np.empty(size, used.dtype)
    larger[: len(used)] = used
    return larger


cdef class Numbering:
    """A hash table of texts, which come in runs. It expects `n_rows` of `n_bytes` in all, and can grow."""

    cdef object starts, text
    cdef int64_t[::1] start  # of the distinct texts; only the part that is used takes memory
    cdef uint8_t[::1] data
    cdef uint8_t[::1] room
    cdef Slot* slots
    cdef int bits
    cdef Py_ssize_t count, n_seen, n_expected

    def __init__(self, Py_ssize_t n_rows, Py_ssize_t n_bytes):
        self.n_expected = n_rows
        self.start = self.starts = np.empty(n_rows + 1, np.int64)
        self.data = self.text = np.empty(n_bytes + SLACK, np.uint8)
        self.start[0] = 0
        self.resize(13)

    def add(self, starts, const uint8_t[::1] data, int32_t[::1] codes):
        """Write the code of each text. Its offsets have 32 or 64 bits."""
        cdef const int32_t[::1] narrow = starts if starts.itemsize == 4 else None
        cdef const int64_t[::1] wide = None if starts.itemsize == 4 else starts
        cdef int64_t start[BATCH + 1]
        cdef Py_ssize_t n = codes.shape[0], done = 0, size, i
        cdef int64_t bad = -(self.slots == NULL or len(starts) != n + 1 or self.count + n >= 2**31)
        cdef bint is_narrow = narrow is not None
        if bad >= 0:
            self.reserve(self.count + n + 1, self.start[self.count] + int(starts[n]) - int(starts[0]) + SLACK)
        while done < n and bad >= 0:
            if self.is_full():
                self.grow()
            with nogil:
                while done < n and not self.is_full():
                    size = min(n - done, <Py_ssize_t>BATCH)
                    if is_narrow:
                        for i in range(size + 1):
                            start[i] = narrow[done + i]
                    else:
                        memcpy(start, &wide[done], 8 * (size + 1))
                    # The sign bit says that a text, or its copy, would lie outside its buffer.
                    bad = start[size] | (data.shape[0] - start[size])
                    bad |= self.data.shape[0] - SLACK - self.start[self.count] - (start[size] - start[0])
                    for i in range(size):
                        bad |= start[i] | (start[i + 1] - start[i])
                    if bad < 0:
                        break
                    self.number(start, &data[0], &data[0] + data.shape[0], &codes[done], size)
                    done += size
        if bad < 0:
            raise ValueError("the texts do not lie within their buffers")

    def values(self):
        """(start, data) of the distinct texts. Nothing can be added afterwards."""
        n_bytes = self.start[self.count]
        self.start = self.data = self.room = None
        self.slots = NULL
        self.starts.resize(self.count + 1, refcheck=False)
        self.text.resize(n_bytes, refcheck=False)
        return self.starts, self.text

    cdef reserve(self, Py_ssize_t n_starts, Py_ssize_t n_bytes):
        if n_starts > self.start.shape[0]:
            self.start = self.starts = grown(self.starts[: self.count + 1], 2 * n_starts)
        if n_bytes > self.data.shape[0]:
            self.data = self.text = grown(self.text[: self.start[self.count]], 2 * n_bytes)

    cdef inline bint is_full(self) noexcept nogil:
        # A small table stays emptier, since a search that goes on costs more than its memory.
        return (8 if self.bits > 16 else 32) * (self.count + BATCH) > <Py_ssize_t>5 << self.bits

    cdef grow(self):
        # Neither at the rate so far, nor more than the repeats suggest if the texts come at random.
        cdef double seen = self.n_seen, expected = self.count * max(self.n_expected / seen, 2.0)
        cdef int bits = self.bits + 1 + (self.bits < 16)
        expected = min(expected, seen * seen / (2 * (seen - self.count) + 1))
        while bits < LEAP_BITS and 1.6 * expected > <Py_ssize_t>1 << bits:
            bits += 1
        self.resize(bits)

    cdef resize(self, int bits):
        cdef uint8_t[::1] room = np.zeros((<Py_ssize_t>1 << bits) * sizeof(Slot), np.uint8)
        cdef Slot* slots = <Slot*>&room[0]
        cdef uint64_t place, mask = (<uint64_t>1 << bits) - 1
        cdef Py_ssize_t i
        with nogil:
            for i in range(<Py_ssize_t>1 << self.bits if self.count else 0):
                if self.slots[i].number:
                    place = home(&self.slots[i], bits)
                    while slots[place].number:
                        place = (place + 1) & mask
                    slots[place] = self.slots[i]
        self.room, self.slots, self.bits = room, slots, bits

    cdef inline void number(
        self, const int64_t* start, const uint8_t* data, const uint8_t* end, int32_t* codes, Py_ssize_t n
    ) noexcept nogil:
        cdef Slot keys[BATCH]
        cdef uint64_t places[BATCH]
        cdef Slot* slots = self.slots
        cdef Slot* slot
        cdef int64_t* known = &self.start[0]
        cdef uint8_t* text = &self.data[0]
        cdef uint64_t place, mask = (<uint64_t>1 << self.bits) - 1
        cdef Py_ssize_t i, size, count = self.count
        cdef int bits = self.bits
        for i in range(n):
            set_key(&keys[i], data + start[i], start[i + 1] - start[i], end)
            places[i] = home(&keys[i], bits)
            PREFETCH(slots + places[i])
            PREFETCH(slots + places[i] + 3)  # where a search may go on
        if start[n] - start[0] > n * EXACT:  # long texts are compared with the ones that are known
            for i in range(n):
                PREFETCH(known + slots[places[i]].number)
            for i in range(n):
                size = known[slots[places[i]].number]
                PREFETCH(text + size)
                PREFETCH(text + max(size - (start[i + 1] - start[i]), 0))
        for i in range(n):
            place, size = places[i], start[i + 1] - start[i]
            while True:
                slot = slots + place
                if slot.number == 0:
                    copy(text + known[count], data + start[i], size, end)
                    known[count + 1] = known[count] + size
                    count += 1
                    slot.head, slot.tail, slot.number = keys[i].head, keys[i].tail, <int32_t>count
                    break
                if slot.head == keys[i].head and slot.tail == keys[i].tail and (
                    size <= EXACT
                    or known[slot.number] - known[slot.number - 1] == size
                    and memcmp(text + known[slot.number - 1], data + start[i], size) == 0
                ):
                    break
                place = (place + 1) & mask
            codes[i] = slot.number - 1
        self.count = count
        self.n_seen += n


def lists_of_texts(cells):
    """(the lists' offsets, start, data), or None unless every cell is a list of texts."""
    cdef list rows = list(cells)
    cdef Py_ssize_t i, size, n = 0, n_bytes = 0
    cdef const char* letters
    ends, starts = np.zeros(len(rows) + 1, np.int64), np.zeros(2 * len(rows) + 2, np.int64)
    text = np.empty(8 * len(rows), np.uint8)
    cdef int64_t[::1] end = ends, start = starts
    cdef uint8_t[::1] data = text
    for i in range(len(rows)):
        if type(rows[i]) is not list:
            return None
        for item in <list>rows[i]:
            if type(item) is not str:
                return None
            letters = PyUnicode_AsUTF8AndSize(item, &size)
            if n + 2 > start.shape[0]:
                start = starts = grown(starts, 2 * n + 4)
            if n_bytes + size >= data.shape[0]:
                data = text = grown(text, 2 * (n_bytes + size + 1))
            memcpy(&data[n_bytes], letters, size)
            n, n_bytes = n + 1, n_bytes + size
            start[n] = n_bytes
        end[i + 1] = n
    return ends, starts[: n + 1], text[:n_bytes]


# Writing.

cdef uint8_t TRIPLES[4000]  # the three digits of each number, and how many come before its last zeros
for _number in range(1000):
    _digits = b"%03d" % _number
    for _place, _byte in enumerate([*_digits, len(_digits.rstrip(b"0"))]):
        TRIPLES[4 * _number + _place] = _byte


def booleans(const uint8_t[::1] values):
    """(start, data) of true and false."""
    starts, text = np.empty(values.shape[0] + 1, np.int64), np.empty(5 * values.shape[0] + 8, np.uint8)
    cdef int64_t[::1] start = starts
    cdef uint8_t[::1] out = text
    cdef const char* words = b"false...true...."
    cdef Py_ssize_t i, n = 0
    with nogil:
        start[0] = 0
        for i in range(values.shape[0]):
            memcpy(&out[n], words + 8 * (values[i] != 0), 8)
            n += 5 - (values[i] != 0)
            start[i + 1] = n
    return starts, text[:n]


def decimals(const double[::1] values):
    """(start, data) of numbers as Arrow spells them. None unless all are under a million in size, and
    have at most nine decimal places, of which the fourth or an earlier one is the first digit."""
    starts, text = np.empty(values.shape[0] + 1, np.int64), np.empty(17 * values.shape[0] + 1, np.uint8)
    cdef int64_t[::1] start = starts
    cdef uint8_t[::1] out = text
    cdef Py_ssize_t i, j, n = 0, n_digits
    cdef uint32_t whole, fraction, rest
    cdef uint32_t thirds[3]
    cdef int64_t billionths
    cdef double size
    cdef bint fits = True
    with nogil:
        start[0] = 0
        for i in range(values.shape[0]):
            size = fabs(values[i])
            billionths = <int64_t>(size * 1e9 + 0.5) if size < 1e6 else 0
            if billionths / 1e9 != size or 0 < size < 1e-4:
                fits = False
                break
            out[n] = b"-"
            n += copysign(1, values[i]) < 0
            whole, fraction = billionths // 1000000000, billionths % 1000000000
            n_digits, rest = 1, whole // 10
            while rest:
                n_digits, rest = n_digits + 1, rest // 10
            for j in range(n_digits):
                out[n + n_digits - 1 - j], whole = 48 + whole % 10, whole // 10
            n += n_digits
            if fraction:
                out[n] = b"."
                thirds[0], thirds[1], thirds[2] = fraction // 1000000, fraction // 1000 % 1000, fraction % 1000
                for j in range(3):
                    memcpy(&out[n + 1 + 3 * j], TRIPLES + 4 * thirds[j], 3)
                    n_digits = 3 * j + TRIPLES[4 * thirds[j] + 3] if thirds[j] else n_digits
                n += 1 + n_digits
            start[i + 1] = n
    return (starts, text[:n]) if fits else None


def lines(columns, uint8_t separator):
    """The rows of some columns of (start, data), each ended by LF."""
    cdef const int64_t[::1] start
    cdef const uint8_t[::1] data
    cdef Py_ssize_t n = len(columns[0][0]) - 1, i, j, size
    cdef bint bad = False
    places = np.zeros(n + 1, np.int64)
    cdef int64_t[::1] at = places
    for start, data in columns:
        if start.shape[0] != n + 1 or start[0] < 0 or start[n] > data.shape[0]:
            raise ValueError("the texts do not lie within their buffers")
        with nogil:
            for i in range(n):
                bad |= start[i] > start[i + 1]
                at[i + 1] += start[i + 1] - start[i] + 1
    if bad:
        raise ValueError("the texts do not lie within their buffers")
    text = np.empty(np.cumsum(places, out=places)[n], np.uint8)
    cdef uint8_t[::1] out = text
    cdef int64_t[::1] stop = places[1:].copy()
    cdef uint8_t mark
    for j, (start, data) in enumerate(columns):
        mark = separator if j < len(columns) - 1 else LF
        with nogil:
            for i in range(n):
                size = start[i + 1] - start[i]
                # The bytes after a short text go where later cells of its row will.
                if size <= 8 and at[i] + 8 <= stop[i] and start[i] + 8 <= data.shape[0]:
                    memcpy(&out[at[i]], &data[start[i]], 8)
                else:
                    memcpy(&out[at[i]], &data[0] + start[i], size)
                out[at[i] + size] = mark
                at[i] += size + 1
    return text
