"""Read and analyse a recording as a model expects to hear it."""

from collections.abc import Iterable, Iterator

import numpy as np

from aar.files.audio import Source, read_blocks
from aar.model.model import Model
from aar.signal.bandwidth import NARROW_RATE
from aar.signal.speech import cut_at_pauses
from aar.signal.voice import Clip, analyse_clip


def read_pieces(source: Source, model: Model) -> Iterator[tuple[float, np.ndarray]]:
    """(start time, samples). A model of telephone speech is spared the sounds it never heard."""
    rate, narrow = model.config.features.rate, model.summary.recorded_rate <= NARROW_RATE
    return cut_at_pauses(read_blocks(source, rate, NARROW_RATE if narrow else None), rate)


def analyse_pieces(
    pieces: Iterable[tuple[float, np.ndarray]], model: Model
) -> list[tuple[Clip, np.ndarray]]:
    """The clip and features of each piece that holds speech."""
    found = (
        analyse_clip(samples, model.front_end, model.config.segmentation, start)
        for start, samples in pieces
    )
    return [(clip, analyses[0]) for clip, analyses in filter(None, found)]
