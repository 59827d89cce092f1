"""Read audio as blocks of mono float32 samples, at the rate that the caller names."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soxr

from aar.errors import AarError
from aar.files.decoders import BLOCK, Opened, open_audio

AUDIO_SUFFIXES = {
    ".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".sph", ".aif", ".aiff", ".au",
    ".m4a", ".aac", ".amr", ".wma", ".webm", ".mp4", ".mkv", ".mov", ".avi", ".3gp",
}  # fmt: skip
LOWEST_RATE, HIGHEST_RATE = 1000, 768_000  # Hz
MOST_HOURS = 24


@dataclass(frozen=True)
class Samples:
    """Audio in memory: (samples,) or (samples, channels), of any scale."""

    values: np.ndarray
    rate: int

    def __str__(self) -> str:
        return "the array"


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


Source = Path | Samples | Excerpt
Audio = str | os.PathLike[str] | np.ndarray


def as_source(audio: Audio | Excerpt, rate: int | None, channel: int | None = None) -> Source:
    """What a Python caller gave, checked."""
    if isinstance(audio, Excerpt):
        return audio if channel is None else replace(audio, channel=channel)
    if isinstance(audio, str | os.PathLike):
        return Path(audio) if channel is None else Excerpt(Path(audio), channel=channel)
    values = np.asarray(audio)
    if rate is None:
        raise AarError("an array of samples needs its rate; pass rate=16000 or the like")
    channels_last = values.ndim == 2 and 1 <= values.shape[1] <= 32
    if values.dtype.kind not in "fiu" or not (values.ndim == 1 or channels_last):
        raise AarError(
            f"the array has shape {values.shape} and type {values.dtype}; "
            "pass numbers shaped (samples,) or (samples, channels)"
        )
    check_rate(rate, "the array")
    if channel is not None:
        values = values if values.ndim == 2 else values[:, None]
        check_channel(channel, values.shape[1], "the array")
        values = values[:, channel - 1]
    return Samples(values, rate)


def absolute(source: Source) -> Source:
    if isinstance(source, Excerpt):
        return replace(source, path=source.path.absolute())
    return source.absolute() if isinstance(source, Path) else source


def read_header(source: Source) -> tuple[float, int]:
    """A recording's length in seconds and its sample rate."""
    with _open(source) as opened:
        return opened.seconds, opened.rate


def count_channels(source: Source) -> int:
    """How many channels the recording has, whichever of them `source` names."""
    with _open(source) as opened:
        return opened.channels


def read_blocks(source: Source, rate: int, through: int | None = None) -> Iterator[np.ndarray]:
    """The audio in order, a few seconds at a time. Passing `through` a lower rate narrows it."""
    with _open(source) as opened:
        middle = min(through or opened.rate, opened.rate)
        yield from _resample(_resample(_mono(source, opened), opened.rate, middle), middle, rate)


def read_samples(source: Source, rate: int) -> np.ndarray:
    """All of a short recording."""
    return np.concatenate([np.zeros(0, np.float32), *read_blocks(source, rate)])


def _mono(source: Source, opened: Opened) -> Iterator[np.ndarray]:
    start, left = 0, sys.maxsize
    if isinstance(source, Excerpt):
        start, left = round(source.start * opened.rate), round(opened.seconds * opened.rate)
    for whole in opened.blocks(start, min(left, BLOCK)):
        block, left = whole[:left], left - len(whole)
        if not np.isfinite(block).all():
            raise AarError(f"{source}: some samples are NaN or infinite; export the audio again")
        if isinstance(source, Excerpt) and source.channel and block.ndim == 2:
            block = np.ascontiguousarray(block[:, source.channel - 1])
        yield block.mean(axis=1) if block.ndim == 2 else block
        if left <= 0:
            return


def _resample(blocks: Iterator[np.ndarray], own_rate: int, rate: int) -> Iterator[np.ndarray]:
    if own_rate == rate:
        yield from blocks
        return
    resampler = soxr.ResampleStream(own_rate, rate, 1)
    yield from map(resampler.resample_chunk, blocks)
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def check_rate(rate: int, name: object) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise AarError(f"{name}: {rate} Hz is not a speech sample rate; check its source")


def check_channel(channel: int | None, channels: int, name: object) -> None:
    if channel is not None and not 1 <= channel <= channels:
        choice = "it has only channel 1" if channels == 1 else f"choose from 1 to {channels}"
        raise AarError(f"{name}: there is no channel {channel}; {choice}")


@contextmanager
def _open(source: Source) -> Iterator[Opened]:
    if isinstance(source, Samples):
        values = source.values

        def blocks(first: int, size: int) -> Iterator[np.ndarray]:
            return (
                values[at : at + size].astype(np.float32) for at in range(first, len(values), size)
            )

        yield Opened(len(values) / source.rate, source.rate, math.prod(values.shape[1:]), blocks)
        return
    path = source.path if isinstance(source, Excerpt) else source
    with open_audio(path) as opened:
        check_rate(opened.rate, path)
        if opened.seconds > MOST_HOURS * 3600:
            raise AarError(f"{path}: longer than the limit of {MOST_HOURS} hours; split it")
        if isinstance(source, Excerpt):
            check_channel(source.channel, opened.channels, path)
        if isinstance(source, Excerpt) and (source.start, source.end) != (0, math.inf):
            if not 0 <= source.start < source.end:
                raise AarError(f"{source}: the interval ends before it starts; correct its times")
            if opened.seconds + 0.5 < source.end < math.inf or source.start >= opened.seconds:
                raise AarError(
                    f"{source}: the audio ends at {opened.seconds:.2f} s; correct the times"
                )
            opened = opened._replace(seconds=min(source.end, opened.seconds) - source.start)
        yield opened
