"""The folder that holds a run's features and finished stages, so that a killed run resumes."""

import hashlib
import io
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_type_hints

import msgspec
import numpy as np
from filelock import FileLock, Timeout

import aar
from aar.errors import AarError
from aar.files.text import write_new
from aar.progress import log

_MARK = "made-by-aar-train"  # holds the digest of the run's inputs
_LOCK = "lock"


@dataclass(frozen=True)
class Workspace:
    folder: Path

    def stage[**P, Result](
        self, function: Callable[P, Result], *arguments: P.args, **named: P.kwargs
    ) -> Result:
        """The function's result: from an earlier run with the same inputs, or else computed now."""
        path = self.folder / f"{function.__name__}.msgpack"
        if path.exists():
            log.info("Resuming: the %s stage is done already", function.__name__)
        else:
            write_new(path, [_encode(function(*arguments, **named))], overwrite=False)
        kind = get_type_hints(function)["return"]
        return msgspec.msgpack.decode(path.read_bytes(), type=kind, dec_hook=_rebuild)


@contextmanager
def open_workspace(output: Path | None, inputs: object) -> Iterator[Workspace]:
    """A folder beside `output`, for one run at a time. A run that fails leaves its stages there."""
    if output is None:
        with tempfile.TemporaryDirectory(prefix="aar-") as scratch:
            yield Workspace(Path(scratch))
        return
    folder = Path(os.path.realpath(output) + ".unfinished")
    code = [path.read_bytes() for path in sorted(Path(aar.__file__).parent.rglob("*.py"))]
    digest = hashlib.sha256(_encode([inputs, code, folder])).hexdigest()
    with _locked(folder, output):
        if (folder / _MARK).exists() and (folder / _MARK).read_text() != digest:
            log.info("The inputs have changed since the unfinished run, so this one starts afresh")
            _empty(folder)
        (folder / _MARK).write_text(digest)
        try:
            yield Workspace(folder)
        except AarError:
            if not any(folder.glob("*.msgpack")):
                _empty(folder)
            raise
        _empty(folder)


@contextmanager
def _locked(folder: Path, output: Path) -> Iterator[None]:
    """Hold the folder, and remove it afterwards if it is empty. A lock ends with its process."""
    names = set(os.listdir(folder)) if folder.is_dir() else set()
    if folder.is_file() or (names - {_LOCK} and _MARK not in names):
        raise AarError(f"{folder}: training needs this name for its working files; move the folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / _LOCK, blocking=False).acquire()
    except Timeout:
        raise AarError(
            f"{output}: another run is training this model; wait for it, or choose another name"
        ) from None
    try:
        with held:
            yield
    finally:
        with suppress(OSError):  # the next run may have moved in already
            if not (folder / _MARK).exists():
                (folder / _LOCK).unlink(missing_ok=True)
                folder.rmdir()


def _empty(folder: Path) -> None:
    (folder / _MARK).write_text("")  # a removal that is cut short must not be resumed from
    for path in folder.iterdir():
        if path.name not in (_MARK, _LOCK):
            path.unlink()
    (folder / _MARK).unlink()


def _encode(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_flatten)


def _flatten(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        np.save(buffer := io.BytesIO(), value, allow_pickle=False)
        return buffer.getvalue()
    return os.fsencode(value) if isinstance(value, Path) else value.item()


def _rebuild(kind: type, data: bytes) -> Any:
    return Path(os.fsdecode(data)) if kind is Path else np.load(io.BytesIO(data))
