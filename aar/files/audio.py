"""Read audio as blocks of mono float32 samples, at the rate that the caller names."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr

from aar.errors import AarError

AUDIO_SUFFIXES = {".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".sph", ".aif", ".aiff", ".au"}
LOWEST_RATE, HIGHEST_RATE = 1000, 768_000  # Hz
MOST_HOURS = 48
_BLOCK = 2**17  # samples


@dataclass(frozen=True)
class Samples:
    """Audio in memory: (samples,) or (samples, channels), of any scale."""

    values: np.ndarray
    rate: int


Source = Path | Samples


def as_source(audio: str | os.PathLike[str] | np.ndarray, rate: int | None) -> Source:
    """What a Python caller gave, checked."""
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
    _check_rate(rate, "the array")
    return Samples(values, rate)


def read_blocks(source: Source, rate: int) -> Iterator[np.ndarray]:
    """The audio in order, a few seconds at a time, so that memory does not follow its length."""
    if isinstance(source, Samples):
        starts = range(0, len(source.values), _BLOCK)
        blocks = (source.values[start : start + _BLOCK].astype(np.float32) for start in starts)
        yield from _convert(blocks, source.rate, rate, "the array")
        return
    with _open(source) as file:
        yield from _convert(_file_blocks(file), file.samplerate, rate, source)


def read_samples(source: Source, rate: int) -> np.ndarray:
    """All of a short recording."""
    return np.concatenate([np.zeros(0, np.float32), *read_blocks(source, rate)])


def read_header(source: Source) -> tuple[float, int]:
    """A recording's length in seconds and its sample rate."""
    if isinstance(source, Samples):
        return len(source.values) / source.rate, source.rate
    with _open(source) as file:
        return file.frames / file.samplerate, file.samplerate


def _check_rate(rate: int, name: object) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise AarError(f"{name}: {rate} Hz is not a speech sample rate; check its source")


@contextmanager
def _open(path: Path) -> Iterator[soundfile.SoundFile]:
    try:
        with path.open("rb") as raw:
            if not raw.peek(1):
                raise AarError(f"{path}: the file is empty; record or copy it again")
        with soundfile.SoundFile(os.fsencode(path) if os.name == "posix" else path) as file:
            if file.frames > MOST_HOURS * 3600 * file.samplerate and file.frames < 2**62:
                raise AarError(f"{path}: longer than the limit of {MOST_HOURS} hours; split it")
            _check_rate(file.samplerate, path)
            yield file
    except OSError as error:
        raise AarError(f"{path}: {error.strerror}; give the path of an audio file") from None
    except (soundfile.LibsndfileError, TypeError) as error:  # TypeError: headerless .raw
        cause = getattr(error, "error_string", "no header").rstrip(".")
        raise AarError(f"{path}: not readable audio ({cause}); save it as WAV or FLAC") from None


def _file_blocks(file: soundfile.SoundFile) -> Iterator[np.ndarray]:
    # Headers overstate the length of cut-off files, so read until nothing comes.
    while len(block := file.read(_BLOCK, "float32")):
        yield block


def _convert(
    blocks: Iterable[np.ndarray], own_rate: int, rate: int, name: object
) -> Iterator[np.ndarray]:
    resampler = soxr.ResampleStream(own_rate, rate, 1) if own_rate != rate else None
    for block in blocks:
        if not np.isfinite(block).all():
            raise AarError(f"{name}: some samples are NaN or infinite; export the audio again")
        mono = block.mean(axis=1) if block.ndim == 2 else block
        yield resampler.resample_chunk(mono) if resampler else mono
    if resampler:
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)
