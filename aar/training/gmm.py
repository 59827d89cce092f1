"""The ladder of acoustic models: each rung's alignment teaches a finer one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from aar.acoustic import gmm_estimation
from aar.acoustic.gmm_stream import GmmStream, Projection
from aar.acoustic.tree import FIRST_SPEECH_STATE, DecisionTree
from aar.progress import log
from aar.signal.features import STREAMS
from aar.training.accumulate import Passes
from aar.training.initial_alignment import annotate

_FIRST_FRAMES = 200_000  # the first models learn from about this much
FIRST_MIXTURES = (1, 1, 2, 2, 4, 4, 8, 8)  # at each of their alignments
_ROUGH_MIXTURES = 4  # for models that only serve to align
_FRAMES_PER_GAUSSIAN = 20  # a state grows no more Gaussians than leave each this many


@dataclass(frozen=True)
class Rung:
    tree: DecisionTree
    streams: dict[str, GmmStream]


class Aligning(NamedTuple):
    """All that aligning speech takes."""

    tree: DecisionTree
    stream: GmmStream
    self_loops: np.ndarray


def bootstrap(passes: Passes) -> Aligning:
    """From no model to small ones of sounds in context."""
    frames = sum(voice.starts[-1] for voice in passes.voices)
    sample = replace(passes, voices=passes.voices[:: max(1, round(frames / _FIRST_FRAMES))])
    tree, stream = first_models(sample)
    passes.realign(tree, stream, sample.durations(tree)[1])
    tree, stream = context_models(passes)
    return Aligning(tree, stream, passes.durations(tree)[1])


def climb(passes: Passes, start: Aligning) -> Rung:
    """On to mixtures for every stream, leaving the voices labelled and adapted."""
    units, training, tree = passes.config.units, passes.config.training, start.tree
    passes.realign(*start)
    projections = {name: _plain(name) for name in STREAMS}
    if training.projected_size:
        log.info("Learning projections")
        projections = {name: passes.project(tree, name) for name in STREAMS}
    stream = _grow(passes, tree, passes.new_stream(tree, projections["mfcc"]), _ROUGH_MIXTURES)
    passes.adapt(tree, stream)
    _realign(passes, tree, passes.reestimate(tree, stream))

    if units.tied:
        tree = passes.build_tree(projections["mfcc"], _states_due(passes), in_context=True)
    else:
        heard = np.flatnonzero(passes.topology.lexicon.examples).max() + 1
        tree = DecisionTree.untied(passes.topology.sizes[:heard])
    streams = {}
    for name in STREAMS:
        log.info("Training %s mixtures for %d states", name, tree.size)
        stream = passes.new_stream(tree, projections[name])
        passes.adapt(tree, stream)
        stream = _grow(passes, tree, stream, _ROUGH_MIXTURES)
        passes.adapt(tree, stream)
        streams[name] = _grow(passes, tree, stream, units.most_mixtures)
        if name == "mfcc" and units.tied:
            _realign(passes, tree, streams[name])
    return Rung(tree, streams)


def label_newcomers(newcomers: Passes, rung: Rung, self_loops: np.ndarray) -> None:
    """Align and adapt voices that the models have not learned from."""
    for _ in range(2):
        newcomers.realign(rung.tree, rung.streams["mfcc"], self_loops)
        for stream in rung.streams.values():
            newcomers.adapt(rung.tree, stream)


def take_in(everyone: Passes, rung: Rung) -> Rung:
    """Let the mixtures learn from voices that were held back."""
    streams = {}
    for name, stream in rung.streams.items():
        streams[name] = _grow(
            everyone,
            rung.tree,
            everyone.reestimate(rung.tree, stream),
            everyone.config.units.most_mixtures,
        )
    return Rung(rung.tree, streams)


def first_models(
    passes: Passes, gmm: Sequence[int] = FIRST_MIXTURES
) -> tuple[DecisionTree, GmmStream]:
    """Models of each sound's parts, from the segments paired with syllables."""
    for voice in passes.voices:
        voice.labels = annotate(voice, passes.topology, passes.config.features.step_ms / 1000)
    tree = passes.build_tree(_plain("mfcc"), 4 * passes.topology.edge, in_context=False)
    stream = passes.new_stream(tree, _plain("mfcc"))
    for most in gmm:
        _realign(passes, tree, stream)
        stream = passes.reestimate(tree, _split(passes, stream, most))
    return tree, stream


def context_models(passes: Passes) -> tuple[DecisionTree, GmmStream]:
    """Small models of sounds in context, from voices that are aligned already."""
    tree = passes.build_tree(_plain("mfcc"), _states_due(passes) // 2, in_context=True)
    return tree, _grow(passes, tree, passes.new_stream(tree, _plain("mfcc")), _ROUGH_MIXTURES)


def _states_due(passes: Passes) -> int:
    speech = sum(voice.speech_frames for voice in passes.voices)
    return round(passes.config.units.state_growth * speech**0.5)


def _plain(stream: str) -> Projection:
    return Projection(stream, 0, np.zeros((0, 0), np.float32))


def _realign(passes: Passes, tree: DecisionTree, stream: GmmStream) -> None:
    passes.realign(tree, stream, passes.durations(tree)[1])


def _split(passes: Passes, stream: GmmStream, most: int) -> GmmStream:
    """Split toward each state's due. Silence and the background vary most, and get more."""
    units, frames = passes.config.units, stream.state_frames
    grown = np.minimum(units.mixture_growth * np.sqrt(frames), frames / _FRAMES_PER_GAUSSIAN)
    due = np.maximum(grown, units.mixtures).clip(max=most).round().astype(np.int64)
    due[:FIRST_SPEECH_STATE] = np.minimum(
        frames[:FIRST_SPEECH_STATE] // _FRAMES_PER_GAUSSIAN, min(4 * most, 32)
    )
    return replace(stream, gmm=gmm_estimation.split(stream.gmm, due))


def _grow(passes: Passes, tree: DecisionTree, stream: GmmStream, most: int) -> GmmStream:
    """Split and re-estimate until no state is due many more Gaussians."""
    most = min(most, max(passes.config.units.most_mixtures, passes.config.units.mixtures))
    while True:
        larger = _split(passes, stream, most)
        if len(larger.gmm.weights) < 1.03 * len(stream.gmm.weights):
            return passes.reestimate(tree, larger)
        stream = passes.reestimate(tree, larger)
