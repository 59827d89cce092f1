"""Train each network stream's TDNN on the final alignments."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from msgspec.structs import replace
from scipy.linalg import block_diag

from aar.acoustic.gmm_stream import GmmStream
from aar.model.model import Acoustics
from aar.neural.ctc import CtcTargets
from aar.neural.examples import InverseFmllr, LabelledChunk, NnetExamples
from aar.neural.tdnn import Tdnn
from aar.neural.trainer import initial_tdnn, scaled_epochs, train_tdnn
from aar.progress import log
from aar.ragged import starts_of
from aar.signal.chunks import FILTERBANK
from aar.signal.cmn import map_mean
from aar.streams import PAIRED, Stream
from aar.training.dataset import SpeakerBatch, TrainingSet
from aar.training.run import TrainingRun

_MOST_SPEAKERS = 200  # whose transforms perturb the others


def train_nnets(
    run: TrainingRun,
    data: TrainingSet,
    acoustics: Acoustics,
    streams: Sequence[Stream],
    epoch_share: float,
    rate_share: float = 1,
) -> dict[str, Tdnn]:
    """New networks, or those of `acoustics` trained further, at these shares of the settings."""
    nnets = dict(acoustics.nnets)
    for stream in streams:
        log.info("Training the network on the %s", stream.name)
        examples, settings = _write_examples(run, data, acoustics, stream), run.config.network
        if stream.encoded:
            section = getattr(run.config, stream.input)
            own = {key: getattr(section, key) for key in ("width", "depth", "noise", "ctc")}
            settings = replace(settings, **own)
        states, phones = acoustics.tree.size, len(run.topology.lexicon.phones)
        nnet = nnets.get(stream.name) or initial_tdnn(examples, states, phones, settings)
        epochs = epoch_share * scaled_epochs(examples, settings)
        settings = replace(settings, epochs=epochs, rate=rate_share * settings.rate)
        nnets[stream.name] = train_tdnn(nnet, examples, settings, run.workers.cores)
    return nnets


def _write_examples(
    run: TrainingRun, data: TrainingSet, acoustics: Acoustics, stream: Stream
) -> NnetExamples:
    paired = [acoustics.gmms[name] for name in PAIRED]
    projections = [gmm.projection for gmm in paired]

    def inputs(batch: SpeakerBatch) -> list[tuple[int, np.ndarray, bool]]:
        """Each chunk's number and rows, and whether they are of a degraded copy."""
        chunks = []
        for copy in (None, *batch.degraded):
            by_chunk = (copy or batch).inputs
            if stream.encoded:
                held = [number for number, paths in enumerate(by_chunk) if stream.input in paths]
                chunks += [(n, np.load(by_chunk[n][stream.input]), bool(copy)) for n in held]
                continue
            adapted = [np.load(copy.path)] if copy else map(batch.features, projections)
            filterbank = np.concatenate([np.load(paths[FILTERBANK]) for paths in by_chunk])
            rows = np.hstack([*adapted, filterbank])
            chunks += [(n, rows[span], bool(copy)) for n, span in enumerate(batch.timeline.spans)]
        return chunks

    def labelled() -> Iterator[LabelledChunk]:
        for batch, chunks in zip(data.batches, run.map(inputs, data, "Gathering"), strict=True):
            states, spans = run.frame_states(batch, acoustics.tree), batch.timeline.spans
            targets = list(_ctc_targets(run, batch))
            for number, rows, degraded in chunks:
                yield LabelledChunk(rows, states[spans[number]], targets[number], degraded)

    sample = data.batches[:: 1 + len(data.batches) // _MOST_SPEAKERS]
    augmentation = None if stream.encoded else _inverse_fmllr(sample, paired)
    return NnetExamples.write(run.folder / "examples", labelled(), augmentation)


def _ctc_targets(run: TrainingRun, batch: SpeakerBatch) -> Iterator[CtcTargets]:
    """For each chunk."""
    contexts, lengths = run.topology.words[0][batch.aligned.rows], batch.aligned.lengths
    for first, last in pairwise(starts_of(lengths).searchsorted(batch.timeline.starts)):
        phones = len(run.topology.lexicon.phones)
        yield CtcTargets.from_alignment(contexts[first:last], lengths[first:last], phones)


def _inverse_fmllr(batches: Sequence[SpeakerBatch], paired: Sequence[GmmStream]) -> InverseFmllr:
    sizes = {gmm.projection.input: gmm.gmm.means.shape[1] for gmm in paired}
    matrices, mean_errors = [], []
    for batch in batches:
        transforms = [batch.fmllr.get(name, np.eye(size, size + 1)) for name, size in sizes.items()]
        inverse = np.linalg.inv(block_diag(*(transform[:, :-1] for transform in transforms))).T
        offset = np.concatenate([transform[:, -1] for transform in transforms])
        matrices.append(np.vstack([inverse, -offset @ inverse]))
        cepstra = np.load(batch.path) - batch.mean
        for chunk, span in zip(batch.chunks, batch.timeline.spans, strict=True):
            speech = cepstra[span][chunk.speech]
            mean_errors.append(-map_mean(speech.sum(axis=0), len(speech), 0 * batch.mean))
    alone = np.arange(len(mean_errors) + 1)  # so that splicing repeats each one
    offsets = np.hstack([gmm.projection.apply(np.array(mean_errors), alone) for gmm in paired])
    return InverseFmllr(np.array(matrices, np.float32), offsets)
