"""The folder that holds a run's features and finished stages, so that a killed run resumes."""

import hashlib
import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

import aar
from aar.errors import AarError
from aar.progress import log

Result = TypeVar("Result")
_MARK = "made-by-aar-train"  # holds the digest of the run's inputs


@dataclass(frozen=True)
class Workspace:
    folder: Path

    def stage(self, name: str, kind: type[Result], compute: Callable[[], Result]) -> Result:
        """The stage's result: from an earlier run with the same inputs, or else computed now."""
        path = self.folder / f"{name}.msgpack"
        if path.exists():
            log.info("Resuming: the %s stage is done already", name)
        else:
            path.with_suffix(".part").write_bytes(_encode(compute()))
            path.with_suffix(".part").replace(path)
        return msgspec.msgpack.decode(path.read_bytes(), type=kind, dec_hook=_rebuild)


@contextmanager
def open_workspace(output: Path | None, inputs: object) -> Iterator[Workspace]:
    """A folder beside `output`. It is removed unless the run is cut short."""
    if output is None:
        with tempfile.TemporaryDirectory(prefix="aar-") as scratch:
            yield Workspace(Path(scratch))
        return
    folder = Path(os.path.abspath(output) + ".unfinished")
    code = [path.read_bytes() for path in sorted(Path(aar.__file__).parent.rglob("*.py"))]
    digest = hashlib.sha256(_encode([inputs, code, folder])).hexdigest()
    if (folder / _MARK).exists():
        if (folder / _MARK).read_text() != digest:
            log.info("The inputs have changed since the unfinished run, so this one starts afresh")
            _remove(folder)
    elif folder.exists() and any(folder.iterdir()):
        raise AarError(f"{folder}: training needs this name for its working files; move the folder")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).write_text(digest)
    try:
        yield Workspace(folder)
    except AarError:
        _remove(folder)
        raise
    _remove(folder)


def _remove(folder: Path) -> None:
    (folder / _MARK).write_text("")  # a removal that is cut short must not be resumed from
    for path in folder.iterdir():
        if path.name != _MARK:
            path.unlink()
    shutil.rmtree(folder)


def _encode(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_flatten)


def _flatten(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        np.save(buffer := io.BytesIO(), value, allow_pickle=False)
        return buffer.getvalue()
    return os.fsencode(value) if isinstance(value, Path) else value.item()


def _rebuild(kind: type, data: bytes) -> Any:
    return Path(os.fsdecode(data)) if kind is Path else np.load(io.BytesIO(data))
