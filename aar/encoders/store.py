"""The encoders' files among the user's caches. Any of them may be missing or damaged."""

import hashlib
import os
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from aar.files.caches import any_cache

OUTPUTS, WEIGHTS = "encoded", "encoders"  # the folders
KEPT_DAYS = 30  # since a file was last used


def entry(folder: str, key: bytes, suffix: str) -> Path:
    return any_cache() / folder / f"{hashlib.sha256(key).hexdigest()[:32]}{suffix}"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that appears whole or not at all, so several processes may write it at once."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    part = path.with_name(f"{uuid.uuid4().hex}.part")
    try:
        with part.open("w+b") as file:
            yield file
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)


def remembered(key: str, compute: Callable[[], str]) -> str:
    """The result of `compute`, which runs only the first time for each key."""

    def checked(text: bytes) -> bytes:
        return b"%08x%s" % (zlib.crc32(text), text)

    path = entry(WEIGHTS, os.fsencode(key), ".txt")
    with suppress(OSError):
        if (stored := path.read_bytes()) == checked(stored[8:]):
            mark_used(path)
            return stored[8:].decode()
    result = compute()
    with suppress(OSError), replacing(path) as file:
        file.write(checked(result.encode()))
    return result


def mark_used(path: Path) -> None:
    with suppress(OSError):
        os.utime(path)


def forget_unused(folder: str) -> None:
    for path in (any_cache() / folder).glob("*"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - KEPT_DAYS * 86_400:
                path.unlink()
