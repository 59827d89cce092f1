"""Line search: how well each weight of the paired streams tells each syllable from the rest."""

import numpy as np

from aar.acoustic.gmm_stream import GmmScorer
from aar.acoustic.stream_weights import WEIGHT_GRID
from aar.kernel import kernel
from aar.model.model import Acoustics
from aar.ragged import ranges, starts_of, sum_by
from aar.streams import PAIRED
from aar.training.baum_welch import syllable_examples
from aar.training.dataset import SpeakerBatch, TrainingSet
from aar.training.run import TrainingRun

_MOST_FRAMES = 30_000  # sampled from the data
_BLOCK = 256  # frames
_SOFTNESS = 3.0  # log-likelihood margin at which a frame counts as 73% right


def line_search(run: TrainingRun, data: TrainingSet, acoustics: Acoustics) -> np.ndarray:
    """(syllables, 1 + weights): frames tried, then how many each weight in WEIGHT_GRID got right.

    A frame is right when a state of its syllable beats every other state. The data should be
    speech that the Gaussians have not learned from.
    """
    stride, tree = 1 + data.speech_frames // _MOST_FRAMES, acoustics.tree
    paired = [acoustics.gmms[name] for name in PAIRED]

    def add(batch: SpeakerBatch, tally: np.ndarray) -> None:
        examples, syllables = syllable_examples(run, batch, tree)
        frames = ranges(examples.first_frames, examples.lengths)[::stride]
        owners = np.repeat(np.arange(len(syllables)), examples.lengths)[::stride]
        inputs = [(stream, batch.features(stream.projection)[frames]) for stream in paired]
        chain_starts = starts_of(examples.sizes)
        for start in range(0, len(frames), _BLOCK):
            block = slice(start, start + _BLOCK)
            one, other = (GmmScorer(stream, rows[block]).scores() for stream, rows in inputs)
            margins = _margins(
                one, other, owners[block], chain_starts, examples.chains, WEIGHT_GRID
            )
            right = 0.5 + 0.5 * np.tanh(margins / (2 * _SOFTNESS))
            counts = np.column_stack([np.ones(len(right)), right])
            tally += sum_by(syllables[owners[block]], counts, len(tally))

    shape = (len(run.topology.sizes), 1 + len(WEIGHT_GRID))
    return run.accumulate(add, data, [shape], "Weighing")[0]


@kernel
def _margins(
    one: np.ndarray,
    other: np.ndarray,
    owners: np.ndarray,
    starts: np.ndarray,
    chains: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """(frames, weights) the best state of the frame's chain, less the best of the others."""
    margins = np.empty((len(owners), len(weights)))
    for frame in range(len(owners)):
        chain = chains[starts[owners[frame]] : starts[owners[frame] + 1]]
        for place in range(len(weights)):
            mixed = weights[place] * one[frame] + (np.float32(1) - weights[place]) * other[frame]
            right_score = rival = np.float32(-np.inf)
            for state in chain:
                right_score = max(right_score, mixed[state])
                mixed[state] = -np.inf
            for score in mixed:
                rival = score if score > rival else rival
            margins[frame, place] = right_score - rival
    return margins
