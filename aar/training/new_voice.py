"""Adapt a model's acoustics to some minutes of new, transcribed speech."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from aar.acoustic import estimation
from aar.acoustic.stream import Stream
from aar.acoustic.topology import Topology
from aar.errors import AarError
from aar.files.config import override
from aar.model.model import Model
from aar.progress import log
from aar.signal.voice import shrunk_mean
from aar.training.bulletins import LONG_SECONDS, cut_with_model
from aar.training.ladder import Rung, label_newcomers
from aar.training.networks import Teacher
from aar.training.passes import Passes
from aar.training.selection import Recording
from aar.training.voices import Analyser
from aar.workers import Workers

_FEWEST_SPEECH_SECONDS = 10
_MEAN_PRIOR = 10  # frames' worth of trust in each Gaussian's old mean
_EPOCHS, _RATE = 0.2, 0.13  # shares of training's


def adapt_acoustics(
    model: Model, recordings: list[Recording], folder: Path, workers: Workers, corpus: object
) -> Model:
    """Move the Gaussians and the networks toward the speech, and expect its voices from now on."""
    config = override(model.config, {"training": {"extra_analyses": []}})
    lexicon = model.lexicon.for_words([w for r in recordings for w in r.words], model.syllabifier)
    topology = Topology(lexicon, config.units)
    analyser = Analyser(config, model.rules, model.front_end, topology, folder, workers)
    short = [item for item in recordings if item.seconds <= LONG_SECONDS]
    long = [item for item in recordings if item.seconds > LONG_SECONDS]
    voices = analyser.analyse(short + cut_with_model(long, model, analyser), "new")
    frames = sum(voice.speech_frames for voice in voices)
    if frames * model.front_end.step < _FEWEST_SPEECH_SECONDS:
        raise AarError(
            f"{corpus}: under {_FEWEST_SPEECH_SECONDS} s of speech fits its text; "
            "add recordings, or check the text"
        )
    log.info("Adapting to %.1f minutes of speech", frames * model.front_end.step / 60)
    mean = shrunk_mean(np.sum([v.speech_sum for v in voices], axis=0), frames, model.feature_mean)
    for voice in voices:
        voice.mean = shrunk_mean(voice.speech_sum, voice.speech_frames, mean)
    acoustics, passes = model.acoustics, Passes(voices, analyser.topology, config, workers)
    label_newcomers(passes, Rung(acoustics.tying, acoustics.streams), acoustics.loops)

    def moved(name: str, stream: Stream) -> Stream:
        moments = passes.moments(acoustics.tying, stream)
        stream = replace(
            stream, mixtures=estimation.move_means(stream.mixtures, moments, _MEAN_PRIOR)
        )
        if not config.training.adapt:
            return stream
        weights = [voice.speech_frames for voice in voices]
        usual = np.average([voice.transforms[name] for voice in voices], axis=0, weights=weights)
        return replace(
            stream, eigenvoices=np.vstack([usual[None], stream.eigenvoices[1:]], dtype="f4")
        )

    networks = {}
    for name, network in acoustics.networks.items():
        teacher = Teacher(acoustics, model.encoder if name == "encoder" else None, folder)
        networks[name] = teacher.teach(passes, network, _EPOCHS, _RATE)
    streams = {name: moved(name, stream) for name, stream in acoustics.streams.items()}
    return replace(
        model, feature_mean=mean, acoustics=replace(acoustics, streams=streams, networks=networks)
    )
