"""Open an audio file with libsndfile or, for m4a, webm, video and the like, with FFmpeg."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from aar.errors import AarError

BLOCK = 2**17  # samples
# Not playlists, which could make FFmpeg open other files or the network.
_CONTAINERS = "mov,matroska,avi,asf,aac,amr,mpeg,mpegts,flv,nistsphere,wav,ogg,mp3"


class Opened(NamedTuple):
    seconds: float
    rate: int
    channels: int
    blocks: Callable[[int, int], Iterator[np.ndarray]]  # (first sample, a good size) -> float32


@contextmanager
def open_audio(path: Path) -> Iterator[Opened]:
    try:
        with path.open("rb") as raw:
            if not raw.peek(1):
                raise AarError(f"{path}: the file is empty; record or copy it again")
        file = soundfile.SoundFile(os.fsencode(path) if os.name == "posix" else path)
    except OSError as error:
        raise AarError(f"{path}: {error.strerror}; give the path of an audio file") from None
    except (soundfile.LibsndfileError, TypeError, ValueError) as error:  # TypeError: a .raw name
        with _with_ffmpeg(path, getattr(error, "error_string", "no header")) as opened:
            yield opened
        return

    def blocks(first: int, size: int) -> Iterator[np.ndarray]:
        try:
            if first:
                file.seek(first)
            while len(block := file.read(size, "float32")):  # a cut-off file's header says more
                yield block
        except soundfile.LibsndfileError as error:
            raise _unreadable(path, error.error_string) from None

    with file:
        known = file.frames < 2**62  # a stream's header may not say
        frames = file.frames if known else sum(map(len, blocks(0, BLOCK)))
        if not known:
            file.seek(0)
        yield Opened(frames / file.samplerate, file.samplerate, file.channels, blocks)


@contextmanager
def _with_ffmpeg(path: Path, cause: str) -> Iterator[Opened]:
    import av

    def blocks(first: int, _: int) -> Iterator[np.ndarray]:
        if first > rate:  # a second early, since a decoder needs some past to start from
            container.seek(origin + int((first / rate - 1) / base), stream=stream)
        converter, reached = av.AudioResampler("fltp", rate=rate, frame_size=8192), None
        for frame in chain(container.decode(stream), [None]):
            if reached is None:
                reached = (
                    round(((frame.pts or 0) - origin) * base * rate)
                    if frame and first > rate
                    else 0
                )
            for part in converter.resample(frame):
                samples = part.to_ndarray().T[max(first - reached, 0) :]
                reached += part.samples
                if len(samples):
                    yield samples

    try:
        with (
            path.open("rb") as raw,
            av.open(raw, "r", options={"format_whitelist": _CONTAINERS}) as container,
        ):
            if not container.streams.audio:
                raise AarError(f"{path}: the file has no sound track; give one that has")
            stream = container.streams.audio[0]
            if not stream.codec_context or not stream.rate:
                raise _unreadable(path, cause)
            rate, origin, base = stream.rate, stream.start_time or 0, stream.time_base or 1
            if container.duration:
                seconds = container.duration / av.time_base
            else:  # browsers record webm with no length in it
                seconds = sum(map(len, blocks(0, BLOCK))) / rate
                container.seek(0)
            yield Opened(seconds, rate, stream.channels, blocks)
    except (av.FFmpegError, ValueError):
        raise _unreadable(path, cause) from None


def _unreadable(path: Path, cause: str) -> AarError:
    return AarError(f"{path}: not readable audio ({cause.rstrip('.')}); save it as WAV or FLAC")
