"""Inspect's .eval file: a zip archive whose members may be packed with Zstandard."""

from __future__ import annotations

import struct
import zipfile

from .._base.lazy import pa

START = "_journal/start.json"
_ZSTANDARD, _HEADER = (
    93,
    struct.Struct("<26xHH"),
)  # its code, and a member's header with two lengths


def as_json(archive: zipfile.ZipFile, data: bytes) -> bytes:
    """The run and its samples' scores, as the JSON form of the log has them."""

    def member(name: str) -> bytes:
        about = archive.getinfo(name)
        if about.compress_type != _ZSTANDARD:
            return archive.read(name)
        start = (
            about.header_offset + _HEADER.size + sum(_HEADER.unpack_from(data, about.header_offset))
        )
        return pa.decompress(
            data[start : start + about.compress_size], about.file_size, "zstd", True
        )

    names = dict.fromkeys(archive.namelist())
    if "summaries.json" in names:
        samples = member("summaries.json")
    else:  # the run did not finish
        samples = b"[%b]" % b",".join(member(name) for name in names if name.startswith("samples/"))
    return b'{"status":"",%b,"samples":%b}' % (member(START).strip()[1:-1], samples)
