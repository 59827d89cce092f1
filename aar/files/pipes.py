"""Read audio from a pipe as it comes."""

import os
from collections.abc import Iterator
from queue import Queue
from threading import Thread

import numpy as np
import soundfile

from aar.errors import AarError
from aar.files.audio import check_channel, check_rate

_BLOCKS_A_SECOND = 20
_MOST_WAITING = 2000  # blocks


def read_pipe(
    descriptor: int, raw_rate: int | None, channel: int | None = None
) -> tuple[int, Iterator[np.ndarray]]:
    """The rate, and the blocks of a WAV stream or, with `raw_rate`, of 16-bit mono samples.

    A thread reads, so that a recorder is never held up and Ctrl-C is never kept waiting.
    """
    if os.isatty(descriptor):
        raise AarError("`-` reads audio from a pipe; try `arecord -f cd | aar recognize -`")
    if raw_rate is not None:
        check_rate(raw_rate, "--rate")
    queue: Queue = Queue(_MOST_WAITING)

    def read() -> None:
        try:
            with _open(descriptor, raw_rate) as file:
                check_channel(channel, file.channels, "standard input")
                queue.put(file.samplerate)
                size = 1 + file.samplerate // _BLOCKS_A_SECOND
                while len(block := file.read(size, "float32", always_2d=True)):
                    queue.put(block if channel is None else block[:, channel - 1])
            queue.put(None)
        except Exception as error:  # the other thread reports it
            queue.put(error)

    def items() -> Iterator:
        while (item := queue.get()) is not None:
            if isinstance(item, AarError):
                raise item
            if isinstance(item, Exception):
                raise AarError(
                    "standard input: not a WAV stream; pipe WAV, or give --rate for 16-bit samples"
                )
            yield item

    Thread(target=read, daemon=True).start()
    blocks = items()
    return next(blocks), blocks


def _open(descriptor: int, rate: int | None) -> soundfile.SoundFile:
    channels, subtype = 1, "PCM_16"
    if rate is None:
        file = soundfile.SoundFile(descriptor, closefd=False)
        if file.frames:
            return file
        with file:  # a writer that cannot know the length may put 0; bare samples follow
            rate, channels, subtype = file.samplerate, file.channels, file.subtype
    return soundfile.SoundFile(
        descriptor, "r", rate, channels, subtype, format="RAW", closefd=False
    )
