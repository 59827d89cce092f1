"""Align the speech and tie the states again, by small GMMs on a pretrained encoder's outputs.

From little speech, cepstral GMMs misplace many phones. A network on the encoder would learn their
alignments by heart, but a few Gaussians cannot, so they move the boundaries to where they belong.
"""

from dataclasses import replace

import numpy as np

from aar.acoustic.gmm_stream import Projection
from aar.acoustic.lda_mllt import estimate_lda
from aar.acoustic.tree import FIRST_SPEECH_STATE, DecisionTree
from aar.neural.tdnn import SUBSAMPLING
from aar.progress import log
from aar.ragged import sum_by
from aar.signal.features import ALL_COLUMNS
from aar.training.accumulate import initial_stream
from aar.training.dataset import SpeakerBatch, TrainingSet
from aar.training.gmm import Tied, final_tree, mix_up, realign
from aar.training.run import TrainingRun

_ROUNDS, _ALIGNMENTS = 2, 2  # of LDA and tying; and in each of those
_DIMENSIONS, _MIXTURES = 48, 2
_RIDGE = 0.05  # LDA has far more inputs than it has states to go by
_AS_THEY_ARE = Projection.identity(ALL_COLUMNS)


def align_on_encoder(run: TrainingRun, tied: Tied, encoder: str) -> Tied:
    log.info("Aligning again with the encoder")
    data, tree = tied.data, tied.tree
    for _ in range(_ROUNDS):
        reduced = _reduce(run, data, encoder, _estimate_lda(run, data, encoder, tree))
        for _ in range(_ALIGNMENTS):
            stream = initial_stream(run, reduced, tree, _AS_THEY_ARE)
            reduced = realign(run, reduced, tree, mix_up(run, reduced, tree, stream, _MIXTURES))
        tree = final_tree(run, reduced, _AS_THEY_ARE)
        data = data.updated("alignment", (batch.alignment for batch in reduced.batches))
        reduced.delete_cepstra()
    return Tied(data, tree, settled=True)


def _outputs(batch: SpeakerBatch, encoder: str) -> tuple[np.ndarray, np.ndarray]:
    """(outputs, width) less the speech's mean; and each frame's output."""
    parts = [np.load(paths[encoder]) for paths in batch.inputs]
    starts = np.cumsum([0, *map(len, parts)])
    pairs = zip(starts, batch.chunks, strict=False)
    of_frame = np.concatenate([start + np.arange(c.frames) // SUBSAMPLING for start, c in pairs])
    outputs = np.concatenate(parts, dtype=np.float32)
    outputs -= outputs[of_frame[batch.timeline.speech][::SUBSAMPLING]].mean(axis=0)
    return outputs, of_frame


def _estimate_lda(
    run: TrainingRun, data: TrainingSet, encoder: str, tree: DecisionTree
) -> np.ndarray:
    def add(batch: SpeakerBatch, counts: np.ndarray, sums: np.ndarray, scatter: np.ndarray) -> None:
        (outputs, of_frame), states = _outputs(batch, encoder), run.frame_states(batch, tree)
        frames = np.arange(0, len(states), SUBSAMPLING)
        frames = frames[(states[frames] >= FIRST_SPEECH_STATE) | (frames % 8 == 0)]
        rows = outputs[of_frame[frames]]
        counts += np.bincount(states[frames], minlength=tree.size)
        sums += sum_by(states[frames], rows, tree.size)
        scatter += rows.T @ rows

    width = np.load(data.batches[0].inputs[0][encoder]).shape[1]
    shapes = [tree.size, (tree.size, width), (width, width)]
    counts, sums, scatter = run.accumulate(add, data, shapes, "Projecting")
    scatter += _RIDGE * np.diag(scatter.diagonal())
    return estimate_lda(counts, sums, scatter, _DIMENSIONS).astype(np.float32)


def _reduce(run: TrainingRun, data: TrainingSet, encoder: str, lda: np.ndarray) -> TrainingSet:
    """The same batches, with the projected outputs in the place of their cepstra."""

    def reduce(batch: SpeakerBatch) -> SpeakerBatch:
        outputs, of_frame = _outputs(batch, encoder)
        np.save(path := batch.path.with_suffix(".lda.npy"), (outputs @ lda)[of_frame])
        zeros = np.zeros(lda.shape[1], np.float32)
        return replace(batch, path=path, speech_sum=zeros, mean=zeros, extras=[], fmllr={})

    return TrainingSet(list(run.map(reduce, data, "Projecting")))
