"""Files in S3 and Google Cloud Storage, through `pyarrow.fs`, which finds credentials in the environment."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

from .errors import InputError
from .lazy import pa

_URL = re.compile(
    r"(s3|gs)://?([^/]+)/*(.*)", re.DOTALL
)  # a `Path` keeps only one of the two slashes


@dataclass(frozen=True)
class BucketPath:
    """An object in a bucket, or a prefix that serves as a folder. Its methods raise `OSError`."""

    scheme: str
    bucket: str
    key: str

    def __str__(self) -> str:
        return f"{self.scheme}://{self._path}"

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def parent(self) -> BucketPath:
        return BucketPath(self.scheme, self.bucket, self.key.rpartition("/")[0])

    def __truediv__(self, name: str) -> BucketPath:
        return BucketPath(self.scheme, self.bucket, f"{self.key}/{name}".lstrip("/"))

    @property
    def _path(self) -> str:
        return f"{self.bucket}/{self.key}".rstrip("/")

    @contextmanager
    def _system(self) -> Iterator[Any]:
        try:
            yield _file_system(self.scheme, self.bucket, os.getpid())
        except pa.ArrowException as error:
            raise OSError(str(error)) from None

    def info(self) -> Any:
        with self._system() as system:
            return system.get_file_info(self._path)

    def is_file(self) -> bool:
        return bool(self.info().is_file)

    def is_dir(self) -> bool:
        return bool(self.info().type.name == "Directory")

    def sizes(self, pattern: str = "") -> dict[str, int]:
        """The bytes of each file below this folder, or of those directly in it that match a pattern."""
        from pyarrow import fs

        with self._system() as system:
            inside = system.get_file_info(fs.FileSelector(self._path, True, not pattern))
        found = {own.path[len(self._path) + 1 :]: own.size for own in inside if own.is_file}
        return {name: size for name, size in found.items() if fnmatchcase(name, pattern or "*")}

    def open(self, _: str = "rb") -> Any:
        with self._system() as system:
            return system.open_input_file(self._path)

    def upload(self, file: Path) -> None:
        """The object appears whole or not at all."""
        from pyarrow import fs

        with self._system() as system:
            local = fs.LocalFileSystem()
            fs.copy_files(
                str(file), self._path, source_filesystem=local, destination_filesystem=system
            )

    def unlink(self) -> None:
        with self._system() as system:
            system.delete_file(self._path)


def in_bucket(path: Any) -> BucketPath | None:
    """The object that a text or path names, if it starts with s3:// or gs://."""
    is_name = isinstance(path, str | os.PathLike)
    if not is_name or not (found := _URL.fullmatch(str(path).replace(os.sep, "/"))):
        return None
    # A secret key may hold a slash. Names go into messages and reports, so this one is not repeated.
    if re.search("[:@?]", found[2]) or re.search(r"\?\w+=", found[3]):
        raise InputError(
            f"an address in {found[1]}:// takes only a bucket and a path. Give credentials and the"
            " endpoint in the environment, such as AWS_ACCESS_KEY_ID and AWS_ENDPOINT_URL"
        )
    return BucketPath(found[1], found[2], found[3].rstrip("/"))


@cache
def _file_system(scheme: str, bucket: str, process: int) -> Any:
    """`process` is part of the cache's key, as connections do not survive a fork."""
    from pyarrow import fs

    return fs.FileSystem.from_uri(f"{scheme}://{bucket}")[0]
