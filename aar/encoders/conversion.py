"""Keep a converted encoder in one file: its weights, then its graph, then a checksum."""

import io
import os
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from aar.encoders import store
from aar.progress import log

_FOOTER = struct.Struct("<QI")  # where the graph starts, and the CRC-32 of all before the footer
_BLOCK = 1 << 20  # bytes


class Converted(NamedTuple):
    graph: bytes
    path: Path  # of the weights
    content: bytes | None = None  # of that file, where it could not be written


def load_converted(name: str, key: bytes, write: Callable[[BinaryIO, str], bytes]) -> Converted:
    """From the cache, or else by `write(file, file_name)`, which returns the graph."""
    path = store.entry(store.WEIGHTS, key, ".bin")
    with suppress(OSError, ValueError), path.open("rb") as cached:
        graph = _read_graph(cached)
        store.mark_used(path)
        return Converted(graph, path)
    log.info("Converting the encoder %s; this happens once", name)
    store.forget_unused(store.WEIGHTS)
    try:
        with store.replacing(path) as file:
            graph = write(file, path.name)
            _append_graph(file, graph)
        return Converted(graph, path)
    except OSError as error:
        log.warning("%s: %s; the encoder will be converted at each start", path, error.strerror)
    memory = io.BytesIO()
    return Converted(write(memory, path.name), path, memory.getvalue())


def _append_graph(file: BinaryIO, graph: bytes) -> None:
    start = file.tell()
    file.write(graph)
    file.write(_FOOTER.pack(start, _checksum(file, file.tell(), start)))


def _read_graph(file: BinaryIO) -> bytes:
    end = file.seek(-_FOOTER.size, os.SEEK_END)
    start, checksum = _FOOTER.unpack(file.read())
    if start >= end or checksum != _checksum(file, end, start):
        raise ValueError("the file is damaged")
    file.seek(start)
    return file.read(end - start)


def _checksum(file: BinaryIO, end: int, checksum: int) -> int:
    """Continue `checksum` over the bytes before `end`, and leave the file there."""
    file.seek(0)
    for start in range(0, end, _BLOCK):
        checksum = zlib.crc32(file.read(min(_BLOCK, end - start)), checksum)
    return checksum
