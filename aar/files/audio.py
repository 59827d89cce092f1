"""Read audio as blocks of mono float32 samples, at the rate that the caller names."""

import io
import math
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soxr

from aar.errors import AarError
from aar.files.channels import mixing_weights
from aar.files.codecs import BLOCK, AudioFile, open_audio

AUDIO_SUFFIXES = {
    ".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".au", ".snd",
    ".caf", ".sph", ".nist", ".wv", ".ape", ".tta", ".shn", ".voc",
    ".mp3", ".mp2", ".mpga", ".ogg", ".oga", ".opus", ".spx", ".m4a", ".m4b", ".aac", ".ac3",
    ".eac3", ".amr", ".awb", ".3ga", ".3gpp", ".gsm", ".wma", ".mka", ".weba", ".dss", ".oma",
    ".ra", ".webm", ".mp4", ".m4v", ".mkv", ".mov", ".avi", ".3gp", ".3g2", ".mpg", ".mpeg", ".ts",
    ".mts", ".m2ts", ".vob", ".wmv", ".asf", ".flv", ".ogv", ".mxf", ".dv", ".rm",
}  # fmt: skip
LOWEST_RATE, HIGHEST_RATE = 1000, 768_000  # Hz
MOST_HOURS = 24
MOST_STREAM_BYTES = 2**32  # of an open file or a pipe, which is held in memory
_HELD_VALUES = 2**23  # up to this many samples are decoded once, to be both weighed and mixed


@dataclass(frozen=True)
class Samples:
    """Audio in memory: (samples, channels), of any scale."""

    values: np.ndarray
    rate: int
    channel: int | None = None

    def __str__(self) -> str:
        return "the array"

    @property
    def seconds(self) -> float:
        return len(self.values) / self.rate

    @property
    def channels(self) -> int:
        return self.values.shape[1]

    def blocks(self, first: int, size: int) -> Iterator[np.ndarray]:
        for at in range(first, len(self.values), size):
            yield self.values[at : at + size].astype(np.float32)


@dataclass(frozen=True, eq=False, repr=False)
class FileBytes:
    """The content of an audio file, in memory."""

    data: bytes
    name: str
    channel: int | None = None

    def __str__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple:
        return FileBytes, (self.data, self.name, self.channel)  # a cluster's worker probes afresh

    @cached_property
    def file(self) -> AudioFile:
        return AudioFile(self.data, self.name)


@dataclass(frozen=True)
class Excerpt:
    """A part of a file, in seconds. Channels count from 1, and None mixes them."""

    path: Path
    start: float = 0.0
    end: float = math.inf
    channel: int | None = None

    def __str__(self) -> str:
        notes = [] if self.channel is None else [f"channel {self.channel}"]
        if self.end != math.inf:
            notes.append(f"{self.start:.2f} to {self.end:.2f} s")
        elif self.start:
            notes.append(f"from {self.start:.2f} s")
        return f"{self.path} ({', '.join(notes)})" if notes else str(self.path)


Source = Path | Samples | FileBytes | Excerpt
Audio = str | os.PathLike[str] | np.ndarray | bytes | bytearray | memoryview | BinaryIO
_Opened = AudioFile | Samples


def as_source(audio: Audio | Source, rate: int | None, channel: int | None = None) -> Source:
    """What a Python caller gave, checked. An open file or a pipe is read whole, now."""
    if isinstance(audio, Samples | FileBytes | Excerpt):
        return audio if channel is None else replace(audio, channel=channel)
    if isinstance(audio, str | os.PathLike):
        if os.path.exists(audio) and Path(audio).is_fifo():
            with open(audio, "rb") as pipe:
                return _from_stream(pipe, channel)
        return Path(audio) if channel is None else Excerpt(Path(audio), channel=channel)
    if isinstance(audio, bytes | bytearray | memoryview):
        return FileBytes(bytes(audio), "the bytes", channel)
    if hasattr(audio, "read"):
        return _from_stream(audio, channel)
    return as_samples(audio, rate, channel)


def as_samples(array: np.ndarray, rate: int | None, channel: int | None = None) -> Samples:
    values = np.asarray(array)
    if rate is None:
        raise AarError("an array of samples needs its rate; pass rate=16000 or the like")
    channels_last = values.ndim == 2 and 1 <= values.shape[1] <= 32
    if values.dtype.kind not in "fiu" or not (values.ndim == 1 or channels_last):
        raise AarError(
            f"the array has shape {values.shape} and type {values.dtype}; "
            "pass numbers shaped (samples,) or (samples, channels)"
        )
    check_rate(rate, "the array")
    return Samples(values if channels_last else values[:, None], rate, channel)


def _from_stream(file: Any, channel: int | None) -> FileBytes:
    name = file.name if isinstance(getattr(file, "name", None), str) else "the open file"
    if isinstance(file, io.TextIOBase):
        raise AarError(f'{name}: it is open as text; open it with "rb"')
    content = io.BytesIO()
    try:
        if hasattr(file, "seekable") and file.seekable():
            file.seek(0)
        while part := file.read(2**20):
            content.write(part)
            if content.tell() > MOST_STREAM_BYTES:
                raise AarError(
                    f"{name}: over the limit of {MOST_STREAM_BYTES >> 30} GB; give its path instead"
                )
    except (OSError, ValueError) as error:
        raise AarError(f'{name}: it cannot be read ({error}); open it with "rb"') from None
    return FileBytes(content.getvalue(), name, channel)


def absolute(source: Source) -> Source:
    if isinstance(source, Excerpt):
        return replace(source, path=source.path.absolute())
    return source.absolute() if isinstance(source, Path) else source


def read_header(source: Source) -> tuple[float, int]:
    """A recording's length in seconds and its rate. Asking again costs only a `stat`."""
    audio = _open(source)
    start, end = _span(source, audio.seconds) or (0, audio.seconds)
    return end - start, audio.rate


def count_channels(source: Source) -> int:
    """How many channels the recording has, whichever of them `source` names."""
    return _open(source).channels


def read_blocks(source: Source, rate: int, band_rate: int | None = None) -> Iterator[np.ndarray]:
    """The audio in order, a few seconds at a time. A lower `band_rate` band-limits it."""
    audio = _open(source)
    resample = Resampler(audio.rate, rate, band_rate)
    yield from map(resample, _mono(source, audio))
    if len(rest := resample(np.zeros(0, np.float32), last=True)):
        yield rest


def read_samples(source: Source, rate: int, band_rate: int | None = None) -> np.ndarray:
    """All of a short recording."""
    return np.concatenate([np.zeros(0, np.float32), *read_blocks(source, rate, band_rate)])


def _mono(source: Source, audio: _Opened) -> Iterator[np.ndarray]:
    first, count = 0, sys.maxsize
    if span := _span(source, audio.seconds):
        first, count = round(span[0] * audio.rate), round((span[1] - span[0]) * audio.rate)
    channel = 1 if audio.channels == 1 else getattr(source, "channel", None)
    blocks: Iterable[np.ndarray] = _read_range(source, audio, first, count)
    if channel:
        return (np.ascontiguousarray(block[:, channel - 1]) for block in blocks)
    whole: Iterable[np.ndarray] = _read_range(source, audio, 0, sys.maxsize)
    if not span and audio.seconds * audio.rate * audio.channels <= _HELD_VALUES:
        blocks = whole = list(whole)
    weights = _weights(audio, whole)
    return (block @ weights for block in blocks)


def _weights(audio: _Opened, whole: Iterable[np.ndarray]) -> np.ndarray:
    """One mix for the whole recording, so that every excerpt of it is mixed alike."""
    if isinstance(audio, Samples):
        return mixing_weights(whole, audio.rate, audio.channels)
    with audio.lock:
        if audio.weights is None:
            audio.weights = mixing_weights(whole, audio.rate, audio.channels)
        return audio.weights


def _read_range(source: Source, audio: _Opened, first: int, count: int) -> Iterator[np.ndarray]:
    for decoded in audio.blocks(first, min(max(count, 1), BLOCK)):
        block = decoded[:count]
        check_finite(block, source)
        yield block
        count -= len(block)
        if count <= 0:
            return


class Resampler:
    """Takes mono float32 samples block by block, as `read_blocks` and live input do."""

    def __init__(self, from_rate: int, to_rate: int, band_rate: int | None):
        rates = pairwise([from_rate, min(band_rate or from_rate, from_rate), to_rate])
        self._stages = [soxr.ResampleStream(old, new, 1) for old, new in rates if old != new]

    def __call__(self, samples: np.ndarray, last: bool = False) -> np.ndarray:
        for stage in self._stages:
            samples = stage.resample_chunk(samples, last)
        return samples


def check_finite(samples: np.ndarray, name: object) -> None:
    if not np.isfinite(samples).all():
        raise AarError(f"{name}: some samples are NaN or infinite; export the audio again")


def check_rate(rate: int, name: object) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise AarError(f"{name}: {rate} Hz is not a speech sample rate; check its source")


def check_channel(channel: int | None, channels: int, name: object) -> None:
    if channel is not None and not 1 <= channel <= channels:
        choice = "it has only channel 1" if channels == 1 else f"choose from 1 to {channels}"
        raise AarError(f"{name}: there is no channel {channel}; {choice}")


def _open(source: Source) -> _Opened:
    whole = source.path if isinstance(source, Excerpt) else source
    audio: _Opened
    if isinstance(whole, Samples):
        audio = whole
    else:
        audio = whole.file.probe() if isinstance(whole, FileBytes) else open_audio(whole)
    check_rate(audio.rate, whole)
    check_channel(getattr(source, "channel", None), audio.channels, whole)
    if audio.seconds > MOST_HOURS * 3600:
        raise AarError(f"{whole}: longer than the limit of {MOST_HOURS} hours; split it")
    return audio


def _span(source: Source, seconds: float) -> tuple[float, float] | None:
    """The times that `source` takes from a recording of this length, or None for all of it."""
    if not isinstance(source, Excerpt) or (source.start, source.end) == (0, math.inf):
        return None
    if not 0 <= source.start < source.end:
        raise AarError(f"{source}: the interval ends before it starts; correct its times")
    if seconds + 0.5 < source.end < math.inf or source.start >= seconds:
        raise AarError(f"{source}: the audio ends at {seconds:.2f} s; correct the times")
    return source.start, min(source.end, seconds)
