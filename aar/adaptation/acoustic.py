"""Adapt a model's streams to some minutes of new, transcribed speech."""

from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from aar.acoustic.gmm_estimation import map_adapt_means
from aar.acoustic.gmm_stream import GmmStream
from aar.acoustic.topology import Topology
from aar.config import override
from aar.encoders.base import EncoderIdentity
from aar.errors import AarError
from aar.model.model import Model
from aar.progress import log
from aar.streams import PRIMARY, STREAMS
from aar.training.accumulate import gmm_statistics
from aar.training.augmentation import add_degraded_copies
from aar.training.bulletins.bootstrap import cut_with_model
from aar.training.cleanup import drop_faulty, transcript_fits
from aar.training.dataset import TrainingSet, TrainingUtterance
from aar.training.features import extract_features, require_speech, subset
from aar.training.gmm import align_fmllr
from aar.training.left_out import LeftOut
from aar.training.nnet import train_nnets
from aar.training.run import TrainingRun
from aar.workers import Workers

_FEWEST_SPEECH_SECONDS = 10
_MEAN_PRIOR = 10  # frames' worth of trust in each Gaussian's old mean
_EPOCHS, _RATE = 0.2, 0.13  # shares of training's


def adapt_acoustics(
    model: Model,
    utterances: list[TrainingUtterance],
    folder: Path,
    workers: Workers,
    corpus: object,
) -> tuple[Model, list[LeftOut]]:
    """MAP-adapt the Gaussians, fine-tune the networks, and expect these speakers from now on."""
    acoustics, encoders = model.acoustics, _usable_encoders(model)
    config = override(model.config, {"training": {"extra_analyses": []}})
    lexicon = model.lexicon.for_words([w for u in utterances for w in u.words], model.syllabifier)
    front_end, topology = model.front_end(encoders, cached=True), Topology(lexicon, config.units)
    run = TrainingRun(str(corpus), config, model.rules, front_end, topology, folder, workers)
    cut = cut_with_model(run, utterances, model)
    extracted = extract_features(run, cut.utterances, _FEWEST_SPEECH_SECONDS)

    def aligned(data: TrainingSet) -> TrainingSet:
        return align_fmllr(run, data.with_cmn(data.speech_mean(model.feature_mean)), acoustics)

    data, fits = aligned(extracted.data), None
    if config.training.check_transcripts:
        fits = transcript_fits(run, data, acoustics, [acoustics.gmms[PRIMARY]])
    cleaned = drop_faulty(data, fits)
    if not cleaned.transcripts_fit:
        log.warning(
            "%s: the transcripts fit the audio no better than other words do, so the new model "
            "may be worse than the old; check that each transcript is its recording's",
            corpus,
        )
    if cleaned.left_out:
        data = subset(run, data, list(compress(data.utterances, cleaned.kept)), "new")
        require_speech(run, data, _FEWEST_SPEECH_SECONDS)
        data = aligned(data)
    minutes = data.speech_frames * front_end.extractor.step / 60
    log.info("Adapting to %.1f minutes of speech", minutes)

    streams = [STREAMS[name] for name in acoustics.nnets]
    streams = [stream for stream in streams if stream.input in encoders or not stream.encoded]
    copied = add_degraded_copies(run, data, acoustics) if streams else data
    nnets = train_nnets(run, copied, acoustics, streams, _EPOCHS, _RATE)
    gmms = {name: _map_adapt(run, data, model, gmm) for name, gmm in acoustics.gmms.items()}
    mean = data.speech_mean(model.feature_mean)
    model = replace(model, feature_mean=mean, acoustics=replace(acoustics, gmms=gmms, nnets=nnets))
    return model, cut.left_out + extracted.left_out + cleaned.left_out


def _map_adapt(run: TrainingRun, data: TrainingSet, model: Model, stream: GmmStream) -> GmmStream:
    statistics = gmm_statistics(run, data, model.acoustics.tree, stream)
    stream = replace(stream, gmm=map_adapt_means(stream.gmm, statistics, _MEAN_PRIOR))
    if not run.config.training.adapt:
        return stream
    transforms = [batch.fmllr[stream.projection.input] for batch in data.batches]
    mean = np.average(transforms, axis=0, weights=[batch.speech_frames for batch in data.batches])
    return replace(stream, eigenvoices=np.vstack([mean[None], stream.eigenvoices[1:]], dtype="f4"))


def _usable_encoders(model: Model) -> dict[str, EncoderIdentity]:
    """One that only another preset uses is not worth failing for."""
    usable = {}
    for stream in (STREAMS[name] for name in model.acoustics.nnets if STREAMS[name].encoded):
        try:
            model.encoders[stream.input].load()
            usable[stream.input] = model.encoders[stream.input]
        except AarError as error:
            if stream.is_on(model.config.weights):
                raise
            log.warning("Only the %s preset is adapted in full, since %s", model.preset, error)
    return usable
