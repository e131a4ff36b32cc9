"""CSV and TSV, with every cell read as text."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator
from itertools import islice

from .._account import Origin
from .._errors import InputError
from .._lazy import pa


def read_delimited(data: bytes, name: str) -> tuple[Origin, pa.Table]:
    from pyarrow import csv as arrow_csv

    first_line = data.lstrip().partition(b"\n")[0]
    separator = max(",\t;", key=lambda mark: first_line.count(mark.encode()))
    header = next(_records(data, separator, name), None)
    if header is None:
        raise InputError(f"{name}: no answers: the file is empty")

    def place(row: int) -> str:
        return f"line {next(islice(_records(data, separator, name), row + 1, None))[0]}"

    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data if data.endswith(b"\n") else data + b"\n"),
            parse_options=arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            convert_options=arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(header[1], pa.string())
            ),
        )
    except pa.ArrowException as error:
        for line, cells in _records(data, separator, name):
            if len(cells) != len(header[1]):
                cause = f"{len(cells)} cells, where the header has {len(header[1])}"
                raise InputError(f"{name}, line {line}: {cause}") from None
        raise InputError(f"{name}: not a readable table ({error})") from None
    return Origin(name, place), table


def _records(data: bytes, separator: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """(first line, cells) of each row that is not empty. Slow: for the header and for errors."""
    reader = csv.reader(
        io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", newline=""), delimiter=separator
    )
    line = 1
    try:
        for cells in reader:
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except (csv.Error, UnicodeDecodeError) as error:
        raise InputError(f"{name}, line {line}: not a readable table ({error})") from None
