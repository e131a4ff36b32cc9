"""Paths, folders, archives and streams as the documents that they hold."""

from __future__ import annotations

import codecs
import gzip
import io
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from .._base.errors import InputError
from .._base.memory import free_bytes

MAX_CELL = 2**24  # characters
_UNPACKED_BASE, _UNPACKED_RATIO = (
    2**28,
    200,
)  # an archive may hold this much, plus so many times its size
_ENDINGS = {
    ".csv",
    ".tsv",
    ".txt",
    ".json",
    ".jsonl",
    ".ndjson",
    ".parquet",
    ".xlsx",
    ".gz",
    ".manifest",
}
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Document(NamedTuple):
    name: str
    data: bytes

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name.replace(os.sep, "/").removesuffix(".gz"))


def is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike | io.IOBase)


def documents(source: Any) -> Iterator[Document]:
    """A folder or zip gives its data files in order of name. `-` is standard input."""
    if isinstance(source, io.IOBase) or str(source) == "-":
        stream: Any = source if isinstance(source, io.IOBase) else sys.stdin.buffer
        data = stream.read()
        name = "standard input" if stream is not source else str(getattr(stream, "name", "stream"))
        yield from _unpacked(Document(name, data.encode() if isinstance(data, str) else data))
        return
    path = Path(source)
    try:
        for path in data_files(Path(source)):
            yield from _unpacked(Document(str(path), path.read_bytes()))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


def data_files(path: Path) -> list[Path]:
    """The file itself, or a folder's data files in order of name."""
    if not path.is_dir():
        return [path]
    inside = (p for p in path.rglob("*") if _holds_data(p.relative_to(path).as_posix()))
    if not (files := sorted(p for p in inside if p.is_file())):
        raise InputError(f"{path}: no answers: the folder has no data files")
    return files


def _holds_data(name: str) -> bool:
    path = PurePosixPath(name)
    hidden = any(part.startswith((".", "__MACOSX", "~$")) and part != ".." for part in path.parts)
    return path.suffix.lower() in _ENDINGS and not hidden and path.stem.lower() != "readme"


def _unpacked(document: Document, depth: int = 0) -> Iterator[Document]:
    name, data = document
    if not data.startswith((b"\x1f\x8b", b"PK\x03\x04")):
        yield document
        return
    limit = min(
        _UNPACKED_BASE + _UNPACKED_RATIO * len(data), max(free_bytes() // 2, _UNPACKED_BASE)
    )
    too_large = InputError(
        f"{name}: unpacks to over {limit / 1e6:,.0f} MB, which is the limit for its size; unpack it yourself"
    )
    try:
        if data.startswith(b"PK"):
            archive = zipfile.ZipFile(io.BytesIO(data))
            if sum(member.file_size for member in archive.infolist()) > limit:
                raise too_large
            if "[Content_Types].xml" in archive.namelist():  # a workbook
                yield document
                return
            members = sorted(filter(_holds_data, archive.namelist()))
            inner = [Document(f"{name}/{member}", archive.read(member)) for member in members]
        else:
            stream, plain = gzip.GzipFile(fileobj=io.BytesIO(data)), io.BytesIO()
            while plain.write(stream.read(2**24)):
                if plain.tell() > limit:
                    raise too_large
            inner = [Document(name, plain.getvalue())]
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{name}: the archive is damaged or locked ({error})") from None
    if not inner or depth > 1:
        raise InputError(f"{name}: no answers: the archive has no data files")
    for part in inner:
        yield from _unpacked(part, depth + 1)


def wide_encoding(head: bytes, encoding: str | None) -> str | None:
    """UTF-16 or UTF-32, if that is named, or else shows in the first bytes."""
    if encoding is not None:
        return encoding if codecs.lookup(encoding).name.startswith(("utf-16", "utf-32")) else None
    marked = next((kind for mark, kind in _MARKS if head.startswith(mark)), None)
    if marked is None and head.count(0) > len(head) / 4:
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    return marked


def as_utf8(
    document: Document, encoding: str | None, notes: list[str], n_skipped: int = 0
) -> bytes:
    """Without a byte-order mark. Text that is neither marked nor UTF-8 is taken as Windows-1252.

    `n_skipped` lines of the file lie between the document's header and its other lines.
    """
    name, data = document
    encoding = encoding or wide_encoding(data[:4096], None)
    if encoding is None and not _is_utf8(data):
        encoding = "cp1252"
        notes.append(
            f"{name} is not UTF-8, and was read as Windows-1252 (--encoding names another)"
        )
    if encoding is not None:
        try:
            data = data.decode(encoding).encode()
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1 + n_skipped
            raise InputError(
                f"{name}, line {line}: not {encoding} text; name its --encoding"
            ) from None
        except (LookupError, UnicodeError):
            raise InputError(f"{name}: cannot be read with the encoding {encoding!r}") from None
    data = data.removeprefix(codecs.BOM_UTF8).rstrip(b"\x1a\0")
    if (place := data.find(0)) >= 0:
        line = data.count(b"\n", 0, place) + 1 + n_skipped
        raise InputError(f"{name}, line {line}: holds binary data, and is not a table or JSON")
    return data


def _is_utf8(data: bytes) -> bool:
    if data.isascii():
        return True
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(data), 2**24):
            decoder.decode(data[start : start + 2**24], start + 2**24 >= len(data))
    except UnicodeDecodeError:
        return False
    return True
