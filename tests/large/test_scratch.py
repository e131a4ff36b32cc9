"""What the scratch file writes, and that it never hands out another value's bytes."""

import os

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdfuse._core import scratch
from crowdfuse._core.disk import DiskParts

N = 2**16


@pytest.fixture
def written(monkeypatch):
    """The bytes of each write."""
    sizes, write = [], scratch._File.write
    monkeypatch.setattr(scratch, "_files", {})
    monkeypatch.setattr(
        scratch._File,
        "write",
        lambda file, blocks, *args: (
            sizes.append(sum(map(len, blocks))) or write(file, blocks, *args)
        ),
    )
    return sizes


def frozen(array):
    array.flags.writeable = False
    return array


def add_one(part):
    part["beliefs"] += 1
    return part["answers"].sum()


def test_a_sweep_stores_only_what_it_may_change_and_the_file_does_not_grow(written):
    part = {"answers": frozen(np.ones(10 * N)), "ids": pa.array(range(N)), "beliefs": np.zeros(N)}
    parts = DiskParts(1).like([part] * 3)
    written.clear()
    for _ in range(20):
        assert parts.update(add_one) == 30 * N
    assert sum(written) < 1.01 * 20 * 3 * 8 * N
    assert os.fstat(scratch._files[os.getpid()].stream.fileno()).st_size < 8 * N * (3 * 12 + 4)
    assert [own["beliefs"][-1] for own in parts.values()] == [20] * 3


def test_a_slice_of_a_stored_array_is_not_stored_again(written):
    parts = DiskParts(1).like([frozen(np.arange(N))])
    written.clear()
    halves = parts.map(lambda whole: whole[N // 2 :])
    del parts
    assert sum(written) < 1000
    DiskParts(1).like([np.zeros(N)])
    np.testing.assert_array_equal(halves.values()[0], np.arange(N // 2, N))


@pytest.mark.parametrize("size", [100, N])
def test_writing_to_an_argument_leaves_the_stored_one(size):
    parts = DiskParts(1).like([np.zeros(size)])
    changed = parts.map(lambda rows: np.add(rows, 1, out=rows))
    assert (parts.values()[0].sum(), changed.values()[0].sum()) == (0, size)


def test_loaded_arrays_outlast_their_parts_however_many_there_are():
    n = scratch._MOST_MAPS + 20
    loaded = DiskParts(1).like(frozen(np.full(N, i)) for i in range(n)).values()
    DiskParts(1).like([np.full(N, -1)] * 5)
    assert [(own.min(), own.max()) for own in loaded] == [(i, i) for i in range(n)]
    assert len(scratch._maps) <= scratch._MOST_MAPS


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 50_000), st.booleans()), max_size=40))
def test_room_that_is_used_again_belongs_to_no_living_value(steps):
    held = {}
    for i, (name, size, writable) in enumerate(steps):
        value = np.full(size, i) if writable else frozen(np.full(size, i))
        held[name] = value, scratch.Desk().put(value)
    for value, stored in held.values():
        np.testing.assert_array_equal(scratch.Desk().get(stored), value)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_writes_to_a_file_of_its_own():
    parts = DiskParts(1).like([np.zeros(N)])
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.read(reading, 1)
            os._exit(int(parts.map(np.add, 2).values()[0][0]))
        finally:
            os._exit(99)
    ones = parts.map(np.add, 1)
    os.write(writing, b"x")
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2
    assert (ones.values()[0] == 1).all()
