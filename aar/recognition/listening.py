"""Read and analyse a recording as a model expects to hear it."""

from collections.abc import Iterable, Iterator

import numpy as np

from aar.encoders.base import Encoder
from aar.files.audio import Source, read_blocks
from aar.model.model import Model
from aar.neural.tdnn import SUBSAMPLING
from aar.signal.bandwidth import NARROW_RATE
from aar.signal.chunks import Voice, analyse_clip
from aar.signal.vad import cut_at_pauses


def read_pieces(source: Source, model: Model) -> Iterator[tuple[float, np.ndarray]]:
    """(start time, samples). A model of telephone speech is spared the sounds it never heard."""
    rate, narrow = model.config.features.rate, model.summary.recorded_rate <= NARROW_RATE
    return cut_at_pauses(read_blocks(source, rate, NARROW_RATE if narrow else None), rate)


def analyse_pieces(
    pieces: Iterable[tuple[float, np.ndarray]], model: Model, encoder: Encoder | None = None
) -> list[Voice]:
    """A voice of one clip for each piece that holds speech."""
    front_end, rate, voices = model.front_end, model.config.features.rate, []
    for start, samples in pieces:
        if found := analyse_clip(samples, front_end, model.config.segmentation, start):
            clip, (features,) = found
            encoded = []
            if encoder:
                own = clip.cut(samples, rate, round(front_end.step * rate), start)
                encoded = [encoder.encode(own, rate, SUBSAMPLING * front_end.step)]
            voices.append(Voice([clip], features, encoded))
    return voices
