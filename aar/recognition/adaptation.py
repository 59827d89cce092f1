"""Adapt the GMM streams' features to each speaker: CMN, LDA+MLLT, eigenvoices and fMLLR.

It needs no search: the frames are labelled by the best stream alone.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import product

import numpy as np

from aar.acoustic.fmllr import apply_fmllr
from aar.acoustic.gmm_stream import GmmStream
from aar.config import TrainingSettings
from aar.signal.chunks import CEPSTRA, Timeline
from aar.signal.cmn import apply_cmn

_EIGENVOICE_FRAMES = 2000  # more tell them nothing new
_FEWEST_FOR_FMLLR = 1200  # frames of speech; on fewer, a whole transform mostly learns the errors

Features = dict[str, np.ndarray]  # (frames, size) by GMM stream
Labeller = Callable[[int, Features], np.ndarray]  # a chunk's number and features -> its states


def adapt_features(
    gmms: Mapping[str, GmmStream],
    feature_mean: np.ndarray,
    settings: TrainingSettings,
    timeline: Timeline,
    speakers: Sequence[np.ndarray],
    label: Labeller,
) -> Features:
    """These streams' features over the timeline. `speakers` holds the frames of each speaker."""
    streams = list(gmms)
    cepstra = np.concatenate([chunk.inputs[CEPSTRA] for chunk in timeline.chunks])
    apply_cmn(cepstra, timeline.speech, speakers, feature_mean)
    projected = {name: gmms[name].projection.apply(cepstra, timeline.starts) for name in streams}
    if not settings.adapt:
        return projected
    adapted = {name: apply_fmllr(gmms[name].eigenvoices[0], projected[name]) for name in streams}

    def likeliest_states(wanted: Sequence[np.ndarray]) -> np.ndarray:
        """For the chunks that hold any of the `wanted` frames. The others count as silence."""
        states = np.zeros(timeline.frames, np.int32)
        for number in np.unique(timeline.starts.searchsorted(np.concatenate(wanted), "right") - 1):
            span = timeline.spans[number]
            states[span] = label(number, {name: adapted[name][span] for name in streams})
        return states

    states, transforms = likeliest_states([frames[:_EIGENVOICE_FRAMES] for frames in speakers]), {}
    for (number, frames), name in product(enumerate(speakers), streams):
        features = projected[name][frames]
        transforms[number, name] = gmms[name].fit_eigenvoice(features, states[frames])
        adapted[name][frames] = apply_fmllr(transforms[number, name], features)

    spoken = [timeline.speech[frames].sum() for frames in speakers]
    if ample := [number for number, count in enumerate(spoken) if count >= _FEWEST_FOR_FMLLR]:
        states = likeliest_states([speakers[number] for number in ample])
    for number, name in product(ample, streams):
        frames, start = speakers[number], transforms[number, name]
        features = projected[name][frames]
        transform = gmms[name].estimate_fmllr(features, states[frames], settings.adapt_prior, start)
        adapted[name][frames] = apply_fmllr(transform, features)
    return adapted
