"""Decode an audio file: with libsndfile where it is right about the length, else with FFmpeg."""

import io
import mmap
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import soundfile

from aar.errors import AarError
from aar.files.containers import examine
from aar.progress import log

if TYPE_CHECKING:
    from aar.files.ffmpeg import Track

BLOCK = 2**17  # samples
_REMEMBERED_FILES = 2**17
_SETTLING_SECONDS = 0.3  # that a lossy codec needs after a seek
_MP3_SKIP_SECONDS = 10  # libsndfile complains when it seeks in MP3, so it reads past this much
_SNDFILE_FAULTS = (soundfile.LibsndfileError, TypeError, ValueError)  # TypeError: a .raw name
_STATED_SIZE = re.compile(r"(?:data|SSND|Data Size|riff|Riff size)\s*: (\d+) \(should be (\d+)\)")


class AudioFile:
    """A file on disk or in memory, which is probed once. Threads may share it."""

    seconds: float
    rate: int
    channels: int

    def __init__(self, content: Path | bytes, name: str):
        self._content, self._name = content, name
        self._suffix = os.path.splitext(name)[1].lower()
        self._tracks: list[Track] = []  # one for each joined file; none while libsndfile serves
        self._format = ""  # as libsndfile names it
        self._probed = self._warned = False
        self.lock = Lock()
        self.weights: np.ndarray | None = None  # that mix its channels, once they are known

    def probe(self) -> AudioFile:
        """Find its length, rate and channels."""
        with self.lock:
            if not self._probed:
                self._probe()
                self._probed = True
        return self

    def _probe(self) -> None:
        with self._open() as file:
            self._size = file.seek(0, os.SEEK_END)
            if not self._size:
                raise AarError(f"{self._name}: the file is empty; record or copy it again")
            if isinstance(self._content, bytes):
                self._framing = examine(self._content, self._suffix)
            else:
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                    self._framing = examine(data, self._suffix)
        if not (self._framing.plain and self._probe_with_sndfile()):
            self._scan_with_ffmpeg()
            self.seconds = sum(track.seconds for track in self._tracks)
            self.rate = max(track.rate for track in self._tracks)
            self.channels = max(track.channels for track in self._tracks)
        if self._framing.damaged or any(track.damaged for track in self._tracks):
            self._warn_of_damage()

    def _probe_with_sndfile(self) -> bool:
        with suppress(*_SNDFILE_FAULTS), self._open_with_sndfile() as file:
            if file.frames >= 2**62 or not file.seekable():  # a stream's header may not say
                return False
            if file.format == "FLAC" and file.frames:  # this fails if it is cut off
                file.seek(file.frames - 1)
            self._format = file.format
            self.seconds = file.frames / file.samplerate
            self.rate, self.channels = file.samplerate, file.channels
            size = None if file.format.startswith("WAV") else _STATED_SIZE.search(file.extra_info)
            if size and int(size[2]) < int(size[1]) < 0x7F00_0000:  # more means "unknown"
                self._warn_of_damage()
            return True
        return False

    def _scan_with_ffmpeg(self) -> None:
        from aar.files.ffmpeg import Track

        edges = [0, *self._framing.joins, self._size]
        tracks, cause = [], ""
        for span in map(range, edges, edges[1:], strict=False):
            try:
                tracks.append(Track(self._open, span, self._suffix, self._framing.overruns))
            except ValueError as error:
                cause = str(error)
        if not tracks:
            raise self._unreadable(cause)
        if cause:
            self._framing = self._framing._replace(damaged=True)
        if (first := tracks[0]).count > 1:
            log.info("%s: using sound track %d of %d", self._name, first.number, first.count)
        self._tracks = tracks

    def _unreadable(self, cause: str) -> AarError:
        with self._open() as file:
            if file.read(8)[4:] == b"ftyp" and cause.startswith(("Invalid data", "End of file")):
                return AarError(
                    f"{self._name}: not readable audio (its index is missing, so it was cut off "
                    "or never finished); copy it again, or rebuild it with a tool such as untrunc"
                )
        return AarError(f"{self._name}: not readable audio ({cause}); save it as WAV or FLAC")

    def _warn_of_damage(self) -> None:
        message = "%s: the file is damaged, cut off or unfinished; using the %.1f s that it holds"
        if not self._warned:
            self._warned = True
            log.warning(message, self._name, self.seconds)

    def blocks(self, first: int, size: int) -> Iterator[np.ndarray]:
        """Float32 (samples, channels) from sample `first` on, about `size` at a time."""
        if self._format == "MP3" and first > _MP3_SKIP_SECONDS * self.rate and not self._tracks:
            self._scan_with_ffmpeg()
        if not self._tracks:
            with suppress(soundfile.LibsndfileError):
                for block in self._sndfile_blocks(first, size):
                    first += len(block)
                    yield block
            if first >= (self.seconds - 0.1) * self.rate:
                return
            self._warn_of_damage()  # libsndfile stops at damage, and FFmpeg reads past it
            if not self._tracks:
                self._scan_with_ffmpeg()
        for track in self._tracks:
            length = round(track.seconds * self.rate)
            if first < length:
                try:
                    yield from track.blocks(max(first, 0), self.rate, self.channels)
                except ValueError as error:
                    raise self._unreadable(str(error)) from None
            first -= length

    def _sndfile_blocks(self, first: int, size: int) -> Iterator[np.ndarray]:
        with self._open_with_sndfile() as file:
            early = 0
            if self._format == "OGG":
                early = min(first, round(_SETTLING_SECONDS * self.rate))
            elif self._format == "MP3":  # in one read, since soundfile seeks after each
                early = first
                size = file.frames if size == BLOCK else size
            if first > early:
                file.seek(first - early)
            while len(block := file.read(early + size, "float32", always_2d=True)[early:]):
                yield block
                early = 0

    def _open(self) -> BinaryIO:
        if isinstance(self._content, bytes):
            return io.BytesIO(self._content)
        try:
            return self._content.open("rb")
        except OSError as error:
            raise _missing(self._name, error) from None

    def _open_with_sndfile(self) -> soundfile.SoundFile:
        if isinstance(self._content, bytes):
            return soundfile.SoundFile(self._open())
        path = self._content
        return soundfile.SoundFile(os.fsencode(path) if os.name == "posix" else path)


_known_lock = Lock()


def open_audio(path: Path) -> AudioFile:
    """The file, probed. What was learned of it is kept until it changes."""
    try:
        status = path.stat()
    except (OSError, ValueError) as error:  # ValueError: a zero byte in the name
        raise _missing(path, error) from None
    version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    with _known_lock:
        file = _known(str(path), path.absolute(), version)
    return file.probe()


@lru_cache(_REMEMBERED_FILES)
def _known(name: str, path: Path, _version: tuple[int, ...]) -> AudioFile:
    return AudioFile(path, name)


def _missing(name: object, error: Exception) -> AarError:
    return AarError(f"{name}: {getattr(error, 'strerror', error)}; give the path of an audio file")
