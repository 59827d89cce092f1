"""A folder's index: each recording's lattices and CTC outputs, in shards that are written whole.

A shard lists its recordings with their sizes and times, so a changed recording is passed over
there and indexed again. A run that is cut short loses only the shard that it was filling.
"""

import hashlib
import io
import os
import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import msgspec
import numpy as np

from aar.corpus.folders import list_files
from aar.errors import AarError
from aar.files.audio import AUDIO_SUFFIXES, as_source
from aar.files.caches import any_cache, can_write
from aar.files.text import write_new
from aar.keywords.shard import LAYOUT, Shard
from aar.model.model import Model
from aar.progress import log
from aar.recognition.recognizer import Recognizer

FOLDER_NAME = ".aar-index"
_SHARD_SECONDS = 900  # of audio
_SAVE_SECONDS = 60  # of work, which is the most that an interruption loses beside one recording
_KEPT_MODELS = 3  # whose indexes a folder keeps: those used last


class _Stamp(NamedTuple):
    name: str  # inside the folder, with its bytes as Latin-1
    size: int
    modified: int  # ns


class Index:
    """Opening it brings it up to date."""

    def __init__(self, folder: Path, model: Model, channel: int | None, jobs: int | None):
        self._home = _home(folder) / _digest(model, channel)
        self._paths, self._words = _recordings(folder), len(model.lexicon.words)
        self.faults: list[str] = []
        # For each shard, the path of each of its recordings, or None where that is out of date.
        self._shards: dict[Path, list[Path | None]] = {}
        missing = dict(self._paths)
        for shard in sorted(self._home.glob("shard-*.npz")):
            paths = [missing.pop(stamp, None) for stamp in _stamps(shard)]
            if any(paths):
                self._shards[shard] = paths
            else:
                shard.unlink(missing_ok=True)
        if missing:
            log.info("Indexing %d of %d recordings", len(missing), len(self._paths))
            self._add(list(missing), Recognizer(model, jobs=jobs), channel)
        self._forget_other_models()

    def shards(self) -> Iterator[tuple[Shard, list[Path | None]]]:
        for path, recordings in self._shards.items():
            try:
                with np.load(path) as arrays:
                    shard = Shard(*(arrays[name] for name in Shard._fields))
                shard.check(len(recordings), self._words)
            except OSError, ValueError, KeyError, BadZipFile:
                path.unlink(missing_ok=True)
                raise AarError(
                    f"{path}: this part of the index was damaged; search again"
                ) from None
            yield shard, recordings

    def _add(self, stamps: list[_Stamp], recognizer: Recognizer, channel: int | None) -> None:
        sources = [as_source(self._paths[stamp], None, channel) for stamp in stamps]
        pending: dict[_Stamp, Shard] = {}
        seconds, saved = 0.0, time.monotonic()
        try:
            for stamp, result in zip(stamps, recognizer.decode_all(sources), strict=True):
                if isinstance(result, AarError):
                    log.error("%s", result)
                    self.faults.append(str(result))
                    continue
                pending[stamp] = shard = Shard.of(result, recognizer.model)
                seconds += shard.times.max(initial=0)
                if seconds > _SHARD_SECONDS or time.monotonic() > saved + _SAVE_SECONDS:
                    full, pending, seconds, saved = pending, {}, 0.0, time.monotonic()
                    self._save(full)
        finally:
            self._save(pending)

    def _save(self, recordings: dict[_Stamp, Shard]) -> None:
        if recordings:
            stamps = np.frombuffer(msgspec.json.encode(list(recordings)), np.uint8)
            arrays = Shard.joined(list(recordings.values()))._asdict()
            np.savez(content := io.BytesIO(), stamps=stamps, **arrays)
            path = self._home / f"shard-{uuid.uuid4().hex}.npz"
            write_new(path, [content.getvalue()], overwrite=False)
            self._shards[path] = [self._paths[stamp] for stamp in recordings]

    def _forget_other_models(self) -> None:
        with suppress(OSError):
            os.utime(self._home)
            homes = sorted(self._home.parent.glob("model-*"), key=os.path.getmtime, reverse=True)
            for home in homes[_KEPT_MODELS:]:
                shutil.rmtree(home)


def _home(folder: Path) -> Path:
    """Inside the folder, so that it moves and goes with the recordings, if that can be written."""
    own = folder.absolute() / FOLDER_NAME
    if can_write(own) and not own.is_symlink():
        return own
    return any_cache() / "indexes" / hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:32]


def _digest(model: Model, channel: int | None) -> str:
    """Of all that decides what the index holds."""
    settings = msgspec.json.encode([LAYOUT, model.config, channel, model.lexicon.words])
    digest, acoustics = hashlib.sha256(settings), model.acoustics
    arrays: Sequence[np.ndarray] = [
        model.ngrams.log_prob,
        *(stream.gmm.means for stream in acoustics.gmms.values()),
        *(nnet.layers.last for nnet in acoustics.nnets.values()),
    ]
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return f"model-{digest.hexdigest()[:16]}"


def _recordings(folder: Path) -> dict[_Stamp, Path]:
    if not folder.is_dir():
        raise AarError(f"{folder}: not a folder; give the folder that holds the recordings")
    found = {}
    for path in (path for path in list_files(folder) if path.suffix.lower() in AUDIO_SUFFIXES):
        status = path.stat() if path.exists() else path.lstat()  # a broken link is named later
        name = os.fsencode("/".join(path.parts[len(folder.parts) :])).decode("latin-1")
        found[_Stamp(name, status.st_size, status.st_mtime_ns)] = path
    if not found:
        raise AarError(f"{folder}: it holds no audio files; give the folder of the recordings")
    return found


def _stamps(shard: Path) -> list[_Stamp]:
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), np.load(shard) as arrays:
        return msgspec.json.decode(arrays["stamps"].tobytes(), type=list[_Stamp])
    return []
