"""Adapt a model's acoustics to some minutes of new, transcribed speech."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from aar.acoustic import gmm_estimation
from aar.acoustic.gmm_stream import GmmStream
from aar.acoustic.topology import Topology
from aar.config import override
from aar.encoders.base import Encoder
from aar.errors import AarError
from aar.model.model import Model
from aar.progress import log
from aar.training.accumulate import Passes
from aar.training.bulletins.bootstrap import cut_with_model, split_by_length
from aar.training.cleanup import clean, transcript_fits
from aar.training.dataset import Analyser, SpeakerBatch, normalise_voices
from aar.training.gmm import Aligning, Rung, label_newcomers
from aar.training.holdout import TrainingUtterance
from aar.training.left_out import LeftOut
from aar.training.nnet import Teacher
from aar.training.preparation import analyse_all, require_speech
from aar.workers import Workers

_FEWEST_SPEECH_SECONDS = 10
_MEAN_PRIOR = 10  # frames' worth of trust in each Gaussian's old mean
_EPOCHS, _RATE = 0.2, 0.13  # shares of training's


def adapt_acoustics(
    model: Model,
    recordings: list[TrainingUtterance],
    folder: Path,
    workers: Workers,
    corpus: object,
) -> tuple[Model, list[LeftOut]]:
    """Move the Gaussians and the networks toward the speech, and expect its voices from now on."""
    inputs = _network_inputs(model)
    config = override(model.config, {"training": {"extra_analyses": []}})
    lexicon = model.lexicon.for_words([w for r in recordings for w in r.words], model.syllabifier)
    topology = Topology(lexicon, config.units)
    analyser = Analyser(config, model.rules, model.front_end, topology, folder, workers)
    short, long = split_by_length(recordings)
    cut = cut_with_model(long, model, analyser)
    acoustics = model.acoustics

    def aligned(voices: list[SpeakerBatch]) -> tuple[Passes, np.ndarray]:
        require_speech(voices, _FEWEST_SPEECH_SECONDS, analyser, corpus)
        mean = normalise_voices(voices, model.feature_mean)
        passes = Passes(voices, topology, config, workers)
        label_newcomers(passes, Rung(acoustics.tree, acoustics.streams), acoustics.self_loops)
        return passes, mean

    voices, unusable = analyse_all(short + cut.recordings, analyser)
    passes, mean = aligned(voices)
    aligning = Aligning(acoustics.tree, acoustics.streams["mfcc"], acoustics.self_loops)
    checks = config.training.check_transcripts
    cleaned = clean(
        voices, transcript_fits(passes, aligning, [aligning.stream]) if checks else None
    )
    if not cleaned.transcripts_fit:
        log.warning(
            "%s: the transcripts fit the audio no better than other words do, so the new model "
            "may be worse than the old; check that each transcript is its recording's",
            corpus,
        )
    if cleaned.left_out:
        voices = analyser.regroup(voices, cleaned.recordings, "new")
        passes, mean = aligned(voices)
    seconds = sum(voice.speech_frames for voice in voices) * model.front_end.step
    log.info("Adapting to %.1f minutes of speech", seconds / 60)

    def moved(name: str, stream: GmmStream) -> GmmStream:
        moments = passes.moments(acoustics.tree, stream)
        stream = replace(
            stream, gmm=gmm_estimation.map_adapt_means(stream.gmm, moments, _MEAN_PRIOR)
        )
        if not config.training.adapt:
            return stream
        weights = [voice.speech_frames for voice in voices]
        usual = np.average([voice.transforms[name] for voice in voices], axis=0, weights=weights)
        return replace(
            stream, eigenvoices=np.vstack([usual[None], stream.eigenvoices[1:]], dtype="f4")
        )

    networks = dict(acoustics.networks)
    for name, encoder in inputs.items():
        networks[name] = Teacher(acoustics, encoder, folder).teach(
            passes, networks[name], _EPOCHS, _RATE
        )
    streams = {name: moved(name, stream) for name, stream in acoustics.streams.items()}
    adapted = replace(acoustics, streams=streams, networks=networks)
    left_out = cut.left_out + unusable + cleaned.left_out
    return replace(model, feature_mean=mean, acoustics=adapted), left_out


def _network_inputs(model: Model) -> dict[str, Encoder | None]:
    """The networks to adapt. One that only another preset uses is not worth failing for."""
    inputs: dict[str, Encoder | None] = dict.fromkeys(model.acoustics.networks)
    if model.encoder:
        try:
            model.encoder.load()
            inputs["encoder"] = model.encoder
        except AarError as error:
            if model.config.weights.encoder:
                raise
            log.warning("Only the %s preset is adapted in full, since %s", model.preset, error)
            del inputs["encoder"]
    return inputs
