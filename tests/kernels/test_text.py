"""The CSV scanner, the numbering of ids and the writer, against Arrow, which is also their fallback."""

import io

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crowdfuse as cf
from crowdfuse._base.backend import has_text_kernels, text_kernels, use_backend
from crowdfuse._data.account import Origin
from crowdfuse._data.columns import TextCodes, as_column, dictionary, may_be_untidy, positions
from crowdfuse._files import delimited, quoting, text, write
from crowdfuse._files.header import first_rows
from crowdfuse._read.tables import load_table

pytestmark = [
    pytest.mark.once,
    pytest.mark.skipif(not has_text_kernels(), reason="they need a C compiler"),
]

NOISE = st.lists(
    st.sampled_from([b",", b'"', b'""', b"\n", b"\r", b"\r\n", b" ", b"a", b"\xc3\xa9", b"b" * 29]),
    max_size=60,
).map(b"".join)


def on_both(work):
    """What it gives or raises with our kernels, and with Arrow."""

    def outcome():
        try:
            return work()
        except cf.InputError as error:
            return str(error)

    with use_backend("numpy"):
        expected = outcome()
    return outcome(), expected


@st.composite
def records(draw):
    width = draw(st.integers(2, 4))
    cell = st.one_of(st.text("ab é", max_size=3), st.text('ab,"\r\n é', max_size=70))
    rows = draw(st.lists(st.lists(cell, min_size=width, max_size=width), min_size=1, max_size=8))

    def spelled(cell):
        is_quoted = draw(st.booleans()) or any(mark in cell for mark in ',"\r\n')
        return '"' + cell.replace('"', '""') + '"' if is_quoted else cell

    ends = [draw(st.sampled_from(["\n", "\r\n", "\r"])) for _ in rows]
    ends[-1] *= draw(st.booleans())
    return rows, "".join(
        ",".join(map(spelled, row)) + end for row, end in zip(rows, ends, strict=True)
    ).encode()


@settings(max_examples=300)
@given(records())
def test_the_scanner_takes_any_even_records(made):
    rows, data = made

    def parsed():
        grid = delimited._parsed(data, quoting.Dialect(b","), Origin("a", "line {}", 1))[0]
        scanned.append(isinstance(grid.column_at, delimited._Scanned))
        return [list(row) for row in first_rows(grid, 99)], grid.origin.number(
            np.arange(len(rows))
        ).tolist()

    scanned = []
    ours, arrows = on_both(parsed)
    assert scanned == [False, True]
    assert ours == arrows
    assert ours[0] == rows


@settings(max_examples=300)
@given(NOISE)
def test_lines_and_quotes_are_judged_alike(data):
    ours, theirs = on_both(
        lambda: (quoting.count_lines(data), quoting.is_plain(data, quoting.Dialect(b",")))
    )
    assert ours == theirs


@pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")
@settings(max_examples=300)
@given(st.one_of(NOISE, records().map(lambda made: made[1])), NOISE, st.sampled_from([40, 2**22]))
def test_any_bytes_are_read_alike(data, more, size):
    def read():
        table = load_table(
            io.BytesIO(b"task,label\n" + data + more[:4].decode(errors="ignore").encode())
        )
        return (
            table.names,
            first_rows(table, 999),
            table.origin.number(np.arange(table.n_rows)).tolist(),
        )

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "CHUNK_BYTES", size)
        ours, arrows = on_both(read)
    assert ours == arrows


@settings(max_examples=300)
@given(NOISE, st.integers(0, 5), st.integers(0, 70))
def test_the_scanner_stays_within_any_bytes(data, width, n_lines):
    cells = text_kernels.Cells(data, ord(","), width, n_lines)
    sizes = [len(cells.column(j)[1]) for j in range(width * (cells.n_rows > 0))]
    assert sum(sizes) + width * max(cells.n_rows, 0) <= len(data) + 1


@pytest.mark.parametrize("prefix", ["", "12345678", "a prefix of é", "x" * 60])
@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_codes_and_positions_are_arrows(prefix, kind):
    words = [f"{prefix}{i}" for i in np.random.default_rng(0).integers(30_000, size=50_000)]
    whole = pa.array(["unused", *words, "", "\0", "1", "1\0"], kind)[1:]
    column = pa.chunked_array([whole[:7], whole[:0], whole[7:]])

    def coded():
        codes, values = dictionary(column)
        return codes.tolist(), values, positions(whole, whole[:9000]).tolist()

    ours, arrows = on_both(coded)
    assert ours == arrows


@pytest.mark.parametrize("kind", [np.int32, np.int64])
def test_whole_numbers_get_arrows_codes(kind):
    column = pa.chunked_array(
        np.random.default_rng(0).integers(-5000, 5000, (2, 9000)).astype(kind)
    )
    ours, arrows = on_both(lambda: (dictionary(column).codes.tolist(), dictionary(column).values))
    assert ours == arrows


def test_a_table_of_codes_outgrows_what_it_expected():
    words = pa.array([f"id-{i % 70_000:016}" for i in range(100_000)])
    table = TextCodes(pa.string(), 1, 1)
    codes = np.concatenate([table.add([words[at : at + 999]]) for at in range(0, len(words), 999)])
    assert table.values() == words[:70_000]
    assert (codes == np.arange(100_000) % 70_000).all()


@pytest.mark.parametrize("start", [[0, 9], [-1, 2], [3, 1], [0, 2**62], [0]])
def test_texts_outside_their_buffer_are_refused(start):
    start, data = np.array(start), np.zeros(4, np.uint8)
    with pytest.raises((ValueError, MemoryError)):
        text_kernels.Numbering(1, 4).add(start, data, np.zeros(1, np.int32))
    with pytest.raises(ValueError, match="within their buffers"):
        text_kernels.lines([(np.array([0, 1]), data), (start, data)], ord(","))


@given(st.lists(st.text("a' \t\xa0\u3000é", max_size=3), min_size=1, max_size=3))
def test_no_untidy_text_is_missed(words):
    is_untidy = any(not word or word != word.strip() or word[0] == "'" for word in words)
    assert may_be_untidy(pa.array(["", *words])[1:]) >= is_untidy
    assert not may_be_untidy(pa.array([" ", "t 1", "t2"])[1:])


@given(st.lists(st.one_of(st.lists(st.text("aé", max_size=20), max_size=5), st.none()), min_size=1))
def test_lists_of_texts_are_converted_as_by_arrow(cells):
    ours, arrows = on_both(lambda: as_column(cells, "label"))
    assert ours == arrows


FIGURES = st.one_of(
    st.builds(lambda n, places: n / 10**places, st.integers(-(10**7), 10**7), st.integers(0, 11)),
    st.floats(),
)


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(
            st.text('a,"=', max_size=12), FIGURES, st.integers(-(2**21), 2**21), st.booleans()
        ),
        min_size=1,
        max_size=3,
    ),
    st.booleans(),
)
def test_lines_are_written_as_by_arrow(rows, exact):
    table = pa.table([*map(list, zip(*rows, strict=True))], ["task", "confidence", "n", "tie"])

    def written():
        write.writer_for(None, exact)([table], stream := io.BytesIO())
        return stream.getvalue()

    ours, arrows = on_both(written)
    assert ours == arrows


@pytest.mark.parametrize("last_id", ["t5", " t5", "é"])
@pytest.mark.parametrize("memory", [None, "20MB"])
def test_many_blocks_give_the_reading_of_one(tmp_path, monkeypatch, last_id, memory):
    """Later blocks list an id for each row, and share one table of ids unless some id is untidy."""
    rows = cf.simulate.crowd(40_000, 30, 3, 3).answers.to_arrow().to_pylist()
    np.random.default_rng(0).shuffle(rows)
    lines = ("{task},{worker},{label},about {task}\n".format(**row) for row in rows)
    (tmp_path / "a.csv").write_text(
        f"task,worker,label,text\n{''.join(lines)}{last_id},another,c1,later\n", "utf-8"
    )
    monkeypatch.setattr(text, "CHUNK_BYTES", 2**23)
    whole = cf.read(tmp_path / "a.csv")
    monkeypatch.setattr(text, "CHUNK_BYTES", 2**20)
    cut = cf.read(tmp_path / "a.csv", memory=memory)
    assert cut.task_ids == whole.task_ids
    assert cf.aggregate(cut, "majority").tasks == cf.aggregate(whole, "majority").tasks
    if not memory:
        assert (cut.to_arrow(), cut.text_table()) == (whole.to_arrow(), whole.text_table())
