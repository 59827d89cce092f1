"""The GMM stages: monophones, triphones, LDA+MLLT and SAT. Each aligns the speech for the next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from aar.acoustic import gmm_estimation
from aar.acoustic.gmm_stream import GmmStream, GmmSystem, Projection
from aar.acoustic.tree import FIRST_SPEECH_STATE, DecisionTree
from aar.progress import log
from aar.streams import GMM_STREAMS, PRIMARY, STREAMS
from aar.training.accumulate import (
    cluster_states,
    estimate_fmllr,
    estimate_lda_mllt,
    estimate_self_loops,
    force_align,
    initial_stream,
    reestimate,
)
from aar.training.dataset import Trained, TrainingSet
from aar.training.initial_alignment import initial_alignment
from aar.training.run import TrainingRun

MONO_MIXTURES = (1, 1, 2, 2, 4, 4, 8, 8)  # at each of the monophones' alignments
_MONO_FRAMES = 200_000  # a sample of about this size is enough for them
_ROUGH_MIXTURES = 4  # for systems that only serve to align
_FRAMES_PER_GAUSSIAN = 20  # a state grows no more Gaussians than leave each this many
_UNPROJECTED = Projection.identity(STREAMS[PRIMARY].input)


@dataclass(frozen=True)
class Tied:
    data: TrainingSet
    tree: DecisionTree  # the final one
    settled: bool  # whether the alignments are better than the final Gaussians would make


def mono_sample(data: TrainingSet) -> TrainingSet:
    return TrainingSet(data.batches[:: max(1, round(data.frames / _MONO_FRAMES))])


def train_mono(
    run: TrainingRun, data: TrainingSet, mixtures: Sequence[int] = MONO_MIXTURES
) -> Trained:
    """Context-free phone states, from the group-delay segments paired with the syllables."""
    data = data.updated("alignment", (initial_alignment(b, run.topology) for b in data.batches))
    tree = cluster_states(run, data, _UNPROJECTED, 4 * run.topology.no_context, in_context=False)
    stream = initial_stream(run, data, tree, _UNPROJECTED)
    for most in mixtures:
        data = realign(run, data, tree, stream)
        stream = reestimate(run, data, tree, _split(run, stream, most))
    return _trained(run, data, tree, {PRIMARY: stream})


def train_tri(run: TrainingRun, data: TrainingSet, previous: Trained) -> Trained:
    """A small system of phones in context."""
    data = force_align(run, replace(data, curve=previous.data.curve), previous.system)
    tree = cluster_states(run, data, _UNPROJECTED, _states_due(run, data) // 2, in_context=True)
    stream = mix_up(run, data, tree, initial_stream(run, data, tree, _UNPROJECTED))
    return _trained(run, data, tree, {PRIMARY: stream})


def train_lda_mllt(
    run: TrainingRun, data: TrainingSet, previous: Trained
) -> tuple[Trained, dict[str, Projection]]:
    """Each GMM stream's projection, and the triphones again in the primary one's space."""
    data = force_align(run, replace(data, curve=previous.data.curve), previous.system)
    tree, streams = previous.system.tree, [STREAMS[name] for name in GMM_STREAMS]
    projections = {stream.name: Projection.identity(stream.input) for stream in streams}
    if run.config.training.projected_size:
        log.info("Learning projections")
        projections = {s.name: estimate_lda_mllt(run, data, tree, s) for s in streams}
    stream = mix_up(run, data, tree, initial_stream(run, data, tree, projections[PRIMARY]))
    return _trained(run, data, tree, {PRIMARY: stream}), projections


def tie_states(run: TrainingRun, previous: Trained) -> Tied:
    """Align once more, now with fMLLR, and make the final states."""
    tree, stream = previous.system.tree, previous.system.gmms[PRIMARY]
    data = estimate_fmllr(run, previous.data, tree, stream)
    data = realign(run, data, tree, reestimate(run, data, tree, stream))
    return Tied(data, final_tree(run, data, stream.projection), settled=not run.config.units.tied)


def final_tree(run: TrainingRun, data: TrainingSet, projection: Projection) -> DecisionTree:
    if run.config.units.tied:
        return cluster_states(run, data, projection, _states_due(run, data), in_context=True)
    syllables = np.flatnonzero(run.topology.lexicon.examples).max() + 1
    return DecisionTree.untied(run.topology.sizes[:syllables])


def train_sat(run: TrainingRun, tied: Tied, projections: dict[str, Projection]) -> Trained:
    """Each GMM stream's Gaussians, by speaker-adaptive training."""
    data, tree, units = tied.data, tied.tree, run.config.units
    gmms = {}
    for name, projection in projections.items():
        log.info("Training %s mixtures for %d states", name, tree.size)
        stream = initial_stream(run, data, tree, projection)
        for most in (_ROUGH_MIXTURES, units.most_mixtures):
            data = estimate_fmllr(run, data, tree, stream)
            gmms[name] = stream = mix_up(run, data, tree, stream, most)
        if name == PRIMARY and not tied.settled:
            data = realign(run, data, tree, stream)
    return _trained(run, data, tree, gmms)


def align_fmllr(run: TrainingRun, data: TrainingSet, system: GmmSystem) -> TrainingSet:
    """Align and adapt speakers that the system has not learned from."""
    for _ in range(2):
        data = force_align(run, data, system)
        for stream in system.gmms.values():
            data = estimate_fmllr(run, data, system.tree, stream)
    return data


def continue_training(run: TrainingRun, data: TrainingSet, system: GmmSystem) -> Trained:
    """The system's Gaussians on more aligned data, and as many more as that allows."""
    tree, most = system.tree, run.config.units.most_mixtures
    gmms = {
        name: mix_up(run, data, tree, reestimate(run, data, tree, stream), most)
        for name, stream in system.gmms.items()
    }
    return _trained(run, data, tree, gmms)


def _trained(
    run: TrainingRun, data: TrainingSet, tree: DecisionTree, gmms: dict[str, GmmStream]
) -> Trained:
    return Trained(data, GmmSystem(tree, estimate_self_loops(run, data, tree), gmms))


def realign(
    run: TrainingRun, data: TrainingSet, tree: DecisionTree, stream: GmmStream
) -> TrainingSet:
    return force_align(run, data, _trained(run, data, tree, {PRIMARY: stream}).system)


def _states_due(run: TrainingRun, data: TrainingSet) -> int:
    return round(run.config.units.state_growth * data.speech_frames**0.5)


def _split(run: TrainingRun, stream: GmmStream, most: int) -> GmmStream:
    """Split toward each state's due. Silence and the background vary most, and get more."""
    units, frames = run.config.units, stream.state_frames
    grown = np.minimum(units.mixture_growth * np.sqrt(frames), frames / _FRAMES_PER_GAUSSIAN)
    due = np.maximum(grown, units.mixtures).clip(max=most).round().astype(np.int64)
    special = frames[:FIRST_SPEECH_STATE] // _FRAMES_PER_GAUSSIAN
    due[:FIRST_SPEECH_STATE] = np.minimum(special, min(4 * most, 32))
    return replace(stream, gmm=gmm_estimation.split(stream.gmm, due))


def mix_up(
    run: TrainingRun,
    data: TrainingSet,
    tree: DecisionTree,
    stream: GmmStream,
    most: int = _ROUGH_MIXTURES,
) -> GmmStream:
    """Split and re-estimate until no state is due many more Gaussians."""
    most = min(most, max(run.config.units.most_mixtures, run.config.units.mixtures))
    while True:
        before = len(stream.gmm.weights)
        stream = reestimate(run, data, tree, _split(run, stream, most))
        if len(stream.gmm.weights) < 1.03 * before:
            return stream
