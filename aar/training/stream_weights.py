"""Measure, for each syllable, how well each balance of the two streams tells it from the rest."""

import numpy as np

from aar.acoustic.gmm_stream import GmmScorer
from aar.acoustic.stream_weights import WEIGHT_GRID
from aar.kernel import kernel
from aar.model.model import Acoustics
from aar.ragged import ranges, starts_of, sum_by
from aar.signal.features import STREAMS
from aar.training.accumulate import Passes
from aar.training.baum_welch import syllable_examples
from aar.training.dataset import SpeakerBatch

_MOST_FRAMES = 30_000  # sampled from the voices
_BLOCK = 256  # frames
_SOFTNESS = 3.0  # log-likelihood margin at which a frame counts as 73% right


def measure_shares(passes: Passes, acoustics: Acoustics) -> np.ndarray:
    """(syllables, 1 + shares): frames tried, then how many each MFCC share in SHARE_GRID got right.

    A frame is right when a state of its own syllable beats every other state. The voices should
    be ones that the models have not learned from.
    """
    stride = 1 + sum(voice.speech_frames for voice in passes.voices) // _MOST_FRAMES
    streams = [acoustics.streams[name] for name in STREAMS[:2]]

    def add(voice: SpeakerBatch, tally: np.ndarray) -> None:
        examples, syllables = syllable_examples(passes, voice, acoustics.tree)
        frames = ranges(examples.first_frames, examples.lengths)[::stride]
        owners = np.repeat(np.arange(len(syllables)), examples.lengths)[::stride]
        features = [passes.features(voice, stream.projection)[frames] for stream in streams]
        for start in range(0, len(frames), _BLOCK):
            block = slice(start, start + _BLOCK)
            mfcc, modgdf = (
                GmmScorer(s, own[block]).scores() for s, own in zip(streams, features, strict=True)
            )
            margins = _margins(
                mfcc, modgdf, owners[block], starts_of(examples.sizes), examples.chains, WEIGHT_GRID
            )
            right = 0.5 + 0.5 * np.tanh(margins / (2 * _SOFTNESS))
            tally += sum_by(
                syllables[owners[block]], np.column_stack([np.ones(len(right)), right]), len(tally)
            )

    return passes.total(add, [(len(passes.topology.sizes), 1 + len(WEIGHT_GRID))], "Weighing")[0]


@kernel
def _margins(
    mfcc: np.ndarray,
    modgdf: np.ndarray,
    owners: np.ndarray,
    starts: np.ndarray,
    chains: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    """(frames, shares) the best state of the frame's own chain, less the best of the others."""
    margins = np.empty((len(owners), len(shares)))
    for frame in range(len(owners)):
        chain = chains[starts[owners[frame]] : starts[owners[frame] + 1]]
        for place in range(len(shares)):
            mixed = shares[place] * mfcc[frame] + (np.float32(1) - shares[place]) * modgdf[frame]
            own = rival = np.float32(-np.inf)
            for state in chain:
                own = max(own, mixed[state])
                mixed[state] = -np.inf
            for score in mixed:
                rival = score if score > rival else rival
            margins[frame, place] = own - rival
    return margins
