"""Paths, folders, archives and streams as the documents that they hold."""

from __future__ import annotations

import codecs
import gzip
import io
import lzma
import math
import os
import re
import struct
import sys
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from .._base.buckets import BucketPath, in_bucket
from .._base.errors import InputError, listed
from .._data.rows import FILE, FOLDER, PATH
from . import inspect_log

# An archive may hold this much, plus so many times its own size.
_UNPACKED_BASE, _UNPACKED_RATIO = 2**28, 200
_ENDINGS = ".csv .tsv .txt .json .jsonl .ndjson .parquet .xlsx .gz .manifest .ann .eval".split()  # noqa: SIM905
# Files that hold one annotator's marks on one task, by their first bytes. brat's are known by their name.
BRAT, WEBANNO, LABELME, PNG = "brat", "WebAnno TSV", "LabelMe or Pascal VOC", "PNG masks"
_FORMS = {
    rb"#FORMAT=WebAnno TSV 3": WEBANNO,
    rb"\s*(<\?xml[^>]*>\s*)?<annotation[\s>]": LABELME,
    rb'\s*\{\s*("version": *"[^"]*",\s*)?("flags": *(null|\{[^}]*\}),\s*)?"shapes": *\[': LABELME,
    rb"\x89PNG": PNG,
}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_UNSUPPORTED = {  # by their first bytes
    rb"SQLite format 3\0": "an SQLite database",
    rb".{8}DUCK..\0\0": "a DuckDB database",
    rb"ARROW1\0|\xff{4}": "an Arrow or Feather file",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x89HDF": "an HDF5 file",
    rb"MATLAB \d\.\d MAT-": "a MATLAB file",
    rb"RD[XA]\d\n|X\n\0": "an R data file",
    rb"\$FL[23]@": "an SPSS file",
    rb"<stata_dta>": "a Stata file",
    rb"Obj\x01": "an Avro file",
    rb"\xff\xd8\xff|II\*\0|MM\0\*": "an image other than PNG",
    rb'"?__label__': "fastText",
    rb'\s*\{\s*"(dm_format_version|infos?": *\{\},\s*"categories": *\{)': "Datumaro's own format",
    rb"-DOCSTART-": "CoNLL",
    rb"%PDF-": "a PDF document",
    rb"(?i)\s*<(!doctype html|html[ >])": "a web page",
    rb"version https://": "a Git LFS pointer without its data",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "an archive other than zip or gzip",
}
_YOLO = re.compile(rb"\d+( [01]\.\d+){4}")  # a class, and a box or corners in shares of the image
_UNSUPPORTED_ARCHIVES = {  # by a member
    "word/document.xml": "a Word document",
    "META-INF/manifest.xml": "an OpenDocument file",
}
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    lzma.LZMAError,
)


@dataclass(frozen=True)
class Document:
    name: str
    open: Callable[[], AbstractContextManager[Any]]
    file: Path | BucketPath | None = None  # where its bytes lie just as they are
    size: int = 0  # of its file, packed or not, if another process can open that too
    limit: float = math.inf  # bytes that it may unpack to
    owner: str | None = None  # among several documents, what tells its name from the others
    path: Mapping[str, str] = field(default_factory=dict)  # as in `Table`
    was_named: bool = False  # by the user, and not found in a folder or archive
    partition: Mapping[str, str] = field(default_factory=dict)  # from folders named column=value
    form: str = ""  # where it holds one annotator's marks on one task

    def chunks(self, size: int) -> Iterator[bytes]:
        with _reporting(self), self.open() as stream:
            total = 0
            while data := stream.read(size):
                if (total := total + len(data)) > self.limit:
                    raise _too_large(self.name, self.limit)
                yield data

    def head(self, size: int) -> bytes:
        with _reporting(self), self.open() as stream:
            return stream.read(size)

    def read(self) -> bytes:
        return b"".join(self.chunks(2**24))


def unsupported(name: str, what: str) -> InputError:
    return InputError(
        f"{name}: is {what}, which is not read. Save its answers as a CSV table with the columns"
        " task, worker and label, and for spans start and end"
    )


def is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike | io.IOBase)


def is_stream(source: Any) -> bool:
    return isinstance(source, io.IOBase) or str(source) == "-"


def path_of(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace(os.sep, "/").removesuffix(".gz"))


def name_of(source: Any) -> str:
    if isinstance(source, io.IOBase):
        return str(getattr(source, "name", "stream"))
    return "standard input" if is_stream(source) else str(in_bucket(source) or source)


def name_of_all(files: Sequence[Any]) -> str:
    return "table" if not files else name_of(files[0]) if len(files) == 1 else f"{len(files)} files"


def documents(sources: Iterable[Any]) -> list[Document]:
    """A folder or zip gives its data files in order of name. `-` is standard input."""
    found = [document for source in sources for document in _documents(source)]
    named = {document.name for document in found}
    texts = (
        own.name.removesuffix(".ann") + ".txt" for own in found if own.form == BRAT and own.file
    )
    found += [own for name in {*texts} - named if os.path.isfile(name) for own in _documents(name)]
    if any("INITIAL_CAS." in own.name and not own.form for own in found):
        raise InputError(
            f"{found[0].name}: is of an INCEpTION project. Export that as WebAnno TSV 3"
        )
    lists = [own for own in found if own.name.endswith(".txt") and not own.was_named]
    if len(boxes := [own for own in lists[:20] if _YOLO.match(own.head(200))]) > 1:
        raise unsupported(boxes[0].name, "a file of YOLO")
    paths = [path_of(document.name) for document in found]
    # The innermost folders that differ, counted from the files.
    levels = [
        *zip(*(path.parts[-2::-1] for path in paths), strict=False),
        [path.parent.name for path in paths],
    ]
    folders = next((own for own in levels if len(set(own)) > 1), levels[-1])
    stems = [path.stem for path in paths]
    namings = (stems, folders, list(map("{}/{}".format, folders, stems)), list(map(str, paths)))
    owners = next(names for names in namings if len(set(names)) == len(set(paths)))
    return [
        replace(
            own,
            owner=owner if len(found) > 1 else None,
            path={FILE: stem, FOLDER: folder, PATH: owner},
        )
        for own, stem, folder, owner in zip(found, stems, folders, owners, strict=True)
    ]


def _documents(source: Any) -> Iterator[Document]:
    if is_stream(source):
        data = (source if isinstance(source, io.IOBase) else sys.stdin.buffer).read()
        yield from _held(
            name_of(source), data.encode(errors="replace") if isinstance(data, str) else data
        )
        return
    name = name_of(source)
    try:
        for path, inside, size in _files_in(in_bucket(source) or Path(source)):
            name = str(path)
            if isinstance(path, Path):
                if not path.is_file():  # a pipe can be read only once
                    yield from _held(name, path.read_bytes())
                    continue
                path = path.absolute()
            pairs = (part.partition("=") for part in inside.split("/")[:-1])
            partition = {
                column: unquote(value).replace(_HIVE_NULL, "")
                for column, equals, value in pairs
                if equals
            }
            document = Document(
                name,
                partial(path.open, "rb"),
                path,
                size,
                was_named=not inside,
                partition=partition,
            )
            yield from _unpacked(document, _limit(size))
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from None


def _files_in(source: Path | BucketPath) -> list[tuple[Path | BucketPath, str, int]]:
    """(a data file, its name inside the source, its bytes)"""
    if isinstance(source, Path):
        n = len(source.parts)
        return [(own, "/".join(own.parts[n:]), own.stat().st_size) for own in data_files(source)]
    if (about := source.info()).is_file:
        return [(source, "", about.size)]
    if not (sizes := source.sizes()):
        raise FileNotFoundError("No such file or directory")
    return [(source / name, name, sizes[name]) for name in _in_order(sizes, source)]


def data_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    n = len(os.path.join(path, ""))
    whole = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    inside = {name[n:].replace(os.sep, "/") for name in whole if os.path.isfile(name)}
    return [path / name for name in _in_order(inside, path)]


def _in_order(inside: Collection[str], folder: Path | BucketPath) -> list[str]:
    if not (files := sorted(_data_names(inside), key=lambda name: name.split("/"))):
        raise InputError(f"{folder}: no answers: the folder has no data files{_others(inside)}")
    return files


def _others(names: Collection[str]) -> str:
    endings = sorted({PurePosixPath(name).suffix.lower() for name in names} - {""})
    cure = "Convert them to a CSV table with the columns task, worker and label"
    return f". Files that end in {listed(endings)} are not read. {cure}" if endings else ""


def _data_names(names: Collection[str]) -> list[str]:
    """XML, archives and pictures count only where nothing else does, since they also lie beside data."""
    if any(re.search(r"(^|/)exportedproject[^/]*$", name) for name in names):  # INCEpTION's
        names = [name for name in names if "annotation" in PurePosixPath(name).parts[:-1]]
    if any(name.endswith(".parquet") for name in names):  # Spark and Arrow skip these too
        names = [name for name in names if not re.search(r"(^|/)_[^/=]*(/|$)", name)]
    # Of Pascal VOC and of Potato, only these hold answers.
    for own in (
        r"Annotations/.*\.xml",
        r"SegmentationClass/.*\.png",
        r"(annotated_instances\.jsonl|user_state\.json)",
    ):
        names = [name for name in names if re.search(f"(^|/){own}$", name)] or names
    names = [
        name for name in names if name.rpartition("/")[2] not in ("classes.txt", "labelmap.txt")
    ]
    choices = (_ENDINGS, [".xml"], [".zip"], [".png"])
    return next(filter(None, ([n for n in names if _holds_data(n, own)] for own in choices)), [])


def _holds_data(name: str, endings: list[str]) -> bool:
    """Label Studio's storage names each file by a bare number."""
    stem, suffix = os.path.splitext(last := name.rpartition("/")[2].lower())
    is_hidden = re.search(r"(^|/)(\.(?!\.?/)|__MACOSX|~\$)", name)
    return (suffix in endings or last.isdigit()) and not is_hidden and stem != "readme"


def _held(name: str, data: bytes) -> Iterator[Document]:
    return _unpacked(Document(name, partial(io.BytesIO, data), was_named=True), _limit(len(data)))


def _unpacked(document: Document, limit: int, depth: int = 0) -> Iterator[Document]:
    name, magic = document.name, document.head(512)
    forms = (
        form
        for start, form in _FORMS.items()
        if re.match(start, magic.removeprefix(codecs.BOM_UTF8))
    )
    if form := BRAT if name.endswith(".ann") else next(forms, ""):
        yield replace(document, form=form)
        return
    for start, what in _UNSUPPORTED.items():
        if re.match(start, magic, re.DOTALL):
            raise unsupported(name, what)
    if magic.startswith(b"\x1f\x8b"):
        inner = [replace(document, open=partial(_gunzipped, document), file=None, limit=limit)]
    elif magic.startswith(b"PK\x03\x04"):
        with _reporting(replace(document, limit=limit)):
            archive = zipfile.ZipFile(io.BytesIO(data := document.read()))
        if inspect_log.START in archive.namelist():
            if max(member.file_size for member in archive.infolist()) > limit:
                raise _too_large(name, limit)
            with _reporting(replace(document, limit=limit)):
                data = inspect_log.as_json(archive, data)
            yield replace(document, open=partial(io.BytesIO, data), file=None, size=0)
            return
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise _too_large(name, limit)
        for member, what in _UNSUPPORTED_ARCHIVES.items():
            if any(own.endswith(member) for own in archive.namelist()):
                raise unsupported(name, what)
        if "[Content_Types].xml" in archive.namelist():  # a workbook
            yield document
            return
        members = sorted(_data_names(archive.namelist()))
        inner = [Document(f"{name}/{m}", partial(archive.open, m), limit=limit) for m in members]
    else:
        yield document
        return
    if not inner or depth > 1:
        raise InputError(f"{name}: no answers: the archive has no data files")
    for part in inner:
        yield from _unpacked(part, limit, depth + 1)


@contextmanager
def _gunzipped(document: Document) -> Iterator[gzip.GzipFile]:
    with document.open() as packed, gzip.GzipFile(fileobj=packed) as stream:
        yield stream


@contextmanager
def _reporting(document: Document) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or error
        if document.limit < math.inf:
            cause = f"the archive is damaged or locked, and cannot be read ({cause})"
        raise InputError(f"{document.name}: {cause}") from None


def _limit(size: int) -> int:
    return _UNPACKED_BASE + _UNPACKED_RATIO * size


def _too_large(name: str, limit: float) -> InputError:
    return InputError(
        f"{name}: unpacks to over {limit / 1e6:,.0f} MB, which is the limit for its size;"
        " unpack it yourself"
    )
