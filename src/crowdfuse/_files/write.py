"""Writing tables and other outputs: all of them whole or none, and never over an input."""

from __future__ import annotations

import io
import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from .._base.backend import has_text_kernels, text_kernels
from .._base.buckets import BucketPath, in_bucket
from .._base.errors import InputError, counted, warn
from .._base.lazy import pa, pc
from .._base.progress import stage
from .._base.strings import as_text, text_array, text_buffers, text_offsets
from .._base.types import Floats
from .._core.chunks import Parts, PerTask
from .._core.engine import running
from .._data.columns import FORMULA, is_text
from .provenance import MODEL, holding, holds, sources_of, stamp_of
from .sources import name_of

_BATCH_ROWS = 2**16
_STANDARD_OUTPUT = Path("/dev/stdout")
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"

# It writes tables with the same columns as one, and counts the cells that it guarded.
Writer = Callable[[Iterable["pa.Table"], IO[bytes]], int]
Cells = Callable[["pa.RecordBatch"], list["pa.Array"]]  # the columns as they are to be written
Content = Callable[[IO[bytes]], object]
_DIGITS = 6  # significant ones, so that probabilities add up to 1 within 5e-6
_WIDTH_DIGITS = 4  # of an interval's width, however far from zero it lies
_ALMOST_ONE = 1 - 10.0**-_DIGITS
_POWERS = np.array([float(10**n) for n in range(23)])  # those that a double holds exactly
# Columns that are computed in every table, and those that never are.
_FIGURES = {"confidence", "task_confidence", "p_wrong", "priority", "score", "low", "high"}
_NAMES = {"task", "worker", "item", "label", "group", "question", "worker_a", "worker_b"}
_IN_INTERVAL = {"low", "high", "score", "estimate", "value"}


class Numbered(NamedTuple):
    """Several files under one name, whose `*` becomes their number."""

    n_files: int
    fill: Callable[[Sequence[Path | BucketPath]], None]


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Any]) -> None:
    """Refuse, before any long work, a path that cannot or must not be written.

    None is standard output. `inputs` are whatever `sources_of` takes.
    """
    sources = sources_of(*inputs)
    seen: list[Path] = []
    outputs = list(outputs)
    # The shell may have sent standard output to a file.
    printed = stamp_of(sys.stdout) if {None, _STANDARD_OUTPUT} & {*outputs} else None
    if printed and printed.size and any(source.stamp == printed for source in sources):
        raise InputError("standard output: is also an input, and is not written to")
    for path in filter(None, outputs):
        with _reporting(path):
            if _is_stream(path):
                continue
            real = path.resolve()
            remote = in_bucket(path)
            exists = _check_bucket(remote) if remote else _check_folder(path, real)
            if exists and not {*real.parents}.isdisjoint(own.path for own in sources):
                raise InputError(f"{name_of(path)}: is in an input folder, and is not written over")
            if holds(sources, real):
                raise InputError(f"{name_of(path)}: is also an input, and is not written over")
            if any(_same(real, other) for other in seen) or (printed and printed == stamp_of(real)):
                raise InputError(f"{name_of(path)}: is named for two outputs")
            seen.append(real)


def _check_folder(path: Path, real: Path) -> bool:
    """Returns whether the file exists."""
    if "*" in path.name and (taken := next(real.parent.glob(real.name), None)):
        raise InputError(f"{path}: {taken.name} exists, and old parts would mix with new")
    if real.is_dir():
        raise InputError(f"{path}: is a folder; give a file name")
    if not real.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    if not os.access(real.parent, os.W_OK) or (real.exists() and not os.access(real, os.W_OK)):
        raise InputError(f"{path}: no permission to write there")
    return real.exists()


def _check_bucket(path: BucketPath) -> bool:
    """Returns whether the object exists."""
    if not BucketPath(path.scheme, path.bucket, "").is_dir():
        raise InputError(f"{path}: the bucket does not exist")
    if "*" in path.name and (taken := next(iter(path.parent.sizes(path.name)), None)):
        raise InputError(f"{path}: {taken} exists, and old parts would mix with new")
    if path.is_dir():
        raise InputError(f"{path}: is a folder; give a file name")
    return path.is_file()


@stage("writing")
def write_outputs(contents: Iterable[tuple[Path | None, Content | Numbered]]) -> None:
    """Fill a hidden file beside each path, then rename them all. None is standard output.

    What goes to a stream or a bucket cannot be taken back, so it comes after the filling and before the
    renaming. Only objects that are new are removed again after a failure.
    A saved model is replaced only by a model, and answers only by answers. Saving a model has
    a check of its own.
    """
    drafts: dict[Path, Path] = {}
    uploads: dict[BucketPath, Path] = {}
    new: list[BucketPath] = []
    streams = []

    def draft_for(real: Path) -> Path:
        return drafts.setdefault(real, _hidden_beside(real))

    with ExitStack() as stack:
        stack.callback(_remove, drafts.values())
        stack.callback(_remove, new)
        for path, content in contents:
            if isinstance(content, Numbered):
                assert path is not None
                names = (path.name.replace("*", f"{i:05}") for i in range(content.n_files))
                with _reporting(path):
                    if remote := in_bucket(path):
                        new += (objects := [remote.parent / name for name in names])
                        content.fill(objects)
                        continue
                    parts = [draft_for(path.resolve().with_name(name)) for name in names]
                    for draft in parts:
                        draft.touch(exist_ok=False)
                    content.fill(parts)
                continue
            if path is None or _is_stream(path):
                streams.append((path, content))
                continue
            real = path.resolve()  # through a link, not over it
            if remote := in_bucket(path):
                draft = uploads[remote] = stack.enter_context(_temporary())
            else:
                draft = draft_for(real)
            with _reporting(path), draft.open("xb") as stream:
                with suppress(FileNotFoundError):
                    shutil.copymode(real, draft)
                content(stream)
                stream.flush()
                os.fsync(stream.fileno())
            if (held := holding(remote or real)) and holding(draft) not in (held, MODEL):
                raise InputError(
                    f"{name_of(path)}: holds {held}, and is not written over. Give a new name, or delete"
                    " the file"
                )
        for remote, draft in uploads.items():
            with _reporting(str(remote)):
                new += [remote] * (not remote.is_file())
                remote.upload(draft)
        unread = None
        for path, content in streams:
            try:
                _send(path, content)
            except BrokenPipeError as error:  # a reader such as `head` has seen enough
                unread = error
        _rename_all(drafts)
        new.clear()
        if unread:
            raise unread


@contextmanager
def _temporary() -> Iterator[Path]:
    """The name of a draft that is to be uploaded."""
    import tempfile

    with tempfile.TemporaryDirectory(prefix="crowdfuse-") as folder:
        yield Path(folder, "draft")


def _send(path: Path | None, content: Content) -> None:
    with _reporting(path or "standard output"):
        if path is not None:
            with path.open("ab") as stream:
                content(stream)
        elif sys.stdout is None:
            raise OSError("it is closed")
        else:
            content(sys.stdout.buffer)
            sys.stdout.buffer.flush()


def _rename_all(drafts: dict[Path, Path]) -> None:
    """If one fails, the others are undone, as far as the file system has hard links."""
    new = {real for real in drafts if not real.exists()}
    old = {real: _hidden_beside(real) for real in drafts if real not in new and len(drafts) > 1}
    try:
        for real, link in old.items():
            with suppress(OSError):
                os.link(real, link)
        for real, draft in drafts.items():
            with _reporting(real):
                draft.replace(real)
    except BaseException:
        _remove(real for real in new if not drafts[real].exists())
        for real, link in old.items():
            with suppress(OSError):
                link.replace(real)
        raise
    finally:
        _remove(old.values())


def _hidden_beside(path: Path) -> Path:
    return path.with_name(f".crowdfuse-{os.urandom(6).hex()}.tmp")


def _remove(paths: Iterable[Path | BucketPath]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()


def write_file(path: str | os.PathLike[str], content: Content, inputs: Iterable[Any]) -> None:
    check_outputs([Path(path)], inputs)
    write_outputs([(Path(path), content)])


def would_change(path: Path, table: pa.Table, exact: bool) -> bool:
    """Whether writing the table there would lose what a file holds."""
    with _reporting(path):
        if _is_stream(path) or not path.is_file() or not path.stat().st_size:
            return False
        writer_for(path, exact)([table], content := io.BytesIO())
        return content.getvalue() != path.read_bytes()


def _is_stream(path: Path) -> bool:
    """A pipe or a device, which cannot be replaced by renaming."""
    return path == _STANDARD_OUTPUT or (path.exists() and not (path.is_file() or path.is_dir()))


def _same(path: Path, other: Path) -> bool:
    return path == other.resolve() or (path.exists() and other.exists() and path.samefile(other))


@contextmanager
def _reporting(path: Path | str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except (OSError, RuntimeError) as error:  # the second is a loop of links
        raise InputError(
            f"{name_of(path)}: cannot write: {getattr(error, 'strerror', None) or error}"
        ) from None


def writer_for(path: Path | None, exact: bool, all_figures: bool = False) -> Writer:
    """The writer that a file name asks for. No name or no ending means CSV.

    Unless `exact`, text formats round computed figures: see `shortened` for `all_figures`.
    """
    cells: Cells = attrgetter("columns") if exact else partial(shortened, all_figures=all_figures)
    writers: dict[str, Writer] = {
        ".csv": partial(_write_delimited, separator=",", exact=exact, cells=cells),
        ".tsv": partial(_write_delimited, separator="\t", exact=exact, cells=cells),
        ".parquet": _write_parquet,
        ".jsonl": partial(_write_jsonl, cells=cells),
        ".xlsx": _write_workbook,
    }
    ending = path.suffix.lower() if path and path.suffix else ".csv"
    if ending not in writers:
        raise InputError(f"{name_of(path)}: cannot write a {ending} file. Use {', '.join(writers)}")
    return writers[ending]


def holds_lists(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() in (".parquet", ".jsonl")


def table_files(
    path: Path | None, rows: PerTask, exact: bool, all_figures: bool = False
) -> list[tuple[Path | None, Content | Numbered]]:
    """What `write_outputs` needs for a table, or for one in `Parts`."""
    writer = writer_for(path, exact, all_figures)
    if path is not None and "*" in path.name:
        n_files = len(rows) if isinstance(rows, Parts) else 1
        return [(path, Numbered(n_files, partial(_write_parts, rows, writer)))]
    tables = rows.results(pa.table) if isinstance(rows, Parts) else [rows]
    return [(path, lambda stream: _note_guarded(writer(tables, stream)))]


def _write_parts(rows: PerTask, writer: Writer, drafts: Sequence[Path | BucketPath]) -> None:
    if isinstance(rows, Parts):
        _note_guarded(rows.sum(_write_part, rows.like(drafts), writer))
    else:
        _note_guarded(_write_part(rows, drafts[0], writer))


def _write_part(table: pa.Table, draft: Path | BucketPath, writer: Writer) -> int:
    if isinstance(draft, BucketPath):
        with _temporary() as local:
            local.touch()
            n_guarded = _write_part(table, local, writer)
            draft.upload(local)
        return n_guarded
    with draft.open("r+b") as stream:  # it exists, unless this worker sees another disk
        n_guarded = writer([table], stream)
        stream.truncate()
    return n_guarded


def warn_of_formulas(table: pa.Table, noun: str) -> None:
    """For a table of text that goes to MTurk without guards. `noun` is what the user calls it."""
    risky = (pc.match_substring_regex(own, f"^(?:{FORMULA})") for own in table.columns)
    if n := sum(own.combine_chunks().true_count for own in risky):
        warn(
            f"the {noun} has {counted(n, 'cell')} that a spreadsheet would run as a formula, kept"
            " unchanged for MTurk; import the file as text if you open it"
        )


def _note_guarded(n_cells: int) -> None:
    if n_cells:
        warn(
            f"{counted(n_cells, 'cell')} that a spreadsheet would run as a formula got a"
            " leading '; --exact writes them unchanged"
        )


def _opened(tables: Iterable[pa.Table]) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    first = next(rest := iter(tables))
    return first.schema, (
        b for table in chain([first], rest) for b in table.to_batches(_BATCH_ROWS) if len(b)
    )


def _write_delimited(
    tables: Iterable[pa.Table], stream: IO[bytes], separator: str, exact: bool, cells: Cells
) -> int:
    schema, batches = _opened(tables)
    header, n_guarded = (
        pa.record_batch([pa.array([name]) for name in schema.names], schema.names),
        0,
    )
    runs = chain([header], batches)
    with running() as engine:
        for lines, n in engine.map(_lines, runs, cells, separator, exact, stream.isatty()):
            stream.write(lines)
            n_guarded += n
    return n_guarded


def _lines(
    rows: pa.RecordBatch, columns_of: Cells, separator: str, exact: bool, on_terminal: bool
) -> tuple[memoryview, int]:
    """(the rows as text, the cells that were guarded)"""
    cells, n_guarded = [], 0
    for column in columns_of(rows):
        text = _spelled(column)
        if is_text(column):
            if not exact and _holds_any(text, "=(!"):
                risky = pc.match_substring_regex(text, f"^(?:{FORMULA})")
                n_guarded += risky.true_count
                text = pc.if_else(risky, _join("", "'", text), text)
            text = _quoted(_harmless(text) if on_terminal else text, separator)
        cells.append(text)
    if has_text_kernels():
        return text_kernels.lines([*map(text_buffers, cells)], ord(separator)).data, n_guarded
    return _bytes_of(_join(separator, *cells[:-1], _join("", cells[-1], "\n"))), n_guarded


def _spelled(column: pa.Array) -> pa.Array:
    """As text, with null as empty."""
    if has_text_kernels() and not column.null_count:
        if column.type == pa.bool_():
            return text_array(*text_kernels.booleans(column.to_numpy(False).view(np.uint8)))
        is_number = column.type == pa.float64() or pa.types.is_integer(column.type)
        if is_number and (texts := text_kernels.decimals(column.to_numpy().astype(float))):
            return text_array(*texts)
    return as_text(column).fill_null("")


def _bytes_of(text: pa.Array) -> memoryview:
    ends = text_offsets(text)
    return memoryview(text.buffers()[2] or b"")[ends[0] : ends[-1]]


def _holds_any(text: pa.Array, characters: str) -> bool:
    """Far quicker than a search cell by cell."""
    data = bytes(_bytes_of(text))
    return any(byte in data for byte in characters.encode())


def _harmless(text: pa.Array) -> pa.Array:
    """With the control characters that a terminal would obey spelled out."""
    if not pc.match_substring_regex(text, _CONTROL).true_count:
        return text
    cells = (re.sub(_CONTROL, lambda c: f"\\x{ord(c[0]):02x}", cell) for cell in text.to_pylist())
    return pa.array(cells, text.type)


def _quoted(text: pa.Array, separator: str) -> pa.Array:
    # A semicolon or tab splits cells in some spreadsheets, whichever separator the file uses.
    if not _holds_any(text, marks := f'";\t\r\n{separator}'):
        return text
    special = pc.match_substring_regex(text, f"[{marks}]")
    return pc.if_else(special, _join("", '"', pc.replace_substring(text, '"', '""'), '"'), text)


def _join(separator: str, *parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(
        *(
            pa.scalar(part, pa.large_string()) if isinstance(part, str) else part
            for part in (*parts, separator)
        )
    )


def _write_parquet(tables: Iterable[pa.Table], stream: IO[bytes]) -> int:
    from pyarrow import parquet

    first = next(rest := iter(tables))
    _require_distinct_names(first.schema, "Parquet")
    with parquet.ParquetWriter(stream, first.schema) as file:
        for table in chain([first], rest):
            file.write_table(table)
    return 0


def _write_jsonl(tables: Iterable[pa.Table], stream: IO[bytes], cells: Cells) -> int:
    schema, batches = _opened(tables)
    _require_distinct_names(schema, "JSON")
    for batch in batches:
        rows = pa.record_batch(cells(batch), schema.names).to_pylist()
        lines = (json.dumps(row, ensure_ascii=False, default=str) for row in rows)
        stream.write("".join(f"{line}\n" for line in lines).encode())
    return 0


def _write_workbook(tables: Iterable[pa.Table], stream: IO[bytes]) -> int:
    from xlsxwriter import Workbook

    too_large = InputError(
        "too large for a workbook (1,048,575 rows, 16,384 columns, 32,767 characters a cell); use .csv"
    )
    parts: list[Any] = []
    for table in tables:
        parts.append(table)
        if sum(map(len, parts)) >= 2**20 or table.num_columns > 2**14:
            raise too_large
    table = pa.concat_tables(parts)
    # If a write of its own fails, XlsxWriter leaves its archive open, to fail again when it is freed.
    with Workbook(packed := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for j, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
            for i, value in enumerate([name, *column.to_pylist()]):
                if isinstance(value, bool):
                    sheet.write_boolean(i, j, value)
                elif isinstance(value, int | float) and abs(value) < 1e15:
                    sheet.write_number(i, j, value)
                elif value is not None and sheet.write_string(i, j, str(value)):  # never a formula
                    raise too_large
    stream.write(packed.getvalue())
    return 0


def _require_distinct_names(schema: pa.Schema, kind: str) -> None:
    if len(set(schema.names)) < len(schema):
        raise InputError(f"a class is named like another column, which {kind} forbids; use .csv")


# How many digits a computed figure gets in a text table. Ids, labels and measurements keep all.


def shortened(rows: pa.RecordBatch, all_figures: bool) -> list[pa.Array]:
    """The columns, with figures rounded. `all_figures` says that the table holds no measurements."""
    names, columns = rows.schema.names, rows.columns
    figures = {
        j: column.to_numpy(zero_copy_only=False)
        for j, (name, column) in enumerate(zip(names, columns, strict=True))
        if column.type == pa.float64() and (name not in _NAMES if all_figures else name in _FIGURES)
    }
    ends = [values for j, values in figures.items() if names[j] in ("low", "high")]
    for j, values in figures.items():
        with np.errstate(all="ignore"):
            places = _places(values, _DIGITS)
            if len(ends) == 2 and names[j] in _IN_INTERVAL:
                places = np.fmax(places, _places(ends[1] - ends[0], _WIDTH_DIGITS))
            short = _rounded(values, places)
        mask = (
            columns[j].is_null().to_numpy(zero_copy_only=False) if columns[j].null_count else None
        )
        columns[j] = pa.array(short, mask=mask)
    return list(columns)


def _places(values: Floats, n_digits: int) -> Floats:
    """Decimal places that give so many significant digits: infinite for 0."""
    return np.maximum(n_digits - 1 - np.floor(np.log10(np.abs(values))), 0)


def _rounded(values: Floats, places: Floats) -> Floats:
    usual = places < len(_POWERS)
    scale = _POWERS[np.where(usual, places, 0).astype(np.intp)]
    whole = np.rint(values * scale)
    short = np.where(usual & (np.abs(whole) < 1e15), whole / scale, values)
    if len(tiny := np.flatnonzero(~usual & (np.abs(values) < 1e-17) & np.isfinite(places))):
        short[tiny] = _rounded_tiny(values[tiny], places[tiny])
    short[(short == 1) & (values < 1) & (places <= _DIGITS)] = _ALMOST_ONE  # a doubt stays one
    return short


def _rounded_tiny(values: Floats, places: Floats) -> Floats:
    """Through text, as their powers of ten are not exact and would leave a tail of digits."""
    whole = np.rint(values * 1e22 * 10.0 ** (places - 22))
    kept = np.abs(whole) < 1e15
    digits, power = (
        pa.array(np.where(kept, part, 0).astype(np.int64)).cast(pa.string())
        for part in (whole, places)
    )
    parsed = pc.binary_join_element_wise(digits, power, "e-").cast(pa.float64()).to_numpy()
    return np.where(kept, parsed, values)
