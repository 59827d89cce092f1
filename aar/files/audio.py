"""Read audio as blocks of mono float32 samples, at the rate that the caller names."""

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
    """A part of a file, in seconds."""

    path: Path
    start: float
    end: float

    def __str__(self) -> str:
        return f"{self.path} ({self.start:.2f} to {self.end:.2f} s)"


Source = Path | Samples | Excerpt
Audio = str | os.PathLike[str] | np.ndarray


def as_source(audio: Audio | Excerpt, rate: int | None) -> Source:
    """What a Python caller gave, checked."""
    if isinstance(audio, Excerpt):
        return audio
    if isinstance(audio, str | os.PathLike):
        return Path(audio)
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
    return Samples(values, rate)


def absolute(source: Source) -> Source:
    if isinstance(source, Excerpt):
        return replace(source, path=source.path.absolute())
    return source.absolute() if isinstance(source, Path) else source


def read_header(source: Source) -> tuple[float, int]:
    """A recording's length in seconds and its sample rate."""
    with _open(source) as opened:
        return opened.seconds, opened.rate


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


@contextmanager
def _open(source: Source) -> Iterator[Opened]:
    if isinstance(source, Samples):
        values = source.values

        def blocks(first: int, size: int) -> Iterator[np.ndarray]:
            return (
                values[at : at + size].astype(np.float32) for at in range(first, len(values), size)
            )

        yield Opened(len(values) / source.rate, source.rate, blocks)
        return
    path = source.path if isinstance(source, Excerpt) else source
    with open_audio(path) as opened:
        check_rate(opened.rate, path)
        if opened.seconds > MOST_HOURS * 3600:
            raise AarError(f"{path}: longer than the limit of {MOST_HOURS} hours; split it")
        if isinstance(source, Excerpt):
            if not 0 <= source.start < source.end:
                raise AarError(f"{source}: the interval ends before it starts; correct its times")
            if source.end > opened.seconds + 0.5 or source.start >= opened.seconds:
                raise AarError(
                    f"{source}: the audio ends at {opened.seconds:.2f} s; correct the times"
                )
            opened = opened._replace(seconds=min(source.end, opened.seconds) - source.start)
        yield opened
