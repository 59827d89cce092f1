"""The ladder of acoustic models: each rung's alignment teaches a finer one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from aar.acoustic import estimation
from aar.acoustic.stream import Projection, Stream
from aar.acoustic.tying import FIRST_SPEECH_STATE, Tying
from aar.progress import log
from aar.signal.features import STREAMS
from aar.training.annotation import annotate
from aar.training.passes import Passes

_FIRST_FRAMES = 200_000  # the first models learn from about this much
FIRST_MIXTURES = (1, 1, 2, 2, 4, 4, 8, 8)  # at each of their alignments
_ROUGH_MIXTURES = 4  # for models that only serve to align
_FRAMES_PER_GAUSSIAN = 20  # a state grows no more Gaussians than leave each this many


@dataclass(frozen=True)
class Rung:
    tying: Tying
    streams: dict[str, Stream]


class Aligning(NamedTuple):
    """All that aligning speech takes."""

    tying: Tying
    stream: Stream
    loops: np.ndarray


def bootstrap(passes: Passes) -> Aligning:
    """From no model to small ones of sounds in context."""
    frames = sum(voice.starts[-1] for voice in passes.voices)
    sample = replace(passes, voices=passes.voices[:: max(1, round(frames / _FIRST_FRAMES))])
    tying, stream = first_models(sample)
    passes.realign(tying, stream, sample.durations(tying)[1])
    tying, stream = context_models(passes)
    return Aligning(tying, stream, passes.durations(tying)[1])


def climb(passes: Passes, start: Aligning) -> Rung:
    """On to mixtures for every stream, leaving the voices labelled and adapted."""
    units, training, tying = passes.config.units, passes.config.training, start.tying
    passes.realign(*start)
    projections = {name: _plain(name) for name in STREAMS}
    if training.projected_size:
        log.info("Learning projections")
        projections = {name: passes.project(tying, name) for name in STREAMS}
    stream = _grow(passes, tying, passes.new_stream(tying, projections["mfcc"]), _ROUGH_MIXTURES)
    passes.adapt(tying, stream)
    _realign(passes, tying, passes.reestimate(tying, stream))

    if units.tied:
        tying = passes.grow_trees(projections["mfcc"], _states_due(passes), in_context=True)
    else:
        heard = np.flatnonzero(passes.topology.lexicon.examples).max() + 1
        tying = Tying.untied(passes.topology.sizes[:heard])
    streams = {}
    for name in STREAMS:
        log.info("Training %s mixtures for %d states", name, tying.size)
        stream = passes.new_stream(tying, projections[name])
        passes.adapt(tying, stream)
        stream = _grow(passes, tying, stream, _ROUGH_MIXTURES)
        passes.adapt(tying, stream)
        streams[name] = _grow(passes, tying, stream, units.most_mixtures)
        if name == "mfcc" and units.tied:
            _realign(passes, tying, streams[name])
    return Rung(tying, streams)


def label_newcomers(newcomers: Passes, rung: Rung, loops: np.ndarray) -> None:
    """Align and adapt voices that the models have not learned from."""
    for _ in range(2):
        newcomers.realign(rung.tying, rung.streams["mfcc"], loops)
        for stream in rung.streams.values():
            newcomers.adapt(rung.tying, stream)


def take_in(everyone: Passes, rung: Rung) -> Rung:
    """Let the mixtures learn from voices that were held back."""
    streams = {}
    for name, stream in rung.streams.items():
        streams[name] = _grow(
            everyone,
            rung.tying,
            everyone.reestimate(rung.tying, stream),
            everyone.config.units.most_mixtures,
        )
    return Rung(rung.tying, streams)


def first_models(passes: Passes, mixtures: Sequence[int] = FIRST_MIXTURES) -> tuple[Tying, Stream]:
    """Models of each sound's parts, from the segments paired with syllables."""
    for voice in passes.voices:
        voice.labels = annotate(voice, passes.topology, passes.config.features.step_ms / 1000)
    tying = passes.grow_trees(_plain("mfcc"), 4 * passes.topology.edge, in_context=False)
    stream = passes.new_stream(tying, _plain("mfcc"))
    for most in mixtures:
        _realign(passes, tying, stream)
        stream = passes.reestimate(tying, _split(passes, stream, most))
    return tying, stream


def context_models(passes: Passes) -> tuple[Tying, Stream]:
    """Small models of sounds in context, from voices that are aligned already."""
    tying = passes.grow_trees(_plain("mfcc"), _states_due(passes) // 2, in_context=True)
    return tying, _grow(passes, tying, passes.new_stream(tying, _plain("mfcc")), _ROUGH_MIXTURES)


def _states_due(passes: Passes) -> int:
    speech = sum(voice.speech_frames for voice in passes.voices)
    return round(passes.config.units.state_growth * speech**0.5)


def _plain(stream: str) -> Projection:
    return Projection(stream, 0, np.zeros((0, 0), np.float32))


def _realign(passes: Passes, tying: Tying, stream: Stream) -> None:
    passes.realign(tying, stream, passes.durations(tying)[1])


def _split(passes: Passes, stream: Stream, most: int) -> Stream:
    """Split toward each state's due. Silence and the background vary most, and get more."""
    units, frames = passes.config.units, stream.state_frames
    grown = np.minimum(units.mixture_growth * np.sqrt(frames), frames / _FRAMES_PER_GAUSSIAN)
    due = np.maximum(grown, units.mixtures).clip(max=most).round().astype(np.int64)
    due[:FIRST_SPEECH_STATE] = np.minimum(
        frames[:FIRST_SPEECH_STATE] // _FRAMES_PER_GAUSSIAN, min(4 * most, 32)
    )
    return replace(stream, mixtures=estimation.split(stream.mixtures, due))


def _grow(passes: Passes, tying: Tying, stream: Stream, most: int) -> Stream:
    """Split and re-estimate until no state is due many more Gaussians."""
    most = min(most, max(passes.config.units.most_mixtures, passes.config.units.mixtures))
    while True:
        larger = _split(passes, stream, most)
        if len(larger.mixtures.weights) < 1.03 * len(stream.mixtures.weights):
            return passes.reestimate(tying, larger)
        stream = passes.reestimate(tying, larger)
