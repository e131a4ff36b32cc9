"""Tables as CSV, TSV, Parquet, JSON Lines or a workbook."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from .._columns import as_text, is_text
from .._errors import InputError, counted, warn
from .._lazy import pa, pc

_FORMULA = r"=|[-+@\t\r](?s:.*)[(!]"  # the start of a cell that a spreadsheet would run
_BATCH_ROWS = 2**16

Writer = Callable[["pa.Table", IO[bytes]], None]


def writer_for(path: Path | None, exact: bool) -> Writer:
    """The writer that a file name asks for. No name or no ending means CSV."""
    writers: dict[str, Writer] = {
        ".csv": partial(_write_delimited, separator=",", exact=exact),
        ".tsv": partial(_write_delimited, separator="\t", exact=exact),
        ".parquet": _write_parquet,
        ".jsonl": _write_jsonl,
        ".xlsx": _write_workbook,
    }
    ending = path.suffix.lower() if path and path.suffix else ".csv"
    if ending not in writers:
        raise InputError(f"{path}: cannot write a {ending} file. Use {', '.join(writers)}")
    return writers[ending]


def unguarded(values: pa.Array) -> pa.Array:
    """Text as it was before a CSV writer guarded it against spreadsheets."""
    if not is_text(values):
        return values
    return pc.replace_substring_regex(values, f"^'({_FORMULA})", r"\1")


def _write_delimited(table: pa.Table, stream: IO[bytes], separator: str, exact: bool) -> None:
    header = [pa.array([name]) for name in table.column_names]
    n_guarded = 0
    for columns in (header, *(batch.columns for batch in table.to_batches(_BATCH_ROWS))):
        cells = []
        for column in columns:
            text = as_text(column).fill_null("")
            if is_text(column):
                risky = pc.match_substring_regex(text, f"^(?:{_FORMULA})")
                if not exact and risky.true_count:
                    n_guarded += risky.true_count
                    text = pc.if_else(risky, _join("", "'", text), text)
                text = _quoted(text, separator)
            cells.append(text)
        lines = _join("", _join(separator, *cells), "\n")
        ends = np.frombuffer(lines.buffers()[1], np.int64, len(lines) + 1)
        stream.write(memoryview(lines.buffers()[2])[ends[0] : ends[-1]])
    if n_guarded:
        warn(
            f"{counted(n_guarded, 'cell')} that a spreadsheet would run as a formula got a"
            " leading '; --exact writes them unchanged"
        )


def _quoted(text: pa.Array, separator: str) -> pa.Array:
    # A semicolon or tab splits cells in some spreadsheets, whichever separator the file uses.
    special = pc.match_substring_regex(text, f'[";\t\r\n{separator}]')
    if not special.true_count:
        return text
    return pc.if_else(special, _join("", '"', pc.replace_substring(text, '"', '""'), '"'), text)


def _join(separator: str, *parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(
        *(
            pa.scalar(part, pa.large_string()) if isinstance(part, str) else part
            for part in (*parts, separator)
        )
    )


def _write_parquet(table: pa.Table, stream: IO[bytes]) -> None:
    from pyarrow import parquet

    _require_distinct_names(table, "Parquet")
    parquet.write_table(table, stream)


def _write_jsonl(table: pa.Table, stream: IO[bytes]) -> None:
    _require_distinct_names(table, "JSON")
    for batch in table.to_batches(_BATCH_ROWS):
        lines = (json.dumps(row, ensure_ascii=False, default=str) for row in batch.to_pylist())
        stream.write("".join(f"{line}\n" for line in lines).encode())


def _write_workbook(table: pa.Table, stream: IO[bytes]) -> None:
    from xlsxwriter import Workbook

    too_large = InputError(
        "too large for a workbook (1,048,575 rows, 16,384 columns, 32,767 characters a cell); use .csv"
    )
    if table.num_rows >= 2**20 or table.num_columns > 2**14:
        raise too_large
    with Workbook(stream, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for j, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
            for i, value in enumerate([name, *column.to_pylist()]):
                if isinstance(value, bool):
                    sheet.write_boolean(i, j, value)
                elif isinstance(value, int | float) and abs(value) < 1e15:
                    sheet.write_number(i, j, value)
                elif value is not None and sheet.write_string(i, j, str(value)):  # never a formula
                    raise too_large


def _require_distinct_names(table: pa.Table, kind: str) -> None:
    if len(set(table.column_names)) < table.num_columns:
        raise InputError(f"a class is named like another column, which {kind} forbids; use .csv")
